//! Fixes that change an attribute's name, at every place where a set writes it.

use std::sync::Arc;

use nix::{
    Source, Span, spelling,
    syntax::{
        SyntaxKind::*,
        SyntaxNode,
        ir::{Binding, Bound, Expr, ExprKind},
    },
};

use super::{
    last_line, node_at,
    sharing::{is_used_as_variable, name_of},
    values::as_operand,
};
use crate::base::{Edit, Fix, splice};

/// One attribute of one set. `a.b = 1; a.c = 2;` writes the key `a` twice.
pub(in crate::rules) struct Key {
    source: Arc<Source>,
    /// Never empty, and in the order of the text.
    names: Vec<SyntaxNode>,
}

impl Key {
    /// The key whose first place is `at`, unless its name is computed or its `rec` set uses it as a variable.
    pub(in crate::rules) fn at(source: Arc<Source>, at: Span) -> Option<Key> {
        let binding =
            binding_at(source.lowered().root.as_ref().ok()?, at, names_around(&source, at).as_deref())?;
        let name = |&span| {
            let node = node_at(&source, span)?;
            node.descendants().find(|node| matches!(node.kind(), NODE_IDENT | NODE_STRING))
        };
        let mut names: Vec<_> =
            [&at].into_iter().chain(&binding.more_keys).map(name).collect::<Option<_>>()?;
        names.sort_by_key(|name| name.text_range().start());
        (!is_used_as_variable(&names[0])).then_some(Key { source, names })
    }

    pub(in crate::rules) fn first(&self) -> &SyntaxNode {
        &self.names[0]
    }

    /// The expression after `=`, if the key is written once and ends its path.
    pub(in crate::rules) fn value(&self) -> Option<SyntaxNode> {
        let [name] = &self.names[..] else { return None };
        binding_of(name).filter(|_| name.next_sibling().is_none())?.last_child()
    }

    /// The names inside the value, if it is a set that is written out.
    pub(in crate::rules) fn inner_names(&self) -> Option<Vec<String>> {
        let mut inner = Vec::new();
        for name in &self.names {
            let binding = binding_of(name)?;
            match name.next_sibling() {
                Some(next) => inner.push(next),
                None => {
                    let set = binding.last_child().filter(|value| value.kind() == NODE_ATTR_SET)?;
                    inner.extend(set.children().filter_map(|entry| entry.first_child()?.first_child()));
                }
            }
        }
        Some(inner.iter().map(ToString::to_string).collect())
    }

    /// `path` is Nix source, such as `killTimeout` or `config.image`.
    pub(in crate::rules) fn rename(&self, path: &str) -> Option<Fix<Span>> {
        let mut edits = Vec::new();
        for name in &self.names {
            let parent = name.parent()?;
            if parent.kind() != NODE_INHERIT {
                edits.push(self.replace(name, path));
                continue;
            }
            let from = parent.children().find(|child| child.kind() == NODE_INHERIT_FROM);
            let from = from.and_then(|from| from.first_child()).map(|set| as_operand(&set) + ".");
            let binding = format!("{path} = {}{name};", from.as_deref().unwrap_or_default());
            if parent.children().count() == 1 + usize::from(from.is_some()) {
                edits.push(self.replace(&parent, binding));
            } else {
                edits.extend([self.delete(name), self.add_after(&parent, &binding)]);
            }
        }
        Some(fix(format!("Change to `{path}`"), edits))
    }

    /// Renames the key, and puts what `convert` makes of the value in its place.
    pub(in crate::rules) fn rewrite(
        &self,
        path: &str,
        convert: impl FnOnce(&SyntaxNode) -> Option<String>,
    ) -> Option<Fix<Span>> {
        let value = self.value()?;
        let mut fix = self.rename(path)?;
        fix.edits.push(self.replace(&value, convert(&value)?));
        Some(fix)
    }

