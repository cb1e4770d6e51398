//! Names and values in the forms that Kubernetes accepts.

use std::fmt;
use std::ops::Deref;

use crate::failure::{Failure, Result};

/// Helm's limit on a release name.
pub const RELEASE_NAME_LENGTH: usize = 53;

fn is_word(text: &str, limit: usize, edge: fn(&u8) -> bool, inner: &[u8]) -> bool {
    let bytes = text.as_bytes();
    bytes.len() <= limit
        && bytes.first().is_some_and(edge)
        && bytes.last().is_some_and(edge)
        && bytes.iter().all(|byte| edge(byte) || inner.contains(byte))
}

fn is_lower_or_digit(byte: &u8) -> bool {
    byte.is_ascii_lowercase() || byte.is_ascii_digit()
}

pub fn is_label(text: &str) -> bool {
    is_word(text, 63, is_lower_or_digit, b"-")
}

pub fn is_subdomain(text: &str) -> bool {
    text.len() <= 253
        && text
            .split('.')
            .all(|part| is_word(part, 253, is_lower_or_digit, b"-"))
}

pub fn is_release_name(text: &str) -> bool {
    text.len() <= RELEASE_NAME_LENGTH && is_subdomain(text)
}

pub fn is_label_value(text: &str) -> bool {
    text.is_empty() || is_word(text, 63, u8::is_ascii_alphanumeric, b"-_.")
}

fn is_metadata_key(text: &str) -> bool {
    let (prefix, name) = text.split_once('/').unwrap_or(("a", text));
    is_subdomain(prefix) && !name.is_empty() && is_label_value(name)
}

fn is_hostname(text: &str) -> bool {
    let host = text.strip_prefix("*.").unwrap_or(text);
    let numeric = host
        .bytes()
        .all(|byte| byte.is_ascii_digit() || byte == b'.');
    host.contains('.') && !numeric && text.len() <= 253 && host.split('.').all(is_label)
}

fn is_size(text: &str) -> bool {
    let digits = text.trim_end_matches(char::is_alphabetic);
    let unit = &text[digits.len()..];
    matches!(
        unit,
        "Ki" | "Mi" | "Gi" | "Ti" | "Pi" | "Ei" | "k" | "M" | "G" | "T" | "P" | "E"
    ) && digits
        .bytes()
        .all(|byte| byte.is_ascii_digit() || byte == b'.')
        && digits.parse::<f64>().is_ok_and(|amount| amount > 0.0)
}

/// Returns what a quantity such as `10Gi` comes to.
pub fn bytes_in(quantity: &str) -> Option<u128> {
    let (digits, unit) =
        quantity.split_at(quantity.find(char::is_alphabetic).unwrap_or(quantity.len()));
    let base: f64 = if unit.ends_with('i') { 1024.0 } else { 1000.0 };
    let power = match unit.trim_end_matches('i') {
        "" => 0,
        // A small `m` is milli, not mega.
        "m" => return None,
        letter => "KMGTPE".find(&letter.to_uppercase())? + 1,
    };
    Some((digits.parse::<f64>().ok()? * base.powi(power as i32)) as u128)
}

fn is_secret_key(text: &str) -> bool {
    is_word(
        text,
        253,
        |byte| byte.is_ascii_alphanumeric() || b"-_.".contains(byte),
        b"",
    ) && text != "."
        && !text.starts_with("..")
}

macro_rules! checked_text {
    ($(#[$doc:meta])* $name:ident, $noun:literal, $valid:expr, $help:literal) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(String);

        impl $name {
            pub fn parse(text: &str) -> Result<Self> {
                if $valid(text) {
                    Ok(Self(text.to_owned()))
                } else {
                    Err(Failure::unusable(format!("`{}` is not a valid {}", text.escape_debug(), $noun), $help))
                }
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl AsRef<str> for $name {
            fn as_ref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.pad(&self.0)
            }
        }
    };
}

checked_text!(
    /// An RFC 1123 label: the name of a workload, a Namespace or a Service.
    Name,
    "name",
    is_label,
    "use at most 63 lowercase letters, digits and `-`, with a letter or digit at each end"
);
checked_text!(
    /// An RFC 1123 subdomain: the name of most other objects.
    ObjectName,
    "object name",
    is_subdomain,
    "use lowercase letters, digits, `-` and `.`, with a letter or digit at each end"
);
checked_text!(
    CrdName,
    "CRD name",
    |text: &str| is_subdomain(text) && text.matches('.').count() >= 2,
    "give PLURAL.GROUP, such as certificates.cert-manager.io"
);
checked_text!(
    Hostname,
    "hostname",
    is_hostname,
    "give a lowercase DNS name with no scheme or port, such as shop.example.com"
);
checked_text!(
    Size,
    "size",
    is_size,
    "give a number and a unit, such as 10Gi or 500Mi"
);
checked_text!(
    MetadataKey,
    "label or annotation key",
    is_metadata_key,
    "give NAME or DOMAIN/NAME, such as example.com/team"
);
checked_text!(
    SecretKey,
    "Secret key",
    is_secret_key,
    "use letters, digits, `-`, `_` and `.`"
);

impl Name {
    /// Parses a workload's name, which must also do as its Helm release name.
    pub fn parse_workload(text: &str) -> Result<Self> {
        if text.len() > RELEASE_NAME_LENGTH {
            return Err(Failure::unusable(
                format!(
                    "the name has {} characters, and a Helm release name may have at most {RELEASE_NAME_LENGTH}",
                    text.len()
                ),
                "choose a shorter name",
            ));
        }
        Self::parse(text)
    }
}
