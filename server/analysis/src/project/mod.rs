//! A project: the files under one root, and the configurations that they make.

mod absent;
pub(crate) mod agents;
mod api;
mod calls;
mod classify;
mod configurations;
mod discovery;
mod flake;
mod fork;
mod hcl;
mod legacy;
mod models;
mod pins;
mod roots;
mod scan;
mod search;
mod settings;
mod unlisted;
mod untracked;
mod wiring;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use nix::{FileError, FileId, Files, Source, Span};
use rustc_hash::FxHashSet;
use schema::Dialect;

pub(crate) use self::{
    classify::{Evidence, FileSummary, Tool, job_bindings},
    configurations::{ConfigurationSpec, Configurations},
    legacy::OutdatedCall,
    roots::{Root, Roots},
    scan::Scanned,
    unlisted::{Loader, Scan, UnlistedFile},
    untracked::{paths_in, untracked_findings},
};
use crate::{
    base::{
        Finding, RawFinding,
        files::{
            Boundary, DiskChange, FileCache, Named, Vfs,
            path::{is_hcl, is_within, join},
        },
        parallel,
        settings::Settings,
    },
    job::client::Agents,
    rules,
};

pub(crate) struct Project {
    pub(crate) root: Root,
    pub(crate) settings: Settings,
    /// What the last full run has read of them.
    pub(crate) agents: Agents,
    pub(crate) vfs: Arc<Vfs>,
    files: BTreeMap<String, File>,
    /// The files of the repository that may be jobs in HCL, sorted.
    pub(crate) hcl_files: Vec<String>,
    /// The files whose summary may be outdated, until the next [`summarize_changes`](Self::summarize_changes).
    unsummarized: BTreeSet<String>,
    declares_options: bool,
    /// The files that add to nix-nomad's types.
    type_extensions: Vec<String>,
    /// The files that changed since [`track_changes`](Self::track_changes). `None` when anything may have.
    changed: Option<BTreeSet<String>>,
}

struct File {
    summary: FileSummary,
    membership: Membership,
}

/// Why a file counts among a project's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Membership {
    /// A walk passes it over, but policies hold for it.
    PassedOver,
    /// It was asked for, by its name or through a link.
    Asked,
    Walked,
}

impl Project {
    /// `chosen` is a settings file that takes the place of the project's own.
    pub(crate) fn new(cache: &Arc<FileCache>, root: &Root, named: &Named, chosen: Option<&str>) -> Project {
        let mut boundary = Boundary::new(cache, root.path(), named);
        let settings = settings::find(cache, &mut boundary, root.path(), chosen);
        Project {
            root: root.clone(),
            settings,
            agents: Agents::default(),
            vfs: Arc::new(Vfs::new(cache.clone(), boundary, root.path(), named)),
            files: BTreeMap::new(),
            hcl_files: Vec::new(),
            unsummarized: BTreeSet::new(),
            declares_options: false,
            type_extensions: Vec::new(),
            changed: None,
        }
    }

    /// What is wrong in its settings.
    pub(crate) fn settings_findings(&self) -> impl Iterator<Item = RawFinding> {
        settings::findings(&self.settings)
    }

    pub(crate) fn lists(&self, path: &str) -> bool {
        self.files.contains_key(path)
    }

    pub(crate) fn is_passed_over(&self, path: &str) -> bool {
        self.files.get(path).is_some_and(|file| file.membership == Membership::PassedOver)
    }

    /// Takes the sorted result of a new walk, and the HCL files `beside` the project's folder.
    pub(crate) fn set_walked_files(&mut self, walked: Vec<String>, beside: Vec<String>) {
        let (mut hcl_files, walked): (Vec<_>, Vec<_>) = walked.into_iter().partition(|path| is_hcl(path));
        hcl_files.extend(beside);
        self.changed.take_if(|_| hcl_files != self.hcl_files);
        self.hcl_files = hcl_files;
        let count = self.files.len();
        self.files.retain(|path, file| match file.membership {
            Membership::Walked => walked.binary_search(path).is_ok(),
            _ => self.vfs.peek_code(path).is_ok(),
        });
        if self.files.len() < count {
            self.changed = None;
            self.find_declarations();
        }
        let is_new =
            |path: &String| self.files.get(path).is_none_or(|it| it.membership != Membership::Walked);
        let mut new: BTreeSet<_> = walked.into_iter().filter(is_new).collect();
        self.changed.take_if(|_| !new.is_empty());
        let file = || File { summary: FileSummary::default(), membership: Membership::Walked };
        self.files.append(&mut new.iter().map(|path| (path.clone(), file())).collect());
        self.unsummarized.append(&mut new);
    }

    /// Counts the file at `path` among the project's, if it lies there.
    pub(crate) fn adopt(&mut self, path: &str, membership: Membership) {
        let is_news = self.files.get(path).is_none_or(|file| file.membership < membership);
        if is_news
            && is_within(path, self.root.path())
            && self.vfs.resolve(path).is_ok()
            && self.vfs.kind(path).is_some()
        {
            self.add(path.to_owned(), membership);
        }
    }

    fn add(&mut self, path: String, membership: Membership) {
        if self.files.get(&path).is_none_or(|file| file.membership != membership) {
            self.files.insert(path.clone(), File { summary: FileSummary::default(), membership });
            self.unsummarized.insert(path);
            self.changed = None;
        }
    }

