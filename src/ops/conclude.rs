//! The one way from a plan to the disk: rules on the planned tree, a preview, all-or-nothing writing.

use std::collections::BTreeSet;

use super::outcome::{Outcome, locate};
use super::session::Session;
use super::shown::Shown;
use super::workspace::Workspace;
use crate::failure::{Failure, Result};
use crate::generate::is_named;
use crate::generate::prove::{self, Addition};
use crate::kube::Gap;
use crate::model::{Config, Model, Online, Publication, ReleaseId, Severity};
use crate::plan::Plan;
use crate::rules::{self, Base, Context};
use crate::system::{hooks, write};
use crate::text::{count, listing};
use crate::yaml::Node;

#[derive(Default)]
pub struct Proposal<'a> {
    pub plan: Plan,
    pub title: String,
    /// The workload whose charts are asked about, and which must be applied afterwards.
    pub workload: Option<&'a str>,
    /// The rules whose findings the user asked for: they are work to do, not reasons to refuse.
    pub expected: Vec<&'static str>,
    pub run_hooks: bool,
    pub addition: Option<Addition>,
    /// What the command itself has made sure of, and what it could not.
    pub verified: Vec<String>,
    pub skipped: Vec<Gap>,
    /// The Helm values that the user gave.
    pub values: Node,
    /// Objects may leave the clusters. An addition must keep them all.
    pub may_remove_objects: bool,
    /// If this is set, the change is also judged as `check --base` would, with these `--allow-prune` names.
    pub allowed_to_prune: Option<&'a [String]>,
    /// The files of a base that a second cluster reuses.
    pub kept: Vec<crate::generate::KeptFile>,
    /// The record to keep, if a team's template makes the workload.
    pub record: Option<crate::model::record::Record>,
}

/// Returns the releases of the named workload, or else of the workload with a HelmRelease of that
/// name.
pub fn releases_of(model: &Model, workload: Option<&str>) -> Vec<ReleaseId> {
    let Some(name) = workload else {
        return Vec::new();
    };
    let mut named: Vec<_> = model.workloads_named(name).collect();
    if named.is_empty() {
        named.extend(
            model
                .workloads
                .iter()
                .filter(|other| is_named(model, other, name)),
        );
    }
    named
        .iter()
        .flat_map(|workload| workload.releases.iter().copied())
        .collect()
}

fn prove(before: &Model, after: &Model, proposal: &Proposal) -> Result<()> {
    if !proposal.may_remove_objects {
        prove::keeps_what_was_applied(before, after)?;
    }
    if proposal.workload.is_some() || proposal.may_remove_objects {
        prove::applies_new_manifests(&proposal.plan, after)?;
    }
    match &proposal.addition {
        Some(addition) => addition.prove(before, after, &proposal.values),
        None => Ok(()),
    }
}

/// An edit to a base reaches every cluster that uses it.
fn shared_files(after: &Model, plan: &Plan) -> Vec<String> {
    let edited = plan
        .changes
        .iter()
        .filter(|change| change.before.is_some())
        .filter_map(|change| after.snapshot.file_at(&change.path));
    let note = |file: &crate::repo::File| {
        let readers = after
            .reconcilers
            .iter()
            .filter(|reader| reader.is_controller() && reader.reads(file.id));
        let clusters: BTreeSet<&str> = readers.map(|reader| &*reader.cluster.0).collect();
        (clusters.len() > 1).then(|| {
            format!(
                "{} is shared, so this changes each of these clusters: {}",
                file.path,
                listing(clusters)
            )
        })
    };
    edited.filter_map(note).collect()
}

/// A guard keeps a claim that is renamed or dropped, but the workload no longer has its data.
fn data_that_leaves(before: &Model, after: &Model, config: &Config) -> BTreeSet<String> {
    let mut steps = BTreeSet::new();
    for applied in before
        .applied()
        .filter(|applied| rules::losses::is_precious(applied, config))
    {
        let id = before.id(&applied);
        if after
            .find(&applied.owner.cluster, id.kind, id.namespace, id.name)
            .is_none()
        {
            steps.insert(format!(
                "{id} leaves git, and nothing moves its data: copy what you need"
            ));
        }
    }
    steps
}

fn verified(model: &Model, online: &Online) -> Vec<String> {
    let mut verified = vec!["the planned repository adds no error under the rules".to_owned()];
    for (release, inspection) in online
        .inspections
        .iter()
        .filter(|(_, inspection)| matches!(inspection.publication, Publication::Published))
    {
        let rendered = if inspection.objects().is_some() {
            ", renders, and fits the overlay"
        } else {
            ""
        };
        verified.push(format!(
            "{} is published{rendered}",
            model[*release].label()
        ));
    }
    verified
}

