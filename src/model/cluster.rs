//! Clusters as their owners name them.

use foldhash::HashMap;

use super::naming::{ENVIRONMENTS, has_word};
use super::{ClusterId, ClusterName, Existence, Model, Reconciler, Workload};
use crate::failure::{Failure, Result};
use crate::kube::envsubst::is_unresolved;
use crate::text::listing;

/// The value of `--cluster` that means every cluster.
pub const EVERY_CLUSTER: &str = "all";

/// A segment like these says what a folder is for, and not which cluster.
const ROLES: [&str; 14] = [
    "apps",
    "argo",
    "argocd",
    "base",
    "bootstrap",
    "cluster",
    "clusters",
    "flux",
    "flux-system",
    "gitops",
    "k8s",
    "kubernetes",
    "root",
    "roots",
];

impl ClusterName {
    pub(super) fn answers_to(&self, wanted: &str) -> bool {
        self.short == wanted || self.full == wanted
    }

    pub(super) fn ends_in(&self, wanted: &str) -> bool {
        self.full.ends_with(&format!("/{wanted}")) || shortened(&self.full) == wanted
    }
}

/// Returns `live` for `values-live` and `live.values`.
pub fn name_in_values_file(stem: &str) -> &str {
    const JOINTS: [char; 3] = ['-', '.', '_'];
    let after = stem
        .strip_prefix("values")
        .and_then(|rest| rest.strip_prefix(JOINTS));
    let before = stem
        .strip_suffix("values")
        .and_then(|rest| rest.strip_suffix(JOINTS));
    after.or(before).unwrap_or(stem)
}

fn shortened(full: &str) -> &str {
    if let Some((_, address)) = full.split_once("://") {
        return address.split([':', '/']).next().unwrap_or(address);
    }
    let path = full.trim_end_matches(".yaml").trim_end_matches(".yml");
    let mut segments = path.rsplit('/');
    let last = segments.clone().next().unwrap_or(path);
    let name = segments.find(|segment| !ROLES.contains(segment) && *segment != "values");
    name_in_values_file(name.unwrap_or(last)).trim_end_matches("-kubeconfig")
}

/// Applications that a person applies one by one are grouped by their folders. Where that folder
/// is an app's own, the app's name is no part of the cluster's.
fn without_own_folder(model: &Model, outermost: &Reconciler) -> String {
    let children = || outermost.children.iter().map(|id| &model[*id]);
    let are_apps = outermost.existence == Existence::ByHand
        && !outermost.children.is_empty()
        && children().all(|child| child.children.is_empty());
    let is_in_names = |segment: &str| children().all(|child| has_word(&child.name, segment));
    let path = &*outermost.cluster.0;
    // `staging/shop-staging.yaml` has the cluster's name in both.
    let mut segments: Vec<&str> = path.split('/').collect();
    let is_roots_own_folder = |index: &usize| {
        let (segment, folder) = (segments[*index], segments[..=*index].join("/") + "/");
        let starts_a_name = children().all(|child| child.name.starts_with(segment));
        let holds_its_manifests = (outermost.children.len() == 1 || is_in_names(segment))
            && !ENVIRONMENTS.contains(&segment)
            && children()
                .flat_map(Reconciler::folders)
                .any(|own| own.as_str().starts_with(&folder));
        are_apps
            && !ROLES.contains(&segment)
            && (starts_a_name && is_in_names(segment) || holds_its_manifests && *index > 0)
    };
    if let Some(index) = (0..segments.len())
        .find(is_roots_own_folder)
        .filter(|_| segments.len() > 1)
    {
        segments.remove(index);
    }
    segments.join("/")
}

pub(super) fn names(model: &Model) -> HashMap<ClusterId, ClusterName> {
    let mut names: HashMap<ClusterId, ClusterName> = HashMap::default();
    for reconciler in &model.reconcilers {
        let id = &reconciler.cluster;
        if names.contains_key(id) {
            continue;
        }
        let mut declared = model.cluster_names.iter();
        let name = match names.get(&reconciler.declared_on) {
            // Destinations that git cannot name are one cluster for each outermost root.
            Some(declared_on) if is_unresolved(&id.0) => {
                let mut workloads = model.workloads.iter();
                let is_used =
                    workloads.any(|own| model[own.owner].cluster == reconciler.declared_on);
                let generated = |name: &str| match name {
                    _ if !is_used => name.to_owned(),
                    "." => "generated".to_owned(),
                    _ => format!("{name}-generated"),
                };
                ClusterName {
                    short: generated(&declared_on.short),
                    full: generated(&declared_on.full),
                }
            }
            _ => {
                let full = match reconciler.parent {
                    None => without_own_folder(model, reconciler),
                    Some(_) => id.0.to_string(),
                };
                let given = declared.find(|(server, _)| **server == full);
                let short = given.map_or(shortened(&full), |(_, name)| name).to_owned();
                ClusterName { short, full }
            }
        };
        names.insert(id.clone(), name);
    }
    let all: Vec<ClusterName> = names.values().cloned().collect();
    for name in names.values_mut() {
        let clashes = |other: &ClusterName| other.short == name.short && other.full != name.full;
        if all.iter().any(clashes) || name.short == EVERY_CLUSTER {
            name.short.clone_from(&name.full);
        }
    }
    names
}

