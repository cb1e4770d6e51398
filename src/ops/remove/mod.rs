//! `scaffold remove`.

mod aftermath;
mod dependents;
mod guard;
mod leftovers;
mod records;
mod storage_values;

use std::cmp::Ordering;

use self::aftermath::Aftermath;
use super::conclude::{Proposal, conclude, releases_of};
use super::outcome::Outcome;
use super::session::Session;
use super::workspace::Workspace;
use crate::failure::{Code, Failure, Result};
use crate::generate::{is_named, retire};
use crate::model::{Model, Workload};
use crate::ops::lookup;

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

/// Returns the workload on each chosen cluster. The name of one of its releases is not enough.
fn choose<'a>(model: &'a Model, options: &Options, name: &str) -> Result<Vec<&'a Workload>> {
    let all = lookup::one_on_each_cluster(model, options.workload, options.root)?;
    if let Some(whole) = all.iter().find(|own| !is_named(model, own, name)) {
        return Err(Failure::unusable(
            format!("{name} is only a part of the workload {}", whole.name),
            format!("`scaffold remove {}` takes out all of it", whole.name),
        ));
    }
    Ok(all)
}

fn ask_about_data(
    session: &Session,
    aftermath: &Aftermath,
    given: Option<Data>,
) -> Result<Option<Data>> {
    let held = aftermath.places_of_data();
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
        let name = options.workload.rsplit('/').next().unwrap_or_default();
        let workloads = choose(&model, options, name)?;
        let plan = retire::plan(&model, &workloads)?;
        let records = records::after_removal(&model, &workloads, &plan)?;
        let plan = plan.then(records);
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
        if data == Some(Data::Keep) {
            guard::refuse_claims_of_charts(&aftermath)?;
        }
        let mut proposal = if data == Some(Data::Keep) && aftermath.endangered().next().is_some() {
            guard::first_step(&model, &aftermath, &workloads, name)?
        } else {
            if data == Some(Data::Keep) {
                guard::refuse_uncommitted(session, workspace, &aftermath, &after)?;
            }
            let mut plan = plan;
            aftermath.describe(&mut plan, data);
            let notes = leftovers::notes(&model, &after, &workloads, &plan);
            plan.notes.extend(notes);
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
