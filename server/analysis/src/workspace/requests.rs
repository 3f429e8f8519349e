//! An editor's requests. One that is [cancelled](Workspace::set_cancel) gives an empty answer, never a part of one.

use std::ops::Range;

use super::Workspace;
use crate::{
    base::{Edit, Fix, Location, files::path::parent},
    engine::Engine,
    features::{
        ide::{self, Completions, Hover, InlayHint, JobAt, Refusal, RenderedJob, Symbol, SymbolMatch},
        show::ShownTask,
    },
};

const CANCELLED: &str = "The request was cancelled.";

impl Workspace {
    pub fn complete(&mut self, path: &str, offset: usize) -> Option<Completions> {
        self.answer(path, |engine| ide::complete(engine, path, offset))
    }

    /// Like [`complete`](Self::complete), for only the names that Nomad reads inside a string.
    pub fn complete_in_string(&mut self, path: &str, offset: usize) -> Option<Completions> {
        self.answer(path, |engine| ide::complete_in_string(engine, path, offset))
    }

    pub fn hover(&mut self, path: &str, offset: usize) -> Option<Hover> {
        self.answer(path, |engine| ide::hover(engine, path, offset))
    }

    pub fn definition(&mut self, path: &str, offset: usize) -> Vec<Location> {
        self.answer(path, |engine| ide::definition(engine, path, offset))
    }

    pub fn inlay_hints(&mut self, path: &str) -> Vec<InlayHint> {
        self.answer(path, |engine| ide::inlay_hints(engine, path))
    }

    pub fn document_symbols(&mut self, path: &str) -> Vec<Symbol> {
        self.answer(path, |engine| ide::document_symbols(engine, path))
    }

    /// The jobs, groups and tasks of the projects at `paths` whose names match `query`, the shortest name first.
    pub fn search_symbols(&mut self, paths: &[String], query: &str) -> Vec<SymbolMatch> {
        let mut found = Vec::new();
        for root in self.cover(paths).0 {
            let engine = self.engine(root);
            if engine.refresh().is_ok() {
                found.extend(ide::project_symbols(engine, query));
            }
        }
        found.sort_by_cached_key(|symbol| (symbol.path.last().map(String::len), symbol.path.clone()));
        if self.cancel.is_set() { Vec::new() } else { found }
    }

    /// The job whose text holds `offset`.
    pub fn job_at(&mut self, path: &str, offset: usize) -> Option<JobAt> {
        self.answer(path, |engine| ide::job_at(engine, path, offset))
    }

    /// The JSON of the job at `offset`, or of the file's only job. The error is a sentence for the user.
    pub fn render_job(
        &mut self,
        path: &str,
        offset: Option<usize>,
        configuration: Option<&str>,
    ) -> Result<RenderedJob, String> {
        let answer = self
            .answer_after_check(path, |engine| Some(ide::render_job(engine, path, offset, configuration)));
        answer.unwrap_or_else(|| Err(CANCELLED.to_owned()))
    }

    /// The name of the task whose text holds `offset`.
    pub fn task_at(&mut self, path: &str, offset: usize) -> Option<String> {
        self.answer(path, |engine| ide::task_at(engine, path, offset))
    }

    /// What the task at `offset` will see. The error is a sentence for the user.
    pub fn show_task(&mut self, path: &str, offset: usize) -> Result<Vec<ShownTask>, String> {
        let answer = self.answer_after_check(path, |engine| Some(ide::show_task(engine, path, offset)));
        answer.unwrap_or_else(|| Err(CANCELLED.to_owned()))
    }

    /// Where the port, volume, task, service or variable at `offset` occurs. `None` on anything else.
    pub fn references(&mut self, path: &str, offset: usize, with_definitions: bool) -> Option<Vec<Location>> {
        self.answer_after_check(path, |engine| ide::references(engine, path, offset, with_definitions))
    }

    /// The text that stands for the port, volume, task or service at `offset`, and its name.
    pub fn prepare_rename(
        &mut self,
        path: &str,
        offset: usize,
    ) -> Option<Result<(Range<usize>, String), Refusal>> {
        self.answer_after_check(path, |engine| ide::prepare_rename(engine, path, offset))
    }

    pub fn rename(&mut self, path: &str, offset: usize, new: &str) -> Option<Result<Vec<Edit>, Refusal>> {
        self.answer_after_check(path, |engine| ide::rename(engine, path, offset, new))
    }

    /// The edits that turn the HCL block at `offset` into Nix.
    pub fn convert_pasted(&mut self, path: &str, offset: usize) -> Option<Fix> {
        self.answer(path, |engine| ide::convert_pasted(engine, path, offset))
    }

    /// For a request about the file at `path` that need not wait for its project to be checked again.
    fn answer<T: Default>(&mut self, path: &str, request: impl FnOnce(&mut Engine) -> T) -> T {
        let engine = self.engine_of_folder(parent(path));
        let answer = engine.open(path).ok().map(|()| request(engine));
        answer.filter(|_| !self.cancel.is_set()).unwrap_or_default()
    }

    fn answer_after_check<T>(&mut self, path: &str, request: impl FnOnce(&Engine) -> Option<T>) -> Option<T> {
        self.answer(path, |engine| engine.refresh().ok().and_then(|()| request(engine)))
    }
}
