//! Where a template makes each workload from a few lines, a new one gets lines like its neighbours'.
//!
//! The lines may be an element of a list generator, a file for a `files` generator, or an entry in a chart's values.

use super::{Job, Route, Sibling, Writer, as_written};
use crate::engine::roots::go_between;
use crate::failure::Result;
use crate::learn::{self, Example, Pattern};
use crate::model::{Form, Values};
use crate::repo::{File, RepoPath};
use crate::yaml::{Comments, Node, Place};

/// Stand-ins for what the model knows of a neighbour, so that its entry can be compared with the others'.
const VERSION: &str = "\u{e010}";
const REPOSITORY: &str = "\u{e011}";
const REPOSITORY_URL: &str = "\u{e012}";
const CHART_URL: &str = "\u{e013}";
const FOLDER: &str = "\u{e014}";
const VALUES: &str = "\u{e015}";
const VALUES_FILE: &str = "\u{e016}";
const CHART: &str = "\u{e017}";
const NAMESPACE: &str = "\u{e018}";

#[derive(Clone, Copy)]
enum Holder<'a> {
    List(&'a Node),
    /// The entry's key is the workload's name.
    Map(&'a Node),
    File(&'a File),
}

#[derive(Clone, Copy)]
struct Entry<'a> {
    holder: Holder<'a>,
    content: &'a Node,
}

impl Entry<'_> {
    fn holder_place(&self) -> Place {
        match self.holder {
            Holder::List(node) | Holder::Map(node) => node.at,
            Holder::File(_) => Place::NOWHERE,
        }
    }
}

/// The outermost item or key that names the workload.
fn search<'a>(node: &'a Node, name: &str) -> Option<Entry<'a>> {
    let names_it =
        |value: &Node| value.text().trim_end_matches('/').rsplit('/').next() == Some(name);
    let is_about = |item: &&Node| {
        names_it(item)
            || item
                .entries()
                .iter()
                .any(|(key, value)| key.text() != "namespace" && names_it(value))
    };
    let by_name = node.items().iter().find(|item| item["name"].text() == name);
    if let Some(content) = by_name.or_else(|| node.items().iter().find(is_about)) {
        return Some(Entry {
            holder: Holder::List(node),
            content,
        });
    }
    if let Some(content) = node.get(name) {
        return Some(Entry {
            holder: Holder::Map(node),
            content,
        });
    }
    let mut inner = node
        .entries()
        .iter()
        .map(|(_, value)| value)
        .chain(node.items());
    inner.find_map(|inner| search(inner, name))
}

/// The `key` of each generator of one kind, however deep it stands in a `matrix` or a `merge`.
fn generator_inputs<'a>(holder: &'a Node, kind: &str, key: &str, found: &mut Vec<&'a Node>) {
    for generator in holder["generators"].items() {
        found.extend(generator[kind].get(key));
        for nesting in ["matrix", "merge"] {
            generator_inputs(&generator[nesting], kind, key, found);
        }
    }
}

/// What the root's template reads: trees to search, and files that each stand for one workload.
fn inputs<'a>(job: &Job<'a>) -> (Vec<&'a Node>, Vec<&'a File>) {
    let (snapshot, root) = (job.model.snapshot, job.root);
    let (mut trees, mut globs) = (Vec::new(), Vec::new());
    // The `argocd-apps` chart has a key for its Applications.
    for release in job.model.releases_of(root.reconciler.id) {
        let layers = job.model[*release]
            .values
            .iter()
            .rev()
            .filter_map(|layer| match layer {
                Values::Inline(values) => Some(values),
                Values::File(path) => snapshot.file_at(path).map(File::document),
                Values::Unknown => None,
            });
        trees.extend(layers.filter_map(|values| values.get("applications")));
    }
    if let Form::LocalChart = root.source.form {
        let helm = &root.source.spec["helm"];
        trees.extend(helm.get("valuesObject"));
        let names = helm["valueFiles"]
            .items()
            .iter()
            .rev()
            .map(Node::text)
            .chain(["values.yaml"]);
        let files = names.filter_map(|name| snapshot.file_at(&root.folder().join(name)?));
        trees.extend(files.map(File::document));
        return (trees, Vec::new());
    }
    let written = &as_written(snapshot, &root.reconciler.declaration)["spec"];
    generator_inputs(written, "list", "elements", &mut trees);
    generator_inputs(written, "git", "files", &mut globs);
    let globs = globs.iter().flat_map(|list| list.items());
    let globs: Vec<_> = globs
        .filter_map(|entry| crate::kube::glob(entry["path"].text(), false))
        .collect();
    let is_matched = |file: &&File| globs.iter().any(|glob| glob.is_match(file.path.as_str()));
    let (whole, shared): (Vec<&File>, Vec<&File>) = snapshot
        .files()
        .filter(is_matched)
        .partition(|file| !file.document().is_list());
    trees.extend(shared.into_iter().map(File::document));
    // A generator may match the very files that make a folder a workload.
    let is_payload =
        |file: &File| file.path.name() == "Chart.yaml" || file.document().get("kind").is_some();
    (
        trees,
        whole.into_iter().filter(|file| !is_payload(file)).collect(),
    )
}

