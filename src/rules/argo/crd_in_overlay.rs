use crate::kube::scope::CRD;
use crate::model::EngineKind;
use crate::model::Severity;
use crate::repo::RepoPath;
use crate::rules::{Context, Rule, Verdict};

pub const RULE: Rule = Rule {
    name: "crd-in-overlay",
    severity: Severity::Warning,
    summary: "A workload's overlay holds a CRD although the repository has `operators/`.",
    why: "Removing the workload would remove the CRD, and with it every object of that kind in the \
        cluster.",
    example: "# workloads/shop/crd.yaml\nkind: CustomResourceDefinition",
    fix: "Move the CRD under `operators/`, and add it to the CRD gate.",
    check,
};

fn check(Context { model, .. }: &Context, verdict: &mut Verdict) {
    let operators = RepoPath::root().child("operators");
    if !model.snapshot.is_folder(&operators) {
        return;
    }
    let workloads = model.workloads.iter().filter(|workload| {
        workload.engine == EngineKind::Argo
            && workload.object.is_none()
            && !workload.path.is_within(&operators)
    });
    for workload in workloads.filter(|workload| model[workload.root].is_controller()) {
        for crd in model[workload.owner].objects().filter(|object| {
            object.kind() == CRD && !model.snapshot.path_of(object.node.at).is_within(&operators)
        }) {
            verdict.report(
                crd.place(),
                format!(
                    "the overlay of {} holds the CRD {}",
                    workload.name,
                    crd.name()
                ),
                "move it under operators/",
            );
        }
    }
}
