//! Mistakes in overriding blocks and files that the engine would pass over in silence.

use std::sync::LazyLock;

use regex::Regex;

use super::Folder;
use crate::failure::{Failure, Result};
use crate::text;

static TAG: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"(?s)\{#.*?#\}|\{%[-+]?\s*(?:(extends|endblock)\b|block\s+(\w+))").ok()
});
static LONE_SUPER: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?m)^( *)\{\{\s*super\(\)\s*\}\} *$").ok());

/// Lists each block's name and offset, and whether it fills a parent's.
fn blocks(source: &str) -> impl Iterator<Item = (&str, usize, bool)> {
    let (mut extends, mut depth) = (false, 0_usize);
    TAG.iter()
        .flat_map(|tag| tag.captures_iter(source))
        .filter_map(move |tag| {
            match tag.get(1).map(|word| word.as_str()) {
                Some("extends") => extends = true,
                Some(_) => depth = depth.saturating_sub(1),
                None => {}
            }
            let name = tag.get(2)?;
            depth += 1;
            Some((name.as_str(), name.start(), extends && depth == 1))
        })
}

/// A misspelt block would drop a team's required label unnoticed. `others` are the other engine's
/// built-in files, since one template serves both.
pub(super) fn refuse_unknown(chain: &[Folder], others: &[Folder]) -> Result<()> {
    let sources = chain
        .iter()
        .chain(others)
        .flat_map(|folder| folder.files.values());
    let offered = sources
        .flat_map(|source| blocks(source))
        .filter(|(_, _, fills)| !fills);
    let known: std::collections::BTreeSet<&str> = offered.map(|(name, ..)| name).collect();
    for folder in chain {
        for (file, source) in folder
            .files
            .iter()
            .filter(|(file, _)| file.ends_with(super::EXTENSION))
        {
            if let Some((name, offset, _)) = blocks(source).find(|(name, ..)| !known.contains(name))
            {
                let line = crate::yaml::line_and_column(source, offset as u32).0;
                let otherwise = format!("the blocks are {}", text::listing(&known));
                return Err(Failure::unusable(
                    format!(
                        "{}/{file}:{line}: no parent has a block `{name}`",
                        folder.origin
                    ),
                    text::suggest(name, known.iter().copied(), &otherwise),
                ));
            }
        }
    }
    Ok(())
}

/// A manifest outside `overlay/` that replaces nothing and that nothing includes would never be written.
pub(super) fn refuse_unused_files(chain: &[Folder], others: &[Folder]) -> Result<()> {
    let is_manifest = |file: &&String| {
        file.ends_with(".yaml.j2") && !file.contains('/') && !file.starts_with('_')
    };
    let built_in = chain
        .iter()
        .chain(others)
        .filter(|folder| folder.is_built_in);
    let known: Vec<&str> = built_in
        .flat_map(|folder| folder.files.keys())
        .filter(is_manifest)
        .map(String::as_str)
        .collect();
    for folder in chain {
        let is_included = |file: &str| {
            let mut sources = chain
                .iter()
                .flat_map(|folder| &folder.files)
                .filter(|(name, _)| *name != file);
            sources.any(|(_, source)| source.contains(file.trim_end_matches(super::EXTENSION)))
        };
        let mut manifests = folder.files.keys().filter(is_manifest);
        if let Some(file) =
            manifests.find(|file| !known.contains(&file.as_str()) && !is_included(file))
        {
            let otherwise =
                "move it into overlay/, or start its name with `_` if it is for `{% include %}`";
            return Err(Failure::unusable(
                format!("{}/{file}: nothing uses this file", folder.origin),
                text::suggest(file, known.iter().copied(), otherwise),
            ));
        }
    }
    Ok(())
}

/// Makes a `{{ super() }}` on a line of its own take that line's indentation, whatever the parent's
/// was.
pub(super) fn with_aligned_super(source: &str) -> String {
    let aligned = |found: &regex::Captures| format!("{{{{ super() | nest({}) }}}}", found[1].len());
    LONE_SUPER.as_ref().map_or(source.into(), |lone| {
        lone.replace_all(source, aligned).into_owned()
    })
}
