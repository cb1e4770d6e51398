use crate::rules_both::site::*;

/// Both clusters have blog and wiki, each as a base that their overlay lists.
pub fn two_clusters() -> Site {
    let site = Site::empty();
    for name in ["blog", "wiki"] {
        let text = release(name, "1.0.0")
            .replace("metadata:\n", &format!("metadata:\n  namespace: {name}\n"));
        site.add(
            &format!("apps/base/{name}/release.yaml"),
            text + "  values:\n    replicas: 1\n",
        )
        .add(&format!("apps/base/{name}/namespace.yaml"), namespace(name));
    }
    for cluster in ["staging", "production"] {
        site.bootstrap(&format!("clusters/{cluster}"))
            .put(
                &format!("clusters/{cluster}/apps.yaml"),
                sync("apps", &format!("apps/{cluster}"), ""),
            )
            .list(&format!("apps/{cluster}"), "../base/wiki")
            .list(&format!("apps/{cluster}"), "../base/blog");
    }
    site
}

/// The version that each cluster has, production first.
fn versions(site: &Site, name: &str) -> Vec<String> {
    let json = site.run("list --format json").ok().json();
    let mut rows: Vec<_> = json["workloads"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|row| row["name"] == name)
        .collect();
    rows.sort_by_key(|row| row["cluster"].to_string());
    rows.iter()
        .map(|row| row["charts"][0]["version"].as_str().unwrap().to_owned())
        .collect()
}

fn built(site: &Site, cluster: &str) -> String {
    site.run(&format!("objects apps/{cluster} --format json"))
        .ok()
        .stdout
}

#[test]
fn a_version_reaches_one_cluster_and_is_then_promoted() {
    let site = two_clusters();
    site.run("bump blog 1.1.0 --root apps/staging").ok();
    assert_eq!(versions(&site, "blog"), ["1.0.0", "1.1.0"]);
    site.run("bump blog 1.2.0 --root apps/staging --format json")
        .ok()
        .changes(&["modify apps/staging/blog-helmrelease-patch.yaml"]);
    site.refuses("bump blog --from apps/staging", 2)
        .says("--root");
    site.run("bump blog --from apps/staging --root apps/production")
        .ok();
    assert_eq!(versions(&site, "blog"), ["1.2.0", "1.2.0"]);
}

#[test]
fn a_value_reaches_one_cluster_or_all() {
    let site = two_clusters();
    site.run("set blog replicas=5 --root apps/production").ok();
    assert!(
        built(&site, "production").contains("replicas: 5")
            && !built(&site, "staging").contains("replicas: 5")
    );
    site.run("set blog replicas=7").ok();
    assert!(
        built(&site, "production").contains("replicas: 7")
            && built(&site, "staging").contains("replicas: 7")
    );
}

#[test]
fn a_second_cluster_reuses_the_base_and_each_is_removed_by_itself() {
    let site = two_clusters();
    let (before, add) = (
        site.tree(),
        "workload shop --chart https://charts.example.com/shop",
    );
    site.run(&format!(
        "{add} --version 1.0.0 --set replicas=1 --root apps/staging"
    ))
    .ok();
    let staged = site.tree();
    site.run(&format!(
        "{add} --version 0.9.0 --set replicas=4 --root apps/production"
    ))
    .ok();
    assert_eq!(versions(&site, "shop"), ["0.9.0", "1.0.0"]);
    assert!(
        built(&site, "production").contains("replicas: 4")
            && !built(&site, "staging").contains("replicas: 4")
    );
    super::assert_removal_restores(&site, &before, "");
    site.run("remove shop --root apps/production").ok();
    assert!(staged == site.tree());
}

const ADD: &str = "workload shop --chart https://charts.example.com/shop --version 1.0.0";

#[test]
fn a_cluster_is_chosen_by_its_short_name_and_listed() {
    let site = two_clusters();
    site.run("bump blog 1.1.0 --root staging").ok();
    site.run("bump blog 1.2.0 --root clusters/production").ok();
    assert_eq!(versions(&site, "blog"), ["1.2.0", "1.1.0"]);
    site.refuses("set blog a=1 --root testing", 2)
        .says("choose from apps/production, apps/staging");
    site.run("list")
        .ok()
        .says("CLUSTER")
        .says("clusters/staging");
}

#[test]
fn a_value_of_the_base_is_unset_for_one_cluster() {
    let site = two_clusters();
    site.run("set blog --unset replicas --root production").ok();
    let count = |cluster| built(&site, cluster).matches("replicas: 1").count();
    assert_eq!([count("production"), count("staging")], [1, 2]);
}

