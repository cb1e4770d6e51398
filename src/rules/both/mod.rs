//! These rules apply to both engines.

mod address_taken;
mod build_fails;
mod dangling_reference;
mod destructive_prune;
mod duplicate_hostname;
mod duplicate_object;
mod immutable_change;
mod invalid_field;
mod major_upgrade;
mod missing_namespace;
mod missing_reference;
mod no_effect;
mod placeholder;
mod plaintext_secret;
mod pod_security;
mod readable_credential;
mod release_uninstalled;
mod route_not_admitted;
mod secret_pending;
mod secret_wiring;
mod shared_ownership;
mod sops_rule;
mod stale_dependency;
mod template_drift;
mod too_large;
mod tunnel_subject;
mod undecryptable_secret;
mod unknown_field;
mod unpinned_chart;
mod unread_root;
mod unregistered_app;
mod yaml_syntax;

pub const RULES: &[super::Rule] = &[
    unread_root::RULE,
    yaml_syntax::RULE,
    missing_reference::RULE,
    build_fails::RULE,
    invalid_field::RULE,
    unknown_field::RULE,
    dangling_reference::RULE,
    no_effect::RULE,
    duplicate_object::RULE,
    shared_ownership::RULE,
    unregistered_app::RULE,
    unpinned_chart::RULE,
    placeholder::RULE,
    plaintext_secret::RULE,
    readable_credential::RULE,
    secret_pending::RULE,
    secret_wiring::RULE,
    sops_rule::RULE,
    undecryptable_secret::RULE,
    missing_namespace::RULE,
    duplicate_hostname::RULE,
    address_taken::RULE,
    route_not_admitted::RULE,
    pod_security::RULE,
    too_large::RULE,
    stale_dependency::RULE,
    tunnel_subject::RULE,
    destructive_prune::RULE,
    release_uninstalled::RULE,
    immutable_change::RULE,
    major_upgrade::RULE,
    template_drift::RULE,
];

pub const SHARED_OWNERSHIP: &str = shared_ownership::RULE.name;
pub const UNREAD_ROOT: &str = unread_root::RULE.name;
pub const PLAINTEXT_SECRET: &str = plaintext_secret::RULE.name;
