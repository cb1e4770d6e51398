//! One marker secret in each place that is read. No output and no written file may hold it.

use crate::secrets::stand_in;
use crate::support::{CHART, Repo, Run, files_under};

const MARKER: &str = "hunter2Marker";
const SECRET: &str = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\n";
const FORMATS: [&str; 4] = ["human", "json", "github", "sarif"];

/// Overlays of the workload `shop`, in which `@@` is the marker. Each has a fault, so that something is said.
fn overlays() -> Vec<String> {
    let listed = |text: &str| format!("resources: [s.yaml]\n== s.yaml\n{text}");
    let generator = |text: &str| format!("secretGenerator:\n  - name: g\n    {text}");
    vec![
        listed(&format!("{SECRET}stringData: {{p: @@}}")),
        listed(&format!("{SECRET}stringdata: {{p: @@}}")),
        listed(&format!("{SECRET}stringData: [p=@@]")),
        listed(&format!("{SECRET}stringData:\n  p:@@")),
        listed(&format!("{SECRET}spec: {{data: {{p: @@}}}}")),
        listed(&format!("{SECRET}stringData:\n  p: \"@@\n")),
        listed(&format!("{SECRET}stringData:\n  p: a${{@@}}b\n  password: @@${{X}}")),
        listed("apiVersion: v1\nkind: Pod\nmetadata: {name: p}\nspec: {containers: [{env: [{name: API_TOKEN, value: @@}]}]}"),
        listed("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: p}\ndata: {url: 'postgres://u:@@@db/x'}"),
        generator("literals: [p=@@]"),
        generator("literals: p=@@"),
        generator("literal: [p=@@]\n    behavior: merge"),
        generator("envs: [p=@@]"),
        generator("envs: [k.env]\n== k.env\nKEY=\"-----BEGIN KEY-----\n@@AAAB==\n-----END KEY-----\""),
        generator("files: [k.txt]\n== k.txt\n@@"),
        "resources:\n  - git::https://u:@@@git.example.com/a//b\n  - https://git.example.com/x.yaml?private_token=@@".into(),
        "patches:\n  - patch: |\n      kind: Secret\n      metadata: {name: gone}\n      stringData: {p: @@}".into(),
        "helmCharts:\n  - {name: web, repo: 'https://u:a/@@@charts.example.com', valuesInline: {password: @@}}".into(),
    ]
}

#[track_caller]
fn assert_no_trace(repo: &Repo, line: &str, formats: &[&str]) {
    let before = files_under(&repo.sandbox);
    for format in formats {
        repo.run(&format!(
            "{} -v --format {format}",
            line.replace("@@", MARKER)
        ))
        .never_says(MARKER);
    }
    assert_no_new_trace(repo, &before);
}

#[track_caller]
fn assert_no_new_trace(repo: &Repo, before: &std::collections::BTreeMap<String, Vec<u8>>) {
    let holds = |bytes: &Vec<u8>| String::from_utf8_lossy(bytes).contains(MARKER);
    for (path, bytes) in files_under(&repo.sandbox) {
        assert!(
            !holds(&bytes) || before.get(&path).is_some_and(holds),
            "{path}"
        );
    }
}

#[test]
fn no_file_of_the_repository_gives_its_secret_away() {
    for (engine, folder) in [("argocd", "workloads/shop"), ("flux", "workloads/shop")] {
        for overlay in overlays() {
            let repo = Repo::started(engine);
            repo.run(&format!("workload shop {CHART} --pvc 1Gi")).ok();
            repo.commit();
            if engine == "flux" {
                let declaration = repo
                    .tree()
                    .into_keys()
                    .find(|path| path.starts_with("workloads/apps/shop"))
                    .unwrap();
                repo.replace(
                    &declaration,
                    "spec:\n",
                    "spec:\n  postBuild: {substitute: {A: b}}\n",
                );
            }
            let files = format!("\n== kustomization.yaml\n{overlay}").replace("@@", MARKER);
            repo.files(&files.replace("\n== ", &format!("\n== {folder}/")));
            assert!(
                !repo.check().json()["findings"]
                    .as_array()
                    .unwrap()
                    .is_empty(),
                "{overlay}"
            );
            assert_no_trace(&repo, "check", &FORMATS);
            assert_no_trace(&repo, "check --base HEAD", &["human"]);
            assert_no_trace(&repo, "list", &["json"]);
            assert_no_trace(&repo, &format!("objects {folder}"), &["human"]);
            assert_no_trace(
                &repo,
                "workload shop --amend --service 80 --dry-run",
                &["human", "json", "markdown"],
            );
        }
    }
}

