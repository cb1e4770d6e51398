//! The layers that a chart's values come from, and where each value is written.

use super::in_root_chart;
use crate::failure::{Failure, Result};
use crate::kube::kustomize::kustomization_in;
use crate::kube::{Object, Origin};
use crate::model::{Carrier, Form, Model, Release, Values, Workload};
use crate::plan::Target;
use crate::text::listing;
use crate::yaml::{Node, Step};

pub fn keys(words: &[&str]) -> Vec<Step> {
    words.iter().map(|word| Step::Key((*word).into())).collect()
}

/// A map of values as the chart gets it, and where it is written.
pub struct Layer {
    pub values: Node,
    pub target: Target,
    pub is_inline: bool,
}

impl Layer {
    /// `values` may also be a string that holds them.
    pub fn new(mut values: Node, mut target: Target) -> Self {
        if values.str().is_some() {
            target = target.inside_string();
            let documents = values.embedded().unwrap_or_default();
            values = documents.last().cloned().unwrap_or_default();
        }
        Self {
            values,
            target,
            is_inline: false,
        }
    }
}

/// A chart's layers of values, lowest precedence first.
pub struct Stack<'a> {
    pub layers: Vec<Layer>,
    /// The object with the inline values and the way to them, for a patch.
    pub inline: Option<(&'a Object, Vec<Step>)>,
}

pub fn release_of<'a>(
    model: &'a Model,
    workload: &Workload,
    chart: Option<&str>,
) -> Result<Option<&'a Release>> {
    let all = || workload.releases.iter().map(|id| &model[*id]);
    let is_it = |release: &&Release| {
        chart.is_none_or(|name| release.chart_name == name || release.name == name)
    };
    match all().filter(is_it).collect::<Vec<_>>()[..] {
        [only] => Ok(Some(only)),
        [] if chart.is_none() => Ok(None),
        _ => {
            let names: Vec<String> = all().map(|release| release.chart_name.clone()).collect();
            let failure = Failure::unusable(
                format!("{} has the charts {}", workload.name, listing(&names)),
                "choose one with --chart NAME",
            );
            Err(failure.choose("chart", names))
        }
    }
}

/// The files from which a kustomization makes the ConfigMaps in `valuesFrom`.
fn generated_files(model: &Model, release: &Release) -> Vec<Values> {
    let Some(object) = &release.object else {
        return Vec::new();
    };
    let snapshot = model.snapshot;
    let mut lists: Vec<_> = object
        .listings()
        .filter_map(|entry| snapshot.file(entry.at.file))
        .collect();
    lists.extend(kustomization_in(
        snapshot,
        &snapshot.path_of(object.node.at).parent(),
    ));
    let mut files = Vec::new();
    for reference in release.spec["valuesFrom"]
        .items()
        .iter()
        .filter(|from| from.get("targetPath").is_none())
    {
        let key = reference["valuesKey"].str().unwrap_or("values.yaml");
        let in_list = |list: &&crate::repo::File| {
            let mut generators = list.document()["configMapGenerator"].items().iter();
            // The reference may have gained a hash.
            let generator = generators
                .rfind(|generator| reference["name"].text().contains(generator["name"].text()))?;
            let mut entries = generator["files"].strings().map(|entry| {
                entry
                    .split_once('=')
                    .unwrap_or((entry.rsplit('/').next().unwrap_or(entry), entry))
            });
            list.path
                .parent()
                .join(entries.find(|(own, _)| *own == key)?.1)
        };
        files.extend(lists.iter().find_map(in_list).map(Values::File));
    }
    files
}

/// Finds where `spec` is written. It is the object's spec, or one of its sources.
fn target_of(model: &Model, object: &Object, spec: &Node) -> Target {
    if object.origin != Origin::Rendered {
        return Target::of(model.snapshot, spec);
    }
    let written = Target::of_rendered(model.snapshot, &object.node).dig(&["spec"]);
    let mut sources = object.spec()["sources"].items().iter();
    match sources.position(|source| source.same(spec)) {
        Some(index) => written.dig(&["sources"]).follow(&[Step::Index(index)]),
        None if object.spec()["source"].same(spec) => written.dig(&["source"]),
        None => written,
    }
}

