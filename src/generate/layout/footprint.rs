//! Copies one neighbour's files and entries, for one cluster.

use std::rc::Rc;

use foldhash::HashSet;

use super::renaming::Renaming;
use super::slot::{Original, Purpose, ResourceEntry, Slot};
use super::wanted::Wanted;
use crate::generate::examples::entries::{EntryList, search};
use crate::generate::examples::words::{holds, replaced, runs};
use crate::generate::examples::{
    DocumentId, Example, FileLink, Links, ObjectSource, RouteToRoot, is_common_word, is_named_after,
};
use crate::kube::Origin;
use crate::kube::kustomize::{file_source, is_kustomization, kustomization_in};
use crate::model::{ClusterName, Form, Reconciler, Source};
use crate::repo::RepoPath;
use crate::yaml::{Node, Step};

pub struct FootprintCopier<'a, 'm> {
    pub links: &'a Links<'m>,
    pub registries: &'a [EntryList],
    pub wanted: &'a Wanted<'a>,
    pub example: &'a Example<'m>,
    /// This is `None` under a root that cannot be read.
    pub route: Option<RouteToRoot<'m>>,
    /// Paths with these words are other clusters'. They count only where there is no route.
    pub foreign_words: &'a [String],
    /// What most files of HelmReleases are called, for a neighbour that has none.
    pub release_file: &'a str,
    pub renaming: Rc<Renaming>,
    pub cluster: &'a ClusterName,
    pub copied: Copied<'m>,
}

#[derive(Default)]
pub struct Copied<'m> {
    pub slots: Vec<Slot>,
    pub listings: Vec<ResourceEntry>,
    /// The reconcilers that are there already, and that would read what is new.
    pub readers: Vec<&'m Reconciler>,
    /// A kustomization or a declaration on the way would put it into another namespace.
    pub is_moved: bool,
    /// It would be listed in the neighbour's own kustomization, or nowhere.
    pub is_unusable: bool,
    seen: HashSet<RepoPath>,
}

/// The reconcilers that apply the folder's files with no kustomization.
fn scanners<'m>(links: &Links<'m>, folder: &RepoPath) -> impl Iterator<Item = &'m Reconciler> {
    let scans = move |own: &Source| {
        own.folder.as_ref() == Some(folder)
            && matches!(own.form, Form::Scan | Form::Directory(_))
            && !own.build.objects.is_empty()
    };
    links
        .model
        .reconcilers
        .iter()
        .filter(move |own| own.sources.iter().any(scans))
}

fn is_folder_of_ours(wanted: &Wanted, list: &RepoPath) -> bool {
    let folder = list.parent();
    folder.name() == &*wanted.request.namespace
        || wanted
            .folder
            .iter()
            .chain(&wanted.root)
            .any(|own| *own == folder)
}

impl FootprintCopier<'_, '_> {
    fn exists(&self, path: &RepoPath) -> bool {
        self.links.model.snapshot.exists(path)
    }

    fn is_own(&self, path: &RepoPath) -> bool {
        holds(path.as_str(), &self.example.name) && self.renaming.path(path) != *path
    }

    fn is_of_this_cluster(&self, path: &RepoPath) -> bool {
        let ours = self.renaming.path(path);
        !self
            .foreign_words
            .iter()
            .any(|word| holds(ours.as_str(), word))
    }

    fn follows(&self, link: &FileLink) -> bool {
        let from = &self.links[link.from];
        let is_shared = link.is_generated && !is_named_after(from, &self.example.name);
        !is_shared
            && match &self.route {
                Some(route) => route.passes(self.links, link.from),
                None => {
                    self.is_of_this_cluster(&from.path) && self.is_of_this_cluster(&link.target)
                }
            }
    }

    fn add(&mut self, path: RepoPath, purpose: Purpose, original: Option<(DocumentId, &Node)>) {
        let original = original.map(|(id, content)| Original {
            document: self.links[id].clone(),
            content: content.clone(),
            renaming: self.renaming.clone(),
        });
        self.copied.slots.push(Slot {
            joins: self.exists(&path) && !holds(path.as_str(), &self.renaming.name.new),
            clusters: vec![self.cluster.clone()],
            path,
            purpose,
            original,
        });
    }

    fn list(&mut self, list: RepoPath, target: RepoPath, is_folder: bool) {
        let clusters = vec![self.cluster.clone()];
        self.copied.listings.push(ResourceEntry {
            list,
            target,
            is_folder,
            clusters,
        });
    }

