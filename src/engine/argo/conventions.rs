//! What the neighbouring Applications agree on, and the procedure's values where there are none.

use super::{IN_CLUSTER, NAMESPACE, SKIP_DRY_RUN, sources_of};
use crate::engine::generate::{Job, Placement, Sibling, as_written, fields, filled, text};
use crate::failure::{Failure, Result};
use crate::model::{ClusterId, Form, Role, Shape};
use crate::repo::RepoPath;
use crate::yaml::Node;

const WAVE: [&str; 3] = ["metadata", "annotations", "argocd.argoproj.io/sync-wave"];
const PROCEDURE_SYNC_POLICY: &str = "{automated: {prune: true, selfHeal: true}, syncOptions: [CreateNamespace=true], \
    retry: {limit: 5, backoff: {duration: 30s, maxDuration: 5m, factor: 2}}}";

pub struct Conventions {
    /// Fields beyond the ones below.
    pub shared: Node,
    pub namespace: Option<Node>,
    pub project: Node,
    pub wave: Option<Node>,
    /// Without its namespace.
    pub destination: Node,
    pub cluster: ClusterId,
    pub sync_policy: Node,
    /// Options of the chart's source, such as `releaseName`.
    pub helm: Node,
    pub singular_source: bool,
}

fn chart_source<'a>(sibling: &Sibling<'a>) -> Option<&'a Node> {
    sibling
        .release
        .map(|release| &release.spec)
        .filter(|spec| spec.get("repoURL").is_some())
}

impl Conventions {
    pub fn learn<'a>(job: &Job<'a>) -> Self {
        let siblings = job.siblings;
        let peers = siblings.peers(Shape::Declared);
        let among = || peers.iter().copied();
        let written =
            |sibling: &Sibling<'a>| as_written(job.model.snapshot, &sibling.owner.declaration);
        let conventional: [&[&str]; 4] = [
            &WAVE,
            &["metadata", "finalizers"],
            &["spec", "syncPolicy"],
            &["spec", "revisionHistoryLimit"],
        ];
        let mut shared = siblings.shared(among(), |sibling| Some(written(sibling)), &conventional);
        let most_have = |keys: &[&str]| {
            siblings.most(among(), |sibling| {
                Some(!written(sibling).dig(keys).is_null())
            })
        };
        let usual = |keys: &[&str]| {
            siblings.usual(among(), |sibling| Some(written(sibling).dig(keys).clone()))
        };

        let root = job.root.reconciler;
        let root_namespace = root
            .namespace
            .as_deref()
            .filter(|_| root.role == Role::Declared)
            .unwrap_or(NAMESPACE);
        let namespace = match most_have(&["metadata", "namespace"]) {
            Some(has) => usual(&["metadata", "namespace"]).filter(|_| has),
            None => text(root.declaration.namespace().unwrap_or(root_namespace)),
        };
        let wave = match most_have(&WAVE) {
            Some(has) => usual(&WAVE).filter(|_| has),
            None => text("1"),
        };
        let near = among().filter(|sibling| {
            sibling.is_model || sibling.holes.namespace == *job.request.namespace
        });
        let project = siblings.usual(near, |sibling| filled(&sibling.owner.spec()["project"]));
        let project = project.or_else(|| {
            siblings.usual(among(), |sibling| filled(&sibling.owner.spec()["project"]))
        });
        let cluster_fields = |sibling: &Sibling| {
            let destination = &sibling.owner.spec()["destination"];
            fields([
                ("server", filled(&destination["server"])),
                ("name", filled(&destination["name"])),
            ])
        };
        let destination = siblings
            .usual(among(), |sibling| filled(&cluster_fields(sibling)))
            .unwrap_or_else(|| fields([("server", text(IN_CLUSTER))]));
        let cluster = among()
            .find(|sibling| cluster_fields(sibling).same(&destination))
            .map_or(&root.cluster, |sibling| &sibling.owner.cluster);

        let procedure = || {
            Node::string(PROCEDURE_SYNC_POLICY)
                .embedded()
                .unwrap_or_default()
                .pop()
                .unwrap_or_default()
        };
        let mut sync_policy = if peers.is_empty() {
            procedure()
        } else {
            shared["spec"]["syncPolicy"].clone()
        };
        sync_policy.remove(&["managedNamespaceMetadata"]);
        set_sync_option(&mut sync_policy, SKIP_DRY_RUN, false);
        for key in [
            "source",
            "sources",
            "destination",
            "project",
            "syncPolicy",
            "ignoreDifferences",
            "info",
        ] {
            shared.remove(&["spec", key]);
        }
        for keys in [
            &WAVE[..],
            &["metadata", "name"],
            &["metadata", "namespace"],
            &["status"],
        ] {
            shared.remove(keys);
        }

        let mut helm = siblings.shared(siblings.with_charts(), chart_source, &[])["helm"].clone();
        for key in [
            "valueFiles",
            "values",
            "valuesObject",
            "parameters",
            "fileParameters",
            "releaseName",
        ] {
            helm.remove(&[key]);
        }
        if siblings.most(siblings.with_charts(), |sibling| {
            Some(chart_source(sibling)?["helm"].get("releaseName").is_some())
        }) == Some(true)
        {
            helm.set(&["releaseName"], Node::string(&job.request.name));
        }
        let is_singular = |sibling: &Sibling<'a>| {
            (sibling.owner.sources.len() == 1)
                .then(|| written(sibling)["spec"].get("source").is_some())
        };
        Self {
            shared,
            namespace,
            project: project.unwrap_or_else(|| Node::string("default")),
            wave,
            destination,
            cluster: cluster.clone(),
            sync_policy,
            helm,
            singular_source: siblings.most(siblings.with_charts(), is_singular) == Some(true),
        }
    }
}

