//! Looks for signs of how the repository's controllers are set up, which decides what they accept.

use foldhash::HashSet;
use regex::Regex;

use crate::kube::kustomize::kustomization_in;
use crate::model::{EngineKind, Model, Source};
use crate::yaml::FileId;

/// Tells whether a path, or a setup file such as YAML, a Dockerfile or a script, holds one of these texts.
pub fn mentions(model: &Model, marks: &[&str]) -> bool {
    model.snapshot.files().any(|file| {
        let is_setup = file.path.is_yaml()
            || matches!(file.path.extension(), "sh" | "tf")
            || file.path.name().ends_with("file");
        marks
            .iter()
            .any(|mark| file.path.as_str().contains(mark) || is_setup && file.text().contains(mark))
    })
}

/// Argo CD came with kustomize 4 until its version 2.7, and can be told to use it.
pub fn runs_kustomize_4(model: &Model) -> bool {
    let pattern = r"argo-?cd[^\n]*(\n\s*newTag:\s*)?\bv(1\.\d+|2\.[0-6])\.\d|kustomize\.(path|version)\.v[34]";
    let Ok(old_version) = Regex::new(pattern) else {
        return false;
    };
    let mut applied = model
        .snapshot
        .files()
        .filter(|file| model.is_reached(file.id));
    applied.any(|file| old_version.is_match(file.text()))
}

/// Returns the kustomizations at the top of a Flux path that no other build reads.
pub fn read_only_by_flux_at_the_top(model: &Model) -> HashSet<FileId> {
    let top_of = |owner: &crate::model::Reconciler| {
        if owner.engine != EngineKind::Flux {
            return None;
        }
        let folder = owner.folders().next()?;
        kustomization_in(model.snapshot, folder).map(|file| file.id)
    };
    let mut tops: HashSet<FileId> = model.reconcilers.iter().filter_map(top_of).collect();
    if tops.is_empty() {
        return tops;
    }
    for owner in &model.reconcilers {
        let own = top_of(owner);
        for file in owner.sources.iter().flat_map(|source| &source.build.files) {
            if Some(*file) != own {
                tops.remove(file);
            }
        }
    }
    tops
}

/// Returns the files that only an Argo CD plugin reads. A plugin brings a kustomize of its own.
pub fn read_only_by_plugins(model: &Model) -> HashSet<FileId> {
    let sources = || model.reconcilers.iter().flat_map(|owner| &owner.sources);
    let has_plugin = |source: &&Source| source.spec.get("plugin").is_some();
    let mut files: HashSet<FileId> = sources()
        .filter(has_plugin)
        .flat_map(|source| source.build.files.iter().copied())
        .collect();
    if !files.is_empty() {
        for file in sources()
            .filter(|source| !has_plugin(source))
            .flat_map(|source| &source.build.files)
        {
            files.remove(file);
        }
    }
    files
}
