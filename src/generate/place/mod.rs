//! Settles where a workload goes, from the neighbours' example.

mod argo;
pub(super) mod existing;
pub(super) mod flux;
mod folders;
pub(super) mod plain;

use super::pieces::Pieces;
use super::site::{Delivery, Site};
use super::{Blueprint, parts};
use crate::failure::{Failure, Result};
use crate::kube::kustomize::KUSTOMIZATION_NAMES;
use crate::model::{EngineKind, Role, Shape};
use crate::repo::Entry;

/// A template's output cannot be edited, and under a root that cannot be read only the neighbours show what works.
fn refuse_other_shapes(blueprint: &Blueprint) -> Result<()> {
    if let Some(workload) = blueprint.amended().filter(|workload| {
        let has_folder = workload.engine == EngineKind::Argo
            && blueprint.model[workload.owner].folders().next().is_some();
        workload.shape == Shape::Rendered && !has_folder
    }) {
        let message = format!(
            "{} comes from a template, which scaffold does not edit",
            workload.name
        );
        return Err(Failure::refused(
            message,
            format!("change it in {}", workload.path),
        ));
    }
    let root = blueprint.root;
    let is_unread = matches!(root.reconciler.role, Role::Outside | Role::Assumed)
        && root.reconciler.children.is_empty()
        && blueprint.neighbours.all.is_empty();
    let has_other_content = || {
        let files = blueprint.model.snapshot.files_under(&root.folder());
        files.iter().any(|file| {
            file.document().get("apiVersion").is_some() && !blueprint.model.is_reached(file.id)
        })
    };
    if blueprint.existing.is_none() && is_unread && has_other_content() {
        return Err(Failure::refused(
            format!(
                "the root of {} cannot be read, and the files in that folder are not of the kind that scaffold would write",
                root.folder()
            ),
            "add the workload by hand, or describe the root with `[[root]]` in the config",
        ));
    }
    Ok(())
}

pub fn site<'a>(blueprint: &'a Blueprint<'a>, out: &mut Pieces) -> Result<Site<'a>> {
    for list in KUSTOMIZATION_NAMES.map(|name| blueprint.root.folder().child(name)) {
        if let Entry::Elsewhere(why) = blueprint.model.snapshot.entry(&list) {
            return Err(Failure::refused(
                format!("cannot register in {list}: {why}"),
                "scaffold writes only inside the repository",
            ));
        }
    }
    refuse_other_shapes(blueprint)?;
    let mut site = match (blueprint.amended(), blueprint.engine()) {
        (Some(workload), _) => existing::site(blueprint, workload, out)?,
        (None, EngineKind::Argo) => argo::site(blueprint, out)?,
        (None, EngineKind::Flux) => flux::site(blueprint, out)?,
    };
    let present = blueprint
        .amended()
        .and_then(|workload| blueprint.model.first_release(workload));
    let release = match (&site.delivery, present) {
        (Delivery::HelmRelease(conventions), _) => conventions.release_name(blueprint),
        (_, Some(release)) => release.name.clone(),
        _ => blueprint.request.name.to_string(),
    };
    parts::learn_service(&mut site, &release, out);
    Ok(site)
}
