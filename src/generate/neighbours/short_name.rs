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

/// What is left of `shop-app` or `apps-shop`, where the root's template or most of its workloads add
/// that word, and the workload's folder does not.
fn without_usual_word<'a>(model: &Model, workload: &'a Workload) -> Option<&'a str> {
    const FEWEST_EXAMPLES: usize = 3;
    let name = workload.name.as_str();
    let folder = model[workload.owner].folders().next()?;
    if !matches!(workload.shape, Shape::Declared | Shape::Folder)
        || is_word_in(name, folder.as_str())
    {
        return None;
    }
    let template = model[workload.root].spec()["template"]["metadata"]["name"].text();
    let is_usual = |has_word: &dyn Fn(&str) -> bool| {
        let siblings = model
            .workloads
            .iter()
            .filter(|other| other.root == workload.root);
        let (with, without): (Vec<_>, Vec<_>) = siblings.partition(|other| has_word(&other.name));
        has_word(template) || with.len() >= FEWEST_EXAMPLES && with.len() > without.len()
    };
    // A person who writes `shop-worker` in shop's folder means the whole name. A template does not.
    let is_in_family = workload.shape == Shape::Declared && family::of(workload).is_some();
    for short in folder.segments().rev() {
        if let Some(suffix) = name.strip_prefix(short)
            && suffix.starts_with('-')
            && is_usual(&|other| other.ends_with(suffix))
        {
            return name.strip_suffix(suffix);
        }
        if let Some(prefix) = name.strip_suffix(short)
            && prefix.ends_with('-')
            && !is_in_family
            && is_usual(&|other| other.starts_with(prefix))
        {
            return name.strip_prefix(prefix);
        }
    }
    None
}

pub fn short_name(model: &Model, workload: &Workload) -> String {
    let (name, path) = (workload.name.as_str(), &workload.path);
    if let Some(short) = without_usual_word(model, workload) {
        return short.to_owned();
    }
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
