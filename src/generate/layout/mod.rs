//! Where a workload goes. Each neighbour proposes a whole plan, and equal plans vote together.

pub mod built_in;
mod footprint;
mod propose;
pub mod reach;
mod renaming;
mod slot;
pub mod vote;
mod wanted;

use std::rc::Rc;

pub use self::renaming::Renaming;
pub use self::slot::{LayoutProposal, Original, Purpose, Slot};
pub use self::wanted::Wanted;
use super::examples::entries::KEYS_OF_VALUES;
use super::examples::words::holds;
use super::examples::{Example, Examples, ObjectSource, is_common_word, namespace_of};
use crate::engine::roots::Root;
use crate::flag::Flag;
use crate::model::naming::ENVIRONMENTS;

use crate::model::{ClusterName, Model, Workload};
use crate::repo::RepoPath;
use foldhash::{HashMap, HashSet};

/// More neighbours than this teach nothing new.
const MOST_PROPOSALS: usize = 256;
const MOST_VOTERS: usize = 48;

/// The plan that won.
pub struct Layout<'m> {
    pub plan: LayoutProposal<'m>,
    /// The neighbours that proposed it. The first is the one whose deciding fields count.
    pub voters: Vec<LayoutProposal<'m>>,
    /// The other neighbours, for where the voters are too few to show a convention.
    pub others: Vec<LayoutProposal<'m>>,
    /// The first voter was named with `--like`.
    pub is_named: bool,
    /// The clusters that these files serve.
    pub clusters: Vec<ClusterName>,
    /// Its voters run on a cluster that was not chosen.
    pub spares_clusters: bool,
    /// Where manifests go that accompany a chart.
    pub overlay: Option<RepoPath>,
}

/// What the neighbours propose, of those that pass the test. `is_near` ones are never left out of a sample.
pub fn proposals<'m>(
    examples: &Examples<'m>,
    wanted: &Wanted,
    counts: impl Fn(&Example) -> bool,
    is_near: impl Fn(&Example) -> bool,
) -> Vec<LayoutProposal<'m>> {
    let model = examples.links.model;
    let name = &*wanted.request.name;
    // Of an app that is declared for several environments, the one in our namespace is meant.
    let is_here = |example: &Example| {
        let mut all = example.workloads.iter();
        all.any(|own| {
            namespace_of(&examples.links, example.main_document, own)
                == Some(&wanted.request.namespace)
        })
    };
    let here: HashSet<_> = examples
        .all
        .iter()
        .filter(|own| is_here(own))
        .map(|own| (&own.name, own.main_document))
        .collect();
    let is_another = |own: &&Example| {
        let is_other_environment = !is_here(own) && here.contains(&(&own.name, own.main_document));
        let is_us = own.name == name || own.workloads.iter().any(|own| model.answers_to(own, name));
        !is_us
            && !is_other_environment
            && own.engine.is_none_or(|engine| engine == wanted.engine)
            && counts(own)
    };
    let (near, far): (Vec<_>, Vec<_>) = examples
        .all
        .iter()
        .filter(is_another)
        .partition(|own| is_near(own));
    let proposer = propose::Proposer::new(examples, wanted);
    let sample = |all: Vec<_>| {
        let stride = all.len().div_ceil(MOST_PROPOSALS).max(1);
        all.into_iter().step_by(stride)
    };
    let all = sample(near)
        .chain(sample(far))
        .filter_map(|own| proposer.proposal(own));
    without_odd_ones(all.collect(), wanted, model)
}

