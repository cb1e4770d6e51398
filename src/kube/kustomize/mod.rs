//! Our own `kustomize build`: no keys, no network, and every object keeps its position.

mod directory;
mod generators;
mod images;
mod json_patch;
mod local_charts;
mod patch;
mod plugins;
mod references;
mod renames;
mod replacements;
mod state;
mod strategic_merge;
mod strictness;
mod target;

pub use self::target::PatchTarget;
mod transform;

pub use state::Builder;
use state::KustomizationPass;
pub(super) use state::read_manifests;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use foldhash::HashMap;

pub use generators::file_source;
pub use plugins::is_ksops;
pub use references::{
    KUSTOMIZATION_NAMES, is_kustomization, kustomization_in, named_files, settings,
};

use self::directory::Directory;
use super::build::{Build, Fault, Problem};
use super::helm::{Helm, NoHelm};
use super::object::{Object, Origin};
use super::scope::kustomize_knows_as_cluster_scoped;
use crate::limits;
use crate::repo::{Entry, RepoPath, Snapshot};
use crate::yaml::{Node, Place};

const DUPLICATES_REPORTED: usize = 50;

impl<'a> Builder<'a> {
    pub fn new(snapshot: &'a Snapshot, helm: &'a dyn Helm) -> Self {
        Self {
            snapshot,
            helm,
            built: Mutex::default(),
            source_ignores: Mutex::default(),
            api_flags: OnceLock::new(),
        }
    }

    /// For patches, which render no chart.
    pub fn without_helm(snapshot: &'a Snapshot) -> Self {
        Self::new(snapshot, &NoHelm)
    }

    /// Builds the folder's kustomization as a part of a larger build.
    pub(super) fn kustomize(&self, folder: &RepoPath) -> Arc<Build> {
        self.nested(folder, &mut Vec::new())
    }

    /// Returns the finished build of a folder. Both controllers first write fields of their own,
    /// `extra`, into the kustomization.
    pub fn kustomize_with(&self, folder: &RepoPath, extra: &Node) -> Arc<Build> {
        if extra.is_empty() {
            return Self::finish(self.kustomize(folder));
        }
        let mut build = Build::default();
        self.apply_folder(folder, extra, &mut build, &mut Vec::new(), None);
        Self::finish(Arc::new(build))
    }

    /// Applies kustomize patches to objects that come from no folder.
    pub fn patched(&self, objects: Vec<Object>, patches: &Node) -> Vec<Object> {
        let build = Build {
            objects,
            ..Build::default()
        };
        let settings = Node::map([("patches", patches.clone())]);
        self.complete(build, &RepoPath::root(), &settings)
            .objects
            .clone()
    }

    /// Returns a chart's objects as helm-controller hands them to Helm. `spec` is the HelmRelease's.
    pub fn post_rendered(&self, mut objects: Vec<Object>, spec: &Node) -> Vec<Object> {
        for renderer in spec["postRenderers"].items() {
            let build = Build {
                objects,
                ..Build::default()
            };
            objects = self
                .complete(build, &RepoPath::root(), &renderer["kustomize"])
                .objects
                .clone();
        }
        for object in &mut objects {
            object.add_metadata(&spec["commonMetadata"]);
        }
        objects
    }

    /// Finishes objects that were gathered without a kustomization, as if one of just `settings` listed them.
    pub(super) fn complete(
        &self,
        mut build: Build,
        folder: &RepoPath,
        settings: &Node,
    ) -> Arc<Build> {
        KustomizationPass {
            builder: self,
            folder,
            settings,
            build: &mut build,
            stack: &mut Vec::new(),
            directory: &mut Directory::default(),
        }
        .apply();
        Self::finish(Arc::new(build))
    }

    /// Takes the steps that kustomize takes only once, on the outermost build.
    fn finish(mut build: Arc<Build>) -> Arc<Build> {
        let is_local = |object: &Object| {
            !matches!(
                object.annotation("config.kubernetes.io/local-config"),
                "" | "false"
            )
        };
        let wants_hash = |object: &Object| object.origin == Origin::Generated { wants_hash: true };
        if build
            .objects
            .iter()
            .any(|object| is_local(object) || wants_hash(object))
        {
            let objects = &mut Arc::make_mut(&mut build).objects;
            objects.retain(|object| !is_local(object));
            objects
                .iter_mut()
                .filter(|object| wants_hash(object))
                .for_each(generators::append_hash);
        }
        if build.objects.iter().any(renames::is_renamed) {
            renames::follow(Arc::make_mut(&mut build));
        }
        build
    }

    fn nested(&self, folder: &RepoPath, stack: &mut Vec<RepoPath>) -> Arc<Build> {
        let built = || self.built.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(build) = built().get(folder) {
            return build.clone();
        }
        let mut build = Build::default();
        self.apply_folder(folder, &Node::NULL, &mut build, stack, None);
        built()
            .entry(folder.clone())
            .or_insert(Arc::new(build))
            .clone()
    }

