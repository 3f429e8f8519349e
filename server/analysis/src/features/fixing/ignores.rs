//! Silences findings with comments, so that an estate can start clean.

use std::collections::{BTreeMap, BTreeSet};

use super::FixedFile;
use crate::{
    base::{Finding, Location, splice},
    features::report::suppression::CommentPlace,
    rules,
};

/// The files that `may_edit`, with one comment for all the `findings` of a binding.
pub(crate) fn with_ignores<'f>(
    findings: impl Iterator<Item = &'f Finding>,
    may_edit: impl Fn(&str) -> bool,
) -> Vec<FixedFile> {
    let mut files = BTreeMap::new();
    for finding in findings {
        // One in a template's file is silenced where its text ends up.
        let is_elsewhere = |at: &&Location| at.source.path != finding.at.source.path;
        let related = finding.related.iter().map(|(at, _)| at).filter(is_elsewhere);
        let places = [&finding.at].into_iter().chain(related.filter(|_| !rules::is_policy(&finding.code)));
        let mut places = places.filter(|at| may_edit(&at.source.path));
        let Some((at, place)) = places.find_map(|at| Some((at, CommentPlace::of(finding, at)?))) else {
            continue;
        };
        let (_, comments, count) = files.entry(&at.source.path).or_insert((&at.source, BTreeMap::new(), 0));
        comments.entry(place).or_insert_with(BTreeSet::new).insert(&*finding.code);
        *count += 1;
    }
    let fixed = files.into_values().map(|(source, comments, fixes)| {
        let comments = comments
            .into_iter()
            .map(|(place, codes)| place.comment(source, &Vec::from_iter(codes).join(", ")));
        let edits = Vec::from_iter(comments);
        let after = splice(&source.text, edits.iter().map(|edit| (edit.at.range.clone(), &*edit.text)));
        FixedFile { before: source.clone(), after, fixes }
    });
    fixed.collect()
}
