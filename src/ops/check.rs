//! `scaffold check`.

use super::outcome::{Outcome, locate};
use super::session::Session;
use super::workspace::Workspace;
use crate::failure::Result;
use crate::model::{Model, Online, ReleaseId, Severity};
use crate::repo::Snapshot;
use crate::rules::{self, Context};
use crate::text::count;

pub struct Options<'a> {
    pub base: Option<&'a str>,
    pub allow_prune: &'a [String],
    pub online: bool,
    pub strict: bool,
}

pub fn run(session: &Session, options: &Options) -> Result<Outcome> {
    let workspace = Workspace::read(session)?;
    let base_snapshot = options
        .base
        .map(|revision| Snapshot::load_revision(&session.root, revision))
        .transpose()?;
    let base = base_snapshot
        .as_ref()
        .map(|snapshot| workspace.model(snapshot));
    let model = workspace.existing_model()?;
    let ask = |model: &Model| {
        let all: Vec<ReleaseId> = (0..model.releases.len()).map(ReleaseId).collect();
        if options.online {
            session.waiting("Asking the registries", || {
                session.inspector.inspect(model, &all)
            })
        } else {
            Online::default()
        }
    };
    let config = &workspace.config;
    let against = base.as_ref().map(|base| (base, options.allow_prune));
    let mut verdict = rules::run(Context {
        model: &model,
        config,
        online: &ask(&model),
        base: against,
        writing: false,
    });
    if let Some(base) = &base {
        verdict.keep_new_findings(&rules::run(Context {
            model: base,
            config,
            online: &ask(base),
            base: None,
            writing: false,
        }));
    }
    let since = options
        .base
        .map(|revision| format!(" against {revision}"))
        .unwrap_or_default();
    let mut outcome = Outcome {
        title: format!(
            "Checked {}{since}",
            count(model.workloads.len(), "workload")
        ),
        findings: locate(&workspace.snapshot, &verdict.findings),
        skipped: verdict.skipped,
        is_check: true,
        ..Outcome::default()
    };
    outcome.has_failed = outcome.count(Severity::Error) > 0
        || options.strict && outcome.count(Severity::Warning) > 0;
    std::mem::forget(model);
    workspace.close();
    Ok(outcome)
}
