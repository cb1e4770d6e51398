//! Lets the neighbours vote on a new workload's files, and asks what they leave open: which folder, and like which.

use std::collections::BTreeSet;

use super::placement::{PlacementFacts, ask_for_root};
use crate::commands::session::Session;
use crate::engine::roots::Root;
use crate::failure::{Failure, Result};
use crate::flag::Flag;
use crate::generate::examples::words::holds;
use crate::generate::examples::{Example, Examples};
use crate::generate::layout::{self, Layout, LayoutProposal, Purpose, Wanted, built_in, vote};
use crate::generate::{dependency_candidates, has_chart_source, source_name};
use crate::model::answers::Answers;
use crate::model::request::{Request, WorkloadSource};
use crate::model::{ClusterName, EngineKind, Model};
use crate::repo::RepoPath;
use crate::text::listing;

pub struct Election<'a, 'm> {
    pub session: &'a Session<'a>,
    pub model: &'m Model<'m>,
    pub placement_facts: &'a PlacementFacts<'m>,
    pub request: &'a Request,
    pub answers: &'a Answers,
}

/// The paths as a small tree.
fn tree(paths: &BTreeSet<RepoPath>, model: &Model) -> String {
    let (mut lines, mut folder) = (String::new(), None);
    let mut sorted = Vec::from_iter(paths);
    sorted.sort_by_key(|own| own.parent());
    for path in sorted {
        if !path.is_yaml() && paths.iter().any(|own| own != path && own.is_within(path)) {
            continue;
        }
        if folder.replace(path.parent()) != Some(path.parent()) {
            lines += &format!("    {}/\n", path.parent());
        }
        let mark = if model.snapshot.exists(path) {
            " (edited)"
        } else if path.is_yaml() {
            ""
        } else {
            "/"
        };
        lines += &format!("      {}{mark}\n", path.name());
    }
    lines
}

impl<'a, 'm> Election<'a, 'm> {
    /// Plain pods cannot wait for anything by themselves, and a HelmRelease only for another.
    fn needs_declaration(&self) -> bool {
        let (request, root) = (self.request, self.placement_facts.root.reconciler);
        let has = |kind, wanted: &str| {
            let all = dependency_candidates(self.model, &root.cluster, kind);
            all.iter()
                .any(|own| wanted.rsplit('/').next() == Some(own.1))
        };
        let is_plain = request.source().is_some_and(|own| own.is_plain());
        let waits =
            |name: &String| is_plain || has("Kustomization", name) && !has("HelmRelease", name);
        root.engine == EngineKind::Flux
            && (request.wait.is_some() || request.depends_on.iter().any(waits))
    }

    fn chart_is_in_use(&self) -> bool {
        let (model, request) = (self.model, self.request);
        let Some(WorkloadSource::LocalChart(chart)) = request.source() else {
            return false;
        };
        let others = model
            .workloads
            .iter()
            .filter(|own| !holds(&own.name, &request.name));
        others
            .flat_map(|own| model[own.owner].folders())
            .any(|own| own == chart)
    }

