//! The reconcilers of a repository, with an index of everything that they apply.

use std::hash::BuildHasher;
use std::sync::OnceLock;

use foldhash::{HashMap, HashSet};

use super::derived::{ClusterName, Names, Ownership};
use super::outside::{OutsideRoot, UnreadRoot};
use super::reconciler::{ClusterId, Reconciler, ReconcilerId, Source};
use super::workload::{Release, ReleaseId, Workload, WorkloadId};
use crate::kube::scope::{self, Scope};
use crate::kube::{Object, ObjectId, Origin, Problem};
use crate::repo::{RepoPath, Snapshot};
use crate::yaml::{FileId, Node};

#[derive(Clone, Copy, Debug, Default)]
pub struct Cluster {
    /// Its root is in the repository, so nothing else is expected to add to it.
    pub closed: bool,
    /// Its root is only assumed.
    pub assumed: bool,
    /// Something on it applies reconcilers or sources that we cannot read.
    pub partly_hidden: bool,
}

impl Cluster {
    /// Whether it may hold objects that were not read.
    pub fn may_hold_more(&self) -> bool {
        self.assumed || self.partly_hidden
    }
}

/// An object together with what applies it.
#[derive(Clone, Copy)]
pub struct Applied<'a> {
    pub owner: &'a Reconciler,
    pub source: &'a Source,
    pub object: &'a Object,
}

impl std::ops::Deref for Applied<'_> {
    type Target = Object;

    fn deref(&self) -> &Object {
        self.object
    }
}

pub struct Model<'s> {
    pub snapshot: &'s Snapshot,
    pub reconcilers: Vec<Reconciler>,
    pub clusters: HashMap<ClusterId, Cluster>,
    pub releases: Vec<Release>,
    pub workloads: Vec<Workload>,
    /// Every manifest in the repository as it is written, applied or not, by kind. Those that are out of use are left out.
    pub written: HashMap<String, Vec<Object>>,
    /// These workloads stand beside registered ones, and nothing reaches them.
    pub unregistered: Vec<Object>,
    /// These files look like roots and do not parse.
    pub unparsed_roots: Vec<Problem>,
    pub unread_roots: Vec<UnreadRoot>,
    /// These folders have declarations that were taken to be out of use.
    pub out_of_use: Vec<RepoPath>,
    /// These roots seem to be declared outside git. Their workloads were read all the same.
    pub likely_roots: Vec<OutsideRoot>,
    /// How the manifests address this repository, and the revision that they follow.
    pub git_url: Option<String>,
    pub git_revision: Option<String>,
    /// The server and name of each cluster that an Argo CD cluster Secret declares.
    pub cluster_names: Vec<(String, String)>,
    /// It is a base, and some of its clusters were given the ids that they have after the change.
    pub has_renames: bool,
    reached: Vec<bool>,
    /// The scopes of the kinds that CRDs in the repository define.
    custom_scopes: HashMap<String, Vec<(String, Scope)>>,
    /// Finds the applied objects by a hash of kind, namespace and name.
    index: HashMap<u64, Vec<(ReconcilerId, usize, usize)>>,
    releases_by_owner: HashMap<ReconcilerId, Vec<ReleaseId>>,
    /// The workload that each reconciler exists for.
    dedicated: HashMap<ReconcilerId, WorkloadId>,
    // These are worked out on demand, so that `check` does not pay for them.
    pub(super) names_of_clusters: OnceLock<HashMap<ClusterId, ClusterName>>,
    pub(super) names: OnceLock<Vec<Names>>,
    pub(super) ownership: OnceLock<Ownership>,
}

impl<'s> Model<'s> {
    pub fn new(snapshot: &'s Snapshot, written: HashMap<String, Vec<Object>>) -> Self {
        let mut custom_scopes: HashMap<String, Vec<(String, Scope)>> = HashMap::default();
        for crd in written
            .get(scope::CRD)
            .into_iter()
            .flatten()
            .map(Object::spec)
        {
            let scope = if crd["scope"].text() == "Cluster" {
                Scope::Cluster
            } else {
                Scope::Namespaced
            };
            custom_scopes
                .entry(crd["names"]["kind"].text().into())
                .or_default()
                .push((crd["group"].text().into(), scope));
        }
        let secrets = written.get("Secret").into_iter().flatten();
        let clusters = secrets
            .filter(|secret| secret.is_marked("argocd.argoproj.io/secret-type", "cluster"))
            .map(|secret| &secret.node["stringData"]);
        let cluster_names = clusters.filter_map(|data| {
            Some((
                data["server"].str()?.trim_end_matches('/').to_owned(),
                data["name"].str()?.to_owned(),
            ))
        });
        Self {
            cluster_names: cluster_names
                .filter(|(server, _)| !crate::kube::sops::is_ciphertext(server))
                .collect(),
            snapshot,
            reconcilers: Vec::new(),
            clusters: HashMap::default(),
            releases: Vec::new(),
            workloads: Vec::new(),
            written,
            unregistered: Vec::new(),
            unparsed_roots: Vec::new(),
            unread_roots: Vec::new(),
            out_of_use: Vec::new(),
            likely_roots: Vec::new(),
            git_url: None,
            has_renames: false,
            git_revision: None,
            reached: vec![false; snapshot.files().count()],
            custom_scopes,
            index: HashMap::default(),
            releases_by_owner: HashMap::default(),
            dedicated: HashMap::default(),
            names_of_clusters: OnceLock::new(),
            names: OnceLock::new(),
            ownership: OnceLock::new(),
        }
    }

