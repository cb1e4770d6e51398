//! Reads a values file as Helm does, and spells the result so that every other reader agrees.
//!
//! To Helm `no` is false and `2024-01-01` is a string. In a manifest, kustomize reads a string and a time.

use base64::prelude::{BASE64_STANDARD, Engine};
use foldhash::HashMap;

use super::node::{FileId, Node, Quoting, Value};
use super::parse::{Dialect, SyntaxError, parse_as};
use super::scalar::{self, Type};

fn fault(node: &Node, message: &str, help: &'static str) -> SyntaxError {
    SyntaxError {
        at: node.at,
        message: message.into(),
        help,
    }
}

/// Reads the file's documents, laid over each other. A file with none gives null.
pub fn read_values(text: &str, file: FileId) -> Result<Node, SyntaxError> {
    let mut values = Node::NULL;
    for document in parse_as(text, file, Dialect::Helm).into_result()? {
        if !document.is_map() {
            let message = "this is not a map of keys and values";
            return Err(fault(&document, message, "write `key: value` lines"));
        }
        values.merge(&unambiguous(&document)?);
    }
    Ok(values)
}

fn unambiguous(node: &Node) -> Result<Node, SyntaxError> {
    let respelled = match (&node.value, node.type_of()) {
        (Value::Map(entries), _) => {
            let mut respelled = Vec::with_capacity(entries.len());
            for (key, value) in entries.iter() {
                respelled.push((as_key(key)?, unambiguous(value)?));
            }
            let map = Node::from_entries(respelled);
            if map.positions().len() < entries.len() {
                let message = "Helm reads two keys of this map as the same one";
                return Err(fault(
                    node,
                    message,
                    "put keys such as `on` and `yes` in quotes",
                ));
            }
            map
        }
        (Value::List(items), _) => Node::list(
            items
                .iter()
                .map(unambiguous)
                .collect::<Result<Vec<_>, _>>()?,
        ),
        (_, Type::Bool | Type::BoolWord) => Node::literal(node.is_true()),
        (_, Type::Float) if node.text().ends_with(char::is_alphabetic) => {
            let message = "Helm cannot read a number that is not finite";
            return Err(fault(node, message, "put it in quotes"));
        }
        (Value::Scalar(text, Quoting::Plain), Type::String) => Node::string(text),
        _ => node.clone(),
    };
    Ok(respelled.placed(node.at))
}

/// Spells a key as Helm does, which gives it its type first and then prints it as a string.
fn as_key(key: &Node) -> Result<Node, SyntaxError> {
    let text = match key.type_of() {
        Type::String => return unambiguous(key),
        Type::Bool | Type::BoolWord => Some(key.is_true().to_string()),
        Type::Int => scalar::integer(key.text()).map(|number| number.to_string()),
        // Outside this range Go prints an exponent.
        Type::Float => (key.text().parse::<f32>().ok())
            .filter(|number| *number == 0.0 || (1e-4..1e6).contains(&number.abs()))
            .map(|number| number.to_string()),
        Type::Null | Type::List | Type::Map => None,
    };
    match text {
        Some(text) => Ok(Node::string(text).placed(key.at)),
        None => Err(fault(
            key,
            "this key is not a plain name",
            "put it in quotes",
        )),
    }
}

/// Applies a tag such as `!!int`.
pub(super) fn with_tag(node: &Node, tag: &str) -> Result<Node, SyntaxError> {
    let plain = Node::literal(node.text());
    let tagged = match (tag, plain.type_of()) {
        ("int", Type::Int)
        | ("float", Type::Int | Type::Float)
        | ("bool", Type::Bool | Type::BoolWord)
        | ("null", Type::Null) => Some(plain),
        ("int" | "float" | "bool" | "null", _) => None,
        ("binary", _) => {
            let encoded: String = node.text().split_whitespace().collect();
            let bytes = BASE64_STANDARD.decode(encoded).ok();
            bytes
                .and_then(|bytes| String::from_utf8(bytes).ok())
                .map(Node::string)
        }
        _ if node.quoting() == Some(Quoting::Plain) => Some(Node::string(node.text())),
        _ => Some(node.clone()),
    };
    match tagged {
        Some(tagged) => Ok(tagged.placed(node.at)),
        None => Err(fault(
            node,
            "this value does not fit its tag",
            "remove the tag",
        )),
    }
}

/// Resolves merge keys as Helm does. Each entry overrides those before it, and within one `<<` the
/// first map wins.
pub(super) fn with_merges_in_order(
    entries: &[(Node, Node)],
    is_merge: impl Fn(&Node) -> bool,
) -> Vec<(Node, Node)> {
    let mut in_order = Vec::new();
    for entry @ (key, value) in entries {
        if is_merge(key) {
            in_order.extend(value.one_or_many().iter().rev().flat_map(Node::entries));
        } else {
            in_order.push(entry);
        }
    }
    let mut positions = HashMap::default();
    let mut kept: Vec<(Node, Node)> = Vec::new();
    for entry in in_order {
        let position = *positions.entry(entry.0.text()).or_insert(kept.len());
        match kept.get_mut(position) {
            Some(earlier) => *earlier = entry.clone(),
            None => kept.push(entry.clone()),
        }
    }
    kept
}
