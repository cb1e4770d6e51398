use crate::model::Publication;
use crate::model::Severity;
use crate::rules::{Context, Rule, Verdict};

pub const RULE: Rule = Rule {
    name: "chart-unpublished",
    severity: Severity::Error,
    summary: "The registry says that the version does not exist, or the artifact is of a type that its \
        consumer cannot use.",
    why: "The sync fails after the merge. On an OCI registry `v1.4.0` and `1.4.0` are different tags.",
    example: "targetRevision: 1.2.4  # the registry has 1.2.3 and 1.3.0",
    fix: "Publish it, or take one of the nearest versions that the finding lists.",
    check,
};

fn check(Context { model, online, .. }: &Context, verdict: &mut Verdict) {
    for (release, inspection) in &online.inspections {
        let release = &model[*release];
        let (problem, help) = match &inspection.publication {
            Publication::Absent(nearest) if nearest.is_empty() => (
                "is not published".to_owned(),
                "the registry has no version of it: check the address".to_owned(),
            ),
            Publication::Absent(nearest) => (
                "is not published".to_owned(),
                format!("the nearest versions are {}", crate::text::listing(nearest)),
            ),
            Publication::Unusable(why) => (
                format!("cannot be used: {why}"),
                "push it in the form that its consumer expects, or check the address".to_owned(),
            ),
            _ => continue,
        };
        verdict.report(
            release.place(),
            format!("{} {problem}", release.label()),
            help,
        );
    }
}
