use crate::engine::argo::SKIP_DRY_RUN;
use crate::kube::scope::is_built_in_group;
use crate::model::Severity;
use crate::rules::support::applications;
use crate::rules::{Context, Rule, Verdict};

pub const RULE: Rule = Rule {
    name: "needless-skip-dry-run",
    severity: Severity::Note,
    summary: "An Application that is known to have no custom resource sets `SkipDryRunOnMissingResource=true`.",
    why: "The option lets a misspelt kind through the dry run. With a chart, this is known only online.",
    example: "syncOptions:\n  - SkipDryRunOnMissingResource=true",
    fix: "Remove the option.",
    check,
};

fn check(Context { model, online, .. }: &Context, verdict: &mut Verdict) {
    for application in applications(model).filter(|application| application.is_whole()) {
        let Some(option) = application.spec()["syncPolicy"]["syncOptions"]
            .items()
            .iter()
            .find(|option| option.text() == SKIP_DRY_RUN)
        else {
            continue;
        };
        let charts: Option<Vec<_>> = model
            .releases_of(application.id)
            .iter()
            .map(|release| online.rendered(*release))
            .collect();
        if charts.is_some_and(|charts| {
            charts
                .into_iter()
                .flatten()
                .chain(application.objects())
                .all(|object| is_built_in_group(object.group()))
        }) {
            verdict.report(
                option.at,
                format!(
                    "{application} skips the dry run for missing CRDs, but has no custom resource"
                ),
                "remove the option",
            );
        }
    }
}
