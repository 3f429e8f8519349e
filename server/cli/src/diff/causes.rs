//! The lines that show one cause, which the text and the Markdown share.

use std::{collections::HashMap, time::Duration};

use analysis::{Cause, Certainty, FieldChange, JobDiff, Shown};
use similar::{ChangeTag, TextDiff};

use super::sentences::{Writer, word};

/// Two values that are longer together get a line each.
const LONGEST_PAIR: usize = 70;

/// How many unchanged lines stand around a changed one.
const CONTEXT: usize = 2;

/// After this long, a text diff is made coarser.
const PATIENCE: Duration = Duration::from_millis(200);

/// None has a line break, but any may have other control characters.
pub(super) enum Line {
    Heading(String),
    Removed(String),
    Added(String),
    Plain(String),
}

impl Line {
    /// With the marks of a unified diff.
    pub(super) fn marked(&self) -> String {
        match self {
            Line::Heading(text) => text.clone(),
            Line::Removed(text) => format!("- {text}"),
            Line::Added(text) => format!("+ {text}"),
            Line::Plain(text) => format!("  {text}"),
        }
        .replace('\t', "    ")
    }
}

/// The causes that reach several jobs, and those of each job alone. The gravest come first.
pub(super) struct Causes<'d> {
    pub(super) shared: Vec<Cause<'d>>,
    own: HashMap<*const JobDiff, Vec<Cause<'d>>>,
}

impl<'d> Causes<'d> {
    pub(super) fn of(diff: &'d analysis::Diff) -> Causes<'d> {
        let mut all = diff.causes();
        all.sort_by_cached_key(|cause| std::cmp::Reverse(cause.effect()));
        let mut causes = Causes { shared: Vec::new(), own: HashMap::new() };
        for cause in all {
            if cause.is_shared() {
                &mut causes.shared
            } else {
                causes.own.entry(cause.first().0).or_default()
            }
            .push(cause);
        }
        causes
    }

    pub(super) fn of_job(&self, job: &JobDiff) -> &[Cause<'d>] {
        self.own.get(&std::ptr::from_ref(job)).map_or(&[], Vec::as_slice)
    }
}

/// `writer` has to set nothing off.
pub(super) fn lines(writer: &Writer<'_>, cause: &Cause<'_>) -> Vec<Line> {
    let (is_shared, (_, first)) = (cause.is_shared(), cause.first());
    let is_single = cause.uses().nth(1).is_none();
    let mut facts = vec![word(cause.effect()).to_owned()];
    facts.extend(first.is_implied.then(|| "implied".to_owned()));
    facts.extend(first.at.as_ref().map(|at| writer.comparison.place(at)));
    let what = if first.is_order { "the order of " } else { "" };
    let has_one_path = cause.uses().all(|(_, field)| field.path == first.path);
    let path = if has_one_path { &first.path } else { &first.option };
    let path = if path.is_empty() { "the whole job" } else { path };
    let mut lines = vec![Line::Heading(format!("{what}{path} ({})", facts.join(", ")))];
    for outcome in &cause.outcomes {
        lines.extend(values(outcome.uses[0].1));
        let name = |&(job, field): &(&JobDiff, &FieldChange)| {
            if is_shared { writer.name(job) } else { field.path.clone() }
        };
        lines.extend(
            (!is_single).then(|| Line::Plain(format!("in {}", writer.list(outcome.uses.iter().map(name))))),
        );
    }
    lines
}

fn values(field: &FieldChange) -> Vec<Line> {
    let (old, new) = (field.old.as_ref(), field.new.as_ref());
    let short = |value: Option<&Shown>| match value {
        Some(value) if value.is_default => format!("{} (default)", value.nix),
        Some(value) => value.nix.clone(),
        None => "not set".to_owned(),
    };
    let pair = format!("{} -> {}", short(old), short(new));
    let mut lines = match (old, new) {
        (Some(old), Some(new)) if old.json == new.json && !old.nix.contains('\n') => {
            vec![Line::Plain(new.nix.clone())]
        }
        _ if pair.len() <= LONGEST_PAIR && !pair.contains('\n') => vec![Line::Plain(pair)],
        _ => {
            // A string with several lines is compared as the file that it will be.
            let is_text =
                [old, new].iter().flatten().all(|value| value.json.is_string()) && pair.contains('\n');
            let [old, new] = [old, new].map(|value| match value {
                Some(value) => value.json.as_str().filter(|_| is_text).unwrap_or(&value.nix),
                None => "",
            });
            changed_lines(old, new)
        }
    };
    if let (Certainty::Possible, Some(cause)) = (field.certainty, &field.depends_on) {
        lines.push(Line::Plain(format!(
            "only a build can tell: it needs {cause}, and what goes into it has changed"
        )));
    }
    lines
}

fn changed_lines(old: &str, new: &str) -> Vec<Line> {
    let [old_lines, new_lines] = [old, new].map(|text| Vec::from_iter(text.split_terminator('\n')));
    let diff = TextDiff::configure().timeout(PATIENCE).diff_slices(&old_lines, &new_lines);
    let mut lines = Vec::new();
    for hunk in diff.grouped_ops(CONTEXT) {
        lines.extend((!lines.is_empty()).then(|| Line::Plain("...".to_owned())));
        lines.extend(hunk.iter().flat_map(|operation| diff.iter_changes(operation)).map(|change| {
            let text = change.value().to_owned();
            match change.tag() {
                ChangeTag::Delete => Line::Removed(text),
                ChangeTag::Insert => Line::Added(text),
                ChangeTag::Equal => Line::Plain(text),
            }
        }));
    }
    if !old.is_empty() && !new.is_empty() && old.ends_with('\n') != new.ends_with('\n') {
        let line = if new.ends_with('\n') { Line::Added } else { Line::Removed };
        lines.push(line("(the line break at the end)".to_owned()));
    }
    lines
}
