//! The workloads on the chosen cluster, as the model has them. A part is learned from these.

use std::rc::Rc;

use crate::engine::roots::Root;
use crate::generate::layout::{Layout, Renaming};
use crate::kube::Object;
use crate::learn::{self, Holes};
use crate::model::footprint::Footprint;
use crate::model::{ClusterName, Model, Reconciler, Release, Shape, Workload};
use crate::repo::{RepoPath, Snapshot};

/// More examples than this teach nothing new.
const MOST_NEIGHBOURS: usize = 128;

pub struct Neighbour<'a> {
    pub workload: &'a Workload,
    pub owner: &'a Reconciler,
    pub release: Option<&'a Release>,
    pub holes: Holes,
    pub footprint: Footprint<'a>,
    /// Turns its paths into the new workload's.
    pub renaming: Rc<Renaming>,
    /// It proposed the layout that won.
    pub is_voter: bool,
    /// The user named it with `--like`.
    pub is_chosen: bool,
}

pub struct Neighbours<'a> {
    snapshot: &'a Snapshot,
    pub all: Vec<Neighbour<'a>>,
    pub target: Holes,
}

impl<'a> Neighbour<'a> {
    pub fn is_direct(&self) -> bool {
        self.workload.shape == Shape::Direct
    }

    /// The object that the rest of its files stand around: its HelmRelease, its pods, or its first object.
    pub fn main_object(&self) -> Option<&'a Object> {
        if let Some(release) = self.release {
            return release.object.as_ref();
        }
        let mut others = self
            .footprint
            .own()
            .filter(|member| member.object.kind() != "Namespace");
        Some(
            self.footprint
                .pods(&self.holes.name)
                .or(others.next())?
                .object,
        )
    }

    pub fn new(model: &'a Model, workload: &'a Workload) -> Self {
        let release = model.first_release(workload);
        let holes = Holes {
            name: model.short_name(workload).to_owned(),
            namespace: workload.namespace.clone().unwrap_or_default(),
            chart: release
                .map(|release| release.chart_name.clone())
                .unwrap_or_default(),
        };
        Self {
            workload,
            owner: &model[workload.owner],
            release,
            holes,
            footprint: model.footprint(workload),
            renaming: Rc::default(),
            is_voter: false,
            is_chosen: false,
        }
    }
}

impl<'a> Neighbours<'a> {
    /// The layout's voters and the other workloads under `root`, as that cluster has them.
    pub fn on(
        model: &'a Model,
        cluster: &ClusterName,
        root: &Root<'a>,
        layout: Option<&Layout>,
        like: Option<&Workload>,
        target: Holes,
    ) -> Self {
        let voters = layout
            .iter()
            .flat_map(|own| &own.voters)
            .flat_map(|own| &own.workloads);
        let voters: foldhash::HashSet<_> = voters.map(|own| own.id).collect();
        let under_root: foldhash::HashSet<_> = root.workloads(model).map(|own| own.id).collect();
        let is_chosen = |own: &Workload| like.is_some_and(|like| model.is_same_app(like, own));
        let there = model
            .workloads
            .iter()
            .filter(|own| model.cluster_of(own) == cluster && !model.is_named(own, &target.name));
        let (mut near, far): (Vec<_>, Vec<_>) =
            there.partition(|own| voters.contains(&own.id) || is_chosen(own));
        let has_few = near.is_empty() && under_root.len() < 2;
        let rest = Vec::from_iter(
            far.into_iter()
                .filter(|own| under_root.contains(&own.id) || has_few && !voters.is_empty()),
        );
        let stride = rest.len().div_ceil(MOST_NEIGHBOURS).max(1);
        near.extend(rest.into_iter().step_by(stride));
        near.sort_by_key(|own| own.id);
        let neighbour = |workload: &'a Workload| {
            let neighbour = Neighbour::new(model, workload);
            let proposed = layout.and_then(|own| own.renaming_of(workload));
            let by_names = || {
                Renaming::of_names(&neighbour.holes, &target, &workload.path, root.folder()).into()
            };
            Neighbour {
                is_voter: voters.contains(&workload.id) || layout.is_none(),
                is_chosen: is_chosen(workload),
                renaming: proposed.unwrap_or_else(by_names),
                ..neighbour
            }
        };
        let all = near.into_iter().map(neighbour).collect();
        Self {
            snapshot: model.snapshot,
            all,
            target,
        }
    }

    /// The neighbour that `--like` names.
    pub fn like(&self) -> Option<&Neighbour<'a>> {
        self.all.iter().find(|neighbour| neighbour.is_chosen)
    }

    /// Those that are built as the new workload is.
    pub fn group(&self) -> impl Iterator<Item = &Neighbour<'a>> + Clone {
        self.all.iter().filter(|neighbour| neighbour.is_voter)
    }

    pub fn with_charts(&self) -> impl Iterator<Item = &Neighbour<'a>> {
        self.all
            .iter()
            .filter(|neighbour| neighbour.release.is_some())
    }

    /// Whether most neighbours do something; the one named by `--like` decides alone.
    pub fn most<'s>(
        &self,
        among: impl IntoIterator<Item = &'s Neighbour<'a>>,
        does: impl Fn(&Neighbour<'a>) -> Option<bool>,
    ) -> Option<bool>
    where
        'a: 's,
    {
        let votes: Vec<(bool, bool)> = among
            .into_iter()
            .filter_map(|neighbour| Some((neighbour.is_chosen, does(neighbour)?)))
            .collect();
        votes
            .iter()
            .find(|(is_chosen, _)| *is_chosen)
            .map(|(_, vote)| *vote)
            .or_else(|| learn::most(votes.iter().map(|(_, vote)| *vote)))
    }

    pub fn path_of(&self, object: &Object) -> RepoPath {
        self.snapshot.path_of(object.node.at)
    }
}
