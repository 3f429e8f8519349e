//! Writes a duration with the units that are within reach of a place in a file.

use nix::{
    Source, Span,
    syntax::{SyntaxKind::*, SyntaxNode, binder},
};
use schema::{Dialect, TIME_UNITS};

use super::{node_at, values::in_place_of};
use crate::{
    base::{Edit, Fix},
    job::Duration,
    rules::Cx,
};

/// The ways to a unit, the shortest first.
const ROUTES: [&[&str]; 5] =
    [&[], &["time"], &["nix-nomad", "time"], &["lib", "time"], &["nix-nomad", "lib", "time"]];

/// How many variables are followed from one to the next.
const MOST_HOPS: u8 = 12;

impl Cx<'_, '_> {
    /// Replaces the literal at `at` with `duration`.
    pub(in crate::rules) fn write_duration(&self, at: Span, duration: Duration) -> Option<Fix<Span>> {
        let source = self.source_to_search(at.file)?;
        let literal = node_at(&source, at).filter(super::values::is_literal)?;
        let Some((count, unit, size)) = duration.in_largest_unit() else {
            return Some(Fix::replace("Change to `0`", at, "0"));
        };
        let scope = Scope { cx: self, source: &source };
        let (factor, argument) = match scope.route(&literal, unit) {
            Some(route) => ([route, &[unit]].concat().join("."), None),
            None => match scope.add_argument(&literal) {
                Some((edit, units)) => (format!("{units}.{unit}"), Some(edit)),
                None => (size.to_string(), None),
            },
        };
        let product = format!("{count} * {factor}");
        let mut fix = Fix::replace(format!("Change to `{product}`"), at, in_place_of(&literal, product));
        fix.edits.extend(argument);
        Some(fix)
    }
}

/// What an expression is known to be.
#[derive(Clone, Copy, PartialEq)]
enum Meaning {
    /// The flake input `nix-nomad`.
    Flake,
    /// A set with `time` in it.
    HasTime,
    Time,
    Unit(&'static str),
    /// nixpkgs' `lib`, which has none of these.
    PlainLib,
}

impl Meaning {
    fn member(self, name: &str) -> Option<Meaning> {
        match (self, name) {
            (Meaning::Flake, "lib") => Some(Meaning::HasTime),
            (Meaning::HasTime, "time") => Some(Meaning::Time),
            (Meaning::Time, _) => {
                TIME_UNITS.iter().find(|(unit, _)| *unit == name).map(|(unit, _)| Meaning::Unit(unit))
            }
            _ => None,
        }
    }
}

struct Scope<'s, 'c, 'a> {
    cx: &'s Cx<'c, 'a>,
    source: &'s Source,
}

