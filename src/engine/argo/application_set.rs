//! The Applications that an ApplicationSet generates from lists and from this repository's folders.

use std::collections::BTreeMap;

use super::application::FINALIZER;
use crate::engine::identity::Whose;
use crate::engine::reading::Reading;
use crate::kube::{Build, Gap, Object, Origin, envsubst, glob};
use crate::model::{Form, Reconciler, Source};
use crate::repo::RepoPath;
use crate::yaml::Node;

type Parameters = BTreeMap<String, String>;

pub fn expand(mut set: Reconciler, reading: Reading) -> Reconciler {
    let policy = &set.spec()["syncPolicy"]["applicationsSync"];
    set.prunes = !matches!(policy.text(), "create-only" | "create-update");
    set.cascades = true;
    set.namespace = set.declaration.namespace().map(str::to_owned);
    set.sources = set.spec()["generators"]
        .items()
        .iter()
        .map(|generator| generate(&set.declaration, generator, reading))
        .collect();
    set
}

fn generate(set: &Object, generator: &Node, reading: Reading) -> Source {
    let gap = |why: &str| {
        Gap::new(
            format!("Applications of ApplicationSet {}", set.name()),
            why,
        )
    };
    let mut build = Build::default();
    let patch = set.spec()["templatePatch"].text();
    let rows = if ["source", "destination", "project"]
        .iter()
        .any(|field| patch.contains(field))
    {
        Err("its templatePatch is not evaluated".to_owned())
    } else {
        parameters(generator, reading)
    };
    for row in rows.as_deref().unwrap_or_default() {
        match application(set, generator, row) {
            Some(application) => build.objects.push(application),
            None => build.gaps = vec![gap("its template uses functions that are not evaluated")],
        }
    }
    build.gaps.extend(rows.err().as_deref().map(gap));
    let patterns = |excluded| {
        let entries = generator["git"]["directories"]
            .items()
            .iter()
            .filter(|entry| entry["exclude"].is_true() == excluded);
        entries
            .map(|entry| entry["path"].text().to_owned())
            .collect::<Vec<_>>()
    };
    let include = patterns(false);
    let folder = include
        .first()
        .and_then(|pattern| fixed_part(pattern))
        .filter(|_| build.gaps.is_empty());
    Source::new(
        generator,
        folder,
        Form::Generated {
            include,
            exclude: patterns(true),
        },
        build,
    )
}

/// The folder above a pattern's first wildcard.
pub fn fixed_part(pattern: &str) -> Option<RepoPath> {
    let fixed: Vec<&str> = pattern
        .split('/')
        .take_while(|segment| !segment.contains(['*', '?', '[']))
        .collect();
    RepoPath::parse(&fixed.join("/"))
}

fn parameters(generator: &Node, reading: Reading) -> Result<Vec<Parameters>, String> {
    let Some((kind, spec)) = generator.entries().first() else {
        return Ok(Vec::new());
    };
    let is_ours = || {
        reading
            .identity
            .whose(spec["repoURL"].text(), spec["revision"].text())
            != Whose::Foreign
    };
    match kind.text() {
        _ if generator.get("selector").is_some() => {
            Err("a generator's selector is not evaluated".into())
        }
        "list" if spec.get("elementsYaml").is_none() => Ok(spec["elements"]
            .items()
            .iter()
            .map(|row| flattened("", row))
            .collect()),
        "git" if !is_ours() => Err("its folders are in another repository".into()),
        "git" => Ok(from_git(spec, reading)),
        "matrix" => {
            spec["generators"]
                .items()
                .iter()
                .try_fold(vec![Parameters::new()], |rows, inner| {
                    let columns = parameters(inner, reading)?;
                    if inner.any_scalar(envsubst::is_unresolved)
                        || rows.len() * columns.len() > crate::limits::BUILD_OBJECTS
                    {
                        return Err(
                            "its matrix is too large, or one side depends on the other".to_owned()
                        );
                    }
                    let joined = |row: &Parameters, column: &Parameters| {
                        column.clone().into_iter().chain(row.clone()).collect()
                    };
                    Ok(rows
                        .iter()
                        .flat_map(|row| columns.iter().map(|column| joined(row, column)))
                        .collect())
                })
        }
        other => Err(format!(
            "the {other} generator needs the cluster or the network"
        )),
    }
}

fn flattened(prefix: &str, node: &Node) -> Parameters {
    if !node.is_map() {
        return node
            .is_scalar()
            .then(|| (prefix.to_owned(), node.text().to_owned()))
            .into_iter()
            .collect();
    }
    let dot = if prefix.is_empty() { "" } else { "." };
    node.entries()
        .iter()
        .flat_map(|(key, value)| flattened(&format!("{prefix}{dot}{}", key.text()), value))
        .collect()
}

