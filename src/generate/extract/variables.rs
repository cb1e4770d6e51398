//! Prints a workload's document as a template, with variables where its own names and sizes were.

use std::collections::BTreeSet;

use crate::generate::examples::words::replaced;
use crate::kube::route;
use crate::learn::{Holes, Style, with_markers};
use crate::model::{Model, Workload};
use crate::repo::Snapshot;
use crate::yaml::Node;

/// These hold the places of variables until the text is printed and escaped. Each reads as a plain YAML word.
const NAME: &str = "scaffoldholename";
const NAMESPACE: &str = "scaffoldholenamespace";
const IMAGE: &str = "scaffoldholeimage";
const HOST: &str = "scaffoldholehost";
const PORT: &str = "scaffoldholeport";
const SIZE: &str = "scaffoldholesize";
const CLASS: &str = "scaffoldholeclass";
/// This stands for the workload's name where that is no variable.
const KEPT: &str = "scaffoldholekept";

/// What the workload has in the place of each variable.
#[derive(Default)]
pub struct TemplateVariables<'a> {
    pub holes: Holes,
    /// The image of its main container.
    pub image: Option<&'a str>,
    /// The port of its main container.
    pub port: Option<&'a str>,
    pub host: Option<String>,
    /// The hostname stands in a route of its own, so `--host` can take its place.
    pub has_route: bool,
    /// The repository's own domains. An address under any other is someone else's.
    pub domains: BTreeSet<String>,
}

/// The last two labels of a hostname.
fn domain(host: &str) -> &str {
    host.rmatch_indices('.')
        .nth(1)
        .map_or(host, |(at, _)| &host[at + 1..])
}

fn host_of(address: &str) -> Option<String> {
    Some(url::Url::parse(address).ok()?.domain()?.to_owned())
}

/// The domains of the routes, and those under which another release has an address with its own name.
pub fn own_domains(model: &Model, workload: &Workload) -> BTreeSet<String> {
    let routes = model
        .applied()
        .flat_map(|own| route::hosts(&own.object.node));
    let mut domains = BTreeSet::from_iter(routes.map(|own| domain(own).to_owned()));
    for release in model
        .releases
        .iter()
        .filter(|own| own.name != workload.name)
    {
        release.values.merged().each_scalar(&mut |scalar| {
            let host =
                host_of(scalar.text()).filter(|own| own.split('.').next() == Some(&release.name));
            domains.extend(host.map(|own| domain(&own).to_owned()));
        });
    }
    domains
}

fn markers() -> Holes {
    Holes {
        name: NAME.into(),
        namespace: NAMESPACE.into(),
        ..Holes::default()
    }
}

pub fn with_namespace(document: &mut Node) {
    document.set(&["metadata", "namespace"], Node::string(NAMESPACE));
}

/// Makes a claim take its size and its class from `--pvc` and `--storage-class`.
pub fn with_size_and_class(claim: &mut Node) {
    claim.set(
        &["spec", "resources", "requests", "storage"],
        Node::string(SIZE),
    );
    if claim["spec"]["storageClassName"].str().is_some() {
        claim.set(&["spec", "storageClassName"], Node::string(CLASS));
    }
}

