//! A plan as a unified diff, with Secret values masked.

use crate::ops::mask::masked_file;
use crate::plan::Change;

pub fn unified(changes: &[Change]) -> String {
    let of_file = |change: &Change| {
        let (before, after) = (
            masked_file(change.before.as_deref().unwrap_or_default()),
            masked_file(&change.after),
        );
        let old_name = if change.before.is_some() {
            format!("a/{}", change.path)
        } else {
            "/dev/null".to_owned()
        };
        similar::TextDiff::from_lines(&before, &after)
            .unified_diff()
            .header(&old_name, &format!("b/{}", change.path))
            .to_string()
    };
    changes.iter().map(of_file).collect()
}
