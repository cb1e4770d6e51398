//! Texts with a workload's own names taken out, so that neighbours can be compared.

use crate::yaml::{Node, Place};

const NAME: char = '\u{1}';
const NAMESPACE: char = '\u{2}';
const CHART: char = '\u{3}';
/// A text has one pattern for each way to read its names; real ones have a handful.
const MOST_PATTERNS: usize = 64;

#[derive(Clone, Debug, Default)]
pub struct Holes {
    pub name: String,
    pub namespace: String,
    pub chart: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Pattern(String);

impl Holes {
    fn all(&self) -> [(char, &str); 3] {
        [
            (NAME, &self.name),
            (NAMESPACE, &self.namespace),
            (CHART, &self.chart),
        ]
    }

    /// Lists every way to read `text` as a pattern, itself included.
    pub(super) fn patterns(&self, text: &str) -> Vec<Pattern> {
        let mut finished = Vec::new();
        let mut open = vec![(String::new(), 0)];
        while let Some((mut pattern, mut at)) = open.pop() {
            while let Some(next) = text[at..].chars().next() {
                let starts_word = !text[..at].ends_with(char::is_alphanumeric);
                for (hole, value) in self
                    .all()
                    .into_iter()
                    .filter(|(_, value)| starts_word && !value.is_empty())
                {
                    let is_whole_word = text[at..]
                        .strip_prefix(value)
                        .is_some_and(|rest| !rest.starts_with(char::is_alphanumeric));
                    if is_whole_word && finished.len() + open.len() < MOST_PATTERNS {
                        open.push((format!("{pattern}{hole}"), at + value.len()));
                    }
                }
                pattern.push(next);
                at += next.len_utf8();
            }
            finished.push(Pattern(pattern));
        }
        finished
    }

    pub(super) fn fill(&self, pattern: &Pattern) -> String {
        self.all()
            .iter()
            .fold(pattern.0.clone(), |text, (hole, value)| {
                text.replace(*hole, value)
            })
    }

    /// The text as `other` would have it.
    pub fn translate(&self, text: &str, other: &Holes) -> String {
        let best = self
            .patterns(text)
            .into_iter()
            .max_by_key(Pattern::generality);
        best.map_or_else(|| text.to_owned(), |pattern| other.fill(&pattern))
    }

    /// A document as `other` would have it. Keys stay, and so does what names a type or an image.
    pub fn translate_tree(&self, node: &Node, other: &Holes) -> Node {
        self.translate_under("", node, other)
    }

    fn translate_under(&self, key: &str, node: &Node, other: &Holes) -> Node {
        if node.is_map() {
            // A Gateway or a middleware that is not the workload's own stays where it is.
            let name = node["name"].text();
            if matches!(key, "parentRefs" | "middlewares") && !name.contains(&self.name) {
                return node.relocated(Place::NOWHERE);
            }
            let entries = node.entries().iter();
            return Node::map(
                entries.map(|(key, value)| {
                    (key.text(), self.translate_under(key.text(), value, other))
                }),
            );
        }
        if node.is_list() {
            return Node::list(
                node.items()
                    .iter()
                    .map(|item| self.translate_under(key, item, other)),
            );
        }
        // A name and a namespace are often one word, and then only the key tells them apart.
        let names_namespace = key.to_lowercase().contains("namespace")
            || matches!(key, "kubernetes.io/metadata.name" | "matchNames");
        let text = match key {
            "apiVersion" | "apiGroup" | "apiGroups" | "kind" | "type" | "driver" | "image"
            | "repository" => node.text().to_owned(),
            _ if names_namespace && node.text() == self.namespace => other.namespace.clone(),
            _ if names_namespace => node.text().to_owned(),
            _ => {
                let name_alone = Self {
                    name: self.name.clone(),
                    ..Self::default()
                };
                name_alone.translate(node.text(), other)
            }
        };
        if text == node.text() {
            node.relocated(Place::NOWHERE)
        } else {
            Node::string(text)
        }
    }
}

impl Pattern {
    pub fn has_name(&self) -> bool {
        self.0.contains(NAME)
    }

    pub fn is_literal(&self) -> bool {
        !self.0.contains(|c| (NAME..=CHART).contains(&c))
    }

    /// Breaks ties in favour of the name, then the namespace, and against the chart.
    pub fn generality(&self) -> impl Ord + use<> {
        let count = |hole| self.0.matches(hole).count();
        (
            count(NAME),
            count(NAMESPACE),
            std::cmp::Reverse(count(CHART)),
        )
    }
}

#[cfg(test)]
impl Holes {
    pub fn named(name: &str, namespace: &str) -> Self {
        Self {
            name: name.into(),
            namespace: namespace.into(),
            chart: String::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::yaml::sample;

    #[test]
    fn a_name_is_replaced_only_as_a_whole_word() {
        let (blog, shop) = (Holes::named("blog", "web"), Holes::named("shop", "store"));
        assert_eq!(
            blog.translate("web/blog-db/weblog", &shop),
            "store/shop-db/weblog"
        );
    }

    #[test]
    fn the_key_tells_a_namespace_from_a_name_and_an_image_stays() {
        let theirs = sample("{name: blog, namespace: blog, image: acme/blog}");
        let ours =
            Holes::named("blog", "blog").translate_tree(&theirs, &Holes::named("shop", "store"));
        assert!(ours.same(&sample("{name: shop, namespace: store, image: acme/blog}")));
    }
}
