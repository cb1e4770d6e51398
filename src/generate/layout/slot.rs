//! What one neighbour proposes: the files to write and to edit, each with the neighbour's own.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::renaming::Renaming;
use crate::engine::roots::Root;
use crate::generate::examples::words::holds;
use crate::generate::examples::{Document, ObjectSource};
use crate::model::{ClusterName, Workload};
use crate::repo::RepoPath;
use crate::yaml::{Node, Step};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// An Application, an ApplicationSet or a Flux Kustomization.
    Declaration,
    /// A declaration that applies the folder in which ours is.
    Parent,
    HelmRelease,
    /// Where Flux fetches the chart.
    Source,
    Kustomization,
    /// The `Chart.yaml` of a wrapper.
    Chart,
    Values,
    /// A values file that a template names, and that must exist though it says nothing.
    BlankValues,
    /// The file that a git generator makes the Application of.
    Parameters,
    /// The pods' file. The other manifests stand beside it.
    Manifests,
    /// An item or a key in a shared file. The steps start with the document's position.
    Entry {
        holder: Vec<Step>,
        is_key: bool,
    },
}

/// What the neighbour has in that place.
#[derive(Clone)]
pub struct Original {
    pub document: Document,
    /// The document, or the entry in it.
    pub content: Node,
    pub renaming: Rc<Renaming>,
}

#[derive(Clone)]
pub struct Slot {
    pub path: RepoPath,
    pub purpose: Purpose,
    /// The file is there, and gets one more document.
    pub joins: bool,
    pub clusters: Vec<ClusterName>,
    pub original: Option<Original>,
}

impl Slot {
    /// Whether two neighbours mean the same place. One file may have a declaration for each cluster.
    pub fn is_like(&self, other: &Self) -> bool {
        let is_for_each_cluster =
            matches!(self.purpose, Purpose::Declaration | Purpose::Entry { .. });
        self.purpose == other.purpose
            && match self.purpose {
                Purpose::Manifests => self.path.parent() == other.path.parent(),
                _ => self.path == other.path,
            }
            && (!is_for_each_cluster
                || self.clusters.iter().any(|own| other.clusters.contains(own)))
    }
}

/// An entry under `resources`.
#[derive(Clone)]
pub struct ResourceEntry {
    /// The folder of the kustomization.
    pub list: RepoPath,
    pub target: RepoPath,
    pub is_folder: bool,
    pub clusters: Vec<ClusterName>,
}

#[derive(Clone)]
pub struct LayoutProposal<'m> {
    /// The neighbour's name, and the others that a person might call it by.
    pub names: Vec<String>,
    pub namespace: String,
    pub workloads: Vec<&'m Workload>,
    pub has_claim: bool,
    /// Who can reach it and its storage class, if it has those parts and we need to know.
    pub parts: [Option<String>; 2],
    /// What brings the new workload's objects.
    pub build: ObjectSource,
    pub slots: Vec<Slot>,
    pub listings: Vec<ResourceEntry>,
    /// Every file that changes. A folder stands for manifests, whose names are free.
    pub paths: BTreeSet<RepoPath>,
    /// The folders above the workload's name, that of the declaration first.
    pub usual_folders: Vec<RepoPath>,
    /// The folder that the neighbour's Application applies beside its chart.
    pub overlay: Option<RepoPath>,
    pub roots: Vec<(ClusterName, Root<'m>)>,
    /// The clusters that would get the workload though they were not chosen.
    pub also_reaches: Vec<ClusterName>,
    /// The neighbour also runs on a cluster that was not chosen.
    pub runs_elsewhere: bool,
    pub weight: usize,
}

impl LayoutProposal<'_> {
    pub fn name(&self) -> &str {
        self.names.first().map_or("", String::as_str)
    }

    /// Whether the workload is the neighbour that proposed it, on any cluster.
    pub fn follows(&self, workload: &Workload) -> bool {
        self.workloads.iter().any(|own| own.id == workload.id)
    }

    /// Whether the model counts it with others, as when one Application applies a folder of several apps.
    pub fn is_part_of_a_workload(&self) -> bool {
        self.workloads
            .first()
            .is_some_and(|own| !holds(&own.name, self.name()))
    }

    pub fn all<'s>(&'s self, purpose: &'s Purpose) -> impl Iterator<Item = &'s Slot> {
        self.slots
            .iter()
            .filter(move |slot| slot.purpose == *purpose)
    }

    pub fn first(&self, purpose: Purpose) -> Option<&Slot> {
        self.slots.iter().find(|slot| slot.purpose == purpose)
    }

    /// The slot that the workload's parts stand beside.
    pub fn main(&self) -> Option<&Slot> {
        let purposes = [
            Purpose::Manifests,
            Purpose::HelmRelease,
            Purpose::Chart,
            Purpose::Kustomization,
        ];
        let purposes = purposes.into_iter().filter(|purpose| {
            *purpose != Purpose::Kustomization
                || matches!(
                    self.build,
                    ObjectSource::Inflated | ObjectSource::RemoteBase
                )
        });
        purposes
            .chain([Purpose::Declaration])
            .find_map(|purpose| self.first(purpose))
    }

    /// Keeps what that cluster needs, and what the clusters need that share its main file. With
    /// `has_own_parts`, a cluster that has an overlay of its own waits for its own turn.
    pub fn cut_to(&mut self, cluster: &ClusterName, has_own_parts: bool) -> Vec<ClusterName> {
        let mut own = self.clone();
        own.slots.retain(|slot| slot.clusters.contains(cluster));
        let main = own.main();
        let sharing = self
            .slots
            .iter()
            .filter(|slot| main.is_none_or(|main| slot.path == main.path));
        let mut clusters = BTreeSet::from_iter(sharing.flat_map(|slot| slot.clusters.clone()));
        let has_overlay = |own: &ClusterName| {
            self.all(&Purpose::Kustomization)
                .any(|slot| slot.clusters.contains(own) && !slot.clusters.contains(cluster))
        };
        clusters.retain(|own| !(has_own_parts && has_overlay(own)));
        clusters.insert(cluster.clone());
        self.slots
            .retain(|slot| slot.clusters.iter().any(|own| clusters.contains(own)));
        self.listings
            .retain(|entry| entry.clusters.iter().any(|own| clusters.contains(own)));
        clusters.into_iter().collect()
    }
}
