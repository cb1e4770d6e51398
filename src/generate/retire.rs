//! The plan that takes a workload out: its own files and entries, and nothing shared.

use std::collections::BTreeSet;

use foldhash::HashSet;

use crate::engine::argo::project::Projects;
use crate::engine::argo::sources_of;
use crate::engine::roots;
use crate::failure::Result;
use crate::kube::kustomize::{is_kustomization, kustomization_in};
use crate::kube::{Object, Origin};
use crate::model::{Form, Model, Reconciler, ReconcilerId, Shape, Values, Workload};
use crate::plan::{Draft, Edit, Op, Plan, Target};
use crate::repo::{File, RepoPath};
use crate::yaml::Node;

const BY_HAND: &str = "take the workload out of that file yourself, and run this again";

struct Retirement<'a> {
    model: &'a Model<'a>,
    name: &'a str,
    workloads: &'a [&'a Workload],
    /// The workloads' own reconcilers, and those below them.
    leaving: HashSet<ReconcilerId>,
    /// The reconcilers that apply the workloads, and stay.
    hosts: HashSet<ReconcilerId>,
    /// The nodes to take out of files that stay.
    cuts: Vec<Node>,
}

fn below<'a>(model: &'a Model, owner: &'a Reconciler) -> Vec<&'a Reconciler> {
    let children = owner
        .children
        .iter()
        .flat_map(|child| below(model, &model[*child]));
    std::iter::once(owner).chain(children).collect()
}

/// The workload's own reconciler, or the one that exists only to apply that.
fn outermost<'a>(model: &'a Model, workload: &Workload) -> &'a Reconciler {
    roots::go_between(model, workload).unwrap_or(&model[workload.owner])
}

/// Whether a segment of a path is named for the workload. `shop`, `shop-app` and `shop.sops` are
/// named for shop, and so is `app-shop`.
fn is_named_for(segment: &str, name: &str) -> bool {
    let marks = ['-', '.', '_'];
    let starts = segment
        .strip_prefix(name)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with(marks));
    starts
        || segment
            .strip_suffix(name)
            .is_some_and(|rest| rest.ends_with(marks))
}

/// The entries of a list or a map that stand for the name, the shallowest first.
fn entry_for(top: &Node, name: &str) -> Option<Node> {
    let mut level = vec![top];
    while !level.is_empty() {
        for node in &level {
            let says_it = |item: &&Node| {
                item.text() == name || item.entries().iter().any(|(_, value)| value.text() == name)
            };
            if let Some(entry) = node
                .get(name)
                .filter(|entry| entry.is_map())
                .or(node.items().iter().find(says_it))
            {
                return Some(entry.clone());
            }
        }
        let children = level.iter().flat_map(|node| {
            node.items()
                .iter()
                .chain(node.entries().iter().map(|(_, value)| value))
        });
        level = children.collect();
    }
    None
}

