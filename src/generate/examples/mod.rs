//! The workloads that are there, found by their files. That works where no root can be read.

pub mod actions;
pub mod entries;
mod links;
mod main_documents;
mod route_to_root;
pub mod words;

use foldhash::{HashMap, HashSet};

pub use self::links::{Document, DocumentId, FileLink, Links, literal, spec_keys};
pub use self::main_documents::{ObjectSource, is_common_word, is_remote_entry};
pub use self::route_to_root::RouteToRoot;
use self::words::holds;
use crate::kube::Origin;
use crate::model::naming::ENVIRONMENTS;
use crate::model::{DeclaredAs, EngineKind, Form, Model, ReconcilerId, Workload};
use crate::repo::RepoPath;

/// One existing workload, on all the clusters that share its main document.
#[derive(Clone)]
pub struct Example<'m> {
    /// A workload that is only an entry in a shared file has none.
    pub main_document: Option<DocumentId>,
    pub build: ObjectSource,
    pub engine: Option<EngineKind>,
    /// The word that stands for it in paths.
    pub name: String,
    /// The name of its object.
    pub label: String,
    pub namespace: String,
    /// It is manifests that go with a chart of the same name.
    pub is_companion: bool,
    /// The main document, and the documents that lead to it as far as they hold its name.
    pub chain: Vec<DocumentId>,
    /// What the model makes of it. This is empty under a root that cannot be read.
    pub workloads: Vec<&'m Workload>,
}

impl Example<'_> {
    /// One that is declared twice on a cluster, as for two environments, shows two ways to add a workload.
    fn for_each_declaration(self, model: &Model) -> Vec<Self> {
        let mut groups: Vec<Vec<&Workload>> = Vec::new();
        for workload in &self.workloads {
            let is_rival = |own: &&Workload| {
                model.cluster_of(own) == model.cluster_of(workload)
                    && model[own.owner].place() != model[workload.owner].place()
            };
            match groups.iter_mut().find(|own| !own.iter().any(is_rival)) {
                Some(group) => group.push(workload),
                None => groups.push(vec![workload]),
            }
        }
        if groups.len() < 2 {
            return vec![self];
        }
        groups
            .into_iter()
            .map(|workloads| Self {
                // `--like shop-staging` must not fit the other environment.
                label: match self
                    .workloads
                    .iter()
                    .any(|own| own.name == self.label && own.name != self.name)
                {
                    true => workloads[0].name.clone(),
                    false => self.label.clone(),
                },
                workloads,
                ..self.clone()
            })
            .collect()
    }
}

pub struct Examples<'m> {
    pub links: Links<'m>,
    pub all: Vec<Example<'m>>,
}

/// Whether a generator or a template is that workload's alone.
pub fn is_named_after(document: &Document, name: &str) -> bool {
    holds(document.path.as_str(), name) || holds(document.label(), name)
}

/// The document and all that lead to it, the nearest first. With a name, the walk stops at files without it.
fn above(links: &Links, start: DocumentId, name: Option<&str>) -> Vec<DocumentId> {
    let (mut found, mut next) = (vec![start], 0);
    while let Some(&id) = found.get(next) {
        next += 1;
        if id != start && name.is_some_and(|name| !holds(links[id].path.as_str(), name)) {
            continue;
        }
        for link in links.leading_to(&links[id].path) {
            let is_shared = |name| link.is_generated && !is_named_after(&links[link.from], name);
            if !found.contains(&link.from) && !name.is_some_and(is_shared) {
                found.push(link.from);
            }
        }
    }
    found
}

/// The part of its name that the file or folder of its values has, as `shop` for `sales-shop`.
fn name_in_values<'m>(model: &'m Model, workload: &'m Workload) -> Option<&'m str> {
    let sources = model[workload.owner].sources.iter();
    let releases = workload.releases.iter().map(|id| &model[*id].values);
    let layers = sources
        .map(|own| &own.values)
        .chain(releases)
        .flat_map(|own| &own.layers);
    let files = Vec::from_iter(
        layers
            .filter(|own| !own.is_defaults())
            .filter_map(|own| own.file()),
    );
    let name = model.common_name(workload);
    if files.iter().any(|own| holds(own.as_str(), name)) {
        return None;
    }
    let file = files.last()?;
    let mut words = [file.stem()]
        .into_iter()
        .chain(Vec::from_iter(file.segments()).into_iter().rev());
    words.find(|own| {
        holds(name, own)
            && !is_common_word(own)
            && !ENVIRONMENTS.contains(own)
            && !holds(&model.cluster_of(workload).short, own)
    })
}

