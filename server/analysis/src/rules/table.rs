//! The rules that differ only in their data. Each block's file lists its rows, and says when they apply.

use nix::spelling;
use schema::{Field, Type};

use super::{Cx, registry::rules};
use crate::job::{Duration, Opt, View};

rules! {
    page = "job-specification";

    /// A number or a duration is outside the range that Nomad takes for that option.
    OUT_OF_RANGE = "out-of-range", Validate, Error, Job { bad: "update.canary = -1;", good: "update.canary = 1;" }

    /// The option takes one of a few words, and this is none of them.
    UNKNOWN_CHOICE = "unknown-choice", Validate, Error, Group { bad: r#"restart.mode = "always";"#, good: r#"restart.mode = "delay";"# }

    /// nix-nomad lets the option be left out or empty, but Nomad needs a value for it.
    MISSING_VALUE = "missing-value", Validate, Error, Job { bad: r#"migrate.healthCheck = "";"#, good: r#"migrate.healthCheck = "checks";"# }
}

/// What must hold of one option. Unless it is [`required`](Row::required), one that is not set passes.
#[derive(Clone, Copy)]
pub(super) struct Row {
    option: &'static str,
    must: Must,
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

impl Row {
    pub(super) const fn between(option: &'static str, least: i64, most: i64) -> Row {
        Row { option, must: Must::Lie(least, most) }
    }

    pub(super) const fn at_least(option: &'static str, least: i64) -> Row {
        Row::between(option, least, i64::MAX)
    }

    pub(super) const fn one_of(option: &'static str, choices: &'static [&'static str]) -> Row {
        Row { option, must: Must::BeOneOf { choices, may_be_empty: false } }
    }

    /// For an option in which Nomad takes `""` for the default.
    pub(super) const fn empty_or_one_of(option: &'static str, choices: &'static [&'static str]) -> Row {
        Row { option, must: Must::BeOneOf { choices, may_be_empty: true } }
    }

    /// A string that is set and not empty.
    pub(super) const fn required(option: &'static str) -> Row {
        Row { option, must: Must::BeSet }
    }

    /// A string that has a default, but must not be `""`.
    pub(super) const fn not_empty(option: &'static str) -> Row {
        Row { option, must: Must::NotBeEmpty }
    }
}

impl<'a> Cx<'_, 'a> {
    /// Holds a block to `rows`. With several `layers`, each option comes from the first that sets it. A block that
    /// is not written passes.
    pub(super) fn table<V: View<'a>>(&mut self, layers: &[V], rows: &[Row]) {
        if layers.iter().all(|layer| layer.node().as_opt::<bool>().is_set() != Some(true)) {
            return;
        }
        for row in rows {
            let options = layers.iter().map(|layer| layer.node().option(row.option).as_opt::<&str>());
            if let Some(option) = options.reduce(Opt::or_inherit) {
                self.row(V::BLOCK, row, option);
            }
        }
    }

    fn row(&mut self, block: &str, row: &Row, option: Opt<'a, &'a str>) -> Option<()> {
        let schema = self.flavor.schema;
        // An option that this version of Nomad lacks cannot be at fault.
        let field = || schema.block_named(block)?.field(row.option);
        let (name, origin) = (row.option, option.node().origin);
        let finding = match row.must {
            Must::Lie(least, most) => {
                let number = option
                    .node()
                    .as_opt::<i64>()
                    .set()
                    .filter(|number| !(least..=most).contains(&number.value))?;
                self.report(&OUT_OF_RANGE, origin, range_message(field()?, number.value, least, most))
            }
            Must::BeOneOf { choices, may_be_empty } => {
                let word = option
                    .set()
                    .filter(|word| !(choices.contains(&word.value) || may_be_empty && word.is_empty()))?;
                let meant = spelling::closest(word.value, choices.iter().copied());
                let fix = meant.and_then(|meant| self.respell(origin.value, word.value, meant));
                self.report(
                    &UNKNOWN_CHOICE,
                    origin,
                    format!("`{name}` cannot be {word}; write {}", alternatives(choices)),
                )
                .fix(fix)
            }
            Must::BeSet | Must::NotBeEmpty => match option.partial().known()? {
                Some(text) if text.text().is_empty() => self.report(
                    &MISSING_VALUE,
                    origin,
                    format!("`{name}` cannot be empty{}", advice(field()?)),
                ),
                None if matches!(row.must, Must::BeSet) => {
                    let title = schema.title_of(schema.block_named(block)?);
                    self.report_key(
                        &MISSING_VALUE,
                        origin,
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
    let hint = if is_duration && (1..1_000_000).contains(&value) {
        "; a bare number counts nanoseconds, so multiply it by a unit of `time`"
    } else {
        ""
    };
    format!("`{}` is {}, but {limit}{hint}", field.nix, show(value))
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
