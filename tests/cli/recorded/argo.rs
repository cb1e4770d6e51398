use super::Layout;
use crate::layouts::{application, chart_app, root, with_application_set};
use crate::support::{CHART, GIT_URL, Repo};

const NEIGHBOURS: [&str; 3] = ["blog", "docs", "wiki"];

fn under_root(path: &str, options: &str) -> Repo {
    let repo = Repo::empty();
    repo.write("bootstrap/root.yaml", root("root", path, options));
    repo
}

#[test]
fn a_new_repository() {
    Layout::new("argo-new", Repo::started("argocd")).holds();
}

#[test]
fn the_procedure_with_neighbours() {
    let repo = Repo::started("argocd");
    for name in NEIGHBOURS {
        repo.run(&format!("workload {name} {CHART} --pvc 1Gi")).ok();
    }
    Layout::new("argo-procedure", repo).holds();
}

#[test]
fn a_listed_folder_for_each_app_under_a_restrictive_project() {
    let repo = under_root("argo", "");
    repo.files(
        "== argo/kustomization.yaml
resources:
- project.yaml
- blog
- docs
- wiki
== argo/project.yaml
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {name: web, namespace: argocd}
spec:
  sourceRepos:
  - 'https://charts.example.com'
  destinations:
  - {namespace: blog, server: '*'}
  - {namespace: docs, server: '*'}
  - {namespace: wiki, server: '*'}
  clusterResourceWhitelist:
  - {group: '', kind: Namespace}",
    );
    for name in NEIGHBOURS {
        let manifest = chart_app(name).replace("project: default", "project: web");
        repo.write(&format!("argo/{name}/application.yaml"), manifest)
            .write(
                &format!("argo/{name}/kustomization.yaml"),
                "resources:\n- application.yaml\n",
            );
    }
    Layout::new("argo-listed-folders", repo).holds();
}

#[test]
fn a_plain_directory_with_values_files() {
    let repo = under_root("apps", ", directory: {include: '*.app.yaml'}");
    for name in NEIGHBOURS {
        let sources = format!(
            "sources:
    - repoURL: https://charts.example.com
      chart: {name}
      targetRevision: 1.0.0
      helm:
        valueFiles:
          - $repo/charts/{name}/values.yaml
    - repoURL: {GIT_URL}
      ref: repo"
        );
        repo.write(
            &format!("apps/{name}.app.yaml"),
            application(name, name, &sources),
        )
        .write(&format!("charts/{name}/values.yaml"), "replicas: 1\n");
    }
    Layout::new("argo-plain-directory", repo).holds();
}

#[test]
fn a_project_for_each_app() {
    let repo = under_root("apps", ", directory: {recurse: true}");
    for name in NEIGHBOURS {
        let manifest = chart_app(name).replace("project: default", &format!("project: {name}"));
        repo.write(&format!("apps/{name}/app.yaml"), manifest)
            .files(&format!(
                "== apps/{name}/project.yaml
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata:
  name: {name}
spec:
  sourceRepos: ['https://charts.example.com']
  destinations: [{{server: '*', namespace: {name}}}]
  clusterResourceWhitelist: [{{group: '', kind: Namespace}}]"
            ));
    }
    Layout::new("argo-own-projects", repo).holds();
}

#[test]
fn namespaces_in_a_folder_of_their_own() {
    let repo = under_root("apps", "");
    repo.write("apps/namespaces.yaml", root("namespaces", "namespaces", ""));
    for name in NEIGHBOURS {
        let manifest = chart_app(name).replace("CreateNamespace", "ServerSideApply");
        let namespace = format!("apiVersion: v1\nkind: Namespace\nmetadata:\n  name: {name}\n");
        repo.write(&format!("apps/{name}.yaml"), manifest)
            .write(&format!("namespaces/{name}.yaml"), namespace);
    }
    Layout::new("argo-central-namespaces", repo).holds();
}

#[test]
fn bases_with_a_list_for_each_cluster() {
    let repo = Repo::empty();
    repo.write("base/blog/app.yaml", chart_app("blog"))
        .write("base/blog/kustomization.yaml", "resources: [app.yaml]\n");
    for cluster in ["prod", "test"] {
        let folder = format!("clusters/{cluster}");
        repo.write(
            &format!("bootstrap/{cluster}/root.yaml"),
            root("root", &folder, ""),
        )
        .write(
            &format!("{folder}/kustomization.yaml"),
            "resources:\n  - ../../base/blog\n",
        );
    }
    Layout {
        flags: "--root clusters/test",
        ..Layout::new("argo-bases", repo)
    }
    .holds();
}

#[test]
fn an_application_set_over_wrapper_charts() {
    let repo = with_application_set();
    repo.files(
        "== apps/blog/Chart.yaml
apiVersion: v2
name: blog
version: 1.0.0
dependencies:
  - name: blog
    version: 1.0.0
    repository: https://charts.example.com",
    );
    Layout {
        takes_secret: false,
        ..Layout::new("argo-set-of-wrappers", repo)
    }
    .holds();
}

#[test]
fn an_application_set_over_inflated_charts() {
    let repo = with_application_set();
    repo.files(
        "== apps/blog/kustomization.yaml
helmCharts:
  - name: blog
    repo: https://charts.example.com
    version: 1.0.0
    includeCRDs: true",
    );
    Layout::new("argo-set-of-helm-charts", repo).holds();
}

#[test]
fn a_root_outside_git() {
    let repo = Repo::empty();
    repo.write(
        ".scaffold/config.toml",
        format!("git-url = \"{GIT_URL}\"\n"),
    );
    for name in NEIGHBOURS {
        repo.write(&format!("apps/{name}/app.yaml"), chart_app(name));
    }
    Layout {
        flags: "--root apps",
        ..Layout::new("argo-root-outside-git", repo)
    }
    .holds();
}
