//! Lowers the bindings of sets and `let`s, joining `a.b = …; a.c = …;` into one nested set as Nix's parser does.

use std::borrow::Cow;

use rnix::SyntaxKind::*;
use rowan::TextRange;
use rustc_hash::FxHashMap;

use super::{
    green::Element,
    ir::{Binding, Bindings, Bound, Expr, ExprKind},
    lower::{Lowering, Scope},
    strings::Piece,
};
use crate::{Fault, Problem, Span, spelling};

/// One binding, or what is left of it once the first names of its path have been taken off.
#[derive(Clone, Copy)]
struct Written<'p, 't> {
    /// The names that are left; never empty.
    path: &'p [Element<'t>],
    value: Right<'t>,
}

#[derive(Clone, Copy)]
enum Right<'t> {
    Expr(Element<'t>),
    Inherit,
    InheritFrom(Element<'t>),
}

/// The bindings of one node. The paths lie end to end in `keys`.
#[derive(Default)]
struct Body<'t> {
    keys: Vec<Element<'t>>,
    bindings: Vec<(usize, Right<'t>)>,
}

impl<'t> Body<'t> {
    fn add(&mut self, node: Element<'t>) {
        for entry in node.nodes() {
            let mut parts = entry.nodes();
            if entry.kind() == NODE_INHERIT {
                let mut parts = parts.peekable();
                let from = parts
                    .next_if(|part| part.kind() == NODE_INHERIT_FROM)
                    .and_then(|from| from.nodes().next());
                for key in parts {
                    self.keys.push(key);
                    self.bindings.push((self.keys.len(), from.map_or(Right::Inherit, Right::InheritFrom)));
                }
            } else if let (NODE_ATTRPATH_VALUE, Some(path), Some(value)) =
                (entry.kind(), parts.next(), parts.next())
            {
                self.keys.extend(path.nodes());
                self.bindings.push((self.keys.len(), Right::Expr(value)));
            }
        }
    }

    fn of(node: Element<'t>) -> Body<'t> {
        let mut body = Body::default();
        body.add(node);
        body
    }

    fn written(&self) -> impl Iterator<Item = Written<'_, 't>> {
        let mut start = 0;
        self.bindings.iter().map(move |&(end, value)| Written {
            path: &self.keys[std::mem::replace(&mut start, end)..end],
            value,
        })
    }
}

impl<'p, 't> Written<'p, 't> {
    /// The rest of `a.b = …` after `a`.
    fn tail(self) -> Option<Written<'p, 't>> {
        (self.path.len() > 1).then(|| Written { path: &self.path[1..], ..self })
    }

    /// The set in `a = { … }`.
    fn literal_set(self) -> Option<Element<'t>> {
        let (Right::Expr(value), [_]) = (self.value, self.path) else { return None };
        let mut unwrapped = std::iter::successors(Some(value), |node| node.nodes().next());
        unwrapped.find(|node| node.kind() != NODE_PAREN).filter(|node| node.kind() == NODE_ATTR_SET)
    }

    fn is_set(self) -> bool {
        self.path.len() > 1 || self.literal_set().is_some()
    }
}

fn is_recursive(node: Element<'_>) -> bool {
    node.children().next().is_some_and(|first| matches!(first.kind(), TOKEN_REC | TOKEN_LET))
}

impl<'t> Lowering<'t> {
    pub(super) fn set(&mut self, node: Element<'t>) -> ExprKind {
        ExprKind::Set(Box::new(self.bindings(Body::of(node).written(), is_recursive(node), None).0))
    }

    pub(super) fn let_in(&mut self, node: Element<'t>) -> ExprKind {
        let (bindings, body) = self.bindings(Body::of(node).written(), true, node.nodes().last());
        for [key, _] in &bindings.dynamic {
            self.problems.push(Problem::new(Fault::Syntax, key.span, "a `let` cannot bind a computed name"));
        }
        ExprKind::Let(Box::new(bindings), Box::new(body))
    }

    /// The name that `key` spells, unless it is computed.
    pub(super) fn static_key(&self, key: Element<'t>) -> Option<Cow<'t, str>> {
        match key.kind() {
            NODE_IDENT => Some(self.text(key).into()),
            NODE_DYNAMIC => self.static_key(key.nodes().next().filter(|inner| inner.kind() == NODE_STRING)?),
            _ => match &mut self.pieces(key)[..] {
                [Piece::Text(text)] => Some(std::mem::take(&mut text.value).into()),
                _ => None,
            },
        }
    }

    /// Lowers `written`, and `body` in the scope that they open.
    fn bindings<'p>(
        &mut self,
        written: impl Iterator<Item = Written<'p, 't>>,
        recursive: bool,
        body: Option<Element<'t>>,
    ) -> (Bindings, Expr)
    where
        't: 'p,
    {
        let (mut named, mut computed) = (Vec::with_capacity(written.size_hint().0), Vec::new());
        for binding in written {
            match self.static_key(binding.path[0]) {
                Some(name) => named.push((name, binding)),
                None => computed.push(binding),
            }
        }
        named.sort_by(|a, b| a.0.cmp(&b.0));
        let by_name = || named.chunk_by(|a, b| a.0 == b.0);
        if recursive {
            self.scopes.push(Scope::Names(by_name().map(|same| same[0].0.clone()).collect(), None));
        }
        let mut bindings =
            Bindings { recursive, named: Vec::with_capacity(named.len()), ..Bindings::default() };
        let mut source_indexes = FxHashMap::default();
        for same in by_name() {
            let binding = self.binding(same, &mut bindings, &mut source_indexes);
            bindings.named.push(binding);
        }
        for binding in computed {
            let key = binding.path[0];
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
        same: &[(Cow<'t, str>, Written<'_, 't>)],
        into: &mut Bindings,
        source_indexes: &mut FxHashMap<TextRange, usize>,
    ) -> Binding {
        let (name, first) = &same[0];
        let key = self.span(first.path[0]);
        let (mut joined, mut more_keys) = (Vec::new(), Vec::new());
        for &(_, other) in &same[1..] {
            let again = self.span(other.path[0]);
            if first.is_set() && other.is_set() {
                joined.push(other);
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
        Binding { name: (**name).into(), key, more_keys, value }
    }

    /// The value that `parts`, which start with the same name, give that name together.
    fn joined(&mut self, parts: &[Written<'_, 't>]) -> Expr {
        if let [Written { path: [_], value: Right::Expr(value) }] = parts {
            return self.expr(*value);
        }
        let mut literals = Body::default();
        parts.iter().filter_map(|part| part.literal_set()).for_each(|set| literals.add(set));
        let mut inner: Vec<_> =
            parts.iter().filter_map(|part| part.tail()).chain(literals.written()).collect();
        inner.sort_by_key(|binding| binding.path[0].range.start());
        let first_literal = parts[0].literal_set();
        let span = match (first_literal, parts[0].tail(), parts[0].value) {
            (Some(set), ..) => self.span(set),
            (_, Some(tail), Right::Expr(value)) => {
                Span { end: self.span(value).end, ..self.span(tail.path[0]) }
            }
            _ => self.span(parts[0].path[0]),
        };
        let (bindings, _) = self.bindings(inner.into_iter(), first_literal.is_some_and(is_recursive), None);
        Expr { kind: ExprKind::Set(Box::new(bindings)), span }
    }
}
