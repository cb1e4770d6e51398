//! Works out what the controllers delete when the present tree replaces the base.

use std::cell::LazyCell;

use foldhash::{HashMap, HashSet};

use super::is_literal;
use crate::engine::{Removal, engine, engine_declaring, flux};
use crate::kube::{Fault, Gap, Object, ObjectId, Problem, scope};
use crate::model::{
    Applied, ClusterId, Config, EngineKind, Model, Reconciler, ReconcilerId, Source,
};
use crate::rules::schema::refused_kustomizations;
use crate::rules::{Base, Context};

/// Deleting one of these deletes the volumes or the data that it owns.
const DATA_KINDS: [&str; 24] = [
    "Cluster.postgresql.cnpg.io",
    "postgresql.acid.zalan.do",
    "PostgresCluster.postgres-operator.crunchydata.com",
    "MariaDB.k8s.mariadb.com",
    "Database.k8s.mariadb.com",
    "InnoDBCluster.mysql.oracle.com",
    "MongoDBCommunity.mongodbcommunity.mongodb.com",
    "Elasticsearch.elasticsearch.k8s.elastic.co",
    "ClickHouseInstallation.clickhouse.altinity.com",
    "RabbitmqCluster.rabbitmq.com",
    "Kafka.kafka.strimzi.io",
    "KafkaNodePool.kafka.strimzi.io",
    "KafkaTopic.kafka.strimzi.io",
    "CephCluster.ceph.rook.io",
    "CephBlockPool.ceph.rook.io",
    "CephFilesystem.ceph.rook.io",
    "CephObjectStore.ceph.rook.io",
    "ObjectBucketClaim.objectbucket.io",
    "Volume.longhorn.io",
    "Tenant.minio.min.io",
    "VolumeSnapshot.snapshot.storage.k8s.io",
    "VirtualMachine.kubevirt.io",
    "DataVolume.cdi.kubevirt.io",
    "FluxInstance.fluxcd.controlplane.io",
];

fn takes_its_claims_along(object: &Object) -> bool {
    let spec = object.spec();
    !spec["volumeClaimTemplates"].is_empty()
        && spec["persistentVolumeClaimRetentionPolicy"]["whenDeleted"].text() == "Delete"
}

/// Tells whether deleting the object loses data, or takes Flux itself away.
pub fn is_precious(object: &Object, config: &Config) -> bool {
    let (group, kind) = (object.group(), object.kind());
    let is_it = |known: &str| {
        known
            .split_once('.')
            .map_or(known == kind, |known| known == (kind, group))
    };
    let is_flux = match kind {
        "Deployment" => object.name().ends_with("-controller"),
        "GitRepository" | "OCIRepository" | "Kustomization" => object.name() == flux::NAMESPACE,
        _ => false,
    };
    matches!(kind, "Namespace" | "PersistentVolumeClaim" | scope::CRD)
        // A volume that is written by hand keeps its data, unless it says otherwise.
        || kind == "PersistentVolume" && object.spec()["persistentVolumeReclaimPolicy"].text() == "Delete"
        || takes_its_claims_along(object)
        || is_flux && object.namespace() == Some(flux::NAMESPACE)
        || DATA_KINDS.into_iter().chain(config.precious.iter().map(String::as_str)).any(is_it)
}

/// This index finds a reconciler in a model. A cluster's folder may have been renamed, so its key is only a preference.
pub struct Reconcilers<'a>(HashMap<ObjectId<'a>, Vec<&'a Reconciler>>, &'a Model<'a>);

impl<'a> Reconcilers<'a> {
    pub fn new(model: &'a Model<'a>) -> Self {
        let mut index: HashMap<_, Vec<_>> = HashMap::default();
        model
            .reconcilers
            .iter()
            .filter(|owner| owner.is_controller())
            .for_each(|owner| index.entry(owner.declaration.id()).or_default().push(owner));
        Self(index, model)
    }

