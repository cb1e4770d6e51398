//! Turns a neighbour's paths into the new workload's.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use crate::generate::examples::words::{around, holds, replaced};
use crate::generate::examples::{Examples, RouteToRoot, is_common_word};
use crate::learn::Holes;
use crate::model::{Chart, ClusterName};
use crate::repo::RepoPath;
use crate::yaml::Place;

/// A word of the neighbour's, and ours.
#[derive(Clone, Default)]
pub struct Swap {
    pub old: String,
    pub new: String,
}

/// The folders that are everyone's, though a workload or a namespace has the same name.
#[derive(Default)]
pub struct CommonFolders {
    of_names: HashSet<RepoPath>,
    of_namespaces: HashSet<RepoPath>,
}

impl CommonFolders {
    pub fn of(examples: &Examples, fixed: impl Iterator<Item = RepoPath>) -> Self {
        let mut residents: HashMap<RepoPath, HashSet<(&str, &str)>> = HashMap::default();
        for example in &examples.all {
            let paths = example.chain.iter().map(|id| &examples.links[*id].path);
            for folder in paths.flat_map(|own| own.ancestors().chain([own.clone()])) {
                residents
                    .entry(folder)
                    .or_default()
                    .insert((&example.name, &example.namespace));
            }
        }
        let everyone = residents.get("").map_or(0, HashSet::len);
        let mut common = Self::default();
        let is_native = |path: &RepoPath, all: &HashSet<(&str, &str)>| {
            let natives = all
                .iter()
                .filter(|(_, namespace)| [path.name(), path.stem()].contains(namespace));
            natives.count() * 2 > all.len()
        };
        // How many children of each folder are named after their namespace, and how many there are.
        let mut siblings: HashMap<&str, (usize, usize)> = HashMap::default();
        for (path, all) in residents.iter().filter(|own| !own.0.is_root()) {
            let counts = siblings.entry(path.parent_str()).or_default();
            *counts = (counts.0 + usize::from(is_native(path, all)), counts.1 + 1);
        }
        for (path, all) in &residents {
            let unknown_objects = all.iter().filter(|(name, _)| !holds(name, path.name()));
            let namespaces: HashSet<&str> = unknown_objects.clone().map(|own| own.1).collect();
            if !path.is_yaml()
                && (namespaces.len() > 2 || unknown_objects.count() * 2 > everyone && everyone > 2)
            {
                common.of_names.insert(path.clone());
            }
            let (named, count) = siblings.get(path.parent_str()).copied().unwrap_or_default();
            let is_a_convention = named * 2 > count
                && (named > 1 || path.parent().segments().count() > 0 && !path.is_yaml());
            if !is_native(path, all) || !is_a_convention {
                common.of_namespaces.insert(path.clone());
            }
        }
        fixed.for_each(|own| common.add(own));
        common
    }

    fn add(&mut self, folder: RepoPath) {
        for folder in folder.ancestors().chain([folder]) {
            self.of_names.insert(folder.clone());
            self.of_namespaces.insert(folder);
        }
    }
}

#[derive(Clone, Default)]
pub struct Renaming {
    /// The names as paths have them.
    pub name: Swap,
    /// Our name for where the neighbour's stands in a field.
    pub name_in_fields: String,
    pub namespace: Swap,
    /// See [`outer_level`].
    pub outer: Option<usize>,
    pub common: Rc<CommonFolders>,
    /// The words that tell the neighbour's cluster from ours, where it only stands in.
    pub cluster: Vec<Swap>,
    /// A folder of the neighbour's that is to be exactly this one.
    pub given: Option<(RepoPath, RepoPath)>,
    /// The folder that the neighbour suggests, and the one that was chosen.
    pub moved: Option<(RepoPath, RepoPath)>,
    /// The neighbour's chart and version.
    pub chart: Option<Chart>,
    pub version: String,
    /// The elements of a generator that are for other clusters.
    pub left_out: Vec<Place>,
}

/// In `shop/shop/`, the first is the namespace. Returns its position.
pub fn outer_level(folder: &RepoPath, name: &str) -> Option<usize> {
    let mut levels = folder
        .segments()
        .enumerate()
        .filter(|own| holds(own.1, name));
    let (outer, _) = levels.next()?;
    levels.next().map(|_| outer)
}

