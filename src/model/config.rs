//! `.scaffold/config.toml`.

use std::collections::BTreeMap;

use globset::GlobMatcher;
use serde::Deserialize;

use super::answers::Answers;
use super::finding::Severity;
use crate::failure::{Failure, Result};
use crate::repo::{RepoPath, Snapshot};

pub const CONFIG_PATH: &str = ".scaffold/config.toml";

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Level {
    Error,
    Warning,
    Note,
    Off,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Stored {
    template: Option<String>,
    git_url: Option<String>,
    exclude: Vec<String>,
    defaults: toml::Table,
    rules: BTreeMap<String, Level>,
}

#[derive(Clone, Default)]
pub struct Config {
    pub template: Option<String>,
    pub git_url: Option<String>,
    pub defaults: Answers,
    /// `None` turns the rule off.
    pub rules: BTreeMap<String, Option<Severity>>,
    exclude: Vec<GlobMatcher>,
}

impl Config {
    pub fn read(snapshot: &Snapshot) -> Result<Self> {
        let Some(file) = snapshot.file_at(&RepoPath::root().child(CONFIG_PATH)) else {
            return Ok(Self::default());
        };
        let (text, _) = file
            .read()
            .map_err(|why| Failure::unusable(why, "save it as UTF-8").within(CONFIG_PATH))?;
        let stored: Stored = super::answers::parse_toml(text, CONFIG_PATH)?;
        let exclude = stored.exclude.iter().map(|pattern| {
            let invalid = || {
                Failure::unusable(
                    format!("`{pattern}` is not a glob"),
                    "write it like archive/**",
                )
            };
            let pattern = pattern.trim_start_matches("./").trim_end_matches('/');
            crate::kube::glob(pattern, true).ok_or_else(|| invalid().within(CONFIG_PATH))
        });
        let severity = |level| match level {
            Level::Error => Some(Severity::Error),
            Level::Warning => Some(Severity::Warning),
            Level::Note => Some(Severity::Note),
            Level::Off => None,
        };
        Ok(Self {
            exclude: exclude.collect::<Result<_>>()?,
            defaults: Answers::from_toml(&stored.defaults)
                .map_err(|failure| failure.within(CONFIG_PATH))?,
            rules: stored
                .rules
                .into_iter()
                .map(|(rule, level)| (rule, severity(level)))
                .collect(),
            template: stored.template,
            git_url: stored.git_url,
        })
    }

    pub fn excludes(&self, path: &RepoPath) -> bool {
        let matches = |path: &RepoPath| {
            self.exclude
                .iter()
                .any(|pattern| pattern.is_match(path.as_str()))
        };
        !self.exclude.is_empty()
            && (matches(path) || path.ancestors().any(|folder| matches(&folder)))
    }
}
