//! Findings, as rules make them and as callers get them.

use std::{borrow::Cow, fmt, ops::Range, sync::Arc};

use nix::{Source, Span};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Advice on a job that works.
    Info,
    /// Accepted, and very likely not what the author meant.
    Warning,
    /// Nix or Nomad rejects it, or it provably fails at run time.
    Error,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Severity::Info => "info",
            Severity::Warning => "warning",
            Severity::Error => "error",
        })
    }
}

/// A byte range in one version of a file. The range is in bounds and on character boundaries.
#[derive(Debug, Clone)]
pub struct Location {
    pub source: Arc<Source>,
    pub range: Range<usize>,
}

impl PartialEq for Location {
    fn eq(&self, other: &Location) -> bool {
        self.source.path == other.source.path && self.range == other.range
    }
}

impl Location {
    /// The line that it starts on, from 1.
    pub fn line(&self) -> usize {
        self.source.line_of(self.range.start)
    }

    pub fn text(&self) -> &str {
        &self.source.text[self.range.clone()]
    }

    /// Whether it is in an imported job, where edits that are written in Nix do not belong.
    pub(crate) fn is_in_hcl(&self) -> bool {
        ![".nix", ".toml"].iter().any(|extension| self.source.path.ends_with(extension))
    }
}

/// `At` is a [`Span`] inside this crate, and a [`Location`] outside.
#[derive(Debug, Clone, PartialEq)]
pub struct Finding<At = Location> {
    pub code: Cow<'static, str>,
    pub severity: Severity,
    pub at: At,
    /// Plain text. Backquotes set off code, and may hold anything that a user wrote.
    pub message: String,
    pub related: Vec<(At, String)>,
    /// The best one first.
    pub fixes: Vec<Fix<At>>,
    /// The page of Nomad's documentation that explains what is at fault.
    pub link: Option<String>,
    /// Whether nothing may silence it: a hard-mandatory policy, or a mistake that keeps a policy from being applied.
    pub is_mandatory: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Fix<At = Location> {
    pub title: String,
    /// They do not overlap.
    pub edits: Vec<Edit<At>>,
    /// Whether the repair is certain, and cannot change what a working job means.
    pub safe: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Edit<At = Location> {
    pub at: At,
    pub text: String,
}

/// A finding whose places are not yet resolved.
pub(crate) type RawFinding = Finding<Span>;

impl RawFinding {
    pub(crate) fn severity(&mut self, severity: Severity) -> &mut RawFinding {
        self.severity = severity;
        self
    }

    /// Adds another place that takes part, unless no user wrote it.
    pub(crate) fn related(&mut self, span: Span, message: impl Into<String>) -> &mut RawFinding {
        if span.is_written() && self.at != span && self.related.iter().all(|(other, _)| *other != span) {
            self.related.push((span, message.into()));
        }
        self
    }

    /// Every place that it names.
    pub(crate) fn spans_mut(&mut self) -> impl Iterator<Item = &mut Span> {
        let edits = self.fixes.iter_mut().flat_map(|fix| &mut fix.edits).map(|edit| &mut edit.at);
        [&mut self.at].into_iter().chain(self.related.iter_mut().map(|(at, _)| at)).chain(edits)
    }

    /// Resolves the places. The finding goes if its own is gone, and a fix if any of its places is.
    pub(crate) fn resolve(self, locate: impl Fn(Span) -> Option<Location>) -> Option<Finding> {
        let Finding { code, severity, at, message, related, fixes, link, is_mandatory } = self;
        let related = related
            .into_iter()
            .filter_map(|(at, message)| Some((first_line(locate(at)?), message)))
            .collect();
        let fixes = fixes.into_iter().filter_map(|Fix { title, edits, safe }| {
            let editable = |at| locate(at).filter(|at| !at.is_in_hcl());
            let edits = edits.into_iter().map(|Edit { at, text }| Some(Edit { at: editable(at)?, text }));
            Some(Fix { title, edits: edits.collect::<Option<_>>()?, safe })
        });
        Some(Finding {
            code,
            severity,
            at: first_line(locate(at)?),
            message,
            related,
            fixes: fixes.collect(),
            link,
            is_mandatory,
        })
    }
}

/// Underlining a whole block would bury the findings inside it.
fn first_line(mut location: Location) -> Location {
    let line = location.text().split(['\n', '\r']).next().unwrap_or_default();
    location.range.end = location.range.start + line.len();
    location
}
