//! `scaffold objects` against real `flux build kustomization --dry-run`.

use crate::kustomize::{Built, ours, printed};
use crate::programs::test_data;
use crate::support::{Repo, Run};

#[track_caller]
fn agreed(repo: &Repo, folder: &str) -> Built {
    let ours = ours(repo, folder).expect("the folder needs the network");
    let declaration = "apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: test, namespace: flux-system}
spec: {interval: 1m, prune: true, sourceRef: {kind: GitRepository, name: flux-system}}
";
    repo.write("../test.yaml", declaration);
    let real = repo.real(&format!(
        "flux build kustomization test --dry-run --kustomization-file ../test.yaml --path ./{folder}"
    ));
    assert_eq!(ours, printed(&real), "{folder}: {}", real.stderr);
    ours
}

/// Each file holds a ConfigMap named after its path.
fn tree() -> Repo {
    let repo = Repo::empty();
    for path in
        "a.yaml b.yml c.json d.txt .e.yaml f/g/h.yaml .i/j.yaml listed/k.yaml listed/l.yaml listed/m/n.yaml"
            .split(' ')
    {
        let name = path.replace(['/', '.'], "");
        repo.write(
            &format!("top/{path}"),
            format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n"),
        );
    }
    repo.write(
        "top/listed/kustomization.yml",
        "namespace: shop\nresources: [k.yaml]\n",
    );
    repo
}

#[test]
fn a_scan_takes_every_yaml_file_and_stops_at_kustomizations() {
    let repo = tree();
    repo.write("top/empty.yaml", "# nothing\n");
    assert_eq!(agreed(&repo, "top").unwrap().len(), 6);
}

#[test]
fn a_kustomization_ends_the_scan_and_may_reach_outside_its_folder() {
    let repo = tree();
    repo.write(
        "top/f/kustomization.yaml",
        "resources: [../a.yaml, ../listed]\n",
    );
    assert_eq!(agreed(&repo, "top/f").unwrap().len(), 2);
}

#[test]
fn a_scan_fails_on_a_values_file_or_a_second_copy() {
    assert_eq!(
        agreed(tree().write("top/f/values.yaml", "replicas: 2\n"), "top"),
        None
    );
    let repo = tree();
    assert_eq!(
        agreed(
            repo.write("top/f/copy.yaml", repo.read("top/a.yaml")),
            "top"
        ),
        None
    );
}

#[test]
fn a_component_or_an_empty_kustomization_is_judged_as_flux_does() {
    agreed(
        tree().write(
            "top/listed/kustomization.yml",
            "kind: Component\nresources: [k.yaml]\n",
        ),
        "top",
    );
    for folder in ["top", "top/listed"] {
        agreed(
            tree().write("top/listed/kustomization.yml", "kind: Kustomization\n"),
            folder,
        );
    }
}

#[test]
#[cfg_attr(not(expects_test_data), ignore = "needs SCAFFOLD_TEST_DATA")]
fn real_folders_agree() {
    let top = test_data("real-repos");
    for (name, folders) in [
        (
            "fluxcd+flux2-kustomize-helm-example",
            "clusters/staging apps/production infrastructure/controllers",
        ),
        (
            "fluxcd+flux2-multi-tenancy",
            "clusters/production tenants/staging",
        ),
        ("onedr0p+home-ops", "kubernetes/apps"),
        ("billimek+k8s-gitops", "kubernetes"),
    ] {
        let repo = Repo::copy_of(&top.join(name));
        for folder in folders.split(' ') {
            assert!(
                agreed(&repo, folder).is_some_and(|objects| !objects.is_empty()),
                "{name} {folder}"
            );
        }
    }
}

#[test]
fn variables_fail_the_check_when_strict_substitution_fails() {
    let repo = Repo::started("flux");
    repo.replace(
        "clusters/main/workloads.yaml",
        "  prune:",
        "  postBuild: {substitute: {A: b}}\n  prune:",
    );
    repo.write(
        "workloads/apps/kustomization.yaml",
        "namespace: default\nconfigMapGenerator: [{name: a, files: [text]}]",
    );
    for text in "${A} ${U} $U $${U} $$${U} ${U:=d} ${U:-d} ${U=d} ${U-d} ${U:+d} ${U:?d} ${U:=${A}} ${U:=${V}} ${A^^} ${A/b/c} ${A:0:1} ${a.b} ${A[0]} ${} ${A".split(' ') {
        let real = Run::of(repo.real_command("flux envsubst --strict").env("A", "b"), text.as_bytes());
        let ours = repo.write("workloads/apps/text", text).check();
        assert_eq!(ours.code, real.code, "{text}: {}{}", ours.stdout, real.output());
    }
}
