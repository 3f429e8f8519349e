//! Lists jobs, groups and tasks: those that one file writes, or those of a project.

use std::ops::{ControlFlow, Range};

use nix::{
    Files, Source, Span,
    eval::{Eval, Thunk, Value},
};
use rustc_hash::FxHashMap;

use super::cursor::binding_of;
use crate::{
    base::{Location, files::Vfs},
    engine::{Engine, Focus, Visit},
};

/// How far into `mkIf`, `mkMerge` and priorities to look for a definition.
const WRAPPER_DEPTH: u8 = 6;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum SymbolKind {
    Job,
    Group,
    Task,
}

#[derive(Debug)]
pub struct Symbol {
    pub name: String,
    pub kind: SymbolKind,
    /// Where the name is written.
    pub at: Location,
    /// All of its text, which holds the name.
    pub extent: Range<usize>,
    pub children: Vec<Symbol>,
}

/// A symbol of a project.
#[derive(Debug)]
pub struct SymbolMatch {
    /// The names of the job, the group and the task, as far as it has them.
    pub path: Vec<String>,
    pub kind: SymbolKind,
    pub at: Location,
}

/// The blocks of one kind by name, with every place where the name is written, the main one first.
#[derive(Default)]
struct Outline(FxHashMap<String, (Vec<Span>, Outline)>);

pub(crate) fn document_symbols(engine: &Engine, path: &str) -> Vec<Symbol> {
    let (Ok(source), mut jobs) = (engine.vfs().read_code(path), Outline::default()) else {
        return Vec::new();
    };
    engine.visit_users(source.clone(), Focus::File, |visit| {
        if visit.is_past_own_jobs {
            return ControlFlow::Break(());
        }
        jobs.add_job(visit);
        ControlFlow::Continue(())
    });
    jobs.written_in(engine.vfs(), &source, SymbolKind::Job)
}

/// The symbols whose names hold the letters of `query` in order, in any case.
pub(crate) fn project_symbols(engine: &Engine, query: &str) -> Vec<SymbolMatch> {
    let (mut jobs, mut found) = (Outline::default(), Vec::new());
    engine.visit(&engine.all_jobs(), &[], |visit| jobs.add_job(visit));
    jobs.search(engine.vfs(), &query.to_lowercase(), SymbolKind::Job, &[], &mut found);
    found
}

impl SymbolKind {
    /// The option that holds the blocks of the next kind.
    fn inner(self) -> Option<(&'static str, SymbolKind)> {
        match self {
            SymbolKind::Job => Some(("group", SymbolKind::Group)),
            SymbolKind::Group => Some(("task", SymbolKind::Task)),
            SymbolKind::Task => None,
        }
    }
}

impl Outline {
    /// The merged job has all the blocks, and its definitions have all the places.
    fn add_job(&mut self, Visit { ev, entry, value, .. }: &Visit<'_, '_>) {
        self.add(ev, SymbolKind::Job, entry.name, entry.key(), ev.ready(*value));
        entry.defs.iter().for_each(|def| self.add(ev, SymbolKind::Job, def.name, def.key, def.value));
    }

    fn add<'a>(&mut self, ev: &Eval<'a>, kind: SymbolKind, name: &str, key: Span, block: Thunk<'a>) {
        let (keys, inside) = self.0.entry(name.to_owned()).or_default();
        keys.push(key);
        let Some((option, inner)) = kind.inner() else { return };
        let holders =
            unwrapped(ev, block, WRAPPER_DEPTH).into_iter().filter_map(|block| block.as_attrs()?.get(option));
        let sets = holders.flat_map(|holder| unwrapped(ev, holder.value, WRAPPER_DEPTH));
        for attr in sets.filter_map(Value::as_attrs).flat_map(|set| set.entries) {
            inside.add(ev, inner, attr.name, attr.key, attr.value);
        }
    }

    /// The children of a block that another file names take its place.
    fn written_in(&self, vfs: &Vfs, source: &Source, kind: SymbolKind) -> Vec<Symbol> {
        let mut symbols = Vec::new();
        for (name, (keys, inside)) in &self.0 {
            let children =
                kind.inner().map_or(Vec::new(), |(_, inner)| inside.written_in(vfs, source, inner));
            let key = keys.iter().filter(|key| key.file == source.id).min();
            let Some((&key, at)) = key.and_then(|key| Some((key, vfs.locate(*key)?))) else {
                symbols.extend(children);
                continue;
            };
            let binding = binding_of(source, key).map_or(key, |node| Span::new(source.id, node.text_range()));
            // Its two ends are found apart, since the text between them may be half typed.
            let moved =
                |offset| vfs.locate(Span { start: offset, end: offset, ..key }).map(|at| at.range.start);
            let start = moved(binding.start).unwrap_or(at.range.start).min(at.range.start);
            let ends = children.iter().map(|child| child.extent.end).chain(moved(binding.end));
            let extent = start..ends.fold(at.range.end, usize::max);
            symbols.push(Symbol { name: name.clone(), kind, at, extent, children });
        }
        symbols.sort_by(|a, b| (a.at.range.start, &a.name).cmp(&(b.at.range.start, &b.name)));
        symbols.dedup_by(|a, b| a.at == b.at && a.name == b.name && a.kind == b.kind);
        symbols
    }

    fn search(
        &self,
        vfs: &Vfs,
        query: &str,
        kind: SymbolKind,
        outer: &[String],
        found: &mut Vec<SymbolMatch>,
    ) {
        for (name, (keys, inside)) in &self.0 {
            let path = [outer, std::slice::from_ref(name)].concat();
            if let Some((_, inner)) = kind.inner() {
                inside.search(vfs, query, inner, &path, found);
            }
            let mut letters = name.chars().flat_map(char::to_lowercase);
            if query.chars().all(|wanted| letters.any(|letter| letter == wanted)) {
                found.extend(keys.iter().find_map(|&key| vfs.locate(key)).map(|at| SymbolMatch {
                    path,
                    kind,
                    at,
                }));
            }
        }
    }
}

/// The values inside a definition's `mkIf`, `mkMerge` and priorities, whether they apply or not.
fn unwrapped<'a>(ev: &Eval<'a>, thunk: Thunk<'a>, depth: u8) -> Vec<Value<'a>> {
    let (Ok(()), Ok(value), 1..) = (ev.step(Span::NONE), ev.force(thunk), depth) else { return Vec::new() };
    let Some(wrapper) = value.as_attrs().filter(|attrs| attrs.get("_type").is_some()) else {
        return vec![value];
    };
    let merged = wrapper.get("contents").and_then(|contents| ev.list(contents.value).ok());
    let inner = merged
        .into_iter()
        .flat_map(|list| list.items)
        .copied()
        .chain(wrapper.get("content").map(|attr| attr.value));
    inner.flat_map(|inner| unwrapped(ev, inner, depth - 1)).collect()
}
