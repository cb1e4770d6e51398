//! Where more parts go in a workload that exists.

use itertools::Itertools;

use crate::failure::{Failure, Result};
use crate::flag::Flag;
use crate::generate::Blueprint;
use crate::generate::examples::words::holds;
use crate::generate::kept_apart::lists_of;
use crate::generate::layout::built_in;
use crate::generate::neighbours::Neighbour;
use crate::generate::outputs::{OutputItem, Outputs, Registration};
use crate::generate::writing_context::{NamespaceMaker, OwnFolder, WritingContext};
use crate::kube::{Object, Origin};
use crate::learn::most_common;
use crate::model::request::Backend;
use crate::model::{EngineKind, Form, Shape, Source, Workload};
use crate::repo::RepoPath;
use crate::yaml::Node;

/// A wrapper chart's own manifests go into its `templates`.
pub fn wrapper_own_folder(blueprint: &Blueprint, folder: &RepoPath) -> Result<OwnFolder> {
    let request = blueprint.request;
    if request
        .secret
        .as_ref()
        .is_some_and(|secret| secret.backend == Backend::Sops)
    {
        return Err(Failure::refused(
            "Helm builds this folder, and cannot decrypt a SOPS Secret",
            "keep the Secret in a workload that kustomize builds, or choose --secret-backend sealed or external",
        ));
    }
    if request
        .answers
        .all(Flag::NamespaceAnnotation)
        .iter()
        .any(|pair| pair.contains("{{"))
        || blueprint.vars.any_scalar(|value| value.contains("{{"))
    {
        return Err(Failure::refused(
            "Helm builds this folder, and would run the `{{` in an answer as a template",
            "leave it out",
        ));
    }
    Ok(OwnFolder::new(
        &folder.child("templates"),
        Registration::Present,
    ))
}

/// Where most neighbours keep the folder that their Application reads beside a chart.
fn overlay_folder(blueprint: &Blueprint, workload: &Workload) -> RepoPath {
    let (model, neighbours) = (blueprint.model, blueprint.neighbours);
    let copy = |neighbour: &Neighbour| {
        let mut sources = neighbour.owner.sources.iter();
        let is_overlay =
            |own: &&Source| !neighbour.is_direct() && !matches!(own.form, Form::LocalChart);
        let theirs = sources.find_map(|own| own.folder.as_ref().filter(|_| is_overlay(&own)))?;
        Some(neighbour.renaming.path(theirs))
            .filter(|own| holds(own.as_str(), &blueprint.request.name))
    };
    let built_in = || {
        let values = model
            .first_release(workload)
            .and_then(|own| own.values.last_file());
        let own_files = values.into_iter().chain([&workload.path]);
        built_in::overlay_beside(model, &blueprint.root, &blueprint.request.name, own_files)
    };
    let of_chosen = neighbours.like().and_then(copy);
    of_chosen
        .or_else(|| most_common(neighbours.with_charts().filter_map(copy)))
        .or_else(|| most_common(neighbours.all.iter().filter_map(copy)))
        .unwrap_or_else(built_in)
}

/// The source whose folder takes more parts. Beside a chart in this repository, an Application gets another.
pub fn source_with_parts<'a>(
    blueprint: &Blueprint<'a>,
    workload: &Workload,
) -> Option<(&'a Source, &'a RepoPath)> {
    let sources = blueprint.model[workload.owner].sources.iter();
    let mut usable = sources.filter(|source| {
        workload.shape != Shape::Declared || !matches!(source.form, Form::LocalChart)
    });
    usable.find_map(|source| Some((source, source.folder.as_ref()?)))
}

/// Gives a plain directory a kustomization. KSOPS needs one, which must then list all that the
/// plain directory applied.
fn adopt_directory(
    blueprint: &Blueprint,
    source: &Source,
    folder: &RepoPath,
    out: &mut Outputs,
) -> Result<OwnFolder> {
    if source.spec.get("directory").is_some() {
        return Err(Failure::refused(
            format!("{folder} is applied as a plain directory, where KSOPS cannot run"),
            "give the folder a kustomization, and remove `directory:` from the source",
        ));
    }
    let files = source
        .build
        .objects
        .iter()
        .map(|object| blueprint.neighbours.path_of(object));
    let entries: Vec<String> = files.map(|path| path.relative_to(folder)).dedup().collect();
    out.field(
        folder,
        "resources",
        Node::list(entries.iter().map(Node::string)),
    );
    Ok(OwnFolder::with_kustomization(folder))
}

