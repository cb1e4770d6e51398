//! What is one neighbour's own is not handed on, and what they all do is.

use super::flux::{BASE, with_clusters};
use super::footprints::with_kustomizations;
use super::{
    ADD, IMAGE, PODS, application, assert_holds, assert_lacks, for_each_neighbour, with_argo_root,
    with_plain_neighbours,
};
use crate::support::{GIT_URL, Repo};

fn with_charts(helm: &str) -> Repo {
    let repo = with_argo_root("apps");
    let source = format!(
        "{{repoURL: 'https://charts.example.com', chart: @, targetRevision: 1.0.0, helm: {{{helm}}}}}"
    );
    repo.files(&for_each_neighbour(&format!(
        "\n== apps/@.yaml\n{}",
        application("@", &source, "@")
    )));
    repo
}

#[test]
fn privileges_are_never_copied() {
    let repo = with_plain_neighbours("");
    repo.replace(
        "stacks/wiki/deploy.yaml",
        "{allowPrivilegeEscalation: false}",
        "{privileged: true, runAsUser: 0, readOnlyRootFilesystem: true, capabilities: {add: [NET_ADMIN]}}",
    );
    repo.run(&format!("{IMAGE} --like wiki")).ok();
    assert_holds(
        &repo,
        "stacks/shop/deploy.yaml",
        &["readOnlyRootFilesystem: true"],
    );
    assert_lacks(
        &repo,
        "stacks/shop/deploy.yaml",
        &["privileged", "runAsUser", "NET_ADMIN", "fsGroup"],
    );
}

#[test]
fn a_label_that_selects_a_neighbour_s_pods_is_not_copied() {
    let repo = with_plain_neighbours("");
    repo.write(
        "stacks/wiki/deploy.yaml",
        PODS.replace("app: @", "app: pages").replace('@', "wiki"),
    );
    repo.run(&format!("{IMAGE} --like wiki")).ok();
    assert_holds(&repo, "stacks/shop/deploy.yaml", &["tier: web"]);
    assert_lacks(&repo, "stacks/shop/deploy.yaml", &["pages"]);
}

#[test]
fn a_release_name_is_always_made_of_ours() {
    for (theirs, ours) in [
        ("media", "releaseName: shop\n"),
        ("@-main", "releaseName: shop-main\n"),
    ] {
        let repo = with_charts(&format!("releaseName: {theirs}"));
        repo.run(ADD).ok();
        assert_holds(&repo, "apps/shop.yaml", &[ours]);
    }
}

#[test]
fn one_neighbour_adds_no_word_to_our_name_but_that_of_its_environment() {
    for (theirs, ours) in [
        ("wiki-config", "name: shop\n"),
        ("wiki-staging", "name: shop-staging\n"),
    ] {
        let repo = with_charts("");
        repo.replace(
            "apps/wiki.yaml",
            "  name: wiki",
            &format!("  name: {theirs}"),
        );
        repo.run(&format!("{ADD} --like wiki")).ok();
        assert_holds(&repo, "apps/shop.yaml", &[ours]);
    }
}

#[test]
fn a_values_file_that_one_neighbour_reads_is_not_read() {
    let repo = with_charts("");
    let sources = format!(
        "sources: [{{repoURL: 'https://charts.example.com', chart: wiki, targetRevision: 1.0.0, helm: {{valueFiles: [$git/settings/pages.yaml]}}}}, {{repoURL: '{GIT_URL}', targetRevision: main, ref: git}}]"
    );
    repo.write(
        "apps/wiki.yaml",
        application("wiki", "SOURCE", "wiki").replace("source: SOURCE", &sources),
    );
    repo.write("settings/pages.yaml", "title: Wiki\n");
    repo.run(&format!("{ADD} --like wiki")).ok();
    assert_lacks(&repo, "apps/shop.yaml", &["pages.yaml", "ref:"]);
}

#[test]
fn a_wave_is_copied_only_if_most_agree_on_it() {
    for (waves, is_copied) in [([1, 2, 3], false), ([2, 2, 3], true)] {
        let repo = with_charts("");
        for (name, wave) in super::NEIGHBOURS.into_iter().zip(waves) {
            let annotated =
                format!("metadata:\n  annotations: {{argocd.argoproj.io/sync-wave: '{wave}'}}");
            repo.replace(&format!("apps/{name}.yaml"), "metadata:", &annotated);
        }
        let output = repo.run(ADD).ok().output();
        assert_eq!(repo.read("apps/shop.yaml").contains("sync-wave"), is_copied);
        assert_eq!(output.contains("differ, from 1 to 3; --wave"), !is_copied);
    }
}

