//! From flags, files, defaults, neighbours and prompts to one typed request.

use super::files::helm_values;
use super::flags::{
    expand_repository_alias, lacking, lacking_for_parts, missing_flags, refuse_idle_flags,
    refuse_ignored_parts,
};
use super::interview;
use super::layout::Election;
use super::placement::{self, PlacementFacts, Target};
use super::template_questions::{Questionnaire, without_pending};
use crate::commands::session::Session;
use crate::commands::workspace::Workspace;
use crate::failure::{Failure, Result};
use crate::flag::Flag;
use crate::generate::dialect::foreign_flags;
use crate::generate::layout::Layout;
use crate::generate::{Blueprint, GitUrl, Neighbours, house_chart};
use crate::kube::Fault;
use crate::kube::names::{Name, ObjectName, SecretKey};
use crate::kube::scope::TUNNEL_GROUP;
use crate::learn::{Holes, is_nearly_all, majority, most_common};
use crate::model::answers::Answers;
use crate::model::parts::{PARTS, namespace};
use crate::model::request::{Intent, NewPin, Request, SOURCE_FLAGS, WorkloadSource};
use crate::model::{ChartRepo, Config, Model, Workload};
use crate::repo::RepoPath;
use crate::template::Template;
use crate::yaml::Node;

#[derive(Clone)]
pub struct Inputs {
    pub name: Name,
    /// The answers from flags and the answers file, and later from prompts.
    pub given: Answers,
    pub secret_name: Option<ObjectName>,
    /// The flag whose typed answer was refused, and is asked for again.
    pub refused: Option<Flag>,
    /// The questions whose answers come from the workload's record.
    pub recorded: Vec<String>,
    /// The `NAME=VALUE` of each question whose default a person took. It stays a default, which may move.
    pub accepted_defaults: Vec<String>,
    /// The keys of the Secret whose values were typed.
    pub typed_keys: Vec<SecretKey>,
    /// The text of each `--values` file that has been read, or that a record holds.
    pub values_files: std::collections::BTreeMap<String, String>,
}

pub struct Resolved<'m> {
    pub placement_facts: PlacementFacts<'m>,
    pub neighbours: Neighbours<'m>,
    /// The image of `--image`, whatever runs it.
    pub image: Option<crate::model::Image>,
    /// Where a new workload's files go.
    pub layout: Option<Layout<'m>>,
    /// The template's files, where they are the whole workload.
    pub own_files: Option<crate::plan::Plan>,
    pub template: Template,
    pub template_reference: Option<String>,
    /// The answers with every default filled in.
    pub answers: Answers,
    pub vars: Node,
    pub request: Request,
    pub inferences: Vec<String>,
}

impl<'m> Resolved<'m> {
    pub fn blueprint<'a>(
        &'a self,
        workspace: &'a Workspace,
        model: &'a Model<'a>,
        request: &'a Request,
    ) -> Blueprint<'a> {
        let given = self
            .answers
            .one(Flag::GitUrl)
            .or(workspace.config.git_url.as_deref());
        let remote = workspace.remote_url.as_deref().map(GitUrl::Remote);
        Blueprint {
            model,
            root: self.placement_facts.root,
            cluster: &self.placement_facts.cluster,
            layout: self.layout.as_ref(),
            request,
            template: &self.template,
            vars: &self.vars,
            neighbours: &self.neighbours,
            existing: self.placement_facts.existing,
            elsewhere: &self.placement_facts.elsewhere,
            git_url: given
                .map(GitUrl::Given)
                .or(remote)
                .unwrap_or(GitUrl::Unknown),
        }
    }
}

impl Inputs {
    pub fn new(name: Name, given: Answers) -> Self {
        Self {
            name,
            given,
            secret_name: None,
            refused: None,
            recorded: Vec::new(),
            accepted_defaults: Vec::new(),
            typed_keys: Vec::new(),
            values_files: Default::default(),
        }
    }

    /// The answers as CI would give them, where a Secret's value has to come from the environment.
    pub fn arguments(&self) -> Vec<String> {
        let mut given = self.stated();
        given.retain(Flag::Secret, |key| {
            self.typed_keys.iter().all(|own| **own != *key)
        });
        for key in std::collections::BTreeSet::from_iter(self.typed_keys.iter().map(|own| &**own)) {
            given.push(Flag::SecretEnv, key);
        }
        given.arguments()
    }