impl<'a> Retirement<'a> {
    fn others(&self) -> impl Iterator<Item = &'a Workload> {
        let is_leaving = |other: &Workload| {
            self.workloads.iter().any(|own| std::ptr::eq(*own, other))
                || self.leaving.contains(&other.owner)
        };
        self.model
            .workloads
            .iter()
            .filter(move |other| !is_leaving(other))
    }

    /// The object by which the root knows the workload.
    fn anchor(&self, workload: &'a Workload) -> &'a Object {
        workload
            .object
            .as_ref()
            .unwrap_or(&outermost(self.model, workload).declaration)
    }

    fn is_anchor(&self, document: &Node) -> bool {
        self.workloads
            .iter()
            .any(|workload| self.anchor(workload).node.at == document.at)
    }

    /// Whether a part of the path is named for the workload, and no other workload is in there.
    fn belongs(&self, path: &RepoPath) -> bool {
        let name = self.name;
        let is_own = |place: &RepoPath| {
            let segment = if place == path {
                place.stem()
            } else {
                place.name()
            };
            let is_taken = |other: &Workload| {
                let is_longer = other.name.len() > name.len() && is_named_for(segment, &other.name);
                other.name != name && (is_longer || other.path.is_within(place))
            };
            let holds_a_root = self
                .hosts
                .iter()
                .flat_map(|host| self.model[*host].folders())
                .any(|top| top.is_within(place));
            is_named_for(segment, name) && !holds_a_root && !self.others().any(is_taken)
        };
        is_own(path) || path.ancestors().any(|folder| is_own(&folder))
    }

    fn is_used_by_others(&self, file: &File) -> bool {
        let mut staying =
            self.model.reconcilers.iter().filter(|owner| {
                !self.leaving.contains(&owner.id) && !self.hosts.contains(&owner.id)
            });
        let mut releases = self
            .others()
            .flat_map(|other| &other.releases)
            .map(|id| &self.model[*id]);
        staying.any(|owner| owner.is_controller() && owner.reads(file.id))
            || releases.any(|release| {
                release
                    .values
                    .iter()
                    .any(|layer| matches!(layer, Values::File(path) if *path == file.path))
                    || release
                        .source_object
                        .as_ref()
                        .is_some_and(|source| source.node.at.file == file.id)
            })
    }

    fn files_of(&self, owner: ReconcilerId) -> impl Iterator<Item = &'a File> + use<'a> {
        let model = self.model;
        let ids = model[owner]
            .sources
            .iter()
            .flat_map(|source| &source.build.files);
        ids.filter_map(|id| model.snapshot.file(*id))
    }

    /// The workload's files, including those that another cluster reads too.
    fn files(&mut self) -> BTreeSet<RepoPath> {
        let (model, snapshot) = (self.model, self.model.snapshot);
        let (mut files, mut cuts) = (BTreeSet::new(), Vec::new());
        for owner in &self.leaving {
            for source in &model[*owner].sources {
                // A chart of the team's own is source code, which outlives its use.
                let is_teams_chart =
                    matches!(source.form, Form::LocalChart) && model.releases_of(*owner).is_empty();
                let read = source
                    .build
                    .files
                    .iter()
                    .filter_map(|id| snapshot.file(*id));
                let is_inside = |file: &File| {
                    source
                        .folder
                        .as_ref()
                        .is_some_and(|folder| !folder.is_root() && file.path.is_within(folder))
                };
                files.extend(
                    read.filter(|file| {
                        !is_teams_chart && (is_inside(file) || self.belongs(&file.path))
                    })
                    .map(|file| file.path.clone()),
                );
            }
        }
        let read_by_hosts = self.hosts.iter().flat_map(|host| self.files_of(*host));
        files.extend(
            read_by_hosts
                .filter(|file| self.belongs(&file.path))
                .map(|file| file.path.clone()),
        );
        for workload in self.workloads {
            if workload.shape == Shape::Folder && snapshot.is_folder(&workload.path) {
                files.extend(
                    snapshot
                        .files_under(&workload.path)
                        .iter()
                        .map(|file| file.path.clone()),
                );
            }
            let mut objects = vec![self.anchor(workload)];
            for release in workload.releases.iter().map(|id| &model[*id]) {
                for layer in &release.values {
                    if let Values::File(path) = layer
                        && self.belongs(path)
                    {
                        files.insert(path.clone());
                    }
                }
                let shares = |source: &&Object| {
                    let mut theirs = self
                        .others()
                        .flat_map(|other| &other.releases)
                        .filter_map(|id| model[*id].source_object.as_ref());
                    theirs.any(|other| other.node.at == source.node.at)
                };
                objects.extend(
                    release
                        .source_object
                        .iter()
                        .filter(|source| source.kind() != "GitRepository" && !shares(source)),
                );
            }
            for object in objects
                .into_iter()
                .filter(|object| object.origin == Origin::Manifest)
            {
                let Some(file) = snapshot.file(object.node.at.file) else {
                    continue;
                };
                let is_own = |document: &Node| {
                    document.at == object.node.at
                        || self.is_anchor(document)
                        || document["metadata"]["name"].text() == workload.name
                };
                if file.documents().iter().all(is_own) {
                    files.insert(file.path.clone());
                } else if !files.contains(&file.path) {
                    cuts.extend(
                        file.documents()
                            .iter()
                            .filter(|document| is_own(document))
                            .cloned(),
                    );
                }
            }
        }
        self.cuts = cuts;
        files
    }

    /// Takes out what a template makes a workload's declaration from: the element of a list, or the
    /// entry in a chart's values.
    fn cut_entries(&mut self, files: &BTreeSet<RepoPath>) {
        let model = self.model;
        for workload in self.workloads {
            let owner = outermost(model, workload);
            let has_own_file = files.contains(&workload.path)
                || workload.shape == Shape::Folder
                    && model.snapshot.is_folder(&workload.path)
                    && self.belongs(&workload.path);
            let Some(parent) = owner.parent else {
                continue;
            };
            if self.anchor(workload).origin == Origin::Manifest {
                continue;
            }
            let values = self.files_of(parent).filter(|file| {
                file.path.is_yaml()
                    && !has_own_file
                    && file.document().get("kind").is_none()
                    && file.path.name() != "Chart.yaml"
            });
            let spec = model[parent].spec();
            let holders = [&spec["generators"], &spec["inputs"]]
                .into_iter()
                .chain(values.map(File::document));
            let found: Vec<Node> = holders
                .filter_map(|holder| entry_for(holder, self.name))
                .collect();
            self.cuts.extend(found);
        }
    }

    /// Takes out of each kustomization that stays whatever names one of the files.
    fn cut_listings(&mut self, files: &BTreeSet<RepoPath>) {
        let snapshot = self.model.snapshot;
        let name = self.name;
        for list in snapshot.files().filter(|file| {
            is_kustomization(&file.path)
                && self.model.is_reached(file.id)
                && !files.contains(&file.path)
        }) {
            let is_own_cluster = self
                .hosts
                .iter()
                .any(|host| self.model[*host].reads(list.id))
                && !self.is_used_by_others(list);
            let goes = |entry: &Node| {
                let path = if entry.str().is_some() {
                    let written = entry.text().rsplit('=').next().unwrap_or_default();
                    list.path.parent().join(written)
                } else {
                    None
                };
                let file = path.and_then(|path| {
                    snapshot
                        .file_at(&path)
                        .or_else(|| kustomization_in(snapshot, &path))
                });
                file.is_some_and(|file| {
                    files.contains(&file.path) && (is_own_cluster || !self.is_used_by_others(file))
                })
            };
            let mut cuts = Vec::new();
            for (key, entries) in list.document().entries() {
                let is_its = |entry: &&Node| {
                    let is_aimed_at_it = is_own_cluster
                        && key.text().starts_with("patches")
                        && entry["target"]["name"].text() == name;
                    goes(entry)
                        || goes(&entry["path"])
                        || entry["files"].items().iter().any(goes)
                        || is_aimed_at_it
                };
                let own: Vec<&Node> = entries.items().iter().filter(is_its).collect();
                // An empty `resources` keeps the kustomization valid.
                if !own.is_empty()
                    && own.len() == entries.items().len()
                    && key.text() != "resources"
                {
                    cuts.push(entries.clone());
                } else {
                    cuts.extend(own.into_iter().cloned());
                }
            }
            self.cuts.extend(cuts);
        }
    }

    /// Takes back what an AppProject that stays allows to this workload alone.
    fn cut_grants(&mut self, files: &BTreeSet<RepoPath>) {
        let (model, projects) = (self.model, Projects::new(self.model));
        let mut cuts = Vec::new();
        for application in self
            .leaving
            .iter()
            .map(|id| &model[*id])
            .filter(|owner| owner.is("Application"))
        {
            let name = application.spec()["project"].text();
            let Some(project) = projects.find(&application.home, name) else {
                continue;
            };
            let other_users = model.reconcilers.iter().filter(|other| {
                !self.leaving.contains(&other.id) && other.spec()["project"].text() == name
            });
            let is_wanted = |text: &str| {
                other_users.clone().any(|user| {
                    user.spec()
                        .any_scalar(|own| own.trim_end_matches('/') == text.trim_end_matches('/'))
                })
            };
            if files.contains(&model.snapshot.path_of(project.node.at))
                || project.origin != Origin::Manifest
                || other_users.clone().next().is_none()
            {
                continue;
            }
            let is_own_source = |url: &&Node| {
                sources_of(application.spec())
                    .iter()
                    .any(|source| source["repoURL"].same(url))
                    && !is_wanted(url.text())
            };
            let is_own_namespace = |entry: &&Node| {
                entry["namespace"].text() == application.name && !is_wanted(&application.name)
            };
            cuts.extend(
                project.spec()["sourceRepos"]
                    .items()
                    .iter()
                    .filter(is_own_source)
                    .cloned(),
            );
            cuts.extend(
                project.spec()["destinations"]
                    .items()
                    .iter()
                    .filter(is_own_namespace)
                    .cloned(),
            );
        }
        self.cuts.extend(cuts);
    }
}

