//! From a request to a plan: follow the neighbours' example.
//!
//! `layout` settles where the workload goes, `copy` what those files hold, `compose` makes its outputs, and `register` turns those into edits.
//! None of them prompts, does I/O or changes its inputs.

mod amended_context;
mod blueprint;
mod compose;
mod copy;
pub mod dialect;
pub mod examples;
mod extract;
pub mod house_chart;
mod init;
mod kept_apart;
pub mod layout;
mod neighbour_objects;
mod neighbours;
mod new_context;
mod nodes;
mod outputs;
pub mod parts;
mod print;
mod privileges;
mod register;
mod render;
pub mod secrets;
mod served;
mod sources;
pub mod template_files;
mod wiring;
mod writing_context;

pub use blueprint::{Blueprint, GitUrl};
pub use extract::template_of;
pub use init::skeleton;
pub use neighbours::Neighbours;
pub use render::{request_context, variables};
pub use sources::is_on_cluster as has_chart_source;
pub use sources::source_name::of_request as source_name;
pub use wiring::flux::dependency_candidates;

use self::outputs::Outputs;
use self::register::Registered;
use self::secrets::PlannedSecret;
use crate::change::KeptFile;
use crate::failure::{Failure, Result};
use crate::plan::Plan;
use crate::repo::RepoPath;

#[derive(Default)]
pub struct Generated {
    pub plan: Plan,
    pub kept: Vec<KeptFile>,
    /// An AppProject denies the workload until the user has taken one of the plan's steps.
    pub awaits_permission: bool,
    pub secret: Option<PlannedSecret>,
    /// Where each inferred value came from.
    pub inferences: Vec<String>,
    /// These files of the workload's parts exist, though the request does not ask for them.
    pub unrequested: Vec<RepoPath>,
    /// Why a part is of no use, if the template's own pods leave it so.
    pub unused: Option<Failure>,
}

pub fn generate(blueprint: &Blueprint) -> Result<Generated> {
    let mut outputs = Outputs::default();
    let writing = compose::compose(blueprint, &mut outputs)?;
    let Registered {
        mut plan,
        kept,
        awaits_permission,
    } = register::plan(blueprint, &outputs)?;
    if blueprint.request.is_new() {
        let files = template_files::plan(
            blueprint.model,
            blueprint.template,
            &writing.variables,
            Some(&writing.folder),
        )?;
        plan.changes
            .retain(|own| !files.outside.contains(&own.path));
        plan = files.then(plan);
    }
    Ok(Generated {
        unused: parts::unused(blueprint, &outputs),
        plan,
        kept,
        awaits_permission,
        secret: outputs.secret,
        inferences: outputs.inferences,
        unrequested: outputs.unrequested,
    })
}

/// The name of the claim, if it comes with a component of the neighbours'.
pub fn claim_of_component(blueprint: &Blueprint) -> Option<String> {
    let copier = copy::Copier::new(
        blueprint.model.snapshot,
        blueprint.layout?,
        blueprint.request,
    );
    let written = copier.components.of_claim()?.claim.as_ref()?["metadata"]["name"].text();
    let declaration = copier.layout.plan.first(layout::Purpose::Declaration);
    let ballot = declaration
        .map(|slot| copier.ballot(slot, "Kustomization"))
        .unwrap_or_default();
    let value = |name: &str| {
        Some(
            ballot
                .if_most_have(&["spec", "postBuild", "substitute", name])?
                .text()
                .to_owned(),
        )
    };
    Some(copy::components::filled_in(written, &value))
}