    /// Copies a document, and registers the copy as the original is.
    fn copy(&mut self, id: DocumentId, purpose: Purpose) {
        let (links, mut path) = (self.links, self.renaming.path(&self.links[id].path));
        // Where each has a file to itself, one that is there already is another workload's.
        let has_only_one = |path: &RepoPath| {
            links
                .in_file(path)
                .iter()
                .filter(|own| links[**own].kind() == links[id].kind())
                .count()
                == 1
        };
        // A declaration's file may be named after it, though the neighbour's folder is not.
        let label = links[id].label();
        if purpose == Purpose::Declaration
            && path == links[id].path
            && has_only_one(&path)
            && holds(path.stem(), label)
            && !is_common_word(label)
        {
            path =
                path.parent()
                    .child(&replaced(path.name(), label, &self.renaming.name_in_fields));
        }
        self.copied.is_unusable |= purpose == Purpose::Declaration
            && has_only_one(&links[id].path)
            && has_only_one(&path)
            && path != links[id].path
            && !self.renaming.stands_in()
            && !holds(path.as_str(), &self.renaming.name.new);
        self.add(path.clone(), purpose, Some((id, &links[id].node)));
        self.register(&links[id].path, &path);
    }

    /// Repeats, for our file, each reference that leads to the neighbour's.
    fn register(&mut self, theirs: &RepoPath, ours: &RepoPath) {
        let (links, snapshot) = (self.links, self.links.model.snapshot);
        self.copied.readers.extend(links.readers(ours));
        if theirs == ours && self.exists(ours) || !self.copied.seen.insert(ours.clone()) {
            return;
        }
        let (all, is_ours) = (
            links.leading_to(theirs),
            self.copied
                .slots
                .last()
                .is_none_or(|own| own.purpose != Purpose::Source),
        );
        self.copied.is_unusable |= is_ours
            && !all.is_empty()
            && all
                .iter()
                .all(|own| !own.is_generated && !self.follows(own));
        for link in all {
            let (from, folder) = (&links[link.from], self.renaming.path(&link.target));
            if !self.follows(link) {
                continue;
            }
            if !from.is_kustomization() {
                // Our folder may have a list where the neighbour's is scanned.
                let first = if is_kustomization(ours) {
                    ours.parent()
                } else {
                    ours.clone()
                };
                if kustomization_in(snapshot, &folder)
                    .is_some_and(|own| own.path != *ours && folder != link.target)
                {
                    self.list(folder.clone(), first, is_kustomization(ours));
                }
                self.apply(link, &folder);
                continue;
            }
            let is_folder = link.target != *theirs;
            self.copied.is_unusable |= ours.name() == "Chart.yaml";
            let mut list = self.renaming.path(&from.path);
            match kustomization_in(snapshot, &list.parent()) {
                Some(file) => {
                    let namespace = file.document()["namespace"].text();
                    self.copied.is_moved |= self.is_only_theirs(namespace);
                    let is_its_own =
                        list == from.path && from.path.parent().name() == self.example.name;
                    self.copied.is_unusable |=
                        is_its_own && self.is_own(theirs) && !is_folder_of_ours(self.wanted, &list);
                    list = file.path.clone();
                }
                // A kustomization in a folder that is scanned would hide all else that is there.
                None if scanners(links, &list.parent()).next().is_some() => {
                    self.copied.readers.extend(scanners(links, &list.parent()));
                    continue;
                }
                None => self.add(
                    list.clone(),
                    Purpose::Kustomization,
                    Some((link.from, &from.node)),
                ),
            }
            self.list(
                list.parent(),
                if is_folder { folder } else { ours.clone() },
                is_folder,
            );
            self.register(&from.path, &list);
        }
    }

    fn is_only_theirs(&self, namespace: &str) -> bool {
        namespace == self.example.namespace
            && namespace != &*self.wanted.request.namespace
            && !namespace.is_empty()
    }

