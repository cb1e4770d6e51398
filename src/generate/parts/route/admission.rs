//! Whether the Gateway admits a route from the workload's namespace.

use crate::generate::outputs::Outputs;
use crate::generate::writing_context::WritingContext;
use crate::model::Location;
use crate::plan::{Op, Order};
use crate::yaml::Node;

const NAME_LABEL: &str = "kubernetes.io/metadata.name";

fn admits(listener: &Node, is_same_namespace: bool, labels: &Node) -> bool {
    let rule = &listener["allowedRoutes"]["namespaces"];
    match rule["from"].text() {
        "All" => true,
        "Selector" => crate::kube::selector::matches(&rule["selector"], labels),
        _ => is_same_namespace,
    }
}

/// Adds the namespace to a listener that lists them by name. Any other obstacle becomes a step.
pub fn ensure(writing: &WritingContext, route: &Node, out: &mut Outputs) {
    let (blueprint, namespace) = (writing.blueprint, &*writing.blueprint.request.namespace);
    let planned = out
        .documents()
        .find(|own| own["kind"].text() == "Namespace")
        .cloned();
    let present = blueprint
        .find("Namespace", "", namespace)
        .map(|own| own.node.clone());
    let mut labels = planned.or(present).unwrap_or_default()["metadata"]["labels"].clone();
    labels.set(&[NAME_LABEL], Node::string(namespace));
    for parent in route["spec"]["parentRefs"].items() {
        let (own_folder, name) = (
            parent["namespace"].str().unwrap_or(namespace),
            parent["name"].text(),
        );
        let Some(gateway) = blueprint.find("Gateway", own_folder, name) else {
            continue;
        };
        let is_meant = |own: &&Node| {
            parent["sectionName"]
                .str()
                .is_none_or(|section| own["name"].text() == section)
        };
        let listeners = Vec::from_iter(
            gateway.object.spec()["listeners"]
                .items()
                .iter()
                .filter(is_meant),
        );
        if listeners.is_empty()
            || listeners
                .iter()
                .any(|own| admits(own, own_folder == namespace, &labels))
        {
            continue;
        }
        let by_hand = format!(
            "no listener of the Gateway {name} admits routes from the namespace {namespace}: extend its allowedRoutes, or give the Namespace the label that it selects"
        );
        let rules = listeners.iter().flat_map(|own| {
            own.dig(&[
                "allowedRoutes",
                "namespaces",
                "selector",
                "matchExpressions",
            ])
            .items()
        });
        let lists = Vec::from_iter(
            rules.filter(|own| own["key"].text() == NAME_LABEL && own["operator"].text() == "In"),
        );
        let [list] = lists[..] else {
            out.todo.push(by_hand);
            continue;
        };
        // A Gateway is another workload's, and its owner decides who is let in.
        let at = Location::of(blueprint.model.snapshot, &list["values"]);
        out.optional_edit(at.edit(
            Op::insert(Node::string(namespace), Order::SortedBy("")),
            by_hand,
        ));
        out.notes.push(format!("this widens permissions: the Gateway {name} now admits routes from the namespace {namespace}"));
    }
}
