//! The hostnames of an Ingress, an HTTPRoute, Traefik's IngressRoute and a TunnelBinding.

use crate::yaml::Node;

/// Top-level domains that nobody registers under.
const PRIVATE_DOMAINS: [&str; 13] = [
    "cluster",
    "corp",
    "example",
    "home",
    "homelab",
    "internal",
    "intranet",
    "lab",
    "lan",
    "local",
    "localdomain",
    "localhost",
    "test",
];
/// As in `example.co.uk`.
const UNDER_COUNTRIES: [&str; 7] = ["ac", "co", "com", "edu", "gov", "net", "org"];

/// Returns the names in each ``Host(`…`)`` of a Traefik rule.
fn hosts_in_rule(rule: &str) -> impl Iterator<Item = &str> {
    let calls = rule.split("Host(").skip(1);
    calls.flat_map(|call| {
        let arguments = call.split(')').next().unwrap_or_default();
        arguments.split(['`', '"']).skip(1).step_by(2)
    })
}

pub fn is_route(object: &super::Object) -> bool {
    matches!(
        object.kind(),
        "Ingress" | "HTTPRoute" | "IngressRoute" | "TunnelBinding"
    )
}

/// Returns the hostnames of a route, and none for any other kind.
pub fn hosts(route: &Node) -> Vec<&str> {
    let spec = &route["spec"];
    match route["kind"].text() {
        "Ingress" => spec["rules"]
            .items()
            .iter()
            .filter_map(|rule| rule["host"].str())
            .collect(),
        "HTTPRoute" => spec["hostnames"].strings().collect(),
        "IngressRoute" => {
            let rules = spec["routes"].items().iter();
            rules
                .flat_map(|rule| hosts_in_rule(rule["match"].text()))
                .collect()
        }
        "TunnelBinding" => {
            let subjects = route["subjects"].items().iter();
            subjects
                .filter_map(|subject| subject["spec"]["fqdn"].str())
                .collect()
        }
        _ => Vec::new(),
    }
}

/// The domain under which a new host would stand beside that of the app `name`. A host that is a
/// registered domain itself, such as `example.com`, is that domain.
pub fn domain<'h>(host: &'h str, name: &str) -> Option<&'h str> {
    // A Go template in the first label may hold dots.
    let rest = host.rsplit_once("}}").map_or(host, |own| own.1);
    let (label, above) = rest.split_once('.')?;
    let is_public_suffix = match above.split_once('.') {
        None => above.chars().all(|c| c.is_ascii_alphabetic()) && !PRIVATE_DOMAINS.contains(&above),
        Some((kind, country)) => country.len() == 2 && UNDER_COUNTRIES.contains(&kind),
    };
    let is_registered =
        is_public_suffix && rest == host && label != name && !label.contains(['$', '*']);
    Some(if is_registered { host } else { above })
}

fn is_every_path(path: &Node) -> bool {
    matches!(path.text(), "" | "/" | "/*")
}

/// The rule of an HTTPRoute or an IngressRoute that takes whatever its other rules do not.
fn rule_for_every_path(route: &Node) -> Option<&Node> {
    let takes_all = |rule: &&Node| {
        let matches = rule["matches"].items();
        !rule["match"].text().contains("&&")
            && (matches.is_empty()
                || matches
                    .iter()
                    .any(|one| is_every_path(&one["path"]["value"])))
    };
    rules(route).iter().find(takes_all)
}

fn rules(route: &Node) -> &[Node] {
    let spec = &route["spec"];
    spec.get("routes").unwrap_or(&spec["rules"]).items()
}

/// What a request for any path passes through: Traefik's middlewares, or the filters that name one.
/// A rule for one path often has none, so that an API or a login stays open.
pub fn middlewares(route: &Node) -> Vec<&Node> {
    let Some(rule) = rule_for_every_path(route).or(rules(route).first()) else {
        return Vec::new();
    };
    let filters = rule["filters"].items().iter();
    let filters = filters.filter(|own| is_middleware(own));
    rule["middlewares"].items().iter().chain(filters).collect()
}

/// Whether a filter of an HTTPRoute hands the request to something else, as opposed to rewriting it.
pub fn is_middleware(filter: &Node) -> bool {
    matches!(filter["type"].text(), "ExtensionRef" | "ExternalAuth")
}

pub fn name_of_middleware(middleware: &Node) -> &str {
    let names = [
        &middleware["extensionRef"],
        &middleware["externalAuth"]["backendRef"],
        middleware,
    ];
    names
        .iter()
        .find_map(|own| own["name"].str())
        .unwrap_or(middleware.text())
}

/// Whether it takes every path of its hosts, as opposed to some below them.
pub fn takes_whole_host(route: &Node) -> bool {
    match route["kind"].text() {
        "Ingress" => rules(route)
            .iter()
            .flat_map(|rule| rule["http"]["paths"].items())
            .any(|path| is_every_path(&path["path"])),
        "HTTPRoute" | "IngressRoute" => rule_for_every_path(route).is_some(),
        _ => route["subjects"]
            .items()
            .iter()
            .any(|subject| is_every_path(&subject["spec"]["path"])),
    }
}

#[cfg(test)]
mod tests {
    use super::domain;

    #[test]
    fn a_registered_domain_keeps_its_first_label() {
        for (host, expected) in [
            ("pages.example.com", "example.com"),
            ("example.com", "example.com"),
            ("example.co.uk", "example.co.uk"),
            ("pages.lan", "lan"),
            ("blog.attic", "attic"),
            ("pages.${DOMAIN}", "${DOMAIN}"),
            ("{{ .Release.Name }}.attic", "attic"),
        ] {
            assert_eq!(domain(host, "blog"), Some(expected));
        }
    }
}
