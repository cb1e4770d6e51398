//! The goal that a chart gets a value, or no longer does.

use foldhash::HashSet;

use super::distance::Distance;
use super::value_ways::{
    Leaf, layers_for_new_key, name_of, refuse_parameter, up_to_list, ways_in_maps, ways_to_set,
    ways_to_unset,
};
use super::write::{Way, Writer};
use crate::failure::{Failure, Result};
use crate::go_template::holds_unknown;
use crate::kube::Gap;
use crate::model::layers::is_printed_as_float;
use crate::model::{
    HelmValues, InstalledChart, LayerForm, Model, ValueLayer, Values, Workload, steps,
};
use crate::yaml::{Comments, Grain, Node, Printer, Step, Type, differences, replaced, spelled};

/// Charts copy these into Kubernetes' own fields, which take no text.
const ALWAYS_NUMBERS: [&str; 7] = [
    "runAsUser",
    "runAsGroup",
    "fsGroup",
    "supplementalGroups",
    "priority",
    "uid",
    "gid",
];

#[derive(Clone, Default)]
pub struct ValueGoal {
    pub(super) chart: Option<String>,
    /// The key as the user gave it. It is empty for a whole tree of values.
    steps: Vec<Step>,
    /// `None` takes the key out.
    value: Option<Node>,
    comments: Comments,
    /// A key that only the chart's own `values.yaml` has is taken out there.
    unsets_default: bool,
    /// The item that is to leave a list. The next one takes its index.
    item: Option<Node>,
    /// What a layer out of sight may override is reported as skipped, and not refused.
    accepts_unknown: bool,
}

fn leaves(tree: &Node, steps: &[Step]) -> Vec<Leaf> {
    if tree.entries().is_empty() {
        return vec![(steps.to_vec(), tree.clone())];
    }
    let below = |(key, value): &(Node, Node)| {
        leaves(value, &[steps, &[Step::Key(key.text().into())]].concat())
    };
    tree.entries().iter().flat_map(below).collect()
}

/// Each way, and every start of it.
fn starts<'s>(ways: impl IntoIterator<Item = &'s Vec<Step>>) -> HashSet<&'s [Step]> {
    let of = |steps: &'s Vec<Step>| (0..=steps.len()).map(|length| &steps[..length]);
    ways.into_iter().flat_map(of).collect()
}

/// Keeps the part of the tree that is wanted, with the keys that their comments hang on.
fn pruned(tree: &Node, steps: &[Step], wanted: &HashSet<&[Step]>, present: &Node) -> Node {
    let keep = |(key, value): &(Node, Node)| {
        let steps = [steps, &[Step::Key(key.text().into())]].concat();
        wanted.get(&steps[..])?;
        // A key that is not written again has no comments to print.
        let key = if present.follow(&steps).is_some() {
            Node::string(key.text())
        } else {
            key.clone()
        };
        Some((key, pruned(value, &steps, wanted, present)))
    };
    if tree.entries().is_empty() {
        return tree.clone();
    }
    Node::from_entries(tree.entries().iter().filter_map(keep)).placed(tree.at)
}

fn is_typed_long_number(value: &Node, steps: &[Step]) -> bool {
    let key = steps.iter().rev().find_map(|step| match step {
        Step::Key(key) => Some(key.as_str()),
        Step::Index(_) => None,
    });
    let is_always_number =
        key.is_some_and(|key| ALWAYS_NUMBERS.contains(&key) || key.ends_with("Seconds"));
    // A number in a file of the user's is a float to Helm too.
    is_printed_as_float(value) && !value.at.file.is_given() && !is_always_number
}

/// Helm's `--set` gives a chart all the digits of a number, and a file does not. So a long number
/// is written as text, unless `present` shows that the chart takes a number there.
pub fn with_long_numbers_as_text(values: &Node, present: &Node) -> Node {
    let mut changed = values.clone();
    for (steps, value) in leaves(values, &[]) {
        let is_a_number = present
            .follow(&steps)
            .is_some_and(|own| matches!(own.type_of(), Type::Int | Type::Float));
        if is_typed_long_number(&value, &steps) && !is_a_number {
            changed = replaced(&changed, &steps, Node::string(value.text()));
        }
    }
    changed
}

