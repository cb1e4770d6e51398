//! The Kustomization that a workload has to itself.

use super::{dependencies, variables};
use crate::engine::flux::{NAMESPACE, reference};
use crate::failure::{Failure, Result};
use crate::generate::Blueprint;
use crate::generate::copy::{Ballot, Copier};
use crate::generate::examples::ObjectSource;
use crate::generate::examples::words::holds;
use crate::generate::layout::Slot;
use crate::generate::neighbours::Neighbour;
use crate::generate::nodes::{fields, filled, remove_own_fields, text, text_if};
use crate::generate::outputs::{OutputItem, Outputs, Registration, RemoteFolder};

use crate::generate::writing_context::WritingContext;
use crate::kube::kustomize::kustomization_in;
use crate::model::Reconciler;
use crate::model::footprint::as_written;
use crate::model::request::Request;
use crate::repo::RepoPath;
use crate::yaml::{Node, Printer};

/// These fields describe one workload, or are settled one by one.
const OWN_FIELDS: [&str; 10] = [
    "path",
    "components",
    "dependsOn",
    "healthCheckExprs",
    "images",
    "suspend",
    "targetNamespace",
    "sourceRef",
    "wait",
    "prune",
];
const CONVENTIONAL: [&[&str]; 4] = [
    &["spec", "timeout"],
    &["spec", "retryInterval"],
    &["spec", "serviceAccountName"],
    &["spec", "postBuild", "substituteFrom"],
];

/// How the cluster's Kustomizations decrypt, with the Flux guide's key name as the default.
pub fn usual_decryption(blueprint: &Blueprint) -> Node {
    let neighbours = blueprint
        .model
        .reconcilers
        .iter()
        .filter(|other| other.declared_on == blueprint.root.reconciler.cluster);
    let of_chosen = blueprint.neighbours.like();
    if let Some(decryption) =
        of_chosen.and_then(|neighbour| neighbour.owner.spec().get("decryption"))
    {
        return decryption.clone();
    }
    let printed: Vec<(String, &Node)> = neighbours
        .filter_map(|other| other.spec().get("decryption"))
        .map(|node| (Printer::inline(node, true), node))
        .collect();
    let usual = crate::learn::most_common(printed.iter().map(|(text, _)| text));
    let found = printed
        .iter()
        .find(|(text, _)| Some(text) == usual)
        .map(|(_, node)| (*node).clone());
    found.unwrap_or_else(|| {
        fields([
            ("provider", text("sops")),
            ("secretRef", Some(fields([("name", text("sops-age"))]))),
        ])
    })
}

/// The source that `example` reads, as an object in the namespace `holder_namespace` must name it.
fn source_ref(example: Option<&Reconciler>, holder_namespace: &str) -> Node {
    let theirs = example.and_then(|example| Some((example.spec().get("sourceRef")?, example)));
    let (mut link, namespace) = match theirs {
        Some((link, example)) => (link.clone(), reference(link, &example.declaration).1),
        None => (
            fields([("kind", text("GitRepository")), ("name", text(NAMESPACE))]),
            NAMESPACE,
        ),
    };
    if !namespace.is_empty() && namespace != holder_namespace {
        link.set(&["namespace"], Node::string(namespace));
    }
    link
}

/// The reference and the path by which a HelmRelease in the namespace `holder_namespace` reaches a chart in this repository.
pub fn this_repository(
    blueprint: &Blueprint,
    folder: &RepoPath,
    holder_namespace: &str,
) -> Result<(Node, String)> {
    let root = Some(blueprint.root.reconciler).filter(|root| root.is_controller());
    let link = source_ref(root, holder_namespace);
    if !matches!(link["kind"].text(), "GitRepository" | "Bucket") {
        return Err(Failure::refused(
            format!(
                "Flux reads this repository as an {}, in which a HelmRelease cannot name a folder",
                link["kind"].text()
            ),
            "publish the chart, and give --chart HOST/PATH/CHART",
        ));
    }
    Ok((link, format!("./{folder}")))
}

