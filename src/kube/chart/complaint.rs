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
        }
    }

    /// Whether the chart failed on what only a cluster could tell it. `templates` are paths and texts.
    /// That is so when the lines up to the failure, or a helper that the last of them calls, ask the cluster.
    pub fn is_for_want_of_cluster(&self, templates: &[(&str, &str)]) -> bool {
        const LINES_BEFORE: usize = 12;
        if self.message.contains("kubeVersion") {
            return true;
        }
        let failed = templates
            .iter()
            .find(|(path, _)| Some(*path) == self.template.as_deref());
        let (Some((_, text)), Some(line), false) = (failed, self.line, self.is_syntax) else {
            return false;
        };
        let lines: Vec<&str> = text.lines().take(line).collect();
        let is_deliberate = self.message.starts_with("execution error");
        // Many a template opens by choosing its API version, and then requires a value of the user.
        let asks_about_apis =
            |line: &&str| line.contains(".Capabilities") && !line.contains("apiVersion:");
        let is_about_a_value = lines.last().is_some_and(|line| {
            line.contains(".Values") && !line.contains("lookup ") && !line.contains(".Capabilities")
        });
        let mut leading: Vec<&str> = lines.iter().rev().take(LINES_BEFORE).copied().collect();
        for name in lines
            .last()
            .into_iter()
            .flat_map(|line| line.split('"').skip(1).step_by(2))
        {
            let opening = format!("define \"{name}\"");
            let definitions = templates
                .iter()
                .filter_map(|(_, text)| text.split_once(&opening));
            let bodies = definitions.filter_map(|(_, rest)| rest.split("define \"").next());
            leading.extend(bodies.flat_map(str::lines));
        }
        !is_about_a_value
            && (leading.iter().any(|line| line.contains("lookup \""))
                || is_deliberate && leading.iter().any(asks_about_apis))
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
