//! Tells which git addresses mean this repository. Mirrors and missing remotes are common, so an
//! address also counts when the paths asked of it exist here.

use foldhash::{HashMap, HashSet};

use crate::learn::most_common;
use crate::repo::{RepoPath, Snapshot};

/// A path that a manifest asks of a git address.
pub struct Claim {
    pub url: String,
    pub revision: String,
    pub path: Option<RepoPath>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Whose {
    Ours,
    /// This repository at a tag, a commit or another branch, where other files may exist.
    OtherRevision,
    Foreign,
}

#[derive(Default)]
pub struct Identity {
    addresses: HashSet<String>,
    /// As the manifests spell it.
    pub url: Option<String>,
    pub revision: Option<String>,
}

/// The same for HTTPS and SSH, with or without `.git`.
fn address(url: &str) -> String {
    let url = url.trim().to_lowercase();
    let rest = url
        .split_once("://")
        .map_or_else(|| url.replacen(':', "/", 1), |(_, rest)| rest.to_owned());
    let (host, path) = rest.split_once('/').unwrap_or((&rest, ""));
    let host = host
        .rsplit('@')
        .next()
        .and_then(|host| host.split(':').next())
        .unwrap_or_default();
    format!("{host}/{}", path.trim_matches('/').trim_end_matches(".git"))
}

#[derive(Default)]
struct Evidence {
    asked: usize,
    found: usize,
    /// One of the found paths is too specific to be in two repositories by chance.
    specific: bool,
}

impl Identity {
    /// `known` are the addresses that git or the user gave.
    pub fn new(snapshot: &Snapshot, known: &[String], claims: &[Claim]) -> Self {
        let holds = |claim: &Claim| {
            claim
                .path
                .as_ref()
                .is_some_and(|path| !path.is_root() && snapshot.exists(path))
        };
        let mut by_url: HashMap<&str, Vec<&Claim>> = HashMap::default();
        claims
            .iter()
            .for_each(|claim| by_url.entry(&claim.url).or_default().push(claim));
        let mut evidence: HashMap<String, Evidence> = HashMap::default();
        for (url, claims) in &by_url {
            let evidence = evidence.entry(address(url)).or_default();
            let paths: HashSet<&RepoPath> = claims
                .iter()
                .filter_map(|claim| claim.path.as_ref())
                .filter(|path| !path.is_root())
                .collect();
            for path in paths {
                let found = snapshot.exists(path);
                evidence.asked += 1;
                evidence.found += usize::from(found);
                evidence.specific |= found && path.segments().count() > 1;
            }
        }
        let mut addresses: HashSet<String> = known.iter().map(|url| address(url)).collect();
        let named_by_manifests = evidence.keys().any(|address| addresses.contains(address));
        let best = evidence
            .values()
            .map(|evidence| evidence.found)
            .max()
            .unwrap_or(0);
        let last_part = |address: &str| address.rsplit('/').next().map(str::to_owned);
        let leaders = evidence
            .iter()
            .filter(|(_, evidence)| !named_by_manifests && best > 0 && evidence.found == best);
        addresses.extend(leaders.map(|(address, _)| address.clone()));
        let names: HashSet<_> = addresses.iter().map(|address| last_part(address)).collect();
        let mirrors = evidence.iter().filter(|(address, evidence)| {
            let telling =
                evidence.found > 1 && evidence.specific || names.contains(&last_part(address));
            evidence.found > 0 && evidence.found * 2 >= evidence.asked && telling
        });
        addresses.extend(mirrors.map(|(address, _)| address.clone()));

        let own_urls: HashSet<&str> = by_url
            .into_keys()
            .filter(|url| addresses.contains(&address(url)))
            .collect();
        let own = || {
            claims
                .iter()
                .filter(|claim| own_urls.contains(claim.url.as_str()) && holds(claim))
        };
        let url = most_common(
            own()
                .map(|claim| &claim.url)
                .filter(|url| url.contains(['/', ':'])),
        )
        .cloned();
        Self {
            url,
            revision: most_common(own().map(|claim| &claim.revision)).cloned(),
            addresses,
        }
    }

    pub fn whose(&self, url: &str, revision: &str) -> Whose {
        let is_trunk = matches!(
            revision.trim_start_matches("refs/heads/"),
            "" | "HEAD" | "main" | "master"
        );
        match self.url.as_deref() == Some(url) || self.addresses.contains(&address(url)) {
            true if is_trunk || self.revision.as_deref() == Some(revision) => Whose::Ours,
            true => Whose::OtherRevision,
            false => Whose::Foreign,
        }
    }
}
