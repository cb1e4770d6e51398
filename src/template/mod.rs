//! Templates: where they come from, what they ask, and how they become YAML.

mod blocks;
mod fill;
mod folder;
mod manifest;
mod render;
mod source;
mod value;

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

pub use fill::Rendered;
pub use folder::Folder;
pub use manifest::{Question, QuestionKind};
pub use source::{GitSource, Loader, TEAM_FOLDER};

use crate::model::answers::Answers;

pub const EXTENSION: &str = ".j2";

/// A template and its parents, nearest first. The last ones are built in.
#[derive(Clone)]
pub struct Template {
    chain: Arc<[Folder]>,
    /// The number of bytes rendered so far, over all its files.
    rendered: Arc<AtomicUsize>,
}

impl Template {
    pub fn own(&self) -> Option<&Folder> {
        self.chain.first()
    }

    pub fn folders(&self) -> &[Folder] {
        &self.chain
    }

    pub fn defaults(&self) -> Answers {
        let mut defaults = Answers::default();
        self.chain
            .iter()
            .for_each(|folder| defaults.fill_from(&folder.defaults));
        defaults
    }

    /// Lists the questions, those of the parents first. A child may redefine one by its name.
    pub fn questions(&self) -> Vec<&Question> {
        let mut questions: Vec<&Question> = Vec::new();
        for question in self
            .chain
            .iter()
            .rev()
            .flat_map(|folder| &folder.manifest.questions)
        {
            match questions
                .iter_mut()
                .find(|known| known.name == question.name)
            {
                Some(known) => *known = question,
                None => questions.push(question),
            }
        }
        questions
    }

    /// The files under a subfolder, in this template or any parent, without `.j2`.
    pub fn files_in(&self, subfolder: &str) -> Vec<&str> {
        let names = self.chain.iter().flat_map(|folder| folder.files.keys());
        let inside = names.filter_map(|name| name.strip_prefix(subfolder)?.strip_prefix('/'));
        let mut files: Vec<&str> = inside
            .map(|name| name.strip_suffix(EXTENSION).unwrap_or(name))
            .collect();
        files.sort_unstable();
        files.dedup();
        files
    }

    /// Whether a team's template has its own version of the file.
    pub fn overrides(&self, name: &str) -> bool {
        self.chain.iter().any(|folder| {
            !folder.is_built_in && folder.files.contains_key(&format!("{name}{EXTENSION}"))
        })
    }

    /// Whether a team's template writes pods of its own into the overlay.
    pub fn supplies_pods(&self) -> bool {
        let files = self.chain.iter().flat_map(|folder| &folder.files);
        let mut texts = files.filter(|(name, _)| name.starts_with("overlay/"));
        texts.any(|(_, text)| text.lines().any(|line| line.trim() == "containers:"))
    }

    /// Whether an expression in the team's own files has that name in it.
    pub fn uses(&self, name: &str) -> bool {
        let own = self.chain.iter().filter(|folder| !folder.is_built_in);
        let texts = own.flat_map(|folder| folder.files.values());
        let tags = texts
            .flat_map(|text| text.split('{').skip(1))
            .filter_map(|rest| rest.split('}').next());
        let mut words = tags.flat_map(|tag| tag.split(|c: char| !c.is_alphanumeric() && c != '_'));
        words.any(|word| word == name)
    }

    /// A file that is no template, such as the values that the defaults name.
    pub fn file(&self, name: &str) -> Option<&str> {
        self.chain
            .iter()
            .find_map(|folder| folder.files.get(name.trim_start_matches("./")))
            .map(String::as_str)
    }
}
