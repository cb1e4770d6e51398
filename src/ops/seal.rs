//! Turns a Secret's stub into its encrypted file.

use secrecy::ExposeSecret;

use super::session::Session;
use crate::engine::Engine;
use crate::engine::generate::PlannedSecret;
use crate::failure::{Failure, Result};
use crate::kube::names::SecretKey;
use crate::kube::sops_config::{FILE_NAME, SOUND_SELECTOR, SopsConfig};
use crate::model::request::ValueSource;
use crate::plan::{Draft, Plan};
use crate::repo::Snapshot;
use crate::system::secret_value::SecretValue;
use crate::system::sops::{self, Unsealed};
use crate::text::listing;
use crate::yaml::Address;

pub type Values = Vec<(SecretKey, SecretValue)>;

/// Reads each value. A prompt that gets an answer changes its key's source to `Typed`.
pub fn gather(
    session: &Session,
    keys: &mut [(SecretKey, ValueSource)],
    can_encrypt: bool,
) -> Result<Values> {
    if keys
        .iter()
        .filter(|(_, source)| *source == ValueSource::File("-".into()))
        .count()
        > 1
    {
        return Err(Failure::unusable(
            "standard input can give only one value",
            "read the others from files or the environment",
        ));
    }
    let mut values = Values::new();
    for (key, source) in keys {
        if let Some(prompter) = session
            .prompter
            .filter(|_| can_encrypt && *source == ValueSource::Prompt)
        {
            let typed =
                prompter.hidden(&format!("Value of {key} (hidden; empty to fill in later)"))?;
            if !typed.expose_secret().is_empty() {
                *source = ValueSource::Typed;
                values.push((key.clone(), typed.into()));
            }
        }
        values.extend(SecretValue::read(key, source)?.map(|value| (key.clone(), value)));
    }
    if values.iter().map(|(_, value)| value.size()).sum::<u64>() > crate::limits::SECRET_BYTES {
        return Err(Failure::unusable(
            "together the values are larger than the 1 MiB that Kubernetes allows a Secret",
            "put some in another Secret, with `scaffold secret WORKLOAD --name SECRET`",
        ));
    }
    Ok(values)
}

pub fn has_rule(snapshot: &Snapshot, secret: &PlannedSecret) -> bool {
    SopsConfig::nearest_file(snapshot, &secret.path)
        .is_some_and(|file| SopsConfig::read(file).rule_for(&secret.path).is_some())
}

pub struct Sealing<'a> {
    pub session: &'a Session<'a>,
    pub snapshot: &'a Snapshot,
    pub engine: &'a dyn Engine,
    pub may_fix_rule: bool,
}

impl Sealing<'_> {
    /// Replaces the stub in the plan. With no values, a stub that cannot be encrypted stays bare.
    pub fn seal(&self, mut plan: Plan, secret: &PlannedSecret, values: &Values) -> Result<Plan> {
        let path = &secret.path;
        let config = SopsConfig::nearest_file(self.snapshot, path).map(SopsConfig::read);
        if let Some((file, error)) = config
            .as_ref()
            .and_then(|config| Some((config.file, config.file.parsed().error.as_ref()?)))
        {
            let (line, _) = crate::yaml::line_and_column(file.text(), error.at.start);
            return Err(Failure::unusable(
                format!("{}:{line}: {}", file.path, error.message),
                error.help,
            ));
        }
        let Some((config, (position, rule))) = config
            .as_ref()
            .and_then(|config| Some((config, config.rule_for(path)?)))
        else {
            let help = format!(
                "add a creation rule for it with `encrypted_regex: {SOUND_SELECTOR}` (`scaffold init --age RECIPIENT` writes a first {FILE_NAME})"
            );
            return if values.is_empty() {
                Ok(plan)
            } else {
                Err(Failure::unusable(
                    format!("no rule in a {FILE_NAME} says how to encrypt {path}"),
                    help,
                ))
            };
        };
        let relative = config.relative(path);
        let hides_identity = self.engine.needs_readable_metadata()
            && [&["kind"][..], &["metadata", "name"]]
                .iter()
                .any(|keys| rule.encrypts(keys));
        let would_leak = crate::kube::sops::values(&secret.stub)
            .any(|(key, _)| !rule.encrypts(&["stringData", key.text()]));
        let mut attempt = sops::encrypt(config.file.text(), relative, &secret.stub, values);
        let flaw = match &attempt {
            Err(Unsealed::Readable(keys)) => {
                Some(format!("would leave {} readable in {path}", listing(keys)))
            }
            Ok(_) if hides_identity => Some(format!(
                "would encrypt the kind and name in {path}, which the controller must read"
            )),
            Ok(_) if would_leak && self.may_fix_rule => Some(String::new()),
            _ => None,
        };
        if let Some(flaw) = flaw {
            let offer = format!(
                "{} {flaw}. Add a rule for this file, with the same recipients?",
                config.file.path
            );
            if !self.may_fix_rule && values.is_empty() {
                return Ok(plan);
            }
            if !self.may_fix_rule
                && !self
                    .session
                    .prompter
                    .map_or(Ok(false), |prompter| prompter.confirm(&offer, true))?
            {
                return Err(Failure::refused(
                    format!("the rule in {} {flaw}", config.file.path),
                    "add --fix-sops-rule to give this file a rule of its own, with the same recipients",
                ));
            }
            let mut draft = Draft::new(self.snapshot);
            let by_hand =
                format!("add a first rule for {relative} with `encrypted_regex: {SOUND_SELECTOR}`");
            draft.edit(&config.file.path, &by_hand, |editor| {
                editor.insert(
                    &Address::first_document().key("creation_rules"),
                    position,
                    rule.sound_copy_for(relative),
                )
            })?;
            draft.plan.notes.push(format!(
                "{} has a new rule for {relative}, with the same recipients",
                config.file.path
            ));
            let fixed = draft.plan.applied_to(self.snapshot);
            attempt = sops::encrypt(
                fixed
                    .file_at(&config.file.path)
                    .map_or("", |file| file.text()),
                relative,
                &secret.stub,
                values,
            );
            plan = draft.plan.then(plan);
        }
        match attempt {
            Ok(sealed) => plan.replace(path, |stub| {
                format!(
                    "{}{sealed}",
                    if stub.starts_with(b"---") {
                        "---\n"
                    } else {
                        ""
                    }
                )
                .into()
            }),
            Err(_) if values.is_empty() => {}
            Err(Unsealed::NotInstalled) => {
                return Err(Failure::unusable(
                    "sops is not on PATH, so the values cannot be encrypted",
                    "install sops, or write a stub with --secret KEY",
                ));
            }
            Err(Unsealed::Failed(why)) => {
                return Err(Failure::unusable(
                    format!("sops could not encrypt {path}: {why}"),
                    format!("check the rule in {}", config.file.path),
                ));
            }
            Err(Unsealed::Readable(keys)) => {
                return Err(Failure::refused(
                    format!("sops left {} readable", listing(keys)),
                    format!("correct {}", config.file.path),
                ));
            }
        }
        Ok(plan)
    }
}
