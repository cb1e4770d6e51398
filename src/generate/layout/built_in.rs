//! The layout for a root with no neighbour to follow.

use super::slot::{LayoutProposal, Purpose, ResourceEntry, Slot};
use super::wanted::Wanted;
use crate::engine::roots::Root;
use crate::failure::{Failure, Result};
use crate::generate::examples::ObjectSource;
use crate::kube::FolderFilter;
use crate::model::request::WorkloadSource;
use crate::model::{self, EngineKind, Form, Model, Source};
use crate::repo::RepoPath;

/// Whether a generator would make an Application of the folder.
pub fn picks_up(source: &Source, folder: &RepoPath) -> bool {
    matches!(&source.form, Form::Generated(filter) if filter.admits(folder))
}

/// Whether some reconciler applies whatever appears in the folder. One of that name does not count.
fn is_applied_by_another(model: &Model, folder: &RepoPath, name: &str) -> bool {
    let others = model.reconcilers.iter().filter(|own| {
        model
            .workload_applied_by(own)
            .is_none_or(|own| !model.is_named(own, name))
    });
    others.flat_map(|own| &own.sources).any(|source| {
        let relative = source
            .folder
            .as_ref()
            .and_then(|applied_by_another| folder.below(applied_by_another));
        match (&source.form, relative) {
            (Form::Scan, Some(_)) => true,
            (Form::Generated(filter), _) => filter.admits(folder),
            (Form::Directory(filter), Some(relative)) => {
                filter.admits(format!("{relative}/kustomization.yaml").trim_start_matches('/'))
            }
            _ => false,
        }
    })
}

/// The overlay goes beside a root folder named `apps`, else at the top, and never where a root would pick it up.
fn overlay_folder(model: &Model, root: &Root, name: &str) -> RepoPath {
    let root = root.folder();
    let is_apps = root.name() == "apps" && root.segments().next() != Some("clusters");
    let beside = Some(root.parent()).filter(|parent| is_apps && !parent.is_root());
    let usual_folders = beside
        .into_iter()
        .chain(["workloads", "apps", "overlays"].map(|own| RepoPath::root().child(own)));
    let folders: Vec<RepoPath> = usual_folders
        .map(|own_folder| own_folder.child(name))
        .collect();
    folders
        .iter()
        .find(|own| !is_applied_by_another(model, own, name))
        .unwrap_or(&folders[0])
        .clone()
}

/// The overlay of a workload that has these files. It goes into their folder, if that is the workload's own.
pub fn overlay_beside<'p>(
    model: &Model,
    root: &Root,
    name: &str,
    files: impl Iterator<Item = &'p RepoPath>,
) -> RepoPath {
    let own_folders = files
        .map(RepoPath::parent)
        .filter(|own| own.name() == name && !root.folder().is_within(own));
    let mut beside = own_folders.map(|own| own.child("manifests"));
    beside
        .find(|own| !is_applied_by_another(model, own, name))
        .unwrap_or_else(|| overlay_folder(model, root, name))
}

/// The folder that the root's generator would pick up.
fn picked_up(root: &Root, filter: &FolderFilter, wanted: &Wanted) -> Result<RepoPath> {
    let refused = |why: &str| {
        Failure::refused(
            format!(
                "a workload cannot be added to ApplicationSet {}: {why}",
                root.reconciler.name
            ),
            "add it by hand, or choose another root with --root",
        )
    };
    let mut simple = filter
        .patterns()
        .filter(|own| own.matches('*').count() == 1 && root.source.folder.is_some());
    match wanted.request.source() {
        Some(WorkloadSource::LocalChart(chart)) if filter.admits(chart) => Ok(chart.clone()),
        Some(WorkloadSource::LocalChart(_)) => Err(refused("it does not pick up the chart's folder")),
        _ => simple.find_map(|own| RepoPath::parse(&own.replace('*', &wanted.request.name))).ok_or_else(|| {
            refused("no neighbour has such a source, and it has no git generator over this repository's folders")
        }),
    }
}

fn declaration_file(root: &Root, wanted: &Wanted) -> RepoPath {
    let endings: &[&str] = match wanted.engine {
        EngineKind::Argo => &[
            "-app.yaml",
            ".yaml",
            ".app.yaml",
            "/application.yaml",
            "/app.yaml",
            ".yml",
        ],
        EngineKind::Flux => &[".yaml"],
    };
    let names = Vec::from_iter(
        endings
            .iter()
            .map(|ending| format!("{}{ending}", wanted.request.name)),
    );
    let is_read = |name: &&String| !matches!(&root.source.form, Form::Directory(filter) if !filter.admits(name));
    let folder = wanted.folder.clone().unwrap_or_else(|| root.folder());
    folder.child(names.iter().find(is_read).unwrap_or(&names[0]))
}

