//! What belongs to one neighbour, one namespace or one cluster stays there.

use snapbox::str;

use super::flux::{BASE, with_clusters};
use super::footprints::with_kustomizations;
use super::{ADD, IMAGE, PODS, assert_holds, for_each_neighbour};
use crate::support::{GIT_URL, Repo};

fn kustomization(name: &str, path: &str) -> String {
    format!(
        "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {{name: {name}, namespace: flux-system}}
spec: {{interval: 1h, prune: true, path: ./{path}, sourceRef: {{kind: GitRepository, name: flux-system}}}}\n"
    )
}

#[test]
fn the_named_neighbour_keeps_its_second_route_and_its_description() {
    let values = "controllers: {@: {containers: {app: {image: {repository: acme/@, tag: 1.0.0}}}}}, \
        service: {app: {ports: {http: {port: 80}}}}, \
        route: {app: {annotations: {title: About @, auth-realm: staff}, hostnames: [@.example.com], \
        parentRefs: [{name: office}], rules: [{backendRefs: [{name: @-app, port: 80}]}]}, \
        admin: {hostnames: [admin-@.example.com], parentRefs: [{name: office}]}}";
    let repo = with_kustomizations("", values);
    repo.replace("stacks/wiki/release.yaml", "About wiki", "The Wiki");
    let line = format!("{IMAGE} --namespace default --port 8080 --host shop --like wiki");
    repo.run(&line).ok();
    let release = repo.read("stacks/shop/release.yaml");
    for theirs in ["admin", "Wiki", "shop-app", "port: 80\n"] {
        assert!(!release.contains(theirs), "{theirs} is in:\n{release}");
    }
    assert!(release.contains("auth-realm: staff"));
    repo.run(&line).ok().changes(&[]);
}

#[test]
fn a_variable_with_a_default_is_not_taken_from_one_neighbour() {
    let spec = "  components: [../../parts/backup]\n  postBuild: {substitute: {APP: @}}";
    let repo = with_kustomizations(spec, "a: 1");
    repo.files("\n== parts/backup/kustomization.yaml\napiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nresources: [plan.yaml]
== parts/backup/plan.yaml\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: '${APP}-backup'}\ndata: {when: '${WHEN:=daily}'}");
    repo.replace(
        "live/prod/wiki.yaml",
        "APP: wiki",
        "APP: wiki, WHEN: hourly",
    );
    repo.run(&format!("{ADD} --namespace default --like wiki"))
        .ok();
    assert_holds(&repo, "live/prod/shop.yaml", &["APP: shop"]);
    assert!(!repo.read("live/prod/shop.yaml").contains("WHEN"));
}

#[test]
fn each_cluster_gets_its_secret_in_its_own_overlay() {
    let both = format!("{BASE}\n== live/lab/@/kustomization.yaml\nresources: [../../../base/@]");
    let repo = with_clusters(&["prod", "lab"], &both);
    repo.run(&format!("{ADD} --cluster all --secret TOKEN"))
        .ok();
    for cluster in ["prod", "lab"] {
        let list = format!("live/{cluster}/shop/kustomization.yaml");
        assert_holds(&repo, &list, &["shop-secret.yaml"]);
    }
    assert!(!repo.has("base/shop/shop-secret.yaml"));
}

#[test]
fn a_new_namespace_gets_the_kustomization_that_applies_its_folder() {
    let (team, app) = (
        kustomization("team-@", "teams/team-@"),
        kustomization("@", "stacks/@"),
    );
    let repo = with_clusters(
        &["prod"],
        &format!(
            "\n== live/prod/team-@.yaml\n{team}== teams/team-@/@.yaml\n{app}== stacks/@/kustomization.yaml
namespace: team-@\nresources: [deploy.yaml]\n== stacks/@/deploy.yaml\n{PODS}"
        ),
    );
    for (name, team) in [("blog", "news"), ("docs", "help"), ("wiki", "notes")] {
        let old = format!("team-{name}");
        let own = repo.read(&format!("teams/{old}/{name}.yaml"));
        repo.remove(&format!("teams/{old}/{name}.yaml"))
            .remove(&format!("live/prod/{old}.yaml"))
            .write(&format!("teams/{team}/{name}.yaml"), own)
            .write(
                &format!("live/prod/{team}.yaml"),
                kustomization(team, &format!("teams/{team}")),
            )
            .replace(&format!("stacks/{name}/kustomization.yaml"), &old, team);
    }
    repo.run(&format!("{IMAGE} --namespace sales")).ok();
    assert_holds(
        &repo,
        "live/prod/sales.yaml",
        &["name: sales", "./teams/sales"],
    );
    assert_holds(
        &repo,
        "teams/sales/shop.yaml",
        &["name: shop", "./stacks/shop"],
    );
}

