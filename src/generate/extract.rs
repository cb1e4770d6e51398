//! `template new --from`: a workload's footprint, with holes where its own names were.

use std::collections::BTreeMap;

use super::neighbours::Neighbour;
use super::secrets::backend_of;
use crate::failure::{Failure, Result};
use crate::kube::{Object, Origin, route, sops};
use crate::learn::{self, Holes, Style};
use crate::model::footprint::{Footprints, Function, as_written};
use crate::model::request::Backend;
use crate::model::{Artifact, Model, Release, Values, Workload};
use crate::yaml::Node;

/// These hold the places of variables until the text is printed and escaped. Each reads as a plain YAML word.
const NAME: &str = "scaffoldholename";
const NAMESPACE: &str = "scaffoldholenamespace";
const IMAGE: &str = "scaffoldholeimage";
const HOST: &str = "scaffoldholehost";

#[derive(Default)]
pub struct Extracted {
    pub files: BTreeMap<String, String>,
    pub notes: Vec<String>,
}

struct Extraction<'a> {
    model: &'a Model<'a>,
    holes: Holes,
    /// The image of its main container, which becomes the default.
    image: Option<&'a str>,
    /// A hostname that is not made of its name, which becomes a question.
    host: Option<String>,
    defaults: toml::Table,
    made: Extracted,
}

impl Extraction<'_> {
    fn as_template(&mut self, document: &Node, what: &str) -> String {
        let cleaned = learn::impersonal(document);
        if !learn::without_secrets(document).same(document) {
            self.made
                .notes
                .push(format!("a credential in {what} is left out"));
        }
        let marked = cleaned.map_scalars(&mut |scalar| match (&self.host, scalar.text()) {
            (_, text) if Some(text) == self.image => Node::string(IMAGE),
            (Some(host), text) if text.contains(host) => Node::string(text.replace(host, HOST)),
            _ => scalar.clone(),
        });
        let variables = Holes {
            name: NAME.into(),
            namespace: NAMESPACE.into(),
            ..Holes::default()
        };
        let mut marked = self.holes.translate_tree(&marked, &variables);
        let object = Object::new(marked.clone(), Origin::Manifest);
        if !object.kind().is_empty()
            && self.model.scope(&object) != crate::kube::scope::Scope::Cluster
            && object.namespace().is_none()
        {
            marked.set(&["metadata", "namespace"], Node::string(NAMESPACE));
        }
        let mut text = Style::default().print_as_is(&marked, None, false);
        // The workload's own text must not run as a template.
        if ["{{", "{%", "{#"]
            .iter()
            .any(|opening| text.contains(opening))
        {
            text = text.replace('{', "{{ '{' | safe }}");
        }
        let names = [
            (NAMESPACE, "namespace"),
            (NAME, "name"),
            (IMAGE, "image"),
            (HOST, "vars.host"),
        ];
        names.iter().fold(text, |text, (hole, name)| {
            text.replace(hole, &format!("{{{{ {name} }}}}"))
        })
    }

    fn set(&mut self, flag: &str, value: impl Into<toml::Value>) {
        self.defaults.insert(flag.into(), value.into());
    }

    fn add_release(&mut self, release: &Release) -> Result<()> {
        let Some(chart) = release
            .chart
            .as_ref()
            .filter(|chart| crate::model::ChartRepo::parse(&chart.repo.url()).is_ok())
        else {
            return Err(Failure::refused(
                format!(
                    "git does not show a plain address for the chart {}",
                    release.chart_name
                ),
                "start the template without --from",
            ));
        };
        if release.artifact == Artifact::Bundle {
            self.set("bundle", chart.url());
        } else {
            self.set("chart", chart.name.as_str());
            self.set("chart-repo", chart.repo.url());
        }
        if let crate::model::Pinning::Exact(version) = release.pinning() {
            self.set("version", version.as_str());
        }
        let (mut layers, _) = Values::read(&release.values, self.model.snapshot);
        // As it is written, a HelmRelease still has its variables.
        if let (Some(object), Some(last)) = (&release.object, layers.last_mut()) {
            *last = as_written(self.model.snapshot, object)["spec"]["values"].clone();
        }
        let values = Values::merged(&layers);
        if !values.is_empty() {
            let text = self.as_template(&values, "the values");
            self.made.files.insert("values.yaml.j2".into(), text);
            self.set("values", vec!["values.yaml"]);
        }
        Ok(())
    }

    /// Adds a Secret to the template's defaults. Only its keys are kept, and each new workload is
    /// asked for their values.
    fn add_secret(&mut self, secret: &Object) {
        let is_first = !self.defaults.contains_key("secret");
        let sealed = secret.spec()["encryptedData"].entries().iter();
        let keys: Vec<&str> = sops::values(&secret.node)
            .chain(sealed)
            .map(|(key, _)| key.text())
            .collect();
        if !is_first || keys.is_empty() {
            return self
                .made
                .notes
                .push("a second Secret is left out: `scaffold secret --name` adds one".into());
        }
        self.set("secret", keys);
        self.set(
            "secret-backend",
            backend_of(secret).unwrap_or(Backend::Sops).as_str(),
        );
    }

    fn add_object(&mut self, object: &Object, document: &Node) {
        let path = self.model.snapshot.path_of(object.node.at);
        let text = self.as_template(document, path.name());
        let stem = path.stem().replace(&self.holes.name, "");
        let stem = Some(stem.trim_matches(['-', '.', '_']))
            .filter(|stem| !stem.is_empty())
            .unwrap_or("workload");
        // These names belong to the standard parts, whose flags would stop working.
        let is_standard = crate::model::parts::PARTS
            .iter()
            .any(|part| part.file == Some(&format!("{stem}.yaml")));
        let name = format!(
            "overlay/{}{stem}.yaml.j2",
            if is_standard && object.kind() != "Service" {
                "own-"
            } else {
                ""
            }
        );
        let file = self.made.files.entry(name).or_default();
        if !file.is_empty() {
            file.push_str("---\n");
        }
        file.push_str(&text);
    }
}

