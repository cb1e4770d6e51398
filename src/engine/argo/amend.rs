//! Adds parts to an Argo CD workload that exists.

use super::conventions::has_sync_option;
use super::parts::{add_parts, extend_gate};
use super::plan::{overlay_folder, overlay_source};
use super::plan_folder::wrapper_overlay;
use super::{SKIP_DRY_RUN, permissions};
use crate::engine::generate::{Job, Overlay, Route, Writer, add_values};
use crate::failure::{Failure, Result};
use crate::model::{Form, Shape, Source, Workload};
use crate::repo::RepoPath;
use crate::yaml::Node;

/// KSOPS needs a kustomization, which must then list all that the plain directory applied.
fn adopt_directory(job: &Job, writer: &mut Writer, source: &Source, folder: &RepoPath) -> Result<Overlay> {
    if source.spec.get("directory").is_some() {
        let message = format!("{folder} is applied as a plain directory, where KSOPS cannot run");
        return Err(Failure::refused(
            message,
            "give the folder a kustomization, and remove `directory:` from the source",
        ));
    }
    let files = source.build.objects.iter().map(|object| job.model.snapshot.path_of(object.node.at));
    let mut entries: Vec<String> = files.map(|path| path.relative_to(folder)).collect();
    entries.dedup();
    writer
        .set_in_new_kustomization(folder, "resources", |_, _| Node::list(entries.iter().map(Node::string)))?;
    Ok(Overlay::new(folder, Route::ListedIn(folder.clone())))
}

pub fn plan(job: &Job, writer: &mut Writer, workload: &Workload) -> Result<()> {
    let application = &job.model[workload.owner];
    let release = job.model.first_release(workload);
    let is_generated = workload.shape == Shape::Folder;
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
                format!("an ApplicationSet generates {}, with no folder here", workload.name),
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
    let parts = add_parts(job, writer, &overlay, release.map_or(&workload.name, |release| &release.name))?;
    writer.flush()?;
    extend_gate(job, writer, &parts.crds)?;
    let inline_keys: &[&str] = match release.map(|release| &release.spec) {
        Some(spec) if spec.get("repoURL").is_some() => &["helm", "valuesObject"],
        Some(spec) if spec.get("repo").is_some() => &["valuesInline"],
        _ => &[],
    };
    add_values(&mut writer.draft, release, &job.request.values, inline_keys)?;

    let declaration = &application.declaration.node;
    if present.is_none() && (parts.any || namespace_in_overlay) {
        let source = overlay_source(job, &overlay.folder)?;
        let mut spec = application.spec().clone();
        spec.set(&["sources"], Node::list([source.clone()]));
        permissions::widen(job, writer, &spec)?;
        writer.draft.edit_at(
            declaration,
            &format!("add a source with the path {}", overlay.folder),
            |editor, address| {
                let spec = address.key("spec");
                if editor.items(&spec.key("sources")).is_empty() {
                    editor.wrap_in_list(&spec, "source", "sources")?;
                }
                editor.insert(&spec.key("sources"), usize::MAX, source)
            },
        )?;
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
