//! Extends the AppProject when it would deny the workload.

use super::conventions::has_sync_option;
use super::project::Projects;
use super::{CREATE_NAMESPACE, sources_of};
use crate::engine::generate::{Job, Route, Sibling, Writer, as_written, fields, filled, text};
use crate::failure::{Failure, Result};
use crate::kube::{Object, Origin};
use crate::model::Form;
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
    job: &Job,
    projects: &Projects,
    mut project: Object,
    spec: &Node,
) -> Result<Option<Node>> {
    let name = &job.request.namespace;
    let manifest = fields([
        ("apiVersion", text("v1")),
        ("kind", text("Namespace")),
        ("metadata", Some(fields([("name", text(name))]))),
    ]);
    let namespace = Object::new(manifest, Origin::Manifest);
    if !has_sync_option(&spec["syncPolicy"], CREATE_NAMESPACE)
        || job.namespace_exists(&job.root.reconciler.cluster)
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

/// Where neighbours each have a project named after themselves, the workload gets one too.
fn add_own_project<'a>(
    job: &Job<'a>,
    writer: &mut Writer,
    projects: &Projects<'a>,
    spec: &Node,
) -> Result<()> {
    let (siblings, name) = (job.siblings, spec["project"].text());
    let is_in_use = siblings
        .all
        .iter()
        .any(|sibling| sibling.owner.spec()["project"].text() == name);
    if job.request.project.is_some() || is_in_use || name == "default" || job.amended().is_some() {
        return Ok(());
    }
    let project_of = |sibling: &Sibling<'a>| {
        projects.find(&sibling.owner.home, sibling.owner.spec()["project"].text())
    };
    let placement = siblings.place(
        &siblings.all,
        |sibling| Some(siblings.path_of(project_of(sibling)?)),
        |pattern, _| !pattern.is_literal(),
    );
    let mut project = siblings.shared(
        &siblings.all,
        |sibling| Some(as_written(job.model.snapshot, project_of(sibling)?)),
        &[],
    );
    let example = placement
        .as_ref()
        .and_then(|placement| Some((placement, project_of(placement.example)?)));
    let Some((placement, example)) = example.filter(|_| project.get("kind").is_some()) else {
        let is_own = [&*job.request.name, &*job.request.namespace]
            .iter()
            .any(|own| name.contains(own));
        writer
            .draft
            .plan
            .todo
            .extend(is_own.then(|| {
                format!("create the AppProject {name}, or choose another with --project")
            }));
        return Ok(());
    };
    let mut urls: Vec<&str> = sources_of(spec)
        .iter()
        .map(|source| source["repoURL"].text())
        .collect();
    urls.dedup();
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
    if let Some(entry) = right_to_create_namespace(job, projects, planned, spec)? {
        let allowed = project["spec"]["clusterResourceWhitelist"]
            .items()
            .iter()
            .cloned();
        project.set(
            &["spec", "clusterResourceWhitelist"],
            Node::list(allowed.chain([entry]).collect::<Vec<_>>()),
        );
    }
    writer.add(
        &placement.path,
        &Rendered::of(project),
        Route::Like(example.clone(), placement.example.holes.clone()),
    );
    writer.draft.plan.notes.push(format!(
        "this widens permissions: the new AppProject {name} allows this workload's sources and namespace"
    ));
    Ok(())
}

/// A project is widened only if the user named it, or the neighbours leave no doubt.
fn refuse_guessed_project(job: &Job, project: &str) -> Result<()> {
    let siblings = job.siblings;
    let project_of = |sibling: &Sibling| sibling.owner.spec()["project"].text().to_owned();
    let is_same = |sibling: &Sibling| Some(project_of(sibling) == project);
    let is_near = |sibling: &&Sibling| sibling.holes.namespace == *job.request.namespace;
    let is_agreed = siblings.most(&siblings.all, is_same) != Some(false)
        || siblings.most(siblings.all.iter().filter(is_near), is_same) == Some(true);
    let mut candidates: Vec<String> = siblings.all.iter().map(project_of).collect();
    candidates.sort();
    candidates.dedup();
    let is_ours_to_choose = !matches!(job.root.source.form, Form::Generated { .. })
        && candidates.iter().any(|known| known == project);
    if is_agreed || !is_ours_to_choose || job.request.project.is_some() || job.existing.is_some() {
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

/// `spec` is the Application's.
pub fn widen(job: &Job, writer: &mut Writer, spec: &Node) -> Result<()> {
    let projects = Projects::new(job.model).with_unapplied();
    let Some(project) = projects.find(&job.root.reconciler.cluster, spec["project"].text()) else {
        return add_own_project(job, writer, &projects, spec);
    };
    let mut additions: Vec<(&str, String, Node)> = Vec::new();
    for url in sources_of(spec)
        .iter()
        .filter_map(|source| source["repoURL"].str())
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
    let (destination, namespace) = (&spec["destination"], &*job.request.namespace);
    if projects.allows_destination(project, destination, namespace) == Some(false) {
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
        additions.push(("destinations", format!("the namespace {namespace}"), entry));
    }
    if let Some(whole) = projects.with_inherited(&job.root.reconciler.cluster, project)
        && let Some(entry) = right_to_create_namespace(job, &projects, whole, spec)?
    {
        additions.push((
            "clusterResourceWhitelist",
            "creating namespaces".into(),
            entry,
        ));
    }
    if !additions.is_empty() {
        refuse_guessed_project(job, project.name())?;
    }
    for (field, what, entry) in additions {
        // One plan may add two sources with one URL.
        let note = format!(
            "this widens permissions: AppProject {} now allows {what}",
            project.name()
        );
        if writer.draft.plan.notes.contains(&note) {
            continue;
        }
        let by_hand = format!(
            "allow {what} under `{field}` of AppProject {}",
            project.name()
        );
        writer
            .draft
            .edit_at(&project.node, &by_hand, |editor, address| {
                let address = address.key("spec").key(field);
                let key = |entry: &Node| entry.get("namespace").unwrap_or(entry).text().to_owned();
                let keys: Vec<String> = editor.items(&address).iter().map(key).collect();
                let position = if keys.len() > 2 && keys.is_sorted() {
                    keys.partition_point(|known| *known < key(&entry))
                } else {
                    keys.len()
                };
                editor.insert(&address, position, entry)
            })?;
        writer.draft.plan.notes.push(note);
    }

    Ok(())
}
