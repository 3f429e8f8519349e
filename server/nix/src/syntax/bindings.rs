//! Lowers the bindings of sets and `let`s, joining `a.b = …; a.c = …;` into one nested set as Nix's parser does.

use bumpalo::collections::Vec as ArenaVec;
use rnix::SyntaxKind::*;
use rowan::TextRange;
use rustc_hash::FxHashMap;

use super::{
    ir::{Binding, Bindings, Bound, Expr, ExprKind},
    lower::{Lowering, Scope},
    outline::Outline,
    strings::Piece,
};
use crate::{Fault, Problem, Span, names, spelling};

/// One binding, or what is left of it once the first names of its path have been taken off.
#[derive(Clone, Copy)]
struct Written<'t> {
    /// The names that are left; never empty.
    path: &'t [Outline<'t>],
    value: Right<'t>,
}

#[derive(Clone, Copy)]
enum Right<'t> {
    Expr(&'t Outline<'t>),
    Inherit,
    InheritFrom(&'t Outline<'t>),
}

impl<'t> Written<'t> {
    /// Adds the bindings of a set or a `let` to `all`.
    fn collect(node: &Outline<'t>, all: &mut ArenaVec<'t, Written<'t>>) {
        all.reserve(node.children.len());
        for entry in node.children {
            let (keys, value) = match (entry.kind, entry.children) {
                (NODE_ATTRPATH_VALUE, [path, value]) => {
                    all.push(Written { path: path.children, value: Right::Expr(value) });
                    continue;
                }
                (NODE_INHERIT, [Outline { kind: NODE_INHERIT_FROM, children: [from], .. }, keys @ ..]) => {
                    (keys, Right::InheritFrom(from))
                }
                (NODE_INHERIT, keys) => (keys, Right::Inherit),
                _ => continue,
            };
            all.extend(keys.chunks(1).map(|path| Written { path, value }));
        }
    }

    /// The rest of `a.b = …` after `a`.
    fn tail(self) -> Option<Written<'t>> {
        (self.path.len() > 1).then(|| Written { path: &self.path[1..], ..self })
    }

    /// The set in `a = { … }`.
    fn literal_set(self) -> Option<&'t Outline<'t>> {
        let (Right::Expr(value), [_]) = (self.value, self.path) else { return None };
        let mut unwrapped = std::iter::successors(Some(value), |node| node.first());
        unwrapped.find(|node| node.kind != NODE_PAREN).filter(|node| node.kind == NODE_ATTR_SET)
    }

    fn is_set(self) -> bool {
        self.path.len() > 1 || self.literal_set().is_some()
    }
}

fn is_recursive(node: &Outline<'_>) -> bool {
    node.kind == NODE_LEGACY_LET || node.first().is_some_and(|first| first.kind == TOKEN_REC)
}

impl<'t> Lowering<'t> {
    pub(super) fn set(&mut self, node: &'t Outline<'t>) -> ExprKind {
        ExprKind::Set(self.bindings(self.written_in(node), is_recursive(node), None).0)
    }

    pub(super) fn let_in(&mut self, node: &'t Outline<'t>) -> ExprKind {
        let (bindings, body) = self.bindings(self.written_in(node), true, node.children.last());
        for [key, _] in &bindings.dynamic {
            self.problems.push(Problem::new(Fault::Syntax, key.span, "a `let` cannot bind a computed name"));
        }
        ExprKind::Let(bindings, Box::new(body))
    }

    fn written_in(&self, node: &Outline<'t>) -> &'t [Written<'t>] {
        let mut written = ArenaVec::new_in(self.arena);
        Written::collect(node, &mut written);
        written.into_bump_slice()
    }

    /// The name that `key` spells, unless it is computed.
    pub(super) fn static_key(&self, key: &'t Outline<'t>) -> Option<&'t str> {
        match key.kind {
            NODE_IDENT => Some(self.text(key)),
            NODE_DYNAMIC => self.static_key(key.first().filter(|inner| inner.kind == NODE_STRING)?),
            _ => match &self.pieces(key)[..] {
                [Piece::Text(text)] => Some(self.arena.alloc_str(&text.value)),
                _ => None,
            },
        }
    }

