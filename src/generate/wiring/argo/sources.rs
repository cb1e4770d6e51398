//! The sources of a new Application: its chart or its folder, its values file, and its overlay.

use super::repository::{folder_source, git_source};
use crate::engine::argo::{keeps_nulls, sources_of};
use crate::failure::Result;
use crate::generate::GitUrl;
use crate::generate::copy::Ballot;
use crate::generate::examples::ObjectSource;
use crate::generate::examples::actions::is_computed;
use crate::generate::examples::words::holds;
use crate::generate::layout::{Layout, Purpose};
use crate::generate::new_context::refuse_taken_folder;
use crate::generate::nodes::{complete, fields, text};
use crate::generate::outputs::{Outputs, Registration};
use crate::generate::writing_context::WritingContext;
use crate::kube::{Object, Origin};
use crate::learn::Style;
use crate::model::request::WorkloadSource;
use crate::yaml::Node;

const CONVENTIONAL: [&[&str]; 6] = [
    &["plugin"],
    &["kustomize", "version"],
    &["directory", "recurse"],
    &["helm", "releaseName"],
    &["helm", "valueFiles"],
    &["helm", "ignoreMissingValueFiles"],
];

/// The ballot on the first source of each Application that passes the test.
fn on_source(specs: &Ballot, is_wanted: fn(&Node) -> bool) -> Ballot {
    specs.on(|spec| sources_of(spec).iter().find(|own| is_wanted(own)))
}

/// The options that most share, and the typical voter's fields that say where the source is.
fn voted(sources: &Ballot, places: &[&str]) -> Node {
    let mut options = sources.shared(&CONVENTIONAL);
    let mut source = Node::empty_map();
    for key in ["chart", "repoURL", "path", "targetRevision", "ref", "name"] {
        options.remove(&[key]);
    }
    for key in places {
        let own = if *key == "path" {
            sources
                .typical
                .as_ref()
                .and_then(|own| own.get(key))
                .cloned()
        } else {
            sources.usual(&[key])
        };
        own.into_iter().for_each(|own| source.set(&[key], own));
    }
    complete(&mut source, &options);
    source
}

fn has_null(values: &Node) -> bool {
    values
        .entries()
        .iter()
        .any(|(_, value)| value.is_null() || has_null(value))
}

/// Names the values file as the typical voter names its own, or holds the values.
fn add_values(writing: &WritingContext, layout: &Layout, specs: &Ballot, source: &mut Node) {
    let (values, build) = (&writing.blueprint.request.values, layout.plan.build);
    let has_file = layout.plan.first(Purpose::Values).is_some();
    if has_file {
        let mut theirs = specs
            .typical
            .iter()
            .flat_map(sources_of)
            .map(|own| &own["helm"]["valueFiles"]);
        theirs
            .find(|own| !own.is_empty())
            .into_iter()
            .for_each(|files| source.set(&["helm", "valueFiles"], files.clone()));
    }
    if has_file
        || values.is_empty()
        || layout.entry_of_values().is_some()
        || !matches!(
            build,
            ObjectSource::NamedChart
                | ObjectSource::SharedChart
                | ObjectSource::OwnChart
                | ObjectSource::Remote
        )
    {
        return;
    }
    // The root's apply would drop a null from `valuesObject`, but not from text.
    let loses_nulls = has_null(values.tree())
        && !keeps_nulls(
            writing.blueprint.root.reconciler,
            &Object::new(Node::NULL, Origin::Manifest),
        );
    let is_text = |own: &&crate::generate::layout::Original| {
        sources_of(own.document.spec())
            .iter()
            .any(|own| own["helm"]["values"].str().is_some())
    };
    let has_values = |own: &&crate::generate::layout::Original| {
        is_text(own)
            || sources_of(own.document.spec())
                .iter()
                .any(|own| own["helm"].get("valuesObject").is_some())
    };
    let written = layout
        .voters
        .iter()
        .filter_map(|own| own.first(Purpose::Declaration)?.original.as_ref());
    if loses_nulls
        || crate::learn::most(written.filter(has_values).map(|own| is_text(&own))) == Some(true)
    {
        let printed = Style::default().print_values(values.tree(), values.comments());
        source.set(&["helm", "values"], Node::string(printed));
    } else {
        source.set(&["helm", "valuesObject"], values.tree().clone());
    }
}