/// Where the workload runs. Pods that name their namespace may leave the Application's destination at anything.
pub fn namespace_of<'m>(
    links: &Links<'m>,
    main_document: Option<DocumentId>,
    workload: &'m Workload,
) -> Option<&'m str> {
    let place = main_document.map(|id| links[id].node.at);
    let mut objects = links.model[workload.owner].objects();
    let pods = workload
        .object
        .is_none()
        .then(|| objects.find(|own| Some(own.node.at) == place && own.serves()));
    let of_pods = pods
        .flatten()
        .and_then(|own| own.namespace())
        .filter(|_| workload.engine == EngineKind::Argo);
    of_pods
        .or(workload.namespace.as_deref())
        .filter(|own| !actions::is_computed(own))
}

fn namespace_in(document: &Document) -> &str {
    let spec = document.spec();
    let own = match document.declares() {
        Some(EngineKind::Argo) => &spec["destination"]["namespace"],
        Some(EngineKind::Flux) => &spec["targetNamespace"],
        None if document.is_kustomization() => &document.node["namespace"],
        None => spec
            .get("targetNamespace")
            .unwrap_or(&document.node["metadata"]["namespace"]),
    };
    literal(own)
}

struct Finder<'l, 'm> {
    links: &'l Links<'m>,
    /// The workloads that their root applies directly, by the document of their object.
    direct: HashMap<DocumentId, Vec<&'m Workload>>,
}

