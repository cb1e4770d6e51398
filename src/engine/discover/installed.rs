//! Roots that someone installs with Helm: a chart that declares workloads, or values for Argo CD's own charts.

use std::sync::Arc;

use super::cluster_of;
use super::survey::{Candidate, Declaration, probe};
use crate::engine::argo::{self, in_values, outside};
use crate::engine::catalog::Catalog;
use crate::engine::reading::Reading;
use crate::kube::chart::{declares_workloads, dependencies};
use crate::kube::{Fault, HiddenChildren};
use crate::model::{EngineKind, Guess, OutsideRoot, Reconciler, Role, add_to_config};
use crate::repo::{RepoPath, Snapshot};
use crate::yaml::Place;

fn is_root_chart(snapshot: &Snapshot, folder: &RepoPath) -> bool {
    let values = snapshot
        .file_at(&folder.child("values.yaml"))
        .map(|file| file.document());
    let declares_in_values = |dependency: &crate::yaml::Node| {
        let key = dependency["alias"]
            .str()
            .unwrap_or(dependency["name"].text());
        in_values::is_known_chart(dependency["name"].text())
            && values.is_some_and(|values| in_values::look_like_declarations(&values[key]))
    };
    dependencies(snapshot, folder)
        .iter()
        .any(declares_in_values)
        || snapshot
            .files_under(&folder.child("templates"))
            .iter()
            .any(|file| declares_workloads(file.text()))
}

/// Makes up an Application for each such chart or values file. Those that a real one reaches turn
/// out not to be tops.
pub fn declarations(snapshot: &Snapshot, catalog: &Catalog) -> Vec<Declaration> {
    let mut installers = Vec::new();
    for folder in catalog.chart_folders() {
        if let Some(manifest) = snapshot.file_at(&folder.child("Chart.yaml"))
            && catalog.counts(&manifest.path)
            && is_root_chart(snapshot, folder)
        {
            installers.push(outside::chart_installer(
                folder,
                &[],
                Place::top_of(manifest.id),
            ));
        }
    }
    for file in snapshot.files().filter(|file| file.path.is_yaml()) {
        let values = file.document();
        if values.get("kind").is_none()
            && values.get("resources").is_none()
            && in_values::look_like_declarations(values)
            && catalog.counts(&file.path)
            && !catalog.is_in_chart(&file.path)
        {
            installers.push(outside::values_installer(values, Place::top_of(file.id)));
        }
    }
    let declaration = |object| Declaration {
        engine: EngineKind::Argo,
        role: Role::ByHand,
        object,
        parked_in: None,
    };
    installers.into_iter().map(declaration).collect()
}

/// Returns the reconciler that stands for whoever runs `helm install`.
pub fn container(top: &Candidate, reading: Reading) -> Reconciler {
    let installer = probe(reading, top.engine, &top.object);
    let is_flux = installer
        .objects()
        .any(|object| object.group().ends_with(".fluxcd.io"))
        && installer
            .objects()
            .all(|object| object.group() != argo::GROUP);
    let engine = if is_flux {
        EngineKind::Flux
    } else {
        EngineKind::Argo
    };
    let place = top.folder.as_ref().unwrap_or(&top.path);
    let mut container = super::empty_container(
        engine,
        Role::ByHand,
        place,
        &cluster_of(place),
        top.object.node.at,
    );
    container.sources = installer.sources;
    if let Some(first) = container.sources.first_mut() {
        Arc::make_mut(&mut first.build).files.push(top.file());
    }
    if let Some(folder) = &top.folder {
        allow_for_other_values(&mut container, folder, top, reading.model.snapshot);
    }
    container
}

/// Whether a template prints a value that the chart's defaults leave blank, for the installer to fill in.
fn leaves_blanks(snapshot: &Snapshot, folder: &RepoPath) -> bool {
    let Some(values) = snapshot.file_at(&folder.child("values.yaml")) else {
        return false;
    };
    let templates = snapshot.files_under(&folder.child("templates"));
    let entries = values.document().entries().iter();
    let mut blanks = entries
        .filter(|(_, value)| value.is_null() || value.is_scalar() && value.text().is_empty());
    blanks.any(|(key, _)| {
        let printed = format!("{{{{ .Values.{} }}}}", key.text());
        templates.iter().any(|file| file.text().contains(&printed))
    })
}

/// Notes that the real install may have other values, since the chart was rendered with its
/// defaults.
fn allow_for_other_values(
    container: &mut Reconciler,
    folder: &RepoPath,
    top: &Candidate,
    snapshot: &Snapshot,
) {
    let is_other_values = |path: &&RepoPath| {
        path.is_yaml() && path.name().contains("values") && path.name() != "values.yaml"
    };
    let others: Vec<RepoPath> = snapshot
        .children(folder)
        .iter()
        .filter(is_other_values)
        .cloned()
        .collect();
    let root = |values: Vec<RepoPath>| OutsideRoot {
        engine: Some(container.engine),
        values,
        ..OutsideRoot::at(folder.clone())
    };
    let mut roots: Vec<String> = others
        .iter()
        .map(|file| root(vec![file.clone()]).as_config())
        .collect();
    if roots.is_empty() {
        roots.push(root(vec![folder.child("values.yaml")]).as_config());
    }
    let lines = roots.join("\n");
    let is_self_managed = top
        .reaches
        .iter()
        .filter(|file| **file == top.file())
        .count()
        > 1;
    let has_workloads = container.objects().any(|object| {
        crate::engine::ENGINES
            .iter()
            .any(|engine| engine.declares(object) || engine.is_release(object))
    });
    let expects_other_values = !others.is_empty() || leaves_blanks(snapshot, folder);
    let Some(source) = container.sources.first_mut() else {
        return;
    };
    let build = Arc::make_mut(&mut source.build);
    if !has_workloads && build.hidden_children.is_none() {
        build
            .problems
            .retain(|problem| problem.fault != Fault::Render);
        build.hidden_children = Some(HiddenChildren {
            why: "the chart renders no workloads with its default values".into(),
            help: add_to_config("to name the values that it is installed with", &lines),
            is_mendable: true,
        });
    } else if has_workloads && expects_other_values && !is_self_managed {
        let condition = format!(
            "the chart in {folder} was rendered with its default values. To name the real ones"
        );
        container.guess = Some(Arc::new(Guess {
            help: add_to_config(&condition, &lines),
        }));
        build.gaps.extend(
            others
                .iter()
                .map(|file| crate::kube::Gap::new(file.as_str(), "no root names this values file")),
        );
    }
}
