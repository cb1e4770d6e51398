//! After a rename, kustomize brings the references that it knows up to date.

use foldhash::HashMap;

use crate::kube::build::Build;
use crate::kube::links::{followed_paths, rewritten};
use crate::kube::object::Object;
use crate::kube::scope::kustomize_knows_as_cluster_scoped;
use crate::yaml::Node;

/// Whether the object had another name. A binding names a ServiceAccount with its namespace, so
/// moving one counts too.
pub(super) fn is_renamed(object: &Object) -> bool {
    let is_account = || object.kind() == "ServiceAccount";
    !object.former.is_empty()
        && (is_account() || object.former.iter().any(|(name, _)| name != object.name()))
}

/// Returns how many kustomization entries two objects are both reached through.
fn nearness(a: &Object, b: &Object) -> usize {
    a.listings()
        .zip(b.listings())
        .take_while(|(a, b)| a.at == b.at)
        .count()
}

pub(super) fn follow(build: &mut Build) {
    let renamed: Vec<Object> = build
        .objects
        .iter()
        .filter(|object| is_renamed(object))
        .cloned()
        .collect();
    let mut by_old_name: HashMap<(&str, &str), Vec<&Object>> = HashMap::default();
    for object in &renamed {
        for (name, _) in &object.former {
            by_old_name
                .entry((object.kind(), name))
                .or_default()
                .push(object);
        }
    }
    for holder in &mut build.objects {
        let mut paths: Vec<(Vec<&str>, &str)> = followed_paths(holder);
        for reference in &build.name_references {
            let fields = reference["fieldSpecs"].items().iter();
            let own =
                fields.filter(|field| field["kind"].str().is_none_or(|kind| kind == holder.kind()));
            paths.extend(own.map(|field| {
                (
                    field["path"]
                        .text()
                        .split('/')
                        .map(|step| step.trim_end_matches("[]"))
                        .collect(),
                    reference["kind"].text(),
                )
            }));
        }
        for (steps, usual_kind) in paths {
            let is_subject = steps.first() == Some(&"subjects");
            let update = |map: &mut Node, key: &str| {
                let has_kind = steps.len() > 1
                    && (is_subject
                        || steps.contains(&"roleRef")
                        || steps.contains(&"scaleTargetRef"));
                let kind = if has_kind {
                    map["kind"].str().unwrap_or(usual_kind)
                } else {
                    usual_kind
                };
                let is_in_reach = |target: &&Object| {
                    if is_subject && let Some(wanted) = map["namespace"].str() {
                        return target.identities().any(|(_, own)| {
                            own == wanted || own.is_empty() && wanted == "default"
                        });
                    }
                    let is_cluster_wide = |object: &Object| {
                        kustomize_knows_as_cluster_scoped(object.group(), object.kind())
                    };
                    is_cluster_wide(target)
                        || is_cluster_wide(holder)
                        || target.namespace().unwrap_or("default")
                            == holder.namespace().unwrap_or("default")
                };
                let candidates = by_old_name
                    .get(&(kind, map[key].text()))
                    .into_iter()
                    .flatten()
                    .copied();
                let Some(target) = candidates
                    .filter(is_in_reach)
                    .max_by_key(|target| nearness(target, holder))
                else {
                    return;
                };
                map.set(&[key], Node::string(target.name()).placed(map[key].at));
                if is_subject && let Some(namespace) = target.namespace() {
                    map.set(&["namespace"], Node::string(namespace).placed(map[key].at));
                }
            };
            holder.node = rewritten(&holder.node, &steps, &update);
        }
    }
}
