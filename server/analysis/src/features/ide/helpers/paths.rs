//! Follows a name back to a parameter of a function, through selections, `let`, `inherit` and `with`.

use nix::syntax::{SyntaxKind::*, SyntaxNode, binder, inherited_from, keys_of};

use crate::features::ide::cursor::syntax::name_of;

/// Bindings may refer to themselves.
const MOST_STEPS: u32 = 32;

/// The attributes that lead from a function's argument to a value.
pub(super) struct Path {
    pub(super) function: SyntaxNode,
    pub(super) names: Vec<String>,
}

impl Path {
    pub(super) fn join(mut self, names: impl IntoIterator<Item = String>) -> Path {
        self.names.extend(names);
        self
    }
}

/// The sets that the name `node` may be taken from, the likeliest first.
pub(super) fn owners(node: &SyntaxNode) -> Vec<Path> {
    let Some(parent) = node.parent() else { return Vec::new() };
    match (parent.kind(), parent.parent()) {
        (NODE_PAT_ENTRY, Some(pattern)) if parent.first_child().as_ref() == Some(node) => {
            Vec::from_iter(pattern.parent().map(|function| Path { function, names: Vec::new() }))
        }
        (NODE_ATTRPATH, Some(select)) if select.kind() == NODE_SELECT => {
            let before = parent.children().take_while(|key| key != node).map(|key| name_of(&key));
            Vec::from_iter(
                select.first_child().and_then(|set| of(&set, MOST_STEPS)).map(|set| set.join(before)),
            )
        }
        (NODE_INHERIT, _) => Vec::from_iter(inherited_from(&parent).and_then(|set| of(&set, MOST_STEPS))),
        (NODE_ATTRPATH | NODE_IDENT_PARAM | NODE_PAT_BIND, _) => Vec::new(),
        _ => opened_by_with(node, MOST_STEPS).collect(),
    }
}

/// The values that the name `node` may stand for, the likeliest first.
pub(super) fn meanings(node: &SyntaxNode) -> Vec<Path> {
    let is_variable = node.parent().is_some_and(|parent| match parent.kind() {
        NODE_ATTRPATH | NODE_PAT_ENTRY | NODE_IDENT_PARAM | NODE_PAT_BIND => false,
        NODE_INHERIT => inherited_from(&parent).is_none(),
        _ => true,
    });
    match is_variable && binder_of(node).is_some() {
        true => Vec::from_iter(of(node, MOST_STEPS)),
        false => owners(node).into_iter().map(|owner| owner.join([name_of(node)])).collect(),
    }
}

/// The function that the set with the key `node` is passed to, and how many arguments come before it.
pub(super) fn callee(node: &SyntaxNode) -> Option<(Path, usize)> {
    let parent = node.parent()?;
    let binding = match parent.kind() {
        NODE_INHERIT => parent,
        NODE_ATTRPATH if node.prev_sibling().is_none() => parent.parent()?,
        _ => return None,
    };
    let set = binding.parent().filter(|set| set.kind() == NODE_ATTR_SET)?;
    let calls =
        std::iter::successors(set.parent(), SyntaxNode::first_child).take_while(|it| it.kind() == NODE_APPLY);
    let (position, first) = calls.enumerate().last()?;
    Some((of(&first.first_child()?, MOST_STEPS)?, position))
}

fn of(node: &SyntaxNode, steps: u32) -> Option<Path> {
    let steps = steps.checked_sub(1)?;
    match node.kind() {
        NODE_PAREN => of(&node.first_child()?, steps),
        NODE_SELECT => Some(
            of(&node.first_child()?, steps)?
                .join(node.children().nth(1)?.children().map(|key| name_of(&key))),
        ),
        NODE_IDENT => variable(node, steps),
        _ => None,
    }
}

fn variable(node: &SyntaxNode, steps: u32) -> Option<Path> {
    let name = name_of(node);
    let Some(binder) = binder_of(node) else {
        return Some(opened_by_with(node, steps).next()?.join([name]));
    };
    match binder.kind() {
        NODE_LAMBDA => {
            let mut formals = binder.first_child()?.children().filter(|it| it.kind() == NODE_PAT_ENTRY);
            let is_formal = formals.any(|formal| formal.first_child().is_some_and(|it| name_of(&it) == name));
            Some(Path { function: binder, names: Vec::from_iter(is_formal.then_some(name)) })
        }
        NODE_INHERIT => match inherited_from(&binder) {
            Some(set) => Some(of(&set, steps)?.join([name])),
            None => of(&binder.children().find(|it| name_of(it) == name)?, steps),
        },
        _ => of(&binder.last_child().filter(|_| keys_of(&binder).count() == 1)?, steps),
    }
}

fn binder_of(node: &SyntaxNode) -> Option<SyntaxNode> {
    // `inherit` looks outside the scope that it is in.
    let scope = match node.parent().filter(|parent| parent.kind() == NODE_INHERIT) {
        Some(inherit) => inherit.parent()?.parent()?,
        None => node.clone(),
    };
    binder(&scope, &name_of(node))
}

fn opened_by_with(node: &SyntaxNode, steps: u32) -> impl Iterator<Item = Path> {
    let scopes =
        node.ancestors().zip(node.ancestors().skip(1)).filter(|(_, outer)| outer.kind() == NODE_WITH);
    let sets = scopes.filter_map(|(inner, with)| with.first_child().filter(|set| *set != inner));
    // A set that itself comes from a `with` is passed over, or nested ones would take exponential time.
    let is_bound = |set: &SyntaxNode| {
        set.descendants().find(|it| it.kind() == NODE_IDENT).is_some_and(|root| binder_of(&root).is_some())
    };
    sets.filter(is_bound).filter_map(move |set| of(&set, steps / 8))
}
