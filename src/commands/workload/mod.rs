//! `scaffold workload`.

use self::generation::Generation;
use self::placement::Target;
use super::choice::{clusters_in, select};
use super::conclude::{Proposal, conclude};
use super::outcome::Outcome;
use super::seal::keys;
use super::session::Session;
use super::shown::Shown;
use super::workspace::Workspace;
use crate::change::{Goal, Transaction, ValueGoal};
use crate::failure::{Cause, Failure, Result};
use crate::flag::Flag;
use crate::model::answers::Answers;
use crate::model::record::Record;
use crate::model::request::{Request, SecretRequest};
use crate::model::{ClusterName, HelmValues, Model, Pinning, Selection, Version, WorkloadKey};
use crate::plan::{Draft, Edit};
use crate::repo::RepoPath;

mod chart_parts;
mod clusters;
mod files;
mod fit;
mod flags;
mod generation;
mod inputs;
mod interview;
mod layout;
mod own_layout;
mod placement;
mod recording;
mod second_try;
mod source;
mod template_questions;
mod ways;

pub use files::read_answers_file;
pub use flags::{SourceNeeded, ignored_parts, source_needed};
pub use inputs::Inputs;
pub use interview::ask_secret_keys;
pub use source::verify as verify_image;
pub use ways::ask_for_paths;

pub fn run(session: &Session, mut inputs: Inputs) -> Result<Outcome> {
    // Bad flags are reported before anything is read or asked.
    Request::parse(&inputs.name, &inputs.given)?;
    inputs
        .given
        .one(Flag::GitUrl)
        .map(super::init::check_git_url)
        .transpose()?;
    Workspace::change(session, inputs.given.is_on(Flag::Init), |workspace| {
        workspace
            .hints
            .git_urls
            .extend(inputs.given.one(Flag::GitUrl).map(str::to_owned));
        if inputs.given.is_on(Flag::Amend) {
            workspace.focus_on(Some(&inputs.name), &clusters_in(&inputs.given));
        } else {
            let defaults = workspace.config.defaults.clone();
            workspace.focus_on_clusters(|model| {
                clusters::choose(session, model, &inputs.name, &defaults, &mut inputs.given)
            })?;
        }
        let model = workspace.model(&workspace.snapshot);
        if model.has_no_root() {
            super::init::offer(session, &mut inputs.given)?;
        }
        let mut hint = placement::outside_root(&model, &inputs.given, &workspace.config);
        if let Some(inside) = hint.take_if(|own| placement::is_inside_a_root(&model, &own.folder)) {
            inputs.given.remove(Flag::Root);
            workspace.config.defaults.remove(Flag::Root);
            if !inputs.given.has(Flag::Folder) {
                inputs.given.set(Flag::Folder, inside.folder);
            }
        }
        let Some(hint) = hint else {
            let outcome = add(session, workspace, &model, inputs);
            std::mem::forget(model);
            return outcome;
        };
        workspace.hints.roots.push(hint);
        add(
            session,
            workspace,
            &workspace.model(&workspace.snapshot),
            inputs,
        )
    })
}

/// Adds a workload, or parts to one. A person whose answer is refused is asked for it again.
fn add(
    session: &Session,
    workspace: &Workspace,
    before: &Model,
    mut inputs: Inputs,
) -> Result<Outcome> {
    let from_flags = inputs.given.clone();
    let allow_going_back = |is_allowed| {
        session
            .prompter
            .inspect(|own| own.allow_going_back(is_allowed))
    };
    let mut start = None;
    let mut outcome = loop {
        if start.is_none() {
            allow_going_back(true);
        }
        inputs = start.get_or_insert(inputs).clone();
        let attempt =
            propose(session, workspace, before, &mut inputs).and_then(|(proposal, inferences)| {
                let mut outcome = conclude(session, workspace, &proposal)?;
                if let Some(summary) = outcome.change_mut() {
                    summary.inferences = inferences;
                }
                Ok(outcome)
            });
        let Some(prompter) = session.prompter else {
            return attempt;
        };
        if attempt
            .as_ref()
            .is_err_and(|own| own.cause == Some(Cause::WentBack))
        {
            continue;
        }
        start = None;
        allow_going_back(false);
        if let Err(failure) = &attempt
            && (second_try::ask_choice(prompter, failure, &mut inputs.given)?
                || !before.workloads.is_empty()
                    && second_try::ask_for_another_folder(prompter, failure, &mut inputs.given)?)
        {
            continue;
        }
        let outcome = attempt.clone().unwrap_or_else(Outcome::from);
        let Some(flag) = second_try::refused_answer(&outcome, &from_flags, &inputs.given) else {
            break attempt?;
        };
        second_try::explain(prompter, &Shown::new(outcome, session.secret_collector));
        second_try::forget(&mut inputs.given, &from_flags, flag);
        inputs.refused = Some(flag);
    };
    if let Some(summary) = outcome.change_mut() {
        let command = ["scaffold", "workload", &inputs.name].map(str::to_owned);
        summary.equivalent = Some(command.into_iter().chain(inputs.arguments()).collect());
    }
    Ok(outcome)
}