/// Plans the removal of a workload. `workloads` holds it for each of one or more clusters.
pub fn plan(model: &Model, name: &str, workloads: &[&Workload]) -> Result<Plan> {
    let owners = workloads
        .iter()
        .filter(|workload| workload.shape != Shape::Direct)
        .map(|workload| outermost(model, workload));
    let leaving: HashSet<ReconcilerId> = owners
        .clone()
        .flat_map(|owner| below(model, owner))
        .map(|owner| owner.id)
        .collect();
    let roots = workloads
        .iter()
        .flat_map(|workload| [workload.root, workload.owner]);
    // Another Application may keep each workload's Namespace.
    let namespaces = workloads
        .iter()
        .filter(|workload| workload.namespace.as_deref() == Some(name));
    let keepers = namespaces.filter_map(|workload| {
        Some(
            model
                .find(&model[workload.owner].cluster, "Namespace", "", name)?
                .owner
                .id,
        )
    });
    let hosts = roots
        .chain(keepers)
        .chain(owners.filter_map(|owner| owner.parent))
        .filter(|id| !leaving.contains(id))
        .collect();
    let mut retirement = Retirement {
        model,
        name,
        workloads,
        leaving,
        hosts,
        cuts: Vec::new(),
    };
    let files = retirement.files();
    retirement.cut_entries(&files);
    retirement.cut_listings(&files);
    retirement.cut_grants(&files);

    // An entry goes before the file that it names, and a later entry before an earlier one, whose index it shifts.
    let mut cuts = std::mem::take(&mut retirement.cuts);
    cuts.sort_by_key(|node| std::cmp::Reverse((node.at.file.0, node.at.start)));
    cuts.dedup_by_key(|node| node.at);
    let mut draft = Draft::new(model.snapshot);
    for node in &cuts {
        draft.apply(&Target::of(model.snapshot, node).edit(Op::Remove, BY_HAND))?;
    }
    let mut own: Vec<&File> = files
        .iter()
        .filter_map(|path| model.snapshot.file_at(path))
        .filter(|file| !retirement.is_used_by_others(file))
        .collect();
    own.sort_by_key(|file| {
        (
            !file
                .documents()
                .iter()
                .any(|document| retirement.is_anchor(document)),
            !is_kustomization(&file.path),
        )
    });
    for file in &own {
        draft.apply(&Edit::Delete {
            path: file.path.clone(),
        })?;
    }
    let folders: BTreeSet<RepoPath> = own
        .iter()
        .map(|file| file.path.parent())
        .filter(|folder| folder.name() == name)
        .collect();
    let left = folders
        .iter()
        .flat_map(|folder| model.snapshot.files_under(folder));
    let left: Vec<&RepoPath> = left
        .filter(|file| !files.contains(&file.path) && !model.is_reached(file.id))
        .map(|file| &file.path)
        .collect();
    if !left.is_empty() {
        draft.plan.notes.push(format!(
            "nothing applied these, so they stay: {}",
            crate::text::listing(left)
        ));
    }
    Ok(draft.plan)
}
