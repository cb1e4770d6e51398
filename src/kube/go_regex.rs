//! Compiles a Go regular expression, whose syntax differs from Rust's at the edges.

use regex::Regex;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PatternError {
    /// Go rejects it too.
    Invalid,
    /// It is too large for us to judge.
    Unsupported,
}

pub fn compile(pattern: &str) -> Result<Regex, PatternError> {
    if pattern.contains("(?x") {
        return Err(PatternError::Invalid);
    }
    Regex::new(&translate(pattern)).map_err(|error| match error {
        regex::Error::Syntax(_) => PatternError::Invalid,
        _ => PatternError::Unsupported,
    })
}

fn is_repetition(rest: &str) -> bool {
    let digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    rest.split_once('}').is_some_and(|(inside, _)| {
        let (least, most) = inside.split_once(',').unwrap_or((inside, ""));
        !least.is_empty() && digits(least) && digits(most)
    })
}

fn translate(pattern: &str) -> String {
    let mut out = String::new();
    let mut rest = pattern;
    let mut in_class = false;
    while let Some(c) = rest.chars().next() {
        rest = &rest[c.len_utf8()..];
        match c {
            '\\' => rest = translate_escape(rest, in_class, &mut out),
            '[' if in_class && rest.starts_with(':') && rest.contains(":]") => {
                let (name, after) = rest.split_once(":]").unwrap_or_default();
                out.push_str(&format!("[{name}:]"));
                rest = after;
            }
            '[' | '&' | '~' if in_class => out.extend(['\\', c]),
            '{' if !in_class && !is_repetition(rest) => out.push_str("\\{"),
            _ => {
                let opens_class = out.ends_with('[') || out.ends_with("[^");
                in_class =
                    c == '[' || in_class && (c != ']' || opens_class && !out.ends_with("\\["));
                out.push(c);
            }
        }
    }
    out
}

/// Writes the escape that starts `rest`, and returns what follows it.
fn translate_escape<'a>(rest: &'a str, in_class: bool, out: &mut String) -> &'a str {
    let octal = rest
        .get(..3)
        .and_then(|digits| u32::from_str_radix(digits, 8).ok());
    let mut chars = rest.chars();
    match (chars.next(), octal) {
        (_, Some(code)) => {
            out.push_str(&format!("\\x{{{code:x}}}"));
            return &rest[3..];
        }
        (Some('Q'), _) => {
            let (literal, after) = chars
                .as_str()
                .split_once("\\E")
                .unwrap_or((chars.as_str(), ""));
            out.push_str(&regex::escape(literal));
            return after;
        }
        (Some(class @ ('w' | 'd')), _) => {
            out.push_str(if class == 'w' {
                "[0-9A-Za-z_]"
            } else {
                "[0-9]"
            });
            if in_class && chars.as_str().starts_with('-') {
                out.push_str("\\-");
                chars.next();
            }
        }
        (Some('p' | 'P' | 'x'), _) if chars.as_str().starts_with('{') && rest.contains('}') => {
            let (name, after) = rest.split_once('}').unwrap_or_default();
            out.push_str(&format!("\\{name}}}"));
            return after;
        }
        (Some(literal @ ('<' | '>')), _) => out.push(literal),
        (other, _) => out.extend(std::iter::once('\\').chain(other)),
    }
    chars.as_str()
}
