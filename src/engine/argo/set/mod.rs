//! The Applications that an ApplicationSet generates.
//!
//! A generator that needs a cluster or a plugin gives one row of unknown parameters. The template is
//! then still one Application, whose literal parts are checked.

mod dialect;
mod generators;
mod git;
mod template;

use self::dialect::TemplateSyntax;
use self::generators::{Generators, Row};
use super::choices::Choice;
use super::spec::sources_of;
use crate::engine::identity::{AskedPath, Whose};
use crate::engine::reading::Reading;
use crate::kube::{Build, Gap, HiddenChildren, Input, Object, envsubst};
use crate::model::{Doubt, Form, Reconciler, Source};
use crate::repo::RepoPath;
use crate::yaml::Node;

pub fn expand(mut set: Reconciler, reading: Reading) -> Reconciler {
    let policy = &set.spec()["syncPolicy"]["applicationsSync"];
    set.prunes = !matches!(policy.text(), "create-only" | "create-update");
    set.cascades = true;
    set.namespace = set.declaration.namespace().map(str::to_owned);
    set.sources = sources(&set.declaration, reading);
    set
}

/// Returns one source for each generator, or for each tree of folders that a git generator covers.
pub fn sources(set: &Object, reading: Reading) -> Vec<Source> {
    let generators = set.spec()["generators"]
        .items()
        .iter()
        .flat_map(git::split_by_tree);
    generators
        .map(|generator| generate(set, &generator, reading))
        .collect()
}

fn generate(set: &Object, generator: &Node, reading: Reading) -> Source {
    let dialect = TemplateSyntax::of(set);
    let mut generators = Generators::new(&dialect, reading);
    let mut build = Build::default();
    let rows = generators.rows(generator).unwrap_or_else(|problem| {
        build.problems.push(*problem);
        Vec::new()
    });
    build.files = generators.files_read;
    let mut is_patch_unknown = false;
    for row in &rows {
        match template::application(set, generator, row, &dialect) {
            Ok(made) => {
                is_patch_unknown |= made.is_patch_unknown;
                // With one fixed destination, a named cluster's Application would stand beside the general one.
                let is_second = made.application.made_for_cluster().is_some()
                    && !goes_anywhere(&made.application);
                if is_second || is_for_another_root(set, &made.application, reading) {
                    continue;
                }
                for application in for_each_cluster(made.application, row, reading) {
                    let is_in_list = |name: &str| {
                        rows.iter().any(|other| {
                            !std::ptr::eq(other, row)
                                && other.inputs.contains(&Input::Cluster(name.into()))
                        })
                    };
                    if !row.names_a_cluster()
                        && application.made_for_cluster().is_some_and(is_in_list)
                    {
                        continue;
                    }
                    let made = template::Made {
                        application,
                        ..made
                    };
                    note_unknowns(set, row, &made, &mut build);
                    build.objects.push(made.application);
                }
            }
            Err(problem) => build.problems.push(*problem),
        }
    }
    build.gaps.dedup();
    let include = git::folder_patterns(&generator["git"], false);
    let exclude = git::folder_patterns(&generator["git"], true);
    let mut folder = None;
    if rows.iter().all(Row::is_complete) {
        folder = git::tree_of(&include);
    }
    let doubt = if is_patch_unknown {
        Some(Doubt::rewriting(format!(
            "the templatePatch of ApplicationSet {} could not be evaluated",
            set.name()
        )))
    } else {
        let names_clusters = build
            .objects
            .iter()
            .any(|own| own.made_for_cluster().is_some());
        names_clusters.then(|| {
            Doubt::guess(format!(
                "only Argo CD knows which clusters ApplicationSet {} takes. If one that is named here is gone, add its file or folder to `exclude` in the config",
                set.name()
            ))
        })
    };
    if let Some(group) = group_of_clusters(set, generator) {
        let unnamed = build
            .objects
            .iter_mut()
            .filter(|own| own.made_for_cluster().is_none());
        unnamed.for_each(|own| own.inputs.push(Input::Cluster(group.clone())));
    }
    Source {
        doubt,
        ..Source::new(
            generator,
            folder,
            Form::Generated(crate::kube::FolderFilter::new(&include, &exclude)),
            build,
        )
    }
}

/// Where a set has several generators of clusters, each takes other clusters. Names those of this
/// one by the labels that it asks for, or else by the values that it gives them.
fn group_of_clusters(set: &Object, generator: &Node) -> Option<String> {
    let (spec, all) = (generator.get("clusters")?, set.spec()["generators"].items());
    let words = |map: &Node| {
        let texts = Vec::from_iter(map.entries().iter().filter_map(|(_, value)| value.str()));
        (!texts.is_empty()).then(|| texts.join("-"))
    };
    let name = words(&spec["selector"]["matchLabels"]).or_else(|| words(&spec["values"]));
    name.filter(|name| {
        !envsubst::is_unresolved(name)
            && all
                .iter()
                .filter(|own| own.get("clusters").is_some())
                .count()
                > 1
    })
}

