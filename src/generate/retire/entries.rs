//! What a workload has in the files that stay: entries of lists, grants and overrides.

use std::collections::BTreeSet;

use super::{BY_HAND, Retirement, is_named_for, outermost};
use crate::engine::argo::gate::Gate;
use crate::engine::argo::project::Projects;
use crate::engine::argo::sources_of;
use crate::engine::flux::artifact_definitions;
use crate::generate::one_cluster::is_aimed_at_a_kind;
use crate::kube::Origin;
use crate::kube::kustomize::{is_kustomization, kustomization_in};
use crate::kube::scope::usual_crd_name;
use crate::kube::selector::selects;
use crate::model::footprint::as_written;
use crate::model::{Applied, Image, Reconciler, Shape, Workload};
use crate::plan::Edit;
use crate::repo::{File, RepoPath};
use crate::yaml::Node;

/// The entries of a list or a map that stand for the name, the shallowest first.
fn entry_for(top: &Node, name: &str) -> Option<Node> {
    let mut level = vec![top];
    while !level.is_empty() {
        for node in &level {
            let says_it = |item: &&Node| {
                item.text() == name || item.entries().iter().any(|(_, value)| value.text() == name)
            };
            if let Some(entry) = node
                .get(name)
                .filter(|entry| entry.is_map())
                .or(node.items().iter().find(says_it))
            {
                return Some(entry.clone());
            }
        }
        let children = level.iter().flat_map(|node| {
            node.items()
                .iter()
                .chain(node.entries().iter().map(|(_, value)| value))
        });
        level = children.collect();
    }
    None
}

impl<'a> Retirement<'a> {
    /// Takes out what a template makes a workload's declaration from: the element of a list, or the
    /// entry in a chart's values.
    pub(super) fn cut_entries(&mut self, files: &BTreeSet<RepoPath>) {
        let model = self.model;
        for workload in self.workloads {
            let owner = outermost(model, workload);
            let has_own_file = files.contains(&workload.path)
                || workload.shape == Shape::Folder
                    && model.snapshot.is_folder(&workload.path)
                    && self.belongs(&workload.path);
            let Some(parent) = owner.parent else {
                continue;
            };
            if self.anchor(workload).origin == Origin::Manifest {
                continue;
            }
            let values = self.files_of(parent).filter(|file| {
                file.path.is_yaml()
                    && !has_own_file
                    && file.document().get("kind").is_none()
                    && file.path.name() != "Chart.yaml"
            });
            let spec = model[parent].spec();
            let holders = [&spec["generators"], &spec["inputs"]]
                .into_iter()
                .chain(values.map(File::document));
            // A template may add to the name that the entry and its folder have.
            let folder = owner
                .folders()
                .find(|own| is_named_for(self.name, own.name()));
            let mut words = vec![self.name];
            words.extend(folder.map(RepoPath::name));
            words.extend(folder.map(RepoPath::as_str));
            let entry_in = |holder| words.iter().find_map(|word| entry_for(holder, word));
            let found: Vec<Node> = holders.filter_map(entry_in).collect();
            self.cuts.extend(found);
        }
    }

    /// Takes out of each kustomization that stays whatever names one of the files.
    pub(super) fn cut_listings(&mut self, files: &BTreeSet<RepoPath>) {
        let snapshot = self.model.snapshot;
        let (_, staying) = self.objects(files);
        let hits_what_stays = |target: &Node| {
            staying.iter().any(|other| {
                other.name() == target["name"].text() && other.kind() == target["kind"].text()
            })
        };
        for list in snapshot.files().filter(|file| {
            is_kustomization(&file.path)
                && self.model.is_reached(file.id)
                && !files.contains(&file.path)
        }) {
            let is_own_cluster = self
                .hosts
                .iter()
                .any(|host| self.model[*host].reads(list.id))
                && !self.is_used_by_others(list);
            let goes = |entry: &Node| {
                let path = if entry.str().is_some() {
                    let written = entry.text().rsplit('=').next().unwrap_or_default();
                    list.path.parent().join(written)
                } else {
                    None
                };
                let file = path.and_then(|path| {
                    snapshot
                        .file_at(&path)
                        .or_else(|| kustomization_in(snapshot, &path))
                });
                file.is_some_and(|file| {
                    files.contains(&file.path) && (is_own_cluster || !self.is_used_by_others(file))
                })
            };
            let mut cuts = Vec::new();
            for (key, entries) in list.document().entries() {
                let is_its = |entry: &&Node| {
                    let is_aimed_at_it = is_own_cluster
                        && key.text().starts_with("patches")
                        && self.is_called(entry["target"]["name"].text())
                        && !hits_what_stays(&entry["target"]);
                    goes(entry)
                        || goes(&entry["path"])
                        || entry["files"].items().iter().any(goes)
                        || is_aimed_at_it
                };
                let own: Vec<&Node> = entries.items().iter().filter(is_its).collect();
                // An empty `resources` keeps the kustomization valid.
                if !own.is_empty()
                    && own.len() == entries.items().len()
                    && key.text() != "resources"
                {
                    cuts.push(entries.clone());
                } else {
                    cuts.extend(own.into_iter().cloned());
                }
            }
            self.cuts.extend(cuts);
        }
    }