/// Whether the chart gets the leaf. It is an error if a layer out of sight has the last word.
fn gets<'v>(values: &'v Values, (steps, wanted): &Leaf) -> Result<bool, &'v ValueLayer> {
    let Some(layer) = values.deciding(steps).map(|index| &values.layers[index]) else {
        return Ok(false);
    };
    let found = layer.values.follow(steps);
    if layer.field().is_none() || found.is_some_and(|own| own.any_scalar(holds_unknown)) {
        return Err(layer);
    }
    Ok(layer.delivers(steps, wanted) || wanted.is_map() && found.is_some_and(Node::is_map))
}

impl ValueGoal {
    /// Parses `KEY=VALUE`. The value is typed as Helm's `--set` or `--set-string` types it.
    pub fn parse(pair: &str, is_string: bool) -> Result<Self> {
        let malformed = || {
            Failure::unusable(
                "a value is not given as KEY=VALUE",
                "write it like image.tag=1.2.3",
            )
        };
        let (key, text) = pair.split_once('=').ok_or_else(malformed)?;
        let (mut values, goal) = (HelmValues::default(), Self::unset(key)?);
        let set = if is_string {
            HelmValues::set_string
        } else {
            HelmValues::set
        };
        set(&mut values, key, text)?;
        Ok(Self {
            value: values.tree().follow(&goal.steps).cloned(),
            ..goal
        })
    }

    pub fn unset(key: &str) -> Result<Self> {
        Ok(Self {
            steps: steps(key)?,
            ..Self::default()
        })
    }

    pub fn all_of(values: &HelmValues) -> Self {
        Self {
            value: Some(values.tree().clone()),
            comments: values.comments().clone(),
            ..Self::default()
        }
    }

    /// For values that were just written where the neighbours have theirs.
    pub fn accepting_unknown(self) -> Self {
        Self {
            accepts_unknown: true,
            ..self
        }
    }

    pub fn key(&self) -> String {
        spelled(&self.steps)
    }

    /// Aims it at one of the workload's charts. A key that starts with the name of a wrapper chart's
    /// dependency needs no `--chart`.
    pub fn in_chart(
        mut self,
        chart: Option<String>,
        model: &Model,
        workload: &Workload,
    ) -> Result<Self> {
        let charts = model.charts(workload);
        let starts_with_it = |own: &&InstalledChart| {
            own.prefix()
                .is_some_and(|prefix| self.steps.starts_with(&Step::keys(&[prefix])))
        };
        self.chart = chart.or(charts
            .iter()
            .find(starts_with_it)
            .map(|own| Model::choice_for(own, &charts)));
        let chart = model.chart(workload, self.chart.as_deref())?;
        let (steps, layers) = (chart.steps_for(&self.steps), &chart.values.layers);
        if self.value.is_none() && steps.last().is_some_and(Step::is_index) {
            self.item = chart.values.merged_with_defaults().follow(&steps).cloned();
        }
        if let Some(first) = layers.first().filter(|layer| layer.is_defaults()) {
            let has_no_other_reader = || {
                model
                    .readers(first.values.at)
                    .iter()
                    .all(|other| model.is_same_app(workload, other))
            };
            self.unsets_default = chart.prefix().is_some()
                || chart.values.holding(&steps) == Some(0) && has_no_other_reader();
        }
        Ok(self)
    }

