//! A job, group or task with nothing to run, whose name is a slip of one that has. It was meant to add to that one.

use nix::spelling;

use super::{Around, Key, similar};
use crate::{
    base::{Edit, Fix, RawFinding},
    job::footprint::{Footprint, Fragment, Level, Written},
    rules::{table::MISSING_VALUE, workload::jobs::NOTHING_TO_RUN},
};

pub(super) fn offer_similar(job: &Footprint, add: &mut dyn FnMut(Key<'_>)) {
    if is_whole(job) {
        similar::variants(&job.name, |variant| add(Key::SimilarJob(variant)));
    }
}

fn is_whole(job: &Footprint) -> bool {
    job.fragments.iter().all(|fragment| fragment.level != Level::Job)
}

pub(super) fn check(around: &Around<'_>, findings: &mut Vec<RawFinding>) {
    for fragment in &around.job.fragments {
        let mut others = Vec::from_iter(&fragment.siblings);
        if fragment.level == Level::Job {
            similar::variants(&fragment.name, |variant| {
                let jobs =
                    around.filed(Key::SimilarJob(variant)).filter(|it| !it.is_hcl && is_whole(&it.job));
                others.extend(jobs.map(|it| &it.job.name));
            });
        }
        let near = others.into_iter().filter(|other| is_slip(&fragment.name, other));
        let meant = near.min_by_key(|other| (strsim::osa_distance(&fragment.name, other), &other.value));
        findings.extend(meant.map(|meant| misspelt(fragment, meant)));
    }
}

/// Whether `finding`, about `job` alone, only follows from a slip that is among its `findings` from here.
pub(super) fn follows_from_slip(job: &Footprint, findings: &[RawFinding], finding: &RawFinding) -> bool {
    let is_lack = |it: &RawFinding| [MISSING_VALUE.code, NOTHING_TO_RUN.code].contains(&&*it.code);
    let explains = |fragment: &Fragment| {
        fragment.lacking.iter().any(|block| block.at == finding.at)
            && findings.iter().any(|it| is_lack(it) && it.at == fragment.name.at)
    };
    is_lack(finding) && job.fragments.iter().any(explains)
}

/// In one file, `api` beside `app` is more likely a second task that is not finished.
fn is_slip(name: &Written<String>, of: &Written<String>) -> bool {
    similar::is_slip(name, of) || name.at.file != of.at.file && similar::is_one_letter_off(name, of)
}

fn misspelt(Fragment { level, name, .. }: &Fragment, meant: &Written<String>) -> RawFinding {
    let (rule, noun, lack) = match level {
        Level::Job => (&NOTHING_TO_RUN, "job", "nothing to run"),
        Level::Group => (&NOTHING_TO_RUN, "group", "nothing to run"),
        Level::Task => (&MISSING_VALUE, "task", "no `driver`"),
    };
    let [written, near] = [name, meant].map(|it| spelling::attribute(it));
    let message = format!("this makes a new {noun} `{written}`, with {lack}; did you mean `{near}`?");
    let mut finding = rule.at(name.at, message);
    finding.related(meant.at, format!("the {noun} `{near}`"));
    let text = match name.at.range().len().checked_sub(name.len()) {
        Some(0) => Some(near.to_string()),
        Some(2) => Some(spelling::quote(meant)),
        _ => None,
    };
    let fix = |text| Fix {
        title: format!("Change to `{near}`"),
        edits: vec![Edit { at: name.at, text }],
        safe: false,
    };
    finding.fixes.extend(text.map(fix));
    finding
}
