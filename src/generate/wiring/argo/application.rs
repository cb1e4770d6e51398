//! The Application or the ApplicationSet that a workload has to itself.

use itertools::Itertools;

use super::{permissions, sources};
use crate::engine::argo::{CREATE_NAMESPACE, IN_CLUSTER, NAMESPACE, SKIP_DRY_RUN, has_sync_option};
use crate::failure::Result;
use crate::generate::copy::{Ballot, Copier, take};
use crate::generate::examples::actions::{is_computed, shown};
use crate::generate::examples::spec_keys;
use crate::generate::layout::{Purpose, Slot};
use crate::generate::nodes::{complete, fields, filled, text};
use crate::generate::outputs::{OutputItem, Outputs};
use crate::generate::privileges::drop_privileged_level;
use crate::generate::writing_context::{NamespaceMaker, WritingContext};
use crate::model::switches::SYNC_WAVE;
use crate::template::Rendered;
use crate::yaml::{Node, Printer};

const WAVE: [&str; 3] = ["metadata", "annotations", SYNC_WAVE];
const BUILT_IN_SYNC_POLICY: &str = "{automated: {prune: true, selfHeal: true}, syncOptions: [CreateNamespace=true], \
    retry: {limit: 5, backoff: {duration: 30s, maxDuration: 5m, factor: 2}}}";

fn set_sync_option(sync_policy: &mut Node, option: &str, on: bool) {
    if has_sync_option(sync_policy, option) != on {
        let others = sync_policy["syncOptions"]
            .items()
            .iter()
            .filter(|set| set.text() != option);
        let options = Node::list(others.cloned().chain(on.then(|| Node::string(option))));
        take(
            sync_policy,
            &fields([("syncOptions", filled(&options))]),
            &["syncOptions"],
        );
    }
}

fn ballot_on(copier: &Copier, slot: &Slot) -> Ballot {
    copier.ballot(
        slot,
        slot.original
            .as_ref()
            .map_or("Application", |own| own.document.kind()),
    )
}

fn specs_of(ballot: &Ballot) -> Ballot {
    ballot.on(|own| Some(own.dig(spec_keys(own))))
}

/// What most share. The voter that decides has the last word on what is deleted.
fn sync_policy(specs: &Ballot) -> Node {
    if specs.all.is_empty() {
        return Node::string(BUILT_IN_SYNC_POLICY)
            .embedded()
            .unwrap_or_default()
            .pop()
            .unwrap_or_default();
    }
    let mut policy = specs.shared(&[&["syncPolicy"]])["syncPolicy"].clone();
    if let Some(first) = specs.first.as_ref().map(|own| &own["syncPolicy"]) {
        if first["automated"]["prune"].is_true() != policy["automated"]["prune"].is_true() {
            take(&mut policy, first, &["automated"]);
        }
        set_sync_option(
            &mut policy,
            "Replace=true",
            has_sync_option(first, "Replace=true"),
        );
    }
    if specs.all.len() < 2 {
        policy.remove(&["managedNamespaceMetadata"]);
    }
    policy
}

fn project(writing: &WritingContext, specs: &Ballot) -> Node {
    let given = writing.blueprint.request.project.as_ref().and_then(text);
    let first = specs.first.as_ref().and_then(|own| filled(&own["project"]));
    given
        .or(first)
        .or_else(|| specs.usual(&["project"]))
        .unwrap_or_else(|| Node::string("default"))
}

fn wave(writing: &WritingContext, ballot: &Ballot) -> Option<Node> {
    let usual = if ballot.all.is_empty() {
        text("1")
    } else {
        filled(ballot.shared(&[&WAVE]).dig(&WAVE))
    };
    writing.blueprint.request.wave.map(Node::literal).or(usual)
}

/// Tells the context and the templates what the Application will say.
pub fn prepare(writing: &mut WritingContext) {
    let Some((copier, slot)) = writing
        .copier
        .as_ref()
        .and_then(|own| Some((own, own.layout.plan.first(Purpose::Declaration)?)))
    else {
        return;
    };
    let ballot = ballot_on(copier, slot);
    let specs = specs_of(&ballot);
    let (project, wave) = (project(writing, &specs), wave(writing, &ballot));
    if has_sync_option(&sync_policy(&specs), CREATE_NAMESPACE)
        && writing.namespace_maker == NamespaceMaker::OnRequest
    {
        writing.namespace_maker = NamespaceMaker::Another;
    }
    // The root applies such parts in wave 0, and would wait for ever for a namespace that a later wave makes.
    let is_late = wave
        .as_ref()
        .is_some_and(|own| own.text().parse().is_ok_and(|wave: i64| wave > 0));
    if is_late && writing.own_folder.is_applied_by_root && writing.blueprint.request.has_parts() {
        writing.namespace_maker = NamespaceMaker::Nobody;
    }
    writing.variables.set(&["project"], project);
    writing.variables.set(&["wave"], wave.unwrap_or_default());
}

