//! What the real `kubeseal` has sealed, it unseals after the build.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::sops::build;
use crate::support::{Repo, Run};

const ADD: &str = "scaffold workload shop --image nginx:1 --secret-backend sealed";
const VALUE: &str = "two lines\nof a s3cr3t value\n";

/// Beside the repository, as `cert.pem` and `key.pem`.
pub fn make_certificate(repo: &Repo) {
    repo.real("openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /O=test -keyout ../key.pem -out ../cert.pem").ok();
}

fn run_with_value(repo: &Repo, line: &str) -> Run {
    let mut command = repo.real_command(line);
    command
        .env("TOKEN", VALUE)
        .env("SEALED_SECRETS_SCOPE", "cluster-wide");
    Run::of(&mut command, b"").never_says("s3cr3t")
}

fn unsealed(repo: &Repo, key: &str) -> String {
    let built = build(repo, "workloads/shop");
    let sealed = built
        .split("---\n")
        .find(|text| text.contains("kind: SealedSecret"))
        .unwrap();
    let mut kubeseal =
        repo.real_command("kubeseal --recovery-unseal --recovery-private-key ../key.pem");
    let secret = Run::of(&mut kubeseal, sealed.as_bytes()).ok().json();
    String::from_utf8(
        BASE64_STANDARD
            .decode(secret["data"][key].as_str().unwrap())
            .unwrap(),
    )
    .unwrap()
}

#[test]
fn values_come_back_and_one_key_is_added_for_the_name_after_the_build() {
    for engine in ["argocd", "flux"] {
        let repo = Repo::started(engine);
        make_certificate(&repo);
        run_with_value(
            &repo,
            &format!("{ADD} --secret-env TOKEN --secret LATER --seal-cert ../cert.pem"),
        )
        .ok();
        assert_eq!(unsealed_beside_blank(&repo), VALUE);
        repo.check().finds(&["error secret-pending"]);

        repo.write("keys/public.pem", repo.read("../cert.pem"))
            .write(".scaffold/config.toml", "seal-cert = 'keys/public.pem'\n");
        repo.replace(
            "workloads/shop/kustomization.yaml",
            "resources:",
            "namePrefix: live-\nresources:",
        );
        // kustomize does not know that a SealedSecret makes the Secret, so it leaves this name alone.
        repo.replace(
            "workloads/shop/deployment.yaml",
            "shop-secret",
            "live-shop-secret",
        );
        run_with_value(
            &repo,
            "scaffold secret shop --secret-env TOKEN --secret-env LATER=TOKEN",
        )
        .ok();
        assert_eq!(
            [unsealed(&repo, "TOKEN"), unsealed(&repo, "LATER")],
            [VALUE; 2]
        );
        repo.check().finds(&[]);
        assert!(
            repo.tree()
                .values()
                .all(|bytes| !String::from_utf8_lossy(bytes).contains("s3cr3t"))
        );
    }
}

/// kubeseal cannot unseal a blank value, so a copy without that key is unsealed.
fn unsealed_beside_blank(repo: &Repo) -> String {
    let (path, text) = (
        "workloads/shop/sealed-secret.yaml",
        repo.read("workloads/shop/sealed-secret.yaml"),
    );
    repo.replace(path, "    LATER: \"\"\n", "");
    let value = unsealed(repo, "TOKEN");
    repo.write(path, text);
    value
}

#[test]
fn an_expired_or_wrong_certificate_is_refused() {
    let repo = Repo::started("argocd");
    make_certificate(&repo);
    // It expires within the second in which it is made.
    repo.real("openssl x509 -in ../cert.pem -signkey ../key.pem -days 0 -out ../old.pem")
        .ok();
    let before = repo.tree();
    for (file, why) in [
        ("old.pem", "has expired"),
        ("key.pem", "not an RSA certificate"),
        ("none.pem", "cannot read the certificate"),
    ] {
        run_with_value(
            &repo,
            &format!("{ADD} --secret-env TOKEN --seal-cert ../{file}"),
        )
        .exits(2)
        .says(why);
    }
    assert!(before == repo.tree());
}
