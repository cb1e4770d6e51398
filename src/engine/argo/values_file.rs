//! A first values file for an Application's chart, where its siblings each have one.

use super::spec::sources_of;
use crate::learn::{Holes, Style};
use crate::model::{Field, Location, Model, Workload};
use crate::plan::{Edit, Op, Order};
use crate::repo::RepoPath;
use crate::yaml::{Comments, Node, Step};

/// Returns the edits that put `values` into a new file, named and reached as most siblings' are.
/// `inline` is the field that would take them otherwise.
pub fn values_in_new_file(
    model: &Model,
    workload: &Workload,
    inline: &Field,
    values: &Node,
    comments: &Comments,
) -> Option<Vec<Edit>> {
    let application = inline.object().filter(|own| own.kind() == "Application")?;
    let siblings = model
        .workloads
        .iter()
        .filter(|other| other.root == workload.root && other.id != workload.id);
    let with_values =
        siblings.filter_map(|other| Some((other, &model.first_release(other)?.values)));
    let with_values =
        with_values.filter(|(_, own)| own.last_file().is_some() || !own.merged().is_empty());
    let holes = |own: &Workload| Holes {
        name: model.short_name(own).to_owned(),
        namespace: own.namespace.clone().unwrap_or_default(),
        ..Holes::default()
    };
    let like = |(other, own): (&Workload, &crate::model::Values)| {
        let path = holes(other).translate(own.last_file()?.as_str(), &holes(workload));
        let reference = sources_of(model[other.owner].spec())
            .iter()
            .find(|source| source.get("ref").is_some())?;
        Some((RepoPath::parse(&path)?, reference.clone()))
    };
    let proposals: Vec<_> = with_values.map(like).collect();
    let path = crate::learn::most_common(proposals.iter().flatten().map(|(path, _)| path))?;
    let mut agreeing = proposals.iter().flatten().filter(|(own, _)| own == path);
    if agreeing.clone().count() * 2 <= proposals.len() || model.snapshot.exists(path) {
        return None;
    }
    let own = sources_of(application.spec())
        .iter()
        .find(|source| source.get("ref").is_some());
    let reference = own.or(agreeing.next().map(|(_, source)| source))?;
    let entry = Node::string(format!("${}/{path}", reference["ref"].text()));
    let (written, by_hand) = (
        Location::of(model.snapshot, &application.node),
        "give it the values file yourself",
    );
    let helm = &inline.steps[..inline.steps.len() - 1];
    let mut edits = vec![
        Edit::create(
            path.clone(),
            Style::default().print_values(values, comments),
        ),
        written
            .follow(helm)
            .follow(&Step::keys(&["valueFiles"]))
            .edit(Op::insert(entry, Order::Last), by_hand),
    ];
    if own.is_none() {
        let keys = ["repoURL", "targetRevision", "ref"];
        // Argo CD refuses an Application that has one repository at two revisions.
        let mut sources = sources_of(application.spec()).iter();
        let same = sources.find(|own| own["repoURL"].same(&reference["repoURL"]));
        let entry = |key: &&str| same.and_then(|own| own.entry(key)).or(reference.entry(key));
        let source = Node::from_entries(keys.iter().filter_map(entry).cloned());
        edits.push(written.dig(&["spec"]).edit(
            Op::WrapInList {
                key: "source",
                list_key: "sources",
            },
            by_hand,
        ));
        edits.push(
            written
                .dig(&["spec", "sources"])
                .edit(Op::insert(source, Order::Last), by_hand),
        );
    }
    Some(edits)
}
