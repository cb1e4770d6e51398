//! `--host`: a route like the neighbours', to the workload's own Service.

mod admission;
mod fields;
mod hosts;
mod in_values;
mod sections;

use std::collections::BTreeSet;

pub(super) use self::fields::with_host;
use self::hosts::{examples, refuse_taken, spelled};
pub use self::in_values::values;
pub use self::sections::host_in_values;
use super::conventions;
use crate::failure::{Failure, Result};
use crate::flag::Flag;
use crate::generate::Blueprint;
use crate::generate::kept_apart::central_file_target;
use crate::generate::layout::reach::{DNS_TARGET, way_in};
use crate::generate::neighbour_objects::NeighbourObject;
use crate::generate::outputs::Outputs;
use crate::generate::writing_context::WritingContext;
use crate::kube::{Object, route};
use crate::model::Location;
use crate::model::request::{Exposure, Request, Upstream};
use crate::plan::{Op, Order};
use crate::yaml::Node;

/// The ways in which the neighbours are exposed: one where they agree, several where they are split, or none.
pub fn usual_exposures(blueprint: &Blueprint) -> Vec<Exposure> {
    let request = &blueprint.request.route;
    if request.gateway.is_some() {
        return vec![Exposure::HttpRoute];
    }
    if request.class.is_some() {
        return vec![Exposure::Ingress];
    }
    if !blueprint.request.is_new()
        && let Some(footprint) = blueprint.footprint()
        && let Some(way) = footprint
            .own()
            .find_map(|member| Exposure::of_kind(member.object.kind()))
    {
        return vec![way];
    }
    if in_values::is_usual(blueprint) {
        return vec![Exposure::Values];
    }
    let theirs = examples(blueprint, None);
    let near = leading(
        &Exposure::ALL,
        theirs
            .all
            .iter()
            .map(|neighbour_object| &neighbour_object.built),
    );
    // The rest of the cluster breaks a tie.
    let routes = blueprint
        .model
        .applied()
        .filter(|applied| blueprint.is_on_cluster(applied));
    let everywhere = leading(&near, routes.map(|applied| applied.object));
    if everywhere.is_empty() {
        near
    } else {
        everywhere
    }
}

/// Returns those of `ways` that the most routes use.
fn leading<'o>(ways: &[Exposure], routes: impl Iterator<Item = &'o Object>) -> Vec<Exposure> {
    let votes: Vec<Exposure> = routes
        .filter_map(|route| Exposure::of_kind(route.kind()))
        .collect();
    let count = |way: &Exposure| votes.iter().filter(|vote| *vote == way).count();
    let most = ways.iter().map(count).max().filter(|most| *most > 0);
    ways.iter()
        .copied()
        .filter(|way| Some(count(way)) == most)
        .collect()
}

/// The whole names, for a way that writes no variables.
pub fn plain_hosts(blueprint: &Blueprint) -> Result<Vec<String>> {
    Ok(spelled(blueprint, &examples(blueprint, None))?
        .into_iter()
        .map(|host| host.built)
        .collect())
}

/// Chooses the Service and port that the route leads to. If no Service is known, it guesses the
/// name that Helm charts usually give theirs.
fn upstream(blueprint: &Blueprint, out: &mut Outputs) -> Upstream {
    let request = blueprint.request;
    if let Some(port) = &request.service {
        return Upstream {
            service: request.name.to_string(),
            port: port.number,
        };
    }
    if let Some(upstream) = &request.route.upstream {
        return upstream.clone();
    }
    let values = request.values.tree();
    let chart = blueprint
        .holes()
        .chart
        .rsplit('/')
        .next()
        .unwrap_or_default();
    let usual = if request.name.contains(chart) {
        request.name.to_string()
    } else {
        format!("{}-{chart}", request.name)
    };
    let in_values = values["service"]["port"].text().parse().ok();
    let guess = Upstream {
        service: values["fullnameOverride"]
            .str()
            .map_or(usual, str::to_owned),
        port: in_values.or(request.container.port).unwrap_or(80),
    };
    out.todo.push(format!(
        "the chart was not rendered, so the route's backend is a guess: check that it has the Service {} with the port {}",
        guess.service, guess.port
    ));
    guess
}

fn gateways_of(spec: &Node) -> Option<String> {
    let parents = spec["parentRefs"].items().iter();
    let names = BTreeSet::from_iter(parents.filter_map(|own| own["name"].str()));
    (!names.is_empty()).then(|| Vec::from_iter(names).join(" and "))
}

/// Adds the hosts of `new` to the route that the workload has.
fn extend(writing: &WritingContext, present: &Object, new: &Node, out: &mut Outputs) {
    let snapshot = writing.blueprint.model.snapshot;
    let written = writing.blueprint.written(present);
    let by_hand = format!(
        "add the hostname to {} {} yourself",
        present.kind(),
        present.name()
    );
    let list = match present.kind() {
        "Ingress" => "rules",
        "HTTPRoute" => "hostnames",
        _ => "routes",
    };
    let at = Location::of(snapshot, written).dig(&["spec", list]);
    for item in new["spec"][list].items() {
        out.edit(at.edit(Op::insert(item.clone(), Order::Last), &by_hand));
    }
    let certified = written["spec"]["tls"]
        .items()
        .first()
        .and_then(|tls| tls.get("hosts"));
    if let Some(hosts) = certified {
        for host in route::hosts(new) {
            out.edit(
                Location::of(snapshot, hosts)
                    .edit(Op::insert(Node::string(host), Order::Last), &by_hand),
            );
        }
    }
}

