//! An object whose likes stand away from their workloads' files, such as a Namespace or an AppProject.
//! Its file and the lists that lead there are copied together.

use super::Blueprint;
use super::examples::words::{holds, replaced};
use super::neighbour_objects::{NeighbourObject, NeighbourObjects};
use super::outputs::{FileTarget, Registration};
use crate::kube::kustomize::kustomization_in;
use crate::kube::{Object, Origin};
use crate::learn::{most, most_common};
use crate::model::{Applied, Form, Source};
use crate::repo::RepoPath;
use crate::yaml::Node;

/// The folders of the kustomizations that lead to the object, the nearest first.
pub fn lists_of(blueprint: &Blueprint, object: &Object) -> Vec<RepoPath> {
    let (snapshot, root) = (blueprint.model.snapshot, blueprint.root);
    let folders = object
        .listings()
        .map(|own| snapshot.path_of(own.at).parent());
    let mut folders = Vec::from_iter(folders);
    folders.reverse();
    folders.dedup();
    // A kustomization in a scanned root would hide all else that is there.
    folders.retain(|own| *own != root.folder() || !matches!(root.source.form, Form::Scan));
    folders
}

/// A folder that holds the neighbour's own files is renamed as they are. Below it, the object's name gives way to `name`.
fn renamed(
    blueprint: &Blueprint,
    theirs: &NeighbourObject,
    path: &RepoPath,
    name: &str,
) -> RepoPath {
    let Some(neighbour) = theirs.neighbour else {
        return path.clone();
    };
    let main = neighbour.main_object();
    let places = main
        .iter()
        .flat_map(|own| own.listings().map(|own| own.at).chain([own.node.at]));
    let files = places
        .map(|own| blueprint.model.snapshot.path_of(own))
        .chain([neighbour.workload.path.clone()]);
    let shared = files.map(|own| own.parent().common_ancestor(path));
    let shared = shared
        .max_by_key(|own| own.as_str().len())
        .unwrap_or_default();
    let (rest, old) = (path.below(&shared).unwrap_or_default(), theirs.built.name());
    match holds(rest, old) {
        true => neighbour
            .renaming
            .path(&shared)
            .child(&replaced(rest, old, name)),
        false => neighbour.renaming.path(path),
    }
}

/// The copy of one example's file and lists, if something would apply it.
fn copy(
    blueprint: &Blueprint,
    theirs: &NeighbourObject,
    name: &str,
) -> Option<(RepoPath, Vec<RepoPath>)> {
    let (model, ours) = (blueprint.model, |path: &RepoPath| {
        renamed(blueprint, theirs, path, name)
    });
    let path = ours(&blueprint.neighbours.path_of(&theirs.built));
    let their_lists = lists_of(blueprint, &theirs.built);
    let mut lists = Vec::from_iter(their_lists.iter().map(ours));
    // The outermost list is what a declaration names, so a new one would be applied by nothing.
    if let Some((top, their_top)) = lists.last_mut().zip(their_lists.last())
        && kustomization_in(model.snapshot, top).is_none()
        && blueprint.layout.is_none_or(|own| !own.writes(top))
    {
        let mut declared = model
            .reconcilers
            .iter()
            .filter(|own| own.is_controller() && own.declaration.origin == Origin::Manifest);
        if !path.is_within(top) {
            top.clone_from(their_top);
        } else if declared.any(|own| own.folders().any(|own| own == their_top)) {
            return None;
        }
    }
    Some((path, lists))
}

/// Where the object called `name` goes. The file of an example itself is joined only if several share it.
pub fn file_target(
    blueprint: &Blueprint,
    theirs: &NeighbourObjects,
    name: &str,
) -> Option<FileTarget> {
    let files = Vec::from_iter(
        theirs
            .all
            .iter()
            .map(|own| blueprint.neighbours.path_of(&own.built)),
    );
    let kind = theirs.all.first()?.built.kind();
    let users = |path: &RepoPath| {
        let file = blueprint
            .model
            .snapshot
            .file_at(path)
            .filter(|_| files.contains(path));
        let documents = file.iter().flat_map(|own| own.documents());
        let objects = Vec::from_iter(documents.filter(|own| own["kind"].text() == kind));
        // A file in the folder of one of them is that one's, whatever else it holds.
        let is_in_own_folder = |own: &&Node| own["metadata"]["name"].text() == path.parent().name();
        if objects.iter().any(is_in_own_folder) {
            1
        } else {
            objects.len()
        }
    };
    let copies = theirs
        .all
        .iter()
        .filter_map(|own| copy(blueprint, own, name));
    let (path, lists) = most_common(copies.filter(|own| users(&own.0) != 1))?;
    Some(FileTarget {
        may_join: users(&path) > 0,
        registration: Registration::Through(lists),
        path,
    })
}

/// The place of an object in a repository that keeps most of that kind in one folder, whatever their namespace.
/// Only the chosen clusters may read that folder.
pub fn central_file_target(blueprint: &Blueprint, kind: &str) -> Option<FileTarget> {
    let (model, name) = (blueprint.model, &*blueprint.request.name);
    let own_places = blueprint.own_places();
    let applied = model.applied().filter(|own| {
        own.kind() == kind
            && own.origin == Origin::Manifest
            && blueprint.is_on_cluster(own)
            && !own_places.contains(&own.node.at)
    });
    let all = Vec::from_iter(applied.map(|own| own.object));
    let path_of = |object: &Object| blueprint.neighbours.path_of(object);
    let namespace_of = |own: &'_ Object| {
        blueprint.written(own)["metadata"]["namespace"]
            .text()
            .to_owned()
    };
    let folder = most_common(all.iter().map(|own| path_of(own).parent()))?;
    let is_there = |own: &&Object| path_of(own).parent() == folder && !namespace_of(own).is_empty();
    let there = Vec::from_iter(all.iter().copied().filter(is_there));
    let first = there.first()?;
    let is_central = most(all.iter().map(is_there)) == Some(true)
        && there.iter().any(|own| namespace_of(own) != namespace_of(first))
        // The folder of an app that has several is that app's.
        && there.iter().any(|own| !holds(own.name(), folder.name()));
    let file_of = |own: &&Object| replaced(path_of(own).name(), own.name(), name);
    let is_shared = |file: &String| there.iter().filter(|own| file_of(own) == *file).count() > 1;
    let by_kind = || {
        format!(
            "{name}-{}.{}",
            kind.to_lowercase(),
            path_of(first).extension()
        )
    };
    let file = most_common(there.iter().map(file_of))
        .filter(is_shared)
        .unwrap_or_else(by_kind);
    let mut readers = model.applied().filter(|own| own.node.at == first.node.at);
    let is_for_us = |reader: Applied| {
        let cluster = model.cluster_name(&reader.owner.cluster);
        let leaves_it_out = |own: &Source| matches!(&own.form, Form::Directory(filter) if own.folder.as_ref() == Some(&folder) && !filter.admits(&file));
        blueprint
            .layout
            .map_or(cluster == blueprint.cluster, |own| {
                own.clusters.contains(cluster)
            })
            && !reader.owner.sources.iter().any(leaves_it_out)
    };
    (is_central && readers.all(is_for_us)).then(|| FileTarget {
        may_join: !holds(&file, name),
        path: folder.child(&file),
        registration: Registration::Through(lists_of(blueprint, first)),
    })
}
