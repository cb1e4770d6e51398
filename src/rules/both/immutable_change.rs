use crate::engine::argo::hook_phase;
use crate::kube::names::bytes_in;
use crate::kube::scope::is_built_in_group;
use crate::model::{Applied, Severity};
use crate::rules::support::{each_pair, is_literal, is_recreated};
use crate::rules::{Context, Rule, Verdict};
use crate::yaml::Node;

pub const RULE: Rule = Rule {
    name: "immutable-change",
    severity: Severity::Error,
    summary: "Compared with `--base`, a field changes that the API server does not let change.",
    why: "The sync fails until someone deletes the object. This covers selectors, a StatefulSet's claim templates and \
        Service, a claim's class, access modes or a smaller size, a binding's `roleRef`, a StorageClass, and data marked `immutable`. kustomize's `commonLabels` \
        changes selectors too.",
    example: "spec:\n  selector:\n    matchLabels:\n      app: store  # it was shop",
    fix: "Keep the field, give the object a new name, or have it recreated: `Force=true,Replace=true`, or Flux's `force: enabled`.",
    check,
};

fn immutable_fields(kind: &str) -> &'static [&'static [&'static str]] {
    match kind {
        "Deployment" | "DaemonSet" | "ReplicaSet" => &[&["spec", "selector"]],
        "StatefulSet" => &[
            &["spec", "selector"],
            &["spec", "serviceName"],
            &["spec", "volumeClaimTemplates"],
        ],
        "PersistentVolumeClaim" => &[
            &["spec", "storageClassName"],
            &["spec", "accessModes"],
            &["spec", "volumeName"],
        ],
        "RoleBinding" | "ClusterRoleBinding" => &[&["roleRef", "kind"], &["roleRef", "name"]],
        "ConfigMap" | "Secret" => &[&["type"]],
        "StorageClass" => &[
            &["provisioner"],
            &["parameters"],
            &["reclaimPolicy"],
            &["volumeBindingMode"],
        ],
        _ => &[],
    }
}

/// Returns the field without what the API server fills in by itself.
fn essence(field: &Node) -> Node {
    let of_claim = |claim: &Node| {
        let mut spec = claim["spec"].clone();
        spec.remove(&["volumeMode"]);
        let size =
            bytes_in(spec.dig(&["resources", "requests", "storage"]).text()).unwrap_or_default();
        spec.set(&["resources", "requests", "storage"], Node::literal(size));
        Node::list([claim["metadata"]["name"].clone(), spec])
    };
    match field.items().first() {
        Some(first) if first.is_map() => Node::list(field.items().iter().map(of_claim)),
        _ => field.clone(),
    }
}

fn changed_field<'a>(old: &Applied, new: &Applied<'a>) -> Option<(String, &'a Node)> {
    let frozen: &[&[&str]] = if old.node["immutable"].is_true() {
        &[&["data"], &["binaryData"]]
    } else {
        &[]
    };
    for keys in immutable_fields(new.kind()).iter().chain(frozen) {
        let (before, after) = (old.node.dig(keys), new.object.node.dig(keys));
        let is_known = |field: &Node| !field.any_scalar(|text| !is_literal(text));
        // The cluster may have filled in what one side leaves out, but never a claim template.
        let is_stated = !before.is_null() && !after.is_null()
            || keys.contains(&"volumeClaimTemplates") && before.is_empty() != after.is_empty();
        if is_stated
            && is_known(before)
            && is_known(after)
            && !essence(before).same(&essence(after))
        {
            return Some((format!("`{}` changes", keys.join(".")), after));
        }
    }
    let size = |claim: &'a Node| claim.dig(&["spec", "resources", "requests", "storage"]);
    let before = bytes_in(
        old.node
            .dig(&["spec", "resources", "requests", "storage"])
            .text(),
    )?;
    let after = size(&new.object.node);
    (new.kind() == "PersistentVolumeClaim" && bytes_in(after.text())? < before)
        .then(|| ("its size shrinks".into(), after))
}

fn check(context: &Context, verdict: &mut Verdict) {
    let is_wanted = |applied: &Applied| {
        !immutable_fields(applied.kind()).is_empty() && is_built_in_group(applied.group())
    };
    each_pair(context, is_wanted, |old, new| {
        let is_in_sight = |applied: &Applied| {
            applied.source.build.is_whole()
                && !applied.source.rewritten
                && !applied.source.at_other_revision
        };
        // Argo CD's `kubectl auth reconcile` recreates a binding.
        let is_reconciled = new.kind().ends_with("Binding") && new.owner.is("Application");
        if !is_in_sight(old)
            || !is_in_sight(new)
            || is_reconciled
            || is_recreated(new)
            || hook_phase(new).is_some()
        {
            return;
        }
        if let Some((what, field)) = changed_field(old, new) {
            let id = context.model.id(new);
            let help = "keep it as it was, or give the object a new name; if you delete it by hand first, waive this";
            verdict
                .report(
                    field.at.or(new.place()),
                    format!("the API server will refuse {id}, since {what}"),
                    help,
                )
                .depends_on(&new.owner.guess);
        }
    });
}