    pub fn add(&mut self, mut reconciler: Reconciler) -> ReconcilerId {
        let id = ReconcilerId(self.reconcilers.len());
        reconciler.id = id;
        for (source_index, source) in reconciler.sources.iter().enumerate() {
            for file in &source.build.files {
                self.reached[file.0 as usize] = true;
            }
            for (object_index, object) in source.build.objects.iter().enumerate() {
                let ObjectId {
                    kind, namespace, ..
                } = self.id_under(&reconciler, object);
                // References to a generated object use its name before the hash.
                let names = if object.origin == Origin::Manifest {
                    1
                } else {
                    usize::MAX
                };
                let keys: HashSet<u64> = object
                    .identities()
                    .take(names)
                    .map(|(name, _)| self.key(kind, namespace, name))
                    .collect();
                for key in keys {
                    self.index
                        .entry(key)
                        .or_default()
                        .push((id, source_index, object_index));
                }
            }
        }
        if let Some(parent) = reconciler.parent {
            self.reconcilers[parent.0].children.push(id);
        }
        self.reconcilers.push(reconciler);
        id
    }

    pub fn add_release(&mut self, release: Release) {
        self.releases_by_owner
            .entry(release.owner)
            .or_default()
            .push(ReleaseId(self.releases.len()));
        self.releases.push(release);
    }

    pub fn set_workloads(&mut self, workloads: Vec<Workload>) {
        self.workloads = workloads;
        for (index, workload) in self.workloads.iter_mut().enumerate() {
            workload.id = WorkloadId(index);
            if workload.object.is_none() {
                self.dedicated.insert(workload.owner, workload.id);
            }
        }
    }

    /// The reconciler, then the one that applies it, and so on up to the top.
    pub fn ancestry(&self, id: ReconcilerId) -> impl Iterator<Item = &Reconciler> + Clone {
        std::iter::successors(self.reconcilers.get(id.0), |child| {
            child.parent.map(|id| &self[id])
        })
    }

    /// The nearest of those that applies nothing until it is resumed.
    pub fn suspended_above(&self, id: ReconcilerId) -> Option<&Reconciler> {
        self.ancestry(id)
            .find(|own| own.spec()["suspend"].is_true())
    }

    /// The workload that the reconciler exists for. A ResourceSet that only writes objects is part
    /// of the workload that applies it.
    pub fn workload_applied_by(&self, reconciler: &Reconciler) -> Option<&Workload> {
        let is_a_part = reconciler.is("ResourceSet") && reconciler.children.is_empty();
        let mut owners = self
            .ancestry(reconciler.id)
            .take(1 + usize::from(is_a_part));
        owners.find_map(|own| Some(&self[*self.dedicated.get(&own.id)?]))
    }

    pub fn workload_installing(&self, release: ReleaseId) -> Option<&Workload> {
        let of_owner = self.workload_applied_by(&self[self[release].owner]);
        of_owner.or_else(|| {
            self.workloads
                .iter()
                .find(|own| own.releases.contains(&release))
        })
    }

    fn key(&self, kind: &str, namespace: &str, name: &str) -> u64 {
        self.index.hasher().hash_one((kind, namespace, name))
    }

    pub fn cluster(&self, id: &ClusterId) -> Cluster {
        self.clusters.get(id).copied().unwrap_or_default()
    }

    /// Whether the repository has no root at all, not even one that fails to parse or cannot be
    /// read.
    pub fn has_no_root(&self) -> bool {
        self.reconcilers.is_empty()
            && self.unparsed_roots.is_empty()
            && self.unread_roots.is_empty()
    }

    pub fn is_reached(&self, file: FileId) -> bool {
        self.reached.get(file.0 as usize) == Some(&true)
    }

    /// The manifests of a kind that the catalog collects, whether a root applies them or not.
    pub fn written(&self, kind: &str) -> &[Object] {
        self.written.get(kind).map_or(&[], Vec::as_slice)
    }

    pub fn releases_of(&self, owner: ReconcilerId) -> &[ReleaseId] {
        self.releases_by_owner
            .get(&owner)
            .map_or(&[], Vec::as_slice)
    }

