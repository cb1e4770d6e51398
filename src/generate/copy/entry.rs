//! The new workload's lines in a shared file, or its file of parameters.

use super::Copier;
use crate::generate::examples::entries::{KEYS_OF_VALUES, search};
use crate::generate::layout::{Purpose, Slot};
use crate::generate::nodes::filled;
use crate::generate::privileges::without_privileges;
use crate::learn::most;
use crate::model::Location;
use crate::model::request::Request;
use crate::plan::{Edit, Op, Order};
use crate::repo::Snapshot;
use crate::yaml::{Address, Comments, Node, Step, Type, replaced};

/// The way to the first field that passes the test.
fn way_to(node: &Node, is_wanted: &impl Fn(&str, &Node) -> bool) -> Option<Vec<Step>> {
    let keys = node
        .entries()
        .iter()
        .map(|(key, value)| (Step::Key(key.text().into()), key.text(), value));
    let items = node
        .items()
        .iter()
        .enumerate()
        .map(|(index, item)| (Step::Index(index), "", item));
    keys.chain(items).find_map(|(step, key, value)| {
        let below = if is_wanted(key, value) {
            Vec::new()
        } else {
            way_to(value, is_wanted)?
        };
        Some([vec![step], below].concat())
    })
}

/// What is left of one neighbour's entry without its own fields: those that no hole explains, and that most others lack.
fn without_own(ours: &Node, theirs: &Node, others: &[&Node]) -> Option<Node> {
    if !ours.is_map() || ours.is_empty() {
        let has_same_setting = |own: &&Node| {
            if ours.text() == "privileged" {
                own.same(ours)
            } else {
                !own.is_null()
            }
        };
        return (!ours.same(theirs) || most(others.iter().map(has_same_setting)) == Some(true))
            .then(|| ours.clone());
    }
    let kept = ours.entries().iter().filter_map(|(key, value)| {
        let others = Vec::from_iter(others.iter().map(|own| &own[key.text()]));
        Some((
            key.text(),
            without_own(value, &theirs[key.text()], &others)?,
        ))
    });
    filled(&Node::map(kept))
}

impl Copier<'_> {
    /// Where a root chart's defaults switch the voters on for every cluster, ours is off there and on in the chosen clusters' values.
    fn switch(&self, slot: &Slot) -> Option<bool> {
        let keys = self
            .layout
            .plan
            .slots
            .iter()
            .filter(|own| matches!(own.purpose, Purpose::Entry { is_key: true, .. }));
        let (defaults, others): (Vec<_>, Vec<_>) =
            keys.partition(|own| own.path.name() == "values.yaml");
        let is_on = |own: &&Slot| {
            self.typical(own)
                .is_some_and(|own| own.content.is_true() || own.content["enabled"].is_true())
        };
        let is_needed =
            self.layout.spares_clusters && !others.is_empty() && defaults.iter().any(is_on);
        (is_needed && matches!(slot.purpose, Purpose::Entry { is_key: true, .. }))
            .then(|| slot.path.name() != "values.yaml")
    }

    pub fn entries(&self, request: &Request) -> impl Iterator<Item = Node> {
        let slots = self.layout.plan.slots.iter();
        slots
            .filter(|own| matches!(own.purpose, Purpose::Entry { .. }))
            .map(|own| self.entry(own, request))
    }

    /// What most voters' entries have. Our namespace and our values go where any voter has its own.
    pub fn entry(&self, slot: &Slot, request: &Request) -> Node {
        let ballot = self.ballot(slot, "");
        let mut content = without_privileges(&ballot.whole());
        if let [only] = self.originals(slot)[..] {
            let others = self.layout.others.iter().filter_map(|own| {
                own.slots
                    .iter()
                    .find(|own| own.purpose == slot.purpose)?
                    .original
                    .as_ref()
            });
            let others = Vec::from_iter(others.map(|own| &own.content));
            if others.len() > 1 {
                content = without_own(&content, &only.content, &others).unwrap_or(content);
            }
        }
        let is_namespace = |key: &str, value: &Node| {
            key.to_lowercase().ends_with("namespace") && value.text() == &*request.namespace
        };
        if let Some(steps) = ballot
            .all
            .iter()
            .find_map(|own| way_to(own, &is_namespace))
            .filter(|steps| {
                request.namespace != request.name
                    || ballot.most(|own| own.follow(steps).is_some()) == Some(true)
            })
        {
            content = replaced(&content, &steps, Node::string(&request.namespace));
        }
        let values_file = self
            .layout
            .plan
            .first(Purpose::Values)
            .map(|own| own.path.as_str());
        let names_file =
            |_: &str, value: &Node| values_file.is_some_and(|path| value.text().ends_with(path));
        if let Some((typical, steps)) = ballot
            .typical
            .iter()
            .find_map(|own| Some((own, way_to(own, &names_file)?)))
        {
            content = replaced(
                &content,
                &steps,
                typical.follow(&steps).cloned().unwrap_or_default(),
            );
        }
        let has_no_other_place = self.layout.entry_of_values().is_some_and(|own| {
            own.path == slot.path || self.layout.plan.main().is_none() && own.is_like(slot)
        });
        if let Some(is_on) = self.switch(slot) {
            match content.bool() {
                Some(_) => content = Node::literal(is_on),
                None if content.is_map() || content.is_null() => {
                    content.set(&["enabled"], Node::literal(is_on))
                }
                None => {}
            }
        }
        let holds_values =
            |key: &str, value: &Node| KEYS_OF_VALUES.contains(&key) && value.is_map();
        let steps = self
            .originals(slot)
            .into_iter()
            .find_map(|own| way_to(&own.content, &holds_values));
        match steps.filter(|_| has_no_other_place && !request.values.is_empty()) {
            Some(steps) => replaced(&content, &steps, request.values.tree().clone()),
            None => content,
        }
    }
}

/// The edit that adds the entry, unless it is there. `is_repeated` says that the workload is too.
pub fn addition(
    snapshot: &Snapshot,
    slot: &Slot,
    content: Node,
    request: &Request,
    is_repeated: bool,
) -> Option<Edit> {
    let (Purpose::Entry { holder, is_key }, Some(original)) = (&slot.purpose, &slot.original)
    else {
        return None;
    };
    let at = Location {
        path: slot.path.clone(),
        address: Some(Address::new(holder.clone())),
        inner: None,
    };
    let (name, present) = (&original.renaming.name_in_fields, at.written(snapshot));
    let by_hand = format!("add an entry for {name} beside its neighbours");
    let mut holds_values = false;
    content.each_scalar(&mut |scalar| holds_values |= scalar.at.file.is_given());
    let comments = if holds_values {
        request.values.comments().clone()
    } else {
        Comments::default()
    };
    if !is_key {
        let is_there = is_repeated
            && search(&present, &[], name)
                .iter()
                .any(|own| own.holder.is_empty());
        return (!is_there).then(|| {
            at.edit(
                Op::InsertItem(content, Order::SortedBy("name"), comments),
                by_hand,
            )
        });
    }
    match present.get(name) {
        None if present.is_map() => {
            Some(at.edit(Op::Merge(Node::map([(name, content)]), comments), by_hand))
        }
        // A switch that is off for this cluster is turned on.
        Some(known) if known.bool() != Some(false) || !content.is_true() => None,
        _ => Some(at.dig(&[name]).edit(Op::Set(content), by_hand)),
    }
}

pub fn as_json(node: &Node) -> serde_json::Value {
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
