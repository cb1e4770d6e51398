//! What belongs to one workload, read without the product's own inference.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

use crate::fields;
use crate::support::Repo;

pub struct Original {
    /// Of the Application or Flux Kustomization, the HelmRelease, or the folder's kustomization or Chart.yaml.
    pub main_files: Vec<String>,
    pub fields: BTreeSet<String>,
    /// By file: the documents that are this workload's.
    documents: Vec<(String, Value)>,
    /// Its overlays, folders and values files.
    belongings: Vec<String>,
    name: String,
}

/// Each document's text, with its value.
fn documents(repo: &Repo, path: &str) -> Vec<(String, Value)> {
    let text = format!("\n{}", repo.read(path));
    let parsed = text.split("\n---").map(|part| {
        (
            part.to_owned(),
            serde_saphyr::from_str(part).unwrap_or(Value::Null),
        )
    });
    parsed.filter(|(_, value)| value.is_object()).collect()
}

fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

/// With the folders that it leaves empty, as git would.
pub fn remove(repo: &Repo, path: &str) {
    if repo.has(path) {
        repo.remove(path);
    }
    for folder in Path::new(path)
        .ancestors()
        .skip(1)
        .take_while(|folder| *folder != Path::new(""))
    {
        let _ = std::fs::remove_dir(repo.root().join(folder));
    }
}

impl Original {
    /// `None` for a workload with no Helm release, such as a bundle.
    pub fn read(repo: &Repo, row: &Value) -> Option<Self> {
        let (name, path) = (row["name"].as_str()?, row["path"].as_str()?);
        let mut own = Self {
            main_files: Vec::new(),
            fields: BTreeSet::new(),
            documents: Vec::new(),
            belongings: Vec::new(),
            name: name.to_owned(),
        };
        if repo.root().join(path).is_dir() {
            let file = ["kustomization.yaml", "kustomization.yml", "Chart.yaml"]
                .map(|file| format!("{path}/{file}"))
                .into_iter()
                .find(|file| repo.has(file))?;
            let (_, manifest) = documents(repo, &file).pop()?;
            fields::collect(
                "chart",
                &manifest
                    .get("helmCharts")
                    .unwrap_or(&manifest["dependencies"])[0],
                &mut own.fields,
            );
            own.main_files.push(file);
            own.belongings.push(path.to_owned());
            return Some(own);
        }
        let is_main = |manifest: &Value| {
            manifest["metadata"]["name"] == name
                && ["Application", "Kustomization", "HelmRelease"]
                    .iter()
                    .any(|kind| manifest["kind"] == *kind)
        };
        let (_, main) = documents(repo, path)
            .into_iter()
            .find(|(_, manifest)| is_main(manifest))?;
        own.add(path, &main, true);
        let spec = &main["spec"];
        match main["kind"].as_str()? {
            "Application" => {
                for source in spec["sources"].as_array().into_iter().flatten() {
                    let files = source["helm"]["valueFiles"]
                        .as_array()
                        .into_iter()
                        .flatten()
                        .filter_map(|file| {
                            Some(file.as_str()?.strip_prefix('$')?.split_once('/')?.1)
                        });
                    own.belongings
                        .extend(files.chain(source["path"].as_str()).map(str::to_owned));
                }
            }
            "HelmRelease" => own.add_source(repo, path, &main),
            _ => {
                let folder = spec["path"].as_str()?.trim_start_matches("./");
                let objects = repo
                    .run(&format!("objects '{folder}/' --format json"))
                    .json();
                let file = objects["objects"].as_array()?.iter().find(|object| {
                    object["kind"] == "HelmRelease" && spec["sourceRef"]["kind"] != "OCIRepository"
                })?["path"]
                    .as_str()?;
                let (_, release) = documents(repo, file)
                    .into_iter()
                    .find(|(_, manifest)| manifest["kind"] == "HelmRelease")?;
                own.add(file, &release, true);
                own.add_source(repo, file, &release);
                own.belongings.push(folder.to_owned());
            }
        }
        Some(own)
    }

    fn add(&mut self, path: &str, manifest: &Value, is_main: bool) {
        fields::collect(
            manifest["kind"].as_str().unwrap_or_default(),
            manifest,
            &mut self.fields,
        );
        self.main_files.extend(is_main.then(|| path.to_owned()));
        self.documents.push((path.to_owned(), manifest.clone()));
    }

    /// The release's source, if it stands in the same folder.
    fn add_source(&mut self, repo: &Repo, release_file: &str, release: &Value) {
        let link = release["spec"]
            .get("chartRef")
            .unwrap_or(&release["spec"]["chart"]["spec"]["sourceRef"]);
        for file in repo
            .tree()
            .into_keys()
            .filter(|file| parent(file) == parent(release_file) && file.ends_with("ml"))
        {
            for (_, source) in documents(repo, &file).iter().filter(|(_, manifest)| {
                manifest["kind"] == link["kind"] && manifest["metadata"]["name"] == link["name"]
            }) {
                self.add(&file, source, false);
            }
        }
    }

    /// Removes its documents, its folders, and every kustomization entry that then leads nowhere.
    pub fn take_out(&self, repo: &Repo, all: &[Value]) {
        for (path, manifest) in self.documents.iter().filter(|(path, _)| repo.has(path)) {
            let is_own_namespace = |other: &Value| other["kind"] == "Namespace";
            let rest: Vec<(String, Value)> = documents(repo, path)
                .into_iter()
                .filter(|(_, other)| other != manifest && !is_own_namespace(other))
                .collect();
            repo.write(
                path,
                rest.iter()
                    .map(|(text, _)| format!("---{text}\n"))
                    .collect::<String>(),
            );
            if rest.is_empty() {
                remove(repo, path);
            }
        }
        let is_shared = |folder: &str| {
            all.iter().any(|other| {
                other["name"] != *self.name
                    && other["path"]
                        .as_str()
                        .is_some_and(|path| path.starts_with(&format!("{folder}/")))
            })
        };
        // Every file or folder that is named after it goes too, so that nothing is left to show the way.
        let tree = repo.tree();
        let named_after_it = tree.keys().filter_map(|path| {
            let segments: Vec<&str> = path.split('/').collect();
            let is_named = |segment: &&str| segment.split('.').next() == Some(&self.name);
            let own = segments.iter().rposition(is_named)?;
            Some(segments[..=own].join("/"))
        });
        for path in self.belongings.iter().cloned().chain(named_after_it) {
            if !is_shared(&path) && repo.has(&path) {
                remove(repo, &path);
            }
        }
        for list in repo
            .tree()
            .into_keys()
            .filter(|path| path.contains("kustomization.y"))
        {
            let leads_nowhere = |line: &str| {
                let entry = line
                    .trim()
                    .strip_prefix("- ")
                    .filter(|entry| entry.contains(&self.name) && !entry.contains([' ', ':', '=']));
                entry.is_some_and(|entry| !repo.has(&format!("{}/{entry}", parent(&list))))
            };
            let text = repo.read(&list);
            if text.lines().any(leads_nowhere) {
                repo.write(
                    &list,
                    text.split_inclusive('\n')
                        .filter(|line| !leads_nowhere(line))
                        .collect::<String>(),
                );
            }
        }
    }
}
