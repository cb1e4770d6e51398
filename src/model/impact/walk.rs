//! Follows each change down to all that it deletes: from a reconciler to what it applied, from a
//! HelmRelease to its chart's objects, and from a Namespace to its contents.

use std::cell::LazyCell;

use foldhash::{HashMap, HashSet};

use super::Impact;
use super::caveat::{self, Caveat, Handover};
use super::deletions::{Deletion, DeletionCause, Deletions, Trigger, Unseen};
use super::precious::{has_claim_templates, is_container, is_precious, takes_along};
use super::replacement;
use super::state::{ClusterObject, ObjectKey, Provenance, State};
use crate::kube::ObjectId;
use crate::model::{
    Applied, ClusterId, Config, Deleter, Form, Model, Protection, Reconciler, Release, ReleaseId,
    Removal, Source,
};
use crate::repo::RepoPath;
use crate::yaml::Node;

/// Finds a reconciler in a model. A cluster's folder may have been renamed, so its key is only a preference.
struct Reconcilers<'a>(HashMap<ObjectId<'a>, Vec<&'a Reconciler>>, &'a Model<'a>);

impl<'a> Reconcilers<'a> {
    fn new(model: &'a Model<'a>) -> Self {
        let mut index: HashMap<_, Vec<_>> = HashMap::default();
        for owner in model.reconcilers.iter().filter(|own| own.is_controller()) {
            index.entry(owner.declaration.id()).or_default().push(owner);
        }
        Self(index, model)
    }

    fn find(&self, declared_on: &ClusterId, id: ObjectId<'a>) -> Option<&'a Reconciler> {
        match &self.0.get(&id)?[..] {
            [only] if !self.1.clusters.contains_key(declared_on) => Some(only),
            all => all
                .iter()
                .find(|owner| owner.declared_on == *declared_on)
                .copied(),
        }
    }
}

fn own_sources(reconciler: &Reconciler) -> Vec<&Source> {
    reconciler
        .sources
        .iter()
        .filter(|own| own.helm_release.is_none())
        .collect()
}

fn has_changed(old: &Release, new: &Release) -> bool {
    !old.pin().same(new.pin()) || !old.values.merged().same(&new.values.merged())
}

/// The name in the chart's `Chart.yaml`, as far as git shows it.
fn chart_name(state: State, id: ReleaseId) -> Option<String> {
    let (release, snapshot) = (&state.model[id], state.model.snapshot);
    if let Some(source) = state.chart_in_git(id) {
        let file = snapshot.file_at(&source.chart_folder(snapshot)?.child("Chart.yaml"))?;
        return file.document()["name"].str().map(str::to_owned);
    }
    let is_spelled_out = release.chart.is_some() || release.spec["chartRef"].is_empty();
    let last = release.chart_name.trim_end_matches('/').rsplit('/').next();
    last.filter(|_| is_spelled_out).map(str::to_owned)
}

struct DeletionWalk<'a, 'c> {
    before: State<'a>,
    after: State<'a>,
    config: &'c Config,
    reconcilers: Reconcilers<'a>,
    releases: HashMap<ObjectKey<'a>, ReleaseId>,
    /// What is deleted, and whether that is certain.
    seen: HashSet<(ObjectKey<'a>, bool)>,
    found: Deletions<'a>,
}

impl<'a> DeletionWalk<'a, '_> {
    /// Deletes the object unless its guard stops that. `asked` has the options that count for it.
    fn remove(
        &mut self,
        held: ClusterObject<'a>,
        asked: &Reconciler,
        removal: Removal,
        deletion_cause: DeletionCause<'a>,
    ) {
        let is_annotated = !held
            .object
            .annotation(held.deleter.annotation().0)
            .is_empty();
        let caveat = match held.deleter.protection(held.object, asked, removal) {
            Protection::Guard if is_annotated && held.may_be_behind_git() => {
                Some(Caveat::UnsentGuard)
            }
            Protection::Guard => {
                self.found.guarded.insert(held.key());
                return;
            }
            Protection::UnsentGuard => Some(Caveat::UnsentGuard),
            Protection::Confirmation => Some(Caveat::Confirmation),
            Protection::None => None,
        };
        self.delete(held, deletion_cause.or_doubt(caveat));
    }

