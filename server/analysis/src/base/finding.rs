//! Findings, as rules make them and as callers get them.

use std::{borrow::Cow, fmt, mem::replace, ops::Range, sync::Arc};

use nix::{FileId, Source, Span};
use serde::{Deserialize, Serialize};

/// How many of the jobs that share a finding it names.
const MOST_JOBS_NAMED: usize = 50;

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
    /// Whether the text around it may hold a secret, and so must not be printed.
    pub is_private: bool,
}

impl PartialEq for Location {
    fn eq(&self, other: &Location) -> bool {
        self.source.path == other.source.path && self.range == other.range
    }
}

impl Location {
    pub fn new(source: Arc<Source>, range: Range<usize>) -> Location {
        Location { source, range, is_private: false }
    }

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

/// A finding as it is shown.
#[derive(Debug, Clone, PartialEq)]
pub struct Finding {
    pub code: Cow<'static, str>,
    pub severity: Severity,
    pub at: Location,
    /// Plain text. Backquotes set off code, and may hold anything that a user wrote.
    pub message: String,
    pub related: Vec<(Location, String)>,
    /// The best one first.
    pub fixes: Vec<Fix>,
    /// The page of Nomad's documentation that explains what is at fault.
    pub link: Option<String>,
    /// Whether nothing may silence it: a hard-mandatory policy, or a mistake that keeps a policy from being applied.
    pub is_mandatory: bool,
}

/// `At` is a [`Span`] inside this crate, and a [`Location`] outside.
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

/// A finding as data. Later steps set its fields, and only [`resolve`](Self::resolve) puts those into words.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct RawFinding {
    pub(crate) code: Cow<'static, str>,
    pub(crate) severity: Severity,
    pub(crate) at: Span,
    pub(crate) message: String,
    pub(crate) related: Vec<(Span, String)>,
    /// The files in which its related places are [private](Location::is_private).
    pub(crate) private_files: Vec<FileId>,
    pub(crate) fixes: Vec<Fix<Span>>,
    pub(crate) link: Option<String>,
    pub(crate) is_mandatory: bool,
    /// Whether a duration that it is about is a bare number.
    pub(crate) lacks_unit: bool,
    /// The name of the job, for a policy's finding.
    pub(crate) job: Option<Span>,
    /// The jobs that have this same finding of a policy, if several do. Sorted.
    pub(crate) shared_by: Vec<(String, Option<Span>)>,
    /// The configurations that have it, if others that use its file do not.
    pub(crate) configurations: Vec<String>,
    pub(crate) shown_at: ShownAt,
    /// For one that lies in a flake input, the nearest place in the user's own text.
    pub(crate) nearest_own: Option<Span>,
}

/// Where a finding is shown, which is elsewhere if its own file was not asked for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum ShownAt {
    Fault,
    /// The name of its [job](RawFinding::job).
    Job,
    /// The path that names its file, which is not Nix.
    Importer(Span),
}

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

    /// Like [`related`](Self::related), in a file that may hold secrets.
    pub(crate) fn related_in_private(&mut self, span: Span, message: impl Into<String>) -> &mut RawFinding {
        self.private_files.push(span.file);
        self.related(span, message)
    }

    /// Where it is in the user's own text.
    pub(crate) fn own_place(&self) -> Span {
        self.nearest_own.unwrap_or(self.at)
    }

    /// Moves it to its [own place](Self::own_place).
    pub(crate) fn out_of_input(mut self) -> RawFinding {
        if let Some(own) = self.nearest_own.take() {
            self.related.retain(|(at, _)| *at != own);
            self.related.insert(0, (replace(&mut self.at, own), "here, in a flake input".to_owned()));
        }
        self
    }

    /// Every place that it names.
    pub(crate) fn spans_mut(&mut self) -> impl Iterator<Item = &mut Span> {
        let edits = self.fixes.iter_mut().flat_map(|fix| &mut fix.edits).map(|edit| &mut edit.at);
        let related = self.related.iter_mut().map(|(at, _)| at);
        [&mut self.at]
            .into_iter()
            .chain(related)
            .chain(&mut self.job)
            .chain(&mut self.nearest_own)
            .chain(edits)
    }

    /// Finishes the wording and resolves the places. The finding goes if its own place is gone, and a fix if any of
    /// its places is.
    pub(crate) fn resolve(self, locate: impl Fn(Span) -> Option<Location>) -> Option<Finding> {
        let this = self.out_of_input();
        let RawFinding {
            code, severity, mut at, mut message, mut related, fixes, link, is_mandatory, ..
        } = this;
        if this.lacks_unit {
            message += "; a bare number counts nanoseconds, so multiply it by a unit of `time`";
        }
        let (named, others) = this.shared_by.split_at(this.shared_by.len().min(MOST_JOBS_NAMED));
        if !named.is_empty() {
            let names = Vec::from_iter(named.iter().map(|(name, _)| name.as_str())).join("`, `");
            let more = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
            message += &format!(" (in the jobs `{names}`{more})");
        }
        if !this.configurations.is_empty() {
            let plural = if this.configurations.len() == 1 { "" } else { "s" };
            message += &format!(" (in the configuration{plural} `{}`)", this.configurations.join("`, `"));
        }
        match (this.shown_at, this.job) {
            (ShownAt::Importer(path), _) => {
                related.insert(0, (replace(&mut at, path), "in this file".to_owned()))
            }
            (ShownAt::Job, Some(job)) => {
                related.push((replace(&mut at, job), "the value at fault".to_owned()))
            }
            (_, Some(job)) if named.is_empty() && job.file != at.file => {
                related.push((job, "in this job".to_owned()))
            }
            _ => {}
        }
        let places = named.iter().filter_map(|(name, key)| Some((name, key.filter(|key| *key != at)?)));
        related.extend(places.map(|(name, key)| (key, format!("in the job `{name}`"))));
        let related = related
            .into_iter()
            .filter_map(|(at, message)| {
                let is_private = this.private_files.contains(&at.file);
                Some((Location { is_private, ..first_line(locate(at)?) }, message))
            })
            .collect();
        let fixes = fixes.into_iter().filter_map(|Fix { title, edits, safe }| {
            let editable = |at: Span| locate(at).filter(|place| at.is_own() && !place.is_in_hcl());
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
