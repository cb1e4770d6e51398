//! What a new kustomization takes from those of the voters.

use super::{Copier, take};
use crate::generate::examples::is_remote_entry;
use crate::generate::layout::{Original, Purpose, Slot};
use crate::generate::nodes::{complete, fields, filled, text, text_if};
use crate::model::Image;
use crate::model::request::Request;
use crate::repo::{RepoPath, Snapshot};
use crate::yaml::Node;

const CONVENTIONAL: [&[&str]; 4] = [
    &["apiVersion"],
    &["kind"],
    &["namespace"],
    &["generatorOptions"],
];
/// These say what one workload runs, however many happen to share them.
const OWN_FIELDS: [&str; 10] = [
    "bases",
    "components",
    "configMapGenerator",
    "configurations",
    "generators",
    "helmCharts",
    "images",
    "replicas",
    "resources",
    "secretGenerator",
];

impl Copier<'_> {
    /// The kustomization without the entries for our own files.
    pub fn kustomization(&self, snapshot: &Snapshot, slot: &Slot) -> Node {
        let (ballot, folder) = (self.ballot(slot, ""), slot.path.parent());
        let shared = ballot.shared(&CONVENTIONAL);
        let mut document = shared.clone();
        OWN_FIELDS.iter().for_each(|key| document.remove(&[key]));
        if ballot.all.is_empty() {
            return document;
        }
        if slot
            .original
            .as_ref()
            .is_some_and(|own| own.renaming.stands_in())
        {
            document.remove(&["patches"]);
        }
        let is_shared = |entry: &&Node| {
            let target = folder
                .join(entry.text())
                .filter(|own| !own.is_within(&folder));
            let lists_target = |own: &Original| {
                own.content["resources"]
                    .strings()
                    .any(|theirs| own.document.path.parent().join(theirs) == target)
            };
            !is_remote_entry(entry.text())
                && target.is_some()
                && self.originals(slot).into_iter().any(lists_target)
        };
        let originals = self.all_originals(slot);
        let lists = [
            (
                "resources",
                Vec::from_iter(
                    shared["resources"]
                        .items()
                        .iter()
                        .filter(is_shared)
                        .cloned(),
                ),
            ),
            ("components", self.components.entries(snapshot, &originals)),
        ];
        for (key, entries) in lists.into_iter().filter(|own| !own.1.is_empty()) {
            document.set(&[key], Node::list(entries));
        }
        if let Some(typical) = ballot
            .typical
            .as_ref()
            .filter(|_| self.layout.plan.first(Purpose::Values).is_some())
        {
            let has_files =
                |own: &&Node| own.get("files").is_some() && own.get("literals").is_none();
            let generators = Node::list(
                typical["configMapGenerator"]
                    .items()
                    .iter()
                    .filter(has_files)
                    .cloned(),
            );
            if !generators.is_empty() {
                document.set(&["configMapGenerator"], generators);
                take(&mut document, typical, &["generatorOptions"]);
                take(&mut document, typical, &["configurations"]);
            }
        }
        document
    }

    /// The entry under `images`, where most voters pin their images in that kustomization, and some come from the same place.
    pub fn image_pin(&self, slot: &Slot, image: &Image) -> Option<Node> {
        let pins = |own: &Node| own.get("newTag").or(own.get("digest")).is_some();
        let ballot = self.ballot(slot, "");
        let theirs = ballot.on(|own| own["images"].items().iter().find(|own| pins(own)));
        let repeats_name = theirs.most(|own| own["newName"].same(&own["name"])) == Some(true);
        let is_from_same_place = |own: &Node| {
            Image::from_manifest(own.get("newName").unwrap_or(&own["name"]).text())
                .location()
                .repo
                == image.location().repo
        };
        let is_usual = theirs.all.len() > 1 && theirs.all.len() * 2 > ballot.all.len();
        (is_usual && theirs.all.iter().any(is_from_same_place)).then(|| {
            fields([
                ("name", text(&image.repository)),
                ("newName", text_if(repeats_name, &image.repository)),
                ("newTag", image.tag.as_ref().and_then(text)),
                ("digest", image.digest.as_ref().and_then(text)),
            ])
        })
    }

    /// The entry under `helmCharts`, with the options that the voters' entries share.
    pub fn helm_chart(
        &self,
        slot: &Slot,
        request: &Request,
        needs_namespace: bool,
    ) -> Option<Node> {
        let package = request.package()?;
        let theirs = self
            .ballot(slot, "")
            .on(|own| own["helmCharts"].items().first());
        let has_namespace = needs_namespace || theirs.most_have(&["namespace"]) != Some(false);
        let file = self.values_files(request).first().map(|own| {
            let relative = own.relative_to(&slot.path.parent());
            let spelled = theirs
                .of_typical(&["valuesFile"])
                .filter(|own| own.text().ends_with(&relative));
            spelled.unwrap_or_else(|| Node::string(relative))
        });
        let mut entry = fields([
            ("name", text(&package.chart.name)),
            ("repo", text(package.chart.repo.url())),
            ("version", text(package.pin.text())),
            ("releaseName", text(&request.name)),
            ("namespace", text_if(has_namespace, &request.namespace)),
        ]);
        complete(&mut entry, &theirs.shared(&[&["includeCRDs"]]));
        entry.remove(&["valuesFile"]);
        let inline = filled(request.values.tree()).filter(|_| file.is_none());
        entry.merge(&fields([("valuesFile", file), ("valuesInline", inline)]));
        Some(entry)
    }

    /// The typical voter's own file under `configurations`, with our path. It tells kustomize where a
    /// HelmRelease names the ConfigMap of its values, whose name gets a hash.
    pub fn configuration(&self, snapshot: &Snapshot, slot: &Slot) -> Option<(RepoPath, Node)> {
        self.layout.plan.first(Purpose::Values)?;
        let original = self.typical(slot)?;
        let entry = original.content["configurations"].strings().next()?;
        let theirs = original.document.path.parent().join(entry)?;
        let ours = Some(original.renaming.path(&theirs)).filter(|own| *own != theirs)?;
        let content = snapshot.file_at(&theirs)?.document().clone();
        Some((
            ours,
            self.translated(&Original {
                content,
                ..original.clone()
            }),
        ))
    }
}
