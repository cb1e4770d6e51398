//! The reconcilers that no other one applies, and how each gets onto its cluster.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::{cluster_of, container};
use crate::engine::catalog::Catalog;
use crate::engine::reading::Reading;
use crate::engine::{ENGINES, engine, engine_declaring};
use crate::kube::kustomize::kustomization_in;
use crate::kube::{Build, Object, Origin, Problem, envsubst};
use crate::model::{
    ClusterId, EngineKind, Form, Model, Reconciler, Role, Source, holds_placeholder,
};
use crate::repo::RepoPath;
use crate::yaml::{FileId, Node};

/// A reconciler as it is written, before we know what applies it.
pub struct Candidate {
    pub engine: EngineKind,
    pub role: Role,
    pub object: Object,
    pub path: RepoPath,
    pub folder: Option<RepoPath>,
    pub reaches: Vec<FileId>,
    /// The names of the reconcilers that it declares.
    pub child_names: Vec<String>,
    pub leads_others: bool,
    pub is_top: bool,
    pub in_ring: bool,
}

impl Candidate {
    /// An implied root has no file that something could apply.
    pub fn file(&self) -> FileId {
        if self.role == Role::Implied {
            FileId::NONE
        } else {
            self.object.node.at.file
        }
    }

    /// The folder that it applies, if that holds its own manifest.
    fn managed_folder(&self) -> Option<&RepoPath> {
        self.folder
            .as_ref()
            .filter(|folder| self.engine == EngineKind::Flux && self.path.is_within(folder))
    }
}

pub fn declarations(model: &Model) -> Vec<(EngineKind, Role, Object)> {
    let mut found = Vec::new();
    for engine in ENGINES {
        let written = engine
            .reconciler_kinds()
            .iter()
            .flat_map(|kind| model.written(kind));
        let whole = written.filter(|object| {
            // A blank to copy from is judged only if something lists it.
            let is_blank =
                envsubst::is_unresolved(object.name()) || holds_placeholder(object.name());
            engine.declares(object) && engine.stands_alone(object) && !is_blank
        });
        found.extend(whole.map(|object| (engine.kind(), Role::Declared, object.clone())));
        found.extend(
            engine
                .implied_roots(model)
                .into_iter()
                .map(|object| (engine.kind(), Role::Implied, object)),
        );
    }
    found
}

fn probe(reading: Reading, kind: EngineKind, object: &Object) -> Reconciler {
    engine(kind).expand(
        Reconciler::new(kind, object.clone(), &ClusterId::default()),
        reading,
    )
}

pub fn survey(reading: Reading, declarations: Vec<(EngineKind, Role, Object)>) -> Vec<Candidate> {
    let describe = |(engine, role, object): (EngineKind, Role, Object)| {
        let reconciler = probe(reading, engine, &object);
        let children: Vec<&Object> = reconciler
            .objects()
            .filter(|child| engine_declaring(child).is_some() && child.node.at != object.node.at)
            .collect();
        let generated = children
            .iter()
            .filter(|child| child.origin != Origin::Manifest)
            .map(|child| probe(reading, engine, child));
        let files = |reconciler: &Reconciler| {
            reconciler
                .sources
                .iter()
                .flat_map(|source| source.build.files.clone())
                .collect::<Vec<_>>()
        };
        Candidate {
            engine,
            role,
            path: reading.model.snapshot.path_of(object.node.at),
            folder: reconciler.folders().next().cloned(),
            reaches: files(&reconciler)
                .into_iter()
                .chain(generated.flat_map(|child| files(&child)))
                .collect(),
            leads_others: role == Role::Implied
                || children
                    .iter()
                    .any(|child| child.origin == Origin::Manifest),
            child_names: children
                .iter()
                .map(|child| child.name().to_owned())
                .collect(),
            is_top: true,
            in_ring: false,
            object,
        }
    };
    let mut candidates: Vec<Candidate> = declarations.into_par_iter().map(describe).collect();
    let mut by_file: HashMap<FileId, Vec<usize>> = HashMap::default();
    candidates
        .iter()
        .enumerate()
        .for_each(|(index, candidate)| by_file.entry(candidate.file()).or_default().push(index));
    let edges: Vec<Vec<usize>> = candidates
        .iter()
        .enumerate()
        .map(|(index, candidate)| {
            candidate
                .reaches
                .iter()
                .filter_map(|file| by_file.get(file))
                .flatten()
                .copied()
                .filter(|other| *other != index)
                .collect()
        })
        .collect();
    edges
        .iter()
        .flatten()
        .for_each(|reached| candidates[*reached].is_top = false);

    let below_tops = reachable(
        &edges,
        (0..candidates.len()).filter(|index| candidates[*index].is_top),
    );
    for (index, candidate) in candidates.iter_mut().enumerate() {
        candidate.in_ring = !below_tops.contains(&index)
            && reachable(&edges, edges[index].iter().copied()).contains(&index);
        candidate.leads_others |=
            candidate.managed_folder().is_some() && candidate.name_is_root_like();
    }
    candidates
}

