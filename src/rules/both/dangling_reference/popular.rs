//! Counts the references to kinds that a whole cluster shares. A chart often creates such an object,
//! so the other references are all that git shows of its name.

use foldhash::HashMap;

use super::wanted::{Holder, Wanted, wanted};
use crate::kube::links::Use;
use crate::model::ClusterId;
use crate::rules::support::MOST_COMPARED;
use crate::rules::support::likeness::is_slip;

#[derive(Default)]
pub struct Popularity<'a> {
    /// This maps each cluster and kind to the names that are asked for, each with how often.
    counts: HashMap<(&'a ClusterId, &'a str), HashMap<&'a str, usize>>,
}

impl<'a> Popularity<'a> {
    pub fn new(holders: &[(Holder<'a>, Vec<Use<'a>>)]) -> Self {
        let mut popularity = Self::default();
        for (holder, links) in holders {
            let all = links.iter().filter_map(|link| wanted(holder, link));
            for Wanted { home, kind, name } in all.filter(Wanted::is_shared) {
                let names = popularity.counts.entry((home.0, kind)).or_default();
                *names.entry(name).or_default() += 1;
            }
        }
        popularity
    }

    /// Finds a name that is a slip of the finger away, and is asked for at least twice as often.
    pub fn meant(&self, Wanted { home, kind, name }: Wanted<'a>) -> Option<String> {
        let names = self.counts.get(&(home.0, kind))?;
        if names.len() > MOST_COMPARED {
            return None;
        }
        let own = *names.get(name)?;
        let near = names
            .iter()
            .filter(|(other, count)| **count >= 2 * own && is_slip(name, other));
        let (count, meant) = near.map(|(other, count)| (count, other)).max()?;
        Some(format!(
            "did you mean `{meant}`? {count} other references name that"
        ))
    }
}
