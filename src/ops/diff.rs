//! `scaffold diff`: what a merge changes in each cluster, object by object.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::outcome::{Action, ObjectChange, Outcome};
use super::session::Session;
use super::workspace::Workspace;
use crate::failure::Result;
use crate::kube::{Gap, Object, ObjectId};
use crate::model::footprint::Footprints;
use crate::model::{Model, Online, Reconciler, ReleaseId, Shape};
use crate::repo::Snapshot;
use crate::rules::{Base, Context, losses, uninstalls};
use crate::text::count;

type Key<'a> = (&'a str, ObjectId<'a>);

struct Held<'a> {
    object: &'a Object,
    owner: &'a Reconciler,
    release: Option<ReleaseId>,
}

fn objects<'a>(model: &'a Model, online: &'a Online) -> HashMap<Key<'a>, Held<'a>> {
    let mut all = HashMap::default();
    for (index, release) in model.releases.iter().enumerate() {
        let (owner, id) = (&model[release.owner], ReleaseId(index));
        for object in online.rendered(id).unwrap_or_default() {
            all.insert(
                (
                    &*owner.cluster.0,
                    model.id_in(release.namespace.as_deref(), object),
                ),
                Held {
                    object,
                    owner,
                    release: Some(id),
                },
            );
        }
    }
    for applied in model.applied() {
        all.insert(
            (&*applied.owner.cluster.0, model.id(&applied)),
            Held {
                object: applied.object,
                owner: applied.owner,
                release: None,
            },
        );
    }
    all
}

/// The workload that an object belongs to or declares, or else what applies it.
fn workload_of(model: &Model, footprints: &Footprints, held: &Held) -> String {
    let is_its = |workload: &&crate::model::Workload| {
        let declaration = &model[workload.owner].declaration;
        match workload.shape {
            _ if held
                .release
                .is_some_and(|id| workload.releases.contains(&id)) =>
            {
                true
            }
            Shape::Direct => {
                workload.owner == held.owner.id
                    && footprints
                        .of(workload)
                        .objects()
                        .any(|object| std::ptr::eq(object, held.object))
            }
            _ => {
                workload.owner == held.owner.id
                    || declaration.node.at == held.object.node.at
                        && declaration.name() == held.object.name()
            }
        }
    };
    model
        .workloads
        .iter()
        .find(is_its)
        .map_or(&held.owner.name, |workload| &workload.name)
        .clone()
}

/// Lists the charts that were not rendered, and whose input has changed.
fn unrendered(context: &Context, base: &Model) -> Vec<Gap> {
    let after = context.model;
    let input =
        |model: &Model, release: &crate::model::Release| release.merged_values(model.snapshot);
    let key = |model: &Model, release: &crate::model::Release| {
        (
            model[release.owner].cluster.clone(),
            release.namespace.clone(),
            release.name.clone(),
            release.chart_name.clone(),
        )
    };
    let mut earlier: HashMap<_, _> = base
        .releases
        .iter()
        .map(|release| (key(base, release), release))
        .collect();
    let mut changed = Vec::new();
    for (index, new) in after.releases.iter().enumerate() {
        let is_same = earlier.remove(&key(after, new)).is_some_and(|old| {
            old.pin().same(new.pin()) && input(base, old).same(&input(after, new))
        });
        if !is_same && context.online.rendered(ReleaseId(index)).is_none() {
            changed.push(new);
        }
    }
    if context.online.inspections.is_empty() {
        changed.extend(earlier.into_values());
    }
    let gap = |release: &crate::model::Release| {
        Gap::new(
            format!("the objects of {} in {}", release.label(), release.name),
            "it changes, and was not rendered (`--online` does that)",
        )
    };
    changed.into_iter().map(gap).collect()
}

/// What could not be read, and why a build is broken.
fn unread(model: &Model) -> Vec<Gap> {
    let mut gaps: Vec<Gap> = model
        .unread_roots
        .iter()
        .map(|root| Gap::new(format!("the workloads of {}", root.name), &root.why))
        .collect();
    for owner in &model.reconcilers {
        for build in owner.sources.iter().map(|source| &source.build) {
            gaps.extend_from_slice(&build.gaps);
            let fatal = build
                .problems
                .iter()
                .find(|problem| problem.fault.stops_the_build());
            gaps.extend(fatal.map(|problem| Gap::new(format!("all of {owner}"), &problem.message)));
        }
    }
    gaps
}

