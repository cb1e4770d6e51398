//! The part of generation that both engines share: what the neighbours do, and how files get written and registered.

mod category;
mod changed_answers;
mod context;
mod entry;
mod family;
mod init;
mod listing;
mod namespace;
mod overlay;
mod part_habits;
mod short_name;
mod siblings;
mod values;
mod writer;

pub use context::request_context;
pub use entry::Entries;
pub use init::skeleton;
pub use overlay::{Overlay, Parts, PlannedSecret};
pub use short_name::is_named;
pub use siblings::{Placement, Sibling, Siblings, as_written};
pub use values::add_values;
pub use writer::{Planned, Route, Writer};

use super::engine;
use super::roots::Root;
use crate::failure::{Failure, Result};
use crate::kube::kustomize::KUSTOMIZATION_NAMES;
use crate::learn::Holes;
use crate::model::request::{Package, Request};
use crate::model::{EngineKind, Model, Role, Shape, Workload};
use crate::repo::{Entry, RepoPath};
use crate::template::Template;
use crate::yaml::Node;

/// Everything that planning one workload depends on.
pub struct Job<'a> {
    pub model: &'a Model<'a>,
    pub root: Root<'a>,
    pub request: &'a Request,
    pub template: &'a Template,
    /// The answers to the template's questions.
    pub vars: &'a Node,
    pub siblings: &'a Siblings<'a>,
    /// The workload of that name, if there is one.
    pub existing: Option<&'a Workload>,
    /// The address that the user or git gave, and whether it outranks the manifests.
    pub git_url: Option<(&'a str, bool)>,
}

impl<'a> Job<'a> {
    pub fn plan(&self) -> Result<Planned> {
        for list in KUSTOMIZATION_NAMES.map(|name| self.root.folder().child(name)) {
            if let Entry::Elsewhere(why) = self.model.snapshot.entry(&list) {
                return Err(Failure::refused(
                    format!("cannot register in {list}: {why}"),
                    "scaffold writes only inside the repository",
                ));
            }
        }
        self.refuse_other_shapes()?;
        let mut writer = Writer::new(self);
        if let Some(workload) = self.amended() {
            writer.refuse_changed_answers(workload)?;
        }
        engine(self.root.reconciler.engine).plan(self, &mut writer)?;
        writer.finish()
    }

    /// A template's output cannot be edited, and under a root that cannot be read only the neighbours show what works.
    fn refuse_other_shapes(&self) -> Result<()> {
        if let Some(workload) = self.amended().filter(|workload| {
            let has_folder = workload.engine == EngineKind::Argo
                && self.model[workload.owner].folders().next().is_some();
            workload.shape == Shape::Rendered && !has_folder
        }) {
            let message = format!(
                "{} comes from a template, which scaffold does not edit",
                workload.name
            );
            return Err(Failure::refused(
                message,
                format!("change it in {}", workload.path),
            ));
        }
        let root = self.root;
        let is_unread = matches!(root.reconciler.role, Role::Outside | Role::Assumed)
            && root.reconciler.children.is_empty()
            && self.siblings.all.is_empty();
        let has_other_content = || {
            let files = self.model.snapshot.files_under(&root.folder());
            files.iter().any(|file| {
                file.document().get("apiVersion").is_some() && !self.model.is_reached(file.id)
            })
        };
        if self.existing.is_none() && is_unread && has_other_content() {
            return Err(Failure::refused(
                format!(
                    "the root of {} cannot be read, and what is in that folder has another shape than scaffold would write",
                    root.folder()
                ),
                "add the workload by hand, or describe the root with `[[root]]` in the config",
            ));
        }
        Ok(())
    }

    /// The workload that parts are being added to.
    pub fn amended(&self) -> Option<&'a Workload> {
        self.existing.filter(|_| self.request.package.is_none())
    }

    pub fn package(&self) -> Result<&'a Package> {
        self.request
            .package
            .as_ref()
            .ok_or_else(|| Failure::unusable("a new workload needs a chart", "give --chart"))
    }

    pub fn holes(&self) -> &'a Holes {
        &self.siblings.target
    }

    /// With no neighbour to follow: beside a root folder named `apps`, else at the top, and never where a root would pick it up.
    pub fn default_overlay_folder(&self) -> RepoPath {
        let root = self.root.folder();
        let beside = (root.name() == "apps" && root.segments().next() != Some("clusters"))
            .then(|| root.parent())
            .filter(|parent| !parent.is_root());
        let homes = beside
            .into_iter()
            .chain(["workloads", "apps", "overlays"].map(|name| RepoPath::root().child(name)));
        let folders: Vec<RepoPath> = homes.map(|home| home.child(&self.request.name)).collect();
        folders
            .iter()
            .find(|folder| !self.is_swept(folder))
            .unwrap_or(&folders[0])
            .clone()
    }

    /// Whether some other reconciler applies whatever appears in the folder.
    pub fn is_swept(&self, folder: &RepoPath) -> bool {
        use crate::model::Form;
        let others = self.model.reconcilers.iter().filter(|reconciler| {
            self.existing
                .is_none_or(|own| own.owner != reconciler.id || own.owner == own.root)
        });
        others
            .flat_map(|reconciler| &reconciler.sources)
            .any(|source| {
                let relative = source.folder.as_ref().and_then(|swept| folder.below(swept));
                match (&source.form, relative) {
                    (Form::Scan, Some(_)) => true,
                    (Form::Directory(filter), Some(relative)) => filter
                        .admits(format!("{relative}/kustomization.yaml").trim_start_matches('/')),
                    _ => false,
                }
            })
    }

    /// A new workload's folder must not be, or hold, something that is applied already.
    pub fn refuse_taken_folder(&self, folder: &RepoPath) -> Result<()> {
        let others = self.model.reconcilers.iter().filter(|other| {
            other.is_controller() && self.existing.is_none_or(|own| own.owner != other.id)
        });
        match others
            .into_iter()
            .find(|other| other.folders().any(|used| used.is_within(folder)))
            .filter(|_| self.existing.is_none())
        {
            Some(user) => Err(Failure::refused(
                format!(
                    "the name {} collides with the folder {folder}, which {user} applies",
                    self.request.name
                ),
                "choose another name",
            )),
            None => Ok(()),
        }
    }
}

/// A map of the entries that have a value.
pub fn fields<const N: usize>(entries: [(&str, Option<Node>); N]) -> Node {
    Node::map(
        entries
            .into_iter()
            .filter_map(|(key, value)| Some((key, value?))),
    )
}

pub fn text(value: impl AsRef<str>) -> Option<Node> {
    Some(Node::string(value))
}

/// `None` for null and for empty collections.
pub fn filled(node: &Node) -> Option<Node> {
    (!node.is_empty()).then(|| node.clone())
}