/// The cluster as the voters address it. A neighbour that only stands in has another.
fn destination(writing: &WritingContext, slot: &Slot, specs: &Ballot) -> Node {
    let (model, request) = (writing.blueprint.model, writing.blueprint.request);
    let address = |spec: &Node| {
        filled(&fields(
            ["server", "name"].map(|key| (key, filled(&spec["destination"][key]))),
        ))
    };
    let is_native = slot
        .original
        .as_ref()
        .is_some_and(|own| !own.renaming.stands_in());
    let voted = specs
        .typical
        .as_ref()
        .and_then(address)
        .filter(|own| is_native || own.any_scalar(is_computed));
    let mut there = model
        .workloads
        .iter()
        .filter(|own| slot.clusters.contains(model.cluster_of(own)));
    let known = voted.or_else(|| there.find_map(|own| address(model[own.owner].spec())));
    let mut destination = known.unwrap_or_else(|| fields([("server", text(IN_CLUSTER))]));
    let computed = specs
        .if_most_have(&["destination", "namespace"])
        .filter(|own| is_computed(own.text()));
    let namespace = computed.filter(|_| {
        request.namespace == request.name
            || slot
                .original
                .as_ref()
                .is_some_and(|own| own.document.kind() == "ApplicationSet")
    });
    destination.set(
        &["namespace"],
        namespace.unwrap_or_else(|| Node::string(&request.namespace)),
    );
    destination
}

/// The fields that the voters share, beyond those that are settled one by one.
fn shared(ballot: &Ballot, specs: &Ballot, keys: &[&str]) -> Node {
    let mut shared = ballot.shared(&[&["spec", "revisionHistoryLimit"]]);
    if let Some(first) = ballot
        .first
        .as_ref()
        .or(ballot.all.first().filter(|_| ballot.all.len() == 1))
    {
        take(&mut shared, first, &["metadata", "finalizers"]);
    }
    for key in [
        "source",
        "sources",
        "destination",
        "project",
        "syncPolicy",
        "info",
    ] {
        shared.remove(&[keys, &[key]].concat());
    }
    let ignored =
        filled(&specs.of_nearly_all(&["ignoreDifferences"])).filter(|_| specs.all.len() > 2);
    let way = [keys, &["ignoreDifferences"]].concat();
    shared.remove(&way);
    ignored.into_iter().for_each(|own| shared.set(&way, own));
    shared.remove(&WAVE);
    shared
}

/// An ApplicationSet's generators and its template's parameters belong together, so they are one voter's.
fn as_set(ballot: &Ballot, mut set: Node, spec: &Node) -> Node {
    let together: [&[&str]; 7] = [
        &["apiVersion"],
        &["kind"],
        &["metadata", "namespace"],
        &["spec", "goTemplate"],
        &["spec", "goTemplateOptions"],
        &["spec", "generators"],
        &["spec", "template", "metadata", "name"],
    ];
    for keys in together {
        ballot
            .typical
            .iter()
            .for_each(|typical| take(&mut set, typical, keys));
    }
    let mut whole = spec.clone();
    complete(&mut whole, set.dig(&["spec", "template", "spec"]));
    set.set(&["spec", "template", "spec"], whole);
    set
}

/// The namespace that the Application itself stands in, if it is to be written.
fn own_namespace(root: &crate::model::Reconciler, ballot: &Ballot) -> Option<Node> {
    let of_root = root
        .namespace
        .as_deref()
        .filter(|_| root.existence == crate::model::Existence::Declared);
    match ballot.all.is_empty() {
        true => text(
            root.declaration
                .namespace()
                .or(of_root)
                .unwrap_or(NAMESPACE),
        ),
        false => ballot.if_most_have(&["metadata", "namespace"]),
    }
}

