//! Helm repositories that serve an `index.yaml`.

use super::http::{Request, parse_url};
use super::{Answer, CHART_LAYER, Layer, Miss, Registry, credentials};
use crate::model::{Chart, Version};
use crate::yaml::{self, Node};

impl Registry {
    /// `reference` may be relative to the repository, whose login goes only to its own host.
    pub(super) fn classic_get(&self, chart: &Chart, reference: &str) -> Answer<Vec<u8>> {
        let base = parse_url(&format!("{}/", chart.repo.as_str()))?;
        let url = base
            .join(reference)
            .map_err(|_| Miss::Unanswered("the index holds a malformed URL".into()))?;
        let login = credentials::for_repository(chart.repo.as_str())
            .filter(|_| url.origin() == base.origin());
        let request = Request {
            accept: "*/*",
            authorization: login.as_deref(),
            form: None,
            limit: crate::limits::DOWNLOAD_BYTES,
        };
        // A missing index says that the address is wrong or private, not that a version is absent.
        let not_found = |miss| {
            if matches!(miss, Miss::Absent) {
                Miss::Unanswered(format!("the repository answered 404 for {reference}"))
            } else {
                miss
            }
        };
        Ok(self
            .http
            .send(&url, request)?
            .successful()
            .map_err(not_found)?
            .body)
    }

    pub(super) fn classic_entries(&self, chart: &Chart) -> Answer<Vec<(Version, Layer)>> {
        self.entries.get(&chart.url(), || {
            let index = self.indexes.get(chart.repo.as_str(), || {
                Ok(String::from_utf8_lossy(&self.classic_get(chart, "index.yaml")?).into())
            })?;
            let malformed = || {
                Miss::Unanswered(format!(
                    "the index.yaml of {} is malformed",
                    chart.repo.host()
                ))
            };
            let items = yaml::items_under(&index, ["entries", &chart.name])
                .ok()
                .flatten()
                .ok_or_else(malformed)?;
            if items.is_empty() {
                return Err(Miss::Absent);
            }
            let entry = |item: &Node| {
                let digest = item["digest"]
                    .str()
                    .map(|digest| format!("sha256:{}", digest.trim_start_matches("sha256:")))
                    .unwrap_or_default();
                let url = item["urls"].strings().next().unwrap_or_default().to_owned();
                Some((
                    Version::exact(item["version"].text())?,
                    Layer {
                        media_type: CHART_LAYER.into(),
                        digest,
                        url,
                    },
                ))
            };
            Ok(items.iter().filter_map(entry).collect())
        })
    }
}
