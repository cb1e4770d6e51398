//! Finds a build's objects by name, so that a patch does not have to look at each of them.

use foldhash::HashMap;

use crate::kube::object::Object;
use crate::yaml::Node;

/// A small build is searched from end to end.
const FEW_OBJECTS: usize = 32;

/// Holds the positions of objects by name, and by name and namespace. It may list too many, and
/// never too few.
#[derive(Clone, Debug, Default)]
pub struct Directory {
    positions: HashMap<(String, Option<String>), Vec<usize>>,
    /// Objects from this position on are not listed yet.
    listed: usize,
    has_deleted: bool,
}

fn effective(namespace: &str) -> String {
    let namespace = if namespace.is_empty() {
        "default"
    } else {
        namespace
    };
    namespace.to_owned()
}

impl Directory {
    fn list(&mut self, position: usize, object: &Object) {
        for (name, _) in object.identities() {
            let namespaces = object
                .identities()
                .map(|(_, namespace)| Some(effective(namespace)));
            for namespace in namespaces.chain([None]) {
                let positions = self
                    .positions
                    .entry((name.to_owned(), namespace))
                    .or_default();
                if positions.last() != Some(&position) {
                    positions.push(position);
                }
            }
        }
    }

    /// Returns the positions of the objects that may have, or once have had, this name and
    /// namespace. They are in order.
    pub fn candidates(
        &mut self,
        objects: &[Object],
        name: Option<&str>,
        namespace: Option<&str>,
    ) -> Vec<usize> {
        let mut found: Vec<usize> = if objects.len() > FEW_OBJECTS
            && let Some(name) = name
        {
            for (position, object) in objects.iter().enumerate().skip(self.listed) {
                self.list(position, object);
            }
            self.listed = objects.len();
            let key = (name.to_owned(), namespace.map(effective));
            self.positions.get(&key).cloned().unwrap_or_default()
        } else {
            (0..objects.len()).collect()
        };
        found.retain(|position| {
            objects
                .get(*position)
                .is_some_and(|object| !object.node.is_null())
        });
        found.sort_unstable();
        found.dedup();
        found
    }

    /// Lists an object again, since it may have another name or namespace now.
    pub fn changed(&mut self, objects: &[Object], position: usize) {
        if position < self.listed {
            self.list(position, &objects[position]);
        }
    }

    /// Deletes an object. It leaves a null in its place until `sweep`, so that the other positions
    /// hold.
    pub fn delete(&mut self, objects: &mut [Object], position: usize) {
        objects[position].node = Node::NULL;
        self.has_deleted = true;
    }

    /// Removes what was deleted, and forgets every position. It comes before each change to all objects.
    pub fn sweep(&mut self, objects: &mut Vec<Object>) {
        if self.has_deleted {
            objects.retain(|object| !object.node.is_null());
        }
        *self = Self::default();
    }
}
