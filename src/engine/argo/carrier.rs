//! What names a workload's chart: its Application, a wrapper chart, or a kustomization's `helmCharts`.

use crate::engine::generate::{
    Job, Overlay, Route, Sibling, Siblings, Writer, fields, filled, text,
};
use crate::failure::{Failure, Result};
use crate::kube::kustomize::kustomization_in;
use crate::learn::most_common;
use crate::repo::RepoPath;
use crate::yaml::Node;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Carrier {
    Application,
    Wrapper,
    HelmCharts,
}

impl Carrier {
    pub fn of(sibling: &Sibling) -> Option<Self> {
        let spec = &sibling.release?.spec;
        Some(if spec.get("repository").is_some() {
            Self::Wrapper
        } else if spec.get("repo").is_some() {
            Self::HelmCharts
        } else {
            Self::Application
        })
    }

    /// That of the neighbour named by `--like`, else the most frequent.
    pub fn usual(siblings: &Siblings) -> Option<Self> {
        let of_model = siblings.like().and_then(Self::of);
        of_model.or_else(|| most_common(siblings.all.iter().filter_map(Self::of)))
    }

    pub fn users<'s, 'a>(self, siblings: &'s Siblings<'a>) -> Vec<&'s Sibling<'a>> {
        siblings
            .all
            .iter()
            .filter(|sibling| Self::of(sibling) == Some(self))
            .collect()
    }

    /// Where the parts go, in the workload's own folder.
    pub fn overlay(self, job: &Job, folder: &RepoPath) -> Result<Overlay> {
        match self {
            Self::Wrapper => wrapper_overlay(job, folder),
            _ => Ok(Overlay::new(folder, Route::ListedIn(folder.clone()))),
        }
    }

    /// Names the chart in that folder, with its values.
    pub fn write(
        self,
        job: &Job,
        writer: &mut Writer,
        folder: &RepoPath,
        peers: &Siblings,
    ) -> Result<()> {
        match self {
            Self::Application => Ok(()),
            Self::Wrapper => wrap(job, writer, folder, peers),
            Self::HelmCharts => {
                let base = base_folder(job, peers).filter(|base| base != folder);
                inflate(job, writer, base.as_ref().unwrap_or(folder), peers)?;
                base.map_or(Ok(()), |base| writer.list(folder, "resources", &base, true))
            }
        }
    }
}

/// A wrapper chart's own manifests go into its `templates`.
pub fn wrapper_overlay(job: &Job, folder: &RepoPath) -> Result<Overlay> {
    let request = job.request;
    if request.secret.is_some() {
        return Err(Failure::refused(
            "Helm builds this folder, and cannot decrypt a SOPS Secret",
            "keep the Secret in a workload that kustomize builds",
        ));
    }
    if request
        .answers
        .all("namespace-annotation")
        .iter()
        .any(|pair| pair.contains("{{"))
        || job.vars.any_scalar(|value| value.contains("{{"))
    {
        return Err(Failure::refused(
            "Helm builds this folder, and would run the `{{` in an answer as a template",
            "leave it out",
        ));
    }
    Ok(Overlay::new(&folder.child("templates"), Route::Present))
}

/// The files beside `Chart.yaml` that the Applications of most wrapper charts name.
pub fn usual_values_files<'a>(peers: &Siblings<'a>) -> Vec<&'a str> {
    let named_by = |sibling: &Sibling<'a>| {
        let files = sibling
            .owner
            .sources
            .iter()
            .flat_map(|source| source.spec["helm"]["valueFiles"].strings());
        files.filter(|file| !file.contains(['/', '$', ':', '{', '*']) && !file.contains("secret"))
    };
    let users = Carrier::Wrapper.users(peers);
    let mut usual = Vec::new();
    for file in users.iter().flat_map(|sibling| named_by(sibling)) {
        let names_it = |sibling: &Sibling<'a>| Some(named_by(sibling).any(|named| named == file));
        if !usual.contains(&file) && peers.most(users.iter().copied(), names_it) == Some(true) {
            usual.push(file);
        }
    }
    usual
}

