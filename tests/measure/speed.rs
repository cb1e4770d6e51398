//! Times `check` and `workload --dry-run` beside `cat` and a `kustomize build` loop.
//!
//! `cargo bench --bench speed [-- WORKLOADS…]`. It needs GNU `time`, and `kustomize` on PATH.

#[path = "../support/mod.rs"]
mod support;

use std::process::{Command, Stdio};
use std::time::Instant;

use support::{CHART, Repo, Run};

const ROUNDS: usize = 7;
const LARGEST_KUSTOMIZE_LOOP: usize = 1_000;

/// Copies one generated workload: its Application and seven files of overlay.
fn generate(count: usize) -> Repo {
    let repo = Repo::started("argocd");
    repo.run(&format!("workload seed {CHART} --own-namespace --pvc 1Gi --service 80:8080 --tunnel seed.example.com --tunnel-ref edge --secret TOKEN")).ok();
    let ciphertext = format!(
        "ENC[AES256_GCM,data:{},iv:{}=,tag:{}==,type:str]",
        "A".repeat(44),
        "A".repeat(43),
        "A".repeat(22)
    );
    let envelope = format!("        {}\n", "A".repeat(64)).repeat(7);
    let sealed = format!(
        "{ciphertext}\nsops:\n  age:\n    - enc: |\n{envelope}  mac: {ciphertext}\n  version: 3.13.1"
    );
    repo.replace("workloads/seed/seed-secret.yaml", "\"\"", &sealed);
    let seed: Vec<(String, String)> = repo
        .tree()
        .into_iter()
        .filter(|(path, _)| path.contains("seed"))
        .map(|(path, bytes)| (path, String::from_utf8(bytes).unwrap()))
        .collect();
    assert_eq!(seed.len(), 8);
    repo.remove("workloads/seed")
        .remove("workloads/apps/seed-app.yaml");
    let names: Vec<String> = (0..count).map(|index| format!("app{index:05}")).collect();
    for (name, (path, text)) in names
        .iter()
        .flat_map(|name| seed.iter().map(move |file| (name, file)))
    {
        repo.write(&path.replace("seed", name), text.replace("seed", name));
    }
    let entries: String = names
        .iter()
        .map(|name| format!("  - {name}-app.yaml\n"))
        .collect();
    repo.replace(
        "workloads/apps/kustomization.yaml",
        "  - seed-app.yaml\n",
        &entries,
    );
    repo.check().ok().finds(&[]);
    repo
}

fn seconds(mut command: Command) -> f64 {
    let start = Instant::now();
    assert!(
        command.stdout(Stdio::null()).status().unwrap().success(),
        "{command:?}"
    );
    start.elapsed().as_secs_f64()
}

fn shell(repo: &Repo, script: &str) -> Command {
    let mut command = repo.program("sh");
    command.args(["-ec", script]);
    command
}

fn peak_megabytes(repo: &Repo) -> f64 {
    let run = Run::of(
        repo.program("time")
            .args(["--format=%M", env!("CARGO_BIN_EXE_scaffold"), "check"]),
        b"",
    )
    .ok();
    run.stderr.trim().parse::<f64>().unwrap() / 1000.0
}

fn main() {
    let asked: Vec<usize> = std::env::args()
        .filter_map(|argument| argument.parse().ok())
        .collect();
    println!(
        "| Workloads | `check` | Memory | `workload --dry-run` | `cat` | kustomize loop |\n|---:|---:|---:|---:|---:|---:|"
    );
    for count in if asked.is_empty() {
        vec![10, 1_000, 10_000]
    } else {
        asked
    } {
        let repo = generate(count);
        // The three take turns, so that a busy moment hits them alike.
        let round = || {
            [
                repo.command("check"),
                repo.command(&format!("workload new {CHART} --pvc 1Gi --dry-run")),
                shell(&repo, "find . -type f -print0 | xargs -0 cat"),
            ]
            .map(seconds)
        };
        let rounds: Vec<[f64; 3]> = (0..ROUNDS).map(|_| round()).collect();
        let [check, workload, cat] = [0, 1, 2].map(|column| {
            let mut times: Vec<f64> = rounds.iter().map(|round| round[column] * 1000.0).collect();
            times.sort_by(f64::total_cmp);
            times[ROUNDS / 2]
        });
        let kustomize = (count <= LARGEST_KUSTOMIZE_LOOP).then(|| seconds(shell(&repo, "for overlay in workloads/app[0-9]*; do kustomize build --enable-alpha-plugins $overlay; done")));
        let kustomize = kustomize.map_or("not run".to_owned(), |seconds| {
            format!("{:.0} ms", seconds * 1000.0)
        });
        println!(
            "| {count} | {check:.0} ms | {:.0} MB | {workload:.0} ms | {cat:.0} ms | {kustomize} |",
            peak_megabytes(&repo)
        );
    }
}
