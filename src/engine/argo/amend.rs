//! Adds parts to an Argo CD workload that exists.

use super::carrier::wrapper_overlay;
use super::conventions::{git_source, has_sync_option, values_file};
use super::parts::{add_parts, extend_gate};
use super::plan::{overlay_folder, overlay_source};
use super::{SKIP_DRY_RUN, permissions};
use crate::engine::generate::{Job, Overlay, Route, Writer, add_values};
use crate::failure::{Failure, Result};
use crate::model::{Form, Reconciler, Shape, Source, Workload};
use crate::repo::RepoPath;
use crate::yaml::{Node, Printer};

/// KSOPS needs a kustomization, which must then list all that the plain directory applied.
fn adopt_directory(
    job: &Job,
    writer: &mut Writer,
    source: &Source,
    folder: &RepoPath,
) -> Result<Overlay> {
    if source.spec.get("directory").is_some() {
        let message = format!("{folder} is applied as a plain directory, where KSOPS cannot run");
        return Err(Failure::refused(
            message,
            "give the folder a kustomization, and remove `directory:` from the source",
        ));
    }
    let files = source
        .build
        .objects
        .iter()
        .map(|object| job.model.snapshot.path_of(object.node.at));
    let mut entries: Vec<String> = files.map(|path| path.relative_to(folder)).collect();
    entries.dedup();
    writer.set_in_new_kustomization(folder, "resources", |_, _| {
        Node::list(entries.iter().map(Node::string))
    })?;
    Ok(Overlay::new(folder, Route::ListedIn(folder.clone())))
}

/// The AppProject is extended too, if it would deny the source.
fn add_source(
    job: &Job,
    writer: &mut Writer,
    application: &Reconciler,
    source: Node,
) -> Result<()> {
    let mut spec = application.spec().clone();
    spec.set(&["sources"], Node::list([source.clone()]));
    permissions::widen(job, writer, &spec)?;
    let by_hand = format!("add the source {}", Printer::inline(&source, false));
    writer.draft.edit_at(
        &application.declaration.node,
        &by_hand,
        |editor, address| {
            let spec = address.key("spec");
            if editor.items(&spec.key("sources")).is_empty() {
                editor.wrap_in_list(&spec, "source", "sources")?;
            }
            editor.insert(&spec.key("sources"), usize::MAX, source)
        },
    )
}

/// A workload's first values go into a file where the neighbours' are in files. False if they do not.
fn start_values_file(job: &Job, writer: &mut Writer, workload: &Workload) -> Result<bool> {
    let (application, values) = (&job.model[workload.owner], &job.request.values);
    let has_none = |source: &&Node| {
        source.get("chart").is_some()
            && ["valueFiles", "values", "valuesObject"]
                .iter()
                .all(|key| source["helm"][*key].is_empty())
    };
    let chart_source = job
        .model
        .first_release(workload)
        .map(|release| &release.spec)
        .filter(has_none);
    let is_new = !values.is_empty()
        && workload.shape == Shape::Declared
        && application
            .sources
            .iter()
            .all(|source| source.spec.get("ref").is_none());
    let Some((chart_source, (placement, name))) =
        chart_source.filter(|_| is_new).zip(values_file(job))
    else {
        return Ok(false);
    };
    writer.add_values_file(&placement.path);
    writer.flush()?;
    let entry = format!("${name}/{}", placement.path);
    writer.draft.edit_at(
        chart_source,
        &format!("add {entry} to `helm.valueFiles`"),
        |editor, address| {
            editor.insert(
                &address.key("helm").key("valueFiles"),
                0,
                Node::string(&entry),
            )
        },
    )?;
    let mut source = git_source(job)?;
    source.set(&["ref"], Node::string(name));
    add_source(job, writer, application, source).map(|()| true)
}

pub fn plan(job: &Job, writer: &mut Writer, workload: &Workload) -> Result<()> {
    let application = &job.model[workload.owner];
    let release = job.model.first_release(workload);
    let is_generated = workload.shape != Shape::Declared;
    let is_overlay = |source: &&Source| is_generated || !matches!(source.form, Form::LocalChart);
    let present = application
        .sources
        .iter()
        .filter(is_overlay)
        .find_map(|source| Some((source, source.folder.as_ref()?)));
    let overlay = match present {
        Some((source, folder)) => match source.form {
            Form::Kustomize => Overlay::new(folder, Route::ListedIn(folder.clone())),
            Form::LocalChart => wrapper_overlay(job, folder)?,
            _ if job.request.secret.is_some() => adopt_directory(job, writer, source, folder)?,
            _ => Overlay::new(folder, Route::Present),
        },
        None if is_generated => {
            return Err(Failure::refused(
                format!(
                    "an ApplicationSet generates {}, with no folder here",
                    workload.name
                ),
                "add the part by hand",
            ));
        }
        None => {
            let folder = overlay_folder(job, writer);
            Overlay::new(&folder, Route::ListedIn(folder.clone()))
        }
    };
    let namespace_in_overlay =
        job.request.own_namespace && writer.add_namespace(&overlay, &application.cluster)?;
    let parts = add_parts(
        job,
        writer,
        &overlay,
        release.map_or(&workload.name, |release| &release.name),
    )?;
    writer.flush()?;
    extend_gate(job, writer, &parts.crds)?;
    let inline_keys: &[&str] = match release.map(|release| &release.spec) {
        Some(spec) if spec.get("repoURL").is_some() => &["helm", "valuesObject"],
        Some(spec) if spec.get("repo").is_some() => &["valuesInline"],
        _ => &[],
    };
    if !start_values_file(job, writer, workload)? {
        add_values(
            &mut writer.draft,
            release,
            &job.request.values,
            inline_keys,
            None,
        )?;
    }

    let declaration = &application.declaration.node;
    if present.is_none() && (parts.any || namespace_in_overlay) {
        let source = overlay_source(job, &overlay.folder)?;
        add_source(job, writer, application, source)?;
    }
    if !parts.crds.is_empty()
        && !is_generated
        && !has_sync_option(&application.spec()["syncPolicy"], SKIP_DRY_RUN)
    {
        writer.draft.edit_at(
            declaration,
            &format!("add {SKIP_DRY_RUN} to its syncOptions"),
            |editor, address| {
                editor.insert(
                    &address.key("spec").key("syncPolicy").key("syncOptions"),
                    usize::MAX,
                    Node::string(SKIP_DRY_RUN),
                )
            },
        )?;
    }
    Ok(())
}
