//! Reads the everyday form of YAML several times faster than the full parser does.
//!
//! That form has block maps and lists, scalars on one line, `|` blocks and comments. At anything
//! else, every error included, the shortcut gives up and the full parser reads the file. So the
//! result never depends on which of the two was used, and a property test holds that.

use foldhash::HashSet;

use super::node::{FileId, Node, Place, Quoting, Value};
use crate::limits;

/// YAML allows no longer key on one line.
const LONGEST_KEY: usize = 1000;
/// Up to this many keys are compared with each other, which is faster than hashing them.
const FEW_KEYS: usize = 16;

/// The documents of `text`, or `None` if the full parser has to read it.
pub(super) fn documents(text: &str, file: FileId) -> Option<Vec<Node>> {
    if text.len() > limits::YAML_NODES || !has_only_ordinary_characters(text) {
        return None;
    }
    let mut reader = Reader {
        text,
        file,
        at: 0,
        line_start: 0,
        depth: 0,
        entries: Vec::with_capacity(32),
    };
    let mut documents = Vec::with_capacity(1);
    reader.skip_empty_lines();
    while reader.at < text.len() {
        if reader.is_at_separator() {
            reader.at += "---".len();
            reader.finish_line()?;
            continue;
        }
        documents.push(reader.collection()?);
        if reader.column().is_some() {
            return None;
        }
    }
    Some(documents)
}

fn has_only_ordinary_characters(text: &str) -> bool {
    // Without an early exit, the compiler tests many bytes at a time.
    let has_controls = text.bytes().fold(false, |found, byte| {
        found | (byte < b' ' && byte != b'\n') | (byte == 0x7f)
    });
    let is_special =
        |c| matches!(c, '\u{80}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}'..='\u{ffff}');
    !has_controls && (text.is_ascii() || !text.contains(is_special))
}

fn has_repeated_key(entries: &[(Node, Node)]) -> bool {
    if entries.len() > FEW_KEYS {
        let mut seen = HashSet::default();
        return !entries.iter().all(|(key, _)| seen.insert(key.text()));
    }
    entries.iter().enumerate().any(|(index, (key, _))| {
        let earlier = &entries[..index];
        earlier.iter().any(|(other, _)| other.text() == key.text())
    })
}

struct Reader<'a> {
    text: &'a str,
    file: FileId,
    at: usize,
    line_start: usize,
    depth: usize,
    /// The entries of all maps that are still open, outermost first.
    entries: Vec<(Node, Node)>,
}

