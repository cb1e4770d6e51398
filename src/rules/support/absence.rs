//! Decides whether an object that a Flux reference names is missing for certain.

use std::cell::OnceCell;

use foldhash::HashSet;

use super::MOST_COMPARED;
use super::likeness::{is_extension, without_digits};
use crate::kube::Fault;
use crate::model::{ClusterId, Model, Reconciler};
use crate::text;

pub struct Absences<'a> {
    model: &'a Model<'a>,
    written: OnceCell<HashSet<(&'a str, &'a str)>>,
    /// This lists the clusters with an incomplete build, each with whether a file in that build fails to parse.
    unread: OnceCell<HashSet<(&'a ClusterId, bool)>>,
}

pub struct Absence {
    pub help: String,
    /// The name looks like a typo, though something that cannot be read may supply the object.
    pub is_doubtful: bool,
}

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

    /// Finds the name that was probably meant, among the written objects of the kind.
    fn similar_name(&self, kind: &str, name: &str) -> Option<&'a str> {
        let written = self.model.written(kind).iter().take(MOST_COMPARED);
        let letters = without_digits(name);
        let mut others = written
            .map(|object| object.name())
            .filter(|other| without_digits(other) != letters);
        if let Some(near) = text::nearest(name, others.clone()) {
            return Some(near);
        }
        // Workloads are often named after each other, as `db` and `db-backup` are. Sources are not.
        if kind == "HelmRepository" {
            return others.find(|other| is_extension(name, other));
        }
        None
    }

    /// Judges an object that the cluster's model lacks. Returns help for the error, or why it may exist all the same.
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
        let typo_of = if is_written {
            None
        } else {
            self.similar_name(kind, name)
        };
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
