//! Finds the other workloads that a change to one workload reaches, through the files that they share.

use crate::failure::{Failure, Result};
use crate::generate::one_cluster::is_elsewhere;
use crate::model::footprint::Footprints;
use crate::model::{Model, Workload};
use crate::ops::workspace::Workspace;
use crate::plan::Plan;
use crate::text::listing;
use crate::yaml::Node;

/// All that the cluster gets of a workload.
fn state<'a>(model: &'a Model, footprints: &Footprints<'a>, workload: &'a Workload) -> Node {
    let footprint = footprints.of(workload);
    let mut parts: Vec<Node> = footprint
        .objects()
        .map(|object| object.node.clone())
        .collect();
    if workload.owner != workload.root {
        parts.push(model[workload.owner].declaration.node.clone());
    }
    for release in workload.releases.iter().map(|id| &model[*id]) {
        parts.push(release.pin().clone());
        parts.push(release.merged_values(model.snapshot));
    }
    Node::list(parts)
}

/// Notes which other workloads the plan changes. With `is_for_one_cluster`, it refuses if any of
/// them is on another cluster or under another root.
pub fn note_or_refuse(
    workspace: &Workspace,
    before: &Model,
    own: &[&Workload],
    plan: &mut Plan,
    is_for_one_cluster: bool,
) -> Result<()> {
    let planned = plan.applied_to(before.snapshot);
    let after = workspace.model(&planned);
    if after.workloads.len() != before.workloads.len() {
        return Ok(());
    }
    let (old_footprints, new_footprints) = (Footprints::new(before), Footprints::new(&after));
    let is_below_own = |other: &Workload| {
        own.iter()
            .any(|own| own.owner == other.root && own.owner != own.root)
    };
    // A root that applies workloads of its own also holds this one's declaration.
    let is_above_own = |other: &Workload| {
        other.owner != other.root && own.iter().any(|own| own.root == other.owner)
    };
    let mut names = Vec::new();
    for (old, new) in before.workloads.iter().zip(&after.workloads) {
        if own.iter().any(|own| std::ptr::eq(*own, old)) || is_below_own(old) || is_above_own(old) {
            continue;
        }
        if state(before, &old_footprints, old).same(&state(&after, &new_footprints, new)) {
            continue;
        }
        if is_for_one_cluster && own.iter().all(|own| is_elsewhere(before, own, old)) {
            let cluster = &before[old.owner].cluster.0;
            return Err(Failure::refused(
                format!(
                    "this would also change {} on {cluster}, which reads the same file",
                    old.name
                ),
                "give this cluster a patch or a values file of its own, or leave out --root",
            ));
        }
        if own.iter().all(|own| own.name != old.name) && !names.contains(&&old.name) {
            names.push(&old.name);
        }
    }
    if !names.is_empty() {
        let names = listing(names);
        plan.notes.push(format!(
            "what changes is shared, so it also reaches {names}"
        ));
    }
    Ok(())
}
