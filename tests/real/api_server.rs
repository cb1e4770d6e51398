//! What is generated builds with `kustomize` and passes a strict dry run on a real API server.

use crate::cluster::Cluster;
use crate::programs::test_data;
use crate::sops::{build, with_key};
use crate::support::{CHART, Run};

const PARTS: [&str; 5] = [
    "--own-namespace --namespace-label tier=1 --namespace-annotation audited=yes",
    "--pvc 1Gi --storage-class fast",
    "--service 80:8080",
    "--tunnel NAME.example.com --tunnel-ref edge",
    "--secret-random TOKEN",
];
const OTHERS: [(&str, &str); 3] = [
    (
        "classic",
        "--chart web --chart-repo https://charts.example.com --version 1.2.3 --set image.tag=1.10",
    ),
    (
        "bundle",
        "--bundle oci://registry.example.com/acme/operator --version 1.2.3",
    ),
    (
        "no",
        "--chart registry.example.com/acme/web --unpublished --service 443:https --secret TOKEN",
    ),
];

fn workloads() -> Vec<(String, String)> {
    let combination = |bits: usize| {
        let name = format!("parts{bits:05b}");
        let parts = PARTS
            .iter()
            .enumerate()
            .filter(|(index, _)| bits >> index & 1 == 1);
        let flags: Vec<&str> = parts.map(|(_, flags)| *flags).collect();
        (
            name.clone(),
            format!("{CHART} {}", flags.join(" ").replace("NAME", &name)),
        )
    };
    (0..1 << PARTS.len())
        .map(combination)
        .chain(OTHERS.map(|(name, flags)| (name.into(), flags.into())))
        .collect()
}

/// Everything that the controller would apply, with the Secrets decrypted.
fn manifests(engine: &str) -> String {
    let repo = with_key(engine);
    for (name, flags) in workloads() {
        repo.real(&format!("scaffold workload {name} {flags}")).ok();
    }
    repo.check()
        .finds(&["error placeholder", "error secret-pending"]);
    if engine == "flux" {
        for path in repo
            .tree()
            .keys()
            .filter(|path| path.ends_with("-secret.yaml"))
        {
            let mut sops = repo.real_command(&format!("sops -d --in-place {path}"));
            Run::of(sops.env("SOPS_AGE_KEY_FILE", "../key"), b"").ok();
        }
    }
    let tree = repo.tree();
    let built = tree
        .keys()
        .filter_map(|path| path.strip_suffix("/kustomization.yaml"))
        .map(|folder| build(&repo, folder));
    let roots = tree
        .keys()
        .filter(|path| path.starts_with("bootstrap/"))
        .map(|path| repo.read(path));
    built.chain(roots).collect::<Vec<_>>().join("---\n")
}

#[test]
#[cfg_attr(not(expects_test_data), ignore = "needs SCAFFOLD_TEST_DATA")]
fn every_combination_of_parts_is_accepted_on_both_engines() {
    let generated = std::thread::scope(|scope| {
        ["argocd", "flux"]
            .map(|engine| scope.spawn(move || manifests(engine)))
            .map(|thread| thread.join().unwrap())
    });
    for manifests in &generated {
        for kind in ["PersistentVolumeClaim", "TunnelBinding"] {
            assert_eq!(
                manifests.matches(&format!("\nkind: {kind}\n")).count(),
                16,
                "{kind}"
            );
        }
        assert_eq!(manifests.matches("\nkind: Secret\n").count(), 17);
    }
    let crds = test_data("crds");
    let cluster = Cluster::start();
    cluster
        .kubectl(&format!("create --filename '{}'", crds.display()), "")
        .ok();
    cluster.wait_for_crds();
    let names = workloads()
        .into_iter()
        .map(|(name, _)| name)
        .chain(["argocd".into(), "flux-system".into()]);
    cluster.create_namespaces(names);
    for manifests in &generated {
        let accepted = cluster.dry_run(manifests).ok().never_says("Warning").stdout;
        assert_eq!(
            accepted.lines().count(),
            manifests.matches("\nkind: ").count()
        );
    }
    let misspelled = generated[0]
        .split("---\n")
        .find(|text| text.contains("tunnelRef:"))
        .unwrap()
        .replace("fqdn", "host");
    cluster.dry_run(&misspelled).exits(1).says("host");
}
