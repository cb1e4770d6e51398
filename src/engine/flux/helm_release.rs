//! The HelmRelease, as the neighbours write theirs.

use super::dependencies;
use crate::engine::generate::{Job, Overlay, Sibling, Writer, as_written, fields, filled, text};
use crate::failure::Result;
use crate::learn::most_common;
use crate::template::Rendered;
use crate::yaml::Node;

/// Fields that describe one release, however many happen to share them.
const OWN_FIELDS: [&str; 11] = [
    "chart",
    "chartRef",
    "values",
    "valuesFrom",
    "dependsOn",
    "postRenderers",
    "suspend",
    "releaseName",
    "targetNamespace",
    "storageNamespace",
    "healthCheckExprs",
];

pub struct ReleaseConventions {
    shared: Node,
    /// Set where the neighbours add something to their names, as in `base-shop`.
    name: Option<Node>,
    interval: Node,
    /// The namespace of the HelmRelease itself.
    pub home: String,
    pub writes_namespace: bool,
    sets_target: bool,
    sets_release_name: bool,
    /// Of `chart.spec`.
    chart_options: Node,
}

impl ReleaseConventions {
    pub fn learn<'a>(job: &Job<'a>, peers: &[&Sibling<'a>]) -> Self {
        let siblings = job.siblings;
        let among = || peers.iter().copied();
        let written = |sibling: &Sibling<'a>| {
            Some(as_written(
                job.model.snapshot,
                sibling.release?.object.as_ref()?,
            ))
        };
        let most_have = |keys: &[&str]| {
            siblings.most(among(), |sibling| {
                Some(!written(sibling)?.dig(keys).is_null())
            })
        };
        let conventional: [&[&str]; 4] = [
            &["spec", "install"],
            &["spec", "upgrade"],
            &["spec", "driftDetection"],
            &["spec", "serviceAccountName"],
        ];
        let mut shared = siblings.shared(among(), written, &conventional);
        let chart_options = fields(
            ["interval", "reconcileStrategy"]
                .map(|key| (key, filled(&shared["spec"]["chart"]["spec"][key]))),
        );
        let name = filled(&shared["metadata"]["name"])
            .filter(|name| name.text().contains(&*job.request.name));
        OWN_FIELDS
            .iter()
            .for_each(|key| shared.remove(&["spec", key]));
        ["name", "namespace"]
            .iter()
            .for_each(|key| shared.remove(&["metadata", key]));
        let elsewhere = |sibling: &Sibling<'a>| {
            sibling
                .release?
                .object
                .as_ref()?
                .namespace()
                .filter(|own| *own != sibling.holes.namespace)
        };
        let is_central =
            siblings.most(among(), |sibling| Some(elsewhere(sibling).is_some())) == Some(true);
        Self {
            shared,
            name,
            interval: siblings
                .usual(among(), |sibling| {
                    filled(&written(sibling)?["spec"]["interval"])
                })
                .unwrap_or_else(|| Node::string("1h")),
            home: most_common(among().filter_map(elsewhere))
                .filter(|_| is_central)
                .unwrap_or(&job.request.namespace)
                .to_owned(),
            writes_namespace: most_have(&["metadata", "namespace"]) != Some(false),
            sets_target: is_central || most_have(&["spec", "targetNamespace"]) == Some(true),
            sets_release_name: most_have(&["spec", "releaseName"]) == Some(true),
            chart_options,
        }
    }

    /// Helm can create the target namespace, but not the one that the HelmRelease itself is in.
    pub fn creates_namespace(&self) -> bool {
        self.shared["spec"]["install"]["createNamespace"].is_true() && self.sets_target
    }

    pub fn release_name(&self, job: &Job) -> String {
        let request = job.request;
        if self.sets_target && !self.sets_release_name {
            format!("{}-{}", request.namespace, request.name)
        } else {
            request.name.to_string()
        }
    }

    /// `chart_fields` is `chart` or `chartRef`. A `direct` release has no Kustomization to carry its dependencies.
    pub fn render(
        &self,
        job: &Job,
        writer: &mut Writer,
        mut chart_fields: Node,
        overlay: &Overlay,
        direct: bool,
    ) -> Result<Rendered> {
        let request = job.request;
        if chart_fields.get("chart").is_some() {
            chart_fields.merge(&Node::map([(
                "chart",
                Node::map([("spec", self.chart_options.clone())]),
            )]));
        }
        let depends_on = if direct {
            dependencies::resolve(job, "HelmRelease", &self.home)?
        } else {
            None
        };
        let mut spec = fields([
            ("interval", Some(self.interval.clone())),
            (
                "releaseName",
                text(&request.name).filter(|_| self.sets_release_name),
            ),
            (
                "targetNamespace",
                text(&request.namespace).filter(|_| self.sets_target),
            ),
            ("dependsOn", depends_on),
        ]);
        spec.merge(&chart_fields);
        let namespace = text(&self.home)
            .filter(|_| !overlay.omits_namespace)
            .unwrap_or_default();
        writer.context.set(
            &["release"],
            Node::map([("namespace", namespace), ("spec", spec)]),
        );
        let mut rendered = writer.render("helm-release.yaml", &self.shared)?;
        if let (Some(document), Some(name)) = (rendered.documents.first_mut(), &self.name) {
            document.set(&["metadata", "name"], name.clone());
        }
        Ok(rendered)
    }
}
