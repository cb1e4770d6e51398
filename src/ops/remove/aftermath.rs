//! What the cluster does with each object that leaves git.

use std::collections::BTreeSet;

use super::Data;
use super::storage_values::unguarded_claim;
use crate::engine::{Removal, engine};
use crate::kube::scope::CRD;
use crate::kube::{Gap, Object, ObjectId};
use crate::model::{Config, Model, Online, Reconciler, Release, ReleaseId};
use crate::plan::Plan;
use crate::rules::{Base, Context, losses, uninstalls};
use crate::text::{listing, shell_word};

#[derive(Clone, Copy, PartialEq)]
pub enum End {
    Deleted,
    /// A guard on it says so.
    Kept,
    /// Nothing prunes it.
    Orphaned,
}

pub struct Gone<'a> {
    pub id: ObjectId<'a>,
    pub object: &'a Object,
    pub owner: &'a Reconciler,
    pub is_from_a_chart: bool,
    pub is_precious: bool,
    pub end: End,
}

impl Gone<'_> {
    fn holds_data(&self) -> bool {
        let has_claims = !self.object.spec()["volumeClaimTemplates"].is_empty();
        has_claims || self.is_precious && !matches!(self.id.kind, "Namespace" | CRD)
    }
}

#[derive(Default)]
pub struct Aftermath<'a> {
    pub all: Vec<Gone<'a>>,
    pub unknown: Vec<Gap>,
    /// The values with which a chart that was not rendered is asked for a claim.
    pub claims_in_values: Vec<String>,
    /// The names that `check --base` wants under `--allow-prune`.
    pruners: BTreeSet<&'a str>,
    /// The releases that nothing uninstalls.
    orphaned_releases: Vec<&'a str>,
}

impl<'a> Aftermath<'a> {
    pub fn new(
        config: &'a Config,
        before: &'a Model,
        online: &'a Online,
        after: &'a Model,
    ) -> Self {
        let base = Base {
            model: before,
            online,
            allowed: &[],
        };
        static NOTHING: Online = Online::NONE;
        let context = Context {
            model: after,
            config,
            online: &NOTHING,
            base: Some(base),
            writing: true,
            schemas: None,
        };
        let (losses, fates) = (losses::of(&context, |_| true), uninstalls::fates(&context));
        let mut aftermath = Self {
            unknown: losses.unknown.clone(),
            ..Self::default()
        };
        let gone = |id, object: &'a Object, owner: &'a Reconciler, is_deleted: bool| {
            let is_guarded = engine(owner.engine).is_guarded(object, owner, Removal::Cascaded)
                || object.annotation("helm.sh/resource-policy") == "keep";
            let end = if is_deleted {
                End::Deleted
            } else if is_guarded {
                End::Kept
            } else {
                End::Orphaned
            };
            Gone {
                id,
                object,
                owner,
                is_from_a_chart: false,
                is_precious: losses::is_precious(object, config),
                end,
            }
        };
        for applied in before
            .applied()
            .filter(|applied| applied.owner.is_controller())
        {
            let id = before.id(&applied);
            if after
                .find(&applied.owner.cluster, id.kind, id.namespace, id.name)
                .is_some_and(|now| now.owner.is_controller())
            {
                continue;
            }
            let is_it = |lost: &crate::model::Applied| std::ptr::eq(lost.object, applied.object);
            let loss = losses
                .all
                .iter()
                .find(|loss| loss.objects.iter().any(is_it));
            let gone = gone(id, applied.object, applied.owner, loss.is_some());
            if gone.is_precious
                && let Some(loss) = loss
            {
                let pruner = loss.removed.unwrap_or(loss.pruner);
                aftermath.pruners.insert(pruner.name.as_str());
            }
            aftermath.all.push(gone);
        }
        for (index, release) in before.releases.iter().enumerate() {
            let owner = &before[release.owner];
            let stays = after.releases.iter().any(|now| {
                now.name == release.name
                    && now.chart_name == release.chart_name
                    && now.namespace == release.namespace
                    && after[now.owner].cluster == owner.cluster
            });
            if stays {
                continue;
            }
            let fate = fates.iter().find(|fate| fate.id == ReleaseId(index));
            aftermath
                .orphaned_releases
                .extend(fate.is_none().then_some(release.name.as_str()));
            let Some(objects) = online.rendered(ReleaseId(index)) else {
                if fate.is_some() {
                    aftermath.add_unrendered(before, release);
                }
                continue;
            };
            let deleted = fate
                .and_then(|fate| fate.deleted(&context))
                .unwrap_or_default();
            for object in objects {
                let id = before.id_in(release.namespace.as_deref(), object);
                let gone = gone(
                    id,
                    object,
                    owner,
                    deleted.iter().any(|(lost, _)| *lost == id),
                );
                aftermath.pruners.extend(
                    (gone.is_precious && gone.end == End::Deleted).then_some(owner.name.as_str()),
                );
                aftermath.all.push(Gone {
                    is_from_a_chart: true,
                    ..gone
                });
            }
        }
        aftermath
    }

