//! A file among a root chart's templates. A voter's text is edited, so that its `{{ if }}` stays.

use super::translate::with_our_name;
use super::{Ballot, Copier};
use crate::failure::{Failure, Result};
use crate::generate::examples::actions::{is_line_of_actions, restored, without_leftovers};
use crate::generate::layout::{Original, Slot};
use crate::learn::{most, most_common};
use crate::plan::Op;
use crate::yaml::{self, Address, Editor, FileId, Grain, Node, Step, UnsafeEdit, differences};

/// The template's text without its comments, and with our name in its lines of actions.
fn text_of(original: &Original) -> String {
    let lines = original
        .document
        .template
        .as_deref()
        .unwrap_or_default()
        .lines();
    let ours = |line: &str| match is_line_of_actions(line) {
        true => Some(with_our_name(line, &original.renaming) + "\n"),
        false => (!line.trim_start().starts_with('#')).then(|| format!("{line}\n")),
    };
    lines.filter_map(ours).collect()
}

fn documents_of(original: &Original) -> Vec<Node> {
    yaml::parse(&text_of(original), FileId::NONE).documents
}

fn lines_of_actions(original: &Original) -> String {
    text_of(original)
        .lines()
        .filter(|own| is_line_of_actions(own))
        .collect()
}

fn is_blank(node: &Node) -> bool {
    node.is_omitted()
        || node.is_map() && !node.is_empty() && node.entries().iter().all(|own| is_blank(&own.1))
}

/// Edits one document until it says what `wanted` does, or takes it out.
fn edit(editor: &mut Editor, index: usize, wanted: Option<&Node>) -> Result<(), UnsafeEdit> {
    let address = |steps: &[Step]| Address::new([&[Step::Index(index)], steps].concat());
    let Some(wanted) = wanted else {
        return editor.remove(&address(&[]));
    };
    let present = editor.node(&address(&[])).cloned().unwrap_or_default();
    let mut changes = differences(&present, wanted, Grain::Items);
    changes.sort_by_key(|own| own.new.is_none());
    for change in changes {
        let op = match (change.old, change.new) {
            // Lines of actions may fill a key that reads as empty.
            (Some(old), None) if is_blank(old) => continue,
            // What they give a sync policy is unknown, and a key of ours could then stand twice.
            (Some(old), Some(_))
                if is_blank(old)
                    && change.steps.last() == Some(&Step::Key("syncPolicy".into())) =>
            {
                continue;
            }
            (None, Some(new)) if change.steps.last().is_some_and(Step::is_index) => {
                Op::insert(new.clone(), crate::plan::Order::Last)
                    .apply(editor, &address(&change.steps[..change.steps.len() - 1]))?;
                continue;
            }
            (_, Some(new)) => Op::Overwrite(new.clone()),
            (_, None) => Op::Remove,
        };
        op.apply(editor, &address(&change.steps))?;
    }
    Ok(())
}

impl Copier<'_> {
    /// What most voters' templates hold of that kind beside the declaration.
    pub fn beside_declaration(&self, slot: &Slot, kind: &str) -> Option<Node> {
        let mut originals = self.originals(slot);
        originals.retain(|own| own.document.template.is_some());
        let theirs = |original: &&Original| {
            let content = documents_of(original)
                .into_iter()
                .find(|own| own["kind"].text() == kind)?;
            let mut document = original.document.clone();
            document.node = content.clone();
            Some(self.translated(&Original {
                content,
                document,
                renaming: original.renaming.clone(),
            }))
        };
        let all = Vec::from_iter(originals.iter().map(theirs));
        let is_usual = most(all.iter().map(Option::is_some)) == Some(true)
            && (all.len() > 1 || kind == "Namespace")
            && !kind.contains("Secret");
        let ballot = Ballot {
            all: all.into_iter().flatten().collect(),
            ..Ballot::default()
        };
        let shared = ballot.shared(&[&["apiVersion"], &["kind"], &["metadata", "name"]]);
        Some(shared).filter(|own| is_usual && own["metadata"].get("name").is_some())
    }

    /// The text of a template that renders `declaration`.
    pub fn template(&self, slot: &Slot, declaration: &Node) -> Result<String> {
        let mut originals = self.originals(slot);
        let usual = most_common(originals.iter().map(|own| lines_of_actions(own)));
        originals.splice(0..0, self.typical(slot));
        originals.sort_by_key(|own| !self.layout.is_named && Some(lines_of_actions(own)) != usual);
        let attempt = |original: &&Original| {
            let mut editor = Editor::new(&text_of(original))?;
            for (index, present) in documents_of(original).iter().enumerate().rev() {
                let kind = present["kind"].text();
                let beside = (kind != original.document.kind())
                    .then(|| self.beside_declaration(slot, kind))
                    .flatten();
                let is_same_object = present["metadata"].same(&original.content["metadata"])
                    && kind == original.document.kind();
                edit(
                    &mut editor,
                    index,
                    if is_same_object {
                        Some(declaration)
                    } else {
                        beside.as_ref()
                    },
                )?;
            }
            let text = without_leftovers(&editor.into_text())
                .ok_or_else(|| UnsafeEdit("a field that has to go is inside an `if`".into()))?;
            Ok(restored(&text, &original.renaming.name_in_fields))
        };
        let mut attempts = originals.iter().map(attempt);
        let first: Option<Result<String, UnsafeEdit>> = attempts.next();
        let why = match first {
            Some(Ok(text)) => return Ok(text),
            Some(Err(UnsafeEdit(why))) => why,
            None => "there is none".into(),
        };
        attempts.find_map(Result::ok).ok_or_else(|| {
            Failure::refused(
                format!(
                    "no neighbour's template can be made into {}: {why}",
                    slot.path
                ),
                "copy one by hand",
            )
        })
    }
}
