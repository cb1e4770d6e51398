//! The objects that a workload has beside its source.

mod addresses;
mod claim;
pub mod companion;
pub(super) mod conventions;
pub(super) mod namespace;
pub mod route;

use super::Blueprint;
use super::neighbour_objects::NeighbourObjects;
use super::nodes::{fields, filled, text};
use super::outputs::Outputs;
use super::writing_context::WritingContext;
use crate::failure::{Failure, Result};
use crate::kube::Object;
use crate::kube::kustomize::is_kustomization;
use crate::model::parts::PARTS;
use crate::repo::RepoPath;
use crate::yaml::{Node, Printer};

fn runs_kube_linter(blueprint: &Blueprint) -> bool {
    let snapshot = blueprint.model.snapshot;
    let top = snapshot
        .children(&RepoPath::root())
        .iter()
        .filter_map(|child| snapshot.file_at(child));
    let mut settings = top
        .filter(|file| file.path.name().starts_with('.') || file.path.name() == "Makefile")
        .chain(snapshot.files_under(&RepoPath::root().child(".github")));
    let excused = |service: &Object| {
        service.kind() == "Service"
            && !service
                .annotation("ignore-check.kube-linter.io/dangling-service")
                .is_empty()
    };
    settings.any(|file| {
        file.path.name().starts_with(".kube-linter") || file.text().contains("kube-linter")
    }) || blueprint
        .neighbours
        .all
        .iter()
        .any(|neighbour| neighbour.owner.objects().take(64).any(excused))
}

/// Completes what templates see of the pods and the Service. `release` is Helm's name for the workload.
pub(super) fn set_pod_labels_and_selector(
    writing: &mut WritingContext,
    release: &str,
    out: &mut Outputs,
) {
    let blueprint = writing.blueprint;
    let request = blueprint.request;
    let has_chart = !blueprint.holes().chart.is_empty();
    let pod_labels = if has_chart {
        fields([("app.kubernetes.io/instance", text(release))])
    } else {
        let given = blueprint.given_objects();
        let of_given = given
            .iter()
            .filter(|object| object.serves())
            .find_map(|pods| filled(&pods.spec()["selector"]["matchLabels"]));
        of_given.unwrap_or_else(|| super::sources::image::selector(blueprint))
    };
    writing.variables.set(&["pod_labels"], pod_labels);
    if request.service.is_none() {
        return;
    }
    writing.variables.set(
        &["kube_linter"],
        Node::literal(has_chart && runs_kube_linter(blueprint)),
    );
    if !request.selector.is_empty() {
        return;
    }
    if blueprint.is_plain() {
        writing
            .variables
            .set(&["selector"], super::sources::image::selector(blueprint));
        return;
    }
    let chart = if has_chart {
        blueprint.holes().chart.rsplit('/').next()
    } else {
        None
    };
    let selector = fields([
        (
            "app.kubernetes.io/name",
            text(chart.unwrap_or(&request.name)),
        ),
        ("app.kubernetes.io/instance", text(release)),
    ]);
    out.infer(
        "selector",
        Printer::inline(&selector, false),
        "Helm's usual labels",
    );
    writing.variables.set(&["selector"], selector);
}

/// A claim or a Secret that pods of the template's own do not use.
pub(super) fn unused(blueprint: &Blueprint, out: &Outputs) -> Option<Failure> {
    let (request, template) = (blueprint.request, blueprint.template);
    let has_own_pods =
        template.supplies_pods() || template.overrides("deployment.yaml") && blueprint.is_plain();
    let is_named = |name: &str| {
        let mut users = out.documents().filter(|own| {
            !own["kind"].text().ends_with("Secret") && own["kind"].text() != "PersistentVolumeClaim"
        });
        users.any(|own| own["spec"].any_scalar(|text| text == name))
    };
    let claim = request
        .asks_for(&crate::model::parts::claim::PART)
        .then(|| (request.claim_name(), "mount the PVC", "pvc"));
    let secret = request
        .secret
        .as_ref()
        .map(|own| (own.name.to_string(), "use the Secret", "secret"));
    let mut parts = claim
        .into_iter()
        .chain(secret)
        .filter(|_| has_own_pods && request.is_new());
    let (name, what, variable) = parts.find(|own| !is_named(&own.0))?;
    Some(Failure::unusable(
        format!("the template's pods do not {what} {name}"),
        format!("name it in the template, under `{{% if {variable} %}}`, or leave that part out"),
    ))
}

/// Adds every file under the template's `overlay/` that renders to something.
pub(super) fn add_from_template(writing: &WritingContext, out: &mut Outputs) -> Result<()> {
    let blueprint = writing.blueprint;
    for name in blueprint.template.files_in("overlay") {
        let (source, mut file_target) = (
            format!("overlay/{name}"),
            writing.own_folder.file_target(name),
        );
        if is_kustomization(&file_target.path) {
            return Err(Failure::unusable(
                format!("the template has {source}"),
                "remove it: scaffold writes the overlay's kustomization",
            ));
        }
        if !file_target.path.is_yaml() {
            let content = blueprint
                .template
                .render_text(&source, &writing.variables)?;
            if !content.trim().is_empty() {
                out.file(file_target.path, content);
            }
            continue;
        }
        let part = PARTS.iter().find(|part| part.file == Some(name));
        let is_a_claim =
            part.is_some_and(|part| part.kind == crate::model::parts::claim::PART.kind);
        let theirs = part.map(|part| {
            NeighbourObjects::of_neighbours(blueprint, |object| object.kind() == part.kind)
        });
        let theirs = theirs.map(|own| if is_a_claim { own.of_voters() } else { own });
        let mut learned = Node::NULL;
        if let Some((part, theirs)) = part.zip(theirs.as_ref()) {
            file_target = conventions::file_target(writing, theirs, part.kind, name);
            learned = conventions::learned(theirs, part.fields_from_neighbours);
        }
        let mut rendered = writing.render(&source, &Node::NULL, &learned)?;
        if let Some((theirs, ours)) = theirs
            .as_ref()
            .zip(rendered.documents.first())
            .filter(|_| is_a_claim)
        {
            claim::settle_class(writing, theirs, ours, out)?;
            claim::add_volume(writing, theirs, &mut rendered, out);
        }
        let is_there = |kind| {
            let file = blueprint.model.snapshot.file_at(&file_target.path);
            file.is_some_and(|file| file.document()["kind"].text() == kind)
        };
        if rendered.documents.is_empty()
            && blueprint.given_objects().is_empty()
            && part.is_some_and(|part| is_there(part.kind))
        {
            out.unrequested.push(file_target.path.clone());
        }
        match part {
            Some(_) => writing.add_own(file_target, rendered, out),
            None => writing.add_of_any_kind(file_target, rendered, out),
        }
    }
    Ok(())
}