    pub fn find(&self, home: &ClusterId, id: ObjectId<'a>) -> Option<&'a Reconciler> {
        let all = self.0.get(&id)?;
        // A cluster that this tree lacks may have been renamed.
        if let [only] = all[..]
            && !self.1.clusters.contains_key(home)
        {
            return Some(only);
        }
        all.iter().find(|owner| owner.home == *home).copied()
    }
}

/// A loss is a group of objects that are deleted for one reason.
pub struct Loss<'a> {
    /// This reconciler still exists and does the pruning.
    pub pruner: &'a Reconciler,
    /// The pruner deletes this reconciler, and the objects go with it. With `None`, it deletes them directly.
    pub removed: Option<&'a Reconciler>,
    pub objects: Vec<Applied<'a>>,
    /// These reconcilers of the base are deleted together with all that they applied.
    pub cascaded: HashSet<ReconcilerId>,
    /// In a race, the objects go only if the pruner syncs under its old spec, before its root has updated it.
    pub is_race: bool,
}

#[derive(Default)]
pub struct Losses<'a> {
    pub all: Vec<Loss<'a>>,
    pub unknown: Vec<Gap>,
}

/// Tells whether a new object may be one that left, because one of the two names is not known.
fn may_be_kept(
    base: &Model,
    before: &Reconciler,
    leaving: &[Applied],
    now: &HashSet<ObjectId>,
) -> bool {
    let is_known = |id: &ObjectId| is_literal(id.name) && is_literal(id.namespace);
    let had: HashSet<ObjectId> = before
        .objects()
        .map(|object| base.id_under(before, object))
        .collect();
    let left: HashSet<(&str, bool)> = leaving
        .iter()
        .map(|old| (old.kind(), is_known(&base.id(old))))
        .collect();
    let mut new = now.iter().filter(|id| !had.contains(id));
    new.any(|id| {
        left.contains(&(id.kind, false)) || !is_known(id) && left.contains(&(id.kind, true))
    })
}

/// Says why objects that seem to leave may stay. For example, a build that fails prunes nothing.
/// A flaw that the base has too does not count.
fn doubt(before: &Reconciler, after: &Reconciler, is_refused: bool) -> Option<&'static str> {
    let is_still_pinned = |source: &Source| {
        source.at_other_revision
            && before
                .sources
                .iter()
                .any(|old| old.at_other_revision && old.folder == source.folder)
    };
    let old_builds = || before.sources.iter().map(|old| &old.build);
    let is_fatal = |problem: &Problem| {
        let is_new = || {
            old_builds()
                .flat_map(|old| &old.problems)
                .all(|old| old.message != problem.message)
        };
        (problem.fault.stops_the_build() || problem.fault == Fault::Invalid) && is_new()
    };
    let is_unreadable = |source: &Source| {
        source
            .build
            .gaps
            .iter()
            .any(|gap| old_builds().all(|old| !old.gaps.contains(gap)))
            || source.build.problems.iter().any(is_fatal)
    };
    if after.sources.iter().any(is_still_pinned) {
        Some("it follows another revision")
    } else if after.sources.iter().any(is_unreadable) || is_refused {
        Some("its new content cannot be read in full")
    } else {
        None
    }
}

impl<'a> Loss<'a> {
    fn new(pruner: &'a Reconciler, objects: Vec<Applied<'a>>) -> Self {
        Self {
            pruner,
            removed: None,
            objects,
            cascaded: HashSet::default(),
            is_race: false,
        }
    }

    fn cascade(
        &mut self,
        base: Base<'a>,
        removed: &'a Reconciler,
        is_wanted: &impl Fn(&Object) -> bool,
    ) {
        if !removed.cascades
            || base.allowed.contains(&removed.name)
            || !self.cascaded.insert(removed.id)
        {
            return;
        }
        let goes = |object: &Object| {
            !engine(removed.engine).is_guarded(object, removed, Removal::Cascaded)
        };
        self.objects.extend(
            base.model
                .applied_by(removed)
                .filter(|applied| is_wanted(applied) && goes(applied)),
        );
        for child in removed
            .children
            .iter()
            .map(|child| &base.model[*child])
            .filter(|child| goes(&child.declaration))
        {
            self.cascade(base, child, is_wanted);
        }
    }
}

/// Flux deletes only what still bears its labels, and a Kustomization that it waits for has put its own on first.
fn is_handed_over(after: &Model, pruner: &Reconciler, id: ObjectId) -> bool {
    let is_awaited = |heir: &Reconciler| {
        pruner.spec()["dependsOn"]
            .items()
            .iter()
            .any(|entry| entry["name"].text() == heir.name)
            && heir.spec()["sourceRef"]["name"].same(&pruner.spec()["sourceRef"]["name"])
    };
    pruner.engine == EngineKind::Flux
        && after
            .find_anywhere(id.kind, id.namespace, id.name)
            .any(|heir| heir.owner.cluster == pruner.cluster && is_awaited(heir.owner))
}

