//! Where a chart or a bundle lives.

use std::fmt;

use crate::failure::{Failure, Result};

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum ChartRepo {
    /// `host/path`, with no scheme.
    Oci(String),
    /// The URL above an `index.yaml`.
    Classic(String),
}

fn is_oci_host(host: &str) -> bool {
    let (name, port) = host
        .rsplit_once(':')
        .map_or((host, None), |(name, port)| (name, Some(port)));
    !name.is_empty()
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-.".contains(c))
        && port.map_or(name.contains('.') || name == "localhost", |port| {
            port.parse::<u16>().is_ok()
        })
}

fn is_path_segment(segment: &str) -> bool {
    segment.starts_with(|c: char| c.is_ascii_alphanumeric())
        && segment
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
}

impl ChartRepo {
    /// Reads what a manifest says, without judging it.
    pub fn from_manifest(url: &str) -> Self {
        let url = url.trim().trim_end_matches('/');
        match url.strip_prefix("oci://") {
            None if url.contains("://") => Self::Classic(url.to_owned()),
            location => Self::Oci(location.unwrap_or(url).to_owned()),
        }
    }

    pub fn parse(url: &str) -> Result<Self> {
        if url.contains('@') {
            let help =
                "keep credentials in `helm registry login`, and give the version with --version";
            return Err(Failure::unusable("a chart's address cannot hold `@`", help));
        }
        let repo = Self::from_manifest(url);
        if repo.is_well_formed() {
            return Ok(repo);
        }
        Err(Failure::unusable(
            format!("`{}` is not a chart repository", url.escape_debug()),
            "give an OCI location in lowercase, such as registry.example.com/acme/charts, or an https:// URL",
        ))
    }

    pub fn is_well_formed(&self) -> bool {
        match self {
            Self::Oci(location) => {
                let mut parts = location.split('/');
                parts.next().is_some_and(is_oci_host)
                    && parts.all(|part| is_path_segment(part) && part == part.to_lowercase())
            }
            Self::Classic(address) => {
                !address.contains(|c: char| c.is_whitespace() || c.is_control())
                    && url::Url::parse(address)
                        .is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
            }
        }
    }

    /// With its scheme, as Flux and kustomize write it.
    pub fn url(&self) -> String {
        match self {
            Self::Oci(location) => format!("oci://{location}"),
            Self::Classic(url) => url.clone(),
        }
    }

    /// As Argo CD writes it beside `chart`.
    pub fn as_str(&self) -> &str {
        let (Self::Oci(text) | Self::Classic(text)) = self;
        text
    }

    pub fn is_oci(&self) -> bool {
        matches!(self, Self::Oci(_))
    }

    /// Without any login that the address holds.
    pub fn host(&self) -> &str {
        let authority = self
            .as_str()
            .rsplit("://")
            .next()
            .and_then(|rest| rest.split('/').next());
        authority
            .and_then(|authority| authority.rsplit('@').next())
            .unwrap_or_default()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Chart {
    pub repo: ChartRepo,
    pub name: String,
}

impl Chart {
    /// Splits `oci://host/path/name`.
    pub fn from_oci_url(url: &str) -> Option<Self> {
        let (location, name) = url
            .trim_start_matches("oci://")
            .trim_end_matches('/')
            .rsplit_once('/')?;
        Some(Self {
            repo: ChartRepo::Oci(location.to_owned()),
            name: name.to_owned(),
        })
    }

    /// Whether the reference names its own registry.
    pub fn is_qualified(reference: &str) -> bool {
        reference.contains("://")
            || reference
                .split_once('/')
                .is_some_and(|(host, _)| is_oci_host(host))
    }

    /// `host/path/chart`, the same with a scheme, or a bare name in `repo`.
    pub fn parse(reference: &str, repo: Option<&ChartRepo>) -> Result<Self> {
        let reference = reference.trim_end_matches('/');
        let (repo, name) = match (
            reference
                .rsplit_once('/')
                .filter(|_| Self::is_qualified(reference)),
            repo,
        ) {
            (Some((location, name)), _) => (ChartRepo::parse(location)?, name),
            (None, Some(repo)) => (repo.clone(), reference),
            (None, None) => {
                return Err(Failure::unusable(
                    format!(
                        "nothing says where the chart `{}` lives",
                        reference.escape_debug()
                    ),
                    "add --chart-repo URL, or give --chart HOST/PATH/CHART",
                ));
            }
        };
        let upper_case_in_oci = repo.is_oci() && name != name.to_lowercase();
        if name.split('/').all(is_path_segment)
            && !upper_case_in_oci
            && (repo.is_oci() || !name.contains('/'))
        {
            return Ok(Self {
                repo,
                name: name.to_owned(),
            });
        }
        Err(Failure::unusable(
            format!("`{}` is not a chart name", name.escape_debug()),
            "give HOST/PATH/CHART or a bare name, in lowercase; the version goes in --version",
        ))
    }

    pub fn url(&self) -> String {
        format!("{}/{}", self.repo.url(), self.name)
    }

    /// The name without any path before it.
    pub fn short_name(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }
}

impl fmt::Display for Chart {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "{}/{}",
            crate::repo::git::without_credentials(self.repo.as_str()),
            self.name
        )
    }
}
