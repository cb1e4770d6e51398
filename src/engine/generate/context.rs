//! The names that templates see. `docs/templates.md` lists them.

use super::{fields, text};
use crate::model::parts::PARTS;
use crate::model::request::Request;
use crate::yaml::Node;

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
    let mut context = Node::map(entries.map(|(key, value)| (key, value.unwrap_or_default())));
    // Making the request has checked them.
    for variables in PARTS
        .iter()
        .filter_map(|part| (part.variables)(request).ok())
    {
        context.merge(&variables);
    }
    context
}
