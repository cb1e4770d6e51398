//! Argo CD: the Application, or what stands for it, with its project and the root's CRD gate.

pub mod application;
mod permissions;
mod repository;
mod sources;

use itertools::Itertools;

use self::repository::folder_source;
use crate::engine::argo::gate::Gate;
use crate::engine::argo::{SKIP_DRY_RUN, has_sync_option};
use crate::failure::{Failure, Result};
use crate::generate::Blueprint;
use crate::generate::amended_context::source_with_parts;
use crate::generate::examples::ObjectSource;
use crate::generate::examples::words::holds;
use crate::generate::layout::Purpose;
use crate::generate::neighbours::Neighbour;
use crate::generate::nodes::picked;
use crate::generate::outputs::Outputs;
use crate::generate::writing_context::WritingContext;
use crate::model::{Location, Shape, Workload};
use crate::plan::{Op, Order};
use crate::yaml::{Node, Printer};

/// Adds the CRDs that the user named, and those of the new custom resources.
fn extend_gate(blueprint: &Blueprint, out: &mut Outputs) -> Result<()> {
    let asked: Vec<&str> = blueprint
        .request
        .wait_for_crds
        .iter()
        .map(|crd| &**crd)
        .collect();
    let Some(gate) = Gate::of(blueprint.root.reconciler) else {
        let Some(crd) = asked.first() else {
            return Ok(());
        };
        return Err(Failure::refused(
            format!(
                "the root {} has no CRD gate to add {crd} to",
                blueprint.root
            ),
            format!(
                "add a PreSync Job, such as wait-for-crds.yaml, that runs `kubectl wait --for=condition=Established crd/{crd}` \
                 (`scaffold init` in an empty folder writes one to copy), or leave out --wait-for-crd"
            ),
        ));
    };
    let (mut present, needed) = (gate.crds(), out.needs.crds.clone());
    let file = blueprint.neighbours.path_of(gate.job);
    for crd in asked
        .iter()
        .copied()
        .chain(needed.iter().map(String::as_str))
    {
        if present.contains(&crd) {
            continue;
        }
        present.push(crd);
        let by_hand = format!("add {crd} to the CRDs that {file} waits for");
        // A wait for a CRD that never comes would block the whole root.
        if !asked.contains(&crd) && out.needs.unknown_crds.iter().any(|own| own == crd) {
            out.todo.push(format!(
                "if the cluster has it, {by_hand}: nothing in git installs that CRD"
            ));
            continue;
        }
        match (
            gate.addition(blueprint.model.snapshot, crd),
            asked.contains(&crd),
        ) {
            (Some((at, op)), true) => out.edit(at.edit(op, by_hand)),
            (Some((at, op)), false) => out.optional_edit(at.edit(op, by_hand)),
            (None, false) => out.todo.push(by_hand),
            (None, true) => {
                let why =
                    "its CRDs are not in a `CRDS=(…)` array, a `for` loop or `crd/NAME` arguments";
                return Err(Failure::refused(
                    format!("{file} cannot be edited safely: {why}"),
                    by_hand,
                ));
            }
        }
    }
    Ok(())
}

/// The AppProject is extended too, if it would deny a new source.
fn extend_application(
    writing: &WritingContext,
    workload: &Workload,
    out: &mut Outputs,
) -> Result<()> {
    let (blueprint, application) = (writing.blueprint, &writing.blueprint.model[workload.owner]);
    extend_gate(blueprint, out)?;
    if workload.shape != Shape::Declared {
        return Ok(());
    }
    let mut sources = Vec::new();
    if out.needs.reads_folder && source_with_parts(blueprint, workload).is_none() {
        sources.push(folder_source(blueprint, &writing.folder)?);
    }
    let at = Location::of(blueprint.model.snapshot, &application.declaration.node).dig(&["spec"]);
    if !sources.is_empty() {
        let mut spec = application.spec().clone();
        spec.set(&["sources"], Node::list(sources.clone()));
        permissions::widen(blueprint, out, &spec)?;
    }
    for source in sources {
        let by_hand = format!("add the source {}", Printer::inline(&source, false));
        out.edit(at.edit(
            Op::WrapInList {
                key: "source",
                list_key: "sources",
            },
            &by_hand,
        ));
        out.edit(
            at.dig(&["sources"])
                .edit(Op::insert(source, Order::Last), by_hand),
        );
    }
    if !out.needs.crds.is_empty()
        && !has_sync_option(&application.spec()["syncPolicy"], SKIP_DRY_RUN)
    {
        let option = Op::insert(Node::string(SKIP_DRY_RUN), Order::Last);
        out.edit(
            at.dig(&["syncPolicy", "syncOptions"])
                .edit(option, format!("add {SKIP_DRY_RUN} to its syncOptions")),
        );
    }
    Ok(())
}

pub fn meet_needs(writing: &WritingContext, out: &mut Outputs) -> Result<()> {
    let blueprint = writing.blueprint;
    let Some(copier) = &writing.copier else {
        return blueprint.amended().map_or(Ok(()), |workload| {
            extend_application(writing, workload, out)
        });
    };
    let plan = &copier.layout.plan;
    if plan.first(Purpose::Declaration).is_some() {
        extend_gate(blueprint, out)?;
        return plan
            .all(&Purpose::Declaration)
            .try_for_each(|slot| application::add(writing, copier, slot, out));
    }
    if blueprint.template.overrides("application.yaml") {
        out.notes.push("the template's application.yaml.j2 is not used: the root's template writes the Application".into());
    }
    if let Some(application) = blueprint.generated_application(&writing.folder) {
        return permissions::widen(blueprint, out, application.spec());
    }
    // The template makes of our entry what it makes of a voter's, but for the chart and the namespace.
    let is_shared = |own: &&Neighbour| {
        own.owner.is("Application")
            && (own.is_direct() || !holds(own.owner.spec()["project"].text(), &own.holes.name))
    };
    let voters = blueprint.neighbours.group().filter(is_shared);
    let mut followed = Vec::from_iter(
        voters
            .clone()
            .filter(|own| plan.follows(own.workload))
            .unique_by(|own| own.owner.spec()["project"].text()),
    );
    if followed.is_empty() {
        followed.extend(voters.take(1));
    }
    let package = blueprint
        .request
        .package()
        .filter(|_| plan.build == ObjectSource::NamedChart);
    followed.into_iter().try_for_each(|voter| {
        let mut spec = picked(
            voter.owner.spec(),
            &[&["project"], &["destination"], &["syncPolicy"]],
        );
        if let Some(package) = package {
            spec.set(
                &["source", "repoURL"],
                Node::string(package.chart.repo.as_str()),
            );
        }
        permissions::widen(blueprint, out, &spec)
    })
}
