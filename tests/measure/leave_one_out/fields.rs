//! A manifest as a set of `path=value` texts, without its Helm values.

use std::collections::BTreeSet;

use serde_json::Value;

const HELM_VALUES: [&str; 9] = [
    "values",
    "valuesObject",
    "valueFiles",
    "valuesFrom",
    "valuesFile",
    "valuesInline",
    "additionalValuesFiles",
    "parameters",
    "fileParameters",
];

/// The order of a list does not count. A source that only carries a values file is part of the values.
pub fn collect(path: &str, value: &Value, fields: &mut BTreeSet<String>) {
    match value {
        Value::Object(map)
            if map.contains_key("repoURL")
                && !map.contains_key("chart")
                && !map.contains_key("path") => {}
        Value::Object(map) => {
            for (key, inner) in map
                .iter()
                .filter(|(key, _)| !HELM_VALUES.contains(&key.as_str()))
            {
                collect(
                    &format!("{path}.{}", if key == "sources" { "source" } else { key }),
                    inner,
                    fields,
                );
            }
        }
        Value::Array(items) => items.iter().for_each(|item| collect(path, item, fields)),
        Value::String(text) => {
            fields.insert(format!("{path}={}", text.trim_end_matches('/')));
        }
        other => drop(fields.insert(format!("{path}={other}"))),
    }
}