impl<'m> Finder<'_, 'm> {
    fn workloads_of(&self, main_document: DocumentId) -> Vec<&'m Workload> {
        let (links, model) = (self.links, self.links.model);
        let appliers: Vec<_> = match links[main_document].declares() {
            Some(_) => links.declared_by(main_document).collect(),
            None if links[main_document].template.is_some() => Vec::new(),
            None => links.readers(&links[main_document].path).collect(),
        };
        let mut found = Vec::from_iter(
            appliers
                .iter()
                .filter_map(|own| model.workload_applied_by(own)),
        );
        found.extend(self.direct.get(&main_document).into_iter().flatten());
        found.sort_by_key(|own| own.id);
        found.dedup_by_key(|own| own.id);
        found
    }

    /// Each main document, and last the folders that a declaration applies and that hold no other.
    fn main_documents(&self) -> Vec<(DocumentId, ObjectSource)> {
        let links = self.links;
        let is_listed = |document: &Document| {
            let list = crate::kube::kustomize::kustomization_in(
                links.model.snapshot,
                &document.path.parent(),
            );
            !links.leading_to(&document.path).is_empty() || list.is_none()
        };
        let main_document = |(id, document): (DocumentId, &Document)| {
            let build = main_documents::build_of(links, id)?;
            let is_unexpected = build == ObjectSource::Pods && !is_listed(document);
            let is_a_root =
                build.is_chart_folder() && links.root_charts.contains(&document.path.parent());
            (!is_unexpected && !is_a_root).then_some((id, build))
        };
        let mut found: Vec<_> = links.all().filter_map(main_document).collect();
        let around = found.iter().flat_map(|(id, _)| above(links, *id, None));
        let mut taken: HashSet<RepoPath> = around.map(|id| links[id].path.parent()).collect();
        let declarations = || links.all().filter(|(_, own)| own.declares().is_some());
        let mut declaring: HashSet<RepoPath> = links.root_charts.clone();
        for (id, _) in declarations() {
            let lists = above(links, id, None).into_iter();
            declaring.extend(lists.map(|id| links[id].path.parent()));
        }
        for folder in declarations().flat_map(|(id, _)| links.folders_of(id)) {
            if !declaring.contains(&folder) && taken.insert(folder.clone()) {
                found.extend(
                    links
                        .cluster_entry(&folder)
                        .map(|id| (id, ObjectSource::Settings)),
                );
            }
        }
        found
    }

    fn name_of(
        &self,
        main_document: DocumentId,
        build: ObjectSource,
        workloads: &[&Workload],
    ) -> Option<(String, String)> {
        let (links, document) = (self.links, &self.links[main_document]);
        let chain = above(links, main_document, None);
        let declaration = chain
            .iter()
            .map(|id| &links[*id])
            .find(|own| own.declares().is_some());
        let own = if build == ObjectSource::Settings {
            ""
        } else {
            main_documents::label_of(document)
        };
        let mut labels = vec![own];
        match workloads.first() {
            // In `shop/overlays/east`, the Application `shop-east` is not `east`.
            Some(workload)
                if document.path.parent().name() == links.model.cluster_of(workload).short =>
            {
                labels.push(links.model.common_name(workload))
            }
            Some(workload) => labels.push(&workload.name),
            None => labels.extend(declaration.map(Document::label)),
        }
        labels.retain(|label| !label.is_empty());
        let label = labels.first().copied().unwrap_or_default().to_owned();
        let name = main_documents::name_in_path(
            document,
            build,
            &labels,
            workloads.iter().all(|own| own.object.is_some()),
        );
        let has_rivals = || {
            let mut beside = links.in_file(&document.path).iter().map(|id| &links[*id]);
            beside.any(|other| {
                other.index != document.index
                    && other.kind() == document.kind()
                    && other.label() != own
            })
        };
        // In a file that several workloads share, no path holds the name.
        let is_a_document = name
            .as_ref()
            .is_none_or(|name| !holds(own, name) && has_rivals());
        match name {
            _ if is_a_document && !own.is_empty() && !build.is_plain() => {
                Some((label.clone(), label))
            }
            name => Some((name?, label)),
        }
    }

    fn example(
        &self,
        main_document: DocumentId,
        build: ObjectSource,
        workloads: Vec<&'m Workload>,
    ) -> Option<Example<'m>> {
        let (links, model) = (self.links, self.links.model);
        let (name, label) = self.name_of(main_document, build, &workloads)?;
        let unknown_objects = workloads.iter().filter(|own| !holds(&own.name, &name));
        let apps: HashSet<&str> = unknown_objects.map(|own| model.common_name(own)).collect();
        let is_read = links
            .readers(&links[main_document].path)
            .any(|own| own.is_controller());
        let is_a_root = links
            .declared_by(main_document)
            .any(|own| !own.children.is_empty());
        if apps.len() > 1
            || workloads.is_empty()
                && (is_read && links[main_document].declares().is_none() || is_a_root)
        {
            return None;
        }
        let chain = above(links, main_document, Some(&name));
        let documents = || chain.iter().map(|id| &links[*id]);
        let read = workloads
            .iter()
            .find_map(|own| namespace_of(links, Some(main_document), own));
        let written = documents().map(namespace_in).find(|own| !own.is_empty());
        let engine = match build {
            ObjectSource::HelmRelease => Some(EngineKind::Flux),
            _ => workloads
                .first()
                .map(|own| own.engine)
                .or(documents().find_map(Document::declares)),
        };
        // Flux installs a chart of the repository through a HelmRelease, which is the main document.
        if build.is_chart_folder() && engine == Some(EngineKind::Flux) {
            return None;
        }
        Some(Example {
            main_document: Some(main_document),
            namespace: read.or(written).unwrap_or_default().to_owned(),
            is_companion: false,
            build,
            engine,
            name,
            label,
            chain,
            workloads,
        })
    }

    /// The workloads whose chart is named by a shared generator or template, or is one that they share.
    fn without_main_document(&self, known: &[Example]) -> Vec<Example<'m>> {
        let (links, model) = (self.links, self.links.model);
        let covered: HashSet<_> = known
            .iter()
            .flat_map(|own| &own.workloads)
            .map(|own| own.id)
            .collect();
        let documents: HashMap<ReconcilerId, DocumentId> =
            links.declaring().map(|(id, own)| (own, id)).collect();
        let mut found: Vec<Example> = Vec::new();
        let mut positions: HashMap<(&str, Option<DocumentId>), usize> = HashMap::default();
        for workload in model
            .workloads
            .iter()
            .filter(|own| !covered.contains(&own.id) && own.object.is_none())
        {
            let owner = &model[workload.owner];
            let build = match model.first_release(workload).map(|own| own.declared_as) {
                _ if owner
                    .sources
                    .iter()
                    .any(|own| matches!(own.form, Form::LocalChart)) =>
                {
                    ObjectSource::SharedChart
                }
                Some(DeclaredAs::Application) => ObjectSource::NamedChart,
                None if owner.folders().next().is_none() => ObjectSource::Remote,
                _ => continue,
            };
            let name = name_in_values(model, workload).unwrap_or(model.common_name(workload));
            let is_for_this_workload = |id: &DocumentId| {
                owner.declaration.origin == Origin::Manifest || is_named_after(&links[*id], name)
            };
            let main_document = documents
                .get(&owner.id)
                .copied()
                .filter(is_for_this_workload);
            let position = *positions
                .entry((name, main_document))
                .or_insert(found.len());
            if let Some(counterpart) = found.get_mut(position) {
                counterpart.workloads.push(workload);
                continue;
            }
            found.push(Example {
                main_document,
                build,
                engine: Some(workload.engine),
                name: name.to_owned(),
                label: workload.name.clone(),
                namespace: workload.namespace.clone().unwrap_or_default(),
                is_companion: false,
                chain: main_document
                    .map(|id| above(links, id, Some(name)))
                    .unwrap_or_default(),
                workloads: vec![workload],
            });
        }
        found
    }
}