#[test]
fn a_route_follows_the_files_of_neighbours_whose_root_cannot_be_read() {
    let repo = Repo::empty();
    repo.write(
        "root.yaml",
        super::application("root", "{repoURL: REPLACE, path: REPLACE}", "argocd"),
    );
    repo.files("\n== apps/Chart.yaml\napiVersion: v2\nname: apps\nversion: 1.0.0
== apps/templates/all.yaml\n{{- range .Values.names }}\napiVersion: argoproj.io/v1alpha1\nkind: Application\n{{- end }}");
    repo.files(&for_each_neighbour(&format!("\n== stacks/@/kustomization.yaml\nresources: [deploy.yaml, route.yaml]
== stacks/@/deploy.yaml\n{PODS}\n== stacks/@/route.yaml\napiVersion: gateway.networking.k8s.io/v1\nkind: HTTPRoute\nmetadata: {{name: @}}
spec: {{parentRefs: [{{name: office, namespace: edge}}], hostnames: [@.example.com]}}")));
    repo.run(&format!("{IMAGE} --port 80 --host shop"))
        .ok()
        .prints(str![[r#"
skipped image registry.example.com/acme/shop:2.0.0: this run is offline
skipped that the workload gets deployed: its root cannot be read, so it only follows its neighbours
verified: no new errors
notes: the hostname is shop.example.com
notes: the route joins the gateway office, as its neighbours' do; --gateway chooses another
"#]]);
    assert_holds(
        &repo,
        "stacks/shop/route.yaml",
        &["name: office", "shop.example.com"],
    );
}

#[test]
fn each_cluster_reads_its_own_source_of_one_name() {
    let repo = Repo::empty();
    for cluster in ["east", "west"] {
        let sync = kustomization("top", &format!("{cluster}/flux"))
            + "---\n"
            + &kustomization("blog", &format!("{cluster}/blog"));
        repo.files(&format!(
            "\n== {cluster}/flux/sync.yaml\n{}== {cluster}/blog/deploy.yaml\n{}
== {cluster}/flux/source.yaml\napiVersion: source.toolkit.fluxcd.io/v1\nkind: GitRepository\nmetadata: {{name: home, namespace: flux-system}}
spec: {{interval: 1h, url: '{GIT_URL}', ignore: \"/*\\n!/{cluster}\\n\"}}",
            sync.replace("GitRepository, name: flux-system", "GitRepository, name: home"),
            PODS.replace('@', "blog"),
        ));
    }
    repo.check().ok().never_says("leaves out");
}

#[test]
fn a_chart_that_no_root_applies_is_no_example_in_a_new_repository() {
    for engine in ["argocd", "flux"] {
        let repo = Repo::started(engine);
        repo.write(
            "charts/old/Chart.yaml",
            "apiVersion: v2\nname: old\nversion: 0.1.0\n",
        );
        repo.run(IMAGE).ok();
        assert!(repo.has("workloads/shop/deployment.yaml"));
    }
}

fn with_component(users: &[&str], content: &str) -> crate::support::Repo {
    let repo = with_kustomizations("  postBuild: {substitute: {APP: @}}", "a: 1");
    repo.files(&format!("\n== parts/extra/kustomization.yaml\napiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nresources: [plan.yaml]
== parts/extra/plan.yaml\napiVersion: v1\nkind: ConfigMap\nmetadata: {{name: '${{APP}}-extra'}}\ndata: {content}"));
    for name in users {
        repo.replace(
            &format!("live/prod/{name}.yaml"),
            "  postBuild",
            "  components: [../../parts/extra]\n  postBuild",
        );
    }
    repo
}

#[test]
fn a_component_that_reads_the_claim_comes_only_with_one() {
    for (flags, has_it) in [("", false), ("--pvc 1Gi", true)] {
        let repo = with_component(&super::NEIGHBOURS, "{sourcePVC: '${APP}-data'}");
        repo.run(&format!("{ADD} --namespace default {flags}")).ok();
        assert_eq!(repo.read("live/prod/shop.yaml").contains("extra"), has_it);
    }
}

#[test]
fn a_component_that_only_the_named_neighbour_has_is_offered() {
    for (users, has_it) in [(&["wiki"][..], false), (&["wiki", "blog"], true)] {
        let repo = with_component(users, "{a: b}");
        let run = repo
            .run(&format!("{ADD} --namespace default --like wiki"))
            .ok();
        assert_eq!(repo.read("live/prod/shop.yaml").contains("extra"), has_it);
        run.says(if has_it {
            "as wiki does"
        } else {
            "wiki also has the component"
        });
    }
}

#[test]
fn each_cluster_s_values_follow_its_own_neighbours() {
    let release = |cluster: &str, controller: &str| {
        let values = format!(
            "  values: {{controllers: {{{controller}: {{containers: {{app: {{image: {{repository: acme/@, tag: 1.0.0}}}}}}}}}}}}\n  interval: 1h\n  chart"
        );
        let (files, _) = BASE.split_once("\n== live/prod").unwrap();
        files
            .replace("base/", &format!("live/{cluster}/"))
            .replace("chart: @,", "chart: web,")
            .replace("charts.example.com/@", "charts.example.com")
            .replace("  interval: 1h\n  chart", &values)
    };
    let repo = with_clusters(
        &["prod", "test"],
        &(release("prod", "front") + &release("test", "main")),
    );
    repo.run(&format!("{IMAGE} --cluster all")).ok();
    for (cluster, own, other) in [("prod", "front:", "main:"), ("test", "main:", "front:")] {
        let path = format!("live/{cluster}/shop/release.yaml");
        assert_holds(&repo, &path, &[own]);
        super::assert_lacks(&repo, &path, &[other]);
    }
}
