//! What can be told about a Secret without a key.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::credential;
use super::object::{Object, Origin};
use super::reference::{holds_reference, is_reference};
use crate::yaml::Node;

pub const CIPHERTEXT_START: &str = "ENC[AES256_GCM,";
/// This annotation of a generated Secret lists the keys that were written without a value.
pub const PENDING_ANNOTATION: &str = "scaffold/pending-keys";

pub fn is_encrypted(document: &Node) -> bool {
    document["sops"].get("mac").is_some()
}

/// Whether the whole text is one value as SOPS writes it.
pub fn is_ciphertext(text: &str) -> bool {
    let fields = || {
        let rest = text
            .strip_prefix(CIPHERTEXT_START)?
            .strip_prefix("data:")?
            .strip_suffix(']')?;
        let (data, rest) = rest.split_once(",iv:")?;
        let (iv, rest) = rest.split_once(",tag:")?;
        let (tag, kind) = rest.split_once(",type:")?;
        Some(([data, iv, tag], kind))
    };
    let is_base64 = |part: &&str| {
        !part.is_empty()
            && part
                .bytes()
                .all(|b| b.is_ascii_alphanumeric() || b"+/=".contains(&b))
    };
    fields().is_some_and(|(parts, kind)| {
        parts.iter().all(is_base64)
            && matches!(kind, "str" | "int" | "float" | "bool" | "bytes" | "time")
    })
}

/// Whether the document is a Secret, or a SOPS file that hides its kind and has a Secret's shape.
pub fn is_secret(document: &Node) -> bool {
    let kind = document["kind"].text();
    kind == "Secret" && !document["apiVersion"].text().contains('/')
        || is_ciphertext(kind)
            && document
                .get("stringData")
                .or(document.get("data"))
                .is_some()
}

/// Returns each key of a Secret with its value.
pub fn values(secret: &Node) -> impl Iterator<Item = &(Node, Node)> {
    secret["stringData"]
        .entries()
        .iter()
        .chain(secret["data"].entries())
}

/// Whether this is a harmless key of a Secret that declares a cluster or a repository to Argo CD.
/// Most keys there are not credentials.
fn is_public_declaration(secret: &Node, key: &str, value: &str) -> bool {
    const PUBLIC: &str = "name server namespaces clusterResources project shard type enableOCI enableLfs insecure \
        insecureIgnoreHostKey insecureOCIForceHttp forceHttpBasicAuth noProxy username depth githubAppID \
        githubAppInstallationID githubAppEnterpriseBaseUrl useAzureWorkloadIdentity";
    secret["metadata"]["labels"]
        .get("argocd.argoproj.io/secret-type")
        .is_some()
        && match key {
            "url" | "proxy" => !crate::url_credentials::is_in(value),
            "config" => !holds_credential(value),
            _ => PUBLIC.split(' ').any(|public| public == key),
        }
}

/// In Argo CD's own Secret, `$NAME:KEY` stands for a key of another Secret.
fn is_argo_pointer(secret: &Node, value: &str) -> bool {
    let is_name = |text: &str| {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
        !text.is_empty() && text.chars().all(is_allowed)
    };
    let parts = value
        .strip_prefix('$')
        .and_then(|rest| rest.split_once(':'));
    secret["metadata"]["name"].text() == "argocd-secret"
        && parts.is_some_and(|(name, key)| is_name(name) && is_name(key))
}

fn holds_credential(cluster_config: &str) -> bool {
    let Ok(config) = Node::string(cluster_config).embedded() else {
        return true;
    };
    config.iter().any(|config| {
        let credentials = [
            &config["bearerToken"],
            &config["password"],
            &config["tlsClientConfig"]["keyData"],
        ];
        credentials
            .iter()
            .any(|value| value.str().is_some_and(|text| !is_reference(text)))
    })
}

