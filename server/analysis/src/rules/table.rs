//! The rules that differ only in their data. Each block's file lists its rows, and says when they apply.

use nix::spelling;
use schema::{Field, Type};

use super::{Cx, durations, registry::rules};
use crate::job::{Duration, Node, Opt, View};

rules! {
    page = "job-specification";

    /// A number or a duration is outside the range that Nomad takes for that option.
    OUT_OF_RANGE = "out-of-range", Validate, Error, Job { bad: "update.canary = -1;", good: "update.canary = 1;" }

    /// The option takes one of a few words, and this is none of them.
    UNKNOWN_CHOICE = "unknown-choice", Validate, Error, Group { bad: r#"restart.mode = "always";"#, good: r#"restart.mode = "delay";"# }

    /// nix-nomad lets the option be left out or empty, but Nomad needs a value for it.
    MISSING_VALUE = "missing-value", Validate, Error, Job { bad: r#"migrate.healthCheck = "";"#, good: r#"migrate.healthCheck = "checks";"# }
}

/// What must hold of one option of the block `V`. Unless it is [`required`](Row::required), one that is not set
/// passes. The option is named by its accessor, so the compiler holds its name and type to the schema.
#[derive(Clone, Copy)]
pub(super) struct Row<'a, V> {
    option: Accessor<'a, V>,
    must: Must,
}

#[derive(Clone, Copy)]
pub(super) enum Accessor<'a, V> {
    Text(Get<'a, V, &'a str>),
    Int(Get<'a, V, i64>),
    Duration(Get<'a, V, Duration>),
}

pub(super) type Get<'a, V, T> = fn(V) -> Opt<'a, T>;

/// A type of option that a row can be about.
pub(super) trait Scalar<'a>: Sized {
    fn accessor<V>(get: Get<'a, V, Self>) -> Accessor<'a, V>;
}

impl<'a> Scalar<'a> for &'a str {
    fn accessor<V>(get: Get<'a, V, Self>) -> Accessor<'a, V> {
        Accessor::Text(get)
    }
}

impl<'a> Scalar<'a> for i64 {
    fn accessor<V>(get: Get<'a, V, Self>) -> Accessor<'a, V> {
        Accessor::Int(get)
    }
}

impl<'a> Scalar<'a> for Duration {
    fn accessor<V>(get: Get<'a, V, Self>) -> Accessor<'a, V> {
        Accessor::Duration(get)
    }
}

#[derive(Clone, Copy)]
enum Must {
    /// Inclusive. Durations count nanoseconds.
    Lie(i64, i64),
    BeOneOf {
        choices: &'static [&'static str],
        may_be_empty: bool,
    },
    BeSet,
    NotBeEmpty,
}

impl<'a, V: Copy> Row<'a, V> {
    pub(super) fn between(option: Get<'a, V, i64>, least: i64, most: i64) -> Self {
        Row { option: Accessor::Int(option), must: Must::Lie(least, most) }
    }

    pub(super) fn at_least(option: Get<'a, V, i64>, least: i64) -> Self {
        Row::between(option, least, i64::MAX)
    }

    pub(super) fn lasts_at_least(option: Get<'a, V, Duration>, least: Duration) -> Self {
        Row { option: Accessor::Duration(option), must: Must::Lie(least.0, i64::MAX) }
    }

    pub(super) fn one_of(option: Get<'a, V, &'a str>, choices: &'static [&'static str]) -> Self {
        Row { option: Accessor::Text(option), must: Must::BeOneOf { choices, may_be_empty: false } }
    }

    /// For an option in which Nomad takes `""` for the default.
    pub(super) fn empty_or_one_of(option: Get<'a, V, &'a str>, choices: &'static [&'static str]) -> Self {
        Row { option: Accessor::Text(option), must: Must::BeOneOf { choices, may_be_empty: true } }
    }

    /// An option that is set, and not to `""`.
    pub(super) fn required<T: Scalar<'a>>(option: Get<'a, V, T>) -> Self {
        Row { option: T::accessor(option), must: Must::BeSet }
    }

    /// A string that has a default, but must not be `""`.
    pub(super) fn not_empty(option: Get<'a, V, &'a str>) -> Self {
        Row { option: Accessor::Text(option), must: Must::NotBeEmpty }
    }

    fn node(&self, block: V) -> Node<'a> {
        match self.option {
            Accessor::Text(get) => get(block).node(),
            Accessor::Int(get) => get(block).node(),
            Accessor::Duration(get) => get(block).node(),
        }
    }
}