/// Judges the plan, and writes nothing.
pub fn judge(
    session: &Session,
    workspace: &Workspace,
    before: &Model,
    proposal: &Proposal,
) -> Outcome {
    let planned = proposal.plan.applied_to(&workspace.snapshot);
    let config = &workspace.config;
    let run = |model: &Model, online: &Online, base: Option<Base>| {
        rules::run(Context {
            model,
            config,
            online,
            base,
            writing: true,
            schemas: None,
        })
    };
    let inspect = |model: &Model| {
        session.waiting("Asking the registry", || {
            session
                .inspector
                .inspect(model, &releases_of(model, proposal.workload))
        })
    };
    let after = workspace.model(&planned);
    let (online, online_before) = (inspect(&after), inspect(before));
    let base = proposal.allowed_to_prune.map(|allowed| Base {
        model: before,
        online: &online_before,
        allowed,
    });
    let (mut verdict, earlier) = rayon::join(
        || run(&after, &online, base),
        || run(before, &online_before, None),
    );
    verdict.keep_new_findings(&earlier, |_| false);
    verdict.merge_by_cause();
    let is_about_the_chart = |what: &str| {
        online
            .inspections
            .keys()
            .any(|release| what.ends_with(&after[*release].label()))
    };
    verdict
        .skipped
        .retain(|gap| earlier.skipped.binary_search(gap).is_err() || is_about_the_chart(&gap.what));

    verdict
        .skipped
        .extend(proposal.addition.as_ref().and_then(Addition::doubt));

    verdict.skipped.extend_from_slice(&proposal.skipped);

    let mut outcome = Outcome {
        title: proposal.title.clone(),
        changes: proposal.plan.changes.clone(),
        findings: locate(&planned, &verdict.findings),
        skipped: verdict.skipped,
        notes: proposal.plan.notes.clone(),
        ..Outcome::default()
    };
    let (expected, others): (Vec<_>, Vec<_>) = outcome
        .findings
        .iter()
        .partition(|finding| proposal.expected.contains(&finding.rule));
    outcome.todo = expected
        .iter()
        .map(|finding| format!("{} ({}:{})", finding.help, finding.path, finding.line))
        .chain(proposal.plan.todo.clone())
        .collect();
    if proposal.allowed_to_prune.is_some() {
        outcome
            .todo
            .extend(data_that_leaves(before, &after, config));
    }
    outcome.expected = proposal.expected.clone();
    outcome.notes.extend(shared_files(&after, &proposal.plan));
    let releases = releases_of(&after, proposal.workload);
    outcome
        .notes
        .extend(prove::changed_values(&after, &releases, &proposal.values));
    outcome.failure = match others
        .iter()
        .filter(|finding| finding.severity == Severity::Error)
        .count()
    {
        0 => prove(before, &after, proposal).err(),
        errors => Some(Failure::refused(
            format!(
                "the change would add {}, so nothing was written",
                count(errors, "error")
            ),
            "see the findings",
        )),
    };
    if outcome.failure.is_none() {
        outcome.verified = verified(&after, &online);
        outcome.verified.extend_from_slice(&proposal.verified);
    }
    std::mem::forget(after);
    std::mem::forget(planned);
    outcome
}

pub fn conclude(
    session: &Session,
    workspace: &Workspace,
    before: &Model,
    proposal: &Proposal,
) -> Result<Outcome> {
    if proposal.plan.changes.is_empty() {
        return Ok(Outcome {
            title: "Nothing changed: the repository already has this".into(),
            todo: proposal.plan.todo.clone(),
            ..Outcome::default()
        });
    }
    let mut outcome = judge(session, workspace, before, proposal);
    if session.dry_run {
        return Ok(outcome);
    }
    if let (Some(prompter), None) = (session.prompter, &outcome.failure) {
        prompter.preview(&Shown::new(outcome.clone(), session.witness));
        if !prompter.confirm(
            &format!("Write {}?", count(outcome.changes.len(), "file")),
            true,
        )? {
            return Err(Failure::refused("cancelled, and nothing was written", ""));
        }
    }
    if outcome.failure.is_none() {
        let _lock = workspace.lock.is_none().then(|| session.lock(true));
        outcome.failure = write::apply(&session.root, &proposal.plan, &session.fingerprint).err();
    }
    outcome.written = outcome.failure.is_none();
    if !outcome.written {
        outcome.changes.clear();
    } else if proposal.run_hooks {
        match session.waiting("Running pre-commit", || {
            hooks::run(
                &session.root,
                &outcome
                    .changes
                    .iter()
                    .filter(|change| change.after.is_some())
                    .map(|change| &change.path)
                    .collect::<Vec<_>>(),
            )
        }) {
            Ok(()) => outcome.verified.push("the pre-commit hooks pass".into()),
            Err(output) => outcome
                .todo
                .push(format!("the pre-commit hooks did not pass:\n{output}")),
        }
    }
    Ok(outcome)
}
