//! Finds an unknown value that stands where a name could be used.
//!
//! An unknown image or password is no such place. Nor is what `pkgs` makes of code that can be read, or a choice
//! between visible branches, since that code is searched.

use nix::{
    Span,
    eval::{Cause, HOLE, Kind as ValueKind, Stop, Thunk, Unknown},
    syntax::{SyntaxKind::*, SyntaxNode, keys_of},
};
use schema::{Block, Field, Schema, Type};

use super::{MissedUse, Reason, Target, folding};
use crate::{
    engine::Visit,
    features::ide::{
        cursor::syntax::name_of,
        names::{fields::Kind, index::Index},
    },
};

pub(super) fn in_group(
    visit: &Visit<'_, '_>,
    group: &str,
    target: &Target<'_>,
    index: &Index<'_>,
) -> Option<MissedUse> {
    let groups = visit.value.as_attrs()?.get("group")?.value.peek()?.ok()?;
    let (group, schema) = (groups.as_attrs()?.get(group)?, visit.flavor.schema);
    let option = schema.job().field("group")?;
    let ty = Type::Block(option.ty.block()?);
    Search { schema, target, index }.value(group.value, option, &ty, group.key)
}

struct Search<'s> {
    schema: &'static Schema,
    target: &'s Target<'s>,
    index: &'s Index<'s>,
}

impl Search<'_> {
    /// `key` is not written for an option that no visible code sets.
    fn value(&self, thunk: Thunk<'_>, option: &Field, ty: &Type, key: Span) -> Option<MissedUse> {
        let value = match thunk.peek()? {
            Ok(value) => value,
            Err(Stop::Unknown(why)) => return self.blame(why, key),
            Err(_) => return None,
        };
        match (value.kind, ty) {
            (ValueKind::Attrs(attrs), Type::Block(id)) => {
                let options = self.schema.block(*id).fields.iter().filter(|option| self.may_use(option));
                options
                    .filter_map(|option| Some((option, attrs.get(option.nix)?)))
                    .find_map(|(option, attr)| self.value(attr.value, option, &option.ty, attr.winning_key()))
            }
            (ValueKind::Attrs(attrs), _) => attrs.open.and_then(|why| self.blame(why, key)).or_else(|| {
                attrs.entries.iter().find_map(|attr| match ty {
                    Type::Map(element) if element.block().is_some() => {
                        self.value(attr.value, option, element, attr.winning_key())
                    }
                    _ if option.nix == "config" && self.may_use_in_config(attr.name) => {
                        let labels = self.target.options().contains(&attr.name);
                        let ty = if labels { Type::List(Box::new(Type::Str)) } else { Type::Str };
                        self.value(attr.value, option, &ty, attr.winning_key())
                    }
                    _ => None,
                })
            }),
            (ValueKind::List(list), _) => list.open.and_then(|why| self.blame(why, key)).or_else(|| {
                let Type::List(element) = ty else { return None };
                list.items.iter().find_map(|&item| self.value(item, option, element, key))
            }),
            // An unknown value inside a line is a host or a password. One that stands alone may be any text.
            (ValueKind::Str(string), _) => {
                let is_alone = |line: &str| line.trim().strip_prefix(HOLE) == Some("");
                self.blame(string.unknown.filter(|_| string.text.lines().any(is_alone))?, key)
            }
            _ => None,
        }
    }

    fn may_use(&self, option: &Field) -> bool {
        let holds_text = matches!(
            (option.block, option.nix),
            ("Template", "data") | ("Task" | "SidecarTask", "config" | "env")
        );
        let holds = |block: &Block| block.fields.iter().any(|inner| self.may_use(inner));
        match option.ty.block() {
            Some(id) => holds(self.schema.block(id)),
            None if holds_text => self.target.kind != Kind::Volume,
            None => self.target.options().contains(&option.nix) && !matches!(option.ty, Type::Int(_)),
        }
    }

    fn may_use_in_config(&self, key: &str) -> bool {
        key == "args"
            || self.target.options().contains(&key)
            || (key, self.target.kind) == ("network_mode", Kind::Task)
    }

    fn blame<'u>(&self, why: &'u Unknown<'u>, key: Span) -> Option<MissedUse> {
        let is_searched = match why.cause {
            // A file that is checked alone has all its unknowns at its start. Its siblings are searched.
            Cause::Outside(_) | Cause::Input(_) | Cause::AbsentInput(_)
                if why.span.is_written() && why.span.range().is_empty() =>
            {
                true
            }
            Cause::Outside(_) | Cause::Input(_) | Cause::AbsentInput(_) => {
                self.node_at(why.span).is_some_and(|node| is_made_of_visible_code(&node))
            }
            Cause::Unwritten(module) => return self.blame(module, key),
            Cause::Built(_) => return self.blame(why.derived(), key),
            Cause::StorePath
            | Cause::Generated(_)
            | Cause::NotUtf8
            | Cause::ForeignName
            | Cause::NewerLibrary(_)
            | Cause::Extension
            | Cause::EarlierFailure
            | Cause::Branch(..) => true,
        };
        let binding = self.node_at(key).and_then(|key| key.parent()?.parent());
        let is_choice =
            binding.and_then(|binding| binding.last_child()).is_some_and(|value| self.is_choice(&value));
        (!is_searched && !is_choice)
            .then(|| MissedUse { span: key.or(why.span), reason: Reason::Unseen(why.to_string()) })
    }

    /// Whether `value` has a condition, and is written out however that is decided.
    fn is_choice(&self, value: &SyntaxNode) -> bool {
        let is_label = |binding: &SyntaxNode| {
            keys_of(binding).last().is_some_and(|key| self.target.options().contains(&&*name_of(&key)))
        };
        let mut labels = value.descendants().filter(is_label).filter_map(|binding| binding.last_child());
        value.descendants().any(|node| node.kind() == NODE_IF_ELSE || is_conditional(&node))
            && is_written_out(value)
            && labels.all(|label| is_written_out(&label))
    }

    fn node_at(&self, span: Span) -> Option<SyntaxNode> {
        let source = self.index.source(span.file).filter(|source| source.path.ends_with(".nix"))?;
        source.parse().token_at(span.start)?.parent()
    }
}

/// Whether the unknown value that starts with `node` is a file, or comes from a library.
fn is_made_of_visible_code(node: &SyntaxNode) -> bool {
    node.kind() == NODE_PATH_REL || ["pkgs", "lib", "builtins"].iter().any(|name| node.text() == *name)
}

fn is_conditional(node: &SyntaxNode) -> bool {
    node.kind() == NODE_APPLY
        && folding::last_name(node).is_some_and(|name| name == "mkIf" || name.starts_with("optional"))
}

fn is_written_out(node: &SyntaxNode) -> bool {
    match node.kind() {
        NODE_STRING | NODE_LITERAL | NODE_ATTR_SET => true,
        NODE_LIST | NODE_PAREN | NODE_BIN_OP => node.children().all(|part| is_written_out(&part)),
        NODE_IF_ELSE => node.children().skip(1).all(|branch| is_written_out(&branch)),
        _ => is_conditional(node) && node.last_child().is_some_and(|value| is_written_out(&value)),
    }
}