    /// The answers, without the defaults that a person only accepted.
    pub fn stated(&self) -> Answers {
        let mut given = self.given.clone();
        given.retain(Flag::Var, |own| {
            self.accepted_defaults.iter().all(|other| other != own)
        });
        given
    }
}

/// What the neighbours supply when nothing else does.
fn from_neighbours(
    model: &Model,
    placement_facts: &PlacementFacts,
    name: &str,
    chart: Option<&str>,
) -> Answers {
    let mut learned = Answers::default();
    let neighbours = model.workloads.iter().filter(|workload| {
        workload.root == placement_facts.root.reconciler.id && workload.name != name
    });
    let neighbours: Vec<&Workload> = placement_facts
        .like
        .map_or_else(|| neighbours.collect(), |like| vec![like]);
    // Whoever has that very chart knows best where it lives.
    let charts = model.releases.iter().flat_map(|release| &release.chart);
    let same_chart = charts.filter(|known| Some(known.name.as_str()) == chart);
    let mut repos: Vec<&ChartRepo> = same_chart.map(|known| &known.repo).collect();
    if repos.is_empty() || placement_facts.like.is_some() {
        repos = neighbours
            .iter()
            .filter_map(|neighbour| Some(&model.first_release(neighbour)?.chart.as_ref()?.repo))
            .collect();
    }
    if let Some(usual) = majority(&repos).filter(|usual| ChartRepo::parse(usual.as_str()).is_ok()) {
        learned.set(Flag::ChartRepo, usual.as_str());
    }
    let bindings = model.applied().filter(|applied| {
        applied.is(TUNNEL_GROUP, "TunnelBinding")
            && applied.owner.declared_on == placement_facts.root.reconciler.cluster
    });
    let used: Vec<_> = bindings
        .map(|binding| (binding.owner.id, &binding.object.node["tunnelRef"]))
        .collect();
    let of_chosen = used.iter().find(|(owner, _)| {
        placement_facts
            .like
            .is_some_and(|like| like.owner == *owner)
    });
    let spelled =
        |(_, tunnel): &(_, &Node)| format!("{}/{}", tunnel["kind"].text(), tunnel["name"].text());
    let only_declared = if let [only] = model.written("ClusterTunnel") {
        Some(only.name().to_owned())
    } else {
        None
    };
    if let Some(tunnel) = of_chosen
        .map(spelled)
        .or_else(|| most_common(used.iter().map(spelled)))
        .or(only_declared)
    {
        learned.set(Flag::TunnelRef, tunnel);
    }
    learned
}

/// The place and the template, before anything is asked about the workload itself.
pub struct Prepared<'m> {
    placement_facts: PlacementFacts<'m>,
    template: Template,
    reference: Option<String>,
    defaults: Answers,
    inferences: Vec<String>,
}

/// `--amend` adds only what is asked for.
fn drop_defaults_of_a_new_workload(defaults: &mut Answers, given: &Answers) {
    for key in [
        Flag::Folder,
        Flag::Values,
        Flag::Set,
        Flag::SetString,
        Flag::DependsOn,
        Flag::WaitForCrd,
        Flag::Namespace,
        Flag::Port,
        Flag::Env,
    ] {
        defaults.remove(key);
    }
    for key in SOURCE_FLAGS {
        defaults.remove(key);
    }
    // The Namespace that is asked for still gets the team's labels.
    let unasked = PARTS
        .iter()
        .filter(|part| part.kind != namespace::PART.kind || !given.has(part.flag()));
    for key in unasked.flat_map(|part| part.asked_by) {
        defaults.remove(key.flag);
    }
}

/// The namespace that a folder is named after, if nearly all the workloads in it are there.
fn namespace_of_folder(model: &Model, folder: &str) -> Option<String> {
    let folder = RepoPath::parse(folder)?;
    let inside = model
        .workloads
        .iter()
        .filter(|own| own.path.is_within(&folder));
    let namespaces = Vec::from_iter(inside.filter_map(|own| own.namespace.as_deref()));
    let there = namespaces
        .iter()
        .filter(|own| **own == folder.name())
        .count();
    (there > 0 && is_nearly_all(there, namespaces.len())).then(|| folder.name().to_owned())
}

