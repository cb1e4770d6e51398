//! Notes what a removal leaves behind for the user to look at.

use crate::kube::kustomize::{is_kustomization, kustomization_in};
use crate::kube::scope::is_built_in_namespace;
use crate::model::{Model, Workload};
use crate::plan::Plan;
use crate::repo::File;

/// Whether the kustomization lists something that the plan deletes.
fn loses_an_entry(before: &Model, list: &File, plan: &Plan) -> bool {
    let entries = list.document()["resources"].strings();
    let mut paths = entries.filter_map(|entry| list.path.parent().join(entry));
    paths.any(|path| {
        let own_list = kustomization_in(before.snapshot, &path);
        plan.deletes(own_list.map_or(&path, |file| &file.path))
    })
}

pub fn notes(before: &Model, after: &Model, workloads: &[&Workload], plan: &Plan) -> Vec<String> {
    let mut notes = Vec::new();
    for list in before
        .snapshot
        .files()
        .filter(|file| is_kustomization(&file.path))
    {
        if !before.is_reached(list.id)
            && !plan.deletes(&list.path)
            && loses_an_entry(before, list, plan)
        {
            notes.push(format!(
                "{} will no longer build: it lists the workload, and no root reaches it",
                list.path
            ));
        }
    }
    for workload in workloads {
        let cluster = &before[workload.owner].cluster;
        let Some(name) = workload
            .namespace
            .as_deref()
            .filter(|name| !is_built_in_namespace(name))
        else {
            continue;
        };
        let is_used = after
            .workloads
            .iter()
            .any(|other| other.namespace.as_deref() == Some(name))
            || after
                .applied()
                .any(|applied| after.id(&applied).namespace == name);
        if !is_used && let Some(namespace) = after.find(cluster, "Namespace", "", name) {
            let path = after.snapshot.path_of(namespace.node.at);
            notes.push(format!(
                "the Namespace {name} stays, in {path}, though git puts nothing else into it"
            ));
        }
    }
    notes.dedup();
    notes
}
