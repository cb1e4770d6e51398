//! `scaffold workload`.

use self::inputs::Resolved;
use super::conclude::{Proposal, conclude};
use super::outcome::Outcome;
use super::seal::{self, Sealing};
use super::session::Session;
use super::shown::Shown;
use super::workspace::Workspace;
use crate::failure::{Code, Failure, FailureKind, Result};
use crate::generate::prove::Addition;
use crate::generate::{Generated, generate, is_named};
use crate::kube::sops_config;
use crate::model::record::Record;
use crate::model::request::{Pin, Request, WorkloadSource};
use crate::model::{Model, Pinning, Release, Version, Workload};
use crate::plan::{Draft, Edit, Plan};

mod files;
mod fit;
mod flags;
mod inputs;
mod interview;
mod placement;
mod recording;
mod second_cluster;
mod second_try;
mod source;
mod template_questions;
mod ways;

pub use files::read_answers_file;
pub use inputs::Inputs;
pub use interview::ask_secret_keys;
pub use source::verify as verify_image;
pub use ways::ask_for_paths;

pub fn run(session: &Session, mut inputs: Inputs) -> Result<Outcome> {
    // Bad flags are reported before anything is read or asked.
    Request::parse(&inputs.name, &inputs.given)?;
    inputs
        .given
        .one("git-url")
        .map(super::init::check_git_url)
        .transpose()?;
    Workspace::change(session, inputs.given.is_on("init"), |workspace| {
        workspace
            .hints
            .git_urls
            .extend(inputs.given.one("git-url").map(str::to_owned));
        let model = workspace.model(&workspace.snapshot);
        if model.has_no_root() {
            super::init::offer(session, workspace, &mut inputs.given)?;
        }
        let Some(hint) = placement::outside_root(&model, &inputs.given, &workspace.config) else {
            let outcome = add(session, workspace, &model, inputs, None);
            std::mem::forget(model);
            return outcome;
        };
        placement::refuse_applied_folder(&model, &hint.folder)?;
        workspace.hints.roots.push(hint);
        add(
            session,
            workspace,
            &workspace.model(&workspace.snapshot),
            inputs,
            None,
        )
    })
}

/// Adds a workload, or parts to one. `amended` is the workload, when the caller has found it
/// already.
pub fn add(
    session: &Session,
    workspace: &Workspace,
    before: &Model,
    mut inputs: Inputs,
    amended: Option<&Workload>,
) -> Result<Outcome> {
    let name = inputs.name.to_string();
    let from_flags = inputs.given.clone();
    let mut outcome = loop {
        let attempt = second_cluster::propose(session, workspace, before, &mut inputs, amended)
            .and_then(|(mut proposal, inferences)| {
                add_record(workspace, before, &mut proposal)?;
                let proposal = Proposal {
                    workload: Some(&name),
                    ..proposal
                };
                Ok(Outcome {
                    inferences,
                    ..conclude(session, workspace, before, &proposal)?
                })
            });
        if inputs.is_secret_only {
            break attempt?;
        }
        let Some(prompter) = session.prompter else {
            break attempt?;
        };
        let outcome = attempt.clone().unwrap_or_else(Outcome::from);
        let Some(flag) = second_try::refused_answer(&outcome, &from_flags, &inputs.given) else {
            break attempt?;
        };
        second_try::explain(prompter, &Shown::new(outcome, session.witness));
        second_try::forget(&mut inputs.given, &from_flags, flag);
        inputs.refused = Some(flag);
    };
    if session.prompter.is_some() && !inputs.is_secret_only {
        outcome.equivalent = Some(
            ["scaffold", "workload", &name]
                .map(str::to_owned)
                .into_iter()
                .chain(inputs.given.arguments())
                .collect(),
        );
    }
    Ok(outcome)
}

