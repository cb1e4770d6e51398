//! Tells a credential from a setting, by a key's name and its value.

const CREDENTIAL_WORDS: &str = "password passwd pass pwd passphrase secret token key apikey accesskey secretkey \
    credential credentials auth webhook dsn salt pin";
/// A key that ends in one of these names something that is no secret.
const PLAIN_WORDS: &str = "user username login host hostname port email region bucket database db dbname name namespace \
    type mode domain server address scheme issuer realm audience id enabled tls ssl crt pub hosts url uri endpoint";
const CONFIG_ENDINGS: [&str; 7] = ["yaml", "yml", "json", "toml", "ini", "conf", "cfg"];

/// The words of `API_TOKEN`, `api-token` or `apiToken`, in lowercase.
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

fn names_credential(key: &str) -> bool {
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

/// A login, a query or a long path may each be the secret part of an address.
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

/// Whether an entry of a Secret is plainly no credential: a user name, a host, a switch, or a
/// configuration file with no credential in it.
pub fn is_plainly_public(key: &str, value: &str) -> bool {
    let words = words(key);
    let last = words.last().map_or("", String::as_str);
    if is_switch(value) {
        return true;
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
