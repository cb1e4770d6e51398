//! Folders with no kustomization: Argo CD reads them one way, Flux another.

use std::sync::Arc;

use globset::{GlobBuilder, GlobMatcher};

use super::build::{Build, Fault, Gap};
use super::kustomize::{Builder, kustomization_in};
use super::object::{Object, Origin};
use super::source_ignore::SourceIgnore;
use crate::repo::{File, RepoPath};
use crate::yaml::Node;

/// Compiles a glob. With `stop_at_slash`, only `**` crosses a `/`.
pub fn glob(pattern: &str, stop_at_slash: bool) -> Option<GlobMatcher> {
    let glob = GlobBuilder::new(pattern)
        .literal_separator(stop_at_slash)
        .empty_alternates(true)
        .build();
    glob.ok().map(|glob| glob.compile_matcher())
}

/// An Application's `directory` options.
#[derive(Clone, Debug, Default)]
pub struct DirectoryFilter {
    pub recurse: bool,
    pub include: Option<GlobMatcher>,
    pub exclude: Option<GlobMatcher>,
}

impl DirectoryFilter {
    pub fn admits(&self, relative: &str) -> bool {
        (self.recurse || !relative.contains('/'))
            && self
                .include
                .as_ref()
                .is_none_or(|include| include.is_match(relative))
            && !self
                .exclude
                .as_ref()
                .is_some_and(|exclude| exclude.is_match(relative))
    }
}

/// The patterns by which an ApplicationSet's git generator takes folders, and leaves them out.
#[derive(Clone, Debug, Default)]
pub struct FolderFilter {
    include: Vec<GlobMatcher>,
    exclude: Vec<GlobMatcher>,
}

impl FolderFilter {
    pub fn new(include: &[String], exclude: &[String]) -> Self {
        let compiled = |all: &[String]| all.iter().filter_map(|own| glob(own, true)).collect();
        Self {
            include: compiled(include),
            exclude: compiled(exclude),
        }
    }

    pub fn patterns(&self) -> impl Iterator<Item = &str> {
        self.include.iter().map(|own| own.glob().glob())
    }

    pub fn excludes(&self, folder: &RepoPath) -> bool {
        self.exclude.iter().any(|own| own.is_match(folder.as_str()))
    }

    pub fn admits(&self, folder: &RepoPath) -> bool {
        self.include.iter().any(|own| own.is_match(folder.as_str())) && !self.excludes(folder)
    }
}

impl Builder<'_> {
    /// Reads a plain directory as Argo CD does.
    pub fn directory(&self, folder: &RepoPath, filter: &DirectoryFilter) -> Build {
        let files = if filter.recurse {
            self.snapshot.files_under(folder)
        } else {
            self.snapshot
                .children(folder)
                .iter()
                .filter_map(|child| self.snapshot.file_at(child))
                .collect()
        };
        let mut build = Build::default();
        for file in files {
            let admitted = filter.admits(file.path.below(folder).unwrap_or(file.path.name()));
            match file.path.extension() {
                "yaml" | "yml" | "json" if admitted => read_if_manifest(file, &mut build),
                "jsonnet" if admitted => build
                    .gaps
                    .push(Gap::new(file.path.as_str(), "Jsonnet is not evaluated")),
                _ => {}
            }
        }
        build
    }

    /// Returns what Flux applies from a path: its kustomization, or else everything that a scan
    /// finds. `ignore` is the source's `spec.ignore`; `extra` is as for `kustomize_with`.
    pub fn scan(&self, folder: &RepoPath, ignore: &str, extra: &Node) -> Arc<Build> {
        if kustomization_in(self.snapshot, folder).is_some() {
            return self.kustomize_with(folder, extra);
        }
        let mut build = Build::default();
        self.scan_into(folder, &self.source_ignores(ignore), &mut build);
        self.complete(build, folder, extra)
    }

    /// Returns the first file of the build that Flux's source would not deliver.
    pub fn first_left_out(
        &self,
        build: &Build,
        ignore: &str,
        sparse_folders: &[RepoPath],
    ) -> Option<&File> {
        let ignores = self.source_ignores(ignore);
        // A sparse checkout also has the files of each folder on the way to its own.
        let is_checked_out = |path: &RepoPath| {
            sparse_folders.is_empty()
                || sparse_folders
                    .iter()
                    .any(|folder| path.is_within(folder) || folder.is_within(&path.parent()))
        };
        let mut files = build.files.iter().filter_map(|id| self.snapshot.file(*id));
        files.find(|file| !is_checked_out(&file.path) || ignores.leaves_out(&file.path))
    }

    fn source_ignores(&self, from_spec: &str) -> Arc<SourceIgnore> {
        let mut known = self
            .source_ignores
            .lock()
            .unwrap_or_else(std::sync::PoisonError::into_inner);
        known
            .entry(from_spec.to_owned())
            .or_insert_with(|| Arc::new(SourceIgnore::new(self.snapshot, from_spec)))
            .clone()
    }

    fn scan_into(&self, folder: &RepoPath, ignores: &SourceIgnore, build: &mut Build) {
        for child in self.snapshot.children(folder) {
            if let Some(file) = self.snapshot.file_at(child) {
                if child.is_yaml() && !ignores.leaves_out(child) {
                    super::kustomize::read_manifests(file, None, Origin::Manifest, build);
                }
            } else if let Some(list) = kustomization_in(self.snapshot, child)
                .filter(|file| !ignores.leaves_out(&file.path))
            {
                let kind = &list.document()["kind"];
                if kind.text() == "Component" {
                    let message =
                        format!("Flux's scan reads the Component {child} as a resource, and fails");
                    build.report(
                        Fault::Invalid,
                        kind.at,
                        message,
                        "move it out of the scanned folder",
                    );
                    build.files.push(list.id);
                    continue;
                }
                build.include(&self.kustomize(child), None);
            } else {
                self.scan_into(child, ignores, build);
            }
        }
    }
}

fn read_if_manifest(file: &File, build: &mut Build) {
    let text = file.text();
    if text.contains("+argocd:skip-file-rendering") {
        return;
    }
    let resembles_manifest = || {
        file.read().is_err()
            || ["apiVersion:", "kind:", "metadata:"]
                .iter()
                .all(|key| text.contains(key))
    };
    if file.parsed().error.is_some() && resembles_manifest() {
        build.read_leniently(file);
    }
    for manifest in file.documents().iter().flat_map(Object::unpack) {
        if manifest["kind"].str().is_some() {
            build
                .objects
                .push(Object::new(manifest.clone(), Origin::Manifest));
        } else if resembles_manifest() && manifest.get("apiVersion").is_some() {
            build.report(
                Fault::Invalid,
                manifest.key_place("apiVersion"),
                "this object has no `kind`",
                "add one",
            );
        }
    }
    build.files.push(file.id);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_generator_takes_the_folders_of_one_level_that_it_does_not_exclude() {
        let filter = FolderFilter::new(&["apps/*".into()], &["apps/old-*".into()]);
        let admits = |folder| filter.admits(&RepoPath::root().child(folder));
        assert!(admits("apps/shop"));
        assert!(!admits("apps/old-shop") && !admits("apps/shop/base"));
    }
}
