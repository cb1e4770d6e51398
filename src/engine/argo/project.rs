//! What an AppProject permits.

use std::cell::RefCell;

use foldhash::HashMap;
use globset::GlobMatcher;

use crate::kube::{Object, glob};
use crate::model::{ClusterId, Model};
use crate::yaml::Node;

pub struct Projects<'a> {
    model: &'a Model<'a>,
    by_name: HashMap<&'a str, Vec<(Option<&'a ClusterId>, &'a Object)>>,
    patterns: RefCell<HashMap<(String, bool), Option<GlobMatcher>>>,
}

/// As Argo CD compares git addresses: HTTPS never equals SSH, and a final slash counts.
fn normalized(url: &str) -> String {
    let url = url.trim().to_lowercase();
    let url = if url.contains('@') && !url.contains("://") {
        url.replacen(':', "/", 1)
    } else {
        url
    };
    url.trim_start_matches("ssh://")
        .trim_end_matches(".git")
        .to_owned()
}

impl<'a> Projects<'a> {
    pub fn new(model: &'a Model<'a>) -> Self {
        let mut by_name: HashMap<&str, Vec<_>> = HashMap::default();
        if !model.written("AppProject").is_empty() {
            for applied in model
                .applied()
                .filter(|applied| applied.is(super::GROUP, "AppProject"))
            {
                by_name
                    .entry(applied.object.name())
                    .or_default()
                    .push((Some(&applied.owner.cluster), applied.object));
            }
        }
        for project in model
            .written("AppProject")
            .iter()
            .filter(|project| !model.is_reached(project.node.at.file))
        {
            by_name
                .entry(project.name())
                .or_default()
                .push((None, project));
        }
        Self {
            model,
            by_name,
            patterns: RefCell::default(),
        }
    }

    /// The project on that cluster; failing that, the only one of its name in the repository.
    pub fn find(&self, home: &ClusterId, name: &str) -> Option<&'a Object> {
        let all = self.by_name.get(name)?;
        let only = || {
            all.first()
                .filter(|first| all.iter().all(|other| other.1.spec().same(first.1.spec())))
        };
        let found = all
            .iter()
            .find(|(cluster, _)| *cluster == Some(home))
            .or_else(only)?;
        Some(found.1).filter(|project| {
            !project
                .spec()
                .any_scalar(crate::kube::envsubst::is_unresolved)
        })
    }

    fn matches(&self, pattern: &str, text: &str, stop_at_slash: bool) -> bool {
        if pattern == "*" || !pattern.contains(['*', '?', '[', '{']) {
            return pattern == "*" || pattern == text;
        }
        let mut patterns = self.patterns.borrow_mut();
        let compiled = patterns
            .entry((pattern.to_owned(), stop_at_slash))
            .or_insert_with(|| {
                // Argo CD's `**` crosses slashes anywhere, where ours does only as a whole segment.
                if pattern.contains("**") {
                    glob(&pattern.replace("**", "*"), false)
                } else {
                    glob(pattern, stop_at_slash)
                }
            });
        compiled
            .as_ref()
            .is_none_or(|matcher| matcher.is_match(text))
    }

    /// `!pattern` admits everything but its matches.
    fn admits(&self, pattern: &str, text: &str, stop_at_slash: bool) -> bool {
        pattern.strip_prefix('!').map_or_else(
            || self.matches(pattern, text, stop_at_slash),
            |denied| !self.matches(denied, text, stop_at_slash),
        )
    }

    pub fn allows_source(&self, project: &Object, url: &str) -> bool {
        let url = normalized(url);
        let verdicts = || {
            project.spec()["sourceRepos"]
                .strings()
                .map(|pattern| (pattern, self.admits(&normalized(pattern), &url, true)))
        };
        verdicts().any(|(_, admitted)| admitted)
            && !verdicts().any(|(pattern, admitted)| pattern.starts_with('!') && !admitted)
    }

    /// `None` when the entries name the cluster one way and the Application another, with nothing to link them.
    pub fn allows_destination(
        &self,
        project: &Object,
        destination: &Node,
        namespace: &str,
    ) -> Option<bool> {
        let (server, name) = super::application::destination(destination, self.model);
        let (mut allowed, mut unsure) = (false, false);
        for entry in project.spec()["destinations"].items() {
            let side = |key: &str, actual: Option<&str>| match (entry[key].str(), actual) {
                (None, _) => Some(false),
                (Some("*"), _) => Some(true),
                (Some(pattern), Some(actual)) => {
                    Some(self.admits(pattern.trim_end_matches('/'), actual, false))
                }
                (Some(_), None) => None,
            };
            let sides = [side("server", server), side("name", name)];
            let cluster = sides.contains(&Some(true));
            let in_namespace = self.admits(entry["namespace"].text(), namespace, false);
            let denies = |key: &str| entry[key].text().starts_with('!');
            let denies_cluster = denies("server") && sides[0] == Some(false)
                || denies("name") && sides[1] == Some(false);
            if denies_cluster && in_namespace || denies("namespace") && !in_namespace && cluster {
                return Some(false);
            }
            allowed |= cluster && in_namespace;
            unsure |= sides.contains(&None) && in_namespace;
        }
        (allowed || !unsure).then_some(allowed)
    }

    pub fn allows_kind(&self, project: &Object, object: &Object, cluster_scoped: bool) -> bool {
        let spec = project.spec();
        let listed = |list: &Node| {
            list.items().iter().any(|entry| {
                self.matches(entry["group"].text(), object.group(), false)
                    && self.matches(entry["kind"].text(), object.kind(), false)
                    && entry["name"]
                        .str()
                        .is_none_or(|name| self.matches(name, object.name(), false))
            })
        };
        if cluster_scoped {
            listed(&spec["clusterResourceWhitelist"]) && !listed(&spec["clusterResourceBlacklist"])
        } else {
            let whitelist = &spec["namespaceResourceWhitelist"];
            (whitelist.is_empty() || listed(whitelist))
                && !listed(&spec["namespaceResourceBlacklist"])
        }
    }
}
