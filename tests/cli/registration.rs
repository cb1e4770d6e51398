//! Registering changes one line, in the list's own style.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::support::{CHART, Repo};

const LIST: &str = "workloads/apps/kustomization.yaml";

fn with_neighbours() -> Repo {
    let repo = Repo::started("argocd");
    for name in ["blog", "wiki"] {
        repo.run(&format!("workload {name} {CHART}")).ok();
    }
    repo
}

proptest! {
    #![proptest_config(Config { cases: 48, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn one_line_is_added_and_no_other_byte_changes(
        names in Just(vec!["blog-app", "wait-for-crds", "wiki-app"]).prop_shuffle(),
        indent in prop::sample::select(vec!["", "  ", "    "]),
        prefix in prop::sample::select(vec!["", "./"]),
        quote in prop::sample::select(vec!["", "'", "\""]),
        [above, beside, after, later_key, crlf, mark, final_newline, tunnel] in any::<[bool; 8]>(),
    ) {
        let only = |condition: bool, text: &str| if condition { text.to_owned() } else { String::new() };
        let entry = |name: &str| format!("{indent}- {quote}{prefix}{name}.yaml{quote}");
        let items: String = names.iter().map(|name| format!("{}{}{}\n", only(above, &format!("{indent}# about é\n")), entry(name), only(beside, "  # why"))).collect();
        let text = format!("{}resources:\n{items}{}{}", only(mark, "\u{feff}"), only(after, "\n# the end\n"), only(later_key, "namespace: argocd\n"));
        let line_break = if crlf { "\r\n" } else { "\n" };
        let before = if final_newline { &text } else { text.trim_end() }.replace('\n', line_break);
        let repo = with_neighbours();
        repo.write(LIST, &before);
        let untouched = repo.tree();

        repo.run(&format!("workload shop {CHART} {}", only(tunnel, "--service 80 --tunnel shop.example.com --tunnel-ref edge"))).ok();

        let written = repo.read(LIST);
        prop_assert_eq!(written.replacen(&format!("{line_break}{}", entry("shop-app")), "", 1), before);
        let position = |name: &str| written.find(name);
        let preceding = if names.is_sorted() { "blog-app" } else { names[2] };
        prop_assert!(position(preceding) < position("shop-app") && (!names.is_sorted() || position("shop-app") < position("wait-for-crds")));
        let now = repo.tree();
        let lines = |bytes: &[u8]| bytes.split(|byte| *byte == b'\n').count();
        let added: Vec<usize> = untouched.iter().filter(|(path, old)| now[*path] != **old).map(|(path, old)| lines(&now[path]) - lines(old)).collect();
        prop_assert_eq!(added, vec![1; 1 + usize::from(tunnel)]);
    }
}

#[test]
fn flow_lists_empty_lists_and_missing_keys_are_extended() {
    for (before, after) in [
        (
            "resources: [wiki-app.yaml, blog-app.yaml] # all\n",
            "resources: [wiki-app.yaml, blog-app.yaml, shop-app.yaml] # all\n",
        ),
        (
            "resources: [\n  wiki-app.yaml,\n  blog-app.yaml,\n]\n",
            "resources: [\n  wiki-app.yaml,\n  blog-app.yaml,\n  shop-app.yaml,\n]\n",
        ),
        (
            "resources: [] # none\nnamespace: argocd\n",
            "resources: # none\n  - shop-app.yaml\nnamespace: argocd\n",
        ),
        (
            "namespace: argocd\nresources:\n",
            "namespace: argocd\nresources:\n  - shop-app.yaml\n",
        ),
        (
            "namespace: argocd\n",
            "namespace: argocd\nresources:\n  - shop-app.yaml\n",
        ),
        (
            "resources:\n  # Knowledge\n  - wait-for-crds.yaml\n  - wiki-app.yaml\n",
            "resources:\n  - shop-app.yaml\n  # Knowledge\n  - wait-for-crds.yaml\n  - wiki-app.yaml\n",
        ),
    ] {
        let repo = if before.contains("wiki") {
            with_neighbours()
        } else {
            Repo::started("argocd")
        };
        repo.write(LIST, before)
            .run(&format!("workload shop {CHART}"))
            .ok();
        assert_eq!(repo.read(LIST), after);
    }
}

#[test]
fn a_list_that_cannot_be_edited_safely_is_refused_with_the_line_to_add() {
    for list in [
        "resources: &all\n  - blog-app.yaml\ncrds: *all\n",
        "resources: blog-app.yaml\n",
        "resources:\n  - blog-app.yaml\n  bad: [\n",
        "resources: [blog-app.yaml]\nresources: []\n",
    ] {
        with_neighbours()
            .write(LIST, list)
            .refuses(&format!("workload shop {CHART}"), 1)
            .says(LIST)
            .says("- shop-app.yaml");
    }
}
