//! How the neighbours write their objects of one kind: in which file, and with which shared fields.

use crate::generate::examples::is_common_word;
use crate::generate::examples::words::holds;
use crate::generate::layout::{Layout, Purpose};
use crate::generate::neighbour_objects::{NeighbourObject, NeighbourObjects};
use crate::generate::nodes::picked;
use crate::generate::outputs::{FileTarget, Registration};
use crate::generate::writing_context::WritingContext;
use crate::kube::Origin;
use crate::learn::most;
use crate::model::Workload;
use crate::model::footprint::Function;
use crate::repo::RepoPath;
use crate::yaml::Node;

/// The labels and annotations that several share, and these fields of `spec`.
pub fn learned(neighbour_objects: &NeighbourObjects, spec_fields: &[&str]) -> Node {
    if !neighbour_objects.show_conventions() {
        return Node::NULL;
    }
    let mut paths = vec![["metadata", "labels"], ["metadata", "annotations"]];
    paths.retain(|_| neighbour_objects.all.len() > 1);
    paths.extend(spec_fields.iter().map(|field| ["spec", field]));
    let paths: Vec<&[&str]> = paths.iter().map(|keys| &keys[..]).collect();
    picked(
        &neighbour_objects.shared(|neighbour_object| neighbour_object.written.clone()),
        &paths,
    )
}

/// The name of a file that holds nothing but such objects, if most name theirs alike.
pub fn file_name(writing: &WritingContext, neighbour_objects: &NeighbourObjects) -> Option<String> {
    let snapshot = writing.blueprint.model.snapshot;
    let name = |neighbour_object: &NeighbourObject| {
        let file = snapshot.file(neighbour_object.built.node.at.file)?;
        let is_same_kind =
            |document: &Node| document["kind"].same(&neighbour_object.built.node["kind"]);
        file.documents()
            .iter()
            .all(is_same_kind)
            .then(|| file.path.name().to_owned())
    };
    let kind = neighbour_objects
        .all
        .first()
        .filter(|_| neighbour_objects.show_conventions())?
        .built
        .kind();
    let usual = neighbour_objects.conventional(name)?;
    (neighbour_objects.all.len() > 1
        || names_only_kind(&usual, kind, &writing.blueprint.request.name))
    .then_some(usual)
}

/// Whether each word in a file's name is one of `ours`, or stands for the kind, as `svc` does. One
/// neighbour's name may say more, as `grafana-ingress.yaml` does.
fn names_only_kind(file: &str, kind: &str, ours: &str) -> bool {
    let kind = kind.to_lowercase();
    let abbreviates = |word: &str| {
        let mut letters = kind.chars();
        word.chars().all(|own| letters.any(|letter| letter == own))
    };
    let is_known =
        |word: &str| is_common_word(word) || ours.contains(word) || matches!(word, "sops" | "enc");
    let file = file.to_lowercase();
    file.split(|c: char| !c.is_alphabetic())
        .all(|word| is_known(word) || abbreviates(word.trim_end_matches('s')))
}

/// Whether the voters keep that kind in an overlay, away from their base. Every cluster counts, so that all agree.
fn is_kept_in_overlays(writing: &WritingContext, layout: &Layout, kind: &str) -> Option<bool> {
    const MOST_ASKED: usize = 96;
    let model = writing.blueprint.model;
    let is_in_overlay = |workload: &&Workload| {
        let footprint = model.footprint(workload);
        let main = footprint
            .all
            .iter()
            .find(|own| matches!(own.function, Function::Release | Function::Pods))?;
        let base = main.path.parent();
        let own = footprint
            .own()
            .find(|own| own.object.kind() == kind && own.object.origin != Origin::Rendered)?;
        Some(!own.path.is_within(&base))
    };
    [&layout.voters, &layout.others]
        .into_iter()
        .find_map(|all| {
            most(
                all.iter()
                    .flat_map(|own| &own.workloads)
                    .take(MOST_ASKED)
                    .filter_map(is_in_overlay),
            )
        })
}

