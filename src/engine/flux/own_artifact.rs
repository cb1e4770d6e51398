//! Where each neighbour has an ExternalArtifact to itself, a new workload needs one too.

use super::generated_artifact::definitions;
use crate::engine::generate::{Job, Writer};
use crate::failure::Result;
use crate::model::Reconciler;
use crate::repo::RepoPath;
use crate::yaml::Node;

/// Adds an artifact like that of `example` to its generator, and returns the new artifact's name.
/// `None` when the example's artifact is not one of its own folder.
pub fn add(
    job: &Job,
    writer: &mut Writer,
    example: &Reconciler,
    new_path: &str,
) -> Result<Option<Node>> {
    let link = &example.spec()["sourceRef"];
    let (Some(old), Some(new)) = (
        RepoPath::parse(example.spec()["path"].text()),
        RepoPath::parse(new_path),
    ) else {
        return Ok(None);
    };
    let Some((generator, artifact)) = definitions(job.model, link["name"].text()).next() else {
        return Ok(None);
    };
    let is_own = !old.is_root() && artifact["copy"].any_scalar(|text| text.contains(old.as_str()));
    if link["kind"].text() != "ExternalArtifact" || !is_own {
        return Ok(None);
    }
    let name = Node::string(&job.request.name);
    let mut entry = artifact.map_scalars(&mut |scalar| match scalar.quoting() {
        Some(quoting) if scalar.text().contains(old.as_str()) => {
            Node::scalar(&scalar.text().replace(old.as_str(), new.as_str()), quoting)
        }
        _ => scalar.clone(),
    });
    entry.set(&["name"], name.clone());
    let entry = entry.relocated(crate::yaml::Place::NOWHERE);
    let artifacts = &generator.spec()["artifacts"];
    if !artifacts
        .items()
        .iter()
        .any(|known| known["name"].same(&name))
    {
        let before = artifacts
            .items()
            .iter()
            .position(|known| known["name"].text() > name.text());
        let by_hand = format!(
            "add an artifact for {new} to the ArtifactGenerator {}",
            generator.name()
        );
        writer
            .draft
            .edit_at(artifacts, &by_hand, |editor, address| {
                editor.insert(address, before.unwrap_or(artifacts.items().len()), entry)
            })?;
    }
    Ok(Some(name))
}
