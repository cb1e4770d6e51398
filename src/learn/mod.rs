//! Learns from examples: what paths, fields and styles the neighbours agree on.

mod consensus;
mod holes;
mod markers;
mod style;
mod without_identity;

use std::hash::Hash;

pub use consensus::{VotingNode, consensus, consensus_with_ties, plurality};
pub use holes::Holes;
pub use markers::with_markers;
pub use style::Style;
pub use without_identity::{without_identity, without_secrets};

/// The earliest of the most frequent.
pub fn most_common<T: Hash + Eq>(items: impl IntoIterator<Item = T>) -> Option<T> {
    let mut counts: foldhash::HashMap<T, (usize, std::cmp::Reverse<usize>)> =
        foldhash::HashMap::default();
    for (index, item) in items.into_iter().enumerate() {
        counts
            .entry(item)
            .or_insert((0, std::cmp::Reverse(index)))
            .0 += 1;
    }
    counts
        .into_iter()
        .max_by_key(|(_, rank)| *rank)
        .map(|(item, _)| item)
}

/// What more than half of the items are.
pub fn majority<T: Hash + Eq + Clone>(items: &[T]) -> Option<T> {
    let usual = most_common(items)?;
    most(items.iter().map(|own| own == usual))?.then(|| usual.clone())
}

/// Whether more than half say yes; `None` with no one to ask.
pub fn most(votes: impl IntoIterator<Item = bool>) -> Option<bool> {
    let (yes, all) = votes.into_iter().fold((0, 0), |(yes, all), vote| {
        (yes + usize::from(vote), all + 1)
    });
    (all > 0).then_some(yes * 2 > all)
}

/// Whether the part is at least four fifths of the whole.
pub fn is_nearly_all(part: usize, whole: usize) -> bool {
    part * 5 >= whole * 4
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tie_goes_to_the_earliest_and_is_no_majority() {
        assert_eq!(most_common(["b", "a", "a", "b"]), Some("b"));
        assert_eq!(most([true, false]), Some(false));
        assert_eq!(most([]), None);
        assert_eq!(majority(&["b", "a", "a", "b"]), None);
        assert_eq!(majority(&["b", "a", "a"]), Some("a"));
    }
}
