//! Hides secrets wherever a text repeats them: those that we have read, and those that look like one.

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use aho_corasick::AhoCorasick;
use base64::prelude::{BASE64_STANDARD, Engine};
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::find::{credentials_in, secret_contents, secret_generators};
use crate::kube::credential::{self, assigned_in, is_literal};
use crate::kube::kustomize::file_source;
use crate::kube::sops;
use crate::repo::{File, RepoPath, Snapshot};
use crate::url_credentials;
use crate::yaml::Node;

pub const MASK: &str = "********";
/// A shorter secret is hidden only where it is a word of its own.
const UNMISTAKABLE_LENGTH: usize = 12;
const TOKEN_PREFIXES: [&str; 8] = [
    "ghp_",
    "gho_",
    "ghs_",
    "github_pat_",
    "glpat-",
    "xoxb-",
    "xoxp-",
    "AGE-SECRET-KEY-",
];

/// Remembers what a command has read. The files are searched only when something is about to be shown.
#[derive(Default)]
pub struct Witness(Mutex<Seen>);

#[derive(Default)]
struct Seen {
    trees: Vec<Vec<Arc<File>>>,
    secrets: Vec<String>,
}

impl Witness {
    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn see_tree(&self, snapshot: &Snapshot) {
        self.seen().trees.push(snapshot.shared_files());
    }

    pub fn see_document(&self, document: &Node) {
        self.seen().secrets.extend(secrets_of_document(document));
    }

    /// Remembers the credentials that a text assigns, in lines such as `password=…`.
    pub fn see_text(&self, text: &str) {
        self.seen()
            .secrets
            .extend(assigned_in(text).map(|(_, value)| value.to_owned()));
    }

    pub fn masker(&self) -> Masker {
        let seen = self.seen();
        let mut secrets = seen.secrets.clone();
        for files in &seen.trees {
            secrets.par_extend(files.par_iter().flat_map_iter(|file| secrets_of_file(file)));
            secrets.extend(secrets_of_generators(files));
        }
        if !secrets.is_empty() {
            // A password that is also the name of a folder is on show already, and hiding it would garble every line.
            let paths = seen.trees.iter().flatten().map(|file| &file.path);
            let names: HashSet<&str> = paths
                .flat_map(|path| path.segments().chain([path.stem()]))
                .collect();
            secrets.retain(|secret| !names.contains(secret.as_str()));
        }
        Masker::of(secrets)
    }
}

fn secrets_of_file(file: &File) -> Vec<String> {
    if !file.path.is_yaml() {
        return Vec::new();
    }
    let mut secrets: Vec<String> = file
        .documents()
        .iter()
        .flat_map(secrets_of_document)
        .collect();
    if !file.parsed().whole {
        secrets.extend(assigned_in(file.text()).map(|(_, value)| value.to_owned()));
    }
    secrets
}

/// What the files that a `secretGenerator` reads hold.
fn secrets_of_generators(files: &[Arc<File>]) -> Vec<String> {
    let mut read: HashMap<RepoPath, bool> = HashMap::default();
    for file in files.iter().filter(|file| file.path.is_yaml()) {
        for generator in file.documents().iter().flat_map(secret_generators) {
            for (field, is_env) in [("files", false), ("envs", true), ("env", true)] {
                let entries = generator[field].one_or_many().iter().filter_map(Node::str);
                let paths =
                    entries.filter_map(|entry| file.path.parent().join(file_source(entry).1));
                read.extend(paths.map(|path| (path, is_env)));
            }
        }
    }
    let mut secrets = Vec::new();
    for file in files {
        match read.get(&file.path) {
            Some(true) => secrets.extend(secrets_of_env_file(file.text())),
            Some(false) => secrets.extend(parts_of("", file.text())),
            None => {}
        }
    }
    secrets
}

/// A line that continues a quoted value, or that has no value, reads as a key, and is part of a secret.
fn secrets_of_env_file(text: &str) -> Vec<String> {
    let mut secrets = Vec::new();
    let mut is_in_quotes = false;
    for line in text
        .lines()
        .filter(|line| !line.trim_start().starts_with('#'))
    {
        let (key, value) = line.split_once('=').unwrap_or((line, "="));
        let is_padding = value.chars().all(|c| c == '=') && key.contains(char::is_lowercase);
        let is_base64 = key.len() >= 40 && !key.contains('_');
        if is_in_quotes || is_padding || is_base64 {
            secrets.push(key.trim().trim_matches(['"', '\'']).to_owned());
        }
        secrets.extend(parts_of(key, value.trim_matches(['"', '\''])));
        is_in_quotes ^= line.matches(['"', '\'']).count() % 2 == 1;
    }
    secrets
}

/// The pieces of a secret value that a message might repeat.
fn parts_of(key: &str, value: &str) -> Vec<String> {
    if credential::is_plainly_public(key, value) {
        return Vec::new();
    }
    let mut parts: Vec<String> = assigned_in(value)
        .map(|(_, value)| value.to_owned())
        .collect();
    let lines = value.lines().map(str::trim);
    parts.extend(
        lines
            .filter(|line| !line.contains(": ") && !line.ends_with(':'))
            .map(str::to_owned),
    );
    parts
}