impl Candidate {
    fn name_is_root_like(&self) -> bool {
        self.object.name() == engine(self.engine).default_namespace()
    }
}

fn reachable(edges: &[Vec<usize>], starts: impl Iterator<Item = usize>) -> HashSet<usize> {
    let mut seen = HashSet::default();
    let mut waiting: Vec<usize> = starts.collect();
    while let Some(index) = waiting.pop() {
        if seen.insert(index) {
            waiting.extend(&edges[index]);
        }
    }
    seen
}

pub struct Entrance {
    pub reconciler: Reconciler,
    /// See `Cluster::closed`.
    pub closed: bool,
}

/// The folder that a top shares with its peers: its own, or the one above if each has a folder to itself.
fn shared_folder(top: &Candidate, folder: RepoPath) -> RepoPath {
    let is_own =
        !top.leads_others && !folder.is_root() && top.object.name().contains(folder.name());
    if is_own { folder.parent() } else { folder }
}

/// Two roots in one folder are for two clusters when they share a name or declare the same children.
fn split_by_cluster<'a>(tops: &[&'a Candidate]) -> Vec<Vec<&'a Candidate>> {
    let mut groups: Vec<(HashSet<&str>, Vec<&Candidate>)> = Vec::new();
    for top in tops {
        let own_name = top.leads_others.then(|| top.object.name());
        let names = || top.child_names.iter().map(String::as_str).chain(own_name);
        let twin_folder = |other: &&Candidate| {
            other.folder != top.folder || other.object.name() == top.object.name()
        };
        let clashes = |(taken, members): &(HashSet<&str>, Vec<&Candidate>)| {
            names().filter(|name| taken.contains(name)).count() * 2 >= top.child_names.len().max(1)
                && members.iter().any(twin_folder)
        };
        let index = groups
            .iter()
            .position(|group| !clashes(group))
            .unwrap_or(groups.len());
        groups.resize_with(groups.len().max(index + 1), Default::default);
        groups[index].0.extend(names());
        groups[index].1.push(top);
    }
    groups.into_iter().map(|(_, members)| members).collect()
}

pub fn entrances(
    reading: Reading,
    catalog: &Catalog,
    tops: &[&Candidate],
    applied: &HashSet<FileId>,
) -> Vec<Entrance> {
    let snapshot = reading.model.snapshot;
    let mut entrances = Vec::new();
    // By folder, and whether a kustomization there lists them.
    let mut groups: BTreeMap<(RepoPath, bool), Vec<&Candidate>> = BTreeMap::new();
    for top in tops {
        let listers = catalog.outermost_listers(&top.path);
        if top.role == Role::Implied {
            let root = Reconciler::new(
                top.engine,
                top.object.clone(),
                &cluster_of(&top.folder.clone().unwrap_or_default()),
            );
            let reconciler = engine(top.engine).expand(
                Reconciler {
                    role: Role::Implied,
                    ..root
                },
                reading,
            );
            entrances.push(Entrance {
                reconciler,
                closed: true,
            });
        } else if listers.is_empty() {
            groups
                .entry((shared_folder(top, top.path.parent()), false))
                .or_default()
                .push(top);
        } else {
            listers
                .into_iter()
                .for_each(|folder| groups.entry((folder, true)).or_default().push(top));
        }
    }
    for ((folder, is_listed), members) in groups {
        let clusters = if is_listed {
            vec![members]
        } else {
            split_by_cluster(&members)
        };
        for (index, members) in clusters.into_iter().enumerate() {
            let Some(first) = members.first() else {
                continue;
            };
            let managed = members
                .iter()
                .filter(|top| top.leads_others)
                .find_map(|top| top.managed_folder());
            let listed_alone = if is_listed && members.len() == 1 {
                shared_folder(first, folder.clone())
            } else {
                folder.clone()
            };
            let cluster = cluster_of(managed.unwrap_or(if index == 0 {
                &listed_alone
            } else {
                &first.path
            }));
            let source = if is_listed {
                let mut build = reading.builder.kustomize_with(&folder, &Node::NULL);
                if kustomization_in(snapshot, &folder)
                    .is_some_and(|file| applied.contains(&file.id))
                {
                    let is_top = |object: &&Object| {
                        members
                            .iter()
                            .any(|top| top.object.node.at == object.node.at)
                    };
                    build = Arc::new(Build {
                        objects: build.objects.iter().filter(is_top).cloned().collect(),
                        ..Build::default()
                    });
                }
                Source::new(&Node::NULL, Some(folder.clone()), Form::Kustomize, build)
            } else {
                Source::new(
                    &Node::NULL,
                    Some(folder.clone()),
                    Form::Loose,
                    loose_build(reading.model, &members, applied),
                )
            };
            entrances.push(Entrance {
                reconciler: container(first.engine, Role::ByHand, &cluster, source),
                closed: managed.is_some(),
            });
        }
    }
    entrances
}