fn add_record(workspace: &Workspace, before: &Model, proposal: &mut Proposal) -> Result<()> {
    let Some(mut record) = proposal.record.take() else {
        return Ok(());
    };
    if proposal.plan.changes.is_empty() {
        return Ok(());
    }
    let planned = proposal.plan.applied_to(&workspace.snapshot);
    let after = workspace.model(&planned);
    let name = record.workload.clone();
    let is_new = |new: &&Workload| {
        let is_it = |old: &Workload| {
            old.path == new.path && before[old.owner].cluster == after[new.owner].cluster
        };
        is_named(&after, new, &name) && !before.workloads_named(&new.name).any(is_it)
    };
    if let Some(new) = after.workloads.iter().find(is_new) {
        record.assign(&after, new);
    }
    let mut draft = Draft::new(&workspace.snapshot);
    let path = Record::free_path(&workspace.snapshot, &name);
    // A repository may ignore `.scaffold/`. The workload is worth more than its record.
    if draft.apply(&Edit::create(path, record.to_bytes())).is_ok() {
        proposal.plan = std::mem::take(&mut proposal.plan).then(draft.plan);
    }
    Ok(())
}

/// Makes the plan, and says where its inferred values came from. `inputs` gains the answers to any prompts.
pub fn propose<'p>(
    session: &Session,
    workspace: &Workspace,
    before: &Model,
    inputs: &mut Inputs,
    amended: Option<&Workload>,
) -> Result<(Proposal<'p>, Vec<String>)> {
    let is_init = inputs.given.is_on("init");
    if is_init
        && session.prompter.is_none()
        && before.reconcilers.is_empty()
        && super::init::git_url(workspace, &inputs.given).is_none()
    {
        let mut missing = Vec::new();
        if inputs.given.source_flag().is_none() {
            missing.push("--chart".to_owned());
        }
        if flags::lacks_version(&inputs.given) {
            missing.push("--version".to_owned());
        }
        missing.push("--git-url".to_owned());
        return Err(flags::missing_flags(&missing));
    }
    let skeleton = if is_init {
        super::init::plan(session, workspace, before, &mut inputs.given)?
    } else {
        Plan::default()
    };
    let started = (!skeleton.changes.is_empty()).then(|| skeleton.applied_to(&workspace.snapshot));
    let started_model = started.as_ref().map(|snapshot| workspace.model(snapshot));
    let model = started_model.as_ref().unwrap_or(before);

    let resolved = inputs::resolve(session, workspace, model, inputs, amended)?;
    let Resolved {
        situation, answers, ..
    } = &resolved;
    let mut proposal = Proposal::default();
    if let Some(WorkloadSource::Image(image)) = resolved.request.source() {
        match source::verify(session, image)? {
            Ok(verified) => proposal.verified.push(verified),
            Err(gap) => proposal.skipped.push(gap),
        }
    }
    let (request, generated) = fitted_and_sealed(session, workspace, model, &resolved, inputs)?;
    let mut plan = generated.plan;
    proposal.kept = generated.kept;
    if plan
        .changes
        .iter()
        .any(|change| change.path.name() == sops_config::FILE_NAME)
    {
        inputs.given.set("fix-sops-rule", true);
    }
    plan.notes
        .extend(flags::notes_on(&inputs.given, &resolved.template));
    if request
        .package()
        .is_some_and(|package| matches!(package.pin, Pin::Unpublished))
    {
        proposal.expected.push("placeholder");
    }
    if request
        .secret
        .as_ref()
        .is_some_and(|secret| !secret.pending().is_empty())
    {
        proposal.expected.push("secret-pending");
    }
    if plan.changes.is_empty()
        && ["secret-env", "secret-file"]
            .iter()
            .any(|flag| inputs.given.has(flag))
    {
        plan.todo.push(format!(
            "the Secret keeps its values: `scaffold secret {}` changes one",
            request.name
        ));
    }
    proposal.title = match request.source() {
        Some(source) => format!(
            "Add {} ({}) to {}",
            request.name,
            source.label(),
            situation.root
        ),
        None => format!("Add to {}", request.name),
    };
    if let (Some(source), None) = (request.source(), situation.existing) {
        proposal.addition = Some(Addition::new(&situation.root, source, &request.namespace));
    }
    if request.is_new() && situation.existing.is_none() {
        proposal.record =
            recording::record(session, &workspace.snapshot, &resolved, inputs, &mut plan);
    }
    proposal.plan = skeleton.then(plan);
    proposal.values = request.values.tree().clone();
    proposal.run_hooks = answers.is_on("run-hooks");
    Ok((
        proposal,
        [resolved.inferences.clone(), generated.inferences].concat(),
    ))
}

