//! What a new route takes from the others: its class or parent, its TLS and its annotations.

use itertools::Itertools;

use super::hosts::Spelled;
use super::sections::sections;
use crate::failure::{Failure, Result};
use crate::generate::Blueprint;
use crate::generate::examples::words::holds;
use crate::generate::layout::reach::{DNS_TARGET, find, is_guard};
use crate::generate::neighbour_objects::{NeighbourObject, NeighbourObjects};
use crate::generate::nodes::{fields, filled, picked, text};
use crate::kube::route;
use crate::model::request::Upstream;
use crate::yaml::Node;

/// These say how a cluster serves any route, so one example is enough to copy them.
const CLUSTER_ANNOTATIONS: [&str; 7] = [
    "cert-manager.io/cluster-issuer",
    "kubernetes.io/ingress.class",
    "kubernetes.io/tls-acme",
    "traefik.ingress.kubernetes.io/router.entrypoints",
    "traefik.ingress.kubernetes.io/router.tls",
    "traefik.ingress.kubernetes.io/router.tls.certresolver",
    DNS_TARGET,
];

/// Copies `node` with the new hostname in place of the old, in both spellings that names are made
/// of.
pub fn with_host(node: &Node, old: &str, new: &str) -> Node {
    node.map_scalars(&mut |scalar| {
        let dashed = |host: &str| host.replace('.', "-");
        let text = scalar
            .text()
            .replace(old, new)
            .replace(&dashed(old), &dashed(new));
        if text == scalar.text() {
            scalar.clone()
        } else {
            Node::string(text)
        }
    })
}

/// The annotations without those that describe the neighbour of `--like`: they spell its name in
/// a way that no hole explains, or each route gives them another value. What guards it always stays.
pub fn without_descriptions(blueprint: &Blueprint, annotations: &Node) -> Node {
    let Some(like) = blueprint.neighbours.like() else {
        return annotations.clone();
    };
    let (theirs, ours) = (&like.holes.name, &*blueprint.request.name);
    let others = blueprint.neighbours.all.iter().filter(|own| !own.is_chosen);
    let in_values = others.clone().filter_map(|own| {
        Some(find(&sections(blueprint, own)?.1.content, &["annotations"])?.clone())
    });
    let routes = others
        .flat_map(|own| own.footprint.own())
        .filter(|own| !route::hosts(&own.object.node).is_empty());
    let all =
        Vec::from_iter(in_values.chain(
            routes.map(|own| blueprint.written(own.object)["metadata"]["annotations"].clone()),
        ));
    let describes = |key: &str, value: &Node| {
        let given = Vec::from_iter(all.iter().filter_map(|own| own.get(key)));
        let is_explained = [theirs, ours].iter().any(|own| holds(value.text(), own));
        !is_guard(key)
            && !is_explained
            && (holds(&value.text().to_lowercase(), theirs)
                || given.len() > 1 && given.iter().all(|own| !own.same(value)))
    };
    Node::from_entries(
        annotations
            .entries()
            .iter()
            .filter(|(key, value)| !describes(key.text(), value))
            .cloned(),
    )
}

fn as_ours(neighbour_object: &NeighbourObject, host: &str) -> Node {
    match route::hosts(&neighbour_object.written).first() {
        Some(theirs) => with_host(&neighbour_object.written, theirs, host),
        None => neighbour_object.written.clone(),
    }
}

/// A certificate's Secret must not be a neighbour's own, unless most share it.
fn certificate_secret(
    blueprint: &Blueprint,
    theirs: &NeighbourObjects,
    name_in: impl Fn(&NeighbourObject) -> Node,
) -> Option<Node> {
    if !theirs.most(|neighbour_object| !name_in(neighbour_object).is_null()) {
        return None;
    }
    let is_issued = theirs.most(|neighbour_object| {
        neighbour_object.written["metadata"]["annotations"]
            .any_scalar(|key| key.starts_with("cert-manager.io/"))
    });
    let name = &*blueprint.request.name;
    let conventional =
        theirs.conventional(|neighbour_object| name_in(neighbour_object).str().map(str::to_owned));
    let is_usable = |conventional: &String| {
        let is_in_a_neighbours_spec = theirs.all.iter().any(|neighbour_object| {
            neighbour_object.written["spec"].any_scalar(|text| text == conventional)
        });
        // cert-manager would make two certificates fight over one Secret.
        !is_in_a_neighbours_spec || !is_issued
    };
    text(
        conventional
            .filter(is_usable)
            .unwrap_or_else(|| format!("{name}-tls")),
    )
}

