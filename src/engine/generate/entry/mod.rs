//! Where a template makes each workload from a few lines, a new one gets lines like its neighbours'.
//!
//! The lines may be an element of a list generator, a file for a `files` generator, or an entry in a chart's values.

mod content;
mod find;

use self::find::{Entry, Holder, inputs, search};
use super::{Job, Route, Sibling, Writer};
use crate::engine::roots::go_between;
use crate::failure::Result;
use crate::learn::Pattern;
use crate::repo::{File, RepoPath};
use crate::yaml::{Comments, Node};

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
