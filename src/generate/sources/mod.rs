//! What a workload runs, written the way that its layout builds it.

mod chart_source;
mod container;
mod git;
pub mod helm_release;
pub mod image;
mod manifests;
mod pod_blocks;
pub mod source_name;
mod values_files;

pub use self::chart_source::is_on_cluster;
use super::examples::ObjectSource;
use super::outputs::Outputs;
use super::writing_context::WritingContext;
use crate::failure::{Failure, Result};
use crate::model::EngineKind;
use crate::model::request::WorkloadSource;

/// The objects of a source that is plain manifests. They come before the parts.
pub fn add_objects(writing: &WritingContext, out: &mut Outputs) -> Result<()> {
    // A Namespace may stand outside the workload's folder, so it does not count as a part here.
    if writing.unreachable.is_some() {
        out.needs.reads_folder = false;
    }
    match writing.blueprint.request.source() {
        Some(WorkloadSource::Image(image)) => image::add(writing, image, out),
        Some(WorkloadSource::Manifests(files)) => manifests::add(writing, files, out),
        None => container::amend(writing, out),
        _ => Ok(()),
    }
}

/// What names a chart or a remote folder, with the values. It comes after the parts that it may refer to.
pub fn add_reference(writing: &WritingContext, out: &mut Outputs) -> Result<()> {
    let request = writing.blueprint.request;
    let needs_own_folder = out.needs.reads_folder || request.own_namespace;
    if needs_own_folder && let Some((why, help)) = writing.unreachable {
        return Err(Failure::refused(why, help));
    }
    let (Some(copier), Some(source)) = (&writing.copier, request.source()) else {
        return Ok(());
    };
    values_files::add(request, copier, out);
    let (plan, is_flux) = (
        &copier.layout.plan,
        writing.blueprint.engine() == EngineKind::Flux,
    );
    let Some(slot) = plan.main() else {
        return Ok(());
    };
    match (plan.build, source) {
        (ObjectSource::HelmRelease, _) => helm_release::add(writing, copier, slot, source, out),
        (ObjectSource::Remote, WorkloadSource::Package(package)) if is_flux => {
            chart_source::add_for_bundle(writing, copier, slot, package, out)
        }
        (ObjectSource::Remote, WorkloadSource::Git(folder)) if is_flux => {
            git::add_remote_source(writing, copier, slot, folder, out)
        }
        (ObjectSource::RemoteBase, WorkloadSource::Git(folder)) => {
            git::add_remote_base(writing, folder, out)
        }
        _ => Ok(()),
    }
}
