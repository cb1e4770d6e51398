//! The charts of an Application, and whether it is a workload.

use super::application::{ValueFile, value_file};
use crate::engine::reading::Reading;
use crate::kube::Origin;
use crate::model::{
    Artifact, Chart, ChartRepo, EngineKind, Form, Model, Reconciler, Release, Shape, Source,
    Values, Workload, set_value,
};
use crate::yaml::Node;

fn values(source: &Source, owner: &Reconciler, reading: Reading) -> Vec<Values> {
    let helm = &source.spec["helm"];
    let mut layers = Vec::new();
    for entry in helm["valueFiles"].strings() {
        match value_file(entry, source, &owner.declaration, reading) {
            ValueFile::Here(path) => layers.push(Values::File(path)),
            _ if entry == "values.yaml" => {}
            _ => layers.push(Values::Unknown),
        }
    }
    match helm.get("valuesObject") {
        Some(inline) => layers.push(Values::Inline(inline.clone())),
        None => layers.extend(
            helm["values"]
                .embedded()
                .unwrap_or_default()
                .into_iter()
                .map(Values::Inline),
        ),
    }
    let mut parameters = Node::NULL;
    let understood = helm["parameters"].items().iter().all(|parameter| {
        !parameter["forceString"].is_true()
            && set_value(
                &mut parameters,
                parameter["name"].text(),
                parameter["value"].text(),
            )
            .is_ok()
    });
    layers.push(if understood && helm["fileParameters"].is_empty() {
        Values::Inline(parameters)
    } else {
        Values::Unknown
    });
    layers
}

pub fn releases(owner: &Reconciler, reading: Reading) -> Vec<Release> {
    let mut releases = Vec::new();
    for source in &owner.sources {
        let spec = &source.spec;
        let release = |holder: &Node, keys, chart| {
            let mut release = Release::new(
                owner.id,
                spec["helm"]["releaseName"].str().unwrap_or(&owner.name),
                holder,
                keys,
            );
            release.namespace = spec["helm"]["namespace"]
                .str()
                .map(str::to_owned)
                .or_else(|| owner.namespace.clone());
            release.values = values(source, owner, reading);
            release.set_chart(chart);
            release
        };
        let chart_in = |url: &Node, name: &Node| {
            Some(Chart {
                repo: ChartRepo::from_manifest(url.text()),
                name: name.text().into(),
            })
        };
        if spec["repoURL"].text().starts_with("oci://") {
            let native = release(
                spec,
                &["targetRevision"],
                Chart::from_oci_url(spec["repoURL"].text()),
            );
            releases.push(Release {
                artifact: Artifact::Native,
                pin_is_tag: true,
                ..native
            });
        } else if spec["chart"].str().is_some() {
            releases.push(release(
                spec,
                &["targetRevision"],
                chart_in(&spec["repoURL"], &spec["chart"]),
            ));
        } else if let (Form::LocalChart, Some(folder)) = (&source.form, &source.folder) {
            let document = |name| {
                reading
                    .model
                    .snapshot
                    .file_at(&folder.child(name))
                    .map(|file| file.document().clone())
                    .unwrap_or_default()
            };
            let manifest = document("Chart.yaml");
            let is_remote = |dependency: &&Node| {
                ["http", "oci://"]
                    .iter()
                    .any(|scheme| dependency["repository"].text().starts_with(scheme))
            };
            for dependency in manifest["dependencies"].items().iter().filter(is_remote) {
                let mut wrapped = release(
                    dependency,
                    &["version"],
                    chart_in(&dependency["repository"], &dependency["name"]),
                );
                let overridden = !spec["helm"].is_empty()
                    || dependency.get("alias").is_some()
                    || document("values.yaml").get("global").is_some();
                wrapped.values = vec![Values::Inline(
                    document("values.yaml")[dependency["name"].text()].clone(),
                )];
                wrapped.values.extend(overridden.then_some(Values::Unknown));
                releases.push(wrapped);
            }
        }
    }
    releases
}

/// Whether a local chart's templates declare Applications.
pub fn is_chart_root(owner: &Reconciler, model: &Model) -> bool {
    let charts = owner
        .sources
        .iter()
        .filter(|source| matches!(source.form, Form::LocalChart))
        .filter_map(|source| source.folder.as_ref());
    charts
        .flat_map(|folder| model.snapshot.files_under(&folder.child("templates")))
        .any(|file| file.text().contains("kind: Application"))
}

pub fn is_root(owner: &Reconciler, model: &Model) -> bool {
    // A root that has no workloads yet points into Argo CD's own namespace, and holds at most its gate.
    let awaits_workloads = || {
        owner.folders().next().is_some()
            && owner
                .sources
                .iter()
                .all(|source| source.build.gaps.is_empty())
            && owner.namespace.as_deref()
                == Some(owner.declaration.namespace().unwrap_or(super::NAMESPACE))
            && model.releases_of(owner.id).is_empty()
            && owner.objects().all(|object| {
                matches!(object.kind(), "Job" | "ServiceAccount" | "AppProject")
                    || object.group() == "rbac.authorization.k8s.io"
            })
    };
    !owner.children.is_empty()
        || owner.is("ApplicationSet")
        || is_chart_root(owner, model)
        || awaits_workloads()
}

pub fn workload(owner: &Reconciler, model: &Model) -> Option<Workload> {
    let releases = model.releases_of(owner.id);
    if !owner.is("Application") || releases.is_empty() && is_root(owner, model) {
        return None;
    }
    let is_generated = owner.declaration.origin != Origin::Manifest;
    let folder = owner.folders().next().filter(|_| is_generated).cloned();
    let namespace = releases
        .first()
        .and_then(|release| model[*release].namespace.clone());
    Some(Workload {
        name: owner.name.clone(),
        engine: EngineKind::Argo,
        shape: if is_generated {
            Shape::Folder
        } else {
            Shape::Declared
        },
        root: owner.parent?,
        owner: owner.id,
        namespace: namespace
            .or_else(|| {
                owner
                    .objects()
                    .find_map(|object| object.namespace())
                    .filter(|_| is_generated)
                    .map(str::to_owned)
            })
            .or_else(|| owner.namespace.clone()),
        path: folder.unwrap_or_else(|| model.snapshot.path_of(owner.declaration.node.at)),
        releases: releases.to_vec(),
    })
}
