//! The shortcut must give the full parser's tree, positions included. The binary cannot show
//! which of the two read a file, so this is tested from inside.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::yaml::FileId;
use crate::yaml::parse::{Dialect, parse_strictly};

const EVERYDAY: &str = "# A comment\n---\nkind: Pod # why\nmetadata:\n  name: 'a b'\n  labels: {}\n  notes:\n\
    spec:\n  args:\n  - --url=http://a/#b\n  - \"x: y\"\n  items:\n    - name: é\n      text: |\n        one\n         two\n\
    \x20     more: |-\n        # three\n    - list: []\n\n---\n- a: -1\n";

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "", " ", "  ", "\n", "\n\n", "\n  ", "\n    ", "- ", "-", ":", ": ", "a", "name: x\n", "#", " #", "'", "\"", "\\",
    "|", "|-", "|+", ">", "[", "]", "{", "}", ",", "---", "\n---\n", "\n...\n", "? ", "&a ", "*a", "!", "%", "<<", "~",
    "\t", "\r", "\u{a0}", "\u{85}", "\u{feff}",
];

/// Returns whether the shortcut read the text.
fn compare(text: &str) -> bool {
    let Some(documents) = super::documents(text, FileId(0)) else {
        return false;
    };
    let full = parse_strictly(text, FileId(0), Dialect::Kustomize, false);
    assert!(full.error.is_none(), "{text:?} has {:?}", full.error);
    assert_eq!(
        format!("{documents:?}"),
        format!("{:?}", full.documents),
        "{text:?}"
    );
    true
}

#[test]
fn everyday_yaml_takes_the_shortcut() {
    assert!(compare(EVERYDAY));
}

#[test]
fn whatever_the_shortcut_reads_is_what_the_full_parser_reads() {
    let mut runner = TestRunner::new(Config {
        cases: 20_000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    });
    let change = (0..EVERYDAY.len(), 0..12usize, prop::sample::select(PIECES));
    let changes = (prop::collection::vec(change, 1..4), 0..3 * EVERYDAY.len());
    let taken = std::cell::Cell::new(0);
    let outcome = runner.run(&changes, |(changes, length)| {
        let mut text = EVERYDAY.to_owned();
        for (start, removed, piece) in changes {
            let end = text.floor_char_boundary(start + removed.saturating_sub(5));
            text.replace_range(text.floor_char_boundary(start)..end, piece);
        }
        text.truncate(text.floor_char_boundary(length));
        taken.set(taken.get() + usize::from(compare(&text)));
        Ok(())
    });
    outcome.unwrap();
    assert!(taken.get() > 2_000, "only {} were compared", taken.get());
}