    fn delete(&mut self, held: ClusterObject<'a>, mut deletion_cause: DeletionCause<'a>) {
        if self.seen.contains(&(held.key(), true))
            || !self
                .seen
                .insert((held.key(), deletion_cause.caveat.is_none()))
        {
            return;
        }
        // A StatefulSet stands for the claims that it has made, which go with their Namespace.
        let loses_claims = has_claim_templates(held.object)
            && (deletion_cause.along_with.is_some()
                || matches!(deletion_cause.trigger, Trigger::ScaledDown(_)));
        let is_precious = loses_claims || is_precious(held.object, self.config);
        self.found.objects.push(Deletion {
            held,
            deletion_cause,
            is_precious,
        });
        if let Trigger::Pruned { entry, .. } = &mut deletion_cause.trigger {
            entry.get_or_insert(held.object);
        }
        deletion_cause.along_with = None;
        let declared = self.reconcilers.find(&held.applier.cluster, held.id);
        if let Some(child) = declared.filter(|own| own.cascades && own.id != held.applier.id) {
            self.cascade(child, deletion_cause);
        }
        // Flux lets go of a suspended release without uninstalling it.
        if let Some(id) = self
            .releases
            .get(&held.key())
            .filter(|_| !held.object.spec()["suspend"].is_true())
        {
            self.uninstall(*id, deletion_cause);
        }
    }

    fn unseen(
        &self,
        id: ReleaseId,
        removal: Removal,
        deletion_cause: DeletionCause<'a>,
    ) -> Unseen<'a> {
        Unseen {
            applier: &self.before.model[self.before.model[id].owner],
            release: Some(id),
            successor: None,
            deleter: self.before.deleter_of(id),
            removal,
            deletion_cause,
        }
    }

    fn add_unseen(&mut self, unseen: Unseen<'a>) {
        match unseen.spares_claim(self.before, &Node::NULL) {
            true => self.found.guarded_unseen.push(unseen),
            false => self.found.unseen.push(unseen),
        }
    }

    fn cascade(&mut self, removed: &'a Reconciler, deletion_cause: DeletionCause<'a>) {
        let races = removed.is("ApplicationSet") && !removed.prunes;
        let deletion_cause = deletion_cause.or_doubt(races.then_some(Caveat::GarbageCollector));
        for held in self.before.own_objects(removed) {
            let deletion_cause =
                deletion_cause.or_doubt(self.is_shared(&held).then_some(Caveat::Shared));
            self.remove(held, removed, Removal::Cascaded, deletion_cause);
        }
        let before = self.before;
        for id in before
            .own_charts(removed)
            .filter(|id| !before.is_rendered(*id))
        {
            self.add_unseen(self.unseen(id, Removal::Cascaded, deletion_cause));
        }
        let is_unread = |source: &&Source| {
            !source.build.gaps.is_empty() && !matches!(source.form, Form::Generated(_))
        };
        if own_sources(removed).iter().any(is_unread) {
            self.add_unseen(Unseen {
                applier: removed,
                release: None,
                successor: None,
                deleter: Deleter::of(removed),
                removal: Removal::Cascaded,
                deletion_cause,
            });
        }
    }

    fn uninstall(&mut self, id: ReleaseId, deletion_cause: DeletionCause<'a>) {
        for held in self.before.objects_of(id) {
            self.remove(held, held.applier, Removal::Cascaded, deletion_cause);
        }
        if !self.before.is_rendered(id) {
            self.add_unseen(self.unseen(id, Removal::Cascaded, deletion_cause));
        }
    }