pub fn stack<'a>(
    model: &'a Model,
    workload: &'a Workload,
    chart: Option<&str>,
) -> Result<Stack<'a>> {
    let (snapshot, owner) = (model.snapshot, &model[workload.owner]);
    let local = owner
        .sources
        .iter()
        .find(|source| matches!(source.form, Form::LocalChart));
    let of_file = |path: &crate::repo::RepoPath, above: &[&str]| {
        let values = snapshot
            .file_at(path)
            .map(|file| file.document().dig(above).clone())
            .unwrap_or_default();
        Layer::new(values, Target::first_document(path).dig(above))
    };
    let (spec, carrier, files, object) = match (release_of(model, workload, chart)?, local) {
        (Some(release), _) if release.carrier == Carrier::Wrapper => {
            let own = Values::File(
                snapshot
                    .path_of(release.spec.at)
                    .parent()
                    .child("values.yaml"),
            );
            let files = std::iter::once(own).chain(local.into_iter().flat_map(local_files));
            let name = release.spec["alias"].str().unwrap_or(&release.chart_name);
            let layers = files.filter_map(|file| {
                if let Values::File(path) = file {
                    Some(of_file(&path, &[name]))
                } else {
                    None
                }
            });
            return Ok(Stack {
                layers: layers.collect(),
                inline: None,
            });
        }
        (Some(release), _) => {
            let files = [generated_files(model, release), release.values.clone()].concat();
            (
                &release.spec,
                release.carrier,
                files,
                release.object.as_ref().unwrap_or(&owner.declaration),
            )
        }
        (None, Some(source)) => (
            &source.spec,
            Carrier::Application,
            local_files(source),
            &owner.declaration,
        ),
        (None, None) => {
            return Err(Failure::unusable(
                format!("{} has no chart to give values to", workload.name),
                format!("edit its manifests, starting from {}", workload.path),
            ));
        }
    };
    let mut layers: Vec<Layer> = files
        .iter()
        .filter_map(|file| {
            if let Values::File(path) = file {
                Some(of_file(path, &[]))
            } else {
                None
            }
        })
        .collect();
    let (above, inline_keys): (&[&str], &[&str]) = match carrier {
        Carrier::Application
            if spec["helm"].get("valuesObject").is_none() && !spec["helm"]["values"].is_empty() =>
        {
            (&[], &["helm", "values"])
        }
        Carrier::Application if object.spec().get("source").is_some() => {
            (&["spec", "source"], &["helm", "valuesObject"])
        }
        Carrier::Application => (&[], &["helm", "valuesObject"]),
        Carrier::HelmCharts => (&[], &["valuesInline"]),
        _ => (&["spec"], &["values"]),
    };
    let inline = Layer {
        is_inline: true,
        ..Layer::new(
            spec.dig(inline_keys).clone(),
            target_of(model, object, spec).dig(inline_keys),
        )
    };
    if layers.is_empty() || !inline.values.is_empty() {
        layers.push(inline);
    }
    Ok(Stack {
        layers,
        inline: (!above.is_empty()).then(|| (object, keys(&[above, inline_keys].concat()))),
    })
}

pub fn local_files(source: &crate::model::Source) -> Vec<Values> {
    let entries = source.spec["helm"]["valueFiles"].strings();
    let path_of = |entry: &str| match entry.strip_prefix('$') {
        Some(rest) => crate::repo::RepoPath::parse(rest.split_once('/')?.1),
        None => source.folder.as_ref()?.join(entry),
    };
    entries.filter_map(path_of).map(Values::File).collect()
}

/// Finds a field inside a patch that a string holds. `steps` lead to it from the top of the object.
fn inside_patch(patch: &Node, steps: &[Step]) -> Option<Vec<Step>> {
    let document = patch.embedded().ok()?.pop()?;
    if !document.is_list() {
        return Some(steps.to_vec());
    }
    // A JSON patch sets the field itself, or something above it.
    let mut pointer = String::new();
    let mut found = None;
    for (depth, step) in steps.iter().enumerate() {
        pointer += &match step {
            Step::Key(key) => format!("/{}", key.replace('~', "~0").replace('/', "~1")),
            Step::Index(index) => format!("/{index}"),
        };
        let mut operations = document.items().iter();
        if let Some(index) = operations.rposition(|own| own["path"].text() == pointer) {
            let value = [Step::Index(index), Step::Key("value".into())];
            found = Some([&value, &steps[depth + 1..]].concat());
        }
    }
    found
}

impl Stack<'_> {
    /// Where a root's chart makes the inline values from an entry in its own values, that entry is
    /// the place to change them.
    pub fn with_entry(mut self, model: &Model, workload: &Workload) -> Self {
        let is_rendered = model[workload.owner].declaration.origin == Origin::Rendered;
        let Some(inline) = self
            .layers
            .last()
            .filter(|last| last.is_inline && is_rendered)
        else {
            return self;
        };
        if let Some(of_entry) = in_root_chart::layers(model, workload, inline.target.is_known()) {
            self.layers.pop();
            self.layers.extend(of_entry);
            self.inline = None;
        }
        self
    }

    /// Where the layer's value is written. A patch may have put it into the layer.
    pub fn target(&self, model: &Model, layer: &Layer, steps: &[Step]) -> Target {
        let (snapshot, own) = (model.snapshot, layer.target.follow(steps));
        let Some(node) = layer.values.follow(steps) else {
            return own;
        };
        if !layer.is_inline || snapshot.path_of(node.at) == own.path {
            return own;
        }
        let holder = Target::of(snapshot, &Node::NULL.placed(node.at));
        let written = holder.written(snapshot);
        if let Some((_, above)) = &self.inline
            && written.text().contains('\n')
            && !written.same(node)
            && let Some(inside) = inside_patch(&written, &[above, steps].concat())
        {
            return holder.inside_string().follow(&inside);
        }
        Target::of(snapshot, node)
    }

    /// The value that the chart gets.
    pub fn effective(&self, steps: &[Step]) -> Option<&Node> {
        let mut layers = self.layers.iter().rev();
        layers.find_map(|layer| layer.values.follow(steps))
    }
}