/// The tops, and what stands beside them to support them. Other files there may be anything.
fn loose_build(model: &Model, tops: &[&Candidate], applied: &HashSet<FileId>) -> Build {
    let supports = |object: &Object| {
        matches!(
            object.kind(),
            "AppProject" | "ConfigMap" | "Namespace" | "ArtifactGenerator"
        ) || object.group() == "source.toolkit.fluxcd.io"
    };
    let own_files: HashSet<FileId> = tops.iter().map(|top| top.file()).collect();
    let mut folders: Vec<RepoPath> = tops.iter().map(|top| top.path.parent()).collect();
    folders.sort();
    folders.dedup();
    let mut build = Build {
        objects: tops.iter().map(|top| top.object.clone()).collect(),
        ..Build::default()
    };
    for file in folders
        .iter()
        .flat_map(|folder| model.snapshot.children(folder))
        .filter_map(|child| model.snapshot.file_at(child))
    {
        let is_own = own_files.contains(&file.id);
        if is_own {
            build
                .problems
                .extend(file.parsed().error.as_ref().map(Problem::from));
            build.files.push(file.id);
        }
        if file.path.is_yaml() && !applied.contains(&file.id) {
            let objects = file
                .documents()
                .iter()
                .map(|document| Object::new(document.clone(), Origin::Manifest));
            let is_plain = |object: &Object| {
                !object.name().is_empty() && !object.node.any_scalar(envsubst::is_unresolved)
            };
            let others =
                objects.filter(|object| engine_declaring(object).is_none() && is_plain(object));
            build
                .objects
                .extend(others.filter(|object| is_own || supports(object)));
        }
    }
    build
}

/// Syntax errors in files that nothing reaches and that were meant to be roots.
pub fn unreadable(model: &Model, catalog: &Catalog) -> Vec<Problem> {
    let neighbours = super::Neighbours::new(model);
    let unreached = model
        .snapshot
        .files()
        .filter(|file| file.path.is_yaml() && !model.is_reached(file.id));
    let broken = unreached.filter_map(|file| Some((file, file.parsed().error.as_ref()?)));
    let meant = broken.filter(|(file, _)| {
        let text = file.text();
        let is_template = ["{{", "{%", "#@", "<%"]
            .iter()
            .any(|mark| text.contains(mark));
        let declares = |engine: &&dyn crate::engine::Engine| {
            let has_kind = |kind: &&str| {
                text.lines()
                    .any(|line| line.trim_end().strip_prefix("kind: ") == Some(kind))
            };
            text.contains(engine.api_group())
                && engine.reconciler_kinds().iter().any(has_kind)
                && !neighbours.stands_beside(&file.path, engine.kind())
        };
        !is_template
            && catalog.counts(&file.path)
            && !catalog.is_commented_out(&file.path)
            && ENGINES.iter().any(declares)
    });
    meant.map(|(_, error)| error.into()).collect()
}
