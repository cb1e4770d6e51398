use foldhash::HashSet;

use crate::engine::argo::{GROUP, gate::Gate};
use crate::kube::scope::{CRD, crd_defines, is_built_in_group, usual_crd_name};
use crate::model::ReleaseId;
use crate::model::Severity;
use crate::rules::support::{applications, is_literal};
use crate::rules::{Context, Rule, Verdict};

pub const RULE: Rule = Rule {
    name: "crd-gate",
    severity: Severity::Warning,
    summary: "The root has a job that waits for CRDs, and a child's custom resource is not among them.",
    why: "On a new cluster the child syncs before the operator has installed the CRD, and sync waves do not order \
        separate Applications. A child that ships the CRD itself is not reported.",
    example: "CRDS=(\n  certificates.cert-manager.io\n)  # and a child has a TunnelBinding",
    fix: "Run `scaffold workload NAME --amend --wait-for-crd CRD`.",
    check,
};

fn check(Context { model, online, .. }: &Context, verdict: &mut Verdict) {
    for (root, gate) in applications(model)
        .filter(|root| !root.children.is_empty())
        .filter_map(|root| Some((root, Gate::of(root)?)))
    {
        let awaited = gate.crds();
        for child in root.children.iter().map(|child| &model[*child]) {
            let releases = model.releases_of(child.id);
            let everything = || {
                child.objects().chain(
                    releases
                        .iter()
                        .filter_map(|release| online.rendered(*release))
                        .flatten(),
                )
            };
            let mut seen = HashSet::default();
            for object in child.objects().filter(|object| {
                !is_built_in_group(object.group())
                    && is_literal(object.kind())
                    && object.kind() != "ksops"
            }) {
                let (group, kind) = (object.group(), object.kind());
                let is_shipped = || {
                    everything().any(|crd| {
                        crd.kind() == CRD
                            && crd.spec()["group"].text() == group
                            && crd.spec()["names"]["kind"].text() == kind
                    })
                };
                if group == GROUP && kind.starts_with("App")
                    || !seen.insert((group, kind))
                    || awaited.iter().any(|crd| crd_defines(crd, group, kind))
                    || is_shipped()
                {
                    continue;
                }
                let crd = usual_crd_name(group, kind);
                let is_namesake = |release: &ReleaseId| {
                    online.rendered(*release).is_none()
                        && group
                            .split('.')
                            .any(|part| part == model[*release].chart_name)
                };
                if !child.is_whole() || releases.iter().any(is_namesake) {
                    verdict.skip(
                        format!("the CRD {crd} for {child}"),
                        "its own chart or remote base may ship it",
                    );
                } else {
                    let help = format!("add it to {}", model.snapshot.path_of(gate.job.node.at));
                    verdict
                        .report(
                            object.node["kind"].at,
                            format!("{child} has a {kind}, and the root does not wait for {crd}"),
                            help,
                        )
                        .related(gate.job.place());
                }
            }
        }
    }
}
