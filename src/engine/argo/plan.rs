//! A workload with an Application of its own.

use super::carrier::{Carrier, usual_values_files};
use super::conventions::{Conventions, git_source, has_sync_option, set_sync_option, values_file};
use super::parts::{add_parts, extend_gate};
use super::{CREATE_NAMESPACE, SKIP_DRY_RUN, permissions};
use crate::engine::generate::{Job, Route, Sibling, Writer, fields, filled, text};
use crate::failure::Result;
use crate::model::request::Package;
use crate::model::{Form, Shape};
use crate::repo::RepoPath;
use crate::yaml::{Node, Printer};

/// Where the neighbours keep their overlays, preferring those that also have a chart.
pub fn overlay_folder(job: &Job, writer: &mut Writer) -> RepoPath {
    let siblings = job.siblings;
    let folder = |sibling: &Sibling| {
        sibling
            .owner
            .sources
            .iter()
            .find(|source| !matches!(source.form, Form::LocalChart) && source.folder.is_some())?
            .folder
            .clone()
    };
    let placement = siblings
        .place_own(siblings.with_charts(), folder)
        .or_else(|| siblings.place_own(&siblings.all, folder));
    let beside_values = || {
        let home = values_file(job)?.0.path.parent();
        Some(home.child("manifests"))
            .filter(|folder| home.name() == &*job.request.name && !job.is_swept(folder))
    };
    writer.choose("overlay", placement.as_ref(), || {
        beside_values().unwrap_or_else(|| job.default_overlay_folder())
    })
}

fn application_file(job: &Job, writer: &mut Writer) -> (RepoPath, Route) {
    let siblings = job.siblings;
    let placement = siblings.place_declaration(siblings.peers(Shape::Declared));
    let (folder, name) = (job.root.folder(), &job.request.name);
    let names = [
        "-app.yaml",
        ".yaml",
        ".app.yaml",
        "/application.yaml",
        "/app.yaml",
        ".yml",
    ]
    .map(|ending| format!("{name}{ending}"));
    let is_read = |name: &&String| !matches!(&job.root.source.form, Form::Directory(filter) if !filter.admits(name));
    let path = writer.choose("Application", placement.as_ref(), || {
        folder.child(names.iter().find(is_read).unwrap_or(&names[0]))
    });
    let route = match (placement, &job.root.source.form) {
        (Some(placement), _) => Route::Like(
            placement.example.owner.declaration.clone(),
            placement.example.holes.clone(),
        ),
        (None, Form::Kustomize) => Route::ListedIn(folder),
        (None, _) => Route::Present,
    };
    (path, route)
}

fn chart_source(package: &Package, helm: &Node) -> Node {
    if package.is_bundle {
        let tag = package.pin.text().replace('+', "_");
        return fields([
            ("repoURL", text(package.chart.url())),
            ("targetRevision", text(tag)),
            ("path", text(".")),
        ]);
    }
    fields([
        ("chart", text(&package.chart.name)),
        ("repoURL", text(package.chart.repo.as_str())),
        ("targetRevision", text(package.pin.text())),
        ("helm", filled(helm)),
    ])
}

pub fn overlay_source(job: &Job, folder: &RepoPath) -> Result<Node> {
    let git = git_source(job)?;
    Ok(fields([
        ("repoURL", filled(&git["repoURL"])),
        ("path", text(folder.as_str())),
        ("targetRevision", filled(&git["targetRevision"])),
    ]))
}

/// The chart's source, then one for the values file and one for the overlay, as far as they are needed.
fn sources(
    job: &Job,
    writer: &mut Writer,
    mut helm: Node,
    overlay: Option<&RepoPath>,
) -> Result<Vec<Node>> {
    let values = &job.request.values;
    let mut others: Vec<Node> = overlay
        .map(|folder| overlay_source(job, folder))
        .transpose()?
        .into_iter()
        .collect();
    match values_file(job).filter(|_| !values.is_empty()) {
        Some((placement, name)) => {
            let path = writer.choose("values", Some(&placement), RepoPath::root);
            writer.add_values_file(&path);
            helm.set(
                &["valueFiles"],
                Node::list([Node::string(format!("${name}/{path}"))]),
            );
            let combined = placement
                .example
                .owner
                .sources
                .iter()
                .any(|source| source.spec.get("ref").is_some() && source.folder.is_some());
            if !combined || others.is_empty() {
                others.insert(0, git_source(job)?);
            }
            others[0].set(&["ref"], Node::string(name));
        }
        None if values.is_empty() => {}
        None => helm.set(&["valuesObject"], values.tree().clone()),
    }
    others.insert(0, chart_source(job.package()?, &helm));
    Ok(others)
}

