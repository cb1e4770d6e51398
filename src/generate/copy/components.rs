//! A component, with the variables that it reads, is one choice.

use std::collections::BTreeSet;

use itertools::Itertools;

use crate::flag::Flag;
use crate::generate::examples::words::holds;
use crate::generate::layout::reach::find;
use crate::generate::layout::{Layout, LayoutProposal, Original, Purpose};
use crate::kube::envsubst::{Fragment, default_of, fragments};
use crate::learn::most;
use crate::model::EngineKind;
use crate::model::request::{Exposure, Request};
use crate::repo::{RepoPath, Snapshot};
use crate::yaml::Node;

pub struct Component {
    pub folder: RepoPath,
    /// The claim that it makes, as it is written.
    pub claim: Option<Node>,
    /// It names the workload's claim, as a backup does.
    reads_claim: bool,
    pub kinds: BTreeSet<String>,
    pub variables: BTreeSet<String>,
    /// Those of them that have no default.
    pub required: BTreeSet<String>,
    /// Most of the voters have it.
    pub is_usual: bool,
    pub is_chosen: bool,
}

/// Every component that a voter has.
#[derive(Default)]
pub struct Components {
    pub all: Vec<Component>,
}

fn variables_where(node: &Node, is_wanted: impl Fn(&str) -> bool) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    node.each_scalar(&mut |scalar| {
        for output_item in fragments(scalar.text()) {
            if let Fragment::Variable { name, modifier, .. } = output_item
                && is_wanted(modifier)
            {
                names.insert(name.to_owned());
            }
        }
    });
    names
}

pub fn variables_in(node: &Node) -> BTreeSet<String> {
    variables_where(node, |_| true)
}

/// A claim whose name is a variable is each workload's own.
fn names_own_claim(document: &Node) -> bool {
    const KEYS: [&str; 4] = ["claimName", "existingClaim", "pvc", "sourcePVC"];
    find(document, &KEYS).is_some_and(|own| !variables_in(own).is_empty())
}

/// The folder that the document's components start from, and those that are not the neighbour's own.
pub fn listed_by(snapshot: &Snapshot, original: &Original) -> (RepoPath, Vec<RepoPath>) {
    let (document, spec) = (&original.document, original.document.spec());
    let applied = || {
        let mut tops = Vec::from_iter(document.path.ancestors()).into_iter().rev();
        tops.find_map(|top| {
            top.join(spec["path"].str()?)
                .filter(|own| snapshot.is_folder(own))
        })
    };
    let (base, list) = match document.is_kustomization() {
        true => (document.path.parent(), &document.node["components"]),
        false => (applied().unwrap_or_default(), &spec["components"]),
    };
    let folders = list.strings().filter_map(|entry| base.join(entry));
    let shared = folders
        .filter(|own| snapshot.is_folder(own) && original.renaming.path(own) == *own)
        .collect();
    (base, shared)
}

fn lists_of<'p>(neighbour: &'p LayoutProposal) -> impl Iterator<Item = &'p Original> {
    let lists = neighbour
        .slots
        .iter()
        .filter(|own| matches!(own.purpose, Purpose::Declaration | Purpose::Kustomization));
    lists.flat_map(|own| &own.original)
}

fn of_neighbour(snapshot: &Snapshot, neighbour: &LayoutProposal) -> BTreeSet<RepoPath> {
    lists_of(neighbour)
        .flat_map(|own| listed_by(snapshot, own).1)
        .collect()
}

/// Whether several voters get the component through one and the same list.
fn is_of_namespaces(snapshot: &Snapshot, layout: &Layout, component: &RepoPath) -> bool {
    let lists = layout.voters.iter().filter_map(|voter| {
        lists_of(voter).find(|own| listed_by(snapshot, own).1.contains(component))
    });
    let mut seen = BTreeSet::new();
    lists.into_iter().any(|own| !seen.insert(own.content.at))
}

