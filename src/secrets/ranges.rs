//! Hides the secrets of a file by their positions, for excerpts and diffs.

use std::ops::Range;

use super::MASK;
use super::find::{credentials_in, secret_contents};
use crate::yaml::{self, FileId, Node, Parsed};

fn range_of(node: &Node) -> Range<usize> {
    node.at.start as usize..node.at.end as usize
}

fn may_hold_secret(text: &str) -> bool {
    let starts_with_secret = |rest: &str| {
        rest.trim_start_matches(|c: char| !c.is_alphabetic())
            .starts_with("Secret")
    };
    ["stringData", "secretGenerator", "\"Secret\""]
        .iter()
        .any(|mark| text.contains(mark))
        || text.split("kind").skip(1).any(starts_with_secret)
}

/// Returns the byte ranges to mask, or `None` when the text may hold a Secret and is too broken to
/// tell where.
pub fn secret_ranges(text: &str, parsed: &Parsed) -> Option<Vec<Range<usize>>> {
    let contents = parsed.documents.iter().flat_map(secret_contents);
    let mut ranges: Vec<Range<usize>> = contents.map(range_of).collect();
    // An alias shows no value itself, but its anchor stands somewhere else.
    let is_alias = |range: &Range<usize>| {
        text.get(range.clone())
            .is_some_and(|value| value.starts_with('*'))
    };
    if parsed.error.is_some() && may_hold_secret(text) || ranges.iter().any(is_alias) {
        return None;
    }
    let credentials = parsed.documents.iter().flat_map(credentials_in);
    ranges.extend(credentials.map(|credential| range_of(credential.value)));
    // A comment beside a value may hold an earlier one.
    for range in &mut ranges {
        // A block scalar ends only where the next key starts.
        range.end = range.start
            + text
                .get(range.clone())
                .map_or(range.len(), |value| value.trim_end().len());
        let ends_a_line = text[..text.floor_char_boundary(range.end)].ends_with('\n');
        if !ends_a_line && let Some(rest) = text.get(range.end..) {
            range.end += rest.find(['\r', '\n']).unwrap_or(rest.len());
        }
    }
    ranges.sort_by_key(|range| range.start);
    Some(ranges)
}

/// The part of the text in `shown`, with each hidden line replaced.
pub fn masked(text: &str, shown: Range<usize>, hidden: &[Range<usize>]) -> String {
    let (mut out, mut at) = (String::new(), shown.start);
    for range in hidden
        .iter()
        .filter(|range| range.end > shown.start && range.start < shown.end)
    {
        let (start, end) = (range.start.max(at), range.end.min(shown.end).max(at));
        out.push_str(text.get(at..start).unwrap_or_default());
        let lines = text.get(start..end).unwrap_or_default().split('\n');
        let masked: Vec<String> = lines
            .map(|line| {
                if line.trim().is_empty() {
                    line.to_owned()
                } else {
                    format!("{}{MASK}", &line[..line.len() - line.trim_start().len()])
                }
            })
            .collect();
        out.push_str(&masked.join("\n"));
        at = end;
    }
    out + text.get(at..shown.end).unwrap_or_default()
}

/// A whole file, for a diff.
pub fn masked_file(bytes: &[u8]) -> String {
    let text = yaml::Encoding::decode(bytes.to_vec())
        .map(|(text, _)| text)
        .unwrap_or_default();
    let hidden = secret_ranges(&text, &yaml::parse(&text, FileId::NONE));
    hidden.map_or_else(
        || format!("{MASK}\n"),
        |hidden| masked(&text, 0..text.len(), &hidden),
    )
}
