//! What a Flux Kustomization applies.

use std::sync::Arc;

use super::variables::Variables;
use super::{NAMESPACE, reference};
use crate::engine::identity::{Claim, Whose};
use crate::engine::reading::{Reading, WrittenIndex};
use crate::kube::kustomize::kustomization_in;
use crate::kube::{Build, Object, Origin};
use crate::model::{ClusterId, Form, Model, Reconciler, Source};
use crate::repo::RepoPath;
use crate::yaml::Node;

/// The address and revision of a git source. One that is not in the repository is known by its name.
fn address(name: &str, repository: Option<&Object>) -> (String, String) {
    let spec = repository.map(Object::spec).cloned().unwrap_or_default();
    let revision = ["commit", "name", "semver", "tag", "branch"]
        .iter()
        .find_map(|key| spec["ref"][*key].str());
    (
        spec["url"].str().unwrap_or(name).to_owned(),
        revision.unwrap_or_default().to_owned(),
    )
}

pub fn claim(kustomization: &Object, written: &WrittenIndex) -> Option<Claim> {
    let (kind, namespace, name) = reference(&kustomization.spec()["sourceRef"], kustomization);
    let candidates = written.candidates(kind, namespace, name);
    let (url, revision) = address(name, candidates.first().copied());
    (kind == "GitRepository").then(|| Claim {
        url,
        revision,
        path: RepoPath::parse(kustomization.spec()["path"].text()),
    })
}

fn whose(name: &str, repository: Option<&Object>, reading: Reading) -> Whose {
    let (url, revision) = address(name, repository);
    // Bootstrap gives this name to the repository that it starts from.
    if name == NAMESPACE {
        Whose::Ours
    } else {
        reading.identity.whose(&url, &revision)
    }
}

pub fn expand(mut reconciler: Reconciler, reading: Reading) -> Reconciler {
    let declaration = reconciler.declaration.clone();
    let spec = declaration.spec();
    reconciler.prunes = spec["prune"].is_true();
    reconciler.cascades = match spec["deletionPolicy"].text() {
        // Flux lets go of a suspended Kustomization without deleting anything.
        _ if spec["suspend"].is_true() => false,
        "Delete" | "WaitForTermination" => true,
        "Orphan" => false,
        _ => reconciler.prunes,
    };
    if let Some(name) = ["secretRef", "configMapRef"]
        .iter()
        .find_map(|key| spec["kubeConfig"][*key]["name"].str())
    {
        reconciler.cluster = ClusterId(
            format!(
                "{} via {}/{name}",
                reconciler.home.0,
                declaration.id().namespace
            )
            .into(),
        );
    }
    let mut source = read_source(&declaration, &reconciler.home, reading);
    let variables = Variables::of(&declaration, |kind, namespace, name| {
        reading.find(&reconciler.home, kind, namespace, name)
    });
    if let Some(variables) = variables
        && source.build.objects.iter().any(Variables::applies_to)
    {
        for object in Arc::make_mut(&mut source.build)
            .objects
            .iter_mut()
            .filter(|object| Variables::applies_to(object))
        {
            reconciler.before_substitution.push(object.clone());
            object.node = variables.substitute(&object.node);
        }
    }
    reconciler.sources.push(source);
    reconciler
}

fn read_source(kustomization: &Object, home: &ClusterId, reading: Reading) -> Source {
    let spec = kustomization.spec();
    let (kind, namespace, name) = reference(&spec["sourceRef"], kustomization);
    let unknown = |why: &str| {
        Box::new(Build::unknown(
            format!("the content of Kustomization {}", kustomization.name()),
            why,
        ))
    };
    let repository = reading
        .find(home, "GitRepository", namespace, name)
        .or_else(|| {
            reading
                .written
                .candidates(kind, namespace, name)
                .first()
                .copied()
        });
    let folder = match kind {
        "GitRepository" => {
            let included = repository
                .iter()
                .flat_map(|repository| repository.spec()["include"].items());
            let mut targets = included.filter_map(|include| {
                RepoPath::parse(
                    include["toPath"]
                        .str()
                        .or(include["repository"]["name"].str())?,
                )
            });
            let path = RepoPath::parse(spec["path"].text()).unwrap_or_default();
            if targets.any(|target| path.is_within(&target)) {
                Err(unknown("it is included from another repository"))
            } else {
                reading.folder(
                    whose(name, repository, reading),
                    &spec["path"],
                    kustomization,
                )
            }
        }
        "ExternalArtifact" => artifact_folder(name, spec["path"].text(), reading)
            .ok_or_else(|| unknown("it is in an ExternalArtifact")),
        _ => Err(unknown(&format!("it comes from {kind} {name}"))),
    };
    let folder = match folder {
        Ok(folder) => folder,
        Err(build) => return Source::external(spec, *build),
    };
    let mut extra = Node::from_entries(
        ["namePrefix", "nameSuffix", "components", "patches"]
            .iter()
            .filter_map(|key| spec.entry(key))
            .cloned(),
    );
    if spec["ignoreMissingComponents"].is_true() {
        crate::engine::keep_existing_components(&mut extra, &folder, reading.model.snapshot);
    }
    let metadata = &spec["commonMetadata"];
    let labels = metadata
        .get("labels")
        .map(|pairs| Node::list([Node::map([("pairs", pairs.clone())])]));
    for (key, value) in [
        ("namespace", spec.get("targetNamespace")),
        ("commonAnnotations", metadata.get("annotations")),
        ("labels", labels.as_ref()),
    ] {
        value
            .into_iter()
            .for_each(|value| extra.set(&[key], value.clone()));
    }
    let ignore = repository.map_or("", |repository| repository.spec()["ignore"].text());
    let build = reading.builder.scan(&folder, ignore, &extra);
    let form = if kustomization_in(reading.model.snapshot, &folder).is_some() {
        Form::Kustomize
    } else {
        Form::Scan
    };
    let at_other_revision =
        kind == "GitRepository" && whose(name, repository, reading) == Whose::OtherRevision;
    Source {
        at_other_revision,
        ..Source::new(spec, Some(folder), form, build)
    }
}