/// Drops the plans that keep a word of one neighbour's in a new path, that show no folder for the
/// manifests, or whose root is suspended, as long as a plan of that weight is left.
fn without_odd_ones<'m>(
    mut all: Vec<LayoutProposal<'m>>,
    wanted: &Wanted,
    model: &Model,
) -> Vec<LayoutProposal<'m>> {
    let (request, snapshot) = (wanted.request, model.snapshot);
    let given = wanted
        .folder
        .iter()
        .map(RepoPath::as_str)
        .chain(wanted.allowed.iter().map(|own| &*own.full));
    let ours = Vec::from_iter(
        given
            .chain([&*request.name, &*request.namespace])
            .chain(ENVIRONMENTS),
    );
    let new_words = |own: &LayoutProposal| {
        let parts = own
            .paths
            .iter()
            .flat_map(|path| path.ancestors().chain([path.clone()]));
        let names = Vec::from_iter(parts.filter(|own| !snapshot.exists(own)));
        let words = names
            .iter()
            .flat_map(|own| own.name().split(['-', '_', '.']));
        HashSet::from_iter(
            words
                .filter(|word| !is_common_word(word) && ours.iter().all(|own| !holds(own, word)))
                .map(str::to_owned),
        )
    };
    let words = Vec::from_iter(all.iter().map(new_words));
    let mut users: HashMap<&str, HashSet<&str>> = HashMap::default();
    for (proposal, words) in all.iter().zip(&words) {
        for word in words {
            // The pods of one workload may each count as a neighbour, and all have its name in their paths.
            let of_workload = proposal.workloads.iter().any(|own| holds(&own.name, word));
            users
                .entry(word)
                .or_default()
                .insert(if of_workload { word } else { proposal.name() });
        }
    }
    let is_odd = |(own, words): (&LayoutProposal, &HashSet<String>)| {
        let is_unreachable = own.build == ObjectSource::Pods
            && own.first(Purpose::Manifests).is_none()
            && own.overlay.is_none();
        let is_suspended = own
            .roots
            .iter()
            .any(|own| model.suspended_above(own.1.reconciler.id).is_some());
        is_unreachable || is_suspended || words.iter().any(|word| users[word.as_str()].len() < 2)
    };
    let odd = Vec::from_iter(all.iter().zip(&words).map(is_odd));
    let best = all
        .iter()
        .zip(&odd)
        .filter(|(_, is_odd)| !**is_odd)
        .map(|own| own.0.weight)
        .max();
    let is_kept = |((own, is_odd), words): ((&LayoutProposal, &bool), &HashSet<String>)| {
        let mut labels = own
            .slots
            .iter()
            .flat_map(|own| &own.original)
            .map(|own| own.document.label());
        let keeps_its_name = labels.any(|label| {
            words
                .iter()
                .any(|word| users[word.as_str()].len() < 2 && holds(label, word))
        });
        let is_named = own
            .names
            .iter()
            .any(|own| request.answers.one(Flag::Like) == Some(own));
        !is_odd || !keeps_its_name && (is_named || Some(own.weight) > best)
    };
    let mut kept = Vec::from_iter(all.iter().zip(&odd).zip(&words).map(is_kept)).into_iter();
    all.retain(|_| kept.next() == Some(true));
    all
}

impl<'m> Layout<'m> {
    /// The winner, or the plan of the neighbour that was named, for the clusters that share their files with `cluster`.
    pub fn of(
        all: &[LayoutProposal<'m>],
        like: Option<&LayoutProposal<'m>>,
        wanted: &Wanted,
        cluster: &ClusterName,
    ) -> Option<Self> {
        let mut plans = vote::plans(all).into_iter();
        let mut voters = plans.find(|own| like.is_none_or(|like| own[0].paths == like.paths))?;
        let first =
            like.or_else(|| Some(*vote::camps(&voters, wanted.request).first()?.first()?))?;
        let heaviest = voters[0].weight;
        // Those with another kind of source vote on the paths, and have no say on the fields.
        voters.retain(|own| {
            own.name() != first.name() && own.build == first.build && own.weight * 4 > heaviest
        });
        voters.insert(0, first);
        voters.truncate(MOST_VOTERS);
        let mut others = Vec::from_iter(
            all.iter()
                .filter(|own| voters.iter().all(|voter| voter.name() != own.name())),
        );
        others.sort_by_key(|own| std::cmp::Reverse(own.weight));
        let mut plan = first.clone();
        let has_own_folder = plan
            .all(&Purpose::Values)
            .any(|own| own.path.parent().name() == &*wanted.request.name);
        Some(Self {
            clusters: plan.cut_to(cluster, wanted.request.has_parts()),
            overlay: vote::overlay(voters.iter().copied())
                .or_else(|| vote::overlay(all).filter(|_| !has_own_folder)),
            voters: voters.into_iter().cloned().collect(),
            others: others.into_iter().take(MOST_VOTERS).cloned().collect(),
            is_named: like.is_some(),
            spares_clusters: first.runs_elsewhere,
            plan,
        })
    }

    /// A plan that no neighbour proposed. `others` still show the usual fields.
    pub fn alone(plan: LayoutProposal<'m>, others: Vec<LayoutProposal<'m>>) -> Self {
        Self {
            clusters: plan.roots.iter().map(|own| own.0.clone()).collect(),
            overlay: vote::overlay(&others),
            voters: Vec::new(),
            is_named: false,
            spares_clusters: false,
            plan,
            others,
        }
    }

    pub fn root(&self) -> Option<Root<'m>> {
        let mut roots = self.plan.roots.iter();
        roots
            .find(|(cluster, _)| self.clusters.contains(cluster))
            .map(|own| own.1)
    }

