//! The questions: only for what nothing else answers.

use super::flags::chart_of;
use super::placement::Place;
use crate::engine::flux::dependency_candidates;
use crate::engine::generate::request_context;
use crate::failure::{Failure, Result};
use crate::kube::names::{Hostname, Name, SecretKey, Size};
use crate::model::answers::Answers;
use crate::model::request::{Port, Request, TunnelRef};
use crate::model::{Chart, ChartRepo, EngineKind, Model, Shape, Version};
use crate::ops::session::{Prompter, Session};
use crate::ops::versions;
use crate::system::registry::Remote;
use crate::template::{Question, QuestionKind, Template};
use crate::yaml::Node;

const PARTS: [(&str, &str); 5] = [
    ("own-namespace", "Namespace  kept in git"),
    ("pvc", "PersistentVolumeClaim  storage"),
    ("service", "Service  a port of the chart's pods"),
    ("tunnel", "TunnelBinding  a public hostname"),
    ("secret", "Secret  encrypted with SOPS"),
];
const VERSIONS_SHOWN: usize = 10;

pub fn pick_template(session: &Session, given: &mut Answers) -> Result<()> {
    let names = session.with_loader(|loader| loader.team_names());
    let Some(prompter) = session.prompter.filter(|_| !names.is_empty()) else {
        return Ok(());
    };
    let describe = |name: &String| {
        let description = session
            .template(Some(name), EngineKind::Argo)
            .ok()
            .and_then(|template| Some(template.own()?.description().to_owned()));
        format!("{name}  {}", description.unwrap_or_default())
    };
    let items: Vec<String> = std::iter::once("default  The built-in template".to_owned())
        .chain(names.iter().map(describe))
        .collect();
    if let Some(name) = prompter
        .select("Template", &items, 0)?
        .checked_sub(1)
        .and_then(|index| names.get(index))
    {
        given.set("template", name);
    }
    Ok(())
}

pub fn ask_secret_keys(prompter: &dyn Prompter, given: &mut Answers) -> Result<()> {
    let keys = |text: &str| {
        text.split([',', ' '])
            .filter(|key| !key.is_empty())
            .map(str::to_owned)
            .collect::<Vec<_>>()
    };
    let check = |text: &str| {
        keys(text).iter().try_for_each(|key| {
            SecretKey::parse(key)
                .map(drop)
                .map_err(|failure| Failure::unusable("give the names alone", failure.help))
        })
    };
    keys(&prompter.text(
        "Secret keys (names only, separated by spaces)",
        None,
        &check,
    )?)
    .into_iter()
    .for_each(|key| given.push("secret", key));
    Ok(())
}

pub struct Interview<'a> {
    pub session: &'a Session<'a>,
    pub prompter: &'a dyn Prompter,
    pub model: &'a Model<'a>,
    pub place: &'a Place<'a>,
    pub name: &'a Name,
    pub defaults: &'a Answers,
}

