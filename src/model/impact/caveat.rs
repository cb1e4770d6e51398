//! Why git cannot show whether an object is deleted.

use std::fmt;

use crate::kube::{Fault, Gap, ObjectId, Problem};
use crate::model::{Deleter, Form, Model, Reconciler, Source, is_literal};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Caveat {
    /// It is not known that the object leaves at all. The text says why.
    Unread(&'static str),
    /// Only the reconciler's new spec would keep the object.
    OldSpec,
    /// It moves to another Kustomization, which the old one does not surely wait for.
    Handover,
    /// Another reconciler applies it too.
    Shared,
    /// An ApplicationSet that does not delete its Applications is itself deleted.
    GarbageCollector,
    UnsentGuard,
    Confirmation,
    Suspended,
    NewChart,
    FilledIn,
}

impl Caveat {
    /// What makes sure that the data stays, where that is not a guard.
    pub fn remedy(self) -> Option<&'static str> {
        Some(match self {
            Self::OldSpec => "change the spec in one merge, and the files in the next",
            Self::Handover => {
                "merge a plain `dependsOn` on the new Kustomization first, and move the object in the next merge"
            }
            Self::GarbageCollector => {
                "merge `preserveResourcesOnDeletion: true` in the set's `syncPolicy` first"
            }
            Self::UnsentGuard => {
                "see with `kubectl get` that the object has the guard, or give it one with `kubectl annotate`"
            }
            Self::NewChart => "see what the chart has with `--online`",
            _ => return None,
        })
    }
}

impl fmt::Display for Caveat {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Unread(why) => why,
            Self::OldSpec => "if it syncs before its root has given it the new spec",
            Self::Handover => "if it syncs before the Kustomization that takes over",
            Self::Shared => "if it was the last of the two that apply it to do so",
            Self::GarbageCollector => {
                "if the garbage collector is quicker than the controller, as it often is"
            }
            Self::UnsentGuard => {
                "unless the cluster has its guard, which the controller may never have sent"
            }
            Self::Confirmation => "as soon as someone confirms that in Argo CD",
            Self::Suspended => "when the HelmRelease is resumed",
            Self::NewChart => "unless its new chart has the same",
            Self::FilledIn => "unless the cluster had filled in the same value",
        })
    }
}

/// Whether a new object may be the one that left, because one of the two names is not known.
pub fn of_name(left: ObjectId, new: &[ObjectId]) -> Option<Caveat> {
    let is_known = |id: &ObjectId| is_literal(id.name) && is_literal(id.namespace);
    let may_be_it = |id: &ObjectId| id.kind == left.kind && !(is_known(id) && is_known(&left));
    new.iter().any(may_be_it).then_some(Caveat::Unread(
        "a name in it holds a variable with no known value",
    ))
}

pub const UNREADABLE: Caveat = Caveat::Unread("its new content cannot be read in full");

/// Says why objects that seem to leave these sources may stay. For example, a build that fails
/// prunes nothing. A flaw that the earlier sources have too does not count.
pub fn of_sources(before: &[&Source], after: &[&Source]) -> Option<Caveat> {
    let is_still_pinned = |source: &&Source| {
        source.at_other_revision
            && before
                .iter()
                .any(|old| old.at_other_revision && old.folder == source.folder)
    };
    let old_builds = || before.iter().map(|old| &old.build);
    let is_fatal = |problem: &Problem| {
        let mut old = old_builds().flat_map(|old| &old.problems);
        (problem.fault.stops_the_build() || problem.fault == Fault::Invalid)
            && old.all(|old| old.message != problem.message)
    };
    let is_unreadable = |source: &&Source| {
        let mut gaps = source.build.gaps.iter();
        gaps.any(|gap| old_builds().all(|old| !old.gaps.contains(gap)))
            || source.build.problems.iter().any(is_fatal)
    };
    if after.iter().any(is_still_pinned) {
        return Some(Caveat::Unread("it follows another revision"));
    }
    after.iter().any(is_unreadable).then_some(UNREADABLE)
}

/// How an object that leaves a Kustomization passes to another.
pub enum Handover {
    None,
    Racing,
    /// Flux deletes only what still bears its labels, and the successor has put its own on first.
    Safe,
}

/// `before` and `now` are the Kustomization that the object leaves, in each tree.
pub fn handover(after: &Model, before: &Reconciler, now: &Reconciler, id: ObjectId) -> Handover {
    let successors = after
        .find_anywhere(id.kind, id.namespace, id.name)
        .filter(|successor| {
            successor.owner.cluster == now.cluster
                && [successor.deleter(), Deleter::of(now)] == [Deleter::Kustomization; 2]
                && !successor.deleter().never_updates(successor)
                && successor.owner.spec()["sourceRef"]["name"]
                    .same(&now.spec()["sourceRef"]["name"])
        });
    let mut found = Handover::None;
    for successor in successors {
        let [old, new] = [before, now].map(|own| {
            own.spec()["dependsOn"]
                .items()
                .iter()
                .find(|entry| entry["name"].text() == successor.owner.name)
        });
        // `readyExpr` takes the place of the test that both are at the same revision.
        match [old, new].map(|entry| entry.is_some_and(|own| own["readyExpr"].is_empty())) {
            [true, true] => return Handover::Safe,
            _ if old.or(new).is_some() => found = Handover::Racing,
            _ => {}
        }
    }
    found
}

/// Says why a reconciler that both trees have may prune what git does not show.
pub fn of_reconciler(before: &Reconciler, now: &Reconciler) -> Option<Gap> {
    let [old, new] = [before, now].map(|own| {
        let sources = own
            .sources
            .iter()
            .filter(|source| source.helm_release.is_none());
        let unread = sources
            .clone()
            .filter(|source| !matches!(source.form, Form::Generated(_)))
            .flat_map(|source| &source.build.gaps);
        let pinned = sources
            .filter(|source| source.at_other_revision)
            .map(|source| source.spec["targetRevision"].text());
        (
            Vec::from_iter(unread.map(|gap| &gap.what)),
            Vec::from_iter(pinned),
        )
    });
    let why = match () {
        () if !now.prunes => return None,
        () if old.0.iter().any(|what| !new.0.contains(what)) => {
            "a source that was not read leaves it or changes"
        }
        () if old.1 != new.1 => "it moves to another revision",
        () if !before.prunes && now.is("Application") => {
            "it starts to prune, also what left git earlier"
        }
        () => return None,
    };
    Some(Gap::new(format!("what {now} would prune"), why))
}
