//! `--with`: a copy of an object that the neighbours have.

use itertools::Itertools;

use super::route::{host_in_values, with_host};
use super::{addresses, conventions};
use crate::failure::{Failure, Result};
use crate::flag::Flag;
use crate::generate::examples::words::replaced;
use crate::generate::layout::reach::find;
use crate::generate::neighbour_objects::{NeighbourObject, NeighbourObjects};
use crate::generate::neighbours::Neighbour;
use crate::generate::outputs::Outputs;
use crate::generate::writing_context::WritingContext;
use crate::generate::{Blueprint, Neighbours};
use crate::kube::{Object, route};
use crate::learn::{self, most_common};
use crate::model::footprint::{Footprint, Function, as_written};
use crate::model::parts::PARTS;
use crate::model::request::Exposure;
use crate::template::Rendered;
use crate::text;
use crate::yaml::{Comments, Node, Printer};

/// The flag for a kind that is made, and never copied.
fn own_flag(kind: &str) -> Option<&'static str> {
    match kind {
        "Secret" | "SealedSecret" | "SopsSecret" => Some("--secret KEY"),
        "Namespace" => Some("--own-namespace"),
        _ => Exposure::of_kind(kind).map(|_| "--host HOSTNAME"),
    }
}

/// The best way to add an object of that kind.
fn flag_for(kind: &str) -> String {
    let of_part = || {
        let key = PARTS
            .iter()
            .find(|part| part.kind == kind)?
            .asked_by
            .first()?;
        Some(format!("--{} {}", key.flag, key.value_name))
    };
    match kind {
        "ExternalSecret" => "--secret-ref KEY=PATH".into(),
        _ => own_flag(kind)
            .map(str::to_owned)
            .or_else(of_part)
            .unwrap_or_else(|| format!("--with {kind}")),
    }
}

fn kinds_of<'a>(neighbour: &Neighbour<'a>) -> Vec<&'a str> {
    let companions = neighbour
        .footprint
        .own()
        .filter(|member| member.function == Function::Companion);
    let kinds = companions.map(|member| member.object.kind());
    kinds
        .filter(|kind| text::is_word(kind))
        .sorted()
        .dedup()
        .collect()
}

/// The kinds that most of the followed neighbours have. What a chart of their own renders is its business.
fn usual_kinds<'a>(neighbours: &Neighbours<'a>) -> Vec<&'a str> {
    let has_own_chart = |own: &Neighbour| {
        own.release.is_none()
            && own
                .owner
                .sources
                .iter()
                .any(|own| matches!(own.form, crate::model::Form::LocalChart))
    };
    let group = Vec::from_iter(neighbours.group().filter(|own| !has_own_chart(own)));
    let theirs: Vec<Vec<&str>> = group.iter().map(|neighbour| kinds_of(neighbour)).collect();
    let mut kinds = theirs
        .iter()
        .flatten()
        .copied()
        .sorted()
        .dedup()
        .collect_vec();
    kinds.retain(|kind| {
        let has_that_kind = |neighbour: &Neighbour<'a>| Some(kinds_of(neighbour).contains(kind));
        let is_convention = group.len() > 1 || neighbours.like().is_some();
        *kind != "Namespace"
            && is_convention
            && neighbours.most(group.iter().copied(), has_that_kind) == Some(true)
    });
    kinds
}

/// Whether most neighbours have the part that this flag adds, as an object or in their values.
pub fn most_have(neighbours: &Neighbours, flag: Flag) -> bool {
    let has_that_part = |neighbour: &Neighbour| {
        let values = neighbour
            .release
            .map(|own| own.values.merged())
            .unwrap_or_default();
        let has = |is_wanted: &dyn Fn(&Object) -> bool| {
            neighbour.footprint.own().any(|own| is_wanted(own.object))
        };
        Some(match flag {
            Flag::Pvc => {
                has(&|own| own.kind() == "PersistentVolumeClaim")
                    || find(&values, &["existingClaim"]).is_some()
            }
            Flag::Host => {
                has(&|own| Exposure::of_kind(own.kind()).is_some())
                    || host_in_values(&values).is_some()
            }
            Flag::Secret => has(&|own| own.kind().ends_with("Secret")),
            // The Namespace is added wherever it is needed, and a tunnel is a route.
            Flag::OwnNamespace | Flag::Tunnel => false,
            _ => has(&|own| {
                PARTS
                    .iter()
                    .any(|part| part.flag() == flag && part.kind == own.kind())
            }),
        })
    };
    neighbours.most(&neighbours.all, has_that_part) == Some(true)
}

/// The usual kinds that only `--with` adds.
pub fn on_offer<'a>(neighbours: &Neighbours<'a>) -> Vec<&'a str> {
    let mut kinds = usual_kinds(neighbours);
    kinds.retain(|kind| flag_for(kind).starts_with("--with"));
    kinds
}