fn secrets_of_document(document: &Node) -> Vec<String> {
    let mut secrets = Vec::new();
    for credential in credentials_in(document) {
        secrets.extend(parts_of("", credential.value.text()));
    }
    for content in secret_contents(document) {
        let key = sops::values(document)
            .find(|(_, value)| value.at == content.at)
            .map_or("", |(key, _)| key.text());
        sops::each_readable(content, &mut |value| {
            let decoded = BASE64_STANDARD
                .decode(value.text())
                .ok()
                .and_then(|bytes| String::from_utf8(bytes).ok());
            let after_key = if key.is_empty() {
                value.text().split_once(['=', ':'])
            } else {
                None
            };
            secrets.extend(parts_of(key, value.text()));
            secrets.extend(decoded.iter().flat_map(|text| parts_of(key, text)));
            secrets.extend(after_key.iter().flat_map(|(key, text)| parts_of(key, text)));
        });
    }
    document.each_scalar(&mut |scalar| {
        if scalar.text().contains(['=', '\n']) {
            secrets.extend(assigned_in(scalar.text()).map(|(_, value)| value.to_owned()));
        }
    });
    secrets
}

pub struct Masker {
    known: Option<AhoCorasick>,
}

impl Masker {
    fn of(mut secrets: Vec<String>) -> Self {
        // `secretKey: password` names a key, and messages need that word.
        let is_a_word_for_secrets = |text: &str| {
            text.chars().all(|c| c.is_alphabetic() || "-_".contains(c))
                && credential::is_credential_key(text)
                || text.eq_ignore_ascii_case("secret")
        };
        secrets.retain(|secret| is_literal(secret) && !is_a_word_for_secrets(secret));
        secrets.sort();
        secrets.dedup();
        let encoded: Vec<String> = secrets
            .iter()
            .map(|secret| BASE64_STANDARD.encode(secret))
            .collect();
        secrets.extend(encoded);
        Self {
            known: (!secrets.is_empty())
                .then(|| AhoCorasick::new(secrets).ok())
                .flatten(),
        }
    }

    pub fn of_documents<'a>(documents: impl IntoIterator<Item = &'a Node>) -> Self {
        Self::of(
            documents
                .into_iter()
                .flat_map(secrets_of_document)
                .collect(),
        )
    }

    fn find(&self, text: &str) -> Vec<Range<usize>> {
        let mut found = url_credentials::find(text);
        for occurrence in self
            .known
            .iter()
            .flat_map(|known| known.find_overlapping_iter(text))
        {
            let is_inside_word = text[..occurrence.start()].ends_with(char::is_alphanumeric)
                || text[occurrence.end()..].starts_with(char::is_alphanumeric);
            // A password such as `root` is a word of our own sentences too, so it must stand as a value does.
            let is_plain_word = text[occurrence.range()]
                .chars()
                .all(|c| c.is_ascii_lowercase());
            let before = &text[..occurrence.start()];
            let stands_as_value =
                before.ends_with(['"', '\'', '=', '<', ':']) || before.ends_with(": ");
            if occurrence.len() >= UNMISTAKABLE_LENGTH
                || !is_inside_word && (!is_plain_word || stands_as_value)
            {
                found.push(occurrence.range());
            }
        }
        for (at, prefix) in TOKEN_PREFIXES
            .iter()
            .flat_map(|prefix| text.match_indices(prefix))
        {
            let is_in_token = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte);
            let length = text[at..].bytes().take_while(is_in_token).count();
            if length >= prefix.len() + UNMISTAKABLE_LENGTH {
                found.push(at..at + length);
            }
        }
        found.extend(private_key_bodies(text));
        found
    }

    pub fn finds_any_in(&self, text: &str) -> bool {
        !self.find(text).is_empty()
    }

    pub fn mask(&self, text: &str) -> String {
        let mut found = self.find(text);
        found.sort_by_key(|range| range.start);
        let mut merged: Vec<Range<usize>> = Vec::new();
        for range in found {
            match merged.last_mut() {
                Some(last) if range.start <= last.end => last.end = last.end.max(range.end),
                _ => merged.push(range),
            }
        }
        super::masked(text, 0..text.len(), &merged)
    }
}

/// What stands between the two marker lines of each PEM key.
fn private_key_bodies(text: &str) -> Vec<Range<usize>> {
    const MARKER: &str = "PRIVATE KEY-----";
    let mut markers = text.match_indices(MARKER).map(|(at, _)| at);
    let mut bodies = Vec::new();
    while let Some(opening) = markers.next() {
        let start = opening + MARKER.len();
        let closing = markers.next().unwrap_or(text.len());
        let end = text[start..closing]
            .rfind("-----END")
            .map_or(closing, |at| start + at);
        bodies.push(start..end);
    }
    bodies
}