fn add_record(transaction: &mut Transaction, mut record: Record, name: &str) {
    let after = transaction.after();
    if let Some(new) = transaction.selection.workloads(after).last() {
        record.assign(after, new);
    }
    let mut draft = Draft::new(after.snapshot);
    let path = Record::free_path(after.snapshot, name);
    // A repository may ignore `.scaffold/`. The workload is worth more than its record.
    if draft.apply(&Edit::create(path, record.to_bytes())).is_ok() {
        transaction.add(draft.plan);
    }
}

/// States the goals of what was generated: the workload is there, with its version and its values.
fn include(proposal: &mut Proposal, generation: Generation) -> Result<Vec<String>> {
    let Generation {
        plan,
        request,
        addition,
        ..
    } = generation;
    let transaction = &mut proposal.transaction;
    proposal.title = generation.title;
    proposal.run_hooks = generation.run_hooks;
    proposal.expected.extend(generation.expected);
    proposal.verified.extend(generation.verified);
    proposal.skipped.extend(generation.skipped);
    proposal.mounted = generation.mounted.or(proposal.mounted.take());
    let is_empty = plan.changes.is_empty();
    let is_repeated = is_empty && generation.kept.is_empty() && transaction.plan.changes.is_empty();
    let Some(addition) = addition.filter(|_| !is_repeated) else {
        transaction.add_for_chosen_clusters(plan)?;
        return Ok(generation.inferences);
    };
    transaction.add(plan);
    let earlier = transaction.selection.keys.clone();
    transaction.apply(Goal::Present(addition))?;
    let (after, mut new) = (transaction.after(), transaction.selection.clone());
    new.keys.retain(|own| !earlier.contains(own));
    transaction.reuse(&generation.kept)?;
    let own = new.workloads(after).first().copied();
    // The workload may be counted with others, whose charts are not meant.
    let named = own
        .filter(|own| after.charts(own).len() > 1)
        .map(|_| request.name.to_string());
    let have_it = new
        .workloads(after)
        .iter()
        .all(|own| after.chart(own, named.as_deref()).is_ok());
    let chart = own
        .and_then(|own| after.chart(own, named.as_deref()).ok())
        .filter(|_| have_it);
    if let Some(own) = own.filter(|_| chart.is_some() && !request.values.is_empty()) {
        let goal = ValueGoal::all_of(&request.values).accepting_unknown();
        let goal = if named.is_some() {
            goal.in_chart(named.clone(), after, own)?
        } else {
            goal
        };
        if let Some(place) = goal.place_outside(after, own) {
            let step = format!(
                "the values were not written, since this repository has no place for them: put them into {place}"
            );
            transaction.plan.todo.push(step);
        }
        transaction.apply_to(Goal::Value(goal), &new)?;
    }
    let is_pinned = chart
        .and_then(|own| own.release)
        .is_some_and(|own| !matches!(own.pinning(), Pinning::Unknown | Pinning::Digest(_)));
    if let Some(version) = request
        .package()
        .and_then(|own| Version::exact(own.pin.text()))
        .filter(|_| is_pinned)
    {
        let goal = Goal::Version {
            chart: named,
            version,
            digest: None,
        };
        transaction.apply_to(goal, &new)?;
    }
    if let Some(record) = generation.record.filter(|_| !is_empty) {
        add_record(transaction, record, &request.name);
    }
    Ok(generation.inferences)
}

