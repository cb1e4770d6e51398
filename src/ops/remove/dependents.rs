//! Finds what stays and needs something that leaves.

use std::collections::BTreeSet;

use super::aftermath::Aftermath;
use crate::failure::{Failure, Result};
use crate::kube::links::uses;
use crate::kube::makers::made_from;
use crate::kube::scope::CRD;
use crate::model::Model;
use crate::text::listing;

pub fn refuse(after: &Model, aftermath: &Aftermath, name: &str) -> Result<()> {
    let mut needs = BTreeSet::new();
    for applied in after
        .applied()
        .filter(|applied| applied.owner.is_controller())
    {
        let id = after.id(&applied);
        let links = uses(&applied);
        for gone in aftermath
            .all
            .iter()
            .filter(|gone| gone.owner.cluster == applied.owner.cluster)
        {
            let is_here = |given: Option<&str>| {
                gone.id.namespace.is_empty() || given.unwrap_or(id.namespace) == gone.id.namespace
            };
            let supplies = |kind: &str, name: &str| {
                (kind, name) == (gone.id.kind, gone.id.name)
                    || made_from(gone.object).contains(&(kind, name))
            };
            let is_linked = links.iter().any(|link| {
                !link.is_optional()
                    && is_here(link.beside["namespace"].str())
                    && supplies(link.kind(), link.name.text())
            });
            let mut awaited = applied.spec()["dependsOn"].items().iter();
            let is_awaited = awaited.any(|entry| {
                is_here(entry["namespace"].str()) && supplies(id.kind, entry["name"].text())
            });
            let is_its_home = gone.id.kind == "Namespace" && gone.id.name == id.namespace;
            let definition = gone.object.spec();
            let is_its_kind = gone.id.kind == CRD
                && definition["group"].text() == id.group
                && definition["names"]["kind"].text() == id.kind;
            if is_linked || is_awaited || is_its_home || is_its_kind {
                needs.insert(format!("{id} needs {}", gone.id));
            }
        }
    }
    if needs.is_empty() {
        return Ok(());
    }
    Err(Failure::refused(
        format!("others depend on {name}: {}", listing(needs)),
        "change or remove those first",
    ))
}
