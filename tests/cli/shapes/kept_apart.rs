//! Objects that the neighbours keep away from their own files.

use super::{IMAGE, application, assert_holds, for_each_neighbour, in_git, with_plain_neighbours};
use crate::support::Repo;

fn with_shared_folder(files: &str) -> Repo {
    let repo = with_plain_neighbours("");
    repo.write(
        "apps/shared.yaml",
        application("shared", &in_git("shared"), "default"),
    );
    repo.files(&for_each_neighbour(files));
    repo
}

#[test]
fn a_namespace_s_file_is_named_after_the_namespace_and_not_the_workload() {
    let repo = with_shared_folder(
        "\n== shared/@.yaml\napiVersion: v1\nkind: Namespace\nmetadata: {name: @, labels: {tier: web}}",
    );
    repo.run(&format!("{IMAGE} --namespace sales")).ok();
    assert_holds(&repo, "shared/sales.yaml", &["name: sales", "tier: web"]);
}

#[test]
fn a_route_joins_the_folder_that_holds_the_others_unless_that_would_not_apply_it() {
    let repo = with_shared_folder("\n== shared/@.yaml\napiVersion: gateway.networking.k8s.io/v1\nkind: HTTPRoute\nmetadata: {name: @, namespace: @}
spec: {parentRefs: [{name: public, namespace: edge}], hostnames: [@.example.com]}");
    let line = format!("{IMAGE} --port 80 --host shop");
    repo.run(&format!("{line} --dry-run"))
        .ok()
        .says("shared/shop.yaml");
    repo.replace(
        "apps/shared.yaml",
        "path: 'shared'",
        "path: shared, directory: {include: '{blog,docs,wiki}.yaml'}",
    );
    repo.run(&line).ok().never_says("shared/shop.yaml");
    assert_holds(&repo, "stacks/shop/httproute.yaml", &["shop.example.com"]);
}

#[test]
fn a_project_that_cannot_be_edited_becomes_a_step() {
    let repo = with_plain_neighbours("");
    let places = for_each_neighbour("{server: 'https://kubernetes.default.svc', namespace: @}, ");
    repo.write("apps/projects.yaml", format!("apiVersion: v1\nkind: List\nitems:
- {{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {{name: other, namespace: argocd}}, spec: {{destinations: &places [{places}]}}}}
- apiVersion: argoproj.io/v1alpha1\n  kind: AppProject\n  metadata: {{name: web, namespace: argocd}}
  spec: {{sourceRepos: ['*'], clusterResourceWhitelist: [{{group: '*', kind: '*'}}], destinations: *places}}\n"));
    for name in super::NEIGHBOURS {
        repo.replace(
            &format!("apps/{name}.yaml"),
            "project: default",
            "project: web",
        );
    }
    repo.run(IMAGE)
        .ok()
        .says("allow the namespace shop under `destinations` of AppProject web")
        .never_says("now allows");
}

#[test]
fn a_file_that_holds_all_namespaces_is_joined_though_one_neighbour_is_followed() {
    let repo = with_shared_folder("");
    repo.write(
        "shared/all.yaml",
        for_each_neighbour(
            "---\napiVersion: v1\nkind: Namespace\nmetadata: {name: @, labels: {tier: web}}\n",
        ),
    );
    repo.run(&format!("{IMAGE} --like wiki")).ok();
    assert_holds(&repo, "shared/all.yaml", &["name: shop"]);
}
