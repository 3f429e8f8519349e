//! The summary and the notices in words, for any format.

use std::collections::{BTreeMap, BTreeSet};

use analysis::{Certainty, Change, Effect, Finding, JobDiff, Notice};

use super::Comparison;
use crate::output::count;

/// Of the errors at the revision, a few say enough.
const MOST_ERRORS: usize = 3;

/// How a format keeps users' text from being taken for its own.
pub(super) struct Markup {
    /// Sets off a name or a command.
    pub(super) code: fn(&str) -> String,
    pub(super) phrase: fn(&str) -> String,
    /// How many names a list may have.
    pub(super) most_names: usize,
}

pub(super) struct Writer<'a> {
    pub(super) comparison: &'a Comparison<'a>,
    pub(super) markup: Markup,
}

impl Writer<'_> {
    /// The job's name, with that of its configuration where there are several.
    pub(super) fn name(&self, job: &JobDiff) -> String {
        match job.configuration.as_ref().filter(|_| self.comparison.diff.configurations > 1) {
            Some(configuration) => format!("{configuration}/{}", job.job),
            None => job.job.clone(),
        }
    }

    pub(super) fn list(&self, names: impl IntoIterator<Item = String>) -> String {
        let mut seen = BTreeSet::new();
        let names = Vec::from_iter(names.into_iter().filter(|name| seen.insert(name.clone())));
        let mut shown =
            Vec::from_iter(names.iter().take(self.markup.most_names).map(|name| (self.markup.code)(name)));
        shown.extend((names.len() > shown.len()).then(|| format!("and {} more", names.len() - shown.len())));
        shown.join(", ")
    }

    pub(super) fn summary(&self) -> String {
        let Comparison { diff, revision, commit, .. } = self.comparison;
        let mut since = (self.markup.code)(revision);
        since.extend((!revision.starts_with(commit)).then(|| format!(" ({commit})")));
        let (in_doubt, jobs): (Vec<_>, Vec<_>) = diff.jobs.iter().partition(|job| job.is_only_in_doubt());
        let groups = Vec::from_iter(jobs.iter().flat_map(|job| &job.groups).map(|group| group.effect));
        let is_complete = in_doubt.is_empty() && diff.unlisted.is_empty() && !diff.fails();
        let mut summary = match jobs[..] {
            [] if is_complete => format!("No job has changed since {since}."),
            [] => format!("Since {since}: no change can be seen."),
            _ => format!("Since {since}: {}.", tally(&Vec::from_iter(jobs.into_iter().map(gravest)), "job")),
        };
        summary.extend((!groups.is_empty()).then(|| format!(" In all, {}.", tally(&groups, "group"))));
        let doubt = || format!(" {} cannot be fully compared.", count(in_doubt.len(), "job"));
        summary.extend((!in_doubt.is_empty()).then(doubt));
        summary
    }

    /// One for each thing to know, with all the jobs that it holds for.
    pub(super) fn notices(&self) -> Vec<String> {
        let (diff, code) = (self.comparison.diff, self.markup.code);
        let mut all =
            Vec::from_iter(diff.jobs.iter().flat_map(|job| job.notices.iter().map(move |it| (it, job))));
        all.sort_by_key(|(notice, _)| *notice);
        let is_alike = |a: &(&Notice, _), b: &(&Notice, _)| match (a.0, b.0) {
            (Notice::Downtime { .. }, Notice::Downtime { .. })
            | (Notice::Stops { .. }, Notice::Stops { .. }) => true,
            (a, b) => a == b,
        };
        let mut notices = Vec::from_iter(all.chunk_by(is_alike).map(|alike| self.notice(alike)));

        let mut unseen = BTreeMap::<_, Vec<_>>::new();
        for job in &diff.jobs {
            for field in job.fields.iter().filter(|field| field.certainty == Certainty::Unseen) {
                unseen
                    .entry(field.depends_on.as_deref().unwrap_or("an unknown value"))
                    .or_default()
                    .push(self.name(job));
            }
        }
        notices.extend(unseen.into_iter().map(|(cause, jobs)| {
            format!(
                "Parts of {} cannot be compared, since they depend on {}.",
                self.list(jobs),
                self.phrase(cause)
            )
        }));
        notices.extend(diff.unlisted.iter().map(|unlisted| {
            let within = unlisted.configuration.as_ref().map(|name| format!(" in {}", code(name)));
            let cause = self.phrase(&unlisted.depends_on);
            format!(
                "There may be more jobs{}, from {cause}. They are not compared.",
                within.unwrap_or_default()
            )
        }));
        notices
    }

    fn notice(&self, alike: &[(&Notice, &JobDiff)]) -> String {
        let code = self.markup.code;
        let names = self.list(alike.iter().map(|(notice, job)| match notice {
            Notice::Downtime { group } | Notice::Stops { group } => format!("{}.{group}", self.name(job)),
            _ => self.name(job),
        }));
        match alike[0].0 {
            Notice::Fails => {
                format!("Does not evaluate in the working tree, so its changes are unknown: {names}.")
            }
            Notice::Refused => format!(
                "Nomad refuses to change a job's type, or whether it is periodic or parameterized. Run {} first for: {names}.",
                code("nomad job stop -purge")
            ),
            Notice::KeepsRunning { id, namespace, region } => {
                let flag = |name, value: &Option<String>| {
                    value.as_ref().map(|it| format!(" -{name}={}", shell_word(it)))
                };
                let flags: String =
                    flag("region", region).into_iter().chain(flag("namespace", namespace)).collect();
                let end_of_flags = if id.starts_with('-') { " --" } else { "" };
                let command = format!("nomad job stop{flags}{end_of_flags} {}", shell_word(id));
                format!("{names} is removed here, but keeps running until {}.", code(&command))
            }
            Notice::Renamed { old } => {
                format!(
                    "{names} looks like {} under a new name. To Nomad it is another job, so both would run.",
                    code(old)
                )
            }
            Notice::Downtime { .. } => format!(
                "Goes down while it restarts, since no canary or other allocation runs meanwhile: {names}."
            ),
            Notice::Stops { .. } => format!("Stops for good, as it is removed or its count is 0: {names}."),
            Notice::MayMove => format!(
                "A changed constraint, datacenter or node pool may move allocations, which restarts them: {names}."
            ),
            Notice::NextLaunch => format!("Takes effect from the next launch or dispatch: {names}."),
            Notice::FailedBefore => format!(
                "Did not evaluate at {}, so there is nothing to compare with: {names}.",
                code(self.comparison.revision)
            ),
            Notice::MayNotExist { depends_on } => {
                format!("Whether the job exists depends on {}: {names}.", self.phrase(depends_on))
            }
        }
    }

    /// The first few, each on a line.
    pub(super) fn errors(&self, errors: &[Finding]) -> Vec<String> {
        let line = |error: &Finding| {
            format!(
                "{}: {}",
                (self.markup.code)(&self.comparison.place(&error.at)),
                self.phrase(&error.message)
            )
        };
        let more = errors.len().checked_sub(MOST_ERRORS).filter(|&more| more > 0);
        errors.iter().take(MOST_ERRORS).map(line).chain(more.map(|more| format!("and {more} more"))).collect()
    }

    /// Words of analysis, in which a user's text may stand anywhere.
    fn phrase(&self, phrase: &str) -> String {
        (self.markup.phrase)(phrase)
    }
}

