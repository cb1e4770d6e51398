//! `scaffold check`.

use super::outcome::{Outcome, locate};
use super::session::Session;
use super::workspace::Workspace;
use crate::failure::Result;
use crate::model::{Coverage, Model, Online, OutsideRoot, ReleaseId, Severity, add_to_config};
use crate::repo::Snapshot;
use crate::rules::{self, Base, Context};
use crate::text::count;

pub struct Options<'a> {
    pub base: Option<&'a str>,
    pub allow_prune: &'a [String],
    pub online: bool,
    pub strict: bool,
    pub roots: &'a [String],
}

pub fn inspect_all(session: &Session, model: &Model, is_online: bool) -> Online {
    if !is_online {
        return Online::default();
    }
    let all: Vec<ReleaseId> = (0..model.releases.len()).map(ReleaseId).collect();
    session.waiting("Asking the registries", || {
        session.inspector.inspect(model, &all)
    })
}

pub fn run(session: &Session, options: &Options) -> Result<Outcome> {
    let mut workspace = Workspace::read(session)?;
    workspace.add_outside_roots(options.roots)?;
    let base_snapshot = options
        .base
        .map(|revision| Snapshot::load_merge_base(&session.root, revision))
        .transpose()?;
    if let Some(snapshot) = &base_snapshot {
        session.witness.see_tree(snapshot);
    }
    let base = base_snapshot
        .as_ref()
        .map(|snapshot| workspace.model(snapshot));
    let model = workspace.existing_model()?;
    let ask = |model: &Model| inspect_all(session, model, options.online);
    let config = &workspace.config;
    let online_before = base.as_ref().map(ask).unwrap_or_default();
    let against = base.as_ref().map(|model| Base {
        model,
        online: &online_before,
        allowed: options.allow_prune,
    });
    let mut verdict = rules::run(Context {
        model: &model,
        config,
        online: &ask(&model),
        base: against,
        writing: false,
        schemas: None,
    });
    if let Some(base) = &base {
        let earlier = rules::run(Context {
            model: base,
            config,
            online: &online_before,
            base: None,
            writing: false,
            schemas: None,
        });
        // A gate that cannot read the repository must not pass just because it never could.
        verdict.keep_new_findings(&earlier, |finding| {
            finding.rule == rules::UNREAD_ROOT && finding.severity == Severity::Error
        });
    }
    verdict.merge_by_cause();
    let since = options
        .base
        .map(|revision| format!(" against {revision}"))
        .unwrap_or_default();
    let coverage = Coverage::of(&model);
    let shortfall = coverage
        .shortfall(model.workloads.len())
        .map(|words| format!(" ({words})"))
        .unwrap_or_default();
    let mut outcome = Outcome {
        title: format!(
            "Checked {}{shortfall}{since}",
            count(model.workloads.len(), "workload")
        ),
        findings: locate(&workspace.snapshot, &verdict.findings),
        skipped: verdict.skipped,
        is_check: true,
        coverage: Some(coverage),
        notes: root_advice(&model),
        ..Outcome::default()
    };
    outcome.has_failed = outcome.count(Severity::Error) > 0
        || options.strict && outcome.count(Severity::Warning) > 0;
    std::mem::forget(model);
    workspace.close();
    Ok(outcome)
}

/// The lines of config for roots that seem to be declared outside git.
fn root_advice(model: &Model) -> Vec<String> {
    let advise = |root: &OutsideRoot| {
        let condition = format!(
            "no root in git applies {}. If Terraform, a script or a person does",
            root.folder
        );
        add_to_config(&condition, &root.as_config())
    };
    model.likely_roots.iter().map(advise).collect()
}
