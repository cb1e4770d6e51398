//! The names that templates see. `docs/templates.md` lists them.

use super::{fields, text};
use crate::model::request::{Pairs, Request};
use crate::yaml::Node;

fn pairs(pairs: &Pairs) -> Node {
    Node::map(pairs.iter().map(|(key, value)| (key, Node::string(value))))
}

/// Every name is defined; one with no answer is `none`.
pub fn request_context(request: &Request, vars: &Node) -> Node {
    let package = request.package.as_ref();
    let chart = package.map(|package| {
        fields([
            ("name", text(&package.chart.name)),
            ("repo", text(package.chart.repo.as_str())),
            ("repo_url", text(package.chart.repo.url())),
            ("version", text(package.pin.text())),
            ("tag", text(package.pin.text().replace('+', "_"))),
            ("is_oci", Some(Node::literal(package.chart.repo.is_oci()))),
            ("plain_http", Some(Node::literal(package.plain_http))),
        ])
    });
    let service = request.service.as_ref().map(|port| {
        Node::map([
            ("port", Node::literal(port.number)),
            (
                "target",
                port.target
                    .clone()
                    .unwrap_or_else(|| Node::literal(port.number)),
            ),
        ])
    });
    let tunnel_ref = request
        .tunnel_ref
        .as_ref()
        .map(|tunnel| fields([("kind", text(tunnel.kind)), ("name", text(&tunnel.name))]));
    let secret = request.secret.as_ref().map(|secret| {
        fields([
            ("name", text(&secret.name)),
            (
                "keys",
                Some(Node::list(
                    secret.keys.iter().map(|(key, _)| Node::string(key)),
                )),
            ),
        ])
    });
    let entries = [
        ("name", text(&request.name)),
        ("namespace", text(&request.namespace)),
        ("chart", chart),
        (
            "bundle",
            Some(Node::literal(
                package.is_some_and(|package| package.is_bundle),
            )),
        ),
        (
            "values",
            Some(if request.values.tree().is_map() {
                request.values.tree().clone()
            } else {
                Node::empty_map()
            }),
        ),
        ("own_namespace", Some(Node::literal(request.own_namespace))),
        ("namespace_label", Some(pairs(&request.namespace_labels))),
        (
            "namespace_annotation",
            Some(pairs(&request.namespace_annotations)),
        ),
        ("pvc", request.pvc.as_ref().and_then(text)),
        (
            "storage_class",
            request.storage_class.as_ref().and_then(text),
        ),
        ("service", service),
        ("selector", Some(pairs(&request.selector))),
        ("tunnel", request.tunnel.as_ref().and_then(text)),
        (
            "tunnel_service",
            text(request.tunnel_service.as_ref().unwrap_or(&request.name)),
        ),
        ("tunnel_ref", tunnel_ref),
        ("secret", secret),
        (
            "wait_for_crd",
            Some(Node::list(request.wait_for_crds.iter().map(Node::string))),
        ),
        ("wave", request.wave.map(Node::literal)),
        ("project", request.project.as_ref().and_then(text)),
        (
            "depends_on",
            Some(Node::list(request.depends_on.iter().map(Node::string))),
        ),
        ("wait", request.wait.map(Node::literal)),
        ("vars", Some(vars.clone())),
    ];
    Node::map(entries.map(|(key, value)| (key, value.unwrap_or_default())))
}