impl TemplateVariables<'_> {
    /// The hostname with a marker for the workload's name, if it is made of that.
    fn host_pattern(&self) -> Option<String> {
        let pattern = self.holes.translate(self.host.as_ref()?, &markers());
        let (first, domain) = pattern.split_once('.')?;
        (first.contains(NAME) && !domain.contains(NAME)).then_some(pattern)
    }

    /// Whether a new workload must be asked for its hostname.
    pub fn asks_for_host(&self) -> bool {
        self.host.is_some() && self.host_pattern().is_none()
    }

    fn host_expression(&self) -> String {
        let quoted = |text: &str| serde_json::Value::from(text).to_string();
        let otherwise = match self.host_pattern() {
            Some(pattern) => {
                let mut terms = Vec::new();
                for text in pattern
                    .replace(NAMESPACE, &self.holes.namespace)
                    .split(NAME)
                {
                    terms.extend([quoted(text), "name".to_owned()]);
                }
                terms.pop();
                terms.retain(|term| *term != quoted(""));
                terms.join(" ~ ")
            }
            None => "vars.host".to_owned(),
        };
        if self.has_route {
            format!("hosts[0] if hosts else tunnel or {otherwise}")
        } else {
            otherwise
        }
    }

    /// `keys` are the key that holds the node, and the one above that.
    fn marked(&self, node: &Node, keys: [&str; 2]) -> Node {
        if node.is_map() {
            let entries = node.entries().iter();
            let marked = |(key, value): &(Node, Node)| {
                (key.clone(), self.marked(value, [key.text(), keys[0]]))
            };
            return Node::from_entries(entries.map(marked));
        }
        if node.is_list() {
            return Node::list(node.items().iter().map(|item| self.marked(item, keys)));
        }
        let is_pods_port = matches!(
            keys,
            ["containerPort" | "targetPort" | "port", _] | ["number", "port"]
        );
        match (&self.host, node.text()) {
            (_, text) if Some(text) == self.image => Node::string(IMAGE),
            (_, text) if Some(text) == self.port && is_pods_port => Node::string(PORT),
            (Some(host), text) if text.contains(host) => Node::string(text.replace(host, HOST)),
            (_, text) if self.is_foreign_address(text) => {
                Node::string(text.replace(&self.holes.name, KEPT))
            }
            _ => node.clone(),
        }
    }

    fn is_foreign_address(&self, text: &str) -> bool {
        let host = host_of(text).unwrap_or_default();
        let is_public = host.matches('.').count() > 1 && !host.contains(".svc")
            || [".com", ".io", ".net", ".org"]
                .iter()
                .any(|own| host.ends_with(own));
        let is_under_own_domain = self.domains.contains(domain(&host))
            || self.host.as_deref().map(domain) == Some(domain(&host));
        is_public && !is_under_own_domain && !host.contains('$')
    }

    /// Values may name a thing by a key, and refer to it by a value. Then both must follow the name.
    pub fn with_named_keys(&self, node: &Node, top: &Node) -> Node {
        if !node.is_map() || self.holes.chart.contains(&self.holes.name) {
            return node.clone();
        }
        let is_a_value = |text: &str| {
            let mut count = 0;
            top.each_scalar(&mut |scalar| count += usize::from(scalar.text() == text));
            count > count_keys(top, text)
        };
        Node::from_entries(node.entries().iter().map(|(written, value)| {
            let mut key = written.text().to_owned();
            // A key at the top is the chart's own.
            if !std::ptr::eq(node, top) && key.contains(&self.holes.name) && is_a_value(&key) {
                key = self.holes.translate(&key, &markers());
            }
            (
                Node::string(key).placed(written.at),
                self.with_named_keys(value, top),
            )
        }))
    }

    /// A value for `[defaults]`, which follows the new workload's name.
    pub fn as_default(&self, text: &str) -> String {
        let marked = self.holes.translate(text, &markers());
        marked
            .replace(NAMESPACE, "{{ namespace }}")
            .replace(NAME, "{{ name }}")
    }

    pub fn print(&self, snapshot: &Snapshot, document: &Node) -> String {
        let marked = self.marked(document, ["", ""]);
        let marked = self.holes.translate_tree(&marked, &markers());
        let rename = |text: &str| replaced(text, &self.holes.name, NAME);
        let (marked, comments) = with_markers(snapshot, document, &marked, rename);
        let mut text = Style::default().print_as_is(&marked, Some(&comments), false);
        // The workload's own text must not run as a template.
        if ["{{", "{%", "{#"]
            .iter()
            .any(|opening| text.contains(opening))
        {
            text = text.replace('{', "{{ '{' | safe }}");
        }
        let expressions = [
            (NAMESPACE, "namespace"),
            (NAME, "name"),
            (IMAGE, "image"),
            (PORT, "port"),
            (SIZE, "pvc"),
            (CLASS, "storage_class"),
            (HOST, &self.host_expression()),
        ];
        for (marker, expression) in expressions {
            text = text.replace(marker, &format!("{{{{ {expression} }}}}"));
        }
        text.replace(KEPT, &self.holes.name)
    }
}

fn count_keys(node: &Node, text: &str) -> usize {
    let values = node.entries().iter().map(|(_, value)| value);
    let below: usize = values
        .chain(node.items())
        .map(|inner| count_keys(inner, text))
        .sum();
    below + usize::from(node.get(text).is_some())
}
