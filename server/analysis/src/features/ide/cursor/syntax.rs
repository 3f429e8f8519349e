//! Works out what a name is the name of from the text around it, for code that no job uses yet.

use nix::{
    Source, Span,
    modules::PROPERTIES,
    syntax::{SyntaxKind, SyntaxNode, keys_of},
};
use schema::{Block, Driver, Field, Schema, Type};

use super::owner::{NameAt, Owner};

/// Follows the keys around `place` inwards, from the first that tells what it is in.
pub(crate) fn site<'a>(schema: &'static Schema, source: &Source, place: Span) -> Option<NameAt<'a>> {
    let mut owner = None;
    let bindings = bindings_around(source, place);
    for (index, binding) in bindings.iter().enumerate().rev() {
        let set = binding.parent()?;
        owner = match set.kind() {
            SyntaxKind::NODE_LET_IN => None,
            _ => owner.filter(|_| callee(&set).is_none()).or_else(|| by_siblings(schema, binding)),
        };
        let keys: Vec<_> = keys_of(binding).collect();
        for (depth, key) in keys.iter().enumerate() {
            if index == 0 && (depth + 1 == keys.len() || u32::from(key.text_range().end()) > place.start) {
                let siblings = siblings(binding, &keys[..depth]);
                let siblings = siblings.map(|key| (name_of(&key), Span::new(source.id, key.text_range())));
                return Some(NameAt { name: name_of(key), owner: owner?, siblings: siblings.collect() });
            }
            owner = step(schema, owner, &name_of(key), &set);
        }
    }
    None
}

/// Whether the text around `place` shows a task, in a file that nothing else ties to nix-nomad.
pub(crate) fn is_in_task(source: &Source, place: Span) -> bool {
    bindings_around(source, place).iter().any(|binding| {
        let keys: Vec<_> = keys_of(binding).map(|key| name_of(&key)).collect();
        keys.iter().rev().skip(1).any(|key| key == "task") || binding.parent().and_then(driver_in).is_some()
    })
}

/// The parameters that are yet to be given, if `place` is a name in the argument of a function of the same file.
pub(crate) fn parameters(source: &Source, place: Span) -> Option<Vec<String>> {
    let binding = bindings_around(source, place).into_iter().next()?;
    let set = binding.parent().filter(|_| keys_of(&binding).count() == 1)?;
    let (name, position) = callee(&set)?;
    let scopes = set.ancestors().filter(|node| node.kind() == SyntaxKind::NODE_LET_IN);
    let function = scopes.filter_map(|scope| value_in(&scope, &name)).next();
    let pattern = std::iter::successors(function, SyntaxNode::last_child).nth(position)?.first_child()?;
    let given: Vec<_> = siblings(&binding, &[]).map(|key| name_of(&key)).collect();
    let entries = pattern.children().filter(|entry| entry.kind() == SyntaxKind::NODE_PAT_ENTRY);
    let names = entries.filter_map(|entry| Some(name_of(&entry.first_child()?)));
    (pattern.kind() == SyntaxKind::NODE_PATTERN).then(|| names.filter(|name| !given.contains(name)).collect())
}

/// The paths of the bindings around `place` as one, outermost first.
pub(crate) fn keys_around(source: &Source, place: Span) -> Vec<String> {
    bindings_around(source, place).iter().rev().flat_map(keys_of).map(|key| name_of(&key)).collect()
}

