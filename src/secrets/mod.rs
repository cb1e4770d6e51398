//! Finds what is secret in the files that we read, and keeps it out of all that we show or store.

mod find;
mod masker;
mod ranges;

pub use find::{Credential, credentials_in};
pub use masker::{MASK, Masker, Witness};
pub use ranges::{masked, masked_file, secret_ranges};
