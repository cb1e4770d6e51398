//! The rules' documentation, for `explain` and for `docs/rules.md`.

use crate::rules::{GROUPS, Rule};

pub fn rule_as_json(rule: &Rule) -> serde_json::Value {
    serde_json::json!({ "name": rule.name, "severity": rule.severity, "summary": rule.summary, "why": rule.why, "example": rule.example, "fix": rule.fix })
}

/// Prints one rule in full, or a line for each of several.
pub fn rules_as_text(rules: &[&Rule]) -> String {
    let [rule] = rules else {
        return rules
            .iter()
            .map(|rule| {
                format!(
                    "{:23}{:9}{}\n",
                    rule.name,
                    rule.severity.as_str(),
                    rule.summary
                )
            })
            .collect();
    };
    let example: String = rule
        .example
        .lines()
        .map(|line| format!("    {line}\n"))
        .collect();
    format!(
        "{} ({})\n\n{}\n\n{}\n\nExample:\n\n{example}\nFix: {}\n",
        rule.name,
        rule.severity.as_str(),
        rule.summary,
        rule.why,
        rule.fix
    )
}

pub fn rules_page() -> String {
    let mut page = "# Rules\n\n<!-- Written by `scaffold explain --format markdown`. -->\n\n\
        A rule judges what a controller would apply: the objects that a root reaches, on one cluster, after kustomize's transforms.\n\
        What cannot be known is listed as skipped. [Checking](checking.md) covers severities and waivers.\n"
        .to_owned();
    for (title, rules) in GROUPS {
        page += &format!("\n## {title}\n");
        for Rule {
            name,
            severity,
            summary,
            why,
            example,
            fix,
            ..
        } in rules
        {
            page += &format!(
                "\n### `{name}`\n\nDefault severity: {}. {summary}\n\n{why}\n\n```yaml\n{example}\n```\n\n**Fix.** {fix}\n",
                severity.as_str()
            );
        }
    }
    page
}
