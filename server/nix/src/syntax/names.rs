//! The names that a tree's nodes bind, for code that reads or edits the text.

use rnix::{SyntaxKind::*, SyntaxNode};

/// The `a` and `b` of `a.b = …;`. Any other node has none.
pub fn keys_of(binding: &SyntaxNode) -> impl Iterator<Item = SyntaxNode> + use<> {
    let path = binding.first_child().filter(|path| path.kind() == NODE_ATTRPATH);
    path.into_iter().flat_map(|path| path.children())
}

/// The `set` of `inherit (set) …`.
pub fn inherited_from(inherit: &SyntaxNode) -> Option<SyntaxNode> {
    inherit.first_child().filter(|from| from.kind() == NODE_INHERIT_FROM)?.first_child()
}

/// The function, binding or `inherit` that gives `name` its value at `at`.
pub fn binder(at: &SyntaxNode, name: &str) -> Option<SyntaxNode> {
    let is_name = |node: SyntaxNode| node.text() == name;
    at.ancestors().find_map(|outer| match (outer.kind(), outer.first_token()?.kind()) {
        (NODE_LAMBDA, _) => {
            let parameter = outer.first_child()?;
            let mut names = parameter.children().filter_map(|entry| entry.first_child());
            (names.any(is_name) || is_name(parameter)).then_some(outer)
        }
        (NODE_LET_IN, _) | (NODE_ATTR_SET, TOKEN_REC) => outer.children().find(|entry| match entry.kind() {
            NODE_INHERIT => entry.children().any(is_name),
            NODE_ATTRPATH_VALUE => keys_of(entry).next().is_some_and(is_name),
            _ => false,
        }),
        _ => None,
    })
}
