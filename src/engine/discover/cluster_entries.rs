//! How each outermost reconciler gets onto its cluster.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashSet;
use itertools::Itertools;

use super::containers::{cluster_of, container};
use super::survey::Candidate;
use super::{grouping, installed};
use crate::engine::both::{engine_declaring, expand};
use crate::engine::flux;
use crate::engine::reading::Reading;
use crate::kube::kustomize::kustomization_in;
use crate::kube::{Build, Object, Origin, envsubst};
use crate::model::{Existence, Form, Model, Reconciler, Source};
use crate::repo::RepoPath;
use crate::yaml::{FileId, Node};

pub struct ClusterEntry<'a> {
    pub reconciler: Reconciler,
    /// The outermost roots that it leads to.
    pub members: Vec<&'a Candidate>,
    /// See `Cluster::closed`.
    pub closed: bool,
}

/// Returns the folder that an outermost root shares with the other outermost roots: its own, or the one above if each has
/// a folder to itself.
fn shared_folder(outermost: &Candidate, folder: RepoPath) -> RepoPath {
    let is_named_after_it = !outermost.leads_others
        && !folder.is_root()
        && outermost.object.name().contains(folder.name());
    if is_named_after_it {
        folder.parent()
    } else {
        folder
    }
}

/// The folders whose kustomizations someone applies. One in the app's own folder is no second cluster,
/// if another list takes the file past it.
fn applied_lists(outermost: &Candidate) -> Vec<RepoPath> {
    let (mut folders, own) = (outermost.listing_folders.clone(), outermost.path.parent());
    if folders.len() > 1 && shared_folder(outermost, own.clone()) != own {
        folders.retain(|folder| *folder != own);
    }
    folders
}

/// Groups the outermost roots of one folder by cluster. Two roots are for two clusters when they share a name
/// or declare the same children.
fn split_by_cluster<'a>(outermost_roots: &[&'a Candidate]) -> Vec<Vec<&'a Candidate>> {
    let mut groups: Vec<(HashSet<&str>, Vec<&Candidate>)> = Vec::new();
    for outermost in outermost_roots {
        let own_name = outermost.leads_others.then(|| outermost.object.name());
        let names = || {
            outermost
                .child_names
                .iter()
                .map(String::as_str)
                .chain(own_name)
        };
        let counterpart_folder = |other: &&Candidate| {
            other.folder != outermost.folder
                || other.object.name() == outermost.object.name()
                || other.is_chart
        };
        let clashes = |(taken, members): &(HashSet<&str>, Vec<&Candidate>)| {
            names().filter(|name| taken.contains(name)).count() * 2
                >= outermost.child_names.len().max(1)
                && members.iter().any(counterpart_folder)
        };
        let index = groups
            .iter()
            .position(|group| !clashes(group))
            .unwrap_or(groups.len());
        groups.resize_with(groups.len().max(index + 1), Default::default);
        groups[index].0.extend(names());
        groups[index].1.push(outermost);
    }
    groups.into_iter().map(|(_, members)| members).collect()
}

/// Maps each folder of outermost roots that is only a part of a cluster to that cluster's folder.
pub fn wholes(outermost_roots: &[&Candidate]) -> BTreeMap<RepoPath, RepoPath> {
    let mut folders = grouping::Folders::new();
    for outermost in outermost_roots
        .iter()
        .filter(|outermost| outermost.existence == Existence::Declared)
    {
        let own = outermost
            .listing_folders
            .is_empty()
            .then(|| shared_folder(outermost, outermost.path.parent()));
        for folder in outermost.listing_folders.iter().cloned().chain(own) {
            let contents = folders.entry(folder).or_default();
            let destination = outermost
                .object
                .spec()
                .dig(&["template", "spec", "destination"]);
            let is_for_any = ["server", "name"]
                .iter()
                .any(|key| envsubst::is_unresolved(destination[*key].text()));
            contents.is_rootless =
                is_for_any && (contents.is_rootless || contents.names.is_empty());
            contents.names.extend(
                outermost
                    .child_names
                    .iter()
                    .map(String::as_str)
                    .filter(|name| !envsubst::is_unresolved(name))
                    .chain([outermost.object.name()]),
            );
            contents.awaited.extend(
                outermost.object.spec()["dependsOn"]
                    .items()
                    .iter()
                    .filter_map(|own| own["name"].str()),
            );
        }
    }
    grouping::wholes(&folders)
}

/// Builds the folder whose kustomization lists these roots. If another root applies it, only they are taken from it.
fn listed_source(
    reading: Reading,
    folder: &RepoPath,
    members: &[&Candidate],
    applied: &HashSet<FileId>,
) -> Source {
    let mut build = reading.builder.kustomize_with(folder, &Node::NULL);
    if kustomization_in(reading.model.snapshot, folder)
        .is_some_and(|file| applied.contains(&file.id))
    {
        let is_member = |object: &&Object| {
            members
                .iter()
                .any(|outermost| outermost.object.node.at == object.node.at)
        };
        build = Arc::new(Build {
            objects: build.objects.iter().filter(is_member).cloned().collect(),
            files: members.iter().map(|own| own.file()).collect(),
            ..Build::default()
        });
    }
    Source::new(&Node::NULL, Some(folder.clone()), Form::Kustomize, build)
}

