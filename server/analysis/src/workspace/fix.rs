//! Applies fixes, or adds comments that silence findings, round after round.

use std::collections::BTreeMap;

use super::Workspace;
use crate::features::fixing::{self, FixOptions, Fixed, FixedFile, UnsafeFixes, legacy};

/// One fix can bring the next fault to light, but two must not undo each other for ever.
const MOST_ROUNDS: usize = 50;

impl Workspace {
    /// What the files in `paths` would be after their safe fixes, and after those that come to light in turn.
    /// A fix that would change anything else in a job of their projects is left out. The workspace stays as it is.
    pub fn fix(&mut self, paths: &[String]) -> Fixed {
        self.fix_with(paths, &FixOptions { safe: true, ..FixOptions::default() })
    }

    /// Like [`fix`](Self::fix), with the edits that `options` asks for.
    pub fn fix_with(&mut self, paths: &[String], options: &FixOptions<'_>) -> Fixed {
        let (mut fixed, mut buffers, mut unsafe_fixes) =
            (Fixed::default(), BTreeMap::new(), UnsafeFixes::default());
        let mut has_ignored = false;
        for _ in 0..MOST_ROUNDS {
            let mut report = self.check(paths).unwrap_or_default();
            report.filter(options.select, options.ignore);
            let (roots, scope) = self.cover(paths);
            let (findings, others): (Vec<_>, _) =
                report.findings.into_iter().partition(|it| scope.covers(&it.at.source.path));
            let engines = self.engines.iter().filter(|(root, _)| roots.contains(root));
            let mut files = Vec::new();
            let is_filtered = !(options.select.is_empty() && options.ignore.is_empty());
            if options.safe && (!is_filtered || findings.iter().flat_map(|it| &it.fixes).any(legacy::is_move))
            {
                files.extend(engines.clone().flat_map(|(_, engine)| legacy::moved_files(engine, &scope)));
            }
            if options.safe && files.is_empty() {
                files = fixing::round(&findings, engines.map(|(_, engine)| engine).collect());
            }
            if options.r#unsafe && files.is_empty() {
                files = unsafe_fixes.round(&findings);
            }
            if options.add_ignores && files.is_empty() && !std::mem::replace(&mut has_ignored, true) {
                files = fixing::with_ignores(findings.iter().chain(&others), |path| scope.covers(path));
            }
            if files.is_empty() {
                break;
            }
            for FixedFile { before, after, fixes } in files {
                let path = before.path.clone();
                buffers.entry(path.clone()).or_insert_with(|| self.files.buffer(&path));
                self.set_buffer(&path, after.clone(), None);
                let file =
                    fixed.files.entry(path).or_insert(FixedFile { before, after: String::new(), fixes: 0 });
                (file.after, file.fixes) = (after, file.fixes + fixes);
            }
        }
        for (path, buffer) in buffers {
            self.restore_buffer(&path, buffer);
        }
        // Jobs that were cut short all look alike.
        if self.cancel.is_set() { Fixed::default() } else { fixed }
    }
}
