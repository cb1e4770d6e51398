//! Each source, route and secret backend builds with `kustomize`, and the real API server accepts it.

use crate::cluster::Cluster;
use crate::programs::test_data;
use crate::sealed::make_certificate;
use crate::sops::build;
use crate::support::Repo;

const IMAGE: &str = "--image registry.example.com/acme/shop:2.0.0 --port 8080";
const GIT: &str = "--git-source https://git.example.com/other/shop.git --version v1.0.0";

/// Only the fields that scaffold may write, so that a strict dry run refuses any other.
const CRDS: [(&str, &str, &str, &str); 4] = [
    (
        "gateway.networking.k8s.io",
        "v1",
        "HTTPRoute",
        "hostnames: [string], parentRefs: [{name: string, namespace: string}], rules: [{backendRefs: [{name: string, port: integer}]}]",
    ),
    (
        "traefik.io",
        "v1alpha1",
        "IngressRoute",
        "routes: [{kind: string, match: string, services: [{name: string, port: integer}]}]",
    ),
    (
        "external-secrets.io",
        "v1",
        "ExternalSecret",
        "secretStoreRef: {kind: string, name: string}, target: {name: string}, data: [{secretKey: string, remoteRef: {key: string, property: string}}]",
    ),
    (
        "bitnami.com",
        "v1alpha1",
        "SealedSecret",
        "encryptedData: {TOKEN: string}, template: {type: string}",
    ),
];

fn schema(outline: &serde_json::Value) -> serde_json::Value {
    use serde_json::{Value, json};
    match outline {
        Value::Array(items) => json!({"type": "array", "items": schema(&items[0])}),
        Value::Object(fields) => {
            let properties: serde_json::Map<_, _> = fields
                .iter()
                .map(|(key, inner)| (key.clone(), schema(inner)))
                .collect();
            json!({"type": "object", "properties": properties})
        }
        name => json!({"type": name}),
    }
}

fn crd((group, version, kind, spec): (&str, &str, &str, &str)) -> String {
    let schema = schema(&serde_saphyr::from_str(&format!("{{spec: {{{spec}}}}}")).unwrap());
    let plural = format!("{}s", kind.to_lowercase());
    format!(
        "---\napiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition
metadata: {{name: {plural}.{group}, annotations: {{api-approved.kubernetes.io: unapproved}}}}
spec: {{group: {group}, scope: Namespaced, names: {{kind: {kind}, plural: {plural}}},
  versions: [{{name: {version}, served: true, storage: true, schema: {{openAPIV3Schema: {schema}}}}}]}}\n"
    )
}

fn workloads() -> [(&'static str, String); 9] {
    [
        (
            "ingress",
            format!("{IMAGE} --pvc 1Gi --env ON=yes --host a.example.com --ingress-class public"),
        ),
        (
            "gateway",
            format!("{IMAGE} --host b.example.com --gateway network/edge"),
        ),
        (
            "traefik",
            format!("{IMAGE} --service 80:web --host c.example.com --expose ingressroute"),
        ),
        (
            "external",
            format!(
                "{IMAGE} --secret-backend external --secret-ref TOKEN=shop#token --secret-store vault"
            ),
        ),
        (
            "sealed",
            format!(
                "{IMAGE} --secret-backend sealed --secret-random TOKEN --seal-cert ../cert.pem"
            ),
        ),
        ("given", "--manifests ../given.yaml".into()),
        ("remote", format!("{GIT} --git-path deploy")),
        ("remote-chart", format!("{GIT} --git-path chart --set a=1")),
        ("local", "--chart ./charts/shop".into()),
    ]
}

pub fn crds() -> String {
    CRDS.map(crd).concat()
}

/// Adds a workload for each source, route and backend.
pub fn add_all(repo: &Repo) {
    make_certificate(repo);
    repo.write(
        "../given.yaml",
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\n",
    );
    repo.write(
        "charts/shop/Chart.yaml",
        "apiVersion: v2\nname: shop\nversion: 0.1.0\n",
    );
    for (name, flags) in workloads() {
        repo.real(&format!("scaffold workload {name} {flags}")).ok();
    }
    repo.real("scaffold workload gateway --amend --pvc 1Gi --host more.example.com")
        .ok();
    repo.real("scaffold check").ok();
}

fn manifests(engine: &str) -> String {
    let repo = Repo::started(engine);
    add_all(&repo);
    let tree = repo.tree();
    let folders = tree
        .keys()
        .filter_map(|path| path.strip_suffix("/kustomization.yaml"));
    folders
        .map(|folder| build(&repo, folder))
        .collect::<Vec<_>>()
        .join("---\n")
}

#[test]
#[cfg_attr(not(expects_test_data), ignore = "needs SCAFFOLD_TEST_DATA")]
fn every_source_route_and_backend_is_accepted_on_both_engines() {
    let generated = ["argocd", "flux"].map(manifests);
    let cluster = Cluster::start();
    cluster
        .kubectl(
            &format!("create --filename '{}'", test_data("crds").display()),
            "",
        )
        .ok();
    cluster.kubectl("create --filename -", &crds()).ok();
    cluster.wait_for_crds();
    let names = workloads()
        .map(|(name, _)| name)
        .into_iter()
        .chain(["argocd", "flux-system"]);
    cluster.create_namespaces(names.map(str::to_owned));
    for manifests in &generated {
        for kind in [
            "Deployment",
            "Ingress",
            "HTTPRoute",
            "IngressRoute",
            "ExternalSecret",
            "SealedSecret",
            "ConfigMap",
        ] {
            assert!(manifests.contains(&format!("\nkind: {kind}\n")), "{kind}");
        }
        let accepted = cluster.dry_run(manifests).ok().never_says("Warning").stdout;
        assert_eq!(
            accepted.lines().count(),
            manifests.matches("\nkind: ").count()
        );
    }
    cluster
        .dry_run(&generated[0].replace("hostnames:", "hosts:"))
        .exits(1)
        .says("hosts");
}