pub fn cluster_entries<'a>(
    reading: Reading,
    outermost_roots: &[&'a Candidate],
    applied: &HashSet<FileId>,
    wholes: &BTreeMap<RepoPath, RepoPath>,
) -> Vec<ClusterEntry<'a>> {
    let mut cluster_entries = Vec::new();
    // By folder, and whether a kustomization there lists them.
    let mut groups: BTreeMap<(RepoPath, bool), Vec<&Candidate>> = BTreeMap::new();
    for outermost in outermost_roots {
        let listing_folders = applied_lists(outermost);
        if outermost.existence == Existence::Implied {
            let root = Reconciler::new(
                outermost.engine,
                outermost.object.clone(),
                &cluster_of(&outermost.folder.clone().unwrap_or_default()),
            );
            let reconciler = expand(
                Reconciler {
                    existence: Existence::Implied,
                    ..root
                },
                reading,
            );
            cluster_entries.push(ClusterEntry {
                reconciler,
                members: vec![outermost],
                closed: true,
            });
        } else if outermost.existence == Existence::ByHand {
            cluster_entries.push(ClusterEntry {
                reconciler: installed::container(outermost, reading),
                members: vec![outermost],
                closed: false,
            });
        } else if listing_folders.is_empty() {
            groups
                .entry((shared_folder(outermost, outermost.path.parent()), false))
                .or_default()
                .push(outermost);
        } else {
            listing_folders
                .into_iter()
                .for_each(|folder| groups.entry((folder, true)).or_default().push(outermost));
        }
    }
    for ((folder, is_listed), members) in groups {
        let clusters = if is_listed {
            vec![members]
        } else {
            split_by_cluster(&members)
        };
        let is_one_cluster = clusters.len() == 1;
        for members in clusters {
            let Some(first) = members.first() else {
                continue;
            };
            let managed = members
                .iter()
                .filter(|outermost| outermost.leads_others)
                .find_map(|outermost| outermost.managed_folder());
            // `flux bootstrap` writes into the cluster's folder, wherever the root is pointed later.
            let bootstrapped = (folder.name() == flux::NAMESPACE
                && first.object.name() == flux::NAMESPACE)
                .then(|| folder.parent());
            let managed = managed.or(bootstrapped.as_ref().filter(|own| !own.is_root()));
            let listed_alone = if is_listed && members.len() == 1 {
                shared_folder(first, folder.clone())
            } else {
                folder.clone()
            };
            let cluster = cluster_of(managed.unwrap_or(if is_one_cluster {
                wholes.get(&folder).unwrap_or(&listed_alone)
            } else {
                &first.path
            }));
            // An Application that applies its own manifest to a cluster lives on that cluster.
            let cluster = members
                .iter()
                .find_map(|outermost| outermost.own_cluster.clone())
                .unwrap_or(cluster);
            let source = if is_listed {
                listed_source(reading, &folder, &members, applied)
            } else {
                Source::new(
                    &Node::NULL,
                    Some(folder.clone()),
                    Form::Loose,
                    loose_build(reading.model, &members, applied),
                )
            };
            cluster_entries.push(ClusterEntry {
                reconciler: container(first.engine, Existence::ByHand, &cluster, source),
                closed: managed.is_some(),
                members: members.clone(),
            });
        }
    }
    cluster_entries
}

/// Builds the outermost roots, and what stands beside them to support them. Other files there may be anything,
/// so they are left out.
fn loose_build(model: &Model, outermost_roots: &[&Candidate], applied: &HashSet<FileId>) -> Build {
    let supports = |object: &Object| {
        matches!(
            object.kind(),
            "AppProject" | "ConfigMap" | "Namespace" | "ArtifactGenerator"
        ) || object.group() == "source.toolkit.fluxcd.io"
    };
    let own_files: HashSet<FileId> = outermost_roots
        .iter()
        .map(|outermost| outermost.file())
        .collect();
    let folders: Vec<RepoPath> = outermost_roots
        .iter()
        .map(|outermost| outermost.path.parent())
        .sorted()
        .dedup()
        .collect();
    let mut build = Build {
        objects: outermost_roots
            .iter()
            .map(|outermost| outermost.object.clone())
            .collect(),
        ..Build::default()
    };
    for file in folders
        .iter()
        .flat_map(|folder| model.snapshot.children(folder))
        .filter_map(|child| model.snapshot.file_at(child))
    {
        let declares_a_root = own_files.contains(&file.id);
        if declares_a_root {
            build.read_leniently(file);
        }
        if file.path.is_yaml() && !applied.contains(&file.id) {
            let objects = file
                .documents()
                .iter()
                .map(|document| Object::new(document.clone(), Origin::Manifest));
            let is_plain = |object: &Object| {
                !object.name().is_empty() && !object.node.any_scalar(envsubst::is_unresolved)
            };
            let others =
                objects.filter(|object| engine_declaring(object).is_none() && is_plain(object));
            build
                .objects
                .extend(others.filter(|object| declares_a_root || supports(object)));
        }
    }
    build
}
