//! The values of a project's jobs, as plain data that outlives their evaluation.

use std::sync::Arc;

use nix::{FileId, Source, Span, eval::Kind, modules::Detail};

use crate::{
    engine::Engine,
    job::model::{Node, Value, copy_as_evaluated},
};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct ConfigurationId {
    pub(super) made_in: FileId,
    pub(super) name: Option<String>,
}

pub(super) struct Job {
    pub(super) configuration: ConfigurationId,
    pub(super) name: String,
    /// As it is evaluated, since a safe fix may not even write a default out.
    pub(super) value: Node,
    /// The names that are no option, each with the keys that lead to it. No value shows these failures.
    pub(super) undeclared: Vec<(String, Vec<Span>)>,
}

/// Every job of every configuration, with `edited` in place of the real files.
pub(super) fn evaluate(engine: &Engine, edited: &[Arc<Source>]) -> Vec<Job> {
    let mut jobs = Vec::new();
    engine.visit(&engine.all_jobs(), edited, |visit| {
        let (ev, key) = (visit.ev, visit.entry.key());
        let value = match visit.value.kind {
            Kind::Null => Node::written(Value::Failed, key),
            _ => copy_as_evaluated(ev, visit.value, key),
        };
        let reports = ev.journal.take_reports().into_iter().filter(|report| !report.tentative);
        let undeclared = reports.filter_map(|report| match report.detail {
            Detail::Undeclared(def, _) => {
                Some((def.name.to_owned(), report.place.outwards().map(|place| place.span).collect()))
            }
            _ => None,
        });
        jobs.push(Job {
            configuration: ConfigurationId {
                made_in: visit.made_in,
                name: visit.configuration.map(str::to_owned),
            },
            name: visit.entry.name.to_owned(),
            value,
            undeclared: undeclared.collect(),
        });
    });
    jobs
}
