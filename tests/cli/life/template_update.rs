use crate::support::{CHART, Repo};

const FILE: &str = ".scaffold/templates/web/overlay/settings.yaml.j2";
const SETTINGS: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\ndata:\n  colour: red\n  a: b\n  c: d\n  size: small\n";

fn with_workloads(count: usize) -> Repo {
    let repo = Repo::started("argocd");
    repo.write(".scaffold/templates/web/template.toml", "")
        .write(FILE, SETTINGS);
    for number in 0..count {
        repo.run(&format!(
            "workload app{number} {CHART} --template web --secret TOKEN{number}"
        ))
        .ok();
    }
    repo
}

#[test]
fn a_change_reaches_ten_workloads_and_keeps_their_edits() {
    let repo = with_workloads(10);
    repo.run("template update").ok().says("Nothing changed");
    for number in 0..3 {
        repo.replace(
            &format!("workloads/app{number}/settings.yaml"),
            "small",
            "large",
        );
    }
    repo.run("bump app4 2.0.0").ok();
    repo.replace(FILE, "red", "blue").write(
        ".scaffold/templates/web/overlay/more.yaml.j2",
        SETTINGS.replace("settings", "more"),
    );
    repo.check().says("app0 is behind the template web");
    repo.run("template update").ok().says("10 workloads");
    for number in 0..10 {
        let text = repo.read(&format!("workloads/app{number}/settings.yaml"));
        assert!(
            text.contains("blue") && text.contains(if number < 3 { "large" } else { "small" }),
            "{text}"
        );
        assert!(
            repo.read(&format!("workloads/app{number}/kustomization.yaml"))
                .contains("more.yaml")
        );
    }
    assert!(repo.read("workloads/apps/app4-app.yaml").contains("2.0.0"));
    repo.check().never_says("template-drift");
}

#[test]
fn a_conflict_is_shown_and_only_that_workload_is_left_alone() {
    let repo = with_workloads(2);
    repo.replace("workloads/app0/settings.yaml", "red", "green")
        .replace(FILE, "red", "blue");
    let record = repo.read(".scaffold/workloads/app0.json");
    repo.run("template update")
        .exits(1)
        .says("colour: green")
        .says("colour: blue");
    assert!(repo.read("workloads/app0/settings.yaml").contains("green"));
    assert_eq!(record, repo.read(".scaffold/workloads/app0.json"));
    assert!(repo.read("workloads/app1/settings.yaml").contains("blue"));
}

#[test]
fn a_new_question_is_asked_once() {
    let repo = with_workloads(1);
    repo.write(
        ".scaffold/templates/web/template.toml",
        "[[question]]\nname = \"team\"\nprompt = \"Team\"\n",
    );
    repo.replace(FILE, "red", "{{ vars.team }}");
    repo.refuses("template update", 2).says("team");
    repo.run("template update --var team=green").ok();
    repo.replace(FILE, "small", "tiny")
        .run("template update")
        .ok();
    assert!(
        repo.read("workloads/app0/settings.yaml")
            .contains("colour: green")
    );
}

#[test]
fn a_workload_with_no_record_is_adopted() {
    let repo = with_workloads(1);
    repo.remove(".scaffold/workloads");
    repo.refuses("template update app0", 2).says("--template");
    repo.run("template update app0 --template web --format json")
        .ok()
        .changes(&["create .scaffold/workloads/app0.json"]);
    repo.replace(FILE, "red", "blue")
        .run("template update")
        .ok();
    assert!(repo.read("workloads/app0/settings.yaml").contains("blue"));
    repo.run("remove app0").ok();
    assert!(!repo.has(".scaffold/workloads"));
}

#[test]
fn a_record_from_a_later_release_is_not_guessed_at() {
    let repo = with_workloads(1);
    repo.replace(
        ".scaffold/workloads/app0.json",
        "\"format\": 1",
        "\"format\": 2",
    );
    repo.refuses("template update", 2).says("upgrade scaffold");
}
