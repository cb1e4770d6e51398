use std::collections::BTreeMap;

use crate::engine::argo::{GROUP, gate::Gate};
use crate::kube::Origin;
use crate::model::Reconciler;
use crate::model::Severity;
use crate::rules::support::applications;
use crate::rules::{Context, Rule, Verdict};

pub const RULE: Rule = Rule {
    name: "overlay-in-apps",
    severity: Severity::Warning,
    summary: "The kustomization that registers child Applications also lists the overlay of one of them.",
    why: "The root then applies the overlay itself, outside the workload's own sync, and shares it with \
        the child that also names it.",
    example: "resources:\n  - shop-app.yaml\n  - ../shop",
    fix: "Remove the entry, and let the child Application's own source apply the overlay.",
    check,
};

fn check(Context { model, .. }: &Context, verdict: &mut Verdict) {
    let has_children = |root: &&Reconciler| {
        root.children.iter().any(|child| {
            model[*child].is("Application") && model[*child].declaration.origin == Origin::Manifest
        })
    };
    for root in applications(model).filter(has_children) {
        let gate = Gate::of(root).map(|gate| gate.job.node.at);
        // By entry: its text, whether it belongs with the root, and whether a child applies it too.
        let mut folders = BTreeMap::new();
        for object in root
            .objects()
            .filter(|object| object.listings().nth(1).is_some())
        {
            let Some(entry) = object.listings().next() else {
                continue;
            };
            let (_, belongs, is_shared) =
                folders
                    .entry(entry.at)
                    .or_insert((entry.text(), false, false));
            *belongs |= object.group() == GROUP || Some(object.node.at) == gate;
            *is_shared |= root.children.iter().any(|child| {
                !model[*child].reads(entry.at.file) && model[*child].reads(object.node.at.file)
            });
        }
        for (at, (entry, ..)) in folders
            .into_iter()
            .filter(|(_, (_, belongs, is_shared))| !belongs && *is_shared)
        {
            verdict.report(
                at,
                format!(
                    "{entry} is an overlay, and is listed among the child Applications of {}",
                    root.name
                ),
                "apply it from its own Application instead",
            );
        }
    }
}
