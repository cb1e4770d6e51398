use crate::engine::flux::Variables;
use crate::kube::envsubst::{Piece, default_of, pieces};
use crate::model::Model;
use crate::model::Severity;
use crate::rules::support::flux_kustomizations;
use crate::rules::{Context, Rule, Verdict};
use crate::yaml::{Node, Place};

pub const RULE: Rule = Rule {
    name: "undefined-variable",
    severity: Severity::Error,
    summary: "A `${VAR}` under `postBuild` has no value and no default.",
    why: "Flux substitutes nothing for it, or from 2.9 on fails. Shell scripts and dashboards in \
        ConfigMaps are substituted too. The key names of an encrypted Secret count as variables. It is \
        skipped if a source of variables is not in git.",
    example: "host: shop.${DNS_ZONE}",
    fix: "Define it, give a default with `${VAR:=value}`, escape it as `$${VAR}`, or annotate the object \
        `kustomize.toolkit.fluxcd.io/substitute: disabled`.",
    check,
};

/// Narrows a long scalar to the expression in it.
fn place_of(model: &Model, scalar: &Node, expression: &str) -> Place {
    let source = model
        .snapshot
        .file(scalar.at.file)
        .and_then(|file| file.text().get(scalar.at.start as usize..scalar.at.end as usize));
    let start =
        source.and_then(|source| source.find(expression)).map(|offset| scalar.at.start + offset as u32);
    start.map_or(scalar.at, |start| Place { start, end: start + expression.len() as u32, ..scalar.at })
}

fn check(Context { model, .. }: &Context, verdict: &mut Verdict) {
    for owner in flux_kustomizations(model).filter(|owner| !owner.before_substitution.is_empty()) {
        let find = |kind: &str, namespace: &str, name: &str| {
            let unlisted = || {
                model.written(kind).iter().find(|object| {
                    object.name() == name
                        && !model.is_reached(object.node.at.file)
                        && object.namespace() == Some(namespace)
                })
            };
            model.find(&owner.home, kind, namespace, name).map(|applied| applied.object).or_else(unlisted)
        };
        let Some(variables) = Variables::of(&owner.declaration, find) else { continue };
        for object in &owner.before_substitution {
            object.node.each_scalar(&mut |scalar| {
                for piece in pieces(scalar.text()) {
                    match piece {
                        Piece::Variable { name, modifier, written } if default_of(modifier).is_none() && !variables.defines(name) => {
                            if let Some(source) = variables.unreadable.first() {
                                verdict.skip(format!("variables of {owner}"), format!("{source} is not readable in git"));
                                continue;
                            }
                            let otherwise = format!("define it under `postBuild` of {owner}, or write $${{{name}}} to keep it as text");
                            let message = format!("${{{name}}} in {} {} has no value", object.kind(), object.name());
                            let help = crate::text::suggest(name, variables.names(), &otherwise);
                            verdict.report(place_of(model, scalar, written), message, help).related(owner.spec().key_place("postBuild"));
                        }
                        Piece::Malformed(written) => {
                            let message = format!("Flux cannot parse a `${{…}}` in {} {}", object.kind(), object.name());
                            verdict.report(place_of(model, scalar, written), message, "write `$${` to keep it as text");
                        }
                        _ => {}
                    }
                }
            });
        }
    }
}
