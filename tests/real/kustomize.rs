//! `scaffold objects` against real `kustomize build`.

use std::path::PathBuf;

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

use crate::programs::test_data;
use crate::support::{Repo, Run};
use crate::whole_objects::first_difference;

/// Sorted identities, or `None` for a build that fails.
pub type Built = Option<Vec<String>>;

/// Both programs print block style with fixed indentation, so no parser of ours is needed.
pub fn printed(run: &Run) -> Built {
    let identity = |document: &str| {
        let field = |text: &str, key: &str| {
            text.lines()
                .find_map(|line| line.strip_prefix(key))
                .unwrap_or("")
                .trim_matches(['"', '\''])
                .to_owned()
        };
        let metadata = document
            .lines()
            .skip_while(|line| *line != "metadata:")
            .skip(1);
        let metadata = metadata
            .take_while(|line| line.is_empty() || line.starts_with(' '))
            .collect::<Vec<_>>()
            .join("\n");
        let top = ["apiVersion: ", "kind: "].map(|key| field(document, key));
        [
            top,
            ["  namespace: ", "  name: "].map(|key| field(&metadata, key)),
        ]
        .concat()
        .join(" ")
    };
    let documents = run
        .stdout
        .split("\n---\n")
        .filter(|document| document.contains("kind: "));
    let mut identities: Vec<String> = documents.map(identity).collect();
    identities.sort();
    (run.code == 0).then_some(identities)
}

/// `None` when the build needs the network or a plugin: no real program may be given that folder.
pub fn ours(repo: &Repo, folder: &str) -> Option<Built> {
    let run = repo.real(&format!("scaffold objects '{folder}' --format json"));
    let json = run.json();
    let identity = |object: &serde_json::Value| {
        ["apiVersion", "kind", "namespace", "name"]
            .map(|key| object[key].as_str().unwrap_or(""))
            .join(" ")
    };
    let mut identities: Vec<String> = json["objects"]
        .as_array()
        .unwrap()
        .iter()
        .map(identity)
        .collect();
    identities.sort();
    json["skipped"]
        .as_array()
        .unwrap()
        .is_empty()
        .then_some((run.code == 0).then_some(identities))
}

fn real_repositories() -> Vec<PathBuf> {
    let entries = std::fs::read_dir(test_data("real-repos")).unwrap();
    entries
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_dir())
        .collect()
}

pub fn build(repo: &Repo, folder: &str) -> Run {
    repo.real(&format!(
        "kustomize build --load-restrictor LoadRestrictionsNone './{folder}'"
    ))
}

#[test]
#[cfg_attr(not(expects_test_data), ignore = "needs SCAFFOLD_TEST_DATA")]
fn every_real_kustomization_that_builds_offline_yields_the_same_objects() {
    let (mut compared, mut objects, mut left_out) = (0, 0, 0);
    let mut differences = Vec::new();
    for source in real_repositories() {
        let repo = Repo::copy_of(&source);
        for (path, text) in repo.tree() {
            let Some(folder) = path.strip_suffix("/kustomization.yaml") else {
                continue;
            };
            // A Component builds only as a part of something else.
            let is_component = String::from_utf8_lossy(&text).contains("kind: Component");
            let Some(ours) = ours(&repo, folder).filter(|_| !is_component) else {
                left_out += 1;
                continue;
            };
            let real = build(&repo, folder);
            assert_eq!(ours, printed(&real), "{source:?} {folder}: {}", real.stderr);
            if real.code == 0 {
                let objects = repo
                    .real(&format!("scaffold objects '{folder}' --format json"))
                    .json();
                differences.extend(
                    first_difference(&objects, &real.stdout)
                        .map(|what| format!("{folder}: {what}")),
                );
            }
            compared += 1;
            objects += ours.map_or(0, |built| built.len());
        }
    }
    println!("{compared} kustomizations with {objects} objects compared, {left_out} left out");
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    assert!(compared > left_out);
}

const KINDS: [&str; 9] = [
    "v1 Service",
    "v1 ConfigMap",
    "v1 Namespace",
    "apps/v1 Deployment",
    "rbac.authorization.k8s.io/v1 ClusterRole",
    "networking.k8s.io/v1 IngressClass",
    "apiextensions.k8s.io/v1 CustomResourceDefinition",
    "cert-manager.io/v1 ClusterIssuer",
    "example.com/v1 Widget",
];

/// `@` stands for the layer's name. No two begin with the same key.
const SETTINGS: [&str; 10] = [
    "namespace: @-space",
    "namePrefix: @-",
    "nameSuffix: -@",
    "labels: [{pairs: {tier: back}}]",
    "configMapGenerator: [{name: @-map, literals: [A=1, \"B=<two> & 'three'\"]}]",
    "secretGenerator: [{name: @-login, literals: [KEY=@]}]",
    "generatorOptions: {disableNameSuffixHash: true}",
    "commonAnnotations: {from: @}",
    "patchesJson6902: [{target: {kind: Deployment, name: \".*-0\"}, patch: \"- {op: replace, path: /metadata/name, value: @-new}\"}]",
    "patches: [{target: {kind: Service|Widget, labelSelector: tier=back}, patch: \"{$patch: delete, kind: X, metadata: {name: x}}\"}]",
];

