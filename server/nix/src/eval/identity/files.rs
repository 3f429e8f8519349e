//! The identity of a path: its name, its content and whether it is executable, as in the store, wherever the checkout lies.

use super::{Identifier, Identity, Subject};
use crate::{
    EntryKind, FileError, Source,
    syntax::ir::{Expr, ExprKind},
};

impl<'a> Identifier<'_, 'a> {
    pub(super) fn path(&mut self, path: &'a str) -> Option<Identity> {
        let name = Identity::name(path.rsplit('/').next()?);
        let content = |this: &mut Self| match this.ev.files.read(path) {
            Ok(source) => this.file(this.ev.keep(source)),
            Err(FileError::IsDirectory) => this.folder(path),
            Err(_) => None,
        };
        let kind = if self.ev.files.is_executable(path) { "program" } else { "file" };
        Identity::combine(kind, [name, self.nested(|this| this.once(Subject::File(path), content))])
    }

    fn folder(&mut self, path: &str) -> Option<Identity> {
        let entries = self.ev.files.read_dir(path).ok()?;
        let entries = entries.iter().map(|(name, kind)| match kind {
            EntryKind::Regular | EntryKind::Directory => {
                self.path(self.ev.alloc_str(&format!("{path}/{name}")))
            }
            EntryKind::Symlink | EntryKind::Other => None,
        });
        Identity::combine("folder", entries)
    }

    /// Unseen code may import a Nix file, as `callPackage` does, and so reach the files that it names.
    fn file(&mut self, source: &'a Source) -> Option<Identity> {
        if source.not_utf8(0..source.text.len()).next().is_some() {
            return None;
        }
        let text = Some(Identity::of("text", &source.text));
        if !source.path.ends_with(".nix") {
            return text;
        }
        let lowered = source.lowered();
        lowered.root.as_ref().ok().filter(|root| is_self_contained(root))?;
        Identity::combine("code", [text].into_iter().chain(lowered.paths.iter().map(|path| self.path(path))))
    }
}

/// Whether `expr` reaches nothing but its arguments and the paths that it spells out.
fn is_self_contained(expr: &Expr) -> bool {
    let mut is_contained = !matches!(expr.kind, ExprKind::Impure(_) | ExprKind::InterpolatedPath(_))
        && !expr.last_name().is_some_and(crate::eval::builtins::is_impure);
    expr.for_each_child(|child| is_contained = is_contained && is_self_contained(child));
    is_contained
}
