//! A neighbour's document as we would have it: with our name, namespace, chart, version and paths.

use foldhash::{HashMap, HashSet};

use crate::engine::flux;
use crate::generate::examples::entries::KEYS_OF_VALUES;
use crate::generate::examples::words::{holds, in_camel_case, replaced};
use crate::generate::examples::{ObjectSource, actions, is_remote_entry};
use crate::generate::layout::{Layout, Original, Purpose, Renaming, Slot};
use crate::learn;
use crate::model::request::Request;
use crate::repo::{RepoPath, Snapshot};
use crate::yaml::{Node, Place, Quoting};

/// These name a type or an image, whatever words they hold.
const NEVER_RENAMED: [&str; 8] = [
    "apiVersion",
    "apiGroup",
    "group",
    "kind",
    "image",
    "repository",
    "repoURL",
    "finalizers",
];
/// What stands under these is a path, even with no `/`.
const KEYS_OF_PATHS: [&str; 15] = [
    "additionalValuesFiles",
    "bases",
    "components",
    "configurations",
    "crds",
    "envs",
    "files",
    "generators",
    "path",
    "patches",
    "patchesStrategicMerge",
    "resources",
    "transformers",
    "valueFiles",
    "valuesFile",
];
/// A namespace under these is another object's.
const REFERENCES: [&str; 5] = [
    "sourceRef",
    "chartRef",
    "dependsOn",
    "secretRef",
    "parentRefs",
];

pub struct Translator<'a> {
    snapshot: &'a Snapshot,
    layout: &'a Layout<'a>,
    request: &'a Request,
    /// The neighbours that have each text under each key.
    users: HashMap<(&'a str, &'a str), Vec<&'a str>>,
    /// The keys under which neighbours in several namespaces each name their own.
    namespaced: HashSet<&'a str>,
}

fn each_field<'n>(key: &'n str, node: &'n Node, visit: &mut impl FnMut(&'n str, &'n str)) {
    if node.is_scalar() {
        visit(key, node.text());
    }
    node.items()
        .iter()
        .for_each(|item| each_field(key, item, visit));
    for (key, value) in node
        .entries()
        .iter()
        .filter(|(key, _)| !KEYS_OF_VALUES.contains(&key.text()))
    {
        each_field(key.text(), value, visit);
    }
}

/// Where a scalar stands.
#[derive(Clone, Copy)]
struct Position<'p> {
    original: &'p Original,
    key: &'p str,
    parent: &'p str,
    /// The folder that a relative path starts from.
    base: &'p RepoPath,
}

impl<'a> Translator<'a> {
    pub fn new(snapshot: &'a Snapshot, layout: &'a Layout<'a>, request: &'a Request) -> Self {
        let (mut users, mut namespaces) = (
            HashMap::<_, Vec<&str>>::default(),
            HashMap::<_, HashSet<&str>>::default(),
        );
        for neighbour in layout.voters.iter().chain(&layout.others) {
            for original in neighbour.slots.iter().flat_map(|own| &own.original) {
                each_field("", &original.content, &mut |key, text| {
                    users.entry((key, text)).or_default().push(neighbour.name());
                    if key != "name" && text == neighbour.namespace && text != neighbour.name() {
                        namespaces.entry(key).or_default().insert(text);
                    }
                });
            }
        }
        let namespaced = namespaces.into_iter().filter(|(_, all)| all.len() > 1);
        Self {
            snapshot,
            layout,
            request,
            users,
            namespaced: namespaced.map(|own| own.0).collect(),
        }
    }

    /// The original's content, without Helm values, secrets, and references to files that we lack.
    pub fn translated(&self, original: &Original) -> Node {
        let base = original.document.path.parent();
        let at = Position {
            original,
            key: "",
            parent: "",
            base: &base,
        };
        self.node(
            &learn::without_identity(&without(&original.content, &original.renaming.left_out)),
            at,
        )
        .unwrap_or_default()
    }

