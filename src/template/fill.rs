//! Values never meet the YAML parser. A template renders a marker for each, the text is parsed,
//! and the values go into the tree, so none can change the structure around it.

use crate::yaml::{self, Comments, FileId, Node, Printer, Quoting, SyntaxError};

const OPEN: char = '\u{e000}';
const CLOSE: char = '\u{e001}';
const RENDERED_FILE: FileId = FileId(u32::MAX - 1);

#[derive(Default)]
pub struct Slots(Vec<Node>);

#[derive(Clone, Default)]
pub struct Rendered {
    pub documents: Vec<Node>,
    comments: Comments,
}

impl Rendered {
    pub fn of(document: Node) -> Self {
        Self { documents: vec![document], ..Self::default() }
    }

    pub fn comments(&self) -> (FileId, &Comments) {
        (RENDERED_FILE, &self.comments)
    }
}

impl Slots {
    /// Keeps the value, and returns its marker.
    pub fn keep(&mut self, value: &Node) -> String {
        // A macro's or a block's output may already hold markers.
        let value = value.map_scalars(&mut |scalar| {
            if scalar.text().contains(OPEN) {
                Node::string(self.as_text(scalar.text()))
            } else {
                scalar.clone()
            }
        });
        self.0.push(value);
        format!("{OPEN}{}{CLOSE}", self.0.len() - 1)
    }

    fn value(&self, number: &str) -> Option<&Node> {
        self.0.get(number.parse::<usize>().ok()?)
    }

    /// The text with each marker replaced by its value's spelling.
    pub fn as_text(&self, marked: &str) -> String {
        let mut pieces = marked.split(OPEN);
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            match piece.split_once(CLOSE).and_then(|(number, rest)| Some((self.value(number)?, rest))) {
                _ if text.len() as u64 > crate::limits::FILE_BYTES => break,
                Some((value, rest)) if value.is_scalar() => text.extend([value.text(), rest]),
                Some((value, rest)) => text.extend([Printer::inline(value, false).as_str(), rest]),
                None => text.extend([OPEN.to_string().as_str(), piece]),
            }
        }
        text
    }

    fn filled(&self, scalar: &Node) -> Node {
        let text = scalar.text();
        let whole = text
            .strip_prefix(OPEN)
            .and_then(|rest| rest.strip_suffix(CLOSE))
            .and_then(|number| self.value(number));
        match (whole, scalar.quoting()) {
            _ if !text.contains(OPEN) => scalar.clone(),
            (Some(value), Some(Quoting::Plain)) => value.clone().placed(scalar.at),
            (_, Some(quoting @ (Quoting::Single | Quoting::Double))) => {
                Node::scalar(&self.as_text(text), quoting).placed(scalar.at)
            }
            _ => Node::string(self.as_text(text)).placed(scalar.at),
        }
    }

    pub fn as_yaml(&self, marked: &str) -> Result<Rendered, SyntaxError> {
        let documents = yaml::parse(marked, RENDERED_FILE).into_result()?;
        let documents = documents
            .iter()
            .map(|document| document.map_scalars(&mut |scalar| self.filled(scalar)))
            .collect();
        let on_one_line = |comment: &str| {
            self.as_text(comment).replace(|c: char| c.is_control() || "\u{2028}\u{2029}".contains(c), " ")
        };
        Ok(Rendered { documents, comments: Comments::read(marked, on_one_line) })
    }
}
