//! Recognises the names that people bring along from HCL, Nomad's API and other tools.

use nix::spelling;
use schema::{Block, Driver, Field, Schema, Type};

/// What an undeclared name was meant to be.
pub(crate) enum OtherName {
    /// The option, as HCL spells it.
    Hcl(&'static Field),
    /// The option, as Nomad's JSON spells it.
    Api(&'static Field),
    /// The plural of a labelled block, as early nix-nomad had it.
    Plural(&'static Field),
    /// One of HCL's shorthands for a constraint's operator.
    Operator(&'static str),
    /// A key of a task driver, outside `config`.
    DriverKey,
    /// Another tool's word for the option.
    Synonym(&'static str),
}

const OPERATORS: [&str; 10] = [
    "distinct_hosts",
    "distinct_property",
    "is_not_set",
    "is_set",
    "regexp",
    "semver",
    "set_contains",
    "set_contains_all",
    "set_contains_any",
    "version",
];

const SYNONYMS: [(&str, &str); 7] = [
    ("replicas", "count"),
    ("instances", "count"),
    ("environment", "env"),
    ("labels", "meta"),
    ("schedule", "crons"),
    ("content", "data"),
    ("text", "data"),
];

pub(crate) fn recognise(block: &'static Block, name: &str) -> Option<OtherName> {
    let folded = spelling::fold(name);
    let field = |test: &dyn Fn(&Field) -> bool| block.fields.iter().find(|field| test(field));
    let is_named = |written: &str| !written.is_empty() && spelling::fold(written) == folded;
    let is_set_of_blocks =
        |field: &Field| matches!(&field.ty, Type::Map(element) if element.block().is_some());
    if let Some(field) = field(&|field| field.hcl == name || is_named(field.hcl) && !is_named(field.nix)) {
        return Some(OtherName::Hcl(field));
    }
    if let Some(field) = field(&|field| is_set_of_blocks(field) && name.strip_suffix('s') == Some(field.nix))
    {
        return Some(OtherName::Plural(field));
    }
    if let Some(field) = field(&|field| field.json == name || is_named(field.json) && !is_named(field.nix)) {
        return Some(OtherName::Api(field));
    }
    let is_driver_key = || Driver::all().iter().any(|driver| driver.key(name).is_some());
    match block.name {
        "Constraint" | "Affinity" => {
            OPERATORS.into_iter().find(|operator| is_named(operator)).map(OtherName::Operator)
        }
        "Task" | "SidecarTask"
            if is_driver_key()
                && spelling::closest(name, block.fields.iter().map(|field| field.nix)).is_none() =>
        {
            Some(OtherName::DriverKey)
        }
        _ => SYNONYMS
            .iter()
            .find(|(word, option)| *word == name && block.field(option).is_some())
            .map(|(_, option)| OtherName::Synonym(option)),
    }
}

/// The option of `block` that the undeclared `name` stands for or belongs in.
pub(crate) fn meant(block: &'static Block, name: &str) -> Option<&'static str> {
    Some(match recognise(block, name)? {
        OtherName::Hcl(field) | OtherName::Api(field) | OtherName::Plural(field) => field.nix,
        OtherName::Operator(_) => "operator",
        OtherName::DriverKey => "config",
        OtherName::Synonym(option) => option,
    })
}

/// The options that lead from `block` to one with an option `name`: one step, or several through groups and tasks.
pub(super) fn inner_home(
    schema: &'static Schema,
    block: &'static Block,
    name: &str,
) -> Option<Vec<&'static Field>> {
    let inside =
        |field: &Field| field.ty.block().filter(|_| field.deprecated.is_none()).map(|id| schema.block(id));
    let holds =
        |field: &&Field| inside(field).and_then(|inner| inner.field(name)).is_some_and(|field| !field.label);
    let near = block.fields.iter().filter(holds).min_by_key(|field| !is_main(field));
    near.map(|field| vec![field]).or_else(|| {
        let field = block.fields.iter().find(|field| is_main(field))?;
        Some([vec![field], inner_home(schema, inside(field)?, name)?].concat())
    })
}

/// Whether most jobs have the block, which makes it the likeliest home of a misplaced option.
pub(super) fn is_main(field: &Field) -> bool {
    matches!(field.nix, "group" | "task" | "resources")
}

/// A definition of `name` inside each of `homes`.
pub(super) fn nested(homes: &[&Field], name: &str) -> String {
    homes.iter().rfold(format!("{name} = …;"), |inside, home| layout(home, &inside))
}

/// How a definition of `field` is laid out, with `inside` in the innermost braces.
pub(crate) fn layout(field: &Field, inside: &str) -> String {
    let name = field.nix;
    match &field.ty {
        Type::List(element) if element.block().is_some() => format!("{name} = [ {{ {inside} }} ];"),
        Type::Map(element) if element.block().is_some() => format!("{name}.<name> = {{ {inside} }};"),
        Type::Block(_) | Type::Map(_) => format!("{name} = {{ {inside} }};"),
        Type::List(_) => format!("{name} = [ {inside} ];"),
        _ => format!("{name} = {inside};"),
    }
}

/// How a name differs in meaning from the option that it looks like.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Contrast {
    Opposite,
    Unit,
}

const NEGATIONS: [&str; 7] = ["dis", "disable", "in", "no", "non", "not", "un"];

const OPPOSITES: [(&str, &str); 4] =
    [("enable", "disable"), ("include", "exclude"), ("left", "right"), ("min", "max")];

const UNITS: [&str; 19] = [
    "bytes", "g", "gb", "ghz", "gi", "gib", "h", "hours", "k", "kb", "kib", "min", "mins", "minutes", "ms",
    "sec", "seconds", "secs", "tb",
];

/// Pairs of a name and an option that count different things.
const MISCOUNTS: [(&str, &str); 7] = [
    ("cpus", "cpu"),
    ("vcpu", "cpu"),
    ("vcpus", "cpu"),
    ("bits", "mbits"),
    ("kbits", "mbits"),
    ("gbits", "mbits"),
    ("mbytes", "mbits"),
];

impl Contrast {
    pub(super) fn between(name: &str, option: &str) -> Option<Contrast> {
        let (name, option) = (spelling::fold(name), spelling::fold(option));
        let opposes = |a: &str, b: &str| {
            a.strip_suffix(b).is_some_and(|prefix| NEGATIONS.contains(&prefix))
                || OPPOSITES.iter().any(|(one, other)| a.contains(one) && a.replace(one, other) == b)
        };
        if opposes(&name, &option) || opposes(&option, &name) {
            return Some(Contrast::Opposite);
        }
        let has_unit = name.strip_prefix(&option).is_some_and(|suffix| UNITS.contains(&suffix));
        (has_unit || MISCOUNTS.contains(&(&name, &option))).then_some(Contrast::Unit)
    }

    /// What to say of the option, after its name.
    pub(super) fn caution(self) -> &'static str {
        match self {
            Contrast::Opposite => "which means the opposite",
            Contrast::Unit => "which has a unit of its own",
        }
    }
}