/// The one source of an Application whose folder names the chart.
fn folder_source<'a>(job: &Job<'a>, carrier: Carrier, folder: &RepoPath) -> Result<Node> {
    let written = |sibling: &Sibling<'a>| {
        let mut sources = sibling.owner.sources.iter();
        sources
            .find(|source| source.folder.is_some())
            .map(|source| &source.spec)
    };
    let shared = job.siblings.shared(
        carrier.users(job.siblings),
        written,
        &[&["plugin"], &["kustomize", "version"]],
    );
    let mut source = overlay_source(job, folder)?;
    for (key, value) in ["helm", "kustomize", "plugin"]
        .iter()
        .filter_map(|key| shared.entry(key))
    {
        source.set(&[key.text()], value.clone());
    }
    source.remove(&["helm", "valueFiles"]);
    let files = usual_values_files(job.siblings);
    if carrier == Carrier::Wrapper && !files.is_empty() {
        source.set(
            &["helm", "valueFiles"],
            Node::list(files.into_iter().map(Node::string)),
        );
    } else if source["helm"].is_empty() {
        source.remove(&["helm"]);
    }
    Ok(source)
}

/// Returns the Application's path.
pub fn plan(job: &Job, writer: &mut Writer) -> Result<RepoPath> {
    let request = job.request;
    let mut conventions = Conventions::learn(job);
    let (path, route) = application_file(job, writer);
    writer
        .draft
        .plan
        .notes
        .extend(conventions.follow_nearest(job, &path.parent()));
    let from = if job.siblings.all.is_empty() {
        "the procedure"
    } else {
        "the neighbours"
    };
    for (what, value) in [
        ("project", &conventions.project),
        ("destination", &conventions.destination),
        ("sync policy", &conventions.sync_policy),
    ] {
        writer.infer(what, Printer::inline(value, false), from);
    }
    writer.infer(
        "wave",
        conventions.wave.as_ref().map_or("none", Node::text),
        from,
    );
    let project = request
        .project
        .as_ref()
        .and_then(text)
        .unwrap_or(conventions.project.clone());
    writer.context.set(&["project"], project);
    writer.context.set(
        &["wave"],
        request
            .wave
            .map(Node::literal)
            .or(conventions.wave.clone())
            .unwrap_or_default(),
    );

    let usual = Carrier::usual(job.siblings)
        .filter(|_| job.package().is_ok_and(|package| !package.is_bundle));
    let in_folder = usual
        .filter(|carrier| *carrier != Carrier::Application)
        .and_then(|carrier| {
            let placement = job
                .siblings
                .place_own(carrier.users(job.siblings), |sibling| {
                    sibling.folder().cloned()
                })?;
            Some((
                carrier,
                writer.choose("folder", Some(&placement), RepoPath::root),
            ))
        });
    let (carrier, folder) =
        in_folder.unwrap_or_else(|| (Carrier::Application, overlay_folder(job, writer)));
    if job.root.folder().is_within(&folder) {
        job.refuse_taken_folder(&folder)?;
    }
    let overlay = carrier.overlay(job, &folder)?;
    let uncreated = !has_sync_option(&conventions.sync_policy, CREATE_NAMESPACE)
        && !job.namespace_exists(&conventions.cluster);
    let keeps_namespace = request.own_namespace || uncreated && job.neighbours_keep_namespaces();
    let namespace_in_overlay =
        keeps_namespace && writer.add_namespace(&overlay, &conventions.cluster)?;
    if uncreated && !keeps_namespace {
        set_sync_option(&mut conventions.sync_policy, CREATE_NAMESPACE, true);
    }
    let parts = add_parts(job, writer, &overlay, &request.name)?;
    set_sync_option(
        &mut conventions.sync_policy,
        SKIP_DRY_RUN,
        !parts.crds.is_empty(),
    );

    let overlay_folder =
        (parts.any || namespace_in_overlay || carrier != Carrier::Application).then_some(&folder);
    overlay_folder
        .map(|folder| job.refuse_taken_folder(folder))
        .transpose()?;
    carrier.write(job, writer, &folder, job.siblings)?;
    let sources = match carrier {
        Carrier::Application => sources(job, writer, conventions.helm.clone(), overlay_folder)?,
        _ => vec![folder_source(job, carrier, &folder)?],
    };
    let mut destination = conventions.destination.clone();
    destination.set(&["namespace"], Node::string(&request.namespace));
    let argocd = Node::map([
        (
            "namespace",
            conventions.namespace.clone().unwrap_or_default(),
        ),
        (
            "source",
            sources
                .first()
                .filter(|_| sources.len() == 1 && conventions.singular_source)
                .cloned()
                .unwrap_or_default(),
        ),
        ("sources", Node::list(sources)),
        ("destination", destination),
        ("sync_policy", conventions.sync_policy.clone()),
    ]);
    writer.context.set(&["argocd"], argocd);
    let mut application = writer.render("application.yaml", &conventions.shared)?;

    // The flag outranks a template's own project.
    if let (Some(document), Some(project)) = (application.documents.first_mut(), &request.project)
        && document["spec"]["project"].text() != &**project
    {
        document.set(&["spec", "project"], Node::string(project));
    }
    extend_gate(job, writer, &parts.crds)?;
    if let Some(document) = application.documents.first() {
        permissions::widen(job, writer, &document["spec"])?;
    }
    writer.add_declaration(&path, &application, route)?;
    Ok(path)
}
