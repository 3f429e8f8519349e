//! Node attributes that no client sets, and values that an attribute never has.

use nix::spelling;

use super::{Comparison, feasibility::whole_text};
use crate::{
    base::Severity,
    job::{At, runtime::attributes, views::Spread},
    rules::{Cx, registry::rules, table::alternatives},
};

rules! {
    page = "reference/runtime-variable-interpolation";

    /// A client finds out its node's attributes by itself, and none has this name. Nomad accepts it, and takes it as
    /// not set on every node. What an operator sets on a node is under `meta.`.
    UNKNOWN_NODE_ATTRIBUTE = "unknown-node-attribute", Runtime, Warning, Job {
        bad: r#"constraints = [ { attribute = "\${attr.hostname}"; operator = "="; value = "alpha"; } ];"#,
        good: r#"constraints = [ { attribute = "\${attr.unique.hostname}"; operator = "="; value = "alpha"; } ];"#,
    }

    /// Some attributes have only a few values. Kernels and architectures go by Go's names, such as `linux`, `amd64` and
    /// `arm64`, and a driver that is present is `"1"`. It is an error if that leaves a constraint with no node.
    IMPOSSIBLE_ATTRIBUTE_VALUE = "impossible-attribute-value", Runtime, Error, Job {
        bad: r#"constraints = [ { attribute = "\${attr.cpu.arch}"; operator = "="; value = "aarch64"; } ];"#,
        good: r#"constraints = [ { attribute = "\${attr.cpu.arch}"; operator = "="; value = "arm64"; } ];"#,
    }
}

pub(super) fn comparison<'a>(cx: &mut Cx<'_, 'a>, comparison: Comparison<'a>) -> Option<()> {
    let operator = whole_text(comparison.operator)?.value;
    let (left, right) = (whole_text(comparison.attribute)?, whole_text(comparison.value));
    name(cx, left);
    let right = right.filter(|right| !right.is_empty())?;
    name(cx, right);
    let (variable, literal) = match operator {
        "=" | "==" | "is" | "!=" | "not" if attribute_in(&right).is_some() => (right, left),
        _ => (left, right),
    };
    let attribute = attribute_in(&variable).filter(|_| !literal.contains("${"))?;
    let values = attributes::values(attribute)?;
    let listed = || literal.split(',').map(str::trim);
    let (wrong, never_holds) = match operator {
        "=" | "==" | "is" => (*literal, true),
        "!=" | "not" => (*literal, false),
        "set_contains" | "set_contains_all" => (listed().find(|value| !values.contains(value))?, true),
        // A list may name one architecture in several ways, to be safe.
        "set_contains_any" => {
            let is_covered = |value: &&str| {
                values.contains(value)
                    || attributes::value_meant(value, values)
                        .is_some_and(|meant| listed().any(|it| it == meant))
            };
            let wrong = listed().find(|value| !value.is_empty() && !is_covered(value))?;
            (wrong, !listed().any(|value| values.contains(&value)))
        }
        _ => return None,
    };
    let (severity, effect) = match (never_holds, comparison.is_constraint) {
        (true, true) => (Severity::Error, ", so no node can meet this constraint"),
        (true, false) => (Severity::Warning, ", so this affinity never matches"),
        (false, _) => (Severity::Warning, ""),
    };
    value(cx, attribute, literal, wrong, (severity, effect))
}

pub(super) fn spread<'a>(cx: &mut Cx<'_, 'a>, spread: Spread<'a>) -> Option<()> {
    let variable = whole_text(spread.attribute())?;
    name(cx, variable);
    let attribute = attribute_in(&variable)?;
    let targets = spread.target().iter().filter_map(|target| whole_text(target.value()));
    for target in targets.filter(|target| !matches!(**target, "" | "*")) {
        value(cx, attribute, target, &target, (Severity::Warning, ", so no node counts towards this target"));
    }
    Some(())
}

/// The `attr.…` of a text that is that one variable.
fn attribute_in(text: &str) -> Option<&str> {
    let name = text.strip_prefix("${")?.strip_suffix('}')?;
    name.strip_prefix("attr.").filter(|key| !key.is_empty() && !key.contains(['{', '}'])).map(|_| name)
}

fn name(cx: &mut Cx<'_, '_>, text: At<&str>) -> Option<()> {
    let name = attribute_in(&text)?;
    let meant = attributes::misspelt(name).map(|meant| format!("${{{meant}}}"));
    let advice = match &meant {
        Some(meant) => format!("did you mean `{}`?", spelling::quote_short(meant)),
        None if attributes::exists(name) => return None,
        None => "`nomad node status -verbose` lists a node's attributes, and your own are under `meta.`"
            .to_owned(),
    };
    let fix = meant.and_then(|meant| cx.respell(text.origin.value, &text, &meant));
    cx.report(&UNKNOWN_NODE_ATTRIBUTE, text.origin, format!("no client sets {text}; {advice}")).fix(fix);
    Some(())
}

/// Reports `wrong`, which is all or a part of `written`, unless `attribute` can have that value.
fn value(
    cx: &mut Cx<'_, '_>,
    attribute: &str,
    written: At<&str>,
    wrong: &str,
    (severity, effect): (Severity, &str),
) -> Option<()> {
    let values = attributes::values(attribute).filter(|values| !values.contains(&wrong))?;
    let meant = attributes::value_meant(wrong, values);
    let advice = match (meant, values) {
        (Some(meant), _) => format!("write {}", alternatives(&[meant])),
        (None, [only]) => format!("it is {} or not set", alternatives(&[only])),
        (None, [_, _]) => format!("write {}", alternatives(values)),
        (None, _) => format!("write a name such as {}", alternatives(values.get(..3)?)),
    };
    let fix =
        meant.filter(|_| wrong == *written).and_then(|meant| cx.respell(written.origin.value, wrong, meant));
    let message = format!("`{attribute}` is never {}{effect}; {advice}", alternatives(&[wrong]));
    cx.report(&IMPOSSIBLE_ATTRIBUTE_VALUE, written.origin, message).severity(severity).fix(fix);
    Some(())
}
