//! The workloads that a new one should resemble.

use foldhash::HashMap;

use super::family;
use super::short_name::{is_named, short_name};
use crate::engine::roots::Root;
use crate::kube::Object;
use crate::learn::{self, Example, Holes, Pattern};
use crate::model::{EngineKind, Model, Reconciler, Release, Shape, Workload};
use crate::repo::{RepoPath, Snapshot};
use crate::yaml::Node;

/// More examples than this teach nothing new.
const MOST_SIBLINGS: usize = 128;

pub struct Sibling<'a> {
    pub workload: &'a Workload,
    pub owner: &'a Reconciler,
    pub release: Option<&'a Release>,
    pub holes: Holes,
    /// The user named it with `--like`.
    pub is_model: bool,
}

pub struct Siblings<'a> {
    snapshot: &'a Snapshot,
    pub(super) root_folder: RepoPath,
    /// The folder of `--folder`, and those that the neighbours would suggest.
    pub(super) chosen_folder: Option<(RepoPath, Vec<RepoPath>)>,
    pub all: Vec<Sibling<'a>>,
    pub target: Holes,
}

/// Where the neighbours' pattern puts a new file, and a neighbour that shows how it gets applied.
pub struct Placement<'s, 'a> {
    pub path: RepoPath,
    pub pattern: Pattern,
    pub example: &'s Sibling<'a>,
    pub support: usize,
}

/// The object's document before any patch or transform.
pub fn as_written<'a>(snapshot: &'a Snapshot, object: &'a Object) -> &'a Node {
    let documents = snapshot
        .file(object.node.at.file)
        .map_or(&[][..], |file| file.documents());
    documents
        .iter()
        .find(|document| document.at == object.node.at)
        .unwrap_or(&object.node)
}

/// Fields that the cluster sets, and that a neighbour has only because it was exported from there.
fn without_server_fields(mut document: Node) -> Node {
    document.remove(&["status"]);
    for field in [
        "creationTimestamp",
        "generation",
        "resourceVersion",
        "uid",
        "managedFields",
        "ownerReferences",
    ] {
        document.remove(&["metadata", field]);
    }
    document.remove(&[
        "metadata",
        "annotations",
        "kubectl.kubernetes.io/last-applied-configuration",
    ]);
    document
}

impl<'a> Sibling<'a> {
    /// The folder that its Application or Kustomization reads.
    pub fn folder(&self) -> Option<&'a RepoPath> {
        self.owner.folders().next()
    }

    pub fn new(model: &'a Model, workload: &'a Workload) -> Self {
        let release = model.first_release(workload);
        let holes = Holes {
            name: short_name(model, workload),
            namespace: workload.namespace.clone().unwrap_or_default(),
            chart: release
                .map(|release| release.chart_name.clone())
                .unwrap_or_default(),
            family: family::of(workload).unwrap_or_default().to_owned(),
            cluster: String::new(),
        };
        Self {
            workload,
            owner: &model[workload.owner],
            release,
            holes,
            is_model: false,
        }
    }
}

