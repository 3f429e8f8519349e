//! Completes the parameters of a user's function, in the set that a call passes to it.

use nix::{
    Source, Span,
    syntax::{
        SyntaxKind, SyntaxNode,
        ir::{Formal, Pattern},
    },
};
use schema::Schema;

use super::plain_name;
use crate::{
    base::files::Vfs,
    engine::Found,
    features::{
        describe,
        ide::{
            Completion,
            cursor::{owner::Owner, syntax},
        },
    },
};

/// The parameters that are yet to be given, the required ones first. `None` if `marker` is in no such call.
pub(super) fn missing(
    found: &Found<'_, '_>,
    vfs: &Vfs,
    source: &Source,
    marker: Span,
) -> Option<Vec<Completion>> {
    let Some((pattern, given)) = found.ev.probed_call.get() else {
        let names = syntax::parameters(source, marker).filter(|_| found.hit.is_none())?;
        return Some(names.iter().map(|name| plain_name(name)).collect());
    };
    let home = found.ev.files.read_code(&vfs.path(pattern.span.file)?).ok()?;
    let mut formals: Vec<_> =
        pattern.formals.iter().filter(|formal| given.get(&formal.name).is_none()).collect();
    formals.sort_by_key(|formal| (formal.default.is_some(), formal.span));
    let item = |formal: &Formal| {
        let default = formal.default.as_ref().and_then(|default| home.text.get(default.span.range()));
        Completion {
            detail: Some(match default {
                None => "required parameter".to_owned(),
                Some(text) if text.len() <= 40 && !text.contains('\n') => {
                    format!("parameter, {text} by default")
                }
                Some(_) => "optional parameter".to_owned(),
            }),
            documentation: option_behind(found.flavor.schema, &home, pattern, &formal.name),
            ..plain_name(&formal.name)
        }
    };
    Some(formals.into_iter().map(item).collect())
}

/// The documentation of the first option that the function's text sets to just the parameter `name`.
fn option_behind(schema: &'static Schema, home: &Source, pattern: &Pattern, name: &str) -> Option<String> {
    let start = home.parse().token_at(pattern.span.start)?;
    let function = start.parent_ancestors().find(|node| node.kind() == SyntaxKind::NODE_LAMBDA)?;
    let is_use = |node: &SyntaxNode| node.kind() == SyntaxKind::NODE_IDENT && node.text() == name;
    function.last_child()?.descendants().filter(is_use).find_map(|used| {
        let binding = used.parent()?;
        let site = match binding.kind() {
            SyntaxKind::NODE_ATTRPATH_VALUE => {
                syntax::site(schema, home, Span::new(home.id, used.text_range()))
            }
            SyntaxKind::NODE_INHERIT if binding.first_child()?.kind() != SyntaxKind::NODE_INHERIT_FROM => {
                // Guesses go by bindings, so the `inherit` is spelt out as one.
                let (start, mut text) = (u32::from(binding.text_range().start()), home.text.clone());
                text.insert_str(start as usize, &format!("{name} = null; "));
                let place = Span { file: home.id, start, end: start + name.len() as u32 };
                syntax::site(schema, &Source::new(home.id, home.path.clone(), text), place)
            }
            _ => None,
        }?;
        match site.owner {
            Owner::Options(block, _) => Some(describe::field(schema, block?.field(&site.name)?)),
            Owner::DriverKeys(keys) => keys.iter().find(|key| key.name == site.name).map(describe::key),
            Owner::Labels(_) | Owner::FreeForm => None,
        }
    })
}
