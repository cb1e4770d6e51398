//! The Helm values that a source of an Application is given.

use super::application::whose;
use super::sources_of;
use crate::engine::identity::Whose;
use crate::engine::reading::Reading;
use crate::kube::chart::without_parameters;
use crate::kube::{Fault, Object, Origin, Problem, envsubst};
use crate::model::{HelmValues, Source, Values};
use crate::repo::{Entry, RepoPath};
use crate::yaml::Node;

/// Says where an entry of `valueFiles` leads.
enum ValueFile {
    Here(RepoPath),
    /// The file is inside a remote chart or in another repository, or a pattern gives it.
    Elsewhere,
    NoSuchRef,
    /// The entry is a pattern in this repository that matches no file.
    NoMatch,
}

/// Resolves an entry of `valueFiles`. `folder` is the source's own, if it has one in this
/// repository.
fn value_file(
    entry: &str,
    folder: Option<&RepoPath>,
    application: &Object,
    reading: Reading,
) -> ValueFile {
    // The helm-secrets plugin decrypts a file that is named this way. The key's file may come before `?`.
    let entry = match entry.split_once("://") {
        Some((scheme, rest)) if scheme.starts_with("secrets") => {
            rest.rsplit('?').next().unwrap_or(rest)
        }
        Some(_) => return ValueFile::Elsewhere,
        None => entry,
    };
    if envsubst::is_unresolved(entry) || entry.contains("$ARGOCD_") {
        return ValueFile::Elsewhere;
    }
    let path = match entry
        .strip_prefix('$')
        .and_then(|rest| rest.split_once('/'))
    {
        Some((name, path)) => {
            let Some(referenced) = sources_of(application.spec())
                .iter()
                .find(|other| other["ref"].text() == name)
            else {
                return ValueFile::NoSuchRef;
            };
            if whose(referenced, reading) != Whose::Ours {
                return ValueFile::Elsewhere;
            }
            RepoPath::parse(path)
        }
        None if entry.starts_with('/') => folder.and_then(|_| RepoPath::parse(entry)),
        None => folder.and_then(|folder| folder.join(entry)),
    };
    match path {
        Some(path) if entry.contains(['*', '?']) => {
            let pattern = crate::kube::glob(path.as_str(), true);
            let mut files = reading.model.snapshot.files();
            let is_empty = pattern
                .is_some_and(|pattern| !files.any(|file| pattern.is_match(file.path.as_str())));
            if is_empty {
                ValueFile::NoMatch
            } else {
                ValueFile::Elsewhere
            }
        }
        path => path.map_or(ValueFile::Elsewhere, ValueFile::Here),
    }
}

/// Returns the layers of values that a source is given. The lowest precedence comes first.
pub fn layers(
    source: &Node,
    folder: Option<&RepoPath>,
    application: &Object,
    reading: Reading,
) -> Vec<Values> {
    let helm = &source["helm"];
    let mut layers = Vec::new();
    for entry in helm["valueFiles"].strings() {
        match value_file(entry, folder, application, reading) {
            ValueFile::Here(path)
                if helm["ignoreMissingValueFiles"].is_true()
                    && !reading.model.snapshot.exists(&path) => {}
            ValueFile::Here(path) => layers.push(Values::File(path)),
            _ if entry == "values.yaml" => {}
            _ => layers.push(Values::Unknown),
        }
    }
    let has_unknown_parameters = application.origin == Origin::Templated { is_complete: false };
    let inline = |values: &Node| {
        Values::Inline(if has_unknown_parameters {
            without_parameters(values)
        } else {
            values.clone()
        })
    };
    match (helm.get("valuesObject"), helm["values"].embedded()) {
        (Some(values), _) => layers.push(inline(values)),
        (None, Ok(documents))
            if !(has_unknown_parameters && helm["values"].text().contains("{{")) =>
        {
            layers.extend(documents.iter().map(inline));
        }
        (None, _) => layers.push(Values::Unknown),
    }
    layers.push(parameters(helm).map_or(Values::Unknown, |values| inline(&values)));
    layers
}

fn parameters(helm: &Node) -> Option<Node> {
    if !helm["fileParameters"].is_empty() {
        return None;
    }
    let mut values = HelmValues::default();
    for parameter in helm["parameters"].items() {
        let (name, value) = (parameter["name"].text(), parameter["value"].text());
        if value.contains("$ARGOCD_") {
            return None;
        }
        if parameter["forceString"].is_true() {
            values.set_string(name, value).ok()?;
        } else {
            values.set(name, value).ok()?;
        }
    }
    Some(values.tree().clone())
}

/// Records the source's values files, and what is wrong with them.
pub fn check_files(source: &mut Source, application: &Object, reading: Reading) {
    let snapshot = reading.model.snapshot;
    let helm = source.spec["helm"].clone();
    for entry in helm["valueFiles"].items() {
        let leads = value_file(entry.text(), source.folder.as_ref(), application, reading);
        let build = std::sync::Arc::make_mut(&mut source.build);
        match leads {
            ValueFile::Here(path) => match snapshot.entry(&path) {
                Entry::File(file) => build.read_leniently(file),
                Entry::Elsewhere(_) => {}
                _ if helm["ignoreMissingValueFiles"].is_true() || source.at_other_revision => {}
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
            ValueFile::NoMatch
                if !helm["ignoreMissingValueFiles"].is_true() && !source.at_other_revision =>
            {
                let message = format!("the pattern {} matches no file", entry.text());
                build.report(
                    Fault::Missing,
                    entry.at,
                    message,
                    "correct it, or set `ignoreMissingValueFiles`",
                );
            }
            ValueFile::Elsewhere | ValueFile::NoMatch => {}
        }
    }
}