impl Scope<'_, '_, '_> {
    fn route(&self, at: &SyntaxNode, unit: &'static str) -> Option<&'static [&'static str]> {
        ROUTES.into_iter().find(|route| {
            let mut names = route.iter().chain([&unit]);
            let first = names.next().and_then(|name| self.variable(at, name, MOST_HOPS));
            first.and_then(|first| names.try_fold(first, |set, name| set.member(name)))
                == Some(Meaning::Unit(unit))
        })
    }

    fn meaning(&self, expr: &SyntaxNode, hops: u8) -> Option<Meaning> {
        let (hops, first) = (hops.checked_sub(1)?, expr.first_child());
        match expr.kind() {
            NODE_IDENT => self.variable(expr, &expr.to_string(), hops),
            NODE_PAREN | NODE_INHERIT_FROM => self.meaning(&first?, hops),
            NODE_SELECT => {
                let (set, path) = (first?, expr.children().nth(1)?);
                path.children().try_fold(self.meaning(&set, hops)?, |set, name| set.member(&name.to_string()))
            }
            _ => None,
        }
    }

    /// What `name` means at `at`. As in Nix, any binding wins over any `with`.
    fn variable(&self, at: &SyntaxNode, name: &str, hops: u8) -> Option<Meaning> {
        let hops = hops.checked_sub(1)?;
        if let Some(binder) = binder(at, name) {
            return self.bound(&binder, name, hops);
        }
        let opened = at
            .ancestors()
            .filter(|node| node.next_sibling().is_none())
            .filter_map(|body| body.parent().filter(|with| with.kind() == NODE_WITH)?.first_child());
        for set in opened.take(MOST_HOPS.into()) {
            if let Some(member) = self.meaning(&set, hops / 2)?.member(name) {
                return Some(member);
            }
        }
        None
    }

    fn bound(&self, binder: &SyntaxNode, name: &str, hops: u8) -> Option<Meaning> {
        let first = binder.first_child()?;
        match binder.kind() {
            NODE_LAMBDA => self.argument(binder, name).filter(|_| first.kind() == NODE_PATTERN),
            NODE_INHERIT if first.kind() == NODE_INHERIT_FROM => self.meaning(&first, hops)?.member(name),
            NODE_INHERIT => self.variable(&binder.parent()?.parent()?, name, hops),
            _ if first.text() == name => self.meaning(&binder.last_child()?, hops),
            _ => None,
        }
    }

    /// A helper's argument can be anything, so it counts only if the helper already takes units from it.
    fn argument(&self, function: &SyntaxNode, name: &str) -> Option<Meaning> {
        let span = Span::new(self.source.id, function.text_range());
        let text = self.source.text.get(span.range())?;
        let dialect = self.cx.ev.journal.is_module(span).then_some(self.cx.flavor.dialect);
        let takes_units = || {
            ["with time;", "inherit (time)"].iter().any(|usage| text.contains(usage))
                || TIME_UNITS.iter().any(|(unit, _)| text.contains(&format!(" time.{unit}")))
        };
        match (name, dialect) {
            ("nix-nomad", Some(Dialect::Current)) | ("lib", Some(Dialect::Legacy)) => Some(Meaning::HasTime),
            ("time", Some(Dialect::Legacy)) => Some(Meaning::Time),
            ("time", _) if takes_units() => Some(Meaning::Time),
            ("nix-nomad" | "lib", _) if text.contains(&format!("{name}.time")) => Some(Meaning::HasTime),
            ("nix-nomad", _) if text.contains("nix-nomad.lib.") => Some(Meaning::Flake),
            ("lib", Some(Dialect::Current)) => Some(Meaning::PlainLib),
            _ => None,
        }
    }

    /// Makes the module around `at` take the argument that has the units, and gives their path.
    fn add_argument(&self, at: &SyntaxNode) -> Option<(Edit<Span>, &'static str)> {
        let (name, units) = (self.cx.flavor.dialect.time_argument(), self.cx.flavor.dialect.time_path());
        let span = |node: &SyntaxNode| Span::new(self.source.id, node.text_range());
        let insert = |start: u32, text| Edit { at: Span { file: self.source.id, start, end: start }, text };
        let journal = &self.cx.ev.journal;
        let function =
            at.ancestors().find(|node| node.kind() == NODE_LAMBDA && journal.is_module(span(node)));
        let is_plain_module = || journal.is_module(Span { file: self.source.id, start: 0, end: 0 });
        let module = function
            .clone()
            .or_else(|| at.ancestors().last().filter(|_| is_plain_module())?.first_child())?;
        let is_captured = |(offset, _)| {
            let node = self.source.parse().token_at(offset as u32).and_then(|token| token.parent());
            node.is_some_and(|node| {
                node.kind() == NODE_IDENT
                    && node.text() == name
                    && module.text_range().contains_range(node.text_range())
                    && node.parent().is_some_and(|it| it.kind() != NODE_ATTRPATH)
            })
        };
        // Searching the text is much faster than walking the tree, and each finding does it.
        let text = &self.source.text;
        if binder(at, name).is_some() || text.contains(name) && text.match_indices(name).any(is_captured) {
            return None;
        }
        let header = format!("{{ {name}, ... }}");
        let edit = match function.and_then(|function| function.first_child()) {
            None if text.split_inclusive('\n').next().is_some_and(|line| line.ends_with("\r\n")) => {
                insert(span(&module).start, header + ":\r\n")
            }
            None => insert(span(&module).start, header + ":\n"),
            Some(unused) if unused.text() == "_" => Edit { at: span(&unused), text: header },
            Some(pattern) => {
                let dots = pattern
                    .children_with_tokens()
                    .find(|child| child.kind() == TOKEN_ELLIPSIS)?
                    .into_token()?;
                let space = dots.prev_token().filter(|token| token.kind() == TOKEN_WHITESPACE);
                let space = space.as_ref().map_or(" ", |token| super::last_line(token.text()));
                insert(dots.text_range().start().into(), format!("{name},{space}"))
            }
        };
        Some((edit, units))
    }
}
