//! What a ResourceSet of the Flux Operator applies, as far as its inputs are in git.

use super::{local_charts, location};
use crate::engine::reading::Reading;
use crate::go_template::{Filled, Parameters, Syntax, UNKNOWN_VALUE, with_unknowns_in_braces};
use crate::kube::chart::declares_workloads;
use crate::kube::{Build, Fault, Gap, HiddenChildren, Input, Object, Origin, selector};
use crate::limits;
use crate::model::switches::SET_RECONCILE;
use crate::model::{Form, Reconciler, Source};
use crate::yaml::{self, FileId, Node, Quoting, Tracer};

pub const GROUP: &str = "fluxcd.controlplane.io";
pub const KIND: &str = "ResourceSet";
const PROVIDER: &str = "ResourceSetInputProvider";
const UNKNOWN_INPUTS: &str = "its inputs come from a provider outside git";

#[derive(Clone)]
struct InputRow {
    values: Node,
    is_complete: bool,
}

pub fn expand(mut set: Reconciler, reading: Reading) -> Reconciler {
    let declaration = set.declaration.clone();
    // The operator lets go of a paused set without deleting anything.
    let is_paused = declaration
        .annotation(SET_RECONCILE)
        .eq_ignore_ascii_case("disabled");
    (set.prunes, set.cascades) = (true, !is_paused);
    let spec = declaration.spec();
    let mut evaluation = Evaluation {
        set: &declaration,
        reading,
        build: Build::default(),
    };
    for inputs in input_sets(&set, reading) {
        for step in std::iter::once(spec).chain(spec["steps"].items()) {
            evaluation.add_step(step, &inputs);
        }
        if !inputs.is_complete {
            evaluation.skip(UNKNOWN_INPUTS);
        }
    }
    let mut build = evaluation.build;
    // The first of several equal objects wins, which is how inputs share a Namespace or a source.
    let mut seen = foldhash::HashSet::default();
    build.objects.retain(|object| {
        object.annotation(SET_RECONCILE) != "disabled"
            && seen.insert((object.group().to_owned(), object.id().to_string()))
    });
    for object in &mut build.objects {
        object.add_metadata(&spec["commonMetadata"]);
    }
    let form = Form::Generated(Default::default());
    set.sources.push(Source::new(spec, None, form, build));
    local_charts::add(&mut set, reading);
    set
}

/// Returns the inputs of the set itself and of each provider, under the provider's name.
fn providers(set: &Reconciler, reading: Reading) -> Vec<(String, Vec<InputRow>)> {
    let namespace = set.declaration.id().namespace;
    let inline = set.spec()["inputs"].items().iter().map(|values| InputRow {
        values: values.clone(),
        is_complete: true,
    });
    let mut found = vec![(set.name.clone(), inline.collect())];
    let provided = |provider: Option<&Object>| {
        let spec = provider.map(Object::spec).cloned().unwrap_or_default();
        vec![InputRow {
            values: Node::from_entries(spec["defaultValues"].entries().iter().cloned())
                .placed(spec["defaultValues"].at),
            is_complete: spec["type"].text() == "Static",
        }]
    };
    for link in set.spec()["inputsFrom"].items() {
        if let Some(name) = link["name"].str() {
            found.push((
                name.to_owned(),
                provided(location::lookup((PROVIDER, namespace, name), set, reading)),
            ));
            continue;
        }
        let is_selected = |provider: &&Object| {
            provider.namespace().is_none_or(|own| own == namespace)
                && selector::matches(&link["selector"], &provider.metadata()["labels"])
        };
        let before = found.len();
        for provider in reading.model.written(PROVIDER).iter().filter(is_selected) {
            found.push((provider.name().to_owned(), provided(Some(provider))));
        }
        if found.len() == before {
            found.push((String::new(), provided(None)));
        }
    }
    found.retain(|(_, inputs): &(String, Vec<InputRow>)| !inputs.is_empty());
    found
}

fn input_sets(set: &Reconciler, reading: Reading) -> Vec<InputRow> {
    let providers = providers(set, reading);
    let none = InputRow {
        values: Node::empty_map(),
        is_complete: true,
    };
    if providers.is_empty() {
        return vec![none];
    }
    if set.spec()["inputStrategy"]["name"].text() != "Permute" {
        return providers
            .into_iter()
            .flat_map(|(_, inputs)| inputs)
            .collect();
    }
    let mut permutations = vec![none];
    for (name, choices) in &providers {
        if permutations.len() * choices.len() > limits::GENERATED_ROWS {
            return vec![InputRow {
                values: Node::empty_map(),
                is_complete: false,
            }];
        }
        let key = name
            .to_lowercase()
            .replace(|c: char| !c.is_alphanumeric(), "_");
        let with = |earlier: &InputRow, choice: &InputRow| {
            let mut values = earlier.values.clone();
            values.set(&[&key], choice.values.clone());
            InputRow {
                values,
                is_complete: earlier.is_complete && choice.is_complete,
            }
        };
        permutations = permutations
            .iter()
            .flat_map(|earlier| choices.iter().map(|choice| with(earlier, choice)))
            .collect();
    }
    permutations
}

