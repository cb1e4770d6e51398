//! The fields that most neighbours share.

use foldhash::HashMap;

use super::holes::{Holes, Pattern};
use crate::yaml::{self, FileId, Node, Printer};

pub type Example<'a> = (&'a Node, &'a Holes);

/// Counts the support of each distinct value, as the new workload would have it, in order of first
/// appearance.
fn tally(examples: &[Example], target: &Holes, prefer_holes: bool) -> Vec<(Node, usize)> {
    let read = |(node, holes): &Example| {
        holes
            .patterns(&spelled(node), 0)
            .into_iter()
            .filter(|pattern| !pattern.has_family())
            .collect()
    };
    let readings: Vec<Vec<Pattern>> = examples.iter().map(read).collect();
    let mut support: HashMap<&Pattern, usize> = HashMap::default();
    readings
        .iter()
        .flatten()
        .for_each(|pattern| *support.entry(pattern).or_default() += 1);
    let mut tallied: Vec<(&Pattern, Node, usize)> = Vec::new();
    for ((node, _), patterns) in examples.iter().zip(&readings) {
        let rank = |pattern: &&Pattern| {
            let preferred = if prefer_holes {
                pattern.has_name()
            } else {
                pattern.is_literal()
            };
            (
                support[*pattern],
                preferred,
                pattern.is_literal(),
                pattern.generality(),
            )
        };
        if let Some(best) = patterns
            .iter()
            .max_by_key(rank)
            .filter(|best| tallied.iter().all(|(known, ..)| known != best))
        {
            tallied.push((best, respelled(node, &target.fill(best)), support[best]));
        }
    }
    tallied
        .into_iter()
        .map(|(_, node, support)| (node, support))
        .collect()
}

fn spelled(node: &Node) -> String {
    fn canonical(node: &Node) -> Node {
        let mut entries: Vec<_> = node
            .entries()
            .iter()
            .map(|(key, value)| (key.text(), canonical(value)))
            .collect();
        entries.sort_by_key(|(key, _)| *key);
        match node.type_of() {
            yaml::Type::Map => Node::map(entries),
            yaml::Type::List => Node::list(node.items().iter().map(canonical)),
            yaml::Type::String => Node::scalar(node.text(), yaml::Quoting::Double),
            _ => node.clone(),
        }
    }
    if node.is_scalar() {
        node.text().to_owned()
    } else {
        Printer::inline(&canonical(node), true)
    }
}

fn respelled(model: &Node, text: &str) -> Node {
    if text == spelled(model) {
        model.relocated(yaml::Place::NOWHERE)
    } else if model.is_scalar() {
        Node::string(text)
    } else {
        let parsed = yaml::parse(text, FileId::NONE)
            .documents
            .pop()
            .unwrap_or_default();
        parsed.map_scalars(&mut |scalar| {
            if scalar.type_of() == yaml::Type::String {
                Node::string(scalar.text())
            } else {
                scalar.clone()
            }
        })
    }
}

/// The most frequent value, however few have it.
pub fn plurality(examples: &[Example], target: &Holes) -> Option<Node> {
    let present: Vec<Example> = examples
        .iter()
        .copied()
        .filter(|(node, _)| !node.is_null())
        .collect();
    tally(&present, target, false)
        .into_iter()
        .rev()
        .max_by_key(|(_, support)| *support)
        .map(|(node, _)| node)
}

/// What more than half of the examples have in common, field by field.
pub fn consensus(examples: &[Example], target: &Holes) -> Node {
    agree(examples, examples.len(), target, "").unwrap_or_default()
}

fn agree(examples: &[Example], total: usize, target: &Holes, parent_key: &str) -> Option<Node> {
    let is_most = |count: usize| count * 2 > total;
    let having = |test: fn(&Node) -> bool| {
        examples
            .iter()
            .copied()
            .filter(|(node, _)| test(node))
            .collect::<Vec<Example>>()
    };
    let maps = having(Node::is_map);
    if is_most(maps.len()) {
        let mut seen = foldhash::HashSet::default();
        let keys = maps
            .iter()
            .flat_map(|(map, _)| map.keys())
            .filter(|key| seen.insert(*key));
        let agreed = keys.filter_map(|key| {
            let values: Vec<Example> = maps
                .iter()
                .filter_map(|(map, holes)| Some((map.get(key)?, *holes)))
                .collect();
            Some((
                key,
                agree(
                    &values,
                    total,
                    target,
                    if parent_key == "labels" {
                        parent_key
                    } else {
                        key
                    },
                )?,
            ))
        });
        let map = Node::map(agreed.collect::<Vec<_>>());
        // `automated: {}` means something, and a map emptied by disagreement does not.
        return (!map.is_empty()
            || parent_key == "automated"
            || is_most(having(Node::is_empty).len()))
        .then_some(map);
    }
    let lists = having(|node| node.is_list() && node.items().iter().all(Node::is_scalar));
    if is_most(lists.len()) {
        let items: Vec<Example> = lists
            .iter()
            .flat_map(|(list, holes)| list.items().iter().map(|item| (item, *holes)))
            .collect();
        let shared = tally(&items, target, false)
            .into_iter()
            .filter(|(_, support)| is_most(*support));
        return Some(Node::list(shared.map(|(item, _)| item))).filter(|list| !list.is_empty());
    }
    let present = having(|node| !node.is_null());
    let candidates = if is_most(present.len()) {
        tally(&present, target, parent_key == "labels")
    } else {
        Vec::new()
    };
    candidates
        .into_iter()
        .find(|(_, support)| is_most(*support))
        .map(|(node, _)| node)
}
