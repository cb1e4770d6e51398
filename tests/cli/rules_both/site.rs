//! Small clean repositories to plant faults in, and the manifests to do it with.

use crate::support::{GIT_URL, Repo, Run};

pub struct Site(pub Repo);

impl std::ops::Deref for Site {
    type Target = Repo;

    fn deref(&self) -> &Repo {
        &self.0
    }
}

/// From `API KIND [NAMESPACE/]NAME`. `rest` follows the metadata, so it can extend that too.
pub fn object(head: &str, rest: &str) -> String {
    let [api, kind, id] = head.split(' ').collect::<Vec<_>>()[..] else {
        panic!("{head}")
    };
    let name = id.split_once('/').map_or(id.to_owned(), |(space, name)| {
        format!("{name}\n  namespace: {space}")
    });
    format!("---\napiVersion: {api}\nkind: {kind}\nmetadata:\n  name: {name}\n{rest}\n")
}

pub fn service(id: &str) -> String {
    object(&format!("v1 Service {id}"), "")
}

pub fn namespace(name: &str) -> String {
    object(&format!("v1 Namespace {name}"), "")
}

pub fn deployment(id: &str) -> String {
    object(&format!("apps/v1 Deployment {id}"), "")
}

pub fn config_map(id: &str, data: &str) -> String {
    object(&format!("v1 ConfigMap {id}"), &format!("data: {data}"))
}

pub fn secret(values: &str) -> String {
    object("v1 Secret login", &format!("stringData: {values}"))
}

pub fn ciphertext() -> String {
    format!(
        "\"ENC[AES256_GCM,data:abcd,iv:{}=,tag:{}==,type:str]\"",
        "A".repeat(43),
        "B".repeat(22)
    )
}

pub fn sops_block() -> String {
    format!(
        "sops:\n  age: [{{recipient: age1example, enc: x}}]\n  mac: {}\n",
        ciphertext()
    )
}

pub fn encrypted_secret() -> String {
    secret(&format!("{{TOKEN: {}}}", ciphertext())) + &sops_block()
}

pub fn crd(group: &str, kind: &str) -> String {
    object(
        &format!(
            "apiextensions.k8s.io/v1 CustomResourceDefinition {}s.{group}",
            kind.to_lowercase()
        ),
        &format!("spec: {{group: {group}, scope: Namespaced, names: {{kind: {kind}}}}}"),
    )
}

pub fn binding(name: &str, subject: &str, spec: &str) -> String {
    object(
        &format!("networking.cfargotunnel.com/v1alpha1 TunnelBinding {name}"),
        &format!(
            "tunnelRef: {{kind: ClusterTunnel, name: edge}}\nsubjects: [{{name: {subject}, spec: {{{spec}}}}}]"
        ),
    )
}

/// A source in this repository; `fields` start with its path.
pub fn here(fields: &str) -> String {
    format!("{{repoURL: \"{GIT_URL}\", targetRevision: main, path: {fields}}}")
}

pub fn chart(fields: &str) -> String {
    format!("{{repoURL: registry.example.com/charts, chart: web, targetRevision: {fields}}}")
}

