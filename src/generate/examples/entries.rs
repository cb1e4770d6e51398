//! The lines that stand for one workload in a shared file: an item, or a key.

use super::links::{DocumentId, Links};
use super::words::in_camel_case;
use crate::kube::Origin;
use crate::kube::sops::is_encrypted;
use crate::model::Form;
use crate::yaml::{Node, Step};

/// Charts keep the Helm values of an entry under one of these.
pub const KEYS_OF_VALUES: [&str; 4] = ["values", "valuesObject", "helmValues", "valuesInline"];

pub struct DocumentEntry<'n> {
    /// The way to the list or the map that holds it.
    pub holder: Vec<Step>,
    pub is_key: bool,
    pub content: &'n Node,
}

/// A part of a document in which workloads may have entries.
pub struct EntryList {
    pub document: DocumentId,
    pub keys: &'static [&'static str],
}

fn is_about(item: &Node, name: &str) -> bool {
    let names_it = |value: &Node| {
        let text = value.text().trim_end_matches(['/', '*']);
        text.rsplit('/').next() == Some(name)
    };
    let mut fields = item
        .entries()
        .iter()
        .filter(|(key, _)| !key.text().to_lowercase().ends_with("namespace"));
    names_it(item) || fields.any(|(_, value)| names_it(value))
}

/// The outermost items or keys that name the workload.
pub fn search<'n>(node: &'n Node, steps: &[Step], name: &str) -> Vec<DocumentEntry<'n>> {
    let entry = |is_key, content| DocumentEntry {
        holder: steps.to_vec(),
        is_key,
        content,
    };
    let mut items = Vec::from_iter(
        node.items()
            .iter()
            .filter(|item| item["name"].text() == name),
    );
    if items.is_empty() {
        items.extend(node.items().iter().filter(|item| is_about(item, name)));
    }
    if !items.is_empty() {
        return items.into_iter().map(|item| entry(false, item)).collect();
    }
    let spellings = [name.to_owned(), in_camel_case(name), name.replace('-', "_")];
    if let Some(content) = spellings.iter().find_map(|own| node.get(own)) {
        return vec![entry(true, content)];
    }
    let keys = node
        .entries()
        .iter()
        .filter(|(key, _)| !KEYS_OF_VALUES.contains(&key.text()));
    let keys = keys.map(|(key, value)| (Step::Key(key.text().into()), value));
    // An item with a name of its own is another workload's entry.
    let items = node
        .items()
        .iter()
        .enumerate()
        .filter(|(_, item)| item.get("name").is_none());
    let inner = keys.chain(items.map(|(index, item)| (Step::Index(index), item)));
    let inner = inner.filter(|(_, value)| !value.is_scalar());
    inner
        .flat_map(|(step, value)| search(value, &[steps, &[step]].concat(), name))
        .collect()
}

/// The generators of sets and of artifacts, the values of charts that declare workloads, and lists of parameters.
pub fn registries(links: &Links) -> Vec<EntryList> {
    let (model, mut found) = (links.model, Vec::new());
    let mut whole = Vec::new();
    for (document, own) in links.all() {
        let keys: &[&str] = match own.kind() {
            "ApplicationSet" => &["spec", "generators"],
            "ArtifactGenerator" => &["spec", "artifacts"],
            "ResourceSet" => &["spec", "inputs"],
            _ => continue,
        };
        found.push(EntryList { document, keys });
    }
    let beside = links
        .root_charts
        .iter()
        .flat_map(|own| model.snapshot.children(own));
    whole.extend(beside.filter(|own| own.name().contains("values")).cloned());
    for (_, list) in links.all().filter(|own| own.1.is_kustomization()) {
        let charts = list.node["helmCharts"].items().iter();
        for chart in charts.filter(|chart| {
            links
                .root_charts
                .iter()
                .any(|own| own.name() == chart["name"].text())
        }) {
            let files = chart["valuesFile"]
                .str()
                .into_iter()
                .chain(chart["additionalValuesFiles"].strings());
            whole.extend(files.filter_map(|own| list.path.parent().join(own)));
        }
    }
    for reconciler in &model.reconcilers {
        let is_made =
            |id: &crate::model::ReconcilerId| model[*id].declaration.origin == Origin::Rendered;
        if reconciler.children.iter().any(is_made) {
            let charts = reconciler
                .sources
                .iter()
                .filter(|own| matches!(own.form, Form::LocalChart));
            let releases = model
                .releases_of(reconciler.id)
                .iter()
                .map(|id| &model[*id].values);
            for layer in charts
                .map(|own| &own.values)
                .chain(releases)
                .flat_map(|own| &own.layers)
            {
                match (layer.file(), links.at(layer.values.at)) {
                    (Some(path), _) => whole.push(path.clone()),
                    (None, Some(document)) => found.push(EntryList {
                        document,
                        keys: &["spec"],
                    }),
                    _ => {}
                }
            }
        }
        let parameters = reconciler.declaration.files_of_parameters();
        let lists = parameters
            .filter_map(|id| model.snapshot.file(id))
            .filter(|file| file.document().is_list());
        whole.extend(lists.map(|file| file.path.clone()));
        let elements = reconciler
            .declaration
            .elements()
            .filter_map(|place| links.at(place));
        whole.extend(
            elements
                .filter(|id| links[*id].kind().is_empty())
                .map(|id| links[id].path.clone()),
        );
    }
    let documents = whole
        .iter()
        .filter_map(|path| links.in_file(path).first().copied())
        // What an encrypted file says about a workload is that workload's own secrets.
        .filter(|id| !is_encrypted(&links[*id].node));
    found.extend(documents.map(|document| EntryList {
        document,
        keys: &[],
    }));
    found.sort_by_key(|own| own.document);
    found.dedup_by_key(|own| own.document);
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::yaml::{FileId, parse, spelled};

    #[test]
    fn an_entry_is_a_key_or_an_item_that_names_the_workload() {
        let text = "on: {shop: true}\napps:\n- {name: wiki, needs: [shop]}\nsets: [{path: stacks/shop}, {namespace: shop}]\n";
        let documents = parse(text, FileId::NONE).documents;
        let found = search(&documents[0], &[], "shop");
        let holders = Vec::from_iter(found.iter().map(|own| (spelled(&own.holder), own.is_key)));
        assert_eq!(holders, [("on".into(), true), ("sets".into(), false)]);
    }
}
