//! Turns outputs into edits. Each new file is registered the way that the neighbours' are.

use foldhash::HashMap;

use super::Blueprint;
use super::outputs::{FileTarget, Necessity, OutputItem, Outputs, Registration};
use super::print::Stylist;
use crate::change::KeptFile;
use crate::failure::{Failure, Result};
use crate::kube::kustomize::{KUSTOMIZATION_NAMES, is_kustomization, kustomization_in, settings};
use crate::learn::{most, most_common};
use crate::model::Form;
use crate::model::Location;
use crate::plan::{Draft, Edit, Op, Order, Plan};
use crate::repo::RepoPath;
use crate::template::Rendered;
use crate::yaml::{self, FileId, Node, Quoting};

/// More kustomizations than this teach nothing new.
const MOST_EXAMPLES: usize = 24;

fn typed() -> Node {
    Node::map([
        (
            "apiVersion",
            Node::string("kustomize.config.k8s.io/v1beta1"),
        ),
        ("kind", Node::string("Kustomization")),
    ])
}

/// The entry for `target`, spelled like the others.
fn entry_like(others: &[&Node], target: &RepoPath, folder: &RepoPath, is_folder: bool) -> Node {
    let relative = target.relative_to(folder);
    let local = || {
        others
            .iter()
            .map(|entry| entry.text())
            .filter(|entry| !entry.starts_with("..") && !entry.contains("://"))
    };
    let dotted = !relative.starts_with("..")
        && most(local().map(|entry| entry.starts_with("./"))) == Some(true);
    let folders = others
        .iter()
        .map(|entry| entry.text())
        .filter(|entry| !entry.contains(".y"));
    let slashed = is_folder && most(folders.map(|entry| entry.ends_with('/'))) == Some(true);
    let quoting = most_common(others.iter().filter_map(|entry| entry.quoting()))
        .filter(|quoting| *quoting != Quoting::Plain);
    let entry = format!(
        "{}{relative}{}",
        if dotted { "./" } else { "" },
        if slashed { "/" } else { "" }
    );
    Node::scalar(&entry, quoting.unwrap_or(Quoting::Text))
}

/// A sorted list stays sorted, even behind a leading Namespace; any other is appended to.
fn position(entries: &[Node], new: &Node) -> usize {
    let is_namespace = |entry: &&Node| {
        matches!(
            RepoPath::parse(entry.text()).unwrap_or_default().stem(),
            "namespace" | "ns"
        )
    };
    let skipped = entries.iter().take(1).filter(is_namespace).count();
    let by_bytes: fn(&Node) -> Vec<&str> = |entry| vec![entry.text()];
    let by_name: fn(&Node) -> Vec<&str> = |entry| entry.text().split(['/', '.']).collect();
    for (start, key) in [
        (0, by_bytes),
        (0, by_name),
        (skipped, by_bytes),
        (skipped, by_name),
    ] {
        let rest = &entries[start..];
        if rest.len() > 1 && rest.is_sorted_by_key(key) {
            return start + rest.partition_point(|entry| key(entry) < key(new));
        }
    }
    entries.len()
}

pub struct Registered {
    pub plan: Plan,
    /// What it would have put into the files that another cluster reads.
    pub kept: Vec<KeptFile>,
    /// An AppProject denies the workload until the user has taken one of the plan's steps.
    pub awaits_permission: bool,
}

struct Registrar<'a> {
    blueprint: &'a Blueprint<'a>,
    stylist: Stylist<'a>,
    edits: Vec<(Edit, Necessity)>,
    /// The text of each manifest file so far.
    texts: HashMap<RepoPath, String>,
    /// The path and the content of each kustomization that this plan may write, and its examples, by folder.
    new_kustomizations: HashMap<RepoPath, (RepoPath, Node, Vec<Node>)>,
    /// The path and the content of those that came with `--manifests`, by folder.
    given_kustomizations: HashMap<RepoPath, (RepoPath, Node)>,
}

