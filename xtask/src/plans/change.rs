//! A change to a job as data, and what `diff` says of it.

use std::collections::BTreeMap;

use analysis::{Certainty, Diff, MemoryDisk, Notice, Selection, Workspace};
use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::record_jobs::FLAKE;

const PROJECT: &str = "/project";
const MODULE: &str = "{ jobs.web = builtins.fromJSON (builtins.readFile ./job.json); }";

/// By the name of a group.
pub(super) type Effects = BTreeMap<String, String>;

#[derive(Serialize, Deserialize)]
pub(super) struct Change {
    /// The name of a job in `bases.json`.
    pub(super) base: String,
    /// What makes the running job of that.
    pub(super) before: Vec<Edit>,
    /// What makes the new job of the running one.
    pub(super) edits: Vec<Edit>,
}

/// Each place is a JSON pointer.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Edit {
    Set(String, Value),
    Remove(String),
    Reverse(String),
}

impl Edit {
    pub(super) fn apply(&self, job: &mut Value) -> Option<()> {
        let (Edit::Set(place, _) | Edit::Remove(place) | Edit::Reverse(place)) = self;
        let (parent, name) = place.rsplit_once('/')?;
        match (self, job.pointer_mut(parent)?) {
            (Edit::Set(_, value), Value::Object(entries)) => {
                _ = entries.insert(name.to_owned(), value.clone())
            }
            (Edit::Set(_, value), Value::Array(items)) => items.push(value.clone()),
            (Edit::Remove(_), Value::Object(entries)) => _ = entries.remove(name)?,
            (Edit::Remove(_), Value::Array(items)) => _ = items.remove(name.parse().ok()?),
            (Edit::Reverse(_), owner) => owner.get_mut(name)?.as_array_mut()?.reverse(),
            _ => return None,
        }
        Some(())
    }
}

pub(super) struct Prediction {
    pub(super) effects: Effects,
    pub(super) notices: Vec<Notice>,
}

impl Change {
    /// The options of the job before and after.
    pub(super) fn sides(&self, bases: &Value) -> Result<[Value; 2]> {
        let edited = |mut job: Value, edits: &[Edit]| {
            edits
                .iter()
                .try_for_each(|edit| edit.apply(&mut job))
                .map(|()| job)
                .context("an edit does not apply")
        };
        let before = edited(bases[&self.base].clone(), &self.before)?;
        Ok([before.clone(), edited(before, &self.edits)?])
    }
}

fn workspace(job: &Value) -> Workspace {
    let disk = MemoryDisk::default();
    for (name, text) in [("flake.nix", FLAKE), ("job.nix", MODULE), ("job.json", &job.to_string())] {
        disk.write(&format!("{PROJECT}/{name}"), text);
    }
    Workspace::new(disk)
}

/// The JSON that nix-nomad gives, unless it rejects the job.
pub(super) fn render(job: &Value) -> Option<Value> {
    workspace(job).render(PROJECT, &Selection::default()).ok()?.remove("web")
}

pub(super) fn predict(sides: &[Value; 2]) -> Result<Prediction> {
    let snapshot = |job| workspace(job).snapshot(PROJECT).map_err(|_| anyhow!("cancelled"));
    let diff =
        Diff::new(&snapshot(&sides[0])?, &snapshot(&sides[1])?, &Selection::default(), Certainty::Unseen);
    let jobs = diff.map_err(|error| anyhow!("{error:?}"))?.jobs;
    let effects = jobs
        .iter()
        .flat_map(|job| &job.groups)
        .map(|it| (it.group.clone(), json!(it.effect).as_str().unwrap_or_default().to_owned()));
    Ok(Prediction {
        effects: effects.collect(),
        notices: jobs.iter().flat_map(|job| job.notices.clone()).collect(),
    })
}
