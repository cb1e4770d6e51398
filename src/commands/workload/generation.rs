//! Generates the files for one cluster, fits them to what the workload runs, and encrypts its Secret.

use super::chart_parts::Fitted;
use super::inputs::{Inputs, Resolved};
use super::{fit, flags, recording, source};
use crate::change::{Addition, KeptFile};
use crate::commands::init;
use crate::commands::seal::{self, Sealing};
use crate::commands::session::Session;
use crate::commands::workspace::Workspace;
use crate::failure::{Failure, Result};
use crate::flag::Flag;
use crate::generate::{Generated, generate};
use crate::kube::{Gap, sops_config};
use crate::model::answers::{Answers, KEYS};
use crate::model::record::Record;
use crate::model::request::{NewPin, Request, ValueSource, WorkloadSource};
use crate::model::{Image, Model, Pinning, Release, Version, Workload};
use crate::plan::Plan;

pub struct Generation {
    pub plan: Plan,
    pub request: Request,
    pub title: String,
    /// What must be found afterwards, for a workload that is new.
    pub addition: Option<Addition>,
    /// The files of a base that another cluster has already.
    pub kept: Vec<KeptFile>,
    /// The record to keep, if a team's template makes the workload.
    pub record: Option<Record>,
    pub expected: Vec<&'static str>,
    pub verified: Option<String>,
    pub skipped: Option<Gap>,
    pub inferences: Vec<String>,
    pub run_hooks: bool,
    /// The claim that the chart has been pointed at.
    pub mounted: Option<String>,
}

/// Whether an amendment asks for more than values, which go where `set` puts them.
pub fn asks_for_files(given: &Answers) -> bool {
    const OF_VALUES: [Flag; 10] = [
        Flag::Amend,
        Flag::Set,
        Flag::SetString,
        Flag::Values,
        Flag::Chart,
        Flag::ChartRepo,
        Flag::Version,
        Flag::Root,
        Flag::Cluster,
        Flag::RunHooks,
    ];
    KEYS.iter()
        .any(|key| given.has(key.flag) && !OF_VALUES.contains(&key.flag))
}

/// The start of a new repository, if `--init` asks for one.
pub fn skeleton(
    session: &Session,
    workspace: &Workspace,
    before: &Model,
    inputs: &mut Inputs,
) -> Result<Plan> {
    if !inputs.given.is_on(Flag::Init) {
        return Ok(Plan::default());
    }
    if session.prompter.is_none()
        && before.reconcilers.is_empty()
        && init::git_url(workspace, &inputs.given).is_none()
    {
        let mut missing = Vec::new();
        missing.extend(
            inputs
                .given
                .source_flag()
                .is_none()
                .then(|| "--chart".to_owned()),
        );
        missing.extend(flags::lacks_version(&inputs.given).then(|| "--version".to_owned()));
        missing.push("--git-url".to_owned());
        return Err(flags::missing_flags(&missing));
    }
    init::plan(session, workspace, before, &mut inputs.given)
}

/// One run of the generator, and the request as it has been fitted.
struct Run<'a> {
    session: &'a Session<'a>,
    workspace: &'a Workspace,
    model: &'a Model<'a>,
    resolved: &'a Resolved<'a>,
    request: Request,
    fitted: Fitted,
    published: Option<Result<String, Gap>>,
}

/// Says what a reader of the flags would not expect of the source.
fn note_source(resolved: &Resolved, request: &Request, plan: &mut Plan) {
    if resolved.image.is_some()
        && !plan.changes.is_empty()
        && let Some(source) = request.source().filter(|own| !own.is_plain())
    {
        plan.notes.push(format!(
            "the image runs through {}, as the neighbours' do; --plain writes a Deployment",
            source.label()
        ));
        let has = |key: &str| crate::generate::layout::reach::find(request.values.tree(), &[key]);
        if has("runAsNonRoot").is_some_and(|own| own.is_true()) && has("runAsUser").is_none() {
            plan.todo.push("its pods may not run as root, as the neighbours' may not: if the image would, give it a `runAsUser`".into());
        }
    }
    if let Some(WorkloadSource::Git(git)) = request.source()
        && git.is_branch()
    {
        plan.notes.push(format!("it follows {}, as its neighbours follow a branch: each push there is deployed with no review here", git.revision));
    }
}

