//! Prints a tree as block YAML.

use super::comments::Comments;
use super::node::{Node, Quoting, Value};
use super::scalar::{self, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Indentation {
    pub map: usize,
    /// The step from a key to the dashes of its list.
    pub list: usize,
}

impl Default for Indentation {
    fn default() -> Self {
        Self { map: 2, list: 2 }
    }
}

impl Indentation {
    /// Returns the steps that a parsed document uses, where it shows them: for maps, then for
    /// lists.
    pub fn observe(text: &str, node: &Node) -> (Option<usize>, Option<usize>) {
        let mut found = (None, None);
        for (key, value) in node.entries() {
            let first = value
                .entries()
                .first()
                .map(|(key, _)| key)
                .or(value.items().first());
            let Some(first) = first else { continue };
            let below = text
                .get(key.at.end as usize..first.at.start as usize)
                .is_some_and(|gap| gap.contains('\n'));
            let margin = |node: &Node| super::splice::margin(text, node.at.start as usize);
            let step = margin(first)
                .checked_sub(margin(key))
                .filter(|step| below && *step <= 8);
            let inner = Self::observe(text, value);
            found.0 = found
                .0
                .or(step.filter(|step| value.is_map() && *step > 0))
                .or(inner.0);
            let list_step = if value.is_list() { step } else { None };
            found.1 = found.1.or(list_step).or(inner.1);
        }
        found
    }
}

#[derive(Clone, Copy, Default)]
pub struct Printer<'a> {
    pub indentation: Indentation,
    pub comments: Option<&'a Comments>,
}

impl Printer<'_> {
    pub fn print(&self, node: &Node) -> String {
        let mut out = String::new();
        if is_nested(node) {
            self.block(node, 0, &mut out);
        } else {
            out = Self::inline(node, false) + "\n";
        }
        out
    }

    /// Prints the node on one line.
    pub fn inline(node: &Node, in_flow: bool) -> String {
        match &node.value {
            Value::Scalar(text, Quoting::Single) => scalar::single_quoted(text),
            Value::Scalar(text, Quoting::Plain) if text.is_empty() => "null".into(),
            Value::Scalar(text, Quoting::Plain) if node.type_of() != Type::String => {
                text.to_string()
            }
            Value::Scalar(text, Quoting::Plain) if scalar::is_bare_token(text, in_flow) => {
                text.to_string()
            }
            Value::Scalar(text, Quoting::Text) if scalar::is_plain_string(text, in_flow) => {
                text.to_string()
            }
            Value::Scalar(text, _) => scalar::double_quoted(text),
            Value::List(items) => {
                let items: Vec<String> =
                    items.iter().map(|item| Self::inline(item, true)).collect();
                format!("[{}]", items.join(", "))
            }
            Value::Map(entries) => {
                let pair = |(k, v): &(Node, Node)| {
                    format!("{}: {}", Self::inline(k, true), Self::inline(v, true))
                };
                format!(
                    "{{{}}}",
                    entries.iter().map(pair).collect::<Vec<_>>().join(", ")
                )
            }
        }
    }

    fn comment_lines(lines: Option<&[String]>, margin: usize, out: &mut String) {
        for line in lines.unwrap_or_default() {
            out.push_str(&format!("{:margin$}{line}\n", ""));
        }
    }

    fn comments_above(&self, node: &Node, margin: usize, out: &mut String) {
        if node.is_scalar() {
            let lines = self.comments.map(|comments| comments.above(node));
            Self::comment_lines(lines, margin, out);
        }
    }

    /// Ends a line, with the comments of the nodes in `on_line`, which the line shows.
    fn end_line(&self, on_line: &[&Node], out: &mut String) {
        for scalar in on_line.iter().filter(|node| node.is_scalar()) {
            if let Some(comment) = self.comments.and_then(|comments| comments.beside(scalar)) {
                out.push_str(&format!(" {comment}"));
            }
        }
        out.push('\n');
    }

    fn block(&self, node: &Node, margin: usize, out: &mut String) {
        for (key, value) in node.entries() {
            self.comments_above(key, margin, out);
            out.push_str(&format!("{:margin$}{}:", "", Self::inline(key, false)));
            if is_nested(value) {
                self.end_line(&[key], out);
                let step = if value.is_list() {
                    self.indentation.list
                } else {
                    self.indentation.map
                };
                self.block(value, margin + step, out);
            } else if value.is_omitted() {
                self.end_line(&[key], out);
            } else {
                self.leaf(value, &[key, value], margin + self.indentation.map, out);
            }
            let below = self.comments.map(|comments| comments.below(key));
            Self::comment_lines(below, margin, out);
        }
        for item in node.items() {
            if is_nested(item) {
                let mut inner = String::new();
                self.block(item, margin + 2, &mut inner);
                let comments = inner
                    .split_inclusive('\n')
                    .take_while(|line| line.trim_start().starts_with('#'));
                let mut body = 0;
                for comment in comments {
                    out.push_str(&comment[2..]);
                    body += comment.len();
                }
                out.push_str(&format!(
                    "{:margin$}- {}",
                    "",
                    inner[body..].trim_start_matches(' ')
                ));
            } else {
                self.comments_above(item, margin, out);
                out.push_str(&format!("{:margin$}-", ""));
                self.leaf(item, &[item], margin + 2, out);
            }
        }
    }

    fn leaf(&self, node: &Node, on_line: &[&Node], block_margin: usize, out: &mut String) {
        let text = node.text();
        if node.quoting() == Some(Quoting::Text) && scalar::fits_literal_block(text) {
            out.push_str(if text.ends_with('\n') { " |" } else { " |-" });
            self.end_line(on_line, out);
            for line in text.lines() {
                let margin = if line.is_empty() { 0 } else { block_margin };
                out.push_str(&format!("{:margin$}{line}\n", ""));
            }
        } else {
            out.push(' ');
            out.push_str(&Self::inline(node, false));
            self.end_line(on_line, out);
        }
    }
}

pub(super) fn is_nested(node: &Node) -> bool {
    !node.is_scalar() && !node.is_empty()
}
