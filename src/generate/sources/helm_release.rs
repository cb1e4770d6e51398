//! The HelmRelease, as the neighbours write theirs.

use super::{chart_source, git, values_map};
use crate::failure::Result;
use crate::generate::Blueprint;
use crate::generate::neighbours::Neighbour;
use crate::generate::nodes::{fields, filled, picked, remove_own_fields, text, text_if};
use crate::generate::pieces::Pieces;
use crate::generate::place::flux::release_examples;
use crate::generate::site::{Declaration, Site};
use crate::generate::wiring::flux::dependencies;
use crate::generate::wiring::flux::kustomization::this_repository;
use crate::learn::most_common;
use crate::model::footprint::as_written;
use crate::model::request::WorkloadSource;
use crate::yaml::{Node, Place};

/// These fields describe one release, however many happen to share them.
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
    /// The release's name, if the neighbours add something to their names, as in `base-shop`.
    name: Option<Node>,
    interval: Node,
    /// The namespace of the HelmRelease itself.
    pub namespace: String,
    pub writes_namespace: bool,
    sets_target: bool,
    sets_release_name: bool,
    /// The fields of `chart.spec` beside the chart and its version.
    chart_options: Node,
}

impl ReleaseConventions {
    pub fn learn<'a>(blueprint: &Blueprint<'a>, examples: &[&Neighbour<'a>]) -> Self {
        let neighbours = blueprint.neighbours;
        let among = || examples.iter().copied();
        let written = |neighbour: &Neighbour<'a>| {
            Some(as_written(
                blueprint.model.snapshot,
                neighbour.release?.object.as_ref()?,
            ))
        };
        let most_have = |keys: &[&str]| {
            neighbours.most(among(), |neighbour| {
                Some(!written(neighbour)?.dig(keys).is_null())
            })
        };
        let conventional: [&[&str]; 4] = [
            &["spec", "install"],
            &["spec", "upgrade"],
            &["spec", "driftDetection"],
            &["spec", "serviceAccountName"],
        ];
        let mut shared = neighbours.shared(among(), written, &conventional);
        let chart_options = fields(
            ["interval", "reconcileStrategy"]
                .map(|key| (key, filled(&shared["spec"]["chart"]["spec"][key]))),
        );
        let name = filled(&shared["metadata"]["name"])
            .filter(|name| name.text().contains(&*blueprint.request.name));
        remove_own_fields(&mut shared, &OWN_FIELDS);
        let elsewhere = |neighbour: &Neighbour<'a>| {
            neighbour
                .release?
                .object
                .as_ref()?
                .namespace()
                .filter(|own| *own != neighbour.holes.namespace)
        };
        let is_central = neighbours.most(among(), |neighbour| Some(elsewhere(neighbour).is_some()))
            == Some(true);
        let central_namespace = if is_central {
            most_common(among().filter_map(elsewhere))
        } else {
            None
        };
        Self {
            shared,
            name,
            interval: neighbours
                .usual(among(), |neighbour| {
                    filled(&written(neighbour)?["spec"]["interval"])
                })
                .unwrap_or_else(|| Node::string("1h")),
            namespace: central_namespace
                .unwrap_or(&blueprint.request.namespace)
                .to_owned(),
            writes_namespace: most_have(&["metadata", "namespace"]) != Some(false),
            sets_target: is_central || most_have(&["spec", "targetNamespace"]) == Some(true),
            sets_release_name: most_have(&["spec", "releaseName"]) == Some(true),
            chart_options,
        }
    }

    /// Whether Helm creates the namespace. It can create the target namespace, but not the one that
    /// the HelmRelease itself is in.
    pub fn creates_namespace(&self) -> bool {
        self.shared["spec"]["install"]["createNamespace"].is_true() && self.sets_target
    }

    pub fn release_name(&self, blueprint: &Blueprint) -> String {
        let request = blueprint.request;
        if self.sets_target && !self.sets_release_name {
            format!("{}-{}", request.namespace, request.name)
        } else {
            request.name.to_string()
        }
    }
}

