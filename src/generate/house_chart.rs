//! Where the neighbours run their images through one chart, such as app-template, a new image goes that way too.

use foldhash::HashSet;

use super::examples::words::replaced as with_word;
use super::nodes::{fields, text};
use super::privileges::without_privileges;
use crate::failure::{Failure, Result};
use crate::learn::{self, Holes, most_common};
use crate::model::layers::merged;
use crate::model::parts::claim;
use crate::model::request::{Intent, NewPin, Package, Request, WorkloadSource};
use crate::model::{ClusterName, Image, Model, Version, Workload};
use crate::yaml::{Node, Step, replaced};

/// These are one application's own, however many happen to share them. The route and the claim come from the request.
const OWN_KEYS: [&str; 18] = [
    "args",
    "command",
    "configMaps",
    "env",
    "envFrom",
    "httpRoute",
    "ingress",
    "initContainers",
    "livenessProbe",
    "persistence",
    "probes",
    "readinessProbe",
    "route",
    "secrets",
    "serviceMonitor",
    "startupProbe",
    "strategy",
    "volumes",
];

/// A neighbour that gives a chart an image of its own choice.
struct User {
    source: WorkloadSource,
    chart: String,
    repository: String,
    /// Its values, with our name.
    values: Node,
}

/// The way to the first key of that name whose value passes the test, the shallowest first.
fn way_to(node: &Node, key: &str, test: &impl Fn(&Node) -> bool) -> Option<Vec<Step>> {
    if node.get(key).is_some_and(test) {
        return Some(Step::keys(&[key]));
    }
    let keys = node
        .entries()
        .iter()
        .filter(|(own, _)| own.text() != "initContainers");
    let keys = keys.map(|(own, value)| (Step::Key(own.text().into()), value));
    let inner = keys.chain(
        node.items()
            .iter()
            .enumerate()
            .map(|(index, item)| (Step::Index(index), item)),
    );
    inner
        .filter_map(|(step, value)| Some([vec![step], way_to(value, key, test)?].concat()))
        .min_by_key(Vec::len)
}

fn way_to_image(values: &Node) -> Option<Vec<Step>> {
    way_to(values, "image", &|own| {
        own["repository"].str().is_some() || own.text().contains('/')
    })
}

fn user(model: &Model, workload: &Workload, name: &str) -> Option<User> {
    let chart = model
        .charts(workload)
        .into_iter()
        .min_by_key(|own| own.release.is_none())?;
    let given = merged(
        chart
            .values
            .layers
            .iter()
            .filter(|own| !own.is_defaults() || chart.prefix().is_some())
            .map(|own| &own.unexpanded),
    );
    let given = chart.prefix().map_or(&given, |key| &given[key]);
    let image = given.follow(&way_to_image(given)?)?;
    let source = match chart
        .release
        .and_then(|own| Some((own.chart.clone()?, Version::exact(own.pin().text())?)))
    {
        Some((chart, version)) => WorkloadSource::Package(Package {
            chart,
            pin: NewPin::Exact(version),
            is_bundle: false,
            plain_http: false,
        }),
        None => WorkloadSource::LocalChart(
            model[workload.owner]
                .sources
                .iter()
                .find_map(|own| own.chart_folder(model.snapshot))?,
        ),
    };
    let ours = |scalar: &Node| match with_word(scalar.text(), model.common_name(workload), name) {
        own if own == scalar.text() => scalar.relocated(crate::yaml::Place::NOWHERE),
        own => Node::string(own),
    };
    Some(User {
        chart: match &source {
            WorkloadSource::Package(package) => package.chart.url(),
            other => other.label(),
        },
        repository: Image::from_manifest(image["repository"].str().unwrap_or(image.text()))
            .repository,
        values: without_privileges(&learn::without_secrets(given)).map_scalars(&mut { ours }),
        source,
    })
}

