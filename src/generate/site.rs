//! Where a workload goes, and what declares it.

use super::Blueprint;
use super::neighbours::Neighbours;
use super::pieces::{Pieces, Registration, Spot};
use super::render;
use super::sources::helm_release::ReleaseConventions;
use super::wiring::argo::conventions::Conventions;
use super::wiring::entry::Entries;
use super::wiring::flux::kustomization::OwnKustomization;
use crate::failure::Result;
use crate::kube::{Object, Origin, scope};
use crate::model::{Carrier, ClusterId, Workload};
use crate::repo::RepoPath;
use crate::template::Rendered;
use crate::yaml::Node;

pub enum Declaration<'a> {
    /// An Application of its own. Where a template applies that, it gets entries too.
    Application(Spot, Box<Conventions>, Vec<Entries<'a>>),
    /// The root's template writes the Application from a few lines.
    Entry(Vec<Entries<'a>>),
    /// An ApplicationSet makes this Application of the folder.
    PickedUp(Object),
    /// A Flux Kustomization of its own.
    Kustomization(Box<OwnKustomization>),
    /// The root applies its objects.
    Direct,
    /// The workload is declared already.
    Existing(&'a Workload),
}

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
pub struct Home {
    pub folder: RepoPath,
    /// This goes before each file's name where workloads share a folder.
    pub prefix: String,
    pub registration: Registration,
    /// Something around the manifests supplies their namespace, and the neighbours rely on it.
    pub omits_namespace: bool,
    /// The file of the HelmRelease or the pods, where the neighbours show which.
    pub main_file: Option<RepoPath>,
}

impl Home {
    pub fn new(folder: &RepoPath, registration: Registration) -> Self {
        Self {
            folder: folder.clone(),
            prefix: String::new(),
            registration,
            omits_namespace: false,
            main_file: None,
        }
    }

    pub fn with_kustomization(folder: &RepoPath) -> Self {
        Self::new(folder, Registration::ListedIn(folder.clone()))
    }

    /// The folder of `file`, with the workload's name on each other file if others share it.
    pub fn beside(file: &RepoPath, name: &str, registration: Registration) -> Self {
        let mut home = Self::new(&file.parent(), registration);
        if !home.folder.segments().any(|segment| segment == name) {
            home.prefix = format!("{name}-");
        }
        home.main_file = Some(file.clone());
        home
    }

    pub fn spot(&self, name: &str) -> Spot {
        self.spot_at(self.folder.child(&format!("{}{name}", self.prefix)))
    }

    pub fn spot_at(&self, path: RepoPath) -> Spot {
        Spot::new(path, self.registration.clone())
    }
}

/// How the source reaches the cluster.
pub enum Delivery {
    /// Its objects are manifests in the home, or the workload exists already.
    Manifests,
    /// The Application, or its entry, names a chart or a folder.
    InDeclaration,
    /// A wrapper chart or a `helmCharts` entry in the workload's folder names the chart.
    InFolder(Carrier),
    /// A kustomization lists a folder of another repository.
    RemoteBase,
    HelmRelease(Box<ReleaseConventions>),
    /// A Flux Kustomization reads a bundle or another repository.
    RemoteSource,
}

pub struct Site<'a> {
    pub blueprint: &'a Blueprint<'a>,
    pub declaration: Declaration<'a>,
    pub delivery: Delivery,
    /// What the declaration reads. It is the home, or an overlay that leads there.
    pub folder: RepoPath,
    pub home: Home,
    /// If nothing would read the home, this says why, and what to do.
    pub homeless: Option<(&'static str, &'static str)>,
    pub cluster: ClusterId,
    pub namespace_maker: NamespaceMaker,
    /// These workloads under all ApplicationSets show how a folder is built, where this root has
    /// too few.
    pub folder_examples: Option<Neighbours<'a>>,
    /// What every template file sees.
    pub variables: Node,
}

impl<'a> Site<'a> {
    pub fn new(
        blueprint: &'a Blueprint<'a>,
        declaration: Declaration<'a>,
        delivery: Delivery,
        home: Home,
    ) -> Self {
        Self {
            blueprint,
            declaration,
            delivery,
            folder: home.folder.clone(),
            home,
            homeless: None,
            cluster: blueprint.root.reconciler.cluster.clone(),
            namespace_maker: NamespaceMaker::Nobody,
            folder_examples: None,
            variables: render::variables(blueprint),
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

    /// Adds manifests that are applied with the workload, and notes what they need.
    pub fn add_own(&self, spot: Spot, mut rendered: Rendered, out: &mut Pieces) {
        for document in &mut rendered.documents {
            let is_own =
                document["metadata"]["namespace"].text() == &*self.blueprint.request.namespace;
            if self.home.omits_namespace && is_own {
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
        out.manifests(spot, rendered);
    }
}
