//! Reads lists out of a document too large to hold as a tree.

use foldhash::HashMap;
use granit_parser::{Event, Parser};

use super::node::Node;

pub type Lists = HashMap<String, Vec<Node>>;

/// Returns the lists in the map under `top_key`, by their keys. Each item is cut down to `fields`,
/// and a field that is a list to its first scalar, or `None` when the text is no YAML, or lacks the
/// key.
pub fn lists_under(text: &str, top_key: &str, fields: &[&str]) -> Option<Lists> {
    // One slot for each open collection: whether it is a map, and the key being filled.
    let mut open: Vec<(bool, Option<String>)> = Vec::new();
    let mut found: Option<Lists> = None;
    let mut item = Node::empty_map();
    let options = granit_parser::options! { emit_comments: false };
    for event in Parser::new_from_str_with_options(text, options) {
        let (event, _) = event.ok()?;
        let is_inside = open
            .first()
            .is_some_and(|(_, key)| key.as_deref() == Some(top_key));
        match event {
            Event::MappingStart { .. } | Event::SequenceStart { .. } => {
                open.push((matches!(event, Event::MappingStart { .. }), None));
                continue;
            }
            Event::Scalar { value, .. } => {
                if let Some((true, key @ None)) = open.last_mut() {
                    *key = Some(value.to_string());
                    if open.len() == 1 && value == top_key {
                        found.get_or_insert_default();
                    }
                    continue;
                }
                if let Some([(true, Some(field))] | [(true, Some(field)), (false, _)]) =
                    open.get(3..)
                    && is_inside
                    && fields.contains(&field.as_str())
                    && item.get(field).is_none()
                {
                    item.set(&[field], Node::string(value));
                }
            }
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => {
                open.pop();
                if let ([_, (_, Some(name)), _], true) = (&open[..], is_inside) {
                    let list = found
                        .get_or_insert_default()
                        .entry(name.clone())
                        .or_default();
                    list.push(std::mem::take(&mut item));
                }
            }
            Event::Alias { .. } => {}
            _ => continue,
        }
        if let Some((_, key)) = open.last_mut() {
            *key = None;
        }
    }
    found
}
