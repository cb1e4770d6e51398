//! The fields by which one object names another. A new one is one line in `LINKS`.

use super::Object;
use crate::yaml::Node;

/// Stands for the spec of the pods that an object runs.
const POD: &str = "pod";
/// Stands for each kind of route in the Gateway API.
const ROUTE: &str = "route";
/// Stands for `containers` and `initContainers`.
const CONTAINERS: &str = "*containers";
/// Stands for any depth of Helm values or of a custom resource.
const ANYWHERE: &str = "anywhere";

pub struct Link {
    /// The kind that has the field, or `POD`, `ROUTE` or `ANYWHERE`.
    pub holder: &'static str,
    /// Dotted keys down to the name. Lists on the way are entered. `@KEY` is an annotation.
    pub path: &'static str,
    /// The kind that it names, unless a `kind` stands beside the name.
    pub target: &'static str,
    /// kustomize changes it when it renames the target.
    pub follows_renames: bool,
    /// The holder does not work without it, and it is not expected to come with the cluster.
    pub is_needed: bool,
}

const fn followed(holder: &'static str, path: &'static str, target: &'static str) -> Link {
    Link {
        holder,
        path,
        target,
        follows_renames: true,
        is_needed: true,
    }
}

const fn unfollowed(holder: &'static str, path: &'static str, target: &'static str) -> Link {
    Link {
        follows_renames: false,
        ..followed(holder, path, target)
    }
}

/// Only a near miss is reported for it.
const fn loose(link: Link) -> Link {
    Link {
        is_needed: false,
        ..link
    }
}

#[rustfmt::skip]
pub const LINKS: &[Link] = &[
    followed(POD, "*containers.env.valueFrom.secretKeyRef.name", "Secret"),
    followed(POD, "*containers.env.valueFrom.configMapKeyRef.name", "ConfigMap"),
    followed(POD, "*containers.envFrom.secretRef.name", "Secret"),
    followed(POD, "*containers.envFrom.configMapRef.name", "ConfigMap"),
    followed(POD, "volumes.secret.secretName", "Secret"),
    followed(POD, "volumes.configMap.name", "ConfigMap"),
    followed(POD, "volumes.projected.sources.secret.name", "Secret"),
    followed(POD, "volumes.projected.sources.configMap.name", "ConfigMap"),
    followed(POD, "volumes.persistentVolumeClaim.claimName", "PersistentVolumeClaim"),
    followed(POD, "imagePullSecrets.name", "Secret"),
    followed(POD, "serviceAccountName", "ServiceAccount"),
    loose(followed(POD, "priorityClassName", "PriorityClass")),
    loose(followed("StatefulSet", "spec.serviceName", "Service")),
    followed("ServiceAccount", "imagePullSecrets.name", "Secret"),
    followed("Ingress", "spec.rules.http.paths.backend.service.name", "Service"),
    followed("Ingress", "spec.defaultBackend.service.name", "Service"),
    followed("Ingress", "spec.tls.secretName", "Secret"),
    followed("HorizontalPodAutoscaler", "spec.scaleTargetRef.name", "Deployment"),
    loose(followed("RoleBinding", "roleRef.name", "Role")),
    loose(followed("RoleBinding", "subjects.name", "ServiceAccount")),
    loose(followed("ClusterRoleBinding", "roleRef.name", "ClusterRole")),
    loose(followed("ClusterRoleBinding", "subjects.name", "ServiceAccount")),
    loose(followed("PersistentVolumeClaim", "spec.volumeName", "PersistentVolume")),
    loose(followed("PersistentVolumeClaim", "spec.storageClassName", "StorageClass")),
    loose(unfollowed("StatefulSet", "spec.volumeClaimTemplates.spec.storageClassName", "StorageClass")),
    loose(unfollowed("Ingress", "spec.ingressClassName", "IngressClass")),
    loose(unfollowed("Gateway", "spec.gatewayClassName", "GatewayClass")),
    unfollowed("Ingress", "@cert-manager.io/cluster-issuer", "ClusterIssuer"),
    unfollowed("Ingress", "@cert-manager.io/issuer", "Issuer"),
    unfollowed("Gateway", "@cert-manager.io/cluster-issuer", "ClusterIssuer"),
    unfollowed("Gateway", "@cert-manager.io/issuer", "Issuer"),
    unfollowed("Gateway", "spec.listeners.tls.certificateRefs.name", "Secret"),
    unfollowed(ROUTE, "spec.parentRefs.name", "Gateway"),
    unfollowed(ROUTE, "spec.rules.backendRefs.name", "Service"),
    unfollowed(ROUTE, "spec.rules.filters.extensionRef.name", "Middleware"),
    unfollowed("IngressRoute", "spec.routes.services.name", "Service"),
    unfollowed("IngressRoute", "spec.routes.middlewares.name", "Middleware"),
    unfollowed("IngressRoute", "spec.tls.secretName", "Secret"),
    unfollowed("SecurityPolicy", "spec.targetRefs.name", "HTTPRoute"),
    unfollowed("Certificate", "spec.issuerRef.name", "Issuer"),
    unfollowed("ExternalSecret", "spec.secretStoreRef.name", "SecretStore"),
    unfollowed("ExternalSecret", "spec.data.sourceRef.storeRef.name", "SecretStore"),
    unfollowed("SecretStore", "spec.provider.kubernetes.auth.serviceAccount.name", "ServiceAccount"),
    unfollowed("ClusterSecretStore", "spec.provider.kubernetes.auth.serviceAccount.name", "ServiceAccount"),
    unfollowed("ScheduledBackup", "spec.cluster.name", "Cluster"),
    unfollowed("HelmRelease", "spec.valuesFrom.name", "ConfigMap"),
    unfollowed("Kustomization", "spec.healthChecks.name", "Deployment"),
    unfollowed("Application", "spec.project", "AppProject"),
];