    fn node(&self, node: &Node, at: Position) -> Option<Node> {
        if node.is_scalar() {
            let text = self.text(node.text(), at)?;
            return Some(match node.quoting() {
                _ if text == node.text() => node.relocated(Place::NOWHERE),
                Some(Quoting::Plain) if !actions::is_computed(&text) => Node::string(text),
                quoting => Node::scalar(&text, quoting.unwrap_or(Quoting::Text)),
            });
        }
        if node.is_list() {
            let items = Vec::from_iter(node.items().iter().filter_map(|item| self.node(item, at)));
            return (!items.is_empty() || node.is_empty()).then(|| Node::list(items));
        }
        // The components of a Flux Kustomization and the values files of a source start from its path.
        let own_folder = node["path"]
            .str()
            .filter(|_| !at.original.document.is_kustomization());
        let base = own_folder
            .and_then(|path| self.resolved(path, Position { key: "path", ..at }))
            .map(|own| own.1);
        let mut entries = Vec::new();
        for (key, value) in node
            .entries()
            .iter()
            .filter(|(key, _)| !KEYS_OF_VALUES.contains(&key.text()) || at.parent == "generators")
        {
            let inner = Position {
                key: key.text(),
                parent: at.key,
                base: base
                    .as_ref()
                    .filter(|_| key.text() != "path")
                    .unwrap_or(at.base),
                ..at
            };
            match self.node(value, inner) {
                Some(value) => entries.push((key.text(), value)),
                None if matches!(key.text(), "path" | "files" | "envs")
                    && at.key != "spec"
                    && !at.key.is_empty() =>
                {
                    return None;
                }
                None => {}
            }
        }
        Some(Node::map(entries))
    }

    /// The folder that the path starts from, and what it names.
    fn resolved(&self, path: &str, at: Position) -> Option<(RepoPath, RepoPath)> {
        let document = &at.original.document;
        let is_relative = document.is_kustomization()
            || matches!(at.key, "components" | "valueFiles") && !path.starts_with('/');
        let bases: Vec<RepoPath> = match is_relative {
            true => vec![at.base.clone()],
            // An artifact may start below the top of the repository.
            false => Vec::from_iter(document.path.ancestors())
                .into_iter()
                .rev()
                .collect(),
        };
        let found = |base: RepoPath| {
            Some((
                base.clone(),
                base.join(path).filter(|own| self.snapshot.exists(own))?,
            ))
        };
        bases.into_iter().find_map(found)
    }

    /// Returns `None` for the path of a file that the new workload lacks.
    fn path(&self, text: &str, at: Position) -> Option<Option<String>> {
        let renaming = &at.original.renaming;
        let start = match text.split_once('=') {
            Some((key, _)) => key.len() + 1,
            None if text.starts_with(['$', '@']) => text.find('/')? + 1,
            None => 0,
        };
        let (prefix, path) = text.split_at(start);
        let is_from_the_top = prefix.ends_with('/');
        let (base, theirs) = match is_from_the_top {
            true => self.resolved(path, Position { key: "path", ..at })?,
            false => self.resolved(path, at)?,
        };
        let ours = renaming.path(&theirs);
        if !self.snapshot.exists(&ours) && !self.layout.writes(&ours) {
            return Some(None);
        }
        if ours == theirs && renaming.path(&base) == base {
            return Some(Some(text.to_owned()));
        }
        // Only kustomize and Flux say which folder a path that climbs starts from.
        if path.starts_with("..")
            && !at.original.document.is_kustomization()
            && !matches!(at.key, "components" | "valueFiles")
        {
            return Some(Some(with_our_segments(text, renaming)));
        }
        let relative = ours.relative_to(&renaming.path(&base));
        let lead = ["./", "/"]
            .into_iter()
            .find(|own| path.starts_with(own) && !relative.starts_with(".."));
        let slash = if path.ends_with('/') { "/" } else { "" };
        let prefix = if is_from_the_top {
            prefix.to_owned()
        } else if let Some(key) = prefix
            .strip_suffix('=')
            .and_then(|own| self.values_key(own, renaming))
        {
            key + "="
        } else {
            with_our_name(prefix, renaming)
        };
        Some(Some(match relative.is_empty() {
            true => text.to_owned(),
            false => format!("{prefix}{}{relative}{slash}", lead.unwrap_or_default()),
        }))
    }

    /// Our key in a ConfigMap that gathers several releases' values, if the neighbour's is not made of its name.
    fn values_key(&self, theirs: &str, renaming: &Renaming) -> Option<String> {
        let is_entry_with_key = |own: &Slot| {
            matches!(own.purpose, Purpose::Entry { .. })
                && own.original.iter().any(|own| {
                    own.content
                        .text()
                        .split_once('=')
                        .is_some_and(|own| own.0 == theirs)
                })
        };
        let mut slots = self.layout.voters.iter().flat_map(|own| &own.slots);
        let is_needed = !holds(theirs, &renaming.name.old) && slots.any(is_entry_with_key);
        is_needed.then(|| format!("values-{}.yaml", renaming.name_in_fields))
    }

