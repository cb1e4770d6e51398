//! Tells a credential from a setting, by a key's name and its value.

use super::reference::{is_reference, without_references};
use crate::url_credentials;

const CREDENTIAL_WORDS: &str = "password passwd pass pwd passphrase secret token key apikey accesskey secretkey \
    credential credentials auth webhook dsn salt pin";
/// A key that ends in one of these names something that is no secret.
const PLAIN_WORDS: &str = "user username login host hostname port email region bucket database db dbname name namespace \
    type mode domain server address scheme issuer realm audience id enabled tls ssl crt pub hosts url uri endpoint";
const CONFIG_ENDINGS: [&str; 7] = ["yaml", "yml", "json", "toml", "ini", "conf", "cfg"];

/// Returns the words of `API_TOKEN`, `api-token` or `apiToken`, in lowercase.
fn words(key: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut previous = ' ';
    for c in key.chars() {
        if c.is_uppercase() && previous.is_lowercase() {
            spaced.push(' ');
        }
        spaced.push(if c.is_alphanumeric() { c } else { ' ' });
        previous = c;
    }
    spaced
        .to_lowercase()
        .split_whitespace()
        .map(str::to_owned)
        .collect()
}

fn is_among(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|known| known == word)
}

pub fn names_credential(key: &str) -> bool {
    words(key).iter().any(|word| {
        is_among(CREDENTIAL_WORDS, word)
            || ["password", "secret", "token"]
                .iter()
                .any(|ending| word.ends_with(ending))
    })
}

fn is_switch(value: &str) -> bool {
    matches!(
        value.to_lowercase().as_str(),
        "true" | "false" | "yes" | "no" | "on" | "off"
    )
}

/// Whether the value is a count or a duration, such as `3` or `12h`. Four digits may be a PIN.
fn is_small_amount(value: &str) -> bool {
    let unit = value.trim_start_matches(|c: char| c.is_ascii_digit());
    let digits = value.len() - unit.len();
    (1..=3).contains(&digits) && matches!(unit, "" | "ms" | "s" | "m" | "h" | "d")
}

/// Whether the value is nothing but certificates or public keys in PEM form.
fn is_certificate(value: &str) -> bool {
    let value = value.trim();
    let mut labels = value.split("-----BEGIN ").skip(1);
    value.starts_with("-----BEGIN ")
        && value.ends_with("-----")
        && labels.all(|label| label.starts_with("CERTIFICATE-") || label.starts_with("PUBLIC KEY-"))
}

/// Whether the value has a private key, or an address whose login, query or long path may be a
/// secret.
fn may_hold_token(value: &str) -> bool {
    const LONGEST_PLAIN_SEGMENT: usize = 19;
    let Some((_, rest)) = value.split_once("://") else {
        return value.contains("PRIVATE KEY");
    };
    let rest = rest.split(char::is_whitespace).next().unwrap_or_default();
    rest.contains(['@', '?'])
        || rest
            .split('/')
            .skip(1)
            .any(|segment| segment.len() > LONGEST_PLAIN_SEGMENT)
}

fn line_may_hold_credential(line: &str) -> bool {
    let line = line.trim();
    if line.starts_with('#') {
        return false;
    }
    let has_credential = |entry: &str| {
        let (key, value) = entry.split_once([':', '=']).unwrap_or_default();
        let value = value.trim_matches([' ', '"', '\'']);
        let is_pointer = words(key)
            .last()
            .is_some_and(|word| matches!(word.as_str(), "file" | "path" | "ref" | "name"));
        names_credential(key) && !value.is_empty() && !is_switch(value) && !is_pointer
    };
    may_hold_token(line) || line.split([',', '{']).any(has_credential)
}

/// Whether an entry of a Secret is plainly no credential: a user name, a host, a switch, a count, a
/// certificate, or a configuration file with no credential in it.
pub fn is_plainly_public(key: &str, value: &str) -> bool {
    let words = words(key);
    let last = words.last().map_or("", String::as_str);
    if is_switch(value) || is_certificate(value) {
        return true;
    }
    if is_small_amount(value) {
        return !names_credential(key);
    }
    if CONFIG_ENDINGS.contains(&last) && value.trim().contains('\n') {
        return !names_credential(key) && !value.lines().any(line_may_hold_credential);
    }
    let needs_address = matches!(last, "url" | "uri" | "endpoint");
    is_among(PLAIN_WORDS, last)
        && !names_credential(key)
        && !may_hold_token(value)
        && (!needs_address || value.starts_with("http"))
}

