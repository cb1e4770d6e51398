//! The Kustomization that a workload has to itself.

use super::{NAMESPACE, dependencies, manages_itself, own_artifact, reference, source};
use crate::engine::generate::{Job, Route, Sibling, Writer, as_written, fields, filled, text};
use crate::failure::{Failure, Result};
use crate::kube::kustomize::kustomization_in;
use crate::model::{Form, Reconciler, Shape};
use crate::repo::RepoPath;
use crate::yaml::{Node, Printer};

/// Fields that describe one workload, however many happen to share them.
const OWN_FIELDS: [&str; 10] = [
    "path",
    "dependsOn",
    "healthChecks",
    "healthCheckExprs",
    "patches",
    "images",
    "suspend",
    "targetNamespace",
    "sourceRef",
    "wait",
];

pub struct OwnKustomization {
    pub folder: RepoPath,
    pub sets_target_namespace: bool,
    path: RepoPath,
    route: Route,
    /// The namespace of the Kustomization itself, and whether its manifest says so.
    home: (String, bool),
    spec: Node,
    shared: Node,
}

/// How the cluster's Kustomizations decrypt, with the Flux guide's key name as the default.
pub fn usual_decryption(job: &Job) -> Node {
    let neighbours = job
        .model
        .reconcilers
        .iter()
        .filter(|other| other.home == job.root.reconciler.cluster);
    let of_model = job.siblings.like();
    if let Some(decryption) = of_model.and_then(|sibling| sibling.owner.spec().get("decryption")) {
        return decryption.clone();
    }
    let printed: Vec<(String, &Node)> = neighbours
        .filter_map(|other| other.spec().get("decryption"))
        .map(|node| (Printer::inline(node, true), node))
        .collect();
    let usual = crate::learn::most_common(printed.iter().map(|(text, _)| text));
    let found = printed
        .iter()
        .find(|(text, _)| Some(text) == usual)
        .map(|(_, node)| (*node).clone());
    found.unwrap_or_else(|| {
        fields([
            ("provider", text("sops")),
            ("secretRef", Some(fields([("name", text("sops-age"))]))),
        ])
    })
}

/// `folder` as the model's source sees it: an artifact may start below the repository's root.
fn spelled_path(model: &Reconciler, folder: &RepoPath) -> String {
    let written = model.spec()["path"].text();
    let theirs = model.folders().next().map_or("", RepoPath::as_str);
    let offset = RepoPath::parse(written)
        .and_then(|path| RepoPath::parse(theirs.strip_suffix(path.as_str())?))
        .unwrap_or_default();
    let bare =
        written.starts_with(char::is_alphanumeric) && model.role == crate::model::Role::Declared;
    format!(
        "{}{}",
        if bare { "" } else { "./" },
        folder.relative_to(&offset)
    )
}

