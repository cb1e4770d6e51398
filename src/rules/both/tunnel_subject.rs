use foldhash::HashSet;

use crate::model::Severity;
use crate::rules::support::{ReleasesByNamespace, is_literal, tunnel_bindings};
use crate::rules::{Context, Rule, Verdict};

pub const RULE: Rule = Rule {
    name: "tunnel-subject",
    severity: Severity::Error,
    summary: "A TunnelBinding's subject matches no Service in the binding's namespace.",
    why: "The hostname then leads nowhere. A `namePrefix` renames the Service and not the subject. If a chart that \
        was not rendered may supply the Service, the check is skipped, unless the overlay has a Service of another \
        name. Then the finding is a warning.",
    example: "subjects:\n  - name: shop-web  # the Service is shop",
    fix: "Name the Service exactly, and keep the binding in its namespace.",
    check,
};

fn check(Context { model, online, .. }: &Context, verdict: &mut Verdict) {
    let releases = ReleasesByNamespace::new(model);
    let unread: HashSet<_> = model
        .reconcilers
        .iter()
        .filter(|owner| !owner.is_whole())
        .filter_map(|owner| {
            Some((
                &owner.cluster,
                owner
                    .namespace
                    .as_deref()
                    .or(owner.spec()["targetNamespace"].str())?,
            ))
        })
        .collect();
    for binding in tunnel_bindings(model) {
        let (cluster, namespace) = (&binding.owner.cluster, model.id(&binding).namespace);
        for subject in binding.node["subjects"].items() {
            let name = subject["name"].text();
            // The operator looks up a Service, whatever `kind` says. With a `target`, it needs none.
            if name.is_empty()
                || !subject["spec"]["target"].is_empty()
                || !is_literal(name)
                || model.find(cluster, "Service", namespace, name).is_some()
            {
                continue;
            }
            let charts = releases.at(cluster, namespace);
            let rendered = charts
                .iter()
                .take_while(|_| !online.inspections.is_empty())
                .filter_map(|release| online.rendered(*release))
                .flatten();
            let from_charts: Vec<&str> = rendered
                .filter(|object| object.kind() == "Service")
                .map(|service| service.name())
                .collect();
            if from_charts.contains(&name) {
                continue;
            }
            let own = model.applied_by(binding.owner).filter(|other| {
                other.kind() == "Service" && model.id(other).namespace == namespace
            });
            let own: Vec<&str> = own.map(|service| service.object.name()).take(12).collect();
            let may_come = charts
                .iter()
                .any(|release| online.rendered(*release).is_none())
                || !binding.owner.is_whole()
                || unread.contains(&(cluster, namespace));
            if may_come && own.is_empty() {
                verdict.skip(
                    format!(
                        "Service {namespace}/{name} of TunnelBinding {}",
                        binding.name()
                    ),
                    "only a chart or a source that was not rendered could supply it",
                );
                continue;
            }
            let help = match [own, from_charts].concat() {
                present if present.is_empty() => {
                    "add the Service, or move the binding into the Service's namespace".to_owned()
                }
                present => format!("the namespace has {}", crate::text::listing(present)),
            };
            verdict
                .report(
                    subject["name"].at,
                    format!("there is no Service {name} in the namespace {namespace}"),
                    help,
                )
                .warning_if(may_come);
        }
    }
}
