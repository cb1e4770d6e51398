//! Finds the images that a workload runs, and where the tag of each is decided.

use crate::engine::argo::sources_of;
use crate::kube::kustomize::is_kustomization;
use crate::kube::{Object, Origin};
use crate::model::footprint::Footprints;
use crate::model::{Image, Model, Values, Workload};
use crate::yaml::{Node, Place, Step};

/// An image that a workload runs, and the node that decides its tag.
pub struct Pin {
    pub image: Image,
    /// This node has the whole reference, or the tag alone.
    pub node: Node,
    /// The digest, where it has a field of its own.
    pub digest: Option<Node>,
    /// The object with the pods, unless the tag is in Helm values.
    pub pods: Option<Object>,
    pub in_values: Option<InValues>,
}

/// Says which Helm values hold a pin.
#[derive(Clone, Default)]
pub struct InValues {
    /// The chart, if the workload has several.
    pub chart: Option<String>,
    /// The way to the value.
    pub steps: Vec<Step>,
}

impl InValues {
    fn below(&self, step: Step) -> Self {
        let mut deeper = self.clone();
        deeper.steps.push(step);
        deeper
    }
}

fn pin_in(image: &Node) -> Option<Pin> {
    let pin = |image: Image, node: &Node, digest: Option<&Node>| Pin {
        image,
        node: node.clone(),
        digest: digest.cloned(),
        pods: None,
        in_values: None,
    };
    if let Some(text) = image.str() {
        let whole = Image::from_manifest(text);
        return whole.tag.is_some().then(|| pin(whole, image, None));
    }
    let tag = image["tag"].str()?;
    let parts = [&image["registry"], &image["repository"]];
    let mut repository = parts
        .into_iter()
        .filter_map(Node::str)
        .collect::<Vec<_>>()
        .join("/");
    // With no repository, the chart's own default applies.
    if repository.is_empty() {
        repository = "image".into();
    }
    let mut found = Image::from_manifest(&format!("{repository}:{tag}"));
    let digest = image.get("digest").filter(|digest| !digest.is_empty());
    found.digest = digest.map(|digest| digest.text().into()).or(found.digest);
    Some(pin(found, &image["tag"], digest))
}

/// `place` is `None` for values that `set` cannot address.
fn pins_in_values(values: &Node, place: Option<InValues>, found: &mut Vec<Pin>) {
    let below = |step: Step| place.as_ref().map(|place| place.below(step));
    if let Some(mut pin) = pin_in(&values["image"]) {
        pin.in_values = below(Step::Key("image".into()));
        if values["image"].is_map() {
            pin.in_values = pin
                .in_values
                .map(|place| place.below(Step::Key("tag".into())));
        }
        found.push(pin);
    }
    for (index, item) in values.items().iter().enumerate() {
        pins_in_values(item, below(Step::Index(index)), found);
    }
    for (key, value) in values.entries() {
        pins_in_values(value, below(Step::Key(key.text().into())), found);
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
                        && (entry.get("newTag").is_some() || entry.get("digest").is_some())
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
                in_values: None,
            });
        }
    }
    let merged = |layers: &[Values]| Values::merged(&Values::read(layers, snapshot).0);
    for release in workload.releases.iter().map(|id| &model[*id]) {
        let chart = (workload.releases.len() > 1).then(|| release.chart_name.clone());
        let place = InValues {
            chart,
            steps: Vec::new(),
        };
        pins_in_values(&merged(&release.values), Some(place), &mut found);
    }
    for source in &owner.sources {
        let mut values = merged(&source.values_with_defaults());
        // A wrapper chart's values hold those of its dependencies.
        for release in workload.releases.iter().map(|id| &model[*id]) {
            values.remove(&[release.spec["alias"].str().unwrap_or(&release.chart_name)]);
        }
        pins_in_values(
            &values,
            workload.releases.is_empty().then(InValues::default),
            &mut found,
        );
    }
    // An alias repeats its anchor's pin.
    let mut seen = foldhash::HashSet::default();
    found.retain(|pin| {
        pin.pods.is_some() || pin.node.at == Place::NOWHERE || seen.insert(pin.node.at)
    });
    found
}
