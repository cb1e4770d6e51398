//! Each neighbour proposes a whole plan: its footprint with our names, on the chosen clusters.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::built_in::picks_up;
use super::footprint::{Copied, FootprintCopier};
use super::renaming::{CommonFolders, Renaming, Swap, cluster_words, outer_level};
use super::slot::{LayoutProposal, Purpose, ResourceEntry};
use super::wanted::Wanted;
use crate::engine::roots::Root;
use crate::generate::examples::entries::{EntryList, registries};
use crate::generate::examples::words::{around, holds, replaced};
use crate::generate::examples::{
    Example, Examples, Links, ObjectSource, RouteToRoot, is_common_word, namespace_of,
    own_folder_of,
};
use crate::kube::kustomize::{KUSTOMIZATION_NAMES, kustomization_in, settings};
use crate::learn::most_common;
use crate::model::request::WorkloadSource;
use crate::model::{ClusterName, Existence, Reconciler, ReconcilerId, Workload};
use crate::repo::{File, RepoPath, Snapshot};

/// How much more a neighbour counts that is in the chosen folder, has the same kind of source, or
/// runs on every chosen cluster.
const AT_OWN_FOLDER: usize = 64;
const ALIKE: usize = 8;
const ON_THE_CLUSTERS: usize = 4;

pub struct Proposer<'a, 'm> {
    examples: &'a Examples<'m>,
    wanted: &'a Wanted<'a>,
    registries: Vec<EntryList>,
    common: Rc<CommonFolders>,
    by_name: HashMap<&'a str, Vec<&'a Example<'m>>>,
    /// The reconcilers through which something reaches each chosen cluster.
    serving: HashMap<&'a ClusterName, HashSet<ReconcilerId>>,
    other_clusters: Vec<String>,
    release_file: &'a str,
    words: RefCell<HashMap<(ClusterName, ClusterName), Vec<Swap>>>,
}

/// One cluster's part of a proposal.
struct Share<'m> {
    copied: Copied<'m>,
    build: ObjectSource,
    is_alike: bool,
    has_our_source: bool,
    overlay: Option<RepoPath>,
}

impl Share<'_> {
    fn places(
        &self,
    ) -> impl Iterator<Item = (&RepoPath, Option<crate::yaml::Place>, Option<&RepoPath>)> {
        // It is deployed with or without its values.
        let slots = self
            .copied
            .slots
            .iter()
            .filter(|own| !matches!(own.purpose, Purpose::Values | Purpose::BlankValues));
        let slots = slots.map(|own| {
            (
                &own.path,
                own.original.as_ref().map(|own| own.content.at),
                None,
            )
        });
        slots.chain(
            self.copied
                .listings
                .iter()
                .map(|own| (&own.list, None, Some(&own.target))),
        )
    }
}

/// Clusters that share a place share its slot.
fn add_slot(slots: &mut Vec<super::Slot>, slot: super::Slot) {
    let place = |own: &super::Slot| {
        own.original
            .as_ref()
            .filter(|_| matches!(own.purpose, Purpose::Declaration | Purpose::Entry { .. }))
            .map(|own| {
                (
                    own.content.at,
                    own.renaming.on_our_cluster(own.document.label()),
                )
            })
    };
    match slots.iter_mut().find(|own| {
        own.path == slot.path && own.purpose == slot.purpose && place(own) == place(&slot)
    }) {
        Some(known) => known.clusters.extend(slot.clusters),
        None => slots.push(slot),
    }
}

/// The neighbour's root. If that is its own, and is copied with it, the copy joins the one above.
fn root_above_copies<'m>(
    links: &Links<'m>,
    workload: &'m Workload,
    copied: &Copied,
) -> Option<Root<'m>> {
    let is_copied = |reconciler: &&Reconciler| {
        let slots = copied
            .slots
            .iter()
            .filter(|own| own.purpose == Purpose::Declaration);
        slots
            .flat_map(|own| &own.original)
            .any(|own| own.content.at == reconciler.declaration.node.at)
    };
    let above = links.model.ancestry(workload.root).filter(is_copied).last();
    above
        .and_then(|own| Root::of(&links.model[own.parent?]))
        .or_else(|| Root::holding(links.model, workload))
}

