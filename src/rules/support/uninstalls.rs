//! Works out what becomes of each published chart of the base.

use super::losses::{self, Reconcilers};
use crate::engine::flux::is_helm_release;
use crate::engine::{Removal, engine};
use crate::kube::{Object, ObjectId};
use crate::model::{Artifact, Reconciler, Release, ReleaseId};
use crate::rules::Context;
use crate::yaml::Place;

/// A fate describes a release whose objects the controller or Helm may delete.
pub struct Fate<'a> {
    pub id: ReleaseId,
    pub release: &'a Release,
    /// The successor takes the release's place under the same name and namespace. With none, the release is uninstalled.
    pub successor: Option<ReleaseId>,
    /// `--allow-prune` takes the name of this reconciler.
    pub owner: &'a Reconciler,
    pub removal: Removal,
    /// This is where the change is, in the present tree.
    pub at: Place,
}

impl<'a> Fate<'a> {
    /// Returns the objects that are deleted, or `None` if a chart that decides this was not rendered.
    pub fn deleted(&self, context: &Context<'a>) -> Option<Vec<(ObjectId<'a>, &'a Object)>> {
        let (base, after) = (context.base?, context.model);
        let namespace = self.release.namespace.as_deref();
        let mut kept: Vec<ObjectId> = Vec::new();
        if let Some(successor) = self.successor {
            kept.extend(
                context
                    .online
                    .rendered(successor)?
                    .iter()
                    .map(|object| after.id_in(namespace, object)),
            );
        } else if self.release.object.is_none() && self.removal == Removal::Pruned {
            // Argo CD knows no releases: it keeps whatever the Application still has.
            let now =
                Reconcilers::new(after).find(&self.owner.home, self.owner.declaration.id())?;
            for id in after.releases_of(now.id) {
                kept.extend(
                    context
                        .online
                        .rendered(*id)?
                        .iter()
                        .map(|object| after.id_in(after[*id].namespace.as_deref(), object)),
                );
            }
        }
        let is_kept = |id: ObjectId, object: &Object| match &self.release.object {
            Some(_) => {
                // Helm never deletes a hook, or what it has from `crds/`.
                object.annotation("helm.sh/resource-policy") == "keep"
                    || !object.annotation("helm.sh/hook").is_empty()
            }
            None => {
                let is_own_now = after
                    .find(&self.owner.cluster, id.kind, id.namespace, id.name)
                    .is_some_and(|now| now.owner.name == self.owner.name);
                is_own_now || engine(self.owner.engine).is_guarded(object, self.owner, self.removal)
            }
        };
        let before = base
            .online
            .rendered(self.id)?
            .iter()
            .map(|object| (base.model.id_in(namespace, object), object));
        Some(
            before
                .filter(|(id, object)| !kept.contains(id) && !is_kept(*id, object))
                .collect(),
        )
    }
}

pub fn fates<'a>(context: &Context<'a>) -> Vec<Fate<'a>> {
    let Some(base) = context.base else {
        return Vec::new();
    };
    let (after, losses) = (context.model, losses::of(context, is_helm_release));
    let in_after = Reconcilers::new(after);
    let mut fates = Vec::new();
    for (index, release) in base.model.releases.iter().enumerate() {
        let owner = &base.model[release.owner];
        // A chart in this repository is rendered with its owner's other objects.
        let is_local = release.object.is_some()
            && release.pin_holder.is_null()
            && release.chart_name.contains('/');
        let is_suspended = release.object.is_some() && release.spec["suspend"].is_true();
        if release.artifact == Artifact::Bundle
            || is_local
            || is_suspended
            || !owner.is_controller()
            || base.allowed.contains(&owner.name)
        {
            continue;
        }
        let lost =
            losses
                .all
                .iter()
                .filter(|loss| !loss.is_race)
                .find(|loss| match &release.object {
                    Some(object) => loss
                        .objects
                        .iter()
                        .any(|gone| gone.owner.id == owner.id && gone.id() == object.id()),
                    None => loss.cascaded.contains(&owner.id),
                });
        let mut fate = Fate {
            id: ReleaseId(index),
            release,
            successor: None,
            owner,
            removal: Removal::Cascaded,
            at: Place::NOWHERE,
        };
        if let Some(loss) = lost {
            fates.push(Fate {
                at: loss.pruner.place(),
                ..fate
            });
            continue;
        }
        let Some(now) = in_after
            .find(&owner.home, owner.declaration.id())
            .filter(|now| now.prunes || release.object.is_some())
        else {
            continue;
        };
        let mut same_holder = after
            .releases_of(now.id)
            .iter()
            .filter(|id| match (&release.object, &after[**id].object) {
                (Some(old), Some(new)) => old.id() == new.id(),
                (old, new) => {
                    old.is_none() && new.is_none() && after[**id].chart_name == release.chart_name
                }
            })
            .peekable();
        let first = same_holder.peek().map(|id| &after[**id]);
        // A HelmRelease that is gone and is not pruned stays installed, and a build that fails changes nothing.
        if first.is_none() && (release.object.is_some() || !now.is_whole()) {
            continue;
        }
        fate.successor = same_holder
            .find(|id| {
                after[**id].name == release.name && after[**id].namespace == release.namespace
            })
            .copied();
        fate.removal = Removal::Pruned;
        fate.at = first.map_or(now.place(), Release::place);
        fates.push(fate);
    }
    fates
}