/// Returns the value as the cluster's pods see it.
pub fn decoded(secret: &Node, key: &Node, value: &Node) -> String {
    let is_encoded = secret["data"].get(key.text()).is_some();
    let bytes = is_encoded
        .then(|| BASE64_STANDARD.decode(value.text()).ok())
        .flatten();
    bytes
        .and_then(|bytes| String::from_utf8(bytes).ok())
        .unwrap_or_else(|| value.text().to_owned())
}

/// Returns the keys whose value anyone can read.
pub fn readable_keys(secret: &Node) -> impl Iterator<Item = &(Node, Node)> {
    values(secret).filter(|(key, value)| {
        let text = &decoded(secret, key, value);
        // A generator may hold a whole encrypted file as one value.
        let encrypted_file = text.contains(CIPHERTEXT_START)
            && text.contains("sops")
            && text.contains("lastmodified");
        !(value.is_empty()
            || is_ciphertext(text)
            || encrypted_file
            || is_reference(text)
            || holds_reference(text) && !credential::is_beside_references(key.text(), text)
            || is_argo_pointer(secret, text)
            || is_public_declaration(secret, key.text(), text))
    })
}

/// Returns the fields of a Secret that were meant for its values, and that are misspelt, misplaced
/// or no map.
pub fn mistyped_fields(secret: &Node) -> Vec<&(Node, Node)> {
    const FIELDS: [&str; 2] = ["data", "stringData"];
    let is_near = |key: &Node| crate::text::nearest(key.text(), FIELDS).is_some();
    let mut fields = Vec::new();
    for entry @ (key, value) in secret.entries() {
        let is_exact = FIELDS.contains(&key.text());
        if is_exact && !value.is_map()
            || !is_exact && is_near(key)
            || credential::is_credential_key(key.text())
        {
            fields.push(entry);
        } else if matches!(key.text(), "spec" | "metadata") {
            fields.extend(value.entries().iter().filter(|(key, _)| is_near(key)));
        }
    }
    fields
}

/// Calls `visit` on each value of a tree that is neither empty, ciphertext nor a reference.
pub fn each_readable<'a>(node: &'a Node, visit: &mut impl FnMut(&'a Node)) {
    let text = node.text();
    if node.str().is_some() && !is_ciphertext(text) && !is_reference(text) {
        visit(node);
    }
    let values = node.entries().iter().map(|(_, value)| value);
    for inner in values.chain(node.items()) {
        each_readable(inner, visit);
    }
}

/// Whether it has keys, and no value at all.
pub fn is_stub(secret: &Node) -> bool {
    values(secret).next().is_some() && values(secret).all(|(_, value)| value.is_empty())
}

/// Returns the keys of a stub that still wait for a value. An empty Secret that nothing marks as a
/// stub may be one that a controller fills.
pub fn pending_keys(secret: &Object) -> Vec<&Node> {
    let marked = secret.annotation(PENDING_ANNOTATION);
    match secret.kind() {
        "SealedSecret" => {
            let blank = secret.spec()["encryptedData"]
                .entries()
                .iter()
                .filter(|(_, value)| value.is_empty());
            return blank.map(|(key, _)| key).collect();
        }
        "ExternalSecret" => {
            let is_blank = |item: &&Node| item["remoteRef"].get("key").is_some_and(Node::is_empty);
            return secret.spec()["data"]
                .items()
                .iter()
                .filter(is_blank)
                .map(|item| &item["secretKey"])
                .collect();
        }
        _ if !is_secret(&secret.node) => return Vec::new(),
        _ => {}
    }
    let is_blank =
        is_stub(&secret.node) && (secret.origin == Origin::Ksops || is_encrypted(&secret.node));
    let is_pending = |key: &str| {
        is_blank || is_ciphertext(marked) || marked.split(',').any(|pending| pending == key)
    };
    values(&secret.node)
        .filter(|(key, value)| value.is_empty() && is_pending(key.text()))
        .map(|(key, _)| key)
        .collect()
}