#[test]
fn a_variable_comes_with_no_source_that_is_one_neighbour_s_own() {
    let repo = with_kustomizations("", "host: '${DOMAIN}'");
    for (name, sources) in [("blog", "{kind: Secret, name: blog-login}, "), ("docs", "")] {
        let with_sources = format!(
            "  prune: true\n  postBuild: {{substituteFrom: [{sources}{{kind: Secret, name: settings}}]}}"
        );
        repo.replace(
            &format!("live/prod/{name}.yaml"),
            "  prune: true",
            &with_sources,
        );
    }
    repo.run(&format!(
        "{ADD} --namespace default --like wiki --set-string url=${{DOMAIN}}"
    ))
    .ok();
    assert_lacks(&repo, "live/prod/shop.yaml", &["blog-login"]);
}

#[test]
fn a_component_with_a_route_is_taken_only_when_it_is_named() {
    let repo = with_kustomizations(
        "  components: [../../parts/public]\n  postBuild: {substitute: {APP: @}}",
        "a: 1",
    );
    repo.files("\n== parts/public/kustomization.yaml\napiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nresources: [route.yaml]
== parts/public/route.yaml\napiVersion: gateway.networking.k8s.io/v1\nkind: HTTPRoute\nmetadata: {name: '${APP}'}
spec: {parentRefs: [{name: public, namespace: edge}], hostnames: ['${APP}.example.com']}");
    let line = format!("{ADD} --namespace default");
    repo.run(&format!("{line} --with public --dry-run"))
        .ok()
        .says("- ../../parts/public");
    repo.run(&line).ok().says("(--with public)");
    assert_lacks(&repo, "live/prod/shop.yaml", &["parts/public"]);
}

#[test]
fn an_image_is_pinned_where_those_from_the_same_place_are_and_a_patch_needs_its_object() {
    let list = "== stacks/@/kustomization.yaml\nresources: [deploy.yaml, account.yaml]
images: [{name: registry.example.com/acme/@, newTag: 1.0.1}]
patches: [{target: {name: @-account}, patch: '- {op: add, path: /automountServiceAccountToken, value: false}'}]
== stacks/@/account.yaml\napiVersion: v1\nkind: ServiceAccount\nmetadata: {name: @-account}";
    let repo = with_plain_neighbours(list);
    repo.run(IMAGE).ok();
    assert_holds(
        &repo,
        "stacks/shop/kustomization.yaml",
        &["name: registry.example.com/acme/shop", "newTag: 2.0.0"],
    );
    assert_lacks(&repo, "stacks/shop/kustomization.yaml", &["patches"]);
    repo.run(IMAGE).ok().changes(&[]);
    repo.run("workload cache --image cache.example.org/cache:7.0.0")
        .ok();
    assert_lacks(&repo, "stacks/cache/kustomization.yaml", &["images"]);
}

#[test]
fn a_source_is_named_after_its_publisher_where_the_others_are() {
    let repo = with_clusters(&["prod"], BASE);
    for (name, publisher) in [("blog", "acme"), ("docs", "initech"), ("wiki", "globex")] {
        let (source, release) = (
            format!("base/{name}/source.yaml"),
            format!("base/{name}/release.yaml"),
        );
        repo.replace(
            &source,
            &format!("name: {name}"),
            &format!("name: {publisher}-charts"),
        );
        repo.replace(
            &source,
            "charts.example.com",
            &format!("charts.{publisher}.example"),
        );
        repo.replace(
            &release,
            &format!("name: {name}}}"),
            &format!("name: {publisher}-charts}}"),
        );
    }
    let line =
        "workload shop --chart web:2.0.0 --chart-repo https://charts.hooli.example --format json";
    repo.run(line).ok();
    assert_holds(&repo, "base/shop/source.yaml", &["name: hooli-charts"]);
    assert_holds(&repo, "base/shop/release.yaml", &["name: hooli-charts"]);
    repo.run(line).ok().changes(&[]);
    repo.run("workload cart --chart web:2.0.0 --chart-repo https://charts.acme.example/other")
        .ok();
    assert_holds(&repo, "base/cart/source.yaml", &["name: cart"]);
}

#[test]
fn a_privileged_level_is_copied_neither_to_a_namespace_nor_to_a_sync_policy() {
    const LABELS: &str = "labels: {pod-security.kubernetes.io/enforce: privileged, tier: web}";
    let in_git = with_plain_neighbours(&format!(
        "== stacks/@/namespace.yaml\napiVersion: v1\nkind: Namespace\nmetadata: {{name: @, {LABELS}}}"
    ));
    let managed = with_plain_neighbours("");
    for name in super::NEIGHBOURS {
        managed.replace(
            &format!("apps/{name}.yaml"),
            "syncPolicy: {",
            &format!("syncPolicy: {{managedNamespaceMetadata: {{{LABELS}}}, "),
        );
    }
    for (repo, path) in [
        (in_git, "stacks/shop/namespace.yaml"),
        (managed, "apps/shop.yaml"),
    ] {
        repo.run(IMAGE).ok().says("which is never copied");
        assert_holds(&repo, path, &["tier: web"]);
        assert_lacks(&repo, path, &["privileged"]);
    }
}

#[test]
fn the_name_of_the_one_that_is_followed_stays_in_no_label_annotation_or_hostname() {
    let repo = with_plain_neighbours("== stacks/@/ingress.yaml\napiVersion: networking.k8s.io/v1\nkind: Ingress
metadata: {name: @, annotations: {board.example.com/icon: @.png}}\nspec: {rules: [{host: pages.@.example.com}]}
== stacks/@/certificate.yaml\napiVersion: cert-manager.io/v1\nkind: Certificate\nmetadata: {name: @}\nspec: {dnsNames: [pages.@.example.com]}");
    repo.replace(
        "stacks/wiki/deploy.yaml",
        "tier: web",
        "app.kubernetes.io/name: wiki",
    );
    repo.run(&format!(
        "{IMAGE} --like wiki --port 80 --host store.example.org --with Certificate"
    ))
    .ok();
    assert_lacks(&repo, "stacks/shop/deploy.yaml", &["wiki"]);
    assert_lacks(&repo, "stacks/shop/ingress.yaml", &["wiki"]);
    assert_holds(
        &repo,
        "stacks/shop/certificate.yaml",
        &["store.example.org"],
    );
}

#[test]
fn a_variable_of_given_manifests_gets_the_value_that_its_users_agree_on() {
    let repo = with_kustomizations("", "a: 1");
    for name in ["blog", "docs"] {
        repo.replace(
            &format!("live/prod/{name}.yaml"),
            "  prune: true",
            "  prune: true\n  postBuild: {substitute: {ISSUER: acme}}",
        );
    }
    repo.write(
        "../given/settings.yaml",
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: shop}\ndata: {issuer: '${ISSUER}'}\n",
    );
    repo.run("workload shop --namespace default --manifests ../given --like wiki")
        .ok();
    assert_holds(&repo, "live/prod/shop.yaml", &["ISSUER: acme"]);
}

#[test]
fn privileges_in_the_values_of_the_neighbours_chart_are_not_copied() {
    let values = "defaultPodOptions: {hostNetwork: true}, controllers: {@: {containers: {app: \
        {image: {repository: acme/@, tag: 1.0.0}, securityContext: {privileged: true, readOnlyRootFilesystem: true}}}}}";
    let repo = with_kustomizations("", values);
    repo.run(&format!("{IMAGE} --namespace default")).ok();
    let release = "stacks/shop/release.yaml";
    assert_holds(&repo, release, &["readOnlyRootFilesystem: true"]);
    assert_lacks(&repo, release, &["privileged", "defaultPodOptions"]);
}

#[test]
fn a_patch_whose_pattern_selects_our_pods_is_copied() {
    let repo = with_plain_neighbours(
        "== stacks/@/kustomization.yaml\nresources: [deploy.yaml]
patches: [{target: {kind: Deployment, name: '@(-worker)?'}, patch: '- {op: add, path: /spec/minReadySeconds, value: 5}'}]",
    );
    repo.run(IMAGE).ok();
    assert_holds(&repo, "stacks/shop/kustomization.yaml", &["shop(-worker)?"]);
}

#[test]
fn pods_that_helm_did_not_render_do_not_say_so() {
    let repo = with_plain_neighbours("");
    let labels = "tier: web, app.kubernetes.io/managed-by: Helm, helm.sh/chart: wiki-1.0.0";
    repo.replace("stacks/wiki/deploy.yaml", "tier: web", labels);
    repo.run(&format!("{IMAGE} --like wiki")).ok();
    assert_lacks(&repo, "stacks/shop/deploy.yaml", &["Helm", "helm.sh"]);
}