    /// Makes the value the one element of a list named `list`.
    pub(in crate::rules) fn enlist(&self, list: &str) -> Option<Fix<Span>> {
        let title = format!("Change to `{list} = [ … ];`");
        if self.value().is_some() {
            return Some(Fix {
                title,
                ..self.rewrite(list, |value| Some(format!("[ {} ]", as_operand(value))))?
            });
        }
        let parts: Vec<_> = self.names.iter().map(|name| self.inside(name)).collect::<Option<_>>()?;
        let first = binding_of(self.first())?;
        let line = space_before(&first);
        let inside = if line.contains('\n') && (parts.len() > 1 || parts[0].contains('\n')) {
            parts.iter().map(|part| format!("{line}  {part}")).collect::<String>() + &line
        } else if parts.iter().any(|part| part.contains('#')) {
            // A comment would swallow the rest of the line.
            return None;
        } else {
            format!(" {} ", parts.join(" "))
        };
        let at = Span { start: self.span(self.first()).start, ..self.span(&first) };
        let mut edits = vec![Edit { at, text: format!("{list} = [ {{{inside}}} ];") }];
        for name in &self.names[1..] {
            edits.push(self.delete(&binding_of(name)?));
        }
        Some(fix(title, edits))
    }

    /// The bindings that one place puts inside the key.
    fn inside(&self, name: &SyntaxNode) -> Option<&str> {
        let binding = binding_of(name)?;
        if let Some(next) = name.next_sibling() {
            return self
                .source
                .text
                .get(Span { start: self.span(&next).start, ..self.span(&binding) }.range());
        }
        let set = self.source.text.get(self.span(&binding.last_child()?).range())?;
        Some(set.strip_prefix('{')?.strip_suffix('}')?.trim())
    }

    /// Replaces the one binding of the key with `bindings`, each under the same outer path.
    pub(in crate::rules) fn expand(&self, bindings: &[String]) -> Option<Fix<Span>> {
        let binding = self.value()?.parent()?;
        let outer = self.outer_path(self.first())?;
        let lines: Vec<_> = bindings.iter().map(|line| format!("{outer}{line}")).collect();
        let edit = self.replace(&binding, lines.join(&space_before(&binding)));
        Some(fix(format!("Change to `{}`", bindings.first()?), vec![edit]))
    }

    pub(in crate::rules) fn remove(&self) -> Option<Fix<Span>> {
        let edit = |name: &SyntaxNode| {
            let Some(binding) = binding_of(name) else { return Some(self.delete(name)) };
            Some(match self.outer_path(name)?.strip_suffix('.') {
                // The block around it stays, since an empty one can mean something.
                Some(outer) if self.outer_is_written_once(name) => {
                    self.replace(&binding, format!("{outer} = {{ }};"))
                }
                _ => self.delete(&binding),
            })
        };
        Some(fix(format!("Remove `{}`", self.first()), self.names.iter().map(edit).collect::<Option<_>>()?))
    }

    fn outer_is_written_once(&self, name: &SyntaxNode) -> bool {
        let outer = name.prev_sibling().and_then(|outer| Key::at(self.source.clone(), self.span(&outer)));
        outer.is_some_and(|outer| outer.names.len() == 1)
    }

    /// Moves the attribute from the set `from` into its sibling `to`.
    pub(in crate::rules) fn move_over(&self, from: &str, to: &str) -> Option<Fix<Span>> {
        let mut edits: Vec<Edit<Span>> = Vec::new();
        for name in &self.names {
            if let Some(outer) = name.prev_sibling() {
                edits.push((outer.text() == from).then(|| self.replace(&outer, to))?);
                continue;
            }
            let binding = binding_of(name)?;
            let set = binding.parent().filter(|set| set.text().char_at(0.into()) == Some('{'))?;
            let holder = set.parent().filter(|holder| holder.kind() == NODE_ATTRPATH_VALUE)?;
            let outer = holder.first_child()?.last_child().filter(|outer| outer.text() == from)?;
            if set.children().count() == 1 {
                edits.push(self.replace(&outer, to));
                continue;
            }
            let moved = self.add_after(&holder, &format!("{}{to}.{binding}", self.outer_path(&outer)?));
            edits.push(self.delete(&binding));
            match edits.iter_mut().find(|edit| edit.at == moved.at) {
                Some(earlier) => earlier.text += &moved.text,
                None => edits.push(moved),
            }
        }
        self.if_it_loads(fix(format!("Move to `{to}.{}`", self.first()), edits))
    }

