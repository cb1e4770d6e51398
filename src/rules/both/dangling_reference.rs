use crate::kube::links::{Use, uses};
use crate::kube::makers::keys_of;
use crate::kube::scope::{Scope, scope_of};
use crate::kube::{Object, Origin};
use crate::model::{Model, Severity};
use crate::rules::support::inventory::{Home, Inventory, Resident};
use crate::rules::support::is_literal;
use crate::rules::{Context, Rule, Verdict};
use crate::text::{count, listing, nearest, suggest};
use crate::yaml::{Node, Place};

pub const RULE: Rule = Rule {
    name: "dangling-reference",
    severity: Severity::Warning,
    summary: "An object names another that does not exist, or a key or port that it lacks.",
    why: "The pod never starts, or the route answers with an error. It is reported when something close exists: a near \
        name, the same name in another namespace, or the other kind. A Service, ConfigMap, claim, ServiceAccount or \
        Gateway is also reported when no unread chart or unknown operator could supply it. A Secret may be made by hand, \
        so its absence alone is not. A missing key or port of an object in git is an error, and so is a name that misses \
        kustomize's hash.",
    example: "envFrom:\n  - secretRef:\n      name: shop-logn  # it is called shop-login",
    fix: "Correct the name, the namespace or the kind, or add the object.",
    check,
};

/// Git is expected to hold these, unless a chart or an operator brings them.
const KEPT_IN_GIT: [&str; 14] = [
    "Service",
    "ConfigMap",
    "PersistentVolumeClaim",
    "ServiceAccount",
    "Gateway",
    "Issuer",
    "ClusterIssuer",
    "SecretStore",
    "ClusterSecretStore",
    "Middleware",
    "Deployment",
    "StatefulSet",
    "DaemonSet",
    "HelmRelease",
];
/// Kinds that are taken for each other.
const TWINS: [[&str; 2]; 6] = [
    ["Issuer", "ClusterIssuer"],
    ["SecretStore", "ClusterSecretStore"],
    ["Role", "ClusterRole"],
    ["ConfigMap", "Secret"],
    ["Deployment", "StatefulSet"],
    ["Deployment", "DaemonSet"],
];
/// A suggestion costs a comparison for each name.
const MOST_COMPARED: usize = 500;

/// What a reference asks for. The namespace is empty where it does not matter.
struct Wanted<'a> {
    home: Home<'a>,
    kind: &'a str,
    name: &'a str,
}

fn is_cluster_wide(kind: &str) -> bool {
    kind.starts_with("Cluster") || scope_of("", kind) == Scope::Cluster
}

/// Whether every cluster has it, or it is no object at all.
fn needs_no_manifest(kind: &str, name: &str) -> bool {
    name.contains('@')
        || name.starts_with("system:")
        || name.starts_with("volsync-")
        || match kind {
            "User" | "Group" => true,
            "ServiceAccount" | "AppProject" => name == "default",
            "ConfigMap" => name.ends_with("-ca.crt"),
            "Service" => name == "kubernetes" || name.ends_with("-operated"),
            "ClusterRole" => matches!(name, "view" | "edit" | "admin" | "cluster-admin"),
            _ => false,
        }
}

fn wanted<'a>(holder: &Resident<'a>, link: &Use<'a>) -> Option<Wanted<'a>> {
    let (kind, name) = (link.kind(), link.name.text());
    let namespace = match link.beside["namespace"].str() {
        _ if is_cluster_wide(kind) || kind == "AppProject" => "",
        Some(namespace) => namespace,
        None => holder.namespace,
    };
    // AWS's controller takes such a backend from an annotation.
    let is_action = link.beside["port"]["name"].text() == "use-annotation";
    let is_known = [kind, name, namespace].into_iter().all(is_literal);
    (is_known && !link.is_optional() && !is_action && !needs_no_manifest(kind, name)).then_some(
        Wanted {
            home: (holder.cluster, namespace),
            kind,
            name,
        },
    )
}

