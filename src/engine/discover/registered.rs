//! Where registered workloads stand, to tell a forgotten workload from a root.

use foldhash::HashSet;

use crate::engine::both::{engine, engine_declaring};
use crate::kube::{DirectoryFilter, Fault, FolderFilter, Origin};
use crate::model::switches::hook_phase;
use crate::model::{EngineKind, Form, Model};
use crate::repo::RepoPath;

#[derive(Default)]
pub struct Registered {
    /// These folders directly hold a registered workload's file.
    folders: HashSet<(EngineKind, RepoPath)>,
    /// A workload anywhere under these folders is expected to be registered.
    trees: HashSet<(EngineKind, RepoPath)>,
    filters: Vec<(RepoPath, DirectoryFilter)>,
    generators: Vec<FolderFilter>,
}

impl Registered {
    pub fn new(model: &Model) -> Self {
        let mut registered = Self::default();
        for owner in &model.reconcilers {
            for source in &owner.sources {
                match (&source.form, &source.folder) {
                    (Form::Directory(filter), Some(folder)) if filter.exclude.is_some() => {
                        registered.filters.push((folder.clone(), filter.clone()))
                    }
                    (Form::Generated(filter), _) => registered.generators.push(filter.clone()),
                    _ => {}
                }
                // A list that a person applies says nothing about the other files beside it.
                if !owner.is_controller() {
                    continue;
                }
                // A list with nothing but hooks in it, such as the CRD gate, is a root that has lost its last workload.
                let build = &source.build;
                if matches!(source.form, Form::Kustomize)
                    && build.gaps.is_empty()
                    && build.problems.iter().all(|own| own.fault != Fault::Syntax)
                    && build.objects.iter().all(|own| hook_phase(own).is_some())
                {
                    registered
                        .folders
                        .extend(source.folder.clone().map(|folder| (owner.engine, folder)));
                }
                let is_workload = |object: &&crate::kube::Object| {
                    object.origin == Origin::Manifest
                        && (engine_declaring(object).is_some()
                            || engine(owner.engine).is_release(object))
                };
                for object in source.build.objects.iter().filter(is_workload) {
                    let path = model.snapshot.path_of(object.node.at);
                    let source_folder = source.folder.clone().unwrap_or_default();
                    // The other bases stand in the folder above this base's own.
                    let tree = if path.is_within(&source_folder) {
                        source_folder
                    } else {
                        path.parent().parent()
                    };
                    registered.folders.insert((owner.engine, path.parent()));
                    if !tree.is_root()
                        && source
                            .folder
                            .as_ref()
                            .is_none_or(|own| *own == tree || !own.is_within(&tree))
                    {
                        registered.trees.insert((owner.engine, tree));
                    }
                }
            }
        }
        registered
    }

    pub fn stands_beside(&self, path: &RepoPath, engine: EngineKind) -> bool {
        self.folders.contains(&(engine, path.parent()))
            || path
                .ancestors()
                .any(|folder| self.trees.contains(&(engine, folder)))
    }

    /// Whether a root excludes the path explicitly.
    pub fn is_excluded(&self, path: &RepoPath) -> bool {
        let by_filter = self.filters.iter().any(|(folder, filter)| {
            path.below(folder)
                .zip(filter.exclude.as_ref())
                .is_some_and(|(relative, exclude)| exclude.is_match(relative))
        });
        by_filter
            || path.ancestors().any(|folder| {
                self.generators
                    .iter()
                    .any(|filter| filter.excludes(&folder))
            })
    }
}