impl Registrar<'_> {
    /// Whether the file is among the root chart's templates, where Helm would run a `{{`.
    fn is_chart_template(&self, path: &RepoPath) -> bool {
        let root = self.blueprint.root;
        matches!(root.source.form, Form::LocalChart)
            && path.is_within(&root.folder().child("templates"))
    }

    /// Helm is kept from running a `{{` in a manifest among the root chart's templates.
    fn create(&mut self, path: &RepoPath, mut content: Vec<u8>) {
        if self.is_chart_template(path) {
            content = super::examples::actions::restored(&String::from_utf8_lossy(&content), "")
                .into_bytes();
        }
        self.create_as_is(path, content);
    }

    /// A file that grows is written once, after all that it refers to.
    fn create_as_is(&mut self, path: &RepoPath, content: Vec<u8>) {
        self.edits.retain(
            |(edit, _)| !matches!(edit, Edit::Create { path: earlier, .. } if earlier == path),
        );
        self.edits
            .push((Edit::create(path.clone(), content), Necessity::Required));
    }

    fn manifests(&mut self, file_target: &FileTarget, rendered: &Rendered) -> Result<()> {
        let model = self.blueprint.model;
        let live = model
            .snapshot
            .file_at(&file_target.path)
            .filter(|file| model.is_reached(file.id));
        let present = live.map_or(&[][..], |file| file.documents());
        let is_new = |document: &&Node| !present.iter().any(|other| other.same(document));
        let lacking: Vec<&Node> = rendered.documents.iter().filter(is_new).collect();
        if file_target.may_join && !present.is_empty() {
            for document in lacking {
                let alone = Rendered {
                    documents: vec![document.clone()],
                    comments: rendered.comments.clone(),
                };
                let op = Op::AppendDocument(document.clone(), self.stylist.print(&alone, true));
                let by_hand = "add the document to that file yourself";
                self.edits.push((
                    Location::first_document(&file_target.path).edit(op, by_hand),
                    Necessity::Required,
                ));
            }
            return Ok(());
        }
        if !lacking.is_empty() {
            let mut text = self.texts.remove(&file_target.path).unwrap_or_default();
            text += &self.stylist.print(rendered, !text.is_empty());
            self.create(&file_target.path, text.clone().into_bytes());
            self.texts.insert(file_target.path.clone(), text);
        }
        self.register(&file_target.path, false, &file_target.registration)
    }

    fn register(
        &mut self,
        path: &RepoPath,
        is_folder: bool,
        registration: &Registration,
    ) -> Result<()> {
        let (field, folders) = match registration {
            Registration::Present => return Ok(()),
            Registration::GeneratorIn(folder) => ("generators", std::slice::from_ref(folder)),
            Registration::ListedIn(folders) | Registration::Through(folders) => {
                ("resources", &folders[..])
            }
        };
        let (mut target, mut is_folder) = (path.clone(), is_folder);
        if is_kustomization(path) {
            (target, is_folder) = (path.parent(), true);
        }
        for folder in folders.iter().cloned() {
            if folder != target {
                self.list(&folder, field, &target, is_folder)?;
            }
            if matches!(registration, Registration::Through(_)) {
                (target, is_folder) = (folder, true);
            }
        }
        Ok(())
    }

    /// Sets a field of the folder's new kustomization. `value` sees the field as it is so far, and
    /// the neighbours' kustomizations in that position.
    fn set_field(
        &mut self,
        folder: &RepoPath,
        key: &str,
        value: impl FnOnce(&Node, &[&Node]) -> Node,
    ) {
        let (path, mut document, examples) = self
            .new_kustomizations
            .remove(folder)
            .unwrap_or_else(|| self.first_kustomization(folder));
        let theirs = Vec::from_iter(&examples);
        document.set(&[key], value(&document[key], &theirs));
        let text = self.stylist.style_of(&theirs).print(&document, None, false);
        self.create(&path, text.into_bytes());
        self.new_kustomizations
            .insert(folder.clone(), (path, document, examples));
    }

    /// A kustomization that the layout does not have is named and styled as those beside it are.
    fn first_kustomization(&self, folder: &RepoPath) -> (RepoPath, Node, Vec<Node>) {
        let (blueprint, snapshot) = (self.blueprint, self.blueprint.model.snapshot);
        let beside = snapshot
            .children(&folder.parent())
            .iter()
            .filter(|own| *own != folder);
        let mut files = Vec::from_iter(
            beside
                .filter_map(|own| kustomization_in(snapshot, own))
                .take(MOST_EXAMPLES),
        );
        files.retain(|own| own.path.parent() != blueprint.root.folder());
        let is_bare =
            most(files.iter().map(|own| own.document().get("kind").is_none())) == Some(true);
        if files.is_empty() {
            files.extend(kustomization_in(snapshot, &blueprint.root.folder()));
        }
        let name = most_common(files.iter().map(|file| file.path.name()))
            .unwrap_or(KUSTOMIZATION_NAMES[0]);
        let examples = Vec::from_iter(files.iter().map(|file| file.document().clone()));

        (
            folder.child(name),
            if is_bare { Node::empty_map() } else { typed() },
            examples,
        )
    }

    /// The path, the first document and the settings of a kustomization that this plan does not write.
    fn present_kustomization(&self, folder: &RepoPath) -> Option<(RepoPath, Node, Node)> {
        if let Some(file) = kustomization_in(self.blueprint.model.snapshot, folder) {
            return Some((file.path.clone(), file.document().clone(), settings(file)));
        }
        let (path, document) = self.given_kustomizations.get(folder)?;
        Some((path.clone(), document.clone(), document.clone()))
    }

    fn list(
        &mut self,
        folder: &RepoPath,
        field: &str,
        target: &RepoPath,
        is_folder: bool,
    ) -> Result<()> {
        let names_target = |entry: &Node| folder.join(entry.text()).as_ref() == Some(target);
        let Some((path, document, settings)) = self.present_kustomization(folder) else {
            self.set_field(folder, field, |list, examples| {
                let theirs: Vec<&Node> = examples
                    .iter()
                    .flat_map(|example| example["resources"].items())
                    .collect();
                let mut entries = list.items().to_vec();
                if !entries.iter().any(names_target) {
                    entries.push(entry_like(&theirs, target, folder, is_folder));
                }
                Node::list(entries)
            });
            return Ok(());
        };
        if settings["bases"]
            .items()
            .iter()
            .chain(settings[field].items())
            .any(names_target)
        {
            return Ok(());
        }
        let others: Vec<&Node> = ["resources", "generators"]
            .iter()
            .flat_map(|field| settings[*field].items())
            .collect();
        let entry = entry_like(&others, target, folder, is_folder);
        let by_hand = format!(
            "fix the file and run this again; the line to add under `{field}:` is `- {}`",
            entry.text()
        );
        let file = self.blueprint.model.snapshot.file_at(&path);
        if file.is_some_and(|file| file.documents().len() > 1) {
            return Err(Failure::refused(
                format!("{path} cannot be edited safely: it holds several documents"),
                by_hand,
            ));
        }
        let spelling = document
            .keys()
            .find(|key| key.eq_ignore_ascii_case(field))
            .unwrap_or(field);
        let list = Location::first_document(&path).dig(&[spelling]);
        self.edits.push((
            list.edit(Op::insert(entry, Order::Chosen(position)), by_hand),
            Necessity::Required,
        ));
        Ok(())
    }

    fn lay(&mut self, output_item: &OutputItem) -> Result<()> {
        match output_item {
            OutputItem::Manifests(file_target, rendered) => {
                return self.manifests(file_target, rendered);
            }
            OutputItem::Data(path, data) => {
                self.create(path, self.stylist.print_data(data).into_bytes())
            }
            OutputItem::File(file_target, content) => {
                if is_kustomization(&file_target.path) {
                    let text = String::from_utf8_lossy(content);
                    let document = yaml::parse(&text, FileId::NONE)
                        .documents
                        .pop()
                        .unwrap_or_default();
                    self.given_kustomizations.insert(
                        file_target.path.parent(),
                        (file_target.path.clone(), document),
                    );
                }
                self.create(&file_target.path, content.clone());
                return self.register(&file_target.path, false, &file_target.registration);
            }
            OutputItem::Template(path, text) => self.create_as_is(path, text.clone().into_bytes()),
            OutputItem::Kustomization {
                path,
                start,
                examples,
            } => {
                let start = if examples.is_empty() {
                    typed()
                } else {
                    start.clone()
                };
                self.new_kustomizations
                    .insert(path.parent(), (path.clone(), start, examples.clone()));
            }
            OutputItem::Listing {
                target,
                is_folder,
                registration,
            } => return self.register(target, *is_folder, registration),
            OutputItem::Field { folder, key, value } => {
                if self.present_kustomization(folder).is_none() {
                    // A list may have entries from other outputs already.
                    self.set_field(folder, key, |earlier, _| {
                        let mut items = earlier.items().to_vec();
                        items.retain(|item| !value.items().iter().any(|new| new.same(item)));
                        items.extend_from_slice(value.items());
                        if value.is_list() {
                            Node::list(items)
                        } else {
                            value.clone()
                        }
                    });
                }
            }
            OutputItem::Edit(edit, necessity) => self.edits.push((edit.clone(), necessity.clone())),
        }
        Ok(())
    }
}

