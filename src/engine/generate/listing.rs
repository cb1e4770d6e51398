//! Registration: entries in kustomizations, and the kustomizations themselves where a folder is new.

use super::writer::{Route, Writer};
use super::{Sibling, fields, text};
use crate::failure::{Failure, Result};
use crate::kube::kustomize::{KUSTOMIZATION_NAMES, kustomization_in};
use crate::learn::most;
use crate::model::Form;
use crate::repo::RepoPath;
use crate::yaml::{Address, Node, Quoting};

/// The entry for `target`, spelled like the others.
fn entry_like(others: &[&Node], target: &RepoPath, folder: &RepoPath, is_folder: bool) -> Node {
    let relative = target.relative_to(folder);
    let local = || {
        others
            .iter()
            .map(|entry| entry.text())
            .filter(|entry| !entry.starts_with("..") && !entry.contains("://"))
    };
    let dotted = !relative.starts_with("..")
        && most(local().map(|entry| entry.starts_with("./"))) == Some(true);
    let folders = others
        .iter()
        .map(|entry| entry.text())
        .filter(|entry| !entry.contains(".y"));
    let slashed = is_folder && most(folders.map(|entry| entry.ends_with('/'))) == Some(true);
    let quoting = crate::learn::most_common(others.iter().filter_map(|entry| entry.quoting()))
        .filter(|quoting| *quoting != Quoting::Plain);
    let entry = format!(
        "{}{relative}{}",
        if dotted { "./" } else { "" },
        if slashed { "/" } else { "" }
    );
    Node::scalar(&entry, quoting.unwrap_or(Quoting::Text))
}

/// A sorted list stays sorted, even behind a leading Namespace; any other is appended to.
fn position(entries: &[Node], new: &Node) -> usize {
    let is_namespace = |entry: &&Node| {
        matches!(
            RepoPath::parse(entry.text()).unwrap_or_default().stem(),
            "namespace" | "ns"
        )
    };
    let skipped = entries.iter().take(1).filter(is_namespace).count();
    let by_bytes: fn(&Node) -> Vec<&str> = |entry| vec![entry.text()];
    let by_name: fn(&Node) -> Vec<&str> = |entry| entry.text().split(['/', '.']).collect();
    for (start, key) in [
        (0, by_bytes),
        (0, by_name),
        (skipped, by_bytes),
        (skipped, by_name),
    ] {
        let rest = &entries[start..];
        if rest.len() > 1 && rest.is_sorted_by_key(key) {
            return start + rest.partition_point(|entry| key(entry) < key(new));
        }
    }
    entries.len()
}

/// Whether an entry of `patches` gives its object another name.
fn renames(patch: &Node) -> bool {
    patch["options"]["allowNameChange"].is_true()
        || patch["patch"].text().contains("/metadata/name\n")
}

impl<'j> Writer<'j> {
    pub(super) fn register(&mut self, path: &RepoPath, route: &Route) -> Result<()> {
        let snapshot = self.job.model.snapshot;
        match route {
            Route::Present => Ok(()),
            Route::ListedIn(folder) => self.list(folder, "resources", path, false),
            Route::GeneratorIn(folder) => self.list(folder, "generators", path, false),
            Route::Like(example, holes) => {
                let example_path = snapshot.path_of(example.node.at);
                let listers: Vec<RepoPath> = example
                    .listings()
                    .map(|entry| snapshot.path_of(entry.at).parent())
                    .collect();
                let mut target = path.clone();
                for lister in listers.iter().rev() {
                    let depth = lister.segments().count();
                    let folder = match path
                        .ancestors()
                        .find(|folder| folder.segments().count() == depth)
                    {
                        Some(counterpart) if example_path.is_within(lister) => counterpart,
                        _ => RepoPath::root().child(&holes.translate(
                            lister.as_str(),
                            self.job.siblings.fixed_length(lister),
                            self.job.holes(),
                        )),
                    };
                    // A kustomization in a scanned root would hide all else that is there.
                    let is_scanned = folder == self.job.root.folder()
                        && matches!(self.job.root.source.form, Form::Scan);
                    if folder != target && !is_scanned {
                        self.list(&folder, "resources", &target, target != *path)?;
                    }
                    target = folder;
                }
                // The twin's root may be scanned where this one is a list.
                let root = self.job.root.folder();
                let is_list = matches!(self.job.root.source.form, Form::Kustomize);
                if is_list && !holes.cluster.is_empty() && target != root && target.is_within(&root)
                {
                    self.list(&root, "resources", &target, target != *path)?;
                }
                Ok(())
            }
        }
    }

