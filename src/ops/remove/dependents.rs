//! Finds what stays and needs something that leaves.

use std::collections::BTreeSet;

use super::aftermath::{Aftermath, Gone};
use crate::engine::engine_declaring;
use crate::failure::{Failure, Result};
use crate::kube::links::{Use, customary_uses, uses};
use crate::kube::makers::made_from;
use crate::kube::scope::{CRD, is_built_in_group};
use crate::model::{Applied, ClusterId, Model};
use crate::text::listing;
use crate::yaml::Node;

impl Gone<'_> {
    /// Whether a reference from the namespace `home` means this object, or what is made from it.
    fn answers(&self, home: &str, reference: &Node, kind: &str, name: &str) -> bool {
        let namespace = reference["namespace"].str().unwrap_or(home);
        let is_it = (kind, name) == (self.id.kind, self.id.name)
            || made_from(self.object).contains(&(kind, name));
        is_it && (self.id.namespace.is_empty() || namespace == self.id.namespace)
    }

    fn is_needed_in(&self, home: &str, links: &[Use]) -> bool {
        let is_linked = |link: &Use| {
            !link.is_optional() && self.answers(home, link.beside, link.kind(), link.name.text())
        };
        self.id.kind == "Namespace" && self.id.name == home || links.iter().any(is_linked)
    }
}

fn leaving<'a>(
    aftermath: &'a Aftermath,
    cluster: &'a ClusterId,
) -> impl Iterator<Item = &'a Gone<'a>> {
    aftermath
        .all
        .iter()
        .filter(move |gone| gone.owner.cluster == *cluster)
}

fn add_needs_of_object(
    after: &Model,
    applied: &Applied,
    aftermath: &Aftermath,
    needs: &mut BTreeSet<String>,
) {
    let id = after.id(applied);
    let mut links = uses(applied);
    if !is_built_in_group(id.group)
        && engine_declaring(applied).is_none()
        && id.kind != "HelmRelease"
    {
        links.extend(customary_uses(applied.spec()));
    }
    for gone in leaving(aftermath, &applied.owner.cluster) {
        let mut awaited = applied.spec()["dependsOn"].items().iter();
        let is_awaited =
            awaited.any(|entry| gone.answers(id.namespace, entry, id.kind, entry["name"].text()));
        let definition = gone.object.spec();
        let is_its_kind = gone.id.kind == CRD
            && definition["group"].text() == id.group
            && definition["names"]["kind"].text() == id.kind;
        if is_awaited || is_its_kind || gone.is_needed_in(id.namespace, &links) {
            needs.insert(format!("{id} needs {}", gone.id));
        }
    }
}

/// A published chart or another repository has objects that git does not show. They live in the
/// workload's namespace, and its values name what they need.
fn add_needs_of_unseen(after: &Model, aftermath: &Aftermath, needs: &mut BTreeSet<String>) {
    let mut add = |name: &str, cluster: &ClusterId, home: Option<&str>, values: &Node| {
        let links = customary_uses(values);
        for gone in leaving(aftermath, cluster) {
            if gone.is_needed_in(home.unwrap_or_default(), &links) {
                needs.insert(format!("{name} needs {}", gone.id));
            }
        }
    };
    for release in &after.releases {
        let values = release.merged_values(after.snapshot);
        let name = format!("the release {}", release.name);
        add(
            &name,
            &after[release.owner].cluster,
            release.namespace.as_deref(),
            &values,
        );
    }
    for owner in after
        .reconcilers
        .iter()
        .filter(|owner| owner.is_controller() && !owner.is_whole())
    {
        add(
            &owner.to_string(),
            &owner.cluster,
            owner.namespace.as_deref(),
            &Node::NULL,
        );
    }
}

pub fn refuse(after: &Model, aftermath: &Aftermath, name: &str) -> Result<()> {
    let mut needs = BTreeSet::new();
    for applied in after
        .applied()
        .filter(|applied| applied.owner.is_controller())
    {
        add_needs_of_object(after, &applied, aftermath, &mut needs);
    }
    add_needs_of_unseen(after, aftermath, &mut needs);
    if needs.is_empty() {
        return Ok(());
    }
    Err(Failure::refused(
        format!("others depend on {name}: {}", listing(needs)),
        "change or remove those first",
    ))
}
