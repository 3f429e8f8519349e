//! Decides whether a name or a literal serves one option alone, so that changing it changes nothing else.

use nix::{
    Source, Span,
    modules::{PROPERTIES, Place},
    syntax::{SyntaxKind::*, SyntaxNode},
};

use crate::rules::Cx;

impl Cx<'_, '_> {
    /// Whether `node`, a key or a value, is written in a binding of the option at `place` that nothing else reads.
    pub(in crate::rules) fn is_unshared<'p>(
        &self,
        node: &SyntaxNode,
        key: Span,
        place: &'p Place<'p>,
    ) -> bool {
        let Some(name) = place.outwards().find_map(Place::name) else { return false };
        let Some(binding) = node.ancestors().find(|outer| is_binding(outer) || passes_on(outer)) else {
            return false;
        };
        let is_named = |key: SyntaxNode| key.to_string().trim_matches('"') == name;
        let path = binding.first_child().filter(|_| binding.kind() == NODE_ATTRPATH_VALUE);
        if !path.as_ref().unwrap_or(&binding).children().any(is_named) || passes_on(&binding) {
            return false;
        }
        if is_in_place(&binding) {
            return true;
        }
        let mut files: Vec<_> = place.outwards().map(|place| place.span.file).chain([key.file]).collect();
        files.dedup();
        let is_read =
            files.into_iter().filter_map(|file| self.source(file)).any(|source| reads(&source, name));
        !is_read && !is_in_shared_variable(&binding)
    }
}

fn is_binding(node: &SyntaxNode) -> bool {
    matches!(node.kind(), NODE_ATTRPATH_VALUE | NODE_INHERIT)
}

/// Whether `node` calls a function other than the module system's own, which may do anything with its argument.
fn passes_on(node: &SyntaxNode) -> bool {
    let function = || {
        std::iter::successors(Some(node.clone()), SyntaxNode::first_child)
            .find(|node| node.kind() != NODE_APPLY)
    };
    node.kind() == NODE_APPLY
        && !function()
            .and_then(|function| function.last_token())
            .is_some_and(|name| PROPERTIES.contains(&name.text()))
}

/// The name that `binding` brings into scope, if it is in a `let` or a `rec` set.
fn variable(binding: &SyntaxNode) -> Option<String> {
    let opener = binding.parent().filter(|_| is_binding(binding))?.first_token()?;
    matches!(opener.kind(), TOKEN_LET | TOKEN_REC).then_some(())?;
    Some(binding.first_child()?.first_token()?.text().to_owned())
}

/// Whether the key `name` is also a variable that its `rec` set reads.
pub(super) fn is_used_as_variable(name: &SyntaxNode) -> bool {
    let binding =
        name.ancestors().find(is_binding).filter(|binding| variable(binding) == Some(name.to_string()));
    let set = binding.and_then(|binding| binding.parent());
    set.is_some_and(|set| set.descendants().any(|node| is_read(&node) && node.text() == name.text()))
}

/// Whether the binding is written right inside `jobs`, where it has no name to be read by.
fn is_in_place(binding: &SyntaxNode) -> bool {
    let outermost = binding.ancestors().filter(is_binding).last().and_then(|outer| outer.first_token());
    outermost.is_some_and(|root| matches!(root.text(), "jobs" | "job" | "config"))
        && !binding.ancestors().any(|outer| passes_on(&outer) || variable(&outer).is_some())
}

/// Whether it is part of a variable that is used twice. What a function gives is new for each caller.
fn is_in_shared_variable(binding: &SyntaxNode) -> bool {
    binding.ancestors().take_while(|outer| outer.kind() != NODE_LAMBDA).any(|outer| {
        let (Some(name), Some(scope)) = (variable(&outer), outer.parent()) else { return false };
        scope.descendants().filter(|node| is_read(node) && node.text() == name.as_str()).nth(1).is_some()
    })
}

fn reads(source: &Source, name: &str) -> bool {
    source.text.match_indices(name).any(|(at, _)| {
        let token = source.parse().token_at(at as u32).filter(|token| token.text() == name);
        token.and_then(|token| token.parent()).is_some_and(|node| is_read(&node))
    })
}

/// Whether `node` is a name anywhere but on the left of a `=`.
fn is_read(node: &SyntaxNode) -> bool {
    let path = node.parent().filter(|parent| parent.kind() == NODE_ATTRPATH);
    match path.and_then(|path| path.parent()) {
        Some(owner) => owner.kind() != NODE_ATTRPATH_VALUE,
        None => node.kind() == NODE_IDENT,
    }
}
