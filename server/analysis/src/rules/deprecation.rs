//! Options that nix-nomad or Nomad has deprecated.

use nix::{Span, syntax::SyntaxNode};
use schema::Field;

use super::{Cx, registry::rules, repairs::as_operand};
use crate::{Fix, Severity, job::Node};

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
    let has_error = |span| cx.findings_about(span).any(|finding| finding.severity == Severity::Error);
    if [option.origin.key, option.origin.value].into_iter().any(has_error) {
        return;
    }
    let fix = replacement(cx, block, field, option);
    let message = format!("`{}` is deprecated; {advice}", field.nix);
    cx.report_key(&DEPRECATED_OPTION, option.origin, message).fix(fix).link =
        field.doc().map(schema::Doc::url);
}

fn replacement<'a>(cx: &Cx<'_, 'a>, block: Node<'a>, field: &Field, option: Node<'a>) -> Option<Fix<Span>> {
    let key = cx.key(option.origin.key)?;
    let is_free = |path: &'static str| {
        let successor = path.split('.').fold(block, Node::option);
        (successor.as_opt::<Node<'a>>().is_set() == Some(false)).then_some(path)
    };
    let fix = match field.nix {
        "iops" | "mbits" | "vaultGrace" => key.remove(),
        "cron" => key.enlist(is_free("crons")?),
        "enabled" => key.rewrite(is_free("disabled")?, opposite),
        "maxClientDisconnect" => key.rename(is_free("disconnect.lostAfter")?),
        "preventRescheduleOnLost" => key.rewrite(is_free("disconnect.replace")?, opposite),
        "reservedPorts" => key.rename("port"),
        "stagger" => key.rename(is_free("minHealthyTime")?),
        "stopAfterClientDisconnect" => key.rename(is_free("disconnect.stopOnClientAfter")?),
        _ => None,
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
