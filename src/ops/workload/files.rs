//! The files that a user hands to `workload`: answers and Helm values.

use std::io::Read;
use std::path::Path;

use crate::failure::{Failure, Result};
use crate::model::HelmValues;
use crate::model::answers::Answers;
use crate::ops::workspace::Workspace;
use crate::template::Template;
use crate::yaml::{self, Encoding, FileId, Node, SyntaxError};

fn located(error: &SyntaxError, text: &str, origin: &str) -> Failure {
    let (line, _) = yaml::line_and_column(text, error.at.start);
    Failure::unusable(format!("{origin}:{line}: {}", error.message), error.help)
}

fn parse_answers(text: &str, origin: &str) -> Result<Node> {
    let documents = yaml::parse(text, FileId::NONE)
        .into_result()
        .map_err(|error| located(&error, text, origin))?;
    match &documents[..] {
        [] => Ok(Node::NULL),
        [only] if only.is_map() => Ok(only.clone()),
        [.., last] => {
            let error = SyntaxError {
                at: last.at,
                message: "this is not one map of keys and values".into(),
                help: "write `key: value` lines, in one document",
            };
            Err(located(&error, text, origin))
        }
    }
}

/// UTF-8 stays as it is, with any byte-order mark.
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
    if let Ok(text) = str::from_utf8(&bytes)
        && !text.contains('\0')
    {
        return Ok(text.to_owned());
    }
    Ok(Encoding::decode(bytes)
        .map_err(|why| Failure::unusable(why, "it must be YAML or JSON").within(path))?
        .0)
}

pub fn read_answers_file(path: &str) -> Result<Answers> {
    let text = read_text(path)?.trim_start_matches('\u{feff}').to_owned();
    let mut answers = Answers::from_node(&parse_answers(&text, path)?, |node| {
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
) -> Result<HelmValues> {
    let mut values = HelmValues::default();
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
        values
            .add_file(&text)
            .map_err(|error| located(&error, text.trim_start_matches('\u{feff}'), path))?;
    }
    for (path, value) in answers.pairs("set")? {
        values.set(path, value)?;
    }
    for (path, value) in answers.pairs("set-string")? {
        values.set_string(path, value)?;
    }
    Ok(values)
}
