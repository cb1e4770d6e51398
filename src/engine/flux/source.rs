//! The chart's source: one that exists, or a new one where the neighbours keep theirs.

use crate::engine::generate::{
    Job, Overlay, Route, Sibling, Writer, as_written, fields, filled, text,
};
use crate::failure::Result;
use crate::kube::Object;
use crate::learn::{self, most_common};
use crate::model::request::Package;
use crate::model::{Applied, ChartRepo};
use crate::repo::RepoPath;
use crate::yaml::Node;

/// What refers to the source, in a HelmRelease in `home`.
fn chart_fields(package: &Package, kind: &str, namespace: &str, name: &str, home: &str) -> Node {
    let link = fields([
        ("kind", text(kind)),
        ("name", text(name)),
        ("namespace", text(namespace).filter(|_| namespace != home)),
    ]);
    if kind == "OCIRepository" {
        return Node::map([("chartRef", link)]);
    }
    let spec = fields([
        ("chart", text(&package.chart.name)),
        ("version", text(package.pin.text())),
        ("sourceRef", Some(link)),
    ]);
    Node::map([("chart", Node::map([("spec", spec)]))])
}

/// An OCIRepository holds the pin, so one that belongs to a single release stays its own.
fn reusable<'a>(job: &Job<'a>, package: &Package, home: &str) -> Option<Applied<'a>> {
    let model = job.model;
    let users = |source: &Applied| {
        model
            .releases
            .iter()
            .filter(|release| {
                release
                    .source_object
                    .as_ref()
                    .is_some_and(|used| used.node.at == source.node.at)
            })
            .count()
    };
    let serves = |source: &Applied| {
        let url = source.spec()["url"].text();
        match source.kind() {
            "HelmRepository" => ChartRepo::from_manifest(url) == package.chart.repo,
            "OCIRepository" => {
                url == package.chart.url()
                    && source.spec()["ref"]["tag"].text() == package.pin.text().replace('+', "_")
                    && users(source) != 1
            }
            _ => false,
        }
    };
    let is_own = |source: &Applied| job.existing.is_some() && source.name() == &*job.request.name;
    let cluster = &job.root.reconciler.cluster;
    let candidates = model.applied().filter(|source| {
        serves(source)
            && source.owner.cluster == *cluster
            && source.owner.role != crate::model::Role::ByHand
            && !is_own(source)
    });
    candidates.min_by_key(|source| source.namespace() != Some(home))
}

/// The source's own context and document.
pub fn render<'a>(
    job: &Job<'a>,
    writer: &mut Writer,
    peers: &[&Sibling<'a>],
    kind: &str,
    namespace: Option<&str>,
) -> Result<crate::template::Rendered> {
    let written = |sibling: &Sibling<'a>| {
        Some(as_written(
            job.model.snapshot,
            sibling
                .release?
                .source_object
                .as_ref()
                .filter(|source| source.kind() == kind)?,
        ))
    };
    let interval = job.siblings.usual(peers.iter().copied(), |sibling| {
        filled(&written(sibling)?["spec"]["interval"])
    });
    let source = Node::map([
        ("kind", Node::string(kind)),
        ("name", Node::string(&job.request.name)),
        ("namespace", namespace.and_then(text).unwrap_or_default()),
        ("interval", interval.unwrap_or_else(|| Node::string("1h"))),
    ]);
    writer.context.set(&["source"], source);
    // Credentials and signatures belong to a registry, so they are learned only from the same host.
    let host = job.package()?.chart.repo.host();
    let same_host = peers.iter().copied().filter(|sibling| {
        sibling
            .release
            .and_then(|release| release.chart.as_ref())
            .is_some_and(|chart| chart.repo.host() == host)
    });
    let access = [
        "secretRef",
        "certSecretRef",
        "provider",
        "serviceAccountName",
    ];
    let paths = access.map(|key| ["spec", key]);
    let nearby = job
        .siblings
        .shared(same_host, written, &paths.each_ref().map(|path| &path[..]));
    let common = job.siblings.shared(peers.iter().copied(), written, &[]);
    let metadata =
        fields(["labels", "annotations"].map(|key| (key, filled(&common["metadata"][key]))));
    writer.render(
        "source.yaml",
        &Node::map([
            ("metadata", metadata),
            (
                "spec",
                fields(access.map(|key| (key, filled(&nearby["spec"][key])))),
            ),
        ]),
    )
}

