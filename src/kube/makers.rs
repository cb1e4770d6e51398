//! What operators create from an object. A new one is one line in `MAKERS`.

use super::Object;
use super::scope::is_built_in_group;
use crate::yaml::Node;

/// A kind; the dotted path to the name of what it makes; the kind of that; whether its own name stands in
/// for a name that is not given.
#[rustfmt::skip]
const MAKERS: &[(&str, &str, &str, bool)] = &[
    ("ExternalSecret", "spec.target.name", "Secret", true),
    ("SealedSecret", "metadata.name", "Secret", true),
    ("OnePasswordItem", "metadata.name", "Secret", true),
    ("Certificate", "spec.secretName", "Secret", false),
    ("VaultStaticSecret", "spec.destination.name", "Secret", false),
    ("SecretProviderClass", "spec.secretObjects.secretName", "Secret", false),
    ("SopsSecret", "spec.secretTemplates.name", "Secret", false),
    ("AccessTunnel", "target.svc.name", "Service", true),
    ("Pooler", "metadata.name", "Service", true),
];

/// These make nothing, or only what `MAKERS` says.
const UNDERSTOOD_GROUPS: [&str; 8] = [
    "toolkit.fluxcd.io",
    "cert-manager.io",
    "gateway.networking.k8s.io",
    "traefik.io",
    "traefik.containo.us",
    "cilium.io",
    "bitnami.com",
    "networking.cfargotunnel.com",
];
const UNDERSTOOD_KINDS: [&str; 11] = [
    "ExternalSecret",
    "SecretStore",
    "ClusterSecretStore",
    "ServiceMonitor",
    "PodMonitor",
    "PrometheusRule",
    "Application",
    "ApplicationSet",
    "AppProject",
    "GrafanaDashboard",
    "DNSEndpoint",
];

fn values_at<'a>(node: &'a Node, path: &str) -> Vec<&'a str> {
    let (step, rest) = path.split_once('.').unwrap_or((path, ""));
    let inner = node.one_or_many().iter().map(|map| &map[step]);
    if rest.is_empty() {
        return inner.filter_map(Node::str).collect();
    }
    inner.flat_map(|inner| values_at(inner, rest)).collect()
}

fn has_annotation_with(object: &Object, words: &[&str]) -> bool {
    let mut keys = object.metadata()["annotations"].keys();
    keys.any(|key| words.iter().any(|word| key.contains(word)))
}

/// The kind and the name of each object that is made from this one, in its namespace.
pub fn made_from(object: &Object) -> Vec<(&str, &str)> {
    let mut made = Vec::new();
    for (_, path, kind, has_own_name) in MAKERS.iter().filter(|(maker, ..)| *maker == object.kind())
    {
        let mut names = values_at(&object.node, path);
        if names.is_empty() && *has_own_name {
            names.push(object.name());
        }
        let kind = object
            .spec()
            .dig(&["target", "manifest", "kind"])
            .str()
            .unwrap_or(kind);
        made.extend(names.into_iter().map(|name| (kind, name)));
    }
    if has_annotation_with(object, &["cert-manager.io/", "tls-acme"]) {
        for path in [
            "spec.tls.secretName",
            "spec.listeners.tls.certificateRefs.name",
        ] {
            made.extend(
                values_at(&object.node, path)
                    .into_iter()
                    .map(|name| ("Secret", name)),
            );
        }
    }
    let item = object.annotation("operator.1password.io/item-name");
    made.extend((!item.is_empty()).then_some(("Secret", item)));
    made
}

/// Whether it asks an operator to copy it, or what is made from it, into other namespaces.
pub fn is_copied_elsewhere(object: &Object) -> bool {
    let copiers = [
        "reflector.v1",
        "replicator.v1",
        "kubed.appscode",
        "kubernetes-replicator",
    ];
    let mut holders = vec![
        object.metadata(),
        &object.spec()["secretTemplate"],
        &object.spec()["template"]["metadata"],
    ];
    holders.push(object.spec().dig(&["target", "template", "metadata"]));
    let mut keys = holders
        .into_iter()
        .flat_map(|holder| holder["annotations"].keys());
    keys.any(|key| copiers.iter().any(|copier| key.starts_with(copier)))
}

/// Whether an operator that we do not know may create things from it.
pub fn may_make_anything(object: &Object) -> bool {
    let is_understood = is_built_in_group(object.group())
        || UNDERSTOOD_KINDS.contains(&object.kind())
        || UNDERSTOOD_GROUPS
            .iter()
            .any(|group| object.group().ends_with(group));
    // trust-manager's Bundle is in a group of cert-manager's.
    !is_understood || object.kind() == "Bundle"
}

/// The keys of the Secret or ConfigMap that the object is or makes, if git shows them all.
pub fn keys_of(object: &Object) -> Option<Vec<&str>> {
    let spec = object.spec();
    let keys: Vec<&str> = match object.kind() {
        "Secret" | "ConfigMap"
            if object.node["type"].text() != "kubernetes.io/service-account-token" =>
        {
            ["data", "stringData", "binaryData"]
                .iter()
                .flat_map(|field| object.node[*field].keys())
                .collect()
        }
        "SealedSecret" => spec["encryptedData"]
            .keys()
            .chain(spec["template"]["data"].keys())
            .collect(),
        "ExternalSecret"
            if !matches!(
                spec["target"]["creationPolicy"].text(),
                "" | "Owner" | "Orphan"
            ) =>
        {
            return None;
        }
        "ExternalSecret" => {
            let template = &spec["target"]["template"];
            let passes_data =
                template["data"].is_empty() || template["mergePolicy"].text() == "Merge";
            if !template["templateFrom"].is_empty() || passes_data && !spec["dataFrom"].is_empty() {
                return None;
            }
            let mut keys: Vec<&str> = template["data"].keys().collect();
            if passes_data {
                let fetched = spec["data"].items().iter();
                keys.extend(fetched.map(|entry| entry["secretKey"].text()));
            }
            keys
        }
        _ => return None,
    };
    // An empty one is there for something else to fill, and these annotations ask for that.
    let fillers = [
        "generat",
        "reflects",
        "replicate-from",
        "inject",
        "sealedsecrets.bitnami.com/patch",
    ];
    (!keys.is_empty() && !has_annotation_with(object, &fillers)).then_some(keys)
}
