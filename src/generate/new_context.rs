//! The context of a new workload, as its layout has it.

use super::Blueprint;
use super::amended_context::wrapper_own_folder;
use super::copy::Copier;
use super::examples::words::holds;
use super::examples::{ObjectSource, literal};
use super::layout::built_in::overlay_beside;
use super::layout::{Layout, LayoutProposal, Original, Purpose};
use super::outputs::{Outputs, Registration};
use super::writing_context::{NamespaceMaker, OwnFolder, WritingContext};
use crate::engine::argo::{CREATE_NAMESPACE, has_sync_option};
use crate::failure::{Failure, Result};
use crate::flag::Flag;
use crate::kube::Object;
use crate::kube::kustomize::{KUSTOMIZATION_NAMES, is_kustomization, kustomization_in};
use crate::learn::{majority, most};
use crate::model::request::{Backend, WorkloadSource};
use crate::model::{EngineKind, Form};
use crate::repo::{Entry, RepoPath};

/// Where manifests go that accompany a chart: where the neighbours keep theirs, or beside the workload's own files.
fn overlay(blueprint: &Blueprint, layout: &Layout) -> RepoPath {
    let (model, name) = (blueprint.model, &*blueprint.request.name);
    let files = layout.plan.slots.iter().rev().map(|own| &own.path);
    let folder = layout
        .overlay
        .clone()
        .unwrap_or_else(|| overlay_beside(model, &blueprint.root, name, files));
    match blueprint.request.source() {
        Some(WorkloadSource::LocalChart(chart))
            if folder.is_within(chart) || chart.is_within(&folder) =>
        {
            chart.parent().child(&format!("{name}-overlay"))
        }
        _ => folder,
    }
}

/// Whether the files need a kustomization, though the neighbours' folders have none.
fn needs_kustomization(blueprint: &Blueprint) -> bool {
    let request = blueprint.request;
    let is_argo = blueprint.engine() == EngineKind::Argo;
    let mut sources = blueprint
        .neighbours
        .group()
        .flat_map(|own| &own.owner.sources);
    let is_flat = sources.any(
        |own| matches!(&own.form, Form::Directory(filter) if !filter.admits("below/any.yaml")),
    );
    let mut given = request
        .source()
        .into_iter()
        .flat_map(WorkloadSource::given_files);
    is_argo
        && request
            .secret
            .as_ref()
            .is_some_and(|own| own.backend == Backend::Sops)
        || given
            .any(|file| is_kustomization(&file.path) || is_flat && !file.path.parent().is_root())
}

/// Whether the voters keep their manifests beside their Application, in a folder of their own that the root applies.
fn keeps_parts_beside_declaration(blueprint: &Blueprint, layout: &Layout) -> bool {
    let (model, request) = (blueprint.model, blueprint.request);
    let has_parts = |voter: &LayoutProposal| {
        let folder = voter
            .first(Purpose::Declaration)?
            .original
            .as_ref()?
            .document
            .path
            .parent();
        let mut objects = model[voter.workloads.first()?.root].objects();
        let is_a_part = |own: &Object| {
            !matches!(
                own.kind(),
                "Application" | "ApplicationSet" | "AppProject" | "Namespace"
            ) && model.snapshot.path_of(own.node.at).parent() == folder
        };
        let is_beside = holds(folder.name(), voter.name()) && objects.any(is_a_part);
        (is_beside || voter.overlay.is_some()).then_some(is_beside)
    };
    // KSOPS needs a kustomization that only builds this workload.
    let is_sops = request
        .secret
        .as_ref()
        .is_some_and(|own| own.backend == Backend::Sops);
    !is_sops
        && !blueprint.is_plain()
        && most(layout.voters.iter().filter_map(has_parts)) == Some(true)
}

