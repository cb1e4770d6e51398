//! `scaffold bump`.

mod chart_edits;
mod image;
mod image_edits;
mod pins;

pub use self::chart_edits::repin;
pub use self::image_edits::override_image;

use super::conclude::{Proposal, conclude};
use super::outcome::Outcome;
use super::session::Session;
use super::versions;
use super::workspace::Workspace;
use crate::failure::{Failure, Result};
use crate::kube::Origin;
use crate::model::{Model, Pinning, Release, Version, Workload};
use crate::ops::{lookup, reach};
use crate::plan::Draft;
use crate::system::registry::Remote;
use crate::text::listing;

pub struct Options<'a> {
    pub workload: &'a str,
    pub version: &'a str,
    pub chart: Option<&'a str>,
    pub image: Option<&'a str>,
    /// The root whose pin is taken.
    pub from: Option<&'a str>,
    pub root: Option<&'a str>,
    pub run_hooks: bool,
}

/// Finds the release to bump. One base under two clusters has one pin, so that is not ambiguous.
fn choose<'a>(model: &'a Model, options: &Options) -> Result<(&'a Workload, &'a Release)> {
    let workloads = lookup::workloads(model, options.workload, options.root)?;
    let all: Vec<(&Workload, &Release)> = workloads
        .iter()
        .flat_map(|workload| workload.releases.iter().map(|id| (*workload, &model[*id])))
        .collect();
    let is_named = |release: &Release, name: &str| {
        release.chart_name == name
            || release
                .chart
                .as_ref()
                .is_some_and(|chart| chart.short_name() == name)
            || release
                .object
                .as_ref()
                .is_some_and(|object| object.name() == name)
    };
    let name = options.workload.rsplit('/').next().unwrap_or_default();
    let is_workload_s_name = |workload: &Workload| crate::generate::is_named(model, workload, name);
    let by_release_name = workloads
        .iter()
        .all(|workload| !is_workload_s_name(workload))
        .then_some(name);
    let mut chosen: Vec<_> = all
        .iter()
        .filter(|(_, release)| {
            options
                .chart
                .or(by_release_name)
                .is_none_or(|name| is_named(release, name))
        })
        .collect();
    chosen.dedup_by_key(|(_, release)| release.place());
    let names = || listing(all.iter().map(|(_, release)| &release.chart_name));
    match chosen[..] {
        [only] => Ok(*only),
        [] if all.is_empty() => Err(Failure::unusable(
            format!("{} has no chart to pin", options.workload),
            "see `scaffold list`",
        )),
        [] => Err(Failure::unusable(
            format!("{} has no such chart", options.workload),
            format!("choose from {}", names()),
        )),
        _ if workloads.len() > 1 => Err(lookup::ambiguous(model, &workloads)),
        _ => Err(Failure::unusable(
            format!("{} has several charts: {}", options.workload, names()),
            "choose one with --chart NAME",
        )),
    }
}

fn promoted(model: &Model, options: &Options, from: &str) -> Result<Version> {
    match choose(
        model,
        &Options {
            root: Some(from),
            ..*options
        },
    )?
    .1
    .pinning()
    {
        Pinning::Exact(version) => Ok(version),
        _ => Err(Failure::refused(
            format!("{} has no exact version under {from}", options.workload),
            "give a version",
        )),
    }
}

/// The place of a pin that a template renders is only traced, so the edit is tried first.
fn refuse_unless_moved(after: &Model, options: &Options, version: &Version) -> Result<()> {
    match choose(after, options)?.1.pinning() {
        Pinning::Exact(pinned) if pinned.precedence(version).is_eq() => Ok(()),
        _ => Err(Failure::refused(
            format!(
                "the version of {} comes from a template, and scaffold cannot tell which value sets it",
                options.workload
            ),
            format!("set it to {version} yourself"),
        )),
    }
}

