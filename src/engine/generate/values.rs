//! Adds Helm values to a workload that exists.

use crate::failure::{Failure, Result};
use crate::model::{HelmValues, Release, Values};
use crate::plan::Draft;
use crate::repo::RepoPath;
use crate::yaml::{Address, Editor, Node, UnsafeEdit};

/// The part of `values` that `present` lacks. The error is the path of a key that has another value already.
fn missing(present: &Node, values: &Node) -> Result<Option<Node>, Vec<String>> {
    if present.same(values) {
        return Ok(None);
    }
    if present.is_empty() {
        return Ok(Some(values.clone()));
    }
    if !(present.is_map() && values.is_map()) {
        return Err(Vec::new());
    }
    let positions = present.positions();
    let mut entries = Vec::new();
    for (key, value) in values.entries() {
        let Some(position) = positions.get(key.text()) else {
            entries.push((key.clone(), value.clone()));
            continue;
        };
        let lacking = missing(&present.entries()[*position].1, value)
            .map_err(|below| [vec![key.text().to_owned()], below].concat())?;
        // This key is not written again, so its comments must move on to one that is.
        entries.extend(lacking.map(|value| (Node::string(key.text()), value)));
    }
    Ok((!entries.is_empty()).then(|| Node::from_entries(entries)))
}

fn add_missing(
    editor: &mut Editor,
    address: &Address,
    values: &HelmValues,
) -> Result<(), UnsafeEdit> {
    let present = editor.node(address).cloned().unwrap_or_default();
    match missing(&present, values.tree()) {
        Ok(Some(additions)) => editor.merge(address, &additions, values.comments()),
        Ok(None) => Ok(()),
        Err(path) => Err(UnsafeEdit(format!(
            "it already sets {}, and --amend never overwrites",
            path.join(".")
        ))),
    }
}

/// They go into the release's last values file or the file that its ConfigMap is `generated_from`,
/// or else inline under `inline_keys` of its declaration.
pub fn add_values(
    draft: &mut Draft,
    release: Option<&Release>,
    values: &HelmValues,
    inline_keys: &[&str],
    generated_from: Option<&RepoPath>,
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
    let (layers, _) = Values::read(&release.values, draft.snapshot);
    if let Err(path) = missing(&Values::merged(&layers), values.tree()) {
        return Err(Failure::refused(
            format!(
                "{} is set already, and --amend never overwrites",
                path.join(".")
            ),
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
    let file = release.values_file().or(generated_from);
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
