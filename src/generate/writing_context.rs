//! Where a workload's parts go, and what every template file sees.

use super::Blueprint;
use super::copy::Copier;
use super::examples::words::holds;
use super::layout::Slot;
use super::outputs::{FileTarget, Outputs, Registration};
use super::render;
use crate::failure::Result;
use crate::kube::{Object, Origin, scope};
use crate::repo::RepoPath;
use crate::template::Rendered;
use crate::yaml::Node;

/// Whether something makes the namespace when git has no Namespace.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NamespaceMaker {
    Nobody,
    /// The controller would make it, if the workload's declaration said so.
    OnRequest,
    /// Something else makes it, or the namespace is none of this workload's business.
    Another,
}

/// The folder for the workload's own manifests.
pub struct OwnFolder {
    pub folder: RepoPath,
    /// This goes before each file's name where workloads share a folder.
    pub prefix: String,
    pub registration: Registration,
    /// Something around the manifests supplies their namespace, and the neighbours rely on it.
    pub omits_namespace: bool,
    /// The root applies it, so the Application needs no source for it.
    pub is_applied_by_root: bool,
    /// The file of the HelmRelease or the pods, where the neighbours show which.
    pub main_file: Option<RepoPath>,
}

impl OwnFolder {
    pub fn new(folder: &RepoPath, registration: Registration) -> Self {
        Self {
            folder: folder.clone(),
            prefix: String::new(),
            registration,
            omits_namespace: false,
            is_applied_by_root: false,
            main_file: None,
        }
    }

    pub fn with_kustomization(folder: &RepoPath) -> Self {
        Self::new(folder, Registration::ListedIn(vec![folder.clone()]))
    }

    /// The folder of `file`, with the workload's name on each other file if others share it.
    pub fn beside(file: &RepoPath, name: &str, registration: Registration) -> Self {
        let mut own_folder = Self::new(&file.parent(), registration);
        if !holds(own_folder.folder.as_str(), name) {
            own_folder.prefix = format!("{name}-");
        }
        own_folder.main_file = Some(file.clone());
        own_folder
    }

    pub fn file_target(&self, name: &str) -> FileTarget {
        self.file_target_at(self.folder.child(&format!("{}{name}", self.prefix)))
    }

    pub fn file_target_at(&self, path: RepoPath) -> FileTarget {
        FileTarget::new(path, self.registration.clone())
    }
}

pub struct WritingContext<'a> {
    pub blueprint: &'a Blueprint<'a>,
    /// The vote on each of the layout's files. A workload that exists has none.
    pub copier: Option<Copier<'a>>,
    /// What the declaration reads. It is the own folder, or an overlay that leads there.
    pub folder: RepoPath,
    pub own_folder: OwnFolder,
    /// If nothing would read the own folder, this says why, and what to do.
    pub unreachable: Option<(&'static str, &'static str)>,
    pub namespace_maker: NamespaceMaker,
    /// Its declaration or a kustomization gives the namespace to objects that name none.
    pub supplies_namespace: bool,
    /// What every template file sees.
    pub variables: Node,
}

impl<'a> WritingContext<'a> {
    pub fn new(blueprint: &'a Blueprint<'a>, own_folder: OwnFolder) -> Self {
        Self {
            blueprint,
            copier: None,
            folder: own_folder.folder.clone(),
            own_folder,
            unreachable: None,
            namespace_maker: NamespaceMaker::Nobody,
            supplies_namespace: false,
            variables: render::variables(blueprint.request, blueprint.vars, blueprint.engine()),
        }
    }

    /// Where a file of the layout goes, and what lists it.
    pub fn file_target_of(&self, slot: &Slot) -> FileTarget {
        let lists = self.blueprint.layout.map(|own| own.lists_of(&slot.path));
        FileTarget {
            may_join: slot.joins,
            ..FileTarget::new(
                slot.path.clone(),
                Registration::ListedIn(lists.unwrap_or_default()),
            )
        }
    }

    /// Renders one file of the template. `own` are names that only this file sees. Its first
    /// document also gets the `learned` fields that it lacks.
    pub fn render(&self, name: &str, own: &Node, learned: &Node) -> Result<Rendered> {
        let mut variables = self.variables.clone();
        for (key, value) in own.entries() {
            variables.set(&[key.text()], value.clone());
        }
        render::render(self.blueprint, name, &variables, learned)
    }

    /// Adds manifests that come from a template or a neighbour. No operator is known to serve their kinds.
    pub fn add_of_any_kind(&self, file_target: FileTarget, rendered: Rendered, out: &mut Outputs) {
        let known = out.needs.crds.len();
        self.add_own(file_target, rendered, out);
        let is_installed = |crd: &&String| {
            self.blueprint
                .find("CustomResourceDefinition", "", crd)
                .is_some()
        };
        out.needs.unknown_crds.extend(
            out.needs.crds[known..]
                .iter()
                .filter(|own| !is_installed(own))
                .cloned(),
        );
    }

    /// Adds manifests that are applied with the workload, and notes what they need.
    pub fn add_own(&self, file_target: FileTarget, mut rendered: Rendered, out: &mut Outputs) {
        for document in &mut rendered.documents {
            let is_in_our_namespace =
                document["metadata"]["namespace"].text() == &*self.blueprint.request.namespace;
            if self.own_folder.omits_namespace && is_in_our_namespace {
                document.remove(&["metadata", "namespace"]);
            }
            let object = Object::new(document.clone(), Origin::Manifest);
            if !scope::is_built_in_group(object.group()) {
                out.needs
                    .crds
                    .push(scope::usual_crd_name(object.group(), object.kind()));
            }
            out.needs.reads_folder = true;
        }
        out.manifests(file_target, rendered);
    }
}
