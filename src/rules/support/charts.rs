//! Finds the charts that share a namespace with an object.

use foldhash::HashMap;

use crate::kube::Object;
use crate::model::{Applied, ClusterId, Model, ReleaseId};
use crate::rules::Context;

/// This lists the releases that install into each namespace of each cluster.
pub struct ReleasesByNamespace<'a>(HashMap<(&'a ClusterId, &'a str), Vec<ReleaseId>>);

impl<'a> ReleasesByNamespace<'a> {
    pub fn new(model: &'a Model) -> Self {
        let mut index: HashMap<_, Vec<ReleaseId>> = HashMap::default();
        for (id, release) in model.releases.iter().enumerate() {
            index
                .entry((
                    &model[release.owner].cluster,
                    release.namespace.as_deref().unwrap_or_default(),
                ))
                .or_default()
                .push(ReleaseId(id));
        }
        Self(index)
    }

    pub fn at(&self, cluster: &'a ClusterId, namespace: &'a str) -> &[ReleaseId] {
        self.0.get(&(cluster, namespace)).map_or(&[], Vec::as_slice)
    }
}

/// The surroundings are what shares a namespace with an overlay's object.
pub struct Surroundings<'a> {
    /// These objects come from the charts in that namespace, and from the repository.
    pub objects: &'a [&'a Object],
    /// This is true if every chart that the object's owner has in that namespace was rendered.
    pub is_complete: bool,
}

/// Visits each object of that kind whose owner also has a rendered chart in its namespace.
pub fn each_with_charts(
    Context { model, online, .. }: &Context,
    kind: &str,
    mut visit: impl FnMut(&Applied, Surroundings),
) {
    if online
        .inspections
        .values()
        .all(|inspection| inspection.objects().is_none())
    {
        return;
    }
    let releases = ReleasesByNamespace::new(model);
    let mut by_namespace: HashMap<(&ClusterId, &str), Vec<Applied>> = HashMap::default();
    model.applied().for_each(|applied| {
        by_namespace
            .entry((&applied.owner.cluster, model.id(&applied).namespace))
            .or_default()
            .push(applied)
    });
    for ((cluster, namespace), written) in &by_namespace {
        let rendered = releases
            .at(cluster, namespace)
            .iter()
            .filter_map(|release| online.rendered(*release));
        let objects: Vec<&Object> = rendered
            .flatten()
            .chain(written.iter().map(|applied| applied.object))
            .collect();
        for applied in written.iter().filter(|applied| applied.kind() == kind) {
            let own = model
                .releases_of(applied.owner.id)
                .iter()
                .filter(|release| model[**release].namespace.as_deref() == Some(namespace));
            let states: Vec<bool> = own
                .map(|release| online.rendered(*release).is_some())
                .collect();
            if states.contains(&true) {
                visit(
                    applied,
                    Surroundings {
                        objects: &objects,
                        is_complete: !states.contains(&false),
                    },
                );
            }
        }
    }
}
