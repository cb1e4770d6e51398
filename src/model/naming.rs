//! The names of a workload. An overlay, a template or a cluster may add to the app's own, as in `prod--shop`.

use foldhash::HashMap;

use super::derived::Names;
use super::{Model, Shape, Workload};
use crate::repo::RepoPath;

/// People tell the copies of an app on one cluster apart by these.
pub const ENVIRONMENTS: [&str; 14] = [
    "dev",
    "development",
    "test",
    "testing",
    "qa",
    "uat",
    "integration",
    "stage",
    "staging",
    "stg",
    "preprod",
    "prod",
    "production",
    "prd",
];

/// Whether the text has that word, or those words, with no letter or digit next to them.
pub fn has_word(text: &str, word: &str) -> bool {
    let is_apart = |(start, _): (usize, &str)| {
        !text[..start].ends_with(char::is_alphanumeric)
            && !text[start + word.len()..].starts_with(char::is_alphanumeric)
    };
    !word.is_empty() && text.match_indices(word).any(is_apart)
}

/// What is left of `shop-app` or `apps-shop`, where `is_usual` finds that word in the others' names too,
/// and the workload's folder does not have it. Commands then find it by the name that `workload` was given.
fn without_usual_word<'n>(
    name: &'n str,
    folder: &RepoPath,
    is_usual: impl Fn(&dyn Fn(&str) -> bool) -> bool,
    may_lose_prefix: bool,
) -> Option<&'n str> {
    if has_word(folder.as_str(), name) {
        return None;
    }
    folder.segments().rev().find_map(|short| {
        let suffix = name.strip_prefix(short).filter(|own| own.starts_with('-'));
        let suffix = suffix.filter(|own| is_usual(&|other| other.ends_with(own)));
        let prefix = name
            .strip_suffix(short)
            .filter(|own| own.ends_with('-') && may_lose_prefix);
        let prefix = || prefix.filter(|own| is_usual(&|other| other.starts_with(own)));
        suffix
            .and_then(|own| name.strip_suffix(own))
            .or_else(|| name.strip_prefix(prefix()?))
    })
}

/// The folder that ends the name, as `shop` does `prod--shop`. An overlay has put the rest before it.
fn ending_in_path<'p>(name: &str, path: &'p RepoPath) -> Option<&'p str> {
    let is_ending = |segment: &&str| name.ends_with(segment) && has_word(name, segment);
    path.segments()
        .rfind(is_ending)
        .filter(|_| !has_word(path.as_str(), name))
}

fn short_name(model: &Model, workload: &Workload) -> String {
    const FEWEST_EXAMPLES: usize = 3;
    let name = workload.name.as_str();
    let template = model[workload.root].spec()["template"]["metadata"]["name"].text();
    let is_usual = |has_word: &dyn Fn(&str) -> bool| {
        let siblings = model
            .workloads
            .iter()
            .filter(|other| other.root == workload.root);
        let (with, without): (Vec<_>, Vec<_>) = siblings.partition(|other| has_word(&other.name));
        has_word(template) || with.len() >= FEWEST_EXAMPLES && with.len() > without.len()
    };
    // A person who writes `shop-worker` in shop's folder means the whole name. A template does not.
    let is_whole = starts_with_folder(name, &workload.path, workload.namespace.as_deref());
    let folder = model[workload.owner].folders().next();
    let folder = folder.filter(|_| matches!(workload.shape, Shape::Declared | Shape::Folder));
    let may_lose_prefix = !is_whole || workload.shape != Shape::Declared;
    folder
        .and_then(|own| without_usual_word(name, own, is_usual, may_lose_prefix))
        .or_else(|| ending_in_path(name, &workload.path).filter(|_| !is_whole))
        .unwrap_or(name)
        .to_owned()
}

/// Whether a folder of the path starts the name, other than its namespace's. `ci-agent` in `ci/agent`
/// is then not taken for the `agent` of `logs/agent`.
fn starts_with_folder(name: &str, path: &RepoPath, namespace: Option<&str>) -> bool {
    let starts_name = |folder: &RepoPath| {
        name.strip_prefix(folder.name())
            .is_some_and(|rest| rest.starts_with('-'))
    };
    let is_namespace = |folder: &RepoPath| {
        namespace == Some(folder.name()) && folder.parent().name() != folder.name()
    };
    path.ancestors()
        .any(|folder| starts_name(&folder) && !is_namespace(&folder))
}

/// Returns each way to read the name as an app's with one of these words before or after it.
fn split_off<'n>(name: &'n str, words: &[&str]) -> Option<(&'n str, &'n str)> {
    let splits = name
        .match_indices('-')
        .map(|(at, _)| (&name[..at], &name[at + 1..]));
    let mut readings = splits.clone().chain(splits.map(|(word, app)| (app, word)));
    readings.find(|(app, word)| words.contains(word) && !app.trim_matches('-').is_empty())
}

