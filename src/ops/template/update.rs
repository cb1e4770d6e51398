//! `scaffold template update`: a three-way merge of what the template made, what it makes now, and the team's edits.

use std::collections::BTreeSet;

use similar::TextMerge;

use crate::engine::roots;
use crate::failure::{Failure, Result};
use crate::generate::retire;
use crate::kube::names::Name;
use crate::model::answers::{Answers, KEYS};
use crate::model::footprint::Footprints;
use crate::model::record::Record;
use crate::model::{Model, Workload};
use crate::ops::conclude::{Proposal, conclude};
use crate::ops::outcome::Outcome;
use crate::ops::session::Session;
use crate::ops::workload::{Inputs, propose};
use crate::ops::workspace::Workspace;
use crate::plan::{Draft, Edit, Plan};
use crate::repo::{RepoPath, Snapshot};
use crate::text::{count, listing};
use crate::yaml::Encoding;

pub struct Options<'a> {
    pub workloads: &'a [String],
    /// `--template` adopts a workload that has no record. `--var` answers a question.
    pub given: Answers,
}

/// What git shows of the answers for a workload that has no record.
fn guessed_answers(model: &Model, workload: &Workload) -> Answers {
    let mut answers = Answers::default();
    let release = model.first_release(workload);
    if let Some((release, chart)) =
        release.and_then(|release| Some((release, release.chart.as_ref()?)))
    {
        answers.set(
            "chart",
            format!(
                "{}/{}",
                chart.repo.as_str().trim_end_matches('/'),
                chart.name
            ),
        );
        answers.set("version", release.pin().text());
    } else if let Some(image) = Footprints::new(model).of(workload).images().first() {
        answers.set("image", image.text());
    }
    workload
        .namespace
        .iter()
        .for_each(|namespace| answers.set("namespace", namespace));
    answers
}

/// Makes the workload again, in memory, in a repository that lacks it.
fn regenerate(
    session: &Session,
    workspace: &Workspace,
    model: &Model,
    workload: &Workload,
    record: Option<&Record>,
    given: &Answers,
) -> Result<Record> {
    let mut stored =
        record.map_or_else(|| guessed_answers(model, workload), |_| Answers::default());
    if let Some(record) = record {
        stored.set("template", &record.template);
        for key in KEYS.iter() {
            record
                .answers
                .get(key.name)
                .into_iter()
                .flatten()
                .for_each(|value| stored.push(key.name, value));
        }
    }
    let mut answers = given.clone();
    answers.fill_from(&stored);
    if !answers.has("root")
        && let Some(root) = roots::Root::holding(model, workload)
    {
        answers.set("root", root.key());
    }
    let without = retire::plan(model, &workload.name, &[workload])?.applied_to(model.snapshot);
    let mut inputs = Inputs::new(Name::parse_workload(&workload.name)?, answers);
    inputs.values_files = record
        .map(|record| record.values_files.clone())
        .unwrap_or_default();
    inputs.is_update = true;
    let (proposal, _) = propose(
        session,
        workspace,
        &workspace.model(&without),
        &mut inputs,
        None,
    )?;
    let made = proposal.record.ok_or_else(|| {
        Failure::unusable(
            "a workload can be updated only from a team's template, and only if none of its answers is a credential",
            "see `scaffold template list`",
        )
    })?;
    Ok(Record {
        path: workload.path.to_string(),
        ..made
    })
}

/// The edit for one file, if it needs one. The error shows the conflict.
fn merge(
    snapshot: &Snapshot,
    path: RepoPath,
    base: Option<&String>,
    theirs: Option<&String>,
) -> Result<Option<Edit>, String> {
    let present = snapshot
        .file_at(&path)
        .and_then(|file| Encoding::decode(file.bytes()?).ok());
    let has_crlf = present
        .as_ref()
        .is_some_and(|(text, _)| text.contains("\r\n"));
    let plain = |text: &String| text.replace("\r\n", "\n").trim_end_matches('\n').to_owned() + "\n";
    let (base, theirs, ours) = (
        base.map(plain),
        theirs.map(plain),
        present.as_ref().map(|(text, _)| plain(text)),
    );
    match (&base, &ours, &theirs) {
        _ if base == theirs || ours == theirs => Ok(None),
        (None, None, Some(theirs)) => Ok(Some(Edit::create(path, theirs.as_str()))),
        // A file that the team deleted stays deleted.
        (_, None, _) => Ok(None),
        (_, _, None) if base == ours => Ok(Some(Edit::Delete { path })),
        (_, _, None) => Err(format!(
            "{path}: the template no longer has it, and it was edited"
        )),
        (_, Some(ours), Some(theirs)) => {
            let base = base.as_deref().unwrap_or_default();
            let mut merge = TextMerge::from_lines(base, ours.as_str(), theirs.as_str());
            let mut bytes = Vec::new();
            merge
                .labels("as it was made", "here", "the template")
                .to_writer(&mut bytes)
                .map_err(|error| error.to_string())?;
            let mut text = String::from_utf8_lossy(&bytes).into_owned();
            if merge.is_conflicted() {
                let (start, end) = (
                    text.find("<<<<<<<").unwrap_or(0),
                    text.rfind(">>>>>>>").unwrap_or(text.len()),
                );
                return Err(format!(
                    "{path}:\n{}>>>>>>> the template",
                    &text[start..end]
                ));
            }
            if has_crlf {
                text = text.replace('\n', "\r\n");
            }
            let content = present
                .map(|(_, encoding)| encoding.encode(&text))
                .unwrap_or_default();
            Ok(Some(Edit::Replace { path, content }))
        }
    }
}

