//! Extends the AppProject when it would deny the workload.

use itertools::Itertools;

use crate::engine::argo::project::Projects;
use crate::engine::argo::{CREATE_NAMESPACE, has_sync_option, sources_of};
use crate::failure::{Failure, Result};
use crate::generate::examples::actions::is_computed;
use crate::generate::neighbour_objects::NeighbourObjects;
use crate::generate::neighbours::Neighbour;
use crate::generate::nodes::{fields, filled, text};
use crate::generate::outputs::{Necessity, OutputItem, Outputs};
use crate::generate::{Blueprint, kept_apart};
use crate::kube::{Object, Origin};
use crate::model::Form;
use crate::model::Location;
use crate::plan::{Op, Order};
use crate::template::Rendered;
use crate::yaml::{Node, Quoting};

fn quoted_like(value: &str, model: Option<&Node>) -> Node {
    Node::scalar(
        value,
        model
            .and_then(Node::quoting)
            .filter(|quoting| *quoting != Quoting::Plain)
            .unwrap_or(Quoting::Text),
    )
}

/// Argo CD creates the namespace with the project's rights. Returns the entry that the project lacks for that.
fn right_to_create_namespace(
    blueprint: &Blueprint,
    projects: &Projects,
    mut project: Object,
    spec: &Node,
) -> Result<Option<Node>> {
    let name = &blueprint.request.namespace;
    let manifest = fields([
        ("apiVersion", text("v1")),
        ("kind", text("Namespace")),
        ("metadata", Some(fields([("name", text(name))]))),
    ]);
    let namespace = Object::new(manifest, Origin::Manifest);
    if !has_sync_option(&spec["syncPolicy"], CREATE_NAMESPACE)
        || blueprint.namespace_exists()
        || projects.allows_kind(&project, &namespace, true)
    {
        return Ok(None);
    }
    let entry = fields([("group", text("")), ("kind", text("Namespace"))]);
    project.node.set(
        &["spec", "clusterResourceWhitelist"],
        Node::list([entry.clone()]),
    );
    if projects.allows_kind(&project, &namespace, true) {
        return Ok(Some(entry));
    }
    Err(Failure::refused(
        format!(
            "AppProject {} forbids creating the namespace {name}",
            project.name()
        ),
        "give a --namespace that exists, or another --project",
    ))
}

/// Whether a project that git lacks is for us to write. One that a neighbour uses must exist outside git.
fn is_new_project<'n>(name: &str, mut in_use: impl Iterator<Item = &'n str>) -> bool {
    name != "default" && !is_computed(name) && in_use.all(|own| own != name)
}

/// Where neighbours each have a project named after themselves, the workload gets one too.
fn add_own_project<'a>(
    blueprint: &Blueprint<'a>,
    out: &mut Outputs,
    projects: &Projects<'a>,
    spec: &Node,
) -> Result<()> {
    let (neighbours, name) = (blueprint.neighbours, spec["project"].text());
    let in_use = neighbours
        .all
        .iter()
        .map(|own| own.owner.spec()["project"].text());
    if blueprint.request.project.is_some()
        || blueprint.amended().is_some()
        || !is_new_project(name, in_use)
    {
        return Ok(());
    }
    let theirs = NeighbourObjects::used_by_neighbours(blueprint, |neighbour| {
        projects.find(
            &neighbour.owner.declared_on,
            neighbour.owner.spec()["project"].text(),
        )
    });
    let mut project = theirs.shared_by_several();
    let file_target = kept_apart::file_target(blueprint, &theirs, name);
    let Some(file_target) = file_target.filter(|_| project.get("kind").is_some()) else {
        let is_named_after_workload = [&*blueprint.request.name, &*blueprint.request.namespace]
            .iter()
            .any(|own| name.contains(own));
        if is_named_after_workload {
            out.todo.push(format!(
                "create the AppProject {name}, or choose another with --project"
            ));
        }
        return Ok(());
    };
    let urls: Vec<&str> = sources_of(spec)
        .iter()
        .map(|source| source["repoURL"].text())
        .dedup()
        .collect();
    project.set(&["metadata", "name"], Node::string(name));
    project.set(
        &["spec", "sourceRepos"],
        Node::list(urls.into_iter().map(Node::string)),
    );
    project.set(
        &["spec", "destinations"],
        Node::list([spec["destination"].clone()]),
    );
    let planned = Object::new(project.clone(), Origin::Manifest);
    if let Some(entry) = right_to_create_namespace(blueprint, projects, planned, spec)? {
        let allowed = project["spec"]["clusterResourceWhitelist"]
            .items()
            .iter()
            .cloned();
        project.set(
            &["spec", "clusterResourceWhitelist"],
            Node::list(allowed.chain([entry]).collect::<Vec<_>>()),
        );
    }
    out.manifests(file_target, Rendered::of(project));
    out.notes.push(format!(
        "this widens permissions: the new AppProject {name} allows this workload's sources and namespace"
    ));
    Ok(())
}

