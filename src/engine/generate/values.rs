//! Adds Helm values to a workload that exists.

use crate::failure::{Failure, Result};
use crate::model::Release;
use crate::plan::Draft;
use crate::yaml::{Address, Editor, Node, UnsafeEdit};

fn add_missing(editor: &mut Editor, address: &Address, values: &Node) -> Result<(), UnsafeEdit> {
    match editor.node(address).filter(|present| !present.is_empty()) {
        None => editor.set(address, values.clone()),
        Some(present) if present.same(values) => Ok(()),
        Some(present) if present.is_map() && values.is_map() => values
            .entries()
            .iter()
            .try_for_each(|(key, value)| add_missing(editor, &address.key(key.text()), value)),
        Some(_) => Err(UnsafeEdit(
            "it already sets one of these values, and --amend never overwrites".into(),
        )),
    }
}

fn overwrites(present: &Node, values: &Node) -> bool {
    if present.is_map() && values.is_map() {
        return values
            .entries()
            .iter()
            .any(|(key, value)| overwrites(&present[key.text()], value));
    }
    !present.is_empty() && !present.same(values)
}

/// They go into the release's last values file, or else inline under `inline_keys` of its declaration.
pub fn add_values(
    draft: &mut Draft,
    release: Option<&Release>,
    values: &Node,
    inline_keys: &[&str],
) -> Result<()> {
    const BY_HAND: &str = "set the values there yourself";
    if values.is_empty() {
        return Ok(());
    }
    let release = release.ok_or_else(|| {
        Failure::unusable(
            "this workload has no chart to give values to",
            "leave out --values and --set",
        )
    })?;
    if overwrites(release.spec.dig(inline_keys), values) && !inline_keys.is_empty() {
        return Err(Failure::refused(
            "one of these values is set already, perhaps by a patch, and --amend never overwrites",
            BY_HAND,
        ));
    }
    // A wrapper chart passes values on under its dependency's name.
    if release.spec.get("repository").is_some() {
        let path = draft
            .snapshot
            .path_of(release.spec.at)
            .parent()
            .child("values.yaml");
        let address = Address::first_document()
            .key(release.spec["alias"].str().unwrap_or(&release.chart_name));
        return draft.edit(&path, BY_HAND, |editor| {
            add_missing(editor, &address, values)
        });
    }
    let has_inline = !release.spec.dig(inline_keys).is_empty();
    let file = release.values_file();
    match file.filter(|_| !has_inline) {
        Some(path) => draft.edit(path, BY_HAND, |editor| {
            add_missing(editor, &Address::first_document(), values)
        }),
        None if inline_keys.is_empty() || release.spec["helm"].get("values").is_some() => {
            Err(Failure::refused(
                "this workload keeps its values in a form that cannot be edited safely",
                BY_HAND,
            ))
        }
        None => draft.edit_at(&release.spec, BY_HAND, |editor, address| {
            add_missing(
                editor,
                &inline_keys
                    .iter()
                    .fold(address.clone(), |address, key| address.key(key)),
                values,
            )
        }),
    }
}