pub(in crate::generate) fn name_lacking(writing: &WritingContext, out: &mut Outputs) {
    let blueprint = writing.blueprint;
    if !blueprint.request.is_new() || writing.unreachable.is_some() {
        return;
    }
    let given = blueprint.given_objects();
    let has = |kind: &str| {
        let mut ours = out
            .documents()
            .chain(given.iter().map(|object| &object.node));
        ours.any(|document| flag_for(document["kind"].text()) == flag_for(kind))
    };
    let lacking = usual_kinds(blueprint.neighbours)
        .into_iter()
        .filter(|kind| {
            !has(kind)
                && !writing
                    .copier
                    .iter()
                    .flat_map(|own| &own.components.all)
                    .any(|own| own.kinds.contains(*kind))
        });
    let offers: Vec<String> = lacking
        .map(|kind| format!("{kind} ({})", flag_for(kind)))
        .collect();
    let (have, as_they_do) = match blueprint.neighbours.like() {
        Some(like) => (
            format!("{} also has", like.holes.name),
            format!("as {} does", like.holes.name),
        ),
        None => (
            "most neighbours also have".into(),
            "as its neighbours do".into(),
        ),
    };
    for component in writing.copier.iter().flat_map(|own| &own.components.all) {
        let name = component.folder.name();
        if component.is_chosen
            && !component.required.is_empty()
            && blueprint.engine() == crate::model::EngineKind::Argo
        {
            out.todo.push(format!(
                "the component {} reads {}: give them values the way that its other users do",
                component.folder,
                text::listing(&component.required)
            ));
        }
        match (component.is_chosen, component.is_usual) {
            (true, _) => out.notes.push(format!(
                "it has the component {}, {as_they_do}; --without {name} leaves it out",
                component.folder
            )),
            (false, true) => out.notes.push(format!(
                "{have} the component {} (--with {name})",
                component.folder
            )),
            _ => {}
        }
    }
    if !offers.is_empty() {
        out.notes.push(format!(
            "{have} these, which --amend can add: {}",
            offers.join(", ")
        ));
    }
}

fn unknown(neighbours: &Neighbours, wanted: &str) -> Failure {
    let kinds = neighbours.all.iter().flat_map(kinds_of);
    let kinds = kinds
        .filter(|kind| own_flag(kind).is_none())
        .sorted()
        .dedup()
        .collect_vec();
    let otherwise = if kinds.is_empty() {
        "write it by hand, or put it into a team template".to_owned()
    } else {
        format!("they have {}", text::listing(&kinds))
    };
    let help = text::suggest(wanted, kinds.iter().copied(), &otherwise);
    Failure::unusable(
        format!(
            "--with: no neighbour has a kind or a file named `{}`",
            wanted.escape_debug()
        ),
        help,
    )
    .choose("with", kinds.into_iter().map(str::to_owned).collect())
}

/// The object with its cluster's patches, but without what kustomize adds to its metadata or Flux fills in.
fn as_patched(blueprint: &Blueprint, neighbour_object: &NeighbourObject, object: &Object) -> Node {
    let mut before = neighbour_object
        .neighbour
        .iter()
        .flat_map(|own| &own.owner.before_substitution);
    let mut patched = before
        .find(|own| own.node.at == object.node.at)
        .unwrap_or(object)
        .node
        .clone();
    patched.set(&["metadata"], blueprint.written(object)["metadata"].clone());
    patched
}

/// Refuses the kinds that have a flag of their own, or that would be a second workload.
fn copyable(document: &Node) -> Result<Object> {
    let kind = document["kind"].text();
    if let Some(flag) = own_flag(kind) {
        return Err(Failure::unusable(
            format!("--with does not copy a {kind}"),
            format!("give {flag}"),
        ));
    }
    let object = Object::new(document.clone(), crate::kube::Origin::Manifest);
    if object.serves() || crate::engine::flux::is_helm_release(&object) {
        return Err(Failure::unusable(
            format!("--with does not copy a {kind}"),
            "give the workload a source, such as --image",
        ));
    }
    Ok(object)
}

/// Gives a copied document a name and a namespace that are the new workload's.
fn give_identity(
    writing: &WritingContext,
    all: &[NeighbourObject],
    example: &NeighbourObject,
    document: &mut Node,
) -> Result<()> {
    let request = writing.blueprint.request;
    let object = copyable(document)?;
    // A name that is not made of the neighbour's would collide with it, or mislead.
    if !object.name().contains(&*request.name)
        && !all.iter().all(|other| {
            other.built.name() == object.name() && other.holes.namespace != *request.namespace
        })
    {
        let name = format!("{}-{}", request.name, object.name());
        document.set(&["metadata", "name"], Node::string(name));
    }
    if object.namespace().is_none()
        && !writing.own_folder.omits_namespace
        && example.built.namespace().is_some()
    {
        document.set(&["metadata", "namespace"], Node::string(&request.namespace));
    }
    Ok(())
}

