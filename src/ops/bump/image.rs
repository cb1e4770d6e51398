//! Moves an image's tag, wherever it is written.

use super::Options;
use crate::engine::argo::sources_of;
use crate::engine::roots;
use crate::failure::{Failure, Result};
use crate::generate::one_cluster;
use crate::kube::Origin;
use crate::kube::kustomize::is_kustomization;
use crate::model::footprint::Footprints;
use crate::model::{Form, Image, Model, Values, Workload};
use crate::ops::conclude::{Proposal, conclude};
use crate::ops::outcome::Outcome;
use crate::ops::session::Session;
use crate::ops::versions;
use crate::ops::workspace::Workspace;
use crate::plan::{Draft, Edit, Op, Order, Target};
use crate::system::registry::{Miss, Remote};
use crate::text::listing;
use crate::yaml::Node;

/// An image that a workload runs, and the node that decides its tag.
struct Pin {
    image: Image,
    /// The whole reference, or the tag alone.
    node: Node,
    /// Where the digest has a field of its own.
    digest: Option<Node>,
    /// The first kustomization entry and the others through which its pods are reached.
    listings: Vec<Node>,
}

fn pins_in_values(values: &Node, found: &mut Vec<Pin>) {
    let mut add = |text: &str, node: &Node, digest: Option<&Node>| {
        let mut image = Image::from_manifest(text);
        image.digest = digest.map(|digest| digest.text().into()).or(image.digest);
        found.push(Pin {
            image,
            node: node.clone(),
            digest: digest.cloned(),
            listings: Vec::new(),
        });
    };
    let image = &values["image"];
    if image
        .str()
        .is_some_and(|text| Image::from_manifest(text).tag.is_some())
    {
        add(image.text(), image, None);
    } else if let Some(tag) = image["tag"].str() {
        let parts = [&image["registry"], &image["repository"]]
            .into_iter()
            .filter_map(Node::str);
        let repository = Some(parts.collect::<Vec<_>>().join("/")).filter(|text| !text.is_empty());
        // With no repository, the chart's own default applies.
        add(
            &format!("{}:{tag}", repository.as_deref().unwrap_or("image")),
            &image["tag"],
            image.get("digest").filter(|digest| !digest.is_empty()),
        );
    }
    for inner in values
        .items()
        .iter()
        .chain(values.entries().iter().map(|(_, value)| value))
    {
        pins_in_values(inner, found);
    }
}

fn pins(model: &Model, workload: &Workload) -> Vec<Pin> {
    let (snapshot, owner) = (model.snapshot, &model[workload.owner]);
    let mut found = Vec::new();
    for object in Footprints::new(model)
        .of(workload)
        .objects()
        .filter(|object| object.origin != Origin::Rendered)
    {
        let lists: Vec<_> = object
            .listings()
            .filter_map(|entry| snapshot.file(entry.at.file))
            .filter(|file| is_kustomization(&file.path))
            .collect();
        let Some((_, pod)) = object.pod() else {
            continue;
        };
        for node in pod["containers"]
            .items()
            .iter()
            .chain(pod["initContainers"].items())
            .map(|container| &container["image"])
            .filter(|node| node.str().is_some())
        {
            let image = Image::from_manifest(node.text());
            // The outermost override wins.
            let of_argo = sources_of(owner.spec())
                .iter()
                .flat_map(|source| source.dig(&["kustomize", "images"]).items());
            let mut entries = of_argo.chain(owner.spec()["images"].items()).chain(
                lists
                    .iter()
                    .flat_map(|list| list.document()["images"].items()),
            );
            let entry = entries.find(|entry| match entry.str() {
                Some(text) => text.rsplit('=').next() == Some(node.text()),
                None => {
                    [&entry["name"], &entry["newName"]]
                        .iter()
                        .any(|name| name.text() == image.repository)
                        && entry.get("newTag").is_some()
                }
            });
            let (node, digest) = entry.map_or((node, None), |entry| {
                (entry.get("newTag").unwrap_or(entry), entry.get("digest"))
            });
            found.push(Pin {
                image,
                node: node.clone(),
                digest: digest.cloned(),
                listings: object.listings().cloned().collect(),
            });
        }
    }
    for release in workload.releases.iter().map(|id| &model[*id]) {
        pins_in_values(
            &Values::merged(&Values::read(&release.values, snapshot).0),
            &mut found,
        );
    }
    for source in owner
        .sources
        .iter()
        .filter(|source| matches!(source.form, Form::LocalChart) && workload.releases.is_empty())
    {
        let names =
            std::iter::once("values.yaml").chain(source.spec["helm"]["valueFiles"].strings());
        let files = names.filter_map(|name| snapshot.file_at(&source.folder.as_ref()?.join(name)?));
        let layers: Vec<Node> = files
            .map(|file| file.document())
            .chain([&source.spec["helm"]["valuesObject"]])
            .cloned()
            .collect();
        pins_in_values(&Values::merged(&layers), &mut found);
    }
    found
}

