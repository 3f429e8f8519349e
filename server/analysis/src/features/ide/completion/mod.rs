//! Completes options, driver keys and their values.

mod names;
mod parameters;
mod policy;
mod services;
mod snippets;
mod units;

pub(crate) use self::names::complete_in_string;

use std::{collections::BTreeSet, ops::Range, sync::Arc};

use nix::{
    Files, Source, Span,
    eval::Kind,
    modules::{Declaration, Level},
    spelling,
    syntax::SyntaxKind,
};
use schema::{Block, Dialect, Field, Key, KeyKind, KeyType, Schema, Type};

use self::snippets::Snippet;
use super::{
    cursor::{
        half_typed::{Repaired, Role, open_brackets, repair},
        owner::{self, NameAt, Owner},
    },
    helpers,
    policy::is_policy_file,
    probe::probe,
};
use crate::{
    engine::{Engine, Found},
    features::describe,
};

const WHOLE_JOB: &str = "a whole job";

#[derive(Debug)]
pub struct Completions {
    /// The text that an item replaces. It holds the cursor, and lies on one line.
    pub range: Range<usize>,
    /// The likeliest first. The editor filters them, and should ask again as the user types on.
    pub items: Vec<Completion>,
}

#[derive(Debug, Default)]
pub struct Completion {
    pub label: String,
    pub kind: CompletionKind,
    /// The type, in a few words.
    pub detail: Option<String>,
    /// Markdown.
    pub documentation: Option<String>,
    /// What to insert for an editor without snippets.
    pub text: String,
    /// What to insert in LSP's snippet syntax, if that does more.
    pub snippet: Option<String>,
    /// What the typed text is matched against, if not the label.
    pub filter_text: Option<String>,
    pub deprecated: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum CompletionKind {
    #[default]
    Option,
    Block,
    Value,
}

pub(crate) fn complete(engine: &Engine, path: &str, offset: usize) -> Option<Completions> {
    let vfs = engine.vfs();
    let is_policy = is_policy_file(engine, path);
    let real = vfs.read(path).ok()?;
    let open = open_brackets(&real, offset);
    let is_in_text = !path.ends_with(".nix") || open.iter().flatten().any(|it| matches!(*it, "\"" | "''"));
    if is_in_text
        && !is_policy
        && let Some(found) = names::complete_in_string(engine, path, offset)
    {
        return Some(found);
    }
    let (clean, open) = (vfs.read_code(path).ok()?, open?);
    let Repaired { source, marker, replaced, role } = repair(&real, &clean, offset, &open)?;
    let (source, typed) = (Arc::new(source), &real.text[replaced.start..offset]);
    let is_new = !real.text.contains('=') && !path.ends_with("/flake.nix");
    if let Some(items) = units::attributes(engine, &source, marker) {
        return Some(Completions { range: replaced, items });
    }
    let mut of_helpers =
        if role == Role::InString { Vec::new() } else { helpers::complete(engine, &source, marker) };
    if role != Role::Value && !of_helpers.is_empty() {
        return Some(Completions { range: replaced, items: of_helpers });
    }
    let from_job = (role == Role::Value && !is_policy).then(|| names::values(engine, source.clone(), marker));
    if let Some(items) = from_job.filter(|items| !items.is_empty()) {
        return Some(Completions { range: replaced, items });
    }
    let mut items = match role {
        _ if is_policy => policy::items(engine, &source, marker, role)?,
        Role::Module if is_new => {
            let dialect = engine.flavor_for_new_file(path)?.dialect;
            let header = if real.text[..replaced.start].contains(':') { "" } else { &module_header(dialect) };
            root_items(dialect).into_iter().map(|item| in_braces(header, item)).collect()
        }
        Role::Module | Role::Selected | Role::Parameter => return None,
        Role::Key { .. } => probe(engine, source.clone(), marker, |found| {
            let parameters = parameters::missing(&found, vfs, &source, marker);
            // A function may also pass its argument on, as in `args@{ name, ... }: defaults // args`.
            let site =
                owner::find(&found, &source, marker).filter(|_| parameters.is_none() || found.hit.is_some());
            let Some(site) = site else { return parameters };
            let (mut items, mut options) =
                (parameters.unwrap_or_default(), keys(&found, &site, &source, marker, typed));
            options.retain(|option| items.iter().all(|parameter| parameter.label != option.label));
            items.extend(options);
            Some(items)
        })
        .or_else(|| {
            let is_outermost = !source.text[..marker.start as usize].ends_with('.');
            let flavor = (is_new && is_outermost).then(|| engine.flavor_for_new_file(path))??;
            Some(root_items(flavor.dialect))
        })?,
        Role::Value | Role::InString => probe(engine, source.clone(), marker, |found| {
            let site = owner::find(&found, &source, marker);
            let mut items =
                site.as_ref().map_or(Vec::new(), |site| values(&found, site, role == Role::InString));
            if role == Role::Value {
                items.append(&mut of_helpers);
                items.extend(units::values(&source, marker, found.flavor.dialect, site.as_ref()));
            }
            Some(items)
        })?,
    };
    if role == (Role::Key { has_value: true }) {
        items.retain(|item| item.label != WHOLE_JOB);
        items.iter_mut().for_each(|item| item.snippet = None);
    }
    (!items.is_empty()).then_some(Completions { range: replaced, items })
}

/// Documentation is most of an answer, so it is left out where the editor will hide the item. However fuzzy its filter
/// is, that wants each letter that was `typed`.
fn documented(names: &[&str], typed: &str, write: impl FnOnce() -> String) -> Option<String> {
    let has = |name: &str, letter: u8| name.bytes().any(|own| own.eq_ignore_ascii_case(&letter));
    let letters = || typed.bytes().filter(u8::is_ascii_alphabetic);
    names.iter().any(|name| letters().all(|letter| has(name, letter))).then(write)
}

fn keys<'a>(
    found: &Found<'_, 'a>,
    site: &NameAt<'a>,
    source: &Source,
    marker: Span,
    typed: &str,
) -> Vec<Completion> {
    let mut items = match site.owner {
        Owner::Options(block, level) => {
            let second = units::second_at(source, marker, found.flavor.dialect);
            options(found, block, level, typed, second.as_deref())
        }
        Owner::DriverKeys(keys) => {
            let mut keys: Vec<_> =
                keys.iter().filter(|key| key.exists_in(found.flavor.schema.nomad_version())).collect();
            keys.sort_by_key(|key| !key.required);
            keys.into_iter().map(|key| driver_key(key, typed)).collect()
        }
        Owner::Labels(block) => labels(found, block, site, source),
        Owner::FreeForm => Vec::new(),
    };
    let token = source.parse().token_at(marker.start);
    let set = token
        .and_then(|token| token.parent_ancestors().find(|node| node.kind() == SyntaxKind::NODE_ATTR_SET));
    let set = set.map_or(marker, |set| Span::new(source.id, set.text_range()));
    // `resources.cpu = …;` leaves room for `resources.memory`, and another set's definition may be overridden.
    let is_taken = |label: &str| {
        let is_final = |key: &Span| set.contains(*key) && !source.text[key.end as usize..].starts_with('.');
        site.siblings.iter().any(|(name, key)| name == label && is_final(key))
    };
    items.retain(|item| !is_taken(&item.label));
    items
}

