//! Finds the roots of a repository and follows them down.

mod assumed;
mod neighbours;
mod tops;

use foldhash::HashSet;
use rayon::prelude::*;

use self::neighbours::Neighbours;
use self::tops::{Candidate, Entrance};
use super::catalog::Catalog;
use super::identity::Identity;
use super::reading::{Reading, WrittenIndex};
use super::{ENGINES, engine, engine_declaring};
use crate::kube::{Build, Builder, Fault, Object, Problem};
use crate::limits;
use crate::model::{ClusterId, Config, EngineKind, Model, Reconciler, ReconcilerId, Role, Source};
use crate::repo::{RepoPath, Snapshot};
use crate::yaml::{Node, Place};

/// What is known about a repository besides its files.
#[derive(Clone, Default)]
pub struct Hints {
    pub git_urls: Vec<String>,
    /// A folder that the user says a root applies.
    pub root: Option<(EngineKind, RepoPath)>,
}

const LOOKED_UP: [&str; 5] = [
    "GitRepository",
    "ConfigMap",
    "Secret",
    "ArtifactGenerator",
    "OCIRepository",
];

struct Discovery<'s, 'c> {
    model: Model<'s>,
    catalog: Catalog<'c>,
    builder: Builder<'s>,
    identity: Identity,
    written: WrittenIndex,
    /// Cluster, kind, namespace and name of each reconciler so far.
    known: HashSet<(ClusterId, String)>,
}

pub fn discover<'s: 'c, 'c>(
    snapshot: &'s Snapshot,
    config: &'c Config,
    hints: &Hints,
) -> Model<'s> {
    let catalog = Catalog::new(snapshot, config);
    let model = Model::new(snapshot, catalog.written());
    let written = WrittenIndex::new(&model, &LOOKED_UP);
    let declarations = tops::declarations(&model);
    let claims: Vec<_> = declarations
        .iter()
        .flat_map(|(kind, _, object)| engine(*kind).claims(object, &written))
        .collect();
    let identity = Identity::new(snapshot, &hints.git_urls, &claims);
    let mut discovery = Discovery {
        model,
        catalog,
        builder: Builder::new(snapshot),
        identity,
        written,
        known: HashSet::default(),
    };
    let candidates = tops::survey(discovery.reading(), declarations);
    discovery.run(&candidates, hints);
    discovery.finish()
}