/// The pins of the one image that is meant, on each chosen cluster.
fn choose<'a>(
    model: &'a Model,
    options: &Options,
    root: Option<&str>,
) -> Result<(&'a Workload, Vec<Pin>)> {
    let workloads = roots::workload(model, options.workload, root)?;
    let mut all: Vec<Pin> = workloads
        .iter()
        .flat_map(|workload| pins(model, workload))
        .collect();
    let mut names: Vec<String> = all.iter().map(|pin| pin.image.repository.clone()).collect();
    names.sort();
    names.dedup();
    let is_named = |pin: &Pin, name: &str| pin.image.repository == name || pin.image.name() == name;
    match options.image {
        Some(name) => all.retain(|pin| is_named(pin, name)),
        None if names.len() > 1 => all.retain(|pin| is_named(pin, &workloads[0].name)),
        None => {}
    }
    if names.is_empty() {
        return Err(Failure::unusable(
            format!("{} has no chart or image to pin", options.workload),
            "see `scaffold list`",
        ));
    }
    if all.is_empty()
        || all
            .iter()
            .any(|pin| pin.image.repository != all[0].image.repository)
    {
        let failure = Failure::unusable(
            format!("{} has the images {}", options.workload, listing(&names)),
            "choose one with --image NAME",
        );
        return Err(failure.choose("image", names));
    }
    if workloads.len() > 1 && all.iter().any(|pin| pin.image != all[0].image) {
        return Err(roots::ambiguous(model, &workloads));
    }
    Ok((workloads[0], all))
}

/// The image to move to. It has a digest if the present one has.
fn wanted(session: &Session, present: &Image, version: &str) -> Result<Image> {
    let chart = present.location();
    let remote = Remote {
        chart: &chart,
        plain_http: session.inspector.plain_http,
    };
    let version = match version {
        "latest" => versions::resolve(session, remote, version)?.tag(),
        exact => exact.to_owned(),
    };
    let mut image = Image::from_manifest(&format!("{}:{version}", present.repository));
    if image.repository != present.repository
        || !image.tag.as_deref().is_some_and(Image::is_tag)
        || !image.digest.as_deref().is_none_or(Image::is_digest)
    {
        return Err(Failure::unusable(
            format!("`{version}` is not an image's tag"),
            "write it like 1.2.3, or 1.2.3@sha256:…",
        ));
    }
    if present.digest.is_some() && image.digest.is_none() {
        let answer = match session.inspector.offline {
            true => Err(Miss::Unanswered("this run is offline".into())),
            false => session.waiting("Asking the registry", || {
                session.inspector.registry.digest(remote, &version)
            }),
        };
        image.digest = Some(answer.map_err(|miss| match miss {
            Miss::Absent => Failure::refused(
                format!("the registry has no image {image}"),
                "check the tag",
            ),
            Miss::Unanswered(why) => Failure::refused(
                format!(
                    "{} is pinned by digest, and the new one is not known: {why}",
                    image.repository
                ),
                format!("give it as {version}@sha256:…"),
            ),
        })?);
    }
    Ok(image)
}

