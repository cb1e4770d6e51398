use crate::model::Severity;
use crate::rules::{Context, Rule, Verdict};

pub const RULE: Rule = Rule {
    name: "unregistered-app",
    severity: Severity::Warning,
    summary: "A workload's files are next to those of registered workloads, but no root reaches it.",
    why: "It merges cleanly and never deploys. A workload is not reported if its entry is commented out or a root's \
        `exclude` covers it, since it is then off on purpose.",
    example: "resources:\n  - blog-app.yaml  # and shop-app.yaml, in the same folder, is nowhere",
    fix: "Register it, or add its entry as a comment.",
    check,
};

fn check(context: &Context, verdict: &mut Verdict) {
    for object in &context.model.unregistered {
        let help = "register it as its neighbours are, or add its entry as a comment if it is off on purpose";
        verdict.report(
            object.place(),
            format!("no root reaches {} {}", object.kind(), object.name()),
            help,
        );
    }
}
