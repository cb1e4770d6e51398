//! The objects of one kind that a new one learns from: the neighbours' own, or else any on the cluster.

use std::collections::BTreeSet;

use super::Blueprint;
use super::examples::words::holds;
use super::layout::LayoutProposal;
use super::neighbours::Neighbour;
use crate::failure::{Failure, Result};
use crate::flag::Flag;
use crate::kube::envsubst::is_unresolved;
use crate::kube::{Object, Origin};
use crate::learn::{self, Holes, VotingNode};
use crate::yaml::Node;

/// More objects than this teach nothing new.
const MOST_NEIGHBOUR_OBJECTS: usize = 64;

#[derive(Clone)]
pub struct NeighbourObject<'a> {
    /// The object as it reaches the cluster.
    pub built: Object,
    /// The object as it is written, without what is its own.
    pub written: Node,
    pub holes: Holes,
    pub neighbour: Option<&'a Neighbour<'a>>,
}

#[derive(Clone)]
pub struct NeighbourObjects<'a> {
    pub all: Vec<NeighbourObject<'a>>,
    target: &'a Holes,
    /// The neighbours that `--like` could still name.
    voters: Vec<&'a str>,
}

impl<'a> NeighbourObject<'a> {
    fn of(blueprint: &Blueprint<'a>, neighbour: &'a Neighbour<'a>, object: &'a Object) -> Self {
        let mut written = learn::without_identity(blueprint.written(object));
        // A label may repeat a name that no hole explains.
        let name = object.name();
        for (key, value) in object.node["metadata"]["labels"].entries() {
            if value.text() == name && !holds(name, &neighbour.holes.name) {
                written.remove(&["metadata", "labels", key.text()]);
            }
        }
        Self {
            built: object.clone(),
            written,
            holes: neighbour.holes.clone(),
            neighbour: Some(neighbour),
        }
    }
}

impl<'a> NeighbourObjects<'a> {
    /// The neighbour that `--like` names speaks alone.
    pub fn new(blueprint: &Blueprint<'a>, all: Vec<NeighbourObject<'a>>) -> Self {
        Self::among(blueprint, all).of_chosen()
    }

    fn among(blueprint: &Blueprint<'a>, all: Vec<NeighbourObject<'a>>) -> Self {
        let open = blueprint.layout.iter().filter(|own| !own.is_named);
        Self {
            all,
            target: blueprint.holes(),
            voters: open
                .flat_map(|own| &own.voters)
                .map(LayoutProposal::name)
                .collect(),
        }
    }

    /// Keeps those of the neighbour that `--like` names, if it has any.
    pub fn of_chosen(mut self) -> Self {
        self.prefer(|own| own.neighbour.is_some_and(|own| own.is_chosen));
        self
    }

    /// Keeps those of the layout's voters, if they have any.
    pub fn of_voters(mut self) -> Self {
        self.prefer(|neighbour_object| neighbour_object.neighbour.is_some_and(|own| own.is_voter));
        self
    }

    /// Asks for a neighbour to follow, or else for the flag, unless nearly all of those that have the field agree on it.
    pub fn refuse_split(
        &self,
        message: &str,
        flag: Flag,
        field: impl Fn(&NeighbourObject) -> Option<String>,
    ) -> Result<()> {
        let mut values = Vec::from_iter(self.all.iter().filter_map(&field));
        let usual = learn::most_common(&values);
        if learn::is_nearly_all(
            values.iter().filter(|own| Some(*own) == usual).count(),
            values.len(),
        ) {
            return Ok(());
        }
        let all = values.clone();
        values.sort();
        values.dedup();
        values
            .sort_by_key(|own| std::cmp::Reverse(all.iter().filter(|other| *other == own).count()));
        let example = |value: &String| {
            let mut having = self
                .all
                .iter()
                .filter(|own| field(own).as_ref() == Some(value));
            having
                .find(|own| self.voters.contains(&&*own.holes.name))
                .map(|own| own.holes.name.clone())
        };
        let choices = BTreeSet::from_iter(
            values
                .iter()
                .flat_map(|own| own.split(" and "))
                .filter(|own| !is_unresolved(own))
                .map(str::to_owned),
        );
        let listing = crate::text::listing(&choices);
        Err(
            match values
                .iter()
                .take(3)
                .map(example)
                .collect::<Option<Vec<_>>>()
            {
                Some(names) => {
                    let pairs = names
                        .iter()
                        .zip(&values)
                        .map(|(name, value)| format!("{name} ({value})"));
                    let help = format!(
                        "follow one with --like: {}; or choose with --{flag}",
                        crate::text::listing(pairs)
                    );
                    Failure::unusable(message, help).choose("like", names)
                }
                None => Failure::unusable(message, format!("choose with --{flag}: {listing}"))
                    .choose(flag.name(), choices.into_iter().collect()),
            },
        )
    }

