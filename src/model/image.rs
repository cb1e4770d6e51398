//! The reference of a container image.

use std::fmt;

use super::{Chart, ChartRepo};
use crate::failure::{Failure, Result};

const DOCKER_HUB: &str = "registry-1.docker.io";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    /// The image's name as it was written, with or without a registry.
    pub repository: String,
    pub tag: Option<String>,
    pub digest: Option<String>,
}

fn is_registry(segment: &str) -> bool {
    segment.contains(['.', ':']) || segment == "localhost"
}

fn is_repository(text: &str) -> bool {
    let (registry, path) = match text.split_once('/') {
        Some((first, rest)) if is_registry(first) => (Some(first), rest),
        _ => (None, text),
    };
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_segment = |segment: &str| {
        segment.starts_with(is_plain)
            && segment.ends_with(is_plain)
            && segment.chars().all(|c| is_plain(c) || "-._".contains(c))
    };
    registry.is_none_or(|host| ChartRepo::Oci(host.to_lowercase()).is_well_formed())
        && path.split('/').all(is_segment)
}

impl Image {
    pub fn is_tag(text: &str) -> bool {
        let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
        text.len() <= 128
            && text.starts_with(is_word)
            && text.chars().all(|c| is_word(c) || "-.".contains(c))
    }

    pub fn is_digest(text: &str) -> bool {
        let hex = text.strip_prefix("sha256:").unwrap_or_default();
        hex.len() == 64
            && hex
                .bytes()
                .all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
    }

    /// Reads what a manifest says, without judging it.
    pub fn from_manifest(text: &str) -> Self {
        let (rest, digest) = text
            .split_once('@')
            .map_or((text, None), |(rest, digest)| (rest, Some(digest)));
        let (repository, tag) = match rest.rsplit_once(':') {
            Some((repository, tag)) if !tag.contains('/') => (repository, Some(tag)),
            _ => (rest, None),
        };
        Self {
            repository: repository.into(),
            tag: tag.map(Into::into),
            digest: digest.map(Into::into),
        }
    }

    pub fn parse(text: &str) -> Result<Self> {
        let image = Self::from_manifest(text);
        if is_repository(&image.repository)
            && image.tag.as_deref().is_none_or(Self::is_tag)
            && image.digest.as_deref().is_none_or(Self::is_digest)
        {
            return Ok(image);
        }
        // What stands before an `@` may be a login.
        let shown = if text.contains('@') {
            "that".to_owned()
        } else {
            format!("`{}`", text.escape_debug())
        };
        Err(Failure::unusable(
            format!("{shown} is not an image"),
            "give [HOST/]PATH:TAG or [HOST/]PATH@sha256:DIGEST, in lowercase and with no scheme or login",
        ))
    }

    pub fn name(&self) -> &str {
        self.repository.rsplit('/').next().unwrap_or_default()
    }

    /// What the registry is asked for.
    pub fn reference(&self) -> Option<&str> {
        self.digest.as_deref().or(self.tag.as_deref())
    }

    /// A registry serves an image as it does a chart. A name with no host is on Docker Hub.
    pub fn location(&self) -> Chart {
        let (host, path) = match self.repository.split_once('/') {
            Some(("docker.io" | "index.docker.io", path)) => (DOCKER_HUB, path),
            Some((host, path)) if is_registry(host) => (host, path),
            _ => (DOCKER_HUB, self.repository.as_str()),
        };
        let place = match path.rsplit_once('/') {
            Some((folder, _)) => format!("{host}/{folder}"),
            None if host == DOCKER_HUB => format!("{host}/library"),
            None => host.to_owned(),
        };
        Chart {
            repo: ChartRepo::Oci(place),
            name: self.name().to_owned(),
        }
    }
}

impl fmt::Display for Image {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.repository)?;
        if let Some(tag) = &self.tag {
            write!(formatter, ":{tag}")?;
        }
        match &self.digest {
            Some(digest) => write!(formatter, "@{digest}"),
            None => Ok(()),
        }
    }
}
