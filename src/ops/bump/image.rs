//! Moves an image's tag, wherever it is written.

use std::collections::BTreeSet;

use super::Options;
use super::image_edits::edits;
use super::pins::{Pin, pins};
use crate::failure::{Failure, Result};
use crate::model::footprint::Footprints;
use crate::model::{Image, Model, Workload};
use crate::ops::conclude::{Proposal, conclude};
use crate::ops::outcome::Outcome;
use crate::ops::session::Session;
use crate::ops::versions;
use crate::ops::workspace::Workspace;
use crate::ops::{lookup, reach};
use crate::plan::Draft;
use crate::system::registry::{Miss, Remote};
use crate::text::listing;

/// The pins of the one image that is meant, on each chosen cluster.
fn choose<'a>(
    model: &'a Model,
    options: &Options,
    root: Option<&str>,
) -> Result<(&'a Workload, Vec<Pin>)> {
    let workloads = lookup::workloads(model, options.workload, root)?;
    let footprints = Footprints::new(model);
    let mut all: Vec<Pin> = workloads
        .iter()
        .flat_map(|workload| pins(model, &footprints, workload))
        .collect();
    let mut names: Vec<String> = all.iter().map(|pin| pin.image.repository.clone()).collect();
    names.sort();
    names.dedup();
    let is_named = |pin: &Pin, name: &str| pin.image.repository == name || pin.image.name() == name;
    match options.image {
        Some(name) => all.retain(|pin| is_named(pin, name)),
        None if names.len() > 1 => all.retain(|pin| is_named(pin, &workloads[0].name)),
        None => {}
    }
    if names.is_empty() {
        return Err(Failure::unusable(
            format!(
                "git shows no tag of {} in a manifest or under an `image` key in its values",
                options.image.unwrap_or(options.workload)
            ),
            "set the chart's own value with `scaffold set`, or edit its template",
        ));
    }
    if all.is_empty()
        || all
            .iter()
            .any(|pin| pin.image.repository != all[0].image.repository)
    {
        let failure = Failure::unusable(
            format!("{} has the images {}", options.workload, listing(&names)),
            "choose one with --image NAME",
        );
        return Err(failure.choose("image", names));
    }
    if workloads.len() > 1 && all.iter().any(|pin| pin.image != all[0].image) {
        return Err(lookup::ambiguous(model, &workloads));
    }
    Ok((workloads[0], all))
}

/// The image to move to. It has a digest if the present one has.
fn wanted(session: &Session, present: &Image, version: &str) -> Result<Image> {
    let chart = present.location();
    let remote = Remote {
        chart: &chart,
        plain_http: session.inspector.plain_http,
    };
    let version = match version {
        "latest" => versions::resolve(session, remote, version)?.tag(),
        exact => exact.to_owned(),
    };
    let mut image = Image::from_manifest(&format!("{}:{version}", present.repository));
    if image.repository != present.repository
        || !image.tag.as_deref().is_some_and(Image::is_tag)
        || !image.digest.as_deref().is_none_or(Image::is_digest)
    {
        return Err(Failure::unusable(
            format!("`{version}` is not an image's tag"),
            "write it like 1.2.3, or 1.2.3@sha256:…",
        ));
    }
    if present.digest.is_some() && image.digest.is_none() {
        let answer = if session.inspector.offline {
            Err(Miss::Unanswered("this run is offline".into()))
        } else {
            session.waiting("Asking the registry", || {
                session.inspector.registry.digest(remote, &version)
            })
        };
        image.digest = Some(answer.map_err(|miss| match miss {
            Miss::Absent => Failure::refused(
                format!("the registry has no image {image}"),
                "check the tag",
            ),
            Miss::Unanswered(why) => Failure::refused(
                format!(
                    "{} is pinned by digest, and the new one is not known: {why}",
                    image.repository
                ),
                format!("give it as {version}@sha256:…"),
            ),
        })?);
    }
    Ok(image)
}

/// The workload's other images that differ under the root `from`.
fn unpromoted(
    model: &Model,
    workload: &Workload,
    options: &Options,
    from: &str,
    moved: &Image,
) -> Result<BTreeSet<String>> {
    let footprints = Footprints::new(model);
    let here = pins(model, &footprints, workload);
    let mut others = BTreeSet::new();
    for twin in lookup::workloads(model, options.workload, Some(from))? {
        for Pin { image, .. } in pins(model, &footprints, twin) {
            if image.repository != moved.repository && here.iter().all(|own| own.image != image) {
                others.insert(image.to_string());
            }
        }
    }
    Ok(others)
}

pub fn run(
    session: &Session,
    workspace: &Workspace,
    model: &Model,
    options: &Options,
) -> Result<Outcome> {
    let (workload, pins) = choose(model, options, options.root)?;
    let old = &pins[0].image;
    let new = match options.from {
        Some(from) => choose(model, options, Some(from))?.1.swap_remove(0).image,
        None => wanted(session, old, options.version)?,
    };
    let new = match &new.tag {
        Some(tag) if new.digest.is_none() => wanted(session, old, tag)?,
        Some(_) => Image {
            repository: old.repository.clone(),
            ..new
        },
        None => {
            return Err(Failure::refused(
                format!("{new} has no tag to promote"),
                "give a version",
            ));
        }
    };
    let is_for_one_cluster = lookup::is_for_one_cluster(model, options.workload, options.root);
    let mut draft = Draft::new(model.snapshot);
    for pin in pins.iter().filter(|pin| pin.image != new) {
        for edit in edits(model, workload, pin, &new, is_for_one_cluster)? {
            draft.apply(&edit)?;
        }
    }
    let planned = draft.plan.applied_to(model.snapshot);
    if choose(&workspace.model(&planned), options, options.root)?
        .1
        .iter()
        .any(|pin| pin.image != new)
    {
        return Err(Failure::refused(
            format!("a patch decides the image {}", new.repository),
            format!("set it to {new} there yourself"),
        ));
    }
    reach::note_or_refuse(
        workspace,
        model,
        &[workload],
        &mut draft.plan,
        is_for_one_cluster,
    )?;
    if let Some(from) = options.from {
        let others = unpromoted(model, workload, options, from, &new)?;
        if !others.is_empty() {
            let others = listing(others);
            let note = format!("{from} also runs {others}: promote each with --image NAME");
            draft.plan.notes.push(note);
        }
    }
    let title = format!(
        "Pin the image {} of {} to {}, from {}",
        new.name(),
        workload.name,
        new.tag.as_deref().unwrap_or_default(),
        old.tag.as_deref().unwrap_or("no tag")
    );
    let mut proposal = Proposal {
        plan: draft.plan,
        title,
        workload: Some(&workload.name),
        run_hooks: options.run_hooks,
        ..Proposal::default()
    };
    if new.repository.contains('/') && !proposal.plan.changes.is_empty() {
        match crate::ops::workload::verify_image(session, &new)? {
            Ok(verified) => proposal.verified.push(verified),
            Err(gap) => proposal.skipped.push(gap),
        }
    }
    conclude(session, workspace, model, &proposal)
}