/// A project that allows no source or no destination was closed on purpose.
fn refuse_locked_project(blueprint: &Blueprint, project: &Object) -> Result<()> {
    let is_locked = |own: &Object| {
        ["sourceRepos", "destinations"]
            .iter()
            .any(|key| own.spec()[*key].is_list() && own.spec()[*key].is_empty())
    };
    if !is_locked(project) {
        return Ok(());
    }
    let open = blueprint
        .model
        .written("AppProject")
        .iter()
        .filter(|own| !is_locked(own));
    let names = Vec::from_iter(std::collections::BTreeSet::from_iter(
        open.map(|own| own.name().to_owned()),
    ));
    let help = format!(
        "choose another with --project: {}",
        crate::text::listing(&names)
    );
    Err(Failure::unusable(
        format!(
            "AppProject {} is locked, and scaffold does not open it",
            project.name()
        ),
        help,
    )
    .choose("project", names))
}

/// A project is widened only if the user named it, or the neighbours leave no doubt.
fn refuse_guessed_project(blueprint: &Blueprint, project: &str) -> Result<()> {
    let neighbours = blueprint.neighbours;
    let project_of = |neighbour: &Neighbour| neighbour.owner.spec()["project"].text().to_owned();
    let is_same = |neighbour: &Neighbour| Some(project_of(neighbour) == project);
    let is_near =
        |neighbour: &&Neighbour| neighbour.holes.namespace == *blueprint.request.namespace;
    let is_agreed = neighbours.most(&neighbours.all, is_same) != Some(false)
        || neighbours.most(neighbours.all.iter().filter(is_near), is_same) == Some(true);
    let candidates: Vec<String> = neighbours
        .all
        .iter()
        .map(project_of)
        .sorted()
        .dedup()
        .collect();
    let is_ours_to_choose = !matches!(blueprint.root.source.form, Form::Generated(_))
        && candidates.iter().any(|known| known == project);
    if is_agreed
        || !is_ours_to_choose
        || blueprint.request.project.is_some()
        || blueprint.existing.is_some()
    {
        return Ok(());
    }
    let message = format!(
        "AppProject {project} would have to be widened, and the neighbours use several projects"
    );
    Err(Failure::unusable(
        message,
        format!(
            "choose with --project: {}",
            crate::text::listing(&candidates)
        ),
    )
    .choose("project", candidates))
}

/// A new entry for the project's `destinations`, spelt like the last one for that cluster.
fn destination_entry(
    projects: &Projects,
    project: &Object,
    destination: &Node,
    namespace: &str,
) -> Node {
    let entries = project.spec()["destinations"].items();
    let reaches_cluster = |entry: &&Node| {
        let alone = Object::new(
            Node::map([(
                "spec",
                Node::map([("destinations", Node::list([(*entry).clone()]))]),
            )]),
            Origin::Manifest,
        );
        !entry.any_scalar(|value| value.starts_with('!'))
            && projects.allows_destination(&alone, destination, entry["namespace"].text())
                == Some(true)
    };
    let own = || {
        fields([
            ("server", filled(&destination["server"])),
            ("name", filled(&destination["name"])),
            ("namespace", text(namespace)),
        ])
    };
    let mut entry = entries
        .iter()
        .rfind(reaches_cluster)
        .cloned()
        .unwrap_or_else(own);
    entry.set(
        &["namespace"],
        quoted_like(namespace, entry.get("namespace")),
    );
    entry
}

