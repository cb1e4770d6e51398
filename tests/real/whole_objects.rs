//! Our build against real `kustomize build`: the verdict, and every field of every object.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use serde_json::Value;

use crate::kustomize::build;
use crate::support::{GIT_URL, Repo};

/// Stars would be an alias in YAML.
const MASKED: &str = "MASKED";

fn parse(text: &str) -> Value {
    let options = serde_saphyr::options! { strict_booleans: true, budget: None };
    serde_saphyr::from_str_with_options(text, options).unwrap_or_else(|error| panic!("{error}"))
}

/// The first field that differs. What we mask is equal to anything.
fn difference(path: &str, ours: &Value, real: &Value) -> Option<String> {
    match (ours, real) {
        (Value::Object(left), Value::Object(right)) => {
            // We leave out the block that sops adds.
            let mut keys = left.keys().chain(right.keys()).filter(|key| *key != "sops");
            keys.find_map(|key| difference(&format!("{path}.{key}"), &ours[key], &real[key]))
        }
        (Value::Array(left), Value::Array(right)) if left.len() == right.len() => left
            .iter()
            .zip(right)
            .find_map(|(ours, real)| difference(path, ours, real)),
        (Value::String(text), _) if text.contains(MASKED) => None,
        (Value::Number(left), Value::Number(right)) if left.as_f64() == right.as_f64() => None,
        // We print an octal such as 0644 as it is written, and this parser reads that as 644.0.
        (Value::Number(left), Value::Number(right))
            if left.is_f64()
                && right
                    .as_u64()
                    .is_some_and(|mode| format!("{mode:o}.0") == left.to_string()) =>
        {
            None
        }
        // kustomize's printer doubles a line break before an indented line of a folded string.
        (Value::String(left), Value::String(right))
            if left.replace("\n\n ", "\n ") == right.replace("\n\n ", "\n ") =>
        {
            None
        }
        _ => (ours != real).then(|| format!("{path}: {ours} here, {real} in kustomize")),
    }
}

/// The first difference between `objects --format json` and what kustomize printed.
pub fn first_difference(ours: &Value, printed: &str) -> Option<String> {
    let documents = printed.split("\n---\n").filter(|text| !text.is_empty());
    let real: Vec<Value> = documents.map(parse).collect();
    let ours = ours["objects"].as_array().unwrap();
    if ours.len() != real.len() {
        return Some(format!(
            "{} objects here, {} in kustomize",
            ours.len(),
            real.len()
        ));
    }
    ours.iter().find_map(|row| {
        let is_same = |object: &&Value| {
            let metadata = &object["metadata"];
            object["kind"] == row["kind"]
                && object["apiVersion"] == row["apiVersion"]
                && metadata["name"] == row["name"]
                && metadata["namespace"] == row["namespace"]
        };
        let id = format!("{} {}", row["kind"], row["name"]);
        let Some(object) = real.iter().find(is_same) else {
            return Some(format!("kustomize has no {id}"));
        };
        // With a masked key, its fields cannot be paired.
        if row["manifest"].as_str().unwrap().contains("********:") {
            return None;
        }
        difference(
            &id,
            &parse(
                &row["manifest"]
                    .as_str()
                    .unwrap()
                    .replace("********", MASKED),
            ),
            object,
        )
    })
}

