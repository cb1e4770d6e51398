//! What a new kustomization takes from those of the neighbours.

use super::Blueprint;
use super::neighbours::Neighbour;
use super::nodes::{fields, text, text_if};
use super::pieces::Pieces;
use crate::kube::kustomize::kustomization_in;
use crate::repo::RepoPath;
use crate::yaml::Node;

/// A neighbour's kustomization that stands where `folder` would stand for it.
pub fn counterpart<'a>(
    blueprint: &Blueprint<'a>,
    neighbour: &Neighbour<'a>,
    folder: &RepoPath,
) -> Option<&'a crate::repo::File> {
    let patterns = blueprint
        .holes()
        .patterns(folder.as_str(), blueprint.neighbours.fixed_length(folder));
    let folders = patterns
        .iter()
        .filter(|pattern| {
            !pattern.is_literal() && (!pattern.has_family() || !neighbour.holes.family.is_empty())
        })
        .filter_map(|pattern| RepoPath::parse(&neighbour.holes.fill(pattern)));
    let is_as_deep = |theirs: &RepoPath| theirs.segments().count() == folder.segments().count();
    folders
        .filter(is_as_deep)
        .find_map(|theirs| kustomization_in(blueprint.model.snapshot, &theirs))
}

/// The start of a new kustomization: what the neighbours' kustomizations in that position share.
pub fn start<'a>(blueprint: &Blueprint<'a>, folder: &RepoPath) -> Node {
    let neighbours = blueprint.neighbours;
    let document = |neighbour: &Neighbour<'a>| {
        counterpart(blueprint, neighbour, folder).map(|file| file.document())
    };
    let shared = neighbours.shared(&neighbours.all, document, &[]);
    let has = |key: &'static str| {
        neighbours.most(&neighbours.all, |neighbour| {
            Some(document(neighbour)?.get(key).is_some())
        })
    };
    let own_namespace = neighbours.most(&neighbours.all, |neighbour| {
        Some(document(neighbour)?["namespace"].text() == neighbour.holes.namespace)
    });
    let namespace = match own_namespace {
        Some(true) => text(&blueprint.request.namespace),
        _ => neighbours
            .usual(&neighbours.all, |neighbour| {
                document(neighbour)?.get("namespace").cloned()
            })
            .filter(|usual| {
                // A namespace that is neither the neighbour's own nor shared by most says nothing about ours.
                let is_theirs = |neighbour: &Neighbour| neighbour.holes.namespace == usual.text();
                let is_shared =
                    |neighbour: &Neighbour<'a>| Some(document(neighbour)?["namespace"].same(usual));
                neighbours.most(&neighbours.all, is_shared) == Some(true)
                    && !neighbours.all.iter().any(is_theirs)
            }),
    };
    let typed = has("kind") != Some(false);
    let mut start = fields([
        (
            "apiVersion",
            text_if(typed, "kustomize.config.k8s.io/v1beta1"),
        ),
        ("kind", text_if(typed, "Kustomization")),
        ("namespace", namespace),
    ]);
    for (key, value) in ["components", "labels", "commonLabels", "commonAnnotations"]
        .iter()
        .filter_map(|key| shared.entry(key))
    {
        start.set(&[key.text()], value.clone());
    }
    // Replacements that all take from one file go with the components, which supply their source.
    let replacements = &shared["replacements"];
    let is_shared_file = |entry: &Node| entry["path"].text().starts_with("../");
    if start.get("components").is_some()
        && !replacements.is_empty()
        && replacements.items().iter().all(is_shared_file)
    {
        start.set(&["replacements"], replacements.clone());
    }
    start
}

/// Gives a new kustomization the `wanted` entries that most of the neighbours' have under `field`.
/// A file of their own that an entry names is written too, with what theirs share. Returns whether there were any.
pub fn copy_entry<'a>(
    blueprint: &Blueprint<'a>,
    folder: &RepoPath,
    field: &'static str,
    wanted: fn(&Node) -> bool,
    out: &mut Pieces,
) -> bool {
    let (neighbours, snapshot) = (blueprint.neighbours, blueprint.model.snapshot);
    let theirs = |neighbour: &Neighbour<'a>| {
        let file = counterpart(blueprint, neighbour, folder)?;
        Some((
            file,
            file.document()[field]
                .items()
                .iter()
                .find(|entry| wanted(entry)),
        ))
    };
    let is_common = neighbours.most(&neighbours.all, |neighbour| {
        Some(theirs(neighbour)?.1.is_some())
    }) == Some(true);
    if !is_common || kustomization_in(snapshot, folder).is_some() {
        return false;
    }
    let usual = neighbours.usual(&neighbours.all, |neighbour| theirs(neighbour)?.1.cloned());
    let Some(entry) = usual else {
        return false;
    };
    let named =
        |entry: &Node, folder: &RepoPath| folder.join(entry.get("path").unwrap_or(entry).str()?);
    if let Some(path) = named(&entry, folder).filter(|path| !snapshot.exists(path)) {
        let document = |neighbour: &Neighbour<'a>| {
            let (file, entry) = theirs(neighbour)?;
            Some(
                snapshot
                    .file_at(&named(entry?, &file.path.parent())?)?
                    .document(),
            )
        };
        let identity: [&[&str]; 4] = [
            &["apiVersion"],
            &["kind"],
            &["metadata", "name"],
            &["nameReference"],
        ];
        let mut shared = neighbours.shared(&neighbours.all, document, &identity);
        // These may hold a neighbour's secrets.
        for keys in [&["spec", "values"][..], &["data"], &["stringData"]] {
            shared.remove(keys);
        }
        if shared.is_empty() {
            return false;
        }
        out.data(path, shared);
    }
    out.field(folder, field, Node::list([entry]));
    true
}
