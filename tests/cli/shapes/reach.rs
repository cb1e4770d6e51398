//! A new route is open to nobody whom the neighbours' keep out.

use super::footprints::with_kustomizations;
use super::{IMAGE, assert_holds, assert_lacks, with_plain_neighbours};

const EXPOSE: &str = "--port 80 --host shop";

#[test]
fn a_bare_majority_does_not_publish_a_hostname() {
    let repo = with_plain_neighbours(
        "== stacks/@/kustomization.yaml\nresources: [deploy.yaml, ingress.yaml]
== stacks/@/ingress.yaml\napiVersion: networking.k8s.io/v1\nkind: Ingress
metadata: {name: @, annotations: {external-dns.alpha.kubernetes.io/target: tunnel.example.com}}
spec: {ingressClassName: nginx, rules: [{host: @.example.com}]}",
    );
    repo.replace(
        "stacks/wiki/ingress.yaml",
        "external-dns.alpha.kubernetes.io/target: tunnel.example.com",
        "",
    );
    let line = format!("{IMAGE} --port 80 --host shop");
    repo.refuses(&line, 2).says("nginx and tunnel.example.com");
    repo.run(&format!("{line} --like blog --dry-run"))
        .ok()
        .says("published in DNS");
    repo.run(&format!("{line} --like wiki")).ok();
    assert_lacks(&repo, "stacks/shop/ingress.yaml", &["tunnel"]);
}

#[test]
fn middlewares_come_from_the_rule_for_every_path() {
    let repo = with_plain_neighbours(
        "== stacks/@/route.yaml\napiVersion: traefik.io/v1alpha1\nkind: IngressRoute\nmetadata: {name: @}
spec:
  routes:
    - {kind: Rule, match: 'Host(`@.example.com`) && PathPrefix(`/api`)', services: [{name: @, port: 80}]}
    - {kind: Rule, match: 'Host(`@.example.com`)', middlewares: [{name: login, namespace: edge}], services: [{name: @, port: 80}]}",
    );
    repo.run(&format!("{IMAGE} {EXPOSE}"))
        .ok()
        .says("requests pass through login");
    assert_holds(
        &repo,
        "stacks/shop/route.yaml",
        &["name: login", "namespace: edge"],
    );
}

#[test]
fn a_filter_that_names_a_middleware_is_kept_and_a_split_on_it_is_a_question() {
    let filter =
        "{type: ExtensionRef, extensionRef: {group: traefik.io, kind: Middleware, name: login}}, ";
    let repo = with_plain_neighbours(&format!(
        "== stacks/@/route.yaml\napiVersion: gateway.networking.k8s.io/v1\nkind: HTTPRoute\nmetadata: {{name: @}}
spec:
  parentRefs: [{{name: edge, namespace: edge}}]
  hostnames: [@.example.com]
  rules: [{{filters: [{filter}{{type: URLRewrite, urlRewrite: {{hostname: inner}}}}], backendRefs: [{{name: @, port: 80}}]}}]"
    ));
    repo.replace("stacks/wiki/route.yaml", filter, "");
    repo.refuses(&format!("{IMAGE} {EXPOSE}"), 2)
        .says("edge and login");
    repo.run(&format!("{IMAGE} {EXPOSE} --like blog"))
        .ok()
        .says("names Middleware");
    assert_holds(&repo, "stacks/shop/route.yaml", &["name: login"]);
    assert_lacks(&repo, "stacks/shop/route.yaml", &["URLRewrite"]);
}

#[test]
fn a_neighbour_at_the_top_of_its_domain_lends_the_whole_domain_and_not_its_label() {
    let repo = with_plain_neighbours(
        "== stacks/@/ingress.yaml\napiVersion: networking.k8s.io/v1\nkind: Ingress
metadata: {name: front, labels: {name: front, tier: web}}\nspec: {rules: [{host: @.example.com}]}",
    );
    repo.replace("stacks/blog/ingress.yaml", "blog.example", "example");
    repo.run(&format!("{IMAGE} {EXPOSE} --like blog"))
        .ok()
        .says("the hostname is shop.example.com");
    assert_holds(&repo, "stacks/shop/ingress.yaml", &["tier: web"]);
    assert_lacks(&repo, "stacks/shop/ingress.yaml", &["front"]);
}

#[test]
fn a_gateway_in_the_neighbour_s_namespace_stays_there() {
    for parent in ["{name: edge}", "{name: edge, namespace: default}"] {
        let values = format!(
            "controllers: {{@: {{containers: {{app: {{image: {{repository: acme/@, tag: 1.0.0}}}}}}}}}}, \
            service: {{app: {{ports: {{http: {{port: 80}}}}}}}}, route: {{app: {{hostnames: [@.example.com], parentRefs: [{parent}]}}}}"
        );
        let repo = with_kustomizations("", &values);
        repo.run(&format!("{IMAGE} {EXPOSE}"))
            .ok()
            .says("expose it as shop.example.com, through edge");
        assert_holds(&repo, "stacks/shop/release.yaml", &["namespace: default"]);
    }
}

#[test]
fn the_ports_of_a_gateway_and_of_a_filter_are_not_the_container_s() {
    let values = "controllers: {@: {containers: {app: {image: {repository: acme/@, tag: 1.0.0}}}}}, \
        service: {app: {ports: {http: {port: 81}}}}, \
        route: {app: {hostnames: [@.example.com], parentRefs: [{name: edge, namespace: edge, port: 443}], \
        rules: [{backendRefs: [{identifier: app, port: 81}], \
        filters: [{type: RequestMirror, requestMirror: {backendRef: {name: audit, port: 9000}}}]}]}}";
    let repo = with_kustomizations("", values);
    repo.run(&format!("{IMAGE} --port 8080 --host shop")).ok();
    let release = "stacks/shop/release.yaml";
    assert_holds(&repo, release, &["port: 443", "port: 9000", "port: 8080"]);
    assert_lacks(&repo, release, &["port: 81"]);
}
