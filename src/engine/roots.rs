//! Which root a new workload joins.

use std::fmt;

use foldhash::HashMap;
use itertools::Itertools;

use super::both::engine;
use super::discover::folders_of_workloads;
use crate::failure::{Failure, Result};
use crate::kube::Origin;
use crate::model::{
    EngineKind, Existence, Form, Model, OutsideRoot, Reconciler, ReconcilerId, Shape, Source,
    Workload, add_to_config,
};
use crate::repo::RepoPath;

#[derive(Clone, Copy)]
pub struct Root<'a> {
    pub reconciler: &'a Reconciler,
    pub source: &'a Source,
}

impl<'a> Root<'a> {
    /// Returns the reconciler as a root. Of several sources, it takes the one that yields the most.
    pub fn of(reconciler: &'a Reconciler) -> Option<Self> {
        let source = reconciler
            .sources
            .iter()
            .rev()
            .max_by_key(|source| (source.folder.is_some(), source.build.objects.len()))?;
        Some(Self { reconciler, source })
    }

    /// Returns every root of a reconciler. Each tree of folders under an ApplicationSet is a root
    /// of its own.
    fn all_of(reconciler: &'a Reconciler) -> Vec<Self> {
        let is_tree =
            |source: &&Source| matches!(source.form, Form::Generated(_)) && source.folder.is_some();
        let trees: Vec<Self> = reconciler
            .sources
            .iter()
            .filter(is_tree)
            .map(|source| Self { reconciler, source })
            .collect();
        if trees.is_empty() {
            return Self::of(reconciler).into_iter().collect();
        }
        trees
    }

    pub fn holding(model: &'a Model, workload: &Workload) -> Option<Self> {
        let reconciler = &model[root_of(model, workload)];
        let declaration = &intermediate(model, workload)
            .unwrap_or(&model[workload.owner])
            .declaration;
        let source = reconciler.sources.iter().find(|source| {
            source.build.objects.iter().any(|object| {
                object.node.at == declaration.node.at && object.name() == declaration.name()
            })
        });
        source
            .map(|source| Self { reconciler, source })
            .or_else(|| Self::of(reconciler))
    }

    pub fn workloads(&self, model: &'a Model) -> impl Iterator<Item = &'a Workload> + use<'a> {
        let id = self.reconciler.id;
        let all = model.workloads.iter();
        all.filter(move |workload| workload.root == id || root_of(model, workload) == id)
    }

    pub fn folder(&self) -> RepoPath {
        self.source.folder.clone().unwrap_or_default()
    }

    /// Whether the reconciler is this root, or its counterpart on another cluster.
    pub fn is_like(&self, other: &Reconciler) -> bool {
        other.name == self.reconciler.name && other.folders().eq(self.reconciler.folders())
    }

    /// `init --operators` keeps operators apart from workloads.
    pub fn is_for_operators(&self) -> bool {
        self.folder().segments().next() == Some("operators")
    }

    /// Whether the word ends its name or its folder, as `staging` ends `root-staging` and `apps/staging`.
    pub fn ends_in(&self, word: &str) -> bool {
        let before = self.reconciler.name.strip_suffix(word);
        before.is_some_and(|before| before.ends_with('-')) || self.folder().name() == word
    }

    /// Returns the value of `--root` that means this root.
    pub fn key(&self) -> String {
        self.source
            .folder
            .as_ref()
            .map_or_else(|| self.reconciler.name.clone(), ToString::to_string)
    }
}

/// Returns the value of `--root` for each root. Roots that read one folder go by their names.
pub fn keys(roots: &[Root]) -> Vec<String> {
    let key_of = |root: &Root| {
        let is_rival = |other: &Root| {
            other.key() == root.key() && other.reconciler.name != root.reconciler.name
        };
        if roots.iter().any(is_rival) {
            root.reconciler.name.clone()
        } else {
            root.key()
        }
    };
    roots.iter().map(key_of).collect()
}

impl fmt::Display for Root<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.reconciler.is_controller()
            && let Some(folder) = &self.source.folder
        {
            write!(formatter, "{} ({folder})", self.reconciler.name)
        } else {
            formatter.write_str(&self.reconciler.name)
        }
    }
}

/// Returns the Application that a template makes only to apply the folder with this workload's own
/// Application.
pub fn intermediate<'a>(model: &'a Model, workload: &Workload) -> Option<&'a Reconciler> {
    let parent = &model[workload.root];
    let is_named_alike = |folder: &RepoPath| {
        !folder.is_root() && (workload.name.contains(folder.name()) || parent.children.len() == 1)
    };
    let is_made = matches!(
        parent.declaration.origin,
        Origin::Templated { .. } | Origin::Rendered
    );
    (is_made
        && workload.shape == Shape::Declared
        && parent.is("Application")
        && parent.parent.is_some()
        && parent.folders().any(is_named_alike))
    .then_some(parent)
}

