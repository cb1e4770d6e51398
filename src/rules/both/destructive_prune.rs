use foldhash::{HashMap, HashSet};

use crate::engine::{Removal, engine, engine_declaring, flux};
use crate::kube::kustomize::kustomization_in;
use crate::kube::{Object, ObjectId, scope};
use crate::model::Severity;
use crate::model::{Applied, ClusterId, Model, Reconciler, ReconcilerId};
use crate::rules::{Context, Rule, Verdict};
use crate::yaml::{Place, Printer};

pub const RULE: Rule = Rule {
    name: "destructive-prune",
    severity: Severity::Error,
    summary: "Merging would delete a Namespace, a PersistentVolumeClaim, a CRD or Flux itself.",
    why: "These take data with them, and a revert does not bring it back. It runs with `--base`, and fires \
        when such an object leaves an owner that prunes, or when its owner is removed, renamed or moved \
        and deletion cascades. An Application without the resources finalizer orphans its objects, which \
        is quiet. Guards count only if the base has them, since the live object decides.",
    example: "resources:\n  - service.yaml\n  # - persistent-volume-claim.yaml",
    fix: "Merge a prune guard first (`Prune=false,Delete=false`, or Flux's `prune: disabled`), or accept \
        the loss with `--allow-prune NAME`.",
    check,
};

fn is_precious(applied: &Applied) -> bool {
    let is_controller = applied.kind() == "Deployment" && applied.name().ends_with("-controller");
    let is_bootstrap = applied.name() == flux::NAMESPACE && applied.group().ends_with(flux::GROUP_SUFFIX);
    matches!(applied.kind(), "Namespace" | "PersistentVolumeClaim" | scope::CRD)
        || applied.namespace() == Some(flux::NAMESPACE) && (is_controller || is_bootstrap)
}

/// Finds a reconciler in a model. A cluster's folder may have been renamed, so its key is only a preference.
struct Reconcilers<'a>(HashMap<ObjectId<'a>, Vec<&'a Reconciler>>, &'a Model<'a>);

impl<'a> Reconcilers<'a> {
    fn new(model: &'a Model<'a>) -> Self {
        let mut index: HashMap<_, Vec<_>> = HashMap::default();
        model
            .reconcilers
            .iter()
            .filter(|owner| owner.is_controller())
            .for_each(|owner| index.entry(owner.declaration.id()).or_default().push(owner));
        Self(index, model)
    }

    fn find(&self, home: &ClusterId, id: ObjectId<'a>) -> Option<&'a Reconciler> {
        let all = self.0.get(&id)?;
        all.iter()
            .find(|owner| owner.home == *home)
            .or(all.first().filter(|_| all.len() == 1 && !self.1.clusters.contains_key(home)))
            .copied()
    }
}

/// Objects that go for one reason.
struct Loss<'a> {
    /// The reconciler that still exists and does the pruning.
    pruner: &'a Reconciler,
    /// The reconciler that it prunes, if the objects go with that one.
    removed: Option<&'a Reconciler>,
    objects: Vec<Applied<'a>>,
}

