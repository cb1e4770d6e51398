//! Fits the overlay to the rendered chart.

use super::inputs::Resolved;
use crate::failure::Result;
use crate::kube::Object;
use crate::kube::names::{MetadataKey, Name};
use crate::model::Model;
use crate::model::answers::Answers;
use crate::model::parts::{claim, tunnel};
use crate::model::request::{Port, Request};
use crate::ops::conclude::releases_of;
use crate::ops::session::Session;
use crate::ops::workspace::Workspace;
use crate::plan::Plan;
use crate::yaml::Node;

fn container_ports(workload: &Object) -> impl Iterator<Item = &Node> {
    workload
        .pod()
        .into_iter()
        .flat_map(|(_, spec)| spec["containers"].items())
        .flat_map(|container| container["ports"].items())
}

fn has_port(workload: &Object, port: &Port) -> bool {
    let wanted = port.target.as_ref().map_or_else(
        || port.number.to_string(),
        |target| target.text().to_owned(),
    );
    container_ports(workload)
        .any(|own| own["containerPort"].text() == wanted || own["name"].text() == wanted)
}

/// The selector of the pods that serve the port, and their port where none was named.
fn fit_service(request: &mut Request, objects: &[Object], release: &str) {
    let Some(port) = &mut request.service else {
        return;
    };
    let servers = objects
        .iter()
        .filter(|object| matches!(object.kind(), "Deployment" | "StatefulSet" | "DaemonSet"));
    let rank = |object: &&Object| {
        (
            !has_port(object, port),
            object.name() != release,
            container_ports(object).next().is_none(),
            object.name().len(),
        )
    };
    let Some(server) = servers.min_by_key(rank) else {
        return;
    };
    if request.selector.is_empty() {
        let labels = server.spec()["selector"]["matchLabels"].entries().iter();
        request.selector = labels
            .filter_map(|(key, value)| {
                Some((
                    MetadataKey::parse(key.text()).ok()?,
                    value.text().to_owned(),
                ))
            })
            .collect();
    }
    if port.target.is_none() && !has_port(server, port) {
        let main = container_ports(server)
            .find(|own| own["name"].text() == "http")
            .or(container_ports(server).next());
        port.target = main.map(|own| own.get("name").unwrap_or(&own["containerPort"]).clone());
    }
}

fn fit_tunnel(request: &mut Request, objects: &[Object], release: &str) {
    let services = objects.iter().filter(|object| object.is("", "Service"));
    let main = services.min_by_key(|service| {
        (
            service.spec()["clusterIP"].text() == "None",
            service.name() != release,
            service.name().len(),
        )
    });
    if request.asks_for(&tunnel::PART)
        && request.service.is_none()
        && request.tunnel_service.is_none()
    {
        request.tunnel_service = main.and_then(|service| Name::parse(service.name()).ok());
    }
}

/// The dotted paths at which the chart's values have that key, shallowest first.
fn paths_to(values: &Node, wanted: &str) -> Vec<String> {
    let below = |(key, value): &(Node, Node)| match key.text() {
        name if name == wanted && value.is_scalar() => vec![name.to_owned()],
        name => paths_to(value, wanted)
            .into_iter()
            .map(|path| format!("{name}.{path}"))
            .collect(),
    };
    let mut paths: Vec<String> = values.entries().iter().flat_map(below).collect();
    paths.sort_by_key(|path| path.matches('.').count());
    paths
}

/// `None` if there was no render to fit to. Otherwise the request may have changed, and this returns advice.
pub fn to_chart(
    session: &Session,
    workspace: &Workspace,
    model: &Model,
    plan: &Plan,
    request: &mut Request,
    given: &mut Answers,
    resolved: &Resolved,
) -> Result<Option<Vec<String>>> {
    let has_parts = request.service.is_some()
        || request.asks_for(&tunnel::PART)
        || request.asks_for(&claim::PART)
        || request.secret.is_some();
    if session.inspector.offline || !has_parts {
        return Ok(None);
    }
    let snapshot = plan.applied_to(model.snapshot);
    let planned = workspace.model(&snapshot);
    let releases = releases_of(&planned, Some(&request.name));
    let online = session.waiting("Rendering the chart", || {
        session.inspector.inspect(&planned, &releases)
    });
    let Some((release, objects)) = releases
        .iter()
        .find_map(|id| Some((&planned[*id], online.rendered(*id)?)))
    else {
        return Ok(None);
    };
    fit_service(request, objects, &release.name);
    let has_own_service = resolved.place.existing.is_some_and(|existing| {
        model[existing.owner]
            .objects()
            .any(|object| object.kind() == "Service" && object.name() == existing.name)
    });
    if !has_own_service {
        fit_tunnel(request, objects, &release.name);
    }

    let made = [
        (
            "existingClaim",
            request.asks_for(&claim::PART).then(|| request.claim_name()),
        ),
        (
            "existingSecret",
            request
                .secret
                .as_ref()
                .map(|secret| secret.name.to_string()),
        ),
    ];
    let unused = made
        .into_iter()
        .filter_map(|(key, name)| Some((key, name?)))
        .filter(|(_, name)| {
            !objects
                .iter()
                .any(|object| object.spec().any_scalar(|text| text == name))
        });
    let mut advice = Vec::new();
    for (key, name) in unused {
        let defaults = session
            .inspector
            .default_values(release)
            .unwrap_or_default();
        let Some(path) = paths_to(&defaults, key)
            .into_iter()
            .next()
            .filter(|_| !request.values.tree().any_scalar(|text| text == name))
        else {
            continue;
        };
        match session.prompter {
            Some(prompter) if prompter.confirm(&format!("Point the chart's {path} at {name}?"), true)? => {
                request.values.set(&path, &name)?;
                given.push("set", format!("{path}={name}"));
            }
            Some(_) => {}
            None => advice.push(format!(
                "the chart does not use {name} yet: `scaffold workload {} --amend --set {path}={name}`",
                request.name
            )),
        }
    }
    Ok(Some(advice))
}
