//! Charts that a kustomization inflates.

use crate::kube::Inflation;
use crate::model::{Carrier, Chart, ChartRepo, Reconciler, Release, Values};

pub fn releases(owner: &Reconciler) -> impl Iterator<Item = Release> {
    let remote = owner
        .sources
        .iter()
        .flat_map(|source| &source.build.charts)
        .filter(|chart| chart.entry["repo"].str().is_some());
    remote.map(
        |Inflation {
             entry,
             folder,
             namespace,
         }| {
            let mut release = Release::new(
                owner.id,
                Carrier::HelmCharts,
                entry["releaseName"].str().unwrap_or("release-name"),
                entry,
                &["version"],
            );
            release.set_chart(Some(Chart {
                repo: ChartRepo::from_manifest(entry["repo"].text()),
                name: entry["name"].text().into(),
            }));
            release.namespace = namespace.clone().or_else(|| owner.namespace.clone());
            let file = |name: &str| folder.join(name).map_or(Values::Unknown, Values::File);
            release.values.extend(entry["valuesFile"].str().map(file));
            release
                .values
                .extend(entry.get("valuesInline").cloned().map(Values::Inline));
            // With `merge`, the file wins over the inline values.
            if entry["valuesMerge"].text() == "merge" {
                release.values.reverse();
            }
            release
                .values
                .extend(entry["additionalValuesFiles"].strings().map(file));
            release
        },
    )
}
