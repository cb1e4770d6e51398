//! The `postBuild` of a new Kustomization.

use crate::flag::Flag;
use crate::generate::Blueprint;
use crate::generate::copy::components::variables_in;
use crate::generate::copy::{Ballot, Copier, take};
use crate::generate::examples::words::holds;
use crate::generate::neighbour_objects::NeighbourObjects;
use crate::generate::neighbours::Neighbour;
use crate::generate::nodes::filled;
use crate::generate::outputs::Outputs;
use crate::generate::writing_context::WritingContext;
use crate::learn::is_nearly_all;
use crate::yaml::{Node, Place, Step, replaced};

/// The value of a variable that few neighbours set, if several do and nearly all of them alike.
fn agreed_value(blueprint: &Blueprint, keys: &[&str]) -> Option<Node> {
    let theirs = NeighbourObjects::used_by_neighbours(blueprint, |neighbour| {
        Some(&neighbour.owner.declaration).filter(|own| !blueprint.written(own).dig(keys).is_null())
    });
    let usual = theirs.usual_at(keys)?;
    let support = theirs
        .all
        .iter()
        .filter(|own| own.written.dig(keys).same(&usual))
        .count();
    (support > 1 && is_nearly_all(support, theirs.all.len())).then_some(usual)
}

/// Gives it the variables that its files and components read, and takes out those of components that it lacks.
pub fn settle<'a>(
    writing: &WritingContext<'a>,
    copier: &Copier,
    ballot: &Ballot,
    shared: &mut Node,
    out: &Outputs,
) {
    let (blueprint, keys) = (writing.blueprint, ["spec", "postBuild", "substitute"]);
    // Values that go into a file reach the cluster through a ConfigMap, which is substituted too.
    let values = blueprint.request.values.tree();
    let given = blueprint.given_objects();
    let ours = out
        .documents()
        .chain(given.iter().map(|own| &own.node))
        .chain([values]);
    let read: Vec<String> = ours.flat_map(variables_in).collect();
    for name in shared
        .dig(&keys)
        .clone()
        .keys()
        .filter(|own| copier.components.is_idle(own) && !read.iter().any(|read| read == own))
    {
        shared.remove(&[&keys[..], &[name]].concat());
    }
    // A variable with a default is set only where most voters agree on its value.
    for name in copier
        .components
        .chosen()
        .flat_map(|own| &own.required)
        .chain(&read)
    {
        let way = [&keys[..], &[name.as_str()]].concat();
        let usual = ballot
            .if_most_have(&way)
            .or_else(|| agreed_value(blueprint, &way));
        usual.into_iter().for_each(|value| shared.set(&way, value));
    }
    if let Some((claim, size)) = copier
        .components
        .of_claim()
        .and_then(|own| own.claim.as_ref())
        .zip(blueprint.request.answers.one(Flag::Pvc))
    {
        for name in variables_in(claim.dig(&["spec", "resources"])) {
            shared.set(&[&keys[..], &[name.as_str()]].concat(), Node::string(size));
        }
    }
    // A variable comes with the `postBuild` of a neighbour that has it.
    let from = ["spec", "postBuild", "substituteFrom"];
    let defines = |own: &&Neighbour| read.iter().any(|name| own.owner.uses_of_variable(name) > 0);
    let mut users = blueprint.neighbours.all.iter().filter(defines);
    let sources_of =
        |own: &'a Neighbour| blueprint.written(&own.owner.declaration).dig(&from).items();
    // A source that one neighbour has to itself holds that neighbour's values.
    let is_for_anyone = |source: &&Node, user: &Neighbour| {
        let has_it = |other: &&'a Neighbour| sources_of(other).iter().any(|own| own.same(source));
        let name = source["name"].text();
        blueprint.neighbours.all.iter().filter(has_it).count() > 1
            || !holds(name, &user.holes.name)
                && !user.footprint.own().any(|own| own.object.name() == name)
    };
    let theirs = users.find_map(|user| {
        filled(&Node::list(
            sources_of(user)
                .iter()
                .filter(|own| is_for_anyone(own, user))
                .cloned(),
        ))
    });
    if let Some(theirs) = theirs.filter(|_| {
        shared.dig(&from).is_empty()
            && read
                .iter()
                .any(|name| shared.dig(&keys).get(name).is_none())
    }) {
        shared.set(
            &from,
            Node::list(
                theirs
                    .items()
                    .iter()
                    .map(|own| own.relocated(Place::NOWHERE)),
            ),
        );
    }
    // A source with our name is a file of the neighbours' that we lack.
    let is_there = |own: &&Node| {
        !holds(own["name"].text(), &blueprint.request.name) || own["optional"].is_true()
    };
    let sources = Node::list(shared.dig(&from).items().iter().filter(is_there).cloned());
    take(
        shared,
        &replaced(
            &Node::NULL,
            &Step::keys(&from),
            filled(&sources).unwrap_or_default(),
        ),
        &from,
    );
    for empty in [&keys[..], &keys[..2]] {
        if shared.dig(empty).is_empty() {
            shared.remove(empty);
        }
    }
}
