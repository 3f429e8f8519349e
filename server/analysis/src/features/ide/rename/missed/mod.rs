//! Looks for the uses of a name that a rename would leave behind.
//!
//! It works on the project as the edits leave it, so whatever still spells the old name there was missed. The
//! evaluated jobs show names that are put together. Their code shows what evaluation passes over: a false condition,
//! a losing priority, a script that a package holds.

mod code;
mod folders;
mod folding;
mod jobs;
mod lookups;
mod others;
mod reach;
mod texts;
mod unseen;

use std::sync::Arc;

use nix::{Source, Span};

use self::{jobs::Jobs, texts::Patterns};
use crate::{
    base::files::Vfs,
    engine::{Engine, Involved},
    features::ide::names::{
        fields::Kind,
        index::{Identity, Index},
    },
};

/// A place that keeps a rename from being complete.
pub(super) struct MissedUse {
    pub(super) span: Span,
    pub(super) reason: Reason,
}

pub(super) enum Reason {
    /// The old name is written there.
    Spelt,
    /// A name is put together there when the task runs.
    Built,
    /// A shell would read the new name only up to its dash.
    Dash,
    /// The path of a Nomad variable ends in the task's name.
    VariablePath,
    /// A service is called after the task.
    ServiceName,
    /// An unknown value, as a phrase.
    Unseen(String),
    SyntaxError,
}

/// The jobs with a rename's edits.
pub(super) struct Renamed<'r> {
    pub(super) index: Index<'r>,
    engine: &'r Engine,
    vfs: &'r Vfs,
    target: Target<'r>,
    jobs: Jobs,
}

/// What is renamed.
pub(super) struct Target<'r> {
    pub(super) kind: Kind,
    pub(super) old: &'r str,
    pub(super) new: &'r str,
    /// One for each group in which the name changes.
    pub(super) symbols: Vec<&'r Identity>,
}

impl<'r> Renamed<'r> {
    pub(super) fn evaluate(
        engine: &'r Engine,
        involved: &Involved,
        edited: Vec<Arc<Source>>,
        target: Target<'r>,
    ) -> Renamed<'r> {
        let (mut index, mut jobs) = (Index::new(engine.vfs(), edited.clone()), Jobs::default());
        engine.visit(involved, &edited, |visit| {
            jobs.add(visit, index.jobs.len(), &target, &index);
            index.add(visit);
        });
        Renamed { index, engine, vfs: engine.vfs(), target, jobs }
    }

    /// Places that can be changed come before unknown values, which often cannot.
    pub(super) fn missed_use(&mut self, involved: &Involved) -> Option<MissedUse> {
        let patterns = Patterns::new(&self.target, &self.index, &self.jobs.names);
        if let Some(found) = self.jobs.missed_use(&patterns, &self.target) {
            return Some(found);
        }
        let reached = reach::from(self, involved);
        let in_files = || reached.files.iter().find_map(|file| code::in_file(self, &patterns, file));
        let found = code::in_nix(self, &patterns, &reached.nodes).or_else(in_files);
        found
            .or_else(|| lookups::left_behind(self))
            .or(reached.unreadable)
            .or_else(|| self.jobs.unseen.take())
    }
}

impl Target<'_> {
    fn has_group(&self, job: usize, group: &str) -> bool {
        self.symbols.iter().any(|id| id.job == job && id.group == group)
    }

    /// The options whose values or keys are names of this kind.
    fn options(&self) -> &'static [&'static str] {
        match self.kind {
            Kind::Port => {
                &["port", "ports", "reservedPorts", "listenerPort", "excludeInboundPorts", "port_map"]
            }
            Kind::Service => &["destinationName"],
            Kind::Volume => &["volume"],
            Kind::Task => &["task"],
            Kind::Variable => &[],
        }
    }
}