/// Returns the root that a workload beside this one would join.
fn root_of(model: &Model, workload: &Workload) -> ReconcilerId {
    intermediate(model, workload)
        .and_then(|between| between.parent)
        .unwrap_or(workload.root)
}

/// Ranks a root for a new workload, where lower is likelier. Only the likeliest tier is offered.
fn tier(root: &Root, workloads: &[&Workload], is_mostly_by_hand: bool, wants_chart: bool) -> u8 {
    let reconciler = root.reconciler;
    // The root that bootstraps Flux may hold Flux's own charts, which says nothing about where apps go.
    let is_flux_itself = |workload: &Workload| {
        super::flux::manages_itself(reconciler)
            && workload.namespace.as_deref() == Some(super::flux::NAMESPACE)
    };
    let has_neighbours = workloads.iter().any(|workload| {
        (!wants_chart || !workload.releases.is_empty()) && !is_flux_itself(workload)
    });
    let is_empty = root.source.build.hidden_children.is_none()
        && reconciler.children.is_empty()
        && workloads.is_empty()
        && reconciler
            .objects()
            .all(|object| object.kind() != "AppProject");
    let is_unreadable =
        root.source.folder.is_none() && !matches!(root.source.form, Form::Generated(_));
    match reconciler.existence {
        _ if is_unreadable => 6,
        // Where people apply most workloads themselves, an Application with a child or two is no root for the rest.
        Existence::ByHand if is_mostly_by_hand && !workloads.is_empty() => 0,
        _ if is_mostly_by_hand && reconciler.existence != Existence::ByHand => 5,
        Existence::Declared if reconciler.is_guessed() => 5,
        _ if root.is_for_operators() => 4,
        Existence::ByHand => {
            if workloads.is_empty() {
                7
            } else {
                2
            }
        }
        _ if root.source.folder.is_none() && !has_neighbours => 4,
        _ if has_neighbours || is_empty || matches!(root.source.form, Form::LocalChart) => 0,
        _ if workloads.is_empty() && reconciler.children.is_empty() => 3,
        _ if workloads.is_empty() => 5,
        _ => u8::from(super::flux::manages_itself(reconciler)),
    }
}

/// Returns every root, likely or not.
pub fn all<'a>(model: &'a Model, wanted_engine: Option<EngineKind>) -> Vec<Root<'a>> {
    let go_betweens: Vec<ReconcilerId> = model
        .workloads
        .iter()
        .filter_map(|workload| Some(intermediate(model, workload)?.id))
        .collect();
    let reconcilers = model
        .reconcilers
        .iter()
        .filter(|reconciler| wanted_engine.is_none_or(|wanted| wanted == reconciler.engine));
    reconcilers
        .filter(|reconciler| engine(reconciler.engine).is_root(reconciler, model))
        .filter(|reconciler| !go_betweens.contains(&reconciler.id))
        .flat_map(Root::all_of)
        .collect()
}

/// Returns the roots that a workload could join without being told which. A chart prefers roots
/// that have charts.
pub fn candidates<'a>(
    model: &'a Model,
    wanted_engine: Option<EngineKind>,
    wants_chart: bool,
    is_wanted: impl Fn(&Root) -> bool,
) -> Vec<Root<'a>> {
    let mut members: HashMap<ReconcilerId, Vec<&Workload>> = HashMap::default();
    model.workloads.iter().for_each(|workload| {
        members
            .entry(root_of(model, workload))
            .or_default()
            .push(workload)
    });
    // A root whose list is broken loses its workloads, and they are no more applied by hand than before.
    let applied: Vec<&RepoPath> = model
        .reconcilers
        .iter()
        .filter(|owner| owner.is_controller())
        .flat_map(Reconciler::folders)
        .collect();
    let is_by_hand = |workload: &&Workload| {
        workload.engine == EngineKind::Argo
            && model[workload.root].existence == Existence::ByHand
            && !applied.iter().any(|folder| workload.path.is_within(folder))
    };
    let is_mostly_by_hand =
        model.workloads.iter().filter(is_by_hand).count() * 3 > model.workloads.len() * 2;
    let roots = all(model, wanted_engine).into_iter().filter(is_wanted);
    let ranked: Vec<(u8, Root)> = roots
        .map(|root| {
            (
                tier(
                    &root,
                    members.get(&root.reconciler.id).map_or(&[], Vec::as_slice),
                    is_mostly_by_hand,
                    wants_chart,
                ),
                root,
            )
        })
        .collect();
    let best = ranked
        .iter()
        .map(|(tier, _)| *tier)
        .min()
        .filter(|tier| *tier < 7);
    distinct(
        ranked
            .into_iter()
            .filter(|(tier, _)| Some(*tier) == best)
            .map(|(_, root)| root),
    )
}