/// Completes a source in this repository. A URL that the user gave outranks the neighbours'.
fn in_this_repository(writing: &WritingContext, mut source: Node) -> Result<Node> {
    let url = source["repoURL"].text();
    let is_overruled = matches!(writing.blueprint.git_url, GitUrl::Given(_)) && !is_computed(url);
    if is_overruled || crate::url_credentials::is_in(url) {
        source.remove(&["repoURL"]);
    }
    if source.get("repoURL").is_none()
        || source.get("targetRevision").is_none() && source.entries().len() < 2
    {
        let git = git_source(writing.blueprint)?;
        let mut whole = Node::map([("repoURL", git["repoURL"].clone())]);
        whole.merge(&source);
        complete(&mut whole, &git);
        return Ok(whole);
    }
    Ok(source)
}

/// A release name that is not made of ours would collide, and a values file that only one neighbour reads is its own.
fn without_a_neighbours_own(writing: &WritingContext, specs: &Ballot, source: &mut Node) {
    let (name, sources) = (
        &*writing.blueprint.request.name,
        on_source(specs, |own| own.get("helm").is_some()),
    );
    if source["helm"]["releaseName"]
        .str()
        .is_some_and(|own| !is_computed(own))
    {
        let usual = sources.name(&["helm", "releaseName"], name, writing.blueprint.cluster);
        source.set(
            &["helm", "releaseName"],
            usual.unwrap_or_else(|| Node::string(name)),
        );
    }
    let is_for_us = |file: &&Node| {
        let readers = sources.all.iter().filter(|own| {
            own["helm"]["valueFiles"]
                .items()
                .iter()
                .any(|own| own.same(file))
        });
        !file.text().contains('/') || holds(file.text(), name) || readers.count() > 1
    };
    let files = Node::list(
        source["helm"]["valueFiles"]
            .items()
            .iter()
            .filter(is_for_us)
            .cloned(),
    );
    match files.is_empty() {
        true => source.remove(&["helm", "valueFiles"]),
        false => source.set(&["helm", "valueFiles"], files),
    }
}