struct Evaluation<'a> {
    set: &'a Object,
    reading: Reading<'a>,
    build: Build,
}

impl Evaluation<'_> {
    fn skip(&mut self, why: &str) {
        let gap = Gap::new(format!("objects of ResourceSet {}", self.set.name()), why);
        if !self.build.gaps.contains(&gap) {
            self.build.gaps.push(gap);
        }
    }

    /// Fills in a template. Returns `None` when the text could not be evaluated at all.
    fn fill(&mut self, template: &Node, scope: &Parameters, inputs: &InputRow) -> Option<String> {
        let why = if inputs.is_complete {
            "its template uses functions that are not evaluated"
        } else {
            UNKNOWN_INPUTS
        };
        match scope.fill(template.text()) {
            Filled::Known(text) => Some(text),
            Filled::Partly(text) => {
                self.skip(why);
                Some(text)
            }
            Filled::Unknown => {
                self.skip(why);
                if declares_workloads(template.text()) {
                    let help =
                        "keep the inputs that shape it in git, or waive this with the reason"
                            .into();
                    self.build.hidden_children = Some(HiddenChildren {
                        why: why.into(),
                        help,
                        is_fixable: false,
                    });
                }
                None
            }
            Filled::Failed(why) => {
                let message = format!("ResourceSet {} cannot be rendered: {why}", self.set.name());
                self.build.report(
                    Fault::Generator,
                    template.at,
                    message,
                    "give every set of inputs that key",
                );
                None
            }
        }
    }

    fn add_step(&mut self, step: &Node, inputs: &InputRow) {
        // The operator adds an `id` and a `provider` to each set of inputs.
        let uses_added_keys =
            step.any_scalar(|text| text.contains("inputs.id") || text.contains(".provider"));
        let scope = Parameters::new(
            Syntax::Angles,
            &inputs.values,
            inputs.is_complete && !uses_added_keys,
            true,
        );
        let mut manifests = Vec::new();
        for resource in step["resources"].items() {
            manifests
                .push(resource.map_scalars(&mut |scalar| self.fill_scalar(scalar, &scope, inputs)));
        }
        let template = &step["resourcesTemplate"];
        if let Some(text) = self.fill(template, &scope, inputs) {
            let parsed = yaml::parse(&text, FileId::NONE);
            if !parsed.whole {
                self.skip("what its template renders could not be parsed");
            }
            let file = self.reading.model.snapshot.file(template.at.file);
            let written = file.and_then(|file| {
                file.text()
                    .get(template.at.start as usize..template.at.end as usize)
            });
            let tracer = Tracer::new(
                written.unwrap_or_default(),
                template.at,
                std::slice::from_ref(&inputs.values),
            );
            manifests.extend(
                parsed
                    .documents
                    .iter()
                    .map(|document| tracer.trace(document).0),
            );
        }
        let origin = Origin::Templated {
            is_complete: inputs.is_complete,
        };
        for manifest in manifests
            .into_iter()
            .filter(|manifest| manifest["kind"].str().is_some())
        {
            let mut object = Object::new(with_unknowns_in_braces(&manifest), origin);
            object.inputs.push(Input::Element(inputs.values.at));
            self.build.objects.push(object);
        }
    }

    /// Fills in one scalar. The operator fills in the YAML text, so the result of an unquoted
    /// action takes its own type.
    fn fill_scalar(&mut self, scalar: &Node, scope: &Parameters, inputs: &InputRow) -> Node {
        if !scalar.text().contains("<<") {
            return scalar.clone();
        }
        let text = self
            .fill(scalar, scope, inputs)
            .unwrap_or_else(|| UNKNOWN_VALUE.into());
        let is_bare = scalar.text().starts_with("<<") && !scalar.text().contains('\n');
        let name = scalar
            .text()
            .trim_matches(['<', '>', ' '])
            .trim_start_matches("inputs.")
            .split(' ')
            .next();
        let input = inputs
            .values
            .dig(&name.unwrap_or_default().split('.').collect::<Vec<_>>());
        let at = if input.text() == text.trim_matches('"') {
            input.at.or(scalar.at)
        } else {
            scalar.at
        };
        let filled = Node::scalar(&text, Quoting::Text).placed(at);
        match filled.embedded() {
            Ok(mut documents) if is_bare => documents.pop().unwrap_or(Node::NULL.placed(at)),
            _ => filled,
        }
    }
}
