use crate::engine::flux::{is_helm_release, manages_itself};
use crate::kube::Object;
use crate::model::Severity;
use crate::rules::support::flux_kustomizations;
use crate::rules::{Context, Rule, Verdict};

pub const RULE: Rule = Rule {
    name: "blocking-wait",
    severity: Severity::Warning,
    summary: "`wait: true` is set on a root that manages itself, or over several independent workloads.",
    why: "The Kustomization is not ready until all that it applies is healthy, so one failing workload \
        holds up the others. Over several workloads it is a note.",
    example: "path: ./clusters/main\nwait: true",
    fix: "Set `wait: false` there, and give each workload a Kustomization of its own that waits.",
    check,
};

fn check(Context { model, .. }: &Context, verdict: &mut Verdict) {
    for owner in flux_kustomizations(model).filter(|owner| owner.spec()["wait"].is_true()) {
        let at = owner.spec()["wait"].at;
        if manages_itself(owner) {
            verdict.report(
                at,
                format!("{owner} manages itself and waits, so any unhealthy object blocks the whole cluster"),
                "set `wait: false`",
            );
            continue;
        }
        let runs_alone = |object: &&Object| {
            let is_workload = is_helm_release(object)
                || matches!(
                    object.kind(),
                    "Deployment" | "StatefulSet" | "Kustomization"
                );
            is_workload
                && object.spec()["dependsOn"].is_empty()
                && !object.name().starts_with(&owner.name)
        };
        let names: Vec<&str> = owner
            .objects()
            .filter(runs_alone)
            .map(Object::name)
            .collect();
        if names.len() > 1 {
            let message = format!(
                "{owner} waits for {}, so one failure holds up all of them",
                crate::text::listing(names)
            );
            verdict
                .report(
                    at,
                    message,
                    "give each a Kustomization of its own, or set `wait: false`",
                )
                .about(owner)
                .severity(Severity::Note);
        }
    }
}
