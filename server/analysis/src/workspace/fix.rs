//! Applies the safe fixes, round after round.

use std::collections::BTreeMap;

use super::Workspace;
use crate::features::fixing::{self, Fixed, FixedFile};

/// One fix can bring the next fault to light, but two must not undo each other for ever.
const MOST_ROUNDS: usize = 50;

impl Workspace {
    /// What the files in `paths` would be after their safe fixes, and after those that come to light in turn.
    /// A fix that would change anything else in a job of their projects is left out. The workspace stays as it is.
    pub fn fix(&mut self, paths: &[String]) -> Fixed {
        self.fix_selected(paths, &[], &[])
    }

    /// [`fix`](Self::fix), for the findings that [`Report::filter`] keeps.
    pub fn fix_selected(&mut self, paths: &[String], select: &[String], ignore: &[String]) -> Fixed {
        let (mut fixed, mut buffers) = (Fixed::default(), BTreeMap::new());
        for _ in 0..MOST_ROUNDS {
            let mut report = self.check(paths).unwrap_or_default();
            report.filter(select, ignore);
            let mut findings = report.findings;
            let (roots, scope) = self.cover(paths);
            findings.retain(|finding| scope.covers(&finding.at.source.path));
            let engines = self.engines.iter().filter(|(root, _)| roots.contains(root));
            let files = fixing::round(&findings, engines.map(|(_, engine)| engine).collect());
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