impl OwnKustomization {
    pub fn learn<'a>(job: &Job<'a>, writer: &mut Writer) -> Result<Self> {
        let (request, siblings, root) = (job.request, job.siblings, job.root.reconciler);
        let mut peers = siblings.peers(Shape::Declared);
        peers.retain(|sibling| {
            !manages_itself(sibling.owner) && sibling.owner.folders().next().is_some()
        });
        let among = || peers.iter().copied();
        let written =
            |sibling: &Sibling<'a>| as_written(job.model.snapshot, &sibling.owner.declaration);
        let most_have = |keys: &[&str]| {
            siblings.most(among(), |sibling| {
                Some(!written(sibling).dig(keys).is_null())
            })
        };
        let usual =
            |key: &str| siblings.usual(among(), |sibling| filled(&written(sibling)["spec"][key]));

        let folders = siblings
            .place_own(among(), |sibling| sibling.owner.folders().next().cloned())
            .filter(|placement| placement.example.release.is_some() || placement.support > 1);
        let folder = writer.choose("folder", folders.as_ref(), || job.default_overlay_folder());
        job.refuse_taken_folder(&folder)?;
        let files = siblings.place_declaration(among());
        let path = writer.choose("Kustomization", files.as_ref(), || {
            job.root.folder().child(&format!("{}.yaml", request.name))
        });
        let route = match (files, &job.root.source.form) {
            (Some(placement), _) => Route::Like(
                placement.example.owner.declaration.clone(),
                placement.example.holes.clone(),
            ),
            (None, Form::Kustomize) => Route::ListedIn(job.root.folder()),
            (None, _) => Route::Present,
        };

        let lives_with_workload = siblings.most(among(), |sibling| {
            Some(sibling.owner.declaration.namespace() == Some(&sibling.holes.namespace))
        });
        let usual_home = crate::learn::most_common(
            among().filter_map(|sibling| sibling.owner.declaration.namespace()),
        );
        // The root may move all that it applies into one namespace.
        let listed = kustomization_in(job.model.snapshot, &job.root.folder())
            .and_then(|file| file.document()["namespace"].str());
        let home = if let Some(imposed) = root.spec()["targetNamespace"].str().or(listed) {
            imposed
        } else if lives_with_workload == Some(true) {
            &request.namespace
        } else {
            usual_home
                .or(root.declaration.namespace())
                .unwrap_or(NAMESPACE)
        };
        let model = folders
            .as_ref()
            .map(|placement| placement.example.owner)
            .or(among().next().map(|sibling| sibling.owner))
            .unwrap_or(root);
        // An artifact holds only the folders that it was made from.
        let model = Some(model).filter(|model| {
            folders.is_some() || model.spec()["sourceRef"]["kind"].text() != "ExternalArtifact"
        });
        let mut source_ref = model
            .and_then(|model| model.spec().get("sourceRef"))
            .cloned()
            .unwrap_or_else(|| {
                fields([("kind", text("GitRepository")), ("name", text(NAMESPACE))])
            });
        let source_namespace = Some(
            model
                .map_or(NAMESPACE, |model| {
                    reference(&source_ref, &model.declaration).1
                })
                .to_owned(),
        )
        .filter(|namespace| !namespace.is_empty());
        if let Some(namespace) = source_namespace.filter(|namespace| namespace != home) {
            source_ref.set(&["namespace"], Node::string(namespace));
        }

        let spelled = model.map_or_else(
            || format!("./{folder}"),
            |model| spelled_path(model, &folder),
        );
        if let Some(example) = model
            && !job.package()?.is_bundle
            && let Some(artifact) = own_artifact::add(job, writer, example, &spelled)?
        {
            source_ref.set(&["name"], artifact);
        }

        let conventional: [&[&str]; 4] = [
            &["spec", "timeout"],
            &["spec", "retryInterval"],
            &["spec", "serviceAccountName"],
            &["spec", "postBuild", "substituteFrom"],
        ];
        let mut shared = siblings.shared(among(), |sibling| Some(written(sibling)), &conventional);
        OWN_FIELDS
            .iter()
            .for_each(|key| shared.remove(&["spec", key]));
        ["name", "namespace"]
            .iter()
            .for_each(|key| shared.remove(&["metadata", key]));
        if peers.is_empty() {
            shared.set(&["spec", "timeout"], Node::string("5m"));
            if job
                .model
                .find(&root.cluster, "ConfigMap", home, "cluster-vars")
                .is_some()
            {
                shared.set(
                    &["spec", "postBuild", "substituteFrom"],
                    Node::list([fields([
                        ("kind", text("ConfigMap")),
                        ("name", text("cluster-vars")),
                    ])]),
                );
            }
        }
        let usual_wait = most_have(&["spec", "wait"]).map_or(Some(Node::literal(true)), |has| {
            usual("wait").filter(|_| has)
        });
        let sets_target_namespace = most_have(&["spec", "targetNamespace"]) == Some(true);
        let spec = fields([
            ("interval", usual("interval").or(text("1h"))),
            (
                "dependsOn",
                dependencies::resolve(job, "Kustomization", home)?,
            ),
            ("sourceRef", Some(source_ref)),
            ("path", text(spelled)),
            (
                "targetNamespace",
                text(&request.namespace).filter(|_| sets_target_namespace),
            ),
            ("prune", usual("prune").or(Some(Node::literal(true)))),
            ("wait", request.wait.map(Node::literal).or(usual_wait)),
        ]);
        writer.infer(
            "Kustomization settings",
            Printer::inline(&spec, false),
            if peers.is_empty() {
                "the defaults"
            } else {
                "the neighbours"
            },
        );
        let home = (
            home.to_owned(),
            most_have(&["metadata", "namespace"]) != Some(false),
        );
        Ok(Self {
            folder,
            sets_target_namespace,
            path,
            route,
            home,
            spec,
            shared,
        })
    }

    pub fn write(&mut self, job: &Job, writer: &mut Writer, decrypts: bool) -> Result<()> {
        let from_parent = |sibling: &Sibling| {
            let is_written = as_written(job.model.snapshot, &sibling.owner.declaration)["spec"]
                .get("decryption")
                .is_some();
            Some(sibling.owner.spec().get("decryption").is_some() && !is_written)
        };
        if decrypts && job.siblings.most(&job.siblings.all, from_parent) != Some(true) {
            self.spec.set(&["decryption"], usual_decryption(job));
        }
        let namespace = text(&self.home.0)
            .filter(|_| self.home.1)
            .unwrap_or_default();
        writer.context.set(
            &["flux"],
            Node::map([("namespace", namespace), ("spec", self.spec.clone())]),
        );
        let rendered = writer.render("application.yaml", &self.shared)?;
        writer.add_declaration(&self.path, &rendered, self.route.clone())
    }

    /// The OCIRepository stands in the Kustomization's own file, since the bundle brings everything else.
    pub fn write_bundle(mut self, job: &Job, writer: &mut Writer) -> Result<()> {
        let request = job.request;
        let has_template_files = !writer
            .add_parts(
                &crate::engine::generate::Overlay::new(&self.folder, Route::Present),
                &request.name,
            )
            .is_ok_and(|parts| !parts.any);
        if request.has_parts() || has_template_files {
            return Err(Failure::refused(
                "a bundle's Kustomization reads the registry, so it has no folder here for other parts",
                "leave them out, and any template that adds files",
            ));
        }
        let peers: Vec<&Sibling> = job.siblings.with_charts().collect();
        if self.home.0 == *request.namespace && !job.namespace_exists(&job.root.reconciler.cluster)
        {
            let overlay =
                crate::engine::generate::Overlay::new(&self.path.parent(), self.route.clone());
            writer.add_namespace(&overlay, &job.root.reconciler.cluster)?;
        }
        let source = source::render(
            job,
            writer,
            &peers,
            "OCIRepository",
            self.home.1.then_some(&self.home.0),
        )?;
        writer.add(&self.path, &source, self.route.clone());
        self.spec.set(
            &["sourceRef"],
            fields([
                ("kind", text("OCIRepository")),
                ("name", text(&request.name)),
            ]),
        );
        self.spec.set(&["path"], Node::string("./"));
        // A bundle names its own namespaces, and was not written for this cluster's variables or components.
        self.spec.remove(&["targetNamespace"]);
        if request.namespace != request.name {
            self.spec
                .set(&["targetNamespace"], Node::string(&request.namespace));
        }
        ["postBuild", "components", "decryption"]
            .iter()
            .for_each(|key| self.shared.remove(&["spec", key]));
        self.write(job, writer, false)
    }
}
