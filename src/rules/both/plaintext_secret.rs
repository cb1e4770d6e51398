use foldhash::HashSet;

use crate::engine::is_chart_template;
use crate::kube::names::SecretKey;
use crate::kube::{Object, Origin, credential, sops};
use crate::model::{Model, Severity};
use crate::repo::{File, Snapshot};
use crate::rules::support::encrypting::how_to_encrypt;
use crate::rules::{Context, Rule, Verdict};
use crate::yaml::Node;

pub const RULE: Rule = Rule {
    name: "plaintext-secret",
    severity: Severity::Error,
    summary: "A Secret has a value that anyone can read, or a SOPS file has encrypted nothing.",
    why: "`sops` exits 0 and calls a file encrypted even when its rule missed a key, so each value is tested for \
        ciphertext, with no key needed. Base64 counts as readable. It is a warning in a file that nothing applies, \
        and where each readable key is plainly no credential, such as a user name or a host. References such as \
        `${VAR}` and `op://…` are not reported unless there is a credential beside them. Neither are Argo CD's \
        cluster and repository declarations that hold no credential.",
    example: "stringData:\n  DATABASE_URL: postgres://…\nsops:\n  encrypted_regex: ^password$",
    fix: "Encrypt it, and treat the value as leaked if it was ever pushed.",
    check,
};

fn check(Context { model, .. }: &Context, verdict: &mut Verdict) {
    let snapshot = model.snapshot;
    for file in snapshot.files().filter(|file| {
        file.path.is_yaml() || file.path.extension() == "json" && model.is_reached(file.id)
    }) {
        report_nothing_encrypted(model, file, verdict);
        for secret in file
            .documents()
            .iter()
            .flat_map(Object::unpack)
            .filter(|document| sops::is_secret(document))
        {
            let is_reached = model.is_reached(file.id);
            let is_template = is_chart_template(&file.path, |folder| {
                snapshot.exists(&folder.child("Chart.yaml"))
            });
            // A template with actions is judged by what it renders.
            if !is_template || is_reached && !file.text().contains("{{") {
                report(snapshot, secret, is_reached, |_| true, verdict);
                report_mistyped(secret, is_reached, verdict);
            }
        }
    }
    // Generators and inline patches put values into Secrets from other files.
    for owner in &model.reconcilers {
        // Listed as a resource, a generator is not run, and its literals are in git all the same.
        for generator in owner
            .objects()
            .filter(|object| object.kind() == "SecretGenerator")
        {
            let pair = |entry: &Node| {
                let (key, value) = entry.text().split_once('=')?;
                Some((Node::string(key).placed(entry.at), Node::string(value)))
            };
            let mut secret = generator.node.clone();
            secret.set(
                &["stringData"],
                Node::from_entries(generator.node["literals"].items().iter().filter_map(pair)),
            );
            report(snapshot, &secret, true, |_| true, verdict);
        }
        let substituted: HashSet<_> = owner
            .before_substitution
            .iter()
            .map(|object| object.node.at)
            .collect();
        let as_built = owner
            .objects()
            .filter(|object| !substituted.contains(&object.node.at))
            .chain(&owner.before_substitution);
        for secret in as_built.filter(|object| sops::is_secret(&object.node)) {
            let is_from_elsewhere = |value: &Node| {
                let in_a_secret_file = snapshot
                    .file(value.at.file)
                    .is_some_and(|file| file.documents().iter().any(sops::is_secret));
                !matches!(secret.origin, Origin::Manifest | Origin::Ksops)
                    || value.at.file != secret.node.at.file && !in_a_secret_file
            };
            report(snapshot, &secret.node, true, is_from_elsewhere, verdict);
        }
    }
}

fn name_of(secret: &Node) -> &str {
    Some(secret["metadata"]["name"].text())
        .filter(|name| !sops::is_ciphertext(name))
        .unwrap_or("(encrypted name)")
}

