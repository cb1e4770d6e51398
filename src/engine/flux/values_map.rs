//! Helm values that reach a HelmRelease through a ConfigMap, which its kustomization generates from a file.

use crate::engine::generate::{Job, Sibling, Writer, as_written};
use crate::failure::Result;
use crate::kube::kustomize::{file_source, kustomization_in};
use crate::model::Workload;
use crate::repo::RepoPath;
use crate::yaml::Node;

/// One neighbour's way from its values file to its HelmRelease.
struct Wiring<'a> {
    generator: &'a Node,
    /// The entry of the generator's `files`.
    file: &'a Node,
    reference: &'a Node,
}

fn wiring_of<'a>(job: &Job<'a>, sibling: &Sibling<'a>) -> Option<Wiring<'a>> {
    let (snapshot, object) = (job.model.snapshot, sibling.release?.object.as_ref()?);
    let kustomization = kustomization_in(snapshot, &snapshot.path_of(object.node.at).parent())?;
    let generators = kustomization.document()["configMapGenerator"].items();
    as_written(snapshot, object)["spec"]["valuesFrom"]
        .items()
        .iter()
        .find_map(|reference| {
            let generator = generators
                .iter()
                .find(|generator| generator["name"].same(&reference["name"]))?;
            let key = reference["valuesKey"].str().unwrap_or("values.yaml");
            let file = generator["files"]
                .items()
                .iter()
                .find(|entry| file_source(entry.text()).0 == key)?;
            Some(Wiring {
                generator,
                file,
                reference,
            })
        })
}

/// The values file of a workload that has one.
pub fn file_of<'a>(job: &Job<'a>, workload: &'a Workload) -> Option<RepoPath> {
    let entry = wiring_of(job, &Sibling::new(job.model, workload))?.file;
    job.model
        .snapshot
        .path_of(entry.at)
        .parent()
        .join(file_source(entry.text()).1)
}

/// Writes the values that way if most neighbours with values do, and returns the release's `valuesFrom`.
pub fn add<'a>(
    job: &Job<'a>,
    writer: &mut Writer,
    peers: &[&Sibling<'a>],
    folder: &RepoPath,
) -> Result<Option<Node>> {
    let (siblings, request) = (job.siblings, job.request);
    let among = || peers.iter().copied();
    let uses_map = |sibling: &Sibling<'a>| {
        let has_inline = !sibling.release?.object.as_ref()?.spec()["values"].is_empty();
        let is_wired = wiring_of(job, sibling).is_some();
        (has_inline || is_wired).then_some(is_wired)
    };
    if request.values.is_empty()
        || siblings.most(among(), uses_map) != Some(true)
        || job.existing.is_none() && kustomization_in(job.model.snapshot, folder).is_some()
    {
        return Ok(None);
    }
    let usual = |part: fn(Wiring<'a>) -> &'a Node| {
        siblings.usual(among(), |sibling| {
            Some(part(wiring_of(job, sibling)?).clone())
        })
    };
    let Some(file) = usual(|wiring| wiring.file) else {
        return Ok(None);
    };
    let (key, name_of_file) = file_source(file.text());
    let Some(path) = folder
        .join(name_of_file)
        .filter(|path| path.is_within(folder))
    else {
        return Ok(None);
    };
    let own_name = usual(|wiring| &wiring.generator["name"])
        .filter(|name| name.text().contains(&*request.name));
    let name = own_name.unwrap_or_else(|| Node::string(format!("{}-values", request.name)));

    let mut generator = Node::map([("name", name.clone())]);
    let has_namespace = |sibling: &Sibling<'a>| {
        Some(
            wiring_of(job, sibling)?
                .generator
                .get("namespace")
                .is_some(),
        )
    };
    if siblings.most(among(), has_namespace) == Some(true) {
        let is_own = |sibling: &Sibling<'a>| {
            Some(wiring_of(job, sibling)?.generator["namespace"].text() == sibling.holes.namespace)
        };
        let shared = usual(|wiring| &wiring.generator["namespace"])
            .filter(|_| siblings.most(among(), is_own) != Some(true));
        generator.set(
            &["namespace"],
            shared.unwrap_or_else(|| Node::string(&request.namespace)),
        );
    }
    generator.set(&["files"], Node::list([file.clone()]));
    let shared = siblings.shared(
        among(),
        |sibling| Some(wiring_of(job, sibling)?.generator),
        &[&["options"]],
    );
    if let Some(options) = shared.get("options") {
        generator.set(&["options"], options.clone());
    }
    writer.add_values_file(&path);
    writer.flush()?;
    // With a hash in its name, the reference follows only where kustomize is told about `valuesFrom`.
    let is_told = writer.copy_into_kustomization(folder, "configurations", |_| true)? || {
        let is_hashed = |sibling: &Sibling<'a>| {
            let built = sibling.release?.object.as_ref()?.spec()["valuesFrom"].items();
            let wiring = wiring_of(job, sibling)?;
            Some(
                !built
                    .iter()
                    .any(|reference| reference["name"].same(&wiring.reference["name"])),
            )
        };
        siblings.most(among(), is_hashed) == Some(true)
    };
    if !is_told {
        generator.set(&["options", "disableNameSuffixHash"], Node::literal(true));
    }
    writer
        .set_in_new_kustomization(folder, "configMapGenerator", |_, _| Node::list([generator]))?;

    let mut reference = Node::map([("kind", Node::string("ConfigMap")), ("name", name)]);
    if key != "values.yaml" {
        reference.set(&["valuesKey"], Node::string(key));
    }
    Ok(Some(Node::list([reference])))
}
