//! Rules for Argo CD.

mod convention_drift;
mod crd_gate;
mod crd_in_overlay;
mod needless_skip_dry_run;
mod oci_url;
mod overlay_in_apps;
mod project_denied;

pub const RULES: &[super::Rule] = &[
    project_denied::RULE,
    oci_url::RULE,
    overlay_in_apps::RULE,
    crd_gate::RULE,
    crd_in_overlay::RULE,
    convention_drift::RULE,
    needless_skip_dry_run::RULE,
];