    /// Copies the declaration that applies the neighbour's folder, unless one applies ours already.
    fn apply(&mut self, link: &FileLink, folder: &RepoPath) {
        let (links, name) = (self.links, &self.renaming.name.new);
        let is_workloads_folder = holds(folder.as_str(), name) && self.is_own(&link.target);
        let appliers = || {
            links
                .model
                .reconcilers
                .iter()
                .filter(|own| own.is_controller() && own.folders().any(|own| own == folder))
        };
        if *folder == link.target || !is_workloads_folder && appliers().next().is_some() {
            self.copied.is_moved |=
                self.is_only_theirs(links[link.from].spec()["targetNamespace"].text());
            self.copied.readers.extend(appliers());
        } else if !self.would_be_another(link.from) {
            self.copied.is_unusable = true;
        } else if !self.has_copied(link.from)
            && self
                .copied
                .slots
                .iter()
                .any(|own| own.purpose == Purpose::Declaration && own.path.is_within(folder))
        {
            let (document, request) = (&links[link.from], self.wanted.request);
            let is_of_namespace =
                document.label() == self.example.namespace && document.label() != self.example.name;
            // It would have the name of the declaration that it applies.
            self.copied.is_unusable |=
                is_of_namespace && request.namespace == request.name || document.template.is_some();
            self.copy(link.from, Purpose::Parent);
        } else {
            self.declare(link.from);
        }
    }

    /// Whether a copy of the declaration would differ from it by more than its path, as a root's would not.
    fn would_be_another(&self, id: DocumentId) -> bool {
        let (document, example) = (&self.links[id], self.example);
        self.renaming.stands_in()
            || is_named_after(document, &example.name)
            || holds(&example.name, document.label())
            || holds(document.label(), &example.namespace)
            || self.renaming.path(&document.path) != document.path
    }

    fn has_copied(&self, id: DocumentId) -> bool {
        let mut originals = self.copied.slots.iter().flat_map(|own| &own.original);
        originals.any(|own| own.content.at == self.links[id].node.at)
    }

    fn declare(&mut self, id: DocumentId) {
        if !self.has_copied(id) {
            self.copy(id, Purpose::Declaration);
        }
    }

    /// The declarations that are the neighbour's own, and that lead to its main document first.
    pub fn declarations(&self) -> Vec<DocumentId> {
        let (links, example) = (self.links, self.example);
        let belongs_to_workload = |id: &DocumentId| {
            let is_here = match &self.route {
                Some(route) => {
                    links.declared_by(*id).any(|own| {
                        own.id == route.workload.owner && route.workload.object.is_none()
                    }) && (is_named_after(&links[*id], &example.name)
                        || holds(&example.name, &route.workload.name))
                }
                None => {
                    self.is_of_this_cluster(&links[*id].path)
                        && is_named_after(&links[*id], &example.name)
                }
            };
            links[*id].declares().is_some() && is_here
        };
        example
            .chain
            .iter()
            .copied()
            .filter(belongs_to_workload)
            .collect()
    }

    /// The neighbour's own source is copied. A shared one is reused, or gets a sibling.
    fn copy_source(&mut self, release: DocumentId) {
        let (links, model) = (self.links, self.links.model);
        let read = self
            .route
            .as_ref()
            .and_then(|route| model.first_release(route.workload)?.source_object.as_ref());
        let spec = links[release].spec();
        let link = spec
            .get("chartRef")
            .unwrap_or(&spec["chart"]["spec"]["sourceRef"]);
        let nearest = || {
            let named = links.all().filter(|(_, own)| {
                own.kind() == link["kind"].text() && own.label() == link["name"].text()
            });
            let nearness =
                |path: &RepoPath| path.common_ancestor(&links[release].path).as_str().len();
            Some(named.max_by_key(|(_, own)| nearness(&own.path))?.0)
        };
        let Some(id) = read.map_or_else(nearest, |source| links.at(source.node.at)) else {
            return;
        };
        let (source, beside) = (&links[id], links[release].path.parent());
        // In a shared folder, the file follows the source's name, which may be the publisher's.
        let follows_workload = self.wanted.source_word == *self.wanted.request.name
            || holds(source.path.parent_str(), &self.example.name);
        if self.is_own(&source.path) && follows_workload {
            if !self.wanted.has_source || source.path.is_within(&beside) {
                self.copy(id, Purpose::Source);
            }
            return;
        }
        let is_a_component = |folder: RepoPath| {
            kustomization_in(model.snapshot, &folder)
                .is_some_and(|own| own.document()["kind"].text() == "Component")
        };
        // A component would give the new source to all that use it.
        if self.wanted.has_source || source.path.ancestors().any(is_a_component) {
            return;
        }
        let label = source
            .label()
            .trim_end_matches("-charts")
            .trim_end_matches("-chart");
        let (folder, file) = (
            self.renaming.path(&source.path.parent()),
            source.path.name(),
        );
        let is_alone = links.in_file(&source.path).len() == 1;
        let word = runs(label)
            .into_iter()
            .find(|run| holds(file, run) && is_alone);
        let ours = &self.wanted.source_word;
        let path = match word {
            Some(word) => folder.child(&replaced(file, &word, ours)),
            None if is_alone => folder.child(&format!("{ours}-source.{}", source.path.extension())),
            None => folder.child(file),
        };
        // A source in a folder of its own belongs to that chart, and shows no place for another.
        if runs(label)
            .iter()
            .all(|run| run != source.path.parent().name())
            || source.path.parent() == beside
        {
            self.add(path.clone(), Purpose::Source, Some((id, &source.node)));
            self.register(&source.path, &path);
        }
    }

