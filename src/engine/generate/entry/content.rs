//! Makes the new workload's entry from what the neighbours' entries share.

use super::Entries;
use crate::engine::generate::Sibling;
use crate::failure::Result;
use crate::kube::credential::{is_credential_key, is_literal};
use crate::learn::{self, Example};
use crate::model::Values;
use crate::repo::RepoPath;
use crate::url_credentials;
use crate::yaml::Node;

/// Stand-ins for what the model knows of a neighbour, so that its entry can be compared with the others'.
const VERSION: &str = "\u{e010}";
const REPOSITORY: &str = "\u{e011}";
const REPOSITORY_URL: &str = "\u{e012}";
const CHART_URL: &str = "\u{e013}";
const FOLDER: &str = "\u{e014}";
const VALUES: &str = "\u{e015}";
const VALUES_FILE: &str = "\u{e016}";
const CHART: &str = "\u{e017}";
const NAMESPACE: &str = "\u{e018}";

impl Entries<'_, '_> {
    /// A name, a namespace and a chart are often one word, and then only `key` tells them apart.
    fn with_stand_ins(sibling: &Sibling, key: &str, node: &Node) -> Node {
        let release = sibling.release;
        let chart = release.and_then(|release| release.chart.as_ref());
        let is_values = |layer: &Values| matches!(layer, Values::Inline(values) if values.is_map() && values.same(node));
        let is_path = |path: Option<&RepoPath>| {
            node.text().contains('/')
                && path.is_some()
                && RepoPath::parse(node.text()).as_ref() == path
        };
        let text = node.text().trim_end_matches('/');
        let key = key.to_lowercase();
        let known = [
            (
                NAMESPACE,
                key.ends_with("namespace") && text == sibling.holes.namespace,
            ),
            (
                CHART,
                key.starts_with("chart") && text == sibling.holes.chart,
            ),
            (
                VERSION,
                release.is_some_and(|release| release.pin().str() == Some(text)),
            ),
            (
                REPOSITORY,
                chart.is_some_and(|chart| chart.repo.as_str() == text),
            ),
            (
                REPOSITORY_URL,
                chart.is_some_and(|chart| chart.repo.url() == text),
            ),
            (CHART_URL, chart.is_some_and(|chart| chart.url() == text)),
            (FOLDER, is_path(sibling.folder())),
            (
                VALUES_FILE,
                is_path(release.and_then(|release| release.values_file())),
            ),
            (
                VALUES,
                release.is_some_and(|release| release.values.iter().any(is_values)),
            ),
        ];
        if let Some((stand_in, _)) = known.into_iter().find(|(_, is_it)| *is_it) {
            return Node::string(stand_in);
        }
        if node.is_map() {
            // A neighbour's password is never handed on.
            let entries = node.entries().iter().filter(|(key, value)| {
                !(is_credential_key(key.text()) && is_literal(value.text())
                    || url_credentials::is_in(value.text()))
            });
            return Node::map(entries.map(|(key, value)| {
                (key.text(), Self::with_stand_ins(sibling, key.text(), value))
            }));
        }
        if node.is_list() {
            return Node::list(
                node.items()
                    .iter()
                    .map(|item| Self::with_stand_ins(sibling, "", item)),
            );
        }
        node.clone()
    }

