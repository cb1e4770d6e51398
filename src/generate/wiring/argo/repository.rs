//! How an Application names a folder of this repository.

use crate::engine::THIS_REPOSITORY;
use crate::failure::{Failure, Result};

use crate::generate::neighbours::Neighbour;
use crate::generate::nodes::{fields, filled, text};
use crate::generate::{Blueprint, GitUrl};
use crate::learn::most_common;
use crate::model::Form;
use crate::repo::RepoPath;
use crate::yaml::{Node, Place};

/// Returns `repoURL` and `targetRevision` for a source in this repository.
pub fn git_source(blueprint: &Blueprint) -> Result<Node> {
    let neighbours = blueprint.neighbours;
    let own_source = |neighbour: &Neighbour| {
        let has_values_here = neighbour
            .release
            .is_some_and(|release| release.values.last_file().is_some());
        let sources = neighbour.owner.sources.iter();
        sources
            .filter(|source| {
                source.folder.is_some() || has_values_here && source.spec.get("ref").is_some()
            })
            .map(|source| source.spec.clone())
            .next()
    };
    let from_root = match blueprint.root.source.form {
        Form::Generated(_) => None,
        _ => Some(&blueprint.root.source.spec),
    };
    let usual = |key: &str| {
        let of = |neighbour: &Neighbour| filled(&own_source(neighbour)?[key]);
        let all = Vec::from_iter(neighbours.all.iter().filter_map(of));
        let text = most_common(all.iter().map(Node::text));
        let usual = all.iter().find(|own| Some(own.text()) == text).cloned();
        (neighbours.like().and_then(of).or(usual))
            .map(|own| own.relocated(Place::NOWHERE))
            .or_else(|| filled(&from_root?[key]))
    };
    // A root that is declared outside git has only a stand-in for its URL.
    let in_manifests = || {
        usual("repoURL")
            .filter(|url| url.text() != THIS_REPOSITORY)
            .or_else(|| blueprint.model.git_url.as_ref().and_then(text))
    };
    let url = match blueprint.git_url {
        GitUrl::Given(url) => text(url),
        GitUrl::Remote(url) => in_manifests().or_else(|| text(url)),
        GitUrl::Unknown => in_manifests(),
    };
    let url = url.ok_or_else(|| {
        Failure::unusable(
            "the URL that the cluster pulls this repository from is not known",
            "give --git-url URL",
        )
    })?;
    if crate::url_credentials::is_in(url.text()) {
        return Err(Failure::unusable(
            "the URL that the other Applications pull from holds a login, and scaffold does not copy a credential",
            "move the login into a repository Secret of Argo CD, and give the plain URL with --git-url",
        ));
    }
    let revision = usual("targetRevision").or_else(|| {
        blueprint
            .model
            .git_revision
            .as_ref()
            .filter(|revision| !revision.is_empty())
            .and_then(text)
    });
    Ok(fields([
        ("repoURL", Some(url)),
        ("targetRevision", revision.or(text("main"))),
    ]))
}

pub fn folder_source(blueprint: &Blueprint, folder: &RepoPath) -> Result<Node> {
    let git = git_source(blueprint)?;
    Ok(fields([
        ("repoURL", filled(&git["repoURL"])),
        ("path", text(folder.to_string())),
        ("targetRevision", filled(&git["targetRevision"])),
    ]))
}
