//! Whether an object that a Flux reference names is missing for certain.

use std::cell::OnceCell;

use foldhash::HashSet;

use crate::kube::Fault;
use crate::model::{ClusterId, Model, Reconciler};
use crate::text;

pub struct Absences<'a> {
    model: &'a Model<'a>,
    written: OnceCell<HashSet<(&'a str, &'a str)>>,
    /// The clusters with a build that is not whole, and whether a file in it does not parse.
    unread: OnceCell<HashSet<(&'a ClusterId, bool)>>,
}

pub struct Absence {
    pub help: String,
    /// It looks like a typo, though something that cannot be read may supply it.
    pub is_doubtful: bool,
}

/// Suggestions are worth little in a long list, and cost a comparison each.
const MOST_COMPARED: usize = 500;

impl<'a> Absences<'a> {
    pub fn new(model: &'a Model<'a>) -> Self {
        Self {
            model,
            written: OnceCell::new(),
            unread: OnceCell::new(),
        }
    }

    fn has_unread(&self, cluster: &'a ClusterId, failing: bool) -> bool {
        let unread = self.unread.get_or_init(|| {
            let state = |owner: &'a Reconciler| {
                let mut problems = owner
                    .sources
                    .iter()
                    .flat_map(|source| &source.build.problems);
                (
                    &owner.cluster,
                    problems.any(|problem| problem.fault == Fault::Syntax),
                )
            };
            let has_gaps = |owner: &Reconciler| {
                owner
                    .sources
                    .iter()
                    .any(|source| !source.build.gaps.is_empty())
            };
            let owners = self
                .model
                .reconcilers
                .iter()
                .filter(|owner| !owner.is_whole());
            owners
                .filter(|owner| state(owner).1 || has_gaps(owner))
                .map(state)
                .collect()
        });
        unread.contains(&(cluster, failing))
    }

    /// For an object that the cluster's model lacks: help for the error, or why it may exist all the same.
    pub fn judge(
        &self,
        id: &'a ClusterId,
        kind: &str,
        name: &str,
    ) -> Result<Absence, &'static str> {
        let all = self.model.written.values().flatten();
        let is_written = self
            .written
            .get_or_init(|| all.map(|object| (object.kind(), object.name())).collect())
            .contains(&(kind, name));
        let without_digits = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "");
        let others = self
            .model
            .written(kind)
            .iter()
            .take(MOST_COMPARED)
            .map(|object| object.name());
        let typo_of = text::nearest(
            name,
            others.filter(|other| without_digits(other) != without_digits(name)),
        )
        .filter(|_| !is_written);
        let cluster = self.model.cluster(id);
        let is_doubtful = cluster.partly_hidden || !is_written && self.has_unread(id, false);
        let help = match typo_of {
            _ if cluster.assumed => return Err("the cluster's root is not in this repository"),
            _ if self.has_unread(id, true) => {
                return Err("it may be in a file that does not parse");
            }
            Some(meant) => format!("did you mean `{meant}`?"),
            None if is_doubtful => {
                return Err("it may come from a source that is not in this repository");
            }
            None if is_written && !cluster.closed => {
                return Err("it may be applied by hand, like the root");
            }
            None if is_written => {
                format!(
                    "the repository has a {kind} of that name: check its namespace, and that a root reaches it"
                )
            }
            None => "add it, or correct the name".to_owned(),
        };
        Ok(Absence { help, is_doubtful })
    }
}
