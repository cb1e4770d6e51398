//! Workloads and the charts that they install.

use super::chart::Chart;
use super::reconciler::{EngineKind, ReconcilerId};
use super::version::Pinning;
use crate::kube::Object;
use crate::repo::{RepoPath, Snapshot};
use crate::yaml::{Node, Place};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ReleaseId(pub usize);

/// What the consumer expects to find in the registry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Artifact {
    Chart,
    /// The artifact holds manifests for a Flux Kustomization.
    Bundle,
    /// Argo CD's native OCI source: a chart or manifests.
    Native,
}

#[derive(Clone, Debug)]
pub enum Values {
    Inline(Node),
    File(RepoPath),
    /// They exist, and cannot be read here.
    Unknown,
}

impl Values {
    pub fn file(&self) -> Option<&RepoPath> {
        match self {
            Self::File(path) => Some(path),
            _ => None,
        }
    }

    /// The layers that can be read, and whether that is all of them.
    pub fn read(layers: &[Self], snapshot: &Snapshot) -> (Vec<Node>, bool) {
        let read = |layer: &Self| match layer {
            Self::Inline(values) => Some(values.clone()),
            Self::File(path) => snapshot
                .file_at(path)
                .filter(|file| file.parsed().whole)
                .map(|file| match file.documents() {
                    [only] => only.clone(),
                    several => Self::merged(several),
                }),
            Self::Unknown => None,
        };
        let readable: Vec<Node> = layers.iter().filter_map(read).collect();
        let is_all = readable.len() == layers.len();
        (readable, is_all)
    }

    /// The layers as one map.
    pub fn merged(layers: &[Node]) -> Node {
        let mut merged = Node::empty_map();
        for layer in layers.iter().filter(|layer| layer.is_map()) {
            merged.merge(layer);
        }
        merged
    }
}

/// What names a release's chart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Carrier {
    /// A source of an Argo CD Application.
    Application,
    /// A dependency of a chart in this repository.
    Wrapper,
    /// An entry of a kustomization's `helmCharts`.
    HelmCharts,
    HelmRelease,
    /// A Flux Kustomization that reads a bundle.
    Kustomization,
}

/// One use of a chart or a bundle.
#[derive(Clone, Debug)]
pub struct Release {
    pub owner: ReconcilerId,
    pub artifact: Artifact,
    pub carrier: Carrier,
    /// Helm's name for it.
    pub name: String,
    pub namespace: Option<String>,
    pub chart_name: String,
    /// The chart, or `None` when its source is not in this repository.
    pub chart: Option<Chart>,
    /// The map that declares the use.
    pub spec: Node,
    /// The map that holds the version, or would; null when that is out of sight.
    pub pin_holder: Node,
    pub pin_keys: &'static [&'static str],
    /// The field is an OCI tag, where `+` is written `_`.
    pub pin_is_tag: bool,
    /// The layers of its values, the lowest precedence first.
    pub values: Vec<Values>,
    /// Flux's HelmRelease, and the source object that it or a bundle's Kustomization names.
    pub object: Option<Object>,
    pub source_object: Option<Object>,
}

impl Release {
    /// The layers of its values that can be read, as one map.
    pub fn merged_values(&self, snapshot: &Snapshot) -> Node {
        Values::merged(&Values::read(&self.values, snapshot).0)
    }

    pub fn new(
        owner: ReconcilerId,
        carrier: Carrier,
        name: &str,
        spec: &Node,
        pin_keys: &'static [&'static str],
    ) -> Self {
        Self {
            owner,
            artifact: Artifact::Chart,
            carrier,
            name: name.to_owned(),
            namespace: None,
            chart_name: name.to_owned(),
            chart: None,
            spec: spec.clone(),
            pin_holder: spec.clone(),
            pin_keys,
            pin_is_tag: false,
            values: Vec::new(),
            object: None,
            source_object: None,
        }
    }

    pub fn set_chart(&mut self, chart: Option<Chart>) {
        if let Some(chart) = &chart {
            self.chart_name.clone_from(&chart.name);
        }
        self.chart = chart;
    }

    /// The values file that takes precedence, if any is in this repository.
    pub fn values_file(&self) -> Option<&RepoPath> {
        self.values.iter().rev().find_map(Values::file)
    }

    pub fn pin(&self) -> &Node {
        self.pin_holder.dig(self.pin_keys)
    }

    pub fn pinning(&self) -> Pinning {
        if self.pin_holder.is_null() {
            Pinning::Unknown
        } else {
            Pinning::of(self.pin().str())
        }
    }

    /// The version, or the nearest thing to where it belongs.
    pub fn place(&self) -> Place {
        let first_key = |map: &Node| {
            map.entries()
                .first()
                .map_or(Place::NOWHERE, |(key, _)| key.at)
        };
        self.pin()
            .at
            .or(first_key(&self.pin_holder))
            .or(first_key(&self.spec))
    }

    pub fn label(&self) -> String {
        let noun = if self.artifact == Artifact::Bundle {
            "bundle"
        } else {
            "chart"
        };
        format!("{noun} {} {}", self.chart_name, self.pin().text())
            .trim_end()
            .to_owned()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    /// It has an Application or a Flux Kustomization of its own.
    Declared,
    /// A folder that an ApplicationSet picks up.
    Folder,
    /// A template of its root declares it: that of a chart or a ResourceSet.
    Rendered,
    /// A HelmRelease or plain pods, which its root applies directly.
    Direct,
}

#[derive(Clone, Debug)]
pub struct Workload {
    pub name: String,
    pub engine: EngineKind,
    pub shape: Shape,
    pub root: ReconcilerId,
    /// The reconciler that applies its objects: its own reconciler, or the root for a direct one.
    pub owner: ReconcilerId,
    pub namespace: Option<String>,
    /// Its main file, or its folder.
    pub path: RepoPath,
    pub releases: Vec<ReleaseId>,
    /// The HelmRelease or the pods of a direct workload.
    pub object: Option<Object>,
}
