//! What a rule reports through.

use std::sync::Arc;

use nix::{FileId, Files, Source, eval::Eval};

use super::Rule;
use crate::{finding::Draft, job::Origin, project::Flavor, settings::Settings, vfs::Vfs};

pub(crate) struct Cx<'c, 'a> {
    pub(super) ev: &'c Eval<'a>,
    vfs: &'c Vfs,
    pub(super) flavor: Flavor,
    #[expect(dead_code, reason = "no rule has a setting yet")]
    pub(super) settings: &'c Settings,
    pub(super) findings: &'c mut Vec<Draft>,
}

impl<'c, 'a> Cx<'c, 'a> {
    pub(crate) fn new(
        ev: &'c Eval<'a>,
        vfs: &'c Vfs,
        flavor: Flavor,
        settings: &'c Settings,
        findings: &'c mut Vec<Draft>,
    ) -> Self {
        Cx { ev, vfs, flavor, settings, findings }
    }

    /// Reports a bad value where it is written. If it came through names and helpers, those are related places.
    pub(super) fn report(
        &mut self,
        rule: &'static Rule,
        origin: Origin,
        message: impl Into<String>,
    ) -> &mut Draft {
        let mut draft = rule.at(origin.value, message);
        if let Some(route) = self.ev.route(origin.key, origin.value) {
            for &hop in route.iter().skip(1).rev() {
                draft.related(hop, "passed on here");
            }
            draft.related(origin.key, "it ends up in this option");
        }
        self.push(draft)
    }

    /// Reports on a name: an option that should not be there, or the block that lacks something.
    pub(super) fn report_key(
        &mut self,
        rule: &'static Rule,
        origin: Origin,
        message: impl Into<String>,
    ) -> &mut Draft {
        self.push(rule.at(origin.key, message))
    }

    pub(super) fn push(&mut self, draft: Draft) -> &mut Draft {
        self.findings.push(draft);
        let last = self.findings.len() - 1;
        &mut self.findings[last]
    }

    /// The text that the spans of `file` refer to.
    pub(super) fn source(&self, file: FileId) -> Option<Arc<Source>> {
        self.vfs.read_code(&self.vfs.path(file)?).ok()
    }
}
