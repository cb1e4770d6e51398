//! What git ignores: each `.gitignore`, then `.git/info/exclude`, then the user's own list.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::git;
use super::path::RepoPath;

/// The patterns of one file.
#[derive(Clone)]
pub(super) struct IgnoreFile {
    /// The folder whose content it judges.
    folder: RepoPath,
    /// The way down to that folder, from a file above the repository's root.
    prefix: String,
    patterns: Arc<Gitignore>,
}

fn users_list(top: &Path) -> Option<PathBuf> {
    if let Ok(named) = git::output(top, &["config", "--path", "--get", "core.excludesFile"]) {
        return Some(top.join(named));
    }
    let configured = std::env::var_os("XDG_CONFIG_HOME").filter(|folder| !folder.is_empty());
    let folder = configured
        .map(PathBuf::from)
        .or(std::env::home_dir().map(|home| home.join(".config")))?;
    Some(folder.join("git/ignore"))
}

impl IgnoreFile {
    pub fn read(file: &Path, folder: RepoPath, prefix: String) -> Self {
        let mut builder = GitignoreBuilder::new("");
        builder.add(file);
        let patterns = Arc::new(builder.build().unwrap_or_else(|_| Gitignore::empty()));
        Self {
            folder,
            prefix,
            patterns,
        }
    }

    /// Reads the ignore files that apply to `root` from outside it, the weakest first.
    pub fn around(root: &Path, top: &Path) -> Vec<Self> {
        let whole_prefix = git::prefix(root);
        let lists = [users_list(top), git::own_file(top, "info/exclude")];
        let mut files: Vec<(PathBuf, &str)> = lists
            .into_iter()
            .flatten()
            .map(|file| (file, whole_prefix.as_str()))
            .collect();
        let (mut folder, mut prefix) = (top.to_owned(), whole_prefix.as_str());
        while let Some((segment, rest)) = prefix.split_once('/') {
            files.push((folder.join(".gitignore"), prefix));
            (folder, prefix) = (folder.join(segment), rest);
        }
        files.retain(|(file, _)| file.is_file());
        files
            .iter()
            .map(|(file, prefix)| Self::read(file, RepoPath::root(), (*prefix).to_owned()))
            .collect()
    }
}

/// Whether the files ignore `path`. They are in order, the weakest first. The folders above `path`
/// are not judged.
pub(super) fn is_ignored(files: &[IgnoreFile], path: &RepoPath, is_folder: bool) -> bool {
    for file in files.iter().rev().filter(|file| !file.patterns.is_empty()) {
        let Some(below) = path.below(&file.folder).filter(|below| !below.is_empty()) else {
            continue;
        };
        let verdict = file
            .patterns
            .matched(format!("{}{below}", file.prefix), is_folder);
        if !verdict.is_none() {
            return verdict.is_ignore();
        }
    }
    false
}
