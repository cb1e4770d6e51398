//! Adds a workload that another cluster has already. The base is reused as it is, and whatever the
//! request has otherwise goes into this cluster's patches.

use super::Inputs;
use crate::failure::{Failure, Result};
use crate::generate::values::ValueChange;
use crate::generate::{KeptFile, is_named, one_cluster};
use crate::kube::{Object, sops};
use crate::model::{Image, Model, Pinning, Shape, Version, Workload};
use crate::ops::conclude::Proposal;
use crate::ops::session::Session;
use crate::ops::workspace::Workspace;
use crate::ops::{bump, lookup, set};
use crate::plan::{Draft, Plan};
use crate::yaml::{self, FileId, Grain, Node, Step, differences, replaced, spelled};

struct Second<'a> {
    workspace: &'a Workspace,
    name: &'a str,
    root: Option<&'a str>,
    /// In an overlay that many workloads share, an entry of `images` would also catch later ones.
    has_own_overlay: bool,
}

/// kustomize merges these lists of a pod by the names of their items.
const NAMED_LISTS: [&str; 4] = ["containers", "initContainers", "env", "volumes"];

/// The patch that gives `present` what `wanted` has. It leaves what only the base has.
fn patch_between(present: &Node, wanted: &Node) -> Node {
    let mut patch = Node::empty_map();
    for difference in differences(present, wanted, Grain::WholeLists) {
        let Some(mut new) = difference.new.cloned() else {
            continue;
        };
        if let (Some(Step::Key(key)), Some(old)) = (difference.steps.last(), difference.old)
            && NAMED_LISTS.contains(&key.as_str())
            && new.is_list()
        {
            new = Node::list(
                new.items()
                    .iter()
                    .filter_map(|item| patch_of_item(old, item)),
            );
        }
        if !new.is_list() || !new.is_empty() {
            patch = replaced(&patch, &difference.steps, new);
        }
    }
    patch
}

fn patch_of_item(list: &Node, wanted: &Node) -> Option<Node> {
    let mut items = list.items().iter();
    let Some(present) = items.find(|item| item["name"].same(&wanted["name"])) else {
        return Some(wanted.clone());
    };
    let fields = patch_between(present, wanted);
    let mut patch = Node::map([("name", wanted["name"].clone())]);
    patch.merge(&fields);
    (!fields.is_empty()).then_some(patch)
}

/// Gives `wanted` the image tags of `present`, and returns the images that it had instead. A tag is
/// overridden as `bump` does it, and not by a patch.
fn with_tags_of(present: &Node, wanted: &Node) -> (Node, Vec<Image>) {
    let (mut rest, mut images) = (wanted.clone(), Vec::new());
    for difference in differences(present, wanted, Grain::Items) {
        let (Some(old), Some(new)) = (difference.old, difference.new) else {
            continue;
        };
        let image = Image::from_manifest(new.text());
        if difference.steps.last() == Some(&Step::Key("image".into()))
            && new.is_scalar()
            && image.repository == Image::from_manifest(old.text()).repository
        {
            rest = replaced(&rest, &difference.steps, old.clone());
            images.push(image);
        }
    }
    (rest, images)
}

/// The manifest without the fields that `set` and `bump` look after.
fn without_release_fields(manifest: &Node) -> Node {
    let mut rest = manifest.clone();
    for key in ["values", "chart", "ref", "source", "sources"] {
        rest.remove(&["spec", key]);
    }
    rest
}

/// Finds a list in which kustomize has put the new items beside the base's, as it does with ports.
fn merged_list(present: &Node, wanted: &Node, built: &Node) -> Option<Vec<Step>> {
    for mut steps in differences(present, wanted, Grain::Items)
        .into_iter()
        .map(|own| own.steps)
    {
        while let Some(step) = steps.last() {
            let length = |tree: &Node| tree.follow(&steps).map_or(0, |list| list.items().len());
            let is_named = matches!(step, Step::Key(key) if NAMED_LISTS.contains(&key.as_str()));
            if !is_named && length(wanted) > 0 && length(built) > length(wanted) {
                return Some(steps);
            }
            steps.pop();
        }
    }
    None
}

fn cannot_differ(what: String) -> Failure {
    Failure::refused(
        format!("{what}, which another cluster reads too"),
        "add the workload with the other cluster's flags, then patch this cluster's overlay yourself",
    )
}