/// The users of the chart that runs more different images than plain pods do. The one of `--like` decides alone.
fn users(model: &Model, cluster: &ClusterName, like: Option<&Workload>, name: &str) -> Vec<User> {
    let there = model
        .workloads
        .iter()
        .filter(|own| model.cluster_of(own) == cluster && !model.is_named(own, name));
    let has_pods = |own: &&Workload| {
        model.charts(own).is_empty()
            && (own.object.is_some() || model[own.owner].objects().any(|own| own.serves()))
    };
    let plain = there.clone().filter(has_pods).count();
    let mut all = Vec::from_iter(there.filter_map(|own| user(model, own, name)));
    let mut seen = HashSet::default();
    all.retain(|own| seen.insert((own.chart.clone(), own.repository.clone())));
    let chart = match like {
        Some(like) => user(model, like, name).map(|own| own.chart),
        None => most_common(all.iter().map(|own| own.chart.clone())),
    };
    all.retain(|own| Some(&own.chart) == chart.as_ref());
    if all.len() < 2 || like.is_none() && all.len() <= plain {
        all.clear();
    }
    all
}

fn without_own_keys(node: &Node, also: &[&str]) -> Node {
    if !node.is_map() {
        return node.clone();
    }
    let kept = node
        .entries()
        .iter()
        .filter(|(key, _)| !OWN_KEYS.contains(&key.text()) && !also.contains(&key.text()));
    Node::map(kept.map(|(key, value)| (key.text(), without_own_keys(value, also))))
}

fn unknown(what: &str) -> Failure {
    Failure::refused(
        format!("no neighbour shows where the values of their chart take {what}"),
        "leave it out and give it later with `scaffold set`, or write a Deployment with --plain",
    )
}

/// The first user's field that most have in the same place, and the way there.
fn usual_field(
    users: &[User],
    way: impl Fn(&Node) -> Option<Vec<Step>>,
) -> Option<(Vec<Step>, &Node)> {
    let steps = most_common(users.iter().filter_map(|own| way(&own.values)))?;
    Some((
        steps.clone(),
        users.iter().find_map(|own| own.values.follow(&steps))?,
    ))
}

/// The charts on bjw-s' library take a claim, variables and a Secret in known places, even if no neighbour gives them one.
fn is_app_template(values: &Node) -> bool {
    values.get("controllers").is_some()
}

fn with_claim(values: &Node, users: &[User], request: &Request) -> Result<Node> {
    let is_named = |own: &Node| own.str().is_some();
    let shown = usual_field(users, |own| way_to(own, "existingClaim", &is_named));
    let known =
        is_app_template(values).then(|| Step::keys(&["persistence", "data", "existingClaim"]));
    let steps = shown
        .map(|own| own.0)
        .or(known)
        .ok_or_else(|| unknown("a PVC"))?;
    let (above, path) = (
        &steps[..steps.len() - 1],
        request.container.mount.as_deref().unwrap_or("/data"),
    );
    let theirs = Vec::from_iter(users.iter().filter_map(|own| own.values.follow(above)));
    let has = |key: &str| theirs.iter().any(|own| own.get(key).is_some());
    let takes_a_list = has("globalMounts") || has("advancedMounts") || is_app_template(values);
    let volume = fields([
        ("enabled", has("enabled").then(|| Node::literal(true))),
        ("existingClaim", text(request.claim_name())),
        (
            "globalMounts",
            takes_a_list.then(|| Node::list([fields([("path", text(path))])])),
        ),
        ("mountPath", text(path).filter(|_| !takes_a_list)),
    ]);
    Ok(replaced(values, above, volume))
}