    /// Applies the folder's kustomization to `build`. A component gets the directory of the build
    /// that it joins.
    fn apply_folder(
        &self,
        folder: &RepoPath,
        extra: &Node,
        build: &mut Build,
        stack: &mut Vec<RepoPath>,
        shared_directory: Option<&mut Directory>,
    ) {
        let mut files = KUSTOMIZATION_NAMES
            .iter()
            .filter_map(|name| self.snapshot.file_at(&folder.child(name)));
        let Some(file) = files.next() else { return };
        let top = Place::top_of(file.id);
        if let Some(second) = files.next() {
            let message = format!(
                "{folder} has both {} and {}",
                file.path.name(),
                second.path.name()
            );
            build.report(Fault::Invalid, top, message, "keep one kustomization file");
        }
        build.read_leniently(file);
        let mut settings = settings(file);
        let is_content = |(key, value): &(Node, Node)| {
            !matches!(key.text(), "apiVersion" | "kind") && !value.is_null()
        };
        if file.parsed().whole && !settings.entries().iter().any(is_content) {
            build.report(
                Fault::Empty,
                top,
                "kustomize refuses an empty kustomization",
                "write `resources: []`",
            );
        }
        let version = if settings["kind"].text() == "Component" {
            "v1alpha1"
        } else {
            "v1beta1"
        };
        let expected = format!("kustomize.config.k8s.io/{version}");
        if settings["apiVersion"]
            .str()
            .is_some_and(|written| written != expected)
        {
            let message = "kustomize does not know this `apiVersion`";
            build.report(
                Fault::Rejected,
                settings["apiVersion"].at,
                message,
                format!("write {expected}"),
            );
        }
        for (key, value) in extra.entries().iter().filter(|(_, value)| !value.is_null()) {
            let mut combined = settings[key.text()].clone();
            if value.is_list() {
                combined = Node::list([combined.items(), value.items()].concat());
            } else {
                combined.merge(value);
            }
            settings.set(&[key.text()], combined);
        }
        stack.push(folder.clone());
        let is_component = shared_directory.is_some();
        let mut own_directory = Directory::default();
        let mut layer = KustomizationPass {
            builder: self,
            folder,
            settings: &settings,
            build,
            stack,
            directory: shared_directory.unwrap_or(&mut own_directory),
        };
        if is_component {
            layer.gather();
            layer.transform();
        } else {
            layer.apply();
            build.drop_repeats();
        }
        stack.pop();
    }
}

impl KustomizationPass<'_, '_> {
    /// Applies the kustomization's steps in kustomize's order. The steps that look at every object
    /// are left out for a component, and done once here.
    fn apply(&mut self) {
        self.gather();
        self.sweep();
        reject_duplicates(self.build);
        self.transform();
        self.sweep();
        let renaming = [
            "namespace",
            "components",
            "patches",
            "patchesJson6902",
            "replacements",
            "transformers",
        ];
        if renaming.iter().any(|key| !self.settings[*key].is_empty()) {
            reject_duplicates(self.build);
        }
    }

    fn sweep(&mut self) {
        self.directory.sweep(&mut self.build.objects);
    }

    fn gather(&mut self) {
        let settings = self.settings;
        for entry in settings["resources"]
            .items()
            .iter()
            .chain(settings["bases"].items())
        {
            self.add_resource(entry);
        }
        self.run_generators();
        self.inflate_local_charts();
        for entry in settings["generators"].items() {
            self.run_generator_plugins(entry);
        }
    }

    fn transform(&mut self) {
        let settings = self.settings;
        for entry in settings["components"].items() {
            self.add_component(entry);
        }
        self.apply_patches();
        self.apply_transforms();
        self.apply_json_patches();
        self.set_replicas();
        self.set_images();
        self.apply_replacements();
        for entry in settings["transformers"].items() {
            self.run_transformer_plugins(entry);
        }
        self.check_other_references();
    }

    /// Reports a failure that only the whole build can show, unless a part of that build is out of sight.
    fn reject(&mut self, at: Place, message: impl Into<String>, help: impl Into<String>) {
        if self.build.is_whole() && self.sees_every_object() {
            self.build.report(Fault::Rejected, at, message, help);
        }
    }

    /// Reports a setting that kustomize passes over, on the terms of `reject`. A component is
    /// exempt, since it is written for many builds.
    fn report_idle(&mut self, at: Place, message: impl Into<String>, help: impl Into<String>) {
        if self.build.is_whole()
            && self.sees_every_object()
            && self.settings["kind"].text() != "Component"
        {
            self.build.report(Fault::Idle, at, message, help);
        }
    }

