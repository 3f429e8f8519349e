//! Puts together a heap, the files and an evaluator.

use std::{cell::RefCell, sync::Arc};

use nix::{
    EntryKind, FileError, Files, Source,
    eval::{Eval, Heap},
};

use super::{Checker, ConfigurationResult, Focus};
use crate::{
    base::{Cancel, RawFinding, files::Vfs},
    job::client::Agents,
    project::{ConfigurationSpec, Configurations, Project, agents, job_bindings},
};

/// A project's configurations, in a heap of their own.
pub(crate) struct Evaluation<'e, 'a> {
    pub(crate) ev: &'e Eval<'a>,
    pub(crate) configurations: Configurations<'e, 'a>,
    pub(crate) checker: Checker<'e, 'a>,
}

pub(super) fn with<T>(
    project: &Project,
    cancel: &Cancel,
    edited: Vec<Arc<Source>>,
    focus: Focus,
    work: impl for<'a> FnOnce(&mut Evaluation<'_, 'a>) -> T,
) -> T {
    let store = Store::new(project);
    let ev = store.focused_evaluator(cancel, edited, focus);
    work(&mut Evaluation::new(&ev, project))
}

/// Like [`with`], for a check of the files as they are.
pub(super) fn plain<T>(
    project: &Project,
    cancel: &Cancel,
    work: impl for<'a> FnOnce(&mut Evaluation<'_, 'a>) -> T,
) -> T {
    with(project, cancel, Vec::new(), Focus::File, work)
}

/// Reads the project's agents, in a heap of their own.
pub(super) fn agents(project: &Project, cancel: &Cancel) -> (Agents, Vec<RawFinding>) {
    if project.settings.agents.is_empty() {
        return Default::default();
    }
    agents::read(&Store::new(project).evaluator(cancel), project)
}

impl<'e, 'a> Evaluation<'e, 'a> {
    fn new(ev: &'e Eval<'a>, project: &'e Project) -> Evaluation<'e, 'a> {
        Evaluation {
            ev,
            configurations: Configurations::new(ev, project),
            checker: Checker::new(ev, project),
        }
    }

    pub(crate) fn spec_of(&self, result: &ConfigurationResult) -> Option<ConfigurationSpec<'a>> {
        result.spec_among(&self.configurations)
    }
}

/// A file that only defines jobs is checked again by those.
pub(super) fn is_helper(source: &Source) -> bool {
    job_bindings(source).is_none()
}

/// All that an evaluator borrows.
pub(super) struct Store {
    pub(super) heap: Heap,
    pub(super) files: EditedFiles,
}

impl Store {
    pub(super) fn new(project: &Project) -> Store {
        let files = EditedFiles { vfs: project.vfs.clone(), edited: RefCell::default() };
        Store { heap: Heap::default(), files }
    }

    pub(super) fn evaluator(&self, cancel: &Cancel) -> Eval<'_> {
        let mut ev = Eval::new(&self.heap, &self.files);
        ev.cancel = cancel.clone();
        ev.mark_helpers(is_helper);
        ev
    }

    fn focused_evaluator(&self, cancel: &Cancel, edited: Vec<Arc<Source>>, focus: Focus) -> Eval<'_> {
        self.files.edited.replace(edited);
        let mut ev = self.evaluator(cancel);
        match focus {
            Focus::File => {}
            Focus::Watch(place) => (ev.probe, ev.only_watches) = (Some(place), true),
            Focus::Reach(place) => ev.probe = Some(place),
            Focus::Sources => ev.keep_thunk_sources(),
        }
        ev
    }
}

/// The project's files, with repaired or edited copies in place of some.
pub(super) struct EditedFiles {
    vfs: Arc<Vfs>,
    pub(super) edited: RefCell<Vec<Arc<Source>>>,
}

impl EditedFiles {
    fn in_place_of(&self, real: Arc<Source>) -> Arc<Source> {
        self.edited.borrow().iter().find(|source| source.id == real.id).cloned().unwrap_or(real)
    }
}

impl Files for EditedFiles {
    fn read(&self, path: &str) -> Result<Arc<Source>, FileError> {
        self.vfs.read(path).map(|real| self.in_place_of(real))
    }

    fn read_code(&self, path: &str) -> Result<Arc<Source>, FileError> {
        self.vfs.read_code(path).map(|real| self.in_place_of(real))
    }

    fn read_dir(&self, path: &str) -> Result<Vec<(String, EntryKind)>, FileError> {
        self.vfs.read_dir(path)
    }

    fn kind(&self, path: &str) -> Option<EntryKind> {
        self.vfs.kind(path)
    }

    fn is_utf8(&self, path: &str) -> bool {
        self.vfs.is_utf8(path)
    }

    fn is_executable(&self, path: &str) -> bool {
        self.vfs.is_executable(path)
    }

    fn exists(&self, path: &str) -> Result<bool, FileError> {
        self.vfs.exists(path)
    }
}
