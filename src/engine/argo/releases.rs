//! The charts of an Application, and whether it is a workload.

use super::helm_values;
use crate::engine::reading::Reading;
use crate::kube::{Origin, chart};
use crate::model::{
    Artifact, Carrier, Chart, ChartRepo, EngineKind, Form, Model, Reconciler, Release, Shape,
    Values, Workload,
};
use crate::repo::{RepoPath, Snapshot};
use crate::yaml::Node;

/// Returns what a wrapper chart passes on to one dependency, or `None` when its `condition` turns
/// it off.
fn dependency_values(
    dependency: &Node,
    folder: &RepoPath,
    layers: &[Values],
    snapshot: &Snapshot,
) -> Option<Vec<Values>> {
    let (mut given, is_all) = Values::read(layers, snapshot);
    let defaults = snapshot.file_at(&folder.child("values.yaml"));
    given.splice(0..0, defaults.map(|file| file.document().clone()));
    let merged = Values::merged(&given);
    let mut conditions = dependency["condition"].text().split(',');
    let switch = conditions.find_map(|path| {
        merged
            .dig(&path.trim().split('.').collect::<Vec<_>>())
            .bool()
    });
    if switch == Some(false) {
        return None;
    }
    let own = &merged[dependency["alias"]
        .str()
        .unwrap_or(dependency["name"].text())];
    let mut values = vec![Values::Inline(own.clone())];
    // An alias or a global changes what the chart renders, in a way that rendering it alone does not show.
    if !is_all || dependency.get("alias").is_some() || merged.get("global").is_some() {
        values.push(Values::Unknown);
    }
    Some(values)
}

pub fn releases(owner: &Reconciler, reading: Reading) -> Vec<Release> {
    let mut releases = Vec::new();
    for source in &owner.sources {
        let spec = &source.spec;
        let release = |holder: &Node, keys, chart| {
            let mut release = Release::new(
                owner.id,
                Carrier::Application,
                spec["helm"]["releaseName"].str().unwrap_or(&owner.name),
                holder,
                keys,
            );
            release.namespace = spec["helm"]["namespace"]
                .str()
                .map(str::to_owned)
                .or_else(|| owner.namespace.clone());
            release.values =
                helm_values::layers(spec, source.folder.as_ref(), &owner.declaration, reading);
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
            let snapshot = reading.model.snapshot;
            let is_remote = |dependency: &&Node| {
                ["http", "oci://"]
                    .iter()
                    .any(|scheme| dependency["repository"].text().starts_with(scheme))
            };
            for dependency in chart::dependencies(snapshot, folder)
                .iter()
                .filter(is_remote)
            {
                let mut wrapped = release(
                    dependency,
                    &["version"],
                    chart_in(&dependency["repository"], &dependency["name"]),
                );
                // A dependency that is turned off keeps its pin, and renders nothing that can be asked about.
                wrapped.values = dependency_values(dependency, folder, &wrapped.values, snapshot)
                    .unwrap_or(vec![Values::Unknown]);
                wrapped.carrier = Carrier::Wrapper;
                releases.push(wrapped);
            }
        }
    }
    releases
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
        || owner
            .sources
            .iter()
            .any(|source| source.build.hidden_children.is_some())
        || awaits_workloads()
}

pub fn workload(owner: &Reconciler, model: &Model) -> Option<Workload> {
    let releases = model.releases_of(owner.id);
    // A root's chart only carries its children. Argo CD's own chart is a workload as well.
    let has_own_chart = releases
        .iter()
        .any(|id| model[*id].chart_name != super::in_values::APPS_CHART);
    if !owner.is("Application") || !has_own_chart && is_root(owner, model) {
        return None;
    }
    let is_generated = matches!(owner.declaration.origin, Origin::Templated { .. });
    let shape = match owner.declaration.origin {
        Origin::Templated { .. } => Shape::Folder,
        Origin::Rendered => Shape::Rendered,
        _ => Shape::Declared,
    };
    let mut folder = None;
    let mut namespace = releases
        .first()
        .and_then(|release| model[*release].namespace.clone());
    if is_generated {
        folder = owner.folders().next().cloned();
        if namespace.is_none() {
            let of_objects = owner.objects().find_map(|object| object.namespace());
            namespace = of_objects.map(str::to_owned);
        }
    }
    Some(Workload {
        name: owner.name.clone(),
        engine: EngineKind::Argo,
        shape,
        root: owner.parent?,
        owner: owner.id,
        namespace: namespace.or_else(|| owner.namespace.clone()),
        path: folder.unwrap_or_else(|| model.snapshot.path_of(owner.declaration.node.at)),
        releases: releases.to_vec(),
        object: None,
    })
}
