//! A workload that is a folder under an ApplicationSet: a `helmCharts` entry or a wrapper chart, and no Application.

use super::carrier::Carrier;
use super::conventions::has_sync_option;
use super::parts::add_parts;
use super::set::application_for_folder;
use super::{CREATE_NAMESPACE, permissions};
use crate::engine::generate::{Job, Siblings, Writer};
use crate::failure::{Failure, Result};
use crate::kube::Object;
use crate::model::{Form, Shape};
use crate::repo::RepoPath;

/// The folder that the generator would pick up, and the Application that it would make of it.
fn generated(job: &Job) -> Result<(RepoPath, Object)> {
    let (root, name) = (job.root, &job.request.name);
    let refused = |why: &str| {
        Failure::refused(
            format!(
                "a workload cannot be added to ApplicationSet {}: {why}",
                root.reconciler.name
            ),
            "add it by hand, or choose another root with --root",
        )
    };
    let Form::Generated { include, .. } = &root.source.form else {
        return Err(refused("it has no generator"));
    };
    let voted = job
        .siblings
        .place_own(&job.siblings.all, |sibling| {
            Some(sibling.workload.path.clone())
        })
        .map(|placement| placement.path);
    let matches = |folder: &RepoPath| {
        include
            .iter()
            .filter_map(|pattern| crate::kube::glob(pattern, true))
            .any(|pattern| pattern.is_match(folder.as_str()))
    };
    let only_pattern = include
        .iter()
        .filter(|pattern| pattern.matches('*').count() == 1)
        .find_map(|pattern| RepoPath::parse(&pattern.replace('*', name)));
    let folder = voted
        .filter(matches)
        .or(only_pattern)
        .filter(|_| root.source.folder.is_some());
    let folder = folder.ok_or_else(|| {
        refused("only a git generator over this repository's folders says where a new one goes")
    })?;
    let application =
        application_for_folder(&root.reconciler.declaration, &root.source.spec, &folder);
    Ok((
        folder,
        application.ok_or_else(|| refused("its template uses functions that are not evaluated"))?,
    ))
}

pub fn refuse_flags_of_an_application(job: &Job) -> Result<()> {
    let request = job.request;
    if job.package()?.is_bundle
        || request.wave.is_some()
        || request.project.is_some()
        || !request.wait_for_crds.is_empty()
    {
        return Err(Failure::refused(
            "the root's template decides the source type, project and wave of its workloads",
            "leave out --bundle, --project, --wave and --wait-for-crd",
        ));
    }
    Ok(())
}

pub fn plan(job: &Job, writer: &mut Writer) -> Result<()> {
    let request = job.request;
    refuse_flags_of_an_application(job)?;
    let (folder, application) = generated(job)?;
    job.refuse_taken_folder(&folder)?;
    writer.infer(
        "folder",
        &folder,
        format_args!("ApplicationSet {}", job.root.reconciler.name),
    );
    if job.template.overrides("application.yaml") {
        writer.draft.plan.notes.push(
            "the template's application.yaml.j2 is not used: the ApplicationSet writes the Application"
                .into(),
        );
    }
    // Sets are small, and one repository's folders are built alike.
    let everywhere = job
        .model
        .workloads
        .iter()
        .filter(|workload| workload.shape == Shape::Folder && !workload.releases.is_empty());
    let cousins = Siblings::of(
        job.model,
        everywhere,
        RepoPath::root(),
        None,
        job.holes().clone(),
    );
    let peers = if job.siblings.with_charts().count() > 2 || job.siblings.like().is_some() {
        job.siblings
    } else {
        &cousins
    };
    let carrier = match Carrier::usual(job.siblings).or_else(|| Carrier::usual(peers)) {
        Some(Carrier::HelmCharts) => Carrier::HelmCharts,
        _ => Carrier::Wrapper,
    };

    let spec = application.spec();
    let is_destination = spec["destination"]["namespace"].text() == &*request.namespace;
    if carrier == Carrier::Wrapper && !is_destination {
        let destination = spec["destination"]["namespace"].text();
        return Err(Failure::refused(
            format!("this ApplicationSet installs the folder's chart into {destination}"),
            format!("give --namespace {destination}"),
        ));
    }
    let cluster = job
        .siblings
        .all
        .first()
        .map_or(&job.root.reconciler.cluster, |sibling| {
            &sibling.owner.cluster
        });
    let is_created = is_destination && has_sync_option(&spec["syncPolicy"], CREATE_NAMESPACE)
        || job.namespace_exists(cluster);
    let overlay = carrier.overlay(job, &folder)?;
    if request.own_namespace || !is_created {
        writer.add_namespace(&overlay, cluster)?;
    }
    add_parts(job, writer, &overlay, &request.name)?;
    permissions::widen(job, writer, spec)?;
    carrier.write(job, writer, &folder, peers)
}
