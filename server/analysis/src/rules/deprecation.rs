//! Options that nix-nomad or Nomad has deprecated.

use schema::Field;

use super::{Cx, registry::rules};
use crate::job::Node;

rules! {
    page = "upgrade/upgrade-specific";

    /// nix-nomad or Nomad has deprecated the option. It is ignored already, or will be.
    DEPRECATED_OPTION = "deprecated-option", Validate, Warning, Group {
        bad: "maxClientDisconnect = hour;",
        good: "disconnect.lostAfter = hour;",
    }
}

pub(super) fn check_option<'a>(cx: &mut Cx<'_, 'a>, field: &Field, option: Node<'a>) {
    if let Some(advice) = field.deprecated.or(field.deprecated_by_nomad) {
        let message = format!("`{}` is deprecated; {advice}", field.nix);
        cx.report_key(&DEPRECATED_OPTION, option.origin, message).link = field.doc().map(schema::Doc::url);
    }
}
