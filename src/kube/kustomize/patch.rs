//! `patches`, `patchesStrategicMerge` and `patchesJson6902`.

use super::target::Target;
use super::{Layer, json_patch};
use crate::kube::build::{Fault, Gap};
use crate::kube::object::{Object, Origin};
use crate::kube::scope::is_built_in_group;
use crate::kube::sops;
use crate::yaml::Node;

impl Layer<'_, '_> {
    pub(super) fn apply_patches(&mut self) {
        let settings = self.settings;
        for entry in settings["patchesStrategicMerge"].items() {
            for patch in self.read_either(entry) {
                self.merge_into_namesake(&patch, &Node::NULL);
            }
        }
        for entry in settings["patches"].items() {
            if entry.is_scalar() {
                // kustomize 4 takes a bare path here. A rule says when the controller would not.
                self.apply_patch(&Node::map([("path", entry.clone())]));
            } else {
                self.apply_patch(entry);
            }
        }
    }

    pub(super) fn apply_json_patches(&mut self) {
        let settings = self.settings;
        for entry in settings["patchesJson6902"].items() {
            // Unlike `patches`, these leave no trace of the name that an object had.
            let targets = Target::new(&entry["target"]).select(&self.build.objects, self.directory);
            let known: Vec<usize> = targets
                .iter()
                .map(|at| self.build.objects[*at].former.len())
                .collect();
            self.apply_patch(entry);
            for (position, known) in targets.into_iter().zip(known) {
                self.build.objects[position].former.truncate(known);
            }
        }
    }

    pub(super) fn apply_patch(&mut self, entry: &Node) {
        let inline = entry
            .get("patch")
            .or(entry.get("jsonOp"))
            .filter(|inline| !inline.is_empty());
        let patches = match inline {
            Some(inline) => self.read_embedded(inline),
            None => self.read(&entry["path"]),
        };
        let is_json = |text: &str| serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok();
        if let Some(inline) =
            inline.filter(|inline| inline.text().starts_with('[') && !is_json(inline.text()))
        {
            let message =
                "kustomize reads a patch that starts with `[` as JSON, and this one is not JSON";
            self.build.report(
                Fault::Invalid,
                inline.at,
                message,
                "write a block list, or quote keys and strings",
            );
        }
        for patch in &patches {
            if sops::is_ciphertext(patch["kind"].text()) {
                let what = format!("the patch {} in {}", entry["path"].text(), self.folder);
                self.build.gaps.push(Gap::new(what, "it is encrypted"));
                continue;
            }
            if entry["target"].is_map() {
                let target = Target::new(&entry["target"]);
                for position in target.select(&self.build.objects, self.directory) {
                    self.patch_at(position, patch, &entry["options"]);
                }
            } else {
                self.merge_into_namesake(patch, &entry["options"]);
            }
        }
    }

    fn patch_at(&mut self, position: usize, patch: &Node, options: &Node) {
        let objects = &mut self.build.objects;
        if apply(&mut objects[position], patch, options) {
            self.directory.changed(objects, position);
        } else {
            self.directory.delete(objects, position);
        }
    }

    /// A patch with no target names its object itself.
    fn merge_into_namesake(&mut self, patch: &Node, options: &Node) {
        let wanted = Object::new(patch.clone(), Origin::Manifest);
        let objects = &self.build.objects;
        let named =
            |object: &Object| object.kind() == wanted.kind() && object.answers_to(wanted.name());
        let in_namespace = |object: &Object| {
            object
                .identities()
                .any(|(_, known)| known == wanted.id().namespace)
        };
        let mut first = |namespace: Option<&str>| {
            let candidates = self
                .directory
                .candidates(objects, Some(wanted.name()), namespace);
            candidates.into_iter().find(|position| {
                let object = &objects[*position];
                named(object) && (namespace.is_none() || in_namespace(object))
            })
        };
        if let Some(position) = first(Some(wanted.id().namespace)).or_else(|| first(None)) {
            self.patch_at(position, patch, options);
        } else if self.build.is_whole()
            && self.sees_every_object()
            && patch.is_map()
            && !sops::is_ciphertext(wanted.name())
        {
            let message = format!(
                "this patch is for {}, which is not in the build",
                wanted.id()
            );
            self.build.report(
                Fault::Missing,
                wanted.place(),
                message,
                "correct its kind and name, or remove the patch",
            );
        }
    }

    pub(super) fn sees_every_object(&self) -> bool {
        self.build.charts.is_empty()
            && self.settings["helmCharts"].is_empty()
            && self.settings["helmChartInflationGenerator"].is_empty()
            && !self
                .build
                .objects
                .iter()
                .any(|object| crate::kube::sops::is_ciphertext(object.kind()))
    }
}

/// False when the patch deletes the object.
fn apply(object: &mut Object, patch: &Node, options: &Node) -> bool {
    if patch["$patch"].text() == "delete" {
        return false;
    }
    let patched = if patch.is_list() {
        patch
            .items()
            .iter()
            .fold(object.node.clone(), |node, step| {
                json_patch::apply(&node, step).unwrap_or(node)
            })
    } else {
        let mut patch = patch.clone();
        patch.remove(&["apiVersion"]);
        patch.remove(&["metadata", "namespace"]);
        if !options["allowNameChange"].is_true() {
            patch.remove(&["metadata", "name"]);
        }
        if !options["allowKindChange"].is_true() {
            patch.remove(&["kind"]);
        }
        strategic_merge(&object.node, &patch, is_built_in_group(object.group()))
    };
    object.become_patched(patched);
    true
}

/// Lists of built-in kinds merge by a key; kustomize has no schema for other kinds, and replaces theirs.
fn strategic_merge(base: &Node, patch: &Node, keyed_lists: bool) -> Node {
    if patch.is_list() {
        let key = ["mountPath", "containerPort", "port", "name"]
            .into_iter()
            .find(|key| {
                keyed_lists
                    && !base.is_empty()
                    && base
                        .items()
                        .iter()
                        .chain(patch.items())
                        .all(|item| item.get(key).is_some())
            });
        return key.map_or_else(|| patch.clone(), |key| merge_by_key(base, patch, key));
    }
    if !patch.is_map() {
        return patch.clone();
    }
    let replace = !base.is_map() || patch["$patch"].text() == "replace";
    let mut merged = if replace {
        Node::empty_map().placed(patch.at)
    } else {
        base.clone()
    };
    for (key, value) in patch
        .entries()
        .iter()
        .filter(|(key, _)| key.text() != "$patch")
    {
        let key = key.text();
        if value.is_null() || value["$patch"].text() == "delete" {
            merged.remove(&[key]);
        } else {
            merged.set(&[key], strategic_merge(&merged[key], value, keyed_lists));
        }
    }
    merged
}

fn merge_by_key(base: &Node, patch: &Node, key: &str) -> Node {
    let mut items = base.items().to_vec();
    for change in patch.items() {
        match (
            items.iter().position(|item| item[key].same(&change[key])),
            change["$patch"].text() == "delete",
        ) {
            (Some(index), true) => drop(items.remove(index)),
            (Some(index), false) => items[index] = strategic_merge(&items[index], change, true),
            (None, true) => {}
            (None, false) => items.push(change.clone()),
        }
    }
    Node::list(items).placed(base.at)
}
