//! `scaffold secret`.

use super::conclude::{Proposal, conclude};
use super::outcome::Outcome;
use super::seal::{self, Sealing};
use super::session::Session;
use super::workload::{self, Inputs};
use super::workspace::Workspace;
use crate::engine::generate::PlannedSecret;
use crate::engine::{engine, roots};
use crate::failure::{Failure, Result};
use crate::kube::names::{Name, ObjectName, SecretKey};
use crate::kube::sops::{self, PENDING_ANNOTATION};
use crate::model::answers::Answers;
use crate::model::request::{SecretRequest, ValueSource};
use crate::model::{Applied, Model, Shape, Workload};
use crate::plan::Draft;
use crate::text::listing;
use crate::yaml::Node;

fn name_of(model: &Model, secret: &Applied) -> String {
    let written = secret.identities().last().map_or("", |(name, _)| name);
    if sops::is_ciphertext(written) {
        model.snapshot.path_of(secret.node.at).stem().to_owned()
    } else {
        written.to_owned()
    }
}

/// The Secret that the command is about, if it exists.
fn target<'a>(
    model: &'a Model,
    workload: &Workload,
    name: Option<&str>,
) -> Result<Option<Applied<'a>>> {
    let is_own = |secret: &Applied| {
        let path = model.snapshot.path_of(secret.node.at);
        workload.shape != Shape::Direct
            || path.parent() == workload.path.parent()
                && (path.parent().name() == workload.name
                    || path.name().starts_with(&workload.name))
    };
    let secrets: Vec<Applied> = model
        .applied_by(&model[workload.owner])
        .filter(|applied| sops::is_secret(&applied.node) && is_own(applied))
        .collect();
    let named = |name: &str| {
        secrets
            .iter()
            .find(|secret| name_of(model, secret) == name)
            .copied()
    };
    let stubs: Vec<&Applied> = secrets
        .iter()
        .filter(|secret| sops::is_stub(&secret.node) && !sops::pending_keys(secret).is_empty())
        .collect();
    match (name, &stubs[..]) {
        (Some(name), _) => Ok(named(name)),
        (None, [only]) => Ok(Some(**only)),
        (None, []) => Ok(named(&format!("{}-secret", workload.name))),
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

/// The stub as it would be before encryption. One whose metadata is encrypted is made anew.
fn readable_stub(model: &Model, secret: &Applied, workload: &Workload) -> Node {
    let mut stub = crate::engine::generate::as_written(model.snapshot, secret).clone();
    stub.remove(&["sops"]);
    stub.remove(&["metadata", "annotations", PENDING_ANNOTATION]);
    if stub.any_scalar(sops::is_ciphertext) {
        let texts = |pairs: &[(&str, &str)]| {
            Node::map(pairs.iter().map(|(key, value)| (key, Node::string(value))))
        };
        let keys = Node::from_entries(sops::values(&stub).cloned());
        stub = texts(&[("apiVersion", "v1"), ("kind", "Secret")]);
        stub.set(
            &["metadata"],
            texts(&[
                ("name", &name_of(model, secret)),
                (
                    "namespace",
                    workload.namespace.as_deref().unwrap_or(&workload.name),
                ),
            ]),
        );
        stub.set(&["stringData"], keys);
    }
    if stub["metadata"]["annotations"].is_empty() {
        stub.remove(&["metadata", "annotations"]);
    }
    stub
}

fn fill(
    session: &Session,
    workspace: &Workspace,
    model: &Model,
    (workload, secret): (&Workload, &Applied),
    answers: &Answers,
) -> Result<Outcome> {
    let path = model.snapshot.path_of(secret.node.at);
    let is_alone = model
        .snapshot
        .file_at(&path)
        .is_some_and(|file| file.documents().len() == 1 && sops::is_secret(file.document()));
    if !sops::is_stub(&secret.node) || !is_alone {
        let message = format!(
            "{path} {}, and is never overwritten",
            if is_alone {
                "holds values already"
            } else {
                "holds more than this Secret"
            }
        );
        return Err(Failure::refused(
            message,
            format!("change it with `sops edit {path}`, or add another Secret with --name SECRET"),
        ));
    }
    let mut planned = PlannedSecret {
        path,
        stub: readable_stub(model, secret, workload),
    };
    let mut keys = SecretRequest::keys_from(answers)?;
    let unnamed: Vec<SecretKey> = sops::values(&planned.stub)
        .map(|(key, _)| SecretKey::parse(key.text()))
        .collect::<Result<Vec<_>>>()?;
    let unnamed: Vec<SecretKey> = unnamed
        .into_iter()
        .filter(|key| keys.iter().all(|(named, _)| named != key))
        .collect();
    if session.prompter.is_none() && !unnamed.is_empty() {
        let flags = unnamed
            .iter()
            .map(|key| format!("--secret-env {key}"))
            .collect::<Vec<_>>()
            .join(" ");
        let help = format!(
            "add {flags} (or --secret-file, --secret-random): once it holds values, only `sops edit` can change it"
        );
        return Err(Failure::unusable(
            format!("the stub also needs a value for {}", listing(&unnamed)),
            help,
        ));
    }
    let asks_for_this_stub = session.prompter.is_none()
        && keys.iter().all(|(key, source)| {
            *source == ValueSource::Prompt
                && sops::values(&planned.stub).any(|(own, _)| own.text() == &**key)
        });
    if asks_for_this_stub {
        let mut unchanged = Proposal::default();
        unchanged.plan.todo.push(format!(
            "fill {} with --secret-env, --secret-file or --secret-random",
            planned.path
        ));
        return conclude(session, workspace, model, &unchanged);
    }
    keys.extend(unnamed.into_iter().map(|key| (key, ValueSource::Prompt)));
    let values = seal::gather(session, &mut keys, true)?;
    if values.is_empty() {
        return Err(Failure::unusable(
            "no value was given",
            "use --secret-env, --secret-file or --secret-random, or answer in a terminal",
        ));
    }
    let pending: Vec<&str> = keys
        .iter()
        .filter(|(_, source)| *source == ValueSource::Prompt)
        .map(|(key, _)| &**key)
        .collect();
    pending
        .iter()
        .for_each(|key| planned.stub.set(&["stringData", key], Node::string("")));
    if !pending.is_empty() {
        planned.stub.set(
            &["metadata", "annotations", PENDING_ANNOTATION],
            Node::string(pending.join(",")),
        );
    }
    let engine = engine(workload.engine);
    planned.stub.merge(&Node::map(
        Some((
            "metadata",
            Node::map([("annotations", engine.secret_annotations())]),
        ))
        .filter(|_| !engine.secret_annotations().is_empty()),
    ));
    let mut draft = Draft::new(&workspace.snapshot);
    draft.put(
        &planned.path,
        if model
            .snapshot
            .file_at(&planned.path)
            .is_some_and(|file| file.text().starts_with("---"))
        {
            "---\n"
        } else {
            ""
        },
    )?;
    if sops::is_ciphertext(secret.node["kind"].text())
        || secret.node["metadata"].any_scalar(sops::is_ciphertext)
    {
        draft.plan.notes.push(format!(
            "the stub's metadata was encrypted, so it is written anew: an Opaque Secret named {}, with no labels",
            name_of(model, secret)
        ));
    }
    let plan = Sealing {
        session,
        snapshot: &workspace.snapshot,
        engine,
        may_fix_rule: answers.is_on("fix-sops-rule"),
    }
    .seal(draft.plan, &planned, &values)?;
    let title = format!(
        "Fill the Secret {} of {}",
        name_of(model, secret),
        workload.name
    );
    conclude(
        session,
        workspace,
        model,
        &Proposal {
            plan,
            title,
            expected: vec!["secret-pending"],
            run_hooks: answers.is_on("run-hooks"),
            ..Proposal::default()
        },
    )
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
        let workload = roots::only_workload(&model, wanted, answers.one("root"))?;
        if let Some(secret) = target(&model, workload, name)? {
            return fill(session, workspace, &model, (workload, &secret), &answers);
        }
        if !has_keys {
            let missing = || {
                Failure::unusable(
                    format!("{wanted} has no stub to fill, and no key was given"),
                    "add --secret KEY, --secret-env, --secret-file or --secret-random",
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
        };
        workload::add(session, workspace, &model, inputs, Some(workload))
    })
}