    /// Takes one wanted object from each neighbour that has any. It prefers the one that is named
    /// after the neighbour.
    pub fn of_neighbours(blueprint: &Blueprint<'a>, wanted: impl Fn(&Object) -> bool) -> Self {
        let of = |neighbour: &'a Neighbour<'a>| {
            let own = neighbour.footprint.own().map(|member| member.object);
            own.filter(|object| wanted(object))
                .min_by_key(|object| object.name() != neighbour.holes.name)
        };
        let all = blueprint.neighbours.all.iter();
        let all = all.filter_map(|own| Some(NeighbourObject::of(blueprint, own, of(own)?)));
        Self::new(blueprint, all.collect())
    }

    /// What each neighbour uses, and may share with others. An object that many use is one example.
    pub fn used_by_neighbours(
        blueprint: &Blueprint<'a>,
        used: impl Fn(&'a Neighbour<'a>) -> Option<&'a Object>,
    ) -> Self {
        let mut seen = foldhash::HashSet::default();
        let mut neighbours = Vec::from_iter(&blueprint.neighbours.all);
        neighbours.sort_by_key(|own| (!own.is_chosen, !own.is_voter));
        let all = neighbours.into_iter().filter_map(|own| {
            let object = used(own).filter(|own| seen.insert(own.node.at))?;
            Some(NeighbourObject::of(blueprint, own, object))
        });
        Self::among(blueprint, all.collect())
    }

    /// Where no neighbour has one, those of the cluster count, and then those of the repository.
    pub fn nearest(blueprint: &Blueprint<'a>, wanted: impl Fn(&Object) -> bool) -> Self {
        let mut near = Self::new(blueprint, Vec::new());
        if blueprint
            .layout
            .and_then(|own| own.voters.first())
            .is_some_and(LayoutProposal::is_part_of_a_workload)
        {
            near = Self::beside_neighbours(blueprint, &wanted);
        }
        if near.all.is_empty() {
            near = Self::of_neighbours(blueprint, &wanted);
        }
        if !near.all.is_empty() {
            return near;
        }
        let model = blueprint.model;
        let own = blueprint.own_places();
        // What a workload has counts when adding to it, and not when its first command is repeated.
        let counts =
            |object: &Object| !blueprint.request.is_new() || !own.contains(&object.node.at);
        let mut found: Vec<_> = model
            .applied()
            .filter(|applied| {
                !matches!(applied.origin, Origin::Generated { .. })
                    && wanted(applied)
                    && counts(applied)
            })
            .collect();
        if found.iter().any(|applied| blueprint.is_on_cluster(applied)) {
            found.retain(|applied| blueprint.is_on_cluster(applied));
        }
        let mut seen = foldhash::HashSet::default();
        found.retain(|applied| seen.insert(applied.node.at));
        if found.is_empty() && blueprint.layout.is_some_and(|own| own.root().is_none()) {
            return Self::beside_neighbours(blueprint, wanted);
        }
        let all = found
            .iter()
            .take(MOST_NEIGHBOUR_OBJECTS)
            .map(|applied| NeighbourObject {
                built: applied.object.clone(),
                written: learn::without_identity(blueprint.written(applied.object)),
                holes: Holes {
                    name: applied.name().to_owned(),
                    namespace: model.id(applied).namespace.to_owned(),
                    ..Holes::default()
                },
                neighbour: None,
            });
        Self::new(blueprint, all.collect())
    }