    /// Says whether the change may bear on the project's findings.
    pub(crate) fn note_change(&mut self, change: &DiskChange) -> bool {
        let is_used = self.vfs.is_affected_by(change);
        match change {
            DiskChange::Contents(path) if self.lists(path) => {
                self.unsummarized.insert(path.to_string());
                self.changed
                    .iter_mut()
                    .filter(|_| is_used)
                    .for_each(|changed| _ = changed.insert(path.to_string()));
                return true;
            }
            DiskChange::Presence(path) => {
                self.unsummarized.extend(self.lists(path).then(|| path.to_string()))
            }
            DiskChange::Link => self.unsummarized.extend(self.files.keys().cloned()),
            DiskChange::Contents(_) => {}
        }
        self.changed.take_if(|_| is_used);
        is_used
    }

    pub(crate) fn summarize_changes(&mut self) {
        let paths = std::mem::take(&mut self.unsummarized);
        let mut pending: Vec<_> = paths.into_iter().map(|path| (path, FileSummary::default())).collect();
        parallel::for_each(&mut pending, |(path, summary)| *summary = summary_of(&self.vfs, path));
        let mut is_summary_outdated = false;
        for (path, summary) in pending {
            let Some(file) = self.files.get_mut(&path).filter(|file| file.summary != summary) else {
                continue;
            };
            is_summary_outdated |= file.summary.words.mk_option || summary.words.mk_option;
            file.summary = summary;
            self.changed.iter_mut().for_each(|changed| _ = changed.insert(path.clone()));
        }
        if is_summary_outdated {
            self.find_declarations();
        }
    }

    fn find_declarations(&mut self) {
        let declaring: Vec<_> = self.summaries().filter(|(_, summary)| summary.words.mk_option).collect();
        let extensions = declaring.iter().filter(|(_, summary)| summary.words.extends_types());
        (self.declares_options, self.type_extensions) =
            (!declaring.is_empty(), extensions.map(|(path, _)| path.to_string()).collect());
    }

    pub(crate) fn summaries(&self) -> impl Iterator<Item = (&str, &FileSummary)> {
        self.files.iter().map(|(path, file)| (&**path, &file.summary))
    }

    pub(crate) fn summary(&self, path: &str) -> Option<&FileSummary> {
        Some(&self.files.get(path)?.summary)
    }

    pub(crate) fn has_jobs(&self, file: FileId) -> bool {
        self.vfs.path(file).and_then(|path| self.summary(&path)?.dialect).is_some()
    }

    /// The module at `path`, and then those that its `imports` lead to by their text.
    pub(crate) fn imported_by(&self, path: &str) -> Vec<&str> {
        let listed = |path: &str| {
            self.files
                .get_key_value(path)
                .or_else(|| self.files.get_key_value(&join(path, "default.nix")))
                .map(|(path, _)| &**path)
        };
        let mut found = Vec::from_iter(listed(path));
        let mut seen: FxHashSet<&str> = found.iter().copied().collect();
        let mut next = 0;
        while let Some(&file) = found.get(next) {
            let imports = self.summary(file).into_iter().flat_map(|summary| &summary.imports);
            found.extend(imports.filter_map(|import| listed(import)).filter(|import| seen.insert(import)));
            next += 1;
        }
        found
    }

    /// The dialect of the jobs that the module at `path` defines or imports.
    pub(crate) fn dialect_through_imports(&self, path: &str) -> Option<Dialect> {
        self.imported_by(path).into_iter().find_map(|file| self.summary(file)?.dialect)
    }

    /// The files that seem to call nix-nomad but do not parse.
    pub(crate) fn broken_callers(&self) -> Vec<Arc<Source>> {
        let uses_nix_nomad = self.summaries().any(|(_, summary)| summary.words.nix_nomad);
        let callers = self.summaries().filter(|(path, FileSummary { words, .. })| {
            words.nix_nomad && (words.may_call_entry_point() || path.ends_with("/flake.nix"))
                || uses_nix_nomad && words.lib_entry_point
        });
        let sources = callers.filter_map(|(path, _)| self.vfs.read_code(path).ok());
        sources.filter(|source| source.lowered().root.is_err()).collect()
    }

    /// The modules that the settings name as roots. Those of a settings file further up are another project's.
    fn named_roots(&self) -> &[(String, Span)] {
        if self.settings.lies_in(self.root.path()) { &self.settings.roots } else { &[] }
    }

    /// The files that have changed, unless anything may have. From here on, anything may have.
    pub(crate) fn take_changes(&mut self) -> Option<BTreeSet<String>> {
        self.summarize_changes();
        self.changed.take()
    }

    /// Takes the project as it is now for unchanged.
    pub(crate) fn track_changes(&mut self) {
        self.changed = Some(BTreeSet::new());
    }

    pub(crate) fn is_unchanged(&self) -> bool {
        self.changed.as_ref().is_some_and(BTreeSet::is_empty) && self.unsummarized.is_empty()
    }

    /// Why the file at `path` does not parse, if it has jobs of any tool. For a file that is asked for by name, that
    /// is evidence enough.
    pub(crate) fn syntax_error(&self, path: &str) -> Option<Finding> {
        self.summary(path).filter(|summary| summary.has_root_option && summary.dialect.is_none())?;
        let source = self.vfs.peek_code(path).ok().filter(|_| !self.settings.excludes(path))?;
        let problem = source.lowered().root.as_ref().err()?;
        let finding = self.settings.adjust(rules::from_problem(problem, &|_| Some(source.clone())))?;
        finding.resolve(|span| self.vfs.locate(span))
    }
}

fn summary_of(vfs: &Vfs, path: &str) -> FileSummary {
    let summary = match vfs.peek_code(path) {
        Ok(source) if *source.path == *path => FileSummary::of(&source),
        // What a link leads to is summarized under its own path.
        Ok(_) | Err(FileError::IsDirectory) => FileSummary::default(),
        Err(error) => FileSummary::unreadable(error),
    };
    if !summary.is_of_interest() {
        vfs.release(path);
    }
    summary
}