fn check(context: &Context, verdict: &mut Verdict) {
    let Some((base, allowed)) = context.base else { return };
    let after = context.model;
    let (in_base, in_after) = (Reconcilers::new(base), Reconcilers::new(after));
    for before in
        base.reconcilers.iter().filter(|owner| owner.is_controller() && !allowed.contains(&owner.name))
    {
        let Some(pruner) = in_after.find(&before.home, before.declaration.id()).filter(|now| now.prunes)
        else {
            continue;
        };
        let kept: HashSet<ObjectId> = after.applied_by(pruner).map(|applied| after.id(&applied)).collect();
        let leaves = |applied: &Applied| {
            !kept.contains(&base.id(applied)) && !engine(before.engine).is_guarded(applied, Removal::Pruned)
        };
        let leaving: Vec<Applied> = base
            .applied_by(before)
            .filter(|applied| is_precious(applied) || engine_declaring(applied).is_some())
            .filter(leaves)
            .collect();
        let builds = || pruner.sources.iter().map(|source| &source.build);
        let has_new_gap = builds()
            .flat_map(|build| &build.gaps)
            .any(|gap| !before.sources.iter().any(|old| old.build.gaps.contains(gap)));
        if !leaving.is_empty()
            && (has_new_gap
                || builds().flat_map(|build| &build.problems).any(|problem| problem.fault.stops_the_build()))
        {
            verdict.skip(format!("what {pruner} would prune"), "its new content cannot be read in full");
            continue;
        }
        for removed in leaving
            .iter()
            .filter_map(|applied| in_base.find(&before.cluster, base.id(applied)))
            .filter(|removed| removed.id != before.id)
        {
            let mut loss = Loss { pruner, removed: Some(removed), objects: Vec::new() };
            cascade(base, removed, allowed, &mut loss.objects, &mut HashSet::default());
            report(after, base, &loss, verdict);
        }
        report(
            after,
            base,
            &Loss { pruner, removed: None, objects: leaving.into_iter().filter(is_precious).collect() },
            verdict,
        );
    }
}

fn cascade<'a>(
    base: &'a Model,
    removed: &'a Reconciler,
    allowed: &[String],
    lost: &mut Vec<Applied<'a>>,
    seen: &mut HashSet<ReconcilerId>,
) {
    if !removed.cascades || allowed.contains(&removed.name) || !seen.insert(removed.id) {
        return;
    }
    let goes = |object: &Object| !engine(removed.engine).is_guarded(object, Removal::Cascaded);
    lost.extend(base.applied_by(removed).filter(|applied| is_precious(applied) && goes(applied)));
    for child in removed.children.iter().map(|child| &base[*child]).filter(|child| goes(&child.declaration)) {
        cascade(base, child, allowed, lost, seen);
    }
}

fn report(after: &Model, base: &Model, loss: &Loss, verdict: &mut Verdict) {
    let pruner = loss.pruner;
    let Some(first) = loss.objects.first() else { return };
    let mut ids: Vec<ObjectId> = loss.objects.iter().map(|applied| base.id(applied)).collect();
    ids.sort_by_key(|id| (id.kind == scope::CRD, id.kind != "Namespace", *id));
    ids.dedup();
    let heir = after
        .find(&first.owner.cluster, first.kind(), base.id(first).namespace, first.name())
        .filter(|heir| heir.owner.is_controller() && heir.owner.name != first.owner.name);
    let moved = heir
        .map(|heir| format!("; that {} takes over does not stop the deletion", heir.owner))
        .unwrap_or_default();
    let cause = match loss.removed {
        Some(removed) => format!("{removed} leaves {pruner}, which prunes it and all that it applied"),
        None => format!("{pruner} prunes what leaves it"),
    };
    let namespaces = if ids.iter().any(|id| id.kind == "Namespace") {
        " (a Namespace takes everything in it)"
    } else {
        ""
    };
    let message = format!(
        "merging would delete {}{namespaces}: {cause}{moved}",
        ids.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
    );
    let guard = Printer::inline(&engine(first.owner.engine).prune_guard(), false);
    let help = format!(
        "restore it, merge the annotation {guard} first, or accept the loss with `--allow-prune {}`",
        loss.removed.unwrap_or(pruner).name
    );
    // The list that lost the entry is where the change is.
    let gone = loss.removed.map_or(first.object, |removed| &removed.declaration);
    let list =
        gone.listings().last().and_then(|entry| after.snapshot.file_at(&base.snapshot.path_of(entry.at)));
    let own_list = || pruner.folders().find_map(|folder| kustomization_in(after.snapshot, folder));
    let at = list
        .filter(|file| pruner.reads(file.id))
        .or_else(own_list)
        .map_or(Place::NOWHERE, |file| file.document().key_place("resources"));
    verdict.report(at.or(pruner.place()), message, help);
}
