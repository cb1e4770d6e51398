//! The workload's Namespace: whether one is needed, and where the neighbours keep theirs.

use super::conventions;
use crate::failure::{Failure, Result};
use crate::flag::Flag;
use crate::generate::layout::Layout;
use crate::generate::neighbour_objects::{NeighbourObject, NeighbourObjects};
use crate::generate::neighbours::Neighbour;
use crate::generate::outputs::{FileTarget, Outputs};
use crate::generate::privileges::drop_privileged_level;
use crate::generate::writing_context::{NamespaceMaker, WritingContext};
use crate::generate::{Blueprint, kept_apart};
use crate::kube::scope::is_built_in_namespace;
use crate::model::{Applied, Shape, Workload};
use crate::yaml::Node;

const FILE: &str = "namespace.yaml";

/// Whether a Namespace is a blank that several share, and that each one's kustomization renames. Its
/// file then shows no place for ours. `copies` are all the names that it is built with.
fn is_shared_blank<'n>(
    written: &str,
    built: &str,
    mut copies: impl Iterator<Item = &'n str>,
) -> bool {
    written != built && copies.any(|own| own != built)
}

impl<'a> Blueprint<'a> {
    fn namespace_of(&self, neighbour: &Neighbour<'a>) -> Option<Applied<'a>> {
        // The engine's installer wrote that of its own namespace, and no owner's convention shows in it.
        let own = crate::engine::engine(self.root.reconciler.engine).default_namespace();
        let namespace = Some(&neighbour.holes.namespace).filter(|namespace| *namespace != own)?;
        self.model
            .find(&neighbour.owner.cluster, "Namespace", "", namespace)
    }

    /// Whether most of the voters that have a namespace to themselves keep a Namespace in git.
    fn neighbours_keep_namespaces(&self, test: impl Fn(&Applied) -> bool) -> bool {
        let mut seen = foldhash::HashSet::default();
        let voters = self.neighbours.group().filter(|own| {
            !is_built_in_namespace(&own.holes.namespace) && seen.insert(&own.holes.namespace)
        });
        self.neighbours.most(voters, |own| {
            Some(self.namespace_of(own).is_some_and(|own| test(&own)))
        }) == Some(true)
    }

    fn has_shared_blank(&self, neighbour: &Neighbour<'a>) -> bool {
        let others = self
            .neighbours
            .all
            .iter()
            .filter_map(|other| self.namespace_of(other));
        self.namespace_of(neighbour).is_some_and(|own| {
            let copies = others.filter(|other| other.node.at == own.node.at);
            let written = self.written(own.object)["metadata"]["name"].text();
            is_shared_blank(written, own.name(), copies.map(|own| own.object.name()))
        })
    }

    /// Whether most neighbours get their Namespace from a component. A new kustomization takes the same components.
    fn gets_namespace_from_component(&self) -> bool {
        let is_component = |entry: &Node| {
            let list = self.model.snapshot.file(entry.at.file);
            list.is_some_and(|list| list.document()["kind"].text() == "Component")
        };
        let uses_component = |neighbour: &Neighbour<'a>| {
            let namespace = self.namespace_of(neighbour)?;
            Some(namespace.object.listings().any(is_component) && self.has_shared_blank(neighbour))
        };
        self.neighbours.most(&self.neighbours.all, uses_component) == Some(true)
    }

    /// Whether the namespace is there without this workload.
    pub fn namespace_exists(&self) -> bool {
        let namespace = &*self.request.namespace;
        let belongs_to_workload = |applied: &Applied| {
            self.existing.is_some_and(|own| {
                if own.shape == Shape::Direct {
                    self.neighbours.path_of(applied).parent() == own.path.parent()
                } else {
                    own.owner == applied.owner.id
                }
            })
        };
        let declared = self.find("Namespace", "", namespace);
        let mut others = self.model.workloads.iter().filter(|other| {
            other.name != *self.request.name && self.model.cluster_of(other) == self.cluster
        });
        // What a root that cannot be read applies is unknown, so any manifest in git may be among it.
        let is_written =
            || {
                self.layout.is_some_and(|own| own.root().is_none())
                    && self.model.written("Namespace").iter().any(|own| {
                        own.name() == namespace && !self.model.is_reached(own.node.at.file)
                    })
            };
        is_built_in_namespace(namespace)
            || self.existing.is_none() && is_written()
            || namespace == crate::engine::engine(self.root.reconciler.engine).default_namespace()
            || declared.map_or_else(
                || others.any(|other| other.namespace.as_deref() == Some(namespace)),
                |applied| !belongs_to_workload(&applied),
            )
    }
}

/// The one place that decides whether git gets a Namespace, or the engine is told to make one.
pub fn add(writing: &WritingContext, out: &mut Outputs) -> Result<()> {
    let (blueprint, request) = (writing.blueprint, writing.blueprint.request);
    if blueprint.gets_namespace_from_component() {
        return refuse_settings_of_a_shared_blank(blueprint);
    }
    if request.own_namespace {
        return write(writing, out);
    }
    let is_workloads_namespace = |object: &crate::kube::Object| {
        object.kind() == "Namespace" && object.name() == &*request.namespace
    };
    if blueprint.namespace_exists() || blueprint.given_objects().iter().any(is_workloads_namespace)
    {
        return Ok(());
    }
    // A namespace that the engine makes has no labels.
    let is_labelled = |own: &Applied| {
        own.origin == crate::kube::Origin::Manifest && !own.metadata()["labels"].is_empty()
    };
    let is_in_git = match writing.namespace_maker {
        NamespaceMaker::Nobody => return write(writing, out),
        NamespaceMaker::Another => {
            request.is_new() && blueprint.neighbours_keep_namespaces(is_labelled)
        }
        NamespaceMaker::OnRequest => blueprint.neighbours_keep_namespaces(|_| true),
    };
    // No folder is made up for a Namespace alone where the engine can make it.
    let has_folder =
        writing.unreachable.is_none() && blueprint.layout.is_none_or(Layout::has_folder);
    if is_in_git && (has_folder || !file_target(writing, &neighbours_namespaces(blueprint)).1) {
        return write(writing, out);
    }
    out.needs.creates_namespace = writing.namespace_maker == NamespaceMaker::OnRequest;
    Ok(())
}