/// Charts and operators spell their references as Kubernetes does. No schema says so, which makes
/// each of these a guess. The first key may also be the end of a longer one, as in `tokenSecretRef`.
#[rustfmt::skip]
const CUSTOMARY: &[Link] = &[
    loose(unfollowed(ANYWHERE, "secretKeyRef.name", "Secret")),
    loose(unfollowed(ANYWHERE, "secretRef.name", "Secret")),
    loose(unfollowed(ANYWHERE, "existingSecret", "Secret")),
    loose(unfollowed(ANYWHERE, "existingSecretName", "Secret")),
    loose(unfollowed(ANYWHERE, "configMapKeyRef.name", "ConfigMap")),
    loose(unfollowed(ANYWHERE, "configMapRef.name", "ConfigMap")),
    loose(unfollowed(ANYWHERE, "configMap.name", "ConfigMap")),
    loose(unfollowed(ANYWHERE, "existingClaim", "PersistentVolumeClaim")),
    loose(unfollowed(ANYWHERE, "claimName", "PersistentVolumeClaim")),
    loose(unfollowed(ANYWHERE, "storageClass", "StorageClass")),
    loose(unfollowed(ANYWHERE, "storageClassName", "StorageClass")),
    loose(unfollowed(ANYWHERE, "ingressClassName", "IngressClass")),
    loose(unfollowed(ANYWHERE, "serviceAccountRef.name", "ServiceAccount")),
    loose(unfollowed(ANYWHERE, "parentRefs.name", "Gateway")),
    loose(unfollowed(ANYWHERE, "@cert-manager.io/cluster-issuer", "ClusterIssuer")),
];
/// cert-manager creates the Secret that this names.
const NAMES_WHAT_IS_MADE: &str = "privateKeySecretRef";

/// One use of a link in an object.
pub struct Use<'a> {
    pub link: &'static Link,
    pub name: &'a Node,
    /// The map in which the name stands, with any `kind`, `namespace`, `key`, `port` or `optional`.
    pub beside: &'a Node,
}

impl<'a> Use<'a> {
    pub fn kind(&self) -> &'a str {
        match self.beside["kind"].str() {
            Some(kind) if self.link.path.contains('.') => kind,
            _ => self.link.target,
        }
    }

    /// Whether only custom says that the field is a reference.
    pub fn is_customary(&self) -> bool {
        self.link.holder == ANYWHERE
    }

    /// The keys of a Secret or a ConfigMap that it asks for, each with the node that does so.
    pub fn keys(&self) -> Vec<(&'a Node, &'a str)> {
        if !self.link.path.contains('.') {
            return Vec::new();
        }
        let items = self.beside["items"].items().iter().map(|item| &item["key"]);
        let named = items.chain([&self.beside["key"], &self.beside["valuesKey"]]);
        let mut keys: Vec<_> = named.filter_map(|key| Some((key, key.str()?))).collect();
        if keys.is_empty() && self.link.holder == "HelmRelease" {
            keys.push((self.name, "values.yaml"));
        }
        keys
    }

    pub fn is_optional(&self) -> bool {
        self.beside["optional"].is_true()
    }
}

/// The keys that lead from the top of the object to the start of the link's path. `None` if it has no such link.
fn start(link: &Link, object: &Object, has_pod: bool) -> Option<&'static [&'static str]> {
    match (link.holder, object.kind()) {
        (POD, _) if !has_pod => None,
        (POD, "Pod") => Some(&["spec"]),
        (POD, "CronJob") => Some(&["spec", "jobTemplate", "spec", "template", "spec"]),
        (POD, _) => Some(&["spec", "template", "spec"]),
        (ROUTE, kind) => (kind.ends_with("Route") && object.group() == "gateway.networking.k8s.io")
            .then_some(&[]),
        (holder, kind) => (holder == kind).then_some(&[]),
    }
}