/// The built-in files are not written where nothing shows that they would be applied.
fn refuse_unknown_place(model: &Model, root: &Root, wanted: &Wanted) -> Result<()> {
    let top = root.folder();
    if let Some(folder) = wanted.folder.as_ref().filter(|own| !own.is_within(&top)) {
        return Err(Failure::refused(
            format!(
                "{folder} is not a root, and no neighbour shows how such a workload would be applied there"
            ),
            format!("leave out --folder and --root, or choose a folder in {top}"),
        ));
    }
    let is_unread = matches!(
        root.reconciler.existence,
        model::Existence::Outside | model::Existence::Assumed
    ) && root.workloads(model).next().is_none();
    let is_foreign = |file: &crate::repo::File| {
        file.document().get("apiVersion").is_some() && !model.is_reached(file.id)
    };
    if is_unread
        && model
            .snapshot
            .files_under(&top)
            .iter()
            .any(|own| is_foreign(own))
    {
        return Err(Failure::refused(
            format!(
                "the root of {top} cannot be read, and the files in that folder are not of the kind that scaffold would write"
            ),
            "add the workload by hand, or describe the root with `[[root]]` in the config",
        ));
    }
    Ok(())
}

pub fn proposal<'m>(model: &Model, root: Root<'m>, wanted: &Wanted) -> Result<LayoutProposal<'m>> {
    refuse_unknown_place(model, &root, wanted)?;
    let clusters = Vec::from_iter(wanted.clusters.first().cloned());
    let (mut slots, mut listings) = (Vec::new(), Vec::new());
    let mut add = |path: RepoPath, purpose, list: Option<RepoPath>| {
        listings.extend(list.map(|list| ResourceEntry {
            list,
            target: path.clone(),
            is_folder: false,
            clusters: clusters.clone(),
        }));
        slots.push(Slot {
            path,
            purpose,
            joins: false,
            clusters: clusters.clone(),
            original: None,
        });
    };
    let (mut build, mut folder) = (
        wanted.plain_build(),
        overlay_folder(model, &root, &wanted.request.name),
    );
    match &root.source.form {
        Form::External => {
            return Err(Failure::refused(
                format!("the folder of the root {root} cannot be read in this repository"),
                "run scaffold in the repository that holds it, or name another with --root PATH",
            ));
        }
        Form::LocalChart => {
            return Err(Failure::refused(
                format!(
                    "the root {root} is a Helm chart, and no neighbour shows how it would take such a workload"
                ),
                "add the workload to that chart by hand, or point a root at a plain folder and name it with --root",
            ));
        }
        Form::Generated(filter) => {
            folder = picked_up(&root, filter, wanted)?;
            build = match build {
                ObjectSource::NamedChart => ObjectSource::Wrapper,
                ObjectSource::SharedChart => ObjectSource::OwnChart,
                ObjectSource::Remote => ObjectSource::RemoteBase,
                other => other,
            };
        }
        form => add(
            declaration_file(&root, wanted),
            Purpose::Declaration,
            matches!(form, Form::Kustomize).then(|| root.folder()),
        ),
    }
    match build {
        ObjectSource::Pods => add(
            folder.child("deployment.yaml"),
            Purpose::Manifests,
            Some(folder.clone()),
        ),
        ObjectSource::HelmRelease => add(
            folder.child("helm-release.yaml"),
            Purpose::HelmRelease,
            Some(folder.clone()),
        ),
        ObjectSource::Wrapper => add(folder.child("Chart.yaml"), Purpose::Chart, None),
        ObjectSource::RemoteBase => add(
            folder.child("kustomization.yaml"),
            Purpose::Kustomization,
            None,
        ),
        _ => {}
    }
    Ok(LayoutProposal {
        names: Vec::new(),
        namespace: String::new(),
        workloads: Vec::new(),
        paths: slots.iter().map(|own| own.path.clone()).collect(),
        usual_folders: Vec::new(),
        overlay: None,
        roots: clusters.iter().map(|own| (own.clone(), root)).collect(),
        also_reaches: Vec::new(),
        runs_elsewhere: false,
        weight: 1,
        parts: Default::default(),
        has_claim: false,
        build,
        slots,
        listings,
    })
}
