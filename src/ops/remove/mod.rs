//! `scaffold remove`.

mod aftermath;
mod dependents;

use std::cmp::Ordering;

use self::aftermath::Aftermath;
use super::conclude::{Proposal, conclude, releases_of};
use super::outcome::Outcome;
use super::session::Session;
use super::workspace::Workspace;
use crate::engine::{engine, roots};
use crate::failure::{Code, Failure, Result};
use crate::generate::{is_named, retire};
use crate::kube::Origin;
use crate::model::footprint::as_written;
use crate::model::record::Record;
use crate::model::{Model, Workload};
use crate::plan::{Draft, Edit, Op, Target};
use crate::text::listing;

#[derive(Clone, Copy, PartialEq)]
pub enum Data {
    Keep,
    Delete,
}

pub struct Options<'a> {
    pub workload: &'a str,
    pub root: Option<&'a str>,
    pub data: Option<Data>,
    pub run_hooks: bool,
}

/// The workload on each cluster. Two of one name on one cluster are not one workload.
fn choose<'a>(model: &'a Model, options: &Options) -> Result<Vec<&'a Workload>> {
    let all = match roots::workload(model, options.workload, options.root) {
        // A template or an overlay may add the cluster to the name.
        Err(failure) => {
            let roots = options.root.map(|root| roots::named(model, root));
            let is_there = |workload: &Workload| {
                roots.as_ref().is_none_or(|roots| {
                    roots.iter().any(|root| root.reconciler.id == workload.root)
                })
            };
            let named: Vec<&Workload> = model
                .workloads
                .iter()
                .filter(|workload| {
                    is_named(model, workload, options.workload) && is_there(workload)
                })
                .collect();
            if named.is_empty() {
                return Err(failure);
            }
            named
        }
        Ok(all) if !options.workload.ends_with(&all[0].name) => {
            let name = &all[0].name;
            return Err(Failure::unusable(
                format!("{} is only a part of the workload {name}", options.workload),
                format!("`scaffold remove {name}` takes out all of it"),
            ));
        }
        Ok(all) => all,
    };
    let cluster = |workload: &Workload| &model[workload.owner].cluster;
    let clash = |(index, one): (usize, &&Workload)| {
        all[..index]
            .iter()
            .any(|other| cluster(other) == cluster(one))
    };
    if all.iter().enumerate().any(clash) {
        return Err(roots::ambiguous(model, &all));
    }
    Ok(all)
}

fn ask_about_data(
    session: &Session,
    aftermath: &Aftermath,
    given: Option<Data>,
) -> Result<Option<Data>> {
    let held = listing(aftermath.data().map(|gone| gone.id));
    if given.is_some() || held.is_empty() {
        return Ok(given);
    }
    if let Some(prompter) = session.prompter {
        let keeps = prompter.confirm(&format!("Keep the data in {held}?"), true)?;
        return Ok(Some(if keeps { Data::Keep } else { Data::Delete }));
    }
    let failure = Failure::unusable(
        format!("the workload has data, in {held}"),
        "choose --keep-data or --delete-data",
    );
    Err(failure
        .choose("keep-data", Vec::new())
        .choose("delete-data", Vec::new())
        .with_code(Code::MissingInput))
}