impl Second<'_> {
    /// Runs `step` on the workload in the repository as the plan leaves it, and adds its plan.
    fn extend(
        &self,
        plan: Plan,
        step: impl FnOnce(&Model, &Workload) -> Result<Plan>,
    ) -> Result<Plan> {
        let planned = plan.applied_to(&self.workspace.snapshot);
        let model = self.workspace.model(&planned);
        let workload = lookup::workloads(&model, self.name, self.root)?[0];
        Ok(plan.then(step(&model, workload)?))
    }

    fn patch_object(
        &self,
        plan: Plan,
        file: &KeptFile,
        present: &Node,
        wanted: &Node,
    ) -> Result<Plan> {
        let (mut wanted, mut images) = (without_release_fields(wanted), Vec::new());
        if self.has_own_overlay {
            (wanted, images) = with_tags_of(present, &wanted);
        }
        let (wanted, patch) = (&wanted, patch_between(present, &wanted));
        if patch.is_empty() && images.is_empty() {
            return Ok(plan);
        }
        fn built<'m>(model: &'m Model, workload: &Workload, written: &Node) -> Option<&'m Object> {
            let mut objects = model[workload.owner]
                .objects()
                .chain(model[workload.root].objects());
            objects.find(|object| object.node.at == written.at)
        }
        let unpatched = || cannot_differ(format!("this request would change {}", file.path));
        let plan = self.extend(plan, |model, workload| {
            let object = built(model, workload, present).ok_or_else(unpatched)?;
            let mut edits = Vec::new();
            if !patch.is_empty() {
                edits = one_cluster::patch(model, workload, object, &[], patch.clone())?;
            }
            let mut draft = Draft::new(model.snapshot);
            edits.iter().try_for_each(|edit| draft.apply(edit))?;
            Ok(draft.plan)
        })?;
        let plan = self.extend(plan, |model, workload| {
            let object = built(model, workload, present).ok_or_else(unpatched)?;
            let mut draft = Draft::new(model.snapshot);
            for image in &images {
                for edit in bump::override_image(model, workload, object, image)? {
                    draft.apply(&edit)?;
                }
            }
            Ok(draft.plan)
        })?;
        self.extend(plan, |model, workload| {
            let object = built(model, workload, present).ok_or_else(unpatched)?;
            if let Some(steps) = merged_list(present, wanted, &object.node) {
                let field = spelled(&steps);
                return Err(cannot_differ(format!(
                    "a patch cannot replace `{field}` of {}",
                    file.path
                )));
            }
            Ok(Plan::default())
        })
    }

    fn patch_file(&self, mut plan: Plan, file: &KeptFile) -> Result<Plan> {
        let Some(present) = self.workspace.snapshot.file_at(&file.path) else {
            return Ok(plan);
        };
        let documents = yaml::parse(&file.wanted, FileId::NONE).documents;
        for wanted in documents
            .iter()
            .filter(|wanted| wanted["metadata"]["name"].str().is_some())
        {
            if sops::is_secret(wanted) || wanted["kind"].text() == "SealedSecret" {
                plan.notes
                    .push(format!("both clusters get the Secret in {}", file.path));
                continue;
            }
            let is_it = |own: &&Node| {
                own["kind"].same(&wanted["kind"])
                    && own["metadata"]["name"].same(&wanted["metadata"]["name"])
            };
            let own = present.documents().iter().find(is_it);
            let lacking = || cannot_differ(format!("this request would add to {}", file.path));
            plan = self.patch_object(plan, file, own.ok_or_else(lacking)?, wanted)?;
        }
        Ok(plan)
    }

    fn repin(&self, plan: Plan, version: &Version) -> Result<Plan> {
        self.extend(plan, |model, workload| {
            let Some(release) = model.first_release(workload) else {
                return Ok(Plan::default());
            };
            if matches!(release.pinning(), Pinning::Exact(pinned) if pinned.precedence(version).is_eq()) {
                return Ok(Plan::default());
            }
            bump::repin(model, workload, release, version, true)
        })
    }

    /// Refuses a plan that edits the base, as it would to list a part that the other cluster lacks.
    fn refuse_shared_edits(&self, plan: Plan) -> Result<Plan> {
        let changes = plan.changes.clone();
        self.extend(plan, |model, workload| {
            let mut edited = changes.iter().filter(|change| change.before.is_some());
            match edited.find(|change| one_cluster::is_shared(model, workload, &change.path)) {
                Some(change) => Err(cannot_differ(format!(
                    "this request would add a part to {}",
                    change.path
                ))),
                None => Ok(Plan::default()),
            }
        })
    }
}

/// Proposes the workload in the ordinary way, and as a second cluster if that clashes with a base.
pub fn propose<'p>(
    session: &Session,
    workspace: &Workspace,
    before: &Model,
    inputs: &mut Inputs,
    amended: Option<&Workload>,
) -> Result<(Proposal<'p>, Vec<String>)> {
    let first = super::propose(session, workspace, before, inputs, amended);
    let (name, root) = (inputs.name.to_string(), inputs.given.one("root"));
    let is_clash = first
        .as_ref()
        .is_err_and(|failure| failure.exit_code() == 1);
    let mut others = before.workloads.iter();
    let Some(twin) = others.find(|other| is_named(before, other, &name)) else {
        return first;
    };
    let is_here = lookup::workloads(before, &name, root).is_ok();
    if !is_clash || is_here || inputs.given.is_on("amend") {
        return first;
    }
    let mut again = Inputs::new(inputs.name.clone(), inputs.given.clone());
    again.values_files = inputs.values_files.clone();
    again.keeps_shared_files = true;
    let Ok((mut proposal, inferences)) =
        super::propose(session, workspace, before, &mut again, amended)
    else {
        return first;
    };
    let second = Second {
        workspace,
        name: &name,
        root,
        has_own_overlay: twin.shape != Shape::Direct,
    };
    let mut plan = second.refuse_shared_edits(std::mem::take(&mut proposal.plan))?;
    for file in &proposal.kept {
        plan = second.patch_file(plan, file)?;
    }
    let options = set::Options {
        workload: &name,
        changes: ValueChange::each_of(&proposal.values, &[]),
        chart: None,
        root,
        run_hooks: false,
    };
    plan = set::plan(workspace, plan, &options)?;
    if let Some(version) = again.given.one("version").and_then(Version::exact) {
        plan = second.repin(plan, &version)?;
    }
    if let Some(file) = proposal.kept.first() {
        let base = file.path.parent();
        plan.notes.push(format!(
            "{base} is reused, so whatever else it has applies here too"
        ));
    }
    proposal.plan = plan;
    Ok((proposal, inferences))
}
