//! Changes a field for one cluster, where several read the file that has it.

use super::neighbours::{is_named, short_name};
use crate::failure::{Failure, Result};
use crate::kube::Object;
use crate::kube::kustomize::settings;
use crate::learn::Style;
use crate::model::{Model, Values, Workload};
use crate::plan::{Edit, Op, Order, Target};
use crate::repo::RepoPath;
use crate::yaml::{Comments, Node, Step, replaced};

/// Whether a workload under another root gets the file too.
pub fn is_shared(model: &Model, workload: &Workload, path: &RepoPath) -> bool {
    let Some(file) = model.snapshot.file_at(path) else {
        return false;
    };
    let name = short_name(model, workload);
    let mut others = model
        .workloads
        .iter()
        .filter(|other| other.root != workload.root);
    others.any(|other| {
        let mut layers = other.releases.iter().flat_map(|id| &model[*id].values);
        let is_twin_reader = is_named(model, other, &name)
            && (model[other.owner].reads(file.id) || model[other.root].reads(file.id));
        is_twin_reader || layers.any(|layer| matches!(layer, Values::File(own) if own == path))
    })
}

/// Sets the field in the cluster's own patch of the object, which is added if there is none.
pub fn patch(
    model: &Model,
    workload: &Workload,
    object: &Object,
    steps: &[Step],
    value: Node,
) -> Result<Vec<Edit>> {
    let snapshot = model.snapshot;
    let by_hand = format!(
        "patch {} {} for this cluster yourself, or let all clusters have the same",
        object.kind(),
        object.name()
    );
    let lists = object
        .listings()
        .filter_map(|entry| snapshot.file(entry.at.file));
    let list = lists
        .filter(|list| !is_shared(model, workload, &list.path))
        .last();
    // A patch of a custom kind replaces a list whole.
    let (Some(list), false) = (
        list,
        steps.iter().any(|step| matches!(step, Step::Index(_))),
    ) else {
        return Err(Failure::refused(
            format!(
                "{} is shared between clusters, and this one has no overlay that could differ",
                snapshot.path_of(object.node.at)
            ),
            by_hand,
        ));
    };
    let (folder, settings) = (list.path.parent(), settings(list));
    let entries = settings["patches"]
        .items()
        .iter()
        .map(|entry| &entry["path"])
        .chain(settings["patchesStrategicMerge"].items());
    let files = entries.filter_map(|entry| snapshot.file_at(&folder.join(entry.str()?)?));
    let mut documents = files
        .filter(|file| !is_shared(model, workload, &file.path))
        .flat_map(|file| file.documents());
    let is_its_patch = |patch: &&Node| {
        patch["kind"].text() == object.kind() && object.answers_to(patch["metadata"]["name"].text())
    };
    if let Some(patch) = documents.rfind(is_its_patch) {
        let at = Target::of(snapshot, patch).follow(steps);
        let op = if value.is_map() {
            Op::Merge(value, Comments::default())
        } else {
            Op::Overwrite(value)
        };
        return Ok(vec![at.edit(op, by_hand)]);
    }
    let name = object
        .identities()
        .last()
        .map_or(object.name(), |(name, _)| name);
    let mut patch = Node::map([
        ("apiVersion", Node::string(object.api_version())),
        ("kind", Node::string(object.kind())),
        ("metadata", Node::map([("name", Node::string(name))])),
    ]);
    patch.merge(&replaced(&Node::empty_map(), steps, value));
    let stem = if name.contains(&workload.name) {
        name
    } else {
        &format!("{}-{name}", workload.name)
    };
    let file = format!("{stem}-{}-patch.yaml", object.kind().to_lowercase());
    let mut target = Node::map([
        ("kind", Node::string(object.kind())),
        ("name", Node::string(name)),
    ]);
    // Two workloads may each have a claim called `data`.
    let is_namesake = |other: &&Object| other.kind() == object.kind() && other.answers_to(name);
    if let Some(namespace) = object.namespace()
        && model[workload.owner].objects().filter(is_namesake).count() > 1
    {
        target.set(&["namespace"], Node::string(namespace));
    }
    let entry = Node::map([("path", Node::string(&file)), ("target", target)]);
    Ok(vec![
        Edit::create(
            folder.child(&file),
            Style::default().print(&patch, None, false),
        ),
        Target::first_document(&list.path)
            .dig(&["patches"])
            .edit(Op::insert(entry, Order::Last), by_hand),
    ])
}
