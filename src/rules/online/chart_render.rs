use crate::kube::Fault;
use crate::model::Severity;
use crate::model::{Artifact, Publication, Rendering};
use crate::rules::support::report_problems;
use crate::rules::{Context, Rule, Verdict};

pub const RULE: Rule = Rule {
    name: "chart-render",
    severity: Severity::Error,
    summary: "`helm template` fails with the workload's values, or they break the chart's values schema.",
    why: "The controller renders the chart the same way. The rule needs `helm` on PATH, and is skipped when some \
        values are not readable in git. A chart in this repository is rendered offline too.",
    example: "valuesObject:\n  replicaCount: two",
    fix: "Correct the values as Helm's message says.",
    check,
};

fn check(Context { model, online, .. }: &Context, verdict: &mut Verdict) {
    report_problems(model, Fault::Render, verdict);
    for (release, inspection) in online
        .inspections
        .iter()
        .filter(|(_, inspection)| matches!(inspection.publication, Publication::Published))
    {
        let release = &model[*release];
        match &inspection.rendering {
            Rendering::Failed(complaint) => {
                let message = format!("{} does not render: {complaint}", release.label());
                verdict
                    .report(release.place(), message, "correct the values")
                    .about(format_args!("{} {complaint}", release.name));
            }
            Rendering::Skipped(why) if release.artifact != Artifact::Bundle => {
                verdict.skip(format!("rendering of {}", release.label()), why)
            }
            _ => {}
        }
    }
}