pub fn add(
    writing: &WritingContext,
    copier: &Copier,
    slot: &Slot,
    out: &mut Outputs,
) -> Result<()> {
    let (blueprint, request) = (writing.blueprint, writing.blueprint.request);
    let ballot = ballot_on(copier, slot);
    let specs = specs_of(&ballot);
    let sources = sources::all(writing, copier.layout, &specs, out)?;
    let mut sync_policy = sync_policy(&specs);
    const LABELS: [&str; 2] = ["managedNamespaceMetadata", "labels"];
    drop_privileged_level(&mut sync_policy, &LABELS, out);
    for empty in [&LABELS[..], &LABELS[..1]] {
        if sync_policy.dig(empty).is_empty() {
            sync_policy.remove(empty);
        }
    }
    if out.needs.creates_namespace {
        set_sync_option(&mut sync_policy, CREATE_NAMESPACE, true);
    }
    let has_custom_resources = !out.needs.crds.is_empty() && !writing.own_folder.is_applied_by_root;
    if has_custom_resources || specs.all.len() < 3 {
        set_sync_option(&mut sync_policy, SKIP_DRY_RUN, has_custom_resources);
    }
    let alone = specs.on(|own| Some(own).filter(|own| own["sources"].items().len() < 2));
    let is_singular = alone
        .most(|own| own["sources"].is_empty())
        .unwrap_or(request.package().is_none());
    let only_source = sources
        .first()
        .filter(|_| sources.len() == 1 && is_singular)
        .cloned();
    let (project, destination) = (project(writing, &specs), destination(writing, slot, &specs));
    let from = if ballot.all.is_empty() {
        "the built-in values"
    } else {
        "the neighbours"
    };
    for (what, value) in [
        ("project", &project),
        ("destination", &destination),
        ("sync policy", &sync_policy),
    ] {
        out.infer(what, shown(&Printer::inline(value, false)), from);
    }
    let wave = wave(writing, &ballot);
    if wave.is_none() && ballot.most_have(&WAVE) == Some(true) {
        let waves = ballot
            .all
            .iter()
            .filter_map(|own| own.dig(&WAVE).text().parse::<i64>().ok());
        if let Some((first, last)) = waves.minmax().into_option() {
            out.notes.push(format!("it has no sync wave, since the neighbours' differ, from {first} to {last}; --wave gives it one"));
        }
    }
    let keys = ballot.typical.as_ref().map_or(&["spec"][..], spec_keys);
    let shared = shared(&ballot, &specs, keys);
    let mut rendered = if keys.len() > 1 {
        let spec = fields([
            ("project", Some(project)),
            (
                "sources",
                only_source.is_none().then(|| Node::list(sources)),
            ),
            ("source", only_source),
            ("destination", Some(destination)),
            ("syncPolicy", filled(&sync_policy)),
        ]);
        let mut set = as_set(&ballot, shared, &spec);
        wave.iter()
            .for_each(|wave| set.set(&WAVE, Node::string(wave.text())));
        Rendered::of(set)
    } else {
        let namespace = own_namespace(blueprint.root.reconciler, &ballot);
        let argocd = Node::map([
            ("namespace", namespace.unwrap_or_default()),
            ("source", only_source.unwrap_or_default()),
            ("sources", Node::list(sources)),
            ("destination", destination),
            ("sync_policy", sync_policy),
        ]);
        writing.render(
            "application.yaml",
            &Node::map([("argocd", argocd), ("project", project)]),
            &shared,
        )?
    };
    let Some(document) = rendered.documents.first_mut() else {
        return Ok(());
    };
    // A template may have named it otherwise.
    if keys.len() > 1 || document["metadata"]["name"].text() == &*request.name {
        let name = ballot.name(&["metadata", "name"], &request.name, blueprint.cluster);
        document.set(
            &["metadata", "name"],
            name.unwrap_or_else(|| Node::string(&request.name)),
        );
    }
    // The flag outranks a template's own project.
    if let Some(project) = request
        .project
        .as_ref()
        .filter(|own| document.dig(keys)["project"].text() != &***own)
    {
        document.set(&[keys, &["project"]].concat(), Node::string(project));
    }
    permissions::widen(blueprint, out, document.dig(keys))?;
    match slot
        .original
        .as_ref()
        .and_then(|own| own.document.template.as_ref())
    {
        Some(_) => out.all.push(OutputItem::Template(
            slot.path.clone(),
            copier.template(slot, document)?,
        )),
        None => out.manifests(writing.file_target_of(slot), rendered),
    }
    Ok(())
}
