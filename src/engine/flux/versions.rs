//! Which Flux is installed, and so which versions of its APIs are served.

use foldhash::HashMap;

use super::{GROUP_SUFFIX, NAMESPACE};
use crate::engine::generate::Job;
use crate::learn::most_common;
use crate::model::{ClusterId, Model};
use crate::yaml::Node;

/// Each kind's API versions, the newest first, with the minor version of Flux 2 that brought it.
const INTRODUCED: [(&str, &[(&str, u32)]); 3] = [
    ("HelmRelease", &[("v2", 3), ("v2beta2", 2), ("v2beta1", 0)]),
    ("HelmRepository", &[("v1", 3), ("v1beta2", 0)]),
    ("OCIRepository", &[("v1", 6), ("v1beta2", 0)]),
];

fn minor(version: &str) -> Option<u32> {
    version
        .trim()
        .trim_start_matches('v')
        .strip_prefix("2.")?
        .split('.')
        .next()?
        .parse()
        .ok()
}

/// The minor version of Flux 2 on each cluster, where git shows it.
pub fn installed<'a>(model: &'a Model) -> HashMap<&'a ClusterId, u32> {
    let mut versions = HashMap::default();
    for applied in model.applied() {
        let version = match applied.kind() {
            "Namespace" | "Deployment"
                if applied.name() == NAMESPACE || applied.name() == "kustomize-controller" =>
            {
                applied.metadata()["labels"]["app.kubernetes.io/version"].text()
            }
            "FluxInstance" => applied.spec()["distribution"]["version"].text(),
            "HelmRelease" => applied
                .spec()
                .dig(&["values", "instance", "distribution", "version"])
                .text(),
            _ => "",
        };
        versions.extend(minor(version).map(|minor| (&applied.owner.cluster, minor)));
    }
    for file in model
        .snapshot
        .files()
        .filter(|file| file.path.name() == "gotk-components.yaml")
    {
        let header = file
            .text()
            .lines()
            .take(8)
            .find_map(|line| minor(line.strip_prefix("# Flux Version:")?));
        versions.extend(
            model
                .reconcilers
                .iter()
                .filter(|owner| owner.reads(file.id))
                .filter_map(|owner| Some((&owner.cluster, header?))),
        );
    }
    versions
}

/// Takes an older API version where the cluster's Flux lacks the newest. If git does not show which Flux
/// that is, the newest counts as served once some object of that kind uses it.
pub fn with_served_version(job: &Job, mut document: Node) -> Node {
    let (kind, written) = (document["kind"].text(), document["apiVersion"].text());
    let known = INTRODUCED.iter().find(|(known, _)| *known == kind);
    let (Some((_, versions)), Some((group, version))) = (known, written.split_once('/')) else {
        return document;
    };
    if !group.ends_with(GROUP_SUFFIX) || version != versions[0].0 {
        return document;
    }
    let served = match installed(job.model).get(&job.root.reconciler.cluster) {
        Some(minor) => versions
            .iter()
            .find(|(_, since)| since <= minor)
            .map(|(version, _)| *version),
        None => {
            let applied = job
                .model
                .applied()
                .filter(|applied| applied.is(group, kind));
            let in_use: Vec<&str> = applied.map(|applied| applied.object.version()).collect();
            most_common(&in_use)
                .copied()
                .filter(|_| !in_use.contains(&version))
        }
    };
    if let Some(api_version) = served.map(|served| format!("{group}/{served}")) {
        document.set(&["apiVersion"], Node::string(api_version));
    }
    document
}