/// The namespace of the Kustomization itself, and whether it is written.
pub fn own_namespace(blueprint: &Blueprint, ballot: &Ballot) -> (String, bool) {
    let root = blueprint.root.reconciler;
    let keys = ["metadata", "namespace"];
    // The root may move all that it applies into one namespace.
    let listed = kustomization_in(blueprint.model.snapshot, &blueprint.root.folder())
        .and_then(|file| file.document()["namespace"].str());
    let imposed = root.spec()["targetNamespace"].str().or(listed);
    let declared = blueprint.neighbours.group().filter(|own| !own.is_direct());
    let built = |own: &Neighbour| {
        let namespace = own.owner.declaration.namespace()?;
        Some(
            if namespace == own.holes.namespace && namespace != NAMESPACE {
                blueprint.request.namespace.to_string()
            } else {
                namespace.to_owned()
            },
        )
    };
    let theirs = Vec::from_iter(declared.filter_map(built));
    let usual = crate::learn::majority(&theirs);
    let usual = usual.or_else(|| Some(ballot.shared(&[&keys]).dig(&keys).str()?.to_owned()));
    let namespace = imposed
        .or(usual.as_deref())
        .or(root.declaration.namespace())
        .unwrap_or(NAMESPACE);
    (namespace.to_owned(), ballot.most_have(&keys) != Some(false))
}

/// A health check of an object that the workload lacks would never pass.
fn keep_checks_of_new_objects(shared: &mut Node, out: &Outputs) {
    let names_a_new_object = |check: &&Node| {
        out.documents().any(|own| {
            own["kind"].same(&check["kind"]) && own["metadata"]["name"].same(&check["name"])
        })
    };
    let checks = filled(&Node::list(
        shared["spec"]["healthChecks"]
            .items()
            .iter()
            .filter(names_a_new_object)
            .cloned(),
    ));
    shared.remove(&["spec", "healthChecks"]);
    checks
        .into_iter()
        .for_each(|checks| shared.set(&["spec", "healthChecks"], checks));
}

/// The settings of a Kustomization that has no neighbour to follow.
fn set_defaults(blueprint: &Blueprint, holder_namespace: &str, shared: &mut Node) {
    shared.set(&["spec", "timeout"], Node::string("5m"));
    if blueprint
        .model
        .find(
            &blueprint.root.reconciler.cluster,
            "ConfigMap",
            holder_namespace,
            "cluster-vars",
        )
        .is_some()
    {
        let source = fields([("kind", text("ConfigMap")), ("name", text("cluster-vars"))]);
        shared.set(
            &["spec", "postBuild", "substituteFrom"],
            Node::list([source]),
        );
    }
}

/// The fields of `spec` that are settled one by one.
fn own_spec(
    writing: &WritingContext,
    copier: &Copier,
    slot: &Slot,
    ballot: &Ballot,
    holder_namespace: &str,
    depends_on: Option<Node>,
) -> Node {
    let blueprint = writing.blueprint;
    let (request, root, snapshot) = (
        blueprint.request,
        blueprint.root.reconciler,
        blueprint.model.snapshot,
    );
    let of_typical = |key| {
        ballot
            .typical
            .as_ref()
            .and_then(|own| filled(&own["spec"][key]))
    };
    // An artifact holds only the folders that it was made from.
    let of_root = || {
        source_ref(
            Some(root).filter(|own| own.spec()["sourceRef"]["kind"].text() != "ExternalArtifact"),
            holder_namespace,
        )
    };
    let components = copier
        .components
        .entries(snapshot, &copier.all_originals(slot));
    let prune = ballot
        .first
        .as_ref()
        .and_then(|own| own["spec"].get("prune").cloned());
    let usual_wait = if ballot.all.is_empty() {
        Some(Node::literal(true))
    } else {
        ballot.if_most_have(&["spec", "wait"])
    };
    fields([
        (
            "interval",
            ballot.usual(&["spec", "interval"]).or(text("1h")),
        ),
        ("dependsOn", depends_on),
        (
            "sourceRef",
            Some(of_typical("sourceRef").unwrap_or_else(of_root)),
        ),
        (
            "path",
            of_typical("path").or(text(format!("./{}", writing.folder))),
        ),
        ("components", filled(&Node::list(components))),
        (
            "targetNamespace",
            text_if(
                ballot.most_have(&["spec", "targetNamespace"]) == Some(true),
                &request.namespace,
            ),
        ),
        (
            "prune",
            prune
                .or(ballot.usual(&["spec", "prune"]))
                .or(Some(Node::literal(true))),
        ),
        ("wait", request.wait.map(Node::literal).or(usual_wait)),
    ])
}

