//! `--depends-on`.

use crate::failure::{Failure, Result};
use crate::generate::Blueprint;
use crate::generate::nodes::{fields, filled, text, text_if};
use crate::model::{ClusterId, EngineKind, Model};
use crate::yaml::Node;

/// The namespace and name of each Kustomization or HelmRelease on the cluster.
pub fn available<'a>(model: &'a Model, cluster: &ClusterId, kind: &str) -> Vec<(&'a str, &'a str)> {
    let ids: Vec<_> = if kind == "Kustomization" {
        let own = model.reconcilers.iter().filter(|other| {
            other.engine == EngineKind::Flux && other.is_controller() && other.home == *cluster
        });
        own.map(|other| other.declaration.id()).collect()
    } else {
        let own = model
            .releases
            .iter()
            .filter(|release| model[release.owner].cluster == *cluster);
        own.filter_map(|release| release.object.as_ref())
            .map(|object| object.id())
            .collect()
    };
    ids.into_iter().map(|id| (id.namespace, id.name)).collect()
}

fn matching<'a>(blueprint: &Blueprint<'a>, kind: &str, wanted: &str) -> Vec<(&'a str, &'a str)> {
    let mut all = available(blueprint.model, &blueprint.root.reconciler.cluster, kind);
    all.retain(|found| {
        wanted
            .split_once('/')
            .map_or(found.1 == wanted, |qualified| *found == qualified)
    });
    all
}

pub fn names_kustomization(blueprint: &Blueprint, wanted: &str) -> bool {
    !matching(blueprint, "Kustomization", wanted).is_empty()
}

pub fn names_release(blueprint: &Blueprint, wanted: &str) -> bool {
    !matching(blueprint, "HelmRelease", wanted).is_empty()
}

/// The `dependsOn` of an object of that kind in the namespace `home`.
pub fn resolve(blueprint: &Blueprint, kind: &str, home: &str) -> Result<Option<Node>> {
    let entry = |wanted: &String| {
        let found = matching(blueprint, kind, wanted);
        match found
            .iter()
            .find(|(namespace, _)| *namespace == home || found.len() == 1)
        {
            Some((namespace, name)) => Ok(fields([
                ("name", text(name)),
                (
                    "namespace",
                    text_if(*namespace != home && !namespace.is_empty(), namespace),
                ),
            ])),
            None if found.is_empty() => {
                let all = available(blueprint.model, &blueprint.root.reconciler.cluster, kind);
                let names = || all.iter().map(|(_, name)| *name);
                let help = crate::text::suggest(
                    wanted,
                    names(),
                    &format!("choose from {}", crate::text::listing(names())),
                );
                Err(Failure::refused(
                    format!(
                        "--depends-on: this cluster has no {kind} `{wanted}`, so the workload would wait for ever"
                    ),
                    help,
                ))
            }
            None => Err(Failure::unusable(
                format!("--depends-on: several namespaces have a {kind} `{wanted}`"),
                "write NAMESPACE/NAME",
            )),
        }
    };
    Ok(filled(&Node::list(
        blueprint
            .request
            .depends_on
            .iter()
            .map(entry)
            .collect::<Result<Vec<_>>>()?,
    )))
}
