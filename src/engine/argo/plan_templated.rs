//! A workload under a root that is a template: an ApplicationSet or a Helm chart.

use super::carrier::Carrier;
use super::conventions::{has_sync_option, values_file};
use super::parts::add_parts;
use super::{CREATE_NAMESPACE, plan, plan_folder};
use crate::engine::generate::{Entries, Job, Sibling, Writer};
use crate::engine::roots::go_between;
use crate::failure::{Failure, Result};
use crate::model::Form;

pub fn plan(job: &Job, writer: &mut Writer) -> Result<()> {
    let siblings = job.siblings;
    let carrier = Carrier::usual(siblings);
    let peers = carrier.map_or_else(
        || siblings.all.iter().collect(),
        |carrier| carrier.users(siblings),
    );
    let entries = Entries::of(job, &peers);
    let has_own_application =
        |sibling: &Sibling| Some(go_between(job.model, sibling.workload).is_some());
    if siblings.most(peers.iter().copied(), has_own_application) == Some(true) {
        let application = plan::plan(job, writer)?;
        return entries
            .iter()
            .try_for_each(|place| place.add(writer, Some(&application.parent()), None));
    }
    match (entries.first(), &job.root.source.form) {
        (Some(_), _) => plan_entry(
            job,
            writer,
            carrier.unwrap_or(Carrier::Wrapper),
            &peers,
            &entries,
        ),
        (None, Form::Generated { .. }) => plan_folder::plan(job, writer),
        (None, Form::LocalChart) if siblings.place_declaration(peers).is_some() => {
            plan::plan(job, writer).map(drop)
        }
        (None, _) => Err(Failure::refused(
            format!(
                "the root {} is a Helm chart, and no neighbour shows how its values become Applications",
                job.root
            ),
            "add the workload to that chart by hand, or point a root at a plain folder and name it with --root",
        )),
    }
}

/// The template writes the Application from the workload's entry.
fn plan_entry<'a>(
    job: &Job<'a>,
    writer: &mut Writer,
    carrier: Carrier,
    peers: &[&Sibling<'a>],
    entries: &[Entries],
) -> Result<()> {
    let (request, siblings) = (job.request, job.siblings);
    plan_folder::refuse_flags_of_an_application(job)?;
    let placement = siblings.place_own(peers.iter().copied(), |sibling| sibling.folder().cloned());
    let Some(placement) = placement.filter(|_| carrier != Carrier::Application) else {
        if request.has_parts() {
            return Err(Failure::refused(
                "the root's template gives a workload no folder for other parts",
                "leave them out, or put them into the chart's values",
            ));
        }
        let file = values_file(job)
            .map(|(placement, _)| writer.choose("values", Some(&placement), Default::default));
        match &file {
            Some(path) if request.values.is_empty() => {
                writer.add_data(path, &crate::yaml::Node::empty_map())
            }
            Some(path) => writer.add_values_file(path),
            None => {}
        }
        return entries
            .iter()
            .try_for_each(|place| place.add(writer, None, file.as_ref()));
    };
    let folder = writer.choose("folder", Some(&placement), Default::default);
    job.refuse_taken_folder(&folder)?;
    let overlay = carrier.overlay(job, &folder)?;
    let example = placement.example.owner;
    let creates = |sibling: &Sibling| {
        Some(has_sync_option(
            &sibling.owner.spec()["syncPolicy"],
            CREATE_NAMESPACE,
        ))
    };
    let is_created = siblings.most(peers.iter().copied(), creates) == Some(true)
        || job.namespace_exists(&example.cluster);
    if request.own_namespace || !is_created {
        writer.add_namespace(&overlay, &example.cluster)?;
    }
    add_parts(job, writer, &overlay, &request.name)?;
    carrier.write(job, writer, &folder, siblings)?;
    entries
        .iter()
        .try_for_each(|place| place.add(writer, Some(&folder), None))
}