    fn add_resource(&mut self, entry: &Node) {
        if entry.is_empty() {
            let at = entry.at.or(self.settings.key_place("resources"));
            return self.build.report(
                Fault::Rejected,
                at,
                "this entry of `resources` is empty",
                "remove the `-`",
            );
        }
        match self.locate(entry, entry.text()) {
            Some(Entry::File(file)) => {
                read_manifests(file, Some(entry), Origin::Manifest, self.build);
                if file.documents().iter().any(is_ksops) {
                    let message = format!(
                        "the KSOPS generator {} is listed as a resource",
                        entry.text()
                    );
                    self.build.report(
                        Fault::Wiring,
                        entry.at,
                        message,
                        "move the entry under `generators`",
                    );
                }
            }
            Some(Entry::Folder(folder)) if self.may_enter(entry, &folder, false) => {
                let inner = self.builder.nested(&folder, self.stack);
                self.build.include(&inner, Some(entry));
            }
            _ => {}
        }
    }

    fn add_component(&mut self, entry: &Node) {
        match self.locate(entry, entry.text()) {
            Some(Entry::Folder(folder)) if self.may_enter(entry, &folder, true) => {
                // Components cannot be cached, so ones that list each other twice double the work at each level.
                self.build.components_applied += 1;
                if self.build.components_applied > limits::BUILD_COMPONENTS {
                    let message = format!(
                        "the build applies more than {} components",
                        limits::BUILD_COMPONENTS
                    );
                    return self.build.report(
                        Fault::Invalid,
                        entry.at,
                        message,
                        "list each component once",
                    );
                }
                self.builder.apply_folder(
                    &folder,
                    &Node::NULL,
                    self.build,
                    self.stack,
                    Some(self.directory),
                );
            }
            Some(Entry::File(_)) => {
                let message = format!("the component {} is a file", entry.text());
                self.build.report(
                    Fault::Missing,
                    entry.at,
                    message,
                    "name the component's folder",
                );
            }
            _ => {}
        }
    }

    fn may_enter(&mut self, entry: &Node, folder: &RepoPath, as_component: bool) -> bool {
        let kustomization = kustomization_in(self.builder.snapshot, folder);
        let is_component =
            kustomization.is_some_and(|file| file.document()["kind"].text() == "Component");
        let (fault, message, help) = if kustomization.is_none() {
            (
                Fault::Missing,
                format!("the folder {folder} has no kustomization"),
                "add one, or list the folder's files",
            )
        } else if let Some(first) = self.stack.iter().position(|outer| outer == folder) {
            let cycle: Vec<String> = self.stack[first..]
                .iter()
                .chain([folder])
                .map(ToString::to_string)
                .collect();
            (
                Fault::Missing,
                format!("kustomizations form a cycle: {}", cycle.join(" -> ")),
                "remove one of the entries",
            )
        } else if self.stack.len() >= limits::REFERENCE_DEPTH {
            let message = format!(
                "kustomizations nest deeper than the limit of {}",
                limits::REFERENCE_DEPTH
            );
            (Fault::Missing, message, "flatten the chain")
        } else if is_component && !as_component {
            (
                Fault::Invalid,
                format!("{folder} is a Component, not a resource"),
                "list it under `components`",
            )
        } else if as_component
            && !is_component
            && kustomization.is_some_and(|file| file.parsed().whole)
        {
            (
                Fault::Invalid,
                format!("{folder} is not a Component"),
                "list it under `resources`, or set `kind: Component`",
            )
        } else {
            return true;
        };
        self.build.report(fault, entry.at, message, help);
        false
    }
}

/// Reports and drops the objects that are in the build twice. As in kustomize, the version counts,
/// and no namespace means `default`.
fn reject_duplicates(build: &mut Build) {
    let mut first_seen = HashMap::default();
    let mut repeats = Vec::new();
    for (index, object) in build.objects.iter().enumerate() {
        let namespace = if kustomize_knows_as_cluster_scoped(object.group(), object.kind()) {
            None
        } else {
            object.namespace()
        };
        let key = (
            object.api_version(),
            object.kind(),
            namespace.unwrap_or("default"),
            object.name(),
        );
        let first = *first_seen.entry(key).or_insert(index);
        // One base listed twice repeats each of its objects, and the first few say it all.
        if first != index && repeats.len() >= DUPLICATES_REPORTED {
            repeats.push(index);
        } else if first != index {
            let earlier = &build.objects[first];
            // The same file listed twice is the list's mistake.
            let at = if earlier.place() == object.place()
                && let Some(entry) = object.listings().next()
            {
                entry.at
            } else {
                object.place()
            };
            let message = format!("{} is in this build twice", object.id());
            let problem = Problem::new(
                Fault::Duplicate,
                at,
                message,
                "remove or rename one of the two",
            );
            build.problems.push(Problem {
                related: Some(earlier.place()),
                ..problem
            });
            repeats.push(index);
        }
    }
    let mut indexes = 0..;
    build.objects.retain(|_| {
        indexes
            .next()
            .is_some_and(|index| repeats.binary_search(&index).is_err())
    });
}