    /// The wanted values as one tree, from the top of the chart's layers.
    fn tree(&self, chart: &InstalledChart, value: &Node) -> (Vec<Step>, Node) {
        let present = chart.values.merged_with_defaults();
        if !self.steps.is_empty() {
            let steps = chart.steps_for(&self.steps);
            let whole = with_long_numbers_as_text(
                &replaced(&Node::NULL, up_to_list(&steps), value.clone()),
                &present,
            );
            let value = whole.follow(up_to_list(&steps)).unwrap_or(value).clone();
            return (steps, value);
        }
        let above = |(key, _): &(Node, Node)| {
            let mut steps = chart.steps_for(&[Step::Key(key.text().into())]);
            steps.pop();
            steps
        };
        let mut tree = Node::empty_map().placed(value.at);
        for run in value.entries().chunk_by(|a, b| above(a) == above(b)) {
            let entries = Node::from_entries(run.iter().cloned());
            tree.merge(&replaced(&Node::NULL, &above(&run[0]), entries));
        }
        (Vec::new(), with_long_numbers_as_text(&tree, &present))
    }

    fn leaves_in(&self, chart: &InstalledChart) -> Vec<Leaf> {
        let trees = self.value.iter().map(|value| self.tree(chart, value));
        let mut all: Vec<Leaf> = trees
            .flat_map(|(steps, tree)| leaves(&tree, &steps))
            .collect();
        // A key with nothing after it is a null to Helm. Over values that the workload has, it is
        // more often a heading whose lines are commented out.
        let is_heading = |steps: &[Step]| {
            let mut given = chart.values.given().filter_map(|layer| layer.follow(steps));
            self.accepts_unknown || given.any(|own| !own.is_null())
        };
        all.retain(|(steps, value)| !(steps.is_empty() || value.is_omitted() && is_heading(steps)));
        all
    }

    /// The layer out of sight that has to take the values, if none in git holds any of them.
    pub fn place_outside(&self, model: &Model, workload: &Workload) -> Option<String> {
        let chart = model.chart(workload, self.chart.as_deref()).ok()?;
        let leaves = self.leaves_in(&chart);
        let is_written = |(steps, _): &Leaf| {
            chart
                .values
                .given()
                .any(|layer| layer.follow(steps).is_some())
        };
        let layer = gets(chart.values, leaves.first()?).err()?;
        (!leaves.iter().any(is_written)).then(|| name_of(layer, model))
    }

    /// Refuses if the workload has another value for one of the keys.
    pub fn refuse_overwriting(&self, model: &Model, workload: &Workload) -> Result<()> {
        let chart = model.chart(workload, self.chart.as_deref())?;
        for leaf @ (steps, _) in &self.leaves_in(&chart) {
            let given = chart.values.layers.iter().rev();
            let mut given = given.filter(|layer| !layer.is_defaults() || chart.prefix().is_some());
            let in_the_way = |layer: &ValueLayer| {
                let found = layer.in_the_way_of(steps).or(layer.values.follow(steps));
                let found = found.filter(|own| !own.is_empty())?;
                Some(found.at.or(layer.field()?.holder_place(model.snapshot)))
            };
            if let Some(at) = given
                .find_map(in_the_way)
                .filter(|_| !matches!(gets(chart.values, leaf), Ok(true)))
            {
                let key = spelled(steps);
                return Err(Failure::refused(
                    format!(
                        "{key} is set already, in {}, and --amend never overwrites",
                        model.snapshot.path_of(at)
                    ),
                    format!(
                        "change it with `scaffold set {} {key}=VALUE`",
                        workload.name
                    ),
                ));
            }
        }
        Ok(())
    }

