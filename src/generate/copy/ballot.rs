//! What the neighbours have in one place, and what they agree on.

use crate::generate::examples::words::{around, holds};
use crate::learn::{self, Holes, VotingNode};
use crate::model::ClusterName;
use crate::model::naming::ENVIRONMENTS;
use crate::yaml::Node;

#[derive(Default)]
pub struct Ballot {
    /// The documents, as we would have them.
    pub all: Vec<Node>,
    /// That of the voter who decides where it runs and what is deleted.
    pub first: Option<Node>,
    /// That of the most typical voter. Fields that only work together come from it.
    pub typical: Option<Node>,
    /// The first was named, or is the only voter. Its conventional fields then count.
    pub follows_first: bool,
}

fn counted<'n, T>(
    nodes: impl Iterator<Item = &'n Node>,
    count: fn(&[VotingNode], &Holes) -> T,
) -> T {
    let none = Holes::default();
    count(&Vec::from_iter(nodes.map(|node| (node, &none))), &none)
}

impl Ballot {
    /// The ballot on a part of each document.
    pub fn on(&self, part: impl Fn(&Node) -> Option<&Node>) -> Self {
        Self {
            all: self.all.iter().filter_map(&part).cloned().collect(),
            first: self.first.as_ref().and_then(&part).cloned(),
            typical: self.typical.as_ref().and_then(&part).cloned(),
            follows_first: self.follows_first,
        }
    }

    fn alone(&self) -> Option<&Node> {
        let only = self.all.first().filter(|_| self.all.len() == 1);
        self.first.as_ref().filter(|_| self.follows_first).or(only)
    }

    /// The fields that most share. One example cannot show what is a convention and what is its
    /// own, so from it only the `conventional` ones are taken.
    pub fn shared(&self, conventional: &[&[&str]]) -> Node {
        let mut shared = match self.all.len() {
            0 | 1 => Node::NULL,
            _ => counted(self.all.iter(), learn::consensus),
        };
        if let Some(alone) = self.alone() {
            conventional
                .iter()
                .for_each(|keys| take(&mut shared, alone, keys));
        }
        shared
    }

    /// The items of a list that nearly all have. Each of them changes how a workload behaves.
    pub fn of_nearly_all(&self, keys: &[&str]) -> Node {
        let has_enough_votes = |item: &Node| {
            self.all
                .iter()
                .filter(|own| own.dig(keys).items().iter().any(|other| other.same(item)))
                .count()
        };
        let shared = self.shared(&[]);
        Node::list(
            shared
                .dig(keys)
                .items()
                .iter()
                .filter(|own| learn::is_nearly_all(has_enough_votes(own), self.all.len()))
                .cloned(),
        )
    }

    /// Every field that most have, for lines whose meaning is not known.
    pub fn whole(&self) -> Node {
        counted(self.all.iter(), learn::consensus_with_ties)
    }

    /// The most frequent value of a field that has to have one.
    pub fn usual(&self, keys: &[&str]) -> Option<Node> {
        let alone = self
            .alone()
            .map(|own| own.dig(keys))
            .filter(|own| !own.is_null());
        alone
            .cloned()
            .or_else(|| counted(self.all.iter().map(|own| own.dig(keys)), learn::plurality))
    }

    pub fn most(&self, does: impl Fn(&Node) -> bool) -> Option<bool> {
        self.alone()
            .map(&does)
            .or_else(|| learn::most(self.all.iter().map(&does)))
    }

    pub fn most_have(&self, keys: &[&str]) -> Option<bool> {
        self.most(|own| !own.dig(keys).is_null())
    }

    /// The usual value of a field that most have.
    pub fn if_most_have(&self, keys: &[&str]) -> Option<Node> {
        self.usual(keys)
            .filter(|_| self.most_have(keys) == Some(true))
    }

    /// A name that most make of their workload's, as `shop-app`. One voter alone may only add where it runs, as in `shop-prod`.
    pub fn name(&self, keys: &[&str], workload: &str, cluster: &ClusterName) -> Option<Node> {
        let is_a_place = |word: &str| {
            word.is_empty() || ENVIRONMENTS.contains(&word) || holds(&cluster.full, word)
        };
        let adds_only_a_place = |own: &&Node| {
            around(own.text(), workload).is_some_and(|(before, after)| {
                before
                    .split('-')
                    .chain(after.split('-'))
                    .all(|own| is_a_place(own) && !holds(workload, own))
            })
        };
        let of_first = self
            .alone()
            .map(|own| own.dig(keys))
            .filter(adds_only_a_place);
        let of_most = || counted(self.all.iter().map(|own| own.dig(keys)), learn::consensus);
        Some(of_first.cloned().unwrap_or_else(of_most)).filter(|own| holds(own.text(), workload))
    }

    /// The typical voter's value, or else the usual one.
    pub fn of_typical(&self, keys: &[&str]) -> Option<Node> {
        let own = self
            .typical
            .as_ref()
            .map(|own| own.dig(keys))
            .filter(|own| !own.is_null());
        own.cloned().or_else(|| self.usual(keys))
    }
}

/// Gives `document` the field as `other` has it, or takes it out.
pub fn take(document: &mut Node, other: &Node, keys: &[&str]) {
    match other.dig(keys) {
        value if value.is_null() => document.remove(keys),
        value => document.set(keys, value.clone()),
    }
}