/// The rules whose findings the request itself asks for, or that a step of the plan will mend.
fn expected_findings(request: &Request, awaits_permission: bool) -> Vec<&'static str> {
    let expected = [
        ("project-denied", awaits_permission),
        (
            "placeholder",
            request
                .package()
                .is_some_and(|own| matches!(own.pin, NewPin::Unpublished)),
        ),
        (
            "secret-pending",
            request
                .secret
                .as_ref()
                .is_some_and(|own| !own.pending().is_empty()),
        ),
    ];
    expected
        .into_iter()
        .filter_map(|(rule, applies)| applies.then_some(rule))
        .collect()
}

impl<'a> Run<'a> {
    fn new(
        session: &'a Session,
        workspace: &'a Workspace,
        model: &'a Model,
        resolved: &'a Resolved,
    ) -> Result<Self> {
        let published = resolved
            .image
            .as_ref()
            .map(|image| source::verify(session, image))
            .transpose()?;
        Ok(Self {
            session,
            workspace,
            model,
            resolved,
            request: resolved.request.clone(),
            fitted: Fitted::default(),
            published,
        })
    }

    fn generate(&self) -> Result<Generated> {
        let blueprint = self
            .resolved
            .blueprint(self.workspace, self.model, &self.request);
        generate(&blueprint).map_err(|failure| match self.request.is_new() {
            true => self.resolved.placement_facts.explain(failure),
            false => failure,
        })
    }

    /// Generates once to see the workload's pods and Services, and again with what they show.
    fn fit(&mut self, given: &mut Answers) -> Result<Generated> {
        let existing = self.resolved.placement_facts.existing;
        if let Some(plan) = self.resolved.own_files.clone() {
            return Ok(Generated {
                plan,
                ..Generated::default()
            });
        }
        if !self.request.is_new() && !asks_for_files(given) {
            return Ok(Generated::default());
        }
        // The files of a workload that exists are fitted already, so the unfitted plan may clash with them.
        let unfitted = match self.generate() {
            Err(failure) if existing.is_none() => return Err(failure),
            unfitted => unfitted,
        };
        let (nothing, key) = (Plan::default(), existing.map(|own| self.model.key_of(own)));
        let first = unfitted
            .as_ref()
            .map_or(&nothing, |generated| &generated.plan);
        match fit::to_workload(
            self.session,
            self.workspace,
            self.model,
            (first, &key),
            &mut self.request,
            given,
        )? {
            Some(fitted) => {
                self.fitted = fitted;
                self.generate()
            }
            None => unfitted,
        }
    }

    fn seal(&mut self, mut generated: Generated, inputs: &mut Inputs) -> Result<Generated> {
        let placement_facts = &self.resolved.placement_facts;
        let sealing = Sealing {
            session: self.session,
            workspace: self.workspace,
            snapshot: self.model.snapshot,
            engine: placement_facts.root.reconciler.engine,
            answers: &self.resolved.answers,
        };
        let mut values = seal::SecretValues::new();
        if let (Some(stub), Some(secret)) = (&generated.secret, &mut self.request.secret) {
            let is_one_of_several = placement_facts.clusters.len() > 1
                || placement_facts
                    .existing
                    .is_some_and(|own| self.model.has_counterpart(own));
            let cluster = is_one_of_several.then_some(&placement_facts.cluster);
            values = seal::gather(
                self.session,
                &mut secret.keys,
                sealing.can_encrypt(stub),
                cluster,
            )?;
            let typed = secret.keys.iter().filter(|own| own.1 == ValueSource::Typed);
            inputs.typed_keys.extend(typed.map(|own| own.0.clone()));
        }
        if !values.is_empty() {
            generated = self.generate()?;
        }
        let is_same = generated.plan.changes.is_empty() && generated.unrequested.is_empty();
        if let Some(existing) = placement_facts.existing.filter(|_| self.request.is_new())
            && (!is_same || runs_another_version(self.model, existing, &self.request))
        {
            return Err(super::placement::taken(existing));
        }
        let has_no_files = self
            .resolved
            .layout
            .as_ref()
            .is_some_and(|own| own.plan.paths.is_empty());
        if is_same && has_no_files && placement_facts.existing.is_none() {
            return Err(Failure::refused(
                format!(
                    "no neighbour shows what would make a root apply {}",
                    self.request.name
                ),
                "follow another with --like, or add the workload by hand",
            ));
        }
        if let Some(secret) = &generated.secret {
            generated.plan = sealing.seal(generated.plan, secret, &values)?;
        }
        Ok(generated)
    }

