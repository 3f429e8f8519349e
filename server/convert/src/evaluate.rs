//! Evaluates a translated module, and gives each value the place in the HCL that it comes from.

use std::ops::Range;

use nix::{
    Fault, MemoryFiles, Span,
    eval::{Eval, Heap, Kind, Res, Stop, Thunk},
};
use schema::TIME_UNITS;
use serde_json::Value as Json;

use crate::{
    Error,
    code::{self, Origins},
    hcl,
};

#[derive(Debug)]
pub struct Node {
    /// Bytes of the HCL.
    pub range: Range<usize>,
    pub data: Data,
}

#[derive(Debug)]
pub enum Data {
    Unknown,
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Str(String),
    List(Vec<Node>),
    Set(Vec<Member>),
}

#[derive(Debug)]
pub struct Member {
    pub name: String,
    pub key: Range<usize>,
    pub value: Node,
}

/// What an expression comes to.
pub(crate) enum Outcome {
    Value(Json),
    Fails,
    Unknown,
}

impl Outcome {
    pub(crate) fn fails(&self) -> bool {
        matches!(self, Outcome::Fails)
    }
}

/// The outcome of a module as a whole, and whether it reached a limit.
pub(crate) fn outcome(module: &str) -> (Outcome, bool) {
    let (node, errors, is_exhausted) = read(module);
    let outcome = match node.into_json() {
        Some(value) => Outcome::Value(value),
        None if errors.is_empty() || is_exhausted => Outcome::Unknown,
        None => Outcome::Fails,
    };
    (outcome, is_exhausted)
}

impl Node {
    fn into_json(self) -> Option<Json> {
        Some(match self.data {
            Data::Unknown => return None,
            Data::Null => Json::Null,
            Data::Bool(value) => value.into(),
            Data::Int(value) => value.into(),
            Data::Float(value) => value.into(),
            Data::Str(text) => text.into(),
            Data::List(items) => Json::Array(items.into_iter().map(Node::into_json).collect::<Option<_>>()?),
            Data::Set(members) => {
                let member = |member: Member| Some((member.name, member.value.into_json()?));
                Json::Object(members.into_iter().map(member).collect::<Option<_>>()?)
            }
        })
    }
}

/// The module's value, and why parts of it fail. Holes and other files are unknown without a reason.
pub(crate) fn run(marked: &str) -> (Node, Vec<Error>) {
    let (node, errors, _) = read(marked);
    (node, errors)
}

fn read(marked: &str) -> (Node, Vec<Error>, bool) {
    const PATH: &str = "/job.nix";
    let (text, origins) = code::unmarked(marked);
    let mut files = MemoryFiles::default();
    files.insert(PATH, &text);
    let heap = Heap::default();
    let ev = Eval::new(&heap, &files);
    let time = ev.ready(ev.record(TIME_UNITS.map(|(unit, size)| (unit, ev.ready(size)))));
    let own = ev.ready(ev.record([("time", time)]));
    let arguments = ev.ready(ev.record([("lib", ev.lib()), ("time", time), ("nix-nomad", own)]));
    let module = ev.lazy(move |ev| {
        let module = ev.import(PATH, Span::NONE)?;
        if module.is_callable() { ev.call(module, arguments, Span::NONE) } else { Ok(module) }
    });
    let mut reader = Reader { ev: &ev, code: &text, origins, errors: Vec::new(), is_exhausted: false };
    (reader.node(module, &(0..0)), reader.errors, reader.is_exhausted)
}

struct Reader<'e, 'a> {
    ev: &'e Eval<'a>,
    /// The module's Nix code.
    code: &'e str,
    origins: Origins,
    errors: Vec<Error>,
    is_exhausted: bool,
}

impl<'a> Reader<'_, 'a> {
    fn node(&mut self, thunk: Thunk<'a>, around: &Range<usize>) -> Node {
        let range = self.origin(thunk.span(), around);
        let data = if self.is_exhausted { Ok(Data::Unknown) } else { self.data(thunk, &range) };
        let data = data.unwrap_or_else(|stop| {
            self.errors.extend(match stop {
                Stop::Failed(failure) => {
                    let problem = failure.to_problem();
                    let is_news =
                        problem.fault != Fault::UnreadableFile && !self.is_hole(failure.problem.span);
                    let message = format!("this cannot be evaluated: {}", problem.message);
                    is_news.then(|| Error { range: range.clone(), message })
                }
                Stop::Limit(limit, _) => {
                    self.is_exhausted = true;
                    Some(Error { range: range.clone(), message: limit.to_string() })
                }
                Stop::Unknown(_) => None,
            });
            Data::Unknown
        });
        Node { range, data }
    }

    fn data(&mut self, thunk: Thunk<'a>, range: &Range<usize>) -> Res<'a, Data> {
        // Copying costs memory, and shared values are copied once for each use.
        self.ev.charge(8);
        self.ev.step(Span::NONE)?;
        let value = self.ev.force(thunk)?;
        Ok(match value.kind {
            Kind::Null => Data::Null,
            Kind::False | Kind::True => Data::Bool(value.is_true()),
            Kind::Int(value) => Data::Int(value),
            Kind::Float(value) => Data::Float(value),
            Kind::Str(string) => {
                let text = string.exact()?;
                self.ev.charge(text.len() / 8);
                Data::Str(text.to_owned())
            }
            Kind::List(list) => {
                Data::List(list.closed()?.iter().map(|&item| self.node(item, range)).collect())
            }
            Kind::Attrs(attrs) => {
                let members = attrs.closed()?.iter().map(|attr| {
                    self.ev.charge(attr.name.len() / 8);
                    let key = self.origin(attr.key, range);
                    Member { name: attr.name.to_owned(), value: self.node(attr.value, &key), key }
                });
                Data::Set(members.collect())
            }
            _ => Data::Unknown,
        })
    }

    /// Whether the expression at `span` stands for HCL that has no translation.
    fn is_hole(&self, span: Span) -> bool {
        span.is_written()
            && self.code.get(span.start as usize..).is_some_and(|code| code.starts_with(hcl::HOLE))
    }

    fn origin(&self, span: Span, fallback: &Range<usize>) -> Range<usize> {
        let before = self.origins.partition_point(|(offset, _)| *offset <= span.start as usize);
        let nearest = self.origins[..before].last().filter(|_| span.is_written());
        nearest.map_or(fallback, |(_, source)| source).clone()
    }
}