    /// Every key that most have, with its most frequent value. A stand-in counts even if few have it.
    fn agreed(&self, examples: &[Example], wanted: &[&str]) -> Option<Node> {
        let maps: Vec<Example> = examples
            .iter()
            .copied()
            .filter(|(node, _)| node.is_map())
            .collect();
        if let Some(stand_in) = wanted
            .iter()
            .filter(|stand_in| **stand_in != NAMESPACE)
            .find(|stand_in| examples.iter().any(|(node, _)| node.text() == **stand_in))
        {
            return Some(Node::string(stand_in));
        }
        // A list of maps, such as `sources`, is compared item by item.
        let lists: Vec<Example> = examples
            .iter()
            .copied()
            .filter(|(node, _)| node.items().first().is_some_and(Node::is_map))
            .collect();
        if lists
            .iter()
            .any(|(list, _)| list.any_scalar(|text| text == VERSION))
        {
            let length = learn::most_common(lists.iter().map(|(list, _)| list.items().len()))?;
            let items = (0..length).filter_map(|index| {
                let at_index: Vec<Example> = lists
                    .iter()
                    .filter_map(|(list, holes)| Some((list.items().get(index)?, *holes)))
                    .collect();
                self.agreed(&at_index, wanted)
            });
            return Some(Node::list(items));
        }
        if maps.len() * 2 <= examples.len() {
            return self.usual_value(examples);
        }
        let mut map = Node::empty_map();
        for key in maps.iter().flat_map(|(map, _)| map.keys()) {
            let values: Vec<Example> = maps
                .iter()
                .filter_map(|(map, holes)| Some((map.get(key)?, *holes)))
                .collect();
            let is_wanted = values
                .iter()
                .any(|(value, _)| value.any_scalar(|text| wanted.contains(&text)));
            if map.get(key).is_none()
                && (values.len() * 2 > self.found.len() || is_wanted)
                && let Some(value) = self.agreed(&values, wanted)
            {
                map.set(&[key], value);
            }
        }
        Some(map)
    }

    fn usual_value(&self, examples: &[Example]) -> Option<Node> {
        let is_name = |(node, holes): &Example| node.text() == holes.name;
        if examples.iter().all(is_name) {
            return Some(Node::string(&self.job.request.name));
        }
        if examples.iter().any(|(node, _)| node.is_list()) {
            return Some(learn::consensus(examples, self.job.holes()))
                .filter(|list| !list.is_empty());
        }
        learn::plurality(examples, self.job.holes())
    }

    /// `folder` is the new workload's own, and `values_file` holds its values.
    pub(super) fn content(
        &self,
        folder: Option<&RepoPath>,
        values_file: Option<&RepoPath>,
    ) -> Result<Node> {
        let (request, package) = (self.job.request, self.job.package()?);
        let generalised: Vec<Node> = self
            .found
            .iter()
            .map(|(sibling, entry)| Self::with_stand_ins(sibling, "", entry.content))
            .collect();
        let examples: Vec<Example> = generalised
            .iter()
            .zip(self.found.iter().map(|(sibling, _)| &sibling.holes))
            .collect();
        let mut wanted = Vec::new();
        match values_file {
            Some(_) => wanted.push(VALUES_FILE),
            None if folder.is_none() && !request.values.is_empty() => wanted.push(VALUES),
            None => {}
        }
        if request.namespace != request.name {
            wanted.push(NAMESPACE);
        }
        let agreed = self.agreed(&examples, &wanted).unwrap_or_default();
        let path =
            |path: Option<&RepoPath>| path.map_or(Node::NULL, |path| Node::string(path.as_str()));
        let content =
            without_unused(&agreed, &wanted).map_scalars(&mut |scalar| match scalar.text() {
                VERSION => Node::string(package.pin.text()),
                REPOSITORY => Node::string(package.chart.repo.as_str()),
                REPOSITORY_URL => Node::string(package.chart.repo.url()),
                CHART_URL => Node::string(package.chart.url()),
                CHART => Node::string(&package.chart.name),
                NAMESPACE => Node::string(&request.namespace),
                FOLDER => path(folder),
                VALUES_FILE => path(values_file),
                VALUES => request.values.tree().clone(),
                _ => scalar.clone(),
            });
        Ok(content)
    }
}

/// Leaves out the keys for values that the new workload does not have.
fn without_unused(node: &Node, wanted: &[&str]) -> Node {
    if node.is_list() {
        return Node::list(node.items().iter().map(|item| without_unused(item, wanted)));
    }
    if !node.is_map() {
        return node.clone();
    }
    let is_unused = |text: &str| [VALUES, VALUES_FILE].contains(&text) && !wanted.contains(&text);
    let kept = node.entries().iter().filter_map(|(key, value)| {
        let rest = without_unused(value, wanted);
        let is_emptied = rest.is_empty() && !value.is_empty();
        (!is_unused(value.text()) && !is_emptied).then(|| (key.clone(), rest))
    });
    Node::from_entries(kept)
}