impl<'a> Cx<'_, 'a> {
    /// Holds a block to `rows`. With several `layers`, each option comes from the first that sets it. A block that
    /// is not written passes.
    pub(super) fn table<V: View<'a>>(&mut self, layers: &[V], rows: &[Row<'a, V>]) {
        if layers.iter().all(|layer| layer.node().as_opt::<bool>().is_set() != Some(true)) {
            return;
        }
        for row in rows {
            let options = layers.iter().map(|&layer| row.node(layer).as_opt::<&str>());
            if let Some(option) = options.reduce(Opt::or_inherit) {
                self.row(V::BLOCK, row.must, option);
            }
        }
    }

    fn row(&mut self, block: &str, must: Must, option: Opt<'a, &'a str>) -> Option<()> {
        let schema = self.flavor.schema;
        let (name, origin) = (option.node().name(), || option.node().origin());
        // An option that this version of Nomad lacks cannot be at fault.
        let field = || schema.block_named(block)?.field(name);
        let finding = match must {
            Must::Lie(least, most) => {
                let number = option
                    .node()
                    .as_opt::<i64>()
                    .set()
                    .filter(|number| !(least..=most).contains(&number.value))?;
                let field = field()?;
                let finding =
                    self.report(&OUT_OF_RANGE, origin(), range_message(field, number.value, least, most));
                finding.lacks_unit =
                    field.ty == Type::Duration && durations::seems_bare(Duration(number.value));
                finding
            }
            Must::BeOneOf { choices, may_be_empty } => {
                let word = option
                    .set()
                    .filter(|word| !(choices.contains(&word.value) || may_be_empty && word.is_empty()))?;
                let meant = spelling::closest(word.value, choices.iter().copied());
                let fix = meant.and_then(|meant| self.respell(origin().value, word.value, meant));
                self.report(
                    &UNKNOWN_CHOICE,
                    origin(),
                    format!("`{name}` cannot be {word}; write {}", alternatives(choices)),
                )
                .fix(fix)
            }
            Must::BeSet | Must::NotBeEmpty => match option.partial().known()? {
                Some(text) if text.text().is_empty() => self.report(
                    &MISSING_VALUE,
                    origin(),
                    format!("`{name}` cannot be empty{}", advice(field()?)),
                ),
                None if matches!(must, Must::BeSet) => {
                    let title = schema.title_of(schema.block_named(block)?);
                    self.report_key(
                        &MISSING_VALUE,
                        origin(),
                        format!("this {title} needs `{name}`{}", advice(field()?)),
                    )
                }
                _ => return None,
            },
        };
        finding.link = field()?.doc().map(schema::Doc::url);
        Some(())
    }
}

fn range_message(field: &Field, value: i64, least: i64, most: i64) -> String {
    let is_duration = field.ty == Type::Duration;
    let unit =
        field.doc().and_then(|doc| doc.unit.as_ref()).map(|unit| format!(" {unit}")).unwrap_or_default();
    let show = |number| if is_duration { Duration(number).to_string() } else { format!("{number}{unit}") };
    let limit = match (least, most) {
        (0, i64::MAX) => "cannot be negative".to_owned(),
        (1, i64::MAX) if is_duration => "must be above zero".to_owned(),
        (_, i64::MAX) => format!("must be at least {}", show(least)),
        (i64::MIN, _) => format!("must be at most {}", show(most)),
        _ => format!("must be from {} to {}", show(least), show(most)),
    };
    format!("`{}` is {}, but {limit}", field.nix, show(value))
}

fn advice(field: &Field) -> String {
    let values = field.doc().map(|doc| doc.values.iter().map(String::as_str).collect::<Vec<_>>());
    values
        .filter(|values| (1..=8).contains(&values.len()))
        .map(|values| format!("; write {}", alternatives(&values)))
        .unwrap_or_default()
}

/// `"a"`, `"b"` or `"c"`, each in backquotes.
pub(super) fn alternatives(choices: &[&str]) -> String {
    let quoted: Vec<_> =
        choices.iter().map(|choice| format!("`{}`", spelling::quote_short(choice))).collect();
    spelling::list(&quoted, "or")
}
