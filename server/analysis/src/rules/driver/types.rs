//! Whether a value in `config` converts to its key's type, by HCL's rules.

use nix::{
    Span,
    eval::{HOLE, Kind, Value},
    syntax::SyntaxKind,
};
use schema::{Key, KeyKind, KeyType};

use super::{is_fixed, keys::link};
use crate::{
    base::{Edit, Fix},
    job::Node,
    rules::{Cx, registry::rules, repairs::node_at},
};

rules! {
    page = "job-declare/task-driver";

    /// The value does not convert to the type of the driver's key, so the task fails as it starts. Numbers and
    /// Booleans convert to strings and back, but nothing converts to or from a list or a set.
    DRIVER_TYPE_MISMATCH = "driver-type-mismatch", Runtime, Error, Task {
        bad: r#"config = { image = "nginx:1.27"; args = "--verbose"; };"#,
        good: r#"config = { image = "nginx:1.27"; args = [ "--verbose" ]; };"#,
    }

    /// Drivers declare maps such as `labels` and `ulimit` as lists of maps. Nomad's HCL parser adds that list, but
    /// nix-nomad passes a set on as it is, and the task fails as it starts.
    DRIVER_MAP_NEEDS_LIST = "driver-map-needs-list", Runtime, Error, Task {
        bad: r#"config = { image = "nginx:1.27"; labels = { team = "web"; }; };"#,
        good: r#"config = { image = "nginx:1.27"; labels = [ { team = "web"; } ]; };"#,
    }
}

/// Reports what does not convert to `ty`, and tells whether there was nothing.
pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, node: Node<'a>, key: &Key, ty: &KeyType) -> bool {
    let Some((value, kind)) = node.value().and_then(|value| Some((value, json_kind(value)?))) else {
        return true;
    };
    let is_whole = matches!(&key.kind, KeyKind::Attr(whole) if whole == ty);
    match (ty, kind) {
        (KeyType::List(element), Kind::List(_)) | (KeyType::Map(element), Kind::Attrs(_)) => {
            return node.children().filter(|&child| !check(cx, child, key, element)).count() == 0;
        }
        _ if converts(kind, ty) => return true,
        (KeyType::List(element), Kind::Attrs(_)) if matches!(**element, KeyType::Map(_)) => {
            let fix = put_in_list(cx, node);
            let message =
                format!("`{}` must be a list of sets; write `{} = [ {{ … }} ];`", key.path, key.name);
            cx.report_key(&DRIVER_MAP_NEEDS_LIST, node.origin(), message).fix(fix).link = link(key);
        }
        _ => {
            let subject = match (is_whole, node.name()) {
                (true, _) => "",
                (_, "") => "each element of ",
                _ => "each value in ",
            };
            let is_one_word = matches!(kind, Kind::Str(string) if !string.text.contains(char::is_whitespace));
            let (advice, fix) = match (ty, kind) {
                (KeyType::List(element), _) if is_one_word && **element == KeyType::String => {
                    ("", put_in_list(cx, node))
                }
                (KeyType::List(_), Kind::Str(_)) if key.name == "args" => {
                    ("; give each argument as an element", None)
                }
                (_, Kind::List(_)) if key.name == "command" => {
                    ("; keep the program here, and put the rest in `args`", None)
                }
                (KeyType::Number, Kind::Str(_)) if key.name.ends_with("size") => {
                    ("; it counts bytes, and takes no unit", None)
                }
                _ => ("", None),
            };
            let message =
                format!("{subject}`{}` must be {}, but this is {value}{advice}", key.path, describe(ty));
            cx.report(&DRIVER_TYPE_MISMATCH, node.origin(), message).fix(fix).link = link(key);
        }
    }
    false
}

pub(super) fn not_a_block(cx: &mut Cx<'_, '_>, node: Node<'_>, key: &Key) -> Option<()> {
    let shape = if matches!(key.kind, KeyKind::BlockList(_)) { "a set or a list of sets" } else { "a set" };
    let names: Vec<_> = key.children().iter().map(|key| key.name).collect();
    let keys =
        if names.is_empty() { String::new() } else { format!("; its keys are `{}`", names.join("`, `")) };
    let message = format!("`{}` must be {shape}, but this is {}{keys}", key.path, node.value()?);
    cx.report(&DRIVER_TYPE_MISMATCH, node.origin(), message).link = link(key);
    Some(())
}