impl<'m> Examples<'m> {
    pub fn find(model: &'m Model<'m>) -> Self {
        let links = Links::read(model);
        let mut finder = Finder {
            links: &links,
            direct: HashMap::default(),
        };
        for workload in &model.workloads {
            if let Some(id) = workload.object.as_ref().and_then(|own| links.of(own)) {
                finder.direct.entry(id).or_default().push(workload);
            }
        }
        let found = finder.main_documents().into_iter();
        let mut all = Vec::from_iter(
            found.filter_map(|(id, build)| finder.example(id, build, finder.workloads_of(id))),
        );
        let mut seen = HashSet::default();
        all.retain(|own| match own.main_document {
            Some(id) if own.build == ObjectSource::Pods => {
                seen.insert((own.name.clone(), links[id].path.parent()))
            }
            _ => true,
        });
        // Where a shared template names the chart, manifests beside it are only its parts.
        let has_generated_chart = |own: &&Workload| {
            model[own.owner].declaration.origin != Origin::Manifest
                && own.object.is_none()
                && model
                    .first_release(own)
                    .is_some_and(|own| own.declared_as == DeclaredAs::Application)
        };
        all.retain(|own| {
            !own.build.is_plain()
                || !own.workloads.iter().any(has_generated_chart)
                || own.chain.iter().any(|id| links[*id].declares().is_some())
        });
        all.extend(finder.without_main_document(&all));
        all = all
            .into_iter()
            .flat_map(|own| own.for_each_declaration(model))
            .collect();
        let charts: HashSet<String> = all
            .iter()
            .filter(|own| !own.build.is_plain())
            .map(|own| own.name.clone())
            .collect();
        for example in &mut all {
            example.is_companion = example.build.is_plain() && charts.contains(&example.name);
        }
        let mut examples = Self { links, all };
        examples.drop_unreached();
        examples
    }

    /// A workload that a readable root does not reach has no vote. Where a root cannot be read,
    /// only a reached one in the same folder shows that.
    fn drop_unreached(&mut self) {
        let model = self.links.model;
        let own_folder = |example: &Example| {
            Some(own_folder_of(
                &self.links[example.main_document?].path,
                &example.name,
            ))
        };
        let reached = self.all.iter().filter(|own| !own.workloads.is_empty());
        let usual_folders: HashSet<RepoPath> = reached.filter_map(own_folder).collect();
        // What another repository applies could reach back here, but hardly for a few among many.
        let unreached = self
            .all
            .iter()
            .filter(|own| own.workloads.is_empty())
            .count();
        let may_be_hidden =
            unreached * 2 > self.all.len() && model.clusters.values().any(|own| own.partly_hidden);
        let is_all_read = model.unread_roots.is_empty() && !may_be_hidden;
        let has_a_root = model
            .reconcilers
            .iter()
            .any(|own| own.is_controller() && own.folders().next().is_some());
        let is_dead = |example: &Example| {
            example.workloads.is_empty()
                && (is_all_read && (has_a_root || !usual_folders.is_empty())
                    || own_folder(example).is_some_and(|own| usual_folders.contains(&own)))
        };
        let dead: Vec<bool> = self.all.iter().map(is_dead).collect();
        let mut dead = dead.into_iter();
        self.all.retain(|_| dead.next() == Some(false));
    }
}

/// The path up to its first segment that holds the name.
pub fn own_folder_of(path: &RepoPath, name: &str) -> RepoPath {
    let folder = path.parent();
    let before = folder
        .segments()
        .take_while(|segment| !holds(segment, name));
    RepoPath::root().child(&Vec::from_iter(before).join("/"))
}
