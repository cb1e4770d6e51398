//! Renders a chart archive with the `helm` binary.

use std::io::{Read, Write};
use std::process::Command;

use super::{cache, process};
use crate::kube::{Object, Origin};
use crate::model::Rendering;
use crate::yaml::{self, FileId, Node, Printer};

/// Charts test for these before they render an option that the user turned on.
pub(super) const COMMON_APIS: &str = "monitoring.coreos.com/v1,monitoring.coreos.com/v1/ServiceMonitor,monitoring.coreos.com/v1/PodMonitor,\
    monitoring.coreos.com/v1/PrometheusRule,cert-manager.io/v1,gateway.networking.k8s.io/v1,gateway.networking.k8s.io/v1/HTTPRoute";

pub struct Install<'a> {
    pub release: &'a str,
    pub namespace: &'a str,
    pub values: &'a Node,
    pub flags: Vec<String>,
}

fn objects(manifests: &str) -> Result<Vec<Object>, String> {
    let parsed = yaml::parse(manifests, FileId::NONE);
    if let Some(error) = parsed.error.filter(|_| !parsed.whole) {
        return Err(error.message);
    }
    let manifests = parsed
        .documents
        .iter()
        .flat_map(Object::unpack)
        .filter(|manifest| manifest["kind"].str().is_some());
    let object = |manifest: &Node| {
        let mut node = manifest.clone();
        // Charts make up passwords, and the rules need no Secret's content.
        if node["kind"].text() == "Secret" {
            ["data", "stringData"]
                .iter()
                .for_each(|field| node.remove(&[field]));
        }
        Object::new(node, Origin::Manifest)
    };
    Ok(manifests.map(object).collect())
}

/// The archive is fetched only if the render is not in the cache.
pub fn render(
    digest: &str,
    install: &Install,
    archive: impl FnOnce() -> Result<Vec<u8>, String>,
) -> Rendering {
    let values = if install.values.is_empty() {
        "{}\n".to_owned()
    } else {
        Printer::default().print(install.values)
    };
    let key = [
        digest,
        install.release,
        install.namespace,
        &install.flags.join(" "),
        &values,
    ]
    .join("\n");
    let cached = cache::read("renders", &key)
        .filter(|_| !digest.is_empty())
        .and_then(|bytes| objects(&String::from_utf8(bytes).ok()?).ok());
    if let Some(objects) = cached {
        return Rendering::Objects(objects.into());
    }
    let is_installed =
        std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).any(|folder| {
            ["helm", "helm.exe"]
                .iter()
                .any(|name| folder.join(name).is_file())
        });
    if !is_installed {
        return Rendering::Skipped("helm is not on PATH".into());
    }
    let run = || {
        let archive = archive()?;
        let mut file = tempfile::Builder::new()
            .suffix(".tgz")
            .tempfile()
            .map_err(|error| error.to_string())?;
        file.write_all(&archive)
            .map_err(|error| error.to_string())?;
        let mut helm = Command::new("helm");
        helm.args([
            "template",
            "--skip-tests",
            "--values=-",
            "--api-versions",
            COMMON_APIS,
        ]);
        helm.args(&install.flags);
        helm.arg(format!("--namespace={}", install.namespace))
            .args(["--", install.release])
            .arg(file.path());
        process::run(&mut helm, values.as_bytes())
            .map_err(|error| format!("cannot run helm: {error}"))
    };
    match run().map(|output| {
        (
            output.status.success(),
            objects(&String::from_utf8_lossy(&output.stdout)),
            output.stderr,
        )
    }) {
        Ok((true, Ok(objects), _)) => {
            let printed: String = objects
                .iter()
                .map(|object| format!("---\n{}", Printer::default().print(&object.node)))
                .collect();
            cache::keep("renders", &key, printed.as_bytes());
            Rendering::Objects(objects.into())
        }
        Ok((false, _, complaint)) => failure(&String::from_utf8_lossy(&complaint)),
        Ok((true, Err(why), _)) | Err(why) => Rendering::Skipped(why),
    }
}

/// Helm's error message on one line.
pub(super) fn complaint(stderr: &str) -> String {
    let lines = stderr
        .lines()
        .skip_while(|line| !line.starts_with("Error"))
        .filter(|line| !line.trim().is_empty() && !line.contains("--debug"));
    let message = lines.take(6).map(str::trim).collect::<Vec<_>>().join(" ");
    message.trim_start_matches("Error: ").to_owned()
}

fn failure(stderr: &str) -> Rendering {
    let complaint = complaint(stderr);
    // Only the cluster knows its version.
    if complaint.contains("kubeVersion") || complaint.is_empty() {
        Rendering::Skipped(format!("helm failed: {complaint}"))
    } else {
        Rendering::Failed(complaint)
    }
}

/// The chart's own `values.yaml`.
pub fn default_values(archive: &[u8]) -> Option<Node> {
    let mut archive = tar::Archive::new(
        flate2::read::GzDecoder::new(archive).take(crate::limits::DOWNLOAD_BYTES),
    );
    let is_values =
        |path: &std::path::Path| path.components().count() == 2 && path.ends_with("values.yaml");
    let entry = archive
        .entries()
        .ok()?
        .map_while(Result::ok)
        .find(|entry| entry.path().is_ok_and(|path| is_values(&path)))?;
    yaml::parse(
        &std::io::read_to_string(entry.take(crate::limits::FILE_BYTES)).ok()?,
        FileId::NONE,
    )
    .documents
    .pop()
}
