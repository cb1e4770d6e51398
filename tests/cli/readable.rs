//! A readable credential never passes, and a reference to one is quiet.

use crate::support::{CHART, Repo};

const CIPHERTEXT: &str = "ENC[AES256_GCM,data:AAAA,iv:AAAA,tag:AAAA,type:str]";

fn with_manifest(text: &str) -> Repo {
    let repo = Repo::started("argocd");
    repo.run(&format!("workload shop {CHART} --pvc 1Gi")).ok();
    repo.write("workloads/shop/kustomization.yaml", "resources: [s.yaml]\n")
        .remove("workloads/shop/persistent-volume-claim.yaml")
        .write("workloads/shop/s.yaml", text);
    repo
}

fn with_secret(fields: &str) -> Repo {
    with_manifest(&format!(
        "apiVersion: v1\nkind: Secret\nmetadata: {{name: s}}\n{fields}\n"
    ))
}

#[test]
fn a_reference_excuses_only_itself() {
    for value in [
        "postgres://app:hunter2@${HOST}/db",
        "port=${PORT}\\ndb.password=hunter2",
        "${PASSWORD:=hunter2}",
        "hunter${2}x",
    ] {
        with_secret(&format!("stringData: {{password: \"{value}\"}}"))
            .check()
            .finds(&["error plaintext-secret"]);
    }
    for value in [
        "${PASSWORD}",
        "${A}:${B}",
        "Bearer ${TOKEN}",
        "postgres://app:${PASSWORD}@db/x",
        "user=app\\npassword=${P}",
    ] {
        with_secret(&format!("stringData: {{password: \"{value}\"}}"))
            .check()
            .finds(&[]);
    }
}

#[test]
fn a_mistyped_secret_is_still_readable() {
    for fields in [
        "stringdata: {p: hunter2}",
        "stringData: [p: hunter2]",
        "data:\n  p:hunter2",
        "spec: {stringData: {p: hunter2}}",
        "stringData:\npassword: hunter2",
    ] {
        with_secret(fields)
            .check()
            .finds(&["error plaintext-secret"]);
    }
}

#[test]
fn a_literal_in_values_an_entry_or_a_url_is_a_warning() {
    let found = |values: &str| {
        let repo = Repo::started("argocd");
        repo.write("../v.yaml", values)
            .run(&format!(
                "workload shop {CHART} --values ../v.yaml --format json"
            ))
            .ok()
    };
    for values in [
        "auth: {password: hunter2}",
        "oidc: {clientSecret: hunter2}",
        "env: [{name: API_KEY, value: hunter2}]",
        "db: mysql://u:hunter2@db",
    ] {
        found(values)
            .finds(&["warning readable-credential"])
            .never_says("hunter2");
    }
    for values in [
        "auth: {existingSecret: shop, passwordKey: pw, secretKey: other}",
        "auth: {password: '', usePassword: true, token: '${TOKEN}', apiKey: $KEY}",
        "tls: {secret: shop-tls, privateKey: /etc/tls/key}",
        "secretKeys: {adminPassword: admin-password}",
        "claims: {id_token: [email, groups]}",
        "automountServiceAccountToken: false\nurl: https://git@example.com:8443/a@b",
    ] {
        found(values).finds(&[]);
    }
}

#[test]
fn a_sops_file_that_encrypted_nothing_is_readable() {
    let pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: p}\nspec: {password: hunter2}\n";
    let repo = with_manifest(&format!(
        "{pod}sops: {{mac: '{CIPHERTEXT}', encrypted_regex: ^data$}}\n"
    ));
    repo.run("check")
        .exits(1)
        .says("none of its values is encrypted");
}

#[test]
fn recipients_must_be_those_of_the_rule() {
    let repo = with_secret(&format!(
        "stringData: {{p: '{CIPHERTEXT}'}}\nsops: {{mac: x, age: [{{recipient: age1a}}, {{recipient: age1b}}]}}"
    ));
    let with_rule = |rule: &str| {
        repo.write(".sops.yaml", format!("creation_rules:\n  - {rule}\n"))
            .run("check")
    };
    with_rule("age: age1b, age1a").never_says("sops-rule");
    with_rule("key_groups: [{age: [age1a, age1b]}]").never_says("sops-rule");
    with_rule("age: [age1a, age1b, age1c]")
        .says("is not encrypted for age1c")
        .says("sops updatekeys workloads/shop/s.yaml");
    with_rule("age: age1a").says("can still be opened by age1b");
    with_rule("{age: 'age1a,age1b', encrypted_regex: a, unencrypted_regex: b}")
        .says("refuses a rule with both");
}

#[test]
fn pwd_after_another_word_is_a_password() {
    let entries = |name: &str| {
        let spec = format!("spec: {{env: [{{name: {name}, value: k9Tq2xLp7w}}]}}");
        with_manifest(&format!(
            "apiVersion: example.com/v1\nkind: Mailer\nmetadata: {{name: s}}\n{spec}\n"
        ))
    };
    entries("SMTP_PWD")
        .check()
        .says("readable-credential")
        .never_says("k9Tq2xLp7w");
    entries("PWD").check().never_says("readable-credential");
}
