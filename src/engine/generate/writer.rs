//! Turns rendered documents into files in the neighbours' style, each registered the way theirs are.

use foldhash::HashMap;

use super::overlay::PlannedSecret;
use super::{Job, as_written, request_context};
use crate::engine::engine;
use crate::engine::flux::versions::with_served_version;
use crate::failure::Result;
use crate::kube::Object;
use crate::learn::{Holes, Style};
use crate::model::Form;
use crate::plan::{Draft, Plan};
use crate::repo::RepoPath;
use crate::template::Rendered;
use crate::yaml::{Comments, Node};

const STYLE_EXAMPLES: usize = 24;

/// How a new file comes to be applied.
#[derive(Clone)]
pub enum Route {
    /// By being there.
    Present,
    /// Under `resources` of the folder's kustomization, which is created if need be.
    ListedIn(RepoPath),
    /// Under `generators` of it.
    GeneratorIn(RepoPath),
    /// Through kustomizations that match those above a neighbour's object.
    Like(Object, Holes),
}

struct PendingFile {
    path: RepoPath,
    text: String,
    route: Route,
}

pub struct Planned {
    pub plan: Plan,
    pub secret: Option<PlannedSecret>,
    /// Where each inferred value came from.
    pub inferences: Vec<String>,
    /// Files of the workload's parts that exist, though the request does not ask for them.
    pub unrequested: Vec<RepoPath>,
}

pub struct Writer<'j> {
    pub(super) job: &'j Job<'j>,
    pub draft: Draft<'j>,
    /// What templates see; engines add to it.
    pub context: Node,
    general_style: Style,
    /// They are printed wherever the values end up.
    values_comments: Comments,
    files: Vec<PendingFile>,
    /// Kustomizations that this plan creates, by folder.
    pub(super) new_kustomizations: HashMap<RepoPath, Node>,
    pub(super) secret: Option<PlannedSecret>,
    pub(super) unrequested: Vec<RepoPath>,
    inferences: Vec<String>,
}

/// Templates leave these keys empty when they have nothing to say.
fn without_empty_metadata(mut document: Node) -> Node {
    for key in ["labels", "annotations"] {
        if document["metadata"][key].is_empty() {
            document.remove(&["metadata", key]);
        }
    }
    document
}

/// A template's `spec` block comes last. Its keys replace those before it, and `null` takes one away.
fn with_overrides(mut document: Node) -> Node {
    let written = document["spec"].clone();
    if written.is_map() {
        let mut spec = Node::empty_map();
        for entry @ (key, value) in written.entries() {
            if value.is_null() && !value.is_omitted() {
                spec.remove(&[key.text()]);
            } else if spec.get(key.text()).is_some() {
                spec.set(&[key.text()], value.clone());
            } else {
                spec.merge(&Node::from_entries([entry.clone()]));
            }
        }
        document.set(&["spec"], spec);
    }
    document
}

/// Adds what `shared` has and the document lacks.
fn complete(document: &mut Node, shared: &Node) {
    for (key, value) in shared.entries() {
        let mut own = document[key.text()].clone();
        if own.is_omitted() {
            document.set(&[key.text()], value.clone());
        } else if own.is_map() {
            complete(&mut own, value);
            document.set(&[key.text()], own);
        }
    }
}

impl<'j> Writer<'j> {
    pub(super) fn new(job: &'j Job<'j>) -> Self {
        let snapshot = job.model.snapshot;
        let main_objects = job.siblings.all.iter().map(|sibling| {
            sibling
                .release
                .and_then(|release| release.object.as_ref())
                .unwrap_or(&sibling.owner.declaration)
        });
        let mut documents: Vec<&Node> = main_objects
            .filter(|object| object.origin == crate::kube::Origin::Manifest)
            .take(STYLE_EXAMPLES)
            .map(|object| as_written(snapshot, object))
            .collect();
        if documents.is_empty() {
            documents.push(as_written(snapshot, &job.root.reconciler.declaration));
        }
        let mut context = request_context(job.request, job.vars);
        let engine = engine(job.root.reconciler.engine);
        context.set(&["engine"], Node::string(engine.kind().as_str()));
        context.set(&["prune_guard"], engine.prune_guard());
        let values = &job.request.values;
        Self {
            job,
            draft: Draft::new(snapshot),
            context,
            general_style: Style::learn(snapshot, &documents, &Style::default()),
            values_comments: values.comments().fitted_to(values.tree()),
            files: Vec::new(),
            new_kustomizations: HashMap::default(),
            secret: None,
            unrequested: Vec::new(),
            inferences: Vec::new(),
        }
    }

    pub fn infer(
        &mut self,
        what: &str,
        value: impl std::fmt::Display,
        from: impl std::fmt::Display,
    ) {
        self.inferences
            .push(format!("{what}: {value} (from {from})"));
    }

    /// Records a voted path, or the default that stands in for it.
    pub fn choose(
        &mut self,
        what: &str,
        placement: Option<&super::Placement>,
        default: impl FnOnce() -> RepoPath,
    ) -> RepoPath {
        let path = placement.map_or_else(
            || self.job.siblings.moved(default()),
            |placement| placement.path.clone(),
        );
        let from = placement.map(|placement| {
            format!(
                "{} at {}",
                crate::text::count(placement.support, "neighbour"),
                placement.pattern
            )
        });
        self.infer(what, &path, from.as_deref().unwrap_or("the default layout"));
        path
    }

