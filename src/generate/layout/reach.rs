//! Who can reach a neighbour, and where its data is kept. A bare majority decides neither.

use crate::flag::Flag;
use crate::generate::examples::words::holds;
use crate::kube::{Object, route};
use crate::model::request::Request;
use crate::model::{Model, Workload};
use crate::yaml::Node;

/// It publishes a route's hosts in DNS, often through a tunnel to the internet.
pub const DNS_TARGET: &str = "external-dns.alpha.kubernetes.io/target";
/// Annotations with these words say who is let in.
const GUARDS: [&str; 6] = [
    DNS_TARGET,
    "middlewares",
    "auth-url",
    "whitelist-source-range",
    "allowlist-source-range",
    "entrypoints",
];

/// Whether an annotation says who is let in.
pub fn is_guard(key: &str) -> bool {
    key.contains("auth") || GUARDS.iter().any(|own| key.ends_with(own))
}

/// The first value under one of these keys, at any depth.
pub fn find<'n>(node: &'n Node, keys: &[&str]) -> Option<&'n Node> {
    let own = keys
        .iter()
        .find_map(|key| node.get(key).filter(|value| !value.is_empty()));
    let mut inner = node
        .entries()
        .iter()
        .map(|(_, value)| value)
        .chain(node.items());
    own.or_else(|| inner.find_map(|inner| find(inner, keys)))
}

/// Those of a route, or of the values that make one.
pub fn middlewares_of(route: &Node) -> Vec<&Node> {
    if route.get("spec").is_some() {
        return route::middlewares(route);
    }
    let filters = find(route, &["filters"]).map_or(&[][..], Node::items);
    let middlewares = find(route, &["middlewares"]).map_or(&[][..], Node::one_or_many);
    middlewares
        .iter()
        .chain(filters.iter().filter(|own| route::is_middleware(own)))
        .collect()
}

/// The way in that a route takes, or the values that make one.
pub fn way_in(route: &Node, name: &str) -> String {
    let names = |keys: &[&str]| {
        Vec::from_iter(
            find(route, keys)
                .map_or(&[][..], Node::one_or_many)
                .iter()
                .map(|own| own.get("name").unwrap_or(own).text()),
        )
    };
    let annotations = find(route, &["annotations"])
        .map_or(&[][..], Node::entries)
        .iter();
    let guards = annotations.filter(|(key, _)| GUARDS.iter().any(|own| key.text().ends_with(own)));
    let mut words = [
        names(&["parentRefs"]),
        names(&["ingressClassName", "className"]),
        names(&["entryPoints"]),
        middlewares_of(route)
            .into_iter()
            .map(route::name_of_middleware)
            .collect(),
    ]
    .concat();
    words.extend(guards.map(|(_, value)| value.text()));
    words.retain(|own| !own.is_empty() && !holds(own, name));
    words.dedup();
    words.join(" and ")
}

/// What the workload says about the parts that are asked for and that no flag settles.
pub fn of_parts(
    model: &Model,
    workload: &Workload,
    name: &str,
    request: &Request,
) -> [Option<String>; 2] {
    let wanted = &request.route;
    // A workload may be a folder of several apps.
    let is_of_neighbour = |own: &&Object| {
        holds(&workload.name, name) || holds(model.snapshot.path_of(own.node.at).as_str(), name)
    };
    let is_open = !wanted.hosts.is_empty() && wanted.gateway.is_none() && wanted.class.is_none();
    let needs_class = request.answers.has(Flag::Pvc) && !request.answers.has(Flag::StorageClass);
    if !is_open && !needs_class {
        return [None, None];
    }
    let footprint = model.footprint(workload);
    let values = model
        .first_release(workload)
        .filter(|own| holds(&workload.name, name) || holds(&own.name, name))
        .map(|own| own.values.merged())
        .unwrap_or_default();
    let in_values = find(&values, &["ingress", "route", "httpRoute"])
        .filter(|own| own["enabled"].bool() != Some(false));
    let in_values = in_values.and_then(|own| {
        Some((
            own,
            find(own, &["host", "hostname", "hosts", "hostnames"])?
                .one_or_many()
                .first()?,
        ))
    });
    let in_values = in_values.map(|(own, host)| (own, host.get("host").unwrap_or(host).text()));
    let routes = footprint
        .objects()
        .filter(is_of_neighbour)
        .filter(|own| {
            wanted
                .exposure
                .is_none_or(|way| way.kind() == Some(own.kind()))
        })
        .filter_map(|own| Some((&own.node, *route::hosts(&own.node).first()?)));
    let ours = wanted.hosts.first();
    let ours = ours.and_then(|own| route::domain(own.as_str(), &request.name));
    let reach = routes.chain(in_values).find_map(|(route, host)| {
        match (ours, route::domain(host, name)?) {
            (None, theirs) => Some(format!("under {theirs} through {}", way_in(route, name))),
            (Some(ours), theirs) => (ours == theirs || theirs.contains('$'))
                .then(|| format!("through {}", way_in(route, name))),
        }
    });
    let claim = footprint
        .objects()
        .filter(is_of_neighbour)
        .find(|own| own.kind() == "PersistentVolumeClaim");
    let class = claim.and_then(|own| own.spec()["storageClassName"].str());
    [
        reach
            .filter(|_| is_open)
            .map(|own| format!("reached {}", own.trim_end_matches("through ").trim_end())),
        class
            .filter(|_| needs_class)
            .map(|own| format!("storage class {own}")),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::yaml::sample;

    #[test]
    fn a_way_in_names_gateways_classes_and_guards_but_not_what_is_the_neighbour_s_own() {
        for (route, way) in [
            ("{spec: {parentRefs: [{name: internal}]}}", "internal"),
            (
                "{ingress: {className: nginx, annotations: {a/auth-url: sso, a/timeout: '9'}}}",
                "nginx and sso",
            ),
            (
                "{metadata: {annotations: {external-dns.alpha.kubernetes.io/target: tunnel}}, spec: {ingressClassName: nginx}}",
                "nginx and tunnel",
            ),
            (
                "{spec: {entryPoints: [web], routes: [{middlewares: [{name: blog-strip}]}]}}",
                "web",
            ),
        ] {
            assert_eq!(way_in(&sample(route), "blog"), way);
        }
    }
}
