//! ApplicationSets and root charts that make a workload of a folder or of a few values.

use snapbox::str;

use super::{
    ADD, IMAGE, PODS, application, assert_holds, for_each_neighbour, in_git, with_argo_root,
};
use crate::support::GIT_URL;

fn set(name: &str, generator: &str, label: &str, spec: &str) -> String {
    format!(
        "apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {{name: {name}, namespace: argocd}}
spec:
  generators:
{generator}
  template:
    metadata: {{name: '{label}'}}
    spec:
      project: default
      syncPolicy: {{syncOptions: [CreateNamespace=true]}}
      {spec}\n"
    )
}

fn folders(lines: &str) -> String {
    format!(
        "    - git:\n        repoURL: '{GIT_URL}'\n        revision: main\n        directories:\n{lines}"
    )
}

#[test]
fn a_generator_of_another_cluster_is_told_to_leave_the_folder_out() {
    let repo = with_argo_root("sets");
    let spec = |cluster| {
        let source = in_git("{{path}}");
        format!(
            "source: {source}\n      destination: {{name: {cluster}, namespace: '{{{{path.basename}}}}'}}"
        )
    };
    let left_out = for_each_neighbour("          - {path: stacks/@, exclude: true}\n");
    let east = folders(&format!("          - path: 'stacks/*'\n{left_out}"));
    let west = folders(&for_each_neighbour("          - path: stacks/@\n"));
    repo.write(
        "sets/east.yaml",
        set("east", &east, "east-{{path.basename}}", &spec("east")),
    )
    .write(
        "sets/west.yaml",
        set("west", &west, "west-{{path.basename}}", &spec("west")),
    )
    .write("stacks/mail/deploy.yaml", PODS.replace('@', "mail"))
    .files(&for_each_neighbour(&format!(
        "\n== stacks/@/deploy.yaml\n{PODS}"
    )));
    repo.run(&format!("{IMAGE} --cluster west --like blog"))
        .ok();
    assert_holds(&repo, "sets/west.yaml", &["path: stacks/shop"]);
    assert_holds(&repo, "sets/east.yaml", &["stacks/shop"]);
    repo.run("list --cluster east").ok().never_says("shop");
}

#[test]
fn a_chart_that_all_share_gets_one_more_folder_of_values() {
    let repo = with_argo_root("sets");
    let spec = format!(
        "source: {{repoURL: '{GIT_URL}', targetRevision: main, path: charts/house, helm: {{valueFiles: ['/{{{{path}}}}/values.yaml']}}}}
      destination: {{name: in-cluster, namespace: '{{{{path[1]}}}}'}}"
    );
    let all = folders("          - path: 'teams/*/*'");
    repo.write(
        "sets/all.yaml",
        set("all", &all, "{{path[1]}}-{{path.basename}}", &spec),
    )
    .write(
        "charts/house/Chart.yaml",
        "apiVersion: v2\nname: house\nversion: 1.0.0\n",
    )
    .files(&for_each_neighbour(
        "\n== teams/sales/@/values.yaml\nreplicas: 1",
    ));
    repo.run(
        "workload shop --namespace sales --chart ./charts/house --set replicas=3 --format json",
    )
    .ok()
    .changes(&["create teams/sales/shop/values.yaml"]);
}

#[test]
fn every_environment_that_one_generator_makes_gets_its_overlay() {
    let repo = with_argo_root("sets");
    let generator = format!(
        "    - matrix:\n        generators:\n          - git: {{repoURL: '{GIT_URL}', revision: main, directories: [{{path: 'stacks/*'}}]}}
          - list: {{elements: [{{env: dev}}, {{env: prod}}]}}"
    );
    let spec = format!(
        "source: {}\n      destination: {{name: in-cluster, namespace: 'web-{{{{env}}}}'}}",
        in_git("{{path}}/{{env}}")
    );
    repo.write(
        "sets/all.yaml",
        set("all", &generator, "{{path.basename}}-{{env}}", &spec),
    );
    repo.files(&for_each_neighbour(&format!(
        "\n== stacks/@/base/deploy.yaml\n{PODS}\n== stacks/@/base/kustomization.yaml\nresources: [deploy.yaml]
== stacks/@/dev/kustomization.yaml\nnamespace: web-dev\nresources: [../base]
== stacks/@/prod/kustomization.yaml\nnamespace: web-prod\nresources: [../base]"
    )));
    repo.run(&format!("{IMAGE} --namespace web-dev")).ok();
    assert_holds(
        &repo,
        "stacks/shop/prod/kustomization.yaml",
        &["namespace: web-prod"],
    );
    assert_holds(
        &repo,
        "stacks/shop/dev/kustomization.yaml",
        &["namespace: web-dev"],
    );
}

