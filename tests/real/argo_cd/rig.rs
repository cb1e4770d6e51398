//! A real Argo CD on a real API server, with a git server and a chart repository beside it.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::charts::servers::Daemon;
use crate::cluster::Cluster;
use crate::support::{Repo, Run};
use crate::{programs, scenarios, sops};

const INSIDE: &str = "SCAFFOLD_TEST_IN_NAMESPACE";
const CHARTS: &str = "127.0.0.1:8879";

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

/// Argo CD's metrics port binds every address, so a test runs again where there is only loopback.
/// Returns true in that second run. In the first, it returns once the second has passed.
pub fn is_inside_a_namespace(test: &str) -> bool {
    if std::env::var_os(INSIDE).is_some() {
        return true;
    }
    let unshare = |flags: &str, script: &str| {
        let mut command = Command::new("unshare");
        let script = format!("PATH=$PATH:/usr/sbin:/sbin ip link set lo up && {script}");
        command.args([flags, "sh", "-c", &script, "sh"]);
        command.env("PATH", programs::path()).env(INSIDE, "1");
        command
    };
    let flags = ["-n", "-rn"]
        .into_iter()
        .find(|flags| Run::of(&mut unshare(flags, "true"), b"").code == 0)
        .expect("Argo CD needs a network namespace: install iproute2, and run as root or allow user namespaces");
    let mut again = unshare(flags, "exec \"$@\"");
    again.arg(std::env::current_exe().unwrap());
    let run = Run::of(again.args(["--exact", test, "--nocapture"]), b"");
    println!("{}", run.ok().says("1 passed").stdout);
    false
}

/// Points a text at this rig's servers.
pub fn with_local_hosts(text: &str) -> String {
    text.replace("https://git.example.com", "git://127.0.0.1")
        .replace("https://charts.example.com", &format!("http://{CHARTS}"))
}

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

fn serve_files(folder: PathBuf) {
    let listener = TcpListener::bind(CHARTS).unwrap();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let path = head.first().and_then(|line| line.split(' ').nth(1));
            let file = std::fs::read(folder.join(path.unwrap_or_default().trim_start_matches('/')));
            let status = if file.is_ok() {
                "200 OK"
            } else {
                "404 Not Found"
            };
            let body = file.unwrap_or_default();
            let head = format!(
                "HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
                body.len()
            );
            drop(stream.write_all(&[head.as_bytes(), &body].concat()));
        }
    });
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
        serve_files(home.root().join("charts"));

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
        // `git daemon` would outlive its wrapper, so the program itself is started.
        let git_programs = home.git("--exec-path").stdout;
        let daemons = vec![
            start(
                "",
                &format!(
                    "'{}/git-daemon' --listen=127.0.0.1 --export-all --max-connections=0 --base-path=git",
                    git_programs.trim()
                ),
            ),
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