    /// Lowers `written`, and `body` in the scope that they open.
    fn bindings(
        &mut self,
        written: &[Written<'t>],
        recursive: bool,
        body: Option<&'t Outline<'t>>,
    ) -> (Box<Bindings>, Expr) {
        let (mut named, mut computed) = (ArenaVec::with_capacity_in(written.len(), self.arena), Vec::new());
        for binding in written {
            match self.static_key(&binding.path[0]) {
                Some(name) => named.push((name, binding)),
                None => computed.push(*binding),
            }
        }
        named.sort_by(|a, b| names::compare(a.0, b.0));
        let by_name = || named.chunk_by(|a, b| names::are_equal(a.0, b.0));
        if recursive {
            self.scopes.push(Scope::Names(by_name().map(|same| same[0].0).collect(), None));
        }
        let mut bindings =
            Box::new(Bindings { recursive, named: Vec::with_capacity(named.len()), ..Bindings::default() });
        let mut source_indexes = FxHashMap::default();
        for same in by_name() {
            let binding = self.binding(same, &mut bindings, &mut source_indexes);
            bindings.named.push(binding);
        }
        for binding in computed {
            let key = &binding.path[0];
            if !matches!(binding.value, Right::Expr(_)) {
                self.problems.push(Problem::new(
                    Fault::Syntax,
                    self.span(key),
                    "`inherit` cannot take a computed name",
                ));
            }
            bindings.dynamic.push([self.expr(key), self.joined(&[binding])]);
        }
        let body = self.optional(body);
        if recursive {
            self.scopes.pop();
        }
        (bindings, body)
    }

    /// Lowers all the bindings that start with one name.
    fn binding(
        &mut self,
        same: &[(&'t str, &Written<'t>)],
        into: &mut Bindings,
        source_indexes: &mut FxHashMap<TextRange, usize>,
    ) -> Binding {
        let (name, first) = same[0];
        let key = self.span(&first.path[0]);
        let (mut joined, mut more_keys) = (Vec::new(), Vec::new());
        for &(_, other) in &same[1..] {
            let again = self.span(&other.path[0]);
            if first.is_set() && other.is_set() {
                joined.push(*other);
                more_keys.push(again);
            } else {
                let message = format!(
                    "`{}` is already defined in this set; keep one of the two",
                    spelling::attribute(name)
                );
                self.problems.push(
                    Problem::new(Fault::DuplicateAttribute, again, message)
                        .related(key, "first defined here"),
                );
            }
        }
        let value = match first.value {
            _ if !joined.is_empty() => {
                joined.insert(0, *first);
                Bound::Expr(self.joined(&joined))
            }
            Right::Expr(_) => Bound::Expr(self.joined(&[*first])),
            Right::Inherit => {
                let own = into.recursive.then(|| self.scopes.pop()).flatten();
                let kind = self.name(name, key);
                self.scopes.extend(own);
                Bound::Inherit(Expr { kind, span: key })
            }
            Right::InheritFrom(from) => {
                Bound::InheritFrom(*source_indexes.entry(from.range).or_insert_with(|| {
                    into.sources.push(self.expr(from));
                    into.sources.len() - 1
                }))
            }
        };
        Binding { name: name.into(), key, more_keys, value }
    }

    /// The value that `parts`, which start with the same name, give that name together.
    fn joined(&mut self, parts: &[Written<'t>]) -> Expr {
        if let [Written { path: [_], value: Right::Expr(value) }] = parts {
            return self.expr(value);
        }
        let mut inner = ArenaVec::from_iter_in(parts.iter().filter_map(|part| part.tail()), self.arena);
        parts.iter().filter_map(|part| part.literal_set()).for_each(|set| Written::collect(set, &mut inner));
        inner.sort_by_key(|binding| binding.path[0].range.start());
        let first_literal = parts[0].literal_set();
        let span = match (first_literal, parts[0].tail(), parts[0].value) {
            (Some(set), ..) => self.span(set),
            (_, Some(tail), Right::Expr(value)) => {
                Span { end: self.span(value).end, ..self.span(&tail.path[0]) }
            }
            _ => self.span(&parts[0].path[0]),
        };
        let (bindings, _) = self.bindings(&inner, first_literal.is_some_and(is_recursive), None);
        Expr { kind: ExprKind::Set(bindings), span }
    }
}