fn changes(context: &Context, base: Base) -> Vec<ObjectChange> {
    let (before, after) = (
        objects(base.model, base.online),
        objects(context.model, context.online),
    );
    let lost = losses::of(context, |_| true).all;
    let certain = lost
        .iter()
        .filter(|loss| !loss.is_race)
        .flat_map(|loss| &loss.objects);
    let mut deleted: HashSet<Key> = certain
        .map(|gone| (&*gone.owner.cluster.0, base.model.id(gone)))
        .collect();
    for fate in uninstalls::fates(context) {
        deleted.extend(
            fate.deleted(context)
                .into_iter()
                .flatten()
                .map(|(id, _)| (&*fate.owner.cluster.0, id)),
        );
    }
    // A Namespace takes everything in it, whatever guards that has.
    let emptied: Vec<(&str, &str)> = deleted
        .iter()
        .filter(|(_, id)| id.kind == "Namespace")
        .map(|(cluster, id)| (*cluster, id.name))
        .collect();
    deleted.extend(
        before
            .keys()
            .filter(|(cluster, id)| emptied.contains(&(cluster, id.namespace))),
    );
    let footprints = [base.model, context.model]
        .map(|model| std::cell::LazyCell::new(move || Footprints::new(model)));
    let mut found = BTreeMap::new();
    for key in before
        .keys()
        .chain(after.keys().filter(|key| !before.contains_key(key)))
    {
        let (old, new) = (before.get(key), after.get(key));
        let (action, workload) = match (old, new) {
            (Some(old), _) if deleted.contains(key) => {
                (Action::Delete, workload_of(base.model, &footprints[0], old))
            }
            (Some(old), None) => (Action::Orphan, workload_of(base.model, &footprints[0], old)),
            (Some(old), Some(new)) if old.object.node.same(&new.object.node) => continue,
            (Some(_), Some(new)) => (
                Action::Change,
                workload_of(context.model, &footprints[1], new),
            ),
            (None, Some(new)) => (Action::Add, workload_of(context.model, &footprints[1], new)),
            (None, None) => continue,
        };
        let text = |held: Option<&Held>| {
            held.map(|held| super::objects::printed(held.object))
                .unwrap_or_default()
        };
        let (cluster, id) = key;
        let change = ObjectChange {
            action,
            cluster: cluster.to_string(),
            workload: workload.clone(),
            kind: id.kind.into(),
            namespace: id.namespace.into(),
            name: id.name.into(),
            before: text(old),
            after: text(if action == Action::Delete { None } else { new }),
        };
        found.insert(
            (action != Action::Delete, *cluster, workload, action, *id),
            change,
        );
    }
    found.into_values().collect()
}

pub fn run(session: &Session, revision: &str, online: bool, roots: &[String]) -> Result<Outcome> {
    let mut workspace = Workspace::read(session)?;
    workspace.add_outside_roots(roots)?;
    let snapshot = Snapshot::load_merge_base(&session.root, revision)?;
    session.witness.see_tree(&snapshot);
    let (before, after) = (workspace.model(&snapshot), workspace.existing_model()?);
    let (online_before, online_after) = (
        super::check::inspect_all(session, &before, online),
        super::check::inspect_all(session, &after, online),
    );
    let base = Base {
        model: &before,
        online: &online_before,
        allowed: &[],
    };
    let context = Context {
        model: &after,
        config: &workspace.config,
        online: &online_after,
        base: Some(base),
        writing: false,
        schemas: None,
    };
    let changes = changes(&context, base);
    let mut skipped = [
        unread(&after),
        unrendered(&context, &before),
        losses::of(&context, |_| true).unknown,
    ]
    .concat();
    skipped.sort();
    skipped.dedup();
    let tally = |action: Action| {
        let number = changes
            .iter()
            .filter(|change| change.action == action)
            .count();
        (number > 0).then(|| format!("{} {}", count(number, "object"), action.participle()))
    };
    let tallies: Vec<String> = Action::ALL.into_iter().filter_map(tally).collect();
    let summary = if tallies.is_empty() {
        "no object that was read changes".into()
    } else {
        tallies.join(", ")
    };
    Ok(Outcome {
        title: format!("Against {revision}: {summary}"),
        object_changes: Some(changes),
        skipped,
        ..Outcome::default()
    })
}
