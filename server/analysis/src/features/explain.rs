//! Looks up a rule, an option or a driver key by name.

use nix::spelling;
use schema::{Block, Dialect, Driver, Field, Key, Schema, Type};

use super::describe;
use crate::rules;

/// Codes that are printed, and are no rule's.
const OTHER_CODES: [(&str, &str); 3] = [
    (
        rules::policy::CODE_PREFIX,
        "A code that starts with `policy/` is one of the project's own policies, not a built-in rule.\n\
         It is written in a file that `policies` names in `nix-nomad-ls.toml`, and its findings point there.",
    ),
    (
        "incomplete-job",
        "An unknown value, such as a package or a flake input, kept a rule from deciding, so the job may have\n\
         faults that were not reported. It is no finding, but `--deny-incomplete` fails on it.",
    ),
    (
        "untranslatable",
        "`convert` met something that is wrong in HCL or has no equivalent in Nix. It prints no module rather\n\
         than one that means something else; the message says what to change.",
    ),
];

/// The Markdown for a rule's code, an option's path or its end (`killTimeout`, `services.port`), or a driver key
/// (`docker.image`). The error is the closest name that is known, if any is close.
pub fn explain(query: &str) -> Result<String, Option<&'static str>> {
    if let Some(rule) = rules::find(query) {
        return Ok(format!("# {}\n\n{}", rule.code, rule.to_markdown()));
    }
    if let Some((_, page)) =
        OTHER_CODES.iter().find(|(code, _)| query.split_inclusive('/').next() == Some(code))
    {
        return Ok((*page).to_owned());
    }
    if let Some(dialect) = Dialect::ALL.into_iter().find(|dialect| dialect.root() == query) {
        return Ok(format!(
            "# {query}\n\n{}{}\n",
            describe::root(dialect),
            options_of(Schema::lenient(dialect).job())
        ));
    }
    let schema = Schema::lenient(if query.starts_with("job.") { Dialect::Legacy } else { Dialect::Current });
    let parts: Vec<&str> = query.split('.').filter(|part| *part != "*").collect();
    if parts.iter().all(|part| part.is_empty()) {
        return Err(None);
    }
    let mut found = Vec::new();
    let root = Part::Name(schema.dialect().root(), "job");
    options(schema, schema.job(), &mut vec![root, Part::Label], &parts, &mut found);

    let mut pages: Vec<(Vec<String>, String)> = Vec::new();
    for (path, field) in found {
        let inside = field.ty.block().map(|block| options_of(schema.block(block)));
        let page = describe::field(schema, field) + &inside.unwrap_or_default();
        match pages.iter_mut().find(|(_, other)| *other == page) {
            Some((paths, _)) => paths.push(path),
            None => pages.push((vec![path], page)),
        }
    }
    let in_config = parts
        .iter()
        .position(|part| *part == "config")
        .map_or(&parts[..], |index| &parts[index + 1..])
        .join(".");
    let driver = parts.first().filter(|name| Driver::named(name).is_some());
    let keys = driver_keys()
        .into_iter()
        .filter(|key| driver.is_none_or(|driver| *driver == key.driver))
        .filter(|key| key.path == in_config || format!("{}.{}", key.driver, key.path) == query);
    pages.extend(keys.map(|key| (vec![format!("{}: config.{}", key.driver, key.path)], describe::key(key))));
    if pages.is_empty() {
        let fields = schema.blocks().iter().flat_map(|block| &block.fields).map(|field| field.nix);
        let names = rules::all()
            .map(|rule| rule.code)
            .chain(fields)
            .chain(driver_keys().into_iter().map(|key| key.name));
        return Err(spelling::closest(parts.last().unwrap_or(&query), names));
    }
    let pages = pages.into_iter().map(|(paths, page)| format!("# {}\n\n{page}\n", paths.join("\n# ")));
    Ok(pages.collect::<Vec<_>>().join("\n"))
}

/// A paragraph that lists what a block takes.
fn options_of(block: &Block) -> String {
    let names: Vec<_> = block.fields.iter().map(|option| option.nix).collect();
    format!("\n\nOptions: `{}`", names.join("`, `"))
}

#[derive(Clone, Copy)]
enum Part {
    /// As Nix and as HCL spell it.
    Name(&'static str, &'static str),
    Label,
}

fn options(
    schema: &'static Schema,
    block: &'static Block,
    path: &mut Vec<Part>,
    query: &[&str],
    found: &mut Vec<(String, &'static Field)>,
) {
    for field in &block.fields {
        let length = path.len();
        path.push(Part::Name(field.nix, field.hcl));
        if ends_with(path, query) {
            let names = path.iter().map(|part| if let Part::Name(nix, _) = part { nix } else { "<name>" });
            found.push((names.collect::<Vec<_>>().join("."), field));
        }
        if let Some(inner) = field.ty.block() {
            path.extend(matches!(field.ty, Type::Map(_)).then_some(Part::Label));
            options(schema, schema.block(inner), path, query, found);
        }
        path.truncate(length);
    }
}

/// A query may give any name for a label, or leave it out.
fn ends_with(path: &[Part], query: &[&str]) -> bool {
    match (path.split_last(), query.split_last()) {
        (_, None) => true,
        (Some((Part::Name(nix, hcl), path)), Some((name, query))) => {
            (name == nix || name == hcl && !hcl.is_empty()) && ends_with(path, query)
        }
        (Some((Part::Label, path)), Some((_, rest))) => {
            ends_with(path, query) || !rest.is_empty() && ends_with(path, rest)
        }
        (None, _) => false,
    }
}

fn driver_keys() -> Vec<&'static Key> {
    let mut keys: Vec<&Key> = Driver::all().iter().flat_map(|driver| &driver.keys).collect();
    let mut next = 0;
    while let Some(&key) = keys.get(next) {
        keys.extend(key.children());
        next += 1;
    }
    keys
}
