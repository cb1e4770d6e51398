//! What writing leaves on the disk.
#![cfg(unix)]

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::support::{CHART, GIT_URL, Repo, Run, files_under};

const LIST: &str = "workloads/apps/kustomization.yaml";

fn eight_at_once(repo: &Repo, line: impl Fn(usize) -> String) -> Vec<Run> {
    std::thread::scope(|scope| {
        let start = |line: String| scope.spawn(move || repo.run(&line).ok());
        let runs: Vec<_> = (0..8).map(line).map(start).collect();
        runs.into_iter().map(|run| run.join().unwrap()).collect()
    })
}

#[test]
fn eight_workloads_added_at_once_are_all_registered() {
    for engine in ["argocd", "flux"] {
        let repo = Repo::started(engine);
        eight_at_once(&repo, |index| {
            format!("workload shop{index} {CHART} --pvc 1Gi")
        });
        assert_eq!(repo.read(LIST).matches("- shop").count(), 8);
        assert!(!repo.has(".scaffold-staging"));
        repo.check().ok().finds(&[]);
    }
}

#[test]
fn the_same_command_eight_times_at_once_writes_once() {
    let repo = Repo::started("argocd");
    let runs = eight_at_once(&repo, |_| format!("workload shop {CHART}"));
    assert_eq!(
        runs.iter()
            .filter(|run| run.stdout.contains("Nothing changed"))
            .count(),
        7
    );
}

#[test]
fn eight_runs_can_start_the_same_new_repository() {
    let repo = Repo::empty();
    eight_at_once(&repo, |index| {
        format!("-C new/cluster workload shop{index} {CHART} --init --git-url {GIT_URL}")
    });
    assert_eq!(
        repo.read(&format!("new/cluster/{LIST}"))
            .matches("- shop")
            .count(),
        8
    );
}

#[test]
fn a_changed_file_keeps_its_mode() {
    for mode in [0o600, 0o755, 0o444] {
        let repo = Repo::started("argocd");
        fs::set_permissions(repo.root().join(LIST), Permissions::from_mode(mode)).unwrap();
        repo.run(&format!("workload shop {CHART}")).ok();
        assert!(repo.read(LIST).contains("shop-app.yaml"));
        assert_eq!(
            repo.root()
                .join(LIST)
                .metadata()
                .unwrap()
                .permissions()
                .mode()
                & 0o777,
            mode
        );
    }
}

#[test]
fn nothing_is_written_through_a_link_that_leaves_the_repository() {
    let links = [
        ("workloads/shop", "outside"),
        ("workloads/shop", "outside/missing"),
        ("workloads/apps/shop-app.yaml", "outside/missing.yaml"),
        ("workloads/apps/shop-app.yaml", "outside/kustomization.yaml"),
    ];
    for (link, target) in links {
        let repo = Repo::started("argocd");
        let outside = repo.sandbox.join("outside");
        fs::create_dir(&outside).unwrap();
        fs::copy(repo.root().join(LIST), outside.join("kustomization.yaml")).unwrap();
        symlink(repo.sandbox.join(target), repo.root().join(link)).unwrap();
        let before = (repo.tree(), files_under(&outside));
        let run = repo.run(&format!("workload shop {CHART} --pvc 1Gi"));
        assert_ne!(run.code, 0, "{link}");
        run.says("link");
        assert!(before == (repo.tree(), files_under(&outside)), "{link}");
    }
}

#[test]
fn a_link_in_place_of_the_staging_folder_is_not_followed() {
    let repo = Repo::started("argocd");
    let outside = repo.sandbox.join("home");
    fs::write(outside.join("0"), "mine").unwrap();
    symlink(&outside, repo.root().join(".scaffold-staging")).unwrap();
    repo.run(&format!("workload shop {CHART}")).ok();
    assert_eq!(fs::read_to_string(outside.join("0")).unwrap(), "mine");
}

#[test]
fn a_link_inside_the_repository_stays_a_link() {
    let repo = Repo::started("argocd");
    fs::rename(
        repo.root().join(LIST),
        repo.root().join("workloads/apps/list.txt"),
    )
    .unwrap();
    symlink("list.txt", repo.root().join(LIST)).unwrap();
    repo.run(&format!("workload shop {CHART}")).ok();
    assert!(repo.root().join(LIST).is_symlink() && repo.read(LIST).contains("shop-app.yaml"));
}

#[test]
fn a_file_that_git_would_ignore_is_refused() {
    for pattern in ["shop/\n", "*-claim.yaml\n", "shop/\r\n", "\u{feff}shop/\n"] {
        let repo = Repo::started("flux");
        repo.write(".gitignore", pattern).commit();
        repo.refuses(&format!("workload shop {CHART} --pvc 1Gi"), 1)
            .says("git ignores it");
    }
}

#[test]
fn a_tracked_file_is_edited_even_if_a_pattern_matches_it() {
    let repo = Repo::started("argocd");
    repo.commit().write(".gitignore", "kustomization.yaml\n");
    repo.run(&format!("workload shop {CHART}")).ok();
    assert!(repo.read(LIST).contains("shop-app.yaml"));
}
