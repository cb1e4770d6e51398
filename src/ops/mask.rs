//! Hides Secret values in any text that is about to be shown.

use std::ops::Range;

use crate::kube::sops;
use crate::yaml::{self, FileId, Node, Parsed};

const MASK: &str = "********";

fn collect(node: &Node, in_secret_generator: bool, ranges: &mut Vec<Range<usize>>) {
    let mut hide = |node: &Node| ranges.push(node.at.start as usize..node.at.end as usize);
    if sops::is_secret(node) || node.get("stringData").is_some() {
        for field in [&node["data"], &node["stringData"]] {
            let values = field
                .entries()
                .iter()
                .map(|(_, value)| value)
                .chain((!field.is_map()).then_some(field));
            values
                .filter(|value| !value.is_empty() && !sops::is_ciphertext(value.text()))
                .for_each(&mut hide);
        }
    } else if in_secret_generator || node["kind"].text() == "SecretGenerator" {
        node["literals"].items().iter().for_each(&mut hide);
    } else if ["kind: Secret", "stringData", "/data/"]
        .iter()
        .any(|mark| node.text().contains(mark))
        && node.text().contains(": ")
    {
        // An embedded patch.
        hide(node);
    }
    node.items()
        .iter()
        .for_each(|item| collect(item, in_secret_generator, ranges));
    for (key, value) in node.entries() {
        collect(
            value,
            key.text().eq_ignore_ascii_case("secretGenerator"),
            ranges,
        );
    }
}

/// `None` when the text may hold a Secret and is too broken to tell where.
pub fn secret_ranges(text: &str, parsed: &Parsed) -> Option<Vec<Range<usize>>> {
    let mut ranges = Vec::new();
    if ["Secret", "stringData", "secretGenerator"]
        .iter()
        .any(|mark| text.contains(mark))
    {
        // An alias shows no value itself, but its anchor stands somewhere else.
        parsed
            .documents
            .iter()
            .for_each(|document| collect(document, false, &mut ranges));
        let has_alias = ranges.iter().any(|range| {
            text.get(range.clone())
                .is_some_and(|value| value.starts_with('*'))
        });
        let may_be_secret = ["stringData", "secretGenerator", "\"Secret\""]
            .iter()
            .any(|mark| text.contains(mark))
            || text.split("kind").skip(1).any(|rest| {
                rest.trim_start_matches(|c: char| !c.is_alphabetic())
                    .starts_with("Secret")
            });
        if parsed.error.is_some() && may_be_secret || has_alias {
            return None;
        }
    }
    // A comment beside a value may hold an earlier one.
    for range in &mut ranges {
        let rest = text
            .get(range.end..)
            .filter(|_| !text[..text.floor_char_boundary(range.end)].ends_with('\n'))
            .unwrap_or_default();
        range.end += rest.find(['\r', '\n']).unwrap_or(rest.len());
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
