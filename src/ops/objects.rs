//! `scaffold objects`: what a folder builds to.

use super::outcome::Outcome;
use super::session::Session;
use super::workspace::Workspace;
use crate::engine::flux;
use crate::failure::{Failure, Result};
use crate::kube::{Builder, Fault, Gap};
use crate::repo::RepoPath;

pub fn run(session: &Session, path: &str) -> Result<Outcome> {
    let Workspace { snapshot, helm, .. } = Workspace::read(session)?;
    let folder = RepoPath::parse(path).filter(|folder| snapshot.is_folder(folder));
    let folder = folder.ok_or_else(|| {
        Failure::unusable(
            format!("{path} is not a folder of the repository"),
            "give a path from the repository's root",
        )
    })?;
    let build = flux::read_folder(&folder, &Builder::new(&snapshot, &helm)).build;
    let mut objects: Vec<_> = build.objects.iter().collect();
    objects.sort_by_key(|object| object.id());
    let row = |object: &crate::kube::Object| {
        let path = snapshot.path_of(object.node.at).to_string();
        serde_json::json!({ "apiVersion": object.api_version(), "kind": object.kind(), "namespace": object.namespace(), "name": object.name(), "path": path })
    };
    let charts = build.charts.iter().map(|chart| {
        Gap::new(
            format!("chart {}", chart.entry["name"].text()),
            "it is not rendered",
        )
    });
    let broken = build.problems.iter().find(|problem| {
        !matches!(
            problem.fault,
            Fault::OutOfBounds | Fault::Empty | Fault::RepeatedKey
        )
    });
    Ok(Outcome {
        objects: Some(objects.into_iter().map(row).collect()),
        skipped: build.gaps.iter().cloned().chain(charts).collect(),
        failure: broken.map(|problem| {
            Failure::refused(&problem.message, &problem.help).within(snapshot.path_of(problem.at))
        }),
        ..Outcome::default()
    })
}
