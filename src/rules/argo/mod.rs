//! These rules apply to Argo CD only.

mod convention_drift;
mod crd_gate;
mod crd_in_overlay;
mod needless_skip_dry_run;
mod oci_url;
mod overlay_in_apps;
mod project_denied;
mod refused_source;
mod sync_deadlock;
mod unwatched_namespace;

pub const RULES: &[super::Rule] = &[
    project_denied::RULE,
    refused_source::RULE,
    unwatched_namespace::RULE,
    sync_deadlock::RULE,
    oci_url::RULE,
    overlay_in_apps::RULE,
    crd_gate::RULE,
    crd_in_overlay::RULE,
    convention_drift::RULE,
    needless_skip_dry_run::RULE,
];
