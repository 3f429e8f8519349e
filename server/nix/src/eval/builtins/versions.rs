//! Builtins on version numbers and package names.

use std::cmp::Ordering;

use super::Table;
use crate::eval::{Eval, Res, Thunk};

pub(super) const FUNCTIONS: Table = &[
    ("compareVersions", 2, |ev, call| {
        let (left, right) = (components(ev, call.args[0])?, components(ev, call.args[1])?);
        let order =
            (0..left.len().max(right.len())).map(|index| rank(left.get(index)).cmp(&rank(right.get(index))));
        Ok((order.fold(Ordering::Equal, Ordering::then) as i64).into())
    }),
    ("parseDrvName", 1, |ev, call| {
        let text = ev.text(call.args[0])?;
        ev.charge(text.len() / 64);
        let dash =
            text.as_bytes().windows(2).position(|pair| pair[0] == b'-' && !pair[1].is_ascii_alphabetic());
        let (name, version) = dash.map_or((text, ""), |dash| (&text[..dash], &text[dash + 1..]));
        Ok(ev.record(
            [("name", name), ("version", version)]
                .map(|(key, text)| (key, ev.ready(ev.borrowed_string(text)))),
        ))
    }),
    ("splitVersion", 1, |ev, call| {
        let parts = components(ev, call.args[0])?;
        Ok(ev.new_list(parts.into_iter().map(|part| ev.ready(ev.borrowed_string(part))), None))
    }),
];

/// The runs of digits and of other characters between dots and dashes.
fn components<'a>(ev: &Eval<'a>, version: Thunk<'a>) -> Res<'a, Vec<&'a str>> {
    let text = ev.text(version)?;
    ev.allow_list(text.len(), version.span())?;
    ev.charge(text.len() / 8);
    let mut parts = Vec::new();
    for mut rest in text.split(['.', '-']) {
        while let Some(first) = rest.chars().next() {
            let end = rest.find(|c: char| c.is_ascii_digit() != first.is_ascii_digit()).unwrap_or(rest.len());
            parts.push(&rest[..end]);
            rest = &rest[end..];
        }
    }
    Ok(parts)
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Rank<'t> {
    Prerelease,
    Word(&'t str),
    Number(i32),
}

fn rank<'t>(component: Option<&&'t str>) -> Rank<'t> {
    match component.copied().unwrap_or_default() {
        "pre" => Rank::Prerelease,
        text => text.parse().map_or(Rank::Word(text), Rank::Number),
    }
}
