//! A strategic merge patch, as kustomize applies it.

use crate::yaml::Node;

/// Returns the key by which Kubernetes' own schema merges a list. kustomize has no schema for other
/// kinds, and replaces their lists.
fn merge_key(field: &str, first: &Node) -> Option<&'static str> {
    match field {
        "containers"
        | "initContainers"
        | "ephemeralContainers"
        | "env"
        | "volumes"
        | "imagePullSecrets"
        | "secrets"
        | "webhooks" => Some("name"),
        "volumeMounts" => Some("mountPath"),
        "volumeDevices" => Some("devicePath"),
        "hostAliases" => Some("ip"),
        "topologySpreadConstraints" => Some("topologyKey"),
        "ports" => ["containerPort", "port"]
            .into_iter()
            .find(|key| first.get(key).is_some()),
        _ => None,
    }
}

/// Returns `base` with the patch merged in. `field` is the key under which both stand.
pub(super) fn merged(field: &str, base: &Node, patch: &Node, has_schema: bool) -> Node {
    if patch.is_list() {
        let is_directive =
            |item: &&Node| item.entries().len() == 1 && item["$patch"].text() == "replace";
        if patch.items().iter().any(|item| is_directive(&item)) {
            return Node::list(
                patch
                    .items()
                    .iter()
                    .filter(|item| !is_directive(item))
                    .cloned(),
            )
            .placed(patch.at);
        }
        if has_schema
            && let Some(first) = patch.items().first()
            && let Some(key) = merge_key(field, first)
        {
            return merged_by_key(base, patch, key);
        }
        return patch.clone();
    }
    if !patch.is_map() {
        return patch.clone();
    }
    let is_replaced = !base.is_map() || patch["$patch"].text() == "replace";
    let mut result = if is_replaced {
        Node::empty_map().placed(patch.at)
    } else {
        base.clone()
    };
    for (key, value) in patch
        .entries()
        .iter()
        .filter(|(key, _)| key.text() != "$patch")
    {
        let key = key.text();
        if value.is_null() || value["$patch"].text() == "delete" {
            result.remove(&[key]);
        } else {
            // A NetworkPolicy's ports look like a Service's, and are replaced.
            let is_keyed = has_schema
                && !(key == "ports" && matches!(field, "ingress" | "egress" | "subsets"));
            result.set(&[key], merged(key, &result[key], value, is_keyed));
        }
    }
    result
}

/// Merges two lists by a key of their items. The items that the patch names come first, in its
/// order.
fn merged_by_key(base: &Node, patch: &Node, key: &str) -> Node {
    let is_same = |a: &Node, b: &Node| {
        let is_other_protocol = a["protocol"]
            .str()
            .zip(b["protocol"].str())
            .is_some_and(|(a, b)| a != b);
        a[key].same(&b[key]) && !is_other_protocol
    };
    let changes = patch
        .items()
        .iter()
        .filter(|change| change["$patch"].text() != "delete");
    let named = changes.map(|change| {
        let old = base.items().iter().find(|item| is_same(item, change));
        merged("", old.unwrap_or(&Node::NULL), change, true)
    });
    let others = base
        .items()
        .iter()
        .filter(|item| !patch.items().iter().any(|change| is_same(item, change)));
    Node::list(named.chain(others.cloned())).placed(base.at.or(patch.at))
}
