//! Finds what a plan is meant to do in the model of the planned repository.

use crate::engine::roots::Root;
use crate::failure::{Failure, Result};
use crate::kube::envsubst::is_unresolved;
use crate::kube::kustomize::is_kustomization;
use crate::kube::{Gap, Object, sops};
use crate::model::request::{Package, WorkloadSource};
use crate::model::{Model, Reconciler, Release, ReleaseId, Role, Values};
use crate::plan::Plan;
use crate::repo::RepoPath;
use crate::yaml::Node;

const HELP: &str =
    "choose the root with --root or a neighbour with --like, or add the workload by hand";

/// A new workload: the root that must lead to it, and what it must run.
pub struct Addition {
    source: WorkloadSource,
    namespace: String,
    root_role: Role,
    root_name: String,
    root_folder: Option<RepoPath>,
}

impl Addition {
    pub fn new(root: &Root, source: &WorkloadSource, namespace: &str) -> Self {
        Self {
            source: source.clone(),
            namespace: namespace.to_owned(),
            root_role: root.reconciler.role,
            root_name: root.reconciler.name.clone(),
            root_folder: root.reconciler.folders().next().cloned(),
        }
    }

    fn is_root(&self, reconciler: &Reconciler) -> bool {
        let is_same = reconciler.name == self.root_name
            && reconciler.folders().next() == self.root_folder.as_ref();
        // What people apply is grouped by folder, and a new file can regroup it.
        reconciler.role == self.root_role && (is_same || self.root_role == Role::ByHand)
    }

    fn is_under_root(&self, owner: &Reconciler, model: &Model) -> bool {
        let mut above =
            std::iter::successors(Some(owner), |child| child.parent.map(|id| &model[id]));
        above.any(|above| self.is_root(above))
    }

    fn installs_in<'m>(&self, package: &Package, model: &'m Model) -> Vec<&'m Release> {
        let is_it = |release: &&Release| {
            release.chart_name == package.chart.name
                && self.is_under_root(&model[release.owner], model)
        };
        model.releases.iter().filter(is_it).collect()
    }

    /// How many times the root runs a source that is no package.
    fn uses_in(&self, model: &Model) -> usize {
        let uses = |owner: &Reconciler| match &self.source {
            WorkloadSource::LocalChart(folder) => {
                let names_it = |object: &&Object| {
                    RepoPath::parse(object.spec()["chart"]["spec"]["chart"].text()).as_ref()
                        == Some(folder)
                };
                owner.folders().filter(|own| *own == folder).count()
                    + owner.objects().filter(names_it).count()
            }
            WorkloadSource::Git(git) => {
                let names_it = |node: &Node| {
                    node.any_scalar(|text| {
                        text.contains(git.url.rsplit([':', '/']).next().unwrap_or_default())
                    })
                };
                let read = owner.sources.iter().flat_map(|source| &source.build.files);
                let files = read.filter_map(|id| model.snapshot.file(*id));
                usize::from(names_it(owner.spec()))
                    + files
                        .flat_map(|file| file.documents())
                        .filter(|document| names_it(document))
                        .count()
            }
            WorkloadSource::Image(image) => {
                let is_here = |object: &&Object| {
                    let namespace = model.id_under(owner, object).namespace;
                    namespace == self.namespace || is_unresolved(namespace)
                };
                let containers = owner.objects().filter(is_here).flat_map(Object::containers);
                containers
                    .filter(|container| container["image"].text() == image.to_string())
                    .count()
            }
            _ => owner.objects().count(),
        };
        let under_root = model
            .reconcilers
            .iter()
            .filter(|owner| self.is_under_root(owner, model));
        under_root.map(uses).sum()
    }

    pub fn prove(&self, before: &Model, after: &Model, values: &Node) -> Result<()> {
        if let WorkloadSource::Package(package) = &self.source {
            return self.prove_install(package, before, after, values);
        }
        if self.uses_in(after) > self.uses_in(before) {
            return Ok(());
        }
        let (root, namespace) = (&self.root_name, &self.namespace);
        Err(Failure::refused(
            format!(
                "the root {root} would not run {} in the namespace {namespace} from these files",
                self.source.label()
            ),
            HELP,
        ))
    }

    /// What the release has that was not asked for. What cannot be read is not held against it.
    fn difference(
        &self,
        package: &Package,
        release: &Release,
        model: &Model,
        values: &Node,
    ) -> Option<String> {
        let is_known = |text: &&str| !is_unresolved(text);
        let version = release
            .pin()
            .str()
            .filter(is_known)
            .map(|pin| pin.replace('_', "+"));
        let namespace = if package.is_bundle {
            None
        } else {
            release.namespace.as_deref().filter(is_known)
        };
        let (layers, is_all) = Values::read(&release.values, model.snapshot);
        let delivered = Values::merged(&layers);
        if let Some(version) = version.filter(|version| *version != package.pin.text()) {
            return Some(format!("at the version {version}"));
        }
        if let Some(namespace) = namespace.filter(|namespace| *namespace != self.namespace) {
            return Some(format!("into the namespace {namespace}"));
        }
        let delivered = delivered.positions();
        let lacking = values
            .entries()
            .iter()
            .find(|(key, value)| is_all && !value.is_null() && !delivered.contains_key(key.text()));
        lacking.map(|(key, _)| format!("without the value `{}`", key.text()))
    }

    fn prove_install(
        &self,
        package: &Package,
        before: &Model,
        after: &Model,
        values: &Node,
    ) -> Result<()> {
        let (chart, root) = (&package.chart.name, &self.root_name);
        let as_asked = |model: &Model| {
            let installs = self.installs_in(package, model).into_iter();
            installs
                .filter(|release| self.difference(package, release, model, values).is_none())
                .count()
        };
        if as_asked(after) > as_asked(before) {
            return Ok(());
        }
        let earlier: Vec<&str> = self
            .installs_in(package, before)
            .iter()
            .map(|release| release.name.as_str())
            .collect();
        let new = self
            .installs_in(package, after)
            .into_iter()
            .find(|release| !earlier.contains(&release.name.as_str()));
        Err(
            match new.and_then(|release| {
                Some((release, self.difference(package, release, after, values)?))
            }) {
                Some((release, difference)) => {
                    let other = release
                        .namespace
                        .as_ref()
                        .filter(|namespace| **namespace != self.namespace);
                    let pinned_in = after.snapshot.file(release.pin().at.file);
                    let earlier_file = pinned_in.filter(|file| before.snapshot.exists(&file.path));
                    let help = match (other, earlier_file) {
                        (Some(namespace), _) => format!("give --namespace {namespace}"),
                        (None, Some(file)) if difference.contains("version") => format!(
                            "a patch in {} reaches every release there: give its `target` a `name`",
                            file.path
                        ),
                        _ => HELP.to_owned(),
                    };
                    Failure::refused(
                        format!("the root {root} would install {chart} {difference}"),
                        help,
                    )
                }
                None => Failure::refused(
                    format!("the root {root} would not install {chart} from these files"),
                    HELP,
                ),
            },
        )
    }

    /// Returns a gap if no root in git leads to the workload, since then its deployment cannot be
    /// proved.
    pub fn doubt(&self) -> Option<Gap> {
        let why = match self.root_role {
            Role::Declared | Role::Implied => return None,
            Role::ByHand => {
                "no root in git applies its neighbours, so apply it the way that you apply them"
            }
            Role::Assumed | Role::Outside => {
                "its root is declared outside git, so it only follows its neighbours"
            }
        };
        Some(Gap::new("that the workload gets deployed", why))
    }
}

