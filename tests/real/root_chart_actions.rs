//! A new template of a root chart that serves several clusters, rendered by the real `helm`.

use crate::support::{GIT_URL, Repo};

const ADD: &str =
    "scaffold workload shop --chart https://charts.example.com/shop --version 1.0.0 --cluster all";

const APPLICATION: &str = r#"apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: NAME
  namespace: argocd
spec:
  project: default
  destination:
    name: {{ .Values.env | default "in-cluster" }}
    namespace: NAME
  source:
    repoURL: ORIGIN
    path: apps/NAME
    targetRevision: {{ .Values.revision | quote }}
    helm:
      valueFiles:
        - values.yaml
        - "values-{{ .Values.env }}.yaml"
"#;

/// The chart `fleet` has values for dev and prod, and a template for each of two wrapper charts.
fn fleet(application: &str) -> Repo {
    let repo = Repo::empty();
    repo.git("init");
    repo.git(&format!("remote add origin {GIT_URL}"));
    repo.files(
        "== fleet/Chart.yaml\n{apiVersion: v2, name: fleet, version: 1.0.0}
== fleet/values.yaml\n{env: '', revision: main}
== fleet/values-dev.yaml\n{env: dev}
== fleet/values-prod.yaml\n{env: prod, revision: stable}",
    );
    for name in ["blog", "wiki"] {
        let template = application.replace("NAME", name).replace("ORIGIN", GIT_URL);
        let dependency =
            format!("{{name: {name}, version: 1.0.0, repository: 'https://charts.example.com'}}");
        repo.write(&format!("fleet/templates/{name}.yaml"), template)
            .write(
                &format!("apps/{name}/Chart.yaml"),
                format!(
                    "{{apiVersion: v2, name: {name}, version: 1.0.0, dependencies: [{dependency}]}}"
                ),
            );
        for file in ["values", "values-dev", "values-prod"] {
            repo.write(
                &format!("apps/{name}/{file}.yaml"),
                format!("{name}: {{}}\n"),
            );
        }
    }
    repo
}

fn with_both_roots(repo: Repo) -> Repo {
    let root = |env| {
        format!(
            "[[root]]\npath = 'fleet'\nengine = 'argocd'\nvalues = ['fleet/values-{env}.yaml']\n"
        )
    };
    repo.write(".scaffold/config.toml", root("dev") + &root("prod"));
    repo
}

#[track_caller]
fn assert_prod_has_its_own(repo: &Repo) {
    repo.real(
        "helm template fleet --values fleet/values-prod.yaml --show-only templates/shop.yaml",
    )
    .ok()
    .says("name: prod")
    .says("targetRevision: \"stable\"")
    .says("values-prod.yaml");
    let files: Vec<String> = repo
        .tree()
        .into_keys()
        .filter(|path| path.starts_with("apps/shop/values"))
        .collect();
    assert_eq!(
        files,
        ["values-dev", "values-prod", "values"].map(|file| format!("apps/shop/{file}.yaml"))
    );
}

#[test]
fn each_cluster_keeps_its_own_destination_revision_and_values() {
    let repo = with_both_roots(fleet(APPLICATION));
    let before = repo.tree();
    let run = repo.real(ADD).ok();
    assert!(!run.stdout.contains("one value for every cluster"));
    assert_prod_has_its_own(&repo);
    repo.real("scaffold check").ok();
    repo.real(ADD).ok().says("Nothing changed");
    repo.real("scaffold remove shop --cluster all --delete-data --force")
        .ok();
    assert!(before == repo.tree());
}

#[test]
fn they_do_so_when_no_root_names_the_chart_s_values() {
    let repo = fleet(APPLICATION);
    repo.real(ADD).ok().says("on dev, prod");
    assert_prod_has_its_own(&repo);
}

#[test]
fn a_template_that_was_saved_on_windows_teaches_the_same() {
    let repo = with_both_roots(fleet(&APPLICATION.replace('\n', "\r\n")));
    repo.real(ADD).ok();
    assert_prod_has_its_own(&repo);
}

