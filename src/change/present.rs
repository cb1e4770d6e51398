//! Finds a new workload in the model of the planned repository.

use crate::failure::{Failure, Result};
use crate::flag::Flag;
use crate::kube::envsubst::is_unresolved;
use crate::kube::kustomize::is_kustomization;
use crate::kube::{Gap, Object};
use crate::model::naming::has_word;
use crate::model::request::{Package, WorkloadSource};
use crate::model::{ClusterName, Existence, Model, Reconciler, Release, Workload, WorkloadKey};
use crate::plan::Plan;
use crate::repo::RepoPath;
use crate::yaml::Node;

const DEPLOYMENT: &str = "that the workload gets deployed";
const HELP: &str =
    "choose the root with --root or a neighbour with --like, or add the workload by hand";

/// A new workload: what it must run, and where.
pub struct Addition {
    pub name: String,
    pub source: WorkloadSource,
    pub namespace: String,
    /// The clusters that must get it, and all that may.
    pub clusters: Vec<ClusterName>,
    pub allowed: Vec<ClusterName>,
    /// It follows neighbours whose root cannot be read.
    pub is_unread: bool,
    /// A controller applies those neighbours, so nobody would think of applying it by hand.
    pub needs_root: bool,
    /// A team's template writes the Application, and may send it to a cluster that has no workload yet.
    pub has_template: bool,
}

impl Addition {
    fn installs_in<'m>(&self, package: &Package, model: &'m Model) -> Vec<&'m Release> {
        let installs_package = |release: &&Release| release.chart_name == package.chart.name;
        model.releases.iter().filter(installs_package).collect()
    }

    /// How many times the repository runs a source that is no package.
    fn uses_in(&self, model: &Model) -> usize {
        let uses = |owner: &Reconciler| match &self.source {
            WorkloadSource::LocalChart(folder) => {
                let names_it = |object: &&Object| {
                    RepoPath::parse(object.spec()["chart"]["spec"]["chart"].text()).as_ref()
                        == Some(folder)
                };
                owner.folders().filter(|own| *own == folder).count()
                    + owner.objects().filter(names_it).count()
            }
            WorkloadSource::Git(git) => {
                let names_it = |node: &Node| {
                    node.any_scalar(|text| {
                        text.contains(git.url.rsplit([':', '/']).next().unwrap_or_default())
                    })
                };
                let read = owner.sources.iter().flat_map(|source| &source.build.files);
                let files = read.filter_map(|id| model.snapshot.file(*id));
                let is_its_chart = |own: &&Object| {
                    RepoPath::parse(own.spec()["chart"]["spec"]["chart"].text()).as_ref()
                        == Some(&git.path)
                        && own.kind() == "HelmRelease"
                };
                usize::from(names_it(owner.spec()))
                    + owner.objects().filter(is_its_chart).count()
                    + files
                        .flat_map(|file| file.documents())
                        .filter(|document| names_it(document))
                        .count()
            }
            WorkloadSource::Image(image) => {
                let is_here = |object: &&Object| {
                    let namespace = model.id_under(owner, object).namespace;
                    namespace == self.namespace || is_unresolved(namespace)
                };
                let containers = owner.objects().filter(is_here).flat_map(Object::containers);
                containers
                    .filter(|container| container["image"].text() == image.to_string())
                    .count()
            }
            _ => owner.objects().count(),
        };
        model.reconcilers.iter().map(uses).sum()
    }

    fn new_workloads<'m>(&self, before: &Model, after: &'m Model) -> Vec<&'m Workload> {
        let is_new = |own: &&Workload| {
            let is_called = after.answers_to(own, &self.name)
                || has_word(&own.name, &self.name)
                || has_word(&self.name, after.common_name(own))
                || own.releases.iter().any(|id| after[*id].name == self.name);
            is_called && before.workload_at(&after.key_of(own)).is_none()
        };
        let new = Vec::from_iter(after.workloads.iter().filter(is_new));
        if !new.is_empty() {
            return new;
        }
        // The model may count it as a part of the workload whose Kustomization or Application applies it.
        let is_added = |id: &crate::yaml::FileId| {
            after
                .snapshot
                .file(*id)
                .is_some_and(|file| !before.snapshot.exists(&file.path))
        };
        let reads_it = |own: &&Workload| {
            own.object.is_none()
                && after[own.owner]
                    .sources
                    .iter()
                    .any(|own| own.build.files.iter().any(is_added))
        };
        after.workloads.iter().filter(reads_it).collect()
    }

    /// The new workload, on each cluster that reads its root's folder.
    pub(super) fn keys(&self, before: &Model, after: &Model) -> Vec<WorkloadKey> {
        self.new_workloads(before, after)
            .iter()
            .map(|own| after.key_of(own))
            .collect()
    }

    /// Refuses unless the root runs the source once more than before. Returns what cannot be proved.
    pub(super) fn prove(&self, before: &Model, after: &Model) -> Result<Option<Gap>> {
        let (new, namespace) = (self.new_workloads(before, after), &self.namespace);
        let root = new.first().map_or("its root".into(), |own| {
            format!("the root {}", after[own.root].name)
        });
        let refuse = |words: String| Failure::refused(format!("{root} would {words}"), HELP);
        if new.is_empty() && self.is_unread {
            return Ok(Some(Gap::new(
                DEPLOYMENT,
                "its root cannot be read, so it only follows its neighbours",
            )));
        }
        let is_by_hand = |own: &&Workload| {
            own.object.is_none()
                && after[own.root].existence == Existence::ByHand
                && !before.snapshot.exists(&own.path)
        };
        if self.needs_root && !new.is_empty() && new.iter().all(is_by_hand) {
            let message = format!(
                "nothing would apply {}: its neighbours' root does not pick it up",
                self.name
            );
            return Err(Failure::refused(message, HELP));
        }
        let reached = Vec::from_iter(new.iter().map(|own| after.cluster_of(own)));
        // What people apply is grouped by folder, and a new file can make a group of its own.
        let is_known = |own: &ClusterName| {
            before
                .reconcilers
                .iter()
                .any(|other| before.cluster_name(&other.cluster) == own)
        };
        let has_new_destination = |own: &Workload| {
            let owner = &after[own.owner];
            owner.cluster != owner.declared_on
                && !is_unresolved(&after.cluster_of(own).full)
                && self.allowed.iter().any(is_known)
                && !self.has_template
        };
        let misplaced = new.iter().zip(&reached).find(|(workload, cluster)| {
            !self.allowed.contains(cluster) && (is_known(cluster) || has_new_destination(workload))
        });
        if let Some((_, other)) = misplaced {
            return Err(refuse(format!(
                "put {} on {}, which was not chosen",
                self.name, other.short
            )));
        }
        let is_plain_to_see =
            !reached.is_empty() && reached.iter().all(|own| is_known(own)) && !self.is_unread;
        if let Some(missed) = self
            .clusters
            .iter()
            .find(|own| is_plain_to_see && !reached.contains(own))
        {
            return Err(refuse(format!("not put {} on {}", self.name, missed.short)));
        }
        let caveat = new.iter().find_map(|own| caveat(after, own));
        let WorkloadSource::Package(package) = &self.source else {
            let is_the_templates =
                matches!(self.source, WorkloadSource::Template) && !new.is_empty();
            if is_the_templates || self.uses_in(after) > self.uses_in(before) {
                return Ok(caveat);
            }
            let source = self.source.label();
            return Err(refuse(format!(
                "not run {source} in the namespace {namespace} from these files"
            )));
        };
        // What cannot be read is not held against it.
        let other_namespace = |release: &&Release| {
            let own = release
                .namespace
                .clone()
                .filter(|own| !package.is_bundle && !is_unresolved(own));
            own.filter(|own| own != namespace)
        };
        let [old, new] = [before, after].map(|model| self.installs_in(package, model));
        let as_asked = |all: &[&Release]| {
            all.iter()
                .filter(|own| other_namespace(own).is_none())
                .count()
        };
        if as_asked(&new) > as_asked(&old) {
            return Ok(caveat);
        }
        let mut added = new
            .iter()
            .filter(|own| old.iter().all(|earlier| earlier.name != own.name));
        let chart = &package.chart.name;
        Err(match added.find_map(other_namespace) {
            Some(other) => Failure {
                help: format!("give --namespace {other}"),
                ..refuse(format!("install {chart} into the namespace {other}"))
                    .caused_by(Flag::Namespace)
            },
            None => refuse(format!("not install {chart} from these files")),
        })
    }

    pub(super) fn statement(&self, name: &str, root: &str) -> Option<String> {
        let name = if name.is_empty() { &self.name } else { name };
        Some(match root {
            "" => format!("a root applies {name}"),
            root => format!("the root {root} applies {name}"),
        })
    }
}

