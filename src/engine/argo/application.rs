//! What an Application applies.

use super::{IN_CLUSTER, sources_of};
use crate::engine::identity::Whose;
use crate::engine::reading::Reading;
use crate::kube::kustomize::kustomization_in;
use crate::kube::{Build, DirectoryFilter, Fault, Gap, Object, Origin, Problem, envsubst, glob};
use crate::model::{ClusterId, Form, Model, Reconciler, Source};
use crate::repo::{Entry, RepoPath};
use crate::yaml::Node;

pub const FINALIZER: &str = "resources-finalizer.argocd.argoproj.io";

pub fn expand(mut application: Reconciler, reading: Reading) -> Reconciler {
    let declaration = application.declaration.clone();
    let spec = declaration.spec();
    let automated = &spec["syncPolicy"]["automated"];
    application.prunes = automated["prune"].is_true() && automated["enabled"].bool() != Some(false);
    application.cascades = declaration.metadata()["finalizers"]
        .strings()
        .any(|name| name.starts_with(FINALIZER));
    application.namespace = spec["destination"]["namespace"].str().map(str::to_owned);
    let (server, name) = destination(&spec["destination"], reading.model);
    if let Some(address) = server.or(name).filter(|_| server != Some(IN_CLUSTER)) {
        application.cluster = ClusterId(address.into());
    }
    application.sources = sources_of(spec)
        .iter()
        .map(|source| read_source(source, &declaration, reading))
        .collect();
    application
}

/// The destination's server and name, each filled in from the other where the repository says how.
pub fn destination<'a>(
    destination: &'a Node,
    model: &'a Model,
) -> (Option<&'a str>, Option<&'a str>) {
    let (server, name) = (
        destination["server"]
            .str()
            .map(|url| url.trim_end_matches('/')),
        destination["name"].str(),
    );
    let declared = model
        .cluster_names
        .iter()
        .map(|(server, name)| (server.as_str(), name.as_str()));
    let mut known = declared.chain([(IN_CLUSTER, "in-cluster")]);
    known
        .find(|known| Some(known.0) == server || Some(known.1) == name)
        .map_or((server, name), |(server, name)| (Some(server), Some(name)))
}

pub fn whose(source: &Node, reading: Reading) -> Whose {
    reading
        .identity
        .whose(source["repoURL"].text(), source["targetRevision"].text())
}

fn read_source(spec: &Node, application: &Object, reading: Reading) -> Source {
    let mut source = if spec["repoURL"].text().starts_with("oci://") && spec["chart"].is_empty() {
        let what = format!("the content of {}", spec["repoURL"].text());
        Source::external(spec, Build::unknown(what, "it is an OCI artifact"))
    } else if spec["path"].is_empty() || spec["chart"].str().is_some() {
        Source::external(spec, Build::default())
    } else {
        match reading.folder(whose(spec, reading), &spec["path"], application) {
            Ok(folder) => read_folder(spec, folder, reading),
            Err(build) => Source::external(spec, *build),
        }
    };
    check_value_files(&mut source, application, reading);
    source
}

fn read_folder(spec: &Node, folder: RepoPath, reading: Reading) -> Source {
    let snapshot = reading.model.snapshot;
    let forced = ["directory", "helm", "kustomize"]
        .into_iter()
        .find(|block| spec[*block].is_map());
    let has_kustomization = kustomization_in(snapshot, &folder).is_some();
    let has_chart = || snapshot.exists(&folder.child("Chart.yaml"));
    let rewritten = spec.get("plugin").is_some();
    let (form, build) = match forced {
        Some("kustomize") | None if has_kustomization => {
            let fields = [
                "namespace",
                "namePrefix",
                "nameSuffix",
                "components",
                "patches",
                "commonLabels",
                "commonAnnotations",
            ];
            let mut extra = Node::from_entries(
                fields
                    .iter()
                    .filter_map(|field| spec["kustomize"].entry(field))
                    .cloned(),
            );
            if spec["kustomize"]["ignoreMissingComponents"].is_true() {
                crate::engine::keep_existing_components(&mut extra, &folder, snapshot);
            }
            (
                Form::Kustomize,
                reading.builder.kustomize_with(&folder, &extra),
            )
        }
        Some("helm") | None if has_chart() => {
            (Form::LocalChart, local_chart(&folder, reading).into())
        }
        Some(block @ ("kustomize" | "helm")) => {
            let lacking = if block == "helm" {
                "Chart.yaml"
            } else {
                "kustomization"
            };
            let message =
                format!("the source has `{block}` options, but {folder} has no {lacking}");
            let problem = Problem::new(
                Fault::Missing,
                spec.key_place(block),
                message,
                "add that file, or remove the options",
            );
            (Form::External, Build::broken(problem).into())
        }
        _ if rewritten => (
            Form::External,
            Build::unknown(folder.as_str(), "an Argo CD plugin renders it").into(),
        ),
        _ => {
            let pattern = |key| {
                spec["directory"][key]
                    .str()
                    .and_then(|pattern| glob(pattern, false))
            };
            let filter = DirectoryFilter {
                recurse: spec["directory"]["recurse"].is_true(),
                include: pattern("include"),
                exclude: pattern("exclude"),
            };
            let build = reading.builder.directory(&folder, &filter);
            (Form::Directory(filter), build.into())
        }
    };
    let at_other_revision = whose(spec, reading) == Whose::OtherRevision;
    Source {
        rewritten,
        at_other_revision,
        ..Source::new(spec, Some(folder), form, build)
    }
}