/// The namespace that `--folder` stands for, where none is given.
fn namespace_by_folder(
    model: &Model,
    placement_facts: &PlacementFacts,
    known: &Answers,
) -> Option<String> {
    let folder = known
        .one(Flag::Folder)
        .filter(|_| !known.is_settled(Flag::Namespace))?;
    // A workload that exists, or is made again, stays in its namespace.
    namespace_of_folder(model, folder).filter(|namespace| match placement_facts.existing {
        Some(existing) => existing.namespace.as_ref() == Some(namespace),
        None => placement_facts.former_paths.is_empty(),
    })
}

/// Fills the defaults that are still open from the repository. Returns what `-v` says of them.
fn learn_defaults(
    model: &Model,
    placement_facts: &PlacementFacts,
    name: &str,
    given: &Answers,
    defaults: &mut Answers,
) -> Vec<String> {
    let mut learned = from_neighbours(model, placement_facts, name, given.one(Flag::Chart));
    let inferences = [Flag::ChartRepo, Flag::TunnelRef]
        .into_iter()
        .filter(|key| !given.has(*key) && !defaults.has(*key))
        .filter_map(|key| {
            Some(format!(
                "{key}: {} (from the neighbours)",
                learned.one(key)?
            ))
        })
        .collect();
    if given.is_on(Flag::Amend)
        && let Some(existing) = placement_facts.existing
        && let Some(namespace) = &existing.namespace
    {
        learned.set(Flag::Namespace, namespace);
    }
    defaults.fill_from(&learned);
    inferences
}

fn template_reference(
    session: &Session,
    config: &Config,
    given: &mut Answers,
) -> Result<Option<String>> {
    let is_amend = given.is_on(Flag::Amend);
    let configured = config
        .template
        .as_deref()
        .or(config.defaults.one(Flag::Template));
    if !given.has(Flag::Template)
        && !is_amend
        && given.source_flag().is_none()
        && configured.is_none()
    {
        interview::pick_template(session, given)?;
    }
    // Amending applies a team's template only when it is named: the workload may never have come from it.
    let fallback = if is_amend { None } else { configured };
    Ok(given.one(Flag::Template).or(fallback).map(str::to_owned))
}

pub fn prepare<'m>(
    session: &Session,
    workspace: &Workspace,
    model: &'m Model,
    inputs: &mut Inputs,
    target: Target<'m>,
) -> Result<Prepared<'m>> {
    let (config, given) = (&workspace.config, &mut inputs.given);
    let is_amend = given.is_on(Flag::Amend);
    let reference = template_reference(session, config, given)?;
    let mut template = session.template(reference.as_deref(), crate::model::EngineKind::Argo)?;
    let mut defaults = template.defaults();
    defaults.fill_from(&config.defaults);
    if is_amend {
        drop_defaults_of_a_new_workload(&mut defaults, given);
    }
    let mut missing = Vec::new();
    let mut questionnaire = Questionnaire {
        session,
        template: &template,
        name: &inputs.name,
        source: None,
        given,
        recorded: &inputs.recorded,
        accepted_defaults: &mut inputs.accepted_defaults,
        defaults: &mut defaults,
        missing: &mut missing,
    };
    // The root and the interview depend on these.
    let early = [
        Flag::Version,
        Flag::ChartRepo,
        Flag::Root,
        Flag::Like,
        Flag::Folder,
        Flag::Engine,
    ];
    questionnaire.settle_flags(&[&SOURCE_FLAGS[..], &early].concat())?;
    if !questionnaire.missing.is_empty() {
        questionnaire.missing.clear();
        questionnaire.finish()?;
        return Err(missing_flags(&missing));
    }
    defaults.split_version_from_chart()?;
    let placement_facts = placement::choose(
        session,
        model,
        &inputs.name,
        &given.over(&defaults),
        given,
        target,
    )?;
    let kind = placement_facts.root.reconciler.engine;
    if kind != crate::model::EngineKind::Argo {
        template = session.template(reference.as_deref(), kind)?;
    }
    for flag in foreign_flags(kind) {
        defaults.remove(flag);
    }
    if !is_amend {
        expand_repository_alias(given, defaults.has(Flag::ChartRepo))?;
    }
    if !is_amend
        && let Some(namespace) =
            namespace_by_folder(model, &placement_facts, &given.over(&defaults))
    {
        given.set(Flag::Namespace, namespace);
    }
    let inferences = learn_defaults(model, &placement_facts, &inputs.name, given, &mut defaults);
    Ok(Prepared {
        placement_facts,
        template,
        reference,
        defaults,
        inferences,
    })
}

