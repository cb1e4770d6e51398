//! Converts between YAML trees and the values of a Go template.

use std::sync::Arc;

use gotmpl::Value;

use crate::yaml::{Node, Type};

pub fn from_node(node: &Node) -> Value {
    let text = node.text();
    let as_text = || Value::String(text.into());
    match node.type_of() {
        Type::Null => Value::Nil,
        Type::Bool | Type::BoolWord => Value::Bool(node.is_true()),
        Type::Int => text.parse().map_or_else(|_| as_text(), Value::Int),
        Type::Float => text.parse().map_or_else(|_| as_text(), Value::Float),
        Type::String => as_text(),
        Type::List => Value::List(node.items().iter().map(from_node).collect()),
        Type::Map => {
            let entries = node
                .entries()
                .iter()
                .map(|(key, value)| (key.text().into(), from_node(value)));
            Value::Map(Arc::new(entries.collect()))
        }
    }
}

pub fn to_node(value: &Value) -> Node {
    match value {
        Value::Nil | Value::Function(_) => Node::literal("null"),
        Value::String(text) => Node::string(text),
        Value::List(items) => Node::list(items.iter().map(to_node)),
        Value::Map(entries) => Node::map(entries.iter().map(|(key, value)| (key, to_node(value)))),
        other => Node::literal(other),
    }
}

pub fn to_json(value: &Value) -> serde_json::Value {
    match value {
        Value::Nil | Value::Function(_) => serde_json::Value::Null,
        Value::Bool(truth) => (*truth).into(),
        Value::Int(number) => (*number).into(),
        Value::Uint(number) => (*number).into(),
        Value::Float(number) => (*number).into(),
        Value::String(text) => (**text).into(),
        Value::List(items) => items.iter().map(to_json).collect(),
        Value::Map(entries) => entries
            .iter()
            .map(|(key, value)| (key.to_string(), to_json(value)))
            .collect(),
    }
}