fn remark(old: &Pinning, new: &Version) -> Option<String> {
    let Pinning::Exact(old) = old else {
        return None;
    };
    if new.precedence(old).is_lt() {
        Some(format!("this is a downgrade, from {old} to {new}"))
    } else {
        (new.major() > old.major())
            .then(|| format!("{new} is a new major version: read its upgrade notes"))
    }
}

pub fn run(session: &Session, options: &Options) -> Result<Outcome> {
    Workspace::change(session, false, |workspace| {
        let model = workspace.existing_model()?;
        if options.from.is_some() && options.root.is_none() {
            return Err(Failure::unusable(
                "--from needs the root to promote to",
                "add --root ROOT",
            )
            .choose("root", Vec::new()));
        }
        let workloads = lookup::workloads(&model, options.workload, options.root)?;
        let has_no_chart = workloads
            .iter()
            .all(|workload| workload.releases.is_empty());
        if options.image.is_some() || has_no_chart && options.chart.is_none() {
            return image::run(session, workspace, &model, options);
        }
        let (workload, release) = choose(&model, options)?;
        let version = match (session.inspector.remote(release), &release.chart) {
            _ if let Some(from) = options.from => promoted(&model, options, from)?,
            _ if options.version != "latest" => Version::parse(options.version)?,
            (Ok(remote), _) => versions::resolve(session, remote, options.version)?,
            (Err(_), Some(chart)) if session.inspector.offline => versions::resolve(
                session,
                Remote {
                    chart,
                    plain_http: false,
                },
                options.version,
            )?,
            (Err(why), _) => {
                return Err(Failure::unusable(
                    format!(
                        "cannot ask for the versions of {}: {why}",
                        release.chart_name
                    ),
                    "give an exact version",
                ));
            }
        };
        if let Pinning::Exact(pinned) = release.pinning()
            && options.version == "latest"
            && options.from.is_none()
            && !pinned.is_stable()
            && version.precedence(&pinned).is_lt()
        {
            return Ok(Outcome {
                title: format!("Nothing changed: {pinned} is above the highest stable version"),
                notes: vec![format!(
                    "`scaffold bump {} {version}` goes back to that",
                    options.workload
                )],
                ..Outcome::default()
            });
        }
        let mut draft = Draft::new(&workspace.snapshot);
        let is_for_one_cluster = lookup::is_for_one_cluster(&model, options.workload, options.root);
        draft.plan = repin(&model, workload, release, &version, is_for_one_cluster)?;
        if is_for_one_cluster
            || model[release.owner].declaration.origin != Origin::Manifest
            || release
                .object
                .as_ref()
                .is_some_and(|object| object.origin != Origin::Manifest)
        {
            let planned = draft.plan.applied_to(&workspace.snapshot);
            refuse_unless_moved(&workspace.model(&planned), options, &version)?;
        }
        draft
            .plan
            .notes
            .extend(remark(&release.pinning(), &version));
        let file = model.snapshot.path_of(release.place());
        let (folder, is_changed) = (file.parent(), !draft.plan.changes.is_empty());
        if is_changed
            && file.name() == "Chart.yaml"
            && model.snapshot.exists(&folder.child("Chart.lock"))
        {
            // Helm refuses to build dependencies from a lock that disagrees with Chart.yaml.
            draft.plan.todo.push(format!(
                "bring Chart.lock up to date with `helm dependency update {folder}`"
            ));
        }
        reach::note_or_refuse(
            workspace,
            &model,
            &[workload],
            &mut draft.plan,
            is_for_one_cluster,
        )?;
        let title = format!(
            "Pin {} of {} to {version}, from {}",
            release.chart_name,
            workload.name,
            release.pin().str().unwrap_or("no version")
        );
        conclude(
            session,
            workspace,
            &model,
            &Proposal {
                plan: draft.plan,
                title,
                workload: Some(&workload.name),
                run_hooks: options.run_hooks,
                ..Proposal::default()
            },
        )
    })
}
