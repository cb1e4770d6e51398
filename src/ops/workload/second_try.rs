//! When a plan is refused over an answer that a person typed, only that question is asked again.

use crate::model::Severity;
use crate::model::answers::Answers;
use crate::model::parts::PARTS;
use crate::ops::session::Prompter;
use crate::ops::{Outcome, Shown};

fn complaints(outcome: &Outcome) -> Vec<&str> {
    let errors = outcome.findings.iter().filter(|finding| {
        finding.severity == Severity::Error && !outcome.expected.contains(&finding.rule)
    });
    let mut texts: Vec<&str> = errors
        .flat_map(|finding| [finding.message.as_str(), &finding.help])
        .collect();
    if texts.is_empty()
        && let Some(failure) = &outcome.failure
    {
        texts.extend([failure.message.as_str(), &failure.help]);
    }
    texts
}

/// The flag of the typed answer that the refusal is about, if it is about one.
pub fn refused_answer(
    outcome: &Outcome,
    from_flags: &Answers,
    given: &Answers,
) -> Option<&'static str> {
    outcome.failure.as_ref()?;
    let complaints = complaints(outcome);
    let mentions = |words: &str| complaints.iter().any(|text| text.contains(words));
    let was_typed = |flag: &str| given.has(flag) && !from_flags.has(flag);
    let has_rule = |rule: &str| {
        outcome
            .findings
            .iter()
            .any(|finding| finding.rule == rule && finding.severity == Severity::Error)
    };
    if has_rule("chart-unpublished") && was_typed("version") {
        return Some("version");
    }
    if mentions("has no image") && was_typed("image") {
        return Some("image");
    }
    if mentions("give --namespace")
        && !from_flags.has("namespace")
        && given.source_flag().is_some_and(was_typed)
    {
        return Some("namespace");
    }
    let mut typed_parts = PARTS.iter().filter(|part| was_typed(part.flag()));
    let is_meant = |flag, kind| {
        mentions(kind)
            || given
                .one(flag)
                .is_some_and(|value| value.contains('.') && mentions(value))
    };
    typed_parts
        .find(|part| is_meant(part.flag(), part.kind))
        .map(|part| part.flag())
}

pub fn explain(prompter: &dyn Prompter, outcome: &Shown) {
    prompter.say(&format!(
        "That was refused:\n{}",
        complaints(outcome).join("\n")
    ));
}

/// Drops the answer, with those that were typed only for its sake.
pub fn forget(given: &mut Answers, from_flags: &Answers, flag: &str) {
    given.remove(flag);
    let options = PARTS
        .iter()
        .filter(|part| part.flag() == flag)
        .flat_map(|part| part.options);
    for option in options.filter(|option| !from_flags.has(option.name)) {
        given.remove(option.name);
    }
}
