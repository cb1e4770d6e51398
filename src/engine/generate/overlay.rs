//! The parts that the repository owns beside the chart.

use super::part_habits::PartHabits;
use super::writer::{Route, Writer};
use super::{Job, fields, text};
use crate::failure::{Failure, Result};
use crate::kube::sops::{self, PENDING_ANNOTATION};
use crate::kube::sops_config::SopsConfig;
use crate::kube::{Object, Origin, scope};
use crate::model::parts::{PARTS, secret};
use crate::model::request::ValueSource;
use crate::repo::RepoPath;
use crate::yaml::Node;

pub struct Overlay {
    pub folder: RepoPath,
    /// Goes before each file's name where workloads share a folder.
    pub prefix: String,
    pub route: Route,
    /// Something around the parts supplies their namespace, and the neighbours rely on it.
    pub omits_namespace: bool,
}

impl Overlay {
    pub fn new(folder: &RepoPath, route: Route) -> Self {
        Self {
            folder: folder.clone(),
            prefix: String::new(),
            route,
            omits_namespace: false,
        }
    }

    /// Under the neighbours' name for such a file, unless the workload has one under the usual name already.
    fn path_of_part(&self, job: &Job, name: &str, habits: &PartHabits) -> RepoPath {
        let usual = self.path(name);
        let learned = habits
            .file_name
            .as_ref()
            .filter(|_| self.prefix.is_empty() && !job.model.snapshot.exists(&usual));
        learned.map_or(usual, |name| self.folder.child(name))
    }

    pub fn path(&self, name: &str) -> RepoPath {
        self.folder.child(&format!("{}{name}", self.prefix))
    }
}

/// A Secret that the plan holds as a stub, for the caller to fill and encrypt.
pub struct PlannedSecret {
    pub path: RepoPath,
    pub stub: Node,
}

/// What `add_parts` wrote.
#[derive(Default)]
pub struct Parts {
    pub any: bool,
    /// The CRDs of its custom resources.
    pub crds: Vec<String>,
}

impl Job<'_> {
    fn runs_kube_linter(&self) -> bool {
        let snapshot = self.model.snapshot;
        let top = snapshot
            .children(&RepoPath::root())
            .iter()
            .filter_map(|child| snapshot.file_at(child));
        let mut settings = top
            .filter(|file| file.path.name().starts_with('.') || file.path.name() == "Makefile")
            .chain(snapshot.files_under(&RepoPath::root().child(".github")));
        let excused = |service: &Object| {
            service.kind() == "Service"
                && !service
                    .annotation("ignore-check.kube-linter.io/dangling-service")
                    .is_empty()
        };
        settings.any(|file| {
            file.path.name().starts_with(".kube-linter") || file.text().contains("kube-linter")
        }) || self
            .siblings
            .all
            .iter()
            .any(|sibling| sibling.owner.objects().take(64).any(excused))
    }

    /// As the neighbours name theirs. Else `NAME.yaml`, unless `.sops.yaml` has a rule only for names like `NAME.sops.yaml`.
    fn secret_path(&self, overlay: &Overlay, name: &str) -> RepoPath {
        let (snapshot, folder) = (self.model.snapshot, &overlay.folder);
        let candidates = ["yaml", "sops.yaml", "enc.yaml", "secret.yaml"]
            .map(|ending| folder.child(&format!("{name}.{ending}")));
        let config = SopsConfig::nearest_file(snapshot, &candidates[0]).map(SopsConfig::read);
        let has_rule = |path: &&RepoPath| {
            config
                .as_ref()
                .is_some_and(|config| config.rule_for(path).is_some())
        };
        let is_first = name == format!("{}-secret", self.request.name);
        let learned = self
            .habits_for(&secret::PART)
            .file_name
            .filter(|_| is_first && overlay.prefix.is_empty())
            .map(|name| folder.child(&name));
        // Under that name the workload may have another Secret.
        let is_free = |path: &&RepoPath| {
            snapshot
                .file_at(path)
                .is_none_or(|file| file.document()["metadata"]["name"].text() == name)
        };
        let existing = candidates.iter().find(|path| snapshot.exists(path));
        existing
            .or(learned
                .as_ref()
                .filter(|path| is_free(path) && (config.is_none() || has_rule(path))))
            .or_else(|| candidates.iter().find(has_rule))
            .unwrap_or(&candidates[0])
            .clone()
    }
}

