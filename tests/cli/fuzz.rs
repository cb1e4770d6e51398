//! Seeded mutations through the binary. `SCAFFOLD_FUZZ_CASES` sets the cases for each target, and
//! `SCAFFOLD_FUZZ_SEED` the first case's seed; a failure prints its own, which repeats it.

use crate::support::{CHART, Repo, Run};

const GATE: &str = "workloads/apps/wait-for-crds.yaml";
const PIECES: &[&str] = &[
    "\n",
    "\r\n",
    "\r",
    " ",
    "  ",
    "\t",
    ": ",
    ":",
    "- ",
    "? ",
    "# ",
    "[",
    "]",
    "{",
    "}",
    ",",
    "'",
    "\"",
    "\\",
    "\\\n",
    "|",
    ">-",
    "|2+",
    "&a ",
    "*a",
    "<<: ",
    "!!str ",
    "! ",
    "\n---\n",
    "\n...\n",
    "%YAML 1.2\n",
    "~",
    "[]",
    "{}",
    "é",
    "🚀",
    "\u{feff}",
    "\u{85}",
    "\u{a0}",
    "\u{2028}",
    "\u{e000}",
    "(",
    ")",
    ";",
    "$",
    "${",
    "${A",
    ":-",
    ":=",
    "/",
    "//",
    "..",
    "@",
    "+",
    "*",
    "%",
    "^^",
    "=",
    ":-9:99",
    "oci://",
    "crd/",
    "99999999999999999999",
];

/// SplitMix64.
struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % bound as u64) as usize
    }

    fn pick<'a>(&mut self, all: &[&'a str]) -> &'a str {
        all[self.below(all.len())]
    }

    fn mutated(&mut self, samples: &[&str]) -> String {
        let mut text = self.pick(samples).to_owned();
        for _ in 0..=self.below(3) {
            let start = text.floor_char_boundary(self.below(text.len() + 1));
            let end = text.floor_char_boundary(start + self.below(12));
            match self.below(6) {
                0 => text.replace_range(start..end, ""),
                1 => text.insert_str(start, &text.clone()[start..end]),
                2 => text.replace_range(start..end, self.pick(PIECES)),
                _ => text.insert_str(start, self.pick(PIECES)),
            }
        }
        text
    }
}

/// Whatever the input: no crash, a stated exit code, and nothing written by a refusal.
fn behaves(repo: &Repo, line: &str, more: &[String]) -> Run {
    let before = repo.tree();
    let run = Run::of(repo.command(line).args(more), b"");
    assert!(
        (0..=2).contains(&run.code) && !run.stderr.contains("panicked"),
        "{line} {more:?}: {}",
        run.output()
    );
    assert!(
        run.code == 0 || repo.tree() == before,
        "`{line}` failed and still wrote"
    );
    run
}

/// `case` says whether its input was accepted. A product that refused everything would keep every
/// other promise here, so at least one case in ten must be accepted.
fn fuzz(start: &Repo, case: impl Fn(&Repo, &mut Random) -> bool) {
    let setting =
        |name, default| std::env::var(name).map_or(default, |value| value.parse::<u64>().unwrap());
    let first = setting("SCAFFOLD_FUZZ_SEED", 1);
    let cases = setting("SCAFFOLD_FUZZ_CASES", 40);
    let mut accepted = 0;
    for seed in first..first + cases {
        let repo = Repo::copy_of(&start.root());
        let attempt = std::panic::AssertUnwindSafe(|| case(&repo, &mut Random(seed)));
        match std::panic::catch_unwind(attempt) {
            Ok(is_accepted) => accepted += u64::from(is_accepted),
            Err(_) => panic!("repeat it with SCAFFOLD_FUZZ_SEED={seed}"),
        }
    }
    println!("{accepted} of {cases} cases were accepted");
    assert!(
        accepted >= cases / 10,
        "only {accepted} of {cases} cases were accepted"
    );
}

fn with_blog(engine: &str) -> Repo {
    let repo = Repo::started(engine);
    repo.run(&format!("workload blog {CHART} --set a.b=c")).ok();
    repo
}

