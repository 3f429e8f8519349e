//! Applies fixes to text, and tries them first.

mod batch;
mod ignores;
mod jobs;
pub(crate) mod legacy;
mod sift;
mod trial;

use std::{collections::BTreeMap, sync::Arc};

use nix::Source;
use rustc_hash::FxHashSet;

pub(crate) use self::ignores::with_ignores;
use self::{batch::Batch, trial::Trial};
use crate::{
    base::{Edit, Finding, Fix, Location},
    engine::Engine,
};

/// Which edits are made. Each kind waits until those before it have nothing left to do.
#[derive(Debug, Default)]
pub struct FixOptions<'o> {
    pub safe: bool,
    /// Each finding's best fix, whatever else that changes.
    pub r#unsafe: bool,
    pub add_ignores: bool,
    /// See [`Report::filter`](crate::Report::filter).
    pub select: &'o [String],
    pub ignore: &'o [String],
}

/// What the fixes come to.
#[derive(Debug, Default)]
pub struct Fixed {
    /// By path.
    pub files: BTreeMap<Arc<str>, FixedFile>,
}

#[derive(Debug)]
pub struct FixedFile {
    pub before: Arc<Source>,
    pub after: String,
    /// How many findings were repaired.
    pub fixes: usize,
}

impl Finding {
    /// The fix that may be applied without asking. It changes the finding's own file alone.
    pub fn safe_fix(&self) -> Option<&Fix> {
        self.local_fixes().find(|fix| fix.safe)
    }

    /// Whether `--fix` is likely to repair it, by itself or as a part of the move to the current dialect.
    pub fn is_fixable(&self) -> bool {
        self.safe_fix().is_some() || self.fixes.iter().any(legacy::is_move)
    }

    fn local_fixes(&self) -> impl Iterator<Item = &Fix> {
        let is_local = |edit: &Edit| edit.at.source.path == self.at.source.path;
        self.fixes.iter().filter(move |fix| fix.edits.iter().all(is_local))
    }
}

/// A finding's place and its safe fix.
#[derive(Clone, Copy)]
struct Repair<'f> {
    at: &'f Location,
    fix: &'f Fix,
}

/// One round: the files with those safe fixes that do not overlap, and that leave the jobs of `engines` otherwise
/// as they are.
pub(crate) fn round(findings: &[Finding], engines: Vec<&Engine>) -> Vec<FixedFile> {
    let repairs = findings.iter().filter_map(|it| Some(Repair { at: &it.at, fix: it.safe_fix()? }));
    let (mut pending, in_broken): (Vec<_>, Vec<_>) = repairs.partition(|it| parses(&it.at.source));
    // A file that does not parse has no jobs to compare, and its fix only changes white space.
    let reparsed = Batch::of(in_broken.into_iter().filter(is_of_syntax)).0.files();
    if !reparsed.is_empty() || pending.is_empty() {
        return reparsed;
    }
    let trial = Trial::new(engines);
    while !pending.is_empty() {
        let (batch, overlapping) = Batch::of(pending);
        let harmless =
            sift::harmless(batch.repairs, |repairs| trial.changes(&Batch::of(repairs.iter().copied()).0));
        let files = Batch::of(harmless).0.files();
        if !files.is_empty() {
            return files;
        }
        pending = overlapping;
    }
    Vec::new()
}

/// The fixes that were applied without a trial, by file, message and title. One that has not helped is not repeated.
#[derive(Default)]
pub(crate) struct UnsafeFixes(FxHashSet<(Arc<str>, String, String)>);

impl UnsafeFixes {
    /// The files with those of the findings' best fixes that do not overlap, unless that breaks their syntax.
    pub(crate) fn round(&mut self, findings: &[Finding]) -> Vec<FixedFile> {
        let key =
            |it: &Finding, fix: &Fix| (it.at.source.path.clone(), it.message.clone(), fix.title.clone());
        let fixes = findings.iter().filter_map(|it| Some((it, it.local_fixes().next()?)));
        let new = Vec::from_iter(fixes.filter(|(it, fix)| !self.0.contains(&key(it, fix))));
        let repairs = new.iter().map(|(it, fix)| Repair { at: &it.at, fix });
        let (batch, overlapping) = Batch::of(repairs.filter(|it| parses(&it.at.source) || is_of_syntax(it)));
        let has_waited = |fix: &Fix| overlapping.iter().any(|it| std::ptr::eq(it.fix, fix));
        self.0.extend(new.iter().filter(|(_, fix)| !has_waited(fix)).map(|(it, fix)| key(it, fix)));
        let mut files = batch.files();
        files.retain(|FixedFile { before, after, .. }| {
            !parses(before) || parses(&Source::new(before.id, before.path.clone(), after.clone()))
        });
        files
    }
}

fn parses(source: &Source) -> bool {
    !source.path.ends_with(".nix") || source.lowered().root.is_ok()
}

/// Whether it repairs its file's syntax error. Other findings there are of an older text.
fn is_of_syntax(repair: &Repair<'_>) -> bool {
    let error = repair.at.source.lowered().root.as_ref().err();
    error.is_some_and(|error| error.span.range().start == repair.at.range.start)
}
