//! Finds files and folders that look as if they were deployed, and that nothing applies.

use foldhash::{HashMap, HashSet};

use crate::kube::kustomize::{is_kustomization, kustomization_in};
use crate::kube::{Fault, Object};
use crate::model::{Form, Model, Reconciler, Shape, Source};
use crate::repo::{File, RepoPath, Snapshot};
use crate::rules::{Base, Context, Verdict};
use crate::yaml::{FileId, Node};

/// Files of these API groups look like manifests, and are read by other programs.
const NOT_FOR_A_CLUSTER: [&str; 5] = [
    "config.k8s.io",
    "backstage.io",
    "skaffold",
    "kind.x-k8s.io",
    "cli.kyverno.io",
];

/// Returns the first whole manifest in the file. A patch often has no more than a name.
fn manifest_in(file: &File) -> Option<&Node> {
    let is_manifest = |node: &&Node| {
        let api = node["apiVersion"].text();
        !api.is_empty()
            && !NOT_FOR_A_CLUSTER.iter().any(|group| api.contains(group))
            && node["metadata"]["name"].str().is_some()
    };
    file.path
        .is_yaml()
        .then(|| file.documents().iter().find(is_manifest))?
}

/// Tells whether the file is a sample, or has a kind that people often apply by hand.
fn is_left_out_on_purpose(name: &str, manifest: &Node) -> bool {
    let is_sample = ["example", "sample", "template", "tmpl"]
        .iter()
        .any(|word| name.contains(word));
    let is_by_hand = matches!(
        manifest["kind"].text(),
        "Secret" | "Job" | "Pod" | "Application" | "ApplicationSet" | "AppProject"
    );
    is_sample || is_by_hand || name.starts_with(['.', '_'])
}

/// The files of the workloads that `unregistered-app` reports.
fn unregistered_files(model: &Model) -> HashSet<FileId> {
    model
        .unregistered
        .iter()
        .map(|object| object.node.at.file)
        .collect()
}

/// Tells whether the base applied the file. Whoever took it out of a list knows that it is no longer applied.
fn was_applied(base: Option<Base>, file: &File) -> bool {
    let Some(Base { model, .. }) = base else {
        return false;
    };
    let earlier = model.snapshot.file_at(&file.path);
    earlier.is_some_and(|earlier| model.is_reached(earlier.id))
}

pub fn report_empty_sources(model: &Model, verdict: &mut Verdict) {
    for owner in model
        .reconcilers
        .iter()
        .filter(|owner| owner.is_controller())
    {
        for source in &owner.sources {
            let is_empty = source.build.objects.is_empty()
                && source.build.is_whole()
                && !source.is_rewritten();
            let is_plain =
                matches!(source.form, Form::Directory(_)) && source.spec.get("ref").is_none();
            let Some(folder) = &source.folder else {
                continue;
            };
            if !is_empty || !is_plain {
                continue;
            }
            let files = model.snapshot.files_under(folder);
            if let Some(file) = files
                .iter()
                .find(|file| !model.is_reached(file.id) && manifest_in(file).is_some())
            {
                let is_deeper =
                    file.path.parent() != *folder && !source.spec["directory"]["recurse"].is_true();
                let help = if is_deeper {
                    "set `directory.recurse: true`, or point `path` at the manifests"
                } else {
                    "check `directory.include` and `exclude`"
                };
                let message = format!(
                    "{owner} gets nothing from {folder}, though {} is a manifest",
                    file.path
                );
                verdict.report(source.spec["path"].at.or(owner.place()), message, help);
            }
        }
    }
}

/// Tells whether the source may read more files than its build shows.
fn may_read_more(source: &Source) -> bool {
    let mut faults = source.build.problems.iter().map(|problem| problem.fault);
    source.is_rewritten() || faults.any(|fault| !matches!(fault, Fault::Idle | Fault::LegacyPlugin))
}

fn files_in<'a>(snapshot: &'a Snapshot, folder: &RepoPath) -> Vec<&'a File> {
    let paths = snapshot.children(folder).iter();
    paths.filter_map(|path| snapshot.file_at(path)).collect()
}

