//! An Argo CD overlay: the shared parts, a Secret through KSOPS, and the CRD gate.

use super::gate::Gate;
use crate::engine::generate::{Job, Overlay, Parts, Route, Writer};
use crate::failure::{Failure, Result};
use crate::kube::kustomize::{is_ksops, kustomization_in, settings};
use crate::repo::RepoPath;
use crate::yaml::Node;

pub fn add_parts(
    job: &Job,
    writer: &mut Writer,
    overlay: &Overlay,
    release_name: &str,
) -> Result<Parts> {
    let mut parts = writer.add_parts(overlay, release_name)?;
    if let Some(secret) = writer.add_secret(overlay, Route::Present)? {
        parts.any = true;
        writer.flush()?;
        add_to_generator(job, writer, &overlay.folder, &secret)?;
    }
    Ok(parts)
}

fn add_to_generator(
    job: &Job,
    writer: &mut Writer,
    folder: &RepoPath,
    secret: &RepoPath,
) -> Result<()> {
    let snapshot = job.model.snapshot;
    let listed = kustomization_in(snapshot, folder)
        .map(settings)
        .unwrap_or_default();
    let files = listed["generators"]
        .strings()
        .filter_map(|entry| snapshot.file_at(&folder.join(entry)?));
    let generators: Vec<&Node> = files
        .flat_map(|file| file.documents())
        .filter(|document| is_ksops(document))
        .collect();
    let lists_secret = |generator: &&Node| {
        generator["files"]
            .strings()
            .any(|file| folder.join(file).as_ref() == Some(secret))
    };
    match generators.first() {
        _ if generators.iter().any(lists_secret) => Ok(()),
        Some(generator) => {
            let dotted = generator["files"]
                .strings()
                .any(|file| file.starts_with("./"));
            let entry = format!("{}{}", if dotted { "./" } else { "" }, secret.name());
            writer.draft.edit_at(
                generator,
                &format!("add `- {entry}` under `files:`"),
                |editor, address| {
                    editor.insert(&address.key("files"), usize::MAX, Node::string(&entry))
                },
            )
        }
        None => {
            writer
                .context
                .set(&["secret", "file"], Node::string(secret.name()));
            let generator = writer.render("ksops.yaml", &Node::NULL)?;
            writer.add(
                &folder.child(&format!("ksops-{}-secrets.yaml", job.request.name)),
                &generator,
                Route::GeneratorIn(folder.clone()),
            );
            if !job
                .model
                .applied()
                .any(|applied| applied.origin == crate::kube::Origin::Ksops)
            {
                let step = "this is the first KSOPS Secret here: Argo CD needs the ksops plugin, its key, and `--enable-alpha-plugins --enable-exec`";
                writer.draft.plan.notes.push(step.into());
            }
            Ok(())
        }
    }
}

/// Adds the CRDs that the user named, and those of the generated custom resources.
pub fn extend_gate(job: &Job, writer: &mut Writer, generated: &[String]) -> Result<()> {
    let asked: Vec<&str> = job.request.wait_for_crds.iter().map(|crd| &**crd).collect();
    let Some(gate) = Gate::of(job.root.reconciler) else {
        return asked.first().map_or(Ok(()), |crd| {
            Err(Failure::refused(
                format!("the root {} has no CRD gate to add {crd} to", job.root),
                format!(
                    "add a PreSync Job, such as wait-for-crds.yaml, that runs `kubectl wait --for=condition=Established crd/{crd}` \
                     (`scaffold init` in an empty folder writes one to copy), or leave out --wait-for-crd"
                ),
            ))
        });
    };
    let Some(file) = job.model.snapshot.file(gate.job.node.at.file) else {
        return Ok(());
    };
    let mut present = gate.crds();
    for crd in asked
        .iter()
        .copied()
        .chain(generated.iter().map(String::as_str))
    {
        if present.contains(&crd) {
            continue;
        }
        present.push(crd);
        let by_hand = format!("add {crd} to the CRDs that {} waits for", file.path);
        match writer.draft.edit(&file.path, &by_hand, |editor| {
            gate.add(editor, file.documents(), crd)
        }) {
            Err(failure) if asked.contains(&crd) => return Err(failure),
            Err(_) => writer.draft.plan.todo.push(by_hand),
            Ok(()) => {}
        }
    }
    Ok(())
}
