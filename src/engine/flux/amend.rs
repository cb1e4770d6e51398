//! Adds parts to a Flux workload that exists.

use super::own_kustomization::usual_decryption;
use super::plan::overlay_beside;
use super::{dependencies, manages_itself};
use crate::engine::generate::{Job, Overlay, Route, Writer, add_values, as_written};
use crate::failure::{Failure, Result};
use crate::kube::kustomize::kustomization_in;
use crate::model::{Form, Reconciler, Role, Shape, Workload};

/// Flux's installer rewrites the root that it made, so that one is left to its owner.
pub fn ensure_decryption(job: &Job, writer: &mut Writer, owner: &Reconciler) -> Result<()> {
    let by_hand = format!(
        "give the Kustomization that applies {} a `decryption` with `provider: sops`",
        job.request.name
    );
    if owner.spec().get("decryption").is_some() {
        Ok(())
    } else if owner.role != Role::Declared || manages_itself(owner) {
        if !writer.draft.plan.todo.contains(&by_hand) {
            writer.draft.plan.todo.push(by_hand);
        }
        Ok(())
    } else {
        writer
            .draft
            .edit_at(&owner.declaration.node, &by_hand, |editor, address| {
                editor.set(
                    &address.key("spec").key("decryption"),
                    usual_decryption(job),
                )
            })
    }
}

pub fn plan<'a>(job: &Job<'a>, writer: &mut Writer, workload: &'a Workload) -> Result<()> {
    let owner = &job.model[workload.owner];
    let release = job.model.first_release(workload);
    let object = release.and_then(|release| release.object.as_ref());
    let mut overlay = match (
        object.filter(|_| workload.shape == Shape::Direct),
        owner
            .sources
            .first()
            .and_then(|source| Some((&source.form, source.folder.as_ref()?))),
    ) {
        (Some(object), _) => overlay_beside(
            job,
            &workload.path,
            Route::Like(object.clone(), job.holes().clone()),
        ),
        (None, Some((Form::Kustomize, folder))) => {
            Overlay::new(folder, Route::ListedIn(folder.clone()))
        }
        (None, Some((_, folder))) => Overlay::new(folder, Route::Present),
        (None, None) => {
            return Err(Failure::refused(
                format!("{} has no folder in this repository", workload.name),
                "add the part to its source",
            ));
        }
    };
    overlay.omits_namespace = object.is_some_and(|object| {
        object.namespace() == Some(&job.request.namespace)
            && as_written(job.model.snapshot, object)["metadata"]
                .get("namespace")
                .is_none()
    });
    if job.request.own_namespace {
        writer.add_namespace(&overlay, &owner.cluster)?;
    }
    writer.add_parts(
        &overlay,
        release.map_or(&workload.name, |release| &release.name),
    )?;
    if writer
        .add_secret(&overlay, overlay.route.clone())?
        .is_some()
    {
        // A base that several clusters share brings the Secret to each of them.
        let file = object
            .filter(|_| workload.shape == Shape::Direct)
            .map(|object| object.node.at.file);
        let file = file.or_else(|| Some(kustomization_in(job.model.snapshot, &overlay.folder)?.id));
        let applies_it = |other: &&Reconciler| {
            other.id == owner.id
                || other.is("Kustomization")
                    && match file {
                        Some(file) => other.reads(file),
                        None => other.folders().any(|folder| *folder == overlay.folder),
                    }
        };
        for applier in job.model.reconcilers.iter().filter(applies_it) {
            ensure_decryption(job, writer, applier)?;
        }
    }
    writer.flush()?;
    let file = super::values_map::file_of(job, workload);
    add_values(
        &mut writer.draft,
        release,
        &job.request.values,
        &["values"],
        file.as_ref(),
    )?;

    let dependant = object
        .filter(|_| workload.shape == Shape::Direct)
        .unwrap_or(&owner.declaration);
    for entry in dependencies::resolve(job, dependant.kind(), dependant.id().namespace)?
        .unwrap_or_default()
        .items()
    {
        writer.draft.edit_at(
            &dependant.node,
            "add the entry under `dependsOn` yourself",
            |editor, address| {
                let list = address.key("spec").key("dependsOn");
                if editor
                    .items(&list)
                    .iter()
                    .any(|known| known["name"].same(&entry["name"]))
                {
                    Ok(())
                } else {
                    editor.insert(&list, usize::MAX, entry.clone())
                }
            },
        )?;
    }
    Ok(())
}
