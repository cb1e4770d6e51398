//! Finds the workload that a command names.

use crate::engine::roots::{self, Root};
use crate::failure::{Failure, Result};
use crate::generate::is_named;
use crate::generate::one_cluster::are_twins;
use crate::model::{Model, Workload};
use crate::text::{listing, suggest};

/// The values of `--root` that choose among the workloads.
fn root_keys(model: &Model, workloads: &[&Workload]) -> Vec<String> {
    let holders = workloads.iter().filter_map(|own| Root::holding(model, own));
    roots::keys(&holders.collect::<Vec<_>>())
}

/// Keeps the workloads that `--root` means. Besides a root's name or path, it may be a cluster, or
/// the last word of any of those, as `production` is of `clusters/production`.
fn under_root<'a>(model: &Model, all: &[&'a Workload], wanted: &str) -> Vec<&'a Workload> {
    let roots = roots::named(model, wanted);
    let mut found = all.to_vec();
    found.retain(|workload| roots.iter().any(|root| root.reconciler.id == workload.root));
    if !found.is_empty() {
        return found;
    }
    let wanted = wanted.trim_start_matches("./").trim_end_matches('/');
    let is_wanted = |path: &str| path == wanted || path.rsplit('/').next() == Some(wanted);
    let mut found = all.to_vec();
    found.retain(|workload| {
        is_wanted(&model[workload.owner].cluster.0)
            || Root::holding(model, workload).is_some_and(|root| root.ends_in(wanted))
    });
    found
}

/// Returns the workload that `NAME` or `NAMESPACE/NAME` means, once for each cluster that has it.
/// The name may also be that of its HelmRelease, or lack what an overlay adds to it.
pub fn workloads<'a>(
    model: &'a Model,
    wanted: &str,
    root: Option<&str>,
) -> Result<Vec<&'a Workload>> {
    let (namespace, name) = match wanted.split_once('/') {
        Some((namespace, name)) => (Some(namespace), name),
        None => (None, wanted),
    };
    let has_name = |workload: &Workload| workload.name == name;
    let has_short_name = |workload: &Workload| is_named(model, workload, name);
    let has_release = |workload: &Workload| {
        let mut objects = workload.releases.iter().flat_map(|id| &model[*id].object);
        objects.any(|object| object.name() == name)
    };
    let tests: [&dyn Fn(&Workload) -> bool; 3] = [&has_name, &has_short_name, &has_release];
    let mut elsewhere = Vec::new();
    for test in tests {
        let mut found: Vec<&Workload> = model.workloads.iter().filter(|own| test(own)).collect();
        found.retain(|own| namespace.is_none() || own.namespace.as_deref() == namespace);
        elsewhere.extend(root_keys(model, &found));
        if let Some(root) = root {
            found = under_root(model, &found, root);
        }
        if !found.is_empty() {
            return Ok(found);
        }
    }
    elsewhere.sort();
    elsewhere.dedup();
    if let (Some(root), false) = (root, elsewhere.is_empty()) {
        let message = format!("there is no workload `{wanted}` under {root}");
        let help = format!("choose from {}", listing(&elsewhere));
        return Err(Failure::unusable(message, help).choose("root", elsewhere));
    }
    let names = model.workloads.iter().map(|own| own.name.as_str());
    Err(Failure::unusable(
        format!("there is no workload `{wanted}`"),
        suggest(
            name,
            names.filter(|own| *own != name),
            "see `scaffold list`",
        ),
    ))
}

/// Whether the command means only some of a workload's clusters: by `--root`, or by a name such as
/// `shop-staging`.
pub fn is_for_one_cluster(model: &Model, wanted: &str, root: Option<&str>) -> bool {
    let chosen = workloads(model, wanted, root).unwrap_or_default();
    let is_left_out = |other: &Workload| {
        chosen
            .iter()
            .all(|own| own.name != other.name && are_twins(model, own, other))
    };
    root.is_some() || !chosen.is_empty() && model.workloads.iter().any(is_left_out)
}

/// Like `workloads`, but two of one name on one cluster are refused, since they are not one workload.
pub fn one_on_each_cluster<'a>(
    model: &'a Model,
    wanted: &str,
    root: Option<&str>,
) -> Result<Vec<&'a Workload>> {
    let all = workloads(model, wanted, root)?;
    let mut clusters = foldhash::HashSet::default();
    if all
        .iter()
        .all(|own| clusters.insert(&model[own.owner].cluster))
    {
        return Ok(all);
    }
    Err(ambiguous(model, &all))
}

/// Returns the one workload that `workloads` finds. One file under several clusters counts once.
pub fn only_workload<'a>(
    model: &'a Model,
    wanted: &str,
    root: Option<&str>,
) -> Result<&'a Workload> {
    let found = workloads(model, wanted, root)?;
    let is_same = |a: &Workload, b: &Workload| {
        a.path == b.path
            && (a.shape == crate::model::Shape::Direct
                || model[a.owner].folders().eq(model[b.owner].folders()))
    };
    found
        .first()
        .copied()
        .filter(|first| found.iter().all(|other| is_same(first, other)))
        .ok_or_else(|| ambiguous(model, &found))
}

pub fn ambiguous(model: &Model, workloads: &[&Workload]) -> Failure {
    let describe = |workload: &&Workload| {
        let root = Root::holding(model, workload).map(|root| root.to_string());
        format!(
            "{}/{} under {}",
            workload.namespace.as_deref().unwrap_or_default(),
            workload.name,
            root.unwrap_or_default()
        )
    };
    let have_one_namespace = workloads
        .windows(2)
        .all(|pair| pair[0].namespace == pair[1].namespace);
    let help = if have_one_namespace {
        "choose with --root NAME|PATH"
    } else {
        "choose with --root NAME|PATH, or write NAMESPACE/NAME"
    };
    let described = listing(workloads.iter().map(describe));
    Failure::unusable(
        format!("several workloads have that name: {described}"),
        help,
    )
    .choose("root", root_keys(model, workloads))
}
