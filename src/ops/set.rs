//! `scaffold set`.

use super::conclude::{Proposal, conclude};
use super::outcome::Outcome;
use super::session::Session;
use super::workspace::Workspace;
use crate::engine::roots;
use crate::failure::{Failure, Result};
use crate::generate::values::{self, ValueChange};
use crate::model::{Model, Workload};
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
        Ok(roots::workload(model, options.workload, options.root)?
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
                options.root.is_some(),
            )? {
                draft.apply(&edit)?;
            }
            plan = plan.then(draft.plan);
        }
    }
    let snapshot = plan.applied_to(&workspace.snapshot);
    let after = workspace.model(&snapshot);
    for workload in roots::workload(&after, options.workload, options.root)? {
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
        let all = roots::workload(&model, options.workload, options.root)?;
        let cluster = |workload: &Workload| &model[workload.owner].cluster;
        if all
            .iter()
            .skip(1)
            .any(|other| cluster(other) == cluster(all[0]))
        {
            return Err(roots::ambiguous(&model, &all));
        }
        let keys = listing(options.changes.iter().map(|change| &change.key));
        let proposal = Proposal {
            plan: plan(workspace, Plan::default(), options)?,
            title: format!("Change {keys} of {}", all[0].name),
            workload: Some(&all[0].name),
            may_remove_objects: true,
            run_hooks: options.run_hooks,
            ..Proposal::default()
        };
        conclude(session, workspace, &model, &proposal)
    })
}
