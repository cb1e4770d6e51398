//! A new Flux workload: under a Kustomization of its own, or applied directly by its root.

use super::dependencies::names_kustomization;
use super::helm_release::ReleaseConventions;
use super::own_kustomization::OwnKustomization;

use super::{manages_itself, source, values_map};
use crate::engine::generate::{Job, Overlay, Route, Sibling, Writer};
use crate::failure::{Failure, Result};
use crate::model::{Form, Shape};
use crate::repo::RepoPath;
use crate::yaml::Node;

fn wants_own_kustomization(job: &Job) -> Result<bool> {
    let request = job.request;
    let is_direct = job.siblings.most(job.siblings.with_charts(), |sibling| {
        Some(sibling.workload.shape == Shape::Direct)
    }) == Some(true);
    let needs_one = job.package()?.is_bundle
        || request.wait.is_some()
        || request.depends_on.iter().any(|name| {
            names_kustomization(job, name) && !super::dependencies::names_release(job, name)
        });
    if is_direct && needs_one && !job.root.reconciler.is_controller() {
        let message = "a Kustomization of its own needs a git source, and this repository's root cannot be read";
        return Err(Failure::refused(
            message,
            "leave out --bundle, --wait and --no-wait, and depend only on HelmReleases",
        ));
    }
    Ok(!is_direct || needs_one)
}

/// The overlay of a release file: its folder, with the workload's name on each file if others share it.
pub fn overlay_beside(job: &Job, release_file: &RepoPath, route: Route) -> Overlay {
    let folder = release_file.parent();
    let name = &job.request.name;
    let prefix = if folder.segments().any(|segment| segment == &**name) {
        String::new()
    } else {
        format!("{name}-")
    };
    Overlay {
        prefix,
        ..Overlay::new(&folder, route)
    }
}

pub fn plan<'a>(job: &Job<'a>, writer: &mut Writer) -> Result<()> {
    if job.root.source.folder.is_none() {
        let message = format!(
            "the folder of the root {} cannot be read in this repository",
            job.root
        );
        return Err(Failure::refused(
            message,
            "run scaffold in the repository that holds it, or choose another root with --root",
        ));
    }
    let (request, siblings) = (job.request, job.siblings);
    let mut own = wants_own_kustomization(job)?
        .then(|| OwnKustomization::learn(job, writer))
        .transpose()?;
    let shape = if own.is_some() {
        Shape::Declared
    } else {
        Shape::Direct
    };
    // A Kustomization whose folder holds its own manifest is a mistake, not a convention.
    let is_example = |sibling: &&Sibling<'a>| {
        sibling.workload.shape == shape
            && (shape == Shape::Direct || !manages_itself(sibling.owner))
    };
    let peers: Vec<&Sibling> = siblings.with_charts().filter(is_example).collect();
    let release_path =
        |sibling: &Sibling<'a>| Some(siblings.path_of(sibling.release?.object.as_ref()?));
    let placement = siblings
        .place_own(peers.iter().copied(), release_path)
        .filter(|found| {
            // A release may also stand in a base, which the Kustomization's folder lists.
            let is_in_base = || {
                release_path(found.example)
                    .zip(found.example.folder())
                    .is_some_and(|(path, folder)| !path.is_within(folder))
            };
            own.as_ref()
                .is_none_or(|own| found.path.is_within(&own.folder) || is_in_base())
        });
    let default_folder = own.as_ref().map_or_else(
        || job.root.folder().child(&request.name),
        |own| own.folder.clone(),
    );
    let path = writer.choose("HelmRelease", placement.as_ref(), || {
        default_folder.child("helm-release.yaml")
    });
    let example = placement.and_then(|placement| {
        Some((
            placement.example.release?.object.clone()?,
            placement.example.holes.clone(),
        ))
    });
    let route = match (example, &job.root.source.form) {
        (Some((object, holes)), _) => Route::Like(object, holes),
        (None, _) if own.is_some() => Route::ListedIn(default_folder),
        (None, Form::Kustomize) => Route::ListedIn(job.root.folder()),
        (None, _) => Route::Present,
    };
    let mut overlay = overlay_beside(job, &path, route.clone());
    let release = ReleaseConventions::learn(job, &peers);
    let is_supplied = own.as_ref().is_none_or(|own| {
        own.sets_target_namespace
            || writer
                .kustomization_start(&own.folder)
                .get("namespace")
                .is_some()
    });
    overlay.omits_namespace =
        is_supplied && !release.writes_namespace && release.home == *request.namespace;

    let is_bundle = job.package()?.is_bundle;
    let cluster = &job.root.reconciler.cluster;
    if is_bundle {
        return own.map_or(Ok(()), |own| own.write_bundle(job, writer));
    }
    if request.own_namespace || !release.creates_namespace() && !job.namespace_exists(cluster) {
        writer.add_namespace(&overlay, cluster)?;
    }
    writer.add_parts(&overlay, &release.release_name(job))?;
    let has_secret = writer.add_secret(&overlay, route.clone())?.is_some();
    let mut chart_fields = source::add(job, writer, &peers, &release.home, &overlay, &path)?;
    if overlay.prefix.is_empty()
        && let Some(values_from) = values_map::add(job, writer, &peers, &path.parent())?
    {
        chart_fields.set(&["valuesFrom"], values_from);
        writer.context.set(&["values"], Node::empty_map());
    }
    let mut rendered = release.render(job, writer, chart_fields, &overlay, own.is_none())?;
    match &mut own {
        Some(own) => {
            writer.add(&path, &rendered, route);
            own.write(job, writer, has_secret)
        }
        None => {
            // With no Kustomization to carry them, a template's labels and annotations go on the release.
            writer.context.set(
                &["flux"],
                Node::map([("namespace", Node::NULL), ("spec", Node::empty_map())]),
            );
            let declared = writer
                .render("application.yaml", &Node::NULL)?
                .documents
                .pop()
                .unwrap_or_default();
            let extra = Node::from_entries(
                ["labels", "annotations"]
                    .iter()
                    .filter_map(|key| declared["metadata"].entry(key))
                    .cloned(),
            );
            rendered.documents.iter_mut().take(1).for_each(|document| {
                document.merge(&Node::map([(
                    "metadata",
                    extra.relocated(crate::yaml::Place::NOWHERE),
                )]))
            });
            writer.add(&path, &rendered, route);
            if has_secret {
                super::amend::ensure_decryption(job, writer, job.root.reconciler)?;
            }
            Ok(())
        }
    }
}