/// The entries of the neighbours that the new workload follows.
pub struct Entries<'s, 'a> {
    job: &'s Job<'a>,
    found: Vec<(&'s Sibling<'a>, Entry<'a>)>,
}

impl<'s, 'a> Entries<'s, 'a> {
    /// One for each place in which most of `peers` have an entry, such as a chart's values and those of an environment.
    pub fn of(job: &'s Job<'a>, peers: &[&'s Sibling<'a>]) -> Vec<Self> {
        let (trees, files) = inputs(job);
        let mut places: Vec<Self> = Vec::new();
        for sibling in peers {
            let between = go_between(job.model, sibling.workload)
                .and_then(|between| between.folders().next());
            let name = between.map_or(sibling.holes.name.as_str(), RepoPath::name);
            // Where a template is named after a workload, a key of that name holds only its settings.
            let template = job
                .model
                .snapshot
                .path_of(sibling.owner.declaration.node.at);
            if sibling.workload.shape == crate::model::Shape::Rendered
                && template.stem().contains(name)
            {
                continue;
            }
            let in_file = |file: &&&File| {
                file.path.stem() == name || file.path.segments().any(|segment| segment == name)
            };
            let own_file = files.iter().find(in_file).map(|file| Entry {
                holder: Holder::File(file),
                content: file.document(),
            });
            for entry in own_file
                .into_iter()
                .chain(trees.iter().filter_map(|tree| search(tree, name)))
            {
                match places
                    .iter_mut()
                    .find(|place| place.found[0].1.holder_place() == entry.holder_place())
                {
                    Some(place) => place.found.push((sibling, entry)),
                    None => places.push(Self {
                        job,
                        found: vec![(sibling, entry)],
                    }),
                }
            }
        }
        let has_model = |place: &Self| place.found.iter().any(|(sibling, _)| sibling.is_model);
        let sizes: Vec<usize> = places.iter().map(|place| place.found.len()).collect();
        if places.iter().any(has_model) {
            places.retain(has_model);
        } else if sizes.iter().any(|size| size * 2 > peers.len()) {
            places.retain(|place| place.found.len() * 2 > peers.len());
        } else {
            // The neighbours are spread over several lists, or have no entries.
            let is_spread = sizes.iter().sum::<usize>() * 2 > peers.len();
            places.sort_by_key(|place| std::cmp::Reverse(place.found.len()));
            places.truncate(usize::from(is_spread));
        }
        places
    }

    /// A name, a namespace and a chart are often one word, and then only `key` tells them apart.
    fn with_stand_ins(sibling: &Sibling, key: &str, node: &Node) -> Node {
        let release = sibling.release;
        let chart = release.and_then(|release| release.chart.as_ref());
        let is_values = |layer: &Values| matches!(layer, Values::Inline(values) if values.is_map() && values.same(node));
        let is_path = |path: Option<&RepoPath>| {
            node.text().contains('/')
                && path.is_some()
                && RepoPath::parse(node.text()).as_ref() == path
        };
        let text = node.text().trim_end_matches('/');
        let key = key.to_lowercase();
        let known = [
            (
                NAMESPACE,
                key.ends_with("namespace") && text == sibling.holes.namespace,
            ),
            (
                CHART,
                key.starts_with("chart") && text == sibling.holes.chart,
            ),
            (
                VERSION,
                release.is_some_and(|release| release.pin().str() == Some(text)),
            ),
            (
                REPOSITORY,
                chart.is_some_and(|chart| chart.repo.as_str() == text),
            ),
            (
                REPOSITORY_URL,
                chart.is_some_and(|chart| chart.repo.url() == text),
            ),
            (CHART_URL, chart.is_some_and(|chart| chart.url() == text)),
            (FOLDER, is_path(sibling.folder())),
            (
                VALUES_FILE,
                is_path(release.and_then(|release| release.values_file())),
            ),
            (
                VALUES,
                release.is_some_and(|release| release.values.iter().any(is_values)),
            ),
        ];
        if let Some((stand_in, _)) = known.into_iter().find(|(_, is_it)| *is_it) {
            return Node::string(stand_in);
        }
        if node.is_map() {
            let entries = node.entries().iter();
            return Node::map(entries.map(|(key, value)| {
                (key.text(), Self::with_stand_ins(sibling, key.text(), value))
            }));
        }
        if node.is_list() {
            return Node::list(
                node.items()
                    .iter()
                    .map(|item| Self::with_stand_ins(sibling, "", item)),
            );
        }
        node.clone()
    }

