//! A chart that the workload's folder names: in a wrapper chart, or in a kustomization's `helmCharts`.

use super::add_values_file;
use crate::failure::{Failure, Result};
use crate::generate::Blueprint;
use crate::generate::computed::Computed;
use crate::generate::neighbours::{Neighbour, Neighbours};
use crate::generate::nodes::{fields, filled, text};
use crate::generate::pieces::{Piece, Pieces, Registration, Spot};
use crate::generate::site::Site;
use crate::kube::kustomize::kustomization_in;
use crate::model::Carrier;
use crate::model::request::Package;
use crate::repo::RepoPath;
use crate::yaml::Node;

pub fn add(site: &Site, carrier: Carrier, package: &Package, out: &mut Pieces) -> Result<()> {
    let neighbours = site
        .folder_examples
        .as_ref()
        .unwrap_or(site.blueprint.neighbours);
    out.needs.reads_folder = true;
    if carrier == Carrier::Wrapper {
        return wrap(site, package, neighbours, out);
    }
    let Some(base) = base_folder(site.blueprint, neighbours).filter(|base| *base != site.folder)
    else {
        return inflate(site, package, &site.folder, neighbours, out);
    };
    inflate(site, package, &base, neighbours, out)?;
    out.all.push(Piece::Listing {
        target: base,
        is_folder: true,
        registration: Registration::ListedIn(site.folder.clone()),
    });
    Ok(())
}

fn users<'s, 'a>(carrier: Carrier, neighbours: &'s Neighbours<'a>) -> Vec<&'s Neighbour<'a>> {
    let uses_it = |neighbour: &&Neighbour| {
        neighbour
            .release
            .is_some_and(|release| release.carrier == carrier)
    };
    neighbours.all.iter().filter(uses_it).collect()
}

/// The files beside `Chart.yaml` that the Applications of most wrapper charts name.
pub fn usual_values_files<'a>(neighbours: &Neighbours<'a>) -> Vec<&'a str> {
    let named_by = |neighbour: &Neighbour<'a>| {
        let files = neighbour
            .owner
            .sources
            .iter()
            .flat_map(|source| source.spec["helm"]["valueFiles"].strings());
        files.filter(|file| !file.contains(['/', '$', ':', '{', '*']) && !file.contains("secret"))
    };
    let users = users(Carrier::Wrapper, neighbours);
    let mut usual = Vec::new();
    for file in users.iter().flat_map(|neighbour| named_by(neighbour)) {
        let names_it =
            |neighbour: &Neighbour<'a>| Some(named_by(neighbour).any(|named| named == file));
        if !usual.contains(&file) && neighbours.most(users.iter().copied(), names_it) == Some(true)
        {
            usual.push(file);
        }
    }
    usual
}

fn wrap(site: &Site, package: &Package, neighbours: &Neighbours, out: &mut Pieces) -> Result<()> {
    let values = &site.blueprint.request.values;
    let computed = Computed::learn(site.blueprint);
    let mut files = Vec::new();
    for entry in usual_values_files(neighbours) {
        let mut of_each_cluster = computed.values_files(site.blueprint, entry);
        if of_each_cluster.is_empty() {
            of_each_cluster.push(entry);
        }
        of_each_cluster.retain(|file| !files.contains(file));
        files.extend(of_each_cluster);
    }
    if !values.is_empty() && !files.contains(&"values.yaml") {
        files.push("values.yaml");
    }
    // An Application that names a file fails without it.
    for file in files {
        let own = if file == "values.yaml" {
            filled(values.tree())
        } else {
            None
        };
        out.data(
            site.folder.child(file),
            Node::map([(&package.chart.name, own.unwrap_or_else(Node::empty_map))]),
        );
    }
    let chart = site.render("wrapper-chart.yaml", &Node::NULL, &Node::NULL)?;
    out.manifests(
        Spot::new(site.folder.child("Chart.yaml"), Registration::Present),
        chart,
    );
    Ok(())
}

/// Where most neighbours name their chart in a base that their own folder lists, the new one's base.
fn base_folder(blueprint: &Blueprint, neighbours: &Neighbours) -> Option<RepoPath> {
    let base_of = |neighbour: &Neighbour| {
        let folder = blueprint
            .model
            .snapshot
            .path_of(neighbour.release?.spec.at)
            .parent();
        Some(folder).filter(|folder| Some(folder) != neighbour.folder())
    };
    let users = users(Carrier::HelmCharts, neighbours);
    let is_usual = neighbours.most(users.iter().copied(), |neighbour| {
        Some(base_of(neighbour).is_some())
    }) == Some(true);
    if !is_usual {
        return None;
    }
    Some(neighbours.place_own(users, base_of)?.path)
}

fn inflate<'a>(
    site: &Site,
    package: &Package,
    folder: &RepoPath,
    neighbours: &Neighbours<'a>,
    out: &mut Pieces,
) -> Result<()> {
    let (blueprint, request) = (site.blueprint, site.blueprint.request);
    let entry_of = |neighbour: &Neighbour<'a>| {
        let release = neighbour
            .release
            .filter(|release| release.carrier == Carrier::HelmCharts)?;
        Some(&release.spec)
    };
    let mut entry = fields([
        ("name", text(&package.chart.name)),
        ("repo", text(package.chart.repo.url())),
        ("version", text(package.pin.text())),
        ("releaseName", text(&request.name)),
        ("namespace", text(&request.namespace)),
    ]);
    let shared = neighbours.shared(neighbours.with_charts(), entry_of, &[&["includeCRDs"]]);
    for (key, value) in ["includeCRDs", "skipTests", "skipHooks", "kubeVersion"]
        .iter()
        .filter_map(|key| shared.entry(key))
    {
        entry.set(&[key.text()], value.clone());
    }
    if let Some(values) = filled(request.values.tree()) {
        if neighbours.most(neighbours.with_charts(), |neighbour| {
            Some(entry_of(neighbour)?.get("valuesInline").is_some())
        }) == Some(true)
        {
            entry.set(&["valuesInline"], values);
        } else {
            let usual = neighbours.usual(neighbours.with_charts(), |neighbour| {
                filled(&entry_of(neighbour)?["valuesFile"])
            });
            let name = usual
                .filter(|name| !name.text().trim_start_matches("./").contains('/'))
                .unwrap_or_else(|| Node::string("values.yaml"));
            add_values_file(site, &folder.child(name.text()), out);
            entry.set(&["valuesFile"], name);
        }
    }
    let present = kustomization_in(blueprint.model.snapshot, folder).filter(|file| {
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
    out.field(folder, "helmCharts", Node::list([entry]));
    Ok(())
}
