//! Finds every place where a block's label is written. A merged job remembers only one.

use nix::{
    Source, Span,
    eval::{Eval, Thunk},
    syntax::{SyntaxKind, SyntaxNode, keys_of},
};

use crate::features::ide::cursor::syntax::name_of;

/// Adds the keys at `path` in one definition of a job, whether their conditions hold or not.
pub(crate) fn in_definition<'a>(ev: &Eval<'a>, definition: Thunk<'a>, path: &[&str], keys: &mut Vec<Span>) {
    let (Ok(value), [name, rest @ ..]) = (ev.force(definition), path) else { return };
    let mut descend = |inner, path| {
        _ = ev.nested(value.span, || ev.step(value.span).map(|()| in_definition(ev, inner, path, keys)));
    };
    value.as_list().into_iter().flat_map(|list| list.items).for_each(|&item| descend(item, path));
    let Some(attrs) = value.as_attrs() else { return };
    let wrappers = if attrs.get("_type").is_some() { ["content", "contents"] } else { ["config", "imports"] };
    wrappers.iter().filter_map(|name| attrs.get(name)).for_each(|inner| descend(inner.value, path));
    match attrs.get(name) {
        Some(attr) if rest.is_empty() => keys.push(attr.key),
        Some(attr) => descend(attr.value, rest),
        None => {}
    }
}

/// The name in a binding's path that `span` lies in.
pub(crate) fn at(source: &Source, span: Span) -> Option<SyntaxNode> {
    source.text.get(span.range()).filter(|_| source.path.ends_with(".nix"))?;
    let key = source.parse().token_at(span.start)?.parent()?;
    let path = key.parent().filter(|path| path.kind() == SyntaxKind::NODE_ATTRPATH)?;
    (path.parent()?.kind() == SyntaxKind::NODE_ATTRPATH_VALUE).then_some(key)
}

/// The keys that Nix takes as one with `key`, itself among them, as in `task.a.x = 1; task.a.y = 2;`.
pub(crate) fn twins(source: &Source, key: &SyntaxNode) -> Vec<Span> {
    let (mut path, mut set) = (Vec::new(), None);
    let mut binding = key.parent().and_then(|path| path.parent());
    while let Some(current) = binding {
        let before = keys_of(&current).filter(|other| other.text_range().start() <= key.text_range().start());
        path.splice(0..0, before.map(|key| name_of(&key)));
        set = current.parent();
        let outer =
            set.as_ref().filter(|set| set.kind() == SyntaxKind::NODE_ATTR_SET).and_then(SyntaxNode::parent);
        binding = outer.filter(|outer| outer.kind() == SyntaxKind::NODE_ATTRPATH_VALUE);
    }
    let mut found = Vec::new();
    set.inspect(|set| follow(set, &path, &mut found));
    found.iter().map(|key| without_quotes(source, Span::new(source.id, key.text_range()))).collect()
}

fn follow(set: &SyntaxNode, path: &[String], found: &mut Vec<SyntaxNode>) {
    for binding in set.children().filter(|child| child.kind() == SyntaxKind::NODE_ATTRPATH_VALUE) {
        let keys: Vec<_> = keys_of(&binding).take(path.len()).collect();
        if keys.iter().zip(path).any(|(key, name)| name_of(key) != *name) {
            continue;
        }
        match (&path[keys.len()..], binding.last_child()) {
            ([], _) => found.extend(keys.last().cloned()),
            (rest, Some(inner)) if inner.kind() == SyntaxKind::NODE_ATTR_SET => follow(&inner, rest, found),
            _ => {}
        }
    }
}

/// The names of all the bindings around `node`, the outermost first.
pub(crate) fn around(node: &SyntaxNode) -> Vec<String> {
    let bindings: Vec<_> =
        node.ancestors().filter(|outer| outer.kind() == SyntaxKind::NODE_ATTRPATH_VALUE).collect();
    let keys = bindings.iter().rev().flat_map(keys_of);
    keys.filter(|key| key.text_range().end() <= node.text_range().start()).map(|key| name_of(&key)).collect()
}

pub(crate) fn without_quotes(source: &Source, span: Span) -> Span {
    match source.text.get(span.range()).map(str::as_bytes) {
        Some([b'"', .., b'"']) => Span { start: span.start + 1, end: span.end - 1, ..span },
        _ => span,
    }
}
