//! The HelmRelease, as the voters write theirs.

use super::{chart_source, git};
use crate::failure::Result;
use crate::generate::copy::{Ballot, Copier};
use crate::generate::examples::words::holds;
use crate::generate::layout::{Purpose, Slot};
use crate::generate::neighbours::Neighbour;
use crate::generate::nodes::{complete, fields, filled, picked, remove_own_fields, text, text_if};
use crate::generate::outputs::Outputs;
use crate::generate::wiring::flux::dependencies;
use crate::generate::wiring::flux::kustomization::this_repository;
use crate::generate::writing_context::{NamespaceMaker, WritingContext};
use crate::learn::{most, most_common};
use crate::model::request::WorkloadSource;
use crate::yaml::{Node, Place};

/// These fields describe one release, however many happen to share them.
const OWN_FIELDS: [&str; 11] = [
    "chart",
    "chartRef",
    "values",
    "valuesFrom",
    "dependsOn",
    "postRenderers",
    "suspend",
    "releaseName",
    "targetNamespace",
    "storageNamespace",
    "healthCheckExprs",
];

const CONVENTIONAL: [&[&str]; 4] = [
    &["spec", "install"],
    &["spec", "upgrade"],
    &["spec", "driftDetection"],
    &["spec", "serviceAccountName"],
];

/// The namespace of the HelmRelease itself, where the voters keep theirs apart from their workloads.
fn central_namespace(writing: &WritingContext, ballot: &Ballot) -> Option<String> {
    let elsewhere = |own: &Neighbour| {
        Some(
            own.release?
                .object
                .as_ref()?
                .namespace()
                .filter(|holder_namespace| *holder_namespace != own.holes.namespace)?
                .to_owned(),
        )
    };
    let voters = writing
        .blueprint
        .neighbours
        .group()
        .filter(|own| own.release.is_some());
    let written = ballot
        .if_most_have(&["metadata", "namespace"])
        .map(|own| own.text().to_owned());
    let central = match most(voters.clone().map(|own| elsewhere(own).is_some())) {
        Some(is_central) => most_common(voters.filter_map(elsewhere)).filter(|_| is_central),
        None => written.filter(|_| ballot.most_have(&["spec", "targetNamespace"]) == Some(true)),
    };
    central.filter(|own| own != &*writing.blueprint.request.namespace)
}

fn sets_target(writing: &WritingContext, ballot: &Ballot) -> bool {
    central_namespace(writing, ballot).is_some()
        || ballot.most_have(&["spec", "targetNamespace"]) == Some(true)
}

/// Tells the context what the HelmRelease will say, and returns Helm's name for it.
pub fn prepare(writing: &mut WritingContext) -> Option<String> {
    let (copier, request) = (writing.copier.as_ref()?, writing.blueprint.request);
    let ballot = copier.ballot(
        copier.layout.plan.first(Purpose::HelmRelease)?,
        "HelmRelease",
    );
    let (is_central, sets_target) = (
        central_namespace(writing, &ballot).is_some(),
        sets_target(writing, &ballot),
    );
    writing.own_folder.omits_namespace &= !is_central;
    // Helm can create the target namespace, but not the one that the HelmRelease itself is in.
    if is_central && ballot.shared(&CONVENTIONAL)["spec"]["install"]["createNamespace"].is_true() {
        writing.namespace_maker = NamespaceMaker::Another;
    }
    let is_prefixed = sets_target && ballot.most_have(&["spec", "releaseName"]) != Some(true);
    is_prefixed.then(|| format!("{}-{}", request.namespace, request.name))
}

/// A chart in git has no version, so Flux must watch the revision.
fn chart_in_git(path: &str, source_ref: Node) -> Node {
    let spec = fields([
        ("chart", text(path)),
        ("reconcileStrategy", text("Revision")),
        ("sourceRef", Some(source_ref)),
    ]);
    Node::map([("chart", Node::map([("spec", spec)]))])
}

/// Returns the labels and annotations that the template gives a declaration. They go on the release
/// when there is no Kustomization to carry them.
fn metadata_of_declaration(writing: &WritingContext) -> Result<Node> {
    let flux = Node::map([("namespace", Node::NULL), ("spec", Node::empty_map())]);
    let mut rendered = writing.render(
        "application.yaml",
        &Node::map([("flux", flux)]),
        &Node::NULL,
    )?;
    let declared = rendered.documents.pop().unwrap_or_default();
    Ok(picked(
        &declared,
        &[&["metadata", "labels"], &["metadata", "annotations"]],
    )
    .relocated(Place::NOWHERE))
}

