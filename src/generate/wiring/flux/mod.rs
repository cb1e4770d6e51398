//! Flux: the Kustomization, its decryption and its dependencies.

pub mod dependencies;
pub mod kustomization;
mod variables;

pub use self::dependencies::available as dependency_candidates;
use self::kustomization::usual_decryption;
use crate::engine::flux::manages_itself;
use crate::failure::{Failure, Result};
use crate::generate::Blueprint;
use crate::generate::outputs::Outputs;
use crate::generate::writing_context::WritingContext;
use crate::kube::kustomize::kustomization_in;
use crate::model::Location;
use crate::model::{Existence, Reconciler, Workload};
use crate::plan::{Op, Order};

/// Makes the Kustomization decrypt with SOPS. Flux's installer rewrites the root that it made, so
/// that one is left to its owner.
fn ensure_decryption(blueprint: &Blueprint, owner: &Reconciler, out: &mut Outputs) {
    if owner.spec().get("decryption").is_some() {
        return;
    }
    let by_hand = format!(
        "give the Kustomization that applies {} a `decryption` with `provider: sops`",
        blueprint.request.name
    );
    if owner.existence == Existence::Declared && !manages_itself(owner) {
        let at = Location::of(blueprint.model.snapshot, &owner.declaration.node)
            .dig(&["spec", "decryption"]);
        out.edit(at.edit(Op::Set(usual_decryption(blueprint)), by_hand));
    } else if !out.todo.contains(&by_hand) {
        out.todo.push(by_hand);
    }
}

/// A base that several clusters share brings a new file to each of them.
fn appliers<'a>(writing: &WritingContext<'a>, workload: &Workload) -> Vec<&'a Reconciler> {
    let (model, folder) = (writing.blueprint.model, &writing.own_folder.folder);
    let main_file = workload
        .object
        .as_ref()
        .filter(|_| workload.path.parent() == *folder);
    let main_file = main_file.map(|object| object.node.at.file);
    let file = main_file.or_else(|| Some(kustomization_in(model.snapshot, folder)?.id));
    let reads_own_folder = |other: &Reconciler| match file {
        Some(file) => other.reads(file),
        None => other.folders().any(|own| own == folder),
    };
    let all = model.reconcilers.iter();
    all.filter(|other| {
        other.id == workload.owner || other.is("Kustomization") && reads_own_folder(other)
    })
    .collect()
}

fn add_dependencies(blueprint: &Blueprint, workload: &Workload, out: &mut Outputs) -> Result<()> {
    let dependant = workload
        .object
        .as_ref()
        .unwrap_or(&blueprint.model[workload.owner].declaration);
    if dependant.serves() && !blueprint.request.depends_on.is_empty() {
        return Err(Failure::refused(
            format!(
                "{} has no Kustomization or HelmRelease of its own that could wait",
                workload.name
            ),
            "leave out --depends-on",
        ));
    }
    let wanted = dependencies::resolve(blueprint, dependant.kind(), dependant.id().namespace)?
        .unwrap_or_default();
    let list = Location::of(blueprint.model.snapshot, &dependant.node).dig(&["spec", "dependsOn"]);
    let present = list.written(blueprint.model.snapshot);
    for entry in wanted.items() {
        if !present
            .items()
            .iter()
            .any(|known| known["name"].same(&entry["name"]))
        {
            out.edit(list.edit(
                Op::insert(entry.clone(), Order::Last),
                "add the entry under `dependsOn` yourself",
            ));
        }
    }
    Ok(())
}

pub fn meet_needs(writing: &WritingContext, out: &mut Outputs) -> Result<()> {
    let blueprint = writing.blueprint;
    if let Some(workload) = blueprint.amended() {
        if out.needs.decryption {
            for applier in appliers(writing, workload) {
                ensure_decryption(blueprint, applier, out);
            }
        }
        return add_dependencies(blueprint, workload, out);
    }
    let Some(copier) = &writing.copier else {
        return Ok(());
    };
    let (plan, purpose) = (
        &copier.layout.plan,
        crate::generate::layout::Purpose::Declaration,
    );
    if out.needs.decryption && plan.all(&purpose).next().is_none() {
        let roots = plan
            .roots
            .iter()
            .filter(|own| copier.layout.clusters.contains(&own.0));
        let mut roots = Vec::from_iter(
            roots
                .map(|own| own.1.reconciler)
                .chain([blueprint.root.reconciler]),
        );
        roots.sort_by_key(|own| own.declaration.node.at);
        roots.dedup_by_key(|own| own.declaration.node.at);
        roots
            .into_iter()
            .for_each(|root| ensure_decryption(blueprint, root, out));
    }
    plan.all(&purpose)
        .try_for_each(|slot| kustomization::add(writing, copier, slot, out))
}