fn update(
    session: &Session,
    workspace: &Workspace,
    model: &Model,
    workload: &Workload,
    given: &Answers,
) -> Result<Plan> {
    let mut draft = Draft::new(model.snapshot);
    let Some((path, old)) = Record::of(model, workload)? else {
        if !given.has("template") {
            let failure = Failure::unusable(
                format!("{} has no record of a template", workload.name),
                "adopt it with --template NAME",
            );
            return Err(failure.choose(
                "template",
                session.with_loader(|loader| loader.team_names()),
            ));
        }
        let record = regenerate(session, workspace, model, workload, None, given)?;
        draft.apply(&Edit::create(
            Record::free_path(model.snapshot, &workload.name),
            record.to_bytes(),
        ))?;
        draft.plan.notes.push(format!(
            "{} is adopted as it is: any difference from the template now counts as your own edit",
            workload.name
        ));
        return Ok(draft.plan);
    };
    let new = regenerate(session, workspace, model, workload, Some(&old), given)?;
    let mut conflicts = Vec::new();
    for name in old
        .files
        .keys()
        .chain(new.files.keys())
        .collect::<BTreeSet<_>>()
    {
        let Some(file) = RepoPath::parse(name) else {
            continue;
        };
        // A file that others have come to use is not made again, and is not the template's to delete.
        let is_shared = !new.files.contains_key(name)
            && !retire::plan(model, &workload.name, &[workload])?
                .changes
                .iter()
                .any(|change| change.path == file && change.after.is_none());
        match merge(
            model.snapshot,
            file,
            old.files.get(name),
            new.files.get(name),
        ) {
            _ if is_shared => {}
            Ok(edit) => edit.iter().try_for_each(|edit| draft.apply(edit))?,
            Err(conflict) => conflicts.push(conflict),
        }
    }
    if !conflicts.is_empty() {
        return Err(Failure::refused(
            format!(
                "its edits conflict with the template's, in {}",
                conflicts.join("\n")
            ),
            "change those lines to match the template, run the update, then redo your edits",
        ));
    }
    draft.apply(&Edit::Replace {
        path,
        content: new.to_bytes(),
    })?;
    Ok(draft.plan)
}

pub fn run(session: &Session, options: &Options) -> Result<Outcome> {
    Workspace::change(session, false, |workspace| {
        let model = workspace.existing_model()?;
        let mut chosen = Vec::new();
        for name in options.workloads {
            chosen.extend(roots::workload(&model, name, options.given.one("root"))?);
        }
        let mut given = options.given.clone();
        given.remove("root");
        if options.workloads.is_empty() {
            let wanted = given.one("template").map(str::to_owned);
            for workload in &model.workloads {
                let record = Record::of(&model, workload)?;
                chosen.extend(
                    record
                        .filter(|(_, record)| {
                            wanted.as_ref().is_none_or(|name| *name == record.template)
                        })
                        .map(|_| workload),
                );
            }
        }
        let (mut plan, mut updated, mut failures) = (Plan::default(), Vec::new(), Vec::new());
        for workload in chosen {
            match update(session, workspace, &model, workload, &given) {
                Ok(own) if own.changes.is_empty() => {}
                Ok(own) => {
                    plan = plan.then(own);
                    updated.push(workload.name.as_str());
                }
                Err(failure) if failure.exit_code() == 1 => {
                    failures.push(failure.within(&workload.name))
                }
                Err(failure) => return Err(failure.within(&workload.name)),
            }
        }
        let title = format!(
            "Update {} from the template: {}",
            count(updated.len(), "workload"),
            listing(&updated)
        );
        let proposal = Proposal {
            plan,
            title,
            may_remove_objects: true,
            run_hooks: given.is_on("run-hooks"),
            ..Proposal::default()
        };
        let mut outcome = conclude(session, workspace, &model, &proposal)?;
        if outcome.failure.is_none()
            && let Some(first) = failures.first()
        {
            let messages: Vec<&str> = failures
                .iter()
                .map(|failure| failure.message.as_str())
                .collect();
            outcome.failure = Some(Failure::refused(
                format!("nothing was written for {}", messages.join("\nand for ")),
                &first.help,
            ));
        }
        Ok(outcome)
    })
}