impl Interview<'_> {
    fn known(&self, given: &Answers) -> Answers {
        let mut answers = given.clone();
        answers.fill_from(self.defaults);
        answers
    }

    fn ask<T>(
        &self,
        given: &mut Answers,
        key: &'static str,
        prompt: &str,
        default: Option<&str>,
        parse: impl Fn(&str) -> Result<T>,
    ) -> Result<()> {
        if !self.known(given).has(key) {
            given.set(
                key,
                self.prompter
                    .text(prompt, default, &|text| parse(text).map(drop))?,
            );
        }
        Ok(())
    }

    /// A command line that is complete gets no questions.
    pub fn run(&self, given: &mut Answers) -> Result<()> {
        let known = self.known(given);
        let has_parts = PARTS.iter().any(|(key, _)| given.has(key))
            || ["secret-env", "secret-file", "secret-random"]
                .iter()
                .any(|key| given.has(key));
        if known.is_on("amend") {
            if !has_parts && given.arguments().len() == 1 {
                self.parts(given)?;
            }
        } else {
            let is_open = !known.has("bundle")
                && (!given.has("chart") && !known.has("chart")
                    || !known.has("version") && !known.has("unpublished"));
            self.chart(given)?;
            self.version(given)?;
            if is_open {
                self.ask(
                    given,
                    "namespace",
                    "Namespace",
                    Some(self.name),
                    Name::parse,
                )?;
                if given.one("namespace") == Some(self.name) {
                    given.remove("namespace");
                }
                if !has_parts {
                    self.parts(given)?;
                }
                self.dependencies(given)?;
            }
        }
        if self.known(given).has("tunnel") {
            self.ask(
                given,
                "tunnel-ref",
                "Tunnel ([KIND/]NAME)",
                None,
                TunnelRef::parse,
            )?;
        }
        Ok(())
    }

    fn chart(&self, given: &mut Answers) -> Result<()> {
        let known = self.known(given);
        let repo = known.one("chart-repo").map(ChartRepo::parse).transpose()?;
        if !known.has("bundle") {
            let prompt = repo
                .as_ref()
                .map_or("Chart (HOST/PATH/CHART, or a name)".to_owned(), |repo| {
                    format!("Chart (a name in {}, or HOST/PATH/CHART)", repo.as_str())
                });
            let anywhere = ChartRepo::Classic(String::new());
            self.ask(given, "chart", &prompt, Some(self.name), |text| {
                let reference =
                    Chart::split_version(text)?.map_or(text, |(reference, _)| reference);
                Chart::parse(reference, Some(repo.as_ref().unwrap_or(&anywhere)))
            })?;
            given.split_version_from_chart()?;
        }
        if self
            .known(given)
            .one("chart")
            .is_some_and(|chart| !Chart::is_qualified(chart))
        {
            self.ask(
                given,
                "chart-repo",
                "Chart repository (HOST/PATH, or https://…)",
                None,
                ChartRepo::parse,
            )?;
        }
        Ok(())
    }

    fn version(&self, given: &mut Answers) -> Result<()> {
        let known = self.known(given);
        let Some(chart) =
            chart_of(&known)?.filter(|_| !known.has("version") && !known.has("unpublished"))
        else {
            return Ok(());
        };
        let listed = versions::published(
            self.session,
            Remote {
                chart: &chart,
                plain_http: self.session.inspector.plain_http,
            },
        );
        if let Some(failure) = listed
            .as_ref()
            .err()
            .filter(|_| !self.session.inspector.offline)
        {
            self.prompter.say(&failure.message);
        }
        let mut items: Vec<String> = listed
            .unwrap_or_default()
            .iter()
            .filter(|version| version.is_stable())
            .take(VERSIONS_SHOWN)
            .map(ToString::to_string)
            .collect();
        let offered = items.len();
        items.push("another version, or one that is not published yet".into());
        let chosen = if offered > 0 {
            self.prompter.select("Version", &items, 0)?
        } else {
            offered
        };
        let check = |text: &str| match text {
            "unpublished" => Ok(()),
            "latest" if offered > 0 => Ok(()),
            // The flag's own advice is `latest`, which needs a registry that answers.
            _ => Version::parse(text).map(drop).map_err(|_| {
                let message = format!("`{text}` is not an exact version");
                Failure::unusable(message, "give all three numbers")
            }),
        };
        match if chosen < offered {
            items.swap_remove(chosen)
        } else {
            self.prompter
                .text("Version (such as 1.2.3, or `unpublished`)", None, &check)?
        } {
            typed if typed == "unpublished" => given.set("unpublished", true),
            version => given.set("version", version),
        }
        Ok(())
    }

    fn parts(&self, given: &mut Answers) -> Result<()> {
        let open: Vec<_> = PARTS
            .iter()
            .filter(|(key, _)| !self.defaults.has(key))
            .collect();
        let items: Vec<(String, bool)> = open
            .iter()
            .map(|(_, label)| ((*label).to_owned(), false))
            .collect();
        for index in if items.is_empty() {
            Vec::new()
        } else {
            self.prompter
                .select_many("Parts beside the chart", &items)?
        } {
            match open[index].0 {
                "pvc" => self.ask(given, "pvc", "Size of the claim", Some("1Gi"), Size::parse)?,
                "service" => self.ask(
                    given,
                    "service",
                    "Service port (PORT[:TARGET])",
                    Some("80"),
                    Port::parse,
                )?,
                "tunnel" => self.ask(given, "tunnel", "Hostname", None, Hostname::parse)?,
                "secret" => ask_secret_keys(self.prompter, given)?,
                switch => given.set(switch, true),
            }
        }
        Ok(())
    }

    fn dependencies(&self, given: &mut Answers) -> Result<()> {
        let root = self.place.root.reconciler;
        let is_direct = crate::learn::most(
            self.model
                .workloads
                .iter()
                .filter(|peer| peer.root == root.id)
                .map(|peer| peer.shape == Shape::Direct),
        ) == Some(true);
        let mut all = dependency_candidates(
            self.model,
            &root.cluster,
            if is_direct {
                "HelmRelease"
            } else {
                "Kustomization"
            },
        );
        let ancestors: Vec<&str> =
            std::iter::successors(Some(root), |above| Some(&self.model[above.parent?]))
                .map(|above| &*above.name)
                .collect();
        all.retain(|(_, name)| !ancestors.contains(name));
        all.sort_unstable();
        if root.engine == EngineKind::Flux
            && !all.is_empty()
            && !self.known(given).has("depends-on")
        {
            let items: Vec<(String, bool)> = all
                .iter()
                .map(|(namespace, name)| (format!("{namespace}/{name}"), false))
                .collect();
            self.prompter
                .select_many("Depends on", &items)?
                .into_iter()
                .for_each(|index| given.push("depends-on", &items[index].0));
        }
        Ok(())
    }
}