fn target_of<'m>(transaction: &mut Transaction<'m>, key: &WorkloadKey) -> Result<Target<'m>> {
    let model = transaction.after();
    let lost = || {
        Failure::refused(
            "the workload is no longer found after the first changes",
            "change one cluster at a time",
        )
    };
    let workload = model.workload_at(key).ok_or_else(lost)?;
    let others = model
        .workloads
        .iter()
        .filter(|own| !transaction.selection.contains(model, own));
    Ok(Target::Existing {
        workload,
        elsewhere: others
            .filter(|own| model.is_same_app(workload, own))
            .collect(),
    })
}

/// A flag that reaches into a list changes that item, as `set` does. The other values go in together.
fn value_goals(mut values: HelmValues, given: &Answers) -> Result<Vec<ValueGoal>> {
    let mut of_items = Vec::new();
    for (flag, is_string) in [(Flag::Set, false), (Flag::SetString, true)] {
        for pair in given.all(flag).iter().filter(|_| !given.has(Flag::Values)) {
            let goal = ValueGoal::parse(pair, is_string)?;
            if let Some(list) = goal.list() {
                values.leave_out(list);
                of_items.push(goal);
            }
        }
    }
    let rest = (!values.is_empty()).then(|| ValueGoal::all_of(&values));
    Ok(rest.into_iter().chain(of_items).collect())
}

/// Adds to one selected workload what `inputs` asks for, with no interview.
pub fn amend_unasked(
    session: &Session,
    workspace: &Workspace,
    proposal: &mut Proposal,
    inputs: &mut Inputs,
    key: &WorkloadKey,
) -> Result<Vec<String>> {
    let chart = inputs
        .given
        .one(Flag::Chart)
        .and_then(|chart| chart.rsplit('/').next())
        .map(str::to_owned);
    let generate = |transaction: &mut Transaction, inputs: &mut Inputs| {
        let (target, model) = (target_of(transaction, key)?, transaction.after());
        let prepared = inputs::prepare(session, workspace, model, inputs, target)?;
        let resolved = inputs::resolve(session, workspace, model, prepared, inputs)?;
        generation::sealed(session, workspace, model, &resolved, inputs)
    };
    let transaction = &mut proposal.transaction;
    let adds_secret = !SecretRequest::keys_from(&inputs.given)?.is_empty();
    let (model, chosen) = (transaction.after(), transaction.selection.clone());
    // A Secret is for one key, so each cluster that has its own gets its own file.
    if adds_secret && keys::differ(model, &chosen.workloads(model)) {
        transaction.narrow_to(key);
    }
    if generation::asks_for_files(&inputs.given) {
        transaction.give_own_overlay(key)?;
    }
    let generation = generate(transaction, inputs)?;
    let values = generation.request.values.clone();
    let inferences = include(proposal, generation)?;
    proposal.transaction.selection = chosen;
    let model = proposal.transaction.after();
    if let Some(workload) = model.workload_at(key).filter(|_| !values.is_empty()) {
        for goal in value_goals(values, &inputs.given)? {
            let goal = goal.in_chart(chart.clone(), model, workload)?;
            for workload in proposal.transaction.selection.workloads(model) {
                goal.refuse_overwriting(model, workload)?;
            }
            proposal.transaction.apply(Goal::Value(goal))?;
        }
    }
    Ok(inferences)
}

