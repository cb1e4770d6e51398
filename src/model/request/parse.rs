//! From answers to a request.

use super::{ContainerRequest, Intent, Port, Request, RouteRequest, SecretRequest, metadata};
use crate::failure::{Failure, Result};
use crate::flag::Flag;
use crate::kube::names::{CrdName, Name, ObjectName};
use crate::model::answers::Answers;
use crate::model::parts::{PARTS, Part, namespace};
use crate::model::version::Version;

impl Request {
    pub fn asks_for(&self, part: &Part) -> bool {
        part.is_asked_for(&self.answers)
    }

    pub fn has_parts(&self) -> bool {
        self.secret.is_some() || PARTS.iter().any(|part| self.asks_for(part))
    }

    /// Parses everything but the intent and the values, which need the repository, files and a
    /// registry.
    pub fn parse(name: &Name, answers: &Answers) -> Result<Self> {
        answers.refuse_rivals()?;
        let secret_name = ObjectName::parse(&format!("{name}-secret"))?;
        let wave = |text: &str| {
            text.parse().map_err(|_| {
                Failure::unusable(
                    format!("`{text}` is not a valid sync wave"),
                    "`--wave` must be a whole number",
                )
            })
        };
        let mut request = Self {
            name: name.clone(),
            namespace: answers
                .parsed(Flag::Namespace, Name::parse)?
                .unwrap_or_else(|| name.clone()),
            intent: Intent::Amend,
            claim: None,
            values: Default::default(),
            answers: answers.clone(),
            own_namespace: namespace::PART.is_asked_for(answers),
            container: ContainerRequest::parse(answers)?,
            service: answers.parsed(Flag::Service, Port::parse)?,
            route: RouteRequest::parse(answers)?,
            selector: metadata(answers, Flag::Selector, true)?,
            tunnel_service: answers.parsed(Flag::TunnelService, Name::parse)?,
            secret: SecretRequest::parse(secret_name, answers)?,
            wait_for_crds: answers
                .all(Flag::WaitForCrd)
                .iter()
                .map(|crd| CrdName::parse(crd))
                .collect::<Result<_>>()?,
            wave: answers.parsed(Flag::Wave, wave)?,
            project: answers.parsed(Flag::Project, ObjectName::parse)?,
            depends_on: answers.all(Flag::DependsOn).to_vec(),
            wait: (answers.is_on(Flag::Wait)
                || answers.is_on(Flag::NoWait)
                || answers.one(Flag::Wait).is_some())
            .then(|| answers.is_on(Flag::Wait)),
        };
        // An image's tag and a git tag may be spelled in any way.
        if answers.has(Flag::Chart) || answers.has(Flag::Bundle) {
            answers.parsed(Flag::Version, |text| {
                (text != "latest").then(|| Version::parse(text)).transpose()
            })?;
        }
        if answers.has(Flag::Image)
            && let Some(number) = request.container.port
        {
            request.serve(number);
        }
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
}