fn ask_question(prompter: &dyn Prompter, question: &Question) -> Result<String> {
    question.help.iter().for_each(|help| prompter.say(help));
    let (prompt, default, choices) = (
        question.prompt(),
        question.default_answer(),
        &question.choices,
    );
    let is_default = |choice: &String| {
        default
            .as_ref()
            .is_some_and(|default| default.split(',').any(|chosen| chosen == choice))
    };
    Ok(match question.kind {
        QuestionKind::Bool => prompter
            .confirm(prompt, default.as_deref() == Some("true"))?
            .to_string(),
        QuestionKind::Choice => choices[prompter.select(
            prompt,
            choices,
            choices.iter().position(is_default).unwrap_or(0),
        )?]
        .clone(),
        QuestionKind::Multi => {
            let chosen = prompter.select_many(
                prompt,
                &choices
                    .iter()
                    .map(|choice| (choice.clone(), is_default(choice)))
                    .collect::<Vec<_>>(),
            )?;
            chosen
                .into_iter()
                .map(|index| choices[index].as_str())
                .collect::<Vec<_>>()
                .join(",")
        }
        _ => prompter.text(prompt, default.as_deref(), &|text| {
            question.read(text).map(drop)
        })?,
    })
}

/// The template's `vars`. A question whose `when` is false gets its default, or `none`.
pub fn template_answers(
    session: &Session,
    template: &Template,
    request: &Request,
    answers: &mut Answers,
    given: &mut Answers,
    missing: &mut Vec<String>,
) -> Result<Node> {
    let questions = template.questions();
    let names = || questions.iter().map(|question| question.name.as_str());
    if let Some((unknown, _)) = given
        .pairs("var")?
        .into_iter()
        .find(|(name, _)| !names().any(|known| known == *name))
    {
        return Err(Failure::unusable(
            format!("the template has no question `{unknown}`"),
            crate::text::suggest(unknown, names(), "check --template and --var"),
        ));
    }
    let mut vars = Node::empty_map();
    for question in &questions {
        let mut context = request_context(request, &vars);
        vars.entries()
            .iter()
            .filter(|(name, _)| context.get(name.text()).is_none())
            .cloned()
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|(name, value)| context.set(&[name.text()], value));
        let holds = question
            .when
            .as_ref()
            .map_or(Ok(true), |when| template.holds(when, &context));
        let applies = holds.or_else(|failure| {
            if missing.is_empty() {
                Err(failure.within(&question.origin))
            } else {
                Ok(false)
            }
        })?;
        let stated: Vec<&str> = answers
            .pairs("var")?
            .into_iter()
            .filter(|(name, _)| *name == question.name)
            .map(|(_, value)| value)
            .collect();
        let stated = if question.kind == QuestionKind::Multi {
            Some(stated.join(",")).filter(|_| !stated.is_empty())
        } else {
            stated.last().map(ToString::to_string)
        };
        let answer = match (stated, session.prompter.filter(|_| applies)) {
            (None, Some(prompter)) => Some(ask_question(prompter, question)?)
                .inspect(|answer| given.push("var", format!("{}={answer}", question.name))),
            (stated, _) => stated.or_else(|| question.default_answer()),
        };
        missing.extend((applies && answer.is_none()).then(|| format!("--var {}=…", question.name)));
        vars.set(
            &[&question.name],
            answer
                .map(|answer| question.read(&answer))
                .transpose()?
                .unwrap_or_default(),
        );
    }
    Ok(vars)
}