fn with_computed_fields(blueprint: &Blueprint, spec: &Node) -> Node {
    let mut spec = spec.clone();
    // What a template computes comes to the same as for the voters.
    let built = blueprint
        .neighbours
        .group()
        .find(|own| !own.is_direct())
        .map(|own| own.owner.spec());
    for keys in [
        &["project"][..],
        &["destination", "server"],
        &["destination", "name"],
    ] {
        if let Some(built) = built.filter(|_| is_computed(spec.dig(keys).text())) {
            spec.set(keys, built.dig(keys).clone());
        }
    }
    spec
}

/// Makes the AppProject allow what the Application with this `spec` needs.
pub fn widen(blueprint: &Blueprint, out: &mut Outputs, spec: &Node) -> Result<()> {
    let spec = with_computed_fields(blueprint, spec);
    let (spec, projects) = (&spec, Projects::new(blueprint.model).with_unapplied());
    let Some(project) = projects.find(&blueprint.root.reconciler.cluster, spec["project"].text())
    else {
        return add_own_project(blueprint, out, &projects, spec);
    };
    let mut additions: Vec<(&str, String, Node)> = Vec::new();
    for url in sources_of(spec)
        .iter()
        .filter_map(|source| source["repoURL"].str())
        .filter(|url| !is_computed(url))
    {
        if !projects.allows_source(project, url)
            && additions.iter().all(|(_, _, entry)| entry.text() != url)
        {
            additions.push((
                "sourceRepos",
                format!("the source {url}"),
                quoted_like(url, project.spec()["sourceRepos"].items().last()),
            ));
        }
    }
    let (destination, namespace) = (&spec["destination"], &*blueprint.request.namespace);
    if !["server", "name"]
        .iter()
        .any(|key| is_computed(destination[*key].text()))
        && projects.allows_destination(project, destination, namespace) == Some(false)
    {
        let entry = destination_entry(&projects, project, destination, namespace);
        additions.push(("destinations", format!("the namespace {namespace}"), entry));
    }
    if let Some(whole) = projects.with_inherited(&blueprint.root.reconciler.cluster, project)
        && let Some(entry) = right_to_create_namespace(blueprint, &projects, whole, spec)?
    {
        additions.push((
            "clusterResourceWhitelist",
            "creating namespaces".into(),
            entry,
        ));
    }
    if !additions.is_empty() {
        refuse_locked_project(blueprint, project)?;
        refuse_guessed_project(blueprint, project.name())?;
    }
    for (field, what, entry) in additions {
        let note = format!(
            "this widens permissions: AppProject {} now allows {what}",
            project.name()
        );
        let by_hand = format!(
            "allow {what} under `{field}` of AppProject {}",
            project.name()
        );
        let locate = if project.origin == Origin::Rendered {
            Location::of_rendered
        } else {
            Location::of
        };
        let list = locate(blueprint.model.snapshot, &project.node).dig(&["spec", field]);
        let edit = list.edit(Op::insert(entry, Order::SortedBy("namespace")), by_hand);
        out.all
            .push(OutputItem::Edit(edit, Necessity::Permission(note)));
    }

    Ok(())
}

#[cfg(test)]
mod tests {
    use super::is_new_project;

    #[test]
    fn a_project_is_new_if_no_neighbour_uses_it() {
        let is_new = |name| is_new_project(name, ["blog", "wiki"].into_iter());
        assert!(is_new("shop"));
        assert!(!is_new("wiki") && !is_new("default") && !is_new("{{ .team }}"));
    }
}