/// The blocks that other files define here, which this one may add to.
fn labels(found: &Found<'_, '_>, block: &Block, site: &NameAt<'_>, source: &Source) -> Vec<Completion> {
    let others = site.siblings.iter().filter(|(_, key)| key.is_written() && key.file != source.id);
    let names: BTreeSet<_> = others.map(|(name, _)| name).collect();
    let item = |name: &String| Completion {
        kind: CompletionKind::Block,
        detail: Some(format!("{} of another file", found.flavor.schema.title_of(block))),
        snippet: None,
        ..plain_name(name)
    };
    names.into_iter().map(item).collect()
}

fn options<'a>(
    found: &Found<'_, 'a>,
    block: Option<&'static Block>,
    level: Option<&'a Level<'a>>,
    typed: &str,
    second: Option<&str>,
) -> Vec<Completion> {
    let mut fields: Vec<_> = block.into_iter().flat_map(|block| &block.fields).collect();
    fields.retain(|field| !field.of_fork && (!field.label || field.block == "Job"));
    fields.sort_by_key(|field| (field.deprecated.or(field.deprecated_by_nomad).is_some(), !field.required));
    let declared = level.into_iter().flat_map(|level| level.declarations);
    let own = declared.filter(|declaration| {
        block.is_none_or(|block| block.field(declaration.name).is_none_or(|it| it.of_fork))
    });
    own.flat_map(|declaration| match declaration.span().is_written() {
        true if declaration.name != found.flavor.dialect.root()
            && found.flavor.holds_jobs(declaration.name) =>
        {
            Vec::new()
        }
        true => vec![own_option(found, declaration)],
        false if declaration.name == found.flavor.dialect.root() => root_items(found.flavor.dialect),
        false => Vec::new(),
    })
    .chain(fields.into_iter().map(|field| option(found, field, typed, second)))
    .collect()
}

fn option(found: &Found<'_, '_>, field: &'static Field, typed: &str, second: Option<&str>) -> Completion {
    let schema = found.flavor.schema;
    Completion {
        snippet: Some(Snippet::new(second).field(schema, field)),
        // Someone who types `kill_t` is spelling it as HCL does.
        filter_text: (typed.contains('_') && field.hcl.contains('_')).then(|| field.hcl.to_owned()),
        ..read_option(schema, field, typed)
    }
}