/// What the target lacks: where that is asked for, what it is, what the target has, and whether it is certain.
fn lacking<'a>(
    link: &Use<'a>,
    holder: &Object,
    target: &'a Object,
) -> Option<(&'a Node, String, Vec<&'a str>, bool)> {
    let is_plain = |has: &[&str]| has.iter().all(|text| is_literal(text));
    if let Some(keys) = keys_of(target).filter(|keys| is_plain(keys)) {
        let (at, key) = link
            .keys()
            .into_iter()
            .find(|(_, key)| is_literal(key) && !keys.contains(key))?;
        // A readable Secret in git may get its credential by hand.
        let is_partial = target.kind() == "Secret"
            && target.origin == Origin::Manifest
            && !crate::kube::sops::is_encrypted(&target.node);
        return Some((at, format!("key {key}"), keys, !is_partial));
    }
    if target.kind() == "Gateway" {
        let section = &link.beside["sectionName"];
        let names: Vec<&str> = target.spec()["listeners"]
            .items()
            .iter()
            .map(|listener| listener["name"].text())
            .collect();
        let name = section
            .str()
            .filter(|name| is_literal(name) && is_plain(&names) && !names.contains(name))?;
        return Some((section, format!("listener {name}"), names, false));
    }
    let ports = target.spec()["ports"].items();
    if target.kind() != "Service"
        || ports.is_empty()
        || target.spec()["type"].text() == "ExternalName"
    {
        return None;
    }
    let port = &link.beside["port"];
    let port = [&port["number"], &port["name"], port]
        .into_iter()
        .find(|node| node.str().is_some())?;
    let has: Vec<&str> = ports
        .iter()
        .flat_map(|port| [&port["port"], &port["name"]])
        .filter_map(Node::str)
        .collect();
    // ingress-nginx also takes the pods' port.
    let is_tolerated = holder.kind() == "Ingress"
        && ports
            .iter()
            .any(|own| own["targetPort"].text() == port.text());
    (is_literal(port.text()) && is_plain(&has) && !has.contains(&port.text()))
        .then(|| (port, format!("port {}", port.text()), has, !is_tolerated))
}

/// Help that names what was probably meant.
fn something_close<'a>(
    inventory: &Inventory<'a>,
    &Wanted { home, kind, name }: &Wanted<'a>,
) -> Option<String> {
    let has_unseen = inventory.has_unseen(home);
    let twins = TWINS
        .iter()
        .filter(|pair| pair.contains(&kind))
        .flatten()
        .filter(|twin| **twin != kind);
    for twin in twins {
        let reach = if matches!(*twin, "Issuer" | "SecretStore") {
            (home.0, "")
        } else {
            home
        };
        // A Secret made by hand, or by a chart, often shares its name with a ConfigMap.
        let may_be_both = matches!(kind, "Secret" | "ConfigMap" | "Role" | "ClusterRole")
            && (has_unseen || inventory.is_used(home, twin, name));
        if !may_be_both && !inventory.suppliers(reach, twin, name).is_empty() {
            return Some(format!("there is a {twin} of that name: correct the kind"));
        }
    }
    let letters = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "");
    let projects = inventory.residents.iter().filter(|found| {
        kind == "AppProject" && found.cluster == home.0 && found.object.kind() == kind
    });
    let names: Vec<&str> = match kind {
        "AppProject" => projects.map(|found| found.object.name()).collect(),
        _ => inventory
            .names(home, kind)
            .iter()
            .copied()
            .take(MOST_COMPARED)
            .collect(),
    };
    if let Some(near) = nearest(
        name,
        names
            .into_iter()
            .filter(|other| letters(other) != letters(name)),
    ) {
        // A name that is in use may be that of a sibling, such as `db-ro` beside `db-rw`.
        let is_shared = is_cluster_wide(kind) || matches!(kind, "Gateway" | "AppProject");
        if is_shared || !inventory.is_used(home, kind, near) || !has_unseen && kind != "Secret" {
            return Some(format!("did you mean `{near}`?"));
        }
    }
    let elsewhere = inventory.namesakes(home.0, kind, name).first()?;
    let is_stranded = !inventory.is_used((home.0, elsewhere.namespace), kind, name);
    (kind == "Gateway" || !has_unseen && (kind != "Secret" || is_stranded))
        .then(|| format!("there is one in the namespace {}", elsewhere.namespace))
}

/// The generated object that had the name before kustomize added a hash.
fn hashed<'a>(model: &'a Model, &Wanted { home, kind, name }: &Wanted) -> Option<&'a Object> {
    let found = model.find(home.0, kind, home.1, name)?;
    let is_hashed = matches!(found.origin, Origin::Generated { .. })
        && found
            .name()
            .strip_prefix(name)
            .is_some_and(|hash| hash.len() == 11);
    (is_hashed && found.source.build.is_whole()).then_some(found.object)
}

struct Judge<'a, 'v> {
    model: &'a Model<'a>,
    inventory: Inventory<'a>,
    verdict: &'v mut Verdict,
    unsettled: usize,
}

