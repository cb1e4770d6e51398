//! `scaffold set`.

use super::conclude::{Proposal, conclude};
use super::outcome::Outcome;
use super::session::Session;
use super::workspace::Workspace;
use crate::failure::{Failure, Result};
use crate::generate::values::{self, ValueChange};
use crate::model::{Model, Workload};
use crate::ops::{lookup, reach};
use crate::plan::{Draft, Plan};
use crate::text::listing;

pub struct Options<'a> {
    pub workload: &'a str,
    pub changes: Vec<ValueChange>,
    pub chart: Option<&'a str>,
    pub root: Option<&'a str>,
    pub run_hooks: bool,
}

/// Plans the changes to the values. Each is made on the tree that the one before it leaves, and is
/// read back from there.
pub fn plan(workspace: &Workspace, mut plan: Plan, options: &Options) -> Result<Plan> {
    fn find<'a>(model: &'a Model, options: &Options, index: usize) -> Result<Option<&'a Workload>> {
        Ok(lookup::workloads(model, options.workload, options.root)?
            .get(index)
            .copied())
    }
    for change in &options.changes {
        for index in 0.. {
            let snapshot = plan.applied_to(&workspace.snapshot);
            let model = workspace.model(&snapshot);
            let Some(workload) = find(&model, options, index)? else {
                break;
            };
            let mut draft = Draft::new(&snapshot);
            for edit in values::edits(
                &model,
                workload,
                options.chart,
                change,
                lookup::is_for_one_cluster(&model, options.workload, options.root),
            )? {
                draft.apply(&edit)?;
            }
            plan = plan.then(draft.plan);
        }
    }
    let snapshot = plan.applied_to(&workspace.snapshot);
    let after = workspace.model(&snapshot);
    for workload in lookup::workloads(&after, options.workload, options.root)? {
        for change in &options.changes {
            if !values::holds(&after, workload, options.chart, change)? {
                let message = format!(
                    "{} would not take effect: a patch, a variable or a template decides it",
                    change.key
                );
                return Err(Failure::refused(
                    message,
                    format!("see {}, and change it there yourself", workload.path),
                ));
            }
        }
    }
    Ok(plan)
}

pub fn run(session: &Session, options: &Options) -> Result<Outcome> {
    Workspace::change(session, false, |workspace| {
        let model = workspace.existing_model()?;
        let all = lookup::one_on_each_cluster(&model, options.workload, options.root)?;
        let changes = options.changes.iter().cloned();
        let options = &Options {
            changes: changes
                .map(|change| change.without_wrapper(&model, all[0], options.chart))
                .collect(),
            ..*options
        };
        let keys = listing(options.changes.iter().map(|change| &change.key));
        let mut plan = plan(workspace, Plan::default(), options)?;
        let is_for_one_cluster = lookup::is_for_one_cluster(&model, options.workload, options.root);
        reach::note_or_refuse(workspace, &model, &all, &mut plan, is_for_one_cluster)?;
        let proposal = Proposal {
            plan,
            title: format!("Change {keys} of {}", all[0].name),
            workload: Some(&all[0].name),
            may_remove_objects: true,
            allowed_to_prune: Some(&[]),
            // The user asked for this very change, and is told what it costs.
            expected: vec!["destructive-prune", "immutable-change"],
            run_hooks: options.run_hooks,
            ..Proposal::default()
        };
        conclude(session, workspace, &model, &proposal)
    })
}
