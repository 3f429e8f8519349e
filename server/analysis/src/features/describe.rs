//! The documentation of options and driver keys, as Markdown.

use nix::{
    eval::{Eval, HOLE, Kind, Value},
    modules::{Declaration, Declared, Fallback},
};
use schema::{Block, Dialect, Doc, Field, Key, KeyKind, KeyType, NomadVersion, Schema, Type};

use crate::job::defaults::{self, Row};

const JOB_PAGE: &str = "https://developer.hashicorp.com/nomad/docs/job-specification/job";

pub(crate) fn field(schema: &'static Schema, field: &Field) -> String {
    let mut facts = Vec::new();
    facts.extend(
        field.deprecated.or(field.deprecated_by_nomad).map(|advice| format!("**Deprecated:** {advice}")),
    );
    if field.ty == Type::Duration {
        let units = schema.dialect().time_path();
        facts.push(format!("Unit: nanoseconds; write `30 * {units}.second`"));
    }
    facts.extend(field.required.then(|| "Required".to_owned()));
    facts.extend(doc_facts(field.doc(), defaults::of(field.block, field.nix)));
    facts.extend(versions(field.since, field.since_patch, field.until));
    let names = [("HCL", field.hcl), ("JSON", field.json)].into_iter().filter(|(_, name)| !name.is_empty());
    facts.push(names.map(|(format, name)| format!("{format}: `{name}`")).collect::<Vec<_>>().join(", "));
    page(field.nix, &field_type(&field.ty), field.doc(), facts)
}

pub(crate) fn key(key: &Key) -> String {
    let mut facts = Vec::from_iter(key.required.then(|| "Required".to_owned()));
    facts.extend(doc_facts(key.doc(), None));
    facts.extend(versions(key.since, key.since_patch, key.until));
    facts.push(format!("A setting of the `{}` driver, spelt the same in HCL and JSON", key.driver));
    page(&key.path, &key_type(&key.kind), key.doc(), facts)
}

pub(crate) fn root(dialect: Dialect) -> String {
    format!(
        "`{}`: set of jobs\n\nThe Nomad jobs of this configuration, each under its name. nix-nomad makes one JSON \
         file of each.\n\n- HCL: `job`, JSON: `Job`\n\n[Nomad's documentation]({JOB_PAGE})",
        dialect.root()
    )
}

/// The name that a user gave to a block.
pub(crate) fn label(schema: &'static Schema, block: &Block, name: &str) -> String {
    let defaults: Vec<_> =
        block.fields.iter().filter(|field| field.label).map(|field| code(field.nix)).collect();
    let mut markdown = format!("{}: the name of this {}", code(name), schema.title_of(block));
    if !defaults.is_empty() {
        markdown +=
            &format!("\n\nIt is the block's label in HCL, and the default of {}.", defaults.join(" and "));
    }
    let link = schema.holder_of(block).and_then(Field::doc).map_or_else(|| JOB_PAGE.to_owned(), Doc::url);
    format!("{markdown}\n\n[Nomad's documentation]({link})")
}

/// An option that a module of the user's declares.
pub(crate) fn declaration<'a>(ev: &Eval<'a>, declaration: &Declaration<'a>) -> String {
    let mut markdown = format!("{}: {}", code(declaration.name), code(&declared_type(ev, declaration)));
    let Ok(Declared::Option(option)) = declaration.resolve(ev) else { return markdown };
    let description =
        option.written.and_then(|written| ev.field(written, "description").ok()?).and_then(Value::as_text);
    markdown.extend(description.map(|text| format!("\n\n{}", plain(text.trim()))));
    let default = match option.fallback {
        Fallback::Required => Some("Required".to_owned()),
        Fallback::Value(default) => ev
            .force(default)
            .ok()
            .and_then(|value| short_value(ev, value))
            .map(|value| format!("Default: {}", code(&value))),
        Fallback::Null | Fallback::Name => None,
    };
    markdown.extend(default.map(|fact| format!("\n\n- {fact}")));
    markdown
}

pub(crate) fn declared_type<'a>(ev: &Eval<'a>, declaration: &Declaration<'a>) -> String {
    match declaration.resolve(ev) {
        Ok(Declared::Option(option)) => {
            option.ty.description(ev).map_or_else(|| option.ty.describe(ev), str::to_owned)
        }
        _ => "options".to_owned(),
    }
}

/// A scalar as Nix source. Only a string that would fill the screen is cut short.
pub(crate) fn scalar(value: Value<'_>) -> Option<String> {
    const LONGEST: usize = 4000;
    let Kind::Str(string) = value.kind else { return value.literal() };
    let cut = string.text.chars().nth(LONGEST).map(|_| '…');
    let shown = string.text.chars().take(LONGEST).map(|c| if c == HOLE { '…' } else { c });
    Some(nix::spelling::quote(&String::from_iter(shown.chain(cut))))
}

