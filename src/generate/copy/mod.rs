//! What a file holds. Its fields come from the winner's voters, never from one of them.

mod ballot;
pub mod components;
pub mod entry;
pub mod kustomization;
pub mod template;
mod translate;

use foldhash::HashMap;

pub use self::ballot::{Ballot, take};
use self::components::Components;
use self::translate::Translator;
use super::examples::ObjectSource;
use super::examples::words::replaced;
use super::layout::{Layout, LayoutProposal, Original, Purpose, Slot};
use crate::model::request::Request;
use crate::repo::{RepoPath, Snapshot};
use crate::yaml::{Node, Step};

pub struct Copier<'a> {
    pub layout: &'a Layout<'a>,
    pub components: Components,
    translator: Translator<'a>,
    /// The voters that have the components which we get.
    voters: Vec<&'a LayoutProposal<'a>>,
    typical: Option<&'a LayoutProposal<'a>>,
}

fn original_in<'p>(neighbour: &'p LayoutProposal, slot: &Slot) -> Option<&'p Original> {
    neighbour
        .slots
        .iter()
        .find(|own| own.is_like(slot))?
        .original
        .as_ref()
}

fn leaves(node: &Node, at: &mut Vec<Step>, found: &mut Vec<(Vec<Step>, String)>) {
    if node.is_scalar() {
        found.push((at.clone(), node.text().to_owned()));
    }
    node.items().iter().for_each(|item| leaves(item, at, found));
    for (key, value) in node.entries() {
        at.push(Step::Key(key.text().into()));
        leaves(value, at, found);
        at.pop();
    }
}

impl<'a> Copier<'a> {
    pub fn new(snapshot: &'a Snapshot, layout: &'a Layout<'a>, request: &'a Request) -> Self {
        let components = Components::choose(snapshot, layout, request);
        let mut copier = Self {
            translator: Translator::new(snapshot, layout, request),
            voters: components.followers(snapshot, layout),
            typical: None,
            components,
            layout,
        };
        copier.typical = copier.most_typical();
        copier
    }

    /// The voter with the most fields that others share, and the fewest of its own.
    fn most_typical(&self) -> Option<&'a LayoutProposal<'a>> {
        if self.layout.is_named {
            return self.layout.voters.first();
        }
        let fields_of = |voter: &&LayoutProposal| {
            let mut found = Vec::new();
            let slots = self.layout.plan.slots.iter().filter(|own| {
                !matches!(
                    own.purpose,
                    Purpose::Values | Purpose::BlankValues | Purpose::Manifests
                )
            });
            for original in slots.filter_map(|slot| original_in(voter, slot)) {
                leaves(&self.translated(original), &mut Vec::new(), &mut found);
            }
            found
        };
        let fields = Vec::from_iter(self.voters.iter().map(fields_of));
        let mut counts: HashMap<_, usize> = HashMap::default();
        fields
            .iter()
            .flatten()
            .for_each(|own| *counts.entry(own).or_default() += 1);
        let score = |own: &[_]| {
            own.iter()
                .map(|field| {
                    if counts[field] * 2 > fields.len() {
                        1
                    } else {
                        -1
                    }
                })
                .sum::<isize>()
        };
        let best = fields
            .iter()
            .zip(&self.voters)
            .rev()
            .max_by_key(|(own, _)| score(own));
        best.map(|(_, voter)| *voter)
    }

    pub fn translated(&self, original: &Original) -> Node {
        self.translator.translated(original)
    }

    pub fn typical(&self, slot: &Slot) -> Option<&'a Original> {
        let typical = self.typical.and_then(|own| original_in(own, slot));
        typical.or_else(|| original_in(&self.layout.plan, slot))
    }

    /// A declaration above ours is the typical voter's, since its path, source and policy only work together.
    pub fn parent(&self, slot: &Slot) -> Option<Node> {
        let original = self.typical(slot)?;
        let (mut ours, namespace) = (self.translated(original), &original.renaming.namespace);
        let name = replaced(
            ours["metadata"]["name"].text(),
            &namespace.old,
            &namespace.new,
        );
        ours.set(&["metadata", "name"], Node::string(name));
        for key in ["dependsOn", "healthChecks", "ignoreDifferences"] {
            take(
                &mut ours,
                &self.ballot(slot, "").shared(&[]),
                &["spec", key],
            );
        }
        Some(ours)
    }

    /// The files that get the Helm values. A chart that a folder names reads `values.yaml` there, unless the voters show another way.
    pub fn values_files(&self, request: &Request) -> Vec<RepoPath> {
        let plan = &self.layout.plan;
        let mut files = Vec::from_iter(plan.all(&Purpose::Values).map(|own| own.path.clone()));
        let is_inline =
            |own: &&Original| own.content["helmCharts"].any_scalar(|key| key == "valuesInline");
        if matches!(plan.build, ObjectSource::Wrapper | ObjectSource::Inflated)
            && files.is_empty()
            && !request.values.is_empty()
            && let Some(main) = plan.main()
            && !self.originals(main).iter().any(is_inline)
        {
            files.push(main.path.parent().child("values.yaml"));
        }
        files
    }

    /// What each voter has in that place.
    pub fn originals(&self, slot: &Slot) -> Vec<&'a Original> {
        let kind = self.typical(slot).map(|own| own.document.kind());
        let all = self.voters.iter().filter_map(|own| original_in(own, slot));
        all.filter(|own| Some(own.document.kind()) == kind)
            .collect()
    }

    /// The same, also of the voters that chose other components.
    pub fn all_originals(&self, slot: &Slot) -> Vec<&'a Original> {
        self.layout
            .voters
            .iter()
            .filter_map(|own| original_in(own, slot))
            .collect()
    }

    /// The vote on a slot. Where the voters are too few, the other neighbours' objects of that kind count too.
    pub fn ballot(&self, slot: &Slot, kind: &str) -> Ballot {
        let is_of_that_kind = |own: &&Original| kind.is_empty() || own.document.kind() == kind;
        let mut originals = self.originals(slot);
        originals.retain(|own| is_of_that_kind(own));
        let follows_first = self.layout.is_named || originals.len() == 1;
        if originals.len() < 2 && !kind.is_empty() {
            let is_template = |own: &Original| own.document.template.is_some();
            let is_alike = |own: &&Original| {
                is_of_that_kind(own)
                    && is_template(own) == slot.original.as_ref().is_some_and(is_template)
            };
            let theirs = |other: &'a LayoutProposal<'a>| {
                other
                    .slots
                    .iter()
                    .filter(|own| own.purpose == slot.purpose)
                    .flat_map(|own| &own.original)
                    .find(is_alike)
            };
            originals.extend(self.layout.others.iter().filter_map(theirs));
        }
        // A source that ten releases share is still one example.
        let mut seen = foldhash::HashSet::default();
        originals.retain(|own| seen.insert(own.content.at));
        let first = self
            .layout
            .voters
            .first()
            .and_then(|own| original_in(own, slot));
        Ballot {
            all: originals.iter().map(|own| self.translated(own)).collect(),
            first: first
                .filter(is_of_that_kind)
                .map(|own| self.translated(own)),
            typical: self
                .typical(slot)
                .filter(is_of_that_kind)
                .map(|own| self.translated(own)),
            follows_first,
        }
    }
}
