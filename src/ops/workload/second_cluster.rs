//! Adds a workload that another cluster has already, with a version or values of its own.

use super::Inputs;
use crate::engine::roots;
use crate::failure::Result;
use crate::generate::values::ValueChange;
use crate::model::{Model, Pinning, Version, Workload};
use crate::ops::conclude::Proposal;
use crate::ops::session::Session;
use crate::ops::workspace::Workspace;
use crate::ops::{bump, set};

/// Where the request clashes with the shared base, the base is reused as it is, and the rest goes into this cluster's patch.
pub fn propose<'p>(
    session: &Session,
    workspace: &Workspace,
    before: &Model,
    inputs: &mut Inputs,
    amended: Option<&Workload>,
) -> Result<(Proposal<'p>, Vec<String>)> {
    let first = super::propose(session, workspace, before, inputs, amended);
    let (name, root) = (
        inputs.name.to_string(),
        inputs.given.one("root").map(str::to_owned),
    );
    let is_here = roots::workload(before, &name, root.as_deref()).is_ok();
    let twin = before
        .workloads_named(&name)
        .find_map(|twin| before.first_release(twin));
    let (Err(clash), false, Some(twin)) = (&first, is_here || inputs.given.is_on("amend"), twin)
    else {
        return first;
    };
    if clash.exit_code() != 1 || !inputs.given.has("chart") {
        return first;
    }
    let mut values = crate::model::HelmValues::default();
    for text in inputs
        .given
        .all("values")
        .iter()
        .filter_map(|path| inputs.values_files.get(path))
    {
        // The first attempt has read it already.
        drop(values.add_file(text));
    }
    let mut changes = ValueChange::each_of(values.tree(), &[]);
    for (flag, is_string) in [("set", false), ("set-string", true)] {
        for pair in inputs.given.all(flag) {
            changes.push(ValueChange::parse(pair, is_string)?);
        }
    }
    let mut same = Inputs::new(inputs.name.clone(), inputs.given.clone());
    ["values", "set", "set-string"]
        .into_iter()
        .for_each(|flag| same.given.clear(flag));
    same.keeps_shared_files = true;
    let Ok((mut proposal, inferences)) =
        super::propose(session, workspace, before, &mut same, amended)
    else {
        return first;
    };
    let root = root.as_deref();
    let options = set::Options {
        workload: &name,
        changes,
        chart: None,
        root,
        run_hooks: false,
    };
    proposal.plan = set::plan(workspace, proposal.plan, &options)?;
    let planned = proposal.plan.applied_to(&workspace.snapshot);
    let after = workspace.model(&planned);
    let workload = roots::workload(&after, &name, root)?[0];
    let version = same.given.one("version").map(Version::parse).transpose()?;
    if let (Some(release), Some(version)) = (after.first_release(workload), version)
        && !matches!(release.pinning(), Pinning::Exact(pinned) if pinned.precedence(&version).is_eq())
    {
        proposal.plan = proposal
            .plan
            .then(bump::repin(&after, workload, release, &version, true)?);
    }
    let base = before.snapshot.path_of(twin.place()).parent();
    proposal.plan.notes.push(format!(
        "{base} is reused as it is, so its values apply here too"
    ));
    Ok((proposal, inferences))
}