fn ingress_spec(blueprint: &Blueprint, theirs: &NeighbourObjects, hosts: &Node) -> Node {
    let host = hosts.strings().next().unwrap_or_default();
    let has_class = theirs.most(|neighbour_object| {
        neighbour_object
            .built
            .spec()
            .get("ingressClassName")
            .is_some()
    });
    let only_class = match blueprint.model.written("IngressClass") {
        [only] if theirs.all.is_empty() => text(only.name()),
        _ => None,
    };
    let usual_class = if has_class {
        theirs.usual_at(&["spec", "ingressClassName"])
    } else {
        None
    };
    let class = blueprint
        .request
        .route
        .class
        .as_ref()
        .and_then(text)
        .or(usual_class)
        .or(only_class);
    let mut spec = fields([("ingressClassName", class)]);
    if theirs.most(|neighbour_object| !neighbour_object.built.spec()["tls"].is_empty()) {
        let name_in = |neighbour_object: &NeighbourObject| {
            let ours = as_ours(neighbour_object, host);
            ours["spec"]["tls"]
                .items()
                .first()
                .map_or(Node::NULL, |tls| tls["secretName"].clone())
        };
        let tls = fields([
            ("hosts", Some(hosts.clone())),
            ("secretName", certificate_secret(blueprint, theirs, name_in)),
        ]);
        spec.set(&["tls"], Node::list([tls]));
    }
    spec
}

/// A parent is named with its namespace, and a listener that is made for one neighbour is left out.
fn parents_of(neighbour_object: &NeighbourObject) -> Node {
    let parent = |written: &Node| {
        let mut parent = written.clone();
        if parent.get("namespace").is_none() && !neighbour_object.holes.namespace.is_empty() {
            parent.set(
                &["namespace"],
                Node::string(&neighbour_object.holes.namespace),
            );
        }
        if parent["sectionName"]
            .text()
            .contains(&neighbour_object.holes.name)
        {
            parent.remove(&["sectionName"]);
        }
        parent
    };
    Node::list(
        neighbour_object.written["spec"]["parentRefs"]
            .items()
            .iter()
            .map(parent),
    )
}

fn middlewares_of(neighbour_object: &NeighbourObject) -> Node {
    Node::list(
        route::middlewares(&neighbour_object.written)
            .into_iter()
            .cloned(),
    )
}

fn parents(blueprint: &Blueprint, theirs: &NeighbourObjects) -> Result<Node> {
    let spelled = |neighbour_object: &NeighbourObject| {
        crate::yaml::Printer::inline(&parents_of(neighbour_object), true)
    };
    let most = crate::learn::most_common(theirs.all.iter().map(spelled));
    let usual = theirs
        .all
        .iter()
        .find(|neighbour_object| Some(spelled(neighbour_object)) == most)
        .map(parents_of);
    let usual = usual.filter(|parents| !parents.is_empty());
    let gateways = blueprint
        .model
        .applied()
        .filter(|applied| applied.is("gateway.networking.k8s.io", "Gateway"));
    let known: Vec<(&str, &str)> = gateways
        .map(|applied| {
            (
                blueprint.model.id(&applied).namespace,
                applied.object.name(),
            )
        })
        .sorted()
        .dedup()
        .collect();
    let reference = |namespace: Option<&str>, name: &str| {
        Node::list([fields([
            ("name", text(name)),
            ("namespace", namespace.and_then(text)),
        ])])
    };
    let Some(wanted) = &blueprint.request.route.gateway else {
        return match (usual, &known[..]) {
            (Some(usual), _) => Ok(usual),
            (None, [(namespace, name)]) => Ok(reference(Some(namespace), name)),
            _ => Err(Failure::unusable(
                "no neighbour shows which Gateway an HTTPRoute belongs to",
                "give --gateway [NAMESPACE/]NAME",
            )
            .choose(
                "gateway",
                known
                    .iter()
                    .map(|(namespace, name)| format!("{namespace}/{name}"))
                    .collect(),
            )),
        };
    };
    let is_wanted = |parent: &&Node| {
        parent["name"].text() == &*wanted.name
            && wanted
                .namespace
                .as_deref()
                .is_none_or(|namespace| parent["namespace"].text() == namespace)
    };
    if let Some(parent) = usual.iter().flat_map(Node::items).find(is_wanted) {
        return Ok(Node::list([parent.clone()]));
    }
    let in_git = known
        .iter()
        .find(|(_, name)| *name == &*wanted.name)
        .map(|(namespace, _)| *namespace);
    Ok(reference(
        wanted.namespace.as_deref().or(in_git),
        &wanted.name,
    ))
}