#[test]
fn parts_that_differ_on_a_second_cluster_become_patches() {
    let site = two_clusters();
    let before = site.tree();
    let parts = |host: &str, size: &str| {
        format!("--expose ingress --host {host} --pvc {size} --service 80")
    };
    site.run(&format!(
        "{ADD} --root apps/staging {}",
        parts("a.example.com", "1Gi")
    ))
    .ok();
    let staged = built(&site, "staging");
    site.refuses(&format!("{ADD} --root apps/production --service 81"), 1)
        .says("spec.ports");
    site.run(&format!(
        "{ADD} --root apps/production {}",
        parts("b.example.com", "9Gi")
    ))
    .ok();
    let production = built(&site, "production");
    assert!(production.contains("b.example.com") && production.contains("9Gi"));
    assert!(!production.contains("a.example.com"));
    assert_eq!(staged, built(&site, "staging"));
    super::assert_removal_restores(&site, &before, "");
}

#[test]
fn a_guard_for_one_cluster_leaves_the_base_alone() {
    let site = two_clusters();
    site.add(
        "apps/base/blog/claim.yaml",
        object("v1 PersistentVolumeClaim blog/data", ""),
    );
    let production = built(&site, "production");
    site.run("remove blog --root staging --keep-data")
        .ok()
        .says("first of two steps");
    assert!(built(&site, "staging").contains("prune: disabled"));
    assert_eq!(production, built(&site, "production"));
}

#[test]
fn an_image_differs_on_one_cluster_and_for_one_workload() {
    let site = two_clusters();
    let before = site.tree();
    let image = "registry.example.com/acme/web";
    for (name, root, tag) in [
        ("shop", "staging", 1),
        ("shop", "production", 2),
        ("worker", "staging", 1),
    ] {
        site.run(&format!(
            "workload {name} --image {image}:{tag} --root apps/{root}"
        ))
        .ok();
    }
    site.run("bump shop 3 --root staging").ok();
    let staging = built(&site, "staging");
    assert!(staging.contains("web:3") && staging.contains("web:1"));
    assert!(built(&site, "production").contains("web:2"));
    site.run("remove shop").ok();
    site.run("workload worker --image registry.example.com/acme/web:1 --root apps/production")
        .ok();
    site.run("bump worker 4 --root staging").ok();
    assert!(
        site.read("apps/staging/kustomization.yaml")
            .contains("newTag")
    );
    site.run("remove worker").ok();
    assert!(before == site.tree());
}

#[test]
fn a_template_s_change_reaches_a_base_that_two_clusters_share() {
    let site = two_clusters();
    let file = ".scaffold/templates/web/overlay/settings.yaml.j2";
    site.put(".scaffold/templates/web/template.toml", "")
        .put(file, config_map("shop/settings", "{colour: red}"));
    site.run(&format!("{ADD} --template web --root apps/staging"))
        .ok();
    site.run(&format!(
        "{ADD} --template web --root apps/production --set replicas=4"
    ))
    .ok();
    site.edit(file, "red", "blue").run("template update").ok();
    let production = built(&site, "production");
    assert!(production.contains("colour: blue") && production.contains("replicas: 4"));
    assert!(!built(&site, "staging").contains("replicas: 4"));
    site.run("remove shop --root staging").ok();
    site.edit(file, "blue", "green").run("template update").ok();
    assert!(built(&site, "production").contains("colour: green"));
    site.check().ok().never_says("template-drift");
}

#[test]
fn a_patch_that_would_take_over_a_new_release_is_named() {
    let site = two_clusters();
    let patch = object(
        "helm.toolkit.fluxcd.io/v2 HelmRelease blog",
        "spec: {chart: {spec: {version: 2.0.0}}}",
    );
    site.put("apps/staging/blog.yaml", patch).append(
        "apps/staging/kustomization.yaml",
        "patches: [{path: blog.yaml, target: {kind: HelmRelease}}]",
    );
    site.refuses(&format!("{ADD} --root apps/staging"), 1)
        .says("a patch in apps/staging/blog.yaml");
}

#[test]
fn a_bare_chart_name_takes_the_repository_that_others_have_it_from() {
    let site = two_clusters();
    site.edit(
        "apps/base/wiki/release.yaml",
        "charts.example.com",
        "other.example.com",
    )
    .edit("apps/base/wiki/release.yaml", "chart: web", "chart: wiki");
    site.run("workload shop --chart wiki --version 1.0.0 --root apps/staging --dry-run")
        .ok()
        .says("other.example.com");
}
