//! A change to the repository, held in memory until it has passed the rules.

use crate::failure::{Failure, Result};
use crate::repo::{Entry, OUTSIDE_SPARSE_CHECKOUT, RepoPath, Snapshot};
use crate::yaml::{self, Address, Editor, Encoding, FileId, Node, UnsafeEdit};

#[derive(Clone, Debug)]
pub struct Change {
    pub path: RepoPath,
    /// The bytes that it expects to find; `None` for a new file.
    pub before: Option<Vec<u8>>,
    pub after: Vec<u8>,
}

impl Change {
    pub fn action(&self) -> &'static str {
        if self.before.is_some() {
            "modify"
        } else {
            "create"
        }
    }
}

/// Changes stand in the order of writing: a file comes before whatever refers to it.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub changes: Vec<Change>,
    /// What a reviewer should know about it.
    pub notes: Vec<String>,
    /// What is left to do before merging.
    pub todo: Vec<String>,
}

impl Plan {
    pub fn applied_to(&self, snapshot: &Snapshot) -> Snapshot {
        snapshot.with(
            self.changes
                .iter()
                .map(|change| (&change.path, change.after.clone())),
        )
    }

    fn push(&mut self, mut change: Change) {
        if let Some(index) = self
            .changes
            .iter()
            .position(|earlier| earlier.path == change.path)
        {
            change.before = self.changes.remove(index).before;
        }
        if change.before.as_ref() != Some(&change.after) {
            self.changes.push(change);
        }
    }

    /// Changes what a planned file will hold, and keeps its position.
    pub fn replace(&mut self, path: &RepoPath, content: impl FnOnce(&[u8]) -> Vec<u8>) {
        if let Some(change) = self.changes.iter_mut().find(|change| change.path == *path) {
            change.after = content(&change.after);
        }
    }

    /// Adds a plan that was made on the tree as this one leaves it.
    pub fn then(mut self, later: Plan) -> Plan {
        later
            .changes
            .into_iter()
            .for_each(|change| self.push(change));
        self.notes.extend(later.notes);
        self.todo.extend(later.todo);
        self
    }
}

/// A plan under construction, which reads its own writes.
pub struct Draft<'s> {
    pub snapshot: &'s Snapshot,
    pub plan: Plan,
}

impl<'s> Draft<'s> {
    pub fn new(snapshot: &'s Snapshot) -> Self {
        Self {
            snapshot,
            plan: Plan::default(),
        }
    }

    /// Links inside the repository are followed, so that a link stays a link.
    pub fn real_path(&self, path: &RepoPath) -> RepoPath {
        let in_real_folder =
            path.ancestors()
                .find_map(|folder| match self.snapshot.entry(&folder) {
                    Entry::Folder(real) => Some(real.child(path.below(&folder)?)),
                    _ => None,
                });
        self.snapshot
            .file_at(path)
            .map(|file| file.path.clone())
            .or(in_real_folder)
            .unwrap_or_else(|| path.clone())
    }

    fn bytes(&self, path: &RepoPath) -> Option<Vec<u8>> {
        let path = self.real_path(path);
        let planned = self
            .plan
            .changes
            .iter()
            .find(|change| change.path == path)
            .map(|change| change.after.clone());
        planned.or_else(|| Some(self.snapshot.file_at(&path)?.bytes().unwrap_or_default()))
    }

    pub fn documents(&self, path: &RepoPath) -> Vec<Node> {
        let text = self
            .bytes(path)
            .and_then(|bytes| Encoding::decode(bytes).ok());
        text.map(|(text, _)| yaml::parse(&text, FileId::NONE).documents)
            .unwrap_or_default()
    }

    /// Writes whatever is there.
    pub fn put(&mut self, path: &RepoPath, after: impl Into<Vec<u8>>) -> Result<()> {
        let path = self.real_path(path);
        let refuse = |why: &str, help| {
            Err(Failure::refused(
                format!("cannot write {path}: {why}"),
                help,
            ))
        };
        let under_a_file = path
            .ancestors()
            .find(|folder| self.snapshot.file_at(folder).is_some());
        match self.snapshot.entry(&path) {
            Entry::Folder(_) => refuse("it is a folder", "choose another name"),
            Entry::Elsewhere(why @ OUTSIDE_SPARSE_CHECKOUT) => refuse(
                why,
                "widen the checkout with `git sparse-checkout add FOLDER`",
            ),
            Entry::Elsewhere(why) => refuse(why, "scaffold writes only inside the repository"),
            Entry::Ignored | Entry::Missing if self.snapshot.would_ignore(&path) => refuse(
                "git ignores it, so it would never reach the cluster",
                "`git check-ignore -v` names the pattern: change it in .gitignore, .git/info/exclude or core.excludesFile",
            ),
            _ if under_a_file.is_some() => refuse(
                "a file stands where its folder would be",
                "choose another name",
            ),
            _ => {
                self.plan.push(Change {
                    before: self.bytes(&path),
                    path,
                    after: after.into(),
                });
                Ok(())
            }
        }
    }

    /// A file that already says the same is left alone, and any other is never overwritten.
    pub fn create(&mut self, path: &RepoPath, text: &str) -> Result<()> {
        let Some(present) = self.bytes(path) else {
            return self.put(path, text);
        };
        let wanted = Node::list(yaml::parse(text, FileId::NONE).documents);
        if present == text.as_bytes()
            || path.is_yaml() && Node::list(self.documents(path)).same(&wanted)
        {
            return Ok(());
        }
        Err(Failure::refused(
            format!("{path} exists, with other content"),
            "choose another name, or edit that file yourself",
        ))
    }

    /// `by_hand` says what to do if the edit cannot be made safely.
    pub fn edit(
        &mut self,
        path: &RepoPath,
        by_hand: &str,
        change: impl FnOnce(&mut Editor) -> Result<(), UnsafeEdit>,
    ) -> Result<()> {
        let refused = |why: String| {
            Failure::refused(format!("{path} cannot be edited safely: {why}"), by_hand)
        };
        let (text, encoding) =
            Encoding::decode(self.bytes(path).unwrap_or_default()).map_err(refused)?;
        let mut editor = Editor::new(&text).map_err(|UnsafeEdit(why)| refused(why))?;
        change(&mut editor).map_err(|UnsafeEdit(why)| refused(why))?;
        let edited = editor.into_text();
        if edited == text {
            Ok(())
        } else {
            self.put(path, encoding.encode(&edited))
        }
    }

    /// Edits the file that `node` of the snapshot is written in, at that node.
    pub fn edit_at(
        &mut self,
        node: &Node,
        by_hand: &str,
        change: impl FnOnce(&mut Editor, &Address) -> Result<(), UnsafeEdit>,
    ) -> Result<()> {
        let file = self.snapshot.file(node.at.file);
        let address = file.and_then(|file| Address::of(file.documents(), node.at));
        self.edit(
            &self.snapshot.path_of(node.at),
            by_hand,
            |editor| match address {
                Some(address)
                    if editor
                        .node(&address)
                        .is_some_and(|written| written.is_scalar() == node.is_scalar()) =>
                {
                    change(editor, &address)
                }
                _ => Err(UnsafeEdit(
                    "the value comes from a patch or a template".into(),
                )),
            },
        )
    }
}