    /// The neighbour's own files of values, the one nearest to its chart first.
    fn values_files(&self) -> Vec<RepoPath> {
        let (links, model) = (self.links, self.links.model);
        let mut files: Vec<RepoPath> = Vec::new();
        if let Some(route) = &self.route {
            let charts = model.charts(route.workload);
            let layers = charts.iter().take(1).flat_map(|chart| &chart.values.layers);
            files.extend(layers.filter_map(|layer| layer.file().cloned()));
        }
        for document in self
            .example
            .chain
            .iter()
            .map(|id| &links[*id])
            .filter(|_| files.is_empty())
            .collect::<Vec<_>>()
        {
            let (node, folder) = (&document.node, document.path.parent());
            let generated = node["configMapGenerator"]
                .items()
                .iter()
                .flat_map(|own| own["files"].strings());
            let inflated = node["helmCharts"]
                .items()
                .iter()
                .filter_map(|own| own["valuesFile"].str());
            let near = generated
                .map(|own| file_source(own).1)
                .filter(|own| own.contains("values"))
                .chain(inflated);
            let own_chart = (document.path.name() == "Chart.yaml").then_some("values.yaml");
            files.extend(near.chain(own_chart).filter_map(|file| folder.join(file)));
            let sources = crate::engine::argo::sources_of(document.spec()).iter();
            let named = sources.flat_map(|own| own["helm"]["valueFiles"].strings());
            files.extend(
                named.filter_map(|own| RepoPath::parse(own.strip_prefix('$')?.split_once('/')?.1)),
            );
        }
        files.retain(|path| {
            self.is_own(path)
                && self.exists(path)
                && !path.name().contains("secret")
                && !path.name().contains("sops")
        });
        files
    }

    /// Returns whether the neighbour shows where values go.
    pub fn copy_values(&mut self, build: ObjectSource) -> bool {
        let (links, model) = (self.links, self.links.model);
        let owner = self
            .route
            .as_ref()
            .map(|route| &model[route.workload.owner]);
        let is_required = |path: &RepoPath| {
            let made = owner.filter(|own| own.declaration.origin != Origin::Manifest);
            let mut options = made
                .iter()
                .flat_map(|own| &own.sources)
                .map(|own| &own.spec["helm"]);
            options.any(|helm| {
                !helm["ignoreMissingValueFiles"].is_true()
                    && helm["valueFiles"]
                        .strings()
                        .any(|own| own.ends_with(path.name()))
            })
        };
        let files = self.values_files();
        for (index, path) in files.iter().enumerate() {
            let ours = self.renaming.path(path);
            let is_only_file =
                build == ObjectSource::SharedChart && self.example.main_document.is_none();
            let purpose = match index {
                _ if build == ObjectSource::OwnChart && self.exists(&ours) => continue,
                0 if (self.wanted.has_values() || is_only_file)
                    && build != ObjectSource::OwnChart =>
                {
                    Purpose::Values
                }
                _ if is_required(path) && !files[..index].contains(path) => Purpose::BlankValues,
                _ => continue,
            };
            let original = links
                .in_file(path)
                .first()
                .map(|id| (*id, &links[*id].node));
            self.add(ours.clone(), purpose, original);
            self.add_generator_entries(path);
        }
        let has_inline = |route: &RouteToRoot| {
            model
                .charts(route.workload)
                .iter()
                .any(|chart| !chart.values.merged().is_empty())
        };
        !files.is_empty() || self.route.as_ref().is_none_or(has_inline)
    }

