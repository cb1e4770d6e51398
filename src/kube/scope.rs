//! What is known about kinds without asking a cluster.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Cluster,
    Namespaced,
    Unknown,
}

pub const CRD: &str = "CustomResourceDefinition";
pub const TUNNEL_GROUP: &str = "networking.cfargotunnel.com";

const NAMESPACED_GROUPS: [&str; 9] = [
    "bitnami.com",
    "cert-manager.io",
    "external-secrets.io",
    "gateway.networking.k8s.io",
    "monitoring.coreos.com",
    "postgresql.cnpg.io",
    "traefik.containo.us",
    "traefik.io",
    "volsync.backube",
];

/// Whether every cluster serves this API group.
pub fn is_built_in_group(group: &str) -> bool {
    const UNDER_K8S_IO: &str = "admissionregistration apiextensions apiregistration authentication authorization \
        certificates coordination discovery events flowcontrol.apiserver internal.apiserver networking node \
        rbac.authorization resource scheduling storage storagemigration";
    match group.strip_suffix(".k8s.io") {
        Some(short) => UNDER_K8S_IO.split(' ').any(|known| known == short),
        None => matches!(
            group,
            "" | "apps" | "batch" | "autoscaling" | "policy" | "extensions"
        ),
    }
}

/// Whether Kubernetes, or a platform such as OpenShift, GKE or Rancher, creates the namespace.
pub fn is_built_in_namespace(namespace: &str) -> bool {
    const PLATFORM_PREFIXES: [&str; 5] = ["openshift-", "gke-", "gmp-", "aks-", "cattle-"];
    matches!(
        namespace,
        "default"
            | "kube-system"
            | "kube-public"
            | "kube-node-lease"
            | "openshift"
            | "app-routing-system"
    ) || PLATFORM_PREFIXES
        .iter()
        .any(|prefix| namespace.starts_with(prefix))
}

/// Whether kustomize leaves this kind without a namespace. It stamps every other kind.
pub fn kustomize_knows_as_cluster_scoped(group: &str, kind: &str) -> bool {
    matches!(
        kind,
        "Namespace"
            | "Node"
            | "PersistentVolume"
            | "ComponentStatus"
            | "ClusterRole"
            | "ClusterRoleBinding"
            | "CustomResourceDefinition"
            | "APIService"
            | "StorageClass"
            | "CSIDriver"
            | "CSINode"
            | "VolumeAttachment"
            | "PriorityClass"
            | "RuntimeClass"
            | "IngressClass"
            | "PodSecurityPolicy"
            | "CertificateSigningRequest"
            | "MutatingWebhookConfiguration"
            | "ValidatingWebhookConfiguration"
    ) && is_built_in_group(group)
}

pub fn scope_of(group: &str, kind: &str) -> Scope {
    let newer_built_in = kind.contains("AdmissionPolicy")
        || matches!(
            kind,
            "DeviceClass" | "ResourceSlice" | "VolumeAttributesClass" | "ServiceCIDR" | "IPAddress"
        )
        || matches!(
            kind,
            "ClusterTrustBundle" | "FlowSchema" | "PriorityLevelConfiguration"
        );
    if kustomize_knows_as_cluster_scoped(group, kind) || newer_built_in && is_built_in_group(group)
    {
        return Scope::Cluster;
    }
    match (group, kind) {
        ("cert-manager.io", "ClusterIssuer")
        | ("gateway.networking.k8s.io", "GatewayClass")
        | ("external-secrets.io", "ClusterSecretStore" | "ClusterExternalSecret")
        | (TUNNEL_GROUP, "ClusterTunnel") => Scope::Cluster,
        ("argoproj.io", "Application" | "ApplicationSet" | "AppProject") | (TUNNEL_GROUP, _) => {
            Scope::Namespaced
        }
        _ if is_built_in_group(group) || group.ends_with(".toolkit.fluxcd.io") => Scope::Namespaced,
        // These operators name every kind that is not namespaced `Cluster…`, but for CloudNativePG's own Cluster.
        ("postgresql.cnpg.io", "Cluster") => Scope::Namespaced,
        _ if NAMESPACED_GROUPS.contains(&group) && !kind.starts_with("Cluster") => {
            Scope::Namespaced
        }
        _ => Scope::Unknown,
    }
}

/// Returns the name that a kind's CRD has by Kubernetes' plural rules.
pub fn usual_crd_name(group: &str, kind: &str) -> String {
    let singular = kind.to_lowercase();
    let plural = match singular.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{stem}ies"),
        _ if ["s", "x", "ch", "sh"]
            .iter()
            .any(|ending| singular.ends_with(ending)) =>
        {
            format!("{singular}es")
        }
        _ => format!("{singular}s"),
    };
    format!("{plural}.{group}")
}

/// Whether `crd` is plausibly the CRD of that kind, whose plural may be irregular.
pub fn crd_defines(crd: &str, group: &str, kind: &str) -> bool {
    let singular = kind.to_lowercase();
    let stem = singular.strip_suffix('y').unwrap_or(&singular);
    crd.split_once('.').is_some_and(|(plural, crd_group)| {
        crd_group == group
            && plural
                .strip_prefix(stem)
                .is_some_and(|ending| ending.len() <= 3)
    })
}