#[test]
fn no_argument_or_given_file_gives_its_secret_away() {
    let repo = Repo::started("argocd");
    repo.run(&format!("workload wiki {CHART}")).ok();
    let values =
        "auth: {password: &p @@}\ncopy: *p\nconfig: |\n  token = @@\ndb: postgres://u:@@@db/x\n";
    let others = [
        "passwords: [@@]",
        "token: {value: @@}",
        "args: [--token, @@]",
        "db: Server=db;Password=@@;",
        "db: u:@@@tcp(db:3306)/x",
    ];
    for other in others {
        repo.write("../v.yaml", other.replace("@@", MARKER));
        assert_no_trace(
            &repo,
            &format!("workload shop {CHART} --dry-run --values ../v.yaml"),
            &["human"],
        );
    }
    repo.write("../v.yaml", "apiKey: |\n  abc123\nreplicas: 2\n");
    repo.run(&format!(
        "workload shop {CHART} --dry-run --values ../v.yaml"
    ))
    .says("replicas: 2");
    repo.write("../v.yaml", values.replace("@@", MARKER));
    repo.write("../a.yaml", format!("set: {{apiKey: {MARKER}}}\n"));
    for line in [
        "secret wiki PASSWORD=@@",
        "secret wiki @@",
        "secret PASSWORD=@@",
        "secret wiki --secret P @@",
        "secret wiki --secret P=@@",
        "check --password=@@",
        "workload shop --chart https://u:@@@charts.example.com/web --version 1.2.3",
        "workload shop --chart web --chart-repo https://charts.example.com?token=@@ --version 1.2.3",
        "workload shop CHART --template https://u:@@@git.example.com/t.git",
        "workload shop CHART --git-url ssh://u:@@@git.example.com/t.git",
        "workload shop CHART --dry-run --set auth.password=@@",
        "workload shop CHART --dry-run --values ../v.yaml",
        "workload shop CHART --dry-run --answers ../a.yaml",
        "workload wiki --amend --dry-run --values ../v.yaml",
    ] {
        assert_no_trace(
            &repo,
            &line.replace("CHART", CHART),
            &["human", "json", "markdown"],
        );
    }
}

#[test]
fn the_login_of_a_git_remote_is_never_written() {
    for (login, kept) in [
        ("https://u:@@@", "https://"),
        ("https://u:a/@@@", "https://"),
        ("https://u:a#@@@", "https://"),
        ("https://u:12/@@@", "https://"),
        ("ssh://u:@@@", "ssh://u@"),
    ] {
        let repo = Repo::empty();
        let url = format!(
            "{}git.example.com/acme/cluster.git",
            login.replace("@@", MARKER)
        );
        repo.commit().git(&format!("remote add origin '{url}'"));
        assert_no_trace(&repo, "init", &["human"]);
        assert!(repo.read("bootstrap/workloads-app.yaml").contains(&format!(
            "repoURL: {kept}git.example.com/acme/cluster.git\n"
        )));
    }
}

#[test]
fn what_helm_repeats_is_neither_shown_nor_cached() {
    let render = format!(
        "printf -- '---\\n# Source: c/templates/a.yaml\\nkind: ConfigMap\\napiVersion: v1\\nmetadata: {{name: a}}\\ndata: {{a: {MARKER}}}\\n'"
    );
    let complain = format!("echo 'Error: at <{MARKER}>: wrong type' >&2; exit 1");
    for (script, code) in [(render, 0), (complain, 1)] {
        let repo = Repo::started("argocd");
        repo.run(&format!("workload shop {CHART} --pvc 1Gi")).ok();
        repo.remove("workloads/shop").files(&format!(
            "== workloads/shop/Chart.yaml\napiVersion: v2\nname: c\nversion: 1.0.0
== workloads/shop/values.yaml\npassword: {MARKER}
== workloads/shop/templates/a.yaml\n{{{{ .Values.password }}}}"
        ));
        stand_in(
            &repo,
            "helm",
            &format!("[ \"$1\" = version ] && exit 0\n{script}"),
        );
        let before = files_under(&repo.sandbox);
        for format in FORMATS {
            let mut command =
                crate::secrets::without_tools(&repo, &format!("check --format {format}"));
            Run::of(&mut command, b"").exits(code).never_says(MARKER);
        }
        assert_no_new_trace(&repo, &before);
    }
}
