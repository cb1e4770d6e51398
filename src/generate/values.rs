//! Changes one Helm value of a workload, in the place where it takes effect.

use super::one_cluster;
use crate::failure::{Failure, Result};
use crate::kube::Object;
use crate::kube::kustomize::kustomization_in;
use crate::model::{Carrier, Form, HelmValues, Model, Release, Values, Workload, steps};
use crate::plan::{Edit, Op, Target};
use crate::text::listing;
use crate::yaml::{Node, Step};

const BY_HAND: &str = "change the value there yourself";

#[derive(Clone)]
pub struct ValueChange {
    pub key: String,
    steps: Vec<Step>,
    /// `None` takes the key out.
    value: Option<Node>,
}

fn keys(words: &[&str]) -> Vec<Step> {
    words.iter().map(|word| Step::Key((*word).into())).collect()
}

impl ValueChange {
    pub fn unset(key: &str) -> Result<Self> {
        Ok(Self {
            key: key.into(),
            steps: steps(key)?,
            value: None,
        })
    }

    /// Parses `KEY=VALUE`. The value is typed as Helm's `--set` or `--set-string` types it.
    pub fn parse(pair: &str, is_string: bool) -> Result<Self> {
        let malformed = || {
            Failure::unusable(
                "a value is not given as KEY=VALUE",
                "write it like image.tag=1.2.3",
            )
        };
        let (key, text) = pair.split_once('=').ok_or_else(malformed)?;
        let mut values = HelmValues::default();
        if is_string {
            values.set_string(key, text)?
        } else {
            values.set(key, text)?
        }
        let change = Self::unset(key)?;
        Ok(Self {
            value: values.tree().follow(&change.steps).cloned(),
            ..change
        })
    }

    /// A wrapper chart's file has the dependency's name above all values. A key that was copied
    /// from there, with that name, is taken without it.
    pub fn without_wrapper(
        mut self,
        model: &Model,
        workload: &Workload,
        chart: Option<&str>,
    ) -> Self {
        let Ok(Some(release)) = release_of(model, workload, chart) else {
            return self;
        };
        let name = release.spec["alias"].str().unwrap_or(&release.chart_name);
        let (layers, _) = Values::read(&release.values, model.snapshot);
        // Some charts, such as Gitea's, have a key of their own name.
        if release.carrier == Carrier::Wrapper
            && layers.iter().all(|layer| layer.get(name).is_none())
            && let Some(rest) = self.key.strip_prefix(&format!("{name}."))
        {
            self.key = rest.to_owned();
            self.steps.remove(0);
        }
        self
    }

    /// Makes one change for each scalar or list in the tree.
    pub fn each_of(tree: &Node, above: &[&str]) -> Vec<Self> {
        if tree.is_map() {
            let entries = tree.entries().iter();
            return entries
                .flat_map(|(key, value)| Self::each_of(value, &[above, &[key.text()]].concat()))
                .collect();
        }
        let change = || Self {
            key: above.join("."),
            steps: keys(above),
            value: Some(tree.clone()),
        };
        (!above.is_empty()).then(change).into_iter().collect()
    }
}

/// A map of values as the chart gets it, and where it is written.
struct Layer {
    values: Node,
    target: Target,
    is_inline: bool,
}

/// A chart's layers of values, lowest precedence first.
struct Stack<'a> {
    layers: Vec<Layer>,
    /// The object with the inline values and the way to them, for a patch.
    inline: Option<(&'a Object, Vec<Step>)>,
}

fn release_of<'a>(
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

fn stack<'a>(model: &'a Model, workload: &'a Workload, chart: Option<&str>) -> Result<Stack<'a>> {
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
        Layer {
            values,
            target: Target::first_document(path).dig(above),
            is_inline: false,
        }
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
    let (mut values, mut target) = (
        spec.dig(inline_keys).clone(),
        Target::of(snapshot, spec).dig(inline_keys),
    );
    if values.str().is_some() {
        target = target.inside_string();
        values = values
            .embedded()
            .ok()
            .and_then(|mut documents| documents.pop())
            .unwrap_or_default();
    }
    if layers.is_empty() || !values.is_empty() {
        layers.push(Layer {
            values,
            target,
            is_inline: true,
        });
    }
    Ok(Stack {
        layers,
        inline: (!above.is_empty()).then(|| (object, keys(&[above, inline_keys].concat()))),
    })
}

fn local_files(source: &crate::model::Source) -> Vec<Values> {
    let entries = source.spec["helm"]["valueFiles"].strings();
    let path_of = |entry: &str| match entry.strip_prefix('$') {
        Some(rest) => crate::repo::RepoPath::parse(rest.split_once('/')?.1),
        None => source.folder.as_ref()?.join(entry),
    };
    entries.filter_map(path_of).map(Values::File).collect()
}

