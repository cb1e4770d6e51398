//! Small helpers for wording messages.

use std::fmt::Display;

/// Returns the ASCII characters that a text has, in either case, as one bit each.
fn characters(text: &str) -> u128 {
    let ascii = text.bytes().filter(u8::is_ascii);
    ascii.fold(0, |set, byte| set | 1 << byte.to_ascii_lowercase())
}

/// Returns the candidate that `word` is most likely a misspelling of.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let tolerance = (word.len() / 3).clamp(1, 3);
    let mut near = Vec::new();
    for candidate in candidates {
        if candidate.len().abs_diff(word.len()) > tolerance {
            continue;
        }
        // Each character that only one of them has costs an edit. This spares most comparisons.
        let (ours, theirs) = (characters(word), characters(candidate));
        let unshared = u32::max((ours & !theirs).count_ones(), (theirs & !ours).count_ones());
        if unshared as usize > tolerance {
            continue;
        }
        let distance = strsim::damerau_levenshtein(&word.to_lowercase(), &candidate.to_lowercase());
        if distance <= tolerance {
            near.push((distance, candidate));
        }
    }
    near.into_iter().min().map(|(_, candidate)| candidate)
}

/// Suggests the nearest candidate when one is close, and else returns `otherwise`.
pub fn suggest<'a>(
    word: &str,
    candidates: impl IntoIterator<Item = &'a str>,
    otherwise: &str,
) -> String {
    nearest(word, candidates).map_or_else(
        || otherwise.to_owned(),
        |near| format!("did you mean `{near}`?"),
    )
}

/// Joins the items with commas, and cuts a long list short.
pub fn listing<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 12;
    let mut items = items.into_iter();
    let shown: Vec<String> = items
        .by_ref()
        .take(SHOWN)
        .map(|item| item.to_string())
        .collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn sha256(bytes: &[u8]) -> String {
    use sha2::Digest;
    sha2::Sha256::digest(bytes)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

/// Quotes the text so that a POSIX shell reads it back as one word.
pub fn shell_word(text: &str) -> String {
    shlex::try_quote(text).unwrap_or_default().into_owned()
}

/// Whether the text has only letters and digits, as a kind does. Ciphertext and placeholders have
/// more.
pub fn is_word(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric())
}
