//! Finds the parts of Helm values that charts hand to Kubernetes as they are, such as `tolerations`.

use super::types::Schema;
use super::walk::Walk;
use crate::yaml::Node;

static RESOURCES: Schema = Schema::Named("core.v1.ResourceRequirements");
static NODE_AFFINITY: Schema = Schema::Named("core.v1.NodeAffinity");
static POD_AFFINITY: Schema = Schema::Named("core.v1.PodAffinity");
static TOLERATION: Schema = Schema::Named("core.v1.Toleration");
static SPREAD: Schema = Schema::Named("core.v1.TopologySpreadConstraint");

/// Some charts give these keys a form of their own, so the value must also look like Kubernetes'.
fn schema_of(key: &str, value: &Node) -> Option<&'static Schema> {
    let has_terms = || value.keys().any(|key| key.contains("DuringScheduling"));
    // A claim has `resources` too, but asks for storage.
    let is_for_a_container = || {
        let mut amounts = value.entries().iter().map(|(_, amounts)| amounts);
        amounts.any(|amounts| amounts.keys().any(|key| matches!(key, "cpu" | "memory")))
            && value["requests"].get("storage").is_none()
    };
    match key {
        "resources" if is_for_a_container() => Some(&RESOURCES),
        "nodeAffinity" if has_terms() => Some(&NODE_AFFINITY),
        "podAffinity" | "podAntiAffinity" if has_terms() => Some(&POD_AFFINITY),
        "tolerations" if value.get("operator").is_some() => Some(&TOLERATION),
        "topologySpreadConstraints" if value.get("topologyKey").is_some() => Some(&SPREAD),
        _ => None,
    }
}

/// Compares each such part with its schema. A section that is switched off is left out.
pub fn check<'a>(walk: &mut Walk<'a>, values: &'a Node) {
    if values["enabled"].bool() == Some(false) {
        return;
    }
    for (key, value) in values.entries() {
        for item in value.one_or_many().iter().filter(|item| item.is_map()) {
            match schema_of(key.text(), item) {
                Some(schema) => walk.child(key.text(), &[], item, schema),
                None => check(walk, item),
            }
        }
    }
}
