use crate::model::Severity;
use crate::rules::support::is_literal;
use crate::rules::uninstalls::fates;
use crate::rules::{Context, Rule, Verdict};
use crate::yaml::Node;

pub const RULE: Rule = Rule {
    name: "release-uninstalled",
    severity: Severity::Warning,
    summary: "Compared with `--base`, a Helm release is removed or renamed, and its chart was not rendered to see \
        what it holds.",
    why: "Its claims are deleted with it. The same can happen when a value about storage is turned off or points \
        elsewhere. With `--online` the chart is rendered, and the finding either becomes `destructive-prune` or goes \
        away.",
    example: "spec:\n  releaseName: store  # it was shop",
    fix: "Run with `--online`, keep the name, or accept the loss with `--allow-prune NAME`.",
    check,
};

/// Returns the key of the first value about storage that is turned off, or that names another claim.
fn changed_storage(before: &Node, after: &Node, is_storage: bool) -> Option<String> {
    const WORDS: [&str; 4] = ["persist", "pvc", "storage", "volume"];
    let keys = before
        .keys()
        .chain(after.keys().filter(|key| before.get(key).is_none()));
    keys.into_iter().find_map(|key| {
        let (old, new) = (&before[key], &after[key]);
        let is_changed = match key {
            _ if old.same(new) => return None,
            "enabled" | "create" => {
                is_storage && old.bool() != Some(false) && new.bool() != Some(true)
            }
            "existingClaim" => old.is_empty() && !new.is_empty(),
            "fullnameOverride" | "nameOverride" => true,
            _ => false,
        };
        let is_storage = is_storage || WORDS.iter().any(|word| key.to_lowercase().contains(word));
        if is_changed {
            return Some(key.to_owned());
        }
        changed_storage(old, new, is_storage).map(|below| format!("{key}.{below}"))
    })
}

fn check(context: &Context, verdict: &mut Verdict) {
    let Some(base) = context.base else {
        return;
    };
    for fate in fates(context)
        .iter()
        .filter(|fate| fate.deleted(context).is_none())
    {
        let (release, name) = (fate.release, &fate.release.name);
        let help = format!(
            "see what it holds with `--online`, or accept the loss with `--allow-prune {}`",
            fate.owner.name
        );
        let Some(successor) = fate.successor.map(|id| &context.model[id]) else {
            if is_literal(name) {
                verdict.report(fate.at, format!("merging would uninstall the release {name} of {}, with any claims that its chart has", release.chart_name), help);
            }
            continue;
        };
        let before = release.merged_values(base.model.snapshot);
        let after = successor.merged_values(context.model.snapshot);
        if let Some(key) = changed_storage(&before, &after, false) {
            verdict.report(fate.at, format!("the value {key} of the release {name} changes, which may delete a claim of its chart"), help);
        } else if !before.same(&after) || !release.pin().same(successor.pin()) {
            verdict.skip(
                format!("what the change to the release {name} deletes"),
                "its chart was not rendered",
            );
        }
    }
}
