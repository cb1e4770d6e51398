//! Some owners sort their workloads into folders by topic. Nothing in git says which a new one belongs in.

use foldhash::HashSet;

use super::{Neighbour, Neighbours};
use crate::kube::scope::is_built_in_namespace;
use crate::learn::Holes;
use crate::model::Shape;
use crate::repo::RepoPath;

/// One folder is the rule, and the others are exceptions, when it has four in five of the neighbours.
const CLEAR_SHARE: (usize, usize) = (4, 5);

/// A folder for the new workload, and the neighbours that speak for it.
struct Category<'s, 'a> {
    folder: RepoPath,
    members: Vec<&'s Neighbour<'a>>,
}

impl Category<'_, '_> {
    fn namespaces(&self) -> usize {
        let all = self.members.iter().map(|member| &member.holes.namespace);
        all.collect::<HashSet<_>>().len()
    }

    /// Whether its members stand in several folders, each named after a namespace.
    fn follows_namespace(&self) -> bool {
        self.members
            .iter()
            .any(|member| !member.workload.path.is_within(&self.folder))
    }
}

impl<'a> Neighbours<'a> {
    /// The folder above the neighbour's name, as it is and as it would be for the new workload's namespace.
    fn folders_suggested_by(&self, neighbour: &Neighbour) -> Vec<RepoPath> {
        let own = Holes {
            chart: String::new(),
            family: String::new(),
            ..neighbour.holes.clone()
        };
        let path = &neighbour.workload.path;
        let patterns = own.patterns(path.as_str(), self.fixed_length(path));
        let folders = patterns
            .iter()
            .filter_map(|pattern| pattern.folder_above_name());
        folders
            .filter_map(|folder| RepoPath::parse(&self.target.fill(&folder)))
            .collect()
    }

    /// Sorts the neighbours into categories, each into one. The largest comes first.
    fn categories(&self) -> Vec<Category<'_, 'a>> {
        let mut left: Vec<(&Neighbour, Vec<RepoPath>)> = self
            .all
            .iter()
            .map(|neighbour| (neighbour, self.folders_suggested_by(neighbour)))
            .collect();
        // Each tree of folders under an ApplicationSet is a root of its own, and that choice is made.
        left.retain(|(neighbour, _)| {
            neighbour.workload.shape != Shape::Folder
                || neighbour.workload.path.is_within(&self.root_folder)
        });
        let mut categories = Vec::new();
        loop {
            let mut folders: Vec<&RepoPath> =
                left.iter().flat_map(|(_, folders)| folders).collect();
            folders.sort();
            folders.dedup();
            let category_of = |folder: &RepoPath| {
                let members = left.iter().filter(|(_, folders)| folders.contains(folder));
                Category {
                    folder: folder.clone(),
                    members: members.map(|(neighbour, _)| *neighbour).collect(),
                }
            };
            // One folder that is named like its members' namespace is no rule yet.
            let rank = |category: &Category| {
                (
                    category.members.len(),
                    category.follows_namespace() == (category.namespaces() > 1),
                )
            };
            let Some(best) = folders.into_iter().rev().map(category_of).max_by_key(rank) else {
                return categories;
            };
            left.retain(|(_, folders)| !folders.contains(&best.folder));
            categories.push(best);
        }
    }

    /// The folders to choose from. One if the request points at it, and none if the neighbours agree.
    pub fn possible_folders(&self) -> Vec<RepoPath> {
        let mut categories = self.categories();
        if self.like().is_some() {
            return Vec::new();
        }
        let Some(first) = categories.first() else {
            return Vec::new();
        };
        let (parent, leading) = (first.folder.parent(), first.members.len());
        if first.follows_namespace() || first.folder.is_root() {
            return Vec::new();
        }
        categories
            .retain(|category| category.folder.parent() == parent && !category.folder.is_root());
        let total: usize = categories
            .iter()
            .map(|category| category.members.len())
            .sum();
        let is_by_namespace = categories.len() > 1
            && categories.iter().all(|category| {
                category
                    .members
                    .iter()
                    .all(|member| member.holes.namespace == category.folder.name())
            });
        if leading * CLEAR_SHARE.1 >= total * CLEAR_SHARE.0 || is_by_namespace {
            return Vec::new();
        }
        let namespace = &self.target.namespace;
        let is_home = |category: &&Category| {
            !is_built_in_namespace(namespace)
                && category
                    .members
                    .iter()
                    .any(|member| member.holes.namespace == *namespace)
        };
        match categories.iter().filter(is_home).collect::<Vec<_>>()[..] {
            [only] => vec![only.folder.clone()],
            _ => categories
                .into_iter()
                .map(|category| category.folder)
                .collect(),
        }
    }

    /// Follows only the neighbours in that folder. With no source of its kind among them, all count, and their paths are moved there.
    pub fn settle_in(&mut self, folder: &RepoPath) {
        let is_there: Vec<bool> = self
            .all
            .iter()
            .map(|neighbour| self.folders_suggested_by(neighbour).contains(folder))
            .collect();
        let kinds = self.kinds_to_follow();
        let has_chosen = self.like().is_some();
        let can_follow = self.all.iter().zip(&is_there).any(|(neighbour, is_there)| {
            *is_there
                && if has_chosen {
                    neighbour.is_chosen
                } else {
                    kinds.contains(&neighbour.kind)
                }
        });
        if can_follow {
            let mut is_there = is_there.into_iter();
            self.all.retain(|_| is_there.next() == Some(true));
        }
        let mut usual: Vec<RepoPath> = self
            .all
            .iter()
            .flat_map(|neighbour| self.folders_suggested_by(neighbour))
            .collect();
        usual.push(self.root_folder.clone());
        self.chosen_folder = Some((folder.clone(), usual));
    }

    /// A path of the new workload, in the folder that was chosen for it.
    pub fn moved(&self, path: RepoPath) -> RepoPath {
        let Some((chosen, usual)) = &self.chosen_folder else {
            return path;
        };
        let starts_with_name = |rest: &&str| {
            rest.split('/')
                .next()
                .is_some_and(|first| first.contains(&self.target.name))
        };
        let is_there = path.below(chosen).filter(starts_with_name).is_some();
        let rest = usual
            .iter()
            .find_map(|folder| path.below(folder).filter(starts_with_name));
        match rest {
            Some(rest) if !is_there => chosen.child(rest),
            _ => path,
        }
    }
}