type Layer = (Vec<(&'static str, &'static str)>, Vec<&'static str>);

fn layer() -> impl Strategy<Value = Layer> {
    let local = ", annotations: {config.kubernetes.io/local-config: \"true\"}";
    let metadata = select(vec![
        "",
        "",
        ", namespace: own",
        ", labels: {tier: back}",
        local,
    ]);
    (
        prop::collection::vec((select(&KINDS[..]), metadata), 1..5),
        subsequence(&SETTINGS[..], 0..5),
    )
}

#[test]
fn generated_trees_yield_the_same_objects() {
    let config = Config {
        cases: 120,
        max_shrink_iters: 60,
        failure_persistence: None,
        ..Config::default()
    };
    let mut runner =
        TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let links = [
        ("base", "resources: [all.yaml]"),
        ("part", "kind: Component\nresources: [all.yaml]"),
        (
            "mid",
            "resources: [all.yaml, ../base]\ncomponents: [../part]",
        ),
        ("top", "resources: [../mid, all.yaml]"),
    ];
    let built = std::cell::Cell::new(0);
    let outcome = runner.run(&[layer(), layer(), layer(), layer()], |layers| {
        let repo = Repo::empty();
        for ((name, links), (objects, settings)) in links.iter().zip(layers) {
            let manifests = objects.iter().enumerate().map(|(index, (kind, more))| {
                let (api, kind) = kind.split_once(' ').unwrap();
                format!("---\napiVersion: {api}\nkind: {kind}\nmetadata: {{name: {name}-{index}{more}}}\n")
            });
            repo.write(&format!("{name}/all.yaml"), manifests.collect::<String>());
            repo.write(
                &format!("{name}/kustomization.yaml"),
                format!("{links}\n{}\n", settings.join("\n").replace('@', name)),
            );
        }
        let (ours, real) = (ours(&repo, "top").unwrap(), build(&repo, "top"));
        built.set(built.get() + usize::from(ours.is_some()));
        prop_assert_eq!(ours, printed(&real), "{}", real.stderr);
        Ok(())
    });
    outcome.unwrap();
    assert!(built.get() > 60, "only {} trees built", built.get());
}

#[test]
fn corner_cases_build_or_fail_alike() {
    let repo = Repo::empty();
    repo.files(
        "== base/kustomization.yaml
namePrefix: a-
resources: [all.yaml]
configMapGenerator: [{name: env, literals: [A=1]}]
secretGenerator: [{name: login, literals: [A=1]}]
== base/all.yaml
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Service, metadata: {name: web, namespace: shop}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: plain}, data: {name: other}}
  - {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: p}}
  - {apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: p}}
  - {apiVersion: flowcontrol.apiserver.k8s.io/v1, kind: FlowSchema, metadata: {name: p}}
  - {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: p}}
  - {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: p}}
== top/vars.env
# a comment
B=\"two\"
  C=3=4",
    );
    repo.write("top/logo.png", [0x89, 0xff, 0x00, 0xfe])
        .write("top/dos.txt", "\u{feff}a\r\nb\r\n");
    let mut differences = Vec::new();
    for setting in [
        "namespace: other",
        "configMapGenerator: [{name: env, behavior: merge, envs: [vars.env]}]",
        "configMapGenerator: [{name: env, behavior: replace, files: [key=vars.env]}]",
        "configMapGenerator: [{name: plain, behavior: merge, literals: [B=2]}]",
        "configMapGenerator: [{name: gone, behavior: merge, literals: [B=2]}]",
        "configMapGenerator: [{name: env, literals: [B=2]}]",
        "configMapGenerator: [{name: new, literals: [B=2, B=3]}]",
        "configMapGenerator: [{name: new, literals: [B]}]",
        "configMapGenerator: [{name: new}]",
        "configMapGenerator: [{name: new, files: [dos.txt]}]",
        "configMapGenerator: [{name: new, literals: [B=2], options: {immutable: true}}]",
        "secretGenerator: [{name: login, behavior: merge, files: [vars.env]}]",
        "secretGenerator: [{name: new, type: kubernetes.io/tls, envs: [vars.env]}]",
        "patches: [{patch: \"{apiVersion: v1, kind: ConfigMap, metadata: {name: env}, data: {B: x}}\"}]",
        "patches: [{patch: \"{apiVersion: v1, kind: Service, metadata: {name: web, namespace: shop}, $patch: delete}\"}]",
        "patches: [{patch: \"{apiVersion: v1, kind: Service, metadata: {name: gone}}\"}]",
        "patches: [{target: {name: gone}, patch: \"- {op: remove, path: /spec}\"}]",
        "patches: [{target: {name: web}, patch: \"{kind: X, metadata: {name: x}}\", options: {allowNameChange: true}}]",
        "patches: [{target: {name: web}, patch: \"[{op: replace, path: /metadata/namespace, value: x}]\"}]",
        "patches: [{target: {name: web}, patch: \"- {op: replace, path: /metadata/namespace, value: x}\"}]",
        "replacements: [{source: {name: plain, fieldPath: data.name}, targets: [{select: {kind: Service}, fieldPaths: [metadata.name]}]}]",
        "transformers: [\"{apiVersion: builtin, kind: NamespaceTransformer, metadata: {name: n, namespace: x}, unsetOnly: true, fieldSpecs: [{path: metadata/namespace, create: true}]}\"]",
        "bases: [../base]",
    ] {
        repo.write(
            "top/kustomization.yaml",
            format!("resources: [../base]\n{setting}\n"),
        );
        let (ours, real) = (ours(&repo, "top").unwrap(), build(&repo, "top"));
        if ours != printed(&real) {
            differences.push(format!(
                "{setting}\n{ours:?}\n{:?} {}",
                printed(&real),
                real.stderr
            ));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
