//! The workload's Namespace: whether one is needed, and where the neighbours keep theirs.

use super::writer::{Route, Writer};
use super::{Job, Overlay, Sibling, as_written};
use crate::failure::{Failure, Result};
use crate::kube::scope::is_built_in_namespace;
use crate::model::{Applied, ClusterId, Shape};
use crate::repo::RepoPath;

impl<'a> Job<'a> {
    fn namespace_of(&self, sibling: &Sibling<'a>) -> Option<Applied<'a>> {
        // The engine's installer wrote that of its own namespace, and no owner's habit shows in it.
        let own = crate::engine::engine(self.root.reconciler.engine).default_namespace();
        let namespace = Some(&sibling.holes.namespace).filter(|namespace| *namespace != own)?;
        self.model
            .find(&sibling.owner.cluster, "Namespace", "", namespace)
    }

    pub fn neighbours_keep_namespaces(&self) -> bool {
        self.siblings
            .all
            .iter()
            .any(|sibling| self.namespace_of(sibling).is_some())
    }

    /// Whether the namespace is there without this workload.
    pub fn namespace_exists(&self, cluster: &ClusterId) -> bool {
        let namespace = &*self.request.namespace;
        let is_own = |applied: &Applied| {
            self.existing.is_some_and(|own| {
                if own.shape == Shape::Direct {
                    self.siblings.path_of(applied).parent() == own.path.parent()
                } else {
                    own.owner == applied.owner.id
                }
            })
        };
        let declared = self.model.find(cluster, "Namespace", "", namespace);
        let mut others = self.model.workloads.iter().filter(|other| {
            other.name != *self.request.name && self.model[other.owner].cluster == *cluster
        });
        is_built_in_namespace(namespace)
            || namespace == crate::engine::engine(self.root.reconciler.engine).default_namespace()
            || declared.map_or_else(
                || others.any(|other| other.namespace.as_deref() == Some(namespace)),
                |applied| !is_own(&applied),
            )
    }
}

impl<'j> Writer<'j> {
    /// Returns whether it went into the overlay.
    pub fn add_namespace(&mut self, overlay: &Overlay, cluster: &ClusterId) -> Result<bool> {
        let job = self.job;
        let (siblings, snapshot) = (job.siblings, job.model.snapshot);
        let mut seen = foldhash::HashSet::default();
        let keepers: Vec<&Sibling> = siblings
            .all
            .iter()
            .filter(|sibling| {
                job.namespace_of(sibling).is_some() && seen.insert(&sibling.holes.namespace)
            })
            .collect();
        let path_of = |sibling: &Sibling<'j>| {
            job.namespace_of(sibling)
                .map(|namespace| siblings.path_of(&namespace))
        };
        let is_in_overlay = |sibling: &Sibling<'j>| {
            Some(
                sibling.workload.shape != Shape::Direct
                    && job.namespace_of(sibling)?.owner.id == sibling.owner.id,
            )
        };
        let in_overlay = siblings.most(keepers.iter().copied(), is_in_overlay) != Some(false);
        let voters = keepers
            .iter()
            .copied()
            .filter(|sibling| is_in_overlay(sibling) == Some(in_overlay));
        let placement = siblings.place(voters, path_of, |pattern, support| {
            !pattern.is_literal() || support > 1
        });
        let central = placement
            .as_ref()
            .filter(|_| !in_overlay)
            .and_then(|placement| Some((placement, job.namespace_of(placement.example)?)));
        let (path, route) = match &central {
            Some((placement, example)) => (
                placement.path.clone(),
                Route::Like(example.object.clone(), placement.example.holes.clone()),
            ),
            None => (
                overlay.path(
                    placement
                        .as_ref()
                        .filter(|_| overlay.prefix.is_empty())
                        .map_or("namespace.yaml", |placement| placement.path.name()),
                ),
                overlay.route.clone(),
            ),
        };
        let present = job
            .model
            .find(cluster, "Namespace", "", &job.request.namespace);
        let is_shared_file = central
            .as_ref()
            .is_some_and(|(placement, _)| placement.pattern.is_literal());
        if let Some(present) = present.filter(|present| {
            siblings.path_of(present) != path || job.existing.is_none() && job.request.own_namespace
        }) {
            return Err(Failure::refused(
                format!(
                    "Namespace {} already belongs to {}, in {}",
                    job.request.namespace,
                    present.owner,
                    siblings.path_of(&present)
                ),
                "leave out --own-namespace and the namespace's labels and annotations, or choose another --namespace",
            ));
        }
        let written =
            |sibling: &Sibling<'j>| Some(as_written(snapshot, job.namespace_of(sibling)?.object));
        let mut shared = siblings.shared(keepers.iter().copied(), written, &[]);
        shared.remove(&["metadata", "name"]);
        let rendered = self.render("namespace.yaml", &shared)?;
        let theirs: Vec<_> = keepers
            .iter()
            .filter_map(|sibling| Some(&written(sibling)?["metadata"]["labels"]))
            .collect();
        let ours = rendered
            .documents
            .first()
            .map(|document| &document["metadata"]["labels"]);
        for label in theirs
            .first()
            .filter(|_| theirs.len() > 1)
            .into_iter()
            .flat_map(|labels| labels.keys())
        {
            if theirs.iter().all(|labels| labels.get(label).is_some())
                && ours.is_some_and(|labels| labels.get(label).is_none())
            {
                let step = format!(
                    "each neighbour's Namespace has the label {label}, with values that differ: give --namespace-label {label}=VALUE"
                );
                self.draft.plan.todo.push(step);
            }
        }
        if !is_shared_file {
            self.add(&path, &rendered, route);
        } else if let Some(document) = rendered.documents.first().filter(|_| present.is_none()) {
            let printed = self.print(&rendered, true);
            self.append(&path, document, &printed)?;
        }
        Ok(central.is_none())
    }

    pub(super) fn append(
        &mut self,
        path: &RepoPath,
        document: &crate::yaml::Node,
        printed: &str,
    ) -> Result<()> {
        self.draft
            .edit(path, "add the document to that file yourself", |editor| {
                editor.append_document(document, Some(printed))
            })
    }
}