fn own_folder_of_declared(
    blueprint: &Blueprint,
    workload: &Workload,
    out: &mut Outputs,
) -> Result<OwnFolder> {
    let is_argo = workload.engine == EngineKind::Argo;
    let needs_ksops = is_argo
        && blueprint
            .request
            .secret
            .as_ref()
            .is_some_and(|secret| secret.backend == Backend::Sops);
    match source_with_parts(blueprint, workload) {
        Some((source, folder)) => match source.form {
            Form::Kustomize => Ok(OwnFolder::with_kustomization(folder)),
            Form::LocalChart => wrapper_own_folder(blueprint, folder),
            _ if needs_ksops => adopt_directory(blueprint, source, folder, out),
            _ => Ok(OwnFolder::new(folder, Registration::Present)),
        },
        None if !is_argo => Err(Failure::refused(
            format!("{} has no folder in this repository", workload.name),
            "add the part to its source",
        )),
        None if workload.shape != Shape::Declared => Err(Failure::refused(
            format!(
                "an ApplicationSet generates {}, with no folder here",
                workload.name
            ),
            "add the part by hand",
        )),
        None => {
            let mut folder = overlay_folder(blueprint, workload);
            if !blueprint.elsewhere.is_empty() {
                let cluster = blueprint.model.cluster_of(workload).short.replace('/', "-");
                folder = RepoPath::root().child(&format!("{folder}-{cluster}"));
            }
            Ok(OwnFolder::with_kustomization(&folder))
        }
    }
}

/// Whether a cluster that was not chosen gets what is put into the folder.
fn is_read_elsewhere(blueprint: &Blueprint, folder: &RepoPath) -> bool {
    let model = blueprint.model;
    let is_in_it = |object: &Object| {
        let mut places = object
            .listings()
            .map(|entry| entry.at)
            .chain([object.node.at]);
        places.any(|at| model.snapshot.path_of(at).parent() == *folder)
    };
    blueprint
        .elsewhere
        .iter()
        .any(|other| model.footprint(other).objects().any(is_in_it))
}

/// The innermost overlay that only the chosen clusters read. Where that lists other workloads too,
/// the parts get a folder of the workload's name beside it.
fn own_folder_in_overlay(
    blueprint: &Blueprint,
    workload: &Workload,
    object: &Object,
    out: &mut Outputs,
) -> Option<OwnFolder> {
    let model = blueprint.model;
    let folders = object
        .listings()
        .map(|entry| model.snapshot.path_of(entry.at).parent());
    let overlay = folders
        .filter(|folder| !is_read_elsewhere(blueprint, folder))
        .last()?;
    if model
        .own_folders(workload)
        .iter()
        .any(|own| overlay.is_within(own))
    {
        return Some(OwnFolder::with_kustomization(&overlay));
    }
    let folder = overlay.child(model.common_name(workload));
    out.late.push(OutputItem::Listing {
        target: folder.clone(),
        is_folder: true,
        registration: Registration::ListedIn(vec![overlay]),
    });
    Some(OwnFolder::with_kustomization(&folder))
}

pub fn writing<'a>(
    blueprint: &'a Blueprint<'a>,
    workload: &'a Workload,
    out: &mut Outputs,
) -> Result<WritingContext<'a>> {
    let (model, request) = (blueprint.model, blueprint.request);
    let has_folder =
        workload.engine == EngineKind::Argo && model[workload.owner].folders().next().is_some();
    if workload.shape == Shape::Rendered && !has_folder {
        let message = format!(
            "{} comes from a template, which scaffold does not edit",
            workload.name
        );
        return Err(Failure::refused(
            message,
            format!("change it in {}", workload.path),
        ));
    }
    let footprint = model.footprint(workload);
    let pods = footprint
        .pods(&request.name)
        .filter(|pods| workload.releases.is_empty() && pods.object.origin == Origin::Manifest);
    let mut own_folder = match &workload.object {
        Some(object) => OwnFolder::beside(
            &workload.path,
            &request.name,
            Registration::Through(lists_of(blueprint, object)),
        ),
        None => own_folder_of_declared(blueprint, workload, out)?,
    };
    // The pods of a base are shared between clusters, and so must be what they mount.
    let is_in_base = |folder: &RepoPath| is_read_elsewhere(blueprint, folder);
    if let Some(pods) = pods.filter(|pods| {
        pods.path.parent() != own_folder.folder
            && pods.object.listing.is_some()
            && !is_in_base(&pods.path.parent())
    }) {
        own_folder = OwnFolder::new(
            &pods.path.parent(),
            Registration::Through(lists_of(blueprint, pods.object)),
        );
    }
    let is_moved = workload.object.is_some() && is_in_base(&own_folder.folder);
    if let Some(own) = workload
        .object
        .as_ref()
        .filter(|_| is_moved)
        .and_then(|object| own_folder_in_overlay(blueprint, workload, object, out))
    {
        own_folder = own;
    }
    own_folder.main_file = pods
        .map(|pods| pods.path.clone())
        .filter(|path| !is_in_base(&path.parent()));
    let release = model
        .first_release(workload)
        .and_then(|release| release.object.as_ref());
    let leaves_it_out = |object: &'a Object| {
        model.id_under(&model[workload.owner], object).namespace == &*request.namespace
            && blueprint.written(object)["metadata"]
                .get("namespace")
                .is_none()
    };
    own_folder.omits_namespace = release
        .or(pods.map(|pods| pods.object))
        .is_some_and(|object| {
            leaves_it_out(object) && !is_in_base(&model.snapshot.path_of(object.node.at).parent())
        });
    Ok(WritingContext {
        namespace_maker: NamespaceMaker::Another,
        ..WritingContext::new(blueprint, own_folder)
    })
}