    /// Renders a template file; its first document also gets the `shared` fields that it lacks.
    pub fn render(&self, name: &str, shared: &Node) -> Result<Rendered> {
        let mut rendered = self.job.template.render(name, &self.context)?;
        rendered
            .documents
            .iter_mut()
            .take(1)
            .for_each(|document| complete(document, shared));
        rendered.documents = rendered
            .documents
            .into_iter()
            .map(without_empty_metadata)
            .map(|document| {
                if name.starts_with("overlay/") {
                    document
                } else {
                    with_overrides(document)
                }
            })
            .map(|document| with_served_version(self.job, document))
            .collect();
        Ok(rendered)
    }

    pub fn style_of(&self, examples: &[&Node]) -> Style {
        Style::learn(
            self.job.model.snapshot,
            &examples[..examples.len().min(STYLE_EXAMPLES)],
            &self.general_style,
        )
    }

    /// From the nearest objects of the same kind. Those of a Helm release are picked one for each chart,
    /// so that a popular chart's own schema is not taken for the rule.
    fn style_for(&self, document: &Node) -> Style {
        let (model, siblings) = (self.job.model, self.job.siblings);
        let is_alike = |object: &&Object| {
            object.origin != crate::kube::Origin::Rendered
                && object.kind() == document["kind"].text()
                && object.api_version() == document["apiVersion"].text()
        };
        let mut charts = foldhash::HashSet::default();
        let same_chart = siblings
            .all
            .iter()
            .any(|sibling| sibling.holes.chart == siblings.target.chart);
        let releases = siblings.with_charts().filter(|sibling| {
            if same_chart {
                sibling.holes.chart == siblings.target.chart
            } else {
                charts.insert(&sibling.holes.chart)
            }
        });
        let mut near: Vec<&Object> = releases
            .filter_map(|sibling| sibling.release?.object.as_ref())
            .filter(is_alike)
            .collect();
        if near.is_empty() {
            near = siblings
                .peers(crate::model::Shape::Declared)
                .iter()
                .map(|sibling| &sibling.owner.declaration)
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
            let others = model
                .reconcilers
                .iter()
                .filter(|owner| self.job.existing.is_none_or(|own| own.owner != owner.id));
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

    /// Documents for one path end up in one file, in the order of the calls.
    pub fn add(&mut self, path: &RepoPath, rendered: &Rendered, route: Route) {
        let earlier = self
            .files
            .iter()
            .position(|file| file.path == *path)
            .map(|index| self.files.remove(index).text);
        let text = self.print(rendered, earlier.is_some());
        self.add_text(path, earlier.unwrap_or_default() + &text, route);
    }

    /// Where neighbours share files, a declaration joins those that its file holds already.
    pub fn add_declaration(
        &mut self,
        path: &RepoPath,
        rendered: &Rendered,
        route: Route,
    ) -> Result<()> {
        let job = self.job;
        let present = job
            .model
            .snapshot
            .file_at(path)
            .filter(|file| job.model.is_reached(file.id))
            .map_or(&[][..], |file| file.documents());
        let shares_file = |sibling: &super::Sibling| {
            sibling.workload.path != *path
                && job
                    .siblings
                    .all
                    .iter()
                    .filter(|other| other.workload.path == sibling.workload.path)
                    .count()
                    > 1
        };
        let is_alone = self.files.iter().all(|file| file.path != *path);
        match &rendered.documents[..] {
            [document]
                if is_alone
                    && !present.is_empty()
                    && present.iter().any(|other| other.same(document)) =>
            {
                self.flush()?;
                self.register(path, &route)?;
            }
            [document]
                if is_alone
                    && !present.is_empty()
                    && job.existing.is_none()
                    && job.siblings.all.iter().any(shares_file) =>
            {
                self.flush()?;
                self.append(path, document, &self.print(rendered, true))?;
            }
            _ => self.add(path, rendered, route),
        }
        Ok(())
    }

    /// Gives the Helm values a file of their own. One file that the user gave is copied as it is.
    pub fn add_values_file(&mut self, path: &RepoPath) {
        let values = &self.job.request.values;
        match values.verbatim() {
            Some(text) => self.add_text(path, text.to_owned(), Route::Present),
            None => self.add_data(path, values.tree()),
        }
    }

    /// A file of the user's own data, whose order and quotes are kept.
    pub fn add_data(&mut self, path: &RepoPath, data: &Node) {
        let text = self
            .style_of(&[])
            .print_as_is(data, Some(&self.values_comments), false);
        self.add_text(path, text, Route::Present);
    }

    pub fn add_text(&mut self, path: &RepoPath, text: String, route: Route) {
        if !text.trim().is_empty() {
            self.files.push(PendingFile {
                path: path.clone(),
                text,
                route,
            });
        }
    }

    /// Writes and registers the files so far, so that what follows comes after them in the plan.
    pub fn flush(&mut self) -> Result<()> {
        for PendingFile { path, text, route } in std::mem::take(&mut self.files) {
            let is_helm_template = matches!(self.job.root.source.form, Form::LocalChart)
                && path.is_within(&self.job.root.folder().child("templates"));
            // Helm would run a `{{` in the user's values.
            let text = if is_helm_template {
                text.replace("{{", "{{`{{`}}")
            } else {
                text
            };
            self.draft.create(&path, &text)?;
            self.register(&path, &route)?;
        }
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<Planned> {
        self.flush()?;
        Ok(Planned {
            plan: self.draft.plan,
            secret: self.secret,
            inferences: self.inferences,
            unrequested: self.unrequested,
        })
    }
}