fn from_git(spec: &Node, reading: Reading) -> Vec<Parameters> {
    let snapshot = reading.model.snapshot;
    let matching = |field: &str, excluded: bool| -> Vec<RepoPath> {
        let entries = spec[field]
            .items()
            .iter()
            .filter(|entry| entry["exclude"].is_true() == excluded);
        let paths = entries.flat_map(|entry| {
            let pattern = entry["path"].text().trim_start_matches("./");
            let (start, matcher) = (
                fixed_part(pattern).unwrap_or_default(),
                glob(pattern, field == "directories"),
            );
            let mut found = vec![start.clone()];
            if field == "files" {
                found.extend(
                    snapshot
                        .files_under(&start)
                        .iter()
                        .map(|file| file.path.clone()),
                );
            }
            for _ in (start.segments().count()..pattern.split('/').count())
                .filter(|_| field == "directories")
            {
                found = found
                    .iter()
                    .flat_map(|folder| snapshot.children(folder))
                    .filter(|child| !child.name().starts_with('.'))
                    .cloned()
                    .collect();
            }
            found.into_iter().filter(move |path| {
                matcher
                    .as_ref()
                    .is_some_and(|matcher| matcher.is_match(path.as_str()))
            })
        });
        paths.collect()
    };
    let chosen = |field: &str| {
        let excluded: foldhash::HashSet<RepoPath> = matching(field, true).into_iter().collect();
        matching(field, false)
            .into_iter()
            .filter(move |path| !excluded.contains(path))
    };
    let mut rows: Vec<Parameters> = chosen("directories")
        .filter(|path| snapshot.is_folder(path))
        .map(|folder| path_parameters(spec, &folder))
        .collect();
    for file in chosen("files").filter_map(|path| snapshot.file_at(&path)) {
        let document = file.document();
        for row in document.one_or_many() {
            rows.push(
                flattened("", row)
                    .into_iter()
                    .chain(path_parameters(spec, &file.path.parent()))
                    .collect(),
            );
        }
    }
    rows
}

pub fn path_parameters(spec: &Node, folder: &RepoPath) -> Parameters {
    let path = spec["pathParamPrefix"]
        .str()
        .map_or("path".to_owned(), |prefix| format!("{prefix}.path"));
    let normalized = folder
        .name()
        .to_lowercase()
        .replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-");
    let named = [
        ("", folder.as_str()),
        (".path", folder.as_str()),
        (".basename", folder.name()),
        (".basenameNormalized", &normalized),
    ];
    let mut row: Parameters = named
        .iter()
        .map(|(suffix, value)| (format!("{path}{suffix}"), (*value).to_owned()))
        .collect();
    for (index, segment) in folder.segments().enumerate() {
        row.insert(format!("{path}[{index}]"), segment.to_owned());
        row.insert(
            format!("index .{path}.segments {index}"),
            segment.to_owned(),
        );
    }
    let values: Vec<_> = flattened("values", &spec["values"])
        .into_iter()
        .map(|(key, value)| (key, filled(&value, &row)))
        .collect();
    row.extend(values);
    row
}

pub fn fill_from_row(text: &str, row: &Node) -> String {
    filled(text, &flattened("", row))
}

/// Plain references, in either template dialect. Anything else stays as written.
fn filled(text: &str, row: &Parameters) -> String {
    let mut pieces = text.split("{{");
    let mut out = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let known = piece.split_once("}}").and_then(|(action, rest)| {
            Some((row.get(action.trim().trim_start_matches('.'))?, rest))
        });
        out.push_str(&known.map_or_else(
            || format!("{{{{{piece}"),
            |(value, rest)| format!("{value}{rest}"),
        ));
    }
    out
}

/// `None` when a field that decides what is applied could not be filled in.
pub fn application(set: &Object, generator: &Node, row: &Parameters) -> Option<Object> {
    let mut template = set.spec()["template"].clone();
    if let Some(own) = generator
        .entries()
        .first()
        .and_then(|(_, spec)| spec.get("template"))
    {
        template.merge(own);
    }
    let fill = &mut |scalar: &Node| {
        if scalar.text().contains("{{") {
            Node::string(filled(scalar.text(), row)).placed(scalar.at)
        } else {
            scalar.clone()
        }
    };
    let mut node = template.map_scalars(fill);
    let deciding = super::sources_of(&node["spec"])
        .iter()
        .flat_map(|source| [&source["path"], &source["repoURL"]]);
    if deciding
        .chain([&node["metadata"]["name"], &node["spec"]["destination"]])
        .any(|field| field.any_scalar(envsubst::is_unresolved))
    {
        return None;
    }
    node.set(&["apiVersion"], Node::string(set.api_version()));
    node.set(&["kind"], Node::string("Application"));
    if node["metadata"]["finalizers"].is_empty()
        && !set.spec()["syncPolicy"]["preserveResourcesOnDeletion"].is_true()
    {
        node.set(
            &["metadata", "finalizers"],
            Node::list([Node::string(FINALIZER)]),
        );
    }
    Some(Object::new(node, Origin::Generated { wants_hash: false }))
}
