//! What a new Flux source is called: after its workload, or after the chart's publisher, as the others are.

use crate::generate::examples::words::around;
use crate::kube::names::is_subdomain;
use crate::learn::most_common;
use crate::model::request::Request;
use crate::model::{ChartRepo, ClusterName, Model};

/// `acme` in `acme-charts`.
#[derive(Clone)]
pub struct SourceName {
    pub word: String,
    pub whole: String,
}

/// The account in a registry or on a host of pages, or else the name in the domain. The pages of
/// one project among many have none.
fn publisher(repo: &ChartRepo) -> Option<&str> {
    let mut labels = repo.host().rsplit('.').skip(1);
    match (repo, labels.next()?) {
        (ChartRepo::Oci(location), _) => location.split('/').nth(1),
        (ChartRepo::Classic(url), "github" | "gitlab") => {
            let project = url.split('/').nth(3);
            labels
                .next()
                .filter(|_| project.is_none_or(|own| own.contains("chart") || own.contains("helm")))
        }
        (_, label) => Some(label),
    }
}

/// Whether the name is made of the publisher's, and what stands around that word.
type Reading<'n> = (bool, (&'n str, &'n str));

/// The reading that explains most of the names. Each example is a source's name, its workload's and its publisher's.
fn usual_reading<'n>(examples: &[(&'n str, &str, &str)]) -> Option<Reading<'n>> {
    let of_workloads = examples
        .iter()
        .filter_map(|own| Some((false, around(own.0, own.1)?)));
    let of_publishers = examples
        .iter()
        .filter_map(|own| Some((true, around(own.0, own.2)?)));
    let readings = Vec::from_iter(of_workloads.chain(of_publishers));
    let usual = *most_common(&readings)?;
    let support = readings.iter().filter(|own| **own == usual).count();
    (support > 1 && support * 2 > examples.len()).then_some(usual)
}

/// A later chart of the same publisher will use the source too, so many teams name it after that.
pub fn of_request(model: &Model, cluster: &ClusterName, request: &Request) -> SourceName {
    let conventional = || {
        let repo = &request.package()?.chart.repo;
        let mut seen = foldhash::HashSet::default();
        let there = model
            .workloads
            .iter()
            .filter(|own| model.cluster_of(own) == cluster && !model.is_named(own, &request.name));
        let examples = Vec::from_iter(there.filter_map(|workload| {
            let release = model.first_release(workload)?;
            let (source, theirs) = (
                release.source_object.as_ref()?,
                &release.chart.as_ref()?.repo,
            );
            let is_alike = theirs.is_oci() == repo.is_oci() && seen.insert(source.node.at);
            let name = model.common_name(workload);
            is_alike.then(|| (source.name(), name, publisher(theirs).unwrap_or(name)))
        }));
        let (is_publishers, (before, after)) = usual_reading(&examples)?;
        let word = publisher(repo)
            .filter(|_| is_publishers)
            .unwrap_or(&request.name);
        let whole = format!("{before}{word}{after}");
        let is_taken = model.applied().any(|own| {
            own.kind().ends_with("Repository")
                && own.name() == whole
                && ![
                    repo.url(),
                    request
                        .package()
                        .map(|own| own.chart.url())
                        .unwrap_or_default(),
                ]
                .contains(&own.spec()["url"].text().to_owned())
        });
        (is_subdomain(&whole) && !is_taken).then(|| SourceName {
            word: word.to_owned(),
            whole,
        })
    };
    conventional().unwrap_or_else(|| SourceName {
        word: request.name.to_string(),
        whole: request.name.to_string(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_publisher_is_an_account_or_a_domain() {
        for (url, name) in [
            ("https://acme.github.io/charts", Some("acme")),
            ("https://charts.acme.example", Some("acme")),
            ("oci://registry.example.com/acme/charts", Some("acme")),
            ("https://acme.github.io/shop", None),
            ("http://localhost:8080", None),
        ] {
            assert_eq!(publisher(&ChartRepo::from_manifest(url)), name);
        }
    }

    #[test]
    fn a_name_that_fits_both_counts_for_both_and_one_example_is_no_convention() {
        let [both, publisher, workload] = [
            ("mesh-charts", "mesh", "mesh"),
            ("acme-charts", "shop", "acme"),
            ("wiki", "wiki", "initech"),
        ];
        assert_eq!(
            usual_reading(&[both, publisher, workload]),
            Some((true, ("", "-charts")))
        );
        assert_eq!(usual_reading(&[both, both]), Some((false, ("", "-charts"))));
        assert_eq!(usual_reading(&[publisher]), None);
    }
}