    /// Every key that most have, with its most frequent value. A stand-in counts even if few have it.
    fn agreed(&self, examples: &[Example], wanted: &[&str]) -> Option<Node> {
        let maps: Vec<Example> = examples
            .iter()
            .copied()
            .filter(|(node, _)| node.is_map())
            .collect();
        if let Some(stand_in) = wanted
            .iter()
            .filter(|stand_in| **stand_in != NAMESPACE)
            .find(|stand_in| examples.iter().any(|(node, _)| node.text() == **stand_in))
        {
            return Some(Node::string(stand_in));
        }
        // A list of maps, such as `sources`, is compared item by item.
        let lists: Vec<Example> = examples
            .iter()
            .copied()
            .filter(|(node, _)| node.items().first().is_some_and(Node::is_map))
            .collect();
        if lists
            .iter()
            .any(|(list, _)| list.any_scalar(|text| text == VERSION))
        {
            let length = learn::most_common(lists.iter().map(|(list, _)| list.items().len()))?;
            let items = (0..length).filter_map(|index| {
                let at_index: Vec<Example> = lists
                    .iter()
                    .filter_map(|(list, holes)| Some((list.items().get(index)?, *holes)))
                    .collect();
                self.agreed(&at_index, wanted)
            });
            return Some(Node::list(items));
        }
        if maps.len() * 2 <= examples.len() {
            return self.usual_value(examples);
        }
        let mut map = Node::empty_map();
        for key in maps.iter().flat_map(|(map, _)| map.keys()) {
            let values: Vec<Example> = maps
                .iter()
                .filter_map(|(map, holes)| Some((map.get(key)?, *holes)))
                .collect();
            let is_wanted = values
                .iter()
                .any(|(value, _)| value.any_scalar(|text| wanted.contains(&text)));
            if map.get(key).is_none()
                && (values.len() * 2 > self.found.len() || is_wanted)
                && let Some(value) = self.agreed(&values, wanted)
            {
                map.set(&[key], value);
            }
        }
        Some(map)
    }

    fn usual_value(&self, examples: &[Example]) -> Option<Node> {
        let is_name = |(node, holes): &Example| node.text() == holes.name;
        if examples.iter().all(is_name) {
            return Some(Node::string(&self.job.request.name));
        }
        if examples.iter().any(|(node, _)| node.is_list()) {
            return Some(learn::consensus(examples, self.job.holes()))
                .filter(|list| !list.is_empty());
        }
        learn::plurality(examples, self.job.holes())
    }

    /// `folder` is the new workload's own, and `values_file` holds its values.
    fn content(&self, folder: Option<&RepoPath>, values_file: Option<&RepoPath>) -> Result<Node> {
        let (request, package) = (self.job.request, self.job.package()?);
        let generalised: Vec<Node> = self
            .found
            .iter()
            .map(|(sibling, entry)| Self::with_stand_ins(sibling, "", entry.content))
            .collect();
        let examples: Vec<Example> = generalised
            .iter()
            .zip(self.found.iter().map(|(sibling, _)| &sibling.holes))
            .collect();
        let mut wanted = Vec::new();
        match values_file {
            Some(_) => wanted.push(VALUES_FILE),
            None if folder.is_none() && !request.values.is_empty() => wanted.push(VALUES),
            None => {}
        }
        if request.namespace != request.name {
            wanted.push(NAMESPACE);
        }
        let agreed = self.agreed(&examples, &wanted).unwrap_or_default();
        let path =
            |path: Option<&RepoPath>| path.map_or(Node::NULL, |path| Node::string(path.as_str()));
        let content =
            without_unused(&agreed, &wanted).map_scalars(&mut |scalar| match scalar.text() {
                VERSION => Node::string(package.pin.text()),
                REPOSITORY => Node::string(package.chart.repo.as_str()),
                REPOSITORY_URL => Node::string(package.chart.repo.url()),
                CHART_URL => Node::string(package.chart.url()),
                CHART => Node::string(&package.chart.name),
                NAMESPACE => Node::string(&request.namespace),
                FOLDER => path(folder),
                VALUES_FILE => path(values_file),
                VALUES => request.values.tree().clone(),
                _ => scalar.clone(),
            });
        Ok(content)
    }

