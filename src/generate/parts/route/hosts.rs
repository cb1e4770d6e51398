//! The routes to learn from, and the new hostnames as their authors would spell them.

use super::sections;
use crate::failure::{Code, Failure, Result};
use crate::flag::Flag;
use crate::generate::Blueprint;
use crate::generate::neighbour_objects::{NeighbourObject, NeighbourObjects};
use crate::kube::envsubst::is_unresolved;
use crate::kube::{Object, route};
use crate::learn::most_common;
use crate::model::request::Host;

pub struct Spelled {
    /// The hostname as the manifest spells it, which may hold a variable.
    pub written: String,
    /// What the cluster sees, as far as git shows it.
    pub built: String,
    pub note: Option<String>,
}

impl Spelled {
    pub fn is(&self, host: &str) -> bool {
        host.eq_ignore_ascii_case(&self.built) || host == self.written
    }
}

/// Lists each domain of a route as it is written, and as it is built.
fn domains<'s>(neighbour_object: &'s NeighbourObject) -> impl Iterator<Item = (&'s str, &'s str)> {
    let pairs = route::hosts(&neighbour_object.written)
        .into_iter()
        .zip(route::hosts(&neighbour_object.built.node));
    pairs.filter_map(|(written, built)| {
        let domain = |host| route::domain(host, &neighbour_object.holes.name);
        let built = domain(built)?;
        // An overlay may replace the whole name, which makes the written one no example.
        Some((
            domain(written)
                .filter(|written| is_unresolved(written))
                .unwrap_or(built),
            built,
        ))
    })
}

/// Finds routes to learn from, of that kind or of any. Those under the requested domain count
/// before the others.
pub fn examples<'a>(blueprint: &Blueprint<'a>, kind: Option<&str>) -> NeighbourObjects<'a> {
    let is_wanted = |object: &Object| {
        kind.is_none_or(|kind| object.kind() == kind) && !route::hosts(&object.node).is_empty()
    };
    let mut theirs = NeighbourObjects::nearest(blueprint, is_wanted);
    let mut implied = sections::as_routes(blueprint);
    implied.retain(|neighbour_object| is_wanted(&neighbour_object.built));
    // Where most routes are in charts' values, the few manifests are the exceptions.
    let has_the_chosen = implied.iter().any(|own| own.neighbour.is_some());
    if !theirs.is_chosen() && (has_the_chosen || implied.len() > 2 * theirs.all.len()) {
        theirs = NeighbourObjects::new(blueprint, implied);
    }
    let request = &blueprint.request.route;
    if let Some(gateway) = &request.gateway {
        theirs.prefer(|neighbour_object| {
            neighbour_object.built.spec()["parentRefs"].any_scalar(|text| text == &*gateway.name)
        });
    }
    if let Some(class) = &request.class {
        theirs.prefer(|neighbour_object| {
            neighbour_object.built.spec()["ingressClassName"].text() == &**class
        });
    }
    let ours = request.hosts.first();
    let ours = ours.and_then(|host| route::domain(host.as_str(), &blueprint.request.name));
    theirs.prefer(|neighbour_object| {
        domains(neighbour_object)
            .any(|(written, built)| [Some(written), Some(built)].contains(&ours))
    });
    theirs
}

pub fn spelled(blueprint: &Blueprint, theirs: &NeighbourObjects) -> Result<Vec<Spelled>> {
    let request = &blueprint.request.route;
    let known: Vec<(&str, &str)> = theirs.all.iter().flat_map(domains).collect();
    let spell = |host: &Host| {
        let given = host.as_str();
        let found = if host.lacks_domain() {
            let usual = most_common(&known).ok_or_else(|| {
                Failure::unusable(
                    format!("--host: `{given}` has no domain, and there is none to copy from a neighbour"),
                    format!("give the whole name, such as {given}.example.com"),
                ).caused_by(Flag::Host)
            })?;
            Some((given, *usual))
        } else {
            let below =
                |domain: &(&'_ str, &'_ str)| given.strip_suffix(domain.1)?.strip_suffix('.');
            known
                .iter()
                .find_map(|domain| Some((below(domain)?, *domain)))
        };
        let Some((label, (written, built))) = found else {
            let hidden = most_common(&known).filter(|(_, built)| is_unresolved(built));
            let label = given.split('.').next().unwrap_or_default();
            return Ok(Spelled {
                written: given.into(),
                built: given.into(),
                note: hidden.map(|(written, _)| {
                    format!("the neighbours use the domain {written}, whose value is not in git: give --host {label} to use it too")
                }),
            });
        };
        let written = if request.avoids_variables {
            built
        } else {
            written
        };
        Ok(Spelled {
            written: format!("{label}.{written}"),
            built: format!("{label}.{built}"),
            note: host
                .lacks_domain()
                .then(|| format!("the hostname is {label}.{built}")),
        })
    };
    request.hosts.iter().map(spell).collect()
}

/// Refuses a hostname that is in use, since two routes for one whole hostname would split its
/// traffic.
pub fn refuse_taken(blueprint: &Blueprint, hosts: &[Spelled]) -> Result<()> {
    let model = blueprint.model;
    let own = blueprint.own_places();
    let belongs_to_workload = |object: &Object| {
        own.contains(&object.node.at)
            || blueprint.existing.is_some() && object.name() == &*blueprint.request.name
    };
    let routes = model
        .applied()
        .filter(|applied| blueprint.is_on_cluster(applied) && !belongs_to_workload(applied));
    let mut taken: Vec<(String, String)> = Vec::new();
    for applied in routes.filter(|applied| route::takes_whole_host(&applied.node)) {
        let holder = format!(
            "{}, in {}",
            model.id(&applied),
            model.snapshot.path_of(applied.node.at)
        );
        taken.extend(
            route::hosts(&applied.node)
                .into_iter()
                .map(|host| (host.to_owned(), holder.clone())),
        );
    }
    for neighbour_object in sections::as_routes(blueprint) {
        let holder = format!("the values of {}", neighbour_object.holes.name);
        taken.extend(
            route::hosts(&neighbour_object.built.node)
                .into_iter()
                .map(|host| (host.to_owned(), holder.clone())),
        );
    }
    match taken
        .iter()
        .find(|(name, _)| hosts.iter().any(|host| host.is(name)))
    {
        Some((name, holder)) => Err(Failure::refused(
            format!("the hostname {name} is taken by {holder}"),
            "choose another --host",
        )
        .with_code(Code::NameTaken)
        .caused_by(Flag::Host)),
        None => Ok(()),
    }
}
