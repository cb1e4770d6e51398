//! One change to a repository. It proves that each goal holds in the planned tree, and that nothing
//! else moved.

use std::cell::Cell;

use super::goal::Goal;
use super::present;
use super::proof::{Allowance, reach};
use super::remove;
use crate::failure::{Failure, Result};
use crate::kube::Gap;
use crate::model::{Leaving, Model, Selection, WorkloadKey};
use crate::plan::Plan;
use crate::repo::{RepoPath, Snapshot};
use crate::text::listing;

/// Reads a tree as the command read the present one.
pub trait TreeReader {
    fn model<'s>(&self, snapshot: &'s Snapshot) -> Model<'s>;
}

/// What to do about a pin or a file that other workloads read too.
#[derive(Clone, Copy)]
pub enum Sharing<'a> {
    /// The command has no `--shared`.
    Refuse,
    Accept,
    /// The function is given the reason, and returns it if the user does not agree.
    Ask(&'a dyn Fn(Failure) -> Result<()>),
}

/// What a transaction has made sure of.
#[derive(Default)]
pub struct Proved {
    pub verified: Vec<String>,
    /// The shared things that change.
    pub shared: Vec<String>,
    pub skipped: Vec<Gap>,
    pub notes: Vec<String>,
}

#[derive(Clone)]
pub struct Transaction<'a> {
    reader: &'a dyn TreeReader,
    pub before: &'a Model<'a>,
    pub selection: Selection,
    pub plan: Plan,
    pub(super) sharing: Sharing<'a>,
    /// Each with the workloads that it is for, where those are not all of the selection.
    goals: Vec<(std::rc::Rc<Goal>, Option<Vec<WorkloadKey>>)>,
    /// It brings files that were made elsewhere.
    adds: bool,
    /// Files that git does not have, and that the planned tree is read without.
    pub(super) overlooked: Vec<RepoPath>,
    pub(super) after: Cell<Option<&'a Model<'a>>>,
}

impl<'a> Transaction<'a> {
    pub fn new(reader: &'a dyn TreeReader, before: &'a Model<'a>, selection: Selection) -> Self {
        Self {
            reader,
            before,
            selection,
            plan: Plan::default(),
            sharing: Sharing::Refuse,
            goals: Vec::new(),
            adds: false,
            overlooked: Vec::new(),
            after: Cell::new(Some(before)),
        }
    }

    pub fn with_sharing(self, sharing: Sharing<'a>) -> Self {
        Self { sharing, ..self }
    }