fn own_folder(blueprint: &Blueprint, layout: &Layout) -> Result<OwnFolder> {
    let (plan, name) = (&layout.plan, &*blueprint.request.name);
    let listed = |path: &RepoPath| Registration::ListedIn(layout.lists_of(path));
    let is_flux = blueprint.engine() == EngineKind::Flux;
    Ok(
        match (plan.main(), plan.build, blueprint.request.source()) {
            (_, ObjectSource::OwnChart, Some(WorkloadSource::LocalChart(chart))) => {
                wrapper_own_folder(blueprint, chart)?
            }
            (Some(slot), ObjectSource::Wrapper, _) => {
                wrapper_own_folder(blueprint, &slot.path.parent())?
            }
            (Some(slot), ObjectSource::Inflated | ObjectSource::RemoteBase, _) => {
                OwnFolder::with_kustomization(&slot.path.parent())
            }
            (Some(slot), ..) if slot.purpose != Purpose::Declaration || is_flux => {
                let mut own_folder = OwnFolder::beside(&slot.path, name, listed(&slot.path));
                // Its folder may have a shorter name than it does.
                if plan
                    .slots
                    .iter()
                    .flat_map(|own| &own.original)
                    .any(|own| holds(own_folder.folder.as_str(), &own.renaming.name.new))
                {
                    own_folder.prefix.clear();
                }
                let is_unlisted =
                    layout.lists_of(&slot.path).is_empty() && own_folder.prefix.is_empty();
                if slot.purpose == Purpose::Manifests
                    && is_unlisted
                    && needs_kustomization(blueprint)
                {
                    own_folder.registration =
                        Registration::ListedIn(vec![own_folder.folder.clone()]);
                }
                own_folder
            }
            (Some(slot), ..) if keeps_parts_beside_declaration(blueprint, layout) => OwnFolder {
                is_applied_by_root: true,
                ..OwnFolder::beside(&slot.path, name, listed(&slot.path))
            },
            _ => OwnFolder::with_kustomization(&overlay(blueprint, layout)),
        },
    )
}

/// A new workload's folder must not be, or hold, something that is applied already.
pub fn refuse_taken_folder(blueprint: &Blueprint, folder: &RepoPath) -> Result<()> {
    let (model, name) = (blueprint.model, &blueprint.request.name);
    // The same workload on another cluster may share the folder.
    let is_counterpart = |other: &crate::model::Reconciler| {
        model
            .workload_applied_by(other)
            .is_some_and(|own| model.answers_to(own, name))
    };
    let mut others = model
        .reconcilers
        .iter()
        .filter(|own| own.is_controller() && !is_counterpart(own));
    match others.find(|other| other.folders().any(|used| used.is_within(folder))) {
        Some(user) if blueprint.existing.is_none() => Err(Failure::refused(
            format!("the name {name} collides with the folder {folder}, which {user} applies"),
            "choose another name",
        )),
        _ => Ok(()),
    }
}

fn refuse_flags_of_an_application(blueprint: &Blueprint) -> Result<()> {
    let request = blueprint.request;
    if request.is_bundle()
        || request.wave.is_some()
        || request.project.is_some()
        || !request.wait_for_crds.is_empty()
    {
        return Err(Failure::refused(
            "the root's template decides the source type, project and wave of its workloads",
            "leave out --bundle, --project, --wave and --wait-for-crd",
        ));
    }
    Ok(())
}

/// A kustomization on the way gives its namespace to all that it lists. Only a HelmRelease can install elsewhere.
fn refuse_imposed_namespace(blueprint: &Blueprint, layout: &Layout) -> Result<()> {
    let main = layout.plan.first(Purpose::Manifests);
    let lists = main
        .map(|own| layout.lists_above(&own.path))
        .unwrap_or_default();
    let files = lists
        .iter()
        .filter_map(|own| kustomization_in(blueprint.model.snapshot, own));
    let mut imposed =
        files.filter_map(|own| Some((&own.path, literal(own.document().get("namespace")?))));
    match imposed.next_back() {
        Some((path, namespace)) if !["", &blueprint.request.namespace].contains(&namespace) => {
            Err(Failure::refused(
                format!("{path} puts all that it lists into the namespace {namespace}"),
                format!("give --namespace {namespace}, or choose another --folder"),
            )
            .caused_by(Flag::Namespace))
        }
        _ => Ok(()),
    }
}