/// Reports a SOPS file with no ciphertext, as `encrypted_regex: ^(data|stringData)$` makes of a file with neither key.
fn report_nothing_encrypted(model: &Model, file: &File, verdict: &mut Verdict) {
    let is_idle = |document: &Node| {
        let mut content = document
            .entries()
            .iter()
            .filter(|(key, _)| key.text() != "sops");
        sops::is_encrypted(document)
            && !sops::is_secret(document)
            && !content.any(|(_, value)| value.any_scalar(sops::is_ciphertext))
    };
    if file.documents().is_empty() || !file.documents().iter().all(is_idle) {
        return;
    }
    let mut content = file.document().clone();
    content.remove(&["sops"]);
    let Some(first_key) = content.keys().next() else {
        return;
    };
    let has_credential =
        content.any_scalar(|text| !text.contains(' ') && credential::names_credential(text));
    verdict
        .report(
            file.document().key_place("sops"),
            format!(
                "{} has a `sops` block, and none of its values is encrypted",
                file.path
            ),
            how_to_encrypt(model.snapshot, file, &[first_key], false),
        )
        .warning_if(!has_credential || !model.is_reached(file.id));
}

fn report_mistyped(secret: &Node, is_reached: bool, verdict: &mut Verdict) {
    for (field, content) in sops::mistyped_fields(secret) {
        let mut is_readable = false;
        sops::each_readable(content, &mut |_| is_readable = true);
        if is_readable {
            verdict
                .report(
                    field.at,
                    format!("`{}` of Secret {} holds readable text", field.text(), name_of(secret)),
                    "write the values under `stringData` as `KEY: value`, and encrypt the file. Rotate them if they were pushed",
                )
                .warning_if(!is_reached);
        }
    }
}

fn help_for(snapshot: &Snapshot, secret: &Node, (key, value): &(Node, Node)) -> String {
    let field = if secret["data"].get(key.text()).is_some() {
        "data"
    } else {
        "stringData"
    };
    match snapshot.file(value.at.file) {
        Some(file)
            if file
                .documents()
                .iter()
                .flat_map(Object::unpack)
                .any(sops::is_secret) =>
        {
            how_to_encrypt(snapshot, file, &[field, key.text()], true)
        }
        _ => format!(
            "take it out here, and run `scaffold secret WORKLOAD --name {} --secret KEY`. Rotate the value if it was pushed",
            name_of(secret)
        ),
    }
}

fn report(
    snapshot: &Snapshot,
    secret: &Node,
    is_reached: bool,
    admit: impl Fn(&Node) -> bool,
    verdict: &mut Verdict,
) {
    let name = name_of(secret);
    let cause = if is_reached {
        format!("{:?} {name}", secret.at.file)
    } else {
        format!("{:?}", secret.at.file)
    };
    // In a file that nothing applies, `{{ value }}` of some template parses as a map.
    let is_value =
        |value: &Node| value.is_scalar() || is_reached && !value.any_scalar(sops::is_ciphertext);
    let readable: Vec<&(Node, Node)> = sops::readable_keys(secret)
        .filter(|(_, value)| is_value(value) && admit(value))
        .collect();
    let is_public = |(key, value): &&(Node, Node)| {
        credential::is_plainly_public(key.text(), &sops::decoded(secret, key, value))
    };
    let has_credential = !readable.iter().all(is_public);
    let mut help = None;
    for entry @ (key, value) in readable
        .into_iter()
        .filter(|entry| !has_credential || !is_public(entry))
    {
        // What stands before `=` in a malformed env file may be part of a value.
        let shown = Some(key.text())
            .filter(|key| SecretKey::parse(key).is_ok())
            .unwrap_or("a key");
        verdict
            .report(
                key.at.or(value.at),
                format!("the value of {shown} in Secret {name} is readable"),
                help.get_or_insert_with(|| help_for(snapshot, secret, entry))
                    .as_str(),
            )
            .warning_if(!is_reached || !has_credential)
            .caused_by(&cause, shown);
    }
}
