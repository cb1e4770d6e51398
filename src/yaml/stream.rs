//! Reads one list out of a document too large to hold as a tree.

use granit_parser::{Event, Parser};

use super::node::Node;

/// The items of the list under `keys`, each cut down to its scalars and its lists of scalars.
/// `Ok(None)` when even the first key is missing.
pub fn items_under(text: &str, keys: [&str; 2]) -> Result<Option<Vec<Node>>, String> {
    // One slot for each open collection: the key being filled, for maps.
    let mut open: Vec<(bool, Option<String>)> = Vec::new();
    let mut found: Option<Vec<Node>> = None;
    let options = granit_parser::options! { emit_comments: false };
    for event in Parser::new_from_str_with_options(text, options) {
        let (event, _) = event.map_err(|error| error.info())?;
        let inside = open.len() > 2
            && open
                .iter()
                .zip(keys)
                .all(|((_, key), wanted)| key.as_deref() == Some(wanted));
        match event {
            Event::MappingStart { .. } | Event::SequenceStart { .. } => {
                if inside && open.len() == 3 {
                    found.get_or_insert_default().push(Node::empty_map());
                }
                open.push((matches!(event, Event::MappingStart { .. }), None));
                continue;
            }
            Event::Scalar { value, .. } => {
                if let Some((true, key @ None)) = open.last_mut() {
                    *key = Some(value.to_string());
                    if open.len() == 1 && value == keys[0] {
                        found.get_or_insert_default();
                    }
                    continue;
                }
                let item = found
                    .as_mut()
                    .and_then(|items| items.last_mut())
                    .filter(|_| inside);
                match (item, open.get(3..)) {
                    (Some(item), Some([(true, Some(key))])) => {
                        item.set(&[key], Node::string(value))
                    }
                    (Some(item), Some([(true, Some(key)), (false, _)]))
                        if item.get(key).is_none() =>
                    {
                        item.set(&[key], Node::list([Node::string(value)]));
                    }
                    _ => {}
                }
            }
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => drop(open.pop()),
            Event::Alias { .. } => {}
            _ => continue,
        }
        if let Some((_, key)) = open.last_mut() {
            *key = None;
        }
    }
    Ok(found)
}