#[test]
fn an_action_comes_with_the_variable_that_it_needs() {
    let with_variable = APPLICATION.replace(".Values.revision", "$revision");
    let template = format!("{{{{- $revision := .Values.revision }}}}\n{with_variable}");
    let repo = with_both_roots(fleet(&template));
    repo.real(ADD).ok();
    repo.real(
        "helm template fleet --values fleet/values-prod.yaml --show-only templates/shop.yaml",
    )
    .ok()
    .says("targetRevision: \"stable\"");
}

#[test]
fn the_revision_of_another_repository_stays_as_it_was_given() {
    let repo = with_both_roots(fleet(
        &APPLICATION.replace("| quote", "| replace \"main\" \"v1.0.0\""),
    ));
    repo.real("scaffold workload shop --git-source https://git.example.com/other/shop.git --git-path deploy --version v1.0.0 --cluster all")
        .ok();
    let template = repo.read("fleet/templates/shop.yaml");
    assert!(
        template.contains("targetRevision: v1.0.0") && template.contains("name: {{ .Values.env"),
        "{template}"
    );
}

#[test]
fn the_first_folder_under_a_chart_that_is_declared_outside_git_gets_the_real_url() {
    let (application, _) = APPLICATION.split_once("    repoURL").unwrap();
    let remote_chart = "repoURL: https://charts.example.com\n    chart: NAME";
    let application = format!("{application}    {remote_chart}\n    targetRevision: 1.0.0\n");
    let repo = with_both_roots(fleet(&application));
    repo.real("scaffold workload shop --image registry.example.com/shop:1.0.0 --cluster all")
        .ok();
    let template = repo.read("fleet/templates/shop.yaml");
    assert!(
        template.contains(&format!("repoURL: {GIT_URL}")),
        "{template}"
    );
}

#[test]
fn a_switch_in_camel_case_is_not_shared_and_is_on_only_for_the_chosen_cluster() {
    let repo = fleet(APPLICATION);
    for (name, key) in [("blog", "blogSite"), ("wiki", "wikiSite")] {
        let template = repo.read(&format!("fleet/templates/{name}.yaml"));
        let whole = format!("{name}-site");
        repo.remove(&format!("fleet/templates/{name}.yaml")).write(
            &format!("fleet/templates/{whole}.yaml"),
            format!(
                "{{{{- if .Values.{key}.enabled }}}}\n{}{{{{- end }}}}\n",
                template.replace(name, &whole)
            ),
        );
        for file in ["Chart", "values", "values-dev", "values-prod"] {
            let old = format!("apps/{name}/{file}.yaml");
            repo.write(&format!("apps/{whole}/{file}.yaml"), repo.read(&old))
                .remove(&old);
        }
    }
    let switches = "blogSite:\n  enabled: true\nwikiSite:\n  enabled: true\n";
    for (file, env) in [
        ("values", "''"),
        ("values-dev", "dev"),
        ("values-prod", "prod"),
    ] {
        repo.write(
            &format!("fleet/{file}.yaml"),
            format!("env: {env}\nrevision: main\n{switches}"),
        );
    }
    let repo = with_both_roots(repo);
    repo.real(&ADD.replace("--cluster all", "--cluster dev"))
        .ok();
    assert!(!repo.read("fleet/templates/shop.yaml").contains("Site"));
    let render = |env| {
        repo.real(&format!(
            "helm template fleet --values fleet/values-{env}.yaml"
        ))
        .ok()
    };
    render("dev").says("name: shop");
    render("prod").never_says("name: shop");
}

#[test]
fn a_version_in_the_root_s_values_is_read_from_there() {
    let (head, _) = APPLICATION.split_once("    repoURL").unwrap();
    let repo = fleet(&format!(
        "{head}    repoURL: https://charts.example.com\n    chart: NAME\n    targetRevision: {{{{ .Values.NAME.version }}}}\n"
    ));
    let versions = "blog:\n  version: 0.1.0\nwiki:\n  version: 0.2.0\n";
    repo.write("fleet/values.yaml", format!("env: ''\n{versions}"));
    let repo = with_both_roots(repo);
    repo.real(ADD).ok();
    assert!(
        repo.read("fleet/templates/shop.yaml")
            .contains("{{ .Values.shop.version }}")
    );
    assert!(
        repo.read("fleet/values.yaml")
            .contains("shop:\n  version: 1.0.0")
    );
}
