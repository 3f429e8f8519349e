//! A diff as one JSON object.

use analysis::{FieldChange, Finding, JobDiff};
use serde_json::{Value, json};

use super::Comparison;
use crate::terminal;

pub(super) fn write(Comparison { diff, here, .. }: &Comparison<'_>, commit: &str) -> anyhow::Result<String> {
    let field = |field: &FieldChange| {
        json!({
            "path": field.path,
            "old": field.old.as_ref().map(|old| &old.json),
            "new": field.new.as_ref().map(|new| &new.json),
            "effect": field.effect,
            "file": field.at.as_ref().map(|at| here.relative(&at.source.path)),
            "line": field.at.as_ref().map(|at| at.line()),
            "certainty": field.certainty,
            "depends_on": field.depends_on,
        })
    };
    let job = |job: &JobDiff| {
        json!({
            "job": job.job,
            "configuration": job.configuration,
            "change": job.change,
            "groups": job.groups,
            "fields": Value::from_iter(job.fields.iter().map(field)),
            "notices": job.notices,
        })
    };
    let error = |Finding { at, code, message, .. }: &Finding| json!({ "file": here.relative(&at.source.path), "line": at.line(), "code": code, "message": message });
    terminal::printable_json(&json!({
        "commit": commit,
        "jobs": Value::from_iter(diff.jobs.iter().map(job)),
        "unlisted": diff.unlisted,
        "errors": Value::from_iter(diff.errors.iter().map(error)),
        "old_errors": Value::from_iter(diff.old_errors.iter().map(error)),
    }))
}