    /// Notes the reconciler's own charts for which it cannot be told what leaves, and returns them.
    fn unseen_charts(&mut self, before: &'a Reconciler, now: &'a Reconciler) -> Vec<ReleaseId> {
        let (base, after) = (self.before, self.after);
        let mut unknown = Vec::new();
        for id in base.own_charts(before) {
            let old = &base.model[id];
            let successor = after.own_charts(now).find(|new| {
                let new = &after.model[*new];
                (&new.chart_name, &new.name, &new.namespace)
                    == (&old.chart_name, &old.name, &old.namespace)
            });
            let mut deciding = after
                .own_charts(now)
                .filter(|new| successor.is_none_or(|own| own == *new));
            if base.is_rendered(id) && deciding.all(|new| after.is_rendered(new)) {
                continue;
            }
            unknown.push(id);
            // A build that fails changes nothing.
            if now.prunes
                && successor.map_or(now.is_whole(), |new| has_changed(old, &after.model[new]))
            {
                let deletion_cause = DeletionCause::new(
                    Trigger::Pruned {
                        by: now,
                        entry: None,
                    },
                    None,
                );
                self.add_unseen(Unseen {
                    successor,
                    ..self.unseen(id, Removal::Pruned, deletion_cause)
                });
            }
        }
        unknown
    }

    /// Whether the object is gone from a folder that the reconciler's old spec reads. Until its root
    /// has synced, the reconciler runs under that spec.
    fn leaves_under_old_spec(&self, held: &ClusterObject, now: &Reconciler) -> bool {
        let (Provenance::Git(old), before) = (held.from, held.applier) else {
            return false;
        };
        let lacks_it = |source: &Source| {
            let mut ids = source
                .build
                .objects
                .iter()
                .map(|own| self.after.model.id_under(now, own));
            source.build.is_whole() && ids.all(|id| id != held.id)
        };
        let mut same_folder = now
            .sources
            .iter()
            .filter(|own| own.folder.is_some() && own.folder == old.source.folder);
        same_folder.next().is_some_and(lacks_it)
            && held
                .deleter
                .protection(held.object, before, Removal::Pruned)
                == Protection::None
    }

    /// Deletes what leaves a reconciler that both trees have.
    fn prune(
        &mut self,
        before: &'a Reconciler,
        now: &'a Reconciler,
        is_refused: impl Fn() -> bool,
    ) {
        let (base, after) = (self.before, self.after);
        let unknown_charts = self.unseen_charts(before, now);
        self.found.gaps.extend(caveat::of_reconciler(before, now));
        let mut objects = base.own_objects(before);
        let [had, has] = [&objects, &after.own_objects(now)]
            .map(|all| HashSet::from_iter(all.iter().map(|own| own.id)));
        objects.retain(|own| !matches!(own.from, Provenance::PublishedChart(id) if unknown_charts.contains(&id)));
        let new = Vec::from_iter(has.difference(&had).copied());
        let may_race = before.prunes && !before.spec().same(now.spec());
        let unread = LazyCell::new(|| {
            let of_sources = caveat::of_sources(&own_sources(before), &own_sources(now));
            of_sources.or_else(|| is_refused().then_some(caveat::UNREADABLE))
        });
        let has_new_chart = after.own_charts(now).any(|id| {
            let mut earlier = base.own_charts(before);
            !after.is_rendered(id)
                && earlier.all(|old| base.model[old].chart_name != after.model[id].chart_name)
        });
        for held in objects {
            let is_spared =
                || held.deleter.protection(held.object, now, Removal::Pruned) == Protection::Guard;
            let leaves = now.prunes && !has.contains(&held.id);
            let races =
                may_race && (!leaves || is_spared()) && self.leaves_under_old_spec(&held, now);
            if !leaves && !races {
                continue;
            }
            let handover = match caveat::handover(after.model, before, now, held.id) {
                Handover::Safe => continue,
                Handover::Racing => Some(Caveat::Handover),
                Handover::None => None,
            };
            let trigger = Trigger::Pruned {
                by: now,
                entry: None,
            };
            if races {
                self.delete(held, DeletionCause::new(trigger, Some(Caveat::OldSpec)));
                continue;
            }
            let caveats = [
                *unread,
                caveat::of_name(held.id, &new),
                handover,
                self.is_shared(&held).then_some(Caveat::Shared),
                has_new_chart.then_some(Caveat::NewChart),
            ];
            self.remove(
                held,
                now,
                Removal::Pruned,
                DeletionCause::new(trigger, caveats.into_iter().flatten().next()),
            );
        }
    }