/// Returns the files beside a kustomization, and those in the subfolders from which it lists files.
fn files_to_list<'a>(model: &'a Model, list: &File) -> Vec<&'a File> {
    let (snapshot, folder) = (model.snapshot, list.path.parent());
    let mut files = files_in(snapshot, &folder);
    for subfolder in snapshot.children(&folder) {
        if !snapshot.is_folder(subfolder) || kustomization_in(snapshot, subfolder).is_some() {
            continue;
        }
        let inside = files_in(snapshot, subfolder);
        let is_listed = |file: &&File| {
            let entry = format!("{}/{}", subfolder.name(), file.path.name());
            model.is_reached(file.id) && manifest_in(file).is_some() && list.text().contains(&entry)
        };
        let has_unreached = inside.iter().any(|file| !model.is_reached(file.id));
        if has_unreached && inside.iter().any(is_listed) {
            files.extend(inside);
        }
    }
    files
}

pub fn report_unlisted_files(&Context { model, base, .. }: &Context, verdict: &mut Verdict) {
    let snapshot = model.snapshot;
    let reported = unregistered_files(model);
    let unsure = model
        .reconcilers
        .iter()
        .flat_map(|owner| &owner.sources)
        .filter(|source| may_read_more(source));
    let unsure: HashSet<_> = unsure.flat_map(|source| &source.build.files).collect();
    let lists = || snapshot.files().filter(|file| is_kustomization(&file.path));
    for list in lists().filter(|file| model.is_reached(file.id) && !unsure.contains(&file.id)) {
        let files = files_to_list(model, list).into_iter();
        for file in files.filter(|file| !model.is_reached(file.id) && !reported.contains(&file.id))
        {
            let Some(manifest) = manifest_in(file) else {
                continue;
            };
            let (name, kind) = (file.path.name(), manifest["kind"].text());
            let from_outside = format!("{}/{name}", file.path.parent().name());
            if is_left_out_on_purpose(name, manifest)
                || was_applied(base, file)
                || list.text().contains(name)
                || lists().any(|other| other.text().contains(&from_outside))
            {
                continue;
            }
            let entry = file.path.below(&list.path.parent()).unwrap_or(name);
            let message = format!(
                "nothing applies this {kind}: {} does not list {entry}",
                list.path.name()
            );
            verdict
                .report(
                    manifest["kind"].at,
                    message,
                    "list it, delete it, or name it in a comment there",
                )
                .about(&file.path)
                .caused_by(&list.path, entry);
        }
    }
}

/// Reports an unlisted folder of plain pods among listed ones. `unregistered-app` reports one with a chart.
pub fn report_unlisted_folders(&Context { model, base, .. }: &Context, verdict: &mut Verdict) {
    let snapshot = model.snapshot;
    let lists = || snapshot.files().filter(|file| is_kustomization(&file.path));
    for own in lists().filter(|file| !model.is_reached(file.id)) {
        let folder = own.path.parent();
        let Some(list) =
            kustomization_in(snapshot, &folder.parent()).filter(|list| model.is_reached(list.id))
        else {
            continue;
        };
        let listed = model
            .workloads
            .iter()
            .filter(|workload| workload.shape == Shape::Direct)
            .filter_map(|workload| workload.object.as_ref());
        let is_listed_here = |object: &&Object| {
            object.serves() && object.listings().any(|entry| entry.at.file == list.id)
        };
        let is_reported = model
            .unregistered
            .iter()
            .any(|object| snapshot.path_of(object.node.at).is_within(&folder));
        if was_applied(base, own)
            || is_reported
            || list.text().contains(folder.name())
            || own.document()["kind"].text() == "Component"
            || listed.filter(is_listed_here).count() < 2
        {
            continue;
        }
        let message = format!("nothing applies {folder}: {} does not list it", list.path);
        verdict
            .report(
                own.document().key_place("resources"),
                message,
                "list it, delete it, or name it in a comment there",
            )
            .caused_by(&list.path, folder.name());
    }
}

