//! The one way from a transaction to the disk: its proof, the rules on the planned tree, a preview,
//! and all-or-nothing writing.

use std::collections::BTreeSet;

use super::outcome::{ChangeSummary, Details, Outcome, locate};
use super::session::Session;
use super::shown::Shown;
use super::workspace::Workspace;
use crate::change::Transaction;
use crate::failure::{Cause, Failure, Result};
use crate::kube::Gap;
use crate::model::impact::{Acceptance, Impact, State, is_precious};
use crate::model::{Config, Finding, Model, Online, Publication, ReleaseId, Selection, Severity};
use crate::rules::{self, Base, Context, Verdict};
use crate::system::{hooks, write};
use crate::text::count;

pub struct Proposal<'a> {
    pub transaction: Transaction<'a>,
    pub title: String,
    /// The rules whose findings the user asked for: they are work to do, not reasons to refuse.
    pub expected: Vec<&'static str>,
    pub run_hooks: bool,
    /// What the command itself has made sure of, and what it could not.
    pub verified: Vec<String>,
    pub skipped: Vec<Gap>,
    /// A claim that the chart's render has to mount.
    pub mounted: Option<String>,
    /// If this is set, the rules judge what the change deletes, with these losses accepted.
    pub accepted: Option<Vec<Acceptance>>,
}

impl<'a> Proposal<'a> {
    pub fn new(title: String, transaction: Transaction<'a>) -> Self {
        Self {
            transaction,
            title,
            expected: Vec::new(),
            run_hooks: false,
            verified: Vec::new(),
            skipped: Vec::new(),
            mounted: None,
            accepted: None,
        }
    }
}

/// Asks the registries about the selection's charts.
pub fn inspect(session: &Session, model: &Model, selection: &Selection) -> Online {
    let workloads = selection.workloads(model);
    let releases: Vec<ReleaseId> = workloads
        .iter()
        .flat_map(|own| own.releases.clone())
        .collect();
    session.inspect(model, &releases)
}

/// A guard keeps a claim that is renamed or dropped, but the workload no longer has its data.
fn data_that_leaves(before: &Model, after: &Model, config: &Config) -> BTreeSet<String> {
    let impact = Impact {
        before: State::offline(before),
        after: State::offline(after),
    };
    let gone = impact
        .differences()
        .into_iter()
        .filter(|own| own.new.is_none());
    let precious = gone.filter(|own| own.old.is_some_and(|old| is_precious(old.object, config)));
    precious
        .map(|own| {
            format!(
                "{} leaves git, and nothing moves its data: copy what you need",
                own.id
            )
        })
        .collect()
}

fn add_publications(model: &Model, online: &Online, summary: &mut ChangeSummary) {
    for (release, inspection) in &online.inspections {
        if matches!(inspection.publication, Publication::Published) {
            let is_rendered = inspection.objects().is_some();
            let rendered = if is_rendered {
                ", renders, and fits the overlay"
            } else {
                ""
            };
            let line = format!("{} is published{rendered}", model[*release].label());
            summary
                .verified
                .extend((!summary.verified.contains(&line)).then_some(line));
            (summary.is_published, summary.is_rendered) =
                (true, summary.is_rendered || is_rendered);
        }
    }
}

/// Runs the rules on both trees, and keeps what the change adds.
fn new_findings(config: &Config, before: State, after: State, proposal: &Proposal) -> Verdict {
    let accepted = proposal.accepted.as_deref();
    let run = |state: State, base| {
        rules::run(
            Context::new(state.model, config, state.online)
                .against(base)
                .for_writing(),
        )
    };
    let base = Some(Base {
        model: before.model,
        online: before.online,
        accepted: accepted.unwrap_or_default(),
        judges_losses: accepted.is_some(),
    });
    let (mut verdict, earlier) = rayon::join(|| run(after, base), || run(before, None));
    verdict.keep_new_findings(&earlier, [before.model, after.model], |_| false);
    // A new workload is not refused for a fault in a file that its neighbours share with it, nor
    // for joining a folder that the same two owners apply already.
    if proposal.transaction.adds_a_workload() {
        let owners = |own: &Finding| {
            Some(
                own.cause
                    .as_ref()
                    .filter(|_| own.rule == rules::SHARED_OWNERSHIP)?
                    .key
                    .clone(),
            )
        };
        let is_shared = |new: &Finding| {
            let mut same_rule = earlier.findings.iter().filter(|old| old.rule == new.rule);
            same_rule
                .any(|old| old.at == new.at || owners(old).is_some() && owners(old) == owners(new))
        };
        verdict.findings.retain(|own| !is_shared(own));
    }
    verdict.merge_by_cause();
    let is_about_the_chart = |what: &str| {
        let mut asked = after.online.inspections.keys();
        asked.any(|release| what.ends_with(&after.model[*release].label()))
    };
    verdict
        .skipped
        .retain(|gap| earlier.skipped.binary_search(gap).is_err() || is_about_the_chart(&gap.what));
    verdict
}

fn prove_mount(proposal: &Proposal, online: &Online) -> Result<Option<String>> {
    let mut rendered = online
        .inspections
        .iter()
        .filter_map(|own| own.1.objects())
        .peekable();
    let Some(claim) = proposal
        .mounted
        .as_ref()
        .filter(|_| rendered.peek().is_some())
    else {
        return Ok(None);
    };
    match rendered
        .flatten()
        .any(|own| own.spec().any_scalar(|text| text == claim))
    {
        true => Ok(Some(format!("the chart mounts the PVC {claim}"))),
        false => Err(Failure::refused(
            format!(
                "the chart does not mount the PVC {claim}, though its `existingClaim` would name it"
            ),
            "give the values that switch its storage on with --set, or leave out --pvc",
        )),
    }
}

