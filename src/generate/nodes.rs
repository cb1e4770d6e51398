//! Small helpers for building documents.

use crate::yaml::Node;

/// A map of the entries that have a value.
pub fn fields<const N: usize>(entries: [(&str, Option<Node>); N]) -> Node {
    Node::map(
        entries
            .into_iter()
            .filter_map(|(key, value)| Some((key, value?))),
    )
}

pub fn text(value: impl AsRef<str>) -> Option<Node> {
    Some(Node::string(value))
}

/// Gives a string for [`fields`] if the condition holds, and leaves the field out otherwise.
pub fn text_if(condition: bool, value: impl AsRef<str>) -> Option<Node> {
    if condition { text(value) } else { None }
}

/// Copies the node, unless it is null or an empty collection.
pub fn filled(node: &Node) -> Option<Node> {
    (!node.is_empty()).then(|| node.clone())
}

/// Adds what `weaker` has and the document lacks.
pub fn complete(document: &mut Node, weaker: &Node) {
    for (key, value) in weaker.entries() {
        let mut own = document[key.text()].clone();
        if own.is_omitted() {
            document.set(&[key.text()], value.clone());
        } else if own.is_map() {
            complete(&mut own, value);
            document.set(&[key.text()], own);
        }
    }
}

/// The entries of `node` at these paths.
pub fn picked(node: &Node, paths: &[&[&str]]) -> Node {
    let mut picked = Node::empty_map();
    for keys in paths.iter().filter(|keys| !node.dig(keys).is_empty()) {
        picked.set(keys, node.dig(keys).clone());
    }
    picked
}

/// Takes out the name, the namespace and these fields of `spec`.
pub fn remove_own_fields(shared: &mut Node, spec_fields: &[&str]) {
    for key in spec_fields {
        shared.remove(&["spec", key]);
    }
    shared.remove(&["metadata", "name"]);
    shared.remove(&["metadata", "namespace"]);
}
