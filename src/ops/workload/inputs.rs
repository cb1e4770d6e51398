//! From flags, files, defaults, neighbours and prompts to one typed request.

use std::io::Read;
use std::path::Path;

use super::interview;
use super::placement::{self, Place};
use crate::engine::{ENGINES, engine};
use crate::failure::{Failure, Result};
use crate::kube::names::{Name, ObjectName, SecretKey};
use crate::kube::scope::TUNNEL_GROUP;
use crate::learn::{most, most_common};
use crate::model::answers::Answers;
use crate::model::request::{Package, Pin, Request, ValueSource};
use crate::model::{Chart, ChartRepo, Model, Workload, set_value};
use crate::ops::session::Session;
use crate::ops::versions;
use crate::ops::workspace::Workspace;
use crate::system::registry::Remote;
use crate::template::Template;
use crate::yaml::{self, Encoding, FileId, Node};

pub struct Inputs {
    pub name: Name,
    /// From flags and the answers file, and later from prompts.
    pub given: Answers,
    pub secret_name: Option<ObjectName>,
    /// `scaffold secret` is asking, so no defaults add other parts.
    pub is_secret_only: bool,
}

pub struct Resolved<'m> {
    pub place: Place<'m>,
    pub template: Template,
    /// With every default filled in.
    pub answers: Answers,
    pub vars: Node,
    pub request: Request,
    pub inferences: Vec<String>,
}

impl Inputs {
    /// In CI, a value that was typed has to come from the environment.
    pub fn record_typed_secrets(&mut self, keys: &[(SecretKey, ValueSource)]) {
        let named = self.given.all("secret").to_vec();
        self.given.remove("secret");
        for (key, source) in keys {
            match source {
                ValueSource::Typed => self.given.push("secret-env", key),
                ValueSource::Prompt if named.iter().any(|name| name == &**key) => {
                    self.given.push("secret", key)
                }
                _ => {}
            }
        }
    }
}

fn parse_yaml(text: &str, origin: &str) -> Result<Node> {
    let located = |at: yaml::Place, message: &str, help| {
        Failure::unusable(format!("{origin}:{}: {message}", yaml::line_and_column(text, at.start).0), help)
    };
    match &yaml::parse(text, FileId::NONE)
        .into_result()
        .map_err(|error| located(error.at, &error.message, error.help))?[..]
    {
        [] => Ok(Node::NULL),
        [only] if only.is_map() => Ok(only.clone()),
        [.., last] => Err(located(
            last.at,
            "this is not one map of keys and values",
            "write `key: value` lines, in one document",
        )),
    }
}

fn read_text(path: &str) -> Result<String> {
    let mut bytes = Vec::new();
    let read = match path {
        "-" => std::io::stdin().take(crate::limits::FILE_BYTES).read_to_end(&mut bytes).map(|_| bytes),
        _ => crate::repo::read_limited(Path::new(path), crate::limits::FILE_BYTES),
    };
    let bytes = read.map_err(|error| Failure::io(format_args!("read {path}"), &error))?;
    Ok(Encoding::decode(bytes)
        .map_err(|why| Failure::unusable(why, "it must be YAML or JSON").within(path))?
        .0)
}

pub fn read_answers_file(path: &str) -> Result<Answers> {
    let text = read_text(path)?;
    let mut answers = Answers::from_node(&parse_yaml(&text, path)?, |node| {
        format!("{path}:{}: ", yaml::line_and_column(&text, node.at.start).0)
    })?;
    let files = answers.all("values").to_vec();
    answers.remove("values");
    for file in files {
        let beside = Path::new(path).with_file_name(&file);
        answers.push("values", if beside.is_file() { beside.display().to_string() } else { file });
    }
    Ok(answers)
}

pub fn missing_flags(flags: &[String]) -> Failure {
    Failure::unusable(
        format!("missing {}", flags.join(", ")),
        "give them as flags or in --answers FILE, or run in a terminal to be asked",
    )
}

/// A default's file is sought where the default is written, and nowhere else.
fn helm_values(
    workspace: &Workspace,
    template: &Template,
    given: &Answers,
    answers: &Answers,
) -> Result<Node> {
    let mut values = Node::NULL;
    for path in answers.all("values") {
        let in_repository = || Some(workspace.snapshot.file_at(&crate::repo::RepoPath::parse(path)?)?.text());
        let by_default =
            if template.defaults().has("values") { template.file(path) } else { in_repository() };
        let missing = || {
            Failure::unusable(
                format!("the default values file {path} does not exist"),
                "a template's is relative to its folder, and the config's to the repository",
            )
        };
        let text =
            if given.has("values") { read_text(path)? } else { by_default.ok_or_else(missing)?.to_owned() };
        let layer = parse_yaml(&text, path)?;
        if layer.is_map() {
            values.merge(&layer);
        }
    }
    answers.pairs("set")?.into_iter().try_for_each(|(path, value)| set_value(&mut values, path, value))?;
    Ok(values)
}

