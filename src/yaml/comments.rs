//! Comments tied to the scalars beside them, so that printing a tree again keeps them.

use foldhash::HashMap;
use granit_parser::{Event, Parser};

#[derive(Clone, Debug, Default)]
pub struct Comments {
    /// Whole comment lines, by the offset of the scalar that follows them.
    pub(super) above: HashMap<u32, Vec<String>>,
    /// A comment that ends a line, by the offset of the scalar before it.
    pub(super) beside: HashMap<u32, String>,
}

impl Comments {
    /// `finish` gives each comment its final text.
    pub fn read(text: &str, finish: impl Fn(&str) -> String) -> Self {
        let mut comments = Self::default();
        let mut waiting = Vec::new();
        let mut previous: Option<(u32, usize)> = None;
        for (event, span) in Parser::new_from_str(text).map_while(Result::ok) {
            let range = span.byte_range().unwrap_or_default();
            match event {
                Event::Comment { value, .. } => {
                    let comment = format!("#{}", finish(&value).trim_end());
                    match previous.filter(|(_, line)| *line == span.start.line()) {
                        Some((scalar, _)) => drop(comments.beside.insert(scalar, comment)),
                        None => waiting.push(comment),
                    }
                }
                Event::Scalar { .. } if !range.is_empty() => {
                    let one_line = span.start.line() == span.end.line();
                    previous = one_line.then_some((range.start as u32, span.end.line()));
                    if !waiting.is_empty() {
                        comments
                            .above
                            .insert(range.start as u32, std::mem::take(&mut waiting));
                    }
                }
                _ => {}
            }
        }
        comments
    }
}
