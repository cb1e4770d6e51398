use std::cell::LazyCell;

use foldhash::{HashMap, HashSet};

use crate::engine::{Removal, engine, engine_declaring, flux};
use crate::kube::kustomize::{is_kustomization, kustomization_in};
use crate::kube::{Fault, Object, ObjectId, Problem, scope};
use crate::model::Severity;
use crate::model::{
    Applied, ClusterId, Finding, Model, Reconciler, ReconcilerId, ReleaseId, Role, Source,
};
use crate::rules::support::{Departure, each_departure, is_literal};
use crate::rules::{Context, Rule, Verdict};
use crate::yaml::{FileId, Place, Printer};

pub const RULE: Rule = Rule {
    name: "destructive-prune",
    severity: Severity::Error,
    summary: "Merging would delete a Namespace, a PersistentVolumeClaim, a CRD or Flux itself.",
    why: "These take data with them, and a revert does not bring it back. It runs with `--base`, and fires \
        when such an object leaves an owner that prunes, or when its owner is removed, renamed or moved \
        and deletion cascades. An Application without the resources finalizer orphans its objects, which \
        is quiet. Guards count only if the base has them, since the live object decides. It is a \
        warning when a new chart, not rendered, may bring the same objects.",
    example: "resources:\n  - service.yaml\n  # - persistent-volume-claim.yaml",
    fix: "Merge a prune guard first (`Prune=false,Delete=false`, or Flux's `prune: disabled`), or accept \
        the loss with `--allow-prune NAME`.",
    check,
};

fn is_precious(applied: &Applied) -> bool {
    let is_controller = applied.kind() == "Deployment" && applied.name().ends_with("-controller");
    let is_bootstrap =
        applied.name() == flux::NAMESPACE && applied.group().ends_with(flux::GROUP_SUFFIX);
    matches!(
        applied.kind(),
        "Namespace" | "PersistentVolumeClaim" | scope::CRD
    ) || applied.namespace() == Some(flux::NAMESPACE) && (is_controller || is_bootstrap)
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
            .or(all
                .first()
                .filter(|_| all.len() == 1 && !self.1.clusters.contains_key(home)))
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
    let Some((base, allowed)) = context.base else {
        return;
    };
    let after = context.model;
    let (in_base, in_after) = (Reconcilers::new(base), Reconcilers::new(after));
    let refused = LazyCell::new(|| refused_kustomizations(after));
    for root in base
        .reconcilers
        .iter()
        .filter(|root| matches!(root.role, Role::Outside | Role::Assumed))
    {
        let is_gone = |applied: &Applied| {
            let id = base.id(applied);
            (is_precious(applied) || engine_declaring(applied).is_some())
                && after
                    .find_anywhere(id.kind, id.namespace, id.name)
                    .next()
                    .is_none()
        };
        if base.applied_by(root).any(|applied| is_gone(&applied)) {
            verdict.skip(
                format!("what the root of {} would prune", root.name),
                "its declaration is not in git",
            );
        }
    }
    for before in base
        .reconcilers
        .iter()
        .filter(|owner| owner.is_controller() && !allowed.contains(&owner.name))
    {
        let Some(pruner) = in_after
            .find(&before.home, before.declaration.id())
            .filter(|now| now.prunes)
        else {
            continue;
        };
        let rendered = after
            .releases_of(pruner.id)
            .iter()
            .filter(|release| after[**release].object.is_none());
        let rendered = rendered
            .filter_map(|release| context.online.rendered(*release))
            .flatten();
        let kept: HashSet<ObjectId> = pruner
            .objects()
            .chain(rendered)
            .map(|object| after.id_under(pruner, object))
            .collect();
        let leaves = |applied: &Applied| {
            !kept.contains(&base.id(applied))
                && !engine(before.engine).is_guarded(applied, Removal::Pruned)
        };
        let leaving: Vec<Applied> = base
            .applied_by(before)
            .filter(|applied| is_precious(applied) || engine_declaring(applied).is_some())
            .filter(leaves)
            .collect();
        if leaving.is_empty() {
            continue;
        }
        let unnamed = may_be_kept(base, before, &leaving, &kept)
            .then_some("a name in it holds a variable with no known value");
        if let Some(why) = doubt(before, pruner, &refused).or(unnamed) {
            verdict.skip(format!("what {pruner} would prune"), why);
            continue;
        }
        for removed in leaving
            .iter()
            .filter_map(|applied| in_base.find(&before.cluster, base.id(applied)))
            .filter(|removed| removed.id != before.id)
        {
            let mut loss = Loss {
                pruner,
                removed: Some(removed),
                objects: Vec::new(),
            };
            cascade(
                base,
                removed,
                allowed,
                &mut loss.objects,
                &mut HashSet::default(),
            );
            report(after, base, &loss, verdict);
        }
        let loss = Loss {
            pruner,
            removed: None,
            objects: leaving.into_iter().filter(is_precious).collect(),
        };
        // A chart that the owner itself renders may bring the same objects back; a HelmRelease's do not count.
        let is_new_and_unseen = |id: &ReleaseId| {
            after[*id].object.is_none()
                && context.online.rendered(*id).is_none()
                && base
                    .releases_of(before.id)
                    .iter()
                    .all(|old| base[*old].chart_name != after[*id].chart_name)
        };
        if let Some(finding) = report(after, base, &loss, verdict)
            && after.releases_of(pruner.id).iter().any(is_new_and_unseen)
        {
            finding.severity(Severity::Warning).message +=
                ", unless its new chart has the same (`--online` tells)";
        }
    }
}