impl Reader<'_> {
    /// The end of the text reads as the end of a line.
    fn byte(&self, at: usize) -> u8 {
        self.text.as_bytes().get(at).copied().unwrap_or(b'\n')
    }

    fn is_blank(&self, at: usize) -> bool {
        matches!(self.byte(at), b' ' | b'\n')
    }

    fn is_at_indicator(&self, indicator: u8) -> bool {
        self.byte(self.at) == indicator && self.is_blank(self.at + 1)
    }

    fn is_at_separator(&self) -> bool {
        self.at == self.line_start
            && self.text.as_bytes()[self.at..].starts_with(b"---")
            && self.is_blank(self.at + 3)
    }

    /// The column of what comes next, or `None` at the end of the document.
    fn column(&self) -> Option<usize> {
        if self.at >= self.text.len() || self.is_at_separator() {
            return None;
        }
        Some(self.at - self.line_start)
    }

    fn place(&self, start: usize, end: usize) -> Place {
        Place {
            file: self.file,
            start: start as u32,
            end: end as u32,
        }
    }

    fn skip_spaces(&mut self) {
        while self.byte(self.at) == b' ' {
            self.at += 1;
        }
    }

    fn line_end(&self) -> usize {
        let rest = &self.text[self.at..];
        self.at + rest.find('\n').unwrap_or(rest.len())
    }

    fn start_next_line(&mut self) {
        if self.byte(self.at) != b'\n' {
            self.at = self.line_end();
        }
        self.at = self.text.len().min(self.at + 1);
        self.line_start = self.at;
    }

    fn skip_empty_lines(&mut self) {
        self.skip_spaces();
        while self.at < self.text.len() && matches!(self.byte(self.at), b'#' | b'\n') {
            self.start_next_line();
            self.skip_spaces();
        }
    }

    /// Whether no more than a comment is left on the line.
    fn is_line_spent(&mut self) -> bool {
        self.skip_spaces();
        match self.byte(self.at) {
            b'\n' => true,
            b'#' => self.byte(self.at - 1) == b' ',
            _ => false,
        }
    }

    /// Moves to the next line that has content. It fails if this line has more.
    fn finish_line(&mut self) -> Option<()> {
        if !self.is_line_spent() {
            return None;
        }
        self.skip_empty_lines();
        Some(())
    }

    fn collection(&mut self) -> Option<Node> {
        if self.is_at_indicator(b'-') {
            return self.nested(Self::list);
        }
        let key = self.scalar()?;
        self.nested(|reader| reader.map(key))
    }

    fn nested(&mut self, read: impl FnOnce(&mut Self) -> Option<Node>) -> Option<Node> {
        self.depth += 1;
        if self.depth >= limits::YAML_DEPTH {
            return None;
        }
        let node = read(self)?;
        self.depth -= 1;
        Some(node)
    }

    fn list(&mut self) -> Option<Node> {
        let (start, column) = (self.at, self.column()?);
        let mut items = Vec::new();
        while self.column() == Some(column) && self.is_at_indicator(b'-') {
            self.at += 1;
            self.skip_spaces();
            let first = self.scalar()?;
            if self.is_at_indicator(b':') {
                items.push(self.nested(|reader| reader.map(first))?);
            } else {
                self.finish_line()?;
                items.push(first);
            }
        }
        Some(Node {
            at: self.place(start, items.last()?.at.end as usize),
            value: Value::List(items.into()),
        })
    }

    /// Reads a map whose first key has been read.
    fn map(&mut self, mut key: Node) -> Option<Node> {
        let start = key.at.start as usize;
        let column = start - self.line_start;
        let first_entry = self.entries.len();
        loop {
            // `<<` merges another map in, and it begins a conflict marker.
            let is_special = key.text().len() > LONGEST_KEY || key.text().starts_with("<<");
            if is_special || !self.is_at_indicator(b':') {
                return None;
            }
            let value = self.value(column)?;
            self.entries.push((key, value));
            if self.column() != Some(column) {
                break;
            }
            key = self.scalar()?;
        }
        if self.column() > Some(column) || has_repeated_key(&self.entries[first_entry..]) {
            return None;
        }
        let (key, value) = self.entries.last()?;
        let last_written = if value.is_omitted() { key } else { value };
        Some(Node {
            at: self.place(start, last_written.at.end as usize),
            value: Value::Map(self.entries.drain(first_entry..).collect()),
        })
    }

    /// Reads from the colon of a key that stands in `key_column`.
    fn value(&mut self, key_column: usize) -> Option<Node> {
        let colon = self.at;
        self.at += 1;
        if self.is_line_spent() {
            self.skip_empty_lines();
            let is_list_below = self.column() == Some(key_column) && self.is_at_indicator(b'-');
            if is_list_below || self.column() > Some(key_column) {
                return self.collection();
            }
            return Some(Node::NULL.placed(self.place(colon, colon)));
        }
        let value = match (self.byte(self.at), self.byte(self.at + 1)) {
            (b'|', _) => return self.block(key_column),
            (b'[', b']') => self.empty(Node::list([])),
            (b'{', b'}') => self.empty(Node::empty_map()),
            _ => self.scalar()?,
        };
        self.finish_line()?;
        Some(value)
    }

    fn empty(&mut self, collection: Node) -> Node {
        self.at += 2;
        collection.placed(self.place(self.at - 2, self.at))
    }

    /// Reads a `|` or `|-` block that has no empty line at either end.
    fn block(&mut self, key_column: usize) -> Option<Node> {
        let keeps_last_newline = self.byte(self.at + 1) != b'-';
        self.at += if keeps_last_newline { 1 } else { 2 };
        if self.byte(self.at) != b'\n' {
            return None;
        }
        self.start_next_line();
        self.skip_spaces();
        let (start, indent) = (self.at, self.at - self.line_start);
        if indent <= key_column || self.byte(self.at) == b'\n' {
            return None;
        }
        let mut content = String::new();
        while self.at - self.line_start >= indent {
            self.at = self.line_end();
            // This fails on a last line with no newline.
            content += self.text.get(self.line_start + indent..=self.at)?;
            self.start_next_line();
            self.skip_spaces();
            if self.at < self.text.len() && self.byte(self.at) == b'\n' {
                return None;
            }
        }
        if self.at == self.text.len() && self.at > self.line_start {
            return None;
        }
        if !keeps_last_newline {
            content.pop();
        }
        let at = self.place(start, self.at);
        self.skip_empty_lines();
        Some(Node::string(content).placed(at))
    }

    fn scalar(&mut self) -> Option<Node> {
        match self.byte(self.at) {
            b'"' => self.quoted(b'"', Quoting::Double),
            b'\'' => self.quoted(b'\'', Quoting::Single),
            b'-' if self.is_blank(self.at + 1) => None,
            b'.' if self.byte(self.at + 1) == b'.' && self.at == self.line_start => None,
            b'\n' | b'?' | b':' | b',' | b'[' | b']' | b'{' | b'}' | b'#' | b'&' | b'*' | b'!'
            | b'|' | b'>' | b'%' | b'@' | b'`' => None,
            _ => Some(self.unquoted()),
        }
    }

    fn unquoted(&mut self) -> Node {
        let start = self.at;
        loop {
            match self.byte(self.at) {
                b'\n' => break,
                b':' if self.is_blank(self.at + 1) => break,
                b'#' if self.byte(self.at - 1) == b' ' => break,
                _ => self.at += 1,
            }
        }
        let text = self.text[start..self.at].trim_ascii_end();
        Node::scalar(text, Quoting::Plain).placed(self.place(start, start + text.len()))
    }

    /// Reads a string that stays on its line and has no escapes.
    fn quoted(&mut self, quote: u8, quoting: Quoting) -> Option<Node> {
        let start = self.at;
        self.at += 1;
        while self.byte(self.at) != quote {
            if matches!(self.byte(self.at), b'\n' | b'\\') {
                return None;
            }
            self.at += 1;
        }
        self.at += 1;
        let text = &self.text[start + 1..self.at - 1];
        Some(Node::scalar(text, quoting).placed(self.place(start, self.at)))
    }
}

#[cfg(test)]
mod tests;
