//! Chooses the group of neighbours whose shape the new workload copies.

use std::hash::Hash;

use super::{Neighbour, Neighbours};
use crate::learn::most_common;
use crate::model::footprint::Footprint;
use crate::model::request::{Request, WorkloadSource};
use crate::model::{Carrier, EngineKind, Form, Model, Shape, Workload};

/// What a workload runs, as far as that decides where its files go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SourceKind {
    /// A chart or a bundle from a registry. On Flux, any HelmRelease.
    Package,
    LocalChart,
    Git,
    Pods,
    /// The workload is manifests with no pods.
    Settings,
}

impl SourceKind {
    pub fn of_workload(model: &Model, workload: &Workload, footprint: &Footprint) -> Self {
        let mut sources = model[workload.owner].sources.iter();
        let is_direct = workload.shape == Shape::Direct;
        if !workload.releases.is_empty() {
            Self::Package
        } else if !is_direct
            && sources
                .clone()
                .any(|source| matches!(source.form, Form::LocalChart))
        {
            Self::LocalChart
        } else if footprint.pods(&workload.name).is_some() {
            Self::Pods
        } else if !is_direct && sources.any(|source| !source.build.gaps.is_empty()) {
            Self::Git
        } else {
            Self::Settings
        }
    }

    /// Tells which kind of source a request has. `existing` is the workload that the request adds
    /// to.
    pub fn of_request(request: &Request, engine: EngineKind, existing: Option<&Workload>) -> Self {
        let has_pods = |document: &crate::yaml::Node| {
            document
                .dig(&["spec", "template", "spec"])
                .get("containers")
                .is_some()
        };
        match request.source() {
            Some(WorkloadSource::LocalChart(_)) if engine == EngineKind::Argo => Self::LocalChart,
            Some(WorkloadSource::Package(_) | WorkloadSource::LocalChart(_)) => Self::Package,
            Some(WorkloadSource::Git(_))
                if engine == EngineKind::Flux && !request.values.is_empty() =>
            {
                Self::Package
            }
            Some(WorkloadSource::Git(_)) => Self::Git,
            Some(WorkloadSource::Manifests(files))
                if !files.iter().flat_map(|file| &file.documents).any(has_pods) =>
            {
                Self::Settings
            }
            None if existing.is_none_or(|workload| !workload.releases.is_empty()) => Self::Package,
            _ => Self::Pods,
        }
    }
}

impl<'a> Neighbours<'a> {
    /// Where its own kind is rare, a plain workload follows any other plain one. On Flux it may also
    /// follow the charts, since a HelmRelease stands where its pods would.
    pub(super) fn kinds_to_follow(&self) -> Vec<SourceKind> {
        const PLAIN: [SourceKind; 2] = [SourceKind::Pods, SourceKind::Settings];
        if !PLAIN.contains(&self.wanted) {
            return vec![self.wanted];
        }
        let is_flux = self
            .all
            .iter()
            .any(|neighbour| neighbour.workload.engine == EngineKind::Flux);
        let mut tiers = vec![vec![self.wanted], PLAIN.to_vec()];
        if is_flux {
            tiers.push(vec![
                SourceKind::Package,
                SourceKind::Pods,
                SourceKind::Settings,
            ]);
        }
        // One that lives in another workload's folder does not show where a workload of its own goes.
        let stands_alone = |neighbour: &&Neighbour| {
            let beside = neighbour.workload.path.parent();
            let mut nearest_folders: Vec<&str> = beside.segments().rev().take(2).collect();
            if let Some(folder) = neighbour
                .folder()
                .filter(|folder| !folder.is_within(&beside))
            {
                nearest_folders.extend(folder.segments().rev().take(3));
            }
            let is_host = |other: &Neighbour| {
                let name = &other.holes.name;
                *name != neighbour.holes.name
                    && *name != neighbour.holes.namespace
                    && nearest_folders.contains(&name.as_str())
            };
            neighbour.holes.family.is_empty() && !self.all.iter().any(is_host)
        };
        let is_enough = |kinds: &&Vec<SourceKind>| match self.like() {
            Some(chosen) => kinds.contains(&chosen.kind),
            None => self
                .all
                .iter()
                .filter(|neighbour| kinds.contains(&neighbour.kind))
                .filter(stands_alone)
                .nth(1)
                .is_some(),
        };
        tiers.iter().find(is_enough).unwrap_or(&tiers[1]).clone()
    }

    /// Returns the neighbours with the same kind of source as the new workload.
    pub fn alike(&self) -> Vec<&Neighbour<'a>> {
        let kinds = self.kinds_to_follow();
        self.all
            .iter()
            .filter(|neighbour| kinds.contains(&neighbour.kind))
            .collect()
    }

    /// Whether its main file stands outside the folder that is applied, in a base.
    fn has_base(&self, neighbour: &Neighbour) -> bool {
        let Some(object) = neighbour.main_object() else {
            return false;
        };
        let path = self.path_of(object);
        !neighbour
            .owner
            .folders()
            .any(|folder| path.is_within(folder))
    }

    /// Returns the neighbours of `alike` that are built the same way: like the one of `--like`, or
    /// else like most.
    pub fn group(&self) -> Vec<&Neighbour<'a>> {
        fn keep_usual<T: Hash + Eq>(
            group: &mut Vec<&Neighbour>,
            feature: impl Fn(&Neighbour) -> T,
        ) {
            let chosen = group
                .iter()
                .find(|neighbour| neighbour.is_chosen)
                .map(|chosen| feature(chosen));
            let usual =
                chosen.or_else(|| most_common(group.iter().map(|neighbour| feature(neighbour))));
            group.retain(|neighbour| Some(feature(neighbour)) == usual);
        }
        let mut group = self.alike();
        keep_usual(&mut group, |neighbour| neighbour.is_direct());
        keep_usual(&mut group, |neighbour| {
            neighbour.release.map(|release| release.carrier)
        });
        keep_usual(&mut group, |neighbour| self.has_base(neighbour));
        keep_usual(&mut group, |neighbour| {
            if !self.has_base(neighbour) {
                return None;
            }
            Some(neighbour.main_object()?.listings().count())
        });
        group
    }

    /// What names the chart of those in the group.
    pub fn carrier(&self) -> Option<Carrier> {
        Some(self.group().first()?.release?.carrier)
    }
}