    /// The layers that still give the chart a key which is to be taken out, the winning one first.
    fn holders<'v>(&self, values: &'v Values, steps: &[Step]) -> Vec<&'v ValueLayer> {
        let counts = |layer: &&ValueLayer| {
            layer.decides(steps) && (!layer.is_defaults() || self.unsets_default)
        };
        let mut layers: Vec<&ValueLayer> = values.layers.iter().rev().filter(counts).collect();
        layers.retain(|layer| !matches!(layer.form, LayerForm::Unknown { only: None, .. }));
        let is_gone = |top: &&ValueLayer| {
            let is_another = |own: &Node| self.item.as_ref().is_some_and(|item| !item.same(own));
            let is_undone =
                |own: &Node| own.is_null() && layers.len() > 1 && has_no_default(values, steps);
            let found = top.values.follow(steps);
            top.field().is_some() && found.is_none_or(|own| is_another(own) || is_undone(own))
        };
        if layers.first().is_some_and(is_gone) {
            Vec::new()
        } else {
            layers
        }
    }

    pub(super) fn distance(&self, model: &Model, workload: &Workload) -> Result<Distance> {
        let chart = model.chart(workload, self.chart.as_deref())?;
        let unknown = |steps: &[Step], layer| {
            Gap::new(
                format!("the value {} of {}", spelled(steps), workload.name),
                format!("it may be set by {}", name_of(layer, model)),
            )
        };
        let mut distance = Distance::default();
        if self.value.is_none() {
            let steps = chart.steps_for(&self.steps);
            distance.unmet = self.holders(chart.values, &steps).len();
            let layers = chart
                .values
                .layers
                .iter()
                .filter(|layer| layer.field().is_none() && layer.decides(&steps));
            distance
                .unknown
                .extend(layers.map(|layer| unknown(&steps, layer)));
        }
        for leaf in self.leaves_in(&chart) {
            match gets(chart.values, &leaf) {
                Ok(true) if !loses_digits(chart.values, &leaf) => {}
                Ok(true)
                    if chart
                        .values
                        .layers
                        .iter()
                        .all(|own| !matches!(own.form, LayerForm::Parameters(_))) =>
                {
                    let why = "a template that prints it bare gets a float such as 4.823917e+06 (--set-string keeps the digits)";
                    distance.unknown.push(Gap::new(
                        format!("how the chart prints {}", spelled(&leaf.0)),
                        why,
                    ));
                }
                Err(layer) if self.accepts_unknown => {
                    distance.unknown.push(unknown(&leaf.0, layer))
                }
                _ => distance.unmet += 1,
            }
        }
        Ok(distance)
    }

    pub(super) fn ways(&self, writer: &Writer) -> Result<Vec<Way>> {
        let chart = writer.model.chart(writer.workload, self.chart.as_deref())?;
        let values = chart.values;
        let Some(value) = &self.value else {
            let steps = chart.steps_for(&self.steps);
            let top = self.holders(values, &steps).first().copied();
            let mut ways = top
                .map(|layer| ways_to_unset(writer, layer, &steps))
                .unwrap_or_default();
            if has_no_default(values, &steps) {
                let null = (steps.clone(), Node::literal("null"));
                let nulls = ways_to_set(writer, values, &null, &self.comments).unwrap_or_default();
                ways.extend(nulls.into_iter().filter(|way| !way.is_in_place));
            }
            return top
                .map_or(Ok(()), |layer| {
                    refuse_parameter(writer, layer, &steps, &ways)
                })
                .map(|()| ways);
        };
        let mut unmet = self.leaves_in(&chart);
        unmet.retain(|leaf| gets(values, leaf).map_or(!self.accepts_unknown, |holds| !holds));
        let mut ways = Vec::new();
        // New keys go into one layer together, with their comments.
        if self.steps.is_empty()
            && !unmet.is_empty()
            && unmet
                .iter()
                .all(|(steps, _)| values.holding(steps).is_none())
        {
            let tree = pruned(
                &self.tree(&chart, value).1,
                &[],
                &starts(unmet.iter().map(|(steps, _)| steps)),
                &values.merged_with_defaults(),
            );
            let floor = unmet
                .iter()
                .filter_map(|(steps, _)| values.deciding(steps))
                .max();
            ways = ways_in_maps(
                writer,
                &layers_for_new_key(values, floor),
                &(Vec::new(), tree),
                &self.comments,
            );
        }
        let as_parameter = || {
            self.leaves_in(&chart)
                .into_iter()
                .find(|leaf| loses_digits(values, leaf))
        };
        if let Some(leaf) = unmet.first().cloned().or_else(as_parameter) {
            ways.extend(ways_to_set(writer, values, &leaf, &self.comments)?);
        }
        Ok(ways)
    }

    /// The other values that changed with the wanted ones, as an anchor's aliases do, and whether
    /// each is gone.
    pub(super) fn side_effects(
        &self,
        before: &InstalledChart,
        after: &InstalledChart,
        all: &[&Self],
    ) -> Vec<(String, bool)> {
        let (old, new) = (
            before.values.merged_with_defaults(),
            after.values.merged_with_defaults(),
        );
        let of_goal = |goal: &&Self| match &goal.value {
            Some(_) => goal
                .leaves_in(before)
                .into_iter()
                .map(|(steps, _)| steps)
                .collect(),
            None => vec![before.steps_for(&goal.steps)],
        };
        let asked: Vec<Vec<Step>> = all.iter().flat_map(of_goal).collect();
        let (above, whole) = (starts(&asked), asked.iter().map(|own| up_to_list(own)));
        let whole: HashSet<&[Step]> = whole.collect();
        let is_asked = |steps: &[Step]| {
            above.contains(steps)
                || (0..=steps.len()).any(|length| whole.contains(&steps[..length]))
        };
        let changed = differences(&old, &new, Grain::Items).into_iter();
        changed
            .filter(|own| !is_asked(&own.steps))
            .map(|own| (spelled(&own.steps), own.new.is_none()))
            .collect()
    }

    /// Whether the workload has lost a value that the goal is not about.
    pub(super) fn loses_others(
        &self,
        before: (&Model, &Workload),
        after: (&Model, &Workload),
    ) -> bool {
        let wanted = self.chart.as_deref();
        match (
            before.0.chart(before.1, wanted),
            after.0.chart(after.1, wanted),
        ) {
            (Ok(old), Ok(new)) => self
                .side_effects(&old, &new, &[self])
                .iter()
                .any(|(_, is_gone)| *is_gone),
            _ => false,
        }
    }

    pub fn is_unset(&self) -> bool {
        self.value.is_none()
    }

    /// The list that the key reaches into, if it does.
    pub fn list(&self) -> Option<&[Step]> {
        Some(up_to_list(&self.steps)).filter(|list| list.len() < self.steps.len())
    }

    pub(super) fn subject(&self) -> String {
        if self.steps.is_empty() {
            "the values".into()
        } else {
            self.key()
        }
    }

    pub(super) fn statement(&self, name: &str) -> Option<String> {
        let Some(value) = &self.value else {
            return Some(format!("{name} is no longer given {}", self.key()));
        };
        let pair = |(steps, value): &Leaf| {
            let text = if value.is_scalar() {
                value.text().to_owned()
            } else {
                Printer::inline(value, true)
            };
            format!("{}={text}", spelled(steps))
        };
        // A long value, or many, would drown the summary.
        Some(match &leaves(value, &self.steps)[..] {
            [only] if pair(only).len() <= 80 && !pair(only).contains('\n') => {
                format!("{name} gets {}", pair(only))
            }
            [(steps, _)] => format!("{name} gets {} as it was given", spelled(steps)),
            all => format!("{name} gets all {} values as they were given", all.len()),
        })
    }
}

/// A null takes away what earlier layers have, and the chart's own default too. So it can stand for
/// "not set" only where the chart is known to have none.
fn has_no_default(values: &Values, steps: &[Step]) -> bool {
    let defaults = values.layers.first().filter(|layer| layer.is_defaults());
    defaults.is_some_and(|layer| !layer.decides(steps))
}

/// Whether a number that was given as `--set` gives it would reach the chart as a float.
fn loses_digits(values: &Values, (steps, value): &Leaf) -> bool {
    let layer = values.deciding(steps).map(|index| &values.layers[index]);
    is_typed_long_number(value, steps)
        && up_to_list(steps).len() == steps.len()
        && !layer.is_some_and(|layer| matches!(layer.form, LayerForm::Parameters(_)))
}