/// What the change does to the job as a whole.
pub(super) fn gravest(job: &JobDiff) -> Effect {
    let has = |effect| job.groups.iter().any(|group| group.effect == effect);
    let is_in_doubt = job.groups.is_empty() || job.fields.iter().any(|field| field.effect == Effect::Unknown);
    match job.change {
        Change::Added => Effect::Added,
        Change::Removed => Effect::Removed,
        Change::Changed if has(Effect::Destructive) => Effect::Destructive,
        Change::Changed if has(Effect::Unknown) || is_in_doubt => Effect::Unknown,
        Change::Changed => Effect::InPlace,
    }
}

const GRAVEST_FIRST: [Effect; 5] =
    [Effect::Destructive, Effect::Unknown, Effect::Removed, Effect::Added, Effect::InPlace];

/// As in "2 jobs restart, 1 is added".
fn tally(effects: &[Effect], noun: &str) -> String {
    let numbers = GRAVEST_FIRST.map(|effect| (effect, effects.iter().filter(|&&it| it == effect).count()));
    let parts =
        numbers.into_iter().filter(|&(_, number)| number > 0).enumerate().map(|(index, (effect, number))| {
            let subject = if index == 0 { count(number, noun) } else { number.to_string() };
            format!("{subject} {}", predicate(effect, number))
        });
    Vec::from_iter(parts).join(", ")
}

fn predicate(effect: Effect, number: usize) -> &'static str {
    let (one, many) = match effect {
        Effect::Destructive => ("restarts", "restart"),
        Effect::Unknown => ("may restart", "may restart"),
        Effect::Removed => ("is removed", "are removed"),
        Effect::Added => ("is added", "are added"),
        Effect::InPlace => ("is updated in place", "are updated in place"),
    };
    if number == 1 { one } else { many }
}

pub(super) fn word(effect: Effect) -> &'static str {
    match effect {
        Effect::Destructive | Effect::Unknown => predicate(effect, 1),
        Effect::Removed => "removed",
        Effect::Added => "added",
        Effect::InPlace => "in place",
    }
}

/// As in "app restarts; cache, worker are updated in place". `name` writes a group's.
pub(super) fn of_groups(job: &JobDiff, name: impl Fn(&str) -> String) -> String {
    let part = |effect| {
        let groups = job.groups.iter().filter(|group| group.effect == effect);
        let names = Vec::from_iter(groups.map(|group| name(&group.group)));
        let noun = if names.len() == 1 { "group" } else { "groups" };
        (!names.is_empty()).then(|| format!("{noun} {} {}", names.join(", "), predicate(effect, names.len())))
    };
    if job.change != Change::Changed || job.groups.is_empty() {
        return word(gravest(job)).to_owned();
    }
    Vec::from_iter(GRAVEST_FIRST.into_iter().filter_map(part)).join("; ")
}

/// As in "restarts 2 groups". A job that several configurations have counts in each.
pub(crate) fn lens_title(jobs: &[&JobDiff]) -> String {
    if jobs.iter().any(|job| job.notices.contains(&Notice::FailedBefore)) {
        return "did not evaluate at HEAD".to_owned();
    } else if jobs.iter().all(|job| job.change == Change::Added) {
        return "new job".to_owned();
    }
    let verbs = [
        (Effect::Destructive, "restarts"),
        (Effect::Unknown, "may restart"),
        (Effect::Removed, "removes"),
        (Effect::Added, "adds"),
    ];
    let parts = verbs.into_iter().filter_map(|(effect, verb)| {
        let number = jobs.iter().flat_map(|job| &job.groups).filter(|group| group.effect == effect).count();
        (number > 0).then(|| format!("{verb} {}", count(number, "group")))
    });
    let title = Vec::from_iter(parts).join(", ");
    let is_unknown = jobs.iter().any(|job| gravest(job) == Effect::Unknown);
    if title.is_empty() {
        if is_unknown { "may restart" } else { "updates in place" }.to_owned()
    } else {
        title
    }
}

/// People paste the command, and a pull request chooses the name in it.
fn shell_word(text: &str) -> String {
    match !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c)) {
        true => text.to_owned(),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}
