//! Kubernetes objects, and what a folder of manifests builds to.

mod build;
pub mod chart;
pub mod envsubst;
mod folder;
mod go_regex;
mod helm;
pub mod kustomize;
pub mod links;
pub mod makers;
pub mod names;
mod object;
pub mod reference;
pub mod route;
pub mod scope;
pub mod sealed;
pub mod selector;
pub mod sops;
pub mod sops_config;
mod source_ignore;

pub use build::{Build, Fault, Gap, HiddenChildren, Inflation, Problem};
pub use folder::{DirectoryFilter, FolderFilter, glob};
pub use kustomize::Builder;
pub use object::{Input, Object, ObjectId, Origin, all_containers, secret_name};
