//! `scaffold secret`.

mod by_key;
mod sops;

use super::outcome::Outcome;
use super::session::Session;
use super::workload::{self, Inputs};
use super::workspace::Workspace;
use crate::failure::{Failure, Result};
use crate::kube::names::{Name, ObjectName};
use crate::kube::secret_name;
use crate::kube::sops::{is_ciphertext, is_secret, is_stub, pending_keys};
use crate::model::answers::Answers;
use crate::model::footprint::Footprints;
use crate::model::request::SecretRequest;
use crate::model::{Applied, Model, Workload};
use crate::ops::lookup;
use crate::text::listing;

fn name_of(model: &Model, secret: &Applied) -> String {
    let written = secret.identities().last().map_or("", |(name, _)| name);
    if secret.kind() == "ExternalSecret" {
        secret_name(secret).to_owned()
    } else if is_ciphertext(written) {
        model.snapshot.path_of(secret.node.at).stem().to_owned()
    } else {
        written.to_owned()
    }
}

/// The Secret that the command is about, if it exists.
fn target<'a>(
    model: &'a Model,
    workload: &'a Workload,
    name: Option<&str>,
) -> Result<Option<Applied<'a>>> {
    let footprint = Footprints::new(model).of(workload);
    let is_own = |secret: &Applied| {
        footprint
            .objects()
            .any(|object| std::ptr::eq(object, secret.object))
    };
    let is_by_key = |secret: &Applied| matches!(secret.kind(), "SealedSecret" | "ExternalSecret");
    let applied = model.applied_by(&model[workload.owner]);
    let secrets: Vec<Applied> = applied
        .filter(|applied| (is_secret(&applied.node) || is_by_key(applied)) && is_own(applied))
        .collect();
    let named = |name: &str| {
        secrets
            .iter()
            .find(|secret| name_of(model, secret) == name)
            .copied()
    };
    let is_open = |secret: &&Applied| {
        (is_stub(&secret.node) || is_by_key(secret)) && !pending_keys(secret).is_empty()
    };
    let stubs: Vec<&Applied> = secrets.iter().filter(is_open).collect();
    let only_one = match &secrets[..] {
        [only]
            if is_by_key(only)
                && !footprint
                    .members
                    .iter()
                    .any(|member| member.is_shared && std::ptr::eq(member.object, only.object)) =>
        {
            Some(*only)
        }
        _ => None,
    };
    match (name, &stubs[..]) {
        (Some(name), _) => Ok(named(name)),
        (None, [only]) => Ok(Some(**only)),
        (None, []) => Ok(named(&format!("{}-secret", workload.name)).or(only_one)),
        _ => Err(Failure::unusable(
            format!(
                "{} has several stubs: {}",
                workload.name,
                listing(stubs.iter().map(|stub| name_of(model, stub)))
            ),
            "choose one with --name",
        )),
    }
}

pub fn run(
    session: &Session,
    wanted: &str,
    name: Option<&str>,
    mut answers: Answers,
) -> Result<Outcome> {
    let secret_name = name.map(ObjectName::parse).transpose()?;
    let has_keys = !SecretRequest::keys_from(&answers)?.is_empty();
    Workspace::change(session, false, |workspace| {
        let model = workspace.existing_model()?;
        let workload = lookup::only_workload(&model, wanted, answers.one("root"))?;
        if let Some(secret) = target(&model, workload, name)? {
            if is_secret(&secret.node) {
                return sops::fill(session, workspace, &model, (workload, &secret), &answers);
            }
            return by_key::set(session, workspace, &model, (workload, &secret), &answers);
        }
        if !has_keys {
            let missing = || {
                Failure::unusable(
                    format!("{wanted} has no stub to fill, and no key was given"),
                    "add --secret KEY, --secret-env, --secret-file, --secret-random or --secret-ref",
                )
            };
            workload::ask_secret_keys(session.prompter.ok_or_else(missing)?, &mut answers)?;
        }
        answers.set("amend", true);
        let inputs = Inputs {
            name: Name::parse(&workload.name)?,
            given: answers,
            secret_name,
            is_secret_only: true,
            refused: None,
            values_files: Default::default(),
            is_update: false,
            keeps_shared_files: false,
        };
        workload::add(session, workspace, &model, inputs, Some(workload))
    })
}