/// Asks a person for what the flags leave open.
pub fn interview(
    session: &Session,
    model: &Model,
    prepared: &Prepared,
    inputs: &mut Inputs,
) -> Result<()> {
    let Some(prompter) = session.prompter else {
        return Ok(());
    };
    let interview = interview::Interview {
        session,
        prompter,
        model,
        placement_facts: &prepared.placement_facts,
        name: &inputs.name,
        defaults: &prepared.defaults,
        template: &prepared.template,
        refused: inputs.refused.take(),
    };
    interview.run(&mut inputs.given)
}

fn holes_of(model: &Model, placement_facts: &PlacementFacts, request: &Request) -> Holes {
    let chart = match request.source() {
        Some(WorkloadSource::Package(package)) => Some(&*package.chart.name),
        Some(WorkloadSource::LocalChart(folder)) => Some(folder.name()),
        Some(WorkloadSource::Git(git)) => Some(git.path.name()),
        Some(_) => None,
        None => placement_facts
            .existing
            .and_then(|own| Some(&*model.first_release(own)?.chart_name)),
    };
    Holes {
        name: request.name.to_string(),
        namespace: request.namespace.to_string(),
        chart: chart.unwrap_or_default().to_owned(),
    }
}

fn why_missing(model: &Model, placement_facts: &PlacementFacts, missing: &[String]) -> Failure {
    // A root that does not parse hides the neighbours that would have answered.
    let mut problems = placement_facts.root.source.build.problems.iter();
    if placement_facts.root.reconciler.children.is_empty()
        && let Some(problem) = problems.find(|problem| problem.fault == Fault::Syntax)
    {
        return Failure::refused(&problem.message, &problem.help)
            .within(model.snapshot.path_of(problem.at));
    }
    missing_flags(missing)
}

/// A default Service cannot know the image's port, and would lead nowhere with its own.
fn lead_default_service_to_port(given: &Answers, defaults: &mut Answers) {
    if let (Some(port), Some(service)) = (given.one(Flag::Port), defaults.one(Flag::Service)) {
        let outer = service.split(':').next().unwrap_or_default();
        defaults.set(Flag::Service, format!("{outer}:{port}"));
    }
}

/// The printed command names the version that `latest` came to.
fn record_resolved_version(request: &Request, given: &mut Answers) {
    match request.source() {
        Some(WorkloadSource::Package(package))
            if given.has(Flag::Version) && matches!(package.pin, NewPin::Exact(_)) =>
        {
            given.set(Flag::Version, package.pin.text());
        }
        Some(WorkloadSource::Image(image)) if given.has(Flag::Image) => {
            given.set(Flag::Image, image);
            given.remove(Flag::Version);
        }
        _ => {}
    }
}

fn neighbours_of<'m>(
    model: &'m Model,
    placement_facts: &PlacementFacts<'m>,
    layout: Option<&Layout<'m>>,
    request: &Request,
) -> Neighbours<'m> {
    let holes = holes_of(model, placement_facts, request);
    Neighbours::on(
        model,
        &placement_facts.cluster,
        &placement_facts.root,
        layout,
        placement_facts.like,
        holes,
    )
}

/// Runs an image through the neighbours' chart, unless its pods are settled otherwise. Returns what `-v` says of it.
fn use_house_chart(
    model: &Model,
    placement_facts: &PlacementFacts,
    template: &Template,
    answers: &Answers,
    has_own_files: bool,
    request: &mut Request,
) -> Result<Option<String>> {
    let has_own_pods =
        has_own_files || template.supplies_pods() || template.overrides("deployment.yaml");
    let has_no_chart = placement_facts
        .existing
        .is_some_and(|own| model.charts(own).is_empty());
    if answers.is_on(Flag::Plain) || has_own_pods || has_no_chart {
        return Ok(None);
    }
    let chart = house_chart::adopt(
        model,
        &placement_facts.cluster,
        placement_facts.like,
        request,
    )?;
    Ok(chart.map(|chart| {
        format!("source: {chart} (from the neighbours, which run their images through it)")
    }))
}

