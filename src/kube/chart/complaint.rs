//! Helm's error message, taken apart.

use std::sync::LazyLock;

use regex::Regex;

use crate::repo::File;
use crate::yaml::Place;

pub struct Complaint {
    pub message: String,
    /// The template that failed, by its path inside the chart.
    pub template: Option<String>,
    line: Option<usize>,
    /// The template does not parse, whatever the values are.
    pub is_syntax: bool,
    /// The template called `fail` or `required`.
    pub is_deliberate: bool,
}

/// `CHART/templates/FILE:LINE`, where the template may be a subchart's.
static TEMPLATE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r#"[^\s/("]+/((?:charts/[^\s/]+/)*templates/[^\s:)"]+)(?::(\d+))?"#).ok()
});

impl Complaint {
    pub fn new(message: &str) -> Self {
        let found = TEMPLATE
            .as_ref()
            .and_then(|pattern| pattern.captures(message));
        let group = |index| Some(found.as_ref()?.get(index)?.as_str());
        Self {
            message: message.to_owned(),
            template: group(1).map(str::to_owned),
            line: group(2).and_then(|line| line.parse().ok()),
            is_syntax: message.starts_with("parse error"),
            is_deliberate: message.starts_with("execution error"),
        }
    }

    pub fn place_in(&self, file: &File) -> Place {
        let earlier_lines = file
            .text()
            .split_inclusive('\n')
            .take(self.line.unwrap_or(1).saturating_sub(1));
        let start = earlier_lines.map(str::len).sum::<usize>() as u32;
        Place {
            file: file.id,
            start,
            end: start,
        }
    }
}
