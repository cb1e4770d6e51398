use foldhash::HashSet;

use crate::kube::kustomize::{is_kustomization, kustomization_in};
use crate::kube::scope::is_built_in_group;
use crate::kube::{Fault, Object, Origin, selector};
use crate::model::{Form, Model, Severity, Shape};
use crate::repo::File;
use crate::rules::support::inventory::Inventory;
use crate::rules::support::{is_literal, problems, report_problem};
use crate::rules::{Context, Rule, Verdict};
use crate::yaml::{Node, Printer};

pub const RULE: Rule = Rule {
    name: "no-effect",
    severity: Severity::Warning,
    summary: "A setting or a file merges and does nothing.",
    why: "kustomize passes over a patch whose target is not there, an image that no container has, and a manifest that \
        it does not list. Argo CD passes over subfolders without `recurse`. A Service whose selector matches no pod has no \
        endpoints, and Helm takes any key in the values. A file that a comment in the kustomization names is left alone.",
    example: "images:\n  - name: acme/shpo\n    newTag: 1.3.0",
    fix: "Correct the name, list the file, or remove it.",
    check,
};

fn check(context: &Context, verdict: &mut Verdict) {
    let model = context.model;
    for (_, _, problem) in problems(model, Fault::Idle).filter(|(_, source, _)| !source.rewritten) {
        // Until `flux bootstrap` fills this file, the patches beside it have nothing to match.
        let components = model
            .snapshot
            .path_of(problem.at)
            .parent()
            .child("gotk-components.yaml");
        if model
            .snapshot
            .file_at(&components)
            .is_none_or(|file| !file.document().is_empty())
        {
            report_problem(verdict, problem);
        }
    }
    report_empty_sources(model, verdict);
    // The plan has a rule of its own for files that nothing would deploy.
    if !context.writing {
        report_unlisted_files(context, verdict);
        report_unlisted_folders(context, verdict);
    }
    report_idle_selectors(context, verdict);
    crate::rules::support::near_values::report_near_values(context, verdict);
}

/// The first whole manifest in the file. A patch often has no more than a name.
fn manifest_in(file: &File) -> Option<&Node> {
    let is_manifest = |node: &&Node| {
        let api = node["apiVersion"].text();
        !api.is_empty()
            && !api.contains("config.k8s.io")
            && node["metadata"]["name"].str().is_some()
    };
    file.path
        .is_yaml()
        .then(|| file.documents().iter().find(is_manifest))?
}

fn report_empty_sources(model: &Model, verdict: &mut Verdict) {
    for owner in model
        .reconcilers
        .iter()
        .filter(|owner| owner.is_controller())
    {
        for source in &owner.sources {
            let is_empty =
                source.build.objects.is_empty() && source.build.is_whole() && !source.rewritten;
            let is_plain =
                matches!(source.form, Form::Directory(_)) && source.spec.get("ref").is_none();
            let Some(folder) = source.folder.as_ref().filter(|_| is_empty && is_plain) else {
                continue;
            };
            let files = model.snapshot.files_under(folder);
            if let Some(file) = files
                .iter()
                .find(|file| !model.is_reached(file.id) && manifest_in(file).is_some())
            {
                let is_deeper =
                    file.path.parent() != *folder && !source.spec["directory"]["recurse"].is_true();
                let help = if is_deeper {
                    "set `directory.recurse: true`, or point `path` at the manifests"
                } else {
                    "check `directory.include` and `exclude`"
                };
                let message = format!(
                    "{owner} gets nothing from {folder}, though {} is a manifest",
                    file.path
                );
                verdict.report(source.spec["path"].at.or(owner.place()), message, help);
            }
        }
    }
}

fn report_unlisted_files(&Context { model, base, .. }: &Context, verdict: &mut Verdict) {
    // Whoever takes a file out of the list knows that it is no longer applied.
    let was_applied = |file: &File| {
        base.is_some_and(|base| {
            base.model
                .snapshot
                .file_at(&file.path)
                .is_some_and(|old| base.model.is_reached(old.id))
        })
    };
    let snapshot = model.snapshot;
    let reported: HashSet<_> = model
        .unregistered
        .iter()
        .map(|object| object.node.at.file)
        .collect();
    let unsure = model
        .reconcilers
        .iter()
        .flat_map(|owner| &owner.sources)
        .filter(|source| source.rewritten || !source.build.problems.is_empty());
    let unsure: HashSet<_> = unsure.flat_map(|source| &source.build.files).collect();
    let lists = || snapshot.files().filter(|file| is_kustomization(&file.path));
    for list in lists().filter(|file| model.is_reached(file.id) && !unsure.contains(&file.id)) {
        let siblings = snapshot
            .children(&list.path.parent())
            .iter()
            .filter_map(|path| snapshot.file_at(path));
        for file in
            siblings.filter(|file| !model.is_reached(file.id) && !reported.contains(&file.id))
        {
            let Some(manifest) = manifest_in(file) else {
                continue;
            };
            let (name, kind) = (file.path.name(), manifest["kind"].text());
            let is_sample = ["example", "sample", "template", "tmpl"]
                .iter()
                .any(|word| name.contains(word))
                || name.starts_with(['.', '_']);
            // These are often applied by hand, on purpose.
            let is_by_hand = matches!(
                kind,
                "Secret" | "Job" | "Pod" | "Application" | "ApplicationSet" | "AppProject"
            );
            let from_outside = format!("{}/{name}", list.path.parent().name());
            if is_sample
                || was_applied(file)
                || is_by_hand
                || list.text().contains(name)
                || lists().any(|other| other.text().contains(&from_outside))
            {
                continue;
            }
            let message = format!(
                "nothing applies this {kind}: {} does not list {name}",
                list.path.name()
            );
            verdict
                .report(
                    manifest["kind"].at,
                    message,
                    "list it, delete it, or name it in a comment there",
                )
                .about(&file.path)
                .caused_by(&list.path, name);
        }
    }
}

