use crate::kube::Fault;
use crate::model::Severity;
use crate::rules::support::{problems, report_problem};
use crate::rules::{Context, Rule, Verdict};

pub const RULE: Rule = Rule {
    name: "no-effect",
    severity: Severity::Warning,
    summary: "A setting matches nothing, so it merges and does nothing.",
    why: "kustomize passes over a patch whose target is not there, and over an image that no container has.",
    example: "images:\n  - name: acme/shpo\n    newTag: 1.3.0",
    fix: "Correct the name, or remove the setting.",
    check,
};

fn check(Context { model, .. }: &Context, verdict: &mut Verdict) {
    for (_, _, problem) in problems(model, Fault::Idle).filter(|(_, source, _)| !source.rewritten) {
        report_problem(verdict, problem);
    }
}