/// The gateway or the class decides who can reach the app, so one that was not given is named.
fn note_way_in(request: &Request, route: &Node, out: &mut Outputs) {
    let spec = &route["spec"];
    if let Some(target) = route["metadata"]["annotations"][DNS_TARGET].str() {
        out.notes.push(format!(
            "the hostname is published in DNS, with the target {target}, as its neighbours' are"
        ));
    }
    let middlewares = route::middlewares(route);
    if !middlewares.is_empty() {
        let names = middlewares.into_iter().map(route::name_of_middleware);
        out.notes.push(format!(
            "requests pass through {}, as its neighbours' do",
            crate::text::listing(names)
        ));
    }
    if request.route.gateway.is_none()
        && let Some(name) = gateways_of(spec)
    {
        out.notes.push(format!(
            "the route joins the gateway {name}, as its neighbours' do; --gateway chooses another"
        ));
    }
    if request.route.class.is_none()
        && let Some(class) = spec["ingressClassName"].str()
    {
        out.notes.push(format!("the Ingress has the class {class}, as its neighbours' do; --ingress-class chooses another"));
    }
}

fn note_route_in_values(request: &Request, out: &mut Outputs) {
    if let Some(route) = sections::route_in(request.values.tree(), &request.name) {
        let hosts = crate::text::listing(route::hosts(&route));
        let way = way_in(&route, &request.name);
        let through = if way.is_empty() {
            way
        } else {
            format!(", through {way}")
        };
        out.notes
            .push(format!("the chart's values expose it as {hosts}{through}"));
    }
}

pub(in crate::generate) fn add(writing: &WritingContext, out: &mut Outputs) -> Result<()> {
    let (blueprint, request) = (writing.blueprint, writing.blueprint.request);
    let (file, usual_name) = match request.route.exposure {
        _ if request.route.hosts.is_empty() => return Ok(()),
        Some(Exposure::Ingress) => ("ingress.yaml", "ingress.yaml"),
        Some(Exposure::HttpRoute) => ("http-route.yaml", "httproute.yaml"),
        Some(Exposure::IngressRoute) => ("ingress-route.yaml", "ingressroute.yaml"),
        Some(Exposure::Values) => {
            note_route_in_values(request, out);
            return Ok(());
        }
        _ => return Ok(()),
    };
    let kind = request
        .route
        .exposure
        .and_then(Exposure::kind)
        .unwrap_or_default();
    let theirs = examples(blueprint, Some(kind)).of_voters();
    let mut hosts = spelled(blueprint, &theirs)?;
    refuse_taken(blueprint, &hosts)?;
    // A team's template, or the given manifests, may have the route already.
    let given = blueprint.given_objects();
    let mut served: Vec<&Node> = out
        .documents()
        .chain(given.iter().map(|object| &object.node))
        .collect();
    let footprint = if request.is_new() {
        None
    } else {
        blueprint.footprint()
    };
    served.extend(
        footprint
            .iter()
            .flat_map(|footprint| footprint.objects())
            .map(|object| &object.node),
    );
    hosts.retain(|host| {
        !served
            .iter()
            .any(|known| route::hosts(known).iter().any(|name| host.is(name)))
    });
    if hosts.is_empty() {
        return Ok(());
    }
    out.notes
        .extend(hosts.iter().filter_map(|host| host.note.clone()));
    if request.route.gateway.is_none() && request.route.class.is_none() {
        let gateway = |own: &NeighbourObject| gateways_of(own.built.spec());
        let class =
            |own: &NeighbourObject| Some(own.built.spec()["ingressClassName"].str()?.to_owned());
        theirs.refuse_split(
            "the neighbours' routes join several gateways",
            Flag::Gateway,
            gateway,
        )?;
        theirs.refuse_split(
            "the neighbours' Ingresses have several classes",
            Flag::IngressClass,
            class,
        )?;
    }
    let upstream = upstream(blueprint, out);
    let (variables, learned) = fields::of(blueprint, kind, &theirs, &hosts, &upstream)?;
    let rendered = writing.render(file, &Node::map([("route", variables)]), &learned)?;
    rendered
        .documents
        .iter()
        .take(1)
        .for_each(|route| note_way_in(request, route, out));
    rendered
        .documents
        .iter()
        .for_each(|route| admission::ensure(writing, route, out));
    let present = footprint
        .as_ref()
        .and_then(|footprint| footprint.own_of_kind(kind));
    let Some(new) = rendered.documents.first() else {
        return Err(Failure::unusable(
            format!("the template's {file}.j2 renders to nothing"),
            "correct the template",
        ));
    };
    if let Some(present) = present {
        extend(writing, present.object, new, out);
    } else if let Some(file_target) = central_file_target(blueprint, kind) {
        out.manifests(file_target, rendered);
    } else {
        let file_target = conventions::file_target(writing, &theirs, kind, usual_name);
        writing.add_own(file_target, rendered, out);
    }
    Ok(())
}