impl Conventions {
    /// What decides deletion follows the Applications in `folder`, where they differ from the rest. Returns notes on that.
    pub fn follow_nearest(&mut self, job: &Job, folder: &RepoPath) -> Vec<String> {
        let all = &job.siblings.all;
        let nearest: Vec<&Sibling> = all
            .iter()
            .filter(|sibling| sibling.workload.path.parent() == *folder)
            .collect();
        if all.iter().any(|sibling| sibling.is_model) || nearest.len() == all.len() {
            return Vec::new();
        }
        let most_lack = |has: fn(&Node) -> bool| {
            job.siblings.most(nearest.iter().copied(), |sibling| {
                Some(!has(&sibling.owner.declaration.node))
            }) == Some(true)
        };
        let mut notes = Vec::new();
        if !self.shared["metadata"]["finalizers"].is_empty()
            && most_lack(|written| !written["metadata"]["finalizers"].is_empty())
        {
            self.shared.remove(&["metadata", "finalizers"]);
            notes.push(format!("like its neighbours in {folder} it has no finalizer, so deleting it leaves its objects"));
        }
        if self.sync_policy["automated"]["prune"].is_true()
            && most_lack(|written| {
                written
                    .dig(&["spec", "syncPolicy", "automated", "prune"])
                    .is_true()
            })
        {
            self.sync_policy
                .set(&["automated", "prune"], Node::literal(false));
            notes.push(format!("like its neighbours in {folder} it does not prune"));
        }
        notes
    }
}

pub fn has_sync_option(sync_policy: &Node, option: &str) -> bool {
    sync_policy["syncOptions"]
        .strings()
        .any(|set| set == option)
}

pub fn set_sync_option(sync_policy: &mut Node, option: &str, on: bool) {
    if has_sync_option(sync_policy, option) != on {
        let others = sync_policy["syncOptions"]
            .items()
            .iter()
            .filter(|set| set.text() != option)
            .cloned();
        let options = Node::list(others.chain(on.then(|| Node::string(option))));
        if options.is_empty() {
            sync_policy.remove(&["syncOptions"])
        } else {
            sync_policy.set(&["syncOptions"], options)
        }
    }
}

/// `repoURL` and `targetRevision` for a source in this repository.
pub fn git_source(job: &Job) -> Result<Node> {
    let siblings = job.siblings;
    let own_source = |sibling: &Sibling| {
        let has_values_here = sibling
            .release
            .is_some_and(|release| release.values_file().is_some());
        let sources = sibling.owner.sources.iter();
        sources
            .filter(|source| {
                source.folder.is_some() || has_values_here && source.spec.get("ref").is_some()
            })
            .map(|source| source.spec.clone())
            .next()
    };
    let from_root = Some(&job.root.source.spec)
        .filter(|_| !matches!(job.root.source.form, Form::Generated { .. }));
    let usual = |key: &str| {
        siblings
            .usual(&siblings.all, |sibling| filled(&own_source(sibling)?[key]))
            .or_else(|| filled(&from_root?[key]))
    };
    let given = |outranks: bool| {
        job.git_url
            .filter(|(_, rank)| *rank == outranks)
            .and_then(|(url, _)| text(url))
    };
    let url = given(true)
        .or_else(|| usual("repoURL"))
        .or_else(|| job.model.git_url.as_ref().and_then(text))
        .or_else(|| given(false));
    let url = url.ok_or_else(|| {
        Failure::unusable(
            "nothing says where the cluster pulls this repository from",
            "give --git-url URL",
        )
    })?;
    let revision = usual("targetRevision").or_else(|| {
        job.model
            .git_revision
            .as_ref()
            .filter(|revision| !revision.is_empty())
            .and_then(text)
    });
    Ok(fields([
        ("repoURL", Some(url)),
        ("targetRevision", revision.or(text("main"))),
    ]))
}

/// Where the neighbours keep values in a file, and the name of the `ref` that they reach it by.
pub fn values_file<'s, 'a>(job: &'s Job<'a>) -> Option<(Placement<'s, 'a>, String)> {
    let file = |sibling: &Sibling| sibling.release?.values_file().cloned();
    let siblings = job.siblings;
    let has_inline = |sibling: &Sibling| {
        chart_source(sibling).is_some_and(|source| {
            ["values", "valuesObject"]
                .iter()
                .any(|key| !source["helm"][*key].is_empty())
        })
    };
    let prefers_file = |sibling: &Sibling| {
        (file(sibling).is_some() || has_inline(sibling)).then(|| file(sibling).is_some())
    };
    let placement = siblings
        .place_own(siblings.with_charts(), file)
        .filter(|_| siblings.most(siblings.with_charts(), prefers_file) == Some(true))?;
    let name = sources_of(placement.example.owner.spec())
        .iter()
        .find_map(|source| source["ref"].str())
        .unwrap_or("values")
        .to_owned();
    Some((placement, name))
}
