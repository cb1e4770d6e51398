//! A new workload takes its neighbours' whole shape.

mod argo;
mod companions;
mod conventions;
mod flux;
mod footprints;
mod generators;
mod inheritance;
mod kept_apart;
mod own_fields;
mod places;
mod reach;
mod routes;
mod secrets;
mod sources;

use crate::support::{GIT_URL, Repo, Run};

const ADD: &str =
    "workload shop --chart web:2.0.0 --chart-repo https://charts.example.com/new --format json";
const NEIGHBOURS: [&str; 3] = ["blog", "docs", "wiki"];

/// The text once for each neighbour, whose name stands where it has `@`.
fn for_each_neighbour(text: &str) -> String {
    NEIGHBOURS.map(|name| text.replace('@', name)).concat()
}

fn application(name: &str, source: &str, namespace: &str) -> String {
    format!(
        "apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: {name}
  namespace: argocd
spec:
  project: default
  source: {source}
  destination: {{server: 'https://kubernetes.default.svc', namespace: {namespace}}}
  syncPolicy: {{syncOptions: [CreateNamespace=true]}}
"
    )
}

fn in_git(path: &str) -> String {
    format!("{{repoURL: '{GIT_URL}', targetRevision: main, path: '{path}'}}")
}

fn with_argo_root(path: &str) -> Repo {
    let repo = Repo::empty();
    repo.write("root.yaml", application("root", &in_git(path), "argocd"));
    repo
}

/// Adds `shop` with one value, and checks that the repository is still sound.
#[track_caller]
fn add_with_values(repo: &Repo, flags: &str) -> Run {
    let before = repo.tree();
    let run = repo.run(&format!("{ADD} --set replicas=3 {flags}")).ok();
    repo.check().ok();
    crate::life::assert_removal_restores(repo, &before, "");
    run
}

#[track_caller]
fn assert_holds(repo: &Repo, path: &str, lines: &[&str]) {
    let text = repo.read(path);
    for line in lines {
        assert!(text.contains(line), "{path} lacks {line:?}:\n{text}");
    }
}

#[track_caller]
fn assert_lacks(repo: &Repo, path: &str, words: &[&str]) {
    let text = repo.read(path);
    for word in words {
        assert!(!text.contains(word), "{path} has {word:?}:\n{text}");
    }
}

const IMAGE: &str = "workload shop --image registry.example.com/acme/shop:2.0.0 --format json";

const PODS: &str = "apiVersion: apps/v1
kind: Deployment
metadata:
  name: @
spec:
  selector:
    matchLabels: {app: @}
  template:
    metadata:
      labels: {app: @, tier: web}
    spec:
      securityContext: {fsGroup: 2000}
      containers:
        - name: @
          image: registry.example.com/acme/@:1.0.0
          args: [--serve]
          env: [{name: MODE, value: live}]
          readinessProbe: {httpGet: {path: /ready, port: 80}}
          securityContext: {allowPrivilegeEscalation: false}";

/// Three Applications, each of a plain directory with its pods. `more` are further files for each.
fn with_plain_neighbours(more: &str) -> Repo {
    let repo = with_argo_root("apps");
    let declaration = application("@", &in_git("stacks/@"), "@");
    repo.files(&for_each_neighbour(&format!(
        "\n== apps/@.yaml\n{declaration}== stacks/@/deploy.yaml\n{PODS}\n{more}"
    )));
    repo
}