    /// A neighbour's kustomization that stands where `folder` would stand for it.
    fn counterpart(
        &self,
        sibling: &Sibling<'j>,
        folder: &RepoPath,
    ) -> Option<&'j crate::repo::File> {
        let patterns = self
            .job
            .holes()
            .patterns(folder.as_str(), self.job.siblings.fixed_length(folder));
        let mut folders = patterns
            .iter()
            .filter(|pattern| {
                !pattern.is_literal() && (!pattern.has_family() || !sibling.holes.family.is_empty())
            })
            .filter_map(|pattern| RepoPath::parse(&sibling.holes.fill(pattern)));
        let is_as_deep = |theirs: &RepoPath| theirs.segments().count() == folder.segments().count();
        folders.find_map(|theirs| {
            kustomization_in(self.job.model.snapshot, &theirs).filter(|_| is_as_deep(&theirs))
        })
    }

    /// The start of a new kustomization: what the neighbours' kustomizations in that position share.
    pub fn kustomization_start(&self, folder: &RepoPath) -> Node {
        let siblings = self.job.siblings;
        let document = |sibling: &Sibling<'j>| {
            self.counterpart(sibling, folder)
                .map(|file| file.document())
        };
        let shared = siblings.shared(&siblings.all, document, &[]);
        let has = |key: &'static str| {
            siblings.most(&siblings.all, |sibling| {
                Some(document(sibling)?.get(key).is_some())
            })
        };
        let own_namespace = siblings.most(&siblings.all, |sibling| {
            Some(document(sibling)?["namespace"].text() == sibling.holes.namespace)
        });
        let namespace = match own_namespace {
            Some(true) => text(&self.job.request.namespace),
            _ => siblings
                .usual(&siblings.all, |sibling| {
                    document(sibling)?.get("namespace").cloned()
                })
                .filter(|usual| {
                    // A namespace that is neither the neighbour's own nor shared by most says nothing about ours.
                    let is_theirs = |sibling: &Sibling| sibling.holes.namespace == usual.text();
                    let is_shared =
                        |sibling: &Sibling<'j>| Some(document(sibling)?["namespace"].same(usual));
                    siblings.most(&siblings.all, is_shared) == Some(true)
                        && !siblings.all.iter().any(is_theirs)
                }),
        };
        let typed = has("kind") != Some(false);
        let mut start = fields([
            (
                "apiVersion",
                text("kustomize.config.k8s.io/v1beta1").filter(|_| typed),
            ),
            ("kind", text("Kustomization").filter(|_| typed)),
            ("namespace", namespace),
        ]);
        for (key, value) in ["components", "labels", "commonLabels", "commonAnnotations"]
            .iter()
            .filter_map(|key| shared.entry(key))
        {
            start.set(&[key.text()], value.clone());
        }
        start
    }

    /// Sets a field of a kustomization that this plan creates. False if the folder has one already.
    pub fn set_in_new_kustomization(
        &mut self,
        folder: &RepoPath,
        field: &str,
        value: impl FnOnce(&Node, &[&Node]) -> Node,
    ) -> Result<bool> {
        if kustomization_in(self.job.model.snapshot, folder).is_some() {
            return Ok(false);
        }
        let mut files: Vec<_> = self
            .job
            .siblings
            .all
            .iter()
            .filter_map(|sibling| self.counterpart(sibling, folder))
            .collect();
        if files.is_empty() {
            files.extend(kustomization_in(
                self.job.model.snapshot,
                &self.job.root.folder(),
            ));
        }
        let examples: Vec<&Node> = files.iter().map(|file| file.document()).collect();
        let mut document = self
            .new_kustomizations
            .remove(folder)
            .unwrap_or_else(|| self.kustomization_start(folder));
        document.set(&[field], value(&document[field], &examples));
        let name = crate::learn::most_common(files.iter().map(|file| file.path.name()))
            .unwrap_or(KUSTOMIZATION_NAMES[0]);
        self.draft.put(
            &folder.child(name),
            self.style_of(&examples).print(&document, None, false),
        )?;
        self.new_kustomizations.insert(folder.clone(), document);
        Ok(true)
    }

    /// Gives a new kustomization the `wanted` entries that most of the neighbours' have under `field`.
    /// A file of their own that an entry names is written too, with what theirs share. Returns whether there were any.
    pub fn copy_into_kustomization(
        &mut self,
        folder: &RepoPath,
        field: &str,
        wanted: fn(&Node) -> bool,
    ) -> Result<bool> {
        let (siblings, snapshot) = (self.job.siblings, self.job.model.snapshot);
        let theirs = |sibling: &Sibling<'j>| {
            let file = self.counterpart(sibling, folder)?;
            Some((
                file,
                file.document()[field]
                    .items()
                    .iter()
                    .find(|entry| wanted(entry)),
            ))
        };
        let is_common = siblings.most(&siblings.all, |sibling| Some(theirs(sibling)?.1.is_some()))
            == Some(true);
        let usual = siblings.usual(&siblings.all, |sibling| theirs(sibling)?.1.cloned());
        let Some(entry) =
            usual.filter(|_| is_common && kustomization_in(snapshot, folder).is_none())
        else {
            return Ok(false);
        };
        let named = |entry: &Node, folder: &RepoPath| {
            folder.join(entry.get("path").unwrap_or(entry).str()?)
        };
        if let Some(path) = named(&entry, folder).filter(|path| !snapshot.exists(path)) {
            let document = |sibling: &Sibling<'j>| {
                let (file, entry) = theirs(sibling)?;
                Some(
                    snapshot
                        .file_at(&named(entry?, &file.path.parent())?)?
                        .document(),
                )
            };
            let identity: [&[&str]; 4] = [
                &["apiVersion"],
                &["kind"],
                &["metadata", "name"],
                &["nameReference"],
            ];
            let mut shared = siblings.shared(&siblings.all, document, &identity);
            // These may hold a neighbour's secrets.
            for keys in [&["spec", "values"][..], &["data"], &["stringData"]] {
                shared.remove(keys);
            }
            if shared.is_empty() {
                return Ok(false);
            }
            self.draft
                .create(&path, &self.style_of(&[]).print_as_is(&shared, None, false))?;
        }
        self.set_in_new_kustomization(folder, field, |_, _| Node::list([entry]))
    }

    pub fn list(
        &mut self,
        folder: &RepoPath,
        field: &str,
        target: &RepoPath,
        is_folder: bool,
    ) -> Result<()> {
        let names_target = |entry: &Node| folder.join(entry.text()).as_ref() == Some(target);
        let with_entry = |list: &Node, examples: &[&Node]| {
            let theirs: Vec<&Node> = examples
                .iter()
                .flat_map(|example| example["resources"].items())
                .collect();
            let new = (!list.items().iter().any(names_target))
                .then(|| entry_like(&theirs, target, folder, is_folder));
            Node::list(list.items().iter().cloned().chain(new))
        };
        if self.set_in_new_kustomization(folder, field, with_entry)? {
            if is_folder {
                self.copy_into_kustomization(folder, "patches", renames)?;
            }
            return Ok(());
        }
        let Some(file) = kustomization_in(self.job.model.snapshot, folder) else {
            return Ok(());
        };
        let settings = crate::kube::kustomize::settings(file);
        if settings["bases"]
            .items()
            .iter()
            .chain(settings[field].items())
            .any(names_target)
        {
            return Ok(());
        }
        let others: Vec<&Node> = ["resources", "generators"]
            .iter()
            .flat_map(|field| settings[*field].items())
            .collect();
        let entry = entry_like(&others, target, folder, is_folder);
        let by_hand = format!(
            "mend the file and run this again; the line to add under `{field}:` is `- {}`",
            entry.text()
        );
        if file.documents().len() > 1 {
            return Err(Failure::refused(
                format!(
                    "{} cannot be edited safely: it holds several documents",
                    file.path
                ),
                by_hand,
            ));
        }
        let spelling = file
            .document()
            .keys()
            .find(|key| key.eq_ignore_ascii_case(field))
            .unwrap_or(field);
        let address = Address::first_document().key(spelling);
        self.draft.edit(&file.path, &by_hand, |editor| {
            let entries = editor.items(&address);
            if entries.iter().any(names_target) {
                Ok(())
            } else {
                editor.insert(&address, position(entries, &entry), entry)
            }
        })
    }
}
