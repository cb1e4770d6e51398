//! A plan as a unified diff.

use crate::plan::Change;

pub fn unified(changes: &[Change]) -> String {
    let of_file = |change: &Change| {
        let (before, after) = (
            String::from_utf8_lossy(change.before.as_deref().unwrap_or_default()),
            String::from_utf8_lossy(change.after.as_deref().unwrap_or_default()),
        );
        let old_name = if change.before.is_some() {
            format!("a/{}", change.path)
        } else {
            "/dev/null".to_owned()
        };
        similar::TextDiff::from_lines(&*before, &*after)
            .unified_diff()
            .header(
                &old_name,
                &change
                    .after
                    .as_ref()
                    .map_or("/dev/null".to_owned(), |_| format!("b/{}", change.path)),
            )
            .to_string()
    };
    changes.iter().map(of_file).collect()
}