/// Fills in the folders and the paths by which proposals are compared.
fn note_paths(proposal: &mut LayoutProposal, snapshot: &Snapshot, name: &str) {
    let is_named =
        |own: &&super::Slot| holds(own.path.as_str(), name) && own.purpose != Purpose::Source;
    let mut own = Vec::from_iter(proposal.slots.iter().filter(is_named));
    own.sort_by_key(|own| own.purpose != Purpose::Declaration);
    proposal.usual_folders = own
        .iter()
        .map(|own| own_folder_of(&own.path, name))
        .collect();

    for slot in &proposal.slots {
        let has_a_folder =
            slot.purpose == Purpose::Manifests && holds(slot.path.parent_str(), name);
        proposal.paths.insert(if has_a_folder {
            slot.path.parent()
        } else {
            slot.path.clone()
        });
    }
    if let Some(overlay) = proposal.overlay.as_ref().filter(|_| {
        proposal.build == ObjectSource::Pods && proposal.first(Purpose::Manifests).is_none()
    }) {
        proposal
            .paths
            .extend([overlay.clone(), overlay.child(KUSTOMIZATION_NAMES[0])]);
    }
    for listing in &proposal.listings {
        proposal
            .paths
            .extend(list_that_lacks(snapshot, listing).map(|file| file.path.clone()));
    }
}

/// The kustomization that is there already, and would get the entry.
fn list_that_lacks<'s>(snapshot: &'s Snapshot, listing: &ResourceEntry) -> Option<&'s File> {
    let file = kustomization_in(snapshot, &listing.list)?;
    let list = settings(file);
    let mut entries = list["resources"].strings().chain(list["bases"].strings());
    (!entries.any(|own| listing.list.join(own).as_ref() == Some(&listing.target))).then_some(file)
}

impl<'a, 'm> Proposer<'a, 'm> {
    pub fn new(examples: &'a Examples<'m>, wanted: &'a Wanted<'a>) -> Self {
        let model = examples.links.model;
        let mut by_name: HashMap<&str, Vec<_>> = HashMap::default();
        for example in &examples.all {
            by_name.entry(&example.name).or_default().push(example);
        }
        let serving = |cluster| {
            let there = model
                .reconcilers
                .iter()
                .filter(|own| model.cluster_name(&own.cluster) == cluster);
            (
                cluster,
                there
                    .flat_map(|own| model.ancestry(own.id))
                    .map(|own| own.id)
                    .collect(),
            )
        };
        let mut other_clusters = model.clusters_of(&model.workloads);
        other_clusters.retain(|name| wanted.allowed.iter().all(|own| !holds(&own.short, name)));
        // A folder of declarations that people apply together is a cluster, and a renamed one would be another.
        let by_hand = model
            .reconcilers
            .iter()
            .filter(|own| own.existence == Existence::ByHand && own.children.len() > 1);
        let of_clusters = by_hand
            .map(|own| model.cluster_name(&own.cluster))
            .filter(|own| wanted.allowed.contains(own));
        let of_clusters = of_clusters.filter_map(|own| RepoPath::parse(&own.full));
        let fixed = wanted.folder.iter().chain(&wanted.root).cloned();
        let fixed = fixed.chain(of_clusters.filter(|own| model.snapshot.is_folder(own)));
        let releases = examples
            .all
            .iter()
            .filter(|own| own.build == ObjectSource::HelmRelease);
        let files = releases
            .filter_map(|own| Some(&examples.links[own.main_document?].path))
            .filter(|own| is_common_word(own.stem()));
        Self {
            release_file: most_common(files.map(RepoPath::name)).unwrap_or("helm-release.yaml"),
            registries: registries(&examples.links),
            common: CommonFolders::of(examples, fixed).into(),
            serving: wanted.clusters.iter().map(serving).collect(),
            words: RefCell::default(),
            examples,
            wanted,
            by_name,
            other_clusters,
        }
    }

