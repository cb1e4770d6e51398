//! Anything that applies objects: an Application, an ApplicationSet, a Flux Kustomization, a ResourceSet, or a person.

use std::fmt;
use std::sync::Arc;

use super::doubt::Doubt;
use super::layers::Values;
use super::variables::Variables;
use crate::kube::envsubst::{Fragment, fragments};
use crate::kube::{Build, DirectoryFilter, FolderFilter, Object};
use crate::repo::{RepoPath, Snapshot};
use crate::yaml::{Node, Place};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize)]
pub enum EngineKind {
    #[serde(rename = "argocd")]
    Argo,
    #[serde(rename = "flux")]
    Flux,
}

impl EngineKind {
    pub const ALL: [Self; 2] = [Self::Argo, Self::Flux];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Argo => "argocd",
            Self::Flux => "flux",
        }
    }

    pub fn parse(text: &str) -> crate::failure::Result<Self> {
        let unknown = || {
            crate::failure::Failure::unusable(
                format!("`{text}` is not a valid engine"),
                "choose argocd or flux",
            )
        };
        Self::ALL
            .into_iter()
            .find(|engine| engine.as_str() == text)
            .ok_or_else(unknown)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ReconcilerId(pub usize);

/// A cluster is known by its address, or by the folder that bootstraps it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ClusterId(pub Arc<str>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Existence {
    /// Its manifest is in the repository.
    Declared,
    /// Flux's installer creates it.
    Implied,
    /// The top manifests, which a person or an installer applies.
    ByHand,
    /// A root that cannot be read, and must exist for the workloads to run.
    Assumed,
    /// A root that is declared outside git, as the config or `--root` says.
    Outside,
}

/// How a source's folder turns into objects.
#[derive(Clone, Debug)]
pub enum Form {
    Kustomize,
    /// Argo CD reads the folder as a plain directory.
    Directory(DirectoryFilter),
    /// Flux walks through the folder, which has no kustomization.
    Scan,
    /// A Helm chart kept in this repository.
    LocalChart,
    /// What the template of an ApplicationSet or a ResourceSet yields.
    Generated(FolderFilter),
    /// The source is manifests that nothing lists.
    Loose,
    /// The source is not a folder of this repository.
    External,
}

#[derive(Clone, Debug)]
pub struct Source {
    /// The map that declares it.
    pub spec: Node,
    pub folder: Option<RepoPath>,
    pub form: Form,
    pub build: Arc<Build>,
    /// The values of a chart in git. One of this repository starts with its own defaults.
    pub values: Values,
    /// The HelmRelease that installs this chart in git. Helm applies its objects, and not the reconciler.
    pub helm_release: Option<Object>,
    /// Why the objects of `build` may not be the real ones.
    pub doubt: Option<Doubt>,
    /// The cluster gets these files from a tag, a commit or another branch, so a merge does not change them.
    pub at_other_revision: bool,
}

impl Source {
    pub fn new(
        spec: &Node,
        folder: Option<RepoPath>,
        form: Form,
        build: impl Into<Arc<Build>>,
    ) -> Self {
        Self {
            spec: spec.clone(),
            folder,
            form,
            build: build.into(),
            values: Values::default(),
            helm_release: None,
            doubt: None,
            at_other_revision: false,
        }
    }

    /// Whether something stands between these files and the cluster, such as a plugin.
    pub fn is_rewritten(&self) -> bool {
        self.doubt.as_ref().is_some_and(Doubt::is_rewriting)
    }

    /// The folder of a chart in this repository.
    pub fn chart_folder(&self, snapshot: &Snapshot) -> Option<RepoPath> {
        let first = snapshot.file(*self.build.files.first()?)?;
        let is_chart = matches!(self.form, Form::LocalChart) && first.path.name() == "Chart.yaml";
        is_chart.then(|| first.path.parent())
    }

    /// Whether Flux takes a change to this chart in git only with a new `version` in its Chart.yaml.
    pub fn is_built_by_version(&self) -> bool {
        self.helm_release.is_some() && self.spec["reconcileStrategy"].text() != "Revision"
    }

    pub fn external(spec: &Node, build: Build) -> Self {
        Self::new(spec, None, Form::External, build)
    }
}

#[derive(Clone, Debug)]
pub struct Reconciler {
    pub id: ReconcilerId,
    pub engine: EngineKind,
    pub existence: Existence,
    pub name: String,
    pub declaration: Object,
    pub parent: Option<ReconcilerId>,
    pub children: Vec<ReconcilerId>,
    /// Where its declaration lives.
    pub declared_on: ClusterId,
    /// Where its objects land.
    pub cluster: ClusterId,
    /// The namespace for objects that name none.
    pub namespace: Option<String>,
    pub sources: Vec<Source>,
    /// It deletes what leaves its sources.
    pub prunes: bool,
    /// Deleting it deletes its objects.
    pub cascades: bool,
    pub variables: Option<Arc<Variables>>,
    /// The objects that variables were substituted into, as they were before.
    pub before_substitution: Vec<Object>,
    /// Why it may not be live, or not as it was read.
    pub doubt: Option<Doubt>,
}

impl Reconciler {
    pub fn new(engine: EngineKind, declaration: Object, declared_on: &ClusterId) -> Self {
        Self {
            id: ReconcilerId(0),
            engine,
            existence: Existence::Declared,
            name: declaration.name().to_owned(),
            declaration,
            parent: None,
            children: Vec::new(),
            declared_on: declared_on.clone(),
            cluster: declared_on.clone(),
            namespace: None,
            sources: Vec::new(),
            prunes: false,
            cascades: false,
            variables: None,
            before_substitution: Vec::new(),
            doubt: None,
        }
    }

    pub fn spec(&self) -> &Node {
        self.declaration.spec()
    }

    pub fn place(&self) -> Place {
        self.declaration.place()
    }

    /// Whether a controller runs it, as opposed to our guess at what a person does.
    pub fn is_controller(&self) -> bool {
        matches!(self.existence, Existence::Declared | Existence::Implied)
    }

    pub fn is_guessed(&self) -> bool {
        self.doubt.as_ref().is_some_and(Doubt::is_guess)
    }

    pub fn is(&self, kind: &str) -> bool {
        self.is_controller() && self.declaration.kind() == kind
    }

    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.sources.iter().flat_map(|source| &source.build.objects)
    }

    pub fn folders(&self) -> impl Iterator<Item = &RepoPath> {
        self.sources
            .iter()
            .filter_map(|source| source.folder.as_ref())
    }

    /// Whether `objects` is everything that it applies, charts aside.
    pub fn is_whole(&self) -> bool {
        self.sources.iter().all(|source| source.build.is_whole())
    }

    pub fn uses_of_variable(&self, name: &str) -> usize {
        let is_the_variable = |fragment: &Fragment| matches!(fragment, Fragment::Variable { name: own, .. } if *own == name);
        let mut uses = 0;
        for object in &self.before_substitution {
            let count = |scalar: &Node| {
                fragments(scalar.text())
                    .into_iter()
                    .filter(is_the_variable)
                    .count()
            };
            object.node.each_scalar(&mut |scalar| uses += count(scalar));
        }
        uses
    }

    pub fn reads(&self, file: crate::yaml::FileId) -> bool {
        self.sources
            .iter()
            .any(|source| source.build.files.contains(&file))
    }
}

impl fmt::Display for Reconciler {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.is_controller() {
            self.declaration.kind()
        } else {
            "the folder"
        };
        write!(formatter, "{kind} {}", self.name)
    }
}
