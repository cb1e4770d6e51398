//! What a field may hold. Every source of schemas is read into this.

use std::sync::OnceLock;

use compact_str::CompactString;
use regex::Regex;

#[derive(Clone, Copy, PartialEq)]
pub enum Basic {
    Any,
    String,
    Bool,
    Int,
    Number,
    Map,
    IntOrString,
    /// Such as `500m` or `1Gi`.
    Quantity,
    Base64,
    Duration,
    /// A duration that may not be given in hours.
    Timeout,
}

pub enum Shape {
    Basic(Basic),
    /// A shape of `built_in.rs`.
    Named(&'static str),
    OneOf(Vec<CompactString>),
    Matching(Pattern),
    List(Box<Shape>),
    /// A map with any keys.
    Values(Box<Shape>),
    Fields {
        fields: Vec<Field>,
        /// It may have others too.
        is_open: bool,
    },
}

pub struct Field {
    pub name: CompactString,
    pub is_required: bool,
    pub shape: Shape,
}

/// Compiled when it is first needed.
pub struct Pattern {
    pub text: String,
    compiled: OnceLock<Option<Regex>>,
}

impl Pattern {
    pub fn new(text: &str) -> Self {
        Self {
            text: text.into(),
            compiled: OnceLock::new(),
        }
    }

    /// A pattern that cannot be compiled admits everything.
    pub fn admits(&self, text: &str) -> bool {
        let compiled = self.compiled.get_or_init(|| Regex::new(&self.text).ok());
        compiled
            .as_ref()
            .is_none_or(|pattern| pattern.is_match(text))
    }
}
