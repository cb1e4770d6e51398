//! Keeps the manual true. `UPDATE_EXPECTED=1` writes the generated pages again.

use std::path::Path;

use crate::support::{Repo, assert_recorded, fenced_blocks, files_under, project_file};

#[test]
fn the_rules_page_is_current() {
    assert_recorded(
        "docs/rules.md",
        &Repo::empty().run("explain --format markdown").ok().stdout,
    );
}

#[test]
fn the_command_reference_is_current() {
    let repo = Repo::empty();
    let overview = repo.run("--help").ok().stdout;
    let listed = overview
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let commands = listed
        .filter_map(|line| line.split_whitespace().next())
        .filter(|name| *name != "help")
        .chain([
            "template list",
            "template new",
            "template update",
            "template check",
        ]);
    let mut page = format!(
        "# Commands\n\n<!-- Written from `--help` by the tests. -->\n\n```text\n{}```\n",
        repo.run("-h").stdout
    );
    for command in commands {
        let help = repo.run(&format!("{command} -h")).ok().stdout;
        let own: Vec<&str> = help
            .trim_end()
            .split("\n\n")
            .filter(|section| !section.starts_with("Every command:"))
            .collect();
        page += &format!("\n## `{command}`\n\n```text\n{}\n```\n", own.join("\n\n"));
    }
    assert_recorded(
        "docs/commands.md",
        &page
            .lines()
            .map(|line| format!("{}\n", line.trim_end()))
            .collect::<String>(),
    );
}

#[test]
fn the_readme_s_command_writes_a_complete_workload() {
    let command = fenced_blocks("README.md", "sh")
        .remove(0)
        .replace("\\\n", " ");
    let repo = Repo::empty();
    repo.write(".gitignore", project_file(".gitignore"))
        .commit();
    repo.run(command.strip_prefix("cargo run -- ").unwrap())
        .ok();
    assert_eq!(
        repo.tree()
            .keys()
            .filter(|path| path.contains("shop"))
            .count(),
        8
    );
    assert_eq!(repo.git("status --porcelain").stdout, "");
}

#[test]
fn the_examples_run_in_order_and_leave_a_clean_repository() {
    for page in ["docs/workloads.md", "docs/flux.md"] {
        let repo = Repo::empty();
        for line in fenced_blocks(page, "sh").concat().lines() {
            repo.run(line.strip_prefix("scaffold ").unwrap()).ok();
        }
        repo.check().ok().finds(&[]);
    }
}

#[test]
fn the_example_files_are_accepted_and_their_keys_are_in_the_schemas() {
    let repo = Repo::started("argocd");
    let (config, answers) = (
        fenced_blocks("docs/checking.md", "toml").remove(0),
        fenced_blocks("docs/workloads.md", "yaml").remove(0),
    );
    repo.write(".scaffold/config.toml", &config)
        .write("answers.yaml", &answers)
        .write("vendor/crds/none.yaml", "")
        .write("keys/sealed-secrets.pem", "")
        .run("workload shop --answers answers.yaml")
        .ok();
    repo.run("template new web").ok();
    let from_toml = |text: &str| toml::from_str::<serde_json::Value>(text).unwrap();
    let manifest = from_toml(&repo.read(".scaffold/templates/web/template.toml"));
    for (subject, example) in [
        ("config", from_toml(&config)),
        ("answers", serde_saphyr::from_str(&answers).unwrap()),
        ("template", manifest),
    ] {
        let schema = repo.run(&format!("schema {subject}")).ok().json();
        assert!(
            example
                .as_object()
                .unwrap()
                .keys()
                .all(|key| schema["properties"][key].is_object()),
            "{subject}"
        );
    }
}

#[test]
fn completions_know_the_flags() {
    for shell in ["bash", "zsh", "fish"] {
        Repo::empty()
            .run(&format!("completions {shell}"))
            .ok()
            .says("fix-sops-rule");
    }
}

#[test]
fn modules_import_only_from_those_above_them_in_the_architecture_page() {
    let page = project_file("docs/architecture.md");
    let rows = page
        .split("## Modules")
        .nth(1)
        .unwrap()
        .split("\n## ")
        .next()
        .unwrap()
        .lines()
        .filter(|line| line.starts_with("| `"));
    let order: Vec<&str> = rows
        .flat_map(|row| row.split('|').nth(1).unwrap().split('`').skip(1).step_by(2))
        .collect();
    for (path, source) in files_under(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"))
        .into_iter()
        .filter(|(path, _)| !["main.rs", "lib.rs"].contains(&path.as_str()))
    {
        let own = order
            .iter()
            .position(|module| path.split(['/', '.']).next() == Some(module))
            .unwrap_or_else(|| panic!("{path} is not on the page"));
        let source = String::from_utf8(source).unwrap();
        let lower = order[own + 1..]
            .iter()
            .find(|module| source.contains(&format!("crate::{module}:")));
        assert_eq!(lower, None, "{path} imports from below");
    }
}

#[test]
fn the_walk_through_prints_what_it_shows() {
    let repo = Repo::empty();
    let blocks = fenced_blocks("docs/first-workload.md", "console").concat();
    let mut ran = 0;
    for step in blocks.replace("\\\n", " ").split("$ ").skip(1) {
        let (command, shown) = step.split_once('\n').unwrap();
        if let Some(arguments) = command.strip_prefix("scaffold ") {
            let mut run = repo.run(arguments).ok();
            for line in shown.lines() {
                run = run.says(line.trim());
            }
            ran += 1;
        } else if command.starts_with("git add") {
            repo.commit().git("branch --move main");
        }
    }
    assert_eq!(ran, 4);
}
