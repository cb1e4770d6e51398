//! Bundles as `flux` and `oras` push them, and which controller can use which.

use crate::charts::servers::{Daemon, online, registry};
use crate::support::{Repo, Run};

/// The registry holds version 1.0.0 of `by-flux`, `top`, `folder`, `files`, `file` and `chart`.
fn pushed(repo: &Repo) -> Daemon {
    let registry = registry(repo);
    let host = &registry.host;
    repo.files(
        "== ../bundle/kustomization.yaml\nresources: [map.yaml]
== ../bundle/map.yaml\n{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}
== ../chart/Chart.yaml\n{apiVersion: v2, name: chart, version: 1.0.0}",
    );
    for line in [
        format!(
            "flux push artifact oci://{host}/acme/by-flux:1.0.0 --path bundle --source test --revision 1 --insecure-registry"
        ),
        format!("oras push --plain-http {host}/acme/folder:1.0.0 bundle"),
        format!(
            "oras push --plain-http {host}/acme/files:1.0.0 bundle/kustomization.yaml bundle/map.yaml"
        ),
        format!("oras push --plain-http {host}/acme/file:1.0.0 bundle/map.yaml"),
        "helm package chart".into(),
        format!("helm push chart-1.0.0.tgz oci://{host}/acme --plain-http"),
    ] {
        Run::of(repo.real_command(&line).current_dir(&*repo.sandbox), b"").ok();
    }
    let mut inside = repo.real_command(&format!("oras push --plain-http {host}/acme/top:1.0.0 ."));
    Run::of(inside.current_dir(repo.sandbox.join("bundle")), b"").ok();
    registry
}

fn add(repo: &Repo, registry: &Daemon, name: &str, version: &str) -> Run {
    online(
        repo,
        &format!(
            "workload {name} --bundle oci://{}/acme/{name} --version {version}",
            registry.host
        ),
    )
}

#[test]
fn flux_takes_a_gzipped_archive_from_either_program_and_nothing_else() {
    let repo = Repo::started("flux");
    let registry = pushed(&repo);
    add(&repo, &registry, "by-flux", "1.0.1")
        .exits(1)
        .finds(&["error chart-unpublished"])
        .says("1.0.0");
    for (name, why) in [
        ("files", "gzipped tar"),
        ("file", "gzipped tar"),
        ("chart", "it is a Helm chart"),
    ] {
        add(&repo, &registry, name, "1.0.0")
            .exits(1)
            .finds(&["error chart-unpublished"])
            .says(why);
    }
    for name in ["by-flux", "top", "folder"] {
        add(&repo, &registry, name, "latest").ok().finds(&[]);
    }
    online(&repo, "check --online").ok().finds(&[]);
    online(&repo, "bump by-flux 1.1.0")
        .exits(1)
        .finds(&["error chart-unpublished"]);
    repo.replace("workloads/apps/folder.yaml", "path: ./", "path: ./bundle")
        .replace("workloads/apps/top.yaml", "path: ./", "path: ./bundle");
    online(&repo, "check --online")
        .exits(1)
        .finds(&["error chart-unpublished"])
        .says("bundle top");
}

#[test]
fn argo_cd_takes_the_contents_of_a_folder_from_oras_and_says_why_not_the_others() {
    let repo = Repo::started("argocd");
    let registry = pushed(&repo);
    for (name, why) in [
        ("by-flux", "layer type"),
        ("files", "exactly one layer"),
        ("file", "tar archive"),
        ("folder", "such as bundle/"),
    ] {
        add(&repo, &registry, name, "1.0.0")
            .exits(1)
            .finds(&["error chart-unpublished"])
            .says(why);
    }
    add(&repo, &registry, "top", "1.0.0").ok().finds(&[]);
    assert!(
        repo.read("workloads/apps/top-app.yaml")
            .contains(&format!("oci://{}/acme/top\n", registry.host))
    );
    online(&repo, "check --online").ok().finds(&[]);
}

#[test]
fn a_bundle_is_no_chart() {
    for repo in ["argocd", "flux"].map(Repo::started) {
        let registry = pushed(&repo);
        let line = format!(
            "workload shop --chart {}/acme/by-flux --version 1.0.0",
            registry.host
        );
        online(&repo, &line)
            .exits(1)
            .finds(&["error chart-unpublished"])
            .says("not a Helm chart");
    }
}
