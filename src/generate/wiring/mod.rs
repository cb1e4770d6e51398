//! What applies the outputs: the declaration, the entries and the kustomizations that the layout has.

pub mod argo;
mod changed_answers;
pub mod flux;

use super::copy::entry::{addition, as_json};
use super::copy::{Copier, take};
use super::examples::ObjectSource;
use super::examples::words::holds;
use super::layout::Purpose;
use super::neighbours::Neighbour;
use super::nodes::{fields, filled};
use super::outputs::{OutputItem, Outputs, Registration};
use super::writing_context::WritingContext;
use crate::failure::Result;
use crate::kube::kustomize::PatchTarget;
use crate::kube::{Object, Origin};
use crate::model::EngineKind;
use crate::model::request::WorkloadSource;
use crate::template::Rendered;
use crate::yaml::Node;

/// Starts each new kustomization with what the voters' share. That comes before any file is listed there.
pub fn start_kustomizations(writing: &WritingContext, out: &mut Outputs) {
    let Some(copier) = &writing.copier else {
        return;
    };
    let snapshot = writing.blueprint.model.snapshot;
    for slot in copier.layout.plan.all(&Purpose::Kustomization) {
        let mut start = copier.kustomization(snapshot, slot);
        if let Some(WorkloadSource::Image(image)) = writing.blueprint.request.source()
            && let Some(pin) = copier.image_pin(slot, image)
        {
            start.set(&["images"], Node::list([pin]));
        }
        if let Some((path, content)) = copier.configuration(snapshot, slot) {
            let entry = Node::string(path.relative_to(&slot.path.parent()));
            let others = start["configurations"].items().iter().cloned();
            start.set(
                &["configurations"],
                Node::list(Vec::from_iter(others.chain([entry]))),
            );
            out.data(path, content);
        }
        let examples = copier
            .originals(slot)
            .into_iter()
            .map(|own| own.content.clone())
            .collect();
        out.all.push(OutputItem::Kustomization {
            path: slot.path.clone(),
            start,
            examples,
        });
    }
}

/// A patch that the voters share may be for an object of theirs that we lack.
fn drop_patches_of_absent_objects(writing: &WritingContext, copier: &Copier, out: &mut Outputs) {
    let made = out
        .documents()
        .map(|own| Object::new(own.clone(), Origin::Manifest));
    let ours = Vec::from_iter(made.chain(writing.blueprint.given_objects()));
    let has_target = |patch: &&Node| {
        let target = PatchTarget::new(&patch["target"]);
        !holds(
            patch["target"]["name"].text(),
            &writing.blueprint.request.name,
        ) || ours.iter().any(|own| target.may_name(own))
    };
    let is_fetched = matches!(
        copier.layout.plan.build,
        ObjectSource::Inflated | ObjectSource::RemoteBase
    );
    for item in &mut out.all {
        // What a chart, a shared base or a component brings is not known here.
        if let OutputItem::Kustomization { start, .. } = item
            && !is_fetched
            && start["components"].is_empty()
            && start["resources"].is_empty()
        {
            let patches = Node::list(start["patches"].items().iter().filter(has_target).cloned());
            take(
                start,
                &fields([("patches", filled(&patches))]),
                &["patches"],
            );
        }
    }
}

/// Writes the slots that hold only what the voters share, and lists each of the workload's folders.
fn fill_slots(writing: &WritingContext, copier: &Copier, out: &mut Outputs) -> Result<()> {
    let (blueprint, plan) = (writing.blueprint, &copier.layout.plan);
    for slot in &plan.slots {
        let content = || copier.entry(slot, blueprint.request);
        match slot.purpose {
            Purpose::Parameters if slot.path.extension() == "json" => {
                out.file(slot.path.clone(), format!("{:#}\n", as_json(&content())))
            }
            Purpose::Parameters => out.data(slot.path.clone(), content()),
            Purpose::Chart => {
                let mut shared = copier.ballot(slot, "").shared(&[]);
                shared.remove(&["dependencies"]);
                let mut chart = writing.render("wrapper-chart.yaml", &Node::NULL, &shared)?;
                if let Some((ours, usual)) = chart.documents.first_mut().zip(shared.get("version"))
                {
                    ours.set(&["version"], usual.clone());
                }
                out.manifests(writing.file_target_of(slot), chart);
            }
            Purpose::Kustomization
                if plan.build == ObjectSource::Inflated
                    && plan.main().is_some_and(|own| own.path == slot.path) =>
            {
                let entry = copier.helm_chart(slot, blueprint.request, !writing.supplies_namespace);
                out.field(&slot.path.parent(), "helmCharts", Node::list(entry));
            }
            Purpose::Parent => out.manifests(
                writing.file_target_of(slot),
                Rendered {
                    documents: Vec::from_iter(copier.parent(slot)),
                    ..Rendered::default()
                },
            ),
            Purpose::Entry { .. } => {
                let content = content();
                // Beside a declaration of its own, an entry that says nothing registers nothing.
                if content.is_null() && plan.first(Purpose::Declaration).is_some() {
                    continue;
                }
                let edit = addition(
                    blueprint.model.snapshot,
                    slot,
                    content,
                    blueprint.request,
                    blueprint.existing.is_some(),
                );
                edit.into_iter().for_each(|own| out.edit(own));
            }
            _ => {}
        }
    }
    for listing in plan.listings.iter().filter(|own| own.is_folder) {
        out.all.push(OutputItem::Listing {
            target: listing.target.clone(),
            is_folder: true,
            registration: Registration::ListedIn(vec![listing.list.clone()]),
        });
    }
    Ok(())
}

/// A shared template may read a folder beside each workload's chart, and Argo CD fails on one that git lacks.
fn keep_folders(writing: &WritingContext, copier: &Copier, out: &mut Outputs) {
    let (blueprint, plan) = (writing.blueprint, &copier.layout.plan);
    if blueprint.engine() != EngineKind::Argo || plan.first(Purpose::Declaration).is_some() {
        return;
    }
    let is_example = |own: &&Neighbour| {
        !own.is_direct() && own.owner.sources.len() > 1 && plan.follows(own.workload)
    };
    let Some(voter) = blueprint.neighbours.group().find(is_example) else {
        return;
    };
    for folder in voter.owner.folders().map(|own| voter.renaming.path(own)) {
        if !blueprint.model.snapshot.exists(&folder) && !out.writes_in(&folder) {
            out.file(folder.child(".gitkeep"), "\n");
        }
    }
}

pub fn meet_needs(writing: &WritingContext, out: &mut Outputs) -> Result<()> {
    if let Some(workload) = writing.blueprint.amended() {
        changed_answers::refuse(writing, workload)?;
    }
    match writing.blueprint.engine() {
        EngineKind::Argo => argo::meet_needs(writing, out)?,
        EngineKind::Flux => flux::meet_needs(writing, out)?,
    }
    if let Some(copier) = &writing.copier {
        drop_patches_of_absent_objects(writing, copier, out);
        fill_slots(writing, copier, out)?;
        keep_folders(writing, copier, out);
    }
    Ok(())
}