/// Generates once to see the workload's pods and Services, and again with what they show and with the Secret's values.
fn fitted_and_sealed(
    session: &Session,
    workspace: &Workspace,
    model: &Model,
    resolved: &Resolved,
    inputs: &mut Inputs,
) -> Result<(Request, Generated)> {
    let existing = resolved.situation.existing;
    let mut request = resolved.request.clone();
    let generate_for = |request: &Request| {
        generate(&resolved.blueprint(workspace, model, request)).map_err(|failure| match existing {
            Some(existing) if request.is_new() && failure.kind == FailureKind::Refused => {
                taken(existing)
            }
            _ => failure,
        })
    };
    // The files of a workload that exists are fitted already, so the unfitted plan may clash with them.
    let unfitted = match generate_for(&request) {
        Err(failure) if existing.is_none() => return Err(failure),
        unfitted => unfitted,
    };
    let nothing = Plan::default();
    let first = unfitted
        .as_ref()
        .map_or(&nothing, |generated| &generated.plan);
    let advice = fit::to_workload(
        session,
        workspace,
        model,
        first,
        &mut request,
        &mut inputs.given,
    )?;
    let mut generated = if advice.is_some() {
        generate_for(&request)?
    } else {
        unfitted?
    };
    let sealing = Sealing {
        session,
        workspace,
        snapshot: model.snapshot,
        engine: resolved.situation.root.reconciler.engine,
        answers: &resolved.answers,
    };
    let mut values = seal::SecretValues::new();
    if let (Some(stub), Some(secret)) = (&generated.secret, &mut request.secret)
        && !inputs.is_update
    {
        values = seal::gather(session, &mut secret.keys, sealing.can_encrypt(stub))?;
        inputs.record_typed_secrets(&secret.keys);
    }
    if !values.is_empty() {
        generated = generate_for(&request)?;
    }
    let is_same = generated.plan.changes.is_empty() && generated.unrequested.is_empty();
    if request.is_new()
        && let Some(existing) = existing
        && (!is_same || runs_another_version(model, existing, &request))
    {
        return Err(taken(existing));
    }
    if !inputs.is_update
        && let Some(secret) = &generated.secret
    {
        generated.plan = sealing.seal(generated.plan, secret, &values)?;
    }
    generated.plan.todo.extend(advice.into_iter().flatten());
    Ok((request, generated))
}

/// A plan may be empty because a shared entry exists, though that entry has another version.
fn runs_another_version(model: &Model, existing: &Workload, request: &Request) -> bool {
    let wanted = request
        .package()
        .and_then(|package| Version::exact(package.pin.text()));
    match (model.first_release(existing).map(Release::pinning), wanted) {
        (Some(Pinning::Exact(pinned)), Some(wanted)) if existing.releases.len() == 1 => {
            pinned.precedence(&wanted).is_ne()
        }
        _ => false,
    }
}

fn taken(existing: &Workload) -> Failure {
    let name = &existing.name;
    Failure::refused(
        format!(
            "the workload {name} already exists, in {}, with other inputs",
            existing.path
        ),
        format!(
            "add parts with --amend, change its version with `scaffold bump {name}` or its values with `scaffold set {name}`, or choose another name"
        ),
    ).with_code(Code::NameTaken)
}