#[test]
fn a_mutated_kustomization_is_refused_or_gains_the_workload() {
    let samples = [
        "resources:\n  - wait-for-crds.yaml # first\n  - blog-app.yaml\n# last\n",
        "kind: Kustomization\r\nresources:\r\n- 'blog-app.yaml'\r\nnamespace: argocd",
        "resources: [wait-for-crds.yaml, \"blog-app.yaml\"]\n",
        "{resources: [\n  blog-app.yaml, # one\n]}\n",
        "resources:\n#  - blog-app.yaml\ncommonAnnotations: &a\n  note: |\n    text\n",
    ];
    fuzz(&with_blog("argocd"), |repo, random| {
        repo.write(
            "workloads/apps/kustomization.yaml",
            random.mutated(&samples),
        );
        let is_accepted = behaves(repo, &format!("workload shop {CHART}"), &[]).code == 0;
        if is_accepted {
            repo.run("list").ok().says("shop");
        }
        is_accepted
    });
}

#[test]
fn a_mutated_application_is_checked_followed_and_bumped() {
    let (start, path) = (with_blog("argocd"), "workloads/apps/blog-app.yaml");
    let text = start.read(path);
    fuzz(&start, |repo, random| {
        repo.write(path, random.mutated(&[&text]));
        behaves(
            repo,
            random.pick(&[
                "check",
                "bump blog 2.0.0",
                "workload blog --amend --pvc 1Gi",
            ]),
            &[],
        );
        behaves(repo, &format!("workload shop {CHART}"), &[]).code == 0
    });
}

#[test]
fn a_mutated_gate_is_refused_or_gains_the_crd() {
    let samples = [
        "|\n            CRDS=(\n              \"a.b.io\" # one\n              c.d.io\n            )\n",
        "|\n            for crd in a.b.io \\\n              c.d.io; do kubectl wait crd/$crd; done\n",
        ">\n            kubectl wait crd/a.b.io\n            'crd/c.d.io'\n",
        "\"CRDS=(a.b.io); wait\"\n",
        "wait\n          - crd/a.b.io\n",
    ];
    let job =
        "apiVersion: batch/v1\nkind: Job\nmetadata:\n  name: wait-for-crds\nspec:\n  template:\n    spec:
      containers:\n      - name: wait\n        args:\n          - ";
    fuzz(&Repo::started("argocd"), |repo, random| {
        repo.write(GATE, format!("{job}{}", random.mutated(&samples)));
        let line = format!("workload shop {CHART} --wait-for-crd things.example.com");
        let is_accepted = behaves(repo, &line, &[]).code == 0;
        if is_accepted {
            let gate = repo.read(GATE);
            assert_eq!(gate.matches("things.example.com").count(), 1, "{gate}");
        }
        is_accepted
    });
}

#[test]
fn mutated_chart_references_and_values_are_refused_or_pass_the_check() {
    let flags: [(&str, &[&str]); 4] = [
        (
            "chart",
            &[
                "oci://registry.example.com:5000/acme/web",
                "registry.example.com/web",
                "web",
            ],
        ),
        (
            "chart-repo",
            &[
                "https://charts.example.com/stable/",
                "oci://registry.example.com/acme",
            ],
        ),
        ("version", &["1.2.3", "v1.2.3-rc.1+build"]),
        ("set", &["a.b[0].c=1", r"a\.b={x,y}", "a=some text"]),
    ];
    for engine in ["argocd", "flux"] {
        fuzz(&Repo::started(engine), |repo, random| {
            let target = flags[random.below(flags.len())].0;
            let arguments = flags.map(|(flag, samples)| {
                let value = if flag == target {
                    random.mutated(samples)
                } else {
                    samples[samples.len() - 1].into()
                };
                format!("--{flag}={value}")
            });
            let is_accepted = behaves(repo, "workload shop", &arguments).code == 0;
            if is_accepted {
                repo.run("check").ok();
            }
            is_accepted
        });
    }
}

#[test]
fn mutated_substitutions_are_checked() {
    let samples = [
        "${CLUSTER_NAME}",
        "${A:=x}-${B:-${CLUSTER_NAME}}",
        "$${A} $A",
        "${CLUSTER_NAME:1:2}",
        "${CLUSTER_NAME/a/b}${#A}",
    ];
    fuzz(&with_blog("flux"), |repo, random| {
        let value = random.mutated(&samples);
        repo.replace(
            "workloads/blog/helm-release.yaml",
            "b: c",
            &format!("b: {value}"),
        );
        repo.replace(
            "clusters/main/cluster-vars.yaml",
            "NAME: main",
            &format!("NAME: '{}'", random.mutated(&["main"])),
        );
        behaves(repo, "check", &[]).code == 0
    });
}
