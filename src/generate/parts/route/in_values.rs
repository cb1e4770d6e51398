//! The values that make a chart give the new workload its route.

use super::fields::{with_host, without_descriptions};
use super::hosts::{examples, refuse_taken, spelled};
use super::sections::{as_routes, host_in, sections};
use crate::failure::{Failure, Result};
use crate::generate::Blueprint;
use crate::generate::examples::words::replaced;
use crate::generate::layout::reach::way_in;
use crate::generate::neighbour_objects::NeighbourObjects;
use crate::generate::neighbours::Neighbour;
use crate::kube::route;
use crate::learn;
use crate::yaml::Node;

/// Holds the place of a hostname while the names around it are translated.
const STAND_IN: &str = "\u{e020}.\u{e020}";

/// A neighbour's first route with its first host, and our port for the one that it leads to.
fn cut_down(blueprint: &Blueprint, holes: &learn::Holes, key: &str, node: &Node) -> Node {
    if node.is_list() {
        let most = if matches!(key, "hosts" | "hostnames" | "tls" | "rules" | "paths") {
            1
        } else {
            usize::MAX
        };
        return Node::list(
            node.items()
                .iter()
                .take(most)
                .map(|own| cut_down(blueprint, holes, key, own)),
        );
    }
    let port = blueprint
        .request
        .container
        .port
        .filter(|_| matches!(key, "port" | "number") && node.text().parse::<u16>().is_ok());

    let theirs = &*holes.name;
    let our_services = blueprint.request.values.tree()["service"].entries();
    match key {
        // It names a key under `service`, and ours has its own.
        "identifier" if let [(only, _)] = our_services => Node::string(only.text()),
        "annotations" => without_descriptions(blueprint, node),
        // A chart tells several Services apart by a suffix, and names a single one as the release.
        "backendRefs"
            if our_services.len() == 1
                && node["name"].text().starts_with(&format!("{theirs}-")) =>
        {
            let mut backend = cut_down(blueprint, holes, "", node);
            backend.set(&["name"], Node::string(theirs));
            backend
        }
        // A parent with no namespace is looked for in the route's, which may not be the neighbour's.
        "parentRefs"
            if node.is_map()
                && node.get("namespace").is_none()
                && !["", &blueprint.request.namespace].contains(&&*holes.namespace) =>
        {
            let mut parent = node.clone();
            parent.set(&["namespace"], Node::string(&holes.namespace));
            parent
        }
        // Their ports are a Gateway's listener, a redirect's or another Service's.
        "parentRefs" | "filters" => node.clone(),
        _ if node.is_map() => {
            let are_routes = node
                .entries()
                .iter()
                .all(|(_, own)| own.is_map() && host_in(own).is_some());
            let kept = node
                .entries()
                .iter()
                .take(if are_routes { 1 } else { usize::MAX });
            Node::map(kept.map(|(key, value)| {
                // A route may be keyed by its workload's name.
                let own_key = if are_routes {
                    replaced(key.text(), theirs, &blueprint.request.name)
                } else {
                    key.text().to_owned()
                };
                (own_key, cut_down(blueprint, holes, key.text(), value))
            }))
        }
        _ => port.map_or_else(|| node.clone(), Node::literal),
    }
}

fn with_same_chart<'a>(blueprint: &Blueprint<'a>) -> impl Iterator<Item = &'a Neighbour<'a>> {
    let chart = &blueprint.holes().chart;
    blueprint
        .neighbours
        .with_charts()
        .filter(move |neighbour| neighbour.holes.chart == *chart)
}

/// Whether most of the exposed neighbours with this chart leave the route to it.
pub fn is_usual(blueprint: &Blueprint) -> bool {
    let uses_values = |neighbour: &Neighbour| {
        let has_route = neighbour
            .footprint
            .own()
            .any(|member| !route::hosts(&member.object.node).is_empty());
        let has_section = sections(blueprint, neighbour).is_some();
        (has_route || has_section).then_some(has_section)
    };
    blueprint
        .neighbours
        .most(with_same_chart(blueprint), uses_values)
        == Some(true)
}

/// The values that give the new workload its route.
pub fn values(blueprint: &Blueprint) -> Result<Node> {
    let mut routes = as_routes(blueprint);
    routes.retain(|neighbour_object| {
        with_same_chart(blueprint)
            .any(|neighbour| neighbour.holes.name == neighbour_object.holes.name)
    });
    let known = if routes.is_empty() {
        examples(blueprint, None)
    } else {
        NeighbourObjects::new(blueprint, routes)
    };
    let hosts = spelled(blueprint, &known)?;
    refuse_taken(blueprint, &hosts)?;
    let [host] = &hosts[..] else {
        return Err(Failure::unusable(
            "--expose values takes one --host",
            "add the others with --set, or choose another way",
        ));
    };
    let of = |neighbour: &Neighbour| {
        let (_, section) = sections(blueprint, neighbour)?;
        let content = with_host(
            &cut_down(
                blueprint,
                &neighbour.holes,
                "",
                &learn::without_secrets(&section.content),
            ),
            &section.host,
            STAND_IN,
        );
        let mut values = Node::empty_map();
        let keys: Vec<&str> = section.keys.iter().map(String::as_str).collect();
        values.set(
            &keys,
            neighbour.holes.translate_tree(&content, blueprint.holes()),
        );
        Some(with_host(&values, STAND_IN, &host.written))
    };
    let mut voters: Vec<&Neighbour> = with_same_chart(blueprint).collect();
    if let Some(chosen) = voters
        .iter()
        .find(|neighbour| neighbour.is_chosen && of(neighbour).is_some())
    {
        voters = vec![chosen];
    }
    let mut theirs: Vec<Node> = voters.into_iter().filter_map(of).collect();
    // One neighbour's values may be copied whole, and must not bring a way in that is its own.
    let way = |values: &Node| way_in(values, &blueprint.request.name);
    let usual = learn::most_common(theirs.iter().map(way));
    theirs.retain(|own| Some(way(own)) == usual);
    let none = learn::Holes::default();
    let examples: Vec<learn::VotingNode> = theirs.iter().map(|values| (values, &none)).collect();
    let shared = Some(learn::consensus(&examples, &none)).filter(|shared| {
        // A certificate for the hostname is no route to it.
        let count = |values: &Node| {
            let mut count = 0;
            values.each_scalar(&mut |own| count += usize::from(own.text() == host.written));
            count
        };
        Some(count(shared)) >= learn::most_common(theirs.iter().map(count))
    });
    shared
        .or_else(|| learn::plurality(&examples, &none))
        .ok_or_else(|| {
            Failure::unusable(
                "no neighbour with this chart shows which of its values make a route",
                "give those values with --set, or choose another way with --expose",
            )
        })
}
