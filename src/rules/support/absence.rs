//! Whether an object that a Flux reference names is missing for certain.

use std::cell::OnceCell;

use foldhash::HashSet;

use crate::model::{ClusterId, Model};
use crate::text;

pub struct Absences<'a> {
    model: &'a Model<'a>,
    written: OnceCell<HashSet<(&'a str, &'a str)>>,
}

/// Suggestions are worth little in a long list, and cost a comparison each.
const MOST_COMPARED: usize = 500;

impl<'a> Absences<'a> {
    pub fn new(model: &'a Model<'a>) -> Self {
        Self { model, written: OnceCell::new() }
    }

    /// For an object that the cluster's model lacks: help for the error, or why it may exist all the same.
    pub fn judge(&self, cluster: &ClusterId, kind: &str, name: &str) -> Result<String, &'static str> {
        let all = self.model.written.values().flatten();
        let is_written = self
            .written
            .get_or_init(|| all.map(|object| (object.kind(), object.name())).collect())
            .contains(&(kind, name));
        let without_digits = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "");
        let others = self.model.written(kind).iter().take(MOST_COMPARED).map(|object| object.name());
        let typo_of =
            text::nearest(name, others.filter(|other| without_digits(other) != without_digits(name)))
                .filter(|_| !is_written);
        let cluster = self.model.cluster(cluster);
        match typo_of {
            _ if cluster.assumed => Err("the cluster's root is not in this repository"),
            Some(meant) => Ok(format!("did you mean `{meant}`?")),
            None if cluster.partly_hidden => Err("it may come from a source that is not in this repository"),
            None if is_written && !cluster.closed => Err("it may be applied by hand, like the root"),
            None if is_written => Ok(format!(
                "the repository has a {kind} of that name: check its namespace, and that a root reaches it"
            )),
            None => Ok("add it, or correct the name".to_owned()),
        }
    }
}
