//! The fields that most neighbours share.

use foldhash::HashMap;

use super::holes::{Holes, Pattern};
use crate::yaml::{self, FileId, Node, Printer};

pub type VotingNode<'a> = (&'a Node, &'a Holes);

/// Counts the support of each distinct value, as the new workload would have it, in order of first
/// appearance.
fn tally(examples: &[VotingNode], target: &Holes, prefer_holes: bool) -> Vec<(Node, usize)> {
    let read = |(node, holes): &VotingNode| holes.patterns(&spelled(node));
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
pub fn plurality(examples: &[VotingNode], target: &Holes) -> Option<Node> {
    let present: Vec<VotingNode> = examples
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

/// What more than half of the examples have in common, field by field and item by item.
pub fn consensus(examples: &[VotingNode], target: &Holes) -> Node {
    Vote {
        total: examples.len(),
        breaks_ties: false,
        target,
    }
    .agree(examples, "")
    .unwrap_or_default()
}

/// Like `consensus`, but a field that most have gets its most frequent value. Text that only one has is its own.
pub fn consensus_with_ties(examples: &[VotingNode], target: &Holes) -> Node {
    Vote {
        total: examples.len(),
        breaks_ties: true,
        target,
    }
    .agree(examples, "")
    .unwrap_or_default()
}

#[derive(Clone, Copy)]
struct Vote<'h> {
    total: usize,
    breaks_ties: bool,
    target: &'h Holes,
}

fn having<'e>(examples: &[VotingNode<'e>], test: impl Fn(&Node) -> bool) -> Vec<VotingNode<'e>> {
    examples
        .iter()
        .copied()
        .filter(|(node, _)| test(node))
        .collect()
}

impl Vote<'_> {
    fn is_most(self, count: usize) -> bool {
        count * 2 > self.total
    }

    /// A label that holds a workload's name is about that workload. So is an annotation that no other shows to be fixed.
    fn prefers_holes(self, key: &str) -> bool {
        key == "labels" || key == "annotations" && self.total == 1
    }

    fn on_maps(self, maps: &[VotingNode], parent_key: &str) -> Option<Node> {
        let mut seen = foldhash::HashSet::default();
        let keys = maps.iter().flat_map(|(map, _)| map.keys());
        let agreed = keys.filter(|key| seen.insert(*key)).filter_map(|key| {
            let values = Vec::from_iter(
                maps.iter()
                    .filter_map(|(map, holes)| Some((map.get(key)?, *holes))),
            );
            Some((
                key,
                self.agree(
                    &values,
                    if self.prefers_holes(parent_key) {
                        parent_key
                    } else {
                        key
                    },
                )?,
            ))
        });
        let map = Node::map(agreed.collect::<Vec<_>>());
        // `automated: {}` means something, and a map emptied by disagreement does not.
        (!map.is_empty()
            || parent_key == "automated"
            || self.is_most(having(maps, Node::is_empty).len()))
        .then_some(map)
    }

    /// Items with the same name are compared, and those with none by their position. An item that
    /// would lose a field which most give it is dropped whole.
    fn on_items(self, lists: &[VotingNode]) -> Vec<Node> {
        let mut groups: Vec<(String, Vec<VotingNode>)> = Vec::new();
        for (list, holes) in lists {
            let mut nameless = 0..;
            for item in list.items() {
                let identity = match item["name"].str() {
                    Some(name) => holes.translate(name, self.target),
                    None => format!("#{}", nameless.next().unwrap_or(0)),
                };
                match groups.iter_mut().find(|own| own.0 == identity) {
                    Some(group) => group.1.push((item, holes)),
                    None => groups.push((identity, vec![(item, holes)])),
                }
            }
        }
        let whole = |(_, items): &(String, Vec<VotingNode>)| {
            let agreed = self.agree(items, "")?;
            let is_usual =
                |key: &&str| self.is_most(having(items, |own| own.get(key).is_some()).len());
            let mut usual = items
                .iter()
                .flat_map(|(item, _)| item.keys())
                .filter(is_usual);
            (self.breaks_ties || usual.all(|key| agreed.get(key).is_some())).then_some(agreed)
        };
        groups.iter().filter_map(whole).collect()
    }

    fn agree(self, examples: &[VotingNode], parent_key: &str) -> Option<Node> {
        let (maps, lists) = (
            having(examples, Node::is_map),
            having(examples, Node::is_list),
        );
        if self.is_most(maps.len()) {
            return self.on_maps(&maps, parent_key);
        }
        if self.is_most(lists.len()) {
            let items = Vec::from_iter(
                lists
                    .iter()
                    .flat_map(|(list, holes)| list.items().iter().map(|item| (item, *holes))),
            );
            let agreed = match items.iter().all(|(item, _)| item.is_scalar()) {
                true => tally(&items, self.target, false)
                    .into_iter()
                    .filter(|own| self.is_most(own.1))
                    .map(|own| own.0)
                    .collect(),
                false => self.on_items(&lists),
            };
            return Some(Node::list(agreed)).filter(|list| !list.is_empty());
        }
        let present = having(examples, |node| !node.is_null());
        if !self.is_most(present.len()) {
            return None;
        }
        let (best, support) = tally(&present, self.target, self.prefers_holes(parent_key))
            .into_iter()
            .rev()
            .max_by_key(|own| own.1)?;
        // A number names nothing of the neighbour's, with or without quotes.
        let is_a_convention = support > 1
            || best.type_of() != yaml::Type::String
            || best.text().parse::<i64>().is_ok();
        (self.is_most(support) || self.breaks_ties && is_a_convention).then_some(best)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What `blog`, `docs` and `wiki` with these documents give to `shop`.
    fn agreed(documents: [&str; 3], vote: fn(&[VotingNode], &Holes) -> Node) -> String {
        let nodes = documents.map(yaml::sample);
        let holes = ["blog", "docs", "wiki"].map(|name| Holes::named(name, "apps"));
        let examples = Vec::from_iter(nodes.iter().zip(&holes));
        Printer::inline(&vote(&examples, &Holes::named("shop", "apps")), false)
    }

    #[test]
    fn a_field_needs_a_majority_and_takes_our_name() {
        let documents = [
            "{path: apps/blog, wait: true, force: true}",
            "{path: apps/docs, wait: true}",
            "{path: apps/wiki}",
        ];
        assert_eq!(
            agreed(documents, consensus),
            "{path: apps/shop, wait: true}"
        );
    }

    #[test]
    fn text_that_each_has_for_itself_is_not_handed_on() {
        let documents = [
            "{owner: ann, ok: 1}",
            "{owner: bob, ok: 1}",
            "{owner: cy, ok: 1}",
        ];
        assert_eq!(agreed(documents, consensus), "{ok: 1}");
        assert_eq!(agreed(documents, consensus_with_ties), "{ok: 1}");
    }

    #[test]
    fn a_number_that_each_has_is_handed_on_however_it_is_quoted() {
        let documents = [
            "{wave: '1', size: 4}",
            "{wave: '2', size: 5}",
            "{wave: '3', size: 6}",
        ];
        assert_eq!(
            agreed(documents, consensus_with_ties),
            "{wave: '1', size: 4}"
        );
    }

    #[test]
    fn items_are_matched_by_name_and_one_that_would_lose_a_field_is_dropped() {
        let documents = [
            "[{name: TZ, value: UTC}, {name: ID, value: a}]",
            "[{name: ID, value: b}, {name: TZ, value: UTC}]",
            "[{name: ID, value: c}]",
        ];
        assert_eq!(agreed(documents, consensus), "[{name: TZ, value: UTC}]");
    }
}