/// Asks the template's questions. Returns the request, the answers with their defaults, and the template's variables.
fn complete(
    session: &Session,
    workspace: &Workspace,
    model: &Model,
    prepared: &mut Prepared,
    inputs: &mut Inputs,
) -> Result<(Request, Answers, Node)> {
    let Prepared {
        placement_facts,
        template,
        defaults,
        ..
    } = prepared;
    let given = &mut inputs.given;
    let is_amend = given.is_on(Flag::Amend);
    let mut missing = lacking(&given.over(defaults), template);
    let known = without_pending(template, given, defaults);
    Request::parse(&inputs.name, &known)?;
    let mut source = None;
    if missing.is_empty() {
        refuse_idle_flags(
            model,
            given,
            &given.over(defaults),
            placement_facts,
            template,
        )?;
        source = (!is_amend)
            .then(|| super::source::of(session, model, &known, template))
            .transpose()?;
    }
    let vars = Questionnaire {
        session,
        template,
        name: &inputs.name,
        source: source.as_ref(),
        given,
        recorded: &inputs.recorded,
        accepted_defaults: &mut inputs.accepted_defaults,
        defaults,
        missing: &mut missing,
    }
    .finish()?;
    lead_default_service_to_port(given, defaults);
    let answers = given.over(defaults);
    missing.extend(lacking_for_parts(&answers));
    if !missing.is_empty() {
        return Err(why_missing(model, placement_facts, &missing));
    }
    let mut request = Request::parse(&inputs.name, &answers)?;
    request.intent = source.map_or(Intent::Amend, Intent::New);
    record_resolved_version(&request, given);
    // A recorded flag is no new wish, and must not stop an update.
    if !placement_facts.is_settled() {
        refuse_ignored_parts(given, template)?;
    }
    if let (Some(secret), Some(name)) = (&mut request.secret, &inputs.secret_name) {
        secret.name = name.clone();
    }
    request.values = helm_values(
        workspace,
        template,
        given,
        &answers,
        &request,
        &vars,
        &mut inputs.values_files,
    )?;
    if !is_amend {
        request
            .values
            .respell(|values| crate::change::with_long_numbers_as_text(values, &Node::NULL));
    }
    session.secret_collector.see_document(request.values.tree());
    Ok((request, answers, vars))
}

pub fn resolve<'m>(
    session: &Session,
    workspace: &Workspace,
    model: &'m Model,
    mut prepared: Prepared<'m>,
    inputs: &mut Inputs,
) -> Result<Resolved<'m>> {
    let (mut request, answers, vars) = complete(session, workspace, model, &mut prepared, inputs)?;
    let Prepared {
        mut placement_facts,
        template,
        reference,
        mut inferences,
        ..
    } = prepared;
    let given = &mut inputs.given;
    let image = match request.source() {
        Some(WorkloadSource::Image(image)) => Some(image.clone()),
        _ => None,
    };
    let own_files = match request.is_new() {
        true => super::own_layout::plan(
            workspace,
            model,
            &placement_facts,
            &template,
            &request,
            &vars,
        )?,
        false => None,
    };
    let has_own_files = own_files.is_some();
    inferences.extend(use_house_chart(
        model,
        &placement_facts,
        &template,
        &answers,
        has_own_files,
        &mut request,
    )?);
    let election = Election {
        session,
        model,
        placement_facts: &placement_facts,
        request: &request,
        answers: &answers,
    };
    let layout = (request.is_new() && own_files.is_none())
        .then(|| election.run(given))
        .transpose()
        .map_err(|failure| placement_facts.explain(failure))?;
    if let Some(layout) = &layout {
        placement_facts.root = layout.root().unwrap_or(placement_facts.root);
        let named = layout.voters.first().filter(|_| layout.is_named);
        placement_facts.like = named.and_then(|own| own.workloads.first().copied());
    }
    inferences.insert(
        0,
        format!("root: {} (from the repository)", placement_facts.root),
    );
    let neighbours = neighbours_of(model, &placement_facts, layout.as_ref(), &request);
    let mut resolved = Resolved {
        placement_facts,
        neighbours,
        image,
        layout,
        own_files,
        template,
        template_reference: reference,
        answers,
        vars,
        request,
        inferences,
    };
    if resolved.own_files.is_none() {
        super::ways::settle(session, workspace, model, &mut resolved, given)?;
    }
    Ok(resolved)
}
