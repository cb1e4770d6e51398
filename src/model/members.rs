//! The files, documents and entries that exist for some workloads alone.
//!
//! The workloads are one app on some of its clusters. What another cluster reads too is no member.

use std::collections::BTreeSet;

use foldhash::HashSet;

use super::leaving::Leaving;
use super::{Applied, Form, Location, Model, Source};
use crate::kube::kustomize::{is_kustomization, kustomization_in, named_files};
use crate::kube::{Input, Origin};
use crate::repo::{File, RepoPath};
use crate::yaml::{FileId, Node, Place, Step};

#[derive(Clone, Debug, PartialEq)]
pub enum Member {
    File(RepoPath),
    /// A document, an item or a key, in a file that stays.
    Entry(Location),
}

#[derive(Default)]
pub struct Members<'a> {
    pub own: Vec<Member>,
    /// These objects must leave, and all that yields them is read by another cluster too.
    pub shared: Vec<Applied<'a>>,
    /// The charts and components that only these workloads use, and that are kept apart from them.
    pub kept_apart: BTreeSet<RepoPath>,
}

/// What the objects that stay are made of.
#[derive(Default)]
struct Staying {
    /// Documents, and entries of kustomizations.
    places: HashSet<Place>,
    inputs: HashSet<Input>,
    files: HashSet<FileId>,
}

struct Search<'a, 'l> {
    model: &'a Model<'a>,
    leaving: &'l Leaving<'a>,
    staying: Staying,
    /// The kustomization entries that lead to objects that leave.
    leading: HashSet<Place>,
    /// The nodes to take out of their files, and the files that go for more than being unread.
    cuts: Vec<Place>,
    dropped: HashSet<FileId>,
    found: Members<'a>,
}

fn has_templates_of_pods(model: &Model, chart: &RepoPath) -> bool {
    let templates = model.snapshot.files_under(&chart.child("templates"));
    let kinds = [
        "Deployment",
        "StatefulSet",
        "DaemonSet",
        "CronJob",
        "Rollout",
    ];
    let runs_pods = |line: &str| {
        line.strip_prefix("kind:")
            .is_some_and(|kind| kinds.contains(&kind.trim()))
    };
    templates
        .iter()
        .any(|file| file.text().lines().any(runs_pods))
}

