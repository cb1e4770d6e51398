//! Finds the key, listener or port that a reference asks for and an existing object lacks.

use super::wanted::Holder;
use crate::kube::links::Use;
use crate::kube::makers::keys_of;
use crate::kube::{Object, Origin, sops};
use crate::rules::support::is_literal;
use crate::yaml::Node;

pub struct Lack<'a> {
    /// This node asks for the missing thing.
    pub asked: &'a Node,
    /// This names the missing thing, such as "port 80".
    pub what: String,
    /// The object has these instead.
    pub has: Vec<&'a str>,
    pub is_certain: bool,
}

/// Tells whether everything that the object has is known, and the text is not among it.
fn is_absent(text: &str, has: &[&str]) -> bool {
    is_literal(text) && has.iter().all(|own| is_literal(own)) && !has.contains(&text)
}

fn lacking_key<'a>(link: &Use<'a>, target: &'a Object) -> Option<Lack<'a>> {
    let has = keys_of(target)?;
    let mut keys = link.keys().into_iter();
    let (asked, key) = keys.find(|(_, key)| is_absent(key, &has))?;
    // A readable Secret in git may get its credential by hand.
    let is_partial = target.kind() == "Secret"
        && target.origin == Origin::Manifest
        && !sops::is_encrypted(&target.node);
    Some(Lack {
        asked,
        what: format!("key {key}"),
        has,
        is_certain: !is_partial,
    })
}

fn lacking_listener<'a>(link: &Use<'a>, gateway: &'a Object) -> Option<Lack<'a>> {
    let asked = &link.beside["sectionName"];
    let listeners = gateway.spec()["listeners"].items().iter();
    let has: Vec<&str> = listeners.map(|listener| listener["name"].text()).collect();
    if !is_absent(asked.str()?, &has) {
        return None;
    }
    Some(Lack {
        asked,
        what: format!("listener {}", asked.text()),
        has,
        is_certain: false,
    })
}

fn lacking_port<'a>(link: &Use<'a>, holder: &Holder, service: &'a Object) -> Option<Lack<'a>> {
    let ports = service.spec()["ports"].items();
    if ports.is_empty() || service.spec()["type"].text() == "ExternalName" {
        return None;
    }
    let port = &link.beside["port"];
    let asked = [&port["number"], &port["name"], port]
        .into_iter()
        .find(|node| node.str().is_some())?;
    let has: Vec<&str> = ports
        .iter()
        .flat_map(|port| [&port["port"], &port["name"]])
        .filter_map(Node::str)
        .collect();
    if !is_absent(asked.text(), &has) {
        return None;
    }
    // ingress-nginx also takes the pods' port.
    let is_target_port = |own: &Node| own["targetPort"].text() == asked.text();
    Some(Lack {
        asked,
        what: format!("port {}", asked.text()),
        has,
        is_certain: !(holder.kind == "Ingress" && ports.iter().any(is_target_port)),
    })
}

pub fn lacking<'a>(link: &Use<'a>, holder: &Holder, target: &'a Object) -> Option<Lack<'a>> {
    match target.kind() {
        "Gateway" => lacking_listener(link, target),
        "Service" => lacking_port(link, holder, target),
        _ => lacking_key(link, target),
    }
}
