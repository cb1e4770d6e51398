use snapbox::str;

use crate::graph::{rows, workloads};
use crate::rules_both::site::*;
use crate::support::CHART;

const CONFIG: &str = ".scaffold/config.toml";
const LINES: &str = "[[root]]\npath = \"services\"\nengine = \"argocd\"\neach-folder = true";

fn with_wrapper_folders() -> Site {
    let site = Site::empty();
    for name in ["blog", "wiki"] {
        let dependency =
            format!("{{name: {name}, version: 1.0.0, repository: 'https://charts.example.com'}}");
        site.put(
            &format!("services/{name}/Chart.yaml"),
            format!("name: {name}\ndependencies: [{dependency}]\n"),
        );
    }
    site
}

#[test]
fn a_root_in_terraform_is_an_error_whose_help_is_the_config_that_mends_it() {
    let site = with_wrapper_folders();
    site.run("check").exits(2).says(LINES);
    site.put("infra/argo.tf", "resource \"argocd_application_set\" \"all\" {\n  repo_url = var.url\n  directory { path = \"services/*\" }\n}\n");
    let run = site.finds(&["error unread-root"]);
    let finding = &run.json()["findings"][0];
    assert_eq!(finding["path"], "infra/argo.tf");
    let (_, lines) = finding["help"].as_str().unwrap().split_once(":\n").unwrap();
    assert_eq!(lines, LINES);
    site.put(CONFIG, lines).is_clean();
    assert_eq!(workloads(&site), ["blog", "wiki"]);
    site.edit("services/blog/Chart.yaml", "1.0.0", "1.x")
        .finds(&["error unpinned-chart"]);
}

#[test]
fn terragrunt_units_for_each_app_are_one_unread_root() {
    let site = with_wrapper_folders();
    for name in ["blog", "wiki"] {
        let unit = format!(
            "inputs = {{\n  repo_url = local.url\n  target_revision = \"main\"\n  path = \"services/{name}\"\n}}\n"
        );
        site.put(&format!("units/{name}/terragrunt.hcl"), &unit);
    }
    site.finds(&["error unread-root"])
        .says("services/blog")
        .says("services/wiki");
}

#[test]
fn the_flag_does_what_the_config_does() {
    let site = with_wrapper_folders();
    assert_eq!(
        rows(
            &site,
            "list --root services",
            "workloads",
            &["name", "root"]
        ),
        ["blog services", "wiki services"]
    );
    site.finds_with("--root services", &[]);
    site.run("check --root service").exits(2).prints(str![[r#"
error: --root: service is not a folder of the repository
  help: give a path from the repository's root
"#]]);
    let run = site
        .run(&format!(
            "workload shop {CHART} --root services --format json"
        ))
        .ok();
    run.changes(&["create services/shop/Chart.yaml"]).prints(str![[r#"
skipped chart web 1.2.3: offline
skipped that the workload gets deployed: its root is declared outside git, so it only follows its neighbours
verified: shop is pinned to 1.2.3
verified: no other workload changes
verified: no new errors
"#]]);
}

#[test]
fn applications_that_no_root_applies_are_read_and_the_config_is_suggested() {
    let site = Site::argo();
    site.remove("bootstrap");
    site.is_clean().says(r#"[[root]]\npath = \"apps\""#);
    site.put(CONFIG, "[[root]]\npath = \"apps\"\n")
        .is_clean()
        .never_says("[[root]]");
    assert_eq!(workloads(&site), ["shop"]);
    site.put("apps/blog.yaml", application("blog", &chart("1.2.3")));
    site.list("apps", "gone.yaml")
        .finds(&["error missing-reference"]);
}

#[test]
fn a_flux_root_outside_git_may_apply_each_folder() {
    let site = Site::empty();
    site.add("teams/red/a.yaml", service("default/a"))
        .list("teams/blue", "gone.yaml");
    site.put(
        CONFIG,
        "[[root]]\npath = \"teams\"\nengine = \"flux\"\neach-folder = true\n",
    );
    site.finds(&["error missing-reference"]).prints(str![[r#"
error missing-reference teams/blue/kustomization.yaml:2
  teams/blue/gone.yaml does not exist
  help: create it, or correct or remove the reference
"#]]);
}

#[test]
fn a_wrong_root_in_the_config_is_named_with_its_line() {
    let site = Site::argo();
    for (text, message) in [
        (
            "[[root]]\npath = \"gone\"",
            "config.toml:2: `gone` is not a folder",
        ),
        (
            "[[root]]\npath = \"apps\"\nengine = \"fleet\"",
            "config.toml:3",
        ),
        (
            "[[root]]\npath = \"apps\"\nvalues = [\"../x.yaml\"]",
            "config.toml:3: `../x.yaml` is not a file",
        ),
        ("[[root]]\npath = \"apps\"\neach = true", "each"),
        ("[[artifact]]\npath = \"apps\"", "url"),
    ] {
        site.put(CONFIG, text).run("check").exits(2).says(message);
    }
}

#[test]
fn a_workload_is_refused_where_nothing_would_deploy_it() {
    let site = Site::argo();
    site.add("apps/blog.yaml", application("blog", &here("stacks/blog")))
        .add("stacks/blog/a.yaml", service("a"));
    site.refuses(&format!("workload web {CHART} --root stacks"), 1)
        .prints(str![[r#"
error: stacks is not a root, and no neighbour shows how such a workload would be applied there
  help: leave out --folder and --root, or choose a folder in apps
"#]]);
    site.put(
        "stacks/left/application.yaml",
        application("left", &chart("1.2.3")),
    );
    site.refuses(&format!("workload web {CHART} --root stacks"), 1)
        .prints(str![[r#"
error: stacks is not a root: another applies the workloads in it, one by one
  help: leave out --root, or follow a neighbour with --like WORKLOAD
"#]]);
    site.put("loose/blog/service.yaml", service("blog"));
    site.refuses(&format!("workload web {CHART} --root loose"), 1).prints(str![[r#"
error: the root of loose cannot be read, and the files in that folder are not of the kind that scaffold would write
  help: add the workload by hand, or describe the root with `[[root]]` in the config
"#]]);
}

#[test]
fn jsonnet_that_declares_applications_is_an_unread_root() {
    let site = Site::argo();
    site.remove("apps").write(
        "apps/main.jsonnet",
        "{apiVersion: 'argoproj.io/v1alpha1', spec: {source: {repoURL: url}}}",
    );
    site.finds(&["warning unread-root"]).says("Jsonnet");
}
