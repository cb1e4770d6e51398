//! A workload that is a folder under an ApplicationSet: a `helmCharts` entry or a wrapper chart, and no Application.

use super::conventions::has_sync_option;
use super::parts::add_parts;
use super::set::application_for_folder;
use super::{CREATE_NAMESPACE, permissions};
use crate::engine::generate::{
    Job, Overlay, Route, Sibling, Siblings, Writer, fields, filled, text,
};
use crate::failure::{Failure, Result};
use crate::kube::Object;
use crate::kube::kustomize::kustomization_in;
use crate::model::{Form, Shape};
use crate::repo::RepoPath;
use crate::yaml::Node;

/// The folder that the generator would pick up, and the Application that it would make of it.
fn generated(job: &Job) -> Result<(RepoPath, Object)> {
    let (root, name) = (job.root, &job.request.name);
    let refused = |why: &str| {
        Failure::refused(
            format!(
                "a workload cannot be added to ApplicationSet {}: {why}",
                root.reconciler.name
            ),
            "add it by hand, or choose another root with --root",
        )
    };
    let Form::Generated { include, .. } = &root.source.form else {
        return Err(refused("it has no generator"));
    };
    let voted = job
        .siblings
        .place_own(&job.siblings.all, |sibling| {
            Some(sibling.workload.path.clone())
        })
        .map(|placement| placement.path);
    let matches = |folder: &RepoPath| {
        include
            .iter()
            .filter_map(|pattern| crate::kube::glob(pattern, true))
            .any(|pattern| pattern.is_match(folder.as_str()))
    };
    let only_pattern = include
        .iter()
        .filter(|pattern| pattern.matches('*').count() == 1)
        .find_map(|pattern| RepoPath::parse(&pattern.replace('*', name)));
    let folder = voted
        .filter(matches)
        .or(only_pattern)
        .filter(|_| root.source.folder.is_some());
    let folder = folder.ok_or_else(|| {
        refused("only a git generator over this repository's folders says where a new one goes")
    })?;
    let application =
        application_for_folder(&root.reconciler.declaration, &root.source.spec, &folder);
    Ok((
        folder,
        application.ok_or_else(|| refused("its template uses functions that are not evaluated"))?,
    ))
}

pub fn plan(job: &Job, writer: &mut Writer) -> Result<()> {
    let request = job.request;
    if job.package()?.is_bundle
        || request.wave.is_some()
        || request.project.is_some()
        || !request.wait_for_crds.is_empty()
    {
        let message =
            "an ApplicationSet's template decides the source type, project and wave of its folders";
        return Err(Failure::refused(
            message,
            "leave out --bundle, --project, --wave and --wait-for-crd",
        ));
    }
    let (folder, application) = generated(job)?;
    job.refuse_taken_folder(&folder)?;
    writer.infer(
        "folder",
        &folder,
        format_args!("ApplicationSet {}", job.root.reconciler.name),
    );
    if job.template.overrides("application.yaml") {
        writer.draft.plan.notes.push(
            "the template's application.yaml.j2 is not used: the ApplicationSet writes the Application"
                .into(),
        );
    }
    // Sets are small, and one repository's folders are built alike.
    let everywhere = job
        .model
        .workloads
        .iter()
        .filter(|workload| workload.shape == Shape::Folder && !workload.releases.is_empty());
    let cousins = Siblings::of(
        job.model,
        everywhere,
        RepoPath::root(),
        None,
        job.holes().clone(),
    );
    let peers = if job.siblings.with_charts().count() > 2
        || job.siblings.all.iter().any(|sibling| sibling.is_model)
    {
        job.siblings
    } else {
        &cousins
    };
    let inflates = |sibling: &Sibling| Some(sibling.release?.spec.get("repo").is_some());
    let is_inflated = job
        .siblings
        .most(job.siblings.with_charts(), inflates)
        .or_else(|| peers.most(peers.with_charts(), inflates))
        == Some(true);

    let spec = application.spec();
    let is_destination = spec["destination"]["namespace"].text() == &*request.namespace;
    if !is_inflated && !is_destination {
        let destination = spec["destination"]["namespace"].text();
        return Err(Failure::refused(
            format!("this ApplicationSet installs the folder's chart into {destination}"),
            format!("give --namespace {destination}"),
        ));
    }
    let cluster = job
        .siblings
        .all
        .first()
        .map_or(&job.root.reconciler.cluster, |sibling| {
            &sibling.owner.cluster
        });
    let is_created = is_destination && has_sync_option(&spec["syncPolicy"], CREATE_NAMESPACE)
        || job.namespace_exists(cluster);
    let overlay = if is_inflated {
        Overlay::new(&folder, Route::ListedIn(folder.clone()))
    } else {
        wrapper_overlay(job, &folder)?
    };
    if request.own_namespace || !is_created {
        writer.add_namespace(&overlay, cluster)?;
    }
    add_parts(job, writer, &overlay, &request.name)?;
    permissions::widen(job, writer, spec)?;
    if is_inflated {
        inflate(job, writer, &folder, peers)
    } else {
        wrap(job, writer, &folder)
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
        .namespace_annotations
        .iter()
        .any(|(_, value)| value.contains("{{"))
        || job.vars.any_scalar(|value| value.contains("{{"))
    {
        return Err(Failure::refused(
            "Helm builds this folder, and would run the `{{` in an answer as a template",
            "leave it out",
        ));
    }
    Ok(Overlay::new(&folder.child("templates"), Route::Present))
}

fn wrap(job: &Job, writer: &mut Writer, folder: &RepoPath) -> Result<()> {
    if let Some(values) = filled(job.request.values.tree()) {
        let nested = Node::map([(&job.package()?.chart.name, values)]);
        writer.add_data(&folder.child("values.yaml"), &nested);
    }
    let chart = writer.render("wrapper-chart.yaml", &Node::NULL)?;
    writer.add(&folder.child("Chart.yaml"), &chart, Route::Present);
    Ok(())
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
