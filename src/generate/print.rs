//! Prints documents in the style of the neighbours' files.

use super::Blueprint;
use crate::kube::Object;
use crate::learn::Style;
use crate::model::footprint::as_written;
use crate::template::Rendered;
use crate::yaml::{Comments, Node};

/// More files than this teach nothing new.
const STYLE_EXAMPLES: usize = 24;

pub struct Stylist<'a> {
    blueprint: &'a Blueprint<'a>,
    general_style: Style,
    /// The comments in the user's values, which are printed wherever the values end up.
    values_comments: Comments,
}

impl<'a> Stylist<'a> {
    pub fn new(blueprint: &'a Blueprint<'a>) -> Self {
        let snapshot = blueprint.model.snapshot;
        let main_objects = blueprint.neighbours.all.iter().map(|neighbour| {
            let release = neighbour
                .release
                .and_then(|release| release.object.as_ref());
            release
                .or(neighbour.workload.object.as_ref())
                .unwrap_or(&neighbour.owner.declaration)
        });
        let mut documents: Vec<&Node> = main_objects
            .filter(|object| object.origin == crate::kube::Origin::Manifest)
            .take(STYLE_EXAMPLES)
            .map(|object| as_written(snapshot, object))
            .collect();
        if documents.is_empty() {
            let originals = blueprint
                .layout
                .iter()
                .flat_map(|own| &own.plan.slots)
                .flat_map(|own| &own.original);
            let written = originals
                .map(|own| &own.document)
                .filter(|own| own.template.is_none() && own.declares().is_some());
            documents.extend(written.map(|own| &own.node));
        }
        if documents.is_empty() {
            documents.push(as_written(snapshot, &blueprint.root.reconciler.declaration));
        }
        let values = &blueprint.request.values;
        Self {
            blueprint,
            general_style: Style::learn(snapshot, &documents, &Style::default()),
            values_comments: values.comments().fitted_to(values.tree()),
        }
    }

    pub fn style_of(&self, examples: &[&Node]) -> Style {
        Style::learn(
            self.blueprint.model.snapshot,
            &examples[..examples.len().min(STYLE_EXAMPLES)],
            &self.general_style,
        )
    }

    /// Learns a document's style from the nearest objects of the same kind. Those of a Helm release
    /// are picked one for each chart, so that a popular chart's own schema is not taken for the
    /// rule.
    fn style_for(&self, document: &Node) -> Style {
        let (model, neighbours) = (self.blueprint.model, self.blueprint.neighbours);
        let is_alike = |object: &&Object| {
            object.origin != crate::kube::Origin::Rendered
                && object.kind() == document["kind"].text()
                && object.api_version() == document["apiVersion"].text()
        };
        let mut charts = foldhash::HashSet::default();
        let same_chart = neighbours
            .all
            .iter()
            .any(|neighbour| neighbour.holes.chart == neighbours.target.chart);
        let releases = neighbours.with_charts().filter(|neighbour| {
            if same_chart {
                neighbour.holes.chart == neighbours.target.chart
            } else {
                charts.insert(&neighbour.holes.chart)
            }
        });
        let mut near: Vec<&Object> = releases
            .filter_map(|neighbour| neighbour.release?.object.as_ref())
            .filter(is_alike)
            .collect();
        if near.is_empty() {
            near = neighbours
                .all
                .iter()
                .filter(|neighbour| !neighbour.is_direct())
                .map(|neighbour| &neighbour.owner.declaration)
                .filter(is_alike)
                .collect();
        }
        if near.is_empty()
            && document["kind"].str().is_some_and(|kind| kind != "Secret")
            && !crate::engine::ENGINES.iter().any(|engine| {
                engine
                    .reconciler_kinds()
                    .iter()
                    .any(|(_, kind)| *kind == document["kind"].text())
            })
        {
            let others = model.reconcilers.iter().filter(|owner| {
                self.blueprint
                    .existing
                    .is_none_or(|own| own.owner != owner.id)
            });
            near = others
                .flat_map(|owner| owner.objects())
                .filter(is_alike)
                .take(STYLE_EXAMPLES)
                .collect();
        }
        self.style_of(
            &near
                .into_iter()
                .map(|object| as_written(model.snapshot, object))
                .collect::<Vec<_>>(),
        )
    }

    pub fn print(&self, rendered: &Rendered, follows: bool) -> String {
        let mut comments = rendered.comments.clone();
        comments.extend(&self.values_comments);
        let print = |(index, document)| {
            self.style_for(document)
                .print(document, Some(&comments), follows || index > 0)
        };
        rendered.documents.iter().enumerate().map(print).collect()
    }

    /// The user's own data keeps its order and its quotes.
    pub fn print_data(&self, data: &Node) -> String {
        self.style_of(&[])
            .print_as_is(data, Some(&self.values_comments), false)
    }
}