fn keys_of(step: &str) -> Vec<&str> {
    if step == CONTAINERS {
        vec!["containers", "initContainers"]
    } else {
        vec![step]
    }
}

fn collect<'a>(node: &'a Node, path: &str, link: &'static Link, found: &mut Vec<Use<'a>>) {
    for map in node.one_or_many() {
        match path.split_once('.') {
            Some((CONTAINERS, rest)) => {
                collect(&map["containers"], rest, link, found);
                collect(&map["initContainers"], rest, link, found);
            }
            Some((step, rest)) => map
                .get(step)
                .into_iter()
                .for_each(|inner| collect(inner, rest, link, found)),
            None => found.extend(
                map.get(path)
                    .filter(|name| name.str().is_some())
                    .map(|name| Use {
                        link,
                        name,
                        beside: map,
                    }),
            ),
        }
    }
}

pub fn uses(object: &Object) -> Vec<Use<'_>> {
    let (mut found, has_pod, kind) = (Vec::new(), object.pod().is_some(), object.kind());
    for link in LINKS
        .iter()
        .filter(|link| [POD, ROUTE, kind].contains(&link.holder))
    {
        let Some(keys) = start(link, object, has_pod) else {
            continue;
        };
        match link.path.strip_prefix('@') {
            None => collect(object.node.dig(keys), link.path, link, &mut found),
            // These annotations would name another kind of issuer.
            Some(_) if !object.annotation("cert-manager.io/issuer-kind").is_empty() => {}
            Some(key) => {
                let beside = &object.metadata()["annotations"];
                found.extend(
                    beside
                        .get(key)
                        .filter(|name| name.str().is_some())
                        .map(|name| Use { link, name, beside }),
                );
            }
        }
    }
    found
}

/// Whether `key` is `wanted`, alone or as the last words of a name in camel case.
fn ends_in(key: &str, wanted: &str) -> bool {
    let Some(start) = key.len().checked_sub(wanted.len()) else {
        return false;
    };
    key == wanted
        || start > 0
            && key.as_bytes()[start] == wanted.as_bytes()[0].to_ascii_uppercase()
            && key.ends_with(&wanted[1..])
}

fn collect_customary<'a>(node: &'a Node, found: &mut Vec<Use<'a>>) {
    if node["enabled"].bool() == Some(false) {
        return;
    }
    for (key, value) in node.entries() {
        for link in CUSTOMARY {
            let (first, rest) = match link.path.strip_prefix('@') {
                Some(annotation) => (annotation, ""),
                None => link.path.split_once('.').unwrap_or((link.path, "")),
            };
            if !ends_in(key.text(), first) || key.text() == NAMES_WHAT_IS_MADE {
                continue;
            }
            if !rest.is_empty() {
                collect(value, rest, link, found);
            } else if value.str().is_some() && value.bool().is_none() {
                found.push(Use {
                    link,
                    name: value,
                    beside: node,
                });
            }
        }
        collect_customary(value, found);
    }
    for item in node.items() {
        collect_customary(item, found);
    }
}

/// The references at any depth of Helm values, or of a custom resource's `spec`.
pub fn customary_uses(node: &Node) -> Vec<Use<'_>> {
    let mut found = Vec::new();
    collect_customary(node, &mut found);
    found
}

/// A copy in which `change` has seen each map that holds the last of `steps`, and that key.
pub fn rewritten(node: &Node, steps: &[&str], change: &impl Fn(&mut Node, &str)) -> Node {
    if node.is_list() {
        return Node::list(
            node.items()
                .iter()
                .map(|item| rewritten(item, steps, change)),
        )
        .placed(node.at);
    }
    let mut map = node.clone();
    match steps {
        [last] if node.get(last).is_some() => change(&mut map, last),
        [first, rest @ ..] => {
            for key in keys_of(first)
                .into_iter()
                .filter(|key| node.get(key).is_some())
            {
                map.set(&[key], rewritten(&node[key], rest, change));
            }
        }
        [] => {}
    }
    map
}

/// The steps from the top of the object to each name that kustomize keeps up to date, with the kind that it names.
pub fn followed_paths(object: &Object) -> Vec<(Vec<&'static str>, &'static str)> {
    // kustomize knows the pods of the built-in kinds only.
    let has_pod = object.pod().is_some() && super::scope::is_built_in_group(object.group());
    let path_of = |link: &'static Link| {
        let keys = start(link, object, has_pod)?;
        Some((
            keys.iter().copied().chain(link.path.split('.')).collect(),
            link.target,
        ))
    };
    let followed = LINKS.iter().filter(|link| link.follows_renames);
    followed.filter_map(path_of).collect()
}
