//! Makes the record of a workload that a team's template made.

use std::collections::BTreeMap;

use super::Inputs;
use super::inputs::Resolved;
use crate::model::answers::KEYS;
use crate::model::record::{FORMAT, Record, hash_of_folder};
use crate::ops::session::Session;
use crate::plan::Plan;
use crate::repo::Snapshot;

/// These say how or where the command ran, or where a secret value came from.
const NOT_RECORDED: [&str; 14] = [
    "root",
    "amend",
    "init",
    "engine",
    "operators",
    "age",
    "run-hooks",
    "fix-sops-rule",
    "template",
    "git-url",
    "secret-env",
    "secret-file",
    "secret-random",
    "seal-cert",
];

fn holds_a_secret(text: &str) -> bool {
    let documents = crate::yaml::parse(text, crate::yaml::FileId::NONE).documents;
    documents.iter().any(|document| {
        matches!(document["kind"].text(), "Secret" | "SealedSecret")
            || document.get("sops").is_some()
    })
}

/// Makes the record for `template update`, or `None` for the built-in template. `plan` makes the
/// workload and nothing else. The caller fills in `path`.
pub fn record(
    session: &Session,
    snapshot: &Snapshot,
    resolved: &Resolved,
    inputs: &Inputs,
    plan: &mut Plan,
) -> Option<Record> {
    let template = resolved.template_reference.as_deref()?;
    if resolved.template.own()?.is_built_in {
        return None;
    }
    let mut answers: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for key in KEYS
        .iter()
        .filter(|key| !NOT_RECORDED.contains(&key.name) && inputs.given.has(key.name))
    {
        answers.insert(key.name.into(), inputs.given.all(key.name).to_vec());
    }
    let keys = ["secret-env", "secret-file", "secret-random"]
        .iter()
        .flat_map(|flag| inputs.given.all(flag));
    for key in keys.filter_map(|given| given.split([':', '=']).next()) {
        answers.entry("secret".into()).or_default().push(key.into());
    }
    let masker = session.witness.masker();
    let mut given = ["set", "set-string", "var", "env"]
        .iter()
        .flat_map(|flag| inputs.given.all(flag))
        .chain(inputs.values_files.values());
    if inputs.given.has("manifests") || given.any(|text| masker.mask(text) != *text) {
        plan.notes.push("no record is kept for `template update`, since the record would depend on your own manifests or hold a credential".into());
        return None;
    }
    let created = plan.changes.iter().filter(|change| change.before.is_none());
    let texts = created.filter_map(|change| {
        Some((
            change.path.to_string(),
            String::from_utf8(change.after.clone()?).ok()?,
        ))
    });
    let origins = resolved
        .template
        .folders()
        .iter()
        .filter(|folder| !folder.is_built_in)
        .map(|folder| folder.origin.as_str());
    Some(Record {
        format: FORMAT,
        workload: inputs.name.to_string(),
        path: String::new(),
        template: crate::url_credentials::stripped(template),
        template_folders: origins
            .filter_map(|origin| Some((origin.to_owned(), hash_of_folder(snapshot, origin)?)))
            .collect(),
        answers,
        values_files: inputs.values_files.clone(),
        files: texts
            .filter(|(path, text)| !holds_a_secret(text) && !path.ends_with(".sops.yaml"))
            .collect(),
    })
}