/// How much of a folder's name the file repeats: all of it, or its start as the whole stem.
fn repeated<'f>(folder: &'f str, file: &str) -> Option<&'f str> {
    let stem = file.split_once('.').map(|own| own.0);
    let mut starts = folder.rmatch_indices('-').map(|(end, _)| &folder[..end]);
    let whole = Some(folder).filter(|own| holds(file, own));
    whole
        .or_else(|| starts.find(|own| stem == Some(own)))
        .filter(|own| !is_common_word(own))
}

impl Renaming {
    /// A file may be named after a folder that was renamed, as in `docs/docs-wiki.yaml` and `wiki-live/wiki.app.yaml`.
    fn file_name(&self, file: &str, renamed: &[Swap]) -> String {
        let ours = |text: &str| {
            let swapped = |own: &Swap| Some(replaced(text, repeated(&own.old, text)?, &own.new));
            renamed
                .iter()
                .rev()
                .find_map(swapped)
                .unwrap_or_else(|| text.to_owned())
        };
        match around(file, &self.name.old) {
            Some((before, _)) => {
                ours(before) + &replaced(&file[before.len()..], &self.name.old, &self.name.new)
            }
            None => ours(file),
        }
    }

    /// For a neighbour that proposed no plan. `path` is its main file, and the root's folder is everyone's.
    pub fn of_names(theirs: &Holes, ours: &Holes, path: &RepoPath, root: RepoPath) -> Self {
        let swap = |old: &String, new: &String| Swap {
            old: old.clone(),
            new: new.clone(),
        };
        let mut common = CommonFolders::default();
        common.add(root);
        Self {
            name: swap(&theirs.name, &ours.name),
            name_in_fields: ours.name.clone(),
            namespace: swap(&theirs.namespace, &ours.namespace),
            outer: outer_level(&path.parent(), &theirs.name),
            common: common.into(),
            ..Self::default()
        }
    }

    pub fn stands_in(&self) -> bool {
        !self.cluster.is_empty()
    }

    pub fn on_our_cluster(&self, text: &str) -> String {
        let swap = self
            .cluster
            .iter()
            .find(|swap| holds(text, &swap.old) && !holds(&self.name.old, &swap.old));
        swap.map_or_else(
            || text.to_owned(),
            |swap| replaced(text, &swap.old, &swap.new),
        )
    }

    pub fn path(&self, path: &RepoPath) -> RepoPath {
        if let Some((old, new)) = &self.given
            && let Some(rest) = path.below(old)
        {
            return new.child(rest);
        }
        let (name, namespace) = (&self.name, &self.namespace);
        let (mut theirs, mut ours) = (RepoPath::root(), RepoPath::root());
        let mut renamed = Vec::new();
        for (index, segment) in path.segments().enumerate() {
            theirs = theirs.child(segment);
            let is_namespace = !self.common.of_namespaces.contains(&theirs)
                && (segment == namespace.old
                    || theirs.stem() == namespace.old && !holds(path.as_str(), &name.old));
            let old = self.on_our_cluster(segment);
            let new = if is_namespace && (self.outer == Some(index) || !holds(&old, &name.old)) {
                old.replacen(&namespace.old, &namespace.new, 1)
            } else if self.common.of_names.contains(&theirs) {
                old.clone()
            } else if theirs == *path && path.is_yaml() {
                self.file_name(&old, &renamed)
            } else {
                replaced(&old, &name.old, &name.new)
            };
            ours = ours.child(&new);
            if old != new {
                renamed.push(Swap { old, new });
            }
        }
        match &self.moved {
            Some((old, new)) => ours
                .below(old)
                .filter(|rest| !old.is_root() || holds(rest, &name.new))
                .map_or(ours.clone(), |rest| new.child(rest)),
            None => ours,
        }
    }
}

