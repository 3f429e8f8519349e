//! Decides from syntax alone whether a name or a literal serves one option, so that changing it changes nothing else.
//!
//! That holds for text that goes straight from a module into the option. Once it passes through a variable, a
//! function or another file, any code may read it.

use nix::{
    Span,
    modules::{PROPERTIES, Place},
    syntax::{SyntaxKind::*, SyntaxNode},
};

use crate::rules::Cx;

/// The largest `rec` set that is searched for uses of a name, in bytes. Each finding in it takes a search.
const LARGEST_SEARCHED: u32 = 16 << 10;

/// Whether `node`, a key or a value, is written right in the option at `place`.
pub(super) fn is_in_option<'p>(node: &SyntaxNode, place: &'p Place<'p>) -> bool {
    let Some(written) = written_path(node) else { return false };
    let written: Vec<_> = written.iter().filter(|name| !name.as_deref().is_some_and(is_keyword)).collect();
    let names: Vec<_> = place.outwards().filter_map(Place::name).filter(|name| !is_keyword(name)).collect();
    written.len() == names.len()
        && written.iter().zip(names).all(|(written, name)| written.as_ref().is_none_or(|it| it == name))
}

impl Cx<'_, '_> {
    /// Whether the key or the value that starts at `at` is written right in a job, for rules that have no [`Place`].
    pub(in crate::rules) fn is_in_job(&self, at: Span) -> bool {
        let source = self.source(at.file).filter(|source| source.path.ends_with(".nix"));
        let path = source.and_then(|source| written_path(&source.parse().token_at(at.start)?.parent()?));
        let root = path.into_iter().flatten().rfind(|name| !name.as_deref().is_some_and(is_keyword));
        root.flatten().is_some_and(|root| root == self.flavor.dialect.root())
    }
}

/// Whether a module may write `name` without it being a step in an option's path.
fn is_keyword(name: &str) -> bool {
    matches!(name, "config" | "imports")
}

/// The names from `node` out to its module, with `None` for a computed one, unless code on the way can read it.
fn written_path(node: &SyntaxNode) -> Option<Vec<Option<String>>> {
    let (mut path, mut inner) = (Vec::new(), node.clone());
    loop {
        let mut outer = inner.parent()?;
        let (is_first, is_last) = (inner.prev_sibling().is_none(), inner.next_sibling().is_none());
        match outer.kind() {
            NODE_ROOT => return Some(path),
            NODE_ATTRPATH if inner == *node => {
                path.extend(names_back_from(inner));
                outer = outer.parent().filter(|binding| binding.kind() == NODE_ATTRPATH_VALUE)?;
            }
            NODE_INHERIT if inner == *node => path.push(name_of(&inner)),
            NODE_ATTRPATH_VALUE if is_last => {
                let last = outer.first_child()?.last_child()?;
                // The argument of a configuration, whose modules are written in place.
                if last.text() == "modules" && outer.parent()?.parent()?.kind() == NODE_APPLY {
                    return Some(path);
                }
                path.extend(names_back_from(last));
            }
            NODE_ATTR_SET if !may_read(&outer, &inner, path.last()?.as_deref()) => {}
            NODE_LIST | NODE_PAREN => {}
            NODE_LET_IN | NODE_WITH | NODE_ASSERT | NODE_LAMBDA if is_last => {}
            NODE_IF_ELSE if !is_first => {}
            NODE_BIN_OP if joins(&outer) => {}
            NODE_APPLY if !is_first => {
                let is_function = inner.first_child().is_some_and(|it| it.kind() == NODE_LAMBDA);
                match &*function_name(&outer)? {
                    name if PROPERTIES.contains(&name) => {}
                    "forEach" if is_function => {}
                    "genAttrs" if is_function => path.push(None),
                    name @ ("map" | "mapAttrs") if is_function => {
                        path.extend((name == "mapAttrs").then_some(None));
                        outer = outer.parent().filter(|call| call.kind() == NODE_APPLY)?;
                    }
                    _ => return None,
                }
            }
            _ => return None,
        }
        inner = outer;
    }
}

fn names_back_from(name: SyntaxNode) -> impl Iterator<Item = Option<String>> {
    std::iter::successors(Some(name), SyntaxNode::prev_sibling).map(|name| name_of(&name))
}

/// What a key says, unless it is computed or has an escape.
pub(super) fn name_of(key: &SyntaxNode) -> Option<String> {
    let text = key.to_string();
    (key.first_child().is_none() && !text.contains('\\')).then(|| text.trim_matches('"').to_owned())
}

/// Whether the operator is `//` or `++`, which pass their operands' parts on unread.
fn joins(operation: &SyntaxNode) -> bool {
    operation.children_with_tokens().any(|part| matches!(part.kind(), TOKEN_UPDATE | TOKEN_CONCAT))
}

fn function_name(call: &SyntaxNode) -> Option<String> {
    let mut functions = std::iter::successors(call.first_child(), SyntaxNode::first_child);
    let function = functions.find(|node| node.kind() != NODE_APPLY)?;
    matches!(function.kind(), NODE_IDENT | NODE_SELECT).then_some(())?;
    Some(function.last_token()?.text().to_owned())
}

/// Whether `set` is a `rec` set that may use the variable `name`, which its `binding` defines.
fn may_read(set: &SyntaxNode, binding: &SyntaxNode, name: Option<&str>) -> bool {
    is_recursive(set)
        && (binding.kind() == NODE_INHERIT
            || u32::from(set.text_range().len()) > LARGEST_SEARCHED
            || name.is_none_or(|name| reads(set, name)))
}

/// Whether the key `name` is also a variable that its `rec` set or `let` reads.
pub(super) fn is_used_as_variable(name: &SyntaxNode) -> bool {
    let binding = name.ancestors().find(|node| matches!(node.kind(), NODE_ATTRPATH_VALUE | NODE_INHERIT));
    let scope =
        binding.filter(|binding| binding.first_child().and_then(|it| it.first_token()) == name.first_token());
    let scope = scope.and_then(|binding| binding.parent()).filter(is_recursive);
    scope.zip(name_of(name)).is_some_and(|(scope, name)| reads(&scope, &name))
}

fn is_recursive(scope: &SyntaxNode) -> bool {
    scope.first_token().is_some_and(|opener| matches!(opener.kind(), TOKEN_LET | TOKEN_REC))
}

fn reads(scope: &SyntaxNode, name: &str) -> bool {
    scope.descendants().any(|node| is_read(&node) && node.text() == name)
}

/// Whether `node` is a name anywhere but on the left of a `=`.
fn is_read(node: &SyntaxNode) -> bool {
    let path = node.parent().filter(|parent| parent.kind() == NODE_ATTRPATH);
    match path.and_then(|path| path.parent()) {
        Some(owner) => owner.kind() != NODE_ATTRPATH_VALUE,
        None => node.kind() == NODE_IDENT,
    }
}