fn main_source(writing: &WritingContext, layout: &Layout, specs: &Ballot) -> Result<Node> {
    let (blueprint, build) = (writing.blueprint, layout.plan.build);
    let charts = on_source(specs, |own| own.get("chart").is_some());
    let folders = on_source(specs, |own| own.get("path").is_some());
    let mut source = match (blueprint.request.source(), build) {
        (Some(WorkloadSource::Package(package)), ObjectSource::Remote) => fields([
            ("repoURL", text(package.chart.url())),
            ("targetRevision", text(package.pin.text().replace('+', "_"))),
            ("path", text(".")),
        ]),
        (Some(WorkloadSource::Package(package)), ObjectSource::NamedChart) => {
            let mut source = fields([
                ("chart", text(&package.chart.name)),
                ("repoURL", text(package.chart.repo.as_str())),
                ("targetRevision", text(package.pin.text())),
            ]);
            // A generator's element or a root chart's values may hold these, and have been given ours.
            let is_in_entry = |key: &str| {
                let mut entries = writing
                    .copier
                    .iter()
                    .flat_map(|own| own.entries(blueprint.request));
                source[key]
                    .str()
                    .is_some_and(|ours| entries.any(|own| own.any_scalar(|text| text == ours)))
            };
            let is_handed_in = |(key, value): &&(Node, Node)| {
                value.text().contains("{{")
                    || is_computed(value.text())
                        && holds(value.text(), &blueprint.request.name)
                        && is_in_entry(key.text())
            };
            let theirs = charts.typical.iter().flat_map(Node::entries);
            for (key, value) in Vec::from_iter(theirs.filter(is_handed_in)) {
                source.set(&[key.text()], value.clone());
            }
            complete(&mut source, &voted(&charts, &[]));
            source
        }
        (Some(WorkloadSource::Git(git)), ObjectSource::Remote) => fields([
            ("repoURL", text(&git.url)),
            ("path", text(git.path.to_string())),
            ("targetRevision", text(&git.revision)),
        ]),
        (Some(WorkloadSource::LocalChart(chart)), ObjectSource::SharedChart)
            if folders.typical.as_ref().is_none_or(|own| {
                own["path"].text().trim_start_matches("./") != chart.as_str()
            }) =>
        {
            folder_source(blueprint, chart)?
        }
        // The voters' paths may be those of other repositories.
        _ if folders.typical.is_none()
            || build == ObjectSource::Pods
                && layout.plan.overlay.is_none()
                && layout.plan.first(Purpose::Manifests).is_none() =>
        {
            let mut source = folder_source(blueprint, &writing.folder)?;
            let mut given = blueprint
                .request
                .source()
                .into_iter()
                .flat_map(WorkloadSource::given_files);
            if matches!(&writing.own_folder.registration, Registration::ListedIn(lists) if lists.is_empty())
                && given.any(|own| !own.path.parent().is_root())
            {
                source.set(&["directory", "recurse"], Node::literal(true));
            }
            source
        }
        _ => in_this_repository(
            writing,
            voted(&folders, &["repoURL", "path", "targetRevision"]),
        )?,
    };
    if matches!(
        build,
        ObjectSource::Pods | ObjectSource::Inflated | ObjectSource::RemoteBase
    ) {
        source.remove(&["helm"]);
    }
    // With `directory`, Argo CD would read a kustomization or a chart as a manifest.
    if build != ObjectSource::Pods
        || !matches!(&writing.own_folder.registration, Registration::ListedIn(lists) if lists.is_empty())
    {
        source.remove(&["directory"]);
    }
    without_a_neighbours_own(writing, specs, &mut source);
    if !blueprint.request.is_bundle() {
        add_values(writing, layout, specs, &mut source);
    }
    if source["helm"].is_empty() {
        source.remove(&["helm"]);
    }
    Ok(source)
}

pub fn all(
    writing: &WritingContext,
    layout: &Layout,
    specs: &Ballot,
    out: &Outputs,
) -> Result<Vec<Node>> {
    let main = main_source(writing, layout, specs)?;
    let names = main["helm"]["valueFiles"]
        .strings()
        .filter_map(|own| Some(own.strip_prefix('$')?.split_once('/')?.0.to_owned()));
    let name = names.into_iter().next();
    let is_beside = matches!(
        layout.plan.build,
        ObjectSource::NamedChart | ObjectSource::SharedChart | ObjectSource::Remote
    );
    let mut sources = vec![main];
    let mut overlay = None;
    if is_beside && out.needs.reads_folder && !writing.own_folder.is_applied_by_root {
        refuse_taken_folder(writing.blueprint, &writing.folder)?;
        overlay = Some(folder_source(writing.blueprint, &writing.folder)?);
    }
    if let Some(name) = name {
        let mut theirs = layout
            .plan
            .first(Purpose::Declaration)
            .and_then(|own| own.original.as_ref())
            .into_iter()
            .flat_map(|own| sources_of(own.document.spec()));
        let has_one_for_both =
            theirs.any(|own| own.get("ref").is_some() && own.get("path").is_some());
        let references = on_source(specs, |own| own.get("ref").is_some());
        let mut source = match overlay.take_if(|_| has_one_for_both) {
            Some(overlay) => overlay,
            None => in_this_repository(
                writing,
                fields(["repoURL", "targetRevision"].map(|key| (key, references.usual(&[key])))),
            )?,
        };
        source.set(&["ref"], Node::string(name));
        let is_first = specs.most(|spec| {
            sources_of(spec)
                .first()
                .is_some_and(|own| own.get("ref").is_some())
        });
        sources.insert(usize::from(is_first != Some(true)), source);
    }
    sources.extend(overlay);
    Ok(sources)
}