    pub fn add(
        &self,
        writer: &mut Writer,
        folder: Option<&RepoPath>,
        values_file: Option<&RepoPath>,
    ) -> Result<()> {
        let (content, name) = (self.content(folder, values_file)?, &self.job.request.name);
        let by_hand = format!("add an entry for {name} beside its neighbours");
        let Some((sibling, example)) = self.found.first() else {
            return Ok(());
        };
        let mut holds_values = false;
        content.each_scalar(&mut |scalar| holds_values |= scalar.at.file.is_given());
        let none = Comments::default();
        let comments = if holds_values {
            self.job.request.values.comments()
        } else {
            &none
        };
        writer.flush()?;
        match example.holder {
            Holder::List(list)
                if search(list, name).is_some_and(|present| present.holder_place() == list.at) =>
            {
                Ok(())
            }
            Holder::List(list) => {
                let label = |item: &Node| item.get("name").unwrap_or(item).text().to_owned();
                let labels: Vec<String> = list.items().iter().map(label).collect();
                let is_sorted =
                    labels.len() > 2 && labels.is_sorted() && !label(&content).is_empty();
                let position = if is_sorted {
                    labels.partition_point(|known| *known < label(&content))
                } else {
                    labels.len()
                };
                writer.draft.edit_at(list, &by_hand, |editor, address| {
                    editor.keep_comments(comments, &content);
                    editor.insert(address, position, content)
                })
            }
            Holder::Map(map) if map.get(name).is_some() => Ok(()),
            Holder::Map(map) => writer.draft.edit_at(map, &by_hand, |editor, address| {
                editor.merge(address, &Node::map([(name, content)]), comments)
            }),
            Holder::File(file) => {
                let path_of = |sibling: &Sibling<'a>| {
                    let (_, entry) = self
                        .found
                        .iter()
                        .find(|(own, _)| std::ptr::eq(*own, sibling))?;
                    Some(self.job.model.snapshot.path_of(entry.content.at))
                };
                let voters = self.found.iter().map(|(sibling, _)| *sibling);
                let placement = self
                    .job
                    .siblings
                    .place(voters, path_of, |pattern, _| Pattern::has_name(pattern));
                let translated = || {
                    RepoPath::root().child(&sibling.holes.translate(
                        file.path.as_str(),
                        0,
                        self.job.holes(),
                    ))
                };
                let path = writer.choose("parameters", placement.as_ref(), translated);
                if path.extension() == "json" {
                    writer.add_text(&path, format!("{:#}\n", as_json(&content)), Route::Present);
                } else {
                    writer.add_data(&path, &content);
                }
                Ok(())
            }
        }
    }
}

/// Leaves out the keys for values that the new workload does not have.
fn without_unused(node: &Node, wanted: &[&str]) -> Node {
    if node.is_list() {
        return Node::list(node.items().iter().map(|item| without_unused(item, wanted)));
    }
    if !node.is_map() {
        return node.clone();
    }
    let is_unused = |text: &str| [VALUES, VALUES_FILE].contains(&text) && !wanted.contains(&text);
    let kept = node.entries().iter().filter_map(|(key, value)| {
        let rest = without_unused(value, wanted);
        let is_emptied = rest.is_empty() && !value.is_empty();
        (!is_unused(value.text()) && !is_emptied).then(|| (key.clone(), rest))
    });
    Node::from_entries(kept)
}

fn as_json(node: &Node) -> serde_json::Value {
    use crate::yaml::Type;
    match node.type_of() {
        Type::Map => node
            .entries()
            .iter()
            .map(|(key, value)| (key.text(), as_json(value)))
            .collect(),
        Type::List => node.items().iter().map(as_json).collect(),
        Type::String | Type::BoolWord => node.text().into(),
        Type::Null => serde_json::Value::Null,
        _ => node.text().parse().unwrap_or_else(|_| node.text().into()),
    }
}
