//! What an unquoted scalar means to Kubernetes tools, and how to write a string so that it stays one.

use std::fmt::Write;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Null,
    Bool,
    /// A word such as `yes`, `no` or `on` is a boolean to kubectl and Helm, and a string in a
    /// kustomize resource.
    BoolWord,
    Int,
    Float,
    String,
    List,
    Map,
}

impl Type {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Null => "nothing",
            Self::Bool | Self::BoolWord => "a boolean",
            Self::Int | Self::Float => "a number",
            Self::String => "a string",
            Self::List => "a list",
            Self::Map => "a map",
        }
    }
}

pub(super) fn is_null(text: &str) -> bool {
    matches!(text, "" | "~" | "null" | "Null" | "NULL")
}

pub(super) fn boolean(text: &str) -> Option<bool> {
    match text {
        "true" | "True" | "TRUE" | "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => {
            Some(true)
        }
        "false" | "False" | "FALSE" | "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => {
            Some(false)
        }
        _ => None,
    }
}

pub(super) fn resolve(text: &str) -> Type {
    if is_null(text) {
        Type::Null
    } else if boolean(text).is_some() {
        if text.len() > 3 {
            Type::Bool
        } else {
            Type::BoolWord
        }
    } else {
        number(text).unwrap_or(Type::String)
    }
}

fn number(text: &str) -> Option<Type> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    if !unsigned.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
        return None;
    }
    if matches!(
        unsigned,
        ".inf" | ".Inf" | ".INF" | ".nan" | ".NaN" | ".NAN"
    ) {
        return Some(Type::Float);
    }
    let digits = unsigned.replace('_', "").to_ascii_lowercase();
    let in_base = |prefix, radix| {
        digits
            .strip_prefix(prefix)
            .is_some_and(|d| u64::from_str_radix(d, radix).is_ok())
    };
    if in_base("", 10) || in_base("0x", 16) || in_base("0o", 8) || in_base("0b", 2) {
        Some(Type::Int)
    } else {
        digits
            .parse::<f64>()
            .is_ok_and(f64::is_finite)
            .then_some(Type::Float)
    }
}

/// Returns the value of an integer as Go reads it, where a leading zero means octal.
pub(super) fn integer(text: &str) -> Option<i128> {
    let digits = text
        .trim_start_matches(['+', '-'])
        .replace('_', "")
        .to_ascii_lowercase();
    let in_base = |prefix, radix| i128::from_str_radix(digits.strip_prefix(prefix)?, radix).ok();
    let magnitude = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8), ("", 10)]
        .into_iter()
        .find_map(|(prefix, radix)| in_base(prefix, radix))?;
    Some(if text.starts_with('-') {
        -magnitude
    } else {
        magnitude
    })
}

fn is_printable(c: char) -> bool {
    !c.is_control()
        && !matches!(
            c,
            '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
        )
}

/// Whether the text is a date or a base-60 number, which some YAML 1.1 readers convert.
fn looks_like_time(text: &str) -> bool {
    let bytes = text.as_bytes();
    let date = bytes.len() >= 8
        && bytes[..4].iter().all(u8::is_ascii_digit)
        && bytes[4] == b'-'
        && bytes[5].is_ascii_digit();
    date || text.contains(':')
        && text
            .chars()
            .all(|c| c.is_ascii_digit() || ":._+-".contains(c))
}

/// Whether the text can stand unquoted at all, whatever type it then has.
pub(super) fn is_bare_token(text: &str, in_flow: bool) -> bool {
    let dash_word = text.len() > 1
        && text.starts_with('-')
        && !text.starts_with("- ")
        && !text.starts_with("---");
    let starts_well = dash_word || !text.starts_with(|c| "-?:,[]{}#&*!|>'\"%@` ".contains(c));
    let breaks_flow = in_flow && text.contains([',', '[', ']', '{', '}', ':', '?']);
    starts_well
        && !breaks_flow
        && !text.ends_with([' ', ':'])
        && !text.starts_with("...")
        && !text.contains(": ")
        && !text.contains(" #")
        && text.chars().all(is_printable)
}

pub(super) fn is_plain_string(text: &str, in_flow: bool) -> bool {
    resolve(text) == Type::String
        && is_bare_token(text, in_flow)
        && !looks_like_time(text)
        && !matches!(text, "<<" | "=")
}

/// Whether a `|` block holds the text exactly, with no trailing white space for git to complain of.
pub(super) fn fits_literal_block(text: &str) -> bool {
    text.contains('\n')
        && !text.starts_with([' ', '\n', '\t'])
        && !text.ends_with("\n\n")
        && text
            .split('\n')
            .all(|line| !line.ends_with(' ') && line.chars().all(is_printable))
}

pub(super) fn single_quoted(text: &str) -> String {
    if text.chars().all(is_printable) {
        format!("'{}'", text.replace('\'', "''"))
    } else {
        double_quoted(text)
    }
}

pub(super) fn double_quoted(text: &str) -> String {
    let mut quoted = String::with_capacity(text.len() + 2);
    quoted.push('"');
    for c in text.chars() {
        match c {
            '"' => quoted.push_str("\\\""),
            '\\' => quoted.push_str("\\\\"),
            '\n' => quoted.push_str("\\n"),
            '\t' => quoted.push_str("\\t"),
            c if is_printable(c) => quoted.push(c),
            c => drop(write!(quoted, "\\u{:04x}", u32::from(c))),
        }
    }
    quoted.push('"');
    quoted
}
