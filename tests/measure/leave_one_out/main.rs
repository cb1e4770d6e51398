//! Takes each chart workload out of a copy of a repository, generates it again from its name, namespace,
//! chart, version and root, and compares the result with what the owner wrote.
//!
//! `cargo bench --bench leave_one_out -- [--misses] REPOSITORY…`

mod fields;
mod original;
#[path = "../../support/mod.rs"]
mod support;

use std::path::Path;

use serde_json::Value;

use self::original::Original;
use self::support::Repo;

#[derive(Clone, Copy, Default)]
struct Score {
    workloads: usize,
    refused: usize,
    placed: usize,
    new_errors: usize,
    fields: usize,
    matched: usize,
    /// Fields that were written, and that the owner does not have.
    extra: usize,
}

impl Score {
    fn add(&mut self, other: Score) {
        self.workloads += other.workloads;
        self.refused += other.refused;
        self.placed += other.placed;
        self.new_errors += other.new_errors;
        self.fields += other.fields;
        self.matched += other.matched;
        self.extra += other.extra;
    }

    fn print(&self, name: &str) {
        let share = |part: usize, whole: usize| {
            format!(
                "{part} of {whole} ({:.1}%)",
                100.0 * part as f64 / whole as f64
            )
        };
        let Self {
            workloads,
            refused,
            placed,
            new_errors,
            fields,
            matched,
            extra,
        } = *self;
        println!(
            "| {name} | {} | {} | {extra} | {refused} | {new_errors} |",
            share(placed, workloads),
            share(matched, fields)
        );
    }
}

fn listed(repo: &Repo) -> Vec<Value> {
    repo.run("list --format json").json()["workloads"]
        .as_array()
        .cloned()
        .unwrap_or_default()
}

fn errors(repo: &Repo) -> Vec<Value> {
    let findings = repo.check().json()["findings"]
        .as_array()
        .cloned()
        .unwrap_or_default();
    findings
        .into_iter()
        .filter(|finding| finding["severity"] == "error")
        .map(|finding| finding["message"].clone())
        .collect()
}

fn generate(repo: &Repo, row: &Value) -> Result<(), String> {
    let chart = &row["charts"][0];
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    // Where the source is outside the repository, or the version floats, any will do.
    let location = chart["repo"]
        .as_str()
        .unwrap_or("registry.example.com/charts");
    let version = chart["version"]
        .as_str()
        .filter(|version| {
            version.matches('.').count() >= 2 && !version.contains(['>', '<', '^', '~', '*', ' '])
        })
        .unwrap_or("1.0.0");
    let line = format!(
        "workload {} --namespace {} --chart {} --chart-repo {location} --version {version} --format json",
        text(&row["name"]),
        text(&row["namespace"]),
        text(&chart["name"])
    );
    let mut run = repo.run(&format!("{line} --root {}", text(&row["root"])));
    // Roots of one name on several clusters are told apart by path.
    if let Some(path) = run
        .stderr
        .split("such as --root ")
        .nth(1)
        .and_then(|rest| rest.split(',').next())
    {
        run = repo.run(&format!("{line} --root {path}"));
    }
    if run.code == 0 {
        Ok(())
    } else {
        Err(run.output())
    }
}

fn trial(repo: &Repo, row: &Value, all: &[Value], explain: bool) -> Option<Score> {
    let owners = Original::read(repo, row)?;
    let mut score = Score {
        workloads: 1,
        fields: owners.fields.len(),
        ..Score::default()
    };
    owners.take_out(repo, all);
    let known = errors(repo);
    let refusal = generate(repo, row).err();
    let is_same =
        |other: &&Value| other["name"] == row["name"] && other["namespace"] == row["namespace"];
    let ours = listed(repo)
        .iter()
        .find(is_same)
        .filter(|_| refusal.is_none())
        .and_then(|again| Original::read(repo, again));
    score.refused = usize::from(refusal.is_some());
    score.new_errors = errors(repo)
        .iter()
        .filter(|error| !known.contains(error))
        .count();
    if let Some(ours) = &ours {
        score.placed = usize::from(ours.main_files == owners.main_files);
        score.matched = owners.fields.intersection(&ours.fields).count();
        score.extra = ours.fields.len() - score.matched;
    }
    match (explain, &ours) {
        (true, Some(ours)) if score.placed == 0 => {
            eprintln!(
                "{}: {:?}, not {:?}",
                row["name"], ours.main_files, owners.main_files
            )
        }
        (true, None) => eprintln!("{}: {}", row["name"], refusal.unwrap_or_default()),
        _ => {}
    }
    if let Some(ours) = ours.filter(|_| explain) {
        owners
            .fields
            .difference(&ours.fields)
            .for_each(|field| eprintln!("  lacks {field}"));
        ours.fields
            .difference(&owners.fields)
            .for_each(|field| eprintln!("  adds {field}"));
    }
    Some(score)
}

fn main() {
    let explain = std::env::args().any(|argument| argument == "--misses");
    let mut total = Score::default();
    println!(
        "| Repository | At the owner's paths, and reachable | Fields matched | Extra fields | Refused | New errors |\n|---|---:|---:|---:|---:|---:|"
    );
    for source in std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with("--"))
    {
        let repo = Repo::copy_of(Path::new(&source));
        let (pristine, all) = (repo.tree(), listed(&repo));
        let mut seen = std::collections::BTreeSet::new();
        let mut score = Score::default();
        for row in all.iter().filter(|row| {
            row["charts"][0].is_object() && seen.insert(format!("{} {}", row["name"], row["path"]))
        }) {
            score.add(trial(&repo, row, &all, explain).unwrap_or_default());
            let now = repo.tree();
            now.keys()
                .filter(|path| !pristine.contains_key(*path))
                .for_each(|path| original::remove(&repo, path));
            for (path, bytes) in pristine
                .iter()
                .filter(|(path, bytes)| now.get(*path) != Some(bytes))
            {
                repo.write(path, bytes);
            }
        }
        if score.workloads > 0 {
            score.print(
                &Path::new(&source)
                    .file_name()
                    .unwrap_or_default()
                    .to_string_lossy()
                    .replace('+', "/"),
            );
        }
        total.add(score);
    }
    total.print("**All**");
}
