//! What a new claim takes from the neighbours': its class, and the volume that is made for it by hand.

use crate::failure::Result;
use crate::flag::Flag;
use crate::generate::neighbour_objects::{NeighbourObject, NeighbourObjects};
use crate::generate::outputs::Outputs;
use crate::generate::writing_context::WritingContext;
use crate::learn;
use crate::template::Rendered;
use crate::yaml::Node;

/// These say where a volume's data is. Without one it cannot be used.
const NOT_A_SOURCE: [&str; 8] = [
    "accessModes",
    "capacity",
    "claimRef",
    "mountOptions",
    "nodeAffinity",
    "persistentVolumeReclaimPolicy",
    "storageClassName",
    "volumeMode",
];

fn class_of(neighbour_object: &NeighbourObject) -> Option<String> {
    neighbour_object.built.spec()["storageClassName"]
        .str()
        .map(str::to_owned)
}

/// The class cannot be changed later, so a bare majority does not choose it.
pub fn settle_class(
    writing: &WritingContext,
    theirs: &NeighbourObjects,
    claim: &Node,
    out: &mut Outputs,
) -> Result<()> {
    if writing.blueprint.request.answers.has(Flag::StorageClass) {
        return Ok(());
    }
    theirs.refuse_split(
        "the neighbours' PVCs have several storage classes",
        Flag::StorageClass,
        class_of,
    )?;
    if let Some(class) = claim["spec"]["storageClassName"].str() {
        out.notes.push(format!("the PVC has the storage class {class}, as its neighbours' do; --storage-class chooses another"));
    }
    Ok(())
}

/// Where most claims bind a volume that git has, the new one gets such a volume too.
pub fn add_volume(
    writing: &WritingContext,
    theirs: &NeighbourObjects,
    rendered: &mut Rendered,
    out: &mut Outputs,
) {
    let (blueprint, name) = (writing.blueprint, &writing.blueprint.request.name);
    let volume_of = |own: &NeighbourObject| {
        let volume = blueprint.find(
            "PersistentVolume",
            "",
            own.built.spec()["volumeName"].str()?,
        )?;
        Some(learn::without_identity(blueprint.written(volume.object)))
    };
    let Some(claim) = rendered.documents.first_mut() else {
        return;
    };
    let is_static = |own: &NeighbourObject| {
        volume_of(own).is_some()
            && own.built.spec()["storageClassName"].text()
                == claim["spec"]["storageClassName"].text()
    };
    if !theirs.most(is_static) {
        return;
    }
    let volume_or_none = |own: &NeighbourObject| volume_of(own).unwrap_or_default();
    let mut volume = match &theirs.all[..] {
        [only] => only
            .holes
            .translate_tree(&volume_or_none(only), blueprint.holes()),
        _ => theirs.shared(volume_or_none),
    };
    let sources = || {
        volume["spec"]
            .entries()
            .iter()
            .filter(|(key, _)| !NOT_A_SOURCE.contains(&key.text()))
    };
    // An address that our name is not part of would be a neighbour's data.
    let is_named_after_workload =
        sources().any(|(_, source)| source.any_scalar(|text| text.contains(&**name)));
    // Our name may be in one neighbour's address by chance.
    let is_unchanged = |only: &NeighbourObject| {
        let original = volume_or_none(only);
        sources().all(|(key, source)| source.same(&original["spec"][key.text()]))
    };
    let is_theirs = matches!(&theirs.all[..], [only] if is_unchanged(only));
    if !is_named_after_workload || is_theirs || !theirs.show_conventions() {
        return out.todo.push("the neighbours' PVCs each bind a PersistentVolume that is made by hand: add one, or the PVC stays Pending".into());
    }
    let volume_name = volume["metadata"]["name"]
        .str()
        .filter(|own| own.contains(&**name))
        .unwrap_or(name)
        .to_owned();
    volume.set(&["metadata", "name"], Node::string(&volume_name));
    volume.set(
        &["metadata", "annotations"],
        claim["metadata"]["annotations"].clone(),
    );
    volume.set(
        &["spec", "capacity"],
        claim.dig(&["spec", "resources", "requests"]).clone(),
    );
    volume.set(
        &["spec", "accessModes"],
        claim["spec"]["accessModes"].clone(),
    );
    volume.remove(&["spec", "claimRef"]);
    claim.set(&["spec", "volumeName"], Node::string(&volume_name));
    out.todo.push(format!("the PersistentVolume {volume_name} is like the neighbours': make sure that its storage exists"));
    rendered.documents.insert(0, volume);
}
