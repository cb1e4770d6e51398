//! `scaffold workload`.

mod files;
mod fit;
mod flags;
mod inputs;
mod interview;
mod placement;
mod second_try;
mod template_questions;

pub use files::read_answers_file;
pub use inputs::Inputs;
pub use interview::ask_secret_keys;

use self::inputs::Resolved;
use super::conclude::{Proposal, conclude};
use super::outcome::Outcome;
use super::proof::Addition;
use super::seal::{self, Sealing};
use super::session::Session;
use super::shown::Shown;
use super::workspace::Workspace;
use crate::engine::engine;
use crate::engine::generate::{Job, Planned, Siblings};
use crate::failure::{Code, Failure, FailureKind, Result};
use crate::kube::sops_config;
use crate::learn::Holes;
use crate::model::request::{Pin, Request, ValueSource};
use crate::model::{Model, Workload};
use crate::plan::Plan;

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

/// `amended` is the workload, when the caller has found it already.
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
        let attempt = propose(session, workspace, before, &mut inputs, amended).and_then(
            |(proposal, inferences)| {
                let proposal = Proposal {
                    workload: Some(&name),
                    ..proposal
                };
                Ok(Outcome {
                    inferences,
                    ..conclude(session, workspace, before, &proposal)?
                })
            },
        );
        let Some(prompter) = session.prompter.filter(|_| !inputs.is_secret_only) else {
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
        let others = ["chart", "version"].into_iter().filter(|key| {
            !inputs.given.has(key)
                && !inputs.given.has("unpublished")
                && !inputs.given.has("bundle")
        });
        return Err(flags::missing_flags(
            &others
                .chain(["git-url"])
                .map(|key| format!("--{key}"))
                .collect::<Vec<_>>(),
        ));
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
    let Resolved { place, answers, .. } = &resolved;
    let mut request = resolved.request.clone();
    let plan_for = |request: &Request| plan(workspace, model, &resolved, request);
    // The files of a workload that exists are fitted already, so the unfitted plan may clash with them.
    let unfitted = match plan_for(&request) {
        Err(failure) if place.existing.is_none() => return Err(failure),
        unfitted => unfitted,
    };
    let nothing = Plan::default();
    let first = unfitted.as_ref().map_or(&nothing, |planned| &planned.plan);
    let advice = fit::to_chart(
        session,
        workspace,
        model,
        first,
        &mut request,
        &mut inputs.given,
        &resolved,
    )?;
    let mut planned = if advice.is_some() {
        plan_for(&request)?
    } else {
        unfitted?
    };
    let mut values = seal::Values::new();
    if let (Some(stub), Some(secret)) = (&planned.secret, &mut request.secret) {
        values = seal::gather(
            session,
            &mut secret.keys,
            seal::has_rule(model.snapshot, stub),
        )?;
        inputs.record_typed_secrets(&secret.keys);
    }
    if !values.is_empty() {
        planned = plan_for(&request)?;
    }
    if let Some(existing) = place.existing.filter(|_| {
        request.package.is_some()
            && !(planned.plan.changes.is_empty() && planned.unrequested.is_empty())
    }) {
        return Err(taken(existing));
    }
    let Planned {
        mut plan,
        secret,
        mut inferences,
        ..
    } = planned;
    if let Some(secret) = &secret {
        let engine = engine(place.root.reconciler.engine);
        plan = Sealing {
            session,
            snapshot: model.snapshot,
            engine,
            may_fix_rule: answers.is_on("fix-sops-rule"),
        }
        .seal(plan, secret, &values)?;
    }
    if plan
        .changes
        .iter()
        .any(|change| change.path.name() == sops_config::FILE_NAME)
    {
        inputs.given.set("fix-sops-rule", true);
    }
    plan.notes
        .extend(flags::notes_on(&inputs.given, &resolved.template));
    plan.todo.extend(advice.into_iter().flatten());
    inferences.splice(0..0, resolved.inferences.iter().cloned());

    let is_unpublished = request
        .package
        .as_ref()
        .is_some_and(|package| matches!(package.pin, Pin::Unpublished));
    let has_stub = request
        .secret
        .iter()
        .flat_map(|secret| &secret.keys)
        .any(|(_, source)| *source == ValueSource::Prompt);
    let expected = [
        ("placeholder", is_unpublished),
        ("secret-pending", has_stub),
    ]
    .into_iter()
    .filter_map(|(rule, asked)| asked.then_some(rule))
    .collect();
    let addition = match (&request.package, place.existing) {
        (Some(package), None) => Some(Addition::new(&place.root, package, &request.namespace)),
        _ => None,
    };
    let title = match &request.package {
        Some(package) => {
            format!(
                "Add {} ({} {}) to {}",
                request.name,
                package.chart.name,
                package.pin.text(),
                place.root
            )
        }
        None => format!("Add to {}", request.name),
    };
    Ok((
        Proposal {
            plan: skeleton.then(plan),
            title,
            workload: None,
            addition,
            values: request.values.tree().clone(),
            expected,
            run_hooks: answers.is_on("run-hooks"),
        },
        inferences,
    ))
}

fn plan(
    workspace: &Workspace,
    model: &Model,
    resolved: &Resolved,
    request: &Request,
) -> Result<Planned> {
    let Resolved {
        place,
        template,
        vars,
        answers,
        ..
    } = resolved;
    let chart = request
        .package
        .as_ref()
        .map(|package| &package.chart.name)
        .or_else(|| Some(&model.first_release(place.existing?)?.chart_name));
    let holes = Holes {
        name: request.name.to_string(),
        namespace: request.namespace.to_string(),
        chart: chart.cloned().unwrap_or_default(),
        ..Holes::default()
    };
    let mut siblings = Siblings::under(model, &place.root, place.like, holes);
    if let Some(folder) = &resolved.folder {
        siblings.settle_in(folder);
    }
    let given = answers
        .one("git-url")
        .or(workspace.config.git_url.as_deref())
        .map(|url| (url, true));
    let git_url = given.or(workspace.remote_url.as_deref().map(|url| (url, false)));
    let planned = Job {
        model,
        root: place.root,
        request,
        template,
        vars,
        siblings: &siblings,
        existing: place.existing,
        git_url,
    }
    .plan();
    planned.map_err(|failure| {
        place
            .existing
            .filter(|_| request.package.is_some() && failure.kind == FailureKind::Refused)
            .map_or(failure, taken)
    })
}

fn taken(existing: &Workload) -> Failure {
    let name = &existing.name;
    Failure::refused(
        format!(
            "the workload {name} already exists, in {}, with other inputs",
            existing.path
        ),
        format!(
            "add parts with --amend, change its version with `scaffold bump {name}`, or choose another name"
        ),
    ).with_code(Code::NameTaken)
}
