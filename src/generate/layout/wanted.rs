//! What is to be placed, as far as that decides its paths.

use crate::generate::examples::{Example, ObjectSource};
use crate::model::request::{Request, WorkloadSource};
use crate::model::{ClusterName, EngineKind, Model};
use crate::repo::RepoPath;

#[derive(Clone)]
pub struct Wanted<'r> {
    pub request: &'r Request,
    pub engine: EngineKind,
    pub clusters: Vec<ClusterName>,
    /// The clusters that may get it too.
    pub allowed: Vec<ClusterName>,
    /// The folder of `--folder`.
    pub folder: Option<RepoPath>,
    /// The folder of the root that was named. No word in it is taken for a neighbour's.
    pub root: Option<RepoPath>,
    /// The name that its folder has, where that is not its whole name.
    pub short_name: Option<String>,
    /// The cluster has a Flux source for the chart already.
    pub has_source: bool,
    /// The word that a new one is named after.
    pub source_word: String,
    /// Other workloads run its chart of this repository.
    pub chart_is_in_use: bool,
    /// On Flux, it needs a Kustomization of its own.
    pub needs_declaration: bool,
}

/// How a neighbour can serve.
pub struct Service {
    pub build: ObjectSource,
    /// It has the same kind of source.
    pub is_alike: bool,
}

impl Wanted<'_> {
    pub fn has_values(&self) -> bool {
        !self.request.values.is_empty() || self.request.values.verbatim().is_some()
    }

    /// Whether it is manifests with no pods.
    pub fn is_settings(&self) -> bool {
        let has_pods = |own: &crate::yaml::Node| {
            own.dig(&["spec", "template", "spec"])
                .get("containers")
                .is_some()
        };
        matches!(self.request.source(), Some(WorkloadSource::Manifests(files)) if !files.iter().flat_map(|own| &own.documents).any(has_pods))
    }

    /// The build that needs no neighbour's example.
    pub fn plain_build(&self) -> ObjectSource {
        let is_flux = self.engine == EngineKind::Flux;
        match self.request.source() {
            Some(WorkloadSource::Package(package)) if package.is_bundle => ObjectSource::Remote,
            // A folder of another repository that is given values is a chart.
            Some(WorkloadSource::Git(_)) if !is_flux || self.request.values.is_empty() => {
                ObjectSource::Remote
            }
            Some(source) if source.is_plain() => ObjectSource::Pods,
            None => ObjectSource::Pods,
            _ if is_flux => ObjectSource::HelmRelease,
            Some(WorkloadSource::LocalChart(_)) => ObjectSource::SharedChart,
            _ => ObjectSource::NamedChart,
        }
    }

    /// What the new workload would be built by if it followed the example.
    pub fn service_of(
        &self,
        model: &Model,
        example: &Example,
        has_declaration: bool,
    ) -> Option<Service> {
        let (plain, theirs) = (self.plain_build(), example.build);
        let is_git = matches!(self.request.source(), Some(WorkloadSource::Git(_)));
        let takes_a_base = is_git && self.request.values.is_empty();
        let has_folder = !matches!(
            theirs,
            ObjectSource::NamedChart | ObjectSource::SharedChart | ObjectSource::Remote
        );
        let runs_the_chart = || {
            let mut folders = example
                .workloads
                .iter()
                .flat_map(|own| model[own.owner].folders());
            folders.any(|own| matches!(self.request.source(), Some(WorkloadSource::LocalChart(chart)) if chart == own))
        };
        // A wrapper chart is installed into the Application's destination, which may not be the workload's namespace.
        let names_its_namespace = || {
            example
                .workloads
                .iter()
                .any(|own| model[own.owner].namespace != own.namespace)
        };
        let (build, is_alike) = match (plain, theirs) {
            (ObjectSource::Pods, _)
                if has_folder || has_declaration && self.engine == EngineKind::Argo =>
            {
                (plain, theirs.is_plain() && !example.is_companion)
            }
            (ObjectSource::HelmRelease, _) if has_folder => (plain, theirs == plain),
            (
                ObjectSource::NamedChart,
                ObjectSource::NamedChart | ObjectSource::Wrapper | ObjectSource::Inflated,
            ) => (theirs, true),
            (ObjectSource::SharedChart, ObjectSource::OwnChart | ObjectSource::Wrapper)
                if !self.chart_is_in_use =>
            {
                (ObjectSource::OwnChart, true)
            }
            (ObjectSource::SharedChart, ObjectSource::SharedChart) if runs_the_chart() => {
                (plain, true)
            }
            (ObjectSource::Remote, ObjectSource::RemoteBase) if takes_a_base => (theirs, true),
            (ObjectSource::Remote, ObjectSource::Remote) if is_git || has_declaration => {
                (plain, true)
            }
            (ObjectSource::Remote, ObjectSource::NamedChart) if has_declaration => (plain, true),
            (ObjectSource::NamedChart | ObjectSource::SharedChart | ObjectSource::Remote, _)
                if has_declaration =>
            {
                (plain, false)
            }
            // A generator reads each folder, whatever builds it.
            (ObjectSource::NamedChart, _) if has_folder && names_its_namespace() => {
                (ObjectSource::Inflated, false)
            }
            (ObjectSource::NamedChart, _) if has_folder => (ObjectSource::Wrapper, false),
            (ObjectSource::SharedChart, _) if has_folder && !self.chart_is_in_use => {
                (ObjectSource::OwnChart, false)
            }
            (ObjectSource::Remote, _)
                if has_folder && takes_a_base && self.engine == EngineKind::Argo =>
            {
                (ObjectSource::RemoteBase, false)
            }
            _ => return None,
        };
        // A shared template with Helm's options can only read a chart.
        let mut sources = example
            .workloads
            .iter()
            .flat_map(|own| &model[own.owner].sources);
        let needs_a_chart = !has_declaration
            && theirs.is_chart_folder()
            && sources.any(|own| !own.spec["helm"].is_empty());
        (!needs_a_chart || !matches!(build, ObjectSource::Pods | ObjectSource::RemoteBase))
            .then_some(Service { build, is_alike })
    }
}