/// Templates that hold no template action are manifests as they stand.
fn local_chart(folder: &RepoPath, reading: Reading) -> Build {
    let snapshot = reading.model.snapshot;
    let mut build = Build::default();
    if let Some(manifest) = snapshot.file_at(&folder.child("Chart.yaml")) {
        build.files.push(manifest.id);
        build
            .problems
            .extend(manifest.parsed().error.as_ref().map(Problem::from));
    }
    for file in snapshot
        .files_under(&folder.child("templates"))
        .into_iter()
        .filter(|file| file.path.is_yaml())
    {
        if file.text().contains("{{") {
            build.gaps = vec![Gap::new(
                format!("the templates of the chart in {folder}"),
                "local charts are not rendered",
            )];
        } else {
            let manifests = file
                .documents()
                .iter()
                .filter(|document| document["kind"].str().is_some());
            build
                .objects
                .extend(manifests.map(|manifest| Object::new(manifest.clone(), Origin::Manifest)));
            build
                .problems
                .extend(file.parsed().error.as_ref().map(Problem::from));
            build.files.push(file.id);
        }
    }
    build
}

/// Where an entry of `valueFiles` leads.
pub enum ValueFile {
    Here(RepoPath),
    /// Inside the chart, in another repository, or given by a pattern.
    Elsewhere,
    NoSuchRef,
}

pub fn value_file(
    entry: &str,
    source: &Source,
    application: &Object,
    reading: Reading,
) -> ValueFile {
    let is_literal = !entry.contains("://")
        && !entry.contains(['*', '?'])
        && !envsubst::is_unresolved(entry)
        && !entry.contains("$ARGOCD_");
    let path = match entry
        .strip_prefix('$')
        .and_then(|rest| rest.split_once('/'))
    {
        _ if !is_literal => None,
        Some((name, path)) => match sources_of(application.spec())
            .iter()
            .find(|other| other["ref"].text() == name)
        {
            Some(referenced) => {
                RepoPath::parse(path).filter(|_| whose(referenced, reading) == Whose::Ours)
            }
            None => return ValueFile::NoSuchRef,
        },
        None if entry.starts_with('/') => {
            source.folder.as_ref().and_then(|_| RepoPath::parse(entry))
        }
        None => source.folder.as_ref().and_then(|folder| folder.join(entry)),
    };
    path.map_or(ValueFile::Elsewhere, ValueFile::Here)
}

fn check_value_files(source: &mut Source, application: &Object, reading: Reading) {
    let snapshot = reading.model.snapshot;
    let helm = source.spec["helm"].clone();
    for entry in helm["valueFiles"].items() {
        let leads = value_file(entry.text(), source, application, reading);
        let build = std::sync::Arc::make_mut(&mut source.build);
        match leads {
            ValueFile::Here(path) => match snapshot.entry(&path) {
                Entry::File(file) => {
                    build.files.push(file.id);
                    build
                        .problems
                        .extend(file.parsed().error.as_ref().map(Problem::from));
                }
                Entry::Elsewhere(_) => {}
                _ if helm["ignoreMissingValueFiles"].is_true() => {}
                _ => build
                    .problems
                    .push(Problem::missing(snapshot, entry.at, entry.text(), &path)),
            },
            ValueFile::NoSuchRef => {
                let message = format!(
                    "no source of this Application has the `ref` that {} starts with",
                    entry.text()
                );
                build.report(
                    Fault::Missing,
                    entry.at,
                    message,
                    "add a source for this repository with that `ref`",
                );
            }
            ValueFile::Elsewhere => {}
        }
    }
}