impl<'a> Siblings<'a> {
    /// The workloads under `root`, without the one being written.
    pub fn under(
        model: &'a Model,
        root: &Root<'a>,
        like: Option<&'a Workload>,
        target: Holes,
    ) -> Self {
        let own = Self::of(
            model,
            root.workloads(model),
            root.folder(),
            like,
            target.clone(),
        );
        if own.with_charts().next().is_some() || like.is_some() {
            return own;
        }
        // A cluster with no chart yet follows its twin: the root of the same name, in the folder beside its own.
        let twins = model
            .reconcilers
            .iter()
            .filter_map(Root::of)
            .filter(|other| {
                let (ours, theirs) = (root.reconciler, other.reconciler);
                theirs.name == ours.name
                    && theirs.home != ours.home
                    && other.folder() != root.folder()
                    && other.folder().parent() == root.folder().parent()
            });
        let of_twin = |twin: Root<'a>| {
            let mut siblings = Self::of(
                model,
                twin.workloads(model),
                root.folder(),
                None,
                target.clone(),
            );
            siblings.target.cluster = root.folder().name().to_owned();
            for sibling in &mut siblings.all {
                sibling.holes.cluster = twin.folder().name().to_owned();
            }
            siblings
        };
        let followed = twins
            .map(of_twin)
            .filter(|siblings| siblings.with_charts().next().is_some());
        followed
            .max_by_key(|siblings| siblings.all.len())
            .unwrap_or(own)
    }

    pub fn of(
        model: &'a Model,
        workloads: impl Iterator<Item = &'a Workload>,
        root_folder: RepoPath,
        like: Option<&'a Workload>,
        mut target: Holes,
    ) -> Self {
        let is_model = |workload: &Workload| like.is_some_and(|like| std::ptr::eq(like, workload));
        let others: Vec<&Workload> = workloads
            .filter(|workload| !is_named(model, workload, &target.name))
            .collect();
        let stride = others.len().div_ceil(MOST_SIBLINGS).max(1);
        let sampled = others
            .into_iter()
            .enumerate()
            .filter(|(index, workload)| index % stride == 0 || is_model(workload));
        let all: Vec<Sibling> = sampled
            .map(|(_, workload)| Sibling {
                is_model: is_model(workload),
                ..Sibling::new(model, workload)
            })
            .collect();
        target.family = family::for_new(model.snapshot, &all, &target)
            .filter(|_| like.is_none())
            .unwrap_or_default();
        Self {
            snapshot: model.snapshot,
            root_folder,
            chosen_folder: None,
            all,
            target,
        }
    }

    /// The neighbour that `--like` names.
    pub fn like(&self) -> Option<&Sibling<'a>> {
        self.all.iter().find(|sibling| sibling.is_model)
    }

    pub fn with_charts(&self) -> impl Iterator<Item = &Sibling<'a>> {
        self.all.iter().filter(|sibling| sibling.release.is_some())
    }

    /// Those with a chart, unless there are too few of them to agree on anything.
    pub fn peers(&self, shape: Shape) -> Vec<&Sibling<'a>> {
        let shaped = || {
            // An Application among a chart's templates is written much like any other.
            self.all
                .iter()
                .filter(|sibling| match sibling.workload.shape {
                    Shape::Rendered => {
                        shape == Shape::Declared && sibling.workload.engine == EngineKind::Argo
                    }
                    own => own == shape,
                })
        };
        let enough = shaped().filter(|sibling| sibling.release.is_some()).count() >= 3;
        shaped()
            .filter(|sibling| sibling.release.is_some() || sibling.is_model || !enough)
            .collect()
    }

    /// Whether most neighbours do something; the one named by `--like` decides alone.
    pub fn most<'s>(
        &self,
        among: impl IntoIterator<Item = &'s Sibling<'a>>,
        does: impl Fn(&Sibling<'a>) -> Option<bool>,
    ) -> Option<bool>
    where
        'a: 's,
    {
        let votes: Vec<(bool, bool)> = among
            .into_iter()
            .filter_map(|sibling| Some((sibling.is_model, does(sibling)?)))
            .collect();
        votes
            .iter()
            .find(|(is_model, _)| *is_model)
            .map(|(_, vote)| *vote)
            .or_else(|| learn::most(votes.iter().map(|(_, vote)| *vote)))
    }

    /// The most frequent value of a field that has to have one.
    pub fn usual<'s>(
        &self,
        among: impl IntoIterator<Item = &'s Sibling<'a>>,
        value: impl Fn(&Sibling<'a>) -> Option<Node>,
    ) -> Option<Node>
    where
        'a: 's,
    {
        let mut values: Vec<(&Sibling, Node)> = among
            .into_iter()
            .filter_map(|sibling| Some((sibling, value(sibling).filter(|value| !value.is_null())?)))
            .collect();
        if values.iter().any(|(sibling, _)| sibling.is_model) {
            values.retain(|(sibling, _)| sibling.is_model);
        }
        learn::plurality(
            &values
                .iter()
                .map(|(sibling, value)| (value, &sibling.holes))
                .collect::<Vec<_>>(),
            &self.target,
        )
    }

    /// The fields that most of them share. One example alone cannot show what is a convention and what is
    /// its own, so from it, and from the one named by `--like`, only the `conventional` fields are taken.
    pub fn shared<'s>(
        &self,
        among: impl IntoIterator<Item = &'s Sibling<'a>>,
        document: impl Fn(&Sibling<'a>) -> Option<&'a Node>,
        conventional: &[&[&str]],
    ) -> Node
    where
        'a: 's,
    {
        let mut seen = foldhash::HashSet::default();
        let found = among
            .into_iter()
            .filter_map(|sibling| Some((sibling, document(sibling)?)));
        let found: Vec<(&Sibling, &Node)> = found
            .filter(|(sibling, node)| seen.insert(node.at) || sibling.is_model)
            .collect();
        let examples: Vec<Example> = found
            .iter()
            .map(|(sibling, node)| (*node, &sibling.holes))
            .collect();
        let mut shared = if examples.len() > 1 {
            learn::consensus(&examples, &self.target)
        } else {
            Node::NULL
        };
        if let Some(index) = found
            .iter()
            .position(|(sibling, _)| sibling.is_model || found.len() == 1)
        {
            let single = learn::consensus(&examples[index..=index], &self.target);
            for keys in conventional {
                match single.dig(keys) {
                    value if value.is_null() => shared.remove(keys),
                    value => shared.set(keys, value.clone()),
                }
            }
        }
        without_server_fields(shared)
    }

    /// Votes on where a file goes. The neighbour named by `--like` decides, then the family,
    /// then those in the same namespace, then the most namespaces, then the most neighbours.
    pub fn place<'s>(
        &self,
        among: impl IntoIterator<Item = &'s Sibling<'a>>,
        path_of: impl Fn(&Sibling<'a>) -> Option<RepoPath>,
        admit: impl Fn(&Pattern, usize) -> bool,
    ) -> Option<Placement<'s, 'a>>
    where
        'a: 's,
    {
        #[derive(Default)]
        struct Votes<'n> {
            /// Ten workloads of one namespace in one folder show that namespace's habit, not the repository's.
            namespaces: foldhash::HashSet<&'n str>,
            by_model: bool,
            in_family: usize,
            in_namespace: usize,
            overall: usize,
        }
        let mut votes: HashMap<Pattern, (Votes, &Sibling)> = HashMap::default();
        for sibling in among {
            let Some(path) = path_of(sibling) else {
                continue;
            };
            let is_near = sibling.holes.namespace == self.target.namespace;
            // Two workloads may have one chart, so no path can follow from it.
            let patterns = sibling
                .holes
                .patterns(path.as_str(), self.fixed_length(&path));
            // The neighbour of `--like` gets a sibling, and nothing inside its own folder.
            let is_inside = |pattern: &Pattern| {
                let name = &sibling.holes.name;
                sibling.is_model
                    && *name != self.target.namespace
                    && self.target.fill(pattern)[self.fixed_length(&path)..]
                        .split('/')
                        .any(|segment| segment == name)
            };
            for pattern in patterns
                .into_iter()
                .filter(|pattern| !pattern.has_chart() && !is_inside(pattern))
            {
                let (votes, example) = votes.entry(pattern).or_insert((Votes::default(), sibling));
                if sibling.is_model || is_near && votes.in_namespace == 0 && !votes.by_model {
                    *example = sibling;
                }
                votes.by_model |= sibling.is_model;
                votes.in_family += usize::from(
                    is_near
                        && !self.target.family.is_empty()
                        && sibling.holes.family == self.target.family,
                );
                votes.in_namespace += usize::from(is_near);
                votes.namespaces.insert(&sibling.holes.namespace);
                votes.overall += 1;
            }
        }
        let admitted = votes.into_iter().filter(|(pattern, (votes, _))| {
            (!pattern.has_family() || !self.target.family.is_empty())
                && admit(pattern, votes.overall)
        });
        // One neighbour in the namespace is an accident as often as a rule.
        let (pattern, (votes, example)) = admitted.max_by_key(|(pattern, (votes, _))| {
            let nearby = if votes.in_namespace > 1 && !pattern.has_family() {
                votes.in_namespace
            } else {
                0
            };
            (
                votes.by_model,
                votes.in_family,
                nearby,
                votes.namespaces.len(),
                votes.overall,
                pattern.generality(),
                pattern.clone(),
            )
        })?;
        Some(Placement {
            path: self.moved(RepoPath::parse(&self.target.fill(&pattern))?),
            pattern,
            example,
            support: votes.overall,
        })
    }

    /// For a file that each workload has for itself.
    pub fn place_own<'s>(
        &self,
        among: impl IntoIterator<Item = &'s Sibling<'a>>,
        path_of: impl Fn(&Sibling<'a>) -> Option<RepoPath>,
    ) -> Option<Placement<'s, 'a>>
    where
        'a: 's,
    {
        self.place_with_family(among, path_of, Pattern::has_member)
    }

    /// For the file that declares a workload, which a family may share.
    pub fn place_declaration<'s>(
        &self,
        among: impl IntoIterator<Item = &'s Sibling<'a>>,
    ) -> Option<Placement<'s, 'a>>
    where
        'a: 's,
    {
        self.place_with_family(
            among,
            |sibling| Some(sibling.workload.path.clone()),
            |_| true,
        )
    }

    fn place_with_family<'s>(
        &self,
        among: impl IntoIterator<Item = &'s Sibling<'a>>,
        path_of: impl Fn(&Sibling<'a>) -> Option<RepoPath>,
        fits: fn(&Pattern) -> bool,
    ) -> Option<Placement<'s, 'a>>
    where
        'a: 's,
    {
        let among: Vec<&Sibling> = among.into_iter().collect();
        let with_family = self.place(among.iter().copied(), &path_of, |pattern, _| {
            pattern.is_in_family_folder() && fits(pattern)
        });
        with_family.or_else(|| {
            self.place(among, &path_of, |pattern, _| {
                pattern.has_name() && !pattern.has_family()
            })
        })
    }

    /// The part of a path that it shares with the root's folder is the same for everyone.
    pub fn fixed_length(&self, path: &RepoPath) -> usize {
        path.common_ancestor(&self.root_folder).as_str().len()
    }

    pub fn path_of(&self, object: &Object) -> RepoPath {
        self.snapshot.path_of(object.node.at)
    }
}
