//! A real API server, with no nodes and no controllers.

use crate::charts::servers::{Daemon, free_address, wait_until};
use crate::support::{Repo, Run};

pub struct Cluster {
    api: Daemon,
    _etcd: Daemon,
    home: Repo,
}

impl Cluster {
    pub fn start() -> Self {
        let home = Repo::empty();
        home.write("tokens.csv", "test-token,admin,1,system:masters\n")
            .real("openssl genrsa -out sa.key 2048")
            .ok();
        let etcd = Daemon::start(|host| {
            let peer = format!("http://{}", free_address());
            home.real_command(&format!(
                "etcd --data-dir etcd --listen-client-urls http://{host} --advertise-client-urls http://{host} \
                 --listen-peer-urls {peer} --initial-advertise-peer-urls {peer} --initial-cluster default={peer}"
            ))
        });
        let api = Daemon::start(|host| {
            home.real_command(&format!(
                "kube-apiserver --etcd-servers http://{} --secure-port {} --bind-address 127.0.0.1 \
                 --advertise-address 127.0.0.1 --endpoint-reconciler-type none --service-cluster-ip-range 10.0.0.0/24 \
                 --cert-dir certs --token-auth-file tokens.csv --authorization-mode RBAC \
                 --service-account-issuer https://{host} --service-account-key-file sa.key \
                 --service-account-signing-key-file sa.key",
                etcd.host,
                host.trim_start_matches("127.0.0.1:")
            ))
        });
        let cluster = Self {
            api,
            _etcd: etcd,
            home,
        };
        wait_until(|| cluster.kubectl("get --raw /readyz", "").code == 0);
        cluster
    }

    pub fn kubectl(&self, line: &str, input: &str) -> Run {
        let flags = format!(
            "--server https://{} --certificate-authority certs/apiserver.crt --token test-token",
            self.api.host
        );
        Run::of(
            &mut self.home.real_command(&format!("kubectl {flags} {line}")),
            input.as_bytes(),
        )
    }

    pub fn kubeconfig(&self, namespace: &str) -> String {
        let authority = self.home.root().join("certs/apiserver.crt");
        format!(
            "apiVersion: v1\nkind: Config\ncurrent-context: test
clusters: [{{name: test, cluster: {{server: 'https://{}', certificate-authority: '{}'}}}}]
users: [{{name: test, user: {{token: test-token}}}}]
contexts: [{{name: test, context: {{cluster: test, user: test, namespace: {namespace}}}}}]\n",
            self.api.host,
            authority.display()
        )
    }

    pub fn wait_for_crds(&self) {
        // `kubectl wait` fails at once on a CRD that has no conditions yet.
        wait_until(|| {
            self.kubectl(
                "wait --for condition=Established --timeout 5m crd --all",
                "",
            )
            .code
                == 0
        });
    }

    pub fn create_namespaces(&self, names: impl IntoIterator<Item = String>) {
        let namespace =
            |name| format!("---\napiVersion: v1\nkind: Namespace\nmetadata: {{name: '{name}'}}\n");
        self.kubectl(
            "create --filename -",
            &names.into_iter().map(namespace).collect::<String>(),
        )
        .ok();
    }

    pub fn dry_run(&self, manifests: &str) -> Run {
        self.kubectl(
            "apply --server-side --dry-run=server --validate=strict --filename -",
            manifests,
        )
    }
}
