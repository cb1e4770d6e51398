use crate::model::Severity;
use crate::rules::support::{Departure, each_departure};
use crate::rules::{Context, Rule, Verdict};

pub const RULE: Rule = Rule {
    name: "unknown-field",
    severity: Severity::Warning,
    summary: "An Argo CD or Flux object, a TunnelBinding or a kustomization has a field that does not exist.",
    why: "The cluster drops or rejects the field, so the setting has no effect. In a kustomization it is \
        an error, since the build fails, except in the one at the top of a Flux path, where Flux drops it.",
    example: "automated:\n  selfheal: true",
    fix: "Take the suggested spelling, or correct the indentation.",
    check,
};

fn check(context: &Context, verdict: &mut Verdict) {
    each_departure(context.model, |departure| {
        if let Departure::Unknown {
            at,
            message,
            help,
            fails_the_build,
        } = departure
        {
            verdict
                .report(at, message, help)
                .severity(if fails_the_build {
                    Severity::Error
                } else {
                    Severity::Warning
                });
        }
    });
}
