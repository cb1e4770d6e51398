//! The nodes of a document that hold a secret.

use crate::kube::credential::{is_credential_key, is_literal};
use crate::kube::sops;
use crate::yaml::Node;

/// A literal value under a key such as `password`.
pub struct Credential<'a> {
    pub key: &'a Node,
    pub value: &'a Node,
    /// The map that holds it.
    pub parent: &'a Node,
}

impl Credential<'_> {
    /// Whether it is a `name` and a `value`, as in `env` or in Helm's `parameters`.
    pub fn is_named_entry(&self) -> bool {
        self.parent["name"].at == self.key.at
    }
}

pub fn credentials_in(node: &Node) -> Vec<Credential<'_>> {
    let mut found = Vec::new();
    collect_credentials(node, &mut found);
    found
}

fn collect_credentials<'a>(parent: &'a Node, found: &mut Vec<Credential<'a>>) {
    for (key, value) in parent.entries() {
        let key = if key.text() == "value" {
            &parent["name"]
        } else {
            key
        };
        let name = key.text();
        let is_plural = ["asswords", "okens"]
            .iter()
            .any(|ending| name.ends_with(ending));
        // A list under `id_token` holds claims, and one under `tokens` holds tokens.
        if value.is_list() && is_plural || !value.is_list() && is_credential_key(name) {
            let literals = value
                .get("value")
                .unwrap_or(value)
                .one_or_many()
                .iter()
                .filter(|value| is_literal(value.text()));
            found.extend(literals.map(|value| Credential { key, value, parent }));
        }
        collect_credentials(value, found);
    }
    // A flag and its value, among a command's arguments.
    for [key, value] in parent.items().array_windows() {
        let is_flag = |word: &Node| word.text().starts_with("--");
        if is_flag(key)
            && !is_flag(value)
            && !key.text().contains('=')
            && is_credential_key(key.text())
            && is_literal(value.text())
        {
            found.push(Credential { key, value, parent });
        }
    }
    for item in parent.items() {
        collect_credentials(item, found);
    }
}

fn is_secret_generator_key(key: &Node) -> bool {
    crate::text::nearest(key.text(), ["secretGenerator"]).is_some()
}

/// The generators of Secrets in a kustomization, or the document itself if it is one.
pub(super) fn secret_generators(document: &Node) -> Vec<&Node> {
    if document["kind"].text() == "SecretGenerator" {
        return vec![document];
    }
    let lists = document
        .entries()
        .iter()
        .filter(|(key, _)| key.text().starts_with(['s', 'S']) && is_secret_generator_key(key));
    lists.flat_map(|(_, list)| list.one_or_many()).collect()
}

/// Returns whatever a Secret, a generator of one or a patch for one holds, however it is mistyped.
pub(super) fn secret_contents(document: &Node) -> Vec<&Node> {
    let mut found = Vec::new();
    for generator in secret_generators(document) {
        for (key, value) in generator.entries() {
            let is_literals = key.text().to_lowercase().starts_with("lit");
            let mut keep = |entry| found.push(entry);
            match key.text() {
                "files" | "metadata" | "options" => {}
                _ if is_literals => sops::each_readable(value, &mut keep),
                _ => found.extend(
                    value
                        .one_or_many()
                        .iter()
                        .filter(|entry| entry.text().contains('=')),
                ),
            }
        }
    }
    collect_contents(document, &mut found);
    found
}

fn is_embedded_patch(text: &str) -> bool {
    let marks = ["kind: Secret", "stringData", "/data/"];
    text.contains(':') && text.contains(": ") && marks.iter().any(|mark| text.contains(mark))
}

fn collect_contents<'a>(node: &'a Node, found: &mut Vec<&'a Node>) {
    if node.is_scalar() {
        if is_embedded_patch(node.text()) {
            found.push(node);
        }
        return;
    }
    let is_secret = node["kind"].text().eq_ignore_ascii_case("secret") || sops::is_secret(node);
    if is_secret || node.get("stringData").is_some() {
        let mistyped = sops::mistyped_fields(node);
        for (_, value) in sops::values(node).chain(mistyped) {
            if !value.is_empty() && !sops::is_ciphertext(value.text()) {
                found.push(value);
            }
        }
    }
    if ["/data/", "/stringData/"]
        .iter()
        .any(|start| node["path"].text().starts_with(start))
    {
        found.extend(node.get("value"));
    }
    let values = node.entries().iter().map(|(_, value)| value);
    for inner in values.chain(node.items()) {
        collect_contents(inner, found);
    }
}
