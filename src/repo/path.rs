//! A path that cannot leave the repository.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A path is relative to the root, with `/`, and without `.` or `..`. The root itself is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RepoPath(Arc<str>);

impl RepoPath {
    pub fn root() -> Self {
        Self::default()
    }

    /// Reads a path from the root. A leading `/` means the root, as it does to Flux.
    pub fn parse(text: &str) -> Option<Self> {
        Self::root().join(text)
    }

    /// Appends a relative path. Returns `None` when it climbs out of the repository.
    pub fn join(&self, relative: &str) -> Option<Self> {
        let mut joined = String::with_capacity(self.0.len() + relative.len() + 1);
        joined.push_str(&self.0);
        for segment in relative.split('/') {
            match segment {
                "" | "." => {}
                ".." if joined.is_empty() => return None,
                ".." => joined.truncate(joined.rfind('/').unwrap_or(0)),
                _ => {
                    if !joined.is_empty() {
                        joined.push('/');
                    }
                    joined.push_str(segment);
                }
            }
        }
        Some(Self(joined.into()))
    }

    /// Appends a name that is known to stay inside the repository.
    pub fn child(&self, name: &str) -> Self {
        self.join(name).unwrap_or_default()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn parent(&self) -> Self {
        Self(self.parent_str().into())
    }

    pub fn parent_str(&self) -> &str {
        self.0.rsplit_once('/').map_or("", |(parent, _)| parent)
    }

    /// Returns the folders above this path, nearest first, ending with the root.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        let above = |path: &Self| (!path.is_root()).then(|| path.parent());
        std::iter::successors(above(self), above)
    }

    pub fn name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    /// Returns the name up to its first dot.
    pub fn stem(&self) -> &str {
        self.name().split('.').next().unwrap_or_default()
    }

    pub fn extension(&self) -> &str {
        self.name()
            .rsplit_once('.')
            .map_or("", |(_, extension)| extension)
    }

    pub fn is_yaml(&self) -> bool {
        self.0.ends_with(".yaml") || self.0.ends_with(".yml")
    }

    pub fn segments(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.split('/').filter(|segment| !segment.is_empty())
    }

    /// Returns the rest of the path, if it is `folder` or lies under it.
    pub fn below(&self, folder: &Self) -> Option<&str> {
        let rest = self.0.strip_prefix(&*folder.0)?;
        if folder.is_root() || rest.is_empty() {
            Some(rest)
        } else {
            rest.strip_prefix('/')
        }
    }

    pub fn is_within(&self, folder: &Self) -> bool {
        self.below(folder).is_some()
    }

    pub fn common_ancestor(&self, other: &Self) -> Self {
        let shared: Vec<&str> = self
            .segments()
            .zip(other.segments())
            .take_while(|(a, b)| a == b)
            .map(|p| p.0)
            .collect();
        Self(shared.join("/").into())
    }

    /// Returns how a file in `folder` refers to this path.
    pub fn relative_to(&self, folder: &Self) -> String {
        let shared = self.common_ancestor(folder).segments().count();
        let up = folder.segments().skip(shared).map(|_| "..");
        up.chain(self.segments().skip(shared))
            .collect::<Vec<_>>()
            .join("/")
    }

    pub fn on_disk(&self, root: &Path) -> PathBuf {
        root.join(&*self.0)
    }
}

impl std::borrow::Borrow<str> for RepoPath {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for RepoPath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(if self.is_root() { "." } else { &self.0 })
    }
}