impl Model<'_> {
    pub fn cluster_of(&self, workload: &Workload) -> &ClusterName {
        self.cluster_name(&self[workload.owner].cluster)
    }

    /// The words that say which cluster is meant. A repository with one needs none.
    pub fn on_cluster(&self, cluster: &ClusterId) -> String {
        match self.clusters_of(&self.workloads).len() {
            0 | 1 => String::new(),
            _ => format!(" on {}", self.cluster_name(cluster).short),
        }
    }

    /// The short names of the clusters that these workloads run on, each once.
    pub fn clusters_of<'a>(
        &self,
        workloads: impl IntoIterator<Item = &'a Workload>,
    ) -> Vec<String> {
        let names = workloads
            .into_iter()
            .map(|own| self.cluster_of(own).short.clone());
        std::collections::BTreeSet::from_iter(names)
            .into_iter()
            .collect()
    }

    /// The clusters that a word can mean: one by its name or path, or else all whose paths end in it.
    pub fn clusters_called(&self, wanted: &str) -> Vec<&ClusterName> {
        let wanted = wanted.trim_start_matches("./").trim_end_matches('/');
        let all = self
            .reconcilers
            .iter()
            .map(|own| (own, self.cluster_name(&own.cluster)));
        let called = |test: &dyn Fn(&Reconciler, &ClusterName) -> bool| {
            let found = all.clone().filter(|(own, name)| test(own, name));
            Vec::from_iter(std::collections::BTreeSet::from_iter(
                found.map(|(_, name)| name),
            ))
        };
        let exact = called(&|own, name| name.answers_to(wanted) || *own.cluster.0 == *wanted);
        if exact.is_empty() {
            called(&|_, name| name.ends_in(wanted))
        } else {
            exact
        }
    }

    /// Reads the values of `--cluster`. `None` means every cluster.
    pub fn chosen_clusters(&self, wanted: &[String]) -> Result<Option<Vec<&ClusterName>>> {
        let mut chosen = Vec::new();
        for word in wanted.iter().filter(|word| *word != EVERY_CLUSTER) {
            let (message, choices) = match &self.clusters_called(word)[..] {
                [only] => {
                    chosen.push(*only);
                    continue;
                }
                [] => (
                    format!("there is no cluster `{word}`"),
                    self.cluster_choices(),
                ),
                several => (
                    format!("`{word}` fits several clusters"),
                    several.iter().map(|name| name.short.clone()).collect(),
                ),
            };
            let help = format!("choose from {}", listing(&choices));
            return Err(Failure::unusable(message, help).choose("cluster", choices));
        }
        Ok((!wanted.is_empty() && chosen.len() == wanted.len()).then_some(chosen))
    }

    /// The clusters that have a workload, or all of them in a repository that has none yet.
    fn cluster_choices(&self) -> Vec<String> {
        let mut choices = self.clusters_of(&self.workloads);
        if choices.is_empty() {
            let all = self.reconcilers.iter();
            choices.extend(all.map(|own| self.cluster_name(&own.cluster).short.clone()));
            choices.sort();
            choices.dedup();
        }
        choices
    }
}

impl Model<'_> {
    pub fn cluster_name(&self, id: &ClusterId) -> &ClusterName {
        static NONE: ClusterName = ClusterName {
            short: String::new(),
            full: String::new(),
        };
        self.names_of_clusters
            .get_or_init(|| names(self))
            .get(id)
            .unwrap_or(&NONE)
    }
}

#[cfg(test)]
mod tests {
    use super::shortened;

    #[test]
    fn a_short_name_is_the_last_word_that_tells_clusters_apart() {
        for (full, short) in [
            ("kubernetes/clusters/production", "production"),
            ("clusters/staging/flux-system", "staging"),
            ("bootstrap/edge.yaml", "edge"),
            ("environments/values-live.yaml", "live"),
            ("fleet/north/values.yaml", "north"),
            ("kubernetes/flux/cluster", "cluster"),
            (
                "https://api.north.example.com:6443",
                "api.north.example.com",
            ),
            ("clusters/hub via fleet/east-kubeconfig", "east"),
        ] {
            assert_eq!(shortened(full), short);
        }
    }
}
