//! Everything that planning one workload depends on. Nothing in it changes while the plan is made.

use super::layout::Layout;
use super::neighbours::Neighbours;
use crate::engine::roots::Root;
use crate::kube::{Object, Origin};
use crate::learn::Holes;
use crate::model::footprint::{Footprint, as_written};
use crate::model::request::{Request, WorkloadSource};
use crate::model::{Applied, ClusterName, EngineKind, Model, Workload};
use crate::repo::RepoPath;
use crate::template::Template;
use crate::yaml::Node;

/// How the cluster reaches this repository, as far as the user or git has said.
#[derive(Clone, Copy)]
pub enum GitUrl<'a> {
    /// The user gave the URL, which outranks the one in the manifests.
    Given(&'a str),
    Remote(&'a str),
    Unknown,
}

pub struct Blueprint<'a> {
    pub model: &'a Model<'a>,
    pub root: Root<'a>,
    /// The cluster whose neighbours count. Others may share the files.
    pub cluster: &'a ClusterName,
    /// Where a new workload's files go.
    pub layout: Option<&'a Layout<'a>>,
    pub request: &'a Request,
    pub template: &'a Template,
    /// The answers to the template's questions.
    pub vars: &'a Node,
    pub neighbours: &'a Neighbours<'a>,
    /// The workload of that name, if there is one.
    pub existing: Option<&'a Workload>,
    /// The same app on the clusters that were not chosen. Nothing that they read may change.
    pub elsewhere: &'a [&'a Workload],
    pub git_url: GitUrl<'a>,
}

impl<'a> Blueprint<'a> {
    pub fn engine(&self) -> EngineKind {
        self.root.reconciler.engine
    }

    /// The workload that parts are being added to.
    pub fn amended(&self) -> Option<&'a Workload> {
        if self.request.is_new() {
            return None;
        }
        self.existing
    }

    /// What the workload of that name has now.
    pub fn footprint(&self) -> Option<Footprint<'a>> {
        Some(self.model.footprint(self.existing?))
    }

    /// Where the objects of that footprint are written.
    pub fn own_places(&self) -> Vec<crate::yaml::Place> {
        let footprint = self.footprint();
        let objects = footprint.iter().flat_map(|footprint| footprint.objects());
        objects.map(|object| object.node.at).collect()
    }

    /// The object that the cluster has under that name.
    pub fn find(&self, kind: &str, namespace: &str, name: &str) -> Option<Applied<'a>> {
        let model = self.model;
        model
            .find_anywhere(kind, namespace, name)
            .find(|own| self.is_on_cluster(own))
    }

    pub fn is_on_cluster(&self, applied: &Applied) -> bool {
        self.model.cluster_name(&applied.owner.cluster) == self.cluster
    }

    /// Whether the same app on another cluster has that file already.
    pub fn is_read_by_counterpart(&self, path: &RepoPath) -> bool {
        let model = self.model;
        // `shop-prod` has the folder of `shop`, as `shop-staging` does.
        let originals = self
            .layout
            .iter()
            .flat_map(|own| &own.plan.slots)
            .flat_map(|own| &own.original);
        let names = Vec::from_iter(
            originals
                .map(|own| &*own.renaming.name_in_fields)
                .chain([&*self.request.name]),
        );
        let mut counterparts = model
            .workloads
            .iter()
            .filter(|other| names.iter().any(|name| model.answers_to(other, name)));
        let file = model
            .snapshot
            .file_at(path)
            .filter(|_| self.existing.is_none());
        file.is_some_and(|file| {
            counterparts.any(|counterpart| {
                model[counterpart.owner].reads(file.id) || model[counterpart.root].reads(file.id)
            })
        })
    }

    /// The Application that the root's generator would make of the folder.
    pub fn generated_application(&self, folder: &RepoPath) -> Option<Object> {
        let is_declared = self
            .layout?
            .plan
            .first(super::layout::Purpose::Declaration)
            .is_some();
        let picks_up = super::layout::built_in::picks_up(self.root.source, folder);
        (picks_up && !is_declared).then(|| {
            crate::engine::argo::application_for_folder(
                &self.root.reconciler.declaration,
                &self.root.source.spec,
                folder,
            )
        })?
    }

    pub fn holes(&self) -> &'a Holes {
        &self.neighbours.target
    }

    pub fn written(&self, object: &'a Object) -> &'a Node {
        as_written(self.model.snapshot, object)
    }

    pub fn is_plain(&self) -> bool {
        self.request.source().is_some_and(WorkloadSource::is_plain)
    }

    /// The objects in the files of `--manifests`.
    pub fn given_objects(&self) -> Vec<Object> {
        let Some(WorkloadSource::Manifests(files)) = self.request.source() else {
            return Vec::new();
        };
        let manifests = files
            .iter()
            .filter(|file| !crate::kube::kustomize::is_kustomization(&file.path));
        let documents = manifests
            .flat_map(|file| &file.documents)
            .flat_map(Object::unpack);
        let objects = documents.filter(|document| document.get("kind").is_some());
        objects
            .map(|document| Object::new(document.clone(), Origin::Manifest))
            .collect()
    }
}
