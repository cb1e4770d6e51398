//! `check` predicts each scenario. The suite against real programs proves the outcomes.

use crate::scenarios;

#[test]
fn check_predicts_what_argo_cd_does() {
    let mut complaints = Vec::new();
    for scenario in scenarios::all()
        .iter()
        .filter(|scenario| !scenario.uses_a_chart())
    {
        let repo = scenario.commit_first(&str::to_owned);
        let check = scenario.commit_second(&repo, &str::to_owned);
        complaints.extend(scenario.complaint(&repo.run(&format!("{check} --format json"))));
    }
    assert!(complaints.is_empty(), "{}", complaints.join("\n"));
}
