use crate::engine::argo::sources_of;
use crate::model::Severity;
use crate::rules::support::applications;
use crate::rules::{Context, Rule, Verdict};

pub const RULE: Rule = Rule {
    name: "oci-url",
    severity: Severity::Error,
    summary: "A source has `chart` and an `oci://` URL that does not end in the chart's name.",
    why: "With the scheme, Argo CD takes the URL as the whole address and does not append `chart`, so it \
        asks for the wrong repository. It is a warning where the URL may be a whole address, since `chart` is then ignored.",
    example: "repoURL: oci://registry.example.com/acme/charts\nchart: shop",
    fix: "Remove `oci://`.",
    check,
};

fn check(context: &Context, verdict: &mut Verdict) {
    for source in applications(context.model).flat_map(|application| sources_of(application.spec()))
    {
        let (url, chart) = (
            source["repoURL"].text().trim_end_matches('/'),
            source["chart"].text(),
        );
        if let Some(location) = url.strip_prefix("oci://")
            && !chart.is_empty()
            && !url.ends_with(&format!("/{chart}"))
        {
            let message =
                format!("with oci://, Argo CD does not append the chart {chart} to {location}");
            verdict
                .report(
                    source["repoURL"].at,
                    message,
                    format!("write `repoURL: {location}`"),
                )
                .warning_if(!names_collection(location));
        }
    }
}

/// Tells whether the address looks like that of a collection of charts, and not of one chart.
fn names_collection(location: &str) -> bool {
    location
        .rsplit_once('/')
        .is_none_or(|(_, last)| last.ends_with("charts") || last == "helm")
}
