use crate::kube::Fault;
use crate::model::Severity;
use crate::rules::support::{problems, report_problem};
use crate::rules::{Context, Rule, Verdict};

pub const RULE: Rule = Rule {
    name: "yaml-syntax",
    severity: Severity::Error,
    summary: "A file that gets applied does not parse, repeats a key, or holds conflict markers.",
    why: "One broken file stops its whole Application or Kustomization from syncing. Files that nothing \
        applies, such as Helm templates, are left alone.",
    example: "metadata:\n  name: shop\n  name: store",
    fix: "Correct the YAML at the position shown.",
    check,
};

fn check(Context { model, .. }: &Context, verdict: &mut Verdict) {
    for problem in problems(model, Fault::Syntax)
        .map(|(_, _, problem)| problem)
        .chain(&model.unreadable_roots)
    {
        report_problem(verdict, problem).about(model.snapshot.path_of(problem.at));
    }
}
