//! Loads Nix files.

use super::{Eval, Failure, Res, Stop, Thunk};
use crate::{EntryKind, Fault, FileError, FileId, Problem, Source, Span};

impl<'a> Eval<'a> {
    /// The value of the file at `path`, or of a folder's `default.nix`. `span` names the path.
    pub fn import(&self, path: &'a str, span: Span) -> Res<'a> {
        let (source, value) = self.import_lazily(path, span)?;
        self.used_as_values.borrow_mut().insert(source.id);
        self.force(value)
    }

    /// The files that were [`import`](Self::import)ed since the last call. Other code may hold on to parts of them.
    pub fn take_used_as_values(&self) -> impl Iterator<Item = FileId> + use<> {
        self.used_as_values.take().into_iter()
    }

    /// Has the next import of `path` read the file again.
    pub fn forget_import(&self, path: &str) {
        self.imports.borrow_mut().remove(path);
    }

    /// The file that `path` stands for, and its value.
    pub fn import_lazily(&self, path: &'a str, span: Span) -> Res<'a, (&'a Source, Thunk<'a>)> {
        if let Some(&known) = self.imports.borrow().get(path) {
            self.imported.borrow_mut().push(known.0);
            return Ok(known);
        }
        let source = match self.files.read_code(path) {
            Ok(source) => self.keep(source),
            Err(FileError::IsDirectory) if !path.ends_with("/default.nix") => {
                return self.import_lazily(
                    self.alloc_str(&format!("{}/default.nix", path.trim_end_matches('/'))),
                    span,
                );
            }
            Err(error) => return Err(self.file_error(path, &error, span)),
        };
        self.mark(source);
        let value = match &source.lowered().root {
            Ok(root) => self.delay(root, self.root_env()),
            Err(_) if is_encrypted(&source.text) => {
                return Err(self.outside("a file that is encrypted", span));
            }
            Err(problem) => self.stopped(Stop::Failed(Failure { problem, span: problem.span })),
        };
        self.imports.borrow_mut().insert(path, (source, value));
        self.imported.borrow_mut().push(source);
        Ok((source, value))
    }

    /// All the files that were ever imported, in no order.
    pub fn loaded(&self) -> Vec<&'a Source> {
        self.imports.borrow().values().map(|&(source, _)| source).collect()
    }

    /// The files that were imported since the last call.
    pub fn take_imported(&self) -> Vec<&'a Source> {
        self.imported.take()
    }

    /// Whether something is at `path`, which is named at `span`.
    pub fn path_exists(&self, path: &str, span: Span) -> Res<'a, bool> {
        if self.is_in_unseen_store_path(path) {
            return Err(Stop::Unknown(self.unknown(super::Cause::StorePath, span)));
        }
        self.files.exists(path).map_err(|error| self.file_error(path, &error, span))
    }

    /// That a store path is missing here says nothing about the machine that builds the jobs.
    fn is_in_unseen_store_path(&self, path: &str) -> bool {
        let name = path.strip_prefix("/nix/store/").and_then(|rest| rest.split('/').next());
        name.is_some_and(|name| self.files.kind(&format!("/nix/store/{name}")).is_none())
    }

    /// The failure for not being able to read `path`, which is named at `span`.
    pub fn file_error(&self, path: &str, error: &FileError, span: Span) -> Stop<'a> {
        if self.is_in_unseen_store_path(path) {
            return Stop::Unknown(self.unknown(super::Cause::StorePath, span));
        }
        if let FileError::Forbidden(what) = error {
            return self.outside(what, span);
        }
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        let shown = format!("{}/{name}", folder.rsplit('/').next().unwrap_or_default());
        let fault = if *error == FileError::TooLarge { Fault::Limit } else { Fault::UnreadableFile };
        let mut problem = Problem::new(fault, span, format!("`{shown}` {error}"));
        if *error == FileError::NotFound && self.files.kind(folder) == Some(EntryKind::Directory) {
            let siblings = self.files.read_dir(folder).unwrap_or_default();
            // The span may hold more than the file's name, so the suggestion is no replacement for it.
            problem = Problem {
                suggestion: None,
                ..problem.suggest(name, siblings.iter().map(|(name, _)| &**name))
            };
        }
        self.fail(problem)
    }
}

/// Whether git-crypt or sops has locked it. A checkout that has the key has Nix in its place.
fn is_encrypted(text: &str) -> bool {
    text.starts_with("\0GITCRYPT\0")
        || serde_json::from_str::<serde_json::Value>(text).is_ok_and(|json| json["sops"].is_object())
}
