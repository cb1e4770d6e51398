//! Makes a Helm template readable as YAML, so that the lines around its `{{ … }}` actions can be edited.
//!
//! Each action gives way to a stand-in of the same length, so every position holds.

use std::ops::RangeInclusive;

/// Each stand-in starts with its own character from this private range.
const MARKS: RangeInclusive<char> = '\u{e100}'..='\u{f8ff}';
/// This is the length of `{{.}}`, which leaves room for a `#` and a mark.
const SHORTEST_ACTION: usize = 5;

pub struct HiddenActions {
    pub text: String,
    /// Each stand-in, and the action that it stands for.
    actions: Vec<(String, String)>,
}

fn is_mark(c: char) -> bool {
    MARKS.contains(&c)
}

/// Splits the text into what precedes the next action, that action, and what follows it.
fn next_action(text: &str) -> Option<(&str, &str, &str)> {
    let (before, from_action) = text.split_at(text.find("{{")?);
    let (action, after) = from_action.split_at(from_action.find("}}")? + 2);
    Some((before, action, after))
}

/// Whether the rest of this line is blank, but for further actions.
fn ends_line(mut text: &str) -> bool {
    while let Some((before, _, after)) = next_action(text) {
        if !before.trim_matches(' ').is_empty() {
            break;
        }
        text = after;
    }
    text.lines().next().unwrap_or_default().trim().is_empty()
}

impl HiddenActions {
    /// Returns `None` if the template cannot be restored afterwards.
    pub fn new(template: &str) -> Option<Self> {
        if template.contains(is_mark) {
            return None;
        }
        let (mut text, mut actions) = (String::new(), Vec::new());
        let (mut rest, mut marks) = (template, MARKS);
        while let Some((before, action, after)) = next_action(rest) {
            if action.len() < SHORTEST_ACTION {
                return None;
            }
            text += before;
            let line_so_far = text.rsplit('\n').next().unwrap_or_default();
            // A line of nothing but actions becomes a comment.
            let is_whole_line = line_so_far.trim().is_empty() && ends_line(after);
            let mut stand_in = String::from(if is_whole_line { "#" } else { "" });
            stand_in.push(marks.next()?);
            stand_in += &"_".repeat(action.len() - stand_in.len());
            text += &stand_in;
            actions.push((stand_in, action.to_owned()));
            rest = after;
        }
        text += rest;
        Some(Self { text, actions })
    }

    /// Puts the actions back into an edited copy of `text`. Returns `None` if the edit damaged a stand-in.
    pub fn restore(&self, edited: &str) -> Option<String> {
        let mut template = edited.to_owned();
        for (stand_in, action) in &self.actions {
            template = template.replace(stand_in, action);
        }
        (!template.contains(is_mark)).then_some(template)
    }
}