#[test]
fn environments_that_are_declared_apart_are_a_question() {
    let repo = with_argo_root("apps");
    for environment in ["dev", "prod"] {
        let source = in_git(&format!("stacks/@/{environment}"));
        let declaration = application(&format!("@-{environment}"), &source, environment);
        repo.files(&for_each_neighbour(&format!(
            "\n== apps/@-{environment}.yaml\n{declaration}== stacks/@/base/deploy.yaml\n{PODS}
== stacks/@/base/kustomization.yaml\nresources: [deploy.yaml]\n== stacks/@/{environment}/kustomization.yaml\nresources: [../base]"
        )));
    }
    repo.refuses(IMAGE, 2).prints(str![[r#"
ambiguous: the neighbours are laid out in several ways:
  like blog (project default, does not prune)
    apps/
      shop-dev.yaml
    stacks/shop/base/
      kustomization.yaml
    stacks/shop/dev/
      kustomization.yaml
  like blog-prod (project default, does not prune)
    apps/
      shop-prod.yaml
    stacks/shop/base/
      kustomization.yaml
    stacks/shop/prod/
      kustomization.yaml
  help: follow one with --like WORKLOAD; `like` under [defaults] in the config answers for good
"#]]);
}

#[test]
fn a_neighbour_is_known_by_its_folder_where_its_release_has_another_name() {
    let repo = with_argo_root("apps");
    let declaration = application("@", &in_git("stacks/@"), "@");
    repo.files(&for_each_neighbour(&format!(
        "\n== apps/@.yaml\n{declaration}== stacks/@/kustomization.yaml
helmCharts: [{{name: web, repo: 'https://charts.example.com', version: 1.0.0, releaseName: frontend}}]"
    )));
    repo.run(ADD).ok().changes(&[
        "create apps/shop.yaml",
        "create stacks/shop/kustomization.yaml",
    ]);
}

#[test]
fn a_template_that_names_the_chart_gets_its_folder_and_says_where_the_values_go() {
    let repo = with_argo_root("sets");
    let files = format!(
        "    - git: {{repoURL: '{GIT_URL}', revision: main, files: [{{path: 'stacks/*/app.json'}}]}}"
    );
    let spec = format!(
        "destination: {{server: 'https://kubernetes.default.svc', namespace: '{{{{name}}}}'}}
      sources:
        - {{repoURL: '{{{{url}}}}', chart: '{{{{chart}}}}', targetRevision: '{{{{version}}}}', helm: {{valueFiles: ['$other/{{{{name}}}}.yaml']}}}}
        - {{repoURL: 'https://git.example.com/acme/values.git', targetRevision: main, ref: other}}
        - {}",
        in_git("stacks/{{name}}/extras")
    );
    repo.write("sets/all.yaml", set("all", &files, "{{name}}", &spec))
        .files(&for_each_neighbour(
            "\n== stacks/@/app.json\n{\"name\": \"@\", \"url\": \"https://charts.example.com\", \"chart\": \"@\", \"version\": \"1.0.0\"}
== stacks/@/extras/settings.yaml\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: @}",
        ));
    super::add_with_values(&repo, "")
        .changes(&[
            "create stacks/shop/app.json",
            "create stacks/shop/extras/.gitkeep",
        ])
        .says("put them into the file $other/shop.yaml");
    repo.write("stacks/wiki/extras/.gitkeep", "");
    repo.run("remove shop --delete-data --format json")
        .ok()
        .changes(&[
            "delete stacks/shop/app.json",
            "delete stacks/shop/extras/.gitkeep",
        ]);
}