    /// Notes a release that is uninstalled, and whose objects are not known.
    fn add_unrendered(&mut self, before: &'a Model, release: &Release) {
        let why = "it was not rendered, and any claim in it goes when it is uninstalled";
        self.unknown
            .push(Gap::new(format!("what {} holds", release.label()), why));
        let values = release.merged_values(before.snapshot);
        if let Some(key) = unguarded_claim(&values) {
            self.claims_in_values
                .push(format!("the value {key} of {}", release.name));
            self.pruners.insert(&before[release.owner].name);
        }
    }

    /// Names what holds data, or is empty.
    pub fn places_of_data(&self) -> String {
        let objects = self.data().map(|gone| gone.id.to_string());
        listing(objects.chain(self.claims_in_values.iter().cloned()))
    }

    pub fn data(&self) -> impl Iterator<Item = &Gone<'a>> {
        self.all.iter().filter(|gone| gone.holds_data())
    }

    /// What must be guarded for the data to stay. A Namespace takes everything in it, whatever guards that has.
    pub fn endangered(&self) -> impl Iterator<Item = &Gone<'a>> {
        let matters = |gone: &Gone| {
            gone.id.kind != "Namespace" || self.data().any(|data| data.id.namespace == gone.id.name)
        };
        self.all
            .iter()
            .filter(move |gone| gone.is_precious && gone.end == End::Deleted && matters(gone))
    }

    fn end_of(&self, gone: &Gone) -> End {
        let takes_it = |other: &Gone| {
            other.id.kind == "Namespace"
                && other.id.name == gone.id.namespace
                && other.end == End::Deleted
        };
        if self.all.iter().any(takes_it) {
            End::Deleted
        } else {
            gone.end
        }
    }

    pub fn describe(&self, plan: &mut Plan, data: Option<Data>) {
        for (end, words) in [
            (End::Deleted, "delete"),
            (End::Orphaned, "leave running, with no owner,"),
            (End::Kept, "keep"),
        ] {
            let ids: BTreeSet<ObjectId> = self
                .all
                .iter()
                .filter(|gone| self.end_of(gone) == end)
                .map(|gone| gone.id)
                .collect();
            plan.notes.extend(
                (!ids.is_empty()).then(|| format!("the cluster will {words} {}", listing(ids))),
            );
        }
        if !self.orphaned_releases.is_empty() {
            plan.notes.push(format!(
                "nothing uninstalls the chart of {}: there is no finalizer, or no pruning",
                listing(&self.orphaned_releases)
            ));
        }
        let stays = |gone: &&Gone| {
            self.end_of(gone) == End::Orphaned
                || self.end_of(gone) == End::Kept && gone.holds_data()
        };
        if data == Some(Data::Delete) {
            for gone in self.all.iter().filter(stays) {
                let ObjectId {
                    kind,
                    namespace,
                    name,
                    ..
                } = gone.id;
                let place = if namespace.is_empty() {
                    String::new()
                } else {
                    format!(" --namespace {}", shell_word(namespace))
                };
                let why = if gone.end == End::Kept {
                    "is guarded"
                } else {
                    "has no finalizer or pruning above it"
                };
                plan.todo.push(format!(
                    "{} {why}, so it stays: after the merge, run `kubectl delete {} {}{place}`",
                    gone.id,
                    kind.to_lowercase(),
                    shell_word(name)
                ));
            }
        }
        let has_templates = |gone: &&Gone| {
            !gone.is_precious
                && !self
                    .all
                    .iter()
                    .any(|other| other.id.kind == "Namespace" && other.end == End::Deleted)
        };
        for gone in self.data().filter(has_templates) {
            plan.notes.push(format!(
                "Kubernetes keeps the claims that {} made, until you delete them",
                gone.id
            ));
        }
        if data == Some(Data::Keep) && self.data().any(|gone| gone.end == End::Kept) {
            plan.todo.push(
                "make sure that the annotations that guard the data are already merged and synced"
                    .into(),
            );
        }
        if data == Some(Data::Keep) && !self.unknown.is_empty() {
            plan.todo
                .push("make sure that what was not rendered or read has no claim to keep".into());
        }
        if !self.pruners.is_empty() {
            let flags: Vec<String> = self
                .pruners
                .iter()
                .map(|name| format!("--allow-prune {}", shell_word(name)))
                .collect();
            plan.todo.push(format!(
                "give `scaffold check --base` in CI `{}`",
                flags.join(" ")
            ));
        }
    }
}