const BASE: &str = "apiVersion: apps/v1
kind: Deployment
metadata: {name: web, labels: {app: web}}
spec:
  replicas: 1
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      serviceAccountName: web
      initContainers: [{name: prepare, image: 'registry.example.com:5000/tools/sh'}]
      containers:
        - name: web
          image: acme/web:1.0.0
          args: [--one]
          ports: [{containerPort: 80}]
          env: [{name: A, value: a}, {name: B, valueFrom: {configMapKeyRef: {name: env, key: A}}}]
        - {name: side, image: acme/side@sha256:0123456789abcdef}
      volumes: [{name: data, persistentVolumeClaim: {claimName: data}}, {name: env, configMap: {name: env}}]
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: web}, ports: [{name: http, port: 80}]}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: web}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data, annotations: {note: kept}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: tidy}
spec: {jobTemplate: {spec: {template: {spec: {containers: [{name: tidy, image: acme/web}]}}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web}
spec: {rules: [{host: a.example.com, http: {paths: [{backend: {service: {name: web}}}]}}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: web}
roleRef: {kind: ClusterRole, name: view}
subjects: [{kind: ServiceAccount, name: web}]
---
apiVersion: example.com/v1
kind: Widget
metadata: {name: web}
spec: {parts: [{name: a, size: 1}, {name: b}], configMap: env}
";

/// Valid and broken settings. `@` stands for the layer's name.
const SETTINGS: &[&str] = &[
    "namespace: @-space",
    "namePrefix: @-",
    "nameSuffix: -@",
    "labels: [{pairs: {@: one}}]",
    "labels: [{pairs: {@: one}, includeSelectors: true}]",
    "labels: [{pairs: {@: one}, includeTemplates: true}]",
    "commonLabels: {from: @}",
    "commonAnnotations: {from: @}",
    "images: [{name: acme/web, newTag: 2.0.0}]",
    "images: [{name: acme/web, newName: other/web}]",
    "images: [{name: acme/side, newTag: v3}]",
    "images: [{name: 'registry.example.com:5000/tools/sh', digest: 'sha256:abcdef'}]",
    "images: [{name: acme/gone, newTag: v1}]",
    "replicas: [{name: web, count: 3}]",
    "replicas: [{name: gone, count: 3}]",
    "configMapGenerator: [{name: env, behavior: merge, literals: [C=@]}]",
    "configMapGenerator: [{name: env, behavior: replace, literals: [A=@]}]",
    "configMapGenerator: [{name: @, literals: [A=1], options: {labels: {made: here}}}]",
    "configMapGenerator: [{name: gone, behavior: merge, literals: [A=1]}]",
    "generatorOptions: {disableNameSuffixHash: true, annotations: {made: @}}",
    "patches: [{patch: '{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {containers: [{name: web, args: [--@], env: [{name: C, value: @}]}]}}}}'}]",
    "patches: [{patch: '{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {containers: [{name: side, $patch: delete}]}}}}'}]",
    "patches: [{patch: '{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: null, template: {spec: {containers: [{name: @, image: acme/new}]}}}}'}]",
    "patches: [{patch: '{apiVersion: apps/v1beta1, kind: Deployment, metadata: {name: web}}'}]",
    "patches: [{patch: '{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: elsewhere}}'}]",
    "patches: [{patch: '{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{name: tls, port: 443}]}}'}]",
    "patches: [{patch: '{apiVersion: example.com/v1, kind: Widget, metadata: {name: web}, spec: {parts: [{name: @}]}}'}]",
    "patches: [{patch: '{apiVersion: v1, kind: Service, metadata: {name: gone}}'}]",
    "patches: [{target: {kind: Service}, patch: '{kind: Any, metadata: {name: any, annotations: {by: @}}}'}]",
    "patches: [{target: {labelSelector: app=web}, patch: '[{op: add, path: /spec/paused, value: true}]'}]",
    "patches: [{target: {kind: Deployment}, patch: '[{op: add, path: /spec/template/spec/containers/0/args/-, value: --@}]'}]",
    "patches: [{target: {kind: Deployment}, patch: '[{op: remove, path: /spec/replicas}]'}]",
    "patches: [{target: {kind: Deployment}, patch: '[{op: replace, path: /spec/a/b, value: 1}]'}]",
    "patches: [{target: {kind: Widget}, patch: '[{op: move, from: /spec/parts/0, path: /spec/first}]'}]",
    "patches: [{target: {kind: Widget}, patch: '[{op: test, path: /spec/parts/0/name, value: a}]'}]",
    "patches: [{target: {kind: Gone}, patch: '[{op: remove, path: /spec/a/b}]'}]",
    "patches: [{patch: '[{op: remove, path: /spec}]'}]",
    "patches: [{target: {kind: Service}}]",
    "replacements: [{source: {kind: Service}, targets: [{select: {kind: Ingress}, fieldPaths: [spec.rules.0.host], options: {delimiter: ., index: 0}}]}]",
    "replacements: [{source: {kind: Service, fieldPath: 'spec.ports.[name=http].port'}, targets: [{select: {kind: Widget}, fieldPaths: [spec.port], options: {create: true}}]}]",
    "replacements: [{source: {kind: Service}, targets: [{select: {kind: Widget}, fieldPaths: [spec.gone]}]}]",
    "replacements: [{source: {kind: Gone}, targets: [{select: {kind: Widget}, fieldPaths: [spec.configMap]}]}]",
    "replacements: [{source: {name: web}, targets: [{select: {kind: Widget}, fieldPaths: [spec.configMap]}]}]",
    "apiVersion: v1",
    "nameprefixes: a-",
];

/// `check` also knows the shape of a kustomization, which the build does not ask about.
fn has_a_misshapen_kustomization(repo: &Repo) -> bool {
    let findings = repo.check().json()["findings"].clone();
    findings.as_array().unwrap().iter().any(|found| {
        let is_about_shape = found["message"]
            .as_str()
            .unwrap()
            .contains("the kustomization");
        found["severity"] == "error" && is_about_shape
    })
}

#[test]
fn valid_and_broken_kustomizations_get_the_same_verdict_and_objects() {
    let config = Config {
        cases: 250,
        max_shrink_iters: 60,
        failure_persistence: None,
        ..Config::default()
    };
    let mut runner =
        TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let layer = || prop::collection::vec(select(SETTINGS), 0..4);
    let (built, failed) = (std::cell::Cell::new(0), std::cell::Cell::new(0));
    let outcome = runner.run(&[layer(), layer()], |layers| {
        let repo = Repo::empty();
        repo.files(&format!(
            "== root.yaml\napiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {{name: root}}
spec: {{project: default, source: {{repoURL: '{GIT_URL}', path: top}}, destination: {{name: in-cluster}}}}
== base/kustomization.yaml\nresources: [all.yaml]\nconfigMapGenerator: [{{name: env, literals: [A=1]}}]
== base/all.yaml\n{BASE}"
        ));
        for ((name, below), mut settings) in [("mid", "base"), ("top", "mid")].into_iter().zip(layers) {
            settings.sort();
            settings.dedup_by_key(|setting| setting.split(':').next().map(str::to_owned));
            let settings = settings.join("\n").replace('@', name);
            repo.write(&format!("{name}/kustomization.yaml"), format!("resources: [../{below}]\n{settings}\n"));
        }
        let (ours, real) = (repo.run("objects top --format json"), build(&repo, "top"));
        let fails = ours.code != 0 || has_a_misshapen_kustomization(&repo);
        prop_assert_eq!(fails, real.code != 0, "{} {}", ours.json()["error"], real.stderr);
        let counter = if fails { &failed } else { &built };
        counter.set(counter.get() + 1);
        if !fails {
            prop_assert_eq!(first_difference(&ours.json(), &real.stdout), None);
        }
        Ok(())
    });
    outcome.unwrap();
    assert!(
        built.get() > 60 && failed.get() > 60,
        "{built:?} built, {failed:?} failed"
    );
}