/// The ConfigMap that has our values file, as the typical voter names its own, and those that most share.
fn values_from(
    writing: &WritingContext,
    copier: &Copier,
    ballot: &Ballot,
    shared: &Node,
) -> Option<Node> {
    let original = copier
        .layout
        .plan
        .first(Purpose::HelmRelease)?
        .original
        .as_ref()?;
    let names_workload =
        |own: &Node| own.any_scalar(|text| holds(text, &original.renaming.name_in_fields));
    let snapshot = writing.blueprint.model.snapshot;
    let lists = Vec::from_iter(
        copier
            .layout
            .plan
            .all(&Purpose::Kustomization)
            .map(|own| copier.kustomization(snapshot, own)),
    );
    let is_generated = |own: &Node| {
        lists
            .iter()
            .flat_map(|list| list["configMapGenerator"].items())
            .any(|generator| generator["name"].same(&own["name"]))
    };
    let has_generator = lists
        .iter()
        .any(|own| own.get("configMapGenerator").is_some());
    let has_file = copier.layout.plan.first(Purpose::Values).is_some();
    let is_wanted = |own: &&Node| {
        let is_of_file = has_file
            && own["kind"].text() == "ConfigMap"
            && (is_generated(own) || names_workload(own) && !has_generator);
        let exists = || {
            writing
                .blueprint
                .find(
                    own["kind"].text(),
                    &writing.blueprint.request.namespace,
                    own["name"].text(),
                )
                .is_some()
        };
        is_of_file
            // A target path is a key of the neighbours' chart.
            || !names_workload(own) && own.get("targetPath").is_none()
                && shared["spec"]["valuesFrom"]
                    .items()
                    .iter()
                    .any(|usual| usual.same(own))
                && exists()
    };
    filled(&Node::list(
        ballot.typical.as_ref()?["spec"]["valuesFrom"]
            .items()
            .iter()
            .filter(is_wanted)
            .cloned(),
    ))
}

fn add_chart_conventions(chart: &mut Node, ballot: &Ballot, shared: &Node, holder_namespace: &str) {
    let options = ["interval", "reconcileStrategy"].map(|key| ["chart", "spec", key]);
    complete(
        chart,
        &picked(&shared["spec"], &options.each_ref().map(|keys| &keys[..])),
    );
    // A team may raise the version of its charts in git, and release them that way.
    let from_git = ballot.on(|own| {
        Some(&own["spec"]["chart"]["spec"])
            .filter(|own| own["sourceRef"]["kind"].text() == "GitRepository")
    });
    if from_git.all.len() > 1
        && from_git
            .all
            .iter()
            .all(|own| own.get("reconcileStrategy").is_none())
    {
        chart.remove(&options[1]);
    }
    // A source in the same namespace is named with it, if the voters name theirs so.
    let link = ["chart", "spec", "sourceRef", "namespace"];
    if chart.dig(&link).is_null()
        && ballot.most_have(&[&["spec"], &link[..]].concat()) == Some(true)
    {
        chart.set(&link, Node::string(holder_namespace));
    }
}

pub fn add(
    writing: &WritingContext,
    copier: &Copier,
    slot: &Slot,
    source: &WorkloadSource,
    out: &mut Outputs,
) -> Result<()> {
    let (blueprint, request, plan) = (
        writing.blueprint,
        writing.blueprint.request,
        &copier.layout.plan,
    );
    let (ballot, is_direct) = (
        copier.ballot(slot, "HelmRelease"),
        plan.first(Purpose::Declaration).is_none(),
    );
    let mut shared = ballot.shared(&CONVENTIONAL);
    let holder_namespace =
        central_namespace(writing, &ballot).unwrap_or_else(|| request.namespace.to_string());
    let mut chart = match source {
        WorkloadSource::Package(package) => {
            chart_source::add(writing, copier, package, &holder_namespace, out)?
        }
        WorkloadSource::Git(folder) => chart_in_git(
            &format!("./{}", folder.path.as_str()),
            git::add_for_chart(writing, copier, folder, &holder_namespace, out)?,
        ),
        WorkloadSource::LocalChart(folder) => {
            let (link, path) = this_repository(blueprint, folder, &holder_namespace)?;
            chart_in_git(&path, link)
        }
        _ => return Ok(()),
    };
    if chart.get("chart").is_some() {
        add_chart_conventions(&mut chart, &ballot, &shared, &holder_namespace);
    }
    let usual_waits = &dependencies::usual(request, &ballot, &copier.components);
    let mut spec = fields([
        (
            "interval",
            ballot.usual(&["spec", "interval"]).or(text("1h")),
        ),
        (
            "releaseName",
            text_if(
                ballot.most_have(&["spec", "releaseName"]) == Some(true),
                &request.name,
            ),
        ),
        (
            "targetNamespace",
            text_if(sets_target(writing, &ballot), &request.namespace),
        ),
        (
            "storageNamespace",
            filled(&shared["spec"]["storageNamespace"]),
        ),
        (
            "dependsOn",
            if is_direct {
                dependencies::with_usual(blueprint, "HelmRelease", &holder_namespace, usual_waits)?
            } else {
                None
            },
        ),
    ]);
    spec.merge(&chart);
    let mut own = Node::empty_map();
    if let Some(references) = values_from(writing, copier, &ballot, &shared) {
        spec.set(&["valuesFrom"], references);
    }
    if plan.first(Purpose::Values).is_some() {
        own.set(&["values"], Node::empty_map());
    }
    let namespace =
        text_if(!writing.own_folder.omits_namespace, &holder_namespace).unwrap_or_default();
    own.set(
        &["release"],
        Node::map([("namespace", namespace), ("spec", spec)]),
    );
    let name = filled(&shared["metadata"]["name"]).filter(|name| holds(name.text(), &request.name));
    remove_own_fields(&mut shared, &OWN_FIELDS);
    let mut rendered = writing.render("helm-release.yaml", &own, &shared)?;
    if let Some(document) = rendered.documents.first_mut() {
        name.into_iter()
            .for_each(|name| document.set(&["metadata", "name"], name));
        if is_direct {
            document.merge(&metadata_of_declaration(writing)?);
        }
    }
    out.manifests(writing.file_target_of(slot), rendered);
    Ok(())
}