fn refuse_settings_of_a_shared_blank(blueprint: &Blueprint) -> Result<()> {
    let answers = &blueprint.request.answers;
    if answers.all(Flag::NamespaceLabel).is_empty()
        && answers.all(Flag::NamespaceAnnotation).is_empty()
    {
        return Ok(());
    }
    Err(Failure::refused(
        "each Namespace here comes from one shared component, so it cannot have labels or annotations of its own",
        "leave them out, and add a patch to the namespace's kustomization afterwards",
    ))
}

/// The Namespaces that git has for the neighbours.
fn neighbours_namespaces<'a>(blueprint: &Blueprint<'a>) -> NeighbourObjects<'a> {
    NeighbourObjects::used_by_neighbours(blueprint, |neighbour| {
        let namespace = blueprint.namespace_of(neighbour)?;
        (!blueprint.has_shared_blank(neighbour)).then_some(namespace.object)
    })
}

fn is_among_own_files(blueprint: &Blueprint, namespace: &NeighbourObject) -> bool {
    let path = blueprint.neighbours.path_of(&namespace.built);
    // It may use the namespace of another app, which has the file among its own.
    let is_in_folder_of = |own: &Workload| {
        own.path.parent() == path.parent()
            && own.name == path.parent().name()
            && own.object.is_some()
    };
    blueprint.model.workloads.iter().any(is_in_folder_of)
        || namespace
            .neighbour
            .is_some_and(|neighbour| match neighbour.is_direct() {
                true => {
                    path.parent() == neighbour.workload.path.parent()
                        && neighbour.footprint.own().any(|member| member.path == path)
                }
                false => neighbour
                    .owner
                    .objects()
                    .any(|own| own.node.at == namespace.built.node.at),
            })
}

/// Where the neighbours keep their Namespaces, and whether that is among their own files.
fn file_target(writing: &WritingContext, theirs: &NeighbourObjects) -> (FileTarget, bool) {
    let (blueprint, own_folder) = (writing.blueprint, &writing.own_folder);
    let (request, mut theirs) = (blueprint.request, theirs.clone().of_chosen());
    let is_apart = theirs.most(|own| !is_among_own_files(blueprint, own));
    theirs
        .all
        .retain(|own| is_among_own_files(blueprint, own) != is_apart);
    if is_apart {
        let apart = kept_apart::file_target(blueprint, &theirs, &request.namespace);
        return apart.map_or_else(|| (own_folder.file_target(FILE), true), |own| (own, false));
    }
    (
        conventions::file_target(writing, &theirs, "Namespace", FILE),
        true,
    )
}

fn write<'a>(writing: &WritingContext<'a>, out: &mut Outputs) -> Result<()> {
    let (blueprint, neighbours, request) = (
        writing.blueprint,
        writing.blueprint.neighbours,
        writing.blueprint.request,
    );
    let theirs = neighbours_namespaces(blueprint);
    let (file_target, is_at_own_folder) = file_target(writing, &theirs);
    if let Some(present) = blueprint.find("Namespace", "", &request.namespace) {
        let path = neighbours.path_of(&present);
        if path != file_target.path || blueprint.existing.is_none() && request.own_namespace {
            return Err(Failure::refused(
                format!(
                    "Namespace {} already belongs to {}, in {path}",
                    request.namespace, present.owner
                ),
                "leave out --own-namespace and the namespace's labels and annotations, or choose another --namespace",
            ));
        }
        if file_target.may_join {
            return Ok(());
        }
    }
    let mut shared = theirs.shared_by_several();
    shared.remove(&["metadata", "name"]);
    drop_privileged_level(&mut shared, &["metadata", "labels"], out);
    let rendered = writing.render(FILE, &Node::NULL, &shared)?;
    let theirs = Vec::from_iter(theirs.all.iter().map(|own| &own.written));
    if let Some(ours) = rendered.documents.first() {
        out.todo.extend(labels_to_choose(&theirs, ours));
    }
    out.needs.reads_folder |= is_at_own_folder;
    out.manifests(file_target, rendered);
    Ok(())
}

fn labels_to_choose(theirs: &[&Node], ours: &Node) -> Vec<String> {
    let [first, _, ..] = theirs else {
        return Vec::new();
    };
    let has = |namespace: &Node, label: &str| namespace["metadata"]["labels"].get(label).is_some();
    let labels = first["metadata"]["labels"].keys();
    let lacking =
        labels.filter(|label| theirs.iter().all(|other| has(other, label)) && !has(ours, label));
    let step = |label| {
        format!(
            "each neighbour's Namespace has the label {label}, with values that differ: give --namespace-label {label}=VALUE"
        )
    };
    lacking.map(step).collect()
}

#[cfg(test)]
mod tests {
    use super::is_shared_blank;

    #[test]
    fn a_blank_is_renamed_and_has_other_copies() {
        assert!(is_shared_blank(
            "not-used",
            "media",
            ["media", "network"].into_iter()
        ));
        assert!(!is_shared_blank("not-used", "media", ["media"].into_iter()));
        assert!(!is_shared_blank(
            "media",
            "media",
            ["media", "network"].into_iter()
        ));
    }
}