    fn wanted(&self, folder: Option<RepoPath>) -> Wanted<'a> {
        let placement_facts = self.placement_facts;
        Wanted {
            request: self.request,
            engine: placement_facts.root.reconciler.engine,
            clusters: placement_facts.clusters.clone(),
            allowed: placement_facts.clusters.clone(),
            short_name: None,
            folder,
            root: placement_facts
                .named_root
                .filter(|own| !own.reconciler.is("ApplicationSet"))
                .map(|own| own.folder()),
            has_source: has_chart_source(self.model, &placement_facts.cluster, self.request),
            source_word: source_name(self.model, &placement_facts.cluster, self.request).word,
            chart_is_in_use: self.chart_is_in_use(),
            needs_declaration: self.needs_declaration(),
        }
    }

    /// The proposals for all the chosen clusters, or else for the one whose turn it is.
    fn proposals(&self, examples: &Examples<'m>, wanted: &mut Wanted) -> Vec<LayoutProposal<'m>> {
        let (model, placement_facts, like) = (
            self.model,
            self.placement_facts,
            self.answers.one(Flag::Like),
        );
        let is_below = |root: &Root, id| model.ancestry(id).any(|above| root.is_like(above));
        let is_named = |own: &Example| {
            like.is_some_and(|like| {
                own.name == like
                    || own.label == like
                    || own.workloads.iter().any(|own| own.name == like)
            })
        };
        let paths = |own: &Example| {
            Vec::from_iter(own.chain.iter().map(|id| examples.links[*id].path.clone()))
        };
        let folder = wanted.folder.clone().filter(|own| !own.is_root());
        let is_in_folder = |own: &Example| {
            folder
                .as_ref()
                .is_some_and(|folder| paths(own).iter().any(|own| own.is_within(folder)))
        };
        let is_near = |own: &Example| {
            let is_in_root =
                |root: Root| own.workloads.iter().any(|own| is_below(&root, own.owner));
            is_named(own)
                || is_in_folder(own)
                || own.namespace == *self.request.namespace
                || placement_facts.named_root.is_some_and(is_in_root)
        };
        // A root under `operators/` is used only when it is named, or alone.
        let takes_operators = placement_facts.roots.iter().all(Root::is_for_operators);
        let counts = |own: &Example| {
            let is_an_operator = own
                .workloads
                .iter()
                .filter_map(|own| Root::of(&model[own.root]))
                .any(|own| own.is_for_operators());
            !is_an_operator || takes_operators || is_named(own) || is_in_folder(own)
        };
        let of = |wanted: &Wanted| {
            let mut all = layout::proposals(examples, wanted, counts, is_near);
            let Some(named) = placement_facts.named_root else {
                return all;
            };
            let joins_it = |own: &LayoutProposal| match (
                own.workloads.is_empty(),
                own.slots
                    .iter()
                    .any(|own| matches!(own.purpose, Purpose::Entry { .. })),
            ) {
                (true, _) => own.paths.iter().any(|own| own.is_within(&named.folder())),
                (false, has_entry) => own.roots.iter().any(|own| {
                    named.is_like(own.1.reconciler)
                        && (own.1.folder() == named.folder()
                            || own.1.source.folder.is_none()
                            || has_entry)
                }),
            };
            let has_own = all.iter().any(joins_it);
            all.retain(|own| {
                joins_it(own)
                    || !has_own
                        && own.workloads.iter().any(|own| {
                            own.root != named.reconciler.id && is_below(&named, own.owner)
                        })
            });
            all
        };
        let all = of(wanted);
        if !all.is_empty() || wanted.clusters.len() < 2 {
            return all;
        }
        wanted.clusters = vec![placement_facts.cluster.clone()];
        of(wanted)
    }

    /// Drops the plans that reach a cluster which was not chosen.
    fn within_clusters(&self, all: Vec<LayoutProposal<'m>>) -> Result<Vec<LayoutProposal<'m>>> {
        let (within, beyond): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|own| own.also_reaches.is_empty());
        let Some(nearest) = beyond
            .iter()
            .min_by_key(|own| own.also_reaches.len())
            .filter(|_| within.is_empty())
        else {
            return Ok(within);
        };
        let names = |all: &[ClusterName]| listing(all.iter().map(|own| &own.short));
        Err(Failure::refused(
            format!(
                "every neighbour on {} is registered in files that {} reads too",
                names(&self.placement_facts.clusters),
                names(&nearest.also_reaches)
            ),
            "choose those clusters too, or give this one a list of its own",
        ))
    }

    fn given_folder(&self) -> Result<Option<RepoPath>> {
        let outside = |folder| {
            Failure::unusable(
                format!("--folder {folder} is outside the repository"),
                "give a path from the repository's root",
            )
        };
        let parse = |folder: &str| {
            RepoPath::parse(folder)
                .filter(|_| !folder.starts_with('/'))
                .ok_or_else(|| outside(folder.to_owned()))
        };
        self.answers.one(Flag::Folder).map(parse).transpose()
    }

    fn ask_for_folder(&self, folders: Vec<RepoPath>, given: &mut Answers) -> Result<RepoPath> {
        let names = Vec::from_iter(folders.iter().map(ToString::to_string));
        let Some(prompter) = self.session.prompter else {
            let message = format!(
                "the neighbours are sorted into several folders: {}",
                listing(&names)
            );
            let help = "choose with --folder DIR, or follow a neighbour with --like WORKLOAD";
            return Err(Failure::unusable(message, help).choose("folder", names));
        };
        let index = prompter.select("Folder", &names, 0)?;
        given.set(Flag::Folder, &names[index]);
        Ok(folders[index].clone())
    }

    fn ask_like_which<'p>(
        &self,
        all: &'p [LayoutProposal<'m>],
        given: &mut Answers,
    ) -> Result<Option<&'p LayoutProposal<'m>>> {
        let previews = vote::previews(all, self.request);
        if previews.len() < 2 {
            return Ok(None);
        }
        let differ = previews
            .iter()
            .any(|own| own.1.paths != previews[0].1.paths);
        let shown = |(name, own): &(String, &LayoutProposal)| {
            let fields =
                Some(vote::deciding_fields(own, self.request)).filter(|own| !own.is_empty());
            let fields = fields
                .map(|own| format!(" ({})", own.join(", ")))
                .unwrap_or_default();
            format!(
                "  like {name}{fields}\n{}",
                if differ {
                    tree(&own.paths, self.model)
                } else {
                    String::new()
                }
            )
        };
        let why = match (vote::has_convention(all), differ) {
            (false, _) => "no clear convention was found among the neighbours",
            (_, true) => "the neighbours are laid out in several ways",
            _ => "the neighbours differ in who can reach them, where they run or what is deleted",
        };
        let message = format!(
            "{why}:\n{}",
            previews.iter().map(shown).collect::<String>().trim_end()
        );
        let names = Vec::from_iter(previews.iter().map(|own| own.0.clone()));
        let Some(prompter) = self.session.prompter else {
            let mut help = "follow one with --like WORKLOAD; `like` under [defaults] in the config answers for good".to_owned();
            if !vote::has_convention(all) {
                help += ", and a team template (`scaffold template new NAME --from WORKLOAD`) settles the content";
            }
            let paths = previews
                .iter()
                .map(|own| own.1.paths.iter().map(ToString::to_string).collect());
            return Err(Failure::unusable(message, help)
                .choose("like", names)
                .with_previews(paths.collect()));
        };
        prompter.say(&message);
        let index = prompter.select("Like which", &names, 0)?;
        given.set(Flag::Like, &names[index]);
        Ok(Some(previews[index].1))
    }

    fn unknown_neighbour(&self, like: &str, all: &[LayoutProposal]) -> Failure {
        let names = Vec::from_iter(BTreeSet::from_iter(
            all.iter().map(|own| own.name().to_owned()),
        ));
        let message = match self
            .model
            .workloads
            .iter()
            .any(|own| self.model.answers_to(own, like))
        {
            true => {
                format!("{like} does not show where such a workload goes on the chosen clusters")
            }
            false => format!("there is no workload `{like}`"),
        };
        let otherwise = if names.is_empty() {
            "leave out --like".to_owned()
        } else {
            format!("choose from {}", listing(&names))
        };
        Failure::unusable(
            message,
            crate::text::suggest(like, names.iter().map(String::as_str), &otherwise),
        )
        .choose("like", names)
    }

    /// Reads the answer to "which folder". A new one is the workload's own as the neighbours suggest it, a new
    /// topic beside theirs, or the workload's own, as `apps/shop` is for `shop-operator`.
    fn wanted_in(&self, examples: &Examples<'m>, folder: Option<RepoPath>) -> Result<Wanted<'a>> {
        let is_new = |own: &&RepoPath| {
            !self.model.snapshot.is_folder(own)
                || self.placement_facts.is_settled() && holds(&self.request.name, own.name())
        };
        let Some(new) = folder.as_ref().filter(is_new) else {
            return Ok(self.wanted(folder));
        };
        let usual_folders = vote::folders(
            &self.proposals(examples, &mut self.wanted(None)),
            self.request,
        );
        if holds(&self.request.name, new.name()) && usual_folders.first() != Some(new) {
            return Ok(Wanted {
                short_name: Some(new.name().to_owned()),
                ..self.wanted(Some(new.parent()))
            });
        }
        let names = Vec::from_iter(usual_folders.iter().map(ToString::to_string));
        let topics = Vec::from_iter(
            usual_folders
                .iter()
                .filter(|own| own.parent() == new.parent())
                .map(RepoPath::name),
        );
        let is_a_topic = topics.len() > 1
            && !new.parent().is_root()
            && crate::text::nearest(new.name(), topics).is_none();
        if usual_folders.is_empty()
            || usual_folders.contains(new)
            || is_a_topic
            || new.name() == &*self.request.namespace
            || self.placement_facts.is_settled()
        {
            return Ok(self.wanted(folder));
        }
        let otherwise = format!(
            "choose from {}, or make the folder first if it is a new one",
            listing(&names)
        );
        let help = crate::text::suggest(new.as_str(), names.iter().map(String::as_str), &otherwise);
        Err(Failure::unusable(format!("there is no folder {new}"), help).choose("folder", names))
    }

    /// `given` gains a person's answers.
    pub fn run(&self, given: &mut Answers) -> Result<Layout<'m>> {
        let (placement_facts, examples) = (self.placement_facts, Examples::find(self.model));
        let mut wanted = self.wanted_in(&examples, self.given_folder()?)?;
        let mut all = self.within_clusters(self.proposals(&examples, &mut wanted))?;
        let like = self.answers.one(Flag::Like);
        let is_open = like.is_none() && !placement_facts.is_settled();
        let mut folders = vote::folders(&all, self.request);
        let can_be_meant = |own: &RepoPath| {
            self.model.snapshot.is_folder(own) || own.name() == &*self.request.namespace
        };
        if folders.iter().any(can_be_meant) {
            folders.retain(can_be_meant);
        }
        if is_open
            && wanted.folder.is_none()
            && all.iter().any(|own| {
                own.usual_folders
                    .first()
                    .is_some_and(|own| folders.first() != Some(own))
            })
        {
            let folder = if folders.len() > 1 {
                Some(self.ask_for_folder(folders, given)?)
            } else {
                folders.pop()
            };
            wanted = self.wanted(folder);
            all = self.within_clusters(self.proposals(&examples, &mut wanted))?;
        }
        // A workload that is made again goes where it was.
        let overlap = |own: &LayoutProposal| {
            own.paths
                .iter()
                .filter(|path| {
                    placement_facts
                        .former_paths
                        .iter()
                        .any(|former| former.is_within(path))
                })
                .count()
        };
        let most = all.iter().map(overlap).max().unwrap_or(0);
        all.iter_mut()
            .filter(|own| most > 0 && overlap(own) == most)
            .for_each(|own| own.weight <<= 16);
        let like = match like {
            Some(like) => {
                Some(vote::called(&all, like).ok_or_else(|| self.unknown_neighbour(like, &all))?)
            }
            None if is_open => self.ask_like_which(&all, given)?,
            None => None,
        };
        if let Some(layout) = Layout::of(&all, like, &wanted, &placement_facts.cluster) {
            return Ok(layout);
        }
        let root = ask_for_root(self.session, self.model, &placement_facts.roots, given)?;
        wanted.clusters = vec![placement_facts.cluster.clone()];
        if wanted.needs_declaration
            && !root.reconciler.is_controller()
            && root.workloads(self.model).next().is_some()
        {
            return Err(Failure::refused(
                "a Kustomization of its own needs a git source, and this repository's root cannot be read",
                "leave out --bundle, --wait and --no-wait, and depend only on HelmReleases",
            ));
        }
        let plan = built_in::proposal(self.model, root, &wanted)?;
        let mut unbound = Wanted {
            needs_declaration: false,
            root: None,
            folder: None,
            ..wanted
        };
        Ok(Layout::alone(plan, self.proposals(&examples, &mut unbound)))
    }
}
