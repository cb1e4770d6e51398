//! Which objects a patch or a replacement selects.

use regex::Regex;

use super::directory::Directory;
use crate::kube::go_regex;
use crate::kube::object::Object;
use crate::kube::selector::selects;
use crate::yaml::Node;

const KEYS: [&str; 5] = ["group", "version", "kind", "name", "namespace"];

enum NamePattern<'a> {
    Any,
    Exact(&'a str),
    Regex(Option<Regex>),
}

impl<'a> NamePattern<'a> {
    fn new(node: &'a Node) -> Self {
        match node.str() {
            None => Self::Any,
            Some(text)
                if text
                    .chars()
                    .all(|c| c.is_alphanumeric() || "-._".contains(c)) =>
            {
                Self::Exact(text)
            }
            Some(text) => Self::Regex(go_regex::compile(&format!("^(?:{text})$")).ok()),
        }
    }

    fn exact(&self) -> Option<&'a str> {
        match self {
            Self::Exact(text) => Some(text),
            _ => None,
        }
    }

    fn matches(&self, text: &str) -> bool {
        match self {
            Self::Any => true,
            Self::Exact(exact) => *exact == text,
            Self::Regex(regex) => regex.as_ref().is_some_and(|regex| regex.is_match(text)),
        }
    }
}

pub struct PatchTarget<'a> {
    patterns: [NamePattern<'a>; 5],
    spec: &'a Node,
}

impl<'a> PatchTarget<'a> {
    pub fn new(spec: &'a Node) -> Self {
        Self {
            patterns: KEYS.map(|key| NamePattern::new(&spec[key])),
            spec,
        }
    }

    pub fn invalid_pattern(&self) -> Option<&'a Node> {
        let position = self
            .patterns
            .iter()
            .position(|pattern| matches!(pattern, NamePattern::Regex(None)))?;
        Some(&self.spec[KEYS[position]])
    }

    /// Returns the positions of the objects that it selects.
    pub(super) fn select(&self, objects: &[Object], directory: &mut Directory) -> Vec<usize> {
        let [.., name, namespace] = &self.patterns;
        let mut found = directory.candidates(objects, name.exact(), namespace.exact());
        found.retain(|position| self.matches(&objects[*position]));
        found
    }

    /// Whether the kind and the name fit. The namespace and the labels may come from a kustomization.
    pub fn may_name(&self, object: &Object) -> bool {
        let [_, _, kind, name, _] = &self.patterns;
        kind.matches(object.kind()) && name.matches(object.name())
    }

    pub fn matches(&self, object: &Object) -> bool {
        let [group, version, kind, name, namespace] = &self.patterns;
        // kustomize tries the first identity and the present one, not those in between.
        let ends = || object.identities().take(2);
        kind.matches(object.kind())
            && group.matches(object.group())
            && version.matches(object.version())
            && ends().any(|(known, _)| name.matches(known))
            && ends().any(|(_, known)| {
                namespace.matches(if known.is_empty() { "default" } else { known })
            })
            && selects(
                self.spec["labelSelector"].text(),
                &object.metadata()["labels"],
            )
            && selects(
                self.spec["annotationSelector"].text(),
                &object.metadata()["annotations"],
            )
    }
}