/// The cluster's overlay, if the neighbours keep that kind in theirs. A Secret is for one cluster's key, so it needs no example.
pub fn overlay(
    writing: &WritingContext,
    neighbour_objects: &NeighbourObjects,
    kind: &str,
) -> Option<RepoPath> {
    let (blueprint, layout) = (writing.blueprint, writing.blueprint.layout?);
    // What lists an Application is no overlay of its manifests.
    let main = layout
        .plan
        .main()
        .filter(|own| own.purpose != Purpose::Declaration)?;
    let mut overlays = layout.lists_above(&main.path);
    overlays.retain(|own| {
        holds(own.as_str(), &blueprint.request.name) && !own.is_within(&writing.own_folder.folder)
    });
    // One cluster's overlay would leave without it the others that get theirs in this turn.
    let mut lists = layout.plan.all(&Purpose::Kustomization);
    if overlays.is_empty() || lists.any(|own| !own.clusters.contains(blueprint.cluster)) {
        return None;
    }
    let usual = neighbour_objects.conventional(|own| {
        Some(
            blueprint
                .neighbours
                .path_of(&own.built)
                .parent()
                .to_string(),
        )
    });
    let conventional = overlays
        .iter()
        .find(|own| Some(own.as_str()) == usual.as_deref());
    let outermost = overlays
        .last()
        .filter(|own| !writing.own_folder.folder.is_within(own));
    let is_for_one_key = matches!(kind, "Secret" | "SealedSecret");
    conventional
        .or(outermost)
        .filter(|_| is_kept_in_overlays(writing, layout, kind).unwrap_or(is_for_one_key))
        .cloned()
}

/// Where a new object of that kind goes. A file that the workload has under the `usual` name stays its place.
pub fn file_target(
    writing: &WritingContext,
    neighbour_objects: &NeighbourObjects,
    kind: &str,
    usual: &str,
) -> FileTarget {
    let (blueprint, own_folder) = (writing.blueprint, &writing.own_folder);
    let by_default = own_folder.file_target(usual);
    if blueprint.model.snapshot.exists(&by_default.path) {
        return by_default;
    }
    let shares_file_with_pods = |neighbour_object: &NeighbourObject| {
        let main = neighbour_object
            .neighbour
            .and_then(|neighbour| neighbour.main_object());
        main.is_some_and(|main| {
            main.serves() && main.node.at.file == neighbour_object.built.node.at.file
        })
    };
    if let Some(file) = &own_folder.main_file
        && neighbour_objects.most(shares_file_with_pods)
    {
        return FileTarget {
            may_join: !blueprint.request.is_new(),
            ..own_folder.file_target_at(file.clone())
        };
    }
    let is_given = |name: &String| {
        let files = blueprint
            .request
            .source()
            .map_or(&[][..], |source| source.given_files());
        files.iter().any(|file| file.path.as_str() == name)
    };
    let name = file_name(writing, neighbour_objects).filter(|name| !is_given(name));
    if let Some(folder) = overlay(writing, neighbour_objects, kind) {
        let path = folder.child(name.as_deref().unwrap_or(usual));
        return FileTarget::new(path, Registration::ListedIn(vec![folder]));
    }
    match name {
        Some(name) if own_folder.prefix.is_empty() || name.contains(&*blueprint.request.name) => {
            own_folder.file_target_at(own_folder.folder.child(&name))
        }
        _ if is_given(&usual.to_owned()) => {
            own_folder.file_target(&format!("{}-{usual}", blueprint.request.name))
        }
        _ => by_default,
    }
}

#[cfg(test)]
mod tests {
    use super::names_only_kind;

    #[test]
    fn one_example_lends_its_file_s_name_only_if_that_has_no_word_of_its_own() {
        for (file, kind, is_lent) in [
            ("svc.yml", "Service", true),
            ("shop-secrets.sops.yaml", "Secret", true),
            ("00-ns.yaml", "Namespace", true),
            ("grafana-ingress.yaml", "Ingress", false),
            ("setup.yaml", "Namespace", false),
        ] {
            assert_eq!(names_only_kind(file, kind, "shop"), is_lent, "{file}");
        }
    }
}
