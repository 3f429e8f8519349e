//! Compares the jobs after the move with those that the legacy dialect gives for the old text.

use nix::{FileId, Span, spelling};
use rustc_hash::FxHashSet;
use schema::Dialect;

use super::{
    Plan,
    jobs::{Evaluated, Job, Survey},
};
use crate::{
    base::RawFinding,
    engine::Engine,
    job::model::{Node, Value},
};

pub(super) struct Obstacle {
    pub(super) at: Span,
    pub(super) message: String,
    /// The files that stay as they are. If none can be named, all do.
    pub(super) holds: Vec<FileId>,
}

impl Obstacle {
    pub(super) fn new(at: Span, message: String, holds: Vec<FileId>) -> Obstacle {
        Obstacle { at, message, holds }
    }
}

/// `holders` are the files that define `job`, and so fail for as long as they are not moved.
pub(super) fn obstacles(
    engine: &Engine,
    survey: &Survey,
    forward: &Plan,
    backward: &Plan,
    holders: &FxHashSet<FileId>,
) -> Vec<Obstacle> {
    let (new_text, old_text) = match (forward.sources(), backward.sources()) {
        (Ok(new), Ok(old)) => (new, old),
        (Err(file), _) | (_, Err(file)) => {
            let first = forward.0.get(&file).and_then(|(_, edits)| edits.iter().next());
            let message = "moving this file to the current dialect would define a name twice; put all of its jobs under one `jobs`";
            return vec![Obstacle::new(
                Span::of(file, first.map_or(0..0, |it| it.0)),
                message.to_owned(),
                Vec::new(),
            )];
        }
    };
    let before = survey.evaluate(engine, backward, old_text, Dialect::Legacy);
    let mut after = survey.evaluate(engine, forward, new_text, Dialect::Current);
    let mut found = Vec::new();
    for (id, old) in before {
        let new = after.remove(&id).unwrap_or_default();
        for (name, job) in &old.jobs {
            let is_legacy = survey.legacy_jobs.contains(&(id, name.clone()));
            let can_hold =
                |file: &FileId| if is_legacy { holders.contains(file) } else { forward.0.contains_key(file) };
            let holds = Vec::from_iter(job.keys.iter().map(|key| key.file).filter(can_hold));
            let own_key = job.keys.iter().find(|key| key.is_own());
            let named_at =
                own_key.map_or(Span { file: id.0, start: id.1, end: id.1 }, |&key| backward.back(key));
            let place = |at: Span| if at.is_own() { at } else { named_at };
            let shown = spelling::attribute(name);
            let ports = job.value.iter().filter(|_| is_legacy).flat_map(static_ports);
            for (label, number, at) in
                ports.filter(|it| engine.vfs().path(it.2.file).is_some_and(|it| it.ends_with(".nix")))
            {
                let message = format!(
                    "the legacy dialect ignored this `static`, so the port `{}` of the job `{shown}` was random and would now be {number}; \
                     remove `static` to keep it random, or write `jobs` for `job` yourself to reserve it",
                    spelling::attribute(label)
                );
                found.push(Obstacle::new(place(backward.back(at)), message, holds.clone()));
            }
            let Some(changed_at) = change(job, new.jobs.get(name)) else { continue };
            let (at, message) = match new_error(&old, &new, name, forward, backward) {
                // It fails with or without the move, and has a finding of its own.
                Some(_) if holds.is_empty() && !is_legacy => continue,
                Some(error) => (
                    forward.back(error.at),
                    format!(
                        "this fails in the current dialect, so its jobs are not moved: {}",
                        error.message
                    ),
                ),
                None => (
                    backward.back(changed_at),
                    format!(
                        "the job `{shown}` is not moved, since this would change in the current dialect; \
                         take units from `nix-nomad.time`, and pass whatever else it needs in `extraSpecialArgs`"
                    ),
                ),
            };
            found.push(Obstacle::new(place(at), message, holds));
        }
    }
    // One place may hold back several jobs.
    found.sort_by(|a, b| (a.at, &a.message).cmp(&(b.at, &b.message)));
    found
}

/// An error that the job `name`, or its configuration, has only after the move.
fn new_error<'e>(
    old: &Evaluated,
    new: &'e Evaluated,
    name: &str,
    forward: &Plan,
    backward: &Plan,
) -> Option<&'e RawFinding> {
    fn errors<'e>(all: &'e Evaluated, name: &str) -> impl Iterator<Item = &'e RawFinding> + use<'e> {
        all.jobs.get(name).into_iter().flat_map(|job| &job.errors).chain(&all.errors)
    }
    let is_new = |error: &&RawFinding| {
        !errors(old, name).any(|it| it.code == error.code && backward.back(it.at) == forward.back(error.at))
    };
    // A failure that jobs share is reported with the first of them.
    let of_others =
        new.jobs.iter().filter(|(other, _)| old.jobs.get(*other).is_some_and(|it| it.errors.is_empty()));
    errors(new, name).chain(of_others.flat_map(|(_, job)| &job.errors)).find(is_new)
}

/// The first place in `old` at which `new` differs.
fn change(old: &Job, new: Option<&Job>) -> Option<Span> {
    match (&old.value, new.map(|job| &job.value)) {
        (Some(old), Some(Some(new))) => difference(old, new),
        (None, Some(_)) => None,
        _ => Some(Span::NONE),
    }
}

fn difference(old: &Node, new: &Node) -> Option<Span> {
    let here = old.made_at.or(old.key);
    let inner = |at: Span| at.or(here);
    match (&old.value, &new.value) {
        (Value::Failed, _) => None,
        (Value::Unknown(_), new) => matches!(new, Value::Failed).then_some(here),
        (Value::List { items: old, rest }, Value::List { items: new, rest: stays })
            if old.len() == new.len() && rest.is_some() == stays.is_some() =>
        {
            old.iter().zip(new).find_map(|(old, new)| difference(old, new)).map(inner)
        }
        (Value::Set { entries: old, rest }, Value::Set { entries: new, rest: stays })
            if old.keys().eq(new.keys()) && rest.is_some() == stays.is_some() =>
        {
            old.values().zip(new.values()).find_map(|(old, new)| difference(old, new)).map(inner)
        }
        (old, new) => (old != new).then_some(here),
    }
}

/// The label, number and place of each `port.<label>.static`. A number that is unknown counts too.
fn static_ports(job: &Node) -> Vec<(&str, String, Span)> {
    let groups = || job.entries("group").map(|(_, group)| group);
    let resources =
        groups().flat_map(|group| group.entries("task")).filter_map(|(_, task)| task.get("resources"));
    let ports =
        groups().chain(resources).flat_map(|it| it.each("networks")).flat_map(|it| it.entries("port"));
    let numbered = ports.filter_map(|(label, port)| {
        let number = port.get("static")?;
        let shown = match number.value {
            Value::Int(number @ 1..) => number.to_string(),
            Value::Unknown(_) if number.key.is_written() => "fixed".to_owned(),
            _ => return None,
        };
        Some((label, shown, number.key.or(port.key)))
    });
    numbered.collect()
}
