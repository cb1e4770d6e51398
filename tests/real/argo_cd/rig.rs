//! A real Argo CD on a real API server, with a git server and a chart repository beside it.

use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use super::hosts::{serve_charts, serve_git};
use crate::charts::servers::Daemon;
use crate::cluster::Cluster;
use crate::support::Repo;
use crate::{programs, scenarios, sops};

const SETTINGS: &str = "
{apiVersion: v1, kind: ConfigMap,
 metadata: {name: argocd-cm, namespace: argocd, labels: {app.kubernetes.io/part-of: argocd}},
 data: {kustomize.buildOptions: --enable-alpha-plugins --enable-exec}}
---
{apiVersion: v1, kind: Secret,
 metadata: {name: argocd-secret, namespace: argocd, labels: {app.kubernetes.io/part-of: argocd}},
 stringData: {server.secretkey: unused}}
---
{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: default, namespace: argocd},
 spec: {sourceRepos: ['*'], destinations: [{server: '*', namespace: '*'}],
        clusterResourceWhitelist: [{group: '*', kind: '*'}]}}
";

/// The schemas are open: another test holds our manifests against the published ones.
fn crd(kind: &str, subresources: &str) -> String {
    let plural = format!("{}s", kind.to_lowercase());
    format!(
        "---\napiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition
metadata: {{name: {plural}.argoproj.io}}
spec: {{group: argoproj.io, scope: Namespaced, names: {{kind: {kind}, plural: {plural}}},
  versions: [{{name: v1alpha1, served: true, storage: true, subresources: {{{subresources}}},
    schema: {{openAPIV3Schema: {{type: object, x-kubernetes-preserve-unknown-fields: true}}}}}}]}}\n"
    )
}

pub struct ArgoCd {
    _daemons: Vec<Daemon>,
    pub cluster: Cluster,
    /// Holds the served repositories under `git/`, and the age key `key`.
    pub home: Repo,
}

impl ArgoCd {
    pub fn start() -> Self {
        let (cluster, home) = (Cluster::start(), Repo::empty());
        let crds =
            crd("Application", "") + &crd("AppProject", "") + &crd("ApplicationSet", "status: {}");
        cluster.kubectl("create --filename -", &crds).ok();
        cluster.wait_for_crds();
        cluster.create_namespaces(["argocd".to_owned()]);
        cluster
            .kubectl("create --filename -", &format!("---{SETTINGS}"))
            .ok();

        scenarios::follow("use base\nuse local-chart", &home, &str::to_owned);
        home.real("helm package w/a --destination charts").ok();
        home.real("helm repo index charts").ok();
        serve_charts(home.root().join("charts"));
        serve_git(home.root().join("git"));

        home.real("age-keygen -o key").ok();
        home.write("kubeconfig", cluster.kubeconfig("argocd"))
            .write("git/README", "")
            .write("bin/ksops", sops::KSOPS);
        let top = home.root();
        std::fs::set_permissions(top.join("bin/ksops"), PermissionsExt::from_mode(0o755)).unwrap();
        let folders =
            std::iter::once(top.join("bin")).chain(std::env::split_paths(programs::path()));
        let path = std::env::join_paths(folders).unwrap();
        let start = |role: &str, line: &str| {
            let mut command = home.real_command(line);
            command
                .env("PATH", &path)
                .env("KUBECONFIG", top.join("kubeconfig"))
                .env("SOPS_AGE_KEY_FILE", top.join("key"))
                .env("ARGOCD_BINARY_NAME", role)
                .env("ARGOCD_FAKE_IN_CLUSTER", "true")
                .env("ARGOCD_GPG_ENABLED", "false")
                .env("ARGOCD_PLUGINSOCKFILEPATH", top.join("plugins"))
                .env("ARGOCD_ASK_PASS_SOCK", top.join("ask.sock"))
                .env("GRPC_ENABLE_TXT_SERVICE_CONFIG", "false");
            Daemon::spawn(command)
        };
        let daemons = vec![
            start(
                "",
                "redis-server --bind 127.0.0.1 --save '' --appendonly no",
            ),
            start(
                "",
                "kube-controller-manager --kubeconfig kubeconfig --leader-elect=false --secure-port 0 \
                 --kube-api-qps 200 --controllers namespace,garbagecollector,pvc-protection",
            ),
            start(
                "argocd-repo-server",
                "argocd --address 127.0.0.1 --metrics-address 127.0.0.1 --redis 127.0.0.1:6379 \
                 --disable-tls --parallelismlimit 4",
            ),
            start(
                "argocd-application-controller",
                "argocd --redis 127.0.0.1:6379 --repo-server 127.0.0.1:8081 --repo-server-plaintext \
                 --commit-server 127.0.0.1:8086 --repo-error-grace-period-seconds 0 \
                 --repo-server-timeout-seconds 300",
            ),
            start(
                "argocd-applicationset-controller",
                "argocd --argocd-repo-server 127.0.0.1:8081 --repo-server-plaintext --metrics-addr 0 \
                 --probe-addr 127.0.0.1:8091 --webhook-addr 127.0.0.1:7000 --enable-scm-providers=false",
            ),
        ];
        crate::charts::servers::wait_until(|| {
            std::net::TcpStream::connect("127.0.0.1:8081").is_ok()
        });
        Self {
            _daemons: daemons,
            cluster,
            home,
        }
    }

    /// Later commits are served too.
    pub fn serve(&self, name: &str, repo: &Repo) {
        let link = self.home.root().join("git").join(name);
        std::fs::create_dir_all(link.parent().unwrap()).unwrap();
        symlink(repo.root().join(".git"), link).unwrap();
    }

    /// Every object of these kinds, which commas separate.
    pub fn list(&self, kinds: &str) -> Vec<Value> {
        let listed = self
            .cluster
            .kubectl(&format!("get {kinds} --all-namespaces --output json"), "");
        listed.ok().json()["items"].as_array().unwrap().clone()
    }

    /// No pod runs here, so each Job is told that it has succeeded.
    pub fn finish_jobs(&self) {
        let time = "2020-01-01T00:00:00Z";
        let conditions =
            ["SuccessCriteriaMet", "Complete"].map(|name| json!({"type": name, "status": "True"}));
        let patch = json!({"status": {"startTime": time, "completionTime": time, "succeeded": 1, "conditions": conditions}});
        for job in self.list("jobs").iter().map(|job| &job["metadata"]) {
            let line = format!(
                "patch job {} --namespace {} --subresource status --type merge --patch '{patch}'",
                job["name"], job["namespace"]
            );
            self.cluster.kubectl(&line, "");
        }
    }

    /// Makes the controller look at git again.
    pub fn refresh(&self, kind: &str, names: &[&str]) {
        let annotation = match kind {
            "Application" => "argocd.argoproj.io/refresh=normal",
            _ => "argocd.argoproj.io/application-set-refresh=true",
        };
        // One of them may be deleted meanwhile, which is no fault.
        let line = format!(
            "annotate --overwrite --namespace argocd {kind} {} {annotation}",
            names.join(" ")
        );
        self.cluster.kubectl(&line, "");
    }
}