pub(super) fn names(model: &Model) -> Vec<Names> {
    let mut apps: HashMap<&str, Vec<&str>> = HashMap::default();
    for workload in &model.workloads {
        let (app, word) = split_off(&workload.name, &ENVIRONMENTS).unwrap_or((&workload.name, ""));
        apps.entry(app).or_default().push(word);
    }
    let names_of =
        |workload: &Workload| {
            let short = short_name(model, workload);
            // `smoke-test` alone is no `smoke`, but `shop-test` beside `shop-prod` is a `shop`.
            let has_sibling = |(app, word): &(&str, &str)| {
                apps.get(app)
                    .is_some_and(|all| all.iter().any(|other| other != word))
            };
            let split = split_off(&workload.name, &[&model.cluster_of(workload).short])
                .or(split_off(&workload.name, &ENVIRONMENTS).filter(has_sibling));
            let app = split
                .map(|(app, _)| app.trim_matches('-'))
                .filter(|app| short.contains(app));
            Names {
                common: app.unwrap_or(&short).to_owned(),
                place: split.map(|(_, word)| word.to_owned()),
                short,
            }
        };
    model.workloads.iter().map(names_of).collect()
}

impl Model<'_> {
    /// The name that the workload's paths and entries are made of.
    pub fn short_name(&self, workload: &Workload) -> &str {
        &self.names()[workload.id.0].short
    }

    /// The name that the app has on all of its clusters. `shop-staging` and `shop-production` are `shop`.
    pub fn common_name(&self, workload: &Workload) -> &str {
        &self.names()[workload.id.0].common
    }

    pub fn word_for_place(&self, workload: &Workload) -> Option<&str> {
        self.names()[workload.id.0].place.as_deref()
    }

    /// Whether `workload NAME` would have made this one.
    pub fn is_named(&self, workload: &Workload, name: &str) -> bool {
        workload.name == name || workload.name.contains(name) && self.short_name(workload) == name
    }

    /// Whether a command that is given this name can mean the workload.
    pub fn answers_to(&self, workload: &Workload, name: &str) -> bool {
        self.is_named(workload, name)
            || workload.name.contains(name) && self.common_name(workload) == name
    }

    /// Whether the two are one app in two places.
    pub fn is_same_app(&self, a: &Workload, b: &Workload) -> bool {
        let are_namesakes = a.name == b.name
            && self[a.owner].cluster == self[b.owner].cluster
            && a.namespace != b.namespace;
        self.common_name(a) == self.common_name(b) && !are_namesakes
    }
}

impl Model<'_> {
    pub(super) fn names(&self) -> &[Names] {
        self.names.get_or_init(|| names(self))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_that_the_others_have_too_is_no_part_of_the_name() {
        let folder = RepoPath::root().child("stacks/shop");
        let is_usual = |has_word: &dyn Fn(&str) -> bool| has_word("apps-wiki-live");
        for (name, may_lose_prefix, short) in [
            ("apps-shop", true, Some("shop")),
            ("shop-live", false, Some("shop")),
            ("apps-shop", false, None),
            ("shop-worker", true, None),
            ("shop", true, None),
        ] {
            assert_eq!(
                without_usual_word(name, &folder, is_usual, may_lose_prefix),
                short,
                "{name}"
            );
        }
    }

    #[test]
    fn a_folder_that_ends_the_name_is_the_short_name() {
        let path = RepoPath::root().child("base/shop/release.yaml");
        assert_eq!(ending_in_path("prod--shop", &path), Some("shop"));
        assert_eq!(ending_in_path("workshop", &path), None);
    }

    #[test]
    fn an_app_s_folder_is_part_of_the_name_and_a_namespace_s_is_not() {
        let path = RepoPath::root().child("apps/ci/agent/release.yaml");
        assert!(starts_with_folder("ci-agent", &path, Some("tools")));
        assert!(!starts_with_folder("ci-agent", &path, Some("ci")));
        assert!(!starts_with_folder("prod-agent", &path, None));
    }

    #[test]
    fn a_word_has_no_letter_next_to_it() {
        assert!(has_word("apps/shop-db.yaml", "shop") && has_word("a-shop-db", "shop-db"));
        assert!(!has_word("apps/workshop.yaml", "shop") && !has_word("shop", ""));
    }

    #[test]
    fn a_place_stands_at_either_end_of_a_name() {
        assert_eq!(
            split_off("shop-db-eu-1", &["eu-1"]),
            Some(("shop-db", "eu-1"))
        );
        assert_eq!(
            split_off("prod-shop", &ENVIRONMENTS),
            Some(("shop", "prod"))
        );
        assert_eq!(split_off("my-prod-shop", &ENVIRONMENTS), None);
    }
}
