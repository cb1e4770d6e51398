//! `scaffold bump`.

mod image;
mod pins;

pub use self::image::override_image;

use super::conclude::{Proposal, conclude};
use super::outcome::Outcome;
use super::session::Session;
use super::versions;
use super::workspace::Workspace;
use crate::failure::{Failure, Result};
use crate::generate::written::field_target;
use crate::generate::{one_cluster, values};
use crate::kube::{Object, Origin};
use crate::model::{Model, Pinning, Release, Version, Workload};
use crate::ops::{lookup, reach};
use crate::plan::{Draft, Edit, Op, Plan, Target};
use crate::system::registry::Remote;
use crate::text::listing;
use crate::yaml::{Address, Node, Step};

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

/// Gives one cluster another version than the one that it shares.
fn override_pin(
    model: &Model,
    workload: &Workload,
    release: &Release,
    text: String,
) -> Result<Vec<Edit>> {
    if let Some(own) = values::override_of(model, workload, release.pin()) {
        let by_hand = format!("set the version to {text} yourself");
        return Ok(vec![own.edit(Op::Set(Node::string(text)), by_hand)]);
    }
    let unpatchable = || {
        Failure::refused(
            format!(
                "the version of {} is shared between clusters",
                workload.name
            ),
            "leave out --root",
        )
    };
    let (object, steps) = holder_of_pin(model, release).ok_or_else(unpatchable)?;
    one_cluster::patch(model, workload, object, &steps, Node::string(text))
}

/// Plans to pin the release to `version`. With `is_for_one_cluster`, a pin that other clusters
/// share is overridden by a patch.
pub fn repin(
    model: &Model,
    workload: &Workload,
    release: &Release,
    version: &Version,
    is_for_one_cluster: bool,
) -> Result<Plan> {
    let text = if release.pin_is_tag {
        version.tag()
    } else {
        version.to_string()
    };
    let mut edits = vec![edit_of_pin(model, workload, release, &text)?];
    let is_same =
        matches!(release.pinning(), Pinning::Exact(pinned) if pinned.precedence(version).is_eq());
    if is_for_one_cluster
        && !is_same
        && one_cluster::is_shared(model, workload, &model.snapshot.path_of(release.place()))
    {
        edits = override_pin(model, workload, release, text)?;
    }
    let mut draft = Draft::new(model.snapshot);
    edits.iter().try_for_each(|edit| draft.apply(edit))?;
    Ok(draft.plan)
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

/// The object that has the release's pin, and the way to it.
fn holder_of_pin<'a>(model: &'a Model, release: &'a Release) -> Option<(&'a Object, Vec<Step>)> {
    let declaration = &model[release.owner].declaration;
    let mut holders = release
        .object
        .iter()
        .chain(&release.source_object)
        .chain([declaration]);
    holders.find_map(|object| {
        let address = Address::of(std::slice::from_ref(&object.node), release.pin_holder.at)?;
        let below = release.pin_keys.iter().map(|key| Step::Key((*key).into()));
        Some((
            object,
            address.steps().iter().cloned().chain(below).collect(),
        ))
    })
}

/// Finds where the pin is written: in its object, in a patch, or in the entry that a template reads.
fn target_of_pin(model: &Model, workload: &Workload, release: &Release) -> Target {
    let (snapshot, pin) = (model.snapshot, release.pin());
    let steps = holder_of_pin(model, release).map(|(_, steps)| steps);
    let at = field_target(snapshot, pin, &steps.unwrap_or_default());
    if at.written(snapshot).text() != pin.text()
        && let Some(setting) = values::setting_of_entry(model, workload, pin.text())
    {
        return Target::of(snapshot, setting);
    }
    at
}

fn edit_of_pin(model: &Model, workload: &Workload, release: &Release, text: &str) -> Result<Edit> {
    let snapshot = model.snapshot;
    let (pin, by_hand) = (release.pin(), format!("set the version to {text} yourself"));
    match release.pinning() {
        Pinning::Digest(_) => Err(Failure::refused(
            format!("{} is pinned by digest", release.chart_name),
            "replace the digest yourself",
        )),
        Pinning::Unknown => Err(Failure::refused(
            format!(
                "the version of {} is not written in this repository",
                release.chart_name
            ),
            "change it in the chart's source, or add --image NAME to move an image instead",
        )),
        Pinning::Absent => {
            let at = Target::of(snapshot, &release.pin_holder).dig(release.pin_keys);
            Ok(at.edit(Op::Set(Node::string(text)), by_hand))
        }
        _ => {
            let at = target_of_pin(model, workload, release);
            if at.written(snapshot).text() != pin.text() {
                return Err(Failure::refused(
                    format!(
                        "{} cannot be edited safely: the version comes from a variable, a template or an inline patch",
                        at.path
                    ),
                    by_hand,
                ));
            }
            Ok(at.edit(Op::Set(Node::string(text)), by_hand))
        }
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
        draft.plan = repin(&model, workload, release, &version, options.root.is_some())?;
        if options.root.is_some()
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
        let is_for_one_cluster = options.root.is_some();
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