/// An option where it is read, and so takes no value.
fn read_option(schema: &'static Schema, field: &Field, typed: &str) -> Completion {
    Completion {
        label: field.nix.to_owned(),
        kind: if field.ty.block().is_some() { CompletionKind::Block } else { CompletionKind::Option },
        detail: Some(describe::field_type(&field.ty)),
        documentation: documented(&[field.nix, field.hcl], typed, || describe::field(schema, field)),
        text: field.nix.to_owned(),
        deprecated: field.deprecated.or(field.deprecated_by_nomad).is_some(),
        ..Completion::default()
    }
}

fn own_option<'a>(found: &Found<'_, 'a>, declaration: &Declaration<'a>) -> Completion {
    Completion {
        detail: Some(describe::declared_type(found.ev, declaration)),
        documentation: Some(describe::declaration(found.ev, declaration)),
        ..plain_name(declaration.name)
    }
}

pub(super) fn plain_name(name: &str) -> Completion {
    let text = spelling::attribute(name).into_owned();
    let snippet = Some(format!("{} = ${{1:null}};", snippets::escape(&text)));
    Completion { label: name.to_owned(), text, snippet, ..Completion::default() }
}

fn root_items(dialect: Dialect) -> Vec<Completion> {
    let root = dialect.root();
    let item = |label: &str, detail: &str, text: String, snippet| Completion {
        label: label.to_owned(),
        kind: CompletionKind::Block,
        detail: Some(detail.to_owned()),
        documentation: Some(describe::root(dialect)),
        text,
        snippet: Some(snippet),
        filter_text: Some(root.to_owned()),
        deprecated: false,
    };
    let (text, snippet) = snippets::whole_job(root);
    vec![
        item(root, "set of jobs", root.to_owned(), format!("{root}.${{1:name}} = {{\n\t$2\n}};")),
        item(WHOLE_JOB, "a service that runs one container", text, snippet),
    ]
}

/// Brings the units of time into scope, which nearly every job comes to need.
fn module_header(dialect: Dialect) -> String {
    format!("{{ {}, ... }}:\n", dialect.time_argument())
}

/// For a file that has no set yet.
fn in_braces(header: &str, item: Completion) -> Completion {
    let wrap = |binding: &str| format!("{header}{{\n\t{}\n}}", snippets::indent(binding));
    let text =
        if item.label == WHOLE_JOB { wrap(&item.text) } else { wrap(&format!("{} = {{ }};", item.text)) };
    Completion { text, snippet: item.snippet.as_deref().map(wrap), ..item }
}

fn driver_key(key: &Key, typed: &str) -> Completion {
    Completion {
        label: key.name.to_owned(),
        kind: if key.children().is_empty() { CompletionKind::Option } else { CompletionKind::Block },
        detail: Some(describe::key_type(&key.kind)),
        documentation: documented(&[key.name], typed, || describe::key(key)),
        text: key.name.to_owned(),
        snippet: Some(Snippet::default().key(key)),
        ..Completion::default()
    }
}

fn values<'a>(found: &Found<'_, 'a>, site: &NameAt<'a>, in_string: bool) -> Vec<Completion> {
    let (doc, mut is_bool) = match site.owner {
        Owner::Options(block, _) => block
            .and_then(|block| block.field(&site.name))
            .map_or((None, false), |field| (field.doc(), field.ty == Type::Bool)),
        Owner::DriverKeys(keys) => {
            let key = keys.iter().find(|key| key.name == site.name);
            key.map_or((None, false), |key| (key.doc(), matches!(key.kind, KeyKind::Attr(KeyType::Bool))))
        }
        Owner::Labels(_) | Owner::FreeForm => (None, false),
    };
    let mut strings: Vec<&str> = doc.into_iter().flat_map(|doc| &doc.values).map(String::as_str).collect();
    let mut others = Vec::new();
    if let Some(ty) = found.hit.and_then(|hit| hit.ty) {
        is_bool |= ty
            .description(found.ev)
            .is_some_and(|description| description.trim_start_matches("null or ") == "boolean");
        for choice in ty.choices(found.ev) {
            match choice.kind {
                Kind::Str(string) => strings.push(string.text),
                _ => others.extend(choice.literal()),
            }
        }
    }
    others.extend(["true", "false"].into_iter().filter(|_| is_bool).map(str::to_owned));

    let item = |label: &str, text: String| Completion {
        label: label.to_owned(),
        kind: CompletionKind::Value,
        text,
        ..Completion::default()
    };
    let strings = strings
        .into_iter()
        .map(|value| item(value, if in_string { spelling::escape(value) } else { spelling::quote(value) }));
    strings
        .chain(others.into_iter().filter(|_| !in_string).map(|literal| item(&literal, literal.clone())))
        .collect()
}
