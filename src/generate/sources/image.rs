//! A Deployment of one image.

use super::container;
use crate::failure::Result;
use crate::generate::Blueprint;
use crate::generate::neighbour_objects::{NeighbourObject, NeighbourObjects};
use crate::generate::nodes::{complete, fields, filled, text};
use crate::generate::outputs::Outputs;
use crate::generate::privileges::without_privileges;
use crate::generate::writing_context::WritingContext;
use crate::kube::Origin;
use crate::model::Image;
use crate::model::request::as_map;
use crate::yaml::Node;

/// These differ from one image to the next, however many happen to share them.
const OWN_LABELS: [&str; 4] = [
    "app.kubernetes.io/version",
    "version",
    "helm.sh/chart",
    "app.kubernetes.io/component",
];

fn neighbours_pods<'a>(blueprint: &Blueprint<'a>) -> NeighbourObjects<'a> {
    let mut theirs = NeighbourObjects::of_neighbours(blueprint, |object| {
        object.serves() && object.kind() != "DaemonSet"
    });
    theirs.prefer(|neighbour_object| neighbour_object.built.origin == Origin::Manifest);
    theirs
}

fn without_own(mut labels: Node) -> Node {
    for key in OWN_LABELS {
        labels.remove(&[key]);
    }
    labels
}

/// The labels that most neighbours make of their own names.
pub fn selector(blueprint: &Blueprint) -> Node {
    let request = blueprint.request;
    let named = |neighbour_object: &NeighbourObject| {
        let labels = neighbour_object
            .written
            .dig(&["spec", "selector", "matchLabels"])
            .entries()
            .iter();
        let own = labels.filter(|(_, value)| {
            [&*neighbour_object.holes.name, neighbour_object.built.name()].contains(&value.text())
        });
        Node::map(own.map(|(key, _)| (key.text(), Node::literal(true))))
    };
    let keys = without_own(neighbours_pods(blueprint).shared(named));
    if keys.is_empty() {
        return fields([("app.kubernetes.io/name", text(&request.name))]);
    }
    Node::map(keys.keys().map(|key| (key, Node::string(&request.name))))
}

fn pod_of<'s>(neighbour_object: &'s NeighbourObject) -> &'s Node {
    neighbour_object.written.dig(&["spec", "template", "spec"])
}

/// The pull secrets of neighbours with images from the same place, where the workload's namespace has them too.
fn pull_secrets(
    blueprint: &Blueprint,
    theirs: &NeighbourObjects,
    image: &Image,
    out: &mut Outputs,
) -> Option<Node> {
    let is_same_place = |neighbour_object: &&NeighbourObject| {
        let mut images = neighbour_object
            .built
            .containers()
            .iter()
            .map(|container| Image::from_manifest(container["image"].text()));
        images.any(|other| other.location().repo == image.location().repo)
    };
    let mut users = theirs
        .all
        .iter()
        .filter(is_same_place)
        .filter(|neighbour_object| !pod_of(neighbour_object)["imagePullSecrets"].is_empty());
    let first = users.clone().next()?;
    if let Some(near) = users
        .find(|neighbour_object| neighbour_object.holes.namespace == *blueprint.request.namespace)
    {
        return filled(&pod_of(near)["imagePullSecrets"]);
    }
    out.todo.push(format!(
        "{} pulls from the same place with a pull secret: if this image is private too, give its pods one",
        first.holes.name
    ));
    None
}

/// Whether the Namespace, as it is or as it is planned, admits only pods of the restricted level.
fn is_restricted(blueprint: &Blueprint, out: &Outputs) -> bool {
    let present = blueprint.find("Namespace", "", &blueprint.request.namespace);
    let planned = out
        .documents()
        .filter(|own| own["kind"].text() == "Namespace");
    let mut all = planned.chain(present.map(|own| &own.object.node));
    all.any(|own| {
        own.dig(&["metadata", "labels", "pod-security.kubernetes.io/enforce"])
            .text()
            == "restricted"
    })
}

/// Sets what the restricted Pod Security level requires.
fn restrict(pod: &mut Node, container: &mut Node) {
    let of_pod = "{securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}}";
    let of_container =
        "{securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}";
    for (node, needed) in [(pod, of_pod), (container, of_container)] {
        node.merge(
            &Node::string(needed)
                .embedded()
                .unwrap_or_default()
                .pop()
                .unwrap_or_default(),
        );
    }
}