/// Returns the folders whose subfolders ApplicationSets use, each with those sets and subfolders.
fn folders_of_sets<'a>(model: &'a Model) -> Vec<(RepoPath, Vec<(&'a Reconciler, &'a RepoPath)>)> {
    let mut by_parent: HashMap<RepoPath, Vec<_>> = HashMap::default();
    for set in model
        .reconcilers
        .iter()
        .filter(|set| set.is("ApplicationSet"))
    {
        for folder in set
            .children
            .iter()
            .flat_map(|child| model[*child].folders())
        {
            by_parent
                .entry(folder.parent())
                .or_default()
                .push((set, folder));
        }
    }
    by_parent.into_iter().collect()
}

/// Tells whether the set excludes the folder, or its file mentions the folder, as a comment may.
fn is_left_out(model: &Model, set: &Reconciler, folder: &RepoPath) -> bool {
    let file = model.snapshot.file(set.place().file);
    file.is_some_and(|file| file.text().contains(folder.name()))
        || set.sources.iter().any(|source| match &source.form {
            Form::Generated(filter) => filter.excludes(folder) || !source.build.is_whole(),
            _ => true,
        })
}

/// Finds a folder of manifests among folders that ApplicationSets nearly all take.
pub fn report_folders_that_sets_miss(
    &Context { model, base, .. }: &Context,
    verdict: &mut Verdict,
) {
    let snapshot = model.snapshot;
    let reported = unregistered_files(model);
    let is_accounted_for = |file: &&File| {
        model.is_reached(file.id) || reported.contains(&file.id) || was_applied(base, file)
    };
    for (parent, taken) in folders_of_sets(model) {
        let children = snapshot.children(&parent).iter();
        let missed: Vec<&RepoPath> = children
            .filter(|folder| snapshot.is_folder(folder) && !folder.name().starts_with(['.', '_']))
            .filter(|folder| !snapshot.files_under(folder).iter().any(is_accounted_for))
            .collect();
        // Where many are left over, the folder is a catalogue to choose from.
        let distinct: HashSet<_> = taken.iter().map(|(_, folder)| folder).collect();
        if parent.is_root() || missed.len() * 2 > distinct.len() {
            continue;
        }
        for folder in missed {
            let files = snapshot.files_under(folder);
            let Some(manifest) = files.iter().find_map(|file| manifest_in(file)) else {
                continue;
            };
            let is_out_of_use = model
                .out_of_use
                .iter()
                .any(|out_of_use| folder.is_within(out_of_use));
            if is_out_of_use || taken.iter().any(|(set, _)| is_left_out(model, set, folder)) {
                continue;
            }
            let (set, _) = taken[0];
            let message = format!("nothing applies {folder}, though {set} takes folders beside it");
            let help = "make its generator yield this folder, delete the folder, or name it in a comment there";
            verdict
                .report(manifest["kind"].at, message, help)
                .about(folder)
                .related(set.spec().key_place("generators"))
                .caused_by(&parent, folder.name());
        }
    }
}

/// Finds manifests in a chart's folder that lie outside `templates`, where Helm does not look.
pub fn report_files_beside_templates(model: &Model, verdict: &mut Verdict) {
    let sources = model.reconcilers.iter().flat_map(|owner| &owner.sources);
    for source in
        sources.filter(|source| matches!(source.form, Form::LocalChart) && !source.is_rewritten())
    {
        let Some(chart) = &source.folder else {
            continue;
        };
        let files = model.snapshot.files_under(chart);
        // A template can read any file of its chart, and a kustomization says that someone applies them.
        let is_read_otherwise =
            |file: &&File| is_kustomization(&file.path) || file.text().contains(".Files");
        if chart.is_root() || files.iter().any(is_read_otherwise) {
            continue;
        }
        for file in files.into_iter().filter(|file| !model.is_reached(file.id)) {
            let inside = file.path.below(chart).unwrap_or_default();
            let is_helms = ["charts/", "crds/", "ci/", "test"]
                .iter()
                .any(|start| inside.starts_with(start));
            if let Some(manifest) = manifest_in(file)
                && !is_helms
                && !is_left_out_on_purpose(inside, manifest)
            {
                let kind = &manifest["kind"];
                let message = format!(
                    "nothing applies this {}: Helm reads only {chart}/templates",
                    kind.text()
                );
                verdict
                    .report(kind.at, message, "move it there, or delete it")
                    .about(&file.path)
                    .caused_by(chart, inside);
            }
        }
    }
}