/// Who makes the namespace, and whether objects that name none get it.
fn learn_namespace(writing: &mut WritingContext, copier: &Copier) {
    let (blueprint, layout) = (writing.blueprint, copier.layout);
    let (snapshot, namespace) = (blueprint.model.snapshot, &*blueprint.request.namespace);
    let declaration = layout.plan.first(Purpose::Declaration);
    let voters = || blueprint.neighbours.group();
    let sets_it = |folder: &RepoPath| match layout
        .plan
        .all(&Purpose::Kustomization)
        .find(|own| own.path.parent() == *folder)
    {
        Some(slot) => copier.kustomization(snapshot, slot)["namespace"].text() == namespace,
        None => kustomization_in(snapshot, folder)
            .is_some_and(|own| own.document()["namespace"].text() == namespace),
    };
    let lists = layout.plan.main().map(|own| layout.lists_above(&own.path));
    writing.supplies_namespace = lists.iter().flatten().any(sets_it);
    if blueprint.engine() == EngineKind::Flux {
        writing.supplies_namespace |= match declaration {
            Some(slot) => {
                copier
                    .ballot(slot, "Kustomization")
                    .most_have(&["spec", "targetNamespace"])
                    == Some(true)
            }
            None => blueprint.root.reconciler.spec()["targetNamespace"].text() == namespace,
        };
        return;
    }
    let made = blueprint.generated_application(&writing.folder);
    let is_destination = match &made {
        Some(application) => application.spec()["destination"]["namespace"].text() == namespace,
        None => {
            declaration.is_some()
                || most(voters().map(|own| {
                    own.owner.namespace.as_deref() == Some(&own.holes.namespace) && !own.is_direct()
                })) == Some(true)
        }
    };
    writing.supplies_namespace |= is_destination && !writing.own_folder.is_applied_by_root;
    let creates = |spec: &crate::yaml::Node| has_sync_option(&spec["syncPolicy"], CREATE_NAMESPACE);
    writing.namespace_maker = match (declaration, made) {
        (Some(slot), _) if copier.beside_declaration(slot, "Namespace").is_some() => {
            NamespaceMaker::Another
        }
        (Some(_), _) => NamespaceMaker::OnRequest,
        (None, Some(application)) if is_destination && creates(application.spec()) => {
            NamespaceMaker::Another
        }
        (None, None)
            if is_destination
                && most(voters().map(|own| creates(own.owner.spec()))) == Some(true) =>
        {
            NamespaceMaker::Another
        }
        _ => NamespaceMaker::Nobody,
    };
}

/// The name that most voters give the file of their Deployment. A single one's may say what it runs.
fn usual_file_name<'n>(names: &[&'n str]) -> Option<&'n str> {
    majority(names).filter(|_| names.len() > 1)
}

/// The file that the same app has there already, or else one that is named as the voters' are.
fn file_of_pods(
    blueprint: &Blueprint,
    folder: &RepoPath,
    theirs: &[&Original],
) -> Option<RepoPath> {
    let (model, name) = (blueprint.model, &blueprint.request.name);
    let counterparts = model
        .workloads
        .iter()
        .filter(|own| model.answers_to(own, name));
    let mut present =
        counterparts.filter_map(|own| Some(model.footprint(own).pods(name)?.path.clone()));
    let deployments = theirs
        .iter()
        .filter(|own| own.document.kind() == "Deployment");
    let names = Vec::from_iter(deployments.map(|own| own.document.path.name()));
    present
        .find(|own| own.parent() == *folder)
        .or_else(|| Some(folder.child(usual_file_name(&names)?)))
}

