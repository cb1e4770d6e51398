//! The Kustomization that a workload has to itself.

use super::{artifact, dependencies};
use crate::engine::flux::{NAMESPACE, manages_itself, reference};
use crate::failure::{Failure, Result};
use crate::generate::Blueprint;
use crate::generate::neighbours::{Neighbour, Neighbours};
use crate::generate::nodes::{fields, filled, remove_own_fields, text, text_if};
use crate::generate::pieces::{Pieces, Spot};
use crate::generate::site::Site;
use crate::kube::kustomize::kustomization_in;
use crate::model::footprint::as_written;
use crate::model::{Reconciler, Shape};
use crate::repo::RepoPath;
use crate::yaml::{Node, Printer};

/// These fields describe one workload, however many happen to share them.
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
    pub spot: Spot,
    /// The namespace of the Kustomization itself.
    pub namespace: String,
    writes_namespace: bool,
    spec: Node,
    shared: Node,
}

/// How the cluster's Kustomizations decrypt, with the Flux guide's key name as the default.
pub fn usual_decryption(blueprint: &Blueprint) -> Node {
    let neighbours = blueprint
        .model
        .reconcilers
        .iter()
        .filter(|other| other.home == blueprint.root.reconciler.cluster);
    let of_chosen = blueprint.neighbours.like();
    if let Some(decryption) =
        of_chosen.and_then(|neighbour| neighbour.owner.spec().get("decryption"))
    {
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

/// Spells `folder` as the example's source sees it: an artifact may start below the repository's
/// root.
fn spelled_path(example: &Reconciler, folder: &RepoPath) -> String {
    let written = example.spec()["path"].text();
    let theirs = example.folders().next().map_or("", RepoPath::as_str);
    let offset = RepoPath::parse(written)
        .and_then(|path| RepoPath::parse(theirs.strip_suffix(path.as_str())?))
        .unwrap_or_default();
    let bare =
        written.starts_with(char::is_alphanumeric) && example.role == crate::model::Role::Declared;
    format!(
        "{}{}",
        if bare { "" } else { "./" },
        folder.relative_to(&offset)
    )
}

/// The source that `example` reads, as an object in the namespace `home` must name it.
fn source_ref(example: Option<&Reconciler>, home: &str) -> Node {
    let theirs = example.and_then(|example| Some((example.spec().get("sourceRef")?, example)));
    let (mut link, namespace) = match theirs {
        Some((link, example)) => (link.clone(), reference(link, &example.declaration).1),
        None => (
            fields([("kind", text("GitRepository")), ("name", text(NAMESPACE))]),
            NAMESPACE,
        ),
    };
    if !namespace.is_empty() && namespace != home {
        link.set(&["namespace"], Node::string(namespace));
    }
    link
}

/// The reference and the path by which a HelmRelease in the namespace `home` reaches a chart in this repository.
pub fn this_repository(
    blueprint: &Blueprint,
    folder: &RepoPath,
    home: &str,
) -> Result<(Node, String)> {
    let root = Some(blueprint.root.reconciler).filter(|root| root.is_controller());
    let link = source_ref(root, home);
    if !matches!(link["kind"].text(), "GitRepository" | "Bucket") {
        return Err(Failure::refused(
            format!(
                "Flux reads this repository as an {}, in which a HelmRelease cannot name a folder",
                link["kind"].text()
            ),
            "publish the chart, and give --chart HOST/PATH/CHART",
        ));
    }
    Ok((link, format!("./{folder}")))
}

/// The neighbours with a Kustomization of their own. Those with the same kind of source come first,
/// unless their folders show no habit that the new workload could share.
fn examples<'a>(neighbours: &'a Neighbours<'a>) -> Vec<&'a Neighbour<'a>> {
    let is_example = |neighbour: &&Neighbour| {
        neighbour.workload.shape == Shape::Declared
            && !manages_itself(neighbour.owner)
            && neighbour.folder().is_some()
    };
    let mut alike = neighbours.of_shape(Shape::Declared);
    alike.retain(is_example);
    let folder = |neighbour: &Neighbour| neighbour.folder().cloned();
    let placement = neighbours.place_own(alike.iter().copied(), folder);
    if placement.is_some_and(|placement| !placement.is_of_another_namespace) {
        return alike;
    }
    neighbours.all.iter().filter(is_example).collect()
}

impl OwnKustomization {
    /// Learns how the neighbours write their Kustomizations. With `is_remote`, the new one reads a
    /// source of its own, and no folder here.
    pub fn learn<'a>(blueprint: &Blueprint<'a>, is_remote: bool, out: &mut Pieces) -> Result<Self> {
        let (request, neighbours, root) = (
            blueprint.request,
            blueprint.neighbours,
            blueprint.root.reconciler,
        );
        let examples = examples(neighbours);
        let among = || examples.iter().copied();
        let written = |neighbour: &Neighbour<'a>| {
            as_written(blueprint.model.snapshot, &neighbour.owner.declaration)
        };
        let most_have = |keys: &[&str]| {
            neighbours.most(among(), |neighbour| {
                Some(!written(neighbour).dig(keys).is_null())
            })
        };
        let usual = |key: &str| {
            neighbours.usual(among(), |neighbour| {
                filled(&written(neighbour)["spec"][key])
            })
        };

        let folders = neighbours
            .place_own(among(), |neighbour| {
                neighbour.owner.folders().next().cloned()
            })
            .filter(|placement| {
                placement.example.release.is_some() || blueprint.is_plain() || placement.support > 1
            });
        let folder = blueprint.choose(
            "folder",
            folders.as_ref(),
            || blueprint.default_overlay_folder(),
            out,
        );
        blueprint.refuse_taken_folder(&folder)?;
        let files = neighbours.place_declaration(among());
        let default = || {
            blueprint
                .root
                .folder()
                .child(&format!("{}.yaml", request.name))
        };
        let path = blueprint.choose("Kustomization", files.as_ref(), default, out);
        let spot = blueprint.declaration_spot(path, files);

        let lives_with_workload = neighbours.most(among(), |neighbour| {
            Some(neighbour.owner.declaration.namespace() == Some(&neighbour.holes.namespace))
        });
        let usual_home = crate::learn::most_common(
            among().filter_map(|neighbour| neighbour.owner.declaration.namespace()),
        );
        // The root may move all that it applies into one namespace.
        let listed = kustomization_in(blueprint.model.snapshot, &blueprint.root.folder())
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
        let example = folders
            .as_ref()
            .map(|placement| placement.example.owner)
            .or(among().next().map(|neighbour| neighbour.owner))
            .unwrap_or(root);
        // An artifact holds only the folders that it was made from.
        let example = Some(example).filter(|example| {
            folders.is_some() || example.spec()["sourceRef"]["kind"].text() != "ExternalArtifact"
        });
        let mut source_ref = source_ref(example, home);
        let spelled = example.map_or_else(
            || format!("./{folder}"),
            |example| spelled_path(example, &folder),
        );
        if let Some(example) = example
            && !is_remote
            && let Some(artifact) = artifact::add(blueprint, out, example, &spelled)
        {
            source_ref.set(&["name"], artifact);
        }

        let conventional: [&[&str]; 4] = [
            &["spec", "timeout"],
            &["spec", "retryInterval"],
            &["spec", "serviceAccountName"],
            &["spec", "postBuild", "substituteFrom"],
        ];
        let mut shared =
            neighbours.shared(among(), |neighbour| Some(written(neighbour)), &conventional);
        remove_own_fields(&mut shared, &OWN_FIELDS);
        if examples.is_empty() {
            shared.set(&["spec", "timeout"], Node::string("5m"));
            if blueprint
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
        let usual_wait = match most_have(&["spec", "wait"]) {
            Some(true) => usual("wait"),
            Some(false) => None,
            None => Some(Node::literal(true)),
        };
        let sets_target_namespace = most_have(&["spec", "targetNamespace"]) == Some(true);
        let spec = fields([
            ("interval", usual("interval").or(text("1h"))),
            (
                "dependsOn",
                dependencies::resolve(blueprint, "Kustomization", home)?,
            ),
            ("sourceRef", Some(source_ref)),
            ("path", text(spelled)),
            (
                "targetNamespace",
                text_if(sets_target_namespace, &request.namespace),
            ),
            ("prune", usual("prune").or(Some(Node::literal(true)))),
            ("wait", request.wait.map(Node::literal).or(usual_wait)),
        ]);
        out.infer(
            "Kustomization settings",
            Printer::inline(&spec, false),
            if examples.is_empty() {
                "the defaults"
            } else {
                "the neighbours"
            },
        );
        Ok(Self {
            folder,
            sets_target_namespace,
            spot,
            namespace: home.to_owned(),
            writes_namespace: most_have(&["metadata", "namespace"]) != Some(false),
            spec,
            shared,
        })
    }

    pub fn written_namespace(&self) -> Option<&str> {
        self.writes_namespace.then_some(&self.namespace)
    }

    pub fn add(&self, site: &Site, out: &mut Pieces) -> Result<()> {
        let (blueprint, request) = (site.blueprint, site.blueprint.request);
        let (mut spec, mut shared) = (self.spec.clone(), self.shared.clone());
        let is_from_parent = |neighbour: &Neighbour| {
            let written = as_written(blueprint.model.snapshot, &neighbour.owner.declaration);
            Some(
                neighbour.owner.spec().get("decryption").is_some()
                    && written["spec"].get("decryption").is_none(),
            )
        };
        if out.needs.decryption
            && blueprint
                .neighbours
                .most(&blueprint.neighbours.all, is_from_parent)
                != Some(true)
        {
            spec.set(&["decryption"], usual_decryption(blueprint));
        }
        if let Some(remote) = &out.needs.remote {
            spec.set(&["sourceRef"], remote.source_ref.clone());
            spec.set(&["path"], Node::string(&remote.path));
            // What is fetched names its own namespaces, and was not written for this cluster's variables or components.
            spec.remove(&["targetNamespace"]);
            if request.namespace != request.name {
                spec.set(&["targetNamespace"], Node::string(&request.namespace));
            }
            for key in ["postBuild", "components", "decryption"] {
                shared.remove(&["spec", key]);
            }
        }
        let namespace = self.written_namespace().and_then(text).unwrap_or_default();
        let flux = Node::map([("namespace", namespace), ("spec", spec)]);
        let rendered = site.render("application.yaml", &Node::map([("flux", flux)]), &shared)?;
        out.manifests(self.spot.clone(), rendered);
        Ok(())
    }
}