/// Judges the change, and writes nothing.
pub fn judge(session: &Session, workspace: &Workspace, proposal: &Proposal) -> Outcome {
    let (transaction, config) = (&proposal.transaction, &workspace.config);
    let (before, after, plan) = (transaction.before, transaction.after(), &transaction.plan);
    let widened = workspace.widened(before, after);
    let (before, after) = widened
        .as_ref()
        .map_or((before, after), |(before, after)| (before, after));
    let [online_before, mut online] =
        [before, after].map(|model| inspect(session, model, &transaction.selection));
    session.inspect_images([before, after], &online_before, &mut online);
    let states = (
        State {
            model: before,
            online: &online_before,
        },
        State {
            model: after,
            online: &online,
        },
    );
    let verdict = new_findings(config, states.0, states.1, proposal);
    let accepted = verdict.acceptances(proposal.accepted.as_deref().unwrap_or_default());
    let mut outcome = Outcome {
        findings: locate(&session.root, after, &verdict.findings),
        skipped: [verdict.skipped, proposal.skipped.clone()].concat(),
        notes: [plan.notes.clone(), accepted].concat(),
        ..Outcome::new(proposal.title.clone(), Details::None)
    };
    let findings = outcome.findings.iter();
    let (expected, others): (Vec<_>, Vec<_>) =
        findings.partition(|own| proposal.expected.contains(&own.rule));
    let steps = expected
        .iter()
        .map(|own| format!("{} ({}:{})", own.help, own.path, own.line));
    let mut summary = ChangeSummary {
        files: plan.changes.clone(),
        todo: steps.chain(plan.todo.clone()).collect(),
        expected: proposal.expected.clone(),
        ..ChangeSummary::default()
    };
    if proposal.accepted.is_some() {
        summary.todo.extend(data_that_leaves(before, after, config));
    }
    // A finding says more about a broken plan than the proof does.
    let proof = match others
        .iter()
        .filter(|own| own.severity == Severity::Error)
        .count()
    {
        0 => transaction.finish().and_then(|mut proved| {
            proved.verified.extend(prove_mount(proposal, &online)?);
            Ok(proved)
        }),
        errors => Err(Failure::refused(
            format!(
                "the change would add {}, so nothing was written",
                count(errors, "error")
            ),
            "see the findings",
        )),
    };
    match proof {
        Ok(proved) => {
            summary.verified = proved.verified;
            summary.verified.push("no new errors".into());
            add_publications(after, &online, &mut summary);
            summary.verified.extend_from_slice(&proposal.verified);
            summary.shared = proved.shared;
            outcome.skipped.extend(proved.skipped);
            outcome.notes.extend(proved.notes);
        }
        Err(failure) => outcome.failure = Some(failure),
    }
    // Several clusters may each have said the same.
    let mut said = BTreeSet::new();
    outcome.skipped.retain(|gap| said.insert(gap.clone()));
    outcome.details = Details::Change(summary);
    outcome
}

fn run_hooks(session: &Session, summary: &mut ChangeSummary) {
    let written = summary.files.iter().filter(|change| change.after.is_some());
    let paths: Vec<_> = written.map(|change| &change.path).collect();
    match session.waiting("Running pre-commit", || hooks::run(&session.root, &paths)) {
        Ok(()) => summary.verified.push("the pre-commit hooks pass".into()),
        Err(output) => summary
            .todo
            .push(format!("the pre-commit hooks did not pass:\n{output}")),
    }
}

pub fn conclude(session: &Session, workspace: &Workspace, proposal: &Proposal) -> Result<Outcome> {
    let plan = &proposal.transaction.plan;
    if plan.changes.is_empty() {
        let proved = proposal.transaction.finish().unwrap_or_default();
        let summary = ChangeSummary {
            todo: plan.todo.clone(),
            ..ChangeSummary::default()
        };
        // A command that has no title for its change says in its notes why there is none.
        let notes = plan.notes.iter().filter(|_| proposal.title.is_empty());
        let notes = Vec::from_iter(notes.cloned());
        let title = match notes.is_empty() {
            true => "Nothing changed: the repository already has this",
            false => "Nothing changed",
        };
        return Ok(Outcome {
            notes,
            skipped: proved.skipped,
            ..Outcome::new(title, Details::Change(summary))
        });
    }
    let mut outcome = judge(session, workspace, proposal);
    if session.dry_run {
        return Ok(outcome);
    }
    if let (Some(prompter), None) = (session.prompter, &outcome.failure) {
        prompter.preview(&Shown::new(outcome.clone(), session.secret_collector));
        if !prompter.confirm(
            &format!("Write {}?", count(plan.changes.len(), "file")),
            true,
        )? {
            return Err(Failure {
                cause: Some(Cause::Declined),
                ..Failure::refused("cancelled, and nothing was written", "")
            });
        }
    }
    if outcome.failure.is_none() {
        let _lock = workspace.lock.is_none().then(|| session.lock(true));
        outcome.failure = write::apply(&session.root, plan, &session.fingerprint).err();
    }
    if let Details::Change(summary) = &mut outcome.details {
        summary.is_written = outcome.failure.is_none();
        if !summary.is_written {
            summary.files.clear();
        } else if proposal.run_hooks {
            run_hooks(session, summary);
        }
    }
    Ok(outcome)
}
