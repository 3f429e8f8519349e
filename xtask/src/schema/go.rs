//! Small readers for Go literals and names.

use anyhow::{Context, Result, bail};
use gosyn::ast::Expression;

/// The value of a string literal, given with its quotes.
pub(super) fn unquote(literal: &str) -> Result<String> {
    match literal.strip_prefix('`').and_then(|rest| rest.strip_suffix('`')) {
        Some(raw) => Ok(raw.to_owned()),
        // Go's common escapes are JSON's; the others are refused.
        None => {
            serde_json::from_str(literal).with_context(|| format!("unsupported string literal {literal}"))
        }
    }
}

pub(super) fn string(expression: &Expression) -> Result<String> {
    match expression {
        Expression::BasicLit(literal) => unquote(&literal.value),
        _ => bail!("expected a string literal"),
    }
}

pub(super) fn boolean(expression: &Expression) -> Result<bool> {
    match expression {
        Expression::Ident(ident) if ident.name == "true" => Ok(true),
        Expression::Ident(ident) if ident.name == "false" => Ok(false),
        _ => bail!("expected `true` or `false`"),
    }
}

/// The two halves of `package.Name`.
pub(super) fn qualified_name(expression: &Expression) -> Option<(&str, &str)> {
    let Expression::Selector(selector) = expression else { return None };
    let Expression::Ident(package) = &*selector.x else { return None };
    Some((&package.name, &selector.sel.name))
}

/// What a struct tag such as `json:"a" hcl:"b,optional"` gives for `key`.
pub(super) fn tag_value<'a>(tag: &'a str, key: &str) -> Result<Option<&'a str>> {
    let mut rest = tag.trim_start();
    while !rest.is_empty() {
        let (name, value, after) = rest
            .split_once(":\"")
            .and_then(|(name, quoted)| quoted.split_once('"').map(|(value, after)| (name, value, after)))
            .filter(|(name, ..)| !name.contains([' ', ':']))
            .with_context(|| format!("malformed struct tag `{tag}`"))?;
        if name == key {
            return Ok(Some(value));
        }
        rest = after.trim_start();
    }
    Ok(None)
}
