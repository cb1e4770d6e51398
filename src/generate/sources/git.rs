//! A folder of another git repository.

use crate::failure::{Failure, Result};
use crate::generate::dialect::git_address;
use crate::generate::nodes::{fields, text};
use crate::generate::pieces::{Pieces, RemoteFolder};
use crate::generate::site::{Declaration, Site};
use crate::model::EngineKind;
use crate::model::request::GitFolder;
use crate::template::Rendered;
use crate::yaml::Node;

pub fn add_remote_base(site: &Site, git: &GitFolder, out: &mut Pieces) -> Result<()> {
    if !site.blueprint.request.values.is_empty() {
        return Err(Failure::refused(
            "this root takes another repository's folder through kustomize, which does not use Helm values",
            "leave them out, or give the published chart with --chart",
        ));
    }
    let entry = format!(
        "{}//{}?ref={}",
        git.url.trim_end_matches('/'),
        git.path.as_str(),
        git.revision
    );
    out.field(&site.folder, "resources", Node::list([Node::string(entry)]));
    out.needs.reads_folder = true;
    Ok(())
}

pub fn render_repository(
    site: &Site,
    git: &GitFolder,
    namespace: Option<&str>,
) -> Result<Rendered> {
    let pin = if git.is_commit() { "commit" } else { "tag" };
    let source = Node::map([
        ("name", Node::string(&site.blueprint.request.name)),
        ("namespace", namespace.and_then(text).unwrap_or_default()),
        ("interval", Node::string("1h")),
        ("url", Node::string(git_address(EngineKind::Flux, &git.url))),
        ("ref", Node::map([(pin, Node::string(&git.revision))])),
    ]);
    site.render(
        "git-source.yaml",
        &Node::map([("source", source)]),
        &Node::NULL,
    )
}

/// The GitRepository stands in the Kustomization's own file.
pub fn add_remote_source(site: &Site, git: &GitFolder, out: &mut Pieces) -> Result<()> {
    let Declaration::Kustomization(own) = &site.declaration else {
        return Ok(());
    };
    out.manifests(
        own.spot.clone(),
        render_repository(site, git, own.written_namespace())?,
    );
    out.needs.remote = Some(RemoteFolder {
        source_ref: fields([
            ("kind", text("GitRepository")),
            ("name", text(&site.blueprint.request.name)),
        ]),
        path: format!("./{}", git.path.as_str()),
    });
    Ok(())
}
