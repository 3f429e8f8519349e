//! Warns of the files that a flake's jobs use and Git does not track.

use std::{collections::BTreeMap, sync::Arc};

use nix::{
    FileId, Source, Span,
    syntax::ir::{Expr, ExprKind},
};
use rustc_hash::FxHashSet;

use crate::{
    base::{
        RawFinding,
        files::{
            GitStatus, Vfs,
            path::{ancestors, file_name, join},
        },
    },
    rules::UNTRACKED_FILE,
};

/// `used` are the Nix files of the flake's configurations, and `callers` those among them that make one.
pub(crate) fn untracked_findings(
    vfs: &Vfs,
    used: &FxHashSet<FileId>,
    callers: &FxHashSet<FileId>,
) -> Vec<RawFinding> {
    let untracked = vfs.untracked();
    if untracked.is_empty() {
        return Vec::new();
    }
    let sources: Vec<_> = used.iter().filter_map(|&file| vfs.code(file)).collect();
    let mut unnamed: BTreeMap<_, _> = sources
        .iter()
        .filter_map(|source| Some((source.path.clone(), *untracked.get(&source.path)?)))
        .collect();
    let loaded = unnamed.clone();
    let mut findings = Vec::new();
    for source in &sources {
        for (written, span) in paths_in(source) {
            let default = join(written, "default.nix");
            let exact = [&*default, written].into_iter().find_map(|path| untracked.get_key_value(path));
            // A folder stands for the files in it whose names are computed.
            let inside = untracked.range(Arc::from(format!("{written}/"))..);
            let inside = inside.take_while(|(path, _)| ancestors(path).any(|folder| folder == written));
            let inside = inside
                .filter(|(path, _)| exact.is_none() && !path.ends_with(".nix") && written != source.folder());
            for (path, &status) in exact.into_iter().chain(inside) {
                // A caller also names the files of all else that it builds.
                if !callers.contains(&source.id) || loaded.contains_key(path) || status == GitStatus::Ignored
                {
                    unnamed.remove(path);
                    findings.push(finding(span, path, status));
                }
            }
        }
    }
    findings.extend(unnamed.iter().map(|(path, &status)| finding(vfs.start_of(path), path, status)));
    findings
}

fn finding(at: Span, path: &str, status: GitStatus) -> RawFinding {
    let name = file_name(path);
    let message = match status {
        GitStatus::Ignored => format!(
            "Git ignores `{name}`, so the flake cannot see it and it is not read; `git add -f` it, unless it is a secret"
        ),
        _ => format!("Git does not track `{name}`, so the flake cannot see it; `git add` it"),
    };
    UNTRACKED_FILE.at(at, message)
}

/// The paths that are written out in `source`.
pub(crate) fn paths_in(source: &Source) -> Vec<(&str, Span)> {
    fn collect<'e>(expr: &'e Expr, paths: &mut Vec<(&'e str, Span)>) {
        match &expr.kind {
            ExprKind::Path(path) => paths.push((path, expr.span)),
            _ => expr.for_each_child(|child| collect(child, paths)),
        }
    }
    let mut paths = Vec::new();
    source.lowered().root.iter().for_each(|root| collect(root, &mut paths));
    paths
}
