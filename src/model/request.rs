//! What the user asks for, checked and typed.

use std::path::PathBuf;

use super::answers::Answers;
use super::chart::Chart;
use super::parts::{PARTS, Part, namespace};
use super::version::{PLACEHOLDER, Version};
use crate::failure::{Failure, Result};
use crate::kube::names::{self, CrdName, MetadataKey, Name, ObjectName, SecretKey};
use crate::yaml::Node;

/// The version to write.
#[derive(Clone, Debug)]
pub enum Pin {
    Exact(Version),
    Unpublished,
}

impl Pin {
    pub fn text(&self) -> &str {
        match self {
            Self::Exact(version) => version.as_str(),
            Self::Unpublished => PLACEHOLDER,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Package {
    pub chart: Chart,
    pub pin: Pin,
    pub is_bundle: bool,
    /// The registry is reached without TLS.
    pub plain_http: bool,
}

#[derive(Clone, Debug)]
pub struct Port {
    pub number: u16,
    /// A number, or the name of a container's port.
    pub target: Option<Node>,
}

impl Port {
    pub fn parse(text: &str) -> Result<Self> {
        let number = |text: &str| {
            text.parse::<u16>()
                .ok()
                .filter(|port| *port > 0 && !text.starts_with('+'))
        };
        let is_name = |text: &str| {
            text.len() <= 15
                && names::is_label(text)
                && text.contains(char::is_alphabetic)
                && !text.contains("--")
        };
        let parsed = match text.split_once(':') {
            None => number(text).map(|number| Self {
                number,
                target: None,
            }),
            Some((port, target)) => {
                let target = number(target)
                    .map(Node::literal)
                    .or(is_name(target).then(|| Node::string(target)));
                number(port).zip(target).map(|(number, target)| Self {
                    number,
                    target: Some(target),
                })
            }
        };
        parsed.ok_or_else(|| {
            let help = "give PORT or PORT:TARGET, from 1 to 65535, such as 80:8080 or 80:http";
            Failure::unusable(
                format!("`{}` is not a valid port", text.escape_debug()),
                help,
            )
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TunnelRef {
    pub kind: &'static str,
    pub name: ObjectName,
}

impl TunnelRef {
    pub fn parse(text: &str) -> Result<Self> {
        let (kind, name) = text.split_once('/').unwrap_or(("ClusterTunnel", text));
        let kind = ["ClusterTunnel", "Tunnel"]
            .into_iter()
            .find(|known| known.eq_ignore_ascii_case(kind));
        let kind = kind.ok_or_else(|| {
            Failure::unusable(
                format!("`{text}` is no tunnel"),
                "write ClusterTunnel/NAME or Tunnel/NAME",
            )
        })?;
        Ok(Self {
            kind,
            name: ObjectName::parse(name)?,
        })
    }
}

/// Where a Secret's value comes from. The value itself is never part of a request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ValueSource {
    /// Asked for in a terminal, and otherwise left empty.
    Prompt,
    /// The prompt has been answered.
    Typed,
    Environment(String),
    File(PathBuf),
    Random,
}

#[derive(Clone, Debug)]
pub struct SecretRequest {
    pub name: ObjectName,
    pub keys: Vec<(SecretKey, ValueSource)>,
}

impl SecretRequest {
    /// No message repeats what follows a key: it may be a value given by mistake.
    pub fn keys_from(answers: &Answers) -> Result<Vec<(SecretKey, ValueSource)>> {
        let mut keys: Vec<(SecretKey, ValueSource)> = Vec::new();
        for flag in ["secret", "secret-env", "secret-file", "secret-random"] {
            for given in answers.all(flag) {
                let (key, rest) = given
                    .split_once('=')
                    .map_or((given.as_str(), None), |(key, rest)| (key, Some(rest)));
                let key = SecretKey::parse(key).map_err(|failure| {
                    Failure::unusable(format!("--{flag} was given an invalid key"), failure.help)
                })?;
                let source = match (flag, rest) {
                    ("secret", None) => ValueSource::Prompt,
                    ("secret-random", None) => ValueSource::Random,
                    ("secret-env", variable) => {
                        ValueSource::Environment(variable.unwrap_or(&key).to_owned())
                    }
                    ("secret-file", Some(path)) => ValueSource::File(path.into()),
                    ("secret-file", None) => {
                        return Err(Failure::unusable(
                            "--secret-file needs a path",
                            "write KEY=PATH",
                        ));
                    }
                    _ => {
                        return Err(Failure::unusable(
                            format!(
                                "--{flag} takes a key alone: a value in an argument ends up in shell history and logs"
                            ),
                            format!(
                                "use --secret-env {key}, --secret-file {key}=PATH, or --secret {key} in a terminal"
                            ),
                        ));
                    }
                };
                // A template may name a key whose value the command line then supplies.
                match keys.iter_mut().find(|(known, _)| *known == key) {
                    Some((_, earlier @ ValueSource::Prompt)) => *earlier = source,
                    Some(_) => {
                        return Err(Failure::unusable(
                            format!("the key {key} has two values"),
                            "give each key once",
                        ));
                    }
                    None => keys.push((key, source)),
                }
            }
        }
        Ok(keys)
    }
}

pub type Pairs = Vec<(MetadataKey, String)>;

#[derive(Clone, Debug)]
pub struct Request {
    pub name: Name,
    pub namespace: Name,
    /// `None` when parts are added to a workload that exists.
    pub package: Option<Package>,
    pub values: super::HelmValues,
    /// Each part reads its own.
    pub answers: Answers,
    pub own_namespace: bool,
    pub service: Option<Port>,
    pub selector: Pairs,
    pub tunnel_service: Option<Name>,
    pub secret: Option<SecretRequest>,
    pub wait_for_crds: Vec<CrdName>,
    pub wave: Option<i32>,
    pub project: Option<ObjectName>,
    pub depends_on: Vec<String>,
    pub wait: Option<bool>,
}

pub fn as_map(pairs: &Pairs) -> Node {
    Node::map(pairs.iter().map(|(key, value)| (key, Node::string(value))))
}

pub fn metadata(answers: &Answers, flag: &str, are_labels: bool) -> Result<Pairs> {
    let checked = |(key, value): (&str, &str)| {
        if are_labels && !names::is_label_value(value) {
            let help = "use at most 63 letters, digits, `-`, `_` and `.`";
            return Err(Failure::unusable(
                format!("`{}` is not a valid label value", value.escape_debug()),
                help,
            ));
        }
        Ok((MetadataKey::parse(key)?, value.to_owned()))
    };
    let pairs: Result<Pairs> = answers.pairs(flag)?.into_iter().map(checked).collect();
    let mut pairs = pairs.map_err(|failure| failure.within(format_args!("--{flag}")))?;
    // As with any flag, the last of a repeated key wins.
    let mut seen = foldhash::HashSet::default();
    pairs.reverse();
    pairs.retain(|(key, _)| seen.insert(key.clone()));
    pairs.reverse();
    Ok(pairs)
}

impl Request {
    pub fn asks_for(&self, part: &Part) -> bool {
        part.is_asked_for(&self.answers)
    }

    pub fn has_parts(&self) -> bool {
        PARTS.iter().any(|part| self.asks_for(part))
    }

    /// Everything but the package and the values, which need the repository, files and a registry.
    pub fn parse(name: &Name, answers: &Answers) -> Result<Self> {
        answers.refuse_rivals()?;
        let keys = SecretRequest::keys_from(answers)?;
        let secret_name = ObjectName::parse(&format!("{name}-secret"))?;
        let wave = |text: &str| {
            text.parse().map_err(|_| {
                Failure::unusable(format!("`{text}` is no wave"), "give a whole number")
            })
        };
        let request = Self {
            name: name.clone(),
            namespace: answers
                .parsed("namespace", Name::parse)?
                .unwrap_or_else(|| name.clone()),
            package: None,
            values: Default::default(),
            answers: answers.clone(),
            own_namespace: namespace::PART.is_asked_for(answers),
            service: answers.parsed("service", Port::parse)?,
            selector: metadata(answers, "selector", true)?,
            tunnel_service: answers.parsed("tunnel-service", Name::parse)?,
            secret: (!keys.is_empty()).then_some(SecretRequest {
                name: secret_name,
                keys,
            }),
            wait_for_crds: answers
                .all("wait-for-crd")
                .iter()
                .map(|crd| CrdName::parse(crd))
                .collect::<Result<_>>()?,
            wave: answers.parsed("wave", wave)?,
            project: answers.parsed("project", ObjectName::parse)?,
            depends_on: answers.all("depends-on").to_vec(),
            wait: (answers.is_on("wait")
                || answers.is_on("no-wait")
                || answers.one("wait").is_some())
            .then(|| answers.is_on("wait")),
        };
        answers.parsed("version", |text| {
            (text != "latest").then(|| Version::parse(text)).transpose()
        })?;
        if request.service.is_some() && name.starts_with(|c: char| c.is_ascii_digit()) {
            let message = format!(
                "the Service would be named {name}, and a Service's name cannot start with a digit"
            );
            return Err(Failure::unusable(
                message,
                "choose a name that starts with a letter, or leave out --service",
            ));
        }
        for part in PARTS {
            (part.variables)(&request)?;
        }
        Ok(request)
    }

    pub fn claim_name(&self) -> String {
        format!("{}-data", self.name)
    }
}