pub fn template_of<'a>(model: &'a Model<'a>, workload: &'a Workload) -> Result<Extracted> {
    let neighbour = Neighbour::new(model, &Footprints::new(model), workload);
    let (footprint, name) = (&neighbour.footprint, &neighbour.holes.name);
    let pods = if neighbour.release.is_none() {
        footprint.pods(name)
    } else {
        None
    };
    let mut hosts = footprint
        .own()
        .flat_map(|member| route::hosts(as_written(model.snapshot, member.object)));
    let mut extraction = Extraction {
        model,
        holes: neighbour.holes.clone(),
        image: pods.and_then(|pods| {
            as_written(model.snapshot, pods.object)
                .dig(&["spec", "template", "spec", "containers"])
                .items()
                .first()?["image"]
                .str()
        }),
        host: hosts.find(|host| !host.contains(name)).map(str::to_owned),
        defaults: toml::Table::new(),
        made: Extracted::default(),
    };
    match (neighbour.release, pods) {
        (Some(release), _) => extraction.add_release(release)?,
        (None, Some(pods)) => {
            let built = pods
                .object
                .containers()
                .first()
                .map_or("", |container| container["image"].text());
            extraction.set("image", built);
        }
        (None, None) => {
            return Err(Failure::refused(
                format!(
                    "{} has no chart and no pods of its own in this repository",
                    workload.name
                ),
                "choose another workload, or start the template without --from",
            ));
        }
    }
    // A Secret keeps its place in the others' references under the name that a new one gets.
    let secret = footprint
        .own()
        .map(|member| member.object)
        .find(|object| sops::is_secret(&object.node) || object.kind() == "SealedSecret");
    let renamed = |document: &Node| {
        let old = secret.map(Object::name).filter(|old| old != name);
        document.map_scalars(&mut |scalar| {
            if Some(scalar.text()) == old {
                Node::string(format!("{name}-secret"))
            } else {
                scalar.clone()
            }
        })
    };
    for member in footprint.own() {
        let object = member.object;
        match object.kind() {
            _ if matches!(member.function, Function::Release | Function::ChartSource) => {}
            _ if sops::is_secret(&object.node) || object.kind() == "SealedSecret" => {
                extraction.add_secret(object)
            }
            "Namespace" => extraction.set("own-namespace", true),
            kind if sops::is_encrypted(&object.node) || kind == "SopsSecret" => extraction
                .made
                .notes
                .push(format!("{} is encrypted, and is left out", member.path)),
            _ => extraction.add_object(object, &renamed(as_written(model.snapshot, object))),
        }
    }
    if footprint
        .objects()
        .any(|object| matches!(object.origin, Origin::Generated { .. }))
    {
        extraction
            .made
            .notes
            .push("what its kustomization generates is left out".into());
    }
    let mut manifest = toml::Table::new();
    manifest.insert(
        "description".into(),
        format!("A workload like {}", workload.name).into(),
    );
    manifest.insert("defaults".into(), extraction.defaults.into());
    let mut text = manifest.to_string();
    if extraction.host.is_some() {
        text.push_str("\n[[question]]\nname = \"host\"\nprompt = \"Hostname\"\nsample = \"app.example.com\"\n");
    }
    extraction.made.files.insert("template.toml".into(), text);
    Ok(extraction.made)
}
