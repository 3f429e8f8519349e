//! The values of a project's jobs, as plain data that outlives their evaluation.

use std::sync::Arc;

use nix::{
    FileId, Source, Span,
    eval::{Eval, Kind, Res, Stop},
    modules::Detail,
};

use crate::engine::Engine;

/// Options of no fixed type can hold cyclic values, so a job is only copied this deep, and up to this many values.
const DEPTH: u32 = 48;
const MOST_VALUES: u32 = 1_000_000;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct ConfigurationId {
    pub(super) made_in: FileId,
    pub(super) name: Option<String>,
}

pub(super) struct Job {
    pub(super) configuration: ConfigurationId,
    pub(super) name: String,
    pub(super) value: Node,
    /// The names that are no option, each with the keys that lead to it. No value shows these failures.
    pub(super) undeclared: Vec<(String, Vec<Span>)>,
}

pub(super) struct Node {
    /// Where its name is written. An element has its list's.
    pub(super) key: Span,
    pub(super) content: Content,
}

pub(super) enum Content {
    /// It fails, or depends on something that does.
    Failed,
    Unknown,
    Scalar(Scalar),
    List {
        items: Vec<Node>,
        is_open: bool,
    },
    /// Sorted by name.
    Set {
        entries: Vec<(String, Node)>,
        is_open: bool,
    },
}

#[derive(PartialEq)]
pub(super) enum Scalar {
    Null,
    Bool(bool),
    Int(i64),
    /// Its bits, so that every float equals itself.
    Float(u64),
    Text(String),
    Path(String),
    Function,
}

/// Every job of every configuration, with `edited` in place of the real files.
pub(super) fn evaluate(engine: &Engine, edited: &[Arc<Source>]) -> Vec<Job> {
    let mut jobs = Vec::new();
    engine.visit(&engine.all_jobs(), edited, |visit| {
        let (ev, key) = (visit.ev, visit.entry.key());
        let value = match visit.value.kind {
            Kind::Null => Node { key, content: Content::Failed },
            _ => Copier { ev, left: MOST_VALUES }.copy(Ok(visit.value), key, DEPTH),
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

struct Copier<'e, 'a> {
    ev: &'e Eval<'a>,
    left: u32,
}

impl<'a> Copier<'_, 'a> {
    fn copy(&mut self, value: Res<'a>, key: Span, depth: u32) -> Node {
        if self.left == 0 || depth == 0 {
            return Node { key, content: Content::Unknown };
        }
        self.left -= 1;
        let content = match value.map(|value| value.kind) {
            Err(Stop::Unknown(why)) if why.is_outside() => Content::Unknown,
            Err(_) => Content::Failed,
            Ok(Kind::Str(string)) if string.unknown.is_some_and(|why| !why.is_outside()) => Content::Failed,
            Ok(Kind::Str(string)) => Content::Scalar(Scalar::Text(string.text.to_owned())),
            Ok(Kind::Null) => Content::Scalar(Scalar::Null),
            Ok(Kind::Bool(flag)) => Content::Scalar(Scalar::Bool(flag)),
            Ok(Kind::Int(number)) => Content::Scalar(Scalar::Int(number)),
            Ok(Kind::Float(number)) => Content::Scalar(Scalar::Float(number.to_bits())),
            Ok(Kind::Path(path)) => Content::Scalar(Scalar::Path(path.to_owned())),
            Ok(Kind::Lambda(..) | Kind::Native(_)) => Content::Scalar(Scalar::Function),
            Ok(Kind::List(list)) => {
                let items = list.items.iter().map(|&item| self.copy(self.ev.force(item), key, depth - 1));
                Content::List { items: items.collect(), is_open: list.open.is_some() }
            }
            Ok(Kind::Attrs(attrs)) => {
                // JSON has only the path of a package.
                let shown = attrs.get("outPath").map_or(attrs.entries, std::slice::from_ref);
                let entries = shown.iter().map(|attr| {
                    let value = self.ev.force(attr.value);
                    (attr.name.to_owned(), self.copy(value, attr.winning_key(), depth - 1))
                });
                Content::Set { entries: entries.collect(), is_open: attrs.open.is_some() }
            }
        };
        Node { key, content }
    }
}