/// What the value of `name` takes. `set` is the one that the name is written in.
fn step<'a>(
    schema: &'static Schema,
    owner: Option<Owner<'a>>,
    name: &str,
    set: &SyntaxNode,
) -> Option<Owner<'a>> {
    let inside = |field: &Field| match (field.ty.block().map(|id| schema.block(id)), &field.ty) {
        (Some(block), Type::Map(_)) => Owner::Labels(block),
        (Some(block), _) => Owner::Options(Some(block), None),
        (None, _) => Owner::FreeForm,
    };
    match (owner, driver_in(set.clone())) {
        (None | Some(Owner::Options(..)), Some(driver)) if name == "config" => {
            Some(Owner::DriverKeys(&driver.keys))
        }
        (None, _) if name == schema.dialect().root() => Some(Owner::Labels(schema.job())),
        (None, _) => {
            let fields = schema.blocks().iter().filter_map(|block| block.field(name));
            let holders = fields.filter(|field| field.ty.block().is_some() || matches!(name, "env" | "meta"));
            holders.min_by_key(|field| !matches!(field.block, "Task" | "TaskGroup" | "Job")).map(inside)
        }
        (Some(Owner::Options(block, _)), _) => Some(block?.field(name).map_or(Owner::FreeForm, inside)),
        (Some(Owner::Labels(block)), _) => Some(Owner::Options(Some(block), None)),
        (Some(Owner::DriverKeys(keys)), _) => Some(Owner::DriverKeys(
            keys.iter().find(|key| key.name == name).map_or(&[], |key| key.children()),
        )),
        (Some(Owner::FreeForm), _) => owner,
    }
}

/// The largest block that has all the other names in the set, if few do.
fn by_siblings<'a>(schema: &'static Schema, binding: &SyntaxNode) -> Option<Owner<'a>> {
    let names: Vec<_> = siblings(binding, &[]).map(|key| name_of(&key)).collect();
    let fits = |block: &&Block| names.iter().all(|name| block.field(name).is_some());
    let fitting: Vec<_> = schema.blocks().iter().filter(fits).collect();
    let block = fitting.iter().copied().max_by_key(|block| block.fields.len())?;
    (fitting.len() <= 2).then_some(Owner::Options(Some(block), None))
}

/// The keys that follow `prefix` in the other bindings of the set.
fn siblings(binding: &SyntaxNode, prefix: &[SyntaxNode]) -> impl Iterator<Item = SyntaxNode> {
    let others =
        binding.parent().into_iter().flat_map(|set| set.children()).filter(move |other| other != binding);
    others.flat_map(move |other| {
        if other.kind() == SyntaxKind::NODE_INHERIT && prefix.is_empty() {
            return other.children().filter(|name| name.kind() == SyntaxKind::NODE_IDENT).collect();
        }
        let mut keys = keys_of(&other);
        let shares_prefix = prefix.iter().all(|own| keys.next().is_some_and(|key| key.text() == own.text()));
        Vec::from_iter(keys.next().filter(|_| shares_prefix))
    })
}

/// The function that `set` is passed to, and how many arguments come before it.
fn callee(set: &SyntaxNode) -> Option<(String, usize)> {
    let is_call = |node: &SyntaxNode| node.kind() == SyntaxKind::NODE_APPLY;
    let calls: Vec<_> =
        std::iter::successors(set.parent(), SyntaxNode::first_child).take_while(is_call).collect();
    let function = calls.last()?.first_child()?.text().to_string();
    let name = function.trim().rsplit('.').next()?;
    let keeps_layout = PROPERTIES.contains(&name) || matches!(name, "optional" | "singleton");
    (!keeps_layout).then(|| (function.trim().to_owned(), calls.len() - 1))
}

fn driver_in(set: SyntaxNode) -> Option<&'static Driver> {
    Driver::named(&name_of(&value_in(&set, "driver")?))
}

fn value_in(set: &SyntaxNode, name: &str) -> Option<SyntaxNode> {
    set.children().find(|binding| keys_of(binding).map(|key| name_of(&key)).eq([name]))?.last_child()
}

/// Innermost first.
fn bindings_around(source: &Source, place: Span) -> Vec<SyntaxNode> {
    let token = source.parse().token_at(place.start);
    let around = token.into_iter().flat_map(|token| token.parent_ancestors());
    around.filter(|node| node.kind() == SyntaxKind::NODE_ATTRPATH_VALUE).collect()
}

pub(crate) fn name_of(key: &SyntaxNode) -> String {
    key.text().to_string().trim().trim_matches('"').to_owned()
}