/// What the neighbours supply when nothing else does.
fn from_neighbours(model: &Model, place: &Place, name: &str) -> Answers {
    let mut learned = Answers::default();
    let peers = model
        .workloads
        .iter()
        .filter(|workload| workload.root == place.root.reconciler.id && workload.name != name);
    let peers: Vec<&Workload> = place.like.map_or_else(|| peers.collect(), |like| vec![like]);
    let repos: Vec<&ChartRepo> =
        peers.iter().filter_map(|peer| Some(&model.first_release(peer)?.chart.as_ref()?.repo)).collect();
    if let Some(usual) = most_common(&repos)
        .filter(|usual| most(repos.iter().map(|repo| repo == *usual)) == Some(true) && usual.is_well_formed())
    {
        learned.set("chart-repo", usual.as_str());
    }
    let bindings = model.applied().filter(|applied| {
        applied.is(TUNNEL_GROUP, "TunnelBinding") && applied.owner.home == place.root.reconciler.cluster
    });
    let used: Vec<_> =
        bindings.map(|binding| (binding.owner.id, &binding.object.node["tunnelRef"])).collect();
    let of_model = used.iter().find(|(owner, _)| place.like.is_some_and(|like| like.owner == *owner));
    let spelled = |(_, tunnel): &(_, &Node)| format!("{}/{}", tunnel["kind"].text(), tunnel["name"].text());
    let only_declared =
        if let [only] = model.written("ClusterTunnel") { Some(only.name().to_owned()) } else { None };
    if let Some(tunnel) =
        of_model.map(spelled).or_else(|| most_common(used.iter().map(spelled))).or(only_declared)
    {
        learned.set("tunnel-ref", tunnel);
    }
    learned
}

/// Flags that would otherwise be ignored in silence.
fn refuse_idle_flags(model: &Model, given: &Answers, answers: &Answers, place: &Place) -> Result<()> {
    let kind = place.root.reconciler.engine;
    if let Some(flag) = ENGINES
        .iter()
        .filter(|other| other.kind() != kind)
        .flat_map(|other| other.own_flags())
        .find(|flag| given.has(flag))
    {
        let help = format!(
            "this root is for {}, which takes --{}",
            kind.as_str(),
            engine(kind).own_flags().join(", --")
        );
        return Err(Failure::unusable(format!("--{flag} means nothing to this engine"), help));
    }
    let needs = [
        ("storage-class", "pvc"),
        ("selector", "service"),
        ("tunnel-service", "tunnel"),
        ("tunnel-ref", "tunnel"),
        ("age", "init"),
        ("values", "chart"),
        ("set", "chart"),
    ];
    if let Some((flag, needed)) = needs.iter().find(|(flag, needed)| {
        given.has(flag) && !answers.has(needed) && (*needed != "chart" || answers.has("bundle"))
    }) {
        return Err(Failure::unusable(
            format!("--{flag} needs --{needed}"),
            format!("add --{needed}, or leave out --{flag}"),
        ));
    }
    let Some(existing) = place.existing.filter(|_| answers.is_on("amend")) else { return Ok(()) };
    // The command that added the workload may be repeated with --amend and one more part.
    let release = model.first_release(existing);
    let is_other_version = given.one("version").is_some_and(|version| {
        release.is_none_or(|release| release.pin().text().replace('_', "+") != version)
    });
    let is_other_chart = given
        .one("chart")
        .is_some_and(|chart| release.is_none_or(|release| !chart.ends_with(&release.chart_name)));
    if is_other_version || is_other_chart {
        let help =
            format!("leave out --chart and --version; `scaffold bump {}` changes the version", existing.name);
        return Err(Failure::refused(
            format!("--amend only adds, and {} has another chart or version", existing.name),
            help,
        ));
    }
    let is_other_namespace =
        given.one("namespace").is_some_and(|namespace| Some(namespace) != existing.namespace.as_deref());
    match ["unpublished", "wave", "project", "wait", "no-wait", "bundle"]
        .into_iter()
        .find(|flag| given.has(flag))
        .or(is_other_namespace.then_some("namespace"))
    {
        Some(flag) => Err(Failure::refused(
            format!("--amend only adds, and --{flag} would change {}", existing.name),
            format!("edit {} yourself", existing.path),
        )),
        None => Ok(()),
    }
}

pub fn chart_of(answers: &Answers) -> Result<Option<Chart>> {
    let repo = answers.one("chart-repo").map(ChartRepo::parse).transpose()?;
    let chart = answers
        .one("bundle")
        .or(answers.one("chart"))
        .map(|reference| Chart::parse(reference, repo.as_ref()))
        .transpose()?;
    if answers.has("bundle") && chart.as_ref().is_some_and(|chart| !chart.repo.is_oci()) {
        return Err(Failure::unusable(
            "a bundle lives in an OCI registry",
            "give --bundle oci://HOST/PATH/NAME",
        ));
    }
    Ok(chart)
}