fn edits(
    model: &Model,
    workload: &Workload,
    pin: &Pin,
    new: &Image,
    is_for_one_cluster: bool,
) -> Result<Vec<Edit>> {
    let (snapshot, by_hand) = (model.snapshot, format!("set the image to {new} yourself"));
    let (tag, digest) = (
        new.tag.as_deref().unwrap_or_default(),
        new.digest.as_deref(),
    );
    let at = Target::of(snapshot, &pin.node);
    if is_for_one_cluster && one_cluster::is_shared(model, workload, &at.path) {
        let mut lists = pin.listings.iter().map(|entry| snapshot.path_of(entry.at));
        let list = lists.rfind(|list| !one_cluster::is_shared(model, workload, list));
        let list = list.ok_or_else(|| {
            Failure::refused(
                format!("{} is shared between clusters", at.path),
                "leave out --root; for a tag in Helm values, use `scaffold set --root`",
            )
        })?;
        let fields = [
            ("name", Some(new.repository.as_str())),
            ("newTag", Some(tag)),
            ("digest", digest),
        ];
        let entry = Node::map(
            fields
                .into_iter()
                .filter_map(|(key, text)| Some((key, Node::string(text?)))),
        );
        return Ok(vec![
            Target::first_document(&list)
                .dig(&["images"])
                .edit(Op::insert(entry, Order::Last), by_hand),
        ]);
    }
    let written = at.written(snapshot);
    let suffix = if pin.digest.is_none()
        && let Some(digest) = digest
    {
        format!("@{digest}")
    } else {
        String::new()
    };
    let (before, old_tag) = (
        written.text().split('@').next().unwrap_or_default(),
        pin.image.tag.as_deref().unwrap_or_default(),
    );
    // What stands before the tag may be a variable, or a name that an override replaces.
    let head = match before
        .strip_suffix(old_tag)
        .filter(|head| head.is_empty() || head.ends_with(':'))
    {
        _ if old_tag.is_empty() && !before.is_empty() => format!("{before}:"),
        Some(head) if written.is_scalar() => head.to_owned(),
        _ => {
            return Err(Failure::refused(
                format!(
                    "{} cannot be edited safely: the tag comes from a variable, a template or an inline patch",
                    at.path
                ),
                by_hand,
            ));
        }
    };
    let mut edits = vec![at.edit(
        Op::Set(Node::string(format!("{head}{tag}{suffix}"))),
        &by_hand,
    )];
    if let Some((node, digest)) = pin.digest.as_ref().zip(digest) {
        edits.push(Target::of(snapshot, node).edit(Op::Set(Node::string(digest)), by_hand));
    }
    Ok(edits)
}

pub fn run(
    session: &Session,
    workspace: &Workspace,
    model: &Model,
    options: &Options,
) -> Result<Outcome> {
    let (workload, pins) = choose(model, options, options.root)?;
    let old = &pins[0].image;
    let new = match options.from {
        Some(from) => choose(model, options, Some(from))?.1.swap_remove(0).image,
        None => wanted(session, old, options.version)?,
    };
    let new = match &new.tag {
        Some(tag) if new.digest.is_none() => wanted(session, old, tag)?,
        Some(_) => Image {
            repository: old.repository.clone(),
            ..new
        },
        None => {
            return Err(Failure::refused(
                format!("{new} has no tag to promote"),
                "give a version",
            ));
        }
    };
    let mut draft = Draft::new(model.snapshot);
    for pin in pins.iter().filter(|pin| pin.image != new) {
        for edit in edits(model, workload, pin, &new, options.root.is_some())? {
            draft.apply(&edit)?;
        }
    }
    let planned = draft.plan.applied_to(model.snapshot);
    if choose(&workspace.model(&planned), options, options.root)?
        .1
        .iter()
        .any(|pin| pin.image != new)
    {
        return Err(Failure::refused(
            format!("a patch decides the image {}", new.repository),
            format!("set it to {new} there yourself"),
        ));
    }
    let title = format!(
        "Pin {} of {} to {}, from {}",
        new.name(),
        workload.name,
        new.tag.as_deref().unwrap_or_default(),
        old.tag.as_deref().unwrap_or("no tag")
    );
    let mut proposal = Proposal {
        plan: draft.plan,
        title,
        workload: Some(&workload.name),
        run_hooks: options.run_hooks,
        ..Proposal::default()
    };
    if new.repository.contains('/') && !proposal.plan.changes.is_empty() {
        match crate::ops::workload::verify_image(session, &new)? {
            Ok(verified) => proposal.verified.push(verified),
            Err(gap) => proposal.skipped.push(gap),
        }
    }
    conclude(session, workspace, model, &proposal)
}