    /// Whether another reconciler applies the object in both trees, and so may have marked it as its own.
    fn is_shared(&self, held: &ClusterObject) -> bool {
        [self.before, self.after].iter().all(|state| {
            let mut copies =
                state
                    .model
                    .find_anywhere(held.id.kind, held.id.namespace, held.id.name);
            copies.any(|own| {
                own.owner.cluster == held.applier.cluster
                    && own.owner.is_controller()
                    && own.owner.name != held.applier.name
                    && own.deleter() == held.deleter
                    && !held.deleter.never_updates(&own)
            })
        })
    }

    /// Names the part of a HelmRelease's identity that differs.
    fn changed_identity(&self, old: ReleaseId, new: ReleaseId) -> Option<&'static str> {
        let (before, after) = (&self.before.model[old], &self.after.model[new]);
        let storage = |own: &'a Release| {
            own.spec["storageNamespace"]
                .str()
                .or(own.object.as_ref()?.namespace())
        };
        let charts = chart_name(self.before, old).zip(chart_name(self.after, new));
        let is_in_place =
            after.spec["upgrade"]["chartNameChangeStrategy"].text() == "InPlaceUpdate";
        let parts = [
            ("namespace", before.namespace != after.namespace),
            ("name", before.name != after.name),
            ("`storageNamespace`", storage(before) != storage(after)),
            (
                "chart's name",
                !is_in_place && charts.is_some_and(|(old, new)| old != new),
            ),
        ];
        parts
            .into_iter()
            .find_map(|(what, differs)| differs.then_some(what))
    }

    /// Deletes what leaves a HelmRelease that both trees have.
    fn upgrade(&mut self, old: ReleaseId, new: ReleaseId) {
        let (base, after, release) = (self.before, self.after, &self.after.model[new]);
        let suspended = release.spec["suspend"]
            .is_true()
            .then_some(Caveat::Suspended);
        if let Some(what) = self.changed_identity(old, new) {
            return self.uninstall(
                old,
                DeletionCause::new(Trigger::Reinstalled(release, what), suspended),
            );
        }
        let deletion_cause = DeletionCause::new(Trigger::Upgraded(release), suspended);
        let is_known = base.is_rendered(old) && after.is_rendered(new);
        if !is_known && has_changed(&base.model[old], release) {
            self.add_unseen(Unseen {
                successor: Some(new),
                ..self.unseen(old, Removal::Pruned, deletion_cause)
            });
        }
        let unread = match (base.chart_in_git(old), after.chart_in_git(new)) {
            (old, Some(new)) => caveat::of_sources(old.as_slice(), &[new]),
            (_, None) if after.is_rendered(new) => None,
            (Some(_), None) => Some(Caveat::NewChart),
            (None, None) => return,
        };
        let has = Vec::from_iter(after.objects_of(new).iter().map(|own| own.id));
        for held in base
            .objects_of(old)
            .into_iter()
            .filter(|own| !has.contains(&own.id))
        {
            let caveat = unread
                .or(caveat::of_name(held.id, &has))
                .or(deletion_cause.caveat);
            self.remove(
                held,
                held.applier,
                Removal::Pruned,
                DeletionCause {
                    caveat,
                    ..deletion_cause
                },
            );
        }
    }

    /// Deletes the data of objects that stay in git.
    fn replace(&mut self) {
        let (base, after) = (self.before, self.after);
        let holds_data = |own: &Applied| is_precious(own, self.config) || has_claim_templates(own);
        let is_sent = |own: &Applied| {
            own.owner.is_controller()
                && !own.deleter().never_updates(own)
                && !own.source.at_other_revision
        };
        for new in Vec::from_iter(
            after
                .model
                .applied()
                .filter(|own| holds_data(own) && is_sent(own)),
        ) {
            let id = after.model.id(&new);
            let copies = base.model.find_anywhere(id.kind, id.namespace, id.name);
            let mut copies = copies.filter(|old| {
                old.owner.cluster == new.owner.cluster && old.owner.name == new.owner.name
            });
            let Some(old) = copies.next() else { continue };
            let deletion_cause = replacement::of(&old, &new).filter(|own| {
                is_precious(&new, self.config) || matches!(own.trigger, Trigger::ScaledDown(_))
            });
            deletion_cause
                .into_iter()
                .for_each(|deletion_cause| self.delete(base.held(old), deletion_cause));
        }
    }

    /// Deletes what is in each Namespace, or of each CRD, that is deleted. That may delete more of those.
    fn take_along(&mut self) {
        let (before, mut next) = (self.before, 0);
        while let Some(Deletion {
            held,
            deletion_cause,
            ..
        }) = self.found.objects.get(next).copied()
        {
            next += 1;
            if !is_container(held.object) {
                continue;
            }
            let deletion_cause = DeletionCause {
                along_with: Some(held.object),
                ..deletion_cause
            };
            let is_here = |applier: &Reconciler| applier.cluster == held.applier.cluster;
            for inside in before
                .all()
                .filter(|own| is_here(own.applier) && takes_along(held.object, own.id))
            {
                self.delete(inside, deletion_cause);
            }
            for (index, release) in before.model.releases.iter().enumerate() {
                let id = ReleaseId(index);
                let is_inside = held.id.kind == "Namespace"
                    && release.namespace.as_deref() == Some(held.id.name);
                let is_listed = self
                    .found
                    .unseen
                    .iter()
                    .any(|own| own.release == Some(id) && own.successor.is_none());
                if is_inside
                    && is_here(&before.model[release.owner])
                    && !before.is_rendered(id)
                    && !is_listed
                {
                    self.found
                        .unseen
                        .push(self.unseen(id, Removal::Cascaded, deletion_cause));
                }
            }
        }
    }
}

