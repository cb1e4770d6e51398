//! The name that a workload's paths and entries are made of. An overlay or a template may add to it, as in `prod--shop`.

use super::family;
use crate::learn::{Holes, Pattern};
use crate::model::{Model, Shape, Workload};

fn is_word_in(word: &str, text: &str) -> bool {
    let holes = Holes {
        name: word.into(),
        ..Holes::default()
    };
    holes.patterns(text, 0).iter().any(Pattern::has_name)
}

/// What is left of `shop-prod` beside `shop-staging`, which one template makes for another cluster.
fn without_cluster(model: &Model, workload: &Workload) -> Option<String> {
    let chart = |workload: &Workload| {
        model
            .first_release(workload)
            .map(|release| &release.chart_name)
    };
    let mut twins = model.workloads.iter().filter(|other| {
        other.root == workload.root
            && other.namespace == workload.namespace
            && model[other.owner].cluster != model[workload.owner].cluster
            && chart(other) == chart(workload)
    });
    twins.find_map(|twin| {
        let common: Vec<&str> = workload
            .name
            .split('-')
            .filter(|word| twin.name.split('-').any(|theirs| theirs == *word))
            .collect();
        Some(common.join("-")).filter(|name| !name.is_empty() && is_word_in(name, &workload.name))
    })
}

pub fn short_name(model: &Model, workload: &Workload) -> String {
    let (name, path) = (workload.name.as_str(), &workload.path);
    if is_word_in(name, path.as_str()) {
        return name.to_owned();
    }
    let is_templated = matches!(workload.shape, Shape::Folder | Shape::Rendered);
    if is_templated && let Some(short) = without_cluster(model, workload) {
        return short;
    }
    let is_ending = |segment: &&str| {
        family::of(workload).is_none() && name.ends_with(segment) && is_word_in(segment, name)
    };
    path.segments().rfind(is_ending).unwrap_or(name).to_owned()
}

/// Whether `workload NAME` would mean this one.
pub fn is_named(model: &Model, workload: &Workload, name: &str) -> bool {
    workload.name == name || workload.name.contains(name) && short_name(model, workload) == name
}
