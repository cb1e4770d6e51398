//! Values in a generated ConfigMap, overlays over a base, and a cluster that follows its twin.

use snapbox::str;

use super::{ADD, add_with_values, assert_holds, for_each_neighbour};
use crate::support::{GIT_URL, Repo};

pub const BASE: &str = "
== base/@/source.yaml
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: @, namespace: flux-system}
spec: {interval: 1h, url: 'https://charts.example.com/@'}
== base/@/release.yaml
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: @, namespace: flux-system}
spec:
  interval: 1h
  chart: {spec: {chart: @, version: 1.0.0, sourceRef: {kind: HelmRepository, name: @}}}
== base/@/kustomization.yaml
resources: [source.yaml, release.yaml]
== live/prod/@/kustomization.yaml
resources: [../../../base/@]";

pub fn with_clusters(clusters: &[&str], neighbour: &str) -> Repo {
    let repo = Repo::empty();
    for cluster in clusters {
        let reads = |name: &str, path: &str| {
            format!("---\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {{name: {name}, namespace: flux-system}}
spec: {{interval: 1h, prune: true, path: ./{path}/{cluster}, sourceRef: {{kind: GitRepository, name: flux-system}}}}\n")
        };
        let source = format!("apiVersion: source.toolkit.fluxcd.io/v1\nkind: GitRepository\nmetadata: {{name: flux-system, namespace: flux-system}}
spec: {{interval: 1m, url: '{GIT_URL}', ref: {{branch: main}}}}\n");
        repo.write(
            &format!("clusters/{cluster}/sync.yaml"),
            source + &reads("flux-system", "clusters") + &reads("apps", "live"),
        );
    }
    repo.files(&for_each_neighbour(neighbour));
    repo
}

#[test]
fn a_config_map_with_a_hash_comes_with_the_file_that_leads_the_release_to_it() {
    let wired = BASE
        .replace("  interval: 1h\n  chart", "  valuesFrom: [{kind: ConfigMap, name: @-settings}]\n  interval: 1h\n  chart")
        .replace("release.yaml]", "release.yaml]\nconfigurations: [names.yaml]
configMapGenerator: [{name: @-settings, namespace: flux-system, files: [values.yaml=helm.yaml]}]\n== base/@/helm.yaml\na: 1
== base/@/names.yaml\nnameReference: [{kind: ConfigMap, version: v1, fieldSpecs: [{kind: HelmRelease, path: spec/valuesFrom/name}]}]");
    let repo = with_clusters(&["prod"], &wired);
    add_with_values(&repo, "");
    assert_holds(
        &repo,
        "base/shop/kustomization.yaml",
        &["configurations:", "names.yaml"],
    );
    assert_holds(
        &repo,
        "base/shop/names.yaml",
        &["path: spec/valuesFrom/name"],
    );
}

#[test]
fn values_go_into_a_generated_config_map_whose_name_the_release_finds() {
    let wired = BASE
        .replace("  interval: 1h\n  chart", "  valuesFrom: [{kind: ConfigMap, name: @-settings}]\n  interval: 1h\n  chart")
        .replace("release.yaml]", "release.yaml]\nconfigMapGenerator:
  - {name: @-settings, namespace: flux-system, files: [values.yaml=helm.yaml], options: {disableNameSuffixHash: true}}\n== base/@/helm.yaml\na: 1");
    let repo = with_clusters(&["prod"], &wired);
    add_with_values(&repo, "");
    assert_holds(&repo, "base/shop/helm.yaml", &["replicas: 3"]);
    assert_holds(
        &repo,
        "base/shop/kustomization.yaml",
        &[
            "name: shop-settings",
            "values.yaml=helm.yaml",
            "disableNameSuffixHash: true",
        ],
    );
    assert_holds(&repo, "base/shop/release.yaml", &["name: shop-settings"]);
    assert!(!repo.read("base/shop/release.yaml").contains("replicas"));
    add_with_values(&repo, "").changes(&[]);
    repo.refuses("workload shop --amend --set replicas=9", 1)
        .prints(str![[r#"
error: replicas is set already, in base/shop/kustomization.yaml, and --amend never overwrites
  help: change it with `scaffold set shop replicas=VALUE`
"#]]);
    repo.run("workload shop --amend --set more=1 --format json")
        .ok()
        .changes(&["modify base/shop/helm.yaml"]);
}

#[test]
fn a_cluster_with_no_chart_follows_its_twin() {
    let repo = with_clusters(&["prod", "lab"], BASE);
    repo.write("live/lab/kustomization.yaml", "resources: []\n");
    add_with_values(&repo, "--root live/lab");
    assert_holds(
        &repo,
        "live/lab/shop/kustomization.yaml",
        &["../../../base/shop"],
    );
    assert!(repo.has("base/shop/release.yaml") && !repo.has("live/prod/shop"));
}

#[test]
fn only_api_versions_that_the_installed_flux_serves_are_written() {
    let repo = with_clusters(&["prod"], BASE);
    let installed = "apiVersion: v1\nkind: Namespace\nmetadata: {name: flux-system, labels: {app.kubernetes.io/version: v2.2.3}}\n";
    repo.write("clusters/prod/flux.yaml", installed)
        .run(ADD)
        .ok();
    assert_holds(&repo, "base/shop/release.yaml", &["fluxcd.io/v2beta2\n"]);
    assert_holds(&repo, "base/shop/source.yaml", &["fluxcd.io/v1beta2\n"]);
}

#[test]
fn a_kustomization_of_its_own_reads_an_overlay_over_a_base() {
    let declaration = "\n== clusters/prod/@.yaml\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: @, namespace: flux-system}
spec: {interval: 1h, prune: true, path: ./apps/@/prod, sourceRef: {kind: GitRepository, name: flux-system}}";
    let files = BASE
        .replace("../../../base/@", "../base")
        .replace("live/prod/@", "apps/@/prod")
        .replace("base/@/", "apps/@/base/");
    let repo = with_clusters(&["prod"], &format!("{files}{declaration}"));
    repo.write("live/prod/kustomization.yaml", "resources: []\n");
    add_with_values(&repo, "--like blog");
    assert_holds(&repo, "apps/shop/prod/kustomization.yaml", &["../base"]);
    assert_holds(
        &repo,
        "apps/shop/base/kustomization.yaml",
        &["release.yaml", "source.yaml"],
    );
}

const OWN_KUSTOMIZATION: &str = "apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: @-app, namespace: flux-system}
spec: {interval: 1h, prune: true, path: ./base/@, sourceRef: {kind: GitRepository, name: flux-system}}";

#[test]
fn a_word_that_most_names_add_is_no_part_of_the_paths() {
    let (base, _) = BASE.split_once("\n== live").unwrap();
    for name in ["@-app", "apps-@"] {
        let declaration = OWN_KUSTOMIZATION.replace("@-app", name);
        let neighbour = format!("{base}\n== live/prod/@.yaml\n{declaration}");
        let repo = with_clusters(&["prod"], &neighbour);
        add_with_values(&repo, "--namespace flux-system");
        assert!(repo.has("live/prod/shop.yaml") && repo.has("base/shop/release.yaml"));
    }
}

#[test]
fn a_new_namespace_comes_from_the_component_that_the_others_share() {
    let (base, _) = BASE.split_once("\n== live").unwrap();
    let declaration = OWN_KUSTOMIZATION
        .replace("@-app, namespace: flux-system", "@")
        .replace(
            "name: flux-system}",
            "name: flux-system, namespace: flux-system}",
        );
    let neighbour = format!(
        "{}
== live/prod/@/@.yaml
{declaration}
== live/prod/@/kustomization.yaml
namespace: @
components: [../../../shared]
replacements: [{{path: ../../../shared/target.yaml}}]
resources: [@.yaml]",
        base.replace(", namespace: flux-system", "")
    );
    let repo = with_clusters(&["prod"], &neighbour);
    repo.files(
        "
== shared/kustomization.yaml
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [namespace.yaml]
== shared/namespace.yaml
{apiVersion: v1, kind: Namespace, metadata: {name: blank}}
== shared/target.yaml
source: {kind: Namespace, fieldPath: metadata.name}
targets: [{select: {kind: Kustomization}, fieldPaths: [spec.targetNamespace], options: {create: true}}]",
    );
    repo.refuses(&format!("{ADD} --namespace-label a=b"), 1).prints(str![[r#"
refused: each Namespace here comes from one shared component, so it cannot have labels or annotations of its own
  help: leave them out, and add a patch to the namespace's kustomization afterwards
"#]]);
    let blank = repo.read("shared/namespace.yaml");
    add_with_values(&repo, "");
    assert_eq!(repo.read("shared/namespace.yaml"), blank);
    assert_holds(
        &repo,
        "live/prod/shop/kustomization.yaml",
        &["namespace: shop", "../../../shared\n", "shared/target.yaml"],
    );
}

#[test]
fn a_workload_under_a_suspended_kustomization_is_not_said_to_be_applied() {
    let repo = with_clusters(&["prod"], BASE);
    repo.replace(
        "clusters/prod/sync.yaml",
        "path: ./live",
        "suspend: true, path: ./live",
    );
    repo.run(&ADD.replace(" --format json", ""))
        .ok().prints(str![[r#"
Add shop (web 2.0.0) to apps (live/prod)
  create base/shop/kustomization.yaml
  create base/shop/namespace.yaml
  create base/shop/release.yaml
  create base/shop/source.yaml
  create live/prod/shop/kustomization.yaml
Verified
  shop is pinned to 2.0.0
  no other workload changes
  no new errors
Skipped, so not verified
  that the workload gets deployed: Kustomization apps is suspended, and applies nothing until it is resumed
  chart web 2.0.0: offline
"#]])
        .never_says("applies shop");
}

#[test]
fn under_a_root_that_cannot_be_read_a_namespace_in_git_is_not_written_again() {
    let repo = with_clusters(&["prod"], BASE);
    repo.remove("live").files(
        "== live/prod/kustomization.yaml
resources: [../../base/blog, bundle.yaml]
== live/prod/bundle.yaml
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: bundle, namespace: flux-system}
spec: {interval: 1h, prune: true, path: ./, sourceRef: {kind: OCIRepository, name: bundle}}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata: {name: bundle, namespace: flux-system}
spec: {interval: 1h, url: 'oci://registry.example.com/acme/bundle', ref: {tag: 1.0.0}}
== bundle/namespaces.yaml
apiVersion: v1
kind: Namespace
metadata: {name: store}",
    );
    let (bundled, _) = BASE.split_once("\n== live/").unwrap();
    repo.remove("base/docs").remove("base/wiki");
    for name in ["docs", "wiki", "mail"] {
        repo.files(&bundled.replace("base/", "bundle/").replace('@', name));
    }
    repo.run(&format!("{ADD} --namespace store --like docs"))
        .ok()
        .prints(str![[r#"
skipped that the workload gets deployed: its root cannot be read, so it only follows its neighbours
verified: no new errors
"#]]);
    let declares = |own: &&Vec<u8>| String::from_utf8_lossy(own).contains("kind: Namespace");
    assert_eq!(repo.tree().values().filter(declares).count(), 1);
}
