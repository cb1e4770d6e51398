//! The engine's side: the declaration that applies the pieces, and meets their needs.

pub mod argo;
mod changed_answers;
pub mod entry;
pub mod flux;

use super::pieces::Pieces;
use super::site::{Declaration, Site};
use crate::failure::Result;
use crate::model::EngineKind;

pub fn meet_needs(site: &Site, out: &mut Pieces) -> Result<()> {
    if let Declaration::Existing(workload) = site.declaration {
        changed_answers::refuse(site, workload)?;
    }
    match site.blueprint.engine() {
        EngineKind::Argo => argo::meet_needs(site, out),
        EngineKind::Flux => flux::meet_needs(site, out),
    }
}
