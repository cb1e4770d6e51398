//! Finds the images that a workload runs, and where the tag of each is decided.

use crate::engine::argo::sources_of;
use crate::kube::kustomize::is_kustomization;
use crate::kube::{Object, Origin};
use crate::model::footprint::Footprints;
use crate::model::{Form, Image, Model, Values, Workload};
use crate::yaml::Node;

/// An image that a workload runs, and the node that decides its tag.
pub struct Pin {
    pub image: Image,
    /// This node has the whole reference, or the tag alone.
    pub node: Node,
    /// The digest, where it has a field of its own.
    pub digest: Option<Node>,
    /// The object with the pods, unless the tag is in Helm values.
    pub pods: Option<Object>,
}

fn pins_in_values(values: &Node, found: &mut Vec<Pin>) {
    let mut add = |text: &str, node: &Node, digest: Option<&Node>| {
        let mut image = Image::from_manifest(text);
        image.digest = digest.map(|digest| digest.text().into()).or(image.digest);
        found.push(Pin {
            image,
            node: node.clone(),
            digest: digest.cloned(),
            pods: None,
        });
    };
    let image = &values["image"];
    if image
        .str()
        .is_some_and(|text| Image::from_manifest(text).tag.is_some())
    {
        add(image.text(), image, None);
    } else if let Some(tag) = image["tag"].str() {
        let parts = [&image["registry"], &image["repository"]]
            .into_iter()
            .filter_map(Node::str);
        let repository = Some(parts.collect::<Vec<_>>().join("/")).filter(|text| !text.is_empty());
        // With no repository, the chart's own default applies.
        add(
            &format!("{}:{tag}", repository.as_deref().unwrap_or("image")),
            &image["tag"],
            image.get("digest").filter(|digest| !digest.is_empty()),
        );
    }
    for inner in values
        .items()
        .iter()
        .chain(values.entries().iter().map(|(_, value)| value))
    {
        pins_in_values(inner, found);
    }
}

pub fn pins<'a>(model: &'a Model, footprints: &Footprints<'a>, workload: &'a Workload) -> Vec<Pin> {
    let (snapshot, owner) = (model.snapshot, &model[workload.owner]);
    let mut found = Vec::new();
    for object in footprints
        .of(workload)
        .objects()
        .filter(|object| object.origin != Origin::Rendered)
    {
        let lists: Vec<_> = object
            .listings()
            .filter_map(|entry| snapshot.file(entry.at.file))
            .filter(|file| is_kustomization(&file.path))
            .collect();
        let Some((_, pod)) = object.pod() else {
            continue;
        };
        for node in pod["containers"]
            .items()
            .iter()
            .chain(pod["initContainers"].items())
            .map(|container| &container["image"])
            .filter(|node| node.str().is_some())
        {
            let image = Image::from_manifest(node.text());
            // The outermost override wins, and within a list the last.
            let of_argo = sources_of(owner.spec())
                .iter()
                .flat_map(|source| source.dig(&["kustomize", "images"]).items());
            let mut entries = of_argo.chain(owner.spec()["images"].items()).chain(
                lists
                    .iter()
                    .flat_map(|list| list.document()["images"].items().iter().rev()),
            );
            let entry = entries.find(|entry| match entry.str() {
                Some(text) => text.rsplit('=').next() == Some(node.text()),
                None => {
                    [&entry["name"], &entry["newName"]]
                        .iter()
                        .any(|name| name.text() == image.repository)
                        && entry.get("newTag").is_some()
                }
            });
            let (node, digest) = entry.map_or((node, None), |entry| {
                (entry.get("newTag").unwrap_or(entry), entry.get("digest"))
            });
            found.push(Pin {
                image,
                node: node.clone(),
                digest: digest.cloned(),
                pods: Some(object.clone()),
            });
        }
    }
    for release in workload.releases.iter().map(|id| &model[*id]) {
        pins_in_values(
            &Values::merged(&Values::read(&release.values, snapshot).0),
            &mut found,
        );
    }
    for source in owner
        .sources
        .iter()
        .filter(|source| matches!(source.form, Form::LocalChart))
    {
        let names =
            std::iter::once("values.yaml").chain(source.spec["helm"]["valueFiles"].strings());
        let files = names.filter_map(|name| snapshot.file_at(&source.folder.as_ref()?.join(name)?));
        let layers: Vec<Node> = files
            .map(|file| file.document())
            .chain([&source.spec["helm"]["valuesObject"]])
            .cloned()
            .collect();
        pins_in_values(&Values::merged(&layers), &mut found);
    }
    // A wrapper chart's values hold those of its dependencies.
    let mut seen = foldhash::HashSet::default();
    found.retain(|pin| pin.pods.is_some() || seen.insert(pin.node.at));
    found
}