pub(super) fn deletions<'a>(
    Impact { before, after }: Impact<'a>,
    config: &Config,
    refused_kustomizations: fn(&Model) -> Vec<RepoPath>,
) -> Deletions<'a> {
    let mut walk = DeletionWalk {
        before,
        after,
        config,
        reconcilers: Reconcilers::new(before.model),
        releases: before.helm_releases(),
        seen: HashSet::default(),
        found: Deletions::default(),
    };
    let newly_refused = LazyCell::new(|| {
        let (files, earlier) = (
            refused_kustomizations(after.model),
            refused_kustomizations(before.model),
        );
        let new = files.iter().filter(|path| !earlier.contains(path));
        Vec::from_iter(new.filter_map(|path| after.model.snapshot.file_at(path)))
    });
    let (reconcilers, releases) = (Reconcilers::new(after.model), after.helm_releases());
    let successor = |old: &'a Reconciler| reconcilers.find(&old.declared_on, old.declaration.id());
    for old in before
        .model
        .reconcilers
        .iter()
        .filter(|own| own.is_controller())
    {
        if let Some(now) = successor(old) {
            walk.prune(old, now, || {
                newly_refused.iter().any(|file| now.reads(file.id))
            });
        }
    }
    let mut earlier = Vec::from_iter(walk.releases.clone());
    earlier.sort_by_key(|(_, id)| *id);
    for (key @ (cluster, id), old) in earlier {
        let cluster =
            successor(&before.model[before.model[old].owner]).map_or(cluster, |now| &now.cluster);
        let applied = after.model.find(cluster, id.kind, id.namespace, id.name);
        let is_changed_by_merge = applied
            .is_some_and(|own| !own.source.at_other_revision && !own.deleter().never_updates(&own));
        if let Some(new) = releases
            .get(&(cluster, id))
            .filter(|_| is_changed_by_merge && !walk.seen.contains(&(key, true)))
        {
            walk.upgrade(old, *new);
        }
    }
    walk.replace();
    walk.take_along();
    let DeletionWalk {
        mut found, seen, ..
    } = walk;
    found.objects.retain(|own| {
        own.deletion_cause.caveat.is_none() || !seen.contains(&(own.held.key(), true))
    });
    found
}