fn traefik_spec(blueprint: &Blueprint, theirs: &NeighbourObjects, host: &str) -> Node {
    let mut spec = fields([("entryPoints", theirs.usual_at(&["spec", "entryPoints"]))]);
    if theirs.most(|neighbour_object| neighbour_object.built.spec().get("tls").is_some()) {
        let shared = theirs
            .shared(|neighbour_object| as_ours(neighbour_object, host)["spec"]["tls"].clone());
        let mut tls = picked(
            &shared,
            &[&["certResolver"], &["options"], &["store"], &["domains"]],
        );
        let name_in = |neighbour_object: &NeighbourObject| {
            as_ours(neighbour_object, host)["spec"]["tls"]["secretName"].clone()
        };
        if let Some(name) = certificate_secret(blueprint, theirs, name_in) {
            tls.set(&["secretName"], name);
        }
        spec.set(&["tls"], tls);
    }
    spec
}

/// What the template sees as `route`, and the labels and annotations that it gets besides.
pub fn of(
    blueprint: &Blueprint,
    kind: &str,
    theirs: &NeighbourObjects,
    hosts: &[Spelled],
    upstream: &Upstream,
) -> Result<(Node, Node)> {
    let request = blueprint.request;
    let names = Node::list(hosts.iter().map(|host| Node::string(&host.written)));
    let host = names.strings().next().unwrap_or_default();
    let spec = match kind {
        "Ingress" => ingress_spec(blueprint, theirs, &names),
        "HTTPRoute" => Node::map([("parentRefs", parents(blueprint, theirs)?)]),
        _ => traefik_spec(blueprint, theirs, host),
    };
    let shared = theirs.shared(|neighbour_object| as_ours(neighbour_object, host));
    let mut learned = if theirs.show_conventions() {
        picked(
            &shared,
            &[&["metadata", "labels"], &["metadata", "annotations"]],
        )
    } else {
        let paths = CLUSTER_ANNOTATIONS.map(|key| ["metadata", "annotations", key]);
        picked(&shared, &paths.each_ref().map(|keys| &keys[..]))
    };
    let keys = ["metadata", "annotations"];
    if learned.dig(&keys).is_map() {
        learned.set(&keys, without_descriptions(blueprint, learned.dig(&keys)));
    }
    // The API server refuses an Ingress whose annotation and field name different classes.
    if spec.get("ingressClassName").is_some() {
        learned.remove(&["metadata", "annotations", "kubernetes.io/ingress.class"]);
    }
    // Even a single example's are taken: without them the app might be open to all.
    let middlewares = filled(&theirs.shared(middlewares_of));
    let name = theirs.conventional(|neighbour_object| {
        Some(
            neighbour_object.written["metadata"]["name"]
                .text()
                .to_owned(),
        )
    });
    let name = name.filter(|name| name.contains(&*request.name));
    let variables = Node::map([
        (
            "name",
            Node::string(name.as_deref().unwrap_or(&request.name)),
        ),
        (
            "api_version",
            theirs.usual_at(&["apiVersion"]).unwrap_or_default(),
        ),
        ("hosts", names.clone()),
        ("service", Node::string(&upstream.service)),
        ("port", Node::literal(upstream.port)),
        ("middlewares", middlewares.unwrap_or_default()),
        ("spec", spec),
    ]);
    Ok((variables, learned))
}
