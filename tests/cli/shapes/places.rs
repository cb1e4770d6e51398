//! A new workload lands where it is applied, in the environment that was meant, and in no other workload's files.

use super::flux::{BASE, with_clusters};
use super::{
    ADD, IMAGE, PODS, application, assert_holds, for_each_neighbour, in_git, with_argo_root,
    with_plain_neighbours,
};
use crate::support::{GIT_URL, Repo};

const REMOTE: &str = "{repoURL: 'https://charts.example.com', chart: @, targetRevision: 1.0.0}";

fn with_recursive_root(include: &str) -> Repo {
    let repo = with_argo_root("apps");
    repo.replace(
        "root.yaml",
        "path: 'apps'",
        &format!("path: apps, directory: {{recurse: true, include: '{include}'}}"),
    );
    repo
}

#[test]
fn of_an_app_in_several_environments_the_one_in_our_namespace_is_followed() {
    let repo = with_argo_root("apps");
    repo.files(&for_each_neighbour(&format!("\n== stacks/@/base/deploy.yaml\n{PODS}\n== stacks/@/base/kustomization.yaml\nresources: [deploy.yaml]")));
    for stage in ["live", "trial"] {
        let declaration = application(
            &format!("@-{stage}"),
            &in_git(&format!("stacks/@/{stage}")),
            stage,
        );
        repo.files(&for_each_neighbour(&format!("\n== apps/@-{stage}.yaml\n{declaration}== stacks/@/{stage}/kustomization.yaml\nresources: [../base]")));
    }
    repo.run(&format!("{IMAGE} --namespace trial --like wiki"))
        .ok();
    assert!(repo.has("apps/shop-trial.yaml") && !repo.has("apps/shop-live.yaml"));
}

