//! These rules apply to Flux only.

mod blocking_wait;
mod broken_dependency;
mod crd_order;
mod removed_api;
mod root_drops_flux;
mod undefined_variable;
mod unreconciled_root;

pub const RULES: &[super::Rule] = &[
    root_drops_flux::RULE,
    unreconciled_root::RULE,
    broken_dependency::RULE,
    crd_order::RULE,
    undefined_variable::RULE,
    removed_api::RULE,
    blocking_wait::RULE,
];
