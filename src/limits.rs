//! Bounds on input. `docs/limits.md` states each one.

const MIB: u64 = 1024 * 1024;

pub const FILE_BYTES: u64 = 32 * MIB;
pub const YAML_DEPTH: usize = 128;
/// The most values that may be written in one file.
pub const YAML_NODES: usize = 4_000_000;
/// The most values that aliases may add to one file.
pub const ALIAS_NODES: usize = 1_000_000;
/// The most text that aliases may add to one file.
pub const ALIAS_BYTES: usize = 64 * MIB as usize;
/// How deep kustomizations may nest in kustomizations, and reconcilers in reconcilers.
pub const REFERENCE_DEPTH: usize = 64;
pub const BUILD_OBJECTS: usize = 200_000;
pub const BUILD_COMPONENTS: usize = 5_000;
/// The largest size of a chart of this repository, with its subcharts.
pub const CHART_BYTES: u64 = 64 * MIB;
/// The time that one run of `helm`, `sops` or a credential helper may take.
pub const PROGRAM_SECONDS: u64 = 30;
/// The most rows of one matrix generator, and the most input sets of one ResourceSet.
pub const GENERATED_ROWS: usize = 10_000;
pub const TEMPLATE_STEPS: u64 = 1_000_000;
pub const TEMPLATE_BYTES: u64 = 4 * MIB;
/// The most text that one command may render, with the values filled in.
pub const TEMPLATE_OUTPUT_BYTES: u64 = 64 * MIB;
pub const TEMPLATE_FILES: usize = 1_000;
pub const TEMPLATE_PARENTS: usize = 16;
/// Kubernetes' own limit on a Secret.
pub const SECRET_BYTES: u64 = MIB;
pub const REGISTRY_REPLY_BYTES: u64 = 8 * MIB;
pub const REGISTRY_PAGES: usize = 500;
/// The largest size of a classic `index.yaml`, a chart archive or a bundle.
pub const DOWNLOAD_BYTES: u64 = 256 * MIB;

pub fn mebibytes(bytes: u64) -> String {
    format!("{} MiB", bytes / MIB)
}

/// The most files in the folder of `--manifests`.
pub const GIVEN_FILES: usize = 1_000;
