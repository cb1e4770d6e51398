use super::Layout;
use crate::support::Repo;
use crate::workload_flux::{namespace, release, with_apps_folder, with_ks_files};

#[test]
fn a_new_repository() {
    Layout::new("flux-new", Repo::started("flux")).holds();
}

#[test]
fn a_scanned_folder() {
    let repo = with_apps_folder();
    for (name, home) in [("blog", "web"), ("wiki", "docs")] {
        let manifest = release(name, &format!("  namespace: {home}\n"));
        repo.write(&format!("apps/{home}/{name}/{name}.yaml"), manifest)
            .write(&format!("apps/{home}/namespace.yaml"), namespace(home));
    }
    Layout {
        shares_decryption: true,
        ..Layout::new("flux-scanned", repo)
    }
    .holds();
}

#[test]
fn a_ks_file_for_each_app() {
    Layout::new("flux-ks-files", with_ks_files()).holds();
}

#[test]
fn bases_under_a_cluster_s_list() {
    let repo = with_apps_folder();
    repo.replace("clusters/main/workloads.yaml", "./apps", "./apps/main")
        .write(
            "apps/main/kustomization.yaml",
            "resources:\n  - ../base/blog\n  - ../base/wiki\n",
        );
    for name in ["blog", "wiki"] {
        let manifest = release(name, &format!("  namespace: {name}\n"));
        let list = "resources:\n  - namespace.yaml\n  - release.yaml\n";
        repo.write(&format!("apps/base/{name}/release.yaml"), manifest)
            .write(&format!("apps/base/{name}/namespace.yaml"), namespace(name))
            .write(&format!("apps/base/{name}/kustomization.yaml"), list);
    }
    Layout {
        shares_decryption: true,
        ..Layout::new("flux-bases", repo)
    }
    .holds();
}