fn goes_anywhere(application: &Object) -> bool {
    let destination = &application.spec()["destination"];
    ["server", "name"]
        .iter()
        .any(|key| envsubst::is_unresolved(destination[*key].text()))
}

/// Several roots may patch one set, whose list names the clusters of them all. A cluster with no
/// folder under this root's path is then another root's.
fn is_for_another_root(set: &Object, application: &Object, reading: Reading) -> bool {
    let lacks_folder = |source: &Node| {
        let folder = source["path"].str().and_then(RepoPath::parse);
        reading.whose(source) == Whose::Ours
            && folder.is_some_and(|folder| !reading.model.snapshot.exists(&folder))
    };
    application.made_for_cluster().is_some()
        && set.patches().next().is_some()
        && sources_of(application.spec()).iter().any(lacks_folder)
}

/// Where a parameter of the cluster chooses the folder or a values file, each one that it could
/// choose stands for a cluster.
fn for_each_cluster(application: Object, row: &Row, reading: Reading) -> Vec<Object> {
    let spec = application.spec();
    let is_open = row
        .unknown
        .as_ref()
        .is_some_and(|unknown| unknown.is_list_of_clusters)
        && application.made_for_cluster().is_none()
        && goes_anywhere(&application)
        && sources_of(spec)
            .iter()
            .any(|source| reading.whose(source) == Whose::Ours);
    let Some(choice) = is_open.then(|| Choice::of(spec, reading)).flatten() else {
        return vec![application];
    };
    // The config's roots for that folder say which clusters there really are.
    let is_settled = |source: &Node| {
        reading.config.roots.iter().any(|root| {
            RepoPath::parse(source["path"].text()).as_ref() == Some(&root.folder)
                && !root.values.is_empty()
        })
    };
    if sources_of(spec).iter().any(is_settled) {
        return Vec::new();
    }
    let with_value = |value: &String| {
        let mut chosen = application.clone();
        chosen.node =
            application
                .node
                .map_scalars(&mut |scalar| match scalar.text().contains("{{") {
                    true => Node::string(choice.fill(scalar.text(), value)).placed(scalar.at),
                    false => scalar.clone(),
                });
        chosen.inputs.push(Input::Cluster(value.clone()));
        chosen
    };
    let others = choice.is_optional.then(|| application.clone());
    choice.values.iter().map(with_value).chain(others).collect()
}

fn note_unknowns(set: &Object, row: &Row, made: &template::Made, build: &mut Build) {
    let why = match &row.unknown {
        Some(unknown) => &unknown.why,
        None if made.is_patch_unknown => "its templatePatch could not be evaluated",
        None if !made.is_complete => "its template uses functions that are not evaluated",
        None => return,
    };
    build.gaps.push(Gap::new(
        format!("Applications of ApplicationSet {}", set.name()),
        why,
    ));
    let is_content_unknown = sources_of(made.application.spec()).iter().any(|source| {
        ["repoURL", "path", "chart"]
            .iter()
            .any(|key| envsubst::is_unresolved(source[*key].text()))
    });
    if is_content_unknown
        || row
            .unknown
            .as_ref()
            .is_some_and(|unknown| !unknown.is_list_of_clusters && !unknown.is_list_of_previews)
    {
        build.hidden_children = Some(HiddenChildren {
            why: why.to_owned(),
            help: "only the literal parts of the template are checked. Declare the folders that it reads as a `[[root]]`, or waive this with the reason".into(),
            is_fixable: false,
        });
    }
}

/// Returns the Application that a git generator would make of a folder that does not exist yet.
pub fn application_for_folder(set: &Object, generator: &Node, folder: &RepoPath) -> Option<Object> {
    let dialect = TemplateSyntax::of(set);
    let row = git::folder_row(&generator["git"], folder, &dialect).ok()?;
    let made = template::application(set, generator, &row, &dialect).ok()?;
    let spec = made.application.spec();
    let is_placed = !spec["destination"].any_scalar(envsubst::is_unresolved)
        && sources_of(spec)
            .iter()
            .all(|source| !envsubst::is_unresolved(source["path"].text()));
    is_placed.then_some(made.application)
}

/// Returns the paths that the git generators in `holder` ask of their repositories.
pub fn asked_paths(holder: &Node) -> Vec<AskedPath> {
    let mut found = Vec::new();
    for generator in holder["generators"].items() {
        found.extend(asked_paths(&generator["matrix"]));
        found.extend(asked_paths(&generator["merge"]));
        let git = &generator["git"];
        for entry in git["directories"]
            .items()
            .iter()
            .chain(git["files"].items())
        {
            if !entry["exclude"].is_true() {
                found.push(AskedPath {
                    url: git["repoURL"].text().into(),
                    revision: git["revision"].text().into(),
                    path: git::fixed_part(entry["path"].text()),
                    is_bootstrap: false,
                });
            }
        }
    }
    found
}