/// Whether only one neighbour among several has it.
fn is_one_neighbours_own(snapshot: &Snapshot, layout: &Layout, component: &RepoPath) -> bool {
    let all = || layout.voters.iter().chain(&layout.others);
    let users = all().filter(|own| of_neighbour(snapshot, own).contains(component));
    users.map(LayoutProposal::name).all_equal()
        && all().map(LayoutProposal::name).unique().count() > 2
}

impl Component {
    fn read(snapshot: &Snapshot, folder: RepoPath) -> Self {
        let files = snapshot.files_under(&folder);
        let documents = || {
            files
                .iter()
                .filter(|own| own.path.is_yaml())
                .flat_map(|own| own.documents())
        };
        Self {
            claim: documents()
                .find(|own| own["kind"].text() == "PersistentVolumeClaim")
                .cloned(),
            reads_claim: documents().any(names_own_claim),
            kinds: documents()
                .map(|own| own["kind"].text().to_owned())
                .collect(),
            variables: documents().flat_map(variables_in).collect(),
            required: documents()
                .flat_map(|own| variables_where(own, |modifier| default_of(modifier).is_none()))
                .collect(),
            is_usual: false,
            is_chosen: false,
            folder,
        }
    }

    pub fn answers_to(&self, word: &str) -> bool {
        self.folder.name() == word
            || self.folder.as_str().ends_with(&format!("/{word}"))
            || self.folder.as_str() == word
    }
}

impl Components {
    /// Takes what most voters have. One that makes a claim comes only with `--pvc`, and then if
    /// most of those with a claim get theirs that way.
    pub fn choose(snapshot: &Snapshot, layout: &Layout, request: &Request) -> Self {
        let theirs = Vec::from_iter(layout.voters.iter().map(|own| of_neighbour(snapshot, own)));
        let folders: BTreeSet<&RepoPath> = theirs.iter().flatten().collect();
        let mut all = Vec::from_iter(
            folders
                .into_iter()
                .map(|own| Component::read(snapshot, own.clone())),
        );
        let claiming = Vec::from_iter(
            all.iter()
                .filter(|own| own.claim.is_some())
                .map(|own| own.folder.clone()),
        );
        let has_claim = |(voter, own): &(&LayoutProposal, &BTreeSet<RepoPath>)| {
            voter.has_claim || claiming.iter().any(|folder| own.contains(folder))
        };
        let is_named = |flag, own: &Component| {
            request
                .answers
                .all(flag)
                .iter()
                .any(|word| own.answers_to(word))
        };
        let electorate = if layout.is_named { 1 } else { theirs.len() };
        let is_flux = layout
            .plan
            .workloads
            .first()
            .is_none_or(|own| own.engine == EngineKind::Flux);
        for component in &mut all {
            let mut voters = Vec::from_iter(layout.voters.iter().zip(&theirs).take(electorate));
            // A namespace's kustomization is one example, however many workloads it lists.
            if is_of_namespaces(snapshot, layout, &component.folder) {
                let mut seen = BTreeSet::new();
                voters.retain(|own| seen.insert(&own.0.namespace));
            }
            let voters = voters.into_iter();
            let has_it =
                |(_, own): (&LayoutProposal, &BTreeSet<RepoPath>)| own.contains(&component.folder);
            component.is_usual = most(voters.clone().map(has_it)) == Some(true);
            let by_default = match component.claim {
                // Only Flux's variables can be given, and those name the claim and its size.
                Some(_) => {
                    request.answers.has(Flag::Pvc)
                        && (is_flux || component.required.is_empty())
                        && most(voters.filter(has_claim).map(has_it)) == Some(true)
                }
                None if component.reads_claim && !request.answers.has(Flag::Pvc) => false,
                // A route decides who can reach the app, and a second Service would collide with ours.
                None if component.kinds.iter().any(|own| {
                    Exposure::of_kind(own).is_some()
                        || own == "Service" && request.service.is_some()
                }) =>
                {
                    false
                }
                None => {
                    component.is_usual
                        && !is_one_neighbours_own(snapshot, layout, &component.folder)
                }
            };
            component.is_chosen = is_named(Flag::With, component)
                || by_default && !is_named(Flag::Without, component);
        }
        Self { all }
    }

