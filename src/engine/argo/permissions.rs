//! Extends the AppProject when it would deny the workload.

use super::project::Projects;
use super::sources_of;
use crate::engine::generate::{Job, Writer, fields, filled, text};
use crate::failure::Result;
use crate::kube::{Object, Origin};
use crate::yaml::{Node, Quoting};

fn quoted_like(value: &str, model: Option<&Node>) -> Node {
    Node::scalar(
        value,
        model.and_then(Node::quoting).filter(|quoting| *quoting != Quoting::Plain).unwrap_or(Quoting::Text),
    )
}

/// `spec` is the Application's.
pub fn widen(job: &Job, writer: &mut Writer, spec: &Node) -> Result<()> {
    let projects = Projects::new(job.model);
    let Some(project) = projects.find(&job.root.reconciler.cluster, spec["project"].text()) else {
        return Ok(());
    };
    let mut additions: Vec<(&str, String, Node)> = Vec::new();
    for url in sources_of(spec).iter().filter_map(|source| source["repoURL"].str()) {
        if !projects.allows_source(project, url) && additions.iter().all(|(_, _, entry)| entry.text() != url)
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
                Node::map([("spec", Node::map([("destinations", Node::list([(*entry).clone()]))]))]),
                Origin::Manifest,
            );
            !entry.any_scalar(|value| value.starts_with('!'))
                && projects.allows_destination(&alone, destination, entry["namespace"].text()) == Some(true)
        };
        let own = || {
            fields([
                ("server", filled(&destination["server"])),
                ("name", filled(&destination["name"])),
                ("namespace", text(namespace)),
            ])
        };
        let mut entry = entries.iter().rfind(reaches_cluster).cloned().unwrap_or_else(own);
        entry.set(&["namespace"], quoted_like(namespace, entry.get("namespace")));
        additions.push(("destinations", format!("the namespace {namespace}"), entry));
    }
    for (field, what, entry) in additions {
        let by_hand = format!("allow {what} under `{field}` of AppProject {}", project.name());
        writer.draft.edit_at(&project.node, &by_hand, |editor, address| {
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
        writer
            .draft
            .plan
            .notes
            .push(format!("this widens permissions: AppProject {} now allows {what}", project.name()));
    }

    Ok(())
}
