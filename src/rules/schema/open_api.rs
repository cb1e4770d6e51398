//! Reads the schema in a CRD, or a JSON Schema made from one.

use super::shape::{Basic, Field, Pattern, Shape};
use crate::yaml::Node;

fn object(schema: &Node) -> Shape {
    let is_open = schema["x-kubernetes-preserve-unknown-fields"].is_true()
        || schema["x-kubernetes-embedded-resource"].is_true()
        || schema["additionalProperties"].is_true();
    if schema["properties"].is_empty() {
        return match &schema["additionalProperties"] {
            values if values.is_map() => Shape::Values(Box::new(shape_of(values))),
            _ => Shape::Basic(Basic::Map),
        };
    }
    let field = |(key, inner): &(Node, Node)| Field {
        name: key.text().into(),
        // The API server fills in defaults before it validates.
        is_required: schema["required"].strings().any(|name| name == key.text())
            && inner.get("default").is_none(),
        shape: shape_of(inner),
    };
    let fields = schema["properties"].entries().iter().map(field).collect();
    Shape::Fields { fields, is_open }
}

pub fn shape_of(schema: &Node) -> Shape {
    if schema["x-kubernetes-int-or-string"].is_true() {
        return Shape::Basic(Basic::IntOrString);
    }
    match schema["type"].text() {
        "object" => object(schema),
        "array" => Shape::List(Box::new(shape_of(&schema["items"]))),
        "string" if schema["enum"].is_list() => Shape::OneOf(
            schema["enum"]
                .items()
                .iter()
                .map(|word| word.text().into())
                .collect(),
        ),
        "string" => match schema["pattern"].str() {
            Some(pattern) => Shape::Matching(Pattern::new(pattern)),
            None => Shape::Basic(Basic::String),
        },
        "boolean" => Shape::Basic(Basic::Bool),
        "integer" => Shape::Basic(Basic::Int),
        "number" => Shape::Basic(Basic::Number),
        _ => Shape::Basic(Basic::Any),
    }
}
