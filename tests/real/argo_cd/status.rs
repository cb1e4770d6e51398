//! Reads what Argo CD reports, and waits for it to come to rest.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::rig::ArgoCd;

pub fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap()
}

/// Why an Application or an ApplicationSet does not sync.
pub fn failure(object: &Value) -> Option<String> {
    let status = &object["status"];
    if status.is_null() {
        return Some("it was never reconciled".into());
    }
    let is_error = |condition: &&Value| {
        condition["type"].as_str().unwrap().contains("Error") && condition["status"] != "False"
    };
    let mut conditions = status["conditions"].as_array().into_iter().flatten();
    if let Some(condition) = conditions.find(is_error) {
        return Some(condition["message"].to_string());
    }
    // A sync that fails is tried again, and stays `Running` meanwhile.
    let operation = &status["operationState"];
    let has_failed = ["Failed", "Error"]
        .iter()
        .any(|phase| operation["phase"] == *phase)
        || operation["phase"] == "Running" && !operation["retryCount"].is_null();
    has_failed.then(|| operation["message"].to_string())
}

fn progress(object: &Value) -> String {
    let (status, annotations) = (&object["status"], &object["metadata"]["annotations"]);
    let phase = match failure(object) {
        Some(_) => &Value::Null,
        None => &status["operationState"]["phase"],
    };
    format!(
        "{} {annotations} {} {} {phase}",
        name(object),
        status["sync"]["status"],
        status["sync"]["revision"]
    )
}

/// A root creates a project and its Application together, and Argo CD may look at the Application
/// first. It would look again minutes later, so this asks it to, once, when the project is there.
fn refresh_early_applications(argo: &ArgoCd, objects: &[Value], refreshed: &mut HashSet<String>) {
    let lacks_project = |object: &&Value| {
        failure(object).is_some_and(|why| why.contains("Application referencing project"))
    };
    for application in objects.iter().filter(lacks_project) {
        let is_its_project = |project: &Value| application["spec"]["project"] == name(project);
        if argo.list("appprojects").iter().any(is_its_project)
            && refreshed.insert(name(application).to_owned())
        {
            argo.refresh("Application", &[name(application)]);
        }
    }
}

/// Waits until nothing has moved for a while and `complaints` has none. Returns those that remain.
pub fn settle(argo: &ArgoCd, complaints: impl Fn(&[Value]) -> Vec<String>) -> Vec<String> {
    let (mut last, mut since) = (Vec::new(), Instant::now());
    let mut refreshed = HashSet::new();
    loop {
        let objects = argo.list("applications,applicationsets,persistentvolumeclaims,namespaces");
        refresh_early_applications(argo, &objects, &mut refreshed);
        let now: Vec<String> = objects.iter().map(progress).collect();
        let is_asked = now
            .iter()
            .any(|line| line.contains("argocd.argoproj.io/refresh"));
        if now != last {
            (last, since) = (now, Instant::now());
        }
        let complaints = complaints(&objects);
        let patience = if complaints.is_empty() && !is_asked {
            6
        } else {
            60
        };
        if since.elapsed() > Duration::from_secs(patience) {
            return complaints;
        }
        std::thread::sleep(Duration::from_secs(2));
    }
}
