//! Each rule has a file of its own. Rules read the model and do no I/O.

mod argo;
mod both;
mod context;
mod flux;
mod online;
mod rule;
mod schema;
mod support;
mod verdict;
mod waiver;
mod widespread_errors;

pub use context::{Base, Context};
use foldhash::HashSet;
use rayon::prelude::*;
pub use rule::Rule;

use self::support::readable::{self};
use crate::failure::{Failure, Result};
use crate::kube::Gap;
use crate::model::{CONFIG_PATH, Config, Doubts, Finding, Severity};

pub use both::{SHARED_OWNERSHIP, UNREAD_ROOT};
pub use schema::refused_kustomizations;
pub use verdict::Verdict;
pub use widespread_errors::soften_widespread_errors;

pub const GROUPS: [(&str, &[Rule]); 4] = [
    ("Both engines", both::RULES),
    ("Argo CD", argo::RULES),
    ("Flux", flux::RULES),
    ("Online", online::RULES),
];

pub fn all() -> impl Iterator<Item = &'static Rule> {
    GROUPS.iter().flat_map(|(_, rules)| *rules)
}

pub fn named(name: &str) -> Result<&'static Rule> {
    all().find(|rule| rule.name == name).ok_or_else(|| {
        Failure::unusable(
            format!("there is no rule `{name}`"),
            crate::text::suggest(name, all().map(|rule| rule.name), "see `scaffold explain`"),
        )
    })
}

pub fn validate_config(config: &Config) -> Result<()> {
    config
        .rules
        .keys()
        .try_for_each(|name| named(name).map(drop))
        .map_err(|failure| failure.within(CONFIG_PATH))
}

fn apply(context: Context, rules: Vec<&'static Rule>) -> Verdict {
    let Context { model, config, .. } = context;
    let (schemas, readable) = rayon::join(
        || schema::Comparison::new(model, context.online, config),
        || readable::all(model, context.online),
    );
    let impact = context.impact();
    let judges_losses = context.base.is_some_and(|own| own.judges_losses);
    let deletions = impact
        .filter(|_| judges_losses)
        .map(|impact| impact.deletions(config, refused_kustomizations));
    let versions = impact.map(|own| own.version_changes()).unwrap_or_default();
    let context = Context {
        deletions: impact.as_ref().zip(deletions.as_ref()),
        versions: &versions,
        schemas: Some(&schemas),
        readable: Some(&readable),
        ..context
    };
    let run_one = |rule: &'static Rule| {
        let mut verdict = Verdict {
            rule: Some((rule.name, rule.severity)),
            ..Verdict::default()
        };
        (rule.check)(&context, &mut verdict);
        verdict
    };
    let mut all = Verdict::default();
    for verdict in rules
        .into_par_iter()
        .with_max_len(1)
        .map(run_one)
        .collect::<Vec<_>>()
    {
        all.findings.extend(verdict.findings);
        all.skipped.extend(verdict.skipped);
        all.accepted.extend(verdict.accepted);
    }
    if !schemas.kinds_without_schema.is_empty() && !context.writing {
        let what = format!(
            "the fields of {}",
            crate::text::listing(&schemas.kinds_without_schema)
        );
        all.skipped.push(Gap::new(
            what,
            "no CRD was found (name a folder of CRDs under `schemas` in the config)",
        ));
    }
    all
}

/// Makes a warning of each error that is gone once all that is in doubt is left out. So no rule has
/// to know what its finding rests on.
fn soften_doubtful_errors(context: Context, verdict: &mut Verdict) {
    let counted = if context.writing {
        Doubts::OfSources
    } else {
        Doubts::All
    };
    let models = || {
        [Some(context.model), context.base.map(|base| base.model)]
            .into_iter()
            .flatten()
    };
    let is_error = |finding: &Finding| finding.severity == Severity::Error;
    let has_error = |rule: &&Rule| {
        verdict
            .findings
            .iter()
            .any(|own| own.rule == rule.name && is_error(own))
    };
    let failing = Vec::from_iter(all().filter(has_error));
    if failing.is_empty() || !models().any(|model| model.has_doubts(counted)) {
        return;
    }
    let (model, online) = context.model.certain_part(context.online, counted);
    let before = context
        .base
        .map(|base| base.model.certain_part(base.online, counted));
    let base = context
        .base
        .zip(before.as_ref())
        .map(|(base, (model, online))| Base {
            model,
            online,
            ..base
        });
    let standing = apply(
        Context {
            model: &model,
            online: &online,
            base,
            ..context
        },
        failing,
    )
    .findings;
    let standing = HashSet::from_iter(
        standing
            .iter()
            .filter(|own| is_error(own))
            .map(|own| (own.rule, own.at)),
    );
    for finding in &mut verdict.findings {
        if is_error(finding)
            && !standing.contains(&(finding.rule, finding.at))
            && let Some(doubt) = models().find_map(|model| model.doubt_about(finding.at, counted))
            // A credential in a live file is readable, however that file is applied.
            && (finding.rule != both::PLAINTEXT_SECRET || doubt.is_of_use())
        {
            finding.soften(&doubt.why);
        }
    }
}

/// Runs every rule that is on, then applies the config and the waivers. The order is stable.
pub fn run(context: Context) -> Verdict {
    let Context { model, config, .. } = context;
    let enabled = all().filter(|rule| config.rules.get(rule.name) != Some(&None));
    let mut all = apply(context, enabled.collect());
    soften_doubtful_errors(context, &mut all);
    all.skipped.extend(
        model
            .reconcilers
            .iter()
            .flat_map(|owner| &owner.sources)
            .flat_map(|source| source.build.gaps.clone()),
    );
    for folder in &model.out_of_use {
        let why = "its name says that it is out of use, and no root reaches it (to have it read, add a `[[root]]` to the config)";
        all.skipped.push(Gap::new(folder.as_str(), why));
    }
    all.skipped.sort();
    all.skipped.dedup();

    all.findings.retain_mut(|finding| {
        finding.severity = config
            .rules
            .get(finding.rule)
            .copied()
            .flatten()
            .unwrap_or(finding.severity);
        !config.excludes(&model.snapshot.path_of(finding.at))
            && !waiver::waives(model.snapshot, finding)
    });
    all.findings.sort_by_cached_key(|finding| {
        (
            model.snapshot.path_of(finding.at),
            finding.at.start,
            finding.rule,
            finding.message.clone(),
            finding.severity,
        )
    });
    // A base under several clusters is judged once for each.
    all.findings.dedup_by(|later, first| {
        let is_same =
            (later.at, later.rule, &later.message) == (first.at, first.rule, &first.message);
        first.times += usize::from(is_same);
        is_same
    });
    all
}
