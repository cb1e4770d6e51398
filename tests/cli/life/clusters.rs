use crate::rules_both::site::*;

/// Both clusters have blog and wiki, each as a base that their overlay lists.
fn two_clusters() -> Site {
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
