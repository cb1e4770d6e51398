//! Finds the routes that the neighbours' charts make from keys in their values.

use crate::generate::Blueprint;
use crate::generate::layout::reach::{find, middlewares_of};
use crate::generate::neighbour_objects::NeighbourObject;
use crate::generate::neighbours::Neighbour;
use crate::generate::nodes::{fields, filled, text};
use crate::kube::{Object, Origin, route};
use crate::learn;
use crate::yaml::Node;

/// Charts keep these keys at the top, or under one component such as `server`.
const DEPTH: usize = 2;

/// The part of a neighbour's values that makes its route.
pub struct RouteValues {
    pub keys: Vec<String>,
    pub content: Node,
    pub host: String,
}

/// The hostname of the first route in Helm values.
pub fn host_in_values(values: &Node) -> Option<&str> {
    host_in(find(values, &["ingress", "route", "httpRoute"])?)
}

pub fn host_in(node: &Node) -> Option<&str> {
    let found = find(node, &["host", "hostname", "hosts", "hostnames"])?;
    let first = found.one_or_many().first()?;
    first
        .str()
        .or_else(|| host_in(first))
        .filter(|host| host.contains('.'))
}

fn section_in(values: &Node, depth: usize) -> Option<RouteValues> {
    let is_route = |key: &str| {
        ["ingress", "route", "httproute", "ingressroute"].contains(&&*key.to_lowercase())
    };
    let own = values
        .entries()
        .iter()
        .filter(|(key, content)| is_route(key.text()) && content["enabled"].bool() != Some(false));
    for (key, content) in own {
        if let Some(host) = host_in(content) {
            return Some(RouteValues {
                keys: vec![key.text().to_owned()],
                content: content.clone(),
                host: host.to_owned(),
            });
        }
    }
    if depth <= 1 {
        return None;
    }
    values.entries().iter().find_map(|(key, inner)| {
        let mut section = section_in(inner, depth - 1)?;
        section.keys.insert(0, key.text().to_owned());
        Some(section)
    })
}

/// Finds the route in a neighbour's values, both as it reaches Helm and as it is written before
/// Flux fills in its variables.
pub fn sections(
    blueprint: &Blueprint,
    neighbour: &Neighbour,
) -> Option<(RouteValues, RouteValues)> {
    let release = neighbour.release?;
    let built = release.values.merged();
    let written = release.object.as_ref().and_then(|object| {
        let document = crate::model::footprint::as_written(blueprint.model.snapshot, object);
        section_in(&document["spec"]["values"], DEPTH)
    });
    Some((
        section_in(&built, DEPTH)?,
        written.or_else(|| section_in(&built, DEPTH))?,
    ))
}

fn as_route(section: &RouteValues, name: &str) -> Node {
    let host = Node::string(section.host.replace("{{ .Release.Name }}", name));
    let middlewares = middlewares_of(&section.content).into_iter();
    let filters = Node::list(middlewares.filter(|own| route::is_middleware(own)).cloned());
    let (kind, spec) = match find(&section.content, &["parentRefs"]) {
        Some(parents) => (
            "HTTPRoute",
            Node::map([
                ("parentRefs", parents.clone()),
                ("hostnames", Node::list([host])),
                ("rules", Node::list([Node::map([("filters", filters)])])),
            ]),
        ),
        None => {
            let spec = fields([
                (
                    "ingressClassName",
                    find(&section.content, &["className", "ingressClassName"]).cloned(),
                ),
                (
                    "tls",
                    find(&section.content, &["tls"])
                        .filter(|tls| tls.is_list())
                        .cloned(),
                ),
                ("rules", Some(Node::list([Node::map([("host", host)])]))),
            ]);
            ("Ingress", spec)
        }
    };
    let annotations = find(&section.content, &["annotations"]).and_then(filled);
    let metadata = fields([("name", text(name)), ("annotations", annotations)]);
    Node::map([
        ("kind", Node::string(kind)),
        ("metadata", metadata),
        ("spec", spec),
    ])
}

/// The route that these values stand for.
pub fn route_in(values: &Node, name: &str) -> Option<Node> {
    Some(as_route(&section_in(values, DEPTH)?, name))
}

/// The routes that the neighbours' values stand for, as far as usual keys show them.
pub fn as_routes<'a>(blueprint: &Blueprint<'a>) -> Vec<NeighbourObject<'a>> {
    let of = |neighbour: &'a Neighbour<'a>| {
        let (built, written) = sections(blueprint, neighbour)?;
        let name = &neighbour.holes.name;
        Some(NeighbourObject {
            built: Object::new(as_route(&built, name), Origin::Manifest),
            written: learn::without_identity(&as_route(&written, name)),
            holes: neighbour.holes.clone(),
            neighbour: Some(neighbour).filter(|neighbour| neighbour.is_chosen),
        })
    };
    blueprint.neighbours.all.iter().filter_map(of).collect()
}
