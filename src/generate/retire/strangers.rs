//! Finds what resembles a workload by name, and still is no part of it.
//!
//! A workload may have a route or a monitor in another namespace. Pods and claims there are
//! someone else's: `shop-analytics.yaml` may be a job of the team that studies the shop.

use std::collections::BTreeSet;

use foldhash::HashSet;

use super::{Retirement, is_named_for};
use crate::model::{Model, ReconcilerId, Workload};
use crate::plan::Plan;
use crate::repo::RepoPath;
use crate::text::listing;

/// The files from which a reconciler that stays puts pods or claims into another namespace.
pub fn files(
    model: &Model,
    workloads: &[&Workload],
    leaving: &HashSet<ReconcilerId>,
) -> BTreeSet<RepoPath> {
    let mut files = BTreeSet::new();
    for applied in model.applied() {
        let runs_or_stores =
            applied.object.pod().is_some() || applied.kind() == "PersistentVolumeClaim";
        if !runs_or_stores || leaving.contains(&applied.owner.id) {
            continue;
        }
        let is_elsewhere = |own: &&Workload| {
            let namespace = own.namespace.as_deref();
            namespace.is_some_and(|namespace| namespace != model.id(&applied).namespace)
        };
        let is_on_its_cluster = |own: &&Workload| model[own.owner].cluster == applied.owner.cluster;
        if workloads.iter().any(is_on_its_cluster) && workloads.iter().all(is_elsewhere) {
            files.insert(model.snapshot.path_of(applied.node.at).clone());
        }
    }
    files
}

impl Retirement<'_> {
    /// Names the strangers that a reader might have expected to go.
    pub(super) fn note_on_strangers(&self, plan: &Plan) -> Option<String> {
        let is_alike = |path: &RepoPath| {
            is_named_for(path.stem(), self.name) || is_named_for(path.parent().name(), self.name)
        };
        let is_of_a_workload = |path: &RepoPath| {
            let file = self.model.snapshot.file_at(path);
            file.is_some_and(|file| self.is_used_by_others(file))
                || self.others().any(|other| path.is_within(&other.path))
        };
        let left: Vec<&RepoPath> = self
            .strangers
            .iter()
            .filter(|path| is_alike(path) && !plan.deletes(path) && !is_of_a_workload(path))
            .collect();
        if left.is_empty() {
            return None;
        }
        Some(format!(
            "these are named like {}, but their pods or claims are in another namespace, so they stay: {}",
            self.name,
            listing(left)
        ))
    }
}