/// A scalar, or a short list of scalars, as Nix source.
pub(crate) fn short_value<'a>(ev: &Eval<'a>, value: Value<'a>) -> Option<String> {
    if value.as_attrs().is_some_and(|attrs| attrs.closed().is_ok_and(<[_]>::is_empty)) {
        return Some("{ }".to_owned());
    }
    let Some(list) = value.as_list() else { return scalar(value) };
    let items = list.closed().ok().filter(|items| items.len() <= 8)?.iter();
    Some(format!(
        "[ {}]",
        items.map(|&item| Some(scalar(ev.force(item).ok()?)? + " ")).collect::<Option<String>>()?
    ))
}

fn page(name: &str, ty: &str, doc: Option<&Doc>, facts: Vec<String>) -> String {
    let facts: String =
        facts.iter().filter(|fact| !fact.is_empty()).map(|fact| format!("\n- {fact}")).collect();
    match doc {
        Some(doc) => {
            format!("`{name}`: {ty}\n\n{}\n{facts}\n\n[Nomad's documentation]({})", doc.text, doc.url())
        }
        None => format!("`{name}`: {ty}\n{facts}"),
    }
}

fn doc_facts(doc: Option<&Doc>, row: Option<&Row>) -> Vec<String> {
    let Some(Doc { default, unit, values, .. }) = doc else { return Vec::new() };
    let values = (!values.is_empty()).then(|| format!("Values: `\"{}\"`", values.join("\"`, `\"")));
    let (default, unit) = (
        row.map(Row::to_string).or_else(|| default.clone()).map(|default| format!("Default: {default}")),
        unit.as_ref().map(|unit| format!("Unit: {unit}")),
    );
    [unit, default, values].into_iter().flatten().collect()
}

fn versions(since: NomadVersion, patch: u16, until: Option<NomadVersion>) -> Option<String> {
    let first = if patch == 0 { since.to_string() } else { format!("{since}.{patch}") };
    match until {
        Some(until) => Some(format!("Nomad {first} to {until}")),
        None => (since > NomadVersion::OLDEST).then(|| format!("Since Nomad {first}")),
    }
}

pub(crate) fn field_type(ty: &Type) -> String {
    let plural = |ty: &Type| match ty {
        Type::List(_) | Type::Map(_) => field_type(ty).replacen(" of", "s of", 1),
        _ => field_type(ty) + "s",
    };
    match ty {
        Type::Str => "string".to_owned(),
        Type::Bool => "boolean".to_owned(),
        Type::Int(int) if int.bits < 32 => format!("integer from {} to {}", int.min(), int.max()),
        Type::Int(int) => if int.signed { "integer" } else { "unsigned integer" }.to_owned(),
        Type::Duration => "duration".to_owned(),
        Type::Any => "value".to_owned(),
        Type::List(element) => format!("list of {}", plural(element)),
        Type::Map(element) => format!("set of {}", plural(element)),
        Type::Block(_) => "block".to_owned(),
    }
}

pub(crate) fn key_type(kind: &KeyKind) -> String {
    fn name(ty: &KeyType, s: &str) -> String {
        match ty {
            KeyType::String => format!("string{s}"),
            KeyType::Number => format!("number{s}"),
            KeyType::Bool => format!("boolean{s}"),
            KeyType::Any => format!("value{s}"),
            KeyType::List(element) => format!("list{s} of {}", name(element, "s")),
            KeyType::Map(element) => format!("set{s} of {}", name(element, "s")),
        }
    }
    match kind {
        KeyKind::Attr(ty) => name(ty, ""),
        KeyKind::Block(_) => "block".to_owned(),
        KeyKind::BlockList(_) => "list of blocks".to_owned(),
        KeyKind::BlockAttrs(ty) => format!("set of {}", name(ty, "s")),
    }
}

/// A user's text as a code span, whatever it holds.
pub fn code(text: &str) -> String {
    let text = text.replace(char::is_control, " ");
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0) + 1);
    let pad = if fence.len() > 1 { " " } else { "" };
    format!("{fence}{pad}{text}{pad}{fence}")
}

/// A user's text, with no link, image or HTML coming of it.
pub(crate) fn plain(text: &str) -> String {
    let escape = |c: char| {
        ["\\`*_[]<>#!|&~".contains(c).then_some('\\'), Some(c).filter(|c| !c.is_control() || *c == '\n')]
    };
    // Option descriptions set names off in backquotes, which is harmless and reads better.
    let parts: Vec<_> = text.split('`').collect();
    let part =
        |(index, part): (usize, &&str)| match index % 2 == 1 && index + 1 < parts.len() && !part.is_empty() {
            true => code(part),
            false => part.chars().flat_map(escape).flatten().collect(),
        };
    parts.iter().enumerate().map(part).collect()
}