/// Whether the value of such a key is the credential itself, and not its name, its file or a setting of it.
pub fn is_credential_key(key: &str) -> bool {
    const KINDS_OF_KEY: &str =
        "api secret private encryption license master signing app auth account";
    const KINDS_OF_SECRET: &str =
        "client app jwt session cookie shared api hmac oauth oidc signing consumer";
    const POINTERS: &str = "existing use enable require automount generate allow skip disable max";
    // Nearly every key fails this, and it needs no allocation.
    let ends_with = |ending: &str| {
        let tail = key.as_bytes().last_chunk::<3>();
        tail.is_some_and(|tail| tail.eq_ignore_ascii_case(ending.as_bytes()))
    };
    if !["ord", "swd", "pwd", "ass", "ase", "ken", "key", "ret"]
        .into_iter()
        .any(ends_with)
    {
        return false;
    }
    let words = words(key.rsplit('.').next().unwrap_or_default());
    if words.iter().any(|word| is_among(POINTERS, word)) {
        return false;
    }
    match &words[..] {
        [.., kind, last] if last == "key" => {
            is_among(KINDS_OF_KEY, kind)
                || words.ends_with(&["secret", "access", "key"].map(String::from))
        }
        [.., kind, last] if last == "secret" => is_among(KINDS_OF_SECRET, kind),
        // Alone, it is the working directory.
        [.., _, last] if last == "pwd" => true,
        [.., kind, last] if last == "pass" => kind != "proxy",
        [.., last] => [
            "password",
            "passwd",
            "passphrase",
            "token",
            "apikey",
            "secretkey",
        ]
        .iter()
        .any(|ending| last.ends_with(ending)),
        [] => false,
    }
}

/// Whether a value stands for itself: it is no switch, path, ciphertext or reference.
pub fn is_literal(value: &str) -> bool {
    const SHORTEST: usize = 4;
    let value = value.trim();
    let is_variable = value.strip_prefix('$').is_some_and(|name| {
        name.starts_with(|c: char| !c.is_ascii_digit())
            && name
                .chars()
                .all(|c| c.is_alphanumeric() || "_-.:{}/".contains(c))
    });
    value.len() >= SHORTEST
        && !is_switch(value)
        && !is_variable
        && !is_reference(value)
        && !value.starts_with(['/', '*', '!'])
        && !value.starts_with(super::sops::CIPHERTEXT_START)
        && !matches!(value, "null" | "none" | "None")
        && without_references(value).contains(char::is_alphanumeric)
}

/// Returns the literal credentials that lines such as `password=…` or `token: …` give, with their
/// keys.
pub fn assigned_in(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let lines = text
        .lines()
        .filter(|line| !line.trim_start().starts_with('#'));
    // A connection string has several on one line.
    let assignments = lines.flat_map(|line| std::iter::once(line).chain(line.split(';').skip(1)));
    assignments.filter_map(|line| {
        let (key, value) = line.split_once([':', '='])?;
        let key = key.trim().trim_matches(['"', '\'']).rsplit(' ').next()?;
        if !is_credential_key(key) {
            return None;
        }
        let value = value
            .split(" #")
            .next()?
            .trim_matches([' ', '"', '\'', ',', ';']);
        is_literal(value).then_some((key, value))
    })
}

/// Whether what is left of a value beside its references is a credential.
pub fn is_beside_references(key: &str, value: &str) -> bool {
    let rest = without_references(value);
    let is_one_word = !value.trim().contains([' ', '\n', '/']);
    url_credentials::is_in(value)
        || rest.contains("PRIVATE KEY-----") && rest.lines().any(|line| line.trim().len() >= 60)
        || assigned_in(value).next().is_some()
        || is_one_word && is_credential_key(key) && is_literal(&rest)
}