fn package(session: &Session, answers: &Answers) -> Result<Option<Package>> {
    let Some(chart) = chart_of(answers)? else { return Ok(None) };
    let plain_http = session.inspector.plain_http;
    let version = answers.one("version").filter(|_| !answers.is_on("unpublished"));
    let pin = version
        .map(|wanted| versions::resolve(session, Remote { chart: &chart, plain_http }, wanted))
        .transpose()?
        .map_or(Pin::Unpublished, Pin::Exact);
    Ok(Some(Package { chart, pin, is_bundle: answers.has("bundle"), plain_http }))
}

fn lacking(answers: &Answers) -> Vec<String> {
    let is_new = !answers.is_on("amend");
    let wants = [
        ("--chart", is_new && !answers.has("chart") && !answers.has("bundle")),
        (
            "--chart-repo",
            is_new
                && answers.one("chart").is_some_and(|chart| !Chart::is_qualified(chart))
                && !answers.has("chart-repo"),
        ),
        ("--version (or --unpublished)", is_new && !answers.has("version") && !answers.has("unpublished")),
        ("--tunnel-ref", answers.has("tunnel") && !answers.has("tunnel-ref")),
    ];
    wants.into_iter().filter(|(_, is_missing)| *is_missing).map(|(flag, _)| flag.to_owned()).collect()
}

pub fn resolve<'m>(
    session: &Session,
    workspace: &Workspace,
    model: &'m Model,
    inputs: &mut Inputs,
    amended: Option<&'m Workload>,
) -> Result<Resolved<'m>> {
    let (config, given) = (&workspace.config, &mut inputs.given);
    let is_amend = given.is_on("amend");
    let configured = config.template.as_deref().or(config.defaults.one("template"));
    if !given.has("template") && !is_amend && !given.has("chart") && configured.is_none() {
        interview::pick_template(session, given)?;
    }
    // Amending applies a team's template only when it is named: the workload may never have come from it.
    let reference = given.one("template").or(configured.filter(|_| !is_amend)).map(str::to_owned);
    let mut template = session.template(reference.as_deref(), crate::model::EngineKind::Argo)?;
    let mut defaults = template.defaults();
    defaults.fill_from(&config.defaults);
    if is_amend {
        [
            "pvc",
            "service",
            "tunnel",
            "secret",
            "secret-random",
            "own-namespace",
            "values",
            "set",
            "depends-on",
            "wait-for-crd",
            "namespace",
        ]
        .iter()
        .for_each(|part| defaults.remove(part));
        ["namespace-label", "namespace-annotation"]
            .iter()
            .filter(|_| !given.has("own-namespace"))
            .for_each(|part| defaults.remove(part));
    }
    let layered = |given: &Answers, defaults: &Answers| {
        let mut answers = given.clone();
        answers.fill_from(defaults);
        answers
    };
    let place = placement::choose(session, model, &inputs.name, &layered(given, &defaults), given, amended)?;
    let kind = place.root.reconciler.engine;
    if kind != crate::model::EngineKind::Argo {
        template = session.template(reference.as_deref(), kind)?;
    }
    ENGINES
        .iter()
        .filter(|other| other.kind() != kind)
        .flat_map(|other| other.own_flags())
        .for_each(|flag| defaults.remove(flag));
    let mut learned = from_neighbours(model, &place, &inputs.name);
    let mut inferences = vec![format!("root: {} (from the repository)", place.root)];
    let is_unset = |key: &&str| !given.has(key) && !defaults.has(key);
    inferences.extend(
        ["chart-repo", "tunnel-ref"]
            .into_iter()
            .filter(is_unset)
            .filter_map(|key| Some(format!("{key}: {} (from the neighbours)", learned.one(key)?))),
    );
    place
        .existing
        .filter(|_| is_amend)
        .and_then(|existing| existing.namespace.as_ref())
        .into_iter()
        .for_each(|namespace| learned.set("namespace", namespace));
    defaults.fill_from(&learned);

    if let Some(prompter) = session.prompter.filter(|_| !inputs.is_secret_only) {
        interview::Interview {
            session,
            prompter,
            model,
            place: &place,
            name: &inputs.name,
            defaults: &defaults,
        }
        .run(given)?;
    }
    let mut answers = layered(given, &defaults);
    let mut missing = lacking(&answers);
    let mut request = Request::parse(&inputs.name, &answers)?;
    if missing.is_empty() {
        refuse_idle_flags(model, given, &answers, &place)?;
        request.package = if is_amend { None } else { package(session, &answers)? };
    }
    let vars = interview::template_answers(session, &template, &request, &mut answers, given, &mut missing)?;
    if !missing.is_empty() {
        return Err(missing_flags(&missing));
    }
    if let Some(Pin::Exact(version)) =
        request.package.as_ref().map(|package| &package.pin).filter(|_| given.has("version"))
    {
        given.set("version", version);
    }
    if let (Some(secret), Some(name)) = (&mut request.secret, &inputs.secret_name) {
        secret.name = name.clone();
    }
    request.values = helm_values(workspace, &template, given, &answers)?;
    Ok(Resolved { place, template, answers, vars, request, inferences })
}