    /// Takes back what an AppProject that stays allows to this workload alone.
    pub(super) fn cut_grants(&mut self, files: &BTreeSet<RepoPath>) {
        let (model, projects) = (self.model, Projects::new(self.model));
        let mut cuts = Vec::new();
        for application in self
            .leaving
            .iter()
            .map(|id| &model[*id])
            .filter(|owner| owner.is("Application"))
        {
            let name = application.spec()["project"].text();
            let Some(project) = projects.find(&application.home, name) else {
                continue;
            };
            let other_users = model.reconcilers.iter().filter(|other| {
                !self.leaving.contains(&other.id) && other.spec()["project"].text() == name
            });
            let is_wanted = |text: &str| {
                other_users.clone().any(|user| {
                    user.spec()
                        .any_scalar(|own| own.trim_end_matches('/') == text.trim_end_matches('/'))
                })
            };
            if files.contains(&model.snapshot.path_of(project.node.at))
                || project.origin != Origin::Manifest
                || other_users.clone().next().is_none()
            {
                continue;
            }
            let is_own_source = |url: &&Node| {
                sources_of(application.spec())
                    .iter()
                    .any(|source| source["repoURL"].same(url))
                    && !is_wanted(url.text())
            };
            let is_own_namespace = |entry: &&Node| {
                entry["namespace"].text() == application.name && !is_wanted(&application.name)
            };
            cuts.extend(
                project.spec()["sourceRepos"]
                    .items()
                    .iter()
                    .filter(is_own_source)
                    .cloned(),
            );
            cuts.extend(
                project.spec()["destinations"]
                    .items()
                    .iter()
                    .filter(is_own_namespace)
                    .cloned(),
            );
        }
        self.cuts.extend(cuts);
    }

    /// Takes out the artifact that an ArtifactGenerator makes for this workload alone.
    pub(super) fn cut_artifacts(&mut self) {
        let model = self.model;
        fn artifact_of(owner: &Reconciler) -> Option<&str> {
            let link = &owner.spec()["sourceRef"];
            (link["kind"].text() == "ExternalArtifact").then(|| link["name"].text())
        }
        for name in self
            .leaving
            .iter()
            .filter_map(|id| artifact_of(&model[*id]))
        {
            let mut staying = model
                .reconcilers
                .iter()
                .filter(|other| !self.leaving.contains(&other.id));
            if staying.all(|other| artifact_of(other) != Some(name)) {
                let definitions = artifact_definitions(model, name);
                self.cuts
                    .extend(definitions.map(|(_, artifact)| artifact.clone()));
            }
        }
    }

    /// Splits what the cluster gets into the objects that leave and those that stay.
    fn objects(&self, files: &BTreeSet<RepoPath>) -> (Vec<Applied<'a>>, Vec<Applied<'a>>) {
        let model = self.model;
        let is_near = |applied: &Applied| {
            let mut hosts = self.hosts.iter();
            hosts.any(|host| model[*host].cluster == applied.owner.cluster)
        };
        let applied = model
            .applied()
            .filter(|applied| self.leaving.contains(&applied.owner.id) || is_near(applied));
        applied.partition(|applied| self.goes(applied, files))
    }

    fn goes(&self, applied: &Applied, files: &BTreeSet<RepoPath>) -> bool {
        self.leaving.contains(&applied.owner.id)
            || files.contains(&self.model.snapshot.path_of(applied.node.at))
            || self.cuts.iter().any(|cut| cut.at == applied.node.at)
    }