    /// The files beside a neighbour's show what it has, where the model cannot read it or counts it with others.
    fn beside_neighbours(blueprint: &Blueprint<'a>, wanted: impl Fn(&Object) -> bool) -> Self {
        let of = |neighbour: &LayoutProposal| {
            let folder = neighbour.main()?.original.as_ref()?.document.path.parent();
            let files = blueprint.model.snapshot.files_under(&folder);
            let documents = files
                .iter()
                .filter(|own| own.path.is_yaml() && holds(own.path.as_str(), neighbour.name()))
                .flat_map(|own| own.documents());
            let built = documents
                .map(|own| Object::new(own.clone(), Origin::Manifest))
                .find(&wanted)?;
            Some(NeighbourObject {
                written: learn::without_identity(&built.node),
                holes: Holes {
                    name: neighbour.name().to_owned(),
                    namespace: neighbour.namespace.clone(),
                    ..Holes::default()
                },
                neighbour: None,
                built,
            })
        };
        let Some(layout) = blueprint.layout else {
            return Self::new(blueprint, Vec::new());
        };
        let named = layout
            .voters
            .first()
            .filter(|_| layout.is_named)
            .and_then(of);
        let mut found = Vec::from_iter(named);
        for group in [&layout.voters, &layout.others] {
            if found.is_empty() {
                found.extend(group.iter().filter_map(of));
            }
        }
        Self::new(blueprint, found)
    }

    /// Keeps only those that pass, if any does.
    pub fn prefer(&mut self, test: impl Fn(&NeighbourObject) -> bool) {
        if self.all.iter().any(&test) {
            self.all.retain(test);
        }
    }

    /// Whether they can show what is a convention: there are several, or the user chose the one.
    pub fn show_conventions(&self) -> bool {
        self.all.len() > 1 || self.is_chosen()
    }

    /// Whether they are those of the neighbour that `--like` names.
    pub fn is_chosen(&self) -> bool {
        let is_chosen = |neighbour_object: &NeighbourObject| {
            neighbour_object
                .neighbour
                .is_some_and(|neighbour| neighbour.is_chosen)
        };
        self.all.iter().any(is_chosen)
    }

    pub fn most(&self, does: impl Fn(&NeighbourObject) -> bool) -> bool {
        learn::most(self.all.iter().map(does)) == Some(true)
    }

    fn vote<T>(
        &self,
        value: impl Fn(&NeighbourObject) -> Node,
        count: fn(&[VotingNode], &Holes) -> T,
    ) -> T {
        let values: Vec<Node> = self.all.iter().map(value).collect();
        let examples: Vec<VotingNode> = values
            .iter()
            .zip(
                self.all
                    .iter()
                    .map(|neighbour_object| &neighbour_object.holes),
            )
            .collect();
        count(&examples, self.target)
    }

    /// The most frequent value, as the new workload would have it.
    pub fn usual(&self, value: impl Fn(&NeighbourObject) -> Node) -> Option<Node> {
        self.vote(value, learn::plurality)
    }

    pub fn usual_at(&self, keys: &[&str]) -> Option<Node> {
        self.usual(|neighbour_object| neighbour_object.written.dig(keys).clone())
    }

    /// The fields that most of them share. One alone shares all of its own.
    pub fn shared(&self, value: impl Fn(&NeighbourObject) -> Node) -> Node {
        self.vote(value, learn::consensus)
    }

    /// The same of whole objects, where there are several. One alone cannot show what is its own.
    pub fn shared_by_several(&self) -> Node {
        match self.all.len() {
            0 | 1 => Node::NULL,
            _ => self.shared(|own| own.written.clone()),
        }
    }

    /// A text that most of them make of their own names in the same way, such as the name of a file.
    pub fn conventional(
        &self,
        text: impl Fn(&NeighbourObject) -> Option<String>,
    ) -> Option<String> {
        let ours = |neighbour_object: &NeighbourObject| {
            Some(
                neighbour_object
                    .holes
                    .translate(&text(neighbour_object)?, self.target),
            )
        };
        learn::majority(&Vec::from_iter(self.all.iter().map(ours)))?
    }
}
