use foldhash::HashMap;

use crate::model::Severity;
use crate::rules::support::{is_literal, tunnel_bindings};
use crate::rules::{Context, Rule, Verdict};

pub const RULE: Rule = Rule {
    name: "duplicate-hostname",
    severity: Severity::Error,
    summary: "Two TunnelBindings claim one hostname and path.",
    why: "The tunnel sends the traffic to one of them, and deleting either removes the DNS record of both.",
    example: "# in two TunnelBindings\nsubjects:\n  - spec:\n      fqdn: shop.example.com",
    fix: "Give each its own hostname or `path`.",
    check,
};

fn check(Context { model, .. }: &Context, verdict: &mut Verdict) {
    let mut claimed = HashMap::default();
    for binding in tunnel_bindings(model) {
        let id = model.id(&binding);
        for subject in binding.object.node["subjects"].items() {
            let (fqdn, path) = (&subject["spec"]["fqdn"], subject["spec"]["path"].text());
            let by_default = || {
                format!(
                    "{}.(domain of {})",
                    subject["name"].text(),
                    binding.node["tunnelRef"]["name"].text()
                )
            };
            let host = fqdn
                .str()
                .map_or_else(by_default, |fqdn| fqdn.trim_end_matches('.').to_lowercase());
            let at = fqdn.at.or(subject["name"].at);
            let (first, first_at) = *claimed
                .entry((&binding.owner.cluster, host.clone(), path))
                .or_insert((id, at));
            if first != id && is_literal(&host) {
                verdict
                    .report(
                        at,
                        format!("{host}{path} is claimed by both {first} and {id}"),
                        "choose another hostname",
                    )
                    .about(host)
                    .related(first_at);
            }
        }
    }
}
