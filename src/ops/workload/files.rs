//! The files that a user hands to `workload`: answers and Helm values.

use std::io::Read;
use std::path::Path;

use crate::failure::{Failure, Result};
use crate::model::answers::Answers;
use crate::model::set_value;
use crate::ops::workspace::Workspace;
use crate::template::Template;
use crate::yaml::{self, Encoding, FileId, Node};

fn parse_yaml(text: &str, origin: &str) -> Result<Node> {
    let located = |at: yaml::Place, message: &str, help| {
        Failure::unusable(
            format!(
                "{origin}:{}: {message}",
                yaml::line_and_column(text, at.start).0
            ),
            help,
        )
    };
    match &yaml::parse(text, FileId::NONE)
        .into_result()
        .map_err(|error| located(error.at, &error.message, error.help))?[..]
    {
        [] => Ok(Node::NULL),
        [only] if only.is_map() => Ok(only.clone()),
        [.., last] => Err(located(
            last.at,
            "this is not one map of keys and values",
            "write `key: value` lines, in one document",
        )),
    }
}

fn read_text(path: &str) -> Result<String> {
    let mut bytes = Vec::new();
    let read = match path {
        "-" => std::io::stdin()
            .take(crate::limits::FILE_BYTES)
            .read_to_end(&mut bytes)
            .map(|_| bytes),
        _ => crate::repo::read_limited(Path::new(path), crate::limits::FILE_BYTES),
    };
    let bytes = read.map_err(|error| Failure::io(format_args!("read {path}"), &error))?;
    Ok(Encoding::decode(bytes)
        .map_err(|why| Failure::unusable(why, "it must be YAML or JSON").within(path))?
        .0)
}

pub fn read_answers_file(path: &str) -> Result<Answers> {
    let text = read_text(path)?;
    let mut answers = Answers::from_node(&parse_yaml(&text, path)?, |node| {
        format!("{path}:{}: ", yaml::line_and_column(&text, node.at.start).0)
    })?;
    let files = answers.all("values").to_vec();
    answers.remove("values");
    for file in files {
        let beside = Path::new(path).with_file_name(&file);
        answers.push(
            "values",
            if beside.is_file() {
                beside.display().to_string()
            } else {
                file
            },
        );
    }
    Ok(answers)
}

/// A default's file is sought where the default is written, and nowhere else.
pub fn helm_values(
    workspace: &Workspace,
    template: &Template,
    given: &Answers,
    answers: &Answers,
) -> Result<Node> {
    let mut values = Node::NULL;
    for path in answers.all("values") {
        let in_repository = || {
            Some(
                workspace
                    .snapshot
                    .file_at(&crate::repo::RepoPath::parse(path)?)?
                    .text(),
            )
        };
        let by_default = if template.defaults().has("values") {
            template.file(path)
        } else {
            in_repository()
        };
        let missing = || {
            Failure::unusable(
                format!("the default values file {path} does not exist"),
                "a template's is relative to its folder, and the config's to the repository",
            )
        };
        let text = if given.has("values") {
            read_text(path)?
        } else {
            by_default.ok_or_else(missing)?.to_owned()
        };
        let layer = parse_yaml(&text, path)?;
        if layer.is_map() {
            values.merge(&layer);
        }
    }
    answers
        .pairs("set")?
        .into_iter()
        .try_for_each(|(path, value)| set_value(&mut values, path, value))?;
    Ok(values)
}