pub fn plan(blueprint: &Blueprint, outputs: &Outputs) -> Result<Registered> {
    let mut registrar = Registrar {
        blueprint,
        stylist: Stylist::new(blueprint),
        edits: Vec::new(),
        texts: HashMap::default(),
        new_kustomizations: HashMap::default(),
        given_kustomizations: HashMap::default(),
    };
    let late = outputs.late.iter().filter(|_| outputs.needs.reads_folder);
    for output_item in outputs.all.iter().chain(late) {
        registrar.lay(output_item)?;
    }
    let mut draft = Draft::new(blueprint.model.snapshot);
    draft.plan.notes.clone_from(&outputs.notes);
    draft.plan.todo.clone_from(&outputs.todo);
    let (mut kept, mut awaits_permission) = (Vec::new(), false);
    for (edit, necessity) in &registrar.edits {
        if let Edit::Create { path, content } = edit
            && blueprint.is_read_by_counterpart(path)
        {
            kept.push(KeptFile {
                path: path.clone(),
                wanted: String::from_utf8_lossy(content).into_owned(),
            });
            continue;
        }
        match (draft.apply(edit), necessity) {
            (Ok(()), Necessity::Permission(note)) => draft.plan.notes.push(note.clone()),
            (Ok(()), _) => {}
            (Err(failure), Necessity::Required) => return Err(failure),
            (Err(failure), _) => {
                awaits_permission |= matches!(necessity, Necessity::Permission(_));
                draft.plan.todo.push(failure.help);
            }
        }
    }
    Ok(Registered {
        plan: draft.plan,
        kept,
        awaits_permission,
    })
}