/// Follows an ArtifactGenerator that only shifts whole folders of this repository by one offset.
fn artifact_folder(artifact: &str, path: &str, reading: Reading) -> Option<RepoPath> {
    let mut found: Option<RepoPath> = None;
    for generator in reading
        .model
        .written("ArtifactGenerator")
        .iter()
        .map(Object::spec)
    {
        let is_ours = |alias: &str| {
            let named = generator["sources"]
                .items()
                .iter()
                .find(|source| source["alias"].text() == alias);
            named.is_some_and(|source| {
                source["kind"].text() == "GitRepository"
                    && whose(
                        source["name"].text(),
                        reading
                            .written
                            .only("GitRepository", "", source["name"].text()),
                        reading,
                    ) == Whose::Ours
            })
        };
        for copies in generator["artifacts"]
            .items()
            .iter()
            .filter(|item| item["name"].text() == artifact)
            .map(|item| item["copy"].items())
        {
            let offset = |copy: &Node| {
                let (alias, from) = copy["from"]
                    .text()
                    .strip_prefix('@')?
                    .strip_suffix("/**")?
                    .split_once('/')?;
                let to = RepoPath::parse(copy["to"].text().strip_prefix("@artifact")?)?;
                let base = RepoPath::parse(from.strip_suffix(to.as_str())?)?;
                (is_ours(alias) && copy["exclude"].is_empty()).then_some((base, to))
            };
            let offsets: Vec<(RepoPath, RepoPath)> =
                copies.iter().map(offset).collect::<Option<_>>()?;
            let (base, _) = offsets
                .first()
                .filter(|first| offsets.iter().all(|other| other.0 == first.0))?;
            let inside = RepoPath::parse(path)?;
            if offsets.iter().any(|(_, to)| inside.is_within(to)) {
                let folder = base.child(inside.as_str());
                if found
                    .replace(folder.clone())
                    .is_some_and(|earlier| earlier != folder)
                {
                    return None;
                }
            }
        }
    }
    found.filter(|folder| reading.model.snapshot.is_folder(folder))
}

/// The root that Flux's installer creates: named by a FluxInstance, or left for `flux bootstrap` to write.
pub fn implied_roots(model: &Model) -> Vec<Object> {
    let instances = model
        .written("FluxInstance")
        .iter()
        .map(|instance| &instance.spec()["sync"]);
    let in_values = model
        .written("HelmRelease")
        .iter()
        .map(|release| release.spec().dig(&["values", "instance", "sync"]));
    let named = instances
        .chain(in_values)
        .filter(|sync| sync["kind"].text() == "GitRepository")
        .map(|sync| sync["path"].clone());
    let stubs = model.snapshot.files().filter(|file| {
        file.path.name() == "gotk-sync.yaml" && file.documents().is_empty() && file.parsed().whole
    });
    let stubbed = stubs.map(|file| {
        Node::string(file.path.parent().parent().to_string())
            .placed(crate::yaml::Place::top_of(file.id))
    });
    let declared = |path: &Node| RepoPath::parse(path.text());
    let mut taken: Vec<RepoPath> = model
        .written("Kustomization")
        .iter()
        .filter(|root| root.name() == NAMESPACE)
        .filter_map(|root| declared(&root.spec()["path"]))
        .collect();
    let mut roots = Vec::new();
    for path in named.chain(stubbed).filter(|path| path.str().is_some()) {
        let Some(folder) = declared(&path)
            .filter(|folder| model.snapshot.is_folder(folder) && !taken.contains(folder))
        else {
            continue;
        };
        taken.push(folder);
        let text = "{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: flux-system, namespace: flux-system}, \
            spec: {prune: true, sourceRef: {kind: GitRepository, name: flux-system}}}";
        for mut root in Node::string(text)
            .placed(path.at)
            .embedded()
            .unwrap_or_default()
        {
            root.set(&["spec", "path"], path.clone());
            roots.push(Object::new(root, Origin::Manifest));
        }
    }
    roots
}
