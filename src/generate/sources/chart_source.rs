//! The chart's source: one that exists, or a new one where the neighbours keep theirs.

use super::source_name;
use crate::failure::Result;
use crate::generate::copy::{Ballot, Copier};
use crate::generate::layout::{Purpose, Slot};
use crate::generate::neighbour_objects::NeighbourObjects;
use crate::generate::nodes::{fields, picked, text, text_if};
use crate::generate::outputs::{FileTarget, Outputs, RemoteFolder};
use crate::generate::wiring::flux::kustomization::own_namespace;
use crate::generate::writing_context::WritingContext;
use crate::model::request::{Package, Request, WorkloadSource};
use crate::model::{Applied, ChartRepo, ClusterName, Model};
use crate::template::Rendered;
use crate::yaml::Node;

/// What refers to the source, in a HelmRelease in `holder_namespace`.
fn chart_fields(
    package: &Package,
    kind: &str,
    namespace: &str,
    name: &str,
    holder_namespace: &str,
) -> Node {
    let link = fields([
        ("kind", text(kind)),
        ("name", text(name)),
        (
            "namespace",
            text_if(namespace != holder_namespace, namespace),
        ),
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

/// A source that the cluster has for the request. An OCIRepository holds the pin, so one that
/// belongs to a single release stays its own.
pub fn reusable<'a>(
    model: &'a Model,
    cluster: &ClusterName,
    request: &Request,
    holder_namespace: &str,
) -> Option<Applied<'a>> {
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
        match (source.kind(), request.source()) {
            ("HelmRepository", Some(WorkloadSource::Package(package))) => {
                ChartRepo::from_manifest(url) == package.chart.repo
            }
            ("OCIRepository", Some(WorkloadSource::Package(package))) => {
                url == package.chart.url()
                    && source.spec()["ref"]["tag"].text() == package.pin.text().replace('+', "_")
                    && users(source) != 1
            }
            ("GitRepository", Some(WorkloadSource::Git(git))) => {
                let plain = crate::engine::address;
                users(source) > 0
                    && plain(url) == plain(&git.url)
                    && source.spec()["ref"].any_scalar(|own| own == git.revision)
            }
            _ => false,
        }
    };
    let is_workloads_source = |source: &Applied| {
        source.name() == &*request.name
            && model
                .workloads
                .iter()
                .any(|own| model.is_named(own, &request.name))
    };
    let candidates = model.applied().filter(|source| {
        serves(source)
            && model.cluster_name(&source.owner.cluster) == cluster
            && source.owner.existence != crate::model::Existence::ByHand
            && !is_workloads_source(source)
    });
    candidates.min_by_key(|source| source.namespace() != Some(holder_namespace))
}

pub fn is_on_cluster(model: &Model, cluster: &ClusterName, request: &Request) -> bool {
    reusable(model, cluster, request, &request.namespace).is_some()
}

/// The voters' name for the file may say which kind is in it, as `ocirepository.yaml` does. Ours then says ours.
fn named_after_kind(file: &str, kinds: [&str; 2]) -> String {
    let [theirs, ours] = kinds.map(|kind| kind.trim_end_matches("Repository").to_lowercase());
    ["repo", "-repo"]
        .iter()
        .fold(file.to_owned(), |file, word| {
            file.replace(&format!("{theirs}{word}"), &format!("{ours}{word}"))
        })
}

/// The vote on the new source, its target, its namespace, and whether that is written. It stands
/// where the layout has it, or else beside the release.
pub fn place(
    writing: &WritingContext,
    copier: &Copier,
    kind: &str,
    holder_namespace: &str,
) -> (Ballot, FileTarget, String, bool) {
    let (blueprint, plan) = (writing.blueprint, &copier.layout.plan);
    let usual_name = format!(
        "{}-repository.yaml",
        kind.trim_end_matches("Repository").to_lowercase()
    );
    let beside = writing.own_folder.file_target(&usual_name);
    let Some(slot) = plan.first(Purpose::Source) else {
        let slot = Slot {
            path: beside.path.clone(),
            purpose: Purpose::Source,
            joins: false,
            clusters: Vec::new(),
            original: None,
        };
        return (
            copier.ballot(&slot, kind),
            beside,
            holder_namespace.to_owned(),
            !writing.own_folder.omits_namespace,
        );
    };
    let (ballot, theirs) = (copier.ballot(slot, kind), copier.typical(slot));
    let is_beside = slot.path.parent() == writing.own_folder.folder;
    let mut file_target = writing.file_target_of(slot);
    if let Some(theirs) = theirs.filter(|_| !slot.joins) {
        let name = named_after_kind(slot.path.name(), [theirs.document.kind(), kind]);
        file_target.path = slot.path.parent().child(&name);
    }
    let written = theirs.and_then(|own| own.content["metadata"]["namespace"].str());
    let built = blueprint
        .model
        .applied()
        .find(|own| theirs.is_some_and(|theirs| theirs.content.at == own.node.at));
    let namespace = built
        .map(|own| blueprint.model.id(&own).namespace)
        .or(written)
        .filter(|own| {
            theirs.is_none_or(|theirs| {
                theirs.renaming.namespace.old != *own
                    || !is_beside && file_target.path.parent() == theirs.document.path.parent()
            })
        });
    // In a shared folder, each source may still stand in its own workload's namespace.
    let is_per_workload = ballot.all.len() > 1
        && namespace == written
        && ballot.shared(&[])["metadata"]["namespace"].text() == holder_namespace;
    let namespace = namespace.filter(|_| !is_per_workload);
    (
        ballot,
        file_target,
        namespace.unwrap_or(holder_namespace).to_owned(),
        written.is_some() || is_beside && !writing.supplies_namespace,
    )
}