impl<'s> Discovery<'s, '_> {
    fn reading(&self) -> Reading<'_> {
        Reading {
            model: &self.model,
            builder: &self.builder,
            identity: &self.identity,
            written: &self.written,
        }
    }

    fn run(&mut self, candidates: &[Candidate], hints: &Hints) {
        let applied_by_any: HashSet<_> = candidates
            .iter()
            .flat_map(|candidate| candidate.reaches.iter().copied())
            .collect();
        let wanted = |candidate: &&Candidate| !self.catalog.is_commented_out(&candidate.path);
        let (roots, leaves): (Vec<&Candidate>, Vec<&Candidate>) = candidates
            .iter()
            .filter(|candidate| candidate.is_top)
            .filter(wanted)
            .partition(|candidate| candidate.leads_others);
        self.enter(&roots, &applied_by_any);
        if let Some((engine, folder)) = &hints.root {
            self.assume_root(*engine, folder);
        }
        // Reconcilers that apply each other in a ring have no top: enter at the one that leads the most.
        let mut ring: Vec<&Candidate> = candidates
            .iter()
            .filter(|candidate| candidate.in_ring)
            .collect();
        ring.sort_by_key(|candidate| std::cmp::Reverse(candidate.reaches.len()));
        for candidate in ring {
            if !self.model.is_reached(candidate.file()) {
                self.enter(&[candidate], &applied_by_any);
            }
        }
        let neighbours = Neighbours::new(&self.model);
        let unreached = leaves
            .into_iter()
            .filter(|leaf| !self.model.is_reached(leaf.file()));
        let (forgotten, apart): (Vec<&Candidate>, Vec<&Candidate>) = unreached.partition(|leaf| {
            leaf.role == Role::Declared && neighbours.stands_beside(&leaf.path, leaf.engine)
        });
        self.enter(&apart, &applied_by_any);
        for leaf in forgotten
            .into_iter()
            .filter(|leaf| !neighbours.is_excluded(&leaf.path))
        {
            self.model.unregistered.push(leaf.object.clone());
        }
        self.place_loose_releases(&applied_by_any);
    }

    fn enter(&mut self, tops: &[&Candidate], applied_by_any: &HashSet<crate::yaml::FileId>) {
        let entrances = tops::entrances(self.reading(), &self.catalog, tops, applied_by_any);
        let top_places: HashSet<Place> = tops.iter().map(|top| top.object.node.at).collect();
        let mut containers = Vec::new();
        for Entrance { reconciler, closed } in entrances {
            self.model
                .clusters
                .entry(reconciler.cluster.clone())
                .or_default()
                .closed |= closed;
            self.known
                .insert(identity_of(&reconciler.home, &reconciler.declaration));
            containers.push(self.model.add(reconciler));
        }
        // Tops go first, so that what a self-managing root applies counts as its child.
        self.descend(containers.clone(), |parent, object| {
            parent.is_controller() || top_places.contains(&object.node.at)
        });
        self.descend(containers, |_, _| true);
    }

    /// Adds the reconcilers that `level` declares, then theirs.
    fn descend(
        &mut self,
        mut level: Vec<ReconcilerId>,
        admit: impl Fn(&Reconciler, &Object) -> bool,
    ) {
        for depth in 1.. {
            let mut declared = Vec::new();
            for parent in level.iter().map(|id| &self.model[*id]) {
                for object in parent.objects().filter(|object| admit(parent, object)) {
                    if let Some(engine) = engine_declaring(object)
                        && self
                            .known
                            .insert(identity_of(&parent.cluster, &in_namespace(object, parent)))
                    {
                        declared.push((engine, parent, in_namespace(object, parent)));
                    }
                }
            }
            let reading = self.reading();
            let children: Vec<Reconciler> = declared
                .into_par_iter()
                .map(|(engine, parent, object)| {
                    let child = Reconciler {
                        parent: Some(parent.id),
                        ..Reconciler::new(engine.kind(), object, &parent.cluster)
                    };
                    if depth > limits::REFERENCE_DEPTH {
                        too_deep(child)
                    } else {
                        engine.expand(child, reading)
                    }
                })
                .collect();
            level = children
                .into_iter()
                .map(|child| self.model.add(child))
                .collect();
            if level.is_empty() {
                return;
            }
        }
    }

    fn finish(mut self) -> Model<'s> {
        self.model.unreadable_roots = tops::unreadable(&self.model, &self.catalog);
        let reading = self.reading();
        let releases: Vec<_> = self
            .model
            .reconcilers
            .par_iter()
            .flat_map_iter(|owner| {
                let own = ENGINES
                    .iter()
                    .flat_map(move |engine| engine.releases(owner, reading));
                own.chain(super::inflation::releases(owner))
            })
            .collect();
        let mut model = self.model;
        releases
            .into_iter()
            .for_each(|release| model.add_release(release));
        for owner in &model.reconcilers {
            if engine(owner.engine).hides_reconcilers(owner) {
                model
                    .clusters
                    .entry(owner.cluster.clone())
                    .or_default()
                    .partly_hidden = true;
            }
        }
        model.workloads = model
            .reconcilers
            .iter()
            .flat_map(|owner| {
                ENGINES
                    .iter()
                    .flat_map(|engine| engine.workloads(owner, &model))
            })
            .collect();
        (model.git_url, model.git_revision) = (self.identity.url, self.identity.revision);
        model
    }
}

/// A declaration with no namespace gets its parent's default.
fn in_namespace(object: &Object, parent: &Reconciler) -> Object {
    let mut object = object.clone();
    if let (None, Some(namespace)) = (object.namespace(), &parent.namespace) {
        object
            .node
            .set(&["metadata", "namespace"], Node::string(namespace));
    }
    object
}

fn identity_of(cluster: &ClusterId, declaration: &Object) -> (ClusterId, String) {
    let id = declaration.id();
    (cluster.clone(), [id.kind, id.namespace, id.name].join("/"))
}

fn too_deep(mut reconciler: Reconciler) -> Reconciler {
    let message = format!(
        "reconcilers nest deeper than the limit of {}",
        limits::REFERENCE_DEPTH
    );
    let problem = Problem::new(
        Fault::Missing,
        reconciler.place(),
        message,
        "flatten the chain",
    );
    reconciler
        .sources
        .push(Source::external(&Node::NULL, Build::broken(problem)));
    reconciler
}

/// Stands for whoever applies a folder that no reconciler does.
fn container(engine: EngineKind, role: Role, cluster: &ClusterId, source: Source) -> Reconciler {
    let name = source.folder.clone().unwrap_or_default().to_string();
    let at = source
        .build
        .files
        .first()
        .map_or(Place::NOWHERE, |file| Place::top_of(*file));
    let declaration = Object::new(Node::empty_map().placed(at), crate::kube::Origin::Manifest);
    let namespace =
        Some(super::engine(engine).default_namespace().to_owned()).filter(|_| role == Role::ByHand);
    Reconciler {
        role,
        name,
        namespace,
        sources: vec![source],
        ..Reconciler::new(engine, declaration, cluster)
    }
}

fn cluster_of(folder: &RepoPath) -> ClusterId {
    ClusterId(folder.to_string().into())
}