/// A certificate or a probe names the neighbour's hostname, which need not be made of its name.
fn with_our_host(
    blueprint: &Blueprint,
    example: &NeighbourObject,
    copy: &Node,
    out: &Outputs,
) -> Node {
    let first_host = |route: &Node| route::hosts(route).first().map(|own| (*own).to_owned());
    let of_footprint = |footprint: &Footprint| {
        footprint
            .own()
            .find_map(|own| first_host(as_written(blueprint.model.snapshot, own.object)))
    };
    let theirs = example
        .neighbour
        .and_then(|own| of_footprint(&own.footprint));
    let ours = out
        .documents()
        .find_map(first_host)
        .or_else(|| of_footprint(&blueprint.footprint()?));
    match theirs.zip(ours) {
        Some((theirs, ours)) => with_host(
            copy,
            &example.holes.translate(&theirs, blueprint.holes()),
            &ours,
        ),
        None => copy.clone(),
    }
}

/// A policy that is voted on field by field could allow what nobody does, so one neighbour's is copied whole.
fn copy(writing: &WritingContext, wanted: &str, out: &mut Outputs) -> Result<()> {
    let (blueprint, neighbours) = (writing.blueprint, writing.blueprint.neighbours);
    let is_in_file = |object: &Object| {
        let path = neighbours.path_of(object);
        path.name() == wanted || path.as_str() == wanted
    };
    let is_wanted =
        |object: &Object| object.kind().eq_ignore_ascii_case(wanted) || is_in_file(object);
    let mut neighbour_objects = NeighbourObjects::of_neighbours(blueprint, is_wanted);
    let objects_of = |neighbour_object: &NeighbourObject| -> Vec<Object> {
        let own = neighbour_object
            .neighbour
            .iter()
            .flat_map(|neighbour| neighbour.footprint.own());
        let objects = own.map(|member| member.object);
        objects
            .filter(|object| is_in_file(object) || object.node.at == neighbour_object.built.node.at)
            .cloned()
            .collect()
    };
    let taken = |own: &NeighbourObject| {
        objects_of(own)
            .iter()
            .find_map(|object| addresses::refusal(neighbours, own, object))
    };
    neighbour_objects.prefer(|own| taken(own).is_none());
    if let Some(failure) = neighbour_objects.all.iter().find_map(taken) {
        return Err(failure);
    }
    let ours = |neighbour_object: &NeighbourObject| {
        let objects = objects_of(neighbour_object).into_iter();
        let written = objects.map(|object| {
            learn::without_identity(&as_patched(blueprint, neighbour_object, &object))
        });
        Node::list(written.map(|document| {
            neighbour_object
                .holes
                .translate_tree(&document, blueprint.holes())
        }))
    };
    let spelled =
        |neighbour_object: &NeighbourObject| Printer::inline(&ours(neighbour_object), true);
    let usual = most_common(neighbour_objects.all.iter().map(spelled));
    let Some(example) = neighbour_objects
        .all
        .iter()
        .find(|neighbour_object| Some(spelled(neighbour_object)) == usual)
    else {
        return Err(unknown(neighbours, wanted));
    };
    let mut documents = with_our_host(blueprint, example, &ours(example), out)
        .items()
        .to_vec();
    for document in &mut documents {
        give_identity(writing, &neighbour_objects.all, example, document)?;
    }
    let mut comments = Comments::default();
    for (document, object) in documents.iter_mut().zip(objects_of(example)) {
        let rename = |text: &str| replaced(text, &example.holes.name, &blueprint.request.name);
        let (placed, markers) = learn::with_markers(
            blueprint.model.snapshot,
            blueprint.written(&object),
            document,
            rename,
        );
        *document = placed;
        comments.extend(&markers);
    }
    let theirs = neighbours.path_of(&example.built);
    let usual_name = if is_in_file(&example.built) {
        example.holes.translate(theirs.name(), blueprint.holes())
    } else {
        format!("{}.yaml", example.built.kind().to_lowercase())
    };
    let file_target = conventions::file_target(
        writing,
        &neighbour_objects,
        example.built.kind(),
        &usual_name,
    );
    out.todo.push(format!(
        "{} is a copy from {theirs}: check its ports, selectors and addresses",
        file_target.path
    ));
    writing.add_of_any_kind(
        file_target,
        Rendered {
            documents,
            comments,
        },
        out,
    );
    Ok(())
}

pub(in crate::generate) fn add(writing: &WritingContext, out: &mut Outputs) -> Result<()> {
    let mut wanted = writing.blueprint.request.answers.all(Flag::With).to_vec();
    let mut seen = foldhash::HashSet::default();
    let components = writing.copier.iter().flat_map(|own| &own.components.all);
    let is_a_component = |word: &str| {
        word == Flag::DependsOn.name() || components.clone().any(|own| own.answers_to(word))
    };
    if let Some(word) = writing
        .blueprint
        .request
        .answers
        .all(Flag::Without)
        .iter()
        .find(|own| !is_a_component(own) && writing.copier.is_some())
    {
        let names = Vec::from_iter(
            components
                .clone()
                .map(|own| own.folder.name().to_owned())
                .chain([Flag::DependsOn.to_string()]),
        );
        let message = format!(
            "--without: the neighbours have no component `{}`",
            word.escape_debug()
        );
        return Err(
            Failure::unusable(message, format!("choose from {}", text::listing(&names)))
                .choose("without", names),
        );
    }
    wanted.retain(|name| seen.insert(name.to_lowercase()) && !is_a_component(name));
    wanted.iter().try_for_each(|name| copy(writing, name, out))
}