fn render(
    writing: &WritingContext,
    package: &Package,
    ballot: &Ballot,
    (kind, name): (&str, &str),
    namespace: Option<&str>,
) -> Result<Rendered> {
    let source = Node::map([
        ("kind", Node::string(kind)),
        ("name", Node::string(name)),
        ("namespace", namespace.and_then(text).unwrap_or_default()),
        (
            "interval",
            ballot
                .usual(&["spec", "interval"])
                .unwrap_or_else(|| Node::string("1h")),
        ),
    ]);
    let mut learned = picked(
        &ballot.shared(&[]),
        &[
            &["metadata", "labels"],
            &["metadata", "annotations"],
            &["spec", "timeout"],
        ],
    );
    // Credentials and signatures belong to a registry, so they are learned only from the same host.
    let (blueprint, host) = (writing.blueprint, package.chart.repo.host());
    let access = [
        "secretRef",
        "certSecretRef",
        "provider",
        "serviceAccountName",
    ]
    .map(|key| ["spec", key]);
    let access = access.each_ref().map(|keys| &keys[..]);
    let same_host = NeighbourObjects::used_by_neighbours(blueprint, |neighbour| {
        let release = neighbour.release?;
        let source = release
            .source_object
            .as_ref()
            .filter(|own| own.kind() == kind);
        source.filter(|_| {
            release
                .chart
                .as_ref()
                .is_some_and(|own| own.repo.host() == host)
        })
    });
    let nearby = same_host.of_chosen().shared(|own| own.written.clone());
    learned.merge(&picked(&nearby, &access));
    writing.render("source.yaml", &Node::map([("source", source)]), &learned)
}

/// Returns the HelmRelease's `chart` or `chartRef`.
pub fn add(
    writing: &WritingContext,
    copier: &Copier,
    package: &Package,
    holder_namespace: &str,
    out: &mut Outputs,
) -> Result<Node> {
    let (blueprint, plan) = (writing.blueprint, &copier.layout.plan);
    let found = reusable(
        blueprint.model,
        blueprint.cluster,
        blueprint.request,
        holder_namespace,
    );
    if let Some(found) = found.filter(|_| plan.first(Purpose::Source).is_none()) {
        out.infer("source", found.id(), "the repository, which has it already");
        let path = blueprint.neighbours.path_of(found.object);
        let comes_with_us = copier
            .components
            .chosen()
            .any(|own| path.is_within(&own.folder));
        let namespace = if comes_with_us {
            holder_namespace
        } else {
            blueprint.model.id(&found).namespace
        };
        return Ok(chart_fields(
            package,
            found.kind(),
            namespace,
            found.name(),
            holder_namespace,
        ));
    }
    let from_registries = blueprint.neighbours.with_charts().filter(|own| {
        own.release
            .and_then(|own| own.chart.as_ref())
            .is_some_and(|own| own.repo.is_oci())
    });
    let uses_repository = blueprint.neighbours.most(from_registries, |own| {
        Some(own.release?.source_object.as_ref()?.kind() == "HelmRepository")
    });
    let kind = if !package.chart.repo.is_oci() || uses_repository == Some(true) {
        "HelmRepository"
    } else {
        "OCIRepository"
    };
    let (ballot, file_target, namespace, is_written) =
        place(writing, copier, kind, holder_namespace);
    let name = source_name::of_request(blueprint.model, blueprint.cluster, blueprint.request).whole;
    out.manifests(
        file_target,
        render(
            writing,
            package,
            &ballot,
            (kind, &name),
            is_written.then_some(&namespace),
        )?,
    );
    Ok(chart_fields(
        package,
        kind,
        &namespace,
        &name,
        holder_namespace,
    ))
}

/// The OCIRepository stands in the Kustomization's own file, since the bundle brings everything else.
pub fn add_for_bundle(
    writing: &WritingContext,
    copier: &Copier,
    slot: &Slot,
    package: &Package,
    out: &mut Outputs,
) -> Result<()> {
    const KIND: &str = "OCIRepository";
    let (holder_namespace, is_written) =
        own_namespace(writing.blueprint, &copier.ballot(slot, "Kustomization"));
    let (ballot, ..) = place(writing, copier, KIND, &holder_namespace);
    out.manifests(
        writing.file_target_of(slot),
        render(
            writing,
            package,
            &ballot,
            (KIND, &writing.blueprint.request.name),
            is_written.then_some(&holder_namespace),
        )?,
    );
    out.needs.remote = Some(RemoteFolder {
        source_ref: fields([
            ("kind", text(KIND)),
            ("name", text(&writing.blueprint.request.name)),
        ]),
        path: "./".into(),
    });
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::named_after_kind;

    #[test]
    fn a_file_that_is_named_after_its_kind_gets_ours() {
        for (theirs, kind, ours) in [
            ("ocirepository.yaml", "OCIRepository", "helmrepository.yaml"),
            (
                "shop-git-repository.yaml",
                "GitRepository",
                "shop-helm-repository.yaml",
            ),
            ("gitea-source.yaml", "GitRepository", "gitea-source.yaml"),
        ] {
            assert_eq!(named_after_kind(theirs, [kind, "HelmRepository"]), ours);
        }
    }
}