/// The words by which two paths differ, if they do so in one place.
fn difference(old: &RepoPath, new: &RepoPath) -> Option<(String, String)> {
    let mut differing = old
        .segments()
        .zip(new.segments())
        .filter(|(old, new)| old != new);
    let (a, b) = differing.next()?;
    if old.segments().count() != new.segments().count() || differing.any(|other| other != (a, b)) {
        return None;
    }
    let [a, b] = [a, b].map(|segment| Vec::from_iter(segment.split(['-', '_', '.'])));
    let start = a.iter().zip(&b).take_while(|(a, b)| a == b).count();
    let (a, b) = (&a[start..], &b[start..]);
    let end = a
        .iter()
        .rev()
        .zip(b.iter().rev())
        .take_while(|(a, b)| a == b)
        .count();
    let words = (a[..a.len() - end].join("-"), b[..b.len() - end].join("-"));
    (!words.0.is_empty() && !words.1.is_empty()).then_some(words)
}

/// What stands for one cluster in paths, and for the other. Their names do, and so does whatever
/// differs between the files of an app that both have.
pub fn cluster_words(examples: &Examples, from: &ClusterName, to: &ClusterName) -> Vec<Swap> {
    const MOST_COUNTERPARTS: usize = 16;
    let model = examples.links.model;
    let on = |cluster| {
        model
            .workloads
            .iter()
            .filter(move |own| model.cluster_of(own) == cluster)
    };
    let theirs: HashMap<&str, _> = on(from).map(|own| (model.common_name(own), own)).collect();
    let counterparts =
        on(to).filter_map(|ours| Some([*theirs.get(model.common_name(ours))?, ours]));
    let mut pairs = vec![(from.short.clone(), to.short.clone())];
    for counterparts in counterparts.take(MOST_COUNTERPARTS) {
        let [old, new] =
            counterparts.map(|own| RouteToRoot::new(&examples.links, own).files(&examples.links));
        for path in old.difference(&new) {
            pairs.extend(
                new.difference(&old)
                    .filter_map(|other| difference(path, other)),
            );
        }
    }
    let mut swaps: Vec<Swap> = Vec::new();
    for (old, _) in &pairs {
        let usual = crate::learn::most_common(pairs.iter().filter(|own| own.0 == *old));
        if let Some((old, new)) = usual
            .cloned()
            .filter(|_| swaps.iter().all(|own| own.old != *old))
        {
            swaps.push(Swap { old, new });
        }
    }
    swaps.sort_by_key(|own| std::cmp::Reverse(own.old.len()));
    swaps
}

#[cfg(test)]
mod tests {
    use super::*;

    fn swap(old: &str, new: &str) -> Swap {
        Swap {
            old: old.into(),
            new: new.into(),
        }
    }

    #[test]
    fn a_path_gets_our_name_namespace_and_cluster() {
        let renaming = Renaming {
            name: swap("wiki", "shop"),
            namespace: swap("wiki", "sales"),
            outer: Some(1),
            cluster: vec![swap("test", "live")],
            ..Renaming::default()
        };
        let path = renaming.path(&RepoPath::root().child("apps/wiki/wiki/test/wiki-release.yaml"));
        assert_eq!(path.as_str(), "apps/sales/shop/live/shop-release.yaml");
    }

    #[test]
    fn no_word_of_the_neighbour_s_stays_in_a_file_s_name() {
        let renaming = Renaming {
            name: swap("wiki-live", "shop"),
            namespace: swap("docs", "sales"),
            ..Renaming::default()
        };
        for (theirs, ours) in [
            ("apps/wiki-live/wiki.app.yaml", "apps/shop/shop.app.yaml"),
            (
                "apps/docs/docs-wiki-live.yaml",
                "apps/sales/sales-shop.yaml",
            ),
        ] {
            assert_eq!(
                renaming.path(&RepoPath::root().child(theirs)).as_str(),
                ours
            );
        }
    }

    #[test]
    fn two_clusters_differ_by_the_words_that_are_not_shared() {
        let of = |old, new| difference(&RepoPath::root().child(old), &RepoPath::root().child(new));
        assert_eq!(
            of("env/values-eu-test.yaml", "env/values-live.yaml"),
            Some(("eu-test".into(), "live".into()))
        );
        assert_eq!(of("a/b/c.yaml", "x/y/c.yaml"), None);
    }
}