impl Writer<'_> {
    /// Every file under the template's `overlay/` that renders to something.
    pub fn add_parts(&mut self, overlay: &Overlay, release_name: &str) -> Result<Parts> {
        let job = self.job;
        if job.request.service.is_some() {
            self.context
                .set(&["kube_linter"], Node::literal(job.runs_kube_linter()));
            if job.request.selector.is_empty() {
                let chart = job
                    .holes()
                    .chart
                    .rsplit('/')
                    .next()
                    .filter(|chart| !chart.is_empty())
                    .unwrap_or(&job.request.name);
                let selector = fields([
                    ("app.kubernetes.io/name", text(chart)),
                    ("app.kubernetes.io/instance", text(release_name)),
                ]);
                self.infer(
                    "selector",
                    crate::yaml::Printer::inline(&selector, false),
                    "Helm's usual labels",
                );
                self.context.set(&["selector"], selector);
            }
        }
        let mut parts = Parts::default();
        for name in job.template.files_in("overlay") {
            let part = PARTS.iter().find(|part| part.file == Some(name));
            let habits = part.map(|part| job.habits_for(part)).unwrap_or_default();
            let (source, path) = (
                format!("overlay/{name}"),
                overlay.path_of_part(job, name, &habits),
            );
            if crate::kube::kustomize::is_kustomization(&path) {
                return Err(Failure::unusable(
                    format!("the template has {source}"),
                    "remove it: scaffold writes the overlay's kustomization",
                ));
            }
            if !path.is_yaml() {
                let content = job.template.render_text(&source, &self.context)?;
                self.add_text(&path, content, Route::Present);
                continue;
            }
            let mut rendered = self.render(&source, &habits.shared)?;
            if rendered.documents.is_empty() && part.is_some() && job.model.snapshot.exists(&path) {
                self.unrequested.push(path.clone());
            }
            for document in &mut rendered.documents {
                if overlay.omits_namespace
                    && document["metadata"]["namespace"].text() == &*job.request.namespace
                {
                    document.remove(&["metadata", "namespace"]);
                }
                let object = Object::new(document.clone(), Origin::Manifest);
                if !scope::is_built_in_group(object.group()) {
                    parts
                        .crds
                        .push(scope::usual_crd_name(object.group(), object.kind()));
                }
                parts.any = true;
            }
            self.add(&path, &rendered, overlay.route.clone());
        }
        Ok(parts)
    }

    /// Writes the Secret as a stub. One that exists with the same keys is left as it is.
    pub fn add_secret(&mut self, overlay: &Overlay, route: Route) -> Result<Option<RepoPath>> {
        let job = self.job;
        let Some(secret) = &job.request.secret else {
            let usual = job.secret_path(overlay, &format!("{}-secret", job.request.name));
            self.unrequested
                .extend(job.model.snapshot.exists(&usual).then_some(usual));
            return Ok(None);
        };
        let path = job.secret_path(overlay, &secret.name);
        if let Some(present) = job.model.snapshot.file_at(&path) {
            let keys: foldhash::HashSet<&str> = sops::values(present.document())
                .map(|(key, _)| key.text())
                .collect();
            if keys != secret.keys.iter().map(|(key, _)| &**key).collect() {
                let help = format!(
                    "change it with `sops edit {path}`, or add another with `scaffold secret {} --name SECRET`",
                    job.request.name
                );
                return Err(Failure::refused(
                    format!("{path} exists, with other keys"),
                    help,
                ));
            }
            self.register(&path, &route)?;
            return Ok(Some(path));
        }
        let pending: Vec<&str> = secret
            .keys
            .iter()
            .filter(|(_, source)| *source == ValueSource::Prompt)
            .map(|(key, _)| &**key)
            .collect();
        let mut annotations =
            crate::engine::engine(job.root.reconciler.engine).secret_annotations();
        if !pending.is_empty() {
            annotations.set(&[PENDING_ANNOTATION], Node::string(pending.join(",")));
        }
        self.context.set(&["secret", "annotations"], annotations);
        let rendered = self.render("secret.yaml", &job.habits_for(&secret::PART).shared)?;
        let [stub] = &rendered.documents[..] else {
            return Err(Failure::unusable(
                "the template's secret.yaml.j2 must render exactly one Secret",
                "correct the template",
            ));
        };
        self.secret = Some(PlannedSecret {
            path: self.draft.real_path(&path),
            stub: stub.clone(),
        });
        self.add(&path, &rendered, route);
        Ok(Some(path))
    }
}