/// A chart in git has no version, so Flux must watch the revision.
fn chart_in_git(path: &str, source_ref: Node) -> Node {
    let spec = fields([
        ("chart", text(path)),
        ("reconcileStrategy", text("Revision")),
        ("sourceRef", Some(source_ref)),
    ]);
    Node::map([("chart", Node::map([("spec", spec)]))])
}

/// Returns the labels and annotations that the template gives a declaration. They go on the release
/// when there is no Kustomization to carry them.
fn metadata_of_declaration(site: &Site) -> Result<Node> {
    let flux = Node::map([("namespace", Node::NULL), ("spec", Node::empty_map())]);
    let mut rendered = site.render(
        "application.yaml",
        &Node::map([("flux", flux)]),
        &Node::NULL,
    )?;
    let declared = rendered.documents.pop().unwrap_or_default();
    Ok(picked(
        &declared,
        &[&["metadata", "labels"], &["metadata", "annotations"]],
    )
    .relocated(Place::NOWHERE))
}

pub fn add(
    site: &Site,
    conventions: &ReleaseConventions,
    source: &WorkloadSource,
    out: &mut Pieces,
) -> Result<()> {
    let (blueprint, request, home) = (site.blueprint, site.blueprint.request, &site.home);
    let is_direct = matches!(site.declaration, Declaration::Direct);
    let examples = release_examples(blueprint, is_direct);
    let spot = home.spot_at(home.main_file.clone().unwrap_or_default());
    let namespace = (!home.omits_namespace).then_some(&*conventions.namespace);
    let mut chart = match source {
        WorkloadSource::Package(package) => chart_source::add(
            site,
            package,
            &examples,
            &conventions.namespace,
            &spot.path,
            out,
        )?,
        WorkloadSource::Git(folder) => {
            out.manifests(
                home.spot("git-repository.yaml"),
                git::render_repository(site, folder, namespace)?,
            );
            let link = fields([
                ("kind", text("GitRepository")),
                ("name", text(&request.name)),
            ]);
            chart_in_git(&format!("./{}", folder.path.as_str()), link)
        }
        WorkloadSource::LocalChart(folder) => {
            let (link, path) = this_repository(blueprint, folder, &conventions.namespace)?;
            chart_in_git(&path, link)
        }
        _ => return Ok(()),
    };
    if chart.get("chart").is_some() {
        let options = Node::map([(
            "chart",
            Node::map([("spec", conventions.chart_options.clone())]),
        )]);
        crate::generate::nodes::complete(&mut chart, &options);
    }
    let mut spec = fields([
        ("interval", Some(conventions.interval.clone())),
        (
            "releaseName",
            text_if(conventions.sets_release_name, &request.name),
        ),
        (
            "targetNamespace",
            text_if(conventions.sets_target, &request.namespace),
        ),
    ]);
    if is_direct
        && let Some(list) = dependencies::resolve(blueprint, "HelmRelease", &conventions.namespace)?
    {
        spec.set(&["dependsOn"], list);
    }
    spec.merge(&chart);
    let mut own = Node::empty_map();
    if home.prefix.is_empty()
        && let Some(values_from) = values_map::add(site, &examples, out)
    {
        spec.set(&["valuesFrom"], values_from);
        own.set(&["values"], Node::empty_map());
    }
    own.set(
        &["release"],
        Node::map([
            ("namespace", namespace.and_then(text).unwrap_or_default()),
            ("spec", spec),
        ]),
    );
    let mut rendered = site.render("helm-release.yaml", &own, &conventions.shared)?;
    if let Some(document) = rendered.documents.first_mut() {
        if let Some(name) = &conventions.name {
            document.set(&["metadata", "name"], name.clone());
        }
        if is_direct {
            document.merge(&metadata_of_declaration(site)?);
        }
    }
    out.manifests(spot, rendered);
    Ok(())
}