/// Returns a gap if no running root in git leads to the workload, since then its deployment cannot be proved.
fn caveat(model: &Model, workload: &Workload) -> Option<Gap> {
    if let Some(above) = model.suspended_above(workload.owner) {
        let why = format!("{above} is suspended, and applies nothing until it is resumed");
        return Some(Gap::new(DEPLOYMENT, why));
    }
    let why = match model[workload.root].existence {
        Existence::Declared | Existence::Implied => return None,
        Existence::ByHand => {
            "no root in git applies its neighbours, so apply it the way that you apply them"
        }
        Existence::Assumed | Existence::Outside => {
            "its root is declared outside git, so it only follows its neighbours"
        }
    };
    Some(Gap::new(DEPLOYMENT, why))
}

pub fn applies_new_manifests(plan: &Plan, after: &Model) -> Result<()> {
    let created = plan
        .changes
        .iter()
        .filter(|change| change.before.is_none() && !plan.outside.contains(&change.path));
    for file in created.filter_map(|change| after.snapshot.file_at(&change.path)) {
        let is_manifest = file.document().get("kind").is_some() || is_kustomization(&file.path);
        if is_manifest && !after.is_reached(file.id) {
            return Err(Failure::refused(
                format!(
                    "nothing would apply {}: no root picks up a file there",
                    file.path
                ),
                HELP,
            ));
        }
    }
    Ok(())
}
