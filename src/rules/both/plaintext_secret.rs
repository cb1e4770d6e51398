use foldhash::HashSet;

use crate::engine::is_chart_template;
use crate::kube::names::SecretKey;
use crate::kube::{Object, Origin, credential, sops};
use crate::model::Severity;
use crate::rules::{Context, Rule, Verdict};
use crate::yaml::Node;

pub const RULE: Rule = Rule {
    name: "plaintext-secret",
    severity: Severity::Error,
    summary: "A Secret has a value that anyone can read.",
    why: "`sops` exits 0 and calls a file encrypted even when its rule missed a key, so each value is \
        tested for ciphertext, with no key needed. Base64 is readable. It is a warning in a file that \
        nothing applies, and where each readable key is plainly no credential, such as a user name or a host. \
        References such as `${VAR}` and `op://…` are quiet, as are Argo CD's cluster \
        and repository declarations that hold no credential.",
    example: "stringData:\n  DATABASE_URL: postgres://…\nsops:\n  encrypted_regex: ^password$",
    fix: "Encrypt it, and treat the value as leaked if it was ever pushed.",
    check,
};

fn check(Context { model, .. }: &Context, verdict: &mut Verdict) {
    let snapshot = model.snapshot;
    for file in snapshot.files().filter(|file| {
        file.path.is_yaml() || file.path.extension() == "json" && model.is_reached(file.id)
    }) {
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
                report(secret, is_reached, |_| true, verdict);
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
            report(&secret, true, |_| true, verdict);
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
            report(&secret.node, true, is_from_elsewhere, verdict);
        }
    }
}

fn report(secret: &Node, is_reached: bool, admit: impl Fn(&Node) -> bool, verdict: &mut Verdict) {
    let name = Some(secret["metadata"]["name"].text())
        .filter(|name| !sops::is_ciphertext(name))
        .unwrap_or("(encrypted name)");
    let help = if sops::is_encrypted(secret) {
        "the rule in .sops.yaml missed this key: encrypt again with `encrypted_regex: ^(data|stringData)$`, and rotate the value if it was pushed"
    } else {
        "encrypt it with `scaffold secret` or sops, and rotate the value if it was pushed"
    };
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
    for (key, value) in readable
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
                help,
            )
            .warning_if(!is_reached || !has_credential)
            .caused_by(&cause, shown);
    }
}
