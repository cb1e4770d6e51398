//! Builds the command that encrypts a readable value, given what `.sops.yaml` says about its file.

use crate::kube::sops;
use crate::kube::sops_config::{CreationRule, SOUND_SELECTOR, SopsConfig, recipients};
use crate::repo::{File, Snapshot};
use crate::text::shell_word;

/// Returns a `sops … encrypt` command with the flags that make it cover `keys`. With no `selector`, it encrypts every value.
fn encrypt(snapshot: &Snapshot, file: &File, keys: &[&str], selector: Option<&str>) -> String {
    let config = SopsConfig::nearest_file(snapshot, &file.path).map(SopsConfig::read);
    let rule = config
        .as_ref()
        .and_then(|config| config.rule_for(&file.path))
        .map(|(_, rule)| rule);
    let named_config = match &config {
        Some(config) if !config.file.path.parent().is_root() => {
            format!(" --config {}", shell_word(config.file.path.as_str()))
        }
        _ => String::new(),
    };
    let choice = format!(
        " --encrypted-regex {}",
        shell_word(selector.unwrap_or(".*"))
    );
    // Another selector cannot be overridden by a flag.
    match rule.filter(|rule| {
        rule.selectors()
            .iter()
            .all(|field| *field == "encrypted_regex")
    }) {
        // The controllers must be able to read a Secret's kind and name.
        Some(rule) if rule.encrypts(keys) && (selector.is_none() || !rule.encrypts(&["kind"])) => {
            format!("sops{named_config} encrypt")
        }
        Some(_) => format!("sops{named_config} encrypt{choice}"),
        _ => {
            let holders = [rule.map(|rule| rule.node), file.document().get("sops")];
            let first_rule = config
                .iter()
                .flat_map(|config| &config.rules)
                .map(|rule| rule.node);
            let mut known = holders
                .into_iter()
                .flatten()
                .chain(first_rule)
                .map(|holder| recipients(holder, "age"));
            let age = known
                .find(|keys| !keys.is_empty())
                .map(|keys| Vec::from_iter(keys).join(","));
            let age = shell_word(age.as_deref().unwrap_or("AGE_PUBLIC_KEY"));
            format!("sops --config /dev/null encrypt --age {age}{choice}")
        }
    }
}

/// Returns help on how to encrypt the readable value that `keys` lead to.
pub fn how_to_encrypt(snapshot: &Snapshot, file: &File, keys: &[&str], is_secret: bool) -> String {
    const ROTATE: &str = "Rotate the value if it was pushed";
    let path = shell_word(file.path.as_str());
    // The command must cover the Secret's other keys too.
    let covered = if is_secret { &keys[..1] } else { &[] };
    let encrypt = encrypt(snapshot, file, covered, is_secret.then_some(SOUND_SELECTOR));
    if !sops::is_encrypted(file.document()) {
        return format!("run `{encrypt} --in-place {path}`. {ROTATE}");
    }
    if CreationRule::read(&file.document()["sops"]).encrypts(keys) {
        return format!(
            "it was added after encryption: take it out, and add it with `sops edit {path}`. {ROTATE}"
        );
    }
    format!(
        "the rule in .sops.yaml missed this key: run `sops decrypt {path} | {encrypt} --filename-override {path} --output {path} /dev/stdin`. {ROTATE}"
    )
}