pub fn writing<'a>(
    blueprint: &'a Blueprint<'a>,
    layout: &'a Layout<'a>,
    out: &mut Outputs,
) -> Result<WritingContext<'a>> {
    let (snapshot, request, plan) = (blueprint.model.snapshot, blueprint.request, &layout.plan);
    for list in KUSTOMIZATION_NAMES.map(|name| blueprint.root.folder().child(name)) {
        if let Entry::Elsewhere(why) = snapshot.entry(&list) {
            return Err(Failure::refused(
                format!("cannot register in {list}: {why}"),
                "scaffold writes only inside the repository",
            ));
        }
    }
    let (is_argo, is_declared) = (
        blueprint.engine() == EngineKind::Argo,
        plan.first(Purpose::Declaration).is_some(),
    );
    if is_argo && !is_declared {
        refuse_flags_of_an_application(blueprint)?;
    }
    refuse_imposed_namespace(blueprint, layout)?;
    let from = match layout.voters.len() {
        0 => "the default layout".to_owned(),
        count => format!(
            "{} like {}",
            crate::text::count(count, "neighbour"),
            plan.name()
        ),
    };
    plan.paths
        .iter()
        .for_each(|path| out.infer("path", path, &from));
    let copier = Copier::new(snapshot, layout, request);
    let mut writing = WritingContext::new(blueprint, own_folder(blueprint, layout)?);
    let is_in_a_folder = plan
        .main()
        .is_some_and(|own| own.purpose != Purpose::Declaration);
    let is_ours_or_new =
        |folder: &RepoPath| holds(folder.as_str(), &request.name) || !snapshot.is_folder(folder);
    match (plan.main(), request.source()) {
        (_, Some(WorkloadSource::LocalChart(chart))) if plan.build == ObjectSource::OwnChart => {
            writing.folder = chart.clone()
        }
        (Some(main), _) if is_in_a_folder => {
            writing.folder = layout
                .lists_above(&main.path)
                .into_iter()
                .rfind(is_ours_or_new)
                .unwrap_or(main.path.parent());
            if writing.folder.name() == &*request.name && (is_declared || is_argo) {
                refuse_taken_folder(blueprint, &writing.folder)?;
            }
        }
        _ if is_argo && is_declared && blueprint.root.folder().is_within(&writing.folder) => {
            refuse_taken_folder(blueprint, &writing.folder)?
        }
        _ if is_argo && is_declared => {}
        _ => {
            writing.unreachable = Some(match is_argo {
                true => (
                    "the root's template gives a workload no folder for other parts",
                    "leave them out, or put them into the chart's values",
                ),
                false => (
                    "its Kustomization reads a bundle or another repository, so it has no folder here for other parts",
                    "leave them out, and any template that adds files",
                ),
            });
        }
    }
    learn_namespace(&mut writing, &copier);
    if is_argo && writing.unreachable.is_some() {
        writing.namespace_maker = NamespaceMaker::Another;
    }
    let main = plan
        .main()
        .filter(|own| matches!(own.purpose, Purpose::Manifests | Purpose::HelmRelease));
    let leaves_it_out = |own: &&Original| own.content["metadata"].get("namespace").is_none();
    let written = main.map(|slot| copier.originals(slot)).unwrap_or_default();
    writing.own_folder.omits_namespace =
        writing.supplies_namespace && most(written.iter().map(leaves_it_out)) == Some(true);
    if plan.build == ObjectSource::Pods && writing.own_folder.prefix.is_empty() {
        let name = file_of_pods(blueprint, &writing.own_folder.folder, &written);
        writing.own_folder.main_file = name.or(writing.own_folder.main_file);
    }
    if copier.components.of_claim().is_some() {
        writing.variables.set(&["pvc"], crate::yaml::Node::NULL);
    }
    writing.copier = Some(copier);
    Ok(writing)
}

#[cfg(test)]
mod tests {
    use super::usual_file_name;

    #[test]
    fn the_file_of_the_pods_is_named_as_several_and_most_are() {
        assert_eq!(
            usual_file_name(&["app.yaml", "web.yaml", "app.yaml"]),
            Some("app.yaml")
        );
        assert_eq!(usual_file_name(&["exporter.yaml"]), None);
        assert_eq!(usual_file_name(&["exporter.yaml", "web.yaml"]), None);
    }
}