/// The value's kind, unless it is a function or a set that may be a string in JSON, as a package is.
pub(super) fn json_kind(value: Value<'_>) -> Option<Kind<'_>> {
    match value.kind {
        Kind::Attrs(attrs) if attrs.get("outPath").or(attrs.get("__toString")).is_some() => None,
        Kind::Attrs(attrs) if attrs.open.is_some() && attrs.entries.is_empty() => None,
        Kind::Lambda(..) | Kind::Native(_) => None,
        kind => Some(kind),
    }
}

fn converts(kind: Kind<'_>, ty: &KeyType) -> bool {
    match (ty, kind) {
        (KeyType::Any, _) | (_, Kind::Null) => true,
        (KeyType::String, kind) => !matches!(kind, Kind::List(_) | Kind::Attrs(_)),
        (KeyType::Bool, Kind::False | Kind::True) | (KeyType::Number, Kind::Int(_)) => true,
        (KeyType::Bool | KeyType::Number, Kind::Str(string)) if !is_fixed(string.text) => true,
        (KeyType::Bool, Kind::Str(string)) => matches!(string.text, "true" | "false" | "1" | "0"),
        // Every number ends up in one of Go's integers.
        (KeyType::Number, Kind::Float(number)) => number.fract() == 0.0,
        (KeyType::Number, Kind::Str(string)) => {
            string.text.parse().is_ok_and(|number: f64| number.fract() == 0.0)
        }
        // A template that is one `${…}` and no more has the type of what is inside.
        (_, Kind::Str(string)) => string.text.starts_with(['$', HOLE]) && string.text.ends_with(['}', HOLE]),
        _ => false,
    }
}

fn describe(ty: &KeyType) -> &'static str {
    match ty {
        KeyType::String => "a string",
        KeyType::Number => "a whole number",
        KeyType::Bool => "`true` or `false`",
        KeyType::Any => "any value",
        KeyType::List(element) if **element == KeyType::String => "a list of strings",
        KeyType::List(_) => "a list of sets",
        KeyType::Map(_) => "a set",
    }
}

/// Turns `name = value;` into `name = [ value ];`, and `name.key = value;` into `name = [ { key = value; } ];`.
fn put_in_list(cx: &Cx<'_, '_>, node: Node<'_>) -> Option<Fix<Span>> {
    let file = node.origin().key.file;
    let name = node_at(&*cx.source_to_search(file)?, node.origin().key)?;
    let (path, next) = match name.kind() {
        SyntaxKind::NODE_ATTRPATH => (name, None),
        _ => (name.parent().filter(|path| path.kind() == SyntaxKind::NODE_ATTRPATH)?, name.next_sibling()),
    };
    let binding = path.parent().filter(|binding| binding.kind() == SyntaxKind::NODE_ATTRPATH_VALUE)?;
    let (whole, value) = (Span::new(file, binding.text_range()), path.next_sibling()?);
    // Lists in `config` do not merge, so a set that several bindings build has to be joined by hand.
    let is_all_here =
        node.closed().is_some() && node.children().all(|entry| whole.contains(entry.origin().key));
    let edit = |start, end, text: &str| Edit { at: Span { file, start, end }, text: text.to_owned() };
    let Span { start, end, .. } = Span::new(file, value.text_range());
    let edits = match (next, value.kind()) {
        (Some(next), _) if is_all_here => vec![
            edit(node.origin().key.end, next.text_range().start().into(), " = [ { "),
            edit(whole.end, whole.end, " } ];"),
        ],
        (None, SyntaxKind::NODE_ATTR_SET) if !is_all_here => return None,
        (None, SyntaxKind::NODE_ATTR_SET | SyntaxKind::NODE_STRING | SyntaxKind::NODE_IDENT) => {
            vec![edit(start, start, "[ "), edit(end, end, " ]")]
        }
        (None, SyntaxKind::NODE_BIN_OP | SyntaxKind::NODE_SELECT) => {
            vec![edit(start, start, "[ ("), edit(end, end, ") ]")]
        }
        _ => return None,
    };
    let safe = is_all_here && node.children().next().is_some() && cx.is_in_job(node.origin().key);
    Some(Fix { title: "Put it in a list".to_owned(), edits, safe })
}
