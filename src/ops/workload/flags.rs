//! Judges the flags together: what they name, what is missing, and what would have no effect.

use foldhash::HashMap;

use super::placement::Place;
use crate::engine::{ENGINES, engine};
use crate::failure::{Code, Failure, Result};
use crate::model::answers::{Answers, SET_KEYS};
use crate::model::parts::PARTS;
use crate::model::{Chart, ChartRepo, Model, looks_like_more_keys};
use crate::system::registry::known_repository;
use crate::template::{QuestionKind, Template};

/// Each of `flags` starts with the flag, and may go on with advice.
pub fn missing_flags(flags: &[String]) -> Failure {
    let mut failure = Failure::unusable(
        format!("missing {}", flags.join(", ")),
        "give them as flags or in --answers FILE, or run in a terminal to be asked",
    );
    let mut names: Vec<&str> = flags
        .iter()
        .filter_map(|text| text.trim_start_matches('-').split(' ').next())
        .collect();
    names.dedup();
    for name in names {
        failure = failure.choose(name, Vec::new());
    }
    failure.with_code(Code::MissingInput)
}

pub fn lacking(answers: &Answers) -> Vec<String> {
    let is_new = !answers.is_on("amend");
    let wants = [
        (
            "--chart",
            is_new && !answers.has("chart") && !answers.has("bundle"),
        ),
        (
            "--chart-repo",
            is_new
                && answers
                    .one("chart")
                    .is_some_and(|chart| !Chart::is_qualified(chart))
                && !answers.has("chart-repo"),
        ),
        (
            "--version (or --unpublished)",
            is_new && !answers.has("version") && !answers.has("unpublished"),
        ),
        (
            "--tunnel-ref",
            answers.has("tunnel") && !answers.has("tunnel-ref"),
        ),
    ];
    wants
        .into_iter()
        .filter(|(_, is_missing)| *is_missing)
        .map(|(flag, _)| flag.to_owned())
        .collect()
}

/// Flags that would otherwise be ignored in silence.
pub fn refuse_idle_flags(
    model: &Model,
    given: &Answers,
    answers: &Answers,
    place: &Place,
) -> Result<()> {
    let kind = place.root.reconciler.engine;
    if let Some(flag) = ENGINES
        .iter()
        .filter(|other| other.kind() != kind)
        .flat_map(|other| other.own_flags())
        .find(|flag| given.has(flag))
    {
        let help = format!(
            "this root is for {}, which takes --{}",
            kind.as_str(),
            engine(kind).own_flags().join(", --")
        );
        return Err(Failure::unusable(
            format!("--{flag} means nothing to this engine"),
            help,
        ));
    }
    let mut needs = vec![
        ("age", "init"),
        ("values", "chart"),
        ("set", "chart"),
        ("set-string", "chart"),
    ];
    for part in PARTS {
        needs.extend(part.options.iter().map(|option| (option.name, part.flag())));
    }
    if let Some((flag, needed)) = needs.iter().find(|(flag, needed)| {
        given.has(flag) && !answers.has(needed) && (*needed != "chart" || answers.has("bundle"))
    }) {
        return Err(Failure::unusable(
            format!("--{flag} needs --{needed}"),
            format!("add --{needed}, or leave out --{flag}"),
        ));
    }
    let Some(existing) = place.existing.filter(|_| answers.is_on("amend")) else {
        return Ok(());
    };
    // The command that added the workload may be repeated with --amend and one more part.
    let release = model.first_release(existing);
    let is_other_version = given.one("version").is_some_and(|version| {
        release.is_none_or(|release| release.pin().text().replace('_', "+") != version)
    });
    let is_other_chart = given
        .one("chart")
        .is_some_and(|chart| release.is_none_or(|release| !chart.ends_with(&release.chart_name)));
    if is_other_version || is_other_chart {
        let help = format!(
            "leave out --chart and --version; `scaffold bump {}` changes the version",
            existing.name
        );
        return Err(Failure::refused(
            format!(
                "--amend only adds, and {} has another chart or version",
                existing.name
            ),
            help,
        ));
    }
    let is_other_namespace = given
        .one("namespace")
        .is_some_and(|namespace| Some(namespace) != existing.namespace.as_deref());
    match [
        "unpublished",
        "wave",
        "project",
        "wait",
        "no-wait",
        "bundle",
        "folder",
    ]
    .into_iter()
    .find(|flag| given.has(flag))
    .or(is_other_namespace.then_some("namespace"))
    {
        Some(flag) => Err(Failure::refused(
            format!(
                "--amend only adds, and --{flag} would change {}",
                existing.name
            ),
            format!("edit {} yourself", existing.path),
        )),
        None => Ok(()),
    }
}

pub fn chart_of(answers: &Answers) -> Result<Option<Chart>> {
    let repo = answers
        .one("chart-repo")
        .map(ChartRepo::parse)
        .transpose()?;
    let chart = answers
        .one("bundle")
        .or(answers.one("chart"))
        .map(|reference| Chart::parse(reference, repo.as_ref()))
        .transpose()?;
    if answers.has("bundle") && chart.as_ref().is_some_and(|chart| !chart.repo.is_oci()) {
        return Err(Failure::unusable(
            "a bundle lives in an OCI registry",
            "give --bundle oci://HOST/PATH/NAME",
        ));
    }
    Ok(chart)
}

/// `bitnami/redis` names a repository by the alias that `helm repo add` gave it.
/// Only beside a chart repository that the user or the team has named can it be a path below that.
pub fn expand_repository_alias(given: &mut Answers, has_default_repo: bool) -> Result<()> {
    let Some(reference) = given.one("chart").map(str::to_owned) else {
        return Ok(());
    };
    Chart::refuse_other_forms(&reference)?;
    let Some((alias, name)) = reference.trim_end_matches('/').split_once('/') else {
        return Ok(());
    };
    if Chart::is_qualified(&reference) || given.has("chart-repo") {
        return Ok(());
    }
    match known_repository(alias) {
        Some(url) => {
            given.set("chart-repo", url);
            given.set("chart", name);
            Ok(())
        }
        None if has_default_repo => Ok(()),
        None => Err(Failure::unusable(
            format!(
                "`{}` is neither a registry nor a repository that `helm repo list` knows",
                alias.escape_debug()
            ),
            format!(
                "give --chart {} --chart-repo URL, or --chart HOST/PATH/CHART",
                name.escape_debug()
            ),
        )),
    }
}

/// Says where a flag may not do what its author expects.
pub fn notes_on(given: &Answers, template: &Template) -> Vec<String> {
    let mut notes = Vec::new();
    for flag in SET_KEYS {
        for (path, value) in given.pairs(flag).unwrap_or_default() {
            if looks_like_more_keys(value) {
                notes.push(format!(
                    "the comma is part of the value of {path}, where Helm would start another key: give each key a --{flag} of its own"
                ));
            }
        }
    }
    let questions = template.questions();
    let takes_several = |name: &str| {
        questions
            .iter()
            .any(|question| question.name == name && question.kind == QuestionKind::Multi)
    };
    let groups: [&[&str]; 5] = [
        &SET_KEYS,
        &["var"],
        &["namespace-label"],
        &["namespace-annotation"],
        &["selector"],
    ];
    for flags in groups {
        let mut seen = HashMap::default();
        for flag in flags {
            for (key, value) in given.pairs(flag).unwrap_or_default() {
                if seen
                    .insert(key, value)
                    .is_some_and(|earlier| earlier != value)
                    && !takes_several(key)
                {
                    notes.push(format!(
                        "{key} is given more than once, and the last --{flag} counts"
                    ));
                }
            }
        }
    }
    notes
}