/// The controller asks the live object, so a guard must be merged before the removal is.
fn guard_first<'p>(model: &Model, aftermath: &Aftermath, name: &str) -> Result<Proposal<'p>> {
    let mut draft = Draft::new(model.snapshot);
    for gone in aftermath.endangered() {
        let guard = engine(gone.owner.engine).prune_guard();
        let printed = crate::yaml::Printer::inline(&guard, false);
        if gone.is_from_a_chart || gone.object.origin != Origin::Manifest {
            let help = format!(
                "have the chart keep it, by the annotation `helm.sh/resource-policy: keep` or {printed}; merge that, and run this again"
            );
            return Err(Failure::refused(
                format!(
                    "{} comes from a chart, so it cannot be guarded here",
                    gone.id
                ),
                help,
            ));
        }
        let written = as_written(model.snapshot, gone.object);
        for (key, value) in guard.entries() {
            let present = written["metadata"]["annotations"][key.text()]
                .text()
                .split(',')
                .map(str::trim);
            let others = present.filter(|option| {
                option.contains('=')
                    && !option.starts_with("Prune=")
                    && !option.starts_with("Delete=")
            });
            let value = crate::yaml::Node::string(
                others.chain([value.text()]).collect::<Vec<_>>().join(","),
            );
            let at =
                Target::of(model.snapshot, written).dig(&["metadata", "annotations", key.text()]);
            draft.apply(&at.edit(
                Op::Set(value),
                format!("annotate {} with {printed} yourself", gone.id),
            ))?;
        }
    }
    draft.plan.notes.push(format!(
        "{name} is not removed yet: merge this and let it sync, then run the same command again"
    ));
    Ok(Proposal {
        plan: draft.plan,
        title: format!("Guard the data of {name}, as the first of two steps"),
        ..Proposal::default()
    })
}

fn refuse_unless_gone(
    before: &Model,
    after: &Model,
    name: &str,
    workloads: &[&Workload],
) -> Result<()> {
    let count = |model: &Model, name: &str| model.workloads_named(name).count();
    let is_below = |other: &Workload| {
        workloads
            .iter()
            .any(|own| own.owner == other.root && own.owner != own.root)
    };
    for other in before.workloads.iter().filter(|other| !is_below(other)) {
        let leaving = workloads
            .iter()
            .filter(|own| own.name == other.name)
            .count();
        let message = match (count(after, &other.name) + leaving).cmp(&count(before, &other.name)) {
            Ordering::Equal => continue,
            Ordering::Greater => format!("scaffold cannot tell which entry declares {name}"),
            Ordering::Less if leaving > 0 => {
                format!("{name} is declared in one place for several clusters")
            }
            Ordering::Less => format!("removing {name} would also remove {}", other.name),
        };
        return Err(Failure::refused(
            message,
            format!("see {}, and take it out yourself", other.path),
        ));
    }
    Ok(())
}

pub fn run(session: &Session, options: &Options) -> Result<Outcome> {
    Workspace::change(session, false, |workspace| {
        let model = workspace.existing_model()?;
        let workloads = choose(&model, options)?;
        let name = options.workload.rsplit('/').next().unwrap_or_default();
        let mut records = Draft::new(model.snapshot);
        for (path, _) in workloads
            .iter()
            .filter_map(|workload| Record::of(&model, workload).ok()?)
        {
            records.apply(&Edit::Delete { path })?;
        }
        let plan = retire::plan(&model, name, &workloads)?.then(records.plan);
        let planned = plan.applied_to(&workspace.snapshot);
        let after = workspace.model(&planned);
        refuse_unless_gone(&model, &after, name, &workloads)?;
        let releases = releases_of(&model, Some(name));
        let online = session.waiting("Asking the registry", || {
            session.inspector.inspect(&model, &releases)
        });
        let aftermath = Aftermath::new(&workspace.config, &model, &online, &after);
        dependents::refuse(&after, &aftermath, name)?;
        let data = ask_about_data(session, &aftermath, options.data)?;
        let mut proposal = if data == Some(Data::Keep) && aftermath.endangered().next().is_some() {
            guard_first(&model, &aftermath, name)?
        } else {
            let mut plan = plan;
            aftermath.describe(&mut plan, data);
            Proposal {
                plan,
                title: format!("Remove {name}"),
                may_remove_objects: true,
                skipped: aftermath.unknown.clone(),
                ..Proposal::default()
            }
        };
        proposal.run_hooks = options.run_hooks;
        conclude(session, workspace, &model, &proposal)
    })
}