    pub fn chosen(&self) -> impl Iterator<Item = &Component> {
        self.all.iter().filter(|own| own.is_chosen)
    }

    /// The component that makes the workload's claim.
    pub fn of_claim(&self) -> Option<&Component> {
        self.chosen().find(|own| own.claim.is_some())
    }

    /// The voters that made the same choice for the claim, and wherever ours is not the usual one. Their
    /// variables and `dependsOn` are the ones that go with it.
    pub fn followers<'l>(
        &self,
        snapshot: &Snapshot,
        layout: &'l Layout<'l>,
    ) -> Vec<&'l LayoutProposal<'l>> {
        let agrees = |voter: &&LayoutProposal| {
            let theirs = of_neighbour(snapshot, voter);
            self.all.iter().all(|own| {
                own.is_usual == own.is_chosen && own.claim.is_none()
                    || theirs.contains(&own.folder) == own.is_chosen
            })
        };
        let agreeing = Vec::from_iter(layout.voters.iter().filter(agrees));
        if agreeing.is_empty() {
            layout.voters.iter().collect()
        } else {
            agreeing
        }
    }

    /// The list of the chosen components that belong where these originals have theirs.
    pub fn entries(&self, snapshot: &Snapshot, originals: &[&Original]) -> Vec<Node> {
        let entry = |component: &Component| {
            originals.iter().find_map(|original| {
                let (base, listed) = listed_by(snapshot, original);
                let ours = original.renaming.path(&base);
                listed
                    .contains(&component.folder)
                    .then(|| Node::string(component.folder.relative_to(&ours)))
            })
        };
        // One component may patch what another brings.
        let order = Vec::from_iter(originals.iter().flat_map(|own| listed_by(snapshot, own).1));
        let mut chosen = Vec::from_iter(self.chosen());
        chosen.sort_by_key(|own| order.iter().position(|folder| *folder == own.folder));
        chosen.into_iter().filter_map(entry).collect()
    }

    /// A `dependsOn` without the operators that are named like a component which was left out.
    pub fn without_their_dependencies(&self, list: &Node) -> Node {
        let is_needless = |entry: &Node| {
            self.all
                .iter()
                .any(|own| !own.is_chosen && holds(entry["name"].text(), own.folder.name()))
        };
        Node::list(list.items().iter().filter(|own| !is_needless(own)).cloned())
    }

    /// The entries of a `dependsOn` that are named like a chosen component.
    pub fn their_dependencies<'n>(&self, list: &'n Node) -> impl Iterator<Item = &'n Node> {
        let is_needed = |entry: &&Node| {
            self.chosen()
                .any(|own| holds(entry["name"].text(), own.folder.name()))
        };
        list.items().iter().filter(is_needed)
    }

    /// Whether only components that were left out read the variable.
    pub fn is_idle(&self, variable: &str) -> bool {
        let mut readers = self
            .all
            .iter()
            .filter(|own| own.variables.contains(variable))
            .peekable();
        readers.peek().is_some() && readers.all(|own| !own.is_chosen)
    }
}

/// The text with the values of the variables that have one, and the defaults of the others.
pub fn filled_in(text: &str, value: &dyn Fn(&str) -> Option<String>) -> String {
    let Some((before, rest)) = text.split_once("${") else {
        return text.to_owned();
    };
    let mut depth = 1;
    let closes = |c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        depth == 0
    };
    let (inner, after) = rest.split_once(closes).unwrap_or((rest, ""));
    let (name, default) = inner.split_once(':').unwrap_or((inner, ""));
    let own =
        value(name).unwrap_or_else(|| filled_in(default.trim_start_matches(['=', '-']), value));
    format!("{before}{own}{}", filled_in(after, value))
}
