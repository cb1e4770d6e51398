use std::cell::LazyCell;

use crate::model::{EngineKind, Severity};
use crate::rules::support::{is_literal, mentions};
use crate::rules::{Context, Rule, Verdict};

pub const RULE: Rule = Rule {
    name: "unwatched-namespace",
    severity: Severity::Warning,
    summary: "An Application or an ApplicationSet lands in another namespace than the root that applies it.",
    why: "Argo CD watches only its own namespace unless it is told of others, so the object is created and nothing \
        ever syncs it. Nothing is reported when the repository sets `application.namespaces` or \
        `sourceNamespaces`.",
    example: "kind: Application\nmetadata:\n  name: shop  # no namespace, and the root's destination is default",
    fix: "Set `metadata.namespace` to Argo CD's own.",
    check,
};

fn check(Context { model, .. }: &Context, verdict: &mut Verdict) {
    let watches_others = LazyCell::new(|| {
        mentions(
            model,
            &[
                "application.namespaces",
                "applicationsetcontroller.namespaces",
                "sourceNamespaces",
            ],
        )
    });
    for child in model
        .reconcilers
        .iter()
        .filter(|child| child.engine == EngineKind::Argo && child.is_controller())
    {
        let Some(parent) = child
            .parent
            .map(|id| &model[id])
            .filter(|parent| parent.is("Application") && parent.home == child.home)
        else {
            continue;
        };
        let (Some(own), Some(watched)) = (
            child.declaration.namespace(),
            parent.declaration.namespace(),
        ) else {
            continue;
        };
        // A second Argo CD, installed from the first, has a namespace that says so.
        let may_be_watched = own.contains("argo") || own.contains("gitops");
        if own != watched
            && is_literal(own)
            && is_literal(watched)
            && !may_be_watched
            && !*watches_others
        {
            let message =
                format!("{child} lands in the namespace {own}, and its root is in {watched}");
            verdict
                .report(
                    child.place(),
                    message,
                    format!("set `metadata.namespace: {watched}`"),
                )
                .caused_by(parent, child);
        }
    }
}
