//! A change to the repository, held in memory until it has passed the rules.

mod draft;
mod edit;

pub use draft::Draft;
pub use edit::{Edit, Op, Order};

use itertools::Itertools;

use crate::repo::{RepoPath, Snapshot};

#[derive(Clone, Debug)]
pub struct Change {
    pub path: RepoPath,
    /// The bytes that it expects to find, or `None` for a new file.
    pub before: Option<Vec<u8>>,
    /// The bytes to write, or `None` to delete the file.
    pub after: Option<Vec<u8>>,
}

impl Change {
    pub fn action(&self) -> &'static str {
        match (&self.before, &self.after) {
            (_, None) => "delete",
            (Some(_), _) => "modify",
            (None, _) => "create",
        }
    }
}

/// A plan holds changes in the order of writing: a file comes before whatever refers to it.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub changes: Vec<Change>,
    /// What a reviewer should know about it.
    pub notes: Vec<String>,
    /// What is left to do before merging.
    pub todo: Vec<String>,
    /// The files that a template puts outside the overlay. No root needs to apply them.
    pub outside: Vec<RepoPath>,
}

impl Plan {
    pub fn applied_to(&self, snapshot: &Snapshot) -> Snapshot {
        snapshot.with(
            self.changes
                .iter()
                .map(|change| (&change.path, change.after.clone())),
        )
    }

    pub fn deletes(&self, path: &RepoPath) -> bool {
        let mut changes = self.changes.iter();
        changes.any(|change| change.path == *path && change.after.is_none())
    }

    fn push(&mut self, mut change: Change) {
        if let Some(index) = self
            .changes
            .iter()
            .position(|earlier| earlier.path == change.path)
        {
            change.before = self.changes.remove(index).before;
        }
        if change.before != change.after {
            self.changes.push(change);
        }
    }

    /// Changes what a planned file will hold, and keeps its position.
    pub fn replace(&mut self, path: &RepoPath, content: impl FnOnce(&[u8]) -> Vec<u8>) {
        if let Some(change) = self.changes.iter_mut().find(|change| change.path == *path) {
            change.after = change.after.as_deref().map(content);
        }
    }

    /// Adds one change as `then` would, but a file that is planned already keeps its position.
    pub fn revise(&mut self, change: Change) {
        match self
            .changes
            .iter_mut()
            .find(|earlier| earlier.path == change.path)
        {
            Some(earlier) => earlier.after = change.after,
            None => self.push(change),
        }
    }

    /// Adds a plan that was made on the tree as this one leaves it.
    pub fn then(mut self, later: Plan) -> Plan {
        later
            .changes
            .into_iter()
            .for_each(|change| self.push(change));
        // Each cluster's turn may say the same.
        self.notes = self.notes.into_iter().chain(later.notes).unique().collect();
        self.todo = self.todo.into_iter().chain(later.todo).unique().collect();
        self.outside.extend(later.outside);
        self
    }
}
