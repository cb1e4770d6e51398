use crate::model::Severity;
use crate::rules::{Context, Rule, Verdict};

pub const RULE: Rule = Rule {
    name: "unregistered-app",
    severity: Severity::Warning,
    summary: "A workload stands beside registered ones, and no root reaches it.",
    why: "It merges cleanly and never deploys. An entry that is commented out, or a root's `exclude`, \
        means off on purpose.",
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