/// Returns the HelmRelease's `chart` or `chartRef`.
pub fn add<'a>(
    job: &Job<'a>,
    writer: &mut Writer,
    peers: &[&Sibling<'a>],
    home: &str,
    overlay: &Overlay,
    release_file: &RepoPath,
) -> Result<Node> {
    let (package, siblings) = (job.package()?, job.siblings);
    if let Some(found) = reusable(job, package, home) {
        writer.infer("source", found.id(), "the repository, which has it already");
        return Ok(chart_fields(
            package,
            found.kind(),
            job.model.id(&found).namespace,
            found.name(),
            home,
        ));
    }
    let source_of =
        |sibling: &Sibling<'a>| -> Option<&'a Object> { sibling.release?.source_object.as_ref() };
    let uses_repository = |sibling: &Sibling<'a>| {
        sibling
            .release?
            .chart
            .as_ref()?
            .repo
            .is_oci()
            .then(|| source_of(sibling).is_some_and(|source| source.kind() == "HelmRepository"))
    };
    let is_repository = !package.chart.repo.is_oci()
        || siblings.most(peers.iter().copied(), uses_repository) == Some(true);
    let kind = if is_repository {
        "HelmRepository"
    } else {
        "OCIRepository"
    };
    let mut alike: Vec<&Sibling> = peers
        .iter()
        .copied()
        .filter(|sibling| source_of(sibling).is_some_and(|source| source.kind() == kind))
        .collect();
    let has_same_kind = !alike.is_empty();
    if !has_same_kind {
        alike = peers
            .iter()
            .copied()
            .filter(|sibling| source_of(sibling).is_some())
            .collect();
    }
    // A source that ten releases share is still one example.
    let mut seen = foldhash::HashSet::default();
    alike.retain(|sibling| {
        seen.insert(source_of(sibling).map(|source| source.node.at)) || sibling.is_model
    });
    let paths = |sibling: &Sibling<'a>| {
        Some((
            siblings.path_of(source_of(sibling)?),
            siblings.path_of(sibling.release?.object.as_ref()?),
        ))
    };
    let most = |test: fn(&RepoPath, &RepoPath) -> bool| {
        siblings.most(alike.iter().copied(), |sibling| {
            paths(sibling).map(|(source, release)| test(&source, &release))
        })
    };

    let (path, route, namespace) = if most(|source, release| source == release) == Some(true) {
        (release_file.clone(), overlay.route.clone(), None)
    } else if let Some((example, (folder, _))) = alike
        .iter()
        .filter(|_| most(|source, release| source.parent() != release.parent()) == Some(true))
        .find_map(|sibling| {
            Some((
                source_of(sibling)?,
                paths(sibling).filter(|(source, release)| source.parent() != release.parent())?,
            ))
        })
    {
        // Sources stand together, away from their releases.
        let central = alike
            .iter()
            .filter_map(|sibling| paths(sibling))
            .filter(|(source, _)| source.parent() == folder.parent());
        let ending = |(source, _): (RepoPath, RepoPath)| {
            source
                .stem()
                .rfind('-')
                .map(|at| source.stem()[at..].to_owned())
        };
        let endings: Vec<Option<String>> = central.map(ending).collect();
        let usual = most_common(&endings).filter(|usual| {
            endings.len() > 2
                && learn::most(endings.iter().map(|ending| ending == *usual)) == Some(true)
        });
        let ending = usual.cloned().flatten().unwrap_or_default();
        let path = folder.parent().child(&format!(
            "{}{ending}.{}",
            job.request.name,
            folder.extension()
        ));
        (
            path,
            Route::Like(example.clone(), job.holes().clone()),
            example.namespace().map(|namespace| {
                (
                    namespace,
                    as_written(job.model.snapshot, example)["metadata"]
                        .get("namespace")
                        .is_some(),
                )
            }),
        )
    } else {
        let voted = siblings
            .place_own(alike.iter().copied(), |sibling| Some(paths(sibling)?.0))
            .map(|placement| placement.path);
        let voted = voted
            .filter(|path| path.parent() == overlay.folder)
            .map(|path| path.name().to_owned());
        let (theirs, ours) = if is_repository {
            ("oci", "helm")
        } else {
            ("helm", "oci")
        };
        let name = voted.map(|name| {
            if has_same_kind {
                name
            } else {
                name.replace(theirs, ours)
            }
        });
        let default = if is_repository {
            "helm-repository.yaml"
        } else {
            "oci-repository.yaml"
        };
        (
            name.map_or_else(|| overlay.path(default), |name| overlay.folder.child(&name)),
            overlay.route.clone(),
            None,
        )
    };
    let (namespace, is_written) = namespace.unwrap_or((home, !overlay.omits_namespace));
    let rendered = render(job, writer, peers, kind, is_written.then_some(namespace))?;
    writer.add(&path, &rendered, route);
    Ok(chart_fields(
        package,
        kind,
        namespace,
        &job.request.name,
        home,
    ))
}