    fn finish(self, generated: Generated, inputs: &mut Inputs) -> Generation {
        let Self {
            resolved, request, ..
        } = self;
        let (placement_facts, name, mut plan) =
            (&resolved.placement_facts, &request.name, generated.plan);
        if !plan.changes.is_empty() || !request.is_new() {
            plan.todo.extend(self.fitted.advice);
        }
        if plan
            .changes
            .iter()
            .any(|change| change.path.name() == sops_config::FILE_NAME)
        {
            inputs.given.set(Flag::FixSopsRule, true);
        }
        plan.notes
            .extend(flags::notes_on(&inputs.given, &resolved.template));
        note_source(resolved, &request, &mut plan);
        let is_untouched = std::ptr::eq(self.model.snapshot, &self.workspace.snapshot);
        if plan.changes.is_empty()
            && is_untouched
            && [Flag::SecretEnv, Flag::SecretFile]
                .iter()
                .any(|flag| inputs.given.has(*flag))
        {
            plan.todo.push(format!(
                "the Secret keeps its values: `scaffold secret {name}` changes one"
            ));
        }

        let source = request
            .source()
            .filter(|_| placement_facts.existing.is_none());
        let record = source.and_then(|_| {
            recording::record(
                self.session,
                &self.workspace.snapshot,
                resolved,
                inputs,
                &mut plan,
            )
        });
        let unread = resolved.layout.as_ref().filter(|own| own.root().is_none());
        Generation {
            title: match request.source() {
                Some(source) => match unread {
                    Some(layout) => format!(
                        "Add {name} ({}) like {}",
                        source.label(),
                        layout.plan.name()
                    ),
                    None => format!(
                        "Add {name} ({}) to {}",
                        source.label(),
                        placement_facts.root
                    ),
                },
                None => format!("Add to {name}"),
            },
            addition: source.map(|source| Addition {
                name: name.to_string(),
                source: match resolved.own_files {
                    Some(_) => WorkloadSource::Template,
                    None => source.clone(),
                },
                namespace: request.namespace.to_string(),
                clusters: resolved
                    .layout
                    .as_ref()
                    .map_or(&placement_facts.clusters, |own| &own.clusters)
                    .clone(),
                allowed: placement_facts.clusters.clone(),
                is_unread: unread.is_some(),
                has_template: resolved.template.overrides("application.yaml"),
                needs_root: resolved
                    .layout
                    .as_ref()
                    .and_then(|own| own.root())
                    .is_some_and(|own| own.reconciler.is_controller()),
            }),
            expected: expected_findings(&request, generated.awaits_permission),
            verified: self.published.clone().and_then(Result::ok),
            skipped: self.published.and_then(Result::err),
            inferences: [resolved.inferences.clone(), generated.inferences].concat(),
            run_hooks: resolved.answers.is_on(Flag::RunHooks),
            kept: generated.kept,
            mounted: self.fitted.mounted,
            record,
            plan,
            request,
        }
    }
}

pub fn sealed(
    session: &Session,
    workspace: &Workspace,
    model: &Model,
    resolved: &Resolved,
    inputs: &mut Inputs,
) -> Result<Generation> {
    let mut run = Run::new(session, workspace, model, resolved)?;
    let fitted = run.fit(&mut inputs.given)?;
    if let Some(failure) = fitted.unused {
        return Err(failure);
    }
    let generated = run.seal(fitted, inputs)?;
    Ok(run.finish(generated, inputs))
}

pub fn unsealed(
    session: &Session,
    workspace: &Workspace,
    model: &Model,
    resolved: &Resolved,
    inputs: &mut Inputs,
) -> Result<Generation> {
    let mut run = Run::new(session, workspace, model, resolved)?;
    let generated = run.fit(&mut inputs.given)?;
    Ok(run.finish(generated, inputs))
}

/// A plan may be empty because a shared entry exists, though that entry has another version, or because an overlay pins another image.
fn runs_another_version(model: &Model, existing: &Workload, request: &Request) -> bool {
    if let Some(WorkloadSource::Image(image)) = request.source() {
        let footprint = model.footprint(existing);
        let containers = footprint.objects().flat_map(|own| own.containers());
        let mut running = containers.map(|own| Image::from_manifest(own["image"].text()));
        return running
            .any(|own| own.repository == image.repository && own.reference() != image.reference());
    }
    let wanted = request
        .package()
        .and_then(|package| Version::exact(package.pin.text()));
    match (model.first_release(existing).map(Release::pinning), wanted) {
        (Some(Pinning::Exact(pinned)), Some(wanted)) if existing.releases.len() == 1 => {
            pinned.precedence(&wanted).is_ne()
        }
        _ => false,
    }
}