/// Whether most neighbours get `decryption` from a patch of their parent's.
fn inherits_decryption(blueprint: &Blueprint) -> bool {
    let is_from_parent = |own: &Neighbour| {
        let written = as_written(blueprint.model.snapshot, &own.owner.declaration);
        Some(
            own.owner.spec().get("decryption").is_some()
                && written["spec"].get("decryption").is_none(),
        )
    };
    blueprint
        .neighbours
        .most(&blueprint.neighbours.all, is_from_parent)
        == Some(true)
}

fn read_from(remote: &RemoteFolder, request: &Request, spec: &mut Node, shared: &mut Node) {
    spec.set(&["sourceRef"], remote.source_ref.clone());
    spec.set(&["path"], Node::string(&remote.path));
    // What is fetched names its own namespaces, and was not written for this cluster's variables or components.
    spec.remove(&["targetNamespace"]);
    spec.remove(&["components"]);
    if request.namespace != request.name {
        spec.set(&["targetNamespace"], Node::string(&request.namespace));
    }
    for key in ["postBuild", "patches", "decryption"] {
        shared.remove(&["spec", key]);
    }
}

fn makes_its_namespace(writing: &WritingContext, out: &Outputs) -> bool {
    out.all.iter().any(|item| match item {
        OutputItem::Manifests(file_target, rendered) => {
            (file_target.path.is_within(&writing.folder)
                || file_target.path.is_within(&writing.own_folder.folder))
                && !matches!(file_target.registration, Registration::Through(_))
                && rendered
                    .documents
                    .iter()
                    .any(|own| own["kind"].text() == "Namespace")
        }
        _ => false,
    })
}

pub fn add(
    writing: &WritingContext,
    copier: &Copier,
    slot: &Slot,
    out: &mut Outputs,
) -> Result<()> {
    let (blueprint, request) = (writing.blueprint, writing.blueprint.request);
    let ballot = copier.ballot(slot, "Kustomization");
    let (mut holder_namespace, writes_namespace) = own_namespace(blueprint, &ballot);
    // It cannot stand in a namespace that only it would create.
    if holder_namespace == *request.namespace
        && writes_namespace
        && makes_its_namespace(writing, out)
    {
        holder_namespace = NAMESPACE.to_owned();
    }
    let mut shared = ballot.shared(&CONVENTIONAL);
    let depends_on = dependencies::with_usual(
        blueprint,
        "Kustomization",
        &holder_namespace,
        &dependencies::usual(request, &ballot, &copier.components),
    )?;
    let name = filled(&shared["metadata"]["name"]).filter(|own| holds(own.text(), &request.name));
    remove_own_fields(&mut shared, &OWN_FIELDS);
    keep_checks_of_new_objects(&mut shared, out);
    if slot
        .original
        .as_ref()
        .is_some_and(|own| own.renaming.stands_in())
        || ballot.all.len() < 3
    {
        shared.remove(&["spec", "patches"]);
    }
    if ballot.all.is_empty() {
        set_defaults(blueprint, &holder_namespace, &mut shared);
    }
    variables::settle(writing, copier, &ballot, &mut shared, out);
    let mut spec = own_spec(
        writing,
        copier,
        slot,
        &ballot,
        &holder_namespace,
        depends_on,
    );
    let from = if ballot.all.is_empty() {
        "the defaults"
    } else {
        "the neighbours"
    };
    out.infer(
        "Kustomization settings",
        Printer::inline(&spec, false),
        from,
    );

    if out.needs.decryption && !inherits_decryption(blueprint) {
        spec.set(
            &["decryption"],
            filled(&shared["spec"]["decryption"])
                .filter(|_| !copier.layout.is_named)
                .unwrap_or_else(|| usual_decryption(blueprint)),
        );
    }
    if let Some(remote) = out
        .needs
        .remote
        .as_ref()
        .filter(|_| copier.layout.plan.build == ObjectSource::Remote)
    {
        read_from(remote, request, &mut spec, &mut shared);
    }
    let flux = Node::map([
        (
            "namespace",
            text_if(writes_namespace, &holder_namespace).unwrap_or_default(),
        ),
        ("spec", spec),
    ]);
    let mut rendered = writing.render("application.yaml", &Node::map([("flux", flux)]), &shared)?;
    if let Some((document, name)) = rendered.documents.first_mut().zip(name) {
        document.set(&["metadata", "name"], name);
    }
    out.manifests(writing.file_target_of(slot), rendered);
    Ok(())
}