impl<'a> Judge<'a, '_> {
    /// `None` for a reference that a remote chart makes by itself: the user cannot mend that.
    fn place(&self, holder: &Resident<'a>, node: &Node, is_in_git: bool) -> Option<Place> {
        if is_in_git {
            return Some(node.at.or(holder.object.place()));
        }
        Some(
            self.inventory
                .in_values((holder.cluster, holder.namespace), node.text())?
                .at,
        )
    }

    fn judge(&mut self, holder: &Resident<'a>, link: &Use<'a>, is_in_git: bool) -> Option<()> {
        let wanted = wanted(holder, link)?;
        let Wanted { home, kind, name } = wanted;
        let from = || format!("{} {}", holder.object.kind(), holder.object.name());
        match self.inventory.suppliers(home, kind, name)[..] {
            [] => {}
            [target] => {
                let (node, what, has, is_certain) = lacking(link, holder.object, target)?;
                let at = self
                    .place(holder, node, is_in_git)
                    .or_else(|| self.place(holder, link.name, is_in_git))?;
                let help = suggest(
                    node.text(),
                    has.iter().copied(),
                    &format!("it has {}", listing(&has)),
                );
                let message = format!(
                    "{} needs the {what} of {kind} {name}, which has none",
                    from()
                );
                // A chart may be rendered with values that are only guessed.
                let is_rendered = [holder.object, target]
                    .iter()
                    .any(|object| object.origin == Origin::Rendered);
                self.verdict
                    .report(at, message, help)
                    .severity(Severity::Error)
                    .warning_if(!is_certain || is_rendered || !is_in_git)
                    .related(target.place());
                return Some(());
            }
            _ => return None,
        }
        let at = self.place(holder, link.name, is_in_git)?;
        if let Some(generated) = hashed(self.model, &wanted) {
            let message = format!(
                "{} names {kind} {name}, which kustomize builds as {}",
                from(),
                generated.name()
            );
            let help = "set `disableNameSuffixHash: true` on the generator, or add this field to a `nameReference` configuration";
            self.verdict
                .report(at, message, help)
                .severity(Severity::Error)
                .warning_if(!is_in_git)
                .related(generated.place());
            return Some(());
        }
        // A manifest that nothing applies may be applied by hand.
        let is_by_hand = self
            .model
            .written(kind)
            .iter()
            .take(MOST_COMPARED * 10)
            .any(|object| object.name() == name && !self.model.is_reached(object.node.at.file));
        let is_from_a_template =
            kind == "PersistentVolumeClaim" && name.ends_with(|c: char| c.is_ascii_digit());
        if is_by_hand || is_from_a_template || self.inventory.may_be_made(home, name) {
            self.unsettled += 1;
            return None;
        }
        let cluster = self.model.cluster(home.0);
        let is_all_seen = !cluster.assumed
            && !cluster.partly_hidden
            && !self.inventory.has_unseen(home)
            && !is_a_platforms(home.1);
        let is_expected = KEPT_IN_GIT.contains(&kind) && link.link.is_needed;
        let absent =
            || (is_all_seen && is_expected).then(|| "add it, or correct the name".to_owned());
        let Some(help) = something_close(&self.inventory, &wanted).or_else(absent) else {
            self.unsettled += usize::from(link.link.is_needed);
            return None;
        };
        let id = if home.1.is_empty() {
            format!("{kind} {name}")
        } else {
            format!("{kind} {}/{name}", home.1)
        };
        let message = format!(
            "{} names {id}, which nothing in the repository creates",
            from()
        );
        self.verdict.report(at, message, help).caused_by(id, from());
        Some(())
    }
}

/// Whether Kubernetes or a platform fills the namespace.
fn is_a_platforms(namespace: &str) -> bool {
    namespace != "default" && crate::kube::scope::is_built_in_namespace(namespace)
}

fn check(&Context { model, online, .. }: &Context, verdict: &mut Verdict) {
    let inventory = Inventory::new(model, online);
    let holders = inventory.residents.clone();
    // Those in git come first, in the model's order.
    let mut sources = model.applied().map(|applied| applied.source);
    let mut judge = Judge {
        model,
        inventory,
        verdict,
        unsettled: 0,
    };
    for holder in &holders {
        let source = sources.next();
        if source.is_none_or(|source| !source.rewritten) {
            for link in uses(holder.object) {
                judge.judge(holder, &link, source.is_some());
            }
        }
    }
    if judge.unsettled > 0 {
        let what = format!(
            "{} to objects that git does not show",
            count(judge.unsettled, "reference")
        );
        verdict.skip(what, "a chart, an operator or a person may create them");
    }
}