    /// A shared kustomization may gather the values of several releases into one ConfigMap.
    fn add_generator_entries(&mut self, values: &RepoPath) {
        let links = self.links;
        let shared = values
            .ancestors()
            .filter_map(|folder| kustomization_in(links.model.snapshot, &folder));
        for id in shared.filter_map(|file| links.in_file(&file.path).first().copied()) {
            let (list, ours) = (&links[id], self.renaming.path(&links[id].path));
            let is_shared = self.exists(&ours) && !self.is_own(&list.path);
            for (index, generator) in list.node["configMapGenerator"]
                .items()
                .iter()
                .enumerate()
                .filter(|_| is_shared)
            {
                let names_values_file = |own: &&Node| {
                    list.path.parent().join(file_source(own.text()).1).as_ref() == Some(values)
                };
                let Some(file) = generator["files"].items().iter().find(names_values_file) else {
                    continue;
                };
                let mut holder = vec![Step::Index(0), Step::Key("configMapGenerator".into())];
                let is_gathered = !holds(generator["name"].text(), &self.example.name);
                if is_gathered {
                    holder.extend([Step::Index(index), Step::Key("files".into())]);
                }
                let content = if is_gathered { file } else { generator };
                self.add(
                    ours.clone(),
                    Purpose::Entry {
                        holder,
                        is_key: false,
                    },
                    Some((id, content)),
                );
            }
        }
    }

    /// Repeats the lines by which another cluster's generator leaves the neighbour's folder out.
    fn copy_exclusions(&mut self, registry: &EntryList) {
        let document = &self.links[registry.document];
        if document.kind() != "ApplicationSet" || self.renaming.stands_in() {
            return;
        }
        let steps = [
            &[Step::Index(document.index)],
            &Step::keys(registry.keys)[..],
        ]
        .concat();
        let entries = search(document.node.dig(registry.keys), &steps, &self.example.name);
        let is_chosen = |own: &Reconciler| {
            self.wanted
                .allowed
                .contains(self.links.model.cluster_name(&own.cluster))
        };
        let serves_us = self.links.declared_by(registry.document).any(is_chosen);
        for entry in entries
            .into_iter()
            .filter(|own| own.content["exclude"].is_true() && !serves_us)
        {
            let purpose = Purpose::Entry {
                holder: entry.holder,
                is_key: false,
            };
            self.add(
                document.path.clone(),
                purpose,
                Some((registry.document, entry.content)),
            );
        }
    }

    /// Repeats its lines in generators and in the values of root charts, and its file of parameters.
    pub fn copy_entries(&mut self) {
        let (links, model, name) = (self.links, self.links.model, &self.example.name);
        let above = Vec::from_iter(
            self.route
                .iter()
                .flat_map(|route| model.ancestry(route.workload.owner)),
        );
        let elements = Vec::from_iter(above.iter().flat_map(|own| own.declaration.elements()));
        for registry in self.registries {
            let (id, document) = (registry.document, &links[registry.document]);
            let is_read = match &self.route {
                Some(route) if document.kind() == "ArtifactGenerator" => links
                    .readers(&document.path)
                    .any(|own| own.cluster == model[route.workload.owner].declared_on),
                Some(route) if links.declared_by(id).next().is_some() => {
                    links.declared_by(id).any(|own| route.has(own))
                }
                Some(route) => route.reads(links, &document.path),
                None => self.is_of_this_cluster(&document.path),
            };
            let mut ours = self.renaming.path(&document.path);
            // A list that is named after the neighbour's namespace still has to apply us, if ours has none.
            if !self.exists(&ours) && !self.renaming.stands_in() && !self.is_own(&document.path) {
                ours.clone_from(&document.path);
            }
            if self.example.chain.contains(&id) && is_named_after(document, name)
                || !self.exists(&ours)
            {
                continue;
            }
            if !is_read {
                self.copy_exclusions(registry);
                continue;
            }
            let steps = [
                &[Step::Index(document.index)],
                &Step::keys(registry.keys)[..],
            ]
            .concat();
            let mut entries = search(document.node.dig(registry.keys), &steps, name);
            let is_element = |node: &Node| elements.iter().any(|place| node.at.contains(*place));
            if entries.iter().any(|own| is_element(own.content)) {
                entries.retain(|own| is_element(own.content));
            }
            for entry in entries {
                let purpose = Purpose::Entry {
                    holder: entry.holder,
                    is_key: entry.is_key,
                };
                self.add(ours.clone(), purpose, Some((id, entry.content)));
                self.copied.readers.extend(links.readers(&ours));
                self.copied.readers.extend(
                    links
                        .in_file(&ours)
                        .iter()
                        .flat_map(|id| links.declared_by(*id)),
                );
            }
        }
        let files = above
            .iter()
            .flat_map(|own| own.declaration.files_of_parameters());
        for file in files.filter_map(|id| model.snapshot.file(id)) {
            let ours = self.renaming.path(&file.path);
            let is_payload = file.path.name() == "Chart.yaml"
                || is_kustomization(&file.path)
                || file.document().get("kind").is_some();
            let is_copied = self.copied.slots.iter().any(|own| own.path == ours);
            if let Some(id) = links
                .in_file(&file.path)
                .first()
                .filter(|_| self.is_own(&file.path) && !is_payload && !is_copied)
            {
                self.add(ours, Purpose::Parameters, Some((*id, &links[*id].node)));
            }
        }
    }

