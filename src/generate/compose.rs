//! The one order in which every workload is put together, whatever its source, its engine and its shape.

use super::pieces::Pieces;
use super::site::Site;
use super::{parts, secrets, sources, wiring};
use crate::failure::Result;

pub fn compose(site: &Site, out: &mut Pieces) -> Result<()> {
    parts::namespace::add(site, out)?;
    sources::add_objects(site, out)?;
    parts::add_from_template(site, out)?;
    parts::route::add(site, out)?;
    parts::companion::add(site, out)?;
    secrets::add(site, out)?;
    sources::add_reference(site, out)?;
    parts::companion::name_lacking(site, out);
    wiring::meet_needs(site, out)
}