/// Checks that everything that was applied before the change is still applied after it.
pub fn keeps_what_was_applied(before: &Model, after: &Model) -> Result<()> {
    for applied in before.applied() {
        let id = before.id(&applied);
        let is_known = applied.owner.role != Role::ByHand && !sops::is_ciphertext(id.kind);
        if is_known
            && after
                .find_anywhere(id.kind, id.namespace, id.name)
                .next()
                .is_none()
        {
            return Err(Failure::refused(
                format!("after this change, {id} would no longer be applied"),
                HELP,
            ));
        }
    }
    Ok(())
}

pub fn applies_new_manifests(plan: &Plan, after: &Model) -> Result<()> {
    let created = plan.changes.iter().filter(|change| change.before.is_none());
    for file in created.filter_map(|change| after.snapshot.file_at(&change.path)) {
        let is_manifest = file.document().get("kind").is_some() || is_kustomization(&file.path);
        if is_manifest && !after.is_reached(file.id) {
            return Err(Failure::refused(
                format!(
                    "nothing would apply {}: no root picks up a file there",
                    file.path
                ),
                HELP,
            ));
        }
    }
    Ok(())
}

/// Names the given values that reach Helm as something else, by Flux's substitution or a patch.
pub fn changed_values(after: &Model, releases: &[ReleaseId], given: &Node) -> Option<String> {
    fn compare(given: &Node, delivered: &Node, path: &str, changed: &mut Vec<String>) {
        let positions = delivered.positions();
        for (key, value) in given.entries() {
            let path = format!("{path}{}", key.text());
            let Some(position) = positions.get(key.text()) else {
                continue;
            };
            let (_, counterpart) = &delivered.entries()[*position];
            if value.is_map() && counterpart.is_map() {
                compare(value, counterpart, &format!("{path}."), changed);
            } else if !value.same(counterpart) {
                changed.push(path);
            }
        }
    }
    let mut changed = Vec::new();
    for layer in &after[*releases.first()?].values {
        if let Values::Inline(delivered) = layer {
            changed.clear();
            compare(given, delivered, "", &mut changed);
        }
    }
    (!changed.is_empty()).then(|| {
        format!(
            "a patch or Flux's substitution changes {} on the way to Helm (under `postBuild`, write `$$` for a `$` that must stay)",
            crate::text::listing(changed)
        )
    })
}