    pub fn scope(&self, object: &Object) -> Scope {
        let (group, kind) = (object.group(), object.kind());
        let defined = || {
            self.custom_scopes
                .get(kind)?
                .iter()
                .find(|(known, _)| known == group)
                .map(|(_, scope)| *scope)
        };
        Some(scope::scope_of(group, kind))
            .filter(|scope| *scope != Scope::Unknown)
            .or_else(defined)
            .unwrap_or(Scope::Unknown)
    }

    /// The identity that the object has once `owner` applies it.
    pub fn id_under<'a>(&self, owner: &'a Reconciler, object: &'a Object) -> ObjectId<'a> {
        self.id_in(owner.namespace.as_deref(), object)
    }

    pub fn id_in<'a>(
        &self,
        default_namespace: Option<&'a str>,
        object: &'a Object,
    ) -> ObjectId<'a> {
        let namespace = match object.namespace().or(default_namespace) {
            Some(namespace) if self.scope(object) != Scope::Cluster => namespace,
            _ => "",
        };
        ObjectId {
            namespace,
            ..object.id()
        }
    }

    pub fn id<'a>(&self, applied: &Applied<'a>) -> ObjectId<'a> {
        self.id_under(applied.owner, applied.object)
    }

    pub fn applied_by<'a>(
        &self,
        owner: &'a Reconciler,
    ) -> impl Iterator<Item = Applied<'a>> + use<'a> {
        owner.sources.iter().flat_map(move |source| {
            source.build.objects.iter().map(move |object| Applied {
                owner,
                source,
                object,
            })
        })
    }

    pub fn applied(&self) -> impl Iterator<Item = Applied<'_>> {
        self.reconcilers
            .iter()
            .flat_map(|owner| self.applied_by(owner))
    }

    /// The applied objects that reach the cluster as they were read.
    pub fn applied_as_read(&self) -> impl Iterator<Item = Applied<'_>> {
        self.applied()
            .filter(|applied| !applied.source.is_rewritten())
    }

    /// Finds each time that the object is applied, on any cluster.
    pub fn find_anywhere<'a>(
        &'a self,
        kind: &str,
        namespace: &str,
        name: &str,
    ) -> impl Iterator<Item = Applied<'a>> + use<'a, 's> {
        self.index
            .get(&self.key(kind, namespace, name))
            .into_iter()
            .flatten()
            .map(|(owner, source, object)| {
                let owner = &self[*owner];
                let source = &owner.sources[*source];
                Applied {
                    owner,
                    source,
                    object: &source.build.objects[*object],
                }
            })
    }

    pub fn find(
        &self,
        cluster: &ClusterId,
        kind: &str,
        namespace: &str,
        name: &str,
    ) -> Option<Applied<'_>> {
        let here = self
            .find_anywhere(kind, namespace, name)
            .filter(|applied| applied.owner.cluster == *cluster);
        here.min_by_key(|applied| !applied.owner.is_controller())
    }

    /// The workloads of that name; there may be one on each cluster.
    pub fn workloads_named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Workload> {
        self.workloads
            .iter()
            .filter(move |workload| workload.name == name)
    }

    /// Each entry of a ConfigMap that a `targetPath` makes a Helm value of, as a map from that value's key.
    pub fn single_values(&self) -> impl Iterator<Item = Node> {
        self.releases.iter().flat_map(move |release| {
            let owner = &self[release.owner];
            release.spec["valuesFrom"]
                .items()
                .iter()
                .filter_map(move |from| {
                    let key = from["targetPath"].str()?.rsplit('.').next()?;
                    let namespace = self.id_under(owner, release.object.as_ref()?).namespace;
                    let holder =
                        self.find(&owner.cluster, "ConfigMap", namespace, from["name"].text())?;
                    let value = holder.node["data"].get(from["valuesKey"].text())?;
                    (from["kind"].text() == "ConfigMap").then(|| Node::map([(key, value.clone())]))
                })
        })
    }

    pub fn first_release(&self, workload: &Workload) -> Option<&Release> {
        workload.releases.first().map(|id| &self[*id])
    }
}

impl std::ops::Index<ReconcilerId> for Model<'_> {
    type Output = Reconciler;

    fn index(&self, id: ReconcilerId) -> &Reconciler {
        &self.reconcilers[id.0]
    }
}

impl std::ops::Index<ReleaseId> for Model<'_> {
    type Output = Release;

    fn index(&self, id: ReleaseId) -> &Release {
        &self.releases[id.0]
    }
}

impl std::ops::Index<WorkloadId> for Model<'_> {
    type Output = Workload;

    fn index(&self, id: WorkloadId) -> &Workload {
        &self.workloads[id.0]
    }
}
