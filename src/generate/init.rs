//! The skeleton of a new repository.

use super::dialect;
use super::nodes::{fields, text};
use crate::failure::Result;
use crate::kube::kustomize::is_kustomization;
use crate::learn::Style;
use crate::model::EngineKind;
use crate::plan::{Draft, Edit};
use crate::repo::RepoPath;
use crate::template::{Rendered, Template};
use crate::yaml::Node;

fn printed(rendered: &Rendered) -> String {
    rendered
        .documents
        .iter()
        .map(|document| Style::default().print(document, Some(&rendered.comments), false))
        .collect()
}

/// The files under each of the template's `folders`, at the same paths. `git` is the address and the branch.
pub fn skeleton(
    draft: &mut Draft,
    engine: EngineKind,
    template: &Template,
    git: Option<(&str, &str)>,
    folders: &[&str],
    age: &[String],
) -> Result<()> {
    let context = fields([
        (
            "git",
            git.map(|(url, revision)| {
                fields([
                    ("url", text(dialect::git_address(engine, url))),
                    ("revision", text(revision)),
                ])
            }),
        ),
        ("age", Some(Node::list(age.iter().map(Node::string)))),
    ]);
    if !age.is_empty() {
        let path = RepoPath::root().child(crate::kube::sops_config::FILE_NAME);
        draft.apply(&Edit::create(
            path,
            printed(&template.render("sops.yaml", &context)?),
        ))?;
    }
    for folder in folders {
        add_folder(draft, template, folder, &context)?;
        let step = match *folder {
            "operators" => {
                "apply this root once too, and add operators with --root operators: kubectl apply -f bootstrap/operators-app.yaml"
            }
            _ => dialect::bootstrap_step(engine),
        };
        draft.plan.todo.push(step.to_owned());
    }
    Ok(())
}

fn add_folder(draft: &mut Draft, template: &Template, folder: &str, context: &Node) -> Result<()> {
    let mut paths: Vec<RepoPath> = template
        .files_in(folder)
        .into_iter()
        .filter_map(RepoPath::parse)
        .collect();
    // What is listed comes before its list, and the root's own folder last.
    paths.sort_by_key(|path| {
        (
            !matches!(path.segments().next(), Some("workloads" | "operators")),
            is_kustomization(path),
        )
    });
    for path in paths {
        let source = format!("{folder}/{path}");
        let content = if path.is_yaml() {
            printed(&template.render(&source, context)?)
        } else {
            template.render_text(&source, context)?
        };
        draft.apply(&Edit::create(path, content))?;
    }
    Ok(())
}