/// Whether an object that is new may be one that left, since one of the two names is not known.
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

/// The kustomization files with a field that kustomize rejects.
fn refused_kustomizations(model: &Model) -> Vec<FileId> {
    let mut files = Vec::new();
    each_departure(model, |departure| match departure {
        Departure::Invalid {
            at,
            is_tolerated: false,
            ..
        }
        | Departure::Unknown {
            at,
            fails_the_build: true,
            ..
        } => files.push(at),
        _ => {}
    });
    let in_kustomizations = files
        .into_iter()
        .filter(|at| is_kustomization(&model.snapshot.path_of(*at)));
    in_kustomizations.map(|at| at.file).collect()
}

/// Why objects that seem to leave may not: a build that fails prunes nothing.
fn doubt(before: &Reconciler, after: &Reconciler, refused: &[FileId]) -> Option<&'static str> {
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
        problem.fault.stops_the_build() || problem.fault == Fault::Invalid && is_new()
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
    } else if after.sources.iter().any(is_unreadable)
        || refused.iter().any(|file| after.reads(*file))
    {
        Some("its new content cannot be read in full")
    } else {
        None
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
    lost.extend(
        base.applied_by(removed)
            .filter(|applied| is_precious(applied) && goes(applied)),
    );
    for child in removed
        .children
        .iter()
        .map(|child| &base[*child])
        .filter(|child| goes(&child.declaration))
    {
        cascade(base, child, allowed, lost, seen);
    }
}

fn report<'v>(
    after: &Model,
    base: &Model,
    loss: &Loss,
    verdict: &'v mut Verdict,
) -> Option<&'v mut Finding> {
    let pruner = loss.pruner;
    let first = loss.objects.first()?;
    let mut ids: Vec<ObjectId> = loss
        .objects
        .iter()
        .map(|applied| base.id(applied))
        .collect();
    ids.sort_by_key(|id| (id.kind == scope::CRD, id.kind != "Namespace", *id));
    ids.dedup();
    let heir = after
        .find(
            &first.owner.cluster,
            first.kind(),
            base.id(first).namespace,
            first.name(),
        )
        .filter(|heir| heir.owner.is_controller() && heir.owner.name != first.owner.name);
    let moved = heir
        .map(|heir| {
            format!(
                "; that {} takes over does not stop the deletion",
                heir.owner
            )
        })
        .unwrap_or_default();
    let cause = match loss.removed {
        Some(removed) => {
            format!("{removed} leaves {pruner}, which prunes it and all that it applied")
        }
        None => format!("{pruner} prunes what leaves it"),
    };
    let namespaces = if ids.iter().any(|id| id.kind == "Namespace") {
        " (a Namespace takes everything in it)"
    } else {
        ""
    };
    let message = format!(
        "merging would delete {}{namespaces}: {cause}{moved}",
        ids.iter()
            .map(ToString::to_string)
            .collect::<Vec<_>>()
            .join(", ")
    );
    let guard = Printer::inline(&engine(first.owner.engine).prune_guard(), false);
    let help = format!(
        "restore it, merge the annotation {guard} first, or accept the loss with `--allow-prune {}`",
        loss.removed.unwrap_or(pruner).name
    );
    // The list that lost the entry is where the change is.
    let gone = loss
        .removed
        .map_or(first.object, |removed| &removed.declaration);
    let list = gone
        .listings()
        .last()
        .and_then(|entry| after.snapshot.file_at(&base.snapshot.path_of(entry.at)));
    let own_list = || {
        pruner
            .folders()
            .find_map(|folder| kustomization_in(after.snapshot, folder))
    };
    let at = list
        .filter(|file| pruner.reads(file.id))
        .or_else(own_list)
        .map_or(Place::NOWHERE, |file| {
            file.document().key_place("resources")
        });
    Some(
        verdict
            .report(at.or(pruner.place()), message, help)
            .depends_on(&pruner.guess),
    )
}