/// Drops repeated roots, since two clusters that read one folder are one choice.
fn distinct<'a>(roots: impl Iterator<Item = Root<'a>>) -> Vec<Root<'a>> {
    roots
        .unique_by(|root| (root.key(), root.reconciler.to_string()))
        .collect()
}

/// Returns the roots that answer to a name or a source path.
pub fn named<'a>(model: &'a Model, wanted: &str) -> Vec<Root<'a>> {
    let path = RepoPath::parse(wanted);
    let all = model.reconcilers.iter().flat_map(|reconciler| {
        reconciler
            .sources
            .iter()
            .map(move |source| Root { reconciler, source })
    });
    let by_path = all.filter(|root| root.source.folder.is_some() && root.source.folder == path);
    let by_name = model
        .reconcilers
        .iter()
        .filter(|reconciler| reconciler.name == wanted)
        .filter_map(Root::of);
    let found = distinct(by_path.chain(by_name));
    // An ApplicationSet often shares its name and its folder with the Application that applies it.
    let rank = |root: &Root| {
        let has_workloads = model
            .workloads
            .iter()
            .any(|workload| workload.root == root.reconciler.id);
        (
            has_workloads,
            root.reconciler.is_controller(),
            root.reconciler.is("ApplicationSet"),
        )
    };
    let best = found.iter().map(rank).max();
    let mut found: Vec<Root> = found
        .into_iter()
        .filter(|root| Some(rank(root)) == best)
        .collect();
    // Two ApplicationSets may take different folders from one tree.
    found.dedup_by_key(|root| match &root.source.form {
        Form::Generated(filter) => (root.key(), Vec::from_iter(filter.patterns())),
        _ => (root.key(), Vec::new()),
    });
    let is_folder_alone = found.iter().all(|root| {
        matches!(
            root.reconciler.existence,
            Existence::ByHand | Existence::Assumed
        )
    });
    if is_folder_alone && let Some(folder) = path {
        let listing = listing_the_content_of(model, &folder);
        if !listing.is_empty() {
            return listing;
        }
    }
    found
}

/// Returns the ApplicationSets and the charts that name the workloads in a folder, one by one.
fn listing_the_content_of<'a>(model: &'a Model, folder: &RepoPath) -> Vec<Root<'a>> {
    let is_inside = |workload: &&Workload| {
        let own = intermediate(model, workload).unwrap_or(&model[workload.owner]);
        own.folders()
            .any(|own| own.parent() == *folder && !folder.is_root())
    };
    let roots = model
        .workloads
        .iter()
        .filter(is_inside)
        .filter_map(|workload| Root::holding(model, workload));
    let lists = roots.filter(|root| match root.source.form {
        Form::LocalChart => true,
        Form::Generated(_) => root.source.folder.is_none(),
        _ => false,
    });
    distinct(lists.filter(|root| root.reconciler.is_controller()))
}

/// Explains why there is no root to work with, and what to do about it.
pub fn none_found(model: &Model) -> Failure {
    if let Some(unread) = model.unread_roots.first() {
        let message = format!(
            "the workloads of {} cannot be read: {}",
            unread.name, unread.why
        );
        return Failure::refused(
            message,
            format!(
                "name the folder to join with --root PATH, or {}",
                unread.help
            ),
        );
    }
    let mut help = "add --init to start one here, -C DIR to work elsewhere, or --root PATH if the root is kept outside it".to_owned();
    let lines: Vec<String> = folders_of_workloads(model)
        .iter()
        .map(OutsideRoot::as_config)
        .collect();
    if !lines.is_empty() {
        help += &add_to_config(
            ". If Terraform or a person declares the root",
            &lines.join("\n"),
        );
    }
    Failure::unusable(
        "this folder is not a GitOps repository: it has no Argo CD Application and no Flux Kustomization",
        help,
    )
}

pub fn only<'a>(model: &Model, roots: &[Root<'a>]) -> Result<Root<'a>> {
    match roots {
        [root] => Ok(*root),
        [] => Err(none_found(model)),
        _ => Err(Failure::unusable(
            format!(
                "the workload could join several roots: {}",
                roots
                    .iter()
                    .map(ToString::to_string)
                    .collect::<Vec<_>>()
                    .join(", ")
            ),
            format!(
                "choose with --root NAME|PATH, such as --root {}, or follow a neighbour with --like WORKLOAD",
                keys(roots)[0]
            ),
        ).choose("root", keys(roots))),
    }
}