/// Its namespace is its name. The spec comes last, so that appending adds to it.
pub fn application(name: &str, sources: &str) -> String {
    let spec = format!(
        "spec:
  project: default
  destination: {{server: \"https://kubernetes.default.svc\", namespace: {name}}}
  syncPolicy: {{automated: {{prune: true}}, syncOptions: [CreateNamespace=true]}}
  sources: [{sources}]"
    );
    object(
        &format!("argoproj.io/v1alpha1 Application argocd/{name}"),
        &spec,
    )
}

/// A Flux Kustomization; `more` are lines of its spec, separated by `; `.
pub fn sync(name: &str, path: &str, more: &str) -> String {
    let spec = format!(
        "spec:\n  interval: 10m\n  path: ./{path}\n  prune: true\n  sourceRef: {{kind: GitRepository, name: flux-system}}\n  {}",
        more.replace("; ", "\n  ")
    );
    object(
        &format!("kustomize.toolkit.fluxcd.io/v1 Kustomization flux-system/{name}"),
        spec.trim_end(),
    )
}

pub fn source(kind_and_id: &str, fields: &str) -> String {
    object(
        &format!("source.toolkit.fluxcd.io/v1 {kind_and_id}"),
        &format!("spec: {{interval: 1h, {fields}}}"),
    )
}

pub fn git_source() -> String {
    source(
        "GitRepository flux-system/flux-system",
        &format!("url: \"{GIT_URL}\", ref: {{branch: main}}"),
    )
}

/// A HelmRelease and the HelmRepository of the same name.
pub fn release(name: &str, version: &str) -> String {
    let spec = format!(
        "spec:\n  interval: 1h\n  chart: {{spec: {{chart: web, version: {version}, sourceRef: {{kind: HelmRepository, name: {name}}}}}}}"
    );
    source(
        &format!("HelmRepository {name}"),
        "url: \"https://charts.example.com\"",
    ) + &object(
        &format!("helm.toolkit.fluxcd.io/v2 HelmRelease {name}"),
        &spec,
    )
}

impl Site {
    pub fn empty() -> Self {
        Self(Repo::empty())
    }

    /// `bootstrap/root.yaml` applies `apps/`, where `shop.yaml` applies `shop/`, which has the Service shop.
    pub fn argo() -> Self {
        let site = Self::empty();
        site.put("bootstrap/root.yaml", application("root", &here("apps")))
            .app("shop");
        site
    }

    /// The root scans `clusters/main`, where `shop.yaml` applies `shop/`: the Namespace and the Service shop.
    pub fn flux() -> Self {
        let site = Self::empty();
        site.bootstrap("clusters/main")
            .put(
                "clusters/main/shop.yaml",
                sync("shop", "shop", "targetNamespace: shop"),
            )
            .add("shop/namespace.yaml", namespace("shop"))
            .add("shop/service.yaml", service("shop"));
        site
    }

    /// What `flux bootstrap` leaves in a cluster's folder.
    pub fn bootstrap(&self, folder: &str) -> &Self {
        let components = namespace("flux-system") + &deployment("flux-system/kustomize-controller");
        self.add(
            &format!("{folder}/flux-system/gotk-components.yaml"),
            components,
        )
        .add(
            &format!("{folder}/flux-system/gotk-sync.yaml"),
            git_source() + &sync("flux-system", folder, ""),
        )
    }

    /// Another Application like shop.
    pub fn app(&self, name: &str) -> &Self {
        self.add(&format!("apps/{name}.yaml"), application(name, &here(name)))
            .add(&format!("{name}/service.yaml"), service(name))
    }

    pub fn shop_sources(&self, sources: &str) -> &Self {
        self.put("apps/shop.yaml", application("shop", sources))
    }

    /// Gives `shop/` a KSOPS generator that lists this file.
    pub fn ksops(&self, content: impl AsRef<str>) -> &Self {
        let rest = "  annotations: {config.kubernetes.io/function: \"exec: {path: ksops}\"}\nfiles: [secret.yaml]";
        self.put(
            "shop/ksops.yaml",
            object("viaduct.ai/v1 ksops secrets", rest),
        )
        .put("shop/secret.yaml", content)
        .append("shop/kustomization.yaml", "generators: [ksops.yaml]")
    }

    pub fn put(&self, path: &str, content: impl AsRef<str>) -> &Self {
        self.write(path, content.as_ref());
        self
    }

    /// Writes the file, and lists it in its folder's kustomization.
    pub fn add(&self, path: &str, content: impl AsRef<str>) -> &Self {
        let (folder, name) = path.rsplit_once('/').unwrap();
        self.put(path, content).list(folder, name)
    }

    pub fn list(&self, folder: &str, entry: &str) -> &Self {
        let list = format!("{folder}/kustomization.yaml");
        if !self.has(&list) {
            self.put(&list, "resources:\n");
        }
        self.edit(&list, "resources:\n", &format!("resources:\n- {entry}\n"))
    }

    pub fn append(&self, path: &str, lines: &str) -> &Self {
        self.put(path, format!("{}{lines}\n", self.read(path)))
    }

    #[track_caller]
    pub fn edit(&self, path: &str, old: &str, new: &str) -> &Self {
        self.replace(path, old, new);
        self
    }

    /// Asserts the findings of `check` with these flags, and the exit code that they imply.
    #[track_caller]
    pub fn finds_with(&self, flags: &str, expected: &[&str]) -> Run {
        let fails = expected.iter().any(|finding| finding.starts_with("error"));
        self.run(&format!("check --format json {flags}"))
            .finds(expected)
            .exits(i32::from(fails))
    }

    #[track_caller]
    pub fn finds(&self, expected: &[&str]) -> Run {
        self.finds_with("", expected)
    }

    #[track_caller]
    pub fn is_clean(&self) -> Run {
        self.finds(&[])
    }

    /// Clean, but with that text among what was skipped.
    #[track_caller]
    pub fn skips(&self, text: &str) {
        self.is_clean().says(text);
    }
}
