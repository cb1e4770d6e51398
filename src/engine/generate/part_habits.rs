//! How the neighbours write their objects of one kind: the file's name, and the fields that they share.

use super::{Job, Sibling, as_written};
use crate::kube::{Object, Origin, sops};
use crate::model::Shape;
use crate::model::parts::Part;
use crate::yaml::Node;

#[derive(Default)]
pub struct PartHabits {
    pub file_name: Option<String>,
    pub shared: Node,
}

impl<'a> Job<'a> {
    /// A neighbour's object of that kind. A root's other objects are not those of a release that it applies directly.
    fn own_object(&self, sibling: &Sibling<'a>, kind: &str) -> Option<&'a Object> {
        let is_own = |object: &Object| {
            sibling.workload.shape != Shape::Direct
                || self.siblings.path_of(object).parent() == sibling.workload.path.parent()
        };
        let mut written = sibling
            .owner
            .objects()
            .filter(|object| matches!(object.origin, Origin::Manifest | Origin::Ksops));
        written.find(|object| object.kind() == kind && is_own(object))
    }

    pub(super) fn habits_for(&self, part: &Part) -> PartHabits {
        let (siblings, snapshot) = (self.siblings, self.model.snapshot);
        let having: Vec<&Sibling> = siblings
            .all
            .iter()
            .filter(|sibling| self.own_object(sibling, part.kind).is_some())
            .collect();
        let among = || having.iter().copied();
        let written = |sibling: &Sibling<'a>| {
            Some(as_written(snapshot, self.own_object(sibling, part.kind)?))
        };
        let file_name = |sibling: &Sibling<'a>| {
            let file = snapshot.file(written(sibling)?.at.file)?;
            let holds_nothing_else = file
                .documents()
                .iter()
                .all(|document| document["kind"].text() == part.kind);
            holds_nothing_else.then(|| file.path.name())
        };
        let as_ours = |sibling: &Sibling<'a>| {
            Some(
                sibling
                    .holes
                    .translate(file_name(sibling)?, 0, &siblings.target),
            )
        };
        let usual = siblings.usual(among(), |sibling| file_name(sibling).map(Node::string));
        // One neighbour's name for a file may say what is in it, and not what kind it is.
        let is_rule = |name: &String| {
            (having.len() > 1 || having.iter().any(|sibling| sibling.is_model))
                && siblings.most(among(), |sibling| {
                    Some(as_ours(sibling).as_ref() == Some(name))
                }) == Some(true)
        };

        let paths: Vec<[&str; 2]> = part.learned.iter().map(|field| ["spec", field]).collect();
        let agreed = siblings.shared(among(), written, &[]);
        let mut shared = Node::empty_map();
        for keys in paths
            .iter()
            .chain([&["metadata", "labels"], &["metadata", "annotations"]])
        {
            let mut value = agreed.dig(keys).clone();
            value.remove(&[sops::PENDING_ANNOTATION]);
            if !value.is_empty() && !value.any_scalar(sops::is_ciphertext) {
                shared.set(keys, value);
            }
        }
        PartHabits {
            file_name: usual.map(|name| name.text().to_owned()).filter(is_rule),
            shared,
        }
    }
}