fn propose_amendment<'m>(
    session: &Session,
    workspace: &'m Workspace,
    before: &'m Model<'m>,
    inputs: &mut Inputs,
) -> Result<(Proposal<'m>, Vec<String>)> {
    let mut choice = clusters_in(&inputs.given);
    let selection = select(session, before, &inputs.name, &mut choice)?;
    inputs.given.remove(Flag::Cluster);
    choice
        .clusters
        .iter()
        .for_each(|cluster| inputs.given.push(Flag::Cluster, cluster));
    let mut proposal = Proposal::new(
        String::new(),
        Transaction::new(workspace, before, selection.clone()),
    );
    let mut inferences = Vec::new();
    if let (Some(first), Some(_)) = (selection.keys.first(), session.prompter) {
        let prepared = inputs::prepare(
            session,
            workspace,
            before,
            inputs,
            target_of(&mut proposal.transaction, first)?,
        )?;
        inputs::interview(session, before, &prepared, inputs)?;
    }
    let answered = inputs.clone();
    for key in &selection.keys {
        // Each cluster's Secret is asked for by itself.
        *inputs = Inputs {
            values_files: std::mem::take(&mut inputs.values_files),
            typed_keys: std::mem::take(&mut inputs.typed_keys),
            ..answered.clone()
        };
        inferences = amend_unasked(session, workspace, &mut proposal, inputs, key)?;
    }
    Ok((proposal, inferences))
}

/// Makes the change, and says where its inferred values came from. `inputs` gains the answers to any prompts.
pub fn propose<'m>(
    session: &Session,
    workspace: &'m Workspace,
    before: &'m Model<'m>,
    inputs: &mut Inputs,
) -> Result<(Proposal<'m>, Vec<String>)> {
    if inputs.given.is_on(Flag::Amend) {
        return propose_amendment(session, workspace, before, inputs);
    }
    let mut proposal = Proposal::new(
        String::new(),
        Transaction::new(workspace, before, Selection::default()),
    );
    proposal
        .transaction
        .add(generation::skeleton(session, workspace, before, inputs)?);
    let defaults = &workspace.config.defaults;
    let clusters = clusters::choose(
        session,
        proposal.transaction.after(),
        &inputs.name,
        defaults,
        &mut inputs.given,
    )?;
    let (mut remaining, mut inferences) = (clusters.clone(), Vec::new());
    let has_root = inputs.given.has(Flag::Root);
    // Clusters that share the workload's main file get it in one turn.
    loop {
        let (model, next) = (proposal.transaction.after(), remaining.first().cloned());
        let is_first = remaining.len() == clusters.len();
        if !has_root && !is_first {
            inputs.given.remove(Flag::Root);
        }
        let target = Target::New {
            clusters: clusters.clone(),
            next,
            former_paths: Vec::new(),
        };
        let prepared = inputs::prepare(session, workspace, model, inputs, target)?;
        if is_first {
            inputs::interview(session, model, &prepared, inputs)?;
        }
        let resolved = inputs::resolve(session, workspace, model, prepared, inputs)?;
        let generation = generation::sealed(session, workspace, model, &resolved, inputs)?;
        inferences.extend(include(&mut proposal, generation)?);
        let after = proposal.transaction.after();
        let added = after.clusters_of(proposal.transaction.selection.workloads(after));
        let served = resolved.layout.iter().flat_map(|own| &own.clusters);
        remaining
            .retain(|own| !added.contains(&own.short) && served.clone().all(|other| other != own));
        if remaining.is_empty() || resolved.own_files.is_some() {
            break;
        }
    }
    proposal.transaction.selection.is_limited =
        !clusters.is_empty() && !proposal.transaction.selection.keys.is_empty();
    Ok((proposal, inferences))
}

/// Makes a workload's files with no interview, and leaves its Secret a stub.
pub fn unsealed(
    session: &Session,
    workspace: &Workspace,
    model: &Model,
    inputs: &mut Inputs,
    cluster: &ClusterName,
    former_paths: Vec<RepoPath>,
) -> Result<Generation> {
    let is_known = model
        .reconcilers
        .iter()
        .any(|own| model.cluster_name(&own.cluster) == cluster);
    let next = Some(cluster.clone()).filter(|_| is_known);
    let target = Target::New {
        clusters: Vec::from_iter(next.clone()),
        next,
        former_paths,
    };
    let prepared = inputs::prepare(session, workspace, model, inputs, target)?;
    let resolved = inputs::resolve(session, workspace, model, prepared, inputs)?;
    generation::unsealed(session, workspace, model, &resolved, inputs)
}