    /// Puts a file of ours where the neighbour has a main document of another kind.
    fn replace_main_document(&mut self, main_document: DocumentId, file: &str, purpose: Purpose) {
        let (links, theirs) = (self.links, &self.links[main_document].path);
        let (ours, name) = (self.renaming.path(theirs), &self.renaming.name.new);
        let folder = ours.parent();
        let is_a_list = links[main_document].is_kustomization() || theirs.name() == "Chart.yaml";
        let path = match holds(folder.as_str(), name) {
            true => folder.child(file),
            false => folder.child(&format!("{name}-{file}")),
        };
        if purpose == Purpose::Chart || purpose == Purpose::Kustomization || !is_a_list {
            let original = (purpose == Purpose::Manifests && !is_a_list)
                .then(|| (main_document, &links[main_document].node));
            // A chart takes the place of the kustomization beside the main document.
            let list = kustomization_in(links.model.snapshot, &theirs.parent())
                .filter(|_| purpose == Purpose::Chart);
            self.add(path.clone(), purpose, original);
            return self.register(list.map_or(theirs, |own| &own.path), &path);
        }
        self.add(path.clone(), purpose, None);
        match links[main_document].is_kustomization() {
            true => self.copy(main_document, Purpose::Kustomization),
            false => self.replace_main_document(
                main_document,
                "kustomization.yaml",
                Purpose::Kustomization,
            ),
        }
        self.list(folder, path, false);
    }

    /// Copies the files that lead to the release or the pods.
    pub fn copy_files(&mut self, build: ObjectSource) {
        let (links, theirs) = (self.links, self.example.build);
        let Some(main_document) = self.example.main_document else {
            return;
        };
        let is_declaration = links[main_document].declares().is_some();
        match build {
            _ if is_declaration => self.declare(main_document),
            ObjectSource::NamedChart | ObjectSource::SharedChart | ObjectSource::Remote => {
                self.declarations()
                    .into_iter()
                    .for_each(|id| self.declare(id));
            }
            ObjectSource::Pods if theirs.is_plain() && !links[main_document].is_kustomization() => {
                let path = self.renaming.path(&links[main_document].path);
                // A file's name is taken only if it says what is in it, or whose it is.
                let is_telling = holds(path.name(), &self.renaming.name.new)
                    || path.name().starts_with("deploy");
                match holds(path.as_str(), &self.renaming.name.new)
                    && theirs == ObjectSource::Pods
                    && is_telling
                {
                    true => self.copy(main_document, Purpose::Manifests),
                    false => self.replace_main_document(
                        main_document,
                        &format!("deployment.{}", path.extension()),
                        Purpose::Manifests,
                    ),
                }
            }
            ObjectSource::Pods | ObjectSource::Settings => {
                self.replace_main_document(main_document, "deployment.yaml", Purpose::Manifests)
            }
            ObjectSource::HelmRelease if theirs == build => {
                self.copy(main_document, Purpose::HelmRelease);
                if self.wanted.request.source().is_some_and(|own| {
                    !matches!(own, crate::model::request::WorkloadSource::LocalChart(_))
                }) {
                    self.copy_source(main_document);
                }
            }
            ObjectSource::HelmRelease => {
                self.replace_main_document(main_document, self.release_file, Purpose::HelmRelease)
            }
            ObjectSource::Wrapper if theirs == build => self.copy(main_document, Purpose::Chart),
            ObjectSource::Wrapper => {
                self.replace_main_document(main_document, "Chart.yaml", Purpose::Chart)
            }
            ObjectSource::OwnChart => self.register(
                &links[main_document].path,
                &self.renaming.path(&links[main_document].path),
            ),
            ObjectSource::Inflated | ObjectSource::RemoteBase
                if links[main_document].is_kustomization() =>
            {
                self.copy(main_document, Purpose::Kustomization)
            }
            ObjectSource::Inflated | ObjectSource::RemoteBase => self.replace_main_document(
                main_document,
                "kustomization.yaml",
                Purpose::Kustomization,
            ),
        }
    }
}