    fn renaming(&self, example: &Example, workload: Option<&Workload>) -> Renaming {
        let (links, model, request) = (
            &self.examples.links,
            self.examples.links.model,
            self.wanted.request,
        );
        // If `shop-live` is kept in `shop/`, the new name loses the same word.
        let bare = |label: &str| {
            let (before, after) = around(label, &example.name)?;
            let rest = request.name.strip_prefix(before).unwrap_or(&request.name);
            Some(rest.strip_suffix(after).unwrap_or(rest))
                .filter(|own| !own.is_empty() && own.len() < request.name.len())
        };
        let listed = example
            .workloads
            .iter()
            .filter(|own| self.wanted.allowed.contains(model.cluster_of(own)));
        let mut labels = [&example.label]
            .into_iter()
            .chain(listed.map(|own| &own.name));
        let bare = labels.find_map(|own| bare(own)).unwrap_or(&request.name);
        let main_document = example
            .main_document
            .map(|id| links[id].path.parent())
            .unwrap_or_default();
        let release = workload.and_then(|own| model.first_release(own));
        let is_chosen = |own: &&&Workload| self.wanted.allowed.contains(model.cluster_of(own));
        let elements =
            |own: &&Workload| model[own.owner].declaration.elements().collect::<Vec<_>>();
        let kept = Vec::from_iter(
            example
                .workloads
                .iter()
                .filter(is_chosen)
                .flat_map(elements),
        );
        let all = example.workloads.iter().flat_map(elements);
        Renaming {
            name: Swap {
                old: example.name.clone(),
                new: self.wanted.short_name.clone().unwrap_or(bare.to_owned()),
            },
            name_in_fields: bare.to_owned(),
            namespace: Swap {
                old: workload
                    .and_then(|own| namespace_of(links, example.main_document, own))
                    .unwrap_or(&example.namespace)
                    .to_owned(),
                new: request.namespace.to_string(),
            },
            outer: outer_level(&main_document, &example.name),
            common: self.common.clone(),
            given: match request.source() {
                Some(WorkloadSource::LocalChart(chart)) if example.build.is_chart_folder() => {
                    Some((main_document.clone(), chart.clone()))
                }
                _ => None,
            },
            chart: release.and_then(|own| own.chart.clone()),
            version: release
                .map(|own| own.pin().text().to_owned())
                .unwrap_or_default(),
            left_out: all
                .filter(|own| !kept.is_empty() && !kept.contains(own))
                .collect(),
            ..Renaming::default()
        }
    }