    /// `fix`, unless it makes Nix refuse the file, as by writing a name twice. It parses the whole file.
    pub(in crate::rules) fn if_it_loads(&self, fix: Fix<Span>) -> Option<Fix<Span>> {
        let text = splice(&self.source.text, fix.edits.iter().map(|edit| (edit.at.range(), &*edit.text)));
        let fixed = Source::new(self.source.id, self.source.path.clone(), text);
        (fixed.lowered().problems.len() <= self.source.lowered().problems.len()).then_some(fix)
    }

    /// Renames an attribute whose name is the user's own, such as a job's.
    pub(in crate::rules) fn relabel(&self, label: &str) -> Option<Fix<Span>> {
        self.if_it_loads(self.rename(&spelling::attribute(label))?)
    }

    /// What stands before `name` in its path, with the last dot.
    fn outer_path(&self, name: &SyntaxNode) -> Option<&str> {
        self.source.text.get(Span { end: self.span(name).start, ..self.span(&name.parent()?) }.range())
    }

    fn span(&self, node: &SyntaxNode) -> Span {
        Span::new(self.source.id, node.text_range())
    }

    fn replace(&self, node: &SyntaxNode, text: impl Into<String>) -> Edit<Span> {
        Edit { at: self.span(node), text: text.into() }
    }

    fn add_after(&self, binding: &SyntaxNode, text: &str) -> Edit<Span> {
        let at = self.span(binding);
        Edit { at: Span { start: at.end, ..at }, text: space_before(binding) + text }
    }

    /// Takes the space before the node with it, unless more follows on its line.
    fn delete(&self, node: &SyntaxNode) -> Edit<Span> {
        let (mut at, space) = (self.span(node), space_before(node));
        let (before, after) = (&self.source.text[..at.start as usize], &self.source.text[at.end as usize..]);
        if before.ends_with(&space) && (!space.contains('\n') || after.starts_with(['\r', '\n'])) {
            at.start -= space.len() as u32;
        }
        Edit { at, text: String::new() }
    }
}

fn fix(title: String, edits: Vec<Edit<Span>>) -> Fix<Span> {
    Fix { title, edits, safe: false }
}

/// The names of the bindings that hold `at`, if all are plain.
fn names_around(source: &Source, at: Span) -> Option<Vec<String>> {
    let holders =
        source.parse().token_at(at.start)?.parent_ancestors().filter_map(|node| match node.kind() {
            NODE_ATTRPATH_VALUE => node.first_child(),
            NODE_INHERIT => Some(node),
            _ => None,
        });
    let mut names: Vec<_> =
        holders.flat_map(|path| path.children()).map(|name| name_of(&name)).collect::<Option<_>>()?;
    names.sort();
    names.dedup();
    Some(names)
}

/// With the `names` around the key, it passes over the other bindings, of which a file can have thousands.
fn binding_at<'e>(expr: &'e Expr, key: Span, names: Option<&[String]>) -> Option<&'e Binding> {
    let mut found = None;
    if let ExprKind::Set(set) = &expr.kind {
        if let Some(names) = names {
            let named = |name: &String| set.named.binary_search_by(|it| (*it.name).cmp(name)).ok();
            return names.iter().filter_map(named).map(|index| &set.named[index]).find_map(|binding| {
                match &binding.value {
                    _ if binding.key == key => Some(binding),
                    Bound::Expr(value) => binding_at(value, key, Some(names)),
                    _ => None,
                }
            });
        }
        found = set.named.iter().find(|binding| binding.key == key);
    }
    expr.for_each_child(|child| {
        // A set that dotted keys make has parts outside its span.
        if found.is_none() && (child.span.contains(key) || matches!(child.kind, ExprKind::Set(_))) {
            found = binding_at(child, key, names);
        }
    });
    found
}

/// The `a.b = c;` whose path has `name`.
fn binding_of(name: &SyntaxNode) -> Option<SyntaxNode> {
    name.parent()?.parent().filter(|binding| binding.kind() == NODE_ATTRPATH_VALUE)
}

/// A line break with the node's indentation if it starts a line, or else a space.
fn space_before(node: &SyntaxNode) -> String {
    let space = node.first_token().and_then(|token| token.prev_token());
    let space = space.filter(|token| token.kind() == TOKEN_WHITESPACE);
    space.map_or(" ".to_owned(), |token| last_line(token.text()).to_owned())
}