fn wrap(job: &Job, writer: &mut Writer, folder: &RepoPath, peers: &Siblings) -> Result<()> {
    let name = &job.package()?.chart.name;
    let mut files = usual_values_files(peers);
    if !job.request.values.is_empty() && !files.contains(&"values.yaml") {
        files.push("values.yaml");
    }
    // An Application that names a file fails without it.
    for file in files {
        let values = filled(job.request.values.tree()).filter(|_| file == "values.yaml");
        writer.add_data(
            &folder.child(file),
            &Node::map([(name, values.unwrap_or_else(Node::empty_map))]),
        );
    }
    let chart = writer.render("wrapper-chart.yaml", &Node::NULL)?;
    writer.add(&folder.child("Chart.yaml"), &chart, Route::Present);
    Ok(())
}

/// Where most neighbours name their chart in a base that their own folder lists, the new one's base.
fn base_folder(job: &Job, peers: &Siblings) -> Option<RepoPath> {
    let base_of = |sibling: &Sibling| {
        let folder = job
            .model
            .snapshot
            .path_of(sibling.release?.spec.at)
            .parent();
        Some(folder).filter(|folder| Some(folder) != sibling.folder())
    };
    let users = Carrier::HelmCharts.users(peers);
    let is_usual = peers.most(users.iter().copied(), |sibling| {
        Some(base_of(sibling).is_some())
    }) == Some(true);
    Some(peers.place_own(users, base_of).filter(|_| is_usual)?.path)
}

fn inflate<'a>(
    job: &Job,
    writer: &mut Writer,
    folder: &RepoPath,
    peers: &Siblings<'a>,
) -> Result<()> {
    let (request, package) = (job.request, job.package()?);
    let entry_of = |sibling: &Sibling<'a>| {
        sibling
            .release
            .map(|release| &release.spec)
            .filter(|entry| entry.get("repo").is_some())
    };
    let mut entry = fields([
        ("name", text(&package.chart.name)),
        ("repo", text(package.chart.repo.url())),
        ("version", text(package.pin.text())),
        ("releaseName", text(&request.name)),
        ("namespace", text(&request.namespace)),
    ]);
    let shared = peers.shared(peers.with_charts(), entry_of, &[&["includeCRDs"]]);
    for (key, value) in ["includeCRDs", "skipTests", "skipHooks", "kubeVersion"]
        .iter()
        .filter_map(|key| shared.entry(key))
    {
        entry.set(&[key.text()], value.clone());
    }
    if let Some(values) = filled(request.values.tree()) {
        if peers.most(peers.with_charts(), |sibling| {
            Some(entry_of(sibling)?.get("valuesInline").is_some())
        }) == Some(true)
        {
            entry.set(&["valuesInline"], values);
        } else {
            let usual = peers.usual(peers.with_charts(), |sibling| {
                filled(&entry_of(sibling)?["valuesFile"])
            });
            let name = usual
                .filter(|name| !name.text().trim_start_matches("./").contains('/'))
                .unwrap_or_else(|| Node::string("values.yaml"));
            writer.add_values_file(&folder.child(name.text()));
            entry.set(&["valuesFile"], name);
        }
    }
    writer.flush()?;
    let present = kustomization_in(job.model.snapshot, folder).filter(|file| {
        !file.document()["helmCharts"]
            .items()
            .iter()
            .any(|known| known.same(&entry))
    });
    if let Some(file) = present {
        return Err(Failure::refused(
            format!("{} exists, with other content", file.path),
            "choose another name",
        ));
    }
    writer
        .set_in_new_kustomization(folder, "helmCharts", |_, _| Node::list([entry]))
        .map(drop)
}

/// Helm builds a wrapper chart's folder, and cannot decrypt.
pub fn can_hold_secret(siblings: &Siblings) -> bool {
    Carrier::usual(siblings) != Some(Carrier::Wrapper)
}
