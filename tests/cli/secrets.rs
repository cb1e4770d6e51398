//! Secrets where `sops` is missing or fails, and what surrounds a written change.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use snapbox::str;

use crate::support::{CHART, Repo, Run};

const VALUE: &str = "hunter2marker";
const STUB: &str = "workloads/shop/shop-secret.yaml";
const RULE: &str =
    "creation_rules:\n  - encrypted_regex: ^(data|stringData)$\n    age: age1example\n";

/// The binary, with only git and the stand-ins on its PATH.
pub fn without_tools(repo: &Repo, line: &str) -> Command {
    let bin = repo.sandbox.join("bin");
    std::fs::create_dir_all(&bin).unwrap();
    let path = std::env::var_os("PATH").unwrap();
    let git = std::env::split_paths(&path)
        .map(|folder| folder.join("git"))
        .find(|git| git.is_file());
    if !bin.join("git").exists() {
        symlink(git.unwrap(), bin.join("git")).unwrap();
    }
    let mut command = repo.command(line);
    command.env("PATH", bin);
    command
}

pub fn stand_in(repo: &Repo, program: &str, script: &str) {
    repo.write(
        &format!("../bin/{program}"),
        format!("#!/bin/sh\n{script}\n"),
    );
    std::fs::set_permissions(
        repo.sandbox.join("bin").join(program),
        PermissionsExt::from_mode(0o755),
    )
    .unwrap();
}

fn run(repo: &Repo, line: &str) -> Run {
    Run::of(
        without_tools(repo, line)
            .env("TOKEN", VALUE)
            .env("EMPTY", ""),
        b"",
    )
    .never_says(VALUE)
}

#[track_caller]
fn refuses(repo: &Repo, line: &str, code: i32) -> Run {
    let before = repo.tree();
    let run = run(repo, line).exits(code);
    assert!(before == repo.tree(), "`{line}` failed and still wrote");
    run
}

#[test]
fn a_value_given_as_an_argument_is_refused_and_not_repeated() {
    let repo = Repo::started("argocd");
    run(&repo, &format!("workload shop {CHART}")).ok();
    for flag in [
        "--secret",
        "--secret-random",
        "--secret-env",
        "--secret-file",
    ] {
        for command in [format!("workload cart {CHART}"), "secret shop".into()] {
            for format in ["human -v", "json", "markdown"] {
                refuses(
                    &repo,
                    &format!("{command} {flag} TOKEN={VALUE} --format {format}"),
                    2,
                )
                .says("TOKEN");
            }
        }
    }
}

#[test]
fn values_need_both_a_rule_and_sops() {
    for engine in ["argocd", "flux"] {
        let repo = Repo::started(engine);
        run(&repo, &format!("workload shop {CHART} --secret TOKEN")).ok();
        let lines = [
            format!("workload cart {CHART} --secret-env TOKEN"),
            "secret shop --secret-env TOKEN".into(),
        ];
        for (rules, words) in [
            (None, "no rule"),
            (
                Some("creation_rules:\n  - {path_regex: ^elsewhere/, age: age1example}\n"),
                "no rule",
            ),
            (Some(RULE), "sops is not on PATH"),
        ] {
            rules.map(|rules| repo.write(".sops.yaml", rules));
            lines
                .iter()
                .for_each(|line| drop(refuses(&repo, line, 2).says(words)));
        }
    }
}

#[test]
fn a_value_that_is_missing_empty_or_too_large_is_refused() {
    let repo = Repo::started("argocd");
    repo.write(".sops.yaml", RULE)
        .write("../large", vec![b'x'; (1 << 20) + 1])
        .write("../half", vec![b'x'; 600_000]);
    for (flags, words) in [
        ("--secret-env UNSET", "not in the environment"),
        ("--secret-env EMPTY", "is empty"),
        ("--secret-file A=../large", "1 MiB"),
        ("--secret-file A=../half --secret-file B=../half", "1 MiB"),
        ("--secret-file A=../absent", "cannot be read"),
        ("--secret-file A=- --secret-file B=-", "only one value"),
        ("--secret-env TOKEN --secret-random TOKEN", "two values"),
    ] {
        refuses(&repo, &format!("workload shop {CHART} {flags}"), 2).says(words);
    }
}

