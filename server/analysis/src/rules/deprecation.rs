//! Options that nix-nomad or Nomad has deprecated.

use nix::{Span, syntax::SyntaxNode};
use schema::{Field, Schema};

use super::{Cx, registry::rules, repairs::as_operand};
use crate::{base::Fix, job::Node};

rules! {
    page = "upgrade/upgrade-specific";

    /// nix-nomad or Nomad has deprecated the option. It is ignored already, or will be.
    DEPRECATED_OPTION = "deprecated-option", Validate, Warning, Group {
        bad: "maxClientDisconnect = hour;",
        good: "disconnect.lostAfter = hour;",
    }
}

/// Runs after the blocks' own rules, so that an error about the option is all that is said of it.
pub(super) fn check_option<'a>(cx: &mut Cx<'_, 'a>, block: Node<'a>, field: &Field, option: Node<'a>) {
    let Some(advice) = field.deprecated.or(field.deprecated_by_nomad) else { return };
    let successor = successor(field);
    let is_locked_out = successor.is_some_and(|path| !has_option(cx.flavor.schema, field.block, path));
    let fix = replacement(cx, block, field, option).filter(|_| !is_locked_out);
    let update = if is_locked_out { " (update nix-nomad first)" } else { "" };
    let message = format!("`{}` is deprecated; {advice}{update}", field.nix);
    cx.report_unless_rejected(&DEPRECATED_OPTION, option.origin(), message).fix(fix).link =
        field.doc().map(schema::Doc::url);
}

/// The option that takes the place of `field`, from the same block.
fn successor(field: &Field) -> Option<&'static str> {
    Some(match field.nix {
        "cron" => "crons",
        "enabled" => "disabled",
        "maxClientDisconnect" => "disconnect.lostAfter",
        "preventRescheduleOnLost" => "disconnect.replace",
        "stagger" => "minHealthyTime",
        "stopAfterClientDisconnect" => "disconnect.stopOnClientAfter",
        _ => return None,
    })
}

fn has_option(schema: &'static Schema, block: &str, path: &str) -> bool {
    schema
        .block_named(block)
        .zip(path.split('.').next())
        .is_some_and(|(block, name)| block.field(name).is_some())
}

fn replacement<'a>(cx: &Cx<'_, 'a>, block: Node<'a>, field: &Field, option: Node<'a>) -> Option<Fix<Span>> {
    let key = cx.key(option.origin().key)?;
    let is_free = |path: &&'static str| {
        path.split('.').fold(block, Node::option).as_opt::<Node<'a>>().is_set() == Some(false)
    };
    let successor = || successor(field).filter(is_free);
    let fix = match field.nix {
        "iops" | "mbits" | "vaultGrace" => key.remove(),
        "reservedPorts" => key.rename("port"),
        "cron" => key.enlist(successor()?),
        "enabled" | "preventRescheduleOnLost" => key.rewrite(successor()?, opposite),
        _ => key.rename(successor()?),
    };
    key.if_it_loads(fix?)
}

fn opposite(flag: &SyntaxNode) -> Option<String> {
    match as_operand(flag).as_str() {
        "true" => Some("false".to_owned()),
        "false" => Some("true".to_owned()),
        // A call may be `mkDefault`, which `!` cannot take.
        other => (!other.starts_with('(')).then(|| format!("!{other}")),
    }
}