/// A folder of plain pods that stands among listed ones. `unregistered-app` speaks for one with a chart.
fn report_unlisted_folders(&Context { model, base, .. }: &Context, verdict: &mut Verdict) {
    let snapshot = model.snapshot;
    let lists = || snapshot.files().filter(|file| is_kustomization(&file.path));
    for own in lists().filter(|file| !model.is_reached(file.id)) {
        let folder = own.path.parent();
        let Some(list) =
            kustomization_in(snapshot, &folder.parent()).filter(|list| model.is_reached(list.id))
        else {
            continue;
        };
        let listed = model
            .workloads
            .iter()
            .filter(|workload| workload.shape == Shape::Direct)
            .filter_map(|workload| workload.object.as_ref());
        let is_listed_here = |object: &&Object| {
            object.serves() && object.listings().any(|entry| entry.at.file == list.id)
        };
        let was_applied = base.is_some_and(|base| {
            base.model
                .snapshot
                .file_at(&own.path)
                .is_some_and(|old| base.model.is_reached(old.id))
        });
        let is_reported = model
            .unregistered
            .iter()
            .any(|object| snapshot.path_of(object.node.at).is_within(&folder));
        if was_applied
            || is_reported
            || list.text().contains(folder.name())
            || own.document()["kind"].text() == "Component"
            || listed.filter(is_listed_here).count() < 2
        {
            continue;
        }
        let message = format!("nothing applies {folder}: {} does not list it", list.path);
        verdict
            .report(
                own.document().key_place("resources"),
                message,
                "list it, delete it, or name it in a comment there",
            )
            .caused_by(&list.path, folder.name());
    }
}

fn report_idle_selectors(&Context { model, online, .. }: &Context, verdict: &mut Verdict) {
    // The rule `service-selector` speaks for a Service beside a chart.
    let is_judged = |applied: &crate::model::Applied| {
        let is_plain = applied.origin == Origin::Manifest && !applied.source.rewritten;
        matches!(applied.kind(), "Service" | "ServiceMonitor")
            && is_plain
            && model.releases_of(applied.owner.id).is_empty()
    };
    let inventory = std::cell::LazyCell::new(|| Inventory::new(model, online));
    for applied in model.applied().filter(is_judged) {
        let is_service = applied.kind() == "Service";
        let given = &applied.spec()["selector"];
        let wanted = if is_service {
            Node::map([("matchLabels", given.clone())])
        } else {
            given.clone()
        };
        let labels_of = |object: &'_ Object| match is_service {
            true => object.pod().map(|(labels, _)| labels.clone()),
            false => (object.kind() == "Service").then(|| object.metadata()["labels"].clone()),
        };
        let is_selected = |object: &Object| {
            labels_of(object).is_some_and(|labels| {
                selector::matches(&wanted, &labels) || labels.any_scalar(|text| !is_literal(text))
            })
        };
        let is_unknown = given.any_scalar(|text| !is_literal(text))
            || given
                .keys()
                .any(|key| key.starts_with("statefulset.") || key.ends_with("pod-index"));
        if given.is_empty()
            || is_unknown
            || !applied.spec()["namespaceSelector"].is_empty()
            || applied.owner.objects().any(is_selected)
        {
            continue;
        }
        let home = (&applied.owner.cluster, model.id(&applied).namespace);
        let Some(own) = applied
            .owner
            .objects()
            .filter(|object| is_built_in_group(object.group()))
            .find_map(labels_of)
        else {
            continue;
        };
        if inventory.has_unseen(home)
            || inventory.has_strangers(home)
            || home.1.starts_with("kube-")
            || inventory
                .objects(home)
                .iter()
                .any(|object| is_selected(object))
        {
            continue;
        }
        let noun = if is_service { "pod" } else { "Service" };
        let message = format!(
            "the selector of {} {} matches no {noun}",
            applied.kind(),
            applied.name()
        );
        let help = match own.is_empty() {
            true => format!("give the {noun} these labels"),
            false => format!(
                "a {noun} beside it has the labels {}",
                Printer::inline(&own, false)
            ),
        };
        verdict.report(applied.spec().key_place("selector"), message, help);
    }
}