fn values(users: &[User], image: &Image, request: &Request) -> Result<Node> {
    let (at, theirs) = usual_field(users, way_to_image).ok_or_else(|| unknown("an image"))?;
    let dropped: &[&str] = if request.container.port.is_none() {
        &["service"]
    } else {
        &[]
    };
    let alike = users.iter().filter(|own| own.values.follow(&at).is_some());
    let alike = Vec::from_iter(alike.map(|own| without_own_keys(&own.values, dropped)));
    let none = Holes::default();
    let mut values = learn::consensus(&Vec::from_iter(alike.iter().map(|own| (own, &none))), &none);
    let whole = image.to_string();
    let tag = whole.get(image.repository.len() + 1..).unwrap_or_default();
    let ours = match image
        .repository
        .split_once('/')
        .filter(|_| theirs.get("registry").is_some())
    {
        _ if theirs.is_scalar() => Node::string(&whole),
        Some((registry, rest)) => fields([
            ("registry", text(registry)),
            ("repository", text(rest)),
            ("tag", text(tag)),
        ]),
        None => fields([("repository", text(&image.repository)), ("tag", text(tag))]),
    };
    values = replaced(&values, &at, ours);
    let beside = |key: &str| [&at[..at.len() - 1], &Step::keys(&[key])].concat();
    let known = is_app_template(&values).then(Node::empty_map);
    let shown = |key: &str, what: &str| {
        let theirs = users.iter().find_map(|own| own.values.follow(&beside(key)));
        theirs.or(known.as_ref()).ok_or_else(|| unknown(what))
    };
    if let Some(port) = request.container.port {
        let in_service = |own: &Node| {
            Some(
                [
                    Step::keys(&["service"]),
                    way_to(&own["service"], "port", &|own| own.str().is_some())?,
                ]
                .concat(),
            )
        };
        let anywhere = |own: &Node| {
            ["containerPort", "port"]
                .iter()
                .find_map(|key| way_to(own, key, &|own| own.str().is_some()))
        };
        let (steps, _) = usual_field(users, in_service)
            .or_else(|| usual_field(users, anywhere))
            .ok_or_else(|| unknown("a port"))?;
        values = replaced(&values, &steps, Node::literal(port));
    }
    if !request.container.env.is_empty() {
        let theirs = shown("env", "variables")?;
        let pairs = request.container.env.iter();
        let env = match theirs.is_list() {
            true => Node::list(
                pairs.map(|(name, value)| fields([("name", text(name)), ("value", text(value))])),
            ),
            false => Node::map(pairs.map(|(name, value)| (name, Node::string(value)))),
        };
        values = replaced(&values, &beside("env"), env);
    }
    if let Some(secret) = &request.secret {
        shown("envFrom", "a Secret")?;
        values = replaced(
            &values,
            &beside("envFrom"),
            Node::list([Node::map([(
                "secretRef",
                fields([("name", text(&secret.name))]),
            )])]),
        );
    }
    if request.asks_for(&claim::PART) {
        values = with_claim(&values, users, request)?;
    }
    Ok(values)
}

pub fn is_in_use(
    model: &Model,
    cluster: &ClusterName,
    like: Option<&Workload>,
    name: &str,
) -> bool {
    !users(model, cluster, like, name).is_empty()
}

/// Turns a request for an image into one for the neighbours' chart, if they have one. Returns its name.
pub fn adopt(
    model: &Model,
    cluster: &ClusterName,
    like: Option<&Workload>,
    request: &mut Request,
) -> Result<Option<String>> {
    let Some(WorkloadSource::Image(image)) = request.source() else {
        return Ok(None);
    };
    let users = users(model, cluster, like, &request.name);
    let version = most_common(users.iter().map(|own| own.source.label()));
    let Some(usual) = users.iter().find(|own| Some(own.source.label()) == version) else {
        return Ok(None);
    };
    let values = values(&users, image, request)?;
    request.values.lay_over(values);
    request.intent = Intent::New(usual.source.clone());
    // The chart makes the Service.
    request.service = None;
    Ok(version)
}

/// Points the values at a claim that has another name than was planned.
pub fn rename_claim(request: &mut Request, old: &str) {
    let new = request.claim_name();
    let renamed = |scalar: &Node| {
        if scalar.text() == old && !scalar.at.file.is_given() {
            Node::string(&new)
        } else {
            scalar.clone()
        }
    };
    if new != old && request.values.tree().any_scalar(|own| own == old) {
        request
            .values
            .respell(|values| values.map_scalars(&mut { renamed }));
    }
}
