//! What git cannot show: roots that something else declares, and folders that CI publishes.

use super::config::CONFIG_PATH;
use super::reconciler::EngineKind;
use crate::repo::RepoPath;
use crate::yaml::Place;

/// A `[[root]]` of the config, or a folder given with `--root`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OutsideRoot {
    pub folder: RepoPath,
    /// `None` leaves it to the folder's content.
    pub engine: Option<EngineKind>,
    /// Each subfolder is a workload, as under an ApplicationSet.
    pub each_folder: bool,
    /// The values files, if the folder is a chart.
    pub values: Vec<RepoPath>,
}

impl OutsideRoot {
    pub fn at(folder: RepoPath) -> Self {
        Self {
            folder,
            engine: None,
            each_folder: false,
            values: Vec::new(),
        }
    }

    /// The lines of config that declare it.
    pub fn as_config(&self) -> String {
        let mut lines = format!("[[root]]\npath = {}", quoted(&self.folder));
        if let Some(engine) = self.engine {
            lines += &format!("\nengine = {}", quoted(engine.as_str()));
        }
        if self.each_folder {
            lines += "\neach-folder = true";
        }
        if !self.values.is_empty() {
            let files: Vec<String> = self.values.iter().map(quoted).collect();
            lines += &format!("\nvalues = [{}]", files.join(", "));
        }
        lines
    }
}

/// An `[[artifact]]` of the config.
#[derive(Clone, Debug)]
pub struct PublishedFolder {
    pub url: String,
    pub folder: RepoPath,
}

impl PublishedFolder {
    pub fn as_config(&self) -> String {
        format!(
            "[[artifact]]\nurl = {}\npath = {}",
            quoted(&self.url),
            quoted(&self.folder)
        )
    }
}

pub fn quoted(text: impl ToString) -> String {
    toml::Value::String(text.to_string()).to_string()
}

/// Builds a help text that ends in lines for the config.
pub fn add_to_config(condition: &str, lines: &str) -> String {
    format!("{condition}, add this to {CONFIG_PATH}:\n{lines}")
}

/// Something that was inferred from weak signs. A finding that depends on it is at most a warning.
#[derive(Debug, PartialEq, Eq)]
pub struct Guess {
    /// What was guessed, and the lines of config that would settle it.
    pub help: String,
}

/// A root whose workloads could not be read, or not all of them.
#[derive(Clone, Debug)]
pub struct UnreadRoot {
    pub at: Place,
    /// The root's kind and name, such as `Application apps`.
    pub name: String,
    pub why: String,
    pub help: String,
    pub is_mendable: bool,
    /// Some of its workloads are known all the same.
    pub has_workloads: bool,
    pub guess: Option<std::sync::Arc<Guess>>,
}
