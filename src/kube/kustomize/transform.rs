//! Namespace, name affixes, labels and annotations.

use super::Layer;
use crate::kube::scope::{CRD, kustomize_knows_as_cluster_scoped};
use crate::yaml::Node;

impl Layer<'_, '_> {
    pub(super) fn apply_transforms(&mut self) {
        let settings = self.settings;
        self.set_namespace(&settings["namespace"], false);
        self.affix_names(settings["namePrefix"].text(), settings["nameSuffix"].text());
        for labels in settings["labels"].items() {
            self.add_metadata(
                "labels",
                &labels["pairs"],
                labels["includeSelectors"].is_true(),
            );
        }
        self.add_metadata("labels", &settings["commonLabels"], true);
        self.add_metadata("annotations", &settings["commonAnnotations"], false);
    }

    pub(super) fn set_namespace(&mut self, setting: &Node, only_if_unset: bool) {
        let Some(namespace) = setting.str() else {
            return;
        };
        self.sweep();
        for object in &mut self.build.objects {
            if object.is("", "Namespace") {
                if !only_if_unset && object.name() != namespace {
                    object.rename(namespace);
                }
            } else if object
                .namespace()
                .is_none_or(|own| own != namespace && !only_if_unset)
                && !kustomize_knows_as_cluster_scoped(object.group(), object.kind())
            {
                object.remember_identity();
                object.node.set(
                    &["metadata", "namespace"],
                    Node::string(namespace).placed(setting.at),
                );
            }
        }
        for chart in &mut self.build.charts {
            chart.namespace.get_or_insert_with(|| namespace.to_owned());
        }
    }

    pub(super) fn affix_names(&mut self, prefix: &str, suffix: &str) {
        if prefix.is_empty() && suffix.is_empty() {
            return;
        }
        self.sweep();
        for object in self
            .build
            .objects
            .iter_mut()
            .filter(|o| !matches!(o.kind(), "Namespace" | CRD | "APIService"))
        {
            object.rename(&format!("{prefix}{}{suffix}", object.name()));
        }
    }

    pub(super) fn add_metadata(&mut self, field: &str, pairs: &Node, with_selectors: bool) {
        for (key, value) in pairs.entries() {
            self.sweep();
            for object in &mut self.build.objects {
                let value = Node::string(value.text()).placed(value.at);
                if with_selectors && object.is("", "Service") {
                    object
                        .node
                        .set(&["spec", "selector", key.text()], value.clone());
                } else if with_selectors
                    && object.spec()["template"]["spec"]
                        .get("containers")
                        .is_some()
                {
                    object.node.set(
                        &["spec", "template", "metadata", "labels", key.text()],
                        value.clone(),
                    );
                }
                object.node.set(&["metadata", field, key.text()], value);
            }
        }
    }
}
