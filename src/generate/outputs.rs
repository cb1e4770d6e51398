//! What generation makes: files, entries and edits as values, and what they need from the engine.

use std::fmt::Display;

use crate::model::request::Backend;
use crate::plan::Edit;
use crate::repo::RepoPath;
use crate::template::Rendered;
use crate::yaml::Node;

/// How a new file comes to be applied.
#[derive(Clone)]
pub enum Registration {
    /// The file is applied just by being there.
    Present,
    /// The file is listed under `resources` of each folder's kustomization, which is created if need be.
    ListedIn(Vec<RepoPath>),
    /// The file is listed under `generators` of the folder's kustomization.
    GeneratorIn(RepoPath),
    /// The first folder's kustomization lists the file, and each of the others lists the folder before it.
    Through(Vec<RepoPath>),
}

/// Where manifests go.
#[derive(Clone)]
pub struct FileTarget {
    pub path: RepoPath,
    pub registration: Registration,
    /// If the file exists, the documents are appended to it.
    pub may_join: bool,
}

impl FileTarget {
    pub fn new(path: RepoPath, registration: Registration) -> Self {
        Self {
            path,
            registration,
            may_join: false,
        }
    }
}

pub enum OutputItem {
    /// These manifests are printed in the neighbours' style. Those for one path share a file.
    Manifests(FileTarget, Rendered),
    /// The file holds Helm values or parameters, whose order and quotes are kept.
    Data(RepoPath, Node),
    /// This file is written byte for byte.
    File(FileTarget, Vec<u8>),
    /// A file or a folder that is there already, or that another item makes.
    Listing {
        target: RepoPath,
        is_folder: bool,
        registration: Registration,
    },
    /// A file among a chart's templates, whose actions are to be run.
    Template(RepoPath, String),
    /// What a new kustomization starts with, and the voters' own, whose style it takes.
    Kustomization {
        path: RepoPath,
        start: Node,
        examples: Vec<Node>,
    },
    /// A field of a kustomization that the plan creates.
    Field {
        folder: RepoPath,
        key: &'static str,
        value: Node,
    },
    Edit(Edit, Necessity),
}

/// What becomes of the plan if an edit cannot be made safely.
#[derive(Clone)]
pub enum Necessity {
    Required,
    /// The edit is left for the user to do.
    Optional,
    /// The same for an edit that widens an AppProject, with the note that says so.
    Permission(String),
}

/// A Secret that the plan holds as a stub, for the caller to fill and encrypt.
pub struct PlannedSecret {
    pub backend: Backend,
    pub path: RepoPath,
    pub stub: Node,
}

/// A folder that Flux fetches from somewhere else.
pub struct RemoteFolder {
    pub source_ref: Node,
    pub path: String,
}

/// What the outputs so far ask of the declaration.
#[derive(Default)]
pub struct Needs {
    /// The workload has files in its own folder, so something must read that.
    pub reads_folder: bool,
    pub creates_namespace: bool,
    pub decryption: bool,
    /// The CRDs of its custom resources.
    pub crds: Vec<String>,
    /// Those of them that nothing in git installs.
    pub unknown_crds: Vec<String>,
    pub remote: Option<RemoteFolder>,
}

/// Collects the outputs of a workload in the order of writing. It only grows.
#[derive(Default)]
pub struct Outputs {
    pub all: Vec<OutputItem>,
    /// These register the workload's folder, if any other item goes there.
    pub late: Vec<OutputItem>,
    pub needs: Needs,
    pub secret: Option<PlannedSecret>,
    pub unrequested: Vec<RepoPath>,
    pub inferences: Vec<String>,
    pub notes: Vec<String>,
    pub todo: Vec<String>,
}

impl Outputs {
    pub fn manifests(&mut self, file_target: FileTarget, rendered: Rendered) {
        if !rendered.documents.is_empty() {
            self.all.push(OutputItem::Manifests(file_target, rendered));
        }
    }

    pub fn data(&mut self, path: RepoPath, data: Node) {
        self.all.push(OutputItem::Data(path, data));
    }

    pub fn file(&mut self, path: RepoPath, content: impl Into<Vec<u8>>) {
        let file_target = FileTarget::new(path, Registration::Present);
        self.all.push(OutputItem::File(file_target, content.into()));
    }

    pub fn field(&mut self, folder: &RepoPath, key: &'static str, value: Node) {
        let folder = folder.clone();
        self.all.push(OutputItem::Field { folder, key, value });
    }

    pub fn edit(&mut self, edit: Edit) {
        self.all.push(OutputItem::Edit(edit, Necessity::Required));
    }

    pub fn optional_edit(&mut self, edit: Edit) {
        self.all.push(OutputItem::Edit(edit, Necessity::Optional));
    }

    pub fn infer(&mut self, what: &str, value: impl Display, from: impl Display) {
        self.inferences
            .push(format!("{what}: {value} (from {from})"));
    }

    pub fn writes_in(&self, folder: &RepoPath) -> bool {
        self.all.iter().any(|item| match item {
            OutputItem::Manifests(FileTarget { path, .. }, _)
            | OutputItem::File(FileTarget { path, .. }, _)
            | OutputItem::Data(path, _)
            | OutputItem::Template(path, _)
            | OutputItem::Kustomization { path, .. } => path.is_within(folder),
            _ => false,
        })
    }

    pub fn documents(&self) -> impl Iterator<Item = &Node> {
        self.all.iter().flat_map(|output_item| match output_item {
            OutputItem::Manifests(_, rendered) => &rendered.documents[..],
            _ => &[],
        })
    }
}
