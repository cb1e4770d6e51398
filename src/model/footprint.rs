//! Everything that exists because of one workload. It is worked out on demand, so `check` does not pay for it.

use foldhash::HashMap;

use super::{Model, Release, Shape, Workload};
use crate::kube::{Object, Origin};
use crate::repo::{RepoPath, Snapshot};
use crate::yaml::{FileId, Node};

/// The object's document before any patch or transform.
pub fn as_written<'a>(snapshot: &'a Snapshot, object: &'a Object) -> &'a Node {
    let documents = snapshot
        .file(object.node.at.file)
        .map_or(&[][..], |file| file.documents());
    documents
        .iter()
        .find(|document| document.at == object.node.at)
        .unwrap_or(&object.node)
}

/// What an object is to its workload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    /// A HelmRelease.
    Release,
    /// Where Flux fetches the chart.
    ChartSource,
    Pods,
    /// Anything beside the core: a Service, a route, a Secret.
    Companion,
}

pub struct Member<'a> {
    pub function: Function,
    pub object: &'a Object,
    pub path: RepoPath,
    /// Another workload uses its file too, so it is never copied or deleted.
    pub is_shared: bool,
}

pub struct Footprint<'a> {
    pub members: Vec<Member<'a>>,
}

/// Knows which files several workloads read.
pub struct Footprints<'a> {
    model: &'a Model<'a>,
    /// The workload that reads each file, or `None` if workloads of different names read it.
    readers: HashMap<FileId, Option<&'a Workload>>,
    /// The direct workload that stands in each folder or below it. `None` where there are several.
    residents: HashMap<RepoPath, Option<&'a str>>,
}

/// Whether the two are one workload, on two clusters or under two spellings of its name. They then
/// count as one user of the file.
fn are_twins(a: &Workload, b: &Workload, file: &RepoPath) -> bool {
    let names_both = |segment: &str| a.name.contains(segment) && b.name.contains(segment);
    a.name == b.name || file.segments().any(names_both)
}

impl<'a> Footprints<'a> {
    pub fn new(model: &'a Model<'a>) -> Self {
        let mut readers: HashMap<FileId, Option<&Workload>> = HashMap::default();
        let mut residents: HashMap<RepoPath, Option<&str>> = HashMap::default();
        for workload in &model.workloads {
            if workload.shape == Shape::Direct {
                for folder in workload.path.ancestors() {
                    let resident = residents.entry(folder).or_insert(Some(&workload.name));
                    *resident = resident.filter(|name| *name == workload.name);
                }
                continue;
            }
            let sources = model[workload.owner].sources.iter();
            let read = sources.flat_map(|source| &source.build.files);
            for file in read.filter_map(|id| model.snapshot.file(*id)) {
                let reader = readers.entry(file.id).or_insert(Some(workload));
                *reader = reader.filter(|first| are_twins(first, workload, &file.path));
            }
        }
        Self {
            model,
            readers,
            residents,
        }
    }

    pub fn is_shared(&self, file: FileId) -> bool {
        matches!(self.readers.get(&file), Some(None))
    }

    /// The folders that hold a direct workload and no other: its own, and those of the overlays that lead to it.
    pub fn own_folders(&self, workload: &Workload) -> Vec<RepoPath> {
        let listings = workload.object.iter().flat_map(Object::listings);
        let listers = listings.map(|entry| self.model.snapshot.path_of(entry.at).parent());
        let home = workload.path.parent();
        let is_own = |folder: &RepoPath| {
            let holds_root = self.model[workload.root]
                .folders()
                .any(|top| top.is_within(folder));
            let is_alone = match self.residents.get(folder) {
                Some(resident) => *resident == Some(&workload.name),
                None => folder.name() == home.name() || folder.name() == workload.name,
            };
            let is_named = folder.name().contains(&workload.name) || *folder == home;
            is_alone && is_named && !holds_root
        };
        let mut folders: Vec<RepoPath> = workload
            .path
            .ancestors()
            .take(2)
            .chain(listers)
            .filter(is_own)
            .collect();
        folders.sort();
        folders.dedup();
        folders
    }

    pub fn of(&self, workload: &'a Workload) -> Footprint<'a> {
        let model = self.model;
        let folders = self.own_folders(workload);
        let belongs = |path: &RepoPath| {
            let is_named_for_it = path.parent_str() == workload.path.parent_str()
                && path
                    .stem()
                    .strip_prefix(&workload.name)
                    .is_some_and(|rest| rest.starts_with(['-', '.']))
                && !model.workloads.iter().any(|other| other.path == *path);
            *path == workload.path
                || folders.iter().any(|folder| path.is_within(folder))
                || is_named_for_it
        };
        let releases: Vec<&Release> = workload.releases.iter().map(|id| &model[*id]).collect();
        let is = |object: &Object, other: &Option<Object>| {
            other
                .as_ref()
                .is_some_and(|other| other.node.at == object.node.at)
        };
        let mut members = Vec::new();
        for object in model[workload.owner].objects() {
            let path = model.snapshot.path_of(object.node.at);
            if workload.shape == Shape::Direct && !belongs(&path) {
                continue;
            }
            let function = if releases.iter().any(|release| is(object, &release.object)) {
                Function::Release
            } else if releases
                .iter()
                .any(|release| is(object, &release.source_object))
            {
                Function::ChartSource
            } else if object.serves() {
                Function::Pods
            } else {
                Function::Companion
            };
            members.push(Member {
                function,
                object,
                path,
                is_shared: self.is_shared(object.node.at.file),
            });
        }
        Footprint { members }
    }
}

impl<'a> Footprint<'a> {
    pub fn objects(&self) -> impl Iterator<Item = &'a Object> {
        self.members.iter().map(|member| member.object)
    }

    /// The members that it has to itself, and that someone wrote as manifests.
    pub fn own(&self) -> impl Iterator<Item = &Member<'a>> {
        self.members.iter().filter(|member| {
            !member.is_shared && !matches!(member.object.origin, Origin::Generated { .. })
        })
    }

    pub fn own_of_kind(&self, kind: &str) -> Option<&Member<'a>> {
        self.own().find(|member| member.object.kind() == kind)
    }

    /// Returns the object that runs the workload's pods. It prefers one that is named like the
    /// workload.
    pub fn pods(&self, name: &str) -> Option<&Member<'a>> {
        let all = self
            .own()
            .filter(|member| member.function == Function::Pods);
        all.min_by_key(|member| member.object.name() != name)
    }

    /// Lists each image that its containers run, once.
    pub fn images(&self) -> Vec<&'a Node> {
        let mut images: Vec<&Node> = Vec::new();
        for container in self.objects().flat_map(Object::containers) {
            let image = &container["image"];
            if !image.is_empty() && !images.iter().any(|known| known.same(image)) {
                images.push(image);
            }
        }
        images
    }
}