    /// Reads the tree that a plan leaves. Freeing a tree takes as long as reading it, and the process
    /// is short, so it is leaked.
    pub(super) fn read(&self, plan: &Plan) -> Model<'a> {
        let planned = plan.applied_to(self.before.snapshot);
        let snapshot = planned.with(self.overlooked.iter().map(|path| (path, None)));
        self.reader.model(Box::leak(Box::new(snapshot)))
    }

    /// The model of the tree as it is planned so far.
    pub fn after(&self) -> &'a Model<'a> {
        let after = self
            .after
            .get()
            .unwrap_or_else(|| Box::leak(Box::new(self.read(&self.plan))));
        self.after.set(Some(after));
        after
    }

    pub(super) fn extend(&mut self, plan: Plan) {
        if !plan.changes.is_empty() {
            self.after.set(None);
        }
        self.plan = std::mem::take(&mut self.plan).then(plan);
    }

    /// Adds new files and the edits that register them. They were planned on the tree of `after`.
    pub fn add(&mut self, plan: Plan) {
        self.adds = true;
        self.extend(plan);
    }

    /// Selects only this workload. Returns the wider selection, for the caller to put back.
    pub fn narrow_to(&mut self, key: &WorkloadKey) -> Selection {
        let narrow = Selection {
            keys: vec![key.clone()],
            is_limited: true,
        };
        std::mem::replace(&mut self.selection, narrow)
    }

    pub fn adds_a_workload(&self) -> bool {
        self.goals
            .iter()
            .any(|goal| matches!(*goal.0, Goal::Present(_)))
    }

    pub fn name(&self) -> String {
        let chosen = self
            .selection
            .workloads(self.before)
            .into_iter()
            .map(|own| (self.before, own));
        let mut all = chosen.chain(
            self.selection
                .workloads(self.after())
                .into_iter()
                .map(|own| (self.after(), own)),
        );
        let name = |(model, own): (&Model, &crate::model::Workload)| match self.selection.keys.len()
        {
            1 => own.name.clone(),
            _ => model.common_name(own).to_owned(),
        };
        all.next().map(name).unwrap_or_default()
    }

    /// Makes the goal hold for each selected workload.
    pub fn apply(&mut self, goal: Goal) -> Result<()> {
        match &goal {
            Goal::Present(addition) => {
                self.selection.keys = addition.keys(self.before, self.after())
            }
            Goal::Absent => remove::take_out(self)?,
            _ => {}
        }
        self.meet(goal, None)
    }

    /// Makes the goal hold for some of them. A new workload's values may differ from cluster to cluster.
    pub fn apply_to(&mut self, goal: Goal, some: &Selection) -> Result<()> {
        self.meet(goal, Some(some.keys.clone()))
    }

    fn meet(&mut self, goal: Goal, some: Option<Vec<WorkloadKey>>) -> Result<()> {
        for key in some.clone().unwrap_or_else(|| self.selection.keys.clone()) {
            while self.step(&goal, &key)? {}
        }
        self.goals.push((goal.into(), some));
        Ok(())
    }

    /// The clusters of the selection, for a statement. A repository with one needs no name for it.
    fn on_clusters(&self, selection: &Selection) -> String {
        let mut names = self.before.clusters_of(selection.workloads(self.before));
        if names.is_empty() {
            names = self.after().clusters_of(selection.workloads(self.after()));
        }
        if names.is_empty() || !self.has_several_clusters() {
            return String::new();
        }
        format!(" on {}", listing(names))
    }

    fn has_several_clusters(&self) -> bool {
        [self.before, self.after()]
            .iter()
            .any(|model| model.clusters_of(&model.workloads).len() > 1)
    }

    fn prove_goals(&self, proved: &mut Proved) -> Result<()> {
        let (before, after, name) = (self.before, self.after(), self.name());
        let roots = self
            .selection
            .workloads(after)
            .into_iter()
            .map(|own| &after[own.root].name);
        let root = listing(std::collections::BTreeSet::from_iter(roots));
        let mut statements: Vec<(String, Selection)> = Vec::new();
        for (goal, some) in &self.goals {
            let keys = some.as_ref().unwrap_or(&self.selection.keys);
            let mut unknown = Vec::new();
            match &**goal {
                Goal::Present(addition) => unknown.extend(addition.prove(before, after)?),
                Goal::Absent => remove::prove(before, after, &self.selection)?,
                _ => {
                    for key in keys {
                        let distance = after
                            .workload_at(key)
                            .map(|own| goal.distance(after, own))
                            .transpose()?;
                        let Some(distance) = distance.filter(|own| own.unmet == 0) else {
                            let message = format!(
                                "{} would not take effect: another part of this change undoes it",
                                goal.subject(&name)
                            );
                            return Err(Failure::refused(
                                message,
                                "make the changes one at a time",
                            ));
                        };
                        unknown.extend(distance.unknown);
                    }
                }
            }
            if let Some(words) = goal.statement(&name, &root).filter(|_| unknown.is_empty()) {
                match statements.iter_mut().find(|own| own.0 == words) {
                    Some(known) => known.1.keys.extend(keys.clone()),
                    None => statements.push((
                        words,
                        Selection {
                            keys: keys.clone(),
                            is_limited: true,
                        },
                    )),
                }
            }
            proved.skipped.extend(unknown);
        }
        let whole = |(words, holding): (String, Selection)| words + &self.on_clusters(&holding);
        proved.verified.extend(statements.into_iter().map(whole));
        Ok(())
    }

    /// Names the values that changed though no goal asked for that.
    fn side_effects(&self) -> Option<String> {
        let goals = self.goals.iter().filter_map(|goal| match &*goal.0 {
            Goal::Value(goal) => Some(goal),
            _ => None,
        });
        let (goals, key) = (Vec::from_iter(goals), self.selection.keys.first()?);
        let chart = |model: &'a Model<'a>| {
            model
                .chart(model.workload_at(key)?, goals.first()?.chart.as_deref())
                .ok()
        };
        let keys = goals
            .first()?
            .side_effects(&chart(self.before)?, &chart(self.after())?, &goals);
        (!keys.is_empty() && !self.adds).then(|| {
            format!(
                "an alias or a template repeats the value, so these change too: {}",
                listing(keys.iter().map(|(key, _)| key))
            )
        })
    }

    /// Proves that every goal holds, and that no other workload or cluster changes.
    pub fn finish(&self) -> Result<Proved> {
        let (before, after) = (self.before, self.after());
        let mut proved = Proved::default();
        let removes = self
            .goals
            .iter()
            .any(|goal| matches!(*goal.0, Goal::Absent));
        let leaving = removes.then(|| Leaving::new(before, &self.selection));
        let reach = reach(
            before,
            after,
            &self.selection,
            Allowance {
                adds: self.adds,
                leaving: leaving.as_ref(),
            },
        );
        if !reach.elsewhere.is_empty() {
            return Err(Failure::refused(
                format!(
                    "this would also change {}, which reads the same files",
                    listing(&reach.elsewhere)
                ),
                "give this cluster files of its own, or choose the other cluster too",
            ));
        }
        if !reach.others().is_empty() && !matches!(self.sharing, Sharing::Accept) {
            return Err(Failure::refused(
                format!("this would also change {}", listing(reach.others())),
                "make the change by hand, and see what it does with `scaffold diff`",
            ));
        }
        let is_unread = self
            .goals
            .iter()
            .any(|goal| matches!(&*goal.0, Goal::Present(own) if own.is_unread));
        if !is_unread && (!self.goals.is_empty() || !self.selection.keys.is_empty()) {
            present::applies_new_manifests(&self.plan, after)?;
        }
        self.prove_goals(&mut proved)?;
        if !reach.workloads.is_empty() {
            proved
                .shared
                .push(format!("this also changes {}", listing(&reach.workloads)));
        } else if !self.selection.keys.is_empty() {
            let spares_clusters = self.selection.is_limited
                && self.has_several_clusters()
                && !reach.shares_across_clusters;
            let others = if spares_clusters {
                "workload or cluster"
            } else {
                "workload"
            };
            proved.verified.push(format!("no other {others} changes"));
        }
        proved
            .shared
            .extend(reach.shared.into_iter().chain(reach.objects));
        let changed = self
            .plan
            .changes
            .iter()
            .filter(|change| change.before.is_some());
        let sops =
            changed.filter(|change| change.path.name() == crate::kube::sops_config::FILE_NAME);
        proved
            .shared
            .extend(sops.map(|change| format!("the rules of SOPS, in {}", change.path)));
        proved.notes.extend(self.side_effects());
        Ok(proved)
    }
}