impl<'a> Search<'a, '_> {
    /// Whether all that a kustomization lists leaves. It may list what yields no object here.
    fn leaves_whole(&self, list: &File) -> bool {
        let document = list.document();
        let mut entries = ["resources", "bases"]
            .iter()
            .flat_map(|key| document[*key].items());
        let is_only_theirs = |entry: &Node| {
            self.leading.contains(&entry.at) && !self.staying.places.contains(&entry.at)
        };
        self.leaving.is_in_own_folder(&list.path) && !self.staying.files.contains(&list.id)
            || !self.staying.files.contains(&list.id)
                && ["helmCharts", "components"]
                    .iter()
                    .all(|key| document[*key].is_empty())
                && entries.all(is_only_theirs)
    }

    /// Takes out the outermost entry that leads to nothing else. Returns whether there is one.
    fn cut_listing(&mut self, applied: &Applied<'a>) -> bool {
        let snapshot = self.model.snapshot;
        let entries: Vec<&Node> = applied.listings().collect();
        let list_of = |entry: &Node| snapshot.file(entry.at.file);
        // A scan finds a kustomization with no entry, so the file itself must go.
        if matches!(applied.source.form, Form::Scan)
            && let Some(list) = entries.first().and_then(|entry| list_of(entry))
            && self.leaves_whole(list)
        {
            self.drop_folder_from_scan(list);
            return true;
        }
        let leads_to_nothing_else = |index: &usize| {
            let mut below = entries[index + 1..]
                .iter()
                .filter_map(|entry| list_of(entry));
            let is_base = |list: &File| self.staying.files.contains(&list.id);
            !self.staying.places.contains(&entries[*index].at)
                && below.next().is_none_or(|list| {
                    is_base(list) && self.is_base_of_own(list) || self.leaves_whole(list)
                })
        };
        let index = (0..entries.len()).find(leads_to_nothing_else);
        self.cuts.extend(index.map(|index| entries[index].at));
        index.is_some()
    }

    /// Whether a kustomization that another cluster keeps yields only what leaves here.
    fn is_base_of_own(&self, list: &File) -> bool {
        let mut entries = list.document()["resources"].items().iter();
        self.leaving.is_in_own_folder(&list.path)
            || entries.all(|entry| self.leading.contains(&entry.at))
    }

    /// With its kustomization gone, the scan would apply whatever YAML is left in the folder.
    fn drop_folder_from_scan(&mut self, list: &File) {
        let files = self.model.snapshot.files_under(&list.path.parent());
        self.dropped.extend(
            files
                .iter()
                .filter(|file| file.path.is_yaml())
                .map(|file| file.id),
        );
        self.dropped.insert(list.id);
    }

    /// Takes out what a template makes the object of. Returns whether that is the object's alone.
    fn cut_inputs(&mut self, applied: &Applied<'a>) -> bool {
        let snapshot = self.model.snapshot;
        let mut free: Vec<&Input> = applied
            .inputs
            .iter()
            .filter(|own| !self.staying.inputs.contains(own))
            .collect();
        free.retain(|own| matches!(own, Input::Element(_) | Input::File(_) | Input::Folder(_)));
        // In a matrix, the other half may be unused too, and is still no part of this workload.
        let names_it = |input: &&Input| match input {
            Input::Element(at) => {
                let entry = Location::at(snapshot, *at);
                let key = entry.steps().last().is_some_and(
                    |step| matches!(step, Step::Key(key) if self.leaving.is_named_in(key)),
                );
                key || entry
                    .written(snapshot)
                    .any_scalar(|text| self.leaving.is_named_in(text))
            }
            Input::File(id) => snapshot.file(*id).is_some_and(|file| {
                self.leaving.is_named_in(file.path.as_str())
                    || self.leaving.is_named_in(file.text())
            }),
            _ => true,
        };
        if applied.inputs.len() > 1
            && (free.iter().any(names_it) || free.len() < applied.inputs.len())
        {
            let is_last = |own: &&Input| applied.inputs.last() == Some(*own);
            let has_named = free.iter().any(names_it);
            free.retain(|own| names_it(own) || !has_named && is_last(own));
        }
        let has_line = free.iter().any(|own| matches!(own, Input::Element(_)));
        for input in &free {
            match input {
                Input::Element(at) => self.cut_element(applied, *at),
                Input::File(id) => drop(self.dropped.insert(*id)),
                Input::Folder(folder) if !has_line || self.leaving.is_in_own_folder(folder) => {
                    self.dropped
                        .extend(snapshot.files_under(folder).iter().map(|file| file.id));
                }
                _ => {}
            }
        }
        !free.is_empty()
    }

    /// An entry of a root's values may be continued in the root's other values files.
    fn cut_element(&mut self, applied: &Applied<'a>, at: Place) {
        let (model, snapshot) = (self.model, self.model.snapshot);
        self.cuts.push(at);
        let Some(workload) = model.owner_of(applied) else {
            return;
        };
        for other in model.in_each_values_file(workload, &Location::at(snapshot, at)) {
            let place = other.written(snapshot).at;
            let mut readers = model.reconcilers.iter().filter(|own| own.reads(place.file));
            if place != Place::NOWHERE && readers.all(|reader| self.leaving.is_root_of_one(reader))
            {
                self.cuts.push(place);
            }
        }
    }

    /// Takes out the document of a chart's template that spells the object out, with the switch in
    /// the chart's values that only this template reads.
    fn cut_template(&mut self, applied: &Applied<'a>) -> bool {
        let snapshot = self.model.snapshot;
        let Some(file) = snapshot
            .file(applied.node.at.file)
            .filter(|_| !self.staying.places.contains(&applied.node.at))
        else {
            return false;
        };
        let kinds = file
            .text()
            .lines()
            .filter(|line| line.starts_with("kind:"))
            .count();
        let leaving = self
            .leaving
            .objects
            .iter()
            .filter(|own| own.node.at.file == file.id);
        if self.staying.files.contains(&file.id)
            || kinds > HashSet::from_iter(leaving.map(|own| own.node.at)).len()
        {
            let document = Location::of_rendered(snapshot, &applied.node);
            self.found.own.push(Member::Entry(document.clone()));
            return document.is_known();
        }
        self.dropped.insert(file.id);
        let others = snapshot.files_under(&file.path.parent());
        let is_read_elsewhere = |key: &str| {
            others
                .iter()
                .any(|own| own.id != file.id && own.text().contains(key))
        };
        let is_switch = |key: &str| {
            self.leaving.is_called(key) && file.text().contains(key) && !is_read_elsewhere(key)
        };
        for layer in applied
            .source
            .values
            .layers
            .iter()
            .filter(|layer| layer.file().is_some())
        {
            let sections = layer.values.entries().iter().map(|(_, value)| value);
            let entries = [&layer.values]
                .into_iter()
                .chain(sections)
                .flat_map(Node::entries);
            self.cuts.extend(
                entries
                    .filter(|(key, _)| is_switch(key.text()))
                    .map(|(_, value)| value.at),
            );
        }
        true
    }

    /// Sees to it that the reconciler which stays no longer applies the object.
    fn take_out(&mut self, applied: &Applied<'a>) {
        let is_cut = match applied.origin {
            Origin::Templated { .. } => self.cut_inputs(applied),
            Origin::Rendered if applied.elements().next().is_some() => self.cut_inputs(applied),
            Origin::Rendered => self.cut_template(applied),
            _ => {
                let is_unshared = !self.staying.places.contains(&applied.node.at);
                let is_unlisted = self.cut_listing(applied);
                if is_unshared
                    && !(is_unlisted && matches!(applied.origin, Origin::Generated { .. }))
                {
                    self.cut_document(applied.node.at);
                }
                is_unshared || is_unlisted
            }
        };
        if !is_cut {
            self.found.shared.push(*applied);
        }
    }

    fn cut_document(&mut self, at: Place) {
        let Some(file) = self.model.snapshot.file(at.file) else {
            return;
        };
        self.cuts.push(at);
        if file
            .documents()
            .iter()
            .all(|document| self.cuts.contains(&document.at))
        {
            self.dropped.insert(file.id);
        }
    }

    /// Takes out the patches and overrides that reach only what leaves. A patch of every object of
    /// a kind is a rule for whatever may come, and stays.
    fn cut_overrides(&mut self, unread: &HashSet<FileId>) {
        let snapshot = self.model.snapshot;
        let mut staying_entries = HashSet::default();
        for input in &self.staying.inputs {
            if let Input::Patch { entry, .. } = input {
                staying_entries.insert(*entry);
            }
        }
        let hosted = self.leaving.hosted();
        let inputs: HashSet<&Input> = hosted.flat_map(|own| &own.object.inputs).collect();
        for input in inputs
            .into_iter()
            .filter(|own| !self.staying.inputs.contains(own))
        {
            let (Input::Patch { entry: at, .. } | Input::Image(at) | Input::Replicas(at)) = input
            else {
                continue;
            };
            let entry = Location::at(snapshot, *at).written(snapshot);
            let is_for_a_kind = entry["target"].is_map()
                && entry["target"]["name"]
                    .str()
                    .is_none_or(|name| name.contains('*'));
            let is_in_component = snapshot
                .file(at.file)
                .is_some_and(|file| file.document()["kind"].text() == "Component");
            match input {
                _ if is_for_a_kind || is_in_component || unread.contains(&at.file) => {}
                Input::Patch { entry, patch } if staying_entries.contains(entry) => {
                    self.cuts
                        .extend((patch.file != entry.file).then_some(*patch));
                }
                _ => self.cuts.push(*at),
            }
        }
    }

    /// Returns these files with all that their kustomizations lead to, except by an entry that is cut.
    fn reached_from(
        &self,
        start: impl IntoIterator<Item = FileId>,
        cuts: &[Place],
    ) -> HashSet<FileId> {
        let snapshot = self.model.snapshot;
        let (mut reached, mut open) = (HashSet::default(), Vec::from_iter(start));
        while let Some(id) = open.pop() {
            let list = snapshot
                .file(id)
                .filter(|file| is_kustomization(&file.path));
            if let (true, Some(list)) = (reached.insert(id), list) {
                let named = named_files(snapshot, list).into_iter();
                open.extend(
                    named
                        .filter(|(entry, _)| !cuts.contains(&entry.at))
                        .map(|(_, file)| file.id),
                );
            }
        }
        reached
    }

    /// The files that the entries which are cut lead to, and those that are dropped.
    fn behind_cuts(&self) -> HashSet<FileId> {
        let snapshot = self.model.snapshot;
        let lists = self.cuts.iter().filter_map(|at| snapshot.file(at.file));
        let named = lists
            .filter(|file| is_kustomization(&file.path))
            .flat_map(|list| named_files(snapshot, list));
        let targets = named
            .filter(|(entry, _)| self.cuts.contains(&entry.at))
            .map(|(_, file)| file.id);
        self.reached_from(targets.chain(self.dropped.iter().copied()), &[])
    }

    /// The files of a source that leaves. A team's chart is source code, which outlives its use.
    fn files_of(&mut self, source: &Source, has_release: bool) -> Vec<FileId> {
        let (model, snapshot) = (self.model, self.model.snapshot);
        let under = |folder: &RepoPath| {
            Vec::from_iter(snapshot.files_under(folder).iter().map(|file| file.id))
        };
        if let Some(chart) = source.chart_folder(snapshot) {
            let is_wrapper =
                has_release && source.folder.is_some() && !has_templates_of_pods(model, &chart);
            if is_wrapper
                || self.leaving.is_beside_declaration(&chart)
                || under(&chart).iter().all(|id| self.dropped.contains(id))
            {
                return under(&chart);
            }
            let mut staying = self.leaving.staying_sources();
            if staying.all(|(_, own)| own.chart_folder(snapshot).as_ref() != Some(&chart)) {
                self.found.kept_apart.insert(chart);
            }
            return Vec::new();
        }
        match (&source.form, &source.folder) {
            // What a plugin reads of its folder is not known.
            (Form::External, Some(folder)) if self.leaving.is_in_own_folder(folder) => {
                under(folder)
            }
            (Form::External, _) => Vec::new(),
            _ => [
                source.build.files.clone(),
                Vec::from_iter(self.keeper_of(source)),
            ]
            .concat(),
        }
    }

    /// The file that only keeps the source's folder in git.
    fn keeper_of(&self, source: &Source) -> Option<FileId> {
        let path = source.folder.as_ref()?.child(".gitkeep");
        let mut staying = self.leaving.staying_sources();
        let is_needless = self.leaving.is_in_own_folder(&path)
            && staying.all(|own| own.1.folder != source.folder);
        Some(
            self.model
                .snapshot
                .file_at(&path)
                .filter(|_| is_needless)?
                .id,
        )
    }

    /// The files that something which stays has a use for.
    fn kept(
        &mut self,
        candidates: &HashSet<FileId>,
        behind_cuts: &HashSet<FileId>,
    ) -> HashSet<FileId> {
        let (model, snapshot) = (self.model, self.model.snapshot);
        let mut used: Vec<FileId> = self.staying.files.iter().copied().collect();
        let leaving = self.leaving.workloads.iter();
        let values = Vec::from_iter(leaving.flat_map(|own| self.leaving.values_files(own)));
        for (owner, source) in self.leaving.staying_sources() {
            let mut objects = model.applied_by(owner).peekable();
            // Nobody goes on applying a folder by hand that has nothing left in it.
            if !owner.is_controller()
                && objects.peek().is_some()
                && objects.all(|own| self.leaving.contains(&own))
            {
                continue;
            }
            let is_host = self.leaving.is_host(owner);
            // A root that walks through a folder opens the values files in it, and takes nothing from them.
            let walks = matches!(source.form, Form::Directory(_) | Form::Scan);
            let is_needless =
                |id: &FileId| is_host && behind_cuts.contains(id) || walks && values.contains(id);
            used.extend(source.build.files.iter().filter(|id| !is_needless(id)));
            used.extend(
                source
                    .folder
                    .as_ref()
                    .and_then(|folder| Some(kustomization_in(snapshot, folder)?.id)),
            );
            let is_read_whole =
                matches!(source.form, Form::External | Form::LocalChart) && !is_host;
            let folder = source
                .chart_folder(snapshot)
                .or(source.folder.clone())
                .filter(|_| is_read_whole);
            let files = folder
                .iter()
                .flat_map(|folder| snapshot.files_under(folder));
            used.extend(
                files
                    .filter(|file| !model.is_reached(file.id))
                    .map(|file| file.id),
            );
        }
        for workload in model.workloads.iter().filter(|own| !self.leaving.has(own)) {
            used.extend(self.leaving.values_files(workload));
        }
        let read_folders: Vec<RepoPath> = candidates
            .iter()
            .filter_map(|id| snapshot.file(*id))
            .filter(|file| is_kustomization(&file.path) || file.path.name() == "Chart.yaml")
            .map(|file| file.path.parent())
            .collect();
        for list in snapshot.files().filter(|file| is_kustomization(&file.path)) {
            let folder = list.path.parent();
            if !candidates.contains(&list.id) {
                // An overlay that no root here reaches may be for a cluster that git does not show.
                let is_a_leftover = read_folders.iter().any(|own| folder.is_within(own));
                used.extend((!model.is_reached(list.id) && !is_a_leftover).then_some(list.id));
            } else if list.document()["kind"].text() == "Component"
                && !self.leaving.is_in_own_folder(&folder)
            {
                used.push(list.id);
                let mut readers = self
                    .leaving
                    .staying_sources()
                    .filter(|(owner, _)| !self.leaving.is_host(owner));
                if !self.staying.files.contains(&list.id)
                    && !readers.any(|(_, source)| source.build.files.contains(&list.id))
                {
                    self.found.kept_apart.insert(folder);
                }
            }
        }
        self.reached_from(used, &self.cuts)
    }

    fn finish(mut self) -> Members<'a> {
        let (model, snapshot) = (self.model, self.model.snapshot);
        self.cut_overrides(&self.behind_cuts());
        let behind_cuts = self.behind_cuts();
        let mut candidates = behind_cuts.clone();
        for (owner, source) in self.leaving.sources() {
            candidates.extend(self.files_of(source, !model.releases_of(owner.id).is_empty()));
        }
        for workload in &self.leaving.workloads {
            candidates.extend(self.leaving.values_files(workload));
        }
        let kept = self.kept(&candidates, &behind_cuts);
        candidates.retain(|id| !kept.contains(id));
        // A file that is no longer listed, and that another overlay keeps, stays whole.
        self.cuts.retain(|at| {
            let stays_whole = kept.contains(&at.file) && self.dropped.contains(&at.file);
            !candidates.contains(&at.file) && !stays_whole
        });
        self.cuts
            .sort_by_key(|at| std::cmp::Reverse((at.file, at.start)));
        self.cuts.dedup();
        for at in &self.cuts {
            let entry = Location::at(snapshot, *at);
            let list = entry.parent();
            let is_emptied = list
                .written(snapshot)
                .items()
                .iter()
                .all(|item| self.cuts.contains(&item.at));
            // An empty `resources` keeps the kustomization valid.
            let is_optional = matches!(list.steps(), [.., Step::Key(key)] if OPTIONAL_LISTS.contains(&key.as_str()));
            // The patches that take shared objects out are about to join the list.
            let member = Member::Entry(
                if is_emptied && is_optional && self.found.shared.is_empty() {
                    list
                } else {
                    entry
                },
            );
            if !self.found.own.contains(&member) {
                self.found.own.push(member);
            }
        }
        let paths = BTreeSet::from_iter(
            candidates
                .iter()
                .filter_map(|id| Some(&snapshot.file(*id)?.path)),
        );
        self.found
            .own
            .extend(paths.into_iter().cloned().map(Member::File));
        self.found
    }
}

const OPTIONAL_LISTS: [&str; 8] = [
    "patches",
    "patchesStrategicMerge",
    "patchesJson6902",
    "images",
    "replicas",
    "generators",
    "configMapGenerator",
    "secretGenerator",
];

impl<'a> Leaving<'a> {
    /// An entry comes before the file that it names, and a later entry before an earlier one, whose
    /// position its removal would not shift.
    pub fn members(&self) -> Members<'a> {
        let model = self.model;
        let mut search = Search {
            model,
            leaving: self,
            staying: Staying::default(),
            leading: HashSet::default(),
            cuts: Vec::new(),
            dropped: HashSet::default(),
            found: Members::default(),
        };
        for applied in model.applied() {
            let entries = applied.object.listings().map(|entry| entry.at);
            if self.contains(&applied) {
                search.leading.extend(entries);
                continue;
            }
            for at in entries.chain([applied.node.at]) {
                search.staying.places.insert(at);
                search.staying.files.insert(at.file);
            }
            search.staying.inputs.extend(applied.inputs.iter().cloned());
        }
        for applied in self.hosted() {
            search.take_out(applied);
        }
        search.finish()
    }
}