    /// How the neighbour's paths became ours, if it proposed a plan.
    pub fn renaming_of(&self, workload: &Workload) -> Option<Rc<Renaming>> {
        let mut all = self.voters.iter().chain(&self.others);
        let proposal = all.find(|own| own.workloads.iter().any(|own| own.id == workload.id))?;
        let originals = proposal.slots.iter().flat_map(|own| &own.original);
        let mut renamings = originals.map(|own| &own.renaming);
        renamings.find(|own| !own.stands_in()).cloned()
    }

    /// The folders of the kustomizations that list the file.
    pub fn lists_of(&self, path: &RepoPath) -> Vec<RepoPath> {
        let mut lists = Vec::new();
        for listing in self.plan.listings.iter().filter(|own| own.target == *path) {
            if !lists.contains(&listing.list) {
                lists.push(listing.list.clone());
            }
        }
        lists
    }

    /// The folders of all the kustomizations that lead to the file, the nearest first.
    pub fn lists_above(&self, path: &RepoPath) -> Vec<RepoPath> {
        let (mut found, mut next) = (self.lists_of(path), 0);
        if crate::kube::kustomize::is_kustomization(path) {
            found.insert(0, path.parent());
        }
        while let Some(folder) = found.get(next) {
            let mut above = self.lists_of(folder);
            above.retain(|own| !found.contains(own));
            found.extend(above);
            next += 1;
        }
        found
    }

    /// Whether the workload has a folder for manifests, or most voters have one beside their charts.
    pub fn has_folder(&self) -> bool {
        let has_overlay = crate::learn::most(self.voters.iter().map(|own| own.overlay.is_some()));
        self.plan
            .main()
            .is_none_or(|own| own.purpose != Purpose::Declaration)
            || has_overlay != Some(false)
    }

    /// The entry that takes the Helm values, where nothing else does: a cluster's own before the chart's defaults.
    pub fn entry_of_values(&self) -> Option<&Slot> {
        let is_template = |own: &Slot| {
            own.original
                .as_ref()
                .is_some_and(|own| own.document.template.is_some())
        };
        if self.plan.first(Purpose::Values).is_some()
            || !self.plan.main().is_none_or(is_template)
            || self.plan.build == ObjectSource::OwnChart
        {
            return None;
        }
        let holds_values = |slot: &&Slot| {
            let theirs = self
                .voters
                .iter()
                .flat_map(|own| &own.slots)
                .filter(|own| own.is_like(slot));
            let mut contents = theirs.flat_map(|own| &own.original);
            contents.any(|own| own.content.any_scalar(|key| KEYS_OF_VALUES.contains(&key)))
        };
        let entries = self
            .plan
            .slots
            .iter()
            .filter(|own| matches!(own.purpose, Purpose::Entry { .. } | Purpose::Parameters));
        entries
            .filter(holds_values)
            .min_by_key(|own| own.path.name() == "values.yaml")
    }

    /// Whether the plan writes that file, or a file in that folder.
    pub fn writes(&self, path: &RepoPath) -> bool {
        self.plan.slots.iter().any(|own| own.path.is_within(path))
    }
}
