//! Copies of the neighbours' other objects, and a whole workload as a template.

use snapbox::str;

use super::flux::{BASE, with_clusters};
use super::{IMAGE, assert_holds, with_plain_neighbours};

const POLICY: &str = "== stacks/@/netpol.yaml
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: @, namespace: @, uid: x}
spec:
  podSelector: {matchLabels: {app: @}}
  ingress: [{from: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: @}}}]}]";

#[test]
fn a_companion_is_named_until_it_is_asked_for() {
    for wanted in ["networkpolicy", "netpol.yaml"] {
        let repo = with_plain_neighbours(POLICY);
        repo.run(&format!("{IMAGE} --namespace store"))
            .ok()
            .prints(str![[r#"
skipped image registry.example.com/acme/shop:2.0.0: this run is offline
verified: the root root applies shop
verified: no other workload changes
verified: no new errors
notes: most neighbours also have these, which --amend can add: NetworkPolicy (--with NetworkPolicy)
"#]]);
        assert!(!repo.has("stacks/shop/netpol.yaml"));
        repo.run(&format!("workload shop --amend --with {wanted}"))
            .ok();
        assert_holds(
            &repo,
            "stacks/shop/netpol.yaml",
            &["app: shop", "metadata.name: store"],
        );
        assert!(!repo.read("stacks/shop/netpol.yaml").contains("uid"));
    }
}

#[test]
fn what_no_neighbour_has_or_must_not_be_copied_is_refused() {
    let repo = with_plain_neighbours(POLICY);
    repo.refuses(&format!("{IMAGE} --with NetworkPolicie"), 2)
        .prints(str![[r#"
ambiguous: --with: no neighbour has a kind or a file named `NetworkPolicie`
  help: did you mean `NetworkPolicy`?
"#]]);
    repo.refuses(&format!("{IMAGE} --with Deployment"), 2)
        .prints(str![[r#"
unusable: --with does not copy a Deployment
  help: give the workload a source, such as --image
"#]]);
}

#[test]
fn a_workload_with_pods_becomes_a_template_without_its_secrets() {
    let repo = with_plain_neighbours(&format!(
        "{POLICY}\n== stacks/@/config.yaml\napiVersion: v1\nkind: ConfigMap\nmetadata: {{name: @}}\ndata: {{page: 'Hello {{{{ .who }}}} {{% raw'}}
== stacks/@/sealed.yaml\napiVersion: bitnami.com/v1alpha1\nkind: SealedSecret\nmetadata: {{name: @-keys}}\nspec: {{encryptedData: {{TOKEN: AgBy3i4OJSWK}}}}"
    ));
    repo.replace("stacks/blog/deploy.yaml", "value: live}]", "value: live}, {name: DB_PASSWORD, value: hunter2hunter2}]\n          envFrom: [{secretRef: {name: blog-keys}}]");
    repo.run("template new web --from blog")
        .ok()
        .prints(str![[r#"
Start the template web
  create .scaffold/templates/web/overlay/config.yaml.j2
  create .scaffold/templates/web/overlay/deploy.yaml.j2
  create .scaffold/templates/web/overlay/netpol.yaml.j2
  create .scaffold/templates/web/template.toml
Verified
  no new errors
Note
  a credential in deploy.yaml is left out
Before merging
  edit its files, then run `scaffold template check web`
"#]]);
    for (path, content) in repo
        .tree()
        .iter()
        .filter(|(path, _)| path.starts_with(".scaffold"))
    {
        let text = String::from_utf8_lossy(content);
        assert!(
            !text.contains("hunter2") && !text.contains("AgBy"),
            "{path}"
        );
    }
    repo.run("template check web").ok();
    repo.run(&format!("{IMAGE} --template web")).ok();
    assert_holds(
        &repo,
        "stacks/shop/deploy.yaml",
        &[
            "acme/shop:2.0.0",
            "app: shop",
            "--serve",
            "name: shop-secret",
        ],
    );
    assert_holds(
        &repo,
        "stacks/shop/config.yaml",
        &["Hello {{ .who }} {% raw"],
    );
    assert_holds(&repo, "stacks/shop/sealed.yaml", &["TOKEN: \"\""]);
}

#[test]
fn a_workload_with_a_chart_becomes_a_template_whose_values_follow_the_name() {
    let repo = with_clusters(
        &["prod"],
        &BASE.replace(
            "  interval: 1h\n  chart",
            "  values: {url: 'https://@.example.com'}\n  interval: 1h\n  chart",
        ),
    );
    repo.run("template new web --from blog").ok();
    repo.run("template check web").ok();
    repo.run("workload shop --template web").ok();
    assert_holds(
        &repo,
        "base/shop/release.yaml",
        &["chart: blog", "version: 1.0.0", "https://shop.example.com"],
    );
}

#[test]
fn a_copy_never_reads_one_neighbour_s_secret() {
    let repo = with_plain_neighbours(
        "== stacks/@/externalsecret.yaml\napiVersion: external-secrets.io/v1\nkind: ExternalSecret\nmetadata: {name: @}
spec: {secretStoreRef: {kind: ClusterSecretStore, name: vault}, dataFrom: [{extract: {key: apps/@}}]}",
    );
    for name in ["blog", "docs"] {
        repo.replace(
            &format!("stacks/{name}/externalsecret.yaml"),
            &format!("apps/{name}"),
            "vpn",
        );
    }
    let line = format!("{IMAGE} --with ExternalSecret");
    repo.refuses(&format!("{line} --like blog"), 1)
        .says("--secret-ref");
    repo.run(&line).ok();
    assert_holds(
        &repo,
        "stacks/shop/externalsecret.yaml",
        &["key: apps/shop"],
    );
}

#[test]
fn an_address_that_the_copy_would_not_rename_is_the_neighbour_s_own() {
    let repo = with_plain_neighbours("");
    let declaration = super::application("@", &super::in_git("stacks/@"), "@");
    repo.files(&format!(
        "\n== apps/@.yaml\n{declaration}== stacks/@/deploy.yaml\n{}
== stacks/@/externalsecret.yaml\napiVersion: external-secrets.io/v1\nkind: ExternalSecret\nmetadata: {{name: @}}
spec: {{dataFrom: [{{extract: {{key: mail_relay}}}}]}}", super::PODS).replace('@', "mail-relay"));
    repo.refuses(
        &format!("{IMAGE} --with ExternalSecret --like mail-relay"),
        1,
    )
    .says("--secret-ref");
}