    fn of_the_chart(&self, text: &str, at: Position) -> Option<String> {
        let (renaming, ours) = (
            &at.original.renaming,
            self.request.package().filter(|_| !text.is_empty())?,
        );
        let (theirs, text) = (renaming.chart.as_ref()?, text.trim_end_matches('/'));
        let is_chart = (at.key.to_lowercase().starts_with("chart") || at.parent == "chart")
            && self.layout.plan.build == ObjectSource::NamedChart;
        let pairs = [
            (renaming.version.clone(), ours.pin.text().to_owned()),
            (
                theirs.repo.as_str().to_owned(),
                ours.chart.repo.as_str().to_owned(),
            ),
            (theirs.repo.url(), ours.chart.repo.url()),
            (theirs.url(), ours.chart.url()),
            (
                if is_chart {
                    theirs.name.clone()
                } else {
                    String::new()
                },
                ours.chart.name.clone(),
            ),
        ];
        pairs
            .into_iter()
            .find(|(old, _)| old == text && !old.is_empty() && old != "*")
            .map(|own| own.1)
    }

    fn text(&self, text: &str, at: Position) -> Option<String> {
        let (renaming, document) = (&at.original.renaming, &at.original.document);
        if let Some(ours) = self.of_the_chart(text, at) {
            return Some(ours);
        }
        if at.key == "valuesKey"
            && text.ends_with(".yaml")
            && let Some(ours) = self.values_key(text, renaming)
        {
            return Some(ours);
        }
        if NEVER_RENAMED.contains(&at.key)
            || is_remote_entry(text) && KEYS_OF_PATHS.contains(&at.key)
        {
            return Some(text.to_owned());
        }
        // The cluster was chosen, whatever words its name shares with the neighbour's.
        if at.parent == "destination"
            && matches!(at.key, "name" | "server")
            && !actions::is_computed(text)
        {
            return Some(renaming.on_our_cluster(text));
        }
        let is_path = !text.contains("://")
            && !text.contains(char::is_whitespace)
            && (text.contains('/') || KEYS_OF_PATHS.contains(&at.key));
        if let Some(ours) = is_path.then(|| self.path(text, at)).flatten() {
            return ours;
        }
        let is_named_so = at.key.to_lowercase().ends_with("namespace");
        let is_anothers = REFERENCES.contains(&at.parent)
            || at.parent == "metadata" && document.kind().starts_with("Application")
            || at.parent == "metadata" && document.declares().is_some() && text == flux::NAMESPACE;
        let is_a_namespace =
            is_named_so || self.namespaced.contains(at.key) || document.kind() == "Namespace";
        if text == renaming.namespace.old && is_a_namespace && !is_anothers {
            return Some(renaming.namespace.new.clone());
        }
        let name = &renaming.name.old;
        // `shop-qa` joins the project of `shop`.
        if at.key == "project" && text == name && holds(&renaming.name_in_fields, name) {
            return Some(text.to_owned());
        }
        let mut users = self.users.get(&(at.key, text)).into_iter().flatten();
        let is_a_name = text == name && at.key != "project" && !is_named_so;
        if !is_a_name
            && holds(text, name)
            && users.any(|other| !holds(other, name) && !holds(name, other))
        {
            return Some(text.to_owned());
        }
        let has_our_words =
            holds(text, name) || at.key == "path" && holds(text, &renaming.namespace.old);
        if is_path && text.contains('/') && has_our_words {
            return Some(with_our_segments(text, renaming));
        }
        Some(with_our_name(&renaming.on_our_cluster(text), renaming))
    }
}

pub fn with_our_name(text: &str, renaming: &Renaming) -> String {
    let (old, new) = (&renaming.name.old, &renaming.name_in_fields);
    let ours = replaced(text, old, new);
    match old.contains('-') && actions::is_computed(text) {
        true => replaced(&ours, &in_camel_case(old), new),
        false => ours,
    }
}

/// For a path with a glob or a parameter in it, which names nothing as it stands.
fn with_our_segments(text: &str, renaming: &Renaming) -> String {
    let start = text.len() - text.trim_start_matches(['.', '/']).len();
    let start = if text.starts_with(['$', '@']) {
        text.find('/').map_or(0, |at| at + 1)
    } else {
        start
    };
    let (prefix, path) = text.split_at(start);
    let slash = if path.ends_with('/') { "/" } else { "" };
    RepoPath::parse(path).map_or(text.to_owned(), |path| {
        format!("{prefix}{}{slash}", renaming.path(&path))
    })
}

fn without(node: &Node, items: &[Place]) -> Node {
    if items.is_empty() || node.is_scalar() {
        return node.clone();
    }
    match node.is_list() {
        true => Node::list(
            node.items()
                .iter()
                .filter(|own| !items.contains(&own.at))
                .map(|own| without(own, items)),
        ),
        false => Node::from_entries(
            node.entries()
                .iter()
                .map(|(key, value)| (key.clone(), without(value, items))),
        ),
    }
}
