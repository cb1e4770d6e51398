//! From a request to a plan: follow the neighbours' example, then prove the result.
//!
//! `place` settles where the workload goes, `compose` makes its pieces, and `register` turns those into edits.
//! None of them prompts, does I/O or changes its inputs.

mod blueprint;
mod compose;
mod computed;
pub mod dialect;
mod extract;
mod init;
mod kustomizations;
mod neighbours;
mod nodes;
pub mod one_cluster;
pub mod parts;
mod pieces;
mod place;
mod print;
pub mod prove;
mod register;
mod render;
pub mod retire;
pub mod secrets;
mod served;
mod site;
mod sources;
mod specimens;
pub mod values;
mod wiring;
pub mod written;

pub use blueprint::{Blueprint, GitUrl};
pub use extract::template_of;
pub use init::skeleton;
pub use neighbours::{Neighbours, SourceKind, is_named, short_name};
pub use register::KeptFile;
pub use render::request_context;
pub use wiring::flux::dependency_candidates;

use self::pieces::Pieces;
use self::secrets::PlannedSecret;
use crate::failure::Result;
use crate::plan::Plan;
use crate::repo::RepoPath;

pub struct Generated {
    pub plan: Plan,
    pub kept: Vec<KeptFile>,
    pub secret: Option<PlannedSecret>,
    /// Where each inferred value came from.
    pub inferences: Vec<String>,
    /// These files of the workload's parts exist, though the request does not ask for them.
    pub unrequested: Vec<RepoPath>,
}

pub fn generate(blueprint: &Blueprint) -> Result<Generated> {
    let mut pieces = Pieces::default();
    let site = place::site(blueprint, &mut pieces)?;
    compose::compose(&site, &mut pieces)?;
    let (plan, kept) = register::plan(blueprint, &pieces)?;
    Ok(Generated {
        plan,
        kept,
        secret: pieces.secret,
        inferences: pieces.inferences,
        unrequested: pieces.unrequested,
    })
}