impl Layer {
    /// A patch may have put the value here, and then it is written in that patch.
    fn place_of(&self, model: &Model, steps: &[Step]) -> Target {
        let own = self.target.follow(steps);
        match self.values.follow(steps) {
            Some(node) if self.is_inline && model.snapshot.path_of(node.at) != own.path => {
                Target::of(model.snapshot, node)
            }
            _ => own,
        }
    }
}

fn effective<'a>(stack: &'a Stack, steps: &[Step]) -> Option<&'a Node> {
    stack
        .layers
        .iter()
        .rev()
        .find_map(|layer| layer.values.follow(steps))
}

pub fn holds(
    model: &Model,
    workload: &Workload,
    chart: Option<&str>,
    change: &ValueChange,
) -> Result<bool> {
    let stack = stack(model, workload, chart)?;
    Ok(match (&change.value, effective(&stack, &change.steps)) {
        // Flux may have put a variable's value in its place.
        (Some(wanted), Some(found)) => wanted.same(found) || wanted.text().contains("${"),
        (Some(wanted), None) => wanted.is_null(),
        (None, found) => found.is_none(),
    })
}

/// Returns the edits that make one change to a workload's values. With `is_for_one_cluster`, no
/// file changes that another cluster reads.
pub fn edits(
    model: &Model,
    workload: &Workload,
    chart: Option<&str>,
    change: &ValueChange,
    is_for_one_cluster: bool,
) -> Result<Vec<Edit>> {
    let stack = stack(model, workload, chart)?;
    let sources = crate::engine::argo::sources_of(model[workload.owner].spec());
    let mut parameters = sources
        .iter()
        .flat_map(|source| source["helm"]["parameters"].items());
    if parameters.any(|parameter| parameter["name"].text() == change.key) {
        let message = format!(
            "{} would not take effect: `helm.parameters` overrides it",
            change.key
        );
        return Err(Failure::refused(
            message,
            format!("change it there, in {}", workload.path),
        ));
    }
    let is_allowed = |target: &Target| {
        !is_for_one_cluster || !one_cluster::is_shared(model, workload, &target.path)
    };
    let patch = |value: Node| {
        let Some((object, above)) = &stack.inline else {
            return Err(Failure::refused(
                format!(
                    "the values of {} are shared between clusters",
                    workload.name
                ),
                "give this cluster a values file of its own, or leave out --root",
            ));
        };
        let steps = [&above[..], &change.steps].concat();
        one_cluster::patch(model, workload, object, &steps, value)
    };
    let has = |layer: &&Layer, depth: usize| layer.values.follow(&change.steps[..depth]).is_some();
    let depth = change.steps.len();
    let Some(value) = &change.value else {
        let mut edits = Vec::new();
        for layer in stack.layers.iter().filter(|layer| has(layer, depth)) {
            // A map that held nothing else goes too.
            let is_alone = |above: &usize| {
                layer
                    .values
                    .follow(&change.steps[..*above])
                    .is_some_and(|map| map.entries().len() == 1)
            };
            let top = (1..depth)
                .rev()
                .take_while(is_alone)
                .last()
                .unwrap_or(depth);
            let target = layer.place_of(model, &change.steps[..top]);
            if is_allowed(&target) {
                edits.push(target.edit(Op::Remove, BY_HAND));
            } else if layer.is_inline {
                // A null in a patch takes the key out of the base.
                edits.extend(patch(Node::literal("null"))?);
            }
        }
        return Ok(edits);
    };
    if effective(&stack, &change.steps).is_some_and(|found| found.same(value)) {
        return Ok(Vec::new());
    }
    // Helm replaces a list whole, so an item is changed in the layer that has the list.
    let list_depth = change
        .steps
        .iter()
        .position(|step| matches!(step, Step::Index(_)))
        .unwrap_or(depth);
    let first = stack
        .layers
        .iter()
        .rposition(|layer| has(&layer, list_depth))
        .unwrap_or(stack.layers.len().saturating_sub(1));
    let usable = if list_depth < depth {
        &stack.layers[first..=first]
    } else {
        &stack.layers[first..]
    };
    let mut targets = usable
        .iter()
        .map(|layer| layer.place_of(model, &change.steps));
    if let Some(target) = targets.find(is_allowed) {
        return Ok(vec![target.edit(Op::Overwrite(value.clone()), BY_HAND)]);
    }
    patch(value.clone())
}
