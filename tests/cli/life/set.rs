use crate::rules_both::site::*;
use crate::support::{CHART, Repo};

#[test]
fn a_value_changes_where_it_is_written_and_no_other_byte_does() {
    for engine in ["argocd", "flux"] {
        let repo = Repo::started(engine);
        repo.write(
            "../values.yaml",
            "replicas: 2 # enough\nimage:\n  tag: 'v1'\nhosts:\n  - a.example.com\n",
        );
        repo.run(&format!("workload shop {CHART} --values ../values.yaml"))
            .ok();
        let before = repo.tree();
        repo.refuses("workload shop --amend --set replicas=3", 1)
            .says("scaffold set shop replicas=");
        repo.run("set shop replicas=3 image.tag=v2 hosts[0]=b.example.com")
            .ok();
        for (path, bytes) in &before {
            let expected = String::from_utf8_lossy(bytes)
                .replace("replicas: 2", "replicas: 3")
                .replace("'v1'", "'v2'")
                .replace("a.example", "b.example");
            assert_eq!(repo.read(path), expected);
        }
        repo.run("set shop replicas=3").ok().says("Nothing changed");
        repo.run("set shop new.deep=true --set-string code=007")
            .ok();
        repo.run(
            "set shop --unset new.deep --unset code replicas=2 image.tag=v1 hosts[0]=a.example.com",
        )
        .ok();
        assert!(before == repo.tree());
    }
}

#[test]
fn values_in_a_block_string_stay_one() {
    let site = Site::argo();
    let source = "\n    - repoURL: registry.example.com/charts\n      chart: web\n      targetRevision: 1.2.3\n      helm:\n        values: |\n          # two\n          replicas: 2";
    site.put(
        "apps/shop.yaml",
        application("shop", "").replace(" []", source),
    );
    site.run("set shop replicas=3 a.b=c").ok();
    let text = site.read("apps/shop.yaml");
    assert!(
        text.ends_with(
            "values: |\n          # two\n          replicas: 3\n          a:\n            b: c\n"
        ),
        "{text}"
    );
}

#[test]
fn what_would_not_take_effect_is_refused() {
    let site = Site::argo();
    site.refuses("set shop a=1", 2).says("no chart");
    site.shop_sources(&chart("1.2.3, helm: {parameters: [{name: a, value: '2'}]}"));
    site.refuses("set shop a=1", 1)
        .says("would not take effect");
    site.refuses("set shop a", 2).says("KEY=VALUE");
}

#[test]
fn a_list_is_begun_and_extended_but_never_given_a_gap() {
    let repo = Repo::started("flux");
    repo.run(&format!("workload shop {CHART}")).ok();
    repo.run("set shop ingress.hosts[0].name=a ingress.hosts[1].name=b")
        .ok();
    let text = repo.read("workloads/shop/helm-release.yaml");
    assert!(
        text.contains("hosts:\n        - name: a\n        - name: b\n"),
        "{text}"
    );
    repo.refuses("set shop ingress.hosts[5].name=c", 1)
        .says("gap");
}

#[test]
fn a_key_of_a_wrapper_chart_may_have_the_dependency_s_name_or_not() {
    let site = Site::argo();
    let dependency = "{name: web, version: 1.0.0, repository: 'https://charts.example.com'}";
    site.remove("shop")
        .write(
            "shop/Chart.yaml",
            format!("apiVersion: v2\nname: shop\nversion: 1.0.0\ndependencies: [{dependency}]\n"),
        )
        .write("shop/values.yaml", "web:\n  a: 1\n");
    site.run("set shop web.a=2 b=3").ok();
    assert_eq!(site.read("shop/values.yaml"), "web:\n  a: 2\n  b: 3\n");
}
