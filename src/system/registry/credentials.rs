//! Logins from Helm's and Docker's files and helpers.

use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use docker_credential::DockerCredential;

use crate::system::cache::variable_path;
use crate::yaml::{self, FileId};

pub enum Login {
    /// The value of an `Authorization` header.
    Basic(String),
    IdentityToken(String),
}

fn basic(user: &str, password: &str) -> String {
    format!(
        "Basic {}",
        BASE64_STANDARD.encode(format!("{user}:{password}"))
    )
}

fn helm_file(variable: &str, name: &str) -> Option<PathBuf> {
    let usual = if cfg!(target_os = "macos") {
        "Library/Preferences"
    } else {
        ".config"
    };
    let base =
        || variable_path("XDG_CONFIG_HOME").or_else(|| Some(std::env::home_dir()?.join(usual)));
    variable_path(variable).or_else(|| {
        Some(
            variable_path("HELM_CONFIG_HOME")
                .or_else(|| Some(base()?.join("helm")))?
                .join(name),
        )
    })
}

pub fn is_docker_hub(host: &str) -> bool {
    matches!(
        host,
        "docker.io" | "index.docker.io" | "registry-1.docker.io"
    )
}

pub fn for_registry(host: &str) -> Option<Login> {
    let server = if is_docker_hub(host) {
        "https://index.docker.io/v1/"
    } else {
        host
    };
    let docker = variable_path("DOCKER_CONFIG")
        .or_else(|| Some(std::env::home_dir()?.join(".docker")))
        .map(|folder| folder.join("config.json"));
    let files = helm_file("HELM_REGISTRY_CONFIG", "registry/config.json")
        .into_iter()
        .chain(docker);
    let found = files.into_iter().find_map(|file| {
        docker_credential::get_credential_from_reader(std::fs::File::open(file).ok()?, server).ok()
    })?;
    Some(match found {
        DockerCredential::IdentityToken(token) => Login::IdentityToken(token),
        DockerCredential::UsernamePassword(user, password) => Login::Basic(basic(&user, &password)),
    })
}

/// What `helm repo add --username` stored for the repository.
pub fn for_repository(url: &str) -> Option<String> {
    let text =
        std::fs::read_to_string(helm_file("HELM_REPOSITORY_CONFIG", "repositories.yaml")?).ok()?;
    let stored = yaml::parse(&text, FileId::NONE).documents.pop()?;
    let entry = stored["repositories"]
        .items()
        .iter()
        .find(|entry| entry["url"].text().trim_end_matches('/') == url)?;
    Some(basic(entry["username"].str()?, entry["password"].text()))
}

#[test]
fn a_host_that_only_resembles_docker_hub_does_not_get_its_login() {
    assert!(is_docker_hub("registry-1.docker.io") && !is_docker_hub("notdocker.io"));
}