    fn share(
        &self,
        example: &Example<'m>,
        workload: Option<&'m Workload>,
        cluster: &ClusterName,
        renaming: Renaming,
    ) -> Option<Share<'m>> {
        let (links, wanted) = (&self.examples.links, self.wanted);
        let mut footprint = FootprintCopier {
            route: workload.map(|own| RouteToRoot::new(links, own)),
            registries: &self.registries,
            foreign_words: &self.other_clusters,
            release_file: self.release_file,
            renaming: renaming.into(),
            copied: Copied::default(),
            links,
            wanted,
            example,
            cluster,
        };
        let declarations = footprint.declarations();
        let service = wanted.service_of(links.model, example, !declarations.is_empty())?;
        footprint.copy_files(service.build);
        let has_chart = !matches!(service.build, ObjectSource::Pods | ObjectSource::RemoteBase);
        let shows_values = !has_chart || !service.is_alike || footprint.copy_values(service.build);
        footprint.copy_entries();
        let is_a_chart = |own: &RepoPath| links.model.snapshot.exists(&own.child("Chart.yaml"));
        let folders = declarations.iter().flat_map(|id| links.folders_of(*id));
        let mut folders =
            folders.filter(|own| !is_a_chart(own) && holds(own.as_str(), &example.name));
        // A generator may leave the neighbour's folder out, and would take ours.
        let is_free = |folder: &RepoPath| {
            let mut sources = links.model.reconcilers.iter().flat_map(|own| &own.sources);
            !sources.any(|own| picks_up(own, folder))
        };
        let is_declared = footprint
            .copied
            .slots
            .iter()
            .any(|own| own.purpose == Purpose::Declaration);
        // A patch that names the neighbour is no part of its footprint, so what it does would be missing.
        let patches = workload
            .iter()
            .flat_map(|own| links.model[own.owner].declaration.patches());
        let mut texts = patches.filter_map(|(entry, _)| {
            links
                .model
                .snapshot
                .file(entry.file)?
                .text()
                .get(entry.start as usize..entry.end as usize)
        });
        let is_redirected = declarations.iter().any(|id| {
            links
                .folders_of(*id)
                .iter()
                .any(|own| !links.spells_out(*id, own))
        }) && texts.any(|own| holds(own, &example.name));
        footprint.copied.is_moved |= is_redirected;
        // Its copy would make Applications with the neighbour's names.
        footprint.copied.is_unusable |= declarations
            .iter()
            .any(|id| links[*id].kind() == "ApplicationSet")
            && workload.is_some_and(|own| !holds(&own.name, &example.name));
        (!footprint.copied.is_unusable && (is_declared || !wanted.needs_declaration)).then(|| {
            Share {
                overlay: folders
                    .next()
                    .map(|own| footprint.renaming.path(&own))
                    .filter(is_free),
                is_alike: service.is_alike && (shows_values || !wanted.has_values()),
                has_our_source: self.has_our_source(&footprint.copied),
                copied: footprint.copied,
                build: service.build,
            }
        })
    }

    /// Whether the neighbour shows where a new Flux source goes, and has one of that kind.
    fn has_our_source(&self, copied: &Copied) -> bool {
        let mut releases = copied
            .slots
            .iter()
            .filter(|own| own.purpose == Purpose::HelmRelease)
            .flat_map(|own| &own.original);
        let shows_a_place = self.wanted.has_source
            || copied
                .slots
                .iter()
                .any(|own| own.purpose == Purpose::Source);
        releases.all(|own| {
            let spec = own.document.spec();
            let kind = spec
                .get("chartRef")
                .unwrap_or(&spec["chart"]["spec"]["sourceRef"])["kind"]
                .text();
            match self.wanted.request.package() {
                Some(_) if !shows_a_place => false,
                Some(package) if package.chart.repo.is_oci() => {
                    kind == "OCIRepository"
                        || own
                            .renaming
                            .chart
                            .as_ref()
                            .is_some_and(|own| own.repo.is_oci())
                }
                Some(_) => kind == "HelmRepository",
                None => kind == "GitRepository",
            }
        })
    }

    /// The one in our namespace comes first.
    fn workloads_on(&self, example: &Example<'m>, cluster: &ClusterName) -> Vec<&'m Workload> {
        let mut there = example.workloads.clone();
        there.retain(|own| self.examples.links.model.cluster_of(own) == cluster);
        there.sort_by_key(|own| own.namespace.as_deref() != Some(&self.wanted.request.namespace));
        there
    }

    /// The neighbour's share on that cluster, its root, and whether it runs there. Where it does
    /// not, the paths of a cluster that it runs on stand in.
    fn on_cluster(
        &self,
        example: &Example<'m>,
        cluster: &ClusterName,
        moved: &Option<(RepoPath, RepoPath)>,
    ) -> Option<(Share<'m>, Option<Root<'m>>, bool)> {
        let model = self.examples.links.model;
        let renaming = |example, workload| Renaming {
            moved: moved.clone(),
            ..self.renaming(example, workload)
        };
        if example.workloads.is_empty() {
            let is_this_cluster = |own: &&ClusterName| *own == cluster;
            let words = self
                .other_clusters
                .iter()
                .filter(|_| self.wanted.clusters.iter().any(|own| is_this_cluster(&own)));
            let paths = || {
                example
                    .chain
                    .iter()
                    .map(|id| self.examples.links[*id].path.as_str())
            };
            let is_there = paths().any(|path| holds(path, &cluster.short));
            let donor = words
                .filter(|_| !is_there)
                .find(|word| paths().any(|path| holds(path, word)));
            let swaps = Vec::from_iter(donor.map(|old| Swap {
                old: old.clone(),
                new: cluster.short.clone(),
            }));
            let share = self.share(
                example,
                None,
                cluster,
                Renaming {
                    cluster: swaps,
                    ..renaming(example, None)
                },
            )?;
            return Some((share, None, false));
        }
        let counterparts = self
            .by_name
            .get(&*example.name)
            .into_iter()
            .flatten()
            .filter(|own| own.build == example.build);
        for counterpart in [&example].into_iter().chain(counterparts) {
            if let Some(workload) = self.workloads_on(counterpart, cluster).first().copied() {
                let mut share = self.share(
                    counterpart,
                    Some(workload),
                    cluster,
                    renaming(counterpart, Some(workload)),
                )?;
                let reader = share.copied.readers.iter().rfind(|own| {
                    own.cluster == model[workload.root].cluster
                        && own.is_controller()
                        && model.workload_applied_by(own).is_none()
                });
                let is_elsewhere = reader.filter(|own| {
                    model
                        .ancestry(workload.root)
                        .all(|above| above.id != own.id)
                });
                let root = is_elsewhere
                    .and_then(|own| Root::of(own))
                    .or_else(|| root_above_copies(&self.examples.links, workload, &share.copied));
                share.copied.readers.clear();
                return Some((share, root, true));
            }
        }
        let mut donors = example.workloads.clone();
        donors.sort_by_key(|own| !self.wanted.clusters.contains(model.cluster_of(own)));
        donors.into_iter().take(3).find_map(|donor| {
            let from = model.cluster_of(donor);
            let mut known = self.words.borrow_mut();
            let words = known
                .entry((from.clone(), cluster.clone()))
                .or_insert_with(|| cluster_words(self.examples, from, cluster))
                .clone();
            let share = self.share(
                example,
                Some(donor),
                cluster,
                Renaming {
                    cluster: words,
                    ..renaming(example, Some(donor))
                },
            )?;
            let is_only_ours = |own: &&&'m Reconciler| {
                self.serving[cluster].contains(&own.id)
                    && model.ancestry(donor.owner).all(|above| above.id != own.id)
            };
            let root = Root::of(share.copied.readers.iter().find(is_only_ours)?);
            Some((share, root, false))
        })
    }

    /// The clusters that were not chosen, and that need no more than these shares.
    fn also_reached(
        &self,
        example: &Example<'m>,
        shares: &[Share<'m>],
        moved: &Option<(RepoPath, RepoPath)>,
    ) -> Vec<ClusterName> {
        let model = self.examples.links.model;
        let planned: HashSet<_> = shares.iter().flat_map(Share::places).collect();
        let is_reached = |workload: &&&'m Workload| {
            let cluster = model.cluster_of(workload);
            let renaming = Renaming {
                moved: moved.clone(),
                ..self.renaming(example, Some(workload))
            };
            let mut elements = model[workload.owner].declaration.elements();
            let is_cut = |place| {
                renaming.left_out.contains(&place)
                    && example.chain.iter().any(|id| {
                        self.examples.links[*id].node.at.contains(place)
                            && planned
                                .iter()
                                .any(|own| own.1 == Some(self.examples.links[*id].node.at))
                    })
            };
            !self.wanted.allowed.contains(cluster)
                && !elements.any(is_cut)
                && self
                    .share(example, Some(workload), cluster, renaming)
                    .is_some_and(|own| own.places().all(|place| planned.contains(&place)))
        };
        let reached = example.workloads.iter().filter(is_reached);
        BTreeSet::from_iter(reached.map(|own| model.cluster_of(own).clone()))
            .into_iter()
            .collect()
    }

    /// Whether the path is in another workload's own folder, and we are not named after that one.
    fn is_in_a_neighbours_folder(&self, path: &RepoPath) -> bool {
        let (links, request) = (&self.examples.links, self.wanted.request);
        path.ancestors().any(|folder| {
            let name = folder.name();
            let mut namesakes = self.by_name.get(name).into_iter().flatten();
            let is_chosen = self
                .wanted
                .folder
                .iter()
                .chain(&self.wanted.root)
                .any(|own| own.is_within(&folder));
            let is_in_folder_of_workload = |own: &&Example| {
                own.main_document
                    .is_some_and(|id| links[id].path.is_within(&folder))
            };
            let has_guests = || {
                self.examples
                    .all
                    .iter()
                    .filter(|own| !holds(&own.name, name) && is_in_folder_of_workload(own))
                    .nth(1)
                    .is_some()
            };
            !is_chosen
                && name != &*request.namespace
                && !holds(&request.name, name)
                && namesakes.any(is_in_folder_of_workload)
                && !has_guests()
        })
    }

    fn merged(
        &self,
        example: &Example<'m>,
        moved: Option<(RepoPath, RepoPath)>,
    ) -> Option<LayoutProposal<'m>> {
        let (links, model, wanted) = (&self.examples.links, self.examples.links.model, self.wanted);
        let (mut shares, mut roots, mut is_everywhere) = (Vec::new(), Vec::new(), true);
        for cluster in &wanted.clusters {
            let (share, root, runs_there) = self.on_cluster(example, cluster, &moved)?;
            roots.extend(root.map(|root| (cluster.clone(), root)));
            is_everywhere &= runs_there;
            shares.push(share);
            // One generator may make several Applications of it there, and each needs its folder.
            for workload in self.workloads_on(example, cluster).into_iter().skip(1) {
                let mut renaming = Renaming {
                    moved: moved.clone(),
                    ..self.renaming(example, Some(workload))
                };
                renaming.namespace.new = replaced(
                    &renaming.namespace.old,
                    &example.name,
                    &renaming.name_in_fields,
                );
                shares.extend(self.share(example, Some(workload), cluster, renaming));
            }
        }
        let first = shares.first()?;
        let is_alike = first.is_alike && shares.iter().all(|own| !own.copied.is_moved);
        let main_document = example.main_document.map(|id| &links[id].path);
        let is_other_plain = example.build.is_plain()
            && (example.build == ObjectSource::Settings) != wanted.is_settings();
        let likeness = match (first.has_our_source, is_other_plain) {
            (false, _) => ALIKE / 4,
            (_, true) => ALIKE / 2,
            _ => ALIKE,
        };
        let listed = example.workloads.iter().map(|own| own.name.clone());
        let names = [example.name.clone(), example.label.clone()]
            .into_iter()
            .chain(listed);
        let mut proposal = LayoutProposal {
            names: names
                .chain(main_document.map(ToString::to_string))
                .filter(|own| !own.is_empty())
                .collect(),
            namespace: example.namespace.clone(),
            workloads: example.workloads.clone(),
            has_claim: example.workloads.iter().take(1).any(|own| {
                own.object.is_none()
                    && model[own.owner]
                        .objects()
                        .any(|own| own.kind() == "PersistentVolumeClaim")
            }),
            parts: example
                .workloads
                .iter()
                .find(|own| wanted.clusters.contains(model.cluster_of(own)))
                .map(|own| super::reach::of_parts(model, own, &example.name, wanted.request))
                .unwrap_or_default(),
            build: first.build,
            overlay: first.overlay.clone(),
            runs_elsewhere: example
                .workloads
                .iter()
                .any(|own| !wanted.allowed.contains(model.cluster_of(own))),
            also_reaches: self.also_reached(example, &shares, &moved),
            weight: if is_alike { likeness } else { 1 }
                * if is_everywhere { ON_THE_CLUSTERS } else { 1 },
            slots: Vec::new(),
            listings: Vec::new(),
            paths: BTreeSet::new(),
            usual_folders: Vec::new(),
            roots,
        };
        for Copied {
            slots, listings, ..
        } in shares.into_iter().map(|own| own.copied)
        {
            slots
                .into_iter()
                .for_each(|slot| add_slot(&mut proposal.slots, slot));
            proposal.listings.extend(listings);
        }
        let name = self.renaming(example, None).name.new;
        note_paths(&mut proposal, model.snapshot, &name);
        (!proposal.slots.is_empty() || proposal.build == ObjectSource::OwnChart).then_some(proposal)
    }

    pub fn proposal(&self, example: &Example<'m>) -> Option<LayoutProposal<'m>> {
        let mut proposal = self.merged(example, None)?;
        match (&self.wanted.folder, proposal.usual_folders.first()) {
            (Some(folder), _) if proposal.usual_folders.contains(folder) => {
                // A folder that is named after a namespace fits every neighbour once it is renamed, but fits its own best.
                let is_inside = example
                    .workloads
                    .iter()
                    .any(|own| own.path.is_within(folder));
                proposal.weight *= AT_OWN_FOLDER * if is_inside { ALIKE } else { 1 }
            }
            (Some(folder), Some(own_folder)) => {
                proposal = self.merged(example, Some((own_folder.clone(), folder.clone())))?;
                // To list the chosen folder anew would deploy all that it holds already.
                let snapshot = self.examples.links.model.snapshot;
                let lists_it_anew = |own: &ResourceEntry| {
                    own.target == *folder && list_that_lacks(snapshot, own).is_some()
                };
                if kustomization_in(snapshot, folder).is_some()
                    && proposal.listings.iter().any(lists_it_anew)
                {
                    return None;
                }
            }
            _ => {}
        }
        let mut new = proposal
            .slots
            .iter()
            .filter(|own| !own.joins && own.purpose != Purpose::Source);
        (!new.any(|own| self.is_in_a_neighbours_folder(&own.path))).then_some(proposal)
    }
}
