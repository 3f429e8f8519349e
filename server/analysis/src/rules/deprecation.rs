//! Options that nix-nomad or Nomad has deprecated.

use schema::Block;

use super::{Cx, registry::rules};
use crate::job::{Node, View, views::Job};

rules! {
    page = "upgrade/upgrade-specific";

    /// nix-nomad or Nomad has deprecated the option. It is ignored already, or will be.
    DEPRECATED_OPTION = "deprecated-option", Validate, Warning, Group {
        bad: "maxClientDisconnect = hour;",
        good: "disconnect.lostAfter = hour;",
    }
}

pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, job: Job<'a>) {
    visit(cx, cx.flavor.schema.job(), job.node());
}

fn visit<'a>(cx: &mut Cx<'_, 'a>, block: &'static Block, node: Node<'a>) {
    for option in node.written_children() {
        let Some(field) = block.field(option.name) else { continue };
        if let Some(advice) = field.deprecated.or(field.deprecated_by_nomad) {
            let draft = cx.report_key(
                &DEPRECATED_OPTION,
                option.origin,
                format!("`{}` is deprecated; {advice}", field.nix),
            );
            draft.link = field.doc().map(schema::Doc::url);
        }
        let Some(inner) = field.ty.block().map(|id| cx.flavor.schema.block(id)) else { continue };
        match field.ty {
            schema::Type::Block(_) => visit(cx, inner, option),
            _ => option.children().for_each(|element| visit(cx, inner, element)),
        }
    }
}