#[test]
fn what_a_broken_sops_prints_is_neither_shown_nor_written() {
    for (script, code) in [(">&2; exit 1", 2), ("", 1)] {
        let repo = Repo::started("argocd");
        repo.write(".sops.yaml", RULE);
        stand_in(
            &repo,
            "sops",
            &format!("read -r all; printf '%s\\n' \"$all\" {script}"),
        );
        refuses(
            &repo,
            &format!("workload shop {CHART} --secret-env TOKEN --fix-sops-rule -v"),
            code,
        );
    }
}

#[test]
fn without_sops_a_stub_is_bare_and_fails_check_until_it_is_filled() {
    for engine in ["argocd", "flux"] {
        let repo = Repo::started(engine);
        repo.write(".sops.yaml", RULE);
        run(
            &repo,
            &format!("workload shop {CHART} --secret TOKEN --secret USER"),
        )
        .ok()
        .says("scaffold secret shop");
        assert!(
            repo.read(STUB)
                .ends_with("stringData:\n  TOKEN: \"\"\n  USER: \"\"\n"),
            "{}",
            repo.read(STUB)
        );
        repo.check().exits(1).finds(&["error secret-pending"]);
        refuses(&repo, "secret shop --secret-env TOKEN", 2).prints(str![[r#"
error: the stub also needs a value for USER
  help: add --secret-env USER (or --secret-file, --secret-random): once it holds values, only the private key can change it
"#]]);
    }
}

#[test]
fn secret_says_what_it_lacks() {
    let repo = Repo::started("argocd");
    run(&repo, &format!("workload shop {CHART}")).ok();
    refuses(&repo, "secret shop", 2).prints(str![[r#"
error: shop has no stub to fill, and no key was given
  help: add --secret KEY, --secret-env, --secret-file, --secret-random or --secret-ref
"#]]);
    refuses(&repo, "secret shpo --secret A", 2).prints(str![[r#"
error: there is no workload `shpo`
  help: did you mean `shop`?
"#]]);
    run(&repo, "secret shop --secret A").ok();
    run(&repo, "secret shop --secret A --format json")
        .ok()
        .changes(&[]);
    run(&repo, "secret shop --name second --secret B").ok();
    refuses(&repo, "secret shop --secret-random A", 2).prints(str![[r#"
error: shop has several stubs: shop-secret, second
  help: choose one with --name
"#]]);
}

#[test]
fn a_secret_in_a_shared_base_is_decrypted_on_every_cluster() {
    let repo = Repo::empty();
    for cluster in ["staging", "production"] {
        repo.files(&format!(
            "== clusters/{cluster}/apps.yaml
apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {{name: apps, namespace: flux-system}}
spec:\n  interval: 1h\n  prune: true\n  path: ./apps/{cluster}\n  sourceRef: {{kind: GitRepository, name: flux-system}}
== apps/{cluster}/kustomization.yaml\nresources: [../base/shop]"
        ));
    }
    repo.files(
        "== apps/base/shop/kustomization.yaml\nresources:\n  - release.yaml
== apps/base/shop/release.yaml
apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: shop, namespace: default}
spec: {interval: 1h, chartRef: {kind: OCIRepository, name: web}}",
    );
    run(&repo, "secret shop --secret TOKEN --cluster all").ok();
    for cluster in ["staging", "production"] {
        assert!(
            repo.read(&format!("clusters/{cluster}/apps.yaml"))
                .contains("provider: sops"),
            "{cluster}"
        );
    }
}

#[test]
fn markdown_ticks_only_what_was_verified() {
    let repo = Repo::started("argocd");
    run(
        &repo,
        &format!("workload shop {CHART} --secret TOKEN --format markdown"),
    )
    .ok()
    .says("## Add shop")
    .says(&format!("- create `{STUB}`"))
    .says("- [x] The chart version is pinned")
    .says("- [ ] The chart version is published")
    .says("- [ ] Secrets are encrypted")
    .says("### Before merging");
    run(&repo, "bump shop 2.0.0 --format markdown")
        .ok()
        .says("## Pin web of shop to 2.0.0")
        .says("major");
}

#[test]
fn hooks_run_only_on_request_and_only_on_the_written_files() {
    let repo = Repo::started("argocd");
    stand_in(&repo, "pre-commit", "echo \"$@\" >> ../calls");
    run(&repo, &format!("workload shop {CHART}")).ok();
    run(&repo, "bump shop 1.3.0 --run-hooks --dry-run").ok();
    assert!(!repo.has("../calls"));
    run(&repo, "bump shop 1.3.0 --run-hooks")
        .ok()
        .prints(str![[r#"
Pin web of shop to 1.3.0, from 1.2.3
  modify workloads/apps/shop-app.yaml
Verified
  shop is pinned to 1.3.0
  no other workload changes
  no new errors
  the pre-commit hooks pass
Skipped, so not verified
  chart web 1.3.0: offline
"#]]);
    assert_eq!(
        repo.read("../calls"),
        "run --files ./workloads/apps/shop-app.yaml\n"
    );

    stand_in(&repo, "pre-commit", "echo yamllint Failed; exit 1");
    run(&repo, &format!("workload cart {CHART} --run-hooks"))
        .ok()
        .prints(str![[r#"
Add cart (web 1.2.3) to gitops-workloads (workloads/apps)
  create workloads/apps/cart-app.yaml
  modify workloads/apps/kustomization.yaml
Verified
  the root gitops-workloads applies cart
  cart is pinned to 1.2.3
  no other workload changes
  no new errors
Skipped, so not verified
  chart web 1.2.3: offline
Before merging
  the pre-commit hooks did not pass:
    yamllint Failed
"#]]);
    repo.remove("../bin/pre-commit");
    run(&repo, "secret cart --secret A --run-hooks")
        .ok()
        .says("cannot run pre-commit");
}

#[test]
fn a_comment_beside_a_readable_value_is_masked_with_it() {
    let repo = Repo::started("argocd");
    repo.write(
        "old.yaml",
        "kind: Secret\nmetadata: {name: old}\nstringData:\n  TOKEN: q7Zk29fLx04TbWm8 # was hunter2\n",
    );
    repo.run("check").prints(str![[r#"
warning[plaintext-secret]: the value of TOKEN in Secret old is readable
 --> old.yaml:4:3
  |
4 |   TOKEN: ********
  |   ^^^^^
  |
  = help: run `sops --config /dev/null encrypt --age AGE_PUBLIC_KEY --encrypted-regex '^(data|stringData)$' --in-place old.yaml`. Rotate the value if it was pushed

Checked 0 workloads: 1 warning
"#]])
        .never_says("hunter2");
}

#[test]
fn a_broken_secret_is_not_shown_however_its_kind_is_spelled() {
    for kind in ["kind: 'Secret'", "kind:   Secret", "kind : Secret"] {
        let repo = Repo::started("argocd");
        repo.replace(
            "workloads/apps/kustomization.yaml",
            "resources:\n",
            "resources:\n  - old.yaml\n",
        );
        repo.write(
            "workloads/apps/old.yaml",
            format!("{kind}\nmetadata: {{name: old}}\ndata:\n  A: \"hunter2\n"),
        );
        repo.run("check")
            .exits(1)
            .prints(str![[r#"
error[yaml-syntax]: invalid YAML: unclosed quote
--> workloads/apps/old.yaml:4:6
 = help: check the indentation and the quotes here and on the line above

Checked 0 workloads: 1 error
"#]])
            .never_says("hunter2");
    }
}

#[test]
fn a_stray_value_that_starts_with_dashes_is_not_repeated() {
    let repo = Repo::started("argocd");
    repo.refuses("secret shop --secret KEY '-----BEGIN hunter2'", 2)
        .never_says("hunter2");
    repo.refuses("secret shop --secret KEY --dry-rum", 2)
        .says("--dry-run");
}

#[test]
fn the_literals_of_a_generator_that_is_listed_as_a_resource_are_readable() {
    let repo = Repo::started("argocd");
    repo.replace(
        "workloads/apps/kustomization.yaml",
        "resources:\n",
        "resources:\n  - old.yaml\n",
    );
    repo.write(
        "workloads/apps/old.yaml",
        "apiVersion: builtin\nkind: SecretGenerator\nmetadata: {name: old}\nliterals: [TOKEN=hunter2]\n",
    );
    repo.run("check")
        .exits(1).prints(str![[r#"
error[plaintext-secret]: the value of TOKEN in Secret old is readable
 --> workloads/apps/old.yaml:4:12
  |
4 | literals: [********
  |            ^^^^^^^^
  |
  = help: take it out here, and run `scaffold secret WORKLOAD --name old --secret KEY`. Rotate the value if it was pushed

Skipped, so not verified
  the fields of SecretGenerator: no CRD was found (name a folder of CRDs under `schemas` in the config)
Note
  no root in git applies bootstrap. If Terraform, a script or a person does, add this to .scaffold/config.toml:
    [[root]]
    path = "bootstrap"
    engine = "argocd"
Checked 1 workload: 1 error
"#]])
        .never_says("hunter2");
}

const RANDOM: &str = "q7Zk29fLx04TbWm8";

fn with_blog(values: &str) -> Repo {
    let repo = Repo::started("flux");
    repo.write("../values.yaml", values);
    repo.run(&format!("workload blog {CHART} --values ../values.yaml"))
        .ok();
    repo
}

#[test]
fn a_key_s_name_is_copied_however_random_it_looks() {
    let repo = with_blog("replicas: 1\n");
    let reference = format!(
        "apiVersion: external-secrets.io/v1\nkind: ExternalSecret\nmetadata: {{name: blog, namespace: blog}}\nspec:\n  \
        data: [{{secretKey: oauth2ClientSecret, remoteRef: {{key: blog, property: {RANDOM}}}}}]\n"
    );
    repo.write("workloads/blog/login.yaml", reference).replace(
        "workloads/blog/kustomization.yaml",
        "resources:\n",
        "resources:\n  - login.yaml\n",
    );
    repo.check().finds(&[]);
    repo.run(&format!("workload wiki {CHART} --with ExternalSecret"))
        .ok();
    let copy = repo.read("workloads/wiki/externalsecret.yaml");
    assert!(
        copy.contains("oauth2ClientSecret") && copy.contains(RANDOM),
        "{copy}"
    );
}

#[test]
fn a_password_is_not_copied_from_its_anchor() {
    let repo = with_blog("first: one\n");
    repo.replace(
        "workloads/blog/helm-release.yaml",
        "first: one",
        &format!("first: &word {RANDOM}\n    password: *word"),
    );
    repo.run("template new team --from blog").ok();
    let copied = repo
        .tree()
        .into_iter()
        .filter(|(path, _)| path.starts_with(".scaffold"));
    assert!(
        !copied
            .into_iter()
            .any(|(_, bytes)| String::from_utf8_lossy(&bytes).contains(RANDOM))
    );
}

#[test]
fn a_password_that_a_patch_or_a_target_path_gives_is_reported_and_masked() {
    let patch = format!(
        "patches:\n- target: {{kind: HelmRelease}}\n  patch: |\n    - {{op: add, path: /spec/values/password, value: {RANDOM}}}\n"
    );
    let single = format!(
        "configMapGenerator: [{{name: one, namespace: blog, literals: [word={RANDOM}], options: {{disableNameSuffixHash: true}}}}]\n"
    );
    for lines in [patch, single] {
        let (repo, list) = (
            with_blog("replicas: 1\n"),
            "workloads/blog/kustomization.yaml",
        );
        let from = "  valuesFrom: [{kind: ConfigMap, name: one, valuesKey: word, targetPath: auth.password, optional: true}]\n  values:";
        repo.commit().write(list, repo.read(list) + &lines).replace(
            "workloads/blog/helm-release.yaml",
            "  values:",
            from,
        );
        repo.check()
            .finds(&["warning readable-credential"])
            .never_says(RANDOM);
        repo.run("diff --base HEAD").ok().never_says(RANDOM);
    }
}

#[test]
fn a_login_in_the_neighbours_git_url_is_not_copied() {
    let repo = Repo::started("argocd");
    for (path, bytes) in repo.tree() {
        repo.write(
            &path,
            String::from_utf8_lossy(&bytes)
                .replace("https://git.", &format!("https://bot:{RANDOM}@git.")),
        );
    }
    repo.refuses(
        "workload wiki --image registry.example.com/acme/wiki:1.0.0",
        2,
    ).prints(str![[r#"
error: the URL that the other Applications pull from holds a login, and scaffold does not copy a credential
  help: move the login into a repository Secret of Argo CD, and give the plain URL with --git-url
"#]])
    .never_says(RANDOM);
}

#[test]
fn a_secret_scanner_s_comment_waives_its_own_line() {
    let repo = Repo::started("argocd");
    let secret = |comment| {
        format!(
            "kind: Secret\nmetadata: {{name: old}}\nstringData:\n  TOKEN: {RANDOM} # {comment}\n"
        )
    };
    repo.write("old.yaml", secret("rotated"))
        .check()
        .finds(&["warning plaintext-secret"]);
    repo.write("old.yaml", secret("gitleaks:allow"))
        .check()
        .finds(&[]);
}
