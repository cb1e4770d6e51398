//! What the values of a chart that was not rendered say about its claims.

use crate::yaml::Node;

fn is_about_storage(key: &str) -> bool {
    let key = key.to_lowercase();
    key.starts_with("persist") || key == "pvc" || key == "pvcs"
}

/// Whether the section turns the claim off, takes one from elsewhere, or has it kept.
fn is_safe(section: &Node) -> bool {
    let is_other_volume = section["type"]
        .str()
        .is_some_and(|kind| !matches!(kind, "pvc" | "persistentVolumeClaim"));
    let is_guard = |text: &str| {
        text == "keep" || text.contains("Delete=false") || text.contains("Prune=false")
    };
    section["enabled"].bool() == Some(false)
        || is_other_volume
        || !section["existingClaim"].is_empty()
        || section["retain"].is_true()
        || is_guard(section["resourcePolicy"].text())
        || section["annotations"].any_scalar(is_guard)
}

fn find(values: &Node, above: &[&str]) -> Option<String> {
    let is_inside = above.iter().any(|key| is_about_storage(key));
    if values["enabled"].bool() == Some(false) || is_inside && is_safe(values) {
        return None;
    }
    let has_sections = values
        .entries()
        .iter()
        .any(|(key, inner)| inner.is_map() && !matches!(key.text(), "annotations" | "labels"));
    let is_size = |key: &str| matches!(key, "size" | "storage" | "requestStorage");
    if is_inside && (values.keys().any(is_size) || values["enabled"].is_true() && !has_sections) {
        return Some(above.join("."));
    }
    let mut entries = values.entries().iter();
    entries.find_map(|(key, inner)| find(inner, &[above, &[key.text()]].concat()))
}

/// Returns the key of the first section that asks for a claim which nothing guards.
pub fn unguarded_claim(values: &Node) -> Option<String> {
    find(values, &[])
}
