//! What is never handed on from an example: what the cluster set, what identifies one object, and secrets.

use crate::kube::sops::{PENDING_ANNOTATION, is_ciphertext};
use crate::secrets::{FoundSecret, Secrecy, is_example, secrets_in};
use crate::yaml::Node;

const MANAGED_BY: &str = "app.kubernetes.io/managed-by";
const IDENTIFYING: [&[&str]; 15] = [
    &["status"],
    &["sops"],
    &["metadata", "creationTimestamp"],
    &["metadata", "generation"],
    &["metadata", "resourceVersion"],
    &["metadata", "uid"],
    &["metadata", "managedFields"],
    &["metadata", "ownerReferences"],
    &[
        "metadata",
        "annotations",
        "kubectl.kubernetes.io/last-applied-configuration",
    ],
    &["metadata", "annotations", PENDING_ANNOTATION],
    &["spec", "volumeName"],
    &["spec", "clusterIP"],
    &["spec", "clusterIPs"],
    &["spec", "loadBalancerIP"],
    &["spec", "encryptedData"],
];

fn without(node: &Node, is_secret: &impl Fn(&Node) -> bool) -> Node {
    if node.is_list() {
        // An `env` entry goes with its value.
        let kept = node
            .items()
            .iter()
            .filter(|item| !is_secret(item) && !is_secret(&item["value"]));
        return Node::list(kept.map(|item| without(item, is_secret))).placed(node.at);
    }
    if !node.is_map() {
        return node.clone();
    }
    let kept = node.entries().iter().filter(|(_, value)| !is_secret(value));
    Node::from_entries(kept.map(|(key, value)| (key.clone(), without(value, is_secret))))
        .placed(node.at)
}

pub fn without_secrets(node: &Node) -> Node {
    let mut found = secrets_in(node);
    // A doubt about one line is no reason to drop a whole script.
    found.retain(|own| {
        own.secrecy == Secrecy::Credential || own.secrecy == Secrecy::Doubtful && !own.is_inside
    });
    let is_secret = |value: &Node| {
        // An anchor has the same value under another key.
        let is_repeated = |own: &FoundSecret| {
            own.secrecy == Secrecy::Credential
                && value.is_scalar()
                && own.node.same(value)
                && !is_example(value.text())
                && value.text().len() >= 8
        };
        is_ciphertext(value.text())
            || found
                .iter()
                .any(|own| std::ptr::eq(own.node, value) || is_repeated(own))
    };
    without(node, &is_secret)
}

/// They would be untrue of a copy. A selector may need them, and so does an object that Helm is to adopt.
fn drop_labels_of_helm(document: &mut Node) {
    let is_adopted = document["metadata"]["annotations"]
        .get("meta.helm.sh/release-name")
        .is_some();
    let selector = document["spec"]["selector"]["matchLabels"].clone();
    for keys in [
        &["metadata", "labels"][..],
        &["spec", "template", "metadata", "labels"],
    ] {
        let is_of_helm = document.dig(keys)[MANAGED_BY].text() == "Helm" && !is_adopted;
        let labels = [Some("helm.sh/chart"), is_of_helm.then_some(MANAGED_BY)];
        for label in labels
            .into_iter()
            .flatten()
            .filter(|own| selector.get(own).is_none())
        {
            document.remove(&[keys, &[label]].concat());
        }
    }
}

pub fn without_identity(document: &Node) -> Node {
    let mut document = without_secrets(document);
    for keys in IDENTIFYING {
        document.remove(keys);
    }
    drop_labels_of_helm(&mut document);
    document
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::yaml::sample;

    #[test]
    fn a_copy_loses_what_the_cluster_set_and_a_variable_that_is_a_credential() {
        let theirs = sample(
            "{spec: {clusterIP: 10.0.0.7, env: [{name: DB_PASSWORD, value: k9Xw2qLp7Zr4}, {name: TZ, value: UTC}]}, status: {ready: true}}",
        );
        assert!(without_identity(&theirs).same(&sample("{spec: {env: [{name: TZ, value: UTC}]}}")));
    }
}