    /// Takes the Namespace of the workload's name out of a file of many, if nothing stays in it on any cluster.
    pub(super) fn cut_namespace(&mut self, files: &BTreeSet<RepoPath>) {
        let (model, name) = (self.model, self.name);
        let is_in_it = |workload: &Workload| workload.namespace.as_deref() == Some(name);
        let mut staying = model.applied().filter(|applied| !self.goes(applied, files));
        if self.others().any(is_in_it)
            || staying.any(|applied| model.id(&applied).namespace == name)
        {
            return;
        }
        for workload in self.workloads.iter().filter(|own| is_in_it(own)) {
            let cluster = &model[workload.owner].cluster;
            let Some(namespace) = model.find(cluster, "Namespace", "", name) else {
                continue;
            };
            let file = model.snapshot.file(namespace.node.at.file);
            if namespace.origin == Origin::Manifest
                && !self.goes(&namespace, files)
                && file.is_some_and(|file| file.documents().len() > 1)
                && as_written(model.snapshot, namespace.object)["metadata"]["name"].text() == name
            {
                self.cuts.push(namespace.node.clone());
            }
        }
    }

    /// Takes out the overrides of images that only this workload runs.
    pub(super) fn cut_images(&mut self, files: &BTreeSet<RepoPath>) {
        let (leaving, staying) = self.objects(files);
        let runs = |applied: &Applied, entry: &Node| {
            let name = entry["newName"].str().unwrap_or(entry["name"].text());
            applied
                .spec()
                .any_scalar(|text| Image::from_manifest(text).repository == name)
        };
        for list in self.lists_that_stay(files) {
            self.cut_items(&list.document()["images"], |entry| {
                leaving.iter().any(|own| runs(own, entry))
                    && !staying.iter().any(|other| runs(other, entry))
            });
        }
    }

    /// Takes out the overrides of replicas that name only this workload's pods.
    pub(super) fn cut_replicas(&mut self, files: &BTreeSet<RepoPath>) {
        let (leaving, staying) = self.objects(files);
        let is_named = |applied: &Applied, entry: &Node| {
            applied.pod().is_some() && applied.answers_to(entry["name"].text())
        };
        for list in self.lists_that_stay(files) {
            self.cut_items(&list.document()["replicas"], |entry| {
                leaving.iter().any(|own| is_named(own, entry))
                    && !staying.iter().any(|other| is_named(other, entry))
            });
        }
    }

    /// The kustomizations that apply the workload, that stay, and that no other cluster reads.
    fn lists_that_stay(&self, files: &BTreeSet<RepoPath>) -> Vec<&'a File> {
        let read = self.hosts.iter().flat_map(|host| self.files_of(*host));
        let stays = |list: &&File| {
            is_kustomization(&list.path)
                && !files.contains(&list.path)
                && !self.is_used_by_others(list)
        };
        read.filter(stays).collect()
    }

    /// The patches that are named after the workload, but that reach every object of a kind.
    pub(super) fn patches_of_others(&self, files: &BTreeSet<RepoPath>) -> Vec<RepoPath> {
        let (_, staying) = self.objects(files);
        let mut found = Vec::new();
        for list in self.lists_that_stay(files) {
            for entry in list.document()["patches"].items() {
                let is_reached = |other: &Applied| {
                    other.kind() == entry["target"]["kind"].text()
                        && selects(
                            entry["target"]["labelSelector"].text(),
                            &other.metadata()["labels"],
                        )
                        && other.listings().any(|listing| listing.at.file == list.id)
                };
                if is_aimed_at_a_kind(entry) && staying.iter().any(is_reached) {
                    found.extend(
                        entry["path"]
                            .str()
                            .and_then(|path| list.path.parent().join(path)),
                    );
                }
            }
        }
        found
    }

    /// Takes the CRDs that only this workload's objects need out of its root's gate.
    pub(super) fn gate_edits(&self, files: &BTreeSet<RepoPath>) -> Vec<(String, Edit)> {
        let (leaving, staying) = self.objects(files);
        let needs =
            |applied: &Applied, crd: &str| usual_crd_name(applied.group(), applied.kind()) == crd;
        let mut edits = Vec::new();
        for gate in self
            .hosts
            .iter()
            .filter_map(|host| Gate::of(&self.model[*host]))
        {
            for crd in gate.crds() {
                if leaving.iter().any(|own| needs(own, crd))
                    && !staying.iter().any(|other| needs(other, crd))
                    && let Some((at, op)) = gate.removal(self.model.snapshot, crd)
                {
                    edits.push((crd.to_owned(), at.edit(op, BY_HAND)));
                }
            }
        }
        edits
    }

    /// Takes out the items that `goes` picks, and the list too if that is all of them.
    fn cut_items(&mut self, list: &Node, goes: impl Fn(&Node) -> bool) {
        let own: Vec<Node> = list
            .items()
            .iter()
            .filter(|item| goes(item))
            .cloned()
            .collect();
        if !own.is_empty() && own.len() == list.items().len() {
            self.cuts.push(list.clone());
        } else {
            self.cuts.extend(own);
        }
    }
}
