//! Whole footprints: several clusters in one run, the three questions, and what belongs together.

use serde_json::json;
use snapbox::str;

use super::flux::{BASE, with_clusters};
use super::{
    ADD, IMAGE, PODS, application, assert_holds, for_each_neighbour, in_git, with_argo_root,
    with_plain_neighbours,
};
use crate::support::{GIT_URL, Repo};

const REMOTE: &str = "{repoURL: 'https://charts.example.com', chart: @, targetRevision: 1.0.0}";

fn claim(class: &str) -> String {
    format!("== stacks/@/claim.yaml\napiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {{name: @-data}}
spec: {{accessModes: [ReadWriteOnce], storageClassName: {class}, resources: {{requests: {{storage: 1Gi}}}}}}")
}

fn route(gateway: &str) -> String {
    format!("== stacks/@/route.yaml\napiVersion: gateway.networking.k8s.io/v1\nkind: HTTPRoute\nmetadata: {{name: @}}
spec: {{parentRefs: [{{name: {gateway}, namespace: edge}}], hostnames: [@.example.com]}}")
}

/// Each neighbour has a Kustomization of its own, with these further fields, and one release.
pub fn with_kustomizations(spec: &str, values: &str) -> Repo {
    let repo = with_clusters(&["prod"], "");
    repo.files(&for_each_neighbour(&format!("
== live/prod/@.yaml
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {{name: @, namespace: flux-system}}
spec:
  interval: 1h
  prune: true
  targetNamespace: default
  path: ./stacks/@
  sourceRef: {{kind: GitRepository, name: flux-system}}
{spec}
== stacks/@/kustomization.yaml
resources: [release.yaml]
== stacks/@/release.yaml
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {{name: @}}
spec:
  interval: 1h
  chart: {{spec: {{chart: house, version: 3.0.0, sourceRef: {{kind: HelmRepository, name: charts, namespace: flux-system}}}}}}
  values: {{{values}}}")));
    repo.write("live/prod/charts.yaml", "apiVersion: source.toolkit.fluxcd.io/v1\nkind: HelmRepository\nmetadata: {name: charts, namespace: flux-system}
spec: {interval: 1h, url: 'https://charts.example.com/new'}\n");
    repo
}

#[test]
fn one_run_writes_the_base_and_each_chosen_cluster_s_overlay() {
    let everywhere = format!(
        "{BASE}\n== live/lab/@/kustomization.yaml\nresources: [../../../base/@]\n== live/edge/@/kustomization.yaml\nresources: [../../../base/@]"
    );
    let repo = with_clusters(&["prod", "lab", "edge"], &everywhere);
    let error = repo.refuses(ADD, 2).json()["error"].clone();
    assert_eq!(
        error["candidates"]["cluster"],
        json!(["edge", "lab", "prod"])
    );
    let line = format!("{ADD} --cluster prod --cluster lab");
    repo.run(&line).ok().prints(str![[r#"
skipped chart web 2.0.0: offline
verified: the root apps applies shop on lab, prod
verified: shop is pinned to 2.0.0 on lab, prod
verified: no other workload or cluster changes
verified: no new errors
"#]]);
    assert!(
        repo.has("live/prod/shop/kustomization.yaml")
            && repo.has("live/lab/shop/kustomization.yaml")
    );
    assert!(repo.has("base/shop/release.yaml") && !repo.has("live/edge/shop"));
    repo.run(&line).ok().changes(&[]);
}

#[test]
fn a_split_vote_on_the_layout_offers_previews() {
    let repo = with_argo_root("apps");
    repo.replace(
        "root.yaml",
        "path: 'apps'",
        "path: apps, directory: {recurse: true}",
    );
    for (name, path) in [
        ("blog", "apps/blog.yaml"),
        ("docs", "apps/docs.yaml"),
        ("wiki", "apps/wiki/app.yaml"),
    ] {
        repo.write(path, application(name, &REMOTE.replace('@', name), name));
    }
    let error = repo.refuses(ADD, 2).json()["error"].clone();
    assert_eq!(error["candidates"]["like"], json!(["blog", "wiki"]));
    assert_eq!(
        error["previews"],
        json!({"blog": ["apps/shop.yaml"], "wiki": ["apps/shop/app.yaml"]})
    );
    repo.refuses(&format!("{ADD} --like nobody"), 2)
        .prints(str![[r#"
ambiguous: there is no workload `nobody`
  help: choose from blog, docs, wiki
"#]]);
    repo.write(".scaffold/config.toml", "[defaults]\nlike = \"wiki\"\n");
    repo.run(ADD).ok().changes(&["create apps/shop/app.yaml"]);
}

#[test]
fn a_declaration_joins_the_file_that_holds_the_others() {
    let repo = with_argo_root("apps");
    repo.write(
        "apps/all.yaml",
        for_each_neighbour(&format!("---\n{}", application("@", REMOTE, "@"))),
    );
    repo.run(ADD).ok().changes(&["modify apps/all.yaml"]);
    repo.run(ADD).ok().changes(&[]);
}

#[test]
fn an_application_set_of_its_own_lists_only_the_chosen_clusters() {
    let repo = with_argo_root("apps");
    repo.files(&for_each_neighbour(&format!("\n== apps/@.yaml\napiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {{name: @, namespace: argocd}}
spec:
  generators: [{{list: {{elements: [{{cluster: east}}, {{cluster: west}}]}}}}]
  template:
    metadata: {{name: '@-{{{{cluster}}}}'}}
    spec:
      project: default
      source: {REMOTE}
      destination: {{name: '{{{{cluster}}}}', namespace: @}}
      syncPolicy: {{syncOptions: [CreateNamespace=true]}}")));
    repo.run(&format!("{ADD} --cluster west"))
        .ok()
        .changes(&["create apps/shop.yaml"]);
    assert_holds(
        &repo,
        "apps/shop.yaml",
        &[
            "kind: ApplicationSet",
            "cluster: west",
            "chart: web",
            "shop-{{cluster}}",
        ],
    );
    assert!(!repo.read("apps/shop.yaml").contains("east"));
}

#[test]
fn a_bare_majority_decides_neither_the_gateway_nor_the_storage_class() {
    for (part, flags, usual, odd) in [
        (route("public"), "--port 80 --host shop", "public", "office"),
        (claim("fast"), "--pvc 1Gi", "fast", "slow"),
    ] {
        let repo = with_plain_neighbours(&part);
        let file = if usual == "fast" { "claim" } else { "route" };
        repo.replace(&format!("stacks/wiki/{file}.yaml"), usual, odd);
        let refusal = repo
            .refuses(&format!("{IMAGE} {flags}"), 2)
            .says(usual)
            .says(odd);
        assert_eq!(
            refusal.json()["error"]["candidates"]["like"],
            json!(["blog", "wiki"])
        );
        repo.run(&format!("{IMAGE} {flags} --like wiki --dry-run"))
            .ok()
            .says(odd)
            .never_says(usual);
    }
}

#[test]
fn a_claim_gets_a_volume_where_the_neighbours_make_theirs_by_hand() {
    let volume = "\n---\napiVersion: v1\nkind: PersistentVolume\nmetadata: {name: @}
spec: {accessModes: [ReadWriteOnce], storageClassName: local, capacity: {storage: 1Gi}, hostPath: {path: /srv/@}}";
    let repo = with_plain_neighbours(&(claim("local, volumeName: @") + volume));
    repo.run(&format!("{IMAGE} --pvc 5Gi --like wiki --dry-run"))
        .ok()
        .says("the PersistentVolume shop is like");
    repo.replace("stacks/docs/claim.yaml", "/srv/docs", "/srv/shop/manuals");
    repo.run(&format!("{IMAGE} --pvc 5Gi --like docs --dry-run"))
        .ok()
        .says("add one, or the PVC stays Pending");
    repo.replace("stacks/docs/claim.yaml", "/srv/shop/manuals", "/srv/docs");
    repo.run(&format!("{IMAGE} --pvc 5Gi")).ok();
    assert_holds(
        &repo,
        "stacks/shop/persistent-volume-claim.yaml",
        &[
            "path: /srv/shop",
            "volumeName: shop",
            "capacity:\n    storage: 5Gi",
        ],
    );
}

#[test]
fn a_component_that_makes_the_claim_comes_with_its_variables_and_only_with_a_claim() {
    let start = || {
        let repo = with_kustomizations(
            "  components: [../../parts/backup]\n  postBuild: {substitute: {APP: @, SIZE: 1Gi}}",
            "a: 1",
        );
        repo.files("\n== parts/backup/kustomization.yaml\napiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nresources: [claim.yaml]
== parts/backup/claim.yaml\napiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: '${APP}'}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: '${SIZE}'}}}");
        repo
    };
    let line = format!("{ADD} --namespace default");
    let repo = start();
    repo.run(&line).ok().prints(str![[r#"
skipped chart web 2.0.0: offline
verified: the root apps applies shop
verified: shop is pinned to 2.0.0
verified: no other workload changes
verified: no new errors
notes: most neighbours also have the component parts/backup (--with backup)
"#]]);
    assert!(
        !["backup", "SIZE"]
            .iter()
            .any(|own| repo.read("live/prod/shop.yaml").contains(own))
    );
    let repo = start();
    repo.run(&format!("{line} --pvc 5Gi")).ok();
    assert_holds(
        &repo,
        "live/prod/shop.yaml",
        &["../../parts/backup", "APP: shop", "SIZE: 5Gi"],
    );
    assert!(!repo.has("stacks/shop/persistent-volume-claim.yaml"));
    let repo = start();
    repo.refuses(&format!("{line} --without nothing"), 2)
        .prints(str![[r#"
ambiguous: --without: the neighbours have no component `nothing`
  help: choose from backup, depends-on
"#]]);
    repo.run(&format!("{line} --pvc 5Gi --without backup")).ok();
    assert!(repo.has("stacks/shop/persistent-volume-claim.yaml"));
}

#[test]
fn what_all_wait_for_is_waited_for() {
    let repo = with_kustomizations("  dependsOn: [{name: flux-system}]", "a: 1");
    let line = format!("{ADD} --namespace default --dry-run");
    repo.run(&line).ok().says("dependsOn");
    repo.run(&format!("{line} --without depends-on"))
        .ok()
        .never_says("dependsOn");
}

#[test]
fn an_image_runs_through_the_chart_of_the_house() {
    let values = "controllers: {@: {containers: {app: {image: {repository: acme/@, tag: 1.0.0}, env: {MODE: live}}}}}, \
        service: {app: {controller: @, ports: {http: {port: 80}}}}, persistence: {data: {existingClaim: @}}, \
        route: {app: {hostnames: [@.example.com], parentRefs: [{name: office, namespace: edge}]}}";
    let repo = with_kustomizations("", values);
    let line = format!("{IMAGE} --namespace default --port 8080");
    repo.run(&format!("{line} --plain --dry-run"))
        .ok()
        .says("kind: Deployment");
    repo.run(&format!("{line} --pvc 1Gi --host shop"))
        .ok()
        .prints(str![[r#"
skipped chart house 3.0.0: offline
skipped image registry.example.com/acme/shop:2.0.0: this run is offline
verified: the root apps applies shop
verified: shop gets all 8 values as they were given
verified: shop is pinned to 3.0.0
verified: no other workload changes
verified: no new errors
notes: the chart's values expose it as shop.example.com, through office
notes: the image runs through house 3.0.0, as the neighbours' do; --plain writes a Deployment
"#]]);
    let lines = [
        "chart: house",
        "repository: registry.example.com/acme/shop",
        "controller: shop",
        "port: 8080",
        "existingClaim: shop-data",
        "shop.example.com",
        "name: office",
    ];
    assert_holds(&repo, "stacks/shop/release.yaml", &lines);
    assert!(!repo.read("stacks/shop/release.yaml").contains("MODE"));
}

#[test]
fn pods_meet_the_level_of_a_namespace_that_is_labelled_like_the_others() {
    let repo = with_plain_neighbours(
        "== stacks/@/namespace.yaml\napiVersion: v1\nkind: Namespace
metadata: {name: @, labels: {pod-security.kubernetes.io/enforce: restricted}}",
    );
    repo.run(IMAGE).ok();
    assert_holds(
        &repo,
        "stacks/shop/namespace.yaml",
        &["enforce: restricted"],
    );
    assert_holds(
        &repo,
        "stacks/shop/deploy.yaml",
        &["runAsNonRoot: true", "RuntimeDefault", "- ALL"],
    );
}

#[test]
fn a_gateway_that_lists_its_namespaces_gets_the_new_one() {
    let repo = with_plain_neighbours(&route("front"));
    repo.write("apps/gateway.yaml", "apiVersion: gateway.networking.k8s.io/v1\nkind: Gateway\nmetadata: {name: front, namespace: edge}
spec:
  gatewayClassName: plain
  listeners:
    - name: web
      port: 80
      protocol: HTTP
      allowedRoutes: {namespaces: {from: Selector, selector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: In, values: [blog, docs, wiki]}]}}}\n");
    repo.run(&format!("{IMAGE} --port 80 --host shop"))
        .ok()
        .prints(str![[r#"
skipped image registry.example.com/acme/shop:2.0.0: this run is offline
verified: the root root applies shop
verified: no other workload changes
verified: no new errors
shared: Gateway edge/front, in apps/gateway.yaml
notes: the hostname is shop.example.com
notes: the route joins the gateway front, as its neighbours' do; --gateway chooses another
notes: this widens permissions: the Gateway front now admits routes from the namespace shop
"#]]);
    assert_holds(&repo, "apps/gateway.yaml", &["[blog, docs, shop, wiki]"]);
}

#[test]
fn a_locked_project_is_never_opened() {
    let repo = with_argo_root("apps");
    let project = |name: &str, spec: &str| {
        format!(
            "apiVersion: argoproj.io/v1alpha1\nkind: AppProject\nmetadata: {{name: {name}, namespace: argocd}}\nspec: {spec}\n"
        )
    };
    repo.replace("root.yaml", "project: default", "project: team")
        .write("apps/default.yaml", project("default", "{sourceRepos: [], destinations: []}"))
        .write("apps/team.yaml", project("team", "{sourceRepos: ['*'], destinations: [{server: '*', namespace: '*'}], clusterResourceWhitelist: [{group: '*', kind: '*'}]}"));
    assert_eq!(
        repo.refuses(ADD, 2).json()["error"]["candidates"]["project"],
        json!(["team"])
    );
}

#[test]
fn a_copy_has_its_cluster_s_patch_and_the_comments_that_tools_read() {
    let repo = with_argo_root("apps");
    let declaration = application("@", &in_git("stacks/@"), "@");
    repo.files(&for_each_neighbour(&format!("\n== apps/@.yaml\n{declaration}== stacks/@/deploy.yaml\n{PODS}
== stacks/@/kustomization.yaml\nresources: [deploy.yaml, job.yaml]
patches: [{{target: {{kind: CronJob, name: @}}, patch: '- {{op: replace, path: /spec/schedule, value: 0 4 * * *}}'}}]
== stacks/@/job.yaml\napiVersion: batch/v1\nkind: CronJob\nmetadata: {{name: @}}
spec:
  # Ask the team of @.
  schedule: 0 1 * * *
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: job
              # renovate: datasource=docker
              image: acme/job:1.0.0 # {{\"$imagepolicy\": \"flux-system:@\"}}")));
    repo.run(&format!("{IMAGE} --with CronJob")).ok();
    let markers = ["# renovate: datasource=docker", "\"flux-system:shop\""];
    assert_holds(
        &repo,
        "stacks/shop/job.yaml",
        &[markers[0], markers[1], "0 4 * * *"],
    );
    assert!(!repo.read("stacks/shop/job.yaml").contains("Ask the team"));
    repo.run("template new web --from blog").ok();
    repo.run("workload cart --template web").ok();
    assert_holds(
        &repo,
        "stacks/cart/job.yaml",
        &[markers[0], "\"flux-system:cart\""],
    );
}

#[test]
fn a_branch_is_accepted_only_where_a_neighbour_follows_one() {
    let line = "workload shop --git-source https://git.example.com/other/shop.git --version main";
    let repo = with_argo_root("apps");
    let source = |revision| {
        format!(
            "{{repoURL: 'https://git.example.com/other/blog.git', path: deploy, targetRevision: {revision}}}"
        )
    };
    repo.git("init").ok();
    repo.git(&format!("remote add origin {GIT_URL}"));
    repo.write(
        "apps/blog.yaml",
        application("blog", &source("v1.0.0"), "blog"),
    );
    repo.refuses(line, 2).prints(str![[r#"
error: --version: `main` does not pin another repository
  help: give a tag or a whole commit id, and not a branch or a range
"#]]);
    repo.write(
        "apps/blog.yaml",
        application("blog", &source("HEAD"), "blog"),
    );
    repo.run(line).ok().prints(str![[r#"
Add shop (https://git.example.com/other/shop.git at main) to root (apps)
  create apps/shop.yaml
Verified
  the root root applies shop
  no other workload changes
  no new errors
Skipped, so not verified
  path . of Application shop: it is in another repository
Note
  it follows main, as its neighbours follow a branch: each push there is deployed with no review here
"#]]);
}

const KEYED_BY_NAME: &str = "controllers: {@: {containers: {app: {image: {repository: acme/@, tag: 1.0.0}}}}}, \
    service: {@: {controller: @, ports: {http: {port: 80}}}}, \
    ingress: {@: {hosts: [{host: @.example.com, paths: [{path: /, service: {identifier: web}}]}]}}";

#[test]
fn a_route_in_values_is_keyed_by_our_name_and_leads_to_our_service() {
    let repo = with_kustomizations("", &KEYED_BY_NAME.replace("service: {@:", "service: {app:"));
    repo.run(&format!(
        "{IMAGE} --namespace default --port 8080 --host shop"
    ))
    .ok();
    let release: serde_json::Value =
        serde_saphyr::from_str(&repo.read("stacks/shop/release.yaml")).unwrap();
    let path = json!({"path": "/", "service": {"identifier": "app"}});
    assert_eq!(
        release["spec"]["values"]["ingress"],
        json!({"shop": {"hosts": [{"host": "shop.example.com", "paths": [path]}]}})
    );
}

#[test]
fn a_version_that_fits_the_image_and_not_the_chart_is_a_question() {
    let repo = with_kustomizations("", KEYED_BY_NAME);
    repo.refuses("bump blog 1.0.1", 2).prints(str![[r#"
error: 1.0.1 is older than the chart 3.0.0, and newer than the image acme/blog:1.0.0
  help: say which is meant: --image blog or --chart house
"#]]);
    repo.run("bump blog 1.0.1 --image blog").ok();
    repo.run("bump blog 3.1.0").ok();
    assert_holds(&repo, "stacks/blog/release.yaml", &["tag: 1.0.1", "3.1.0"]);
}

#[test]
fn a_folder_that_is_named_after_its_workloads_namespace_gives_that_namespace() {
    let repo = with_argo_root("apps/media");
    repo.files(&for_each_neighbour(&format!(
        "\n== apps/media/@.yaml\n{}== stacks/@/deploy.yaml\n{PODS}",
        application("@", &in_git("stacks/@"), "media")
    )));
    for (flags, namespace) in [
        ("--folder apps/media", "media"),
        ("--folder apps/media --namespace shop", "shop"),
    ] {
        let repo = crate::support::Repo::copy_of(&repo.root());
        let line = format!("{IMAGE} {flags}");
        repo.run(&line).ok();
        assert_holds(
            &repo,
            "apps/media/shop.yaml",
            &[&format!("namespace: {namespace}")],
        );
        repo.run(&line).ok().changes(&[]);
    }
}

#[test]
fn a_chosen_folder_that_holds_other_things_is_never_listed_anew() {
    use crate::rules_both::site::{Site, config_map, release, sync};
    let site = Site::empty();
    // Git does not show what the artifact holds, so nothing can be proved of this root.
    site.put(
        "clusters/main/infra.yaml",
        sync("infra", "controllers", "").replace("GitRepository", "OCIRepository"),
    );
    for (folder, name) in [
        ("logging", "loki"),
        ("logging", "vector"),
        ("metrics", "mimir"),
        ("metrics", "alloy"),
    ] {
        site.add(
            &format!("infra/controllers/{folder}/{name}.yaml"),
            release(name, "1.0.0"),
        );
    }
    site.list("infra/controllers", "logging")
        .list("infra/controllers", "metrics");
    site.add("infra/configs/old.yaml", config_map("old", "{}"));
    let list = site.read("infra/controllers/kustomization.yaml");
    site.run(&format!("{ADD} --folder infra/configs --like loki"));
    assert_eq!(site.read("infra/controllers/kustomization.yaml"), list);
}
