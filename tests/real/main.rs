//! Holds the product against the real programs.

#[path = "../support/mod.rs"]
mod support;

mod adoption;
mod api_server;
mod bundles;
mod charts;
mod faults;
mod flux_build;
mod given_values;
mod kustomize;
mod local_charts;
mod programs;
mod real_generation;
mod real_repositories;
mod sops;