/// Returns the objects that left their folder, and that only the new spec would keep: by another source, or by no longer pruning.
fn lost_in_a_race<'a>(
    base: &'a Model,
    after: &Model,
    before: &'a Reconciler,
    now: &Reconciler,
) -> Vec<Applied<'a>> {
    let has_left_its_folder = |old: &Applied| {
        let mut same_folder = now
            .sources
            .iter()
            .filter(|source| source.folder.is_some() && source.folder == old.source.folder);
        let lacks_it = |source: &Source| {
            source.build.is_whole()
                && source
                    .build
                    .objects
                    .iter()
                    .all(|object| after.id_under(now, object) != base.id(old))
        };
        same_folder.next().is_some_and(lacks_it)
            && !engine(before.engine).is_guarded(old, before, Removal::Pruned)
    };
    if !before.prunes || before.spec().same(now.spec()) {
        return Vec::new();
    }
    base.applied_by(before)
        .filter(has_left_its_folder)
        .collect()
}

/// Finds the wanted objects that would be deleted.
pub fn of<'a>(context: &Context<'a>, is_wanted: impl Fn(&Object) -> bool) -> Losses<'a> {
    let mut losses = Losses::default();
    let Some(base) = context.base else {
        return losses;
    };
    let after = context.model;
    let (in_base, in_after) = (Reconcilers::new(base.model), Reconcilers::new(after));
    let newly_refused = LazyCell::new(|| {
        let (mut files, earlier) = (
            refused_kustomizations(after),
            refused_kustomizations(base.model),
        );
        files.retain(|file| !earlier.contains(file));
        files
    });
    let controllers = base
        .model
        .reconcilers
        .iter()
        .filter(|owner| owner.is_controller());
    for before in controllers.filter(|owner| !base.allowed.contains(&owner.name)) {
        let Some(pruner) = in_after.find(&before.home, before.declaration.id()) else {
            continue;
        };
        let own_charts = after
            .releases_of(pruner.id)
            .iter()
            .filter(|release| after[**release].object.is_none());
        let rendered = own_charts
            .filter_map(|release| context.online.rendered(*release))
            .flatten();
        let kept: HashSet<ObjectId> = pruner
            .objects()
            .chain(rendered)
            .map(|object| after.id_under(pruner, object))
            .collect();
        let leaves = |applied: &Applied| {
            let id = base.model.id(applied);
            pruner.prunes
                && !kept.contains(&id)
                && !engine(before.engine).is_guarded(applied, pruner, Removal::Pruned)
                && !is_handed_over(after, pruner, id)
        };
        let mut raced = lost_in_a_race(base.model, after, before, pruner);
        raced.retain(|applied| {
            is_wanted(applied)
                && !leaves(applied)
                && !is_handed_over(after, pruner, base.model.id(applied))
        });
        losses.all.push(Loss {
            is_race: true,
            ..Loss::new(pruner, raced)
        });
        let applied = base.model.applied_by(before);
        let mut leaving: Vec<Applied> = applied
            .filter(|applied| is_wanted(applied) || engine_declaring(applied).is_some())
            .filter(leaves)
            .collect();
        if leaving.is_empty() {
            continue;
        }
        let is_refused = newly_refused
            .iter()
            .filter_map(|path| after.snapshot.file_at(path))
            .any(|file| pruner.reads(file.id));
        let unnamed = may_be_kept(base.model, before, &leaving, &kept)
            .then_some("a name in it holds a variable with no known value");
        if let Some(why) = doubt(before, pruner, is_refused).or(unnamed) {
            losses
                .unknown
                .push(Gap::new(format!("what {pruner} would prune"), why));
            continue;
        }
        let removed = leaving
            .iter()
            .filter_map(|applied| in_base.find(&before.cluster, base.model.id(applied)));
        for removed in removed.filter(|removed| removed.id != before.id) {
            let mut loss = Loss {
                removed: Some(removed),
                ..Loss::new(pruner, Vec::new())
            };
            loss.cascade(base, removed, &is_wanted);
            losses.all.push(loss);
        }
        leaving.retain(|applied| is_wanted(applied));
        losses.all.push(Loss::new(pruner, leaving));
    }
    losses
        .all
        .retain(|loss| !loss.objects.is_empty() || !loss.cascaded.is_empty());
    losses
}