pub fn add(writing: &WritingContext, image: &Image, out: &mut Outputs) -> Result<()> {
    let (blueprint, request) = (writing.blueprint, writing.blueprint.request);
    if blueprint.template.supplies_pods() {
        return Ok(());
    }
    let theirs = neighbours_pods(blueprint);
    // Variables, arguments and probes are one application's own. Only these fields are a team's convention.
    let convention = |value: &dyn Fn(&NeighbourObject) -> Node| {
        if !theirs.show_conventions() {
            return None;
        }
        filled(&theirs.shared(value))
    };
    let first_container = |neighbour_object: &NeighbourObject| {
        pod_of(neighbour_object)["containers"]
            .items()
            .first()
            .cloned()
            .unwrap_or_default()
    };
    let mut container = fields([
        ("name", text(&request.name)),
        ("image", text(image.to_string())),
    ]);
    let mut pod = Node::empty_map();
    let additions = container::additions(request);
    for (key, items) in &additions.container {
        container.set(&[key], Node::list(items.clone()));
    }
    let security = |context: &Node| {
        let mut context = without_privileges(context);
        // One example's user is its image's own.
        if theirs.all.len() == 1 {
            for key in ["runAsUser", "runAsGroup", "fsGroup"] {
                context.remove(&[key]);
            }
        }
        context
    };
    if let Some(context) = convention(&|own| security(&first_container(own)["securityContext"])) {
        if context["readOnlyRootFilesystem"].is_true() || context["runAsNonRoot"].is_true() {
            out.notes.push("the container has the neighbours' security context, which not every image can run under".into());
        }
        container.set(&["securityContext"], context);
    }
    let pod_conventions = convention(&|neighbour_object| {
        let pod = pod_of(neighbour_object);
        fields([
            (
                "securityContext",
                filled(&security(&pod["securityContext"])),
            ),
            (
                "automountServiceAccountToken",
                filled(&pod["automountServiceAccountToken"]),
            ),
        ])
    });
    complete(&mut pod, &pod_conventions.unwrap_or_default());
    if let Some(secrets) = pull_secrets(blueprint, &theirs, image, out) {
        pod.set(&["imagePullSecrets"], secrets);
    }
    if is_restricted(blueprint, out) {
        restrict(&mut pod, &mut container);
        out.notes.push("the namespace enforces the restricted Pod Security level, so the image must run as a user other than root".into());
    }
    pod.set(&["containers"], Node::list([container]));
    if let Some(volume) = &additions.volume {
        pod.set(&["volumes"], Node::list([volume.clone()]));
    }
    let selector = selector(blueprint);
    let mut labels = selector.clone();
    complete(&mut labels, &as_map(&request.selector));
    let metadata = convention(&|own| own.written["spec"]["template"]["metadata"].clone());
    let mut shared_labels = without_own(metadata.unwrap_or_default()["labels"].clone());
    // A label that a neighbour selects its own pods by would hand it ours.
    for (key, value) in theirs
        .all
        .iter()
        .flat_map(|own| own.written["spec"]["selector"]["matchLabels"].entries())
    {
        let is_its_own =
            theirs.all.len() == 1 || theirs.all.iter().any(|own| own.holes.name == value.text());
        if is_its_own && shared_labels[key.text()].same(value) {
            shared_labels.remove(&[key.text()]);
        }
    }
    complete(&mut labels, &shared_labels);
    let pods = Node::map([
        ("selector", selector),
        ("labels", labels),
        (
            "strategy",
            additions
                .volume
                .map_or(Node::NULL, |_| container::recreate()),
        ),
        ("spec", pod),
    ]);
    let mut learned =
        crate::generate::parts::conventions::learned(&theirs, &["revisionHistoryLimit"]);
    let own_labels = without_own(learned["metadata"]["labels"].clone());
    learned.set(&["metadata", "labels"], own_labels);
    let mut rendered = writing.render("deployment.yaml", &Node::map([("pods", pods)]), &learned)?;
    rendered
        .documents
        .iter_mut()
        .for_each(super::pod_blocks::apply);
    let path = writing
        .own_folder
        .main_file
        .clone()
        .unwrap_or_else(|| writing.own_folder.file_target("deployment.yaml").path);
    writing.add_own(writing.own_folder.file_target_at(path), rendered, out);
    Ok(())
}
