//! The variables of a Kustomization's `postBuild`.

use foldhash::HashMap;

use crate::kube::{Object, envsubst, sops};
use crate::yaml::{Node, Quoting};

pub const SUBSTITUTE: &str = "kustomize.toolkit.fluxcd.io/substitute";

pub struct Variables {
    /// A value is `None` if it is encrypted or not yet known.
    values: HashMap<String, Option<String>>,
    /// The sources that are not readable in git.
    pub unreadable: Vec<String>,
}

impl Variables {
    /// Reads the variables of a Kustomization. Returns `None` when Flux substitutes nothing, not
    /// even defaults.
    pub fn of<'a>(
        kustomization: &Object,
        find: impl Fn(&str, &str, &str) -> Option<&'a Object>,
    ) -> Option<Self> {
        let post_build = &kustomization.spec()["postBuild"];
        let mut variables = Self {
            values: HashMap::default(),
            unreadable: Vec::new(),
        };
        for source in post_build["substituteFrom"].items() {
            let (kind, name) = (source["kind"].text(), source["name"].text());
            let Some(object) = find(kind, kustomization.id().namespace, name).filter(|object| {
                sops::values(&object.node).next().is_some() || kind == "ConfigMap"
            }) else {
                variables.unreadable.push(format!("{kind} {name}"));
                continue;
            };
            for (key, value) in sops::values(&object.node) {
                // A Secret's value would end up in messages, so only its name is used.
                let readable = kind != "Secret" && !sops::is_ciphertext(value.text());
                variables.values.insert(
                    key.text().to_owned(),
                    readable.then(|| value.text().to_owned()),
                );
            }
        }
        let inline = post_build["substitute"].entries().iter();
        variables.values.extend(
            inline.map(|(key, value)| (key.text().to_owned(), Some(value.text().to_owned()))),
        );
        let always = post_build["substituteStrategy"].text() == "Always";
        (always || !variables.values.is_empty() || !variables.unreadable.is_empty())
            .then_some(variables)
    }

    pub fn applies_to(object: &Object) -> bool {
        !object.is_marked(SUBSTITUTE, "disabled")
            && object.node.any_scalar(|text| text.contains("${"))
    }

    pub fn defines(&self, name: &str) -> bool {
        self.values.contains_key(name)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.values.keys().map(String::as_str)
    }

    /// Whether Flux's result for this scalar is no longer YAML. kustomize prints it without quotes where it can.
    pub fn breaks_yaml(&self, scalar: &Node) -> bool {
        let reads_back = |text: &str| {
            let parsed = crate::yaml::parse(&format!("key: {text}\n"), crate::yaml::FileId::NONE);
            parsed
                .into_result()
                .ok()
                .and_then(|mut documents| documents.pop())
        };
        let written = scalar.text();
        if !written.contains("${") || written.contains('\n') {
            return false;
        }
        // Flux drops the line breaks in a value.
        let text = envsubst::substitute(written, |name| self.values.get(name)?.as_deref(), false)
            .replace('\n', "");
        let may_break = text.starts_with(['*', '@', '`', '%', '[', '{', '"', '\''])
            || text.contains(": ")
            || text.ends_with(':');
        may_break
            && !text.contains("${")
            && reads_back(written).is_some_and(|map| map["key"].text() == written)
            && reads_back(&text).is_none()
    }

    pub fn substitute(&self, node: &Node) -> Node {
        node.map_scalars(&mut |scalar| {
            if !envsubst::is_unresolved(scalar.text()) {
                return scalar.clone();
            }
            let hidden = self
                .values
                .iter()
                .any(|(name, value)| value.is_none() && scalar.text().contains(name));
            let text = envsubst::substitute(
                scalar.text(),
                |name| self.values.get(name)?.as_deref(),
                self.unreadable.is_empty() && !hidden,
            );
            // Flux substitutes after kustomize has dropped needless quotes, so the result takes its own type.
            let unquoted = ['"', '\'']
                .into_iter()
                .find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote));
            let is_structure = text.starts_with(['[', '{']) && scalar.text().starts_with("${");
            match unquoted {
                _ if is_structure => scalar.clone(),
                Some(inner) => Node::string(inner).placed(scalar.at),
                None => Node::scalar(&text, Quoting::Plain).placed(scalar.at),
            }
        })
    }
}
