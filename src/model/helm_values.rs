//! `--set KEY=VALUE`, typed as Helm types it.

use crate::failure::{Failure, Result};
use crate::limits;
use crate::yaml::{Node, Step, replaced};

const LARGEST_INDEX: usize = 1000;

fn steps(path: &str) -> Option<Vec<Step>> {
    let mut steps = Vec::new();
    for part in path.replace("\\.", "\0").split('.') {
        let mut pieces = part.split('[');
        steps.push(Step::Key(
            pieces
                .next()
                .filter(|key| !key.is_empty())?
                .replace('\0', "."),
        ));
        for index in pieces {
            steps.push(Step::Index(
                index
                    .strip_suffix(']')?
                    .parse()
                    .ok()
                    .filter(|index| *index <= LARGEST_INDEX)?,
            ));
        }
    }
    (steps.len() < limits::YAML_DEPTH / 2).then_some(steps)
}

fn typed(text: &str) -> Node {
    if let Some(items) = text
        .strip_prefix('{')
        .and_then(|rest| rest.strip_suffix('}'))
        && !items.contains(['{', '"', ':'])
    {
        return Node::list(items.split(',').filter(|item| !item.is_empty()).map(typed));
    }
    let is_integer = text
        .parse::<i64>()
        .is_ok_and(|number| number.to_string() == text);
    if is_integer || matches!(text, "true" | "false" | "null") {
        Node::literal(text)
    } else {
        Node::string(text)
    }
}

/// Commas are part of the value: one call sets one key.
pub fn set_value(values: &mut Node, path: &str, text: &str) -> Result<()> {
    let steps = steps(path).ok_or_else(|| {
        Failure::unusable(
            format!("`{path}` is not a path into Helm values"),
            "write it like image.tag or hosts[0].name",
        )
    })?;
    *values = replaced(values, &steps, typed(text));
    Ok(())
}