#[test]
fn a_neighbour_under_a_suspended_root_has_no_vote() {
    let repo = with_clusters(&["prod"], BASE);
    repo.files("\n== clusters/prod/extras.yaml\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: extras, namespace: flux-system}
spec: {interval: 1h, prune: true, suspend: true, path: ./extras, sourceRef: {kind: GitRepository, name: flux-system}}");
    for name in ["mail", "chat", "feed"] {
        repo.files(
            &BASE
                .replace("live/prod/@", "extras/@")
                .replace("../../../", "../../")
                .replace('@', name),
        );
    }
    repo.run(&format!("{ADD} --dry-run"))
        .ok()
        .says("live/prod/shop")
        .never_says("extras/shop");
    repo.run(&format!("{ADD} --like mail"))
        .ok()
        .says("is suspended");
}

#[test]
fn a_list_that_imposes_another_namespace_is_named() {
    let repo = with_clusters(
        &["prod"],
        &format!(
            "\n== live/prod/@/deploy.yaml\n{PODS}\n== live/prod/@/kustomization.yaml\nresources: [deploy.yaml]"
        ),
    );
    repo.write(
        "live/prod/kustomization.yaml",
        "namespace: default\nresources: [blog, docs, wiki]\n",
    );
    repo.refuses(IMAGE, 1)
        .says("live/prod/kustomization.yaml puts all that it lists into the namespace default");
    repo.run(&format!("{IMAGE} --namespace default")).ok();
}

#[test]
fn a_folder_that_people_apply_as_one_cluster_is_not_renamed() {
    let repo = Repo::empty();
    for (folder, name) in [
        ("wiki", "wiki"),
        ("wiki", "search"),
        ("blog", "blog"),
        ("blog", "search"),
    ] {
        let source = format!(
            "{{repoURL: 'https://charts.example.com', chart: {name}, targetRevision: 1.0.0}}"
        );
        repo.write(
            &format!("{folder}/apps/{name}.yaml"),
            application(name, &source, folder),
        );
    }
    repo.run(&format!(
        "{ADD} --namespace wiki --cluster wiki --like wiki"
    ))
    .ok()
    .changes(&["create wiki/apps/shop.yaml"]);
}

#[test]
fn an_app_s_own_list_is_no_second_cluster() {
    let repo = Repo::empty();
    let source = "{repoURL: 'https://charts.example.com', chart: @, targetRevision: 1.0.0}";
    repo.files(&for_each_neighbour(&format!(
        "\n== apps/@/app.yaml\n{}== apps/@/kustomization.yaml\nresources: [app.yaml]",
        application("@", source, "@")
    )));
    repo.write(
        "all/kustomization.yaml",
        "resources: [../apps/blog/app.yaml, ../apps/docs/app.yaml, ../apps/wiki/app.yaml]\n",
    );
    let listed = repo.run("list --format json").ok().json();
    assert_eq!(listed["workloads"].as_array().unwrap().len(), 3);
}

#[test]
fn two_owners_of_the_neighbours_sources_do_not_stop_a_new_one() {
    let shared = BASE
        .replace("base/@/source.yaml", "live/prod/sources/@.yaml")
        .replace("source.yaml, ", "");
    let repo = with_clusters(&["prod"], &shared);
    repo.files("\n== clusters/prod/sources.yaml\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: sources, namespace: flux-system}
spec: {interval: 1h, prune: true, path: ./live/prod/sources, sourceRef: {kind: GitRepository, name: flux-system}}");
    repo.check().says("shared-ownership");
    repo.run(ADD).ok().says("live/prod/sources/shop.yaml");
}

#[test]
fn pods_beside_applications_of_other_repositories_are_read_from_this_one() {
    let repo = with_argo_root("apps");
    let source = "{repoURL: 'https://git.example.com/acme/deployments.git', path: @/live, targetRevision: main}";
    repo.files(&for_each_neighbour(&format!(
        "\n== apps/@.yaml\n{}",
        application("@", source, "@")
    )));
    repo.run(IMAGE).ok();
    assert_holds(&repo, "apps/shop.yaml", &[GIT_URL]);
}

#[test]
fn a_list_that_is_named_after_the_neighbours_namespace_gets_the_entry() {
    let repo = with_argo_root("sets");
    for (namespace, names) in [("web", ["blog", "docs"]), ("data", ["cache", "queue"])] {
        let elements = names
            .map(|name| format!("{{name: {name}, namespace: {namespace}}}"))
            .join(", ");
        repo.write(&format!("sets/{namespace}.yaml"), format!("apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {{name: {namespace}, namespace: argocd}}
spec:\n  generators: [{{list: {{elements: [{elements}]}}}}]\n  template:\n    metadata: {{name: 'of-{{{{name}}}}'}}
    spec: {{project: default, source: {}, destination: {{server: 'https://kubernetes.default.svc', namespace: argocd}}}}\n", in_git("stacks/{{name}}")));
        for name in names {
            let declaration = application(
                name,
                &in_git(&format!("stacks/{name}/manifests")),
                namespace,
            );
            repo.write(&format!("stacks/{name}/application.yaml"), declaration);
            repo.write(
                &format!("stacks/{name}/manifests/deploy.yaml"),
                PODS.replace('@', name),
            );
        }
    }
    repo.run(&format!("{IMAGE} --like cache"))
        .ok()
        .says("the root of-shop applies shop");
    assert_holds(&repo, "sets/data.yaml", &["name: shop"]);
}

#[test]
fn each_environment_of_a_wrapper_is_followed_by_its_own_name() {
    let repo = with_argo_root("apps");
    repo.files(&for_each_neighbour(
        "\n== charts/@/Chart.yaml\napiVersion: v2\nname: @\nversion: 1.0.0
dependencies: [{name: @, version: 1.0.0, repository: 'https://charts.example.com'}]",
    ));
    for stage in ["prod", "staging"] {
        let name = format!("@-{stage}");
        repo.files(&for_each_neighbour(&format!(
            "\n== apps/{name}.yaml\n{}",
            application(&name, &in_git("charts/@"), &name)
        )));
    }
    repo.run(&format!("{ADD} --like wiki-staging"))
        .ok()
        .changes(&[
            "create apps/shop-staging.yaml",
            "create charts/shop/Chart.yaml",
        ]);
    repo.refuses(&format!("{ADD} --like wiki-prod"), 1)
        .says("already exists");
    repo.run(&format!(
        "{} --like wiki-prod",
        ADD.replace("shop", "shop-prod")
    ))
    .ok()
    .changes(&["create apps/shop-prod.yaml"]);
}

#[test]
fn a_folder_follows_the_namespace_that_the_pods_name() {
    let repo = with_argo_root("apps");
    let pods = PODS.replacen("  name: @", "  name: @\n  namespace: team-of-NAME", 1);
    for (name, team) in [("blog", "red"), ("docs", "red"), ("wiki", "blue")] {
        let folder = format!("stacks/team-of-{team}/{name}");
        repo.write(
            &format!("apps/{name}.yaml"),
            application(name, &in_git(&folder), "argocd"),
        );
        repo.write(
            &format!("{folder}/deploy.yaml"),
            pods.replace("NAME", team).replace('@', name),
        );
    }
    repo.run(&format!("{IMAGE} --namespace sales")).ok();
    assert!(repo.has("stacks/sales/shop/deploy.yaml"));
}

#[test]
fn an_application_that_stands_in_the_folder_which_it_reads_is_written_once() {
    let repo = with_recursive_root("*/app.yaml");
    let source = in_git("apps/@").replace('}', ", directory: {include: deploy.yaml}}");
    repo.files(&for_each_neighbour(&format!(
        "\n== apps/@/app.yaml\n{}== apps/@/deploy.yaml\n{PODS}",
        application("@", &source, "@")
    )));
    repo.run(IMAGE).ok();
    assert_eq!(
        repo.read("apps/shop/app.yaml")
            .matches("kind: Application")
            .count(),
        1
    );
}

#[test]
fn parts_go_beside_the_application_where_the_root_applies_the_neighbours() {
    let repo = with_recursive_root("*.yaml");
    repo.files(&for_each_neighbour(&format!("\n== apps/@/app.yaml\n{}== apps/@/claim.yaml\napiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {{name: @-data, namespace: @}}
spec: {{accessModes: [ReadWriteOnce], resources: {{requests: {{storage: 1Gi}}}}}}", application("@", REMOTE, "@"))));
    let (before, line) = (repo.tree(), format!("{ADD} --pvc 2Gi"));
    repo.run(&line).ok();
    assert!(!repo.read("apps/shop/app.yaml").contains("path:") && !repo.has("workloads"));
    let claim = repo
        .tree()
        .into_keys()
        .find(|own| own.starts_with("apps/shop/") && own.contains("claim"));
    assert_holds(&repo, &claim.unwrap(), &["namespace: shop"]);
    repo.run(&line).ok().changes(&[]);
    repo.run("remove shop --delete-data").ok();
    assert_eq!(repo.tree(), before);
    // The claim cannot wait for an Application of a later wave to make its namespace.
    repo.run(&format!("{line} --wave 2")).ok();
    assert_holds(&repo, "apps/shop/namespace.yaml", &["name: shop"]);
}

#[test]
fn a_file_that_holds_one_workload_is_not_joined() {
    let repo = with_recursive_root("*.yaml");
    for (name, namespace) in [("blog", "press"), ("docs", "help"), ("wiki", "notes")] {
        repo.write(
            &format!("apps/{namespace}/app.yaml"),
            application(name, &REMOTE.replace('@', name), namespace),
        );
    }
    let before = repo.read("apps/help/app.yaml");
    repo.run(&format!("{ADD} --namespace help"));
    assert_eq!(repo.read("apps/help/app.yaml"), before);
}

#[test]
fn a_kustomization_stays_in_the_namespace_of_flux() {
    let repo = with_clusters(&["prod"], "");
    repo.files("\n== live/prod/sources.yaml\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: sources, namespace: flux-system}
spec: {interval: 1h, prune: true, path: ./sources, sourceRef: {kind: GitRepository, name: flux-system}}
== sources/charts.yaml\napiVersion: source.toolkit.fluxcd.io/v1\nkind: HelmRepository\nmetadata: {name: charts, namespace: flux-system}
spec: {interval: 1h, url: 'https://charts.example.com'}");
    repo.run(&format!("{IMAGE} --like sources")).ok();
    assert_holds(
        &repo,
        "live/prod/shop.yaml",
        &["name: shop\n  namespace: flux-system"],
    );
}

#[test]
fn a_repeated_command_is_refused_once_an_overlay_pins_another_image() {
    let repo = with_plain_neighbours(
        "== stacks/@/kustomization.yaml\nresources: [deploy.yaml]\nimages: [{name: registry.example.com/acme/@, newTag: 1.0.1}]",
    );
    repo.run(IMAGE).ok();
    repo.run("bump shop 3.0.0").ok();
    repo.run("list").ok().says("acme/shop:3.0.0");
    repo.refuses(IMAGE, 1).says("with other inputs");
}

#[test]
fn a_kustomization_is_in_no_neighbour_s_namespace_nor_in_one_that_only_it_creates() {
    let repo = with_clusters(&["prod"], "\n== live/prod/@.yaml\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: @, namespace: @}
spec: {interval: 1h, prune: true, path: ./stacks/@, targetNamespace: @, sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}}");
    repo.files(&for_each_neighbour(&format!(
        "\n== stacks/@/deploy.yaml\n{PODS}"
    )));
    repo.run(IMAGE).ok();
    assert_holds(
        &repo,
        "live/prod/shop.yaml",
        &["name: shop\n  namespace: flux-system"],
    );
    assert!(repo.has("stacks/shop/namespace.yaml"));
}

#[test]
fn every_chosen_cluster_gets_the_service() {
    let mut files = format!(
        "\n== base/@/deploy.yaml\n{PODS}\n== base/@/kustomization.yaml\nresources: [deploy.yaml]"
    );
    for cluster in ["prod", "lab"] {
        files += &format!("\n== live/{cluster}/@/kustomization.yaml\nnamespace: default\nresources: [../../../base/@, service.yaml]
== live/{cluster}/@/service.yaml\napiVersion: v1\nkind: Service\nmetadata: {{name: @}}\nspec: {{selector: {{app: @}}, ports: [{{port: 80}}]}}");
    }
    let repo = with_clusters(&["prod", "lab"], &files);
    repo.run(&format!(
        "{IMAGE} --namespace default --port 80 --cluster all"
    ))
    .ok();
    let has = |folder: &str| repo.has(&format!("{folder}/shop/service.yaml"));
    assert!(has("base") || has("live/prod") && has("live/lab"));
}

#[test]
fn an_application_gets_a_file_of_its_own_though_the_neighbour_s_folder_has_another_name() {
    let repo = with_argo_root("apps");
    let declaration = application("@", &in_git("stacks/@site"), "@");
    repo.files(&for_each_neighbour(&format!(
        "\n== apps/@.yaml\n{declaration}== stacks/@site/deploy.yaml\n{PODS}"
    )));
    let theirs = repo.read("apps/wiki.yaml");
    repo.run(&format!("{IMAGE} --like wiki")).ok();
    assert_holds(&repo, "apps/shop.yaml", &["name: shop"]);
    assert_eq!(repo.read("apps/wiki.yaml"), theirs);
}

#[test]
fn a_destination_that_is_named_like_a_neighbour_is_kept() {
    let repo = with_argo_root("apps");
    let declaration = application("@", &in_git("stacks/@"), "@")
        .replace("server: 'https://kubernetes.default.svc'", "name: wiki");
    repo.files(&for_each_neighbour(&format!(
        "\n== apps/@.yaml\n{declaration}== stacks/@/deploy.yaml\n{PODS}"
    )));
    repo.run(&format!("{IMAGE} --like wiki")).ok();
    assert_holds(&repo, "apps/shop.yaml", &["name: wiki"]);
}

#[test]
fn a_patch_that_would_send_it_to_an_unknown_cluster_is_refused() {
    let repo = super::with_plain_neighbours("");
    repo.write(
        "apps/kustomization.yaml",
        "resources: [blog.yaml, docs.yaml, wiki.yaml]
patches: [{target: {name: 'sh.*'}, patch: '- {op: replace, path: /spec/destination/server, value: \"https://far.example.com\"}'}]\n",
    );
    repo.refuses(IMAGE, 1)
        .says("far.example.com, which was not chosen");
}

#[test]
fn an_overlay_that_is_named_after_the_cluster_is_not_the_neighbour_s_name() {
    let repo = with_argo_root("apps");
    let declaration = application("@", &in_git("stacks/@/east"), "@")
        .replace("server: 'https://kubernetes.default.svc'", "name: east");
    repo.write(
        "apps/kustomization.yaml",
        "nameSuffix: -east\nresources: [blog.yaml, docs.yaml, wiki.yaml]\n",
    )
    .files(&for_each_neighbour(&format!(
        "\n== apps/@.yaml\n{declaration}== stacks/@/east/deploy.yaml\n{}",
        PODS.replacen("name: @", "name: server", 1)
    )));
    repo.run(IMAGE).ok();
    assert_holds(&repo, "apps/shop.yaml", &["name: east", "stacks/shop/east"]);
}
