//! Signs of roots that Terraform, Jsonnet or other code declares.

use std::sync::LazyLock;

use regex::Regex;

use super::liveness;
use super::outside::{completed, folders_of_workloads};
use crate::engine::catalog::Catalog;
use crate::model::{EngineKind, Model, OutsideRoot, UnreadRoot, add_to_config};
use crate::repo::{File, RepoPath};
use crate::yaml::Place;

/// The endings of Terraform, Jsonnet, Pulumi, CUE and Nix files, and of templates.
const CODE: &str = "tf tofu hcl tftpl jsonnet libsonnet cue nix ts py go j2 tmpl tpl gotmpl";
/// Code that installs Argo CD often declares the first Application too.
const ARGO_CHARTS: &str = "argoproj.github.io/argo-helm";
const ARGO_MARKS: [&str; 3] = [
    "argoproj.io/v1alpha1",
    "\"argocd_application",
    "applicationsets",
];
/// A Terragrunt unit only gives a module its inputs, and this one is Argo CD's word.
const ARGO_INPUT: &str = "target_revision";
const FLUX_MARKS: [&str; 4] = [
    "flux_bootstrap_git",
    "_flux_configuration",
    "kustomize.toolkit.fluxcd.io/",
    "charts/flux-instance",
];

/// This matches `path = "apps/*"`, in any of those languages.
static PATH: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(
        r#"\b(?:target_)?path["']?\s*[:=]\s*["']?([\w.][\w./-]*)(\*|\$\{|%|\{\{|['"]\s*\+)?"#,
    )
    .ok()
});

/// Returns where a file that is no manifest declares a root, and for which engine. In a repository
/// with no other root, a weaker sign will do.
fn mark_in(file: &File, is_only_hope: bool) -> Option<(EngineKind, Place)> {
    let is_manifest = file.path.is_yaml() && file.document().get("kind").is_some();
    if is_manifest
        || !(file.path.is_yaml()
            || CODE
                .split(' ')
                .any(|ending| ending == file.path.extension()))
    {
        return None;
    }
    let text = file.text();
    let find = |marks: &[&str]| marks.iter().find_map(|mark| text.find(mark));
    let is_enough = is_only_hope && !file.path.is_yaml();
    let names_repository = is_enough || text.contains("repoURL") || text.contains("repo_url");
    let (engine, offset) = if names_repository
        && let Some(offset) = find(&ARGO_MARKS)
            .or(text.find(ARGO_CHARTS).filter(|_| is_enough))
            .or(text
                .find(ARGO_INPUT)
                .filter(|_| file.path.extension() == "hcl"))
    {
        (EngineKind::Argo, offset)
    } else if !file.path.is_yaml() {
        (EngineKind::Flux, find(&FLUX_MARKS)?)
    } else {
        return None;
    };
    Some((
        engine,
        Place {
            file: file.id,
            start: offset as u32,
            end: offset as u32,
        },
    ))
}

/// Returns the folders of this repository that the file names as a source's path.
fn roots_named_in(file: &File, engine: EngineKind, model: &Model) -> Vec<OutsideRoot> {
    let mut roots = Vec::new();
    for found in PATH
        .iter()
        .flat_map(|pattern| pattern.captures_iter(file.text()))
    {
        let Some(folder) = RepoPath::parse(&found[1])
            .filter(|folder| !folder.is_root() && model.snapshot.is_folder(folder))
        else {
            continue;
        };
        let each_folder = found.get(2).is_some() && found[1].ends_with('/');
        let root = completed(
            model,
            &OutsideRoot {
                engine: Some(engine),
                each_folder,
                ..OutsideRoot::at(folder)
            },
        );
        if !roots.contains(&root) {
            roots.push(root);
        }
    }
    roots
}

/// Returns the roots that code declares, where nothing under their folders has been read.
pub fn unread_roots(model: &Model, catalog: &Catalog) -> Vec<UnreadRoot> {
    let is_live = |path: &RepoPath| {
        catalog.counts(path)
            && !catalog.is_in_chart(path)
            && liveness::out_of_use_in(path, "", catalog).is_none()
    };
    let is_unread = |root: &OutsideRoot| {
        let files = model.snapshot.files_under(&root.folder);
        let has_manifests = files.iter().any(|file| {
            file.path.name() == "Chart.yaml"
                || file.path.is_yaml() && file.document().get("apiVersion").is_some()
        });
        has_manifests && !files.iter().any(|file| model.is_reached(file.id))
    };
    let mut found: Vec<(&File, Place, Vec<OutsideRoot>)> = Vec::new();
    for file in model
        .snapshot
        .files()
        .filter(|file| !model.is_reached(file.id))
    {
        let Some((engine, at)) = mark_in(file, model.has_no_root()).filter(|_| is_live(&file.path))
        else {
            continue;
        };
        let mut roots = roots_named_in(file, engine, model);
        if roots.is_empty() && model.workloads.is_empty() && model.unread_roots.is_empty() {
            roots = folders_of_workloads(model);
        }
        roots.retain(is_unread);
        // Units in sibling folders, one for each app, are one gap.
        let is_sibling = |other: &File| {
            other.path.name() == file.path.name()
                && other.path.parent().parent() == file.path.parent().parent()
        };
        match found
            .iter_mut()
            .find(|own| is_sibling(own.0) && !own.2.is_empty())
        {
            Some((_, _, known)) => {
                roots.retain(|own| !known.contains(own));
                known.extend(roots);
            }
            None => found.push((file, at, roots)),
        }
    }
    let mut unread = Vec::new();
    for (file, at, roots) in found {
        let lines = Vec::from_iter(roots.iter().map(OutsideRoot::as_config));
        let help = match roots.is_empty() {
            false => add_to_config("to have them read", &lines.join("\n")),
            true if model.has_no_root() => add_to_config(
                "if a folder holds their manifests or charts",
                "[[root]]\npath = \"FOLDER\"",
            ),
            true => continue,
        };
        unread.push(UnreadRoot {
            at,
            name: format!("the root that {} declares", file.path),
            why: "it is not declared by a manifest".into(),
            help,
            // Beside a root that was read, this one may be a leftover.
            is_fixable: !roots.is_empty()
                && (model.workloads.is_empty() || file.path.extension() == "tf"),
            has_workloads: false,
            doubt: None,
        });
    }
    unread
}
