//! Which versions of its APIs the cluster's Flux serves.

use crate::engine::flux::GROUP_SUFFIX;
use crate::engine::flux::versions::installed;
use crate::generate::Blueprint;
use crate::learn::most_common;
use crate::yaml::Node;

/// Each kind's API versions, the newest first, with the minor version of Flux 2 that brought it.
const INTRODUCED: [(&str, &[(&str, u32)]); 3] = [
    ("HelmRelease", &[("v2", 3), ("v2beta2", 2), ("v2beta1", 0)]),
    ("HelmRepository", &[("v1", 3), ("v1beta2", 0)]),
    ("OCIRepository", &[("v1", 6), ("v1beta2", 0)]),
];

/// Takes an older API version where the cluster's Flux lacks the newest. If git does not show which Flux
/// that is, the newest counts as served once some object of that kind uses it.
pub fn with_served_version(blueprint: &Blueprint, mut document: Node) -> Node {
    let (kind, written) = (document["kind"].text(), document["apiVersion"].text());
    let known = INTRODUCED.iter().find(|(known, _)| *known == kind);
    let (Some((_, versions)), Some((group, version))) = (known, written.split_once('/')) else {
        return document;
    };
    if !group.ends_with(GROUP_SUFFIX) || version != versions[0].0 {
        return document;
    }
    let served = match installed(blueprint.model).get(&blueprint.root.reconciler.cluster) {
        Some(minor) => versions
            .iter()
            .find(|(_, since)| since <= minor)
            .map(|(version, _)| *version),
        None => {
            let applied = blueprint
                .model
                .applied()
                .filter(|applied| applied.is(group, kind));
            let in_use: Vec<&str> = applied.map(|applied| applied.object.version()).collect();
            if in_use.contains(&version) {
                None
            } else {
                most_common(&in_use).copied()
            }
        }
    };
    if let Some(api_version) = served.map(|served| format!("{group}/{served}")) {
        document.set(&["apiVersion"], Node::string(api_version));
    }
    document
}
