//! Kubernetes label selectors.

use crate::yaml::Node;

/// Whether a selector in its string form selects the labels.
pub fn selects(selector: &str, labels: &Node) -> bool {
    let mut in_set = false;
    let separates = |c| {
        in_set = c == '(' || in_set && c != ')';
        c == ',' && !in_set
    };
    selector
        .split(separates)
        .map(str::trim)
        .filter(|term| !term.is_empty())
        .all(|term| holds(term, labels))
}

fn holds(term: &str, labels: &Node) -> bool {
    let among = |key: &str, values: &str| {
        let mut values = values
            .trim()
            .trim_matches(['(', ')'])
            .split(',')
            .map(str::trim);
        labels
            .get(key.trim())
            .is_some_and(|actual| values.any(|value| value == actual.text()))
    };
    for (operator, wanted) in [
        (" notin ", false),
        (" in ", true),
        ("!=", false),
        ("==", true),
        ("=", true),
    ] {
        if let Some((key, values)) = term.split_once(operator) {
            return among(key, values) == wanted;
        }
    }
    term.strip_prefix('!')
        .map_or(labels.get(term).is_some(), |key| {
            labels.get(key.trim()).is_none()
        })
}

/// Whether a selector with `matchLabels` and `matchExpressions` selects the labels.
pub fn matches(selector: &Node, labels: &Node) -> bool {
    let has_label = |(key, value): &(Node, Node)| {
        labels
            .get(key.text())
            .is_some_and(|own| own.text() == value.text())
    };
    let meets = |expression: &Node| {
        let actual = labels.get(expression["key"].text());
        let is_among = actual.is_some_and(|actual| {
            expression["values"]
                .items()
                .iter()
                .any(|value| value.text() == actual.text())
        });
        match expression["operator"].text() {
            "In" => is_among,
            "NotIn" => !is_among,
            "Exists" => actual.is_some(),
            _ => actual.is_none(),
        }
    };
    selector["matchLabels"].entries().iter().all(has_label)
        && selector["matchExpressions"].items().iter().all(meets)
}
