//! Says what to write for a key or a word that the settings do not have.

use std::{error::Error, fmt};

use nix::spelling;
use schema::Dialect;
use serde::de::{
    self, DeserializeOwned,
    value::{MapDeserializer, StrDeserializer},
};
use toml::de::DeTable;

use super::{DriverSettings, Level, Written};

/// The message for an `error` in `text`.
pub(super) fn explain(text: &str, error: &toml::de::Error) -> String {
    let table = DeTable::parse(text).ok();
    let found = table.as_ref().zip(error.span()).and_then(|(table, at)| find(table.get_ref(), at.start, &[]));
    let Some((name, Refusal::Key(known) | Refusal::Word(known))) = found else {
        return error.message().to_owned();
    };
    match (spelling::closest(name, known.iter().copied()), found, known) {
        (Some(meant), ..) => format!("`{name}` is not known here; did you mean `{meant}`?"),
        (_, Some((_, Refusal::Word(_))), _) => error.message().to_owned(),
        (.., [one, other]) => format!("unknown key `{name}`, expected `{one}` or `{other}`"),
        _ => format!("unknown key `{name}`, expected one of `{}`", known.join("`, `")),
    }
}

/// The key or string that starts at `offset` in the table at `path`, and why its type refuses it.
fn find<'t>(table: &'t DeTable<'_>, offset: usize, path: &[&str]) -> Option<(&'t str, Refusal)> {
    table.iter().find_map(|(key, value)| {
        let name: &str = key.get_ref();
        let is_at_key = key.span().start == offset;
        let word = value.get_ref().as_str().filter(|_| value.span().start == offset);
        let refused = match (path, name, word) {
            ([], ..) if is_at_key => Some(name).zip(as_key::<Written>(name)),
            (["drivers", _], ..) if is_at_key => Some(name).zip(as_key::<DriverSettings>(name)),
            ([], "dialect", Some(word)) => Some(word).zip(as_word::<Dialect>(word)),
            (["rules"], _, Some(word)) => Some(word).zip(as_word::<Level>(word)),
            _ => None,
        };
        let inner = value.get_ref().as_table().filter(|_| path.len() < 2);
        refused.or_else(|| find(inner?, offset, &[path, &[name]].concat()))
    })
}

fn as_key<T: DeserializeOwned>(key: &str) -> Option<Refusal> {
    T::deserialize(MapDeserializer::new([(key, ())].into_iter())).err()
}

fn as_word<T: DeserializeOwned>(word: &str) -> Option<Refusal> {
    T::deserialize(StrDeserializer::new(word)).err()
}

/// An error of serde that keeps the names that the type takes, which toml's only has as text.
#[derive(Debug, Clone, Copy)]
enum Refusal {
    Key(&'static [&'static str]),
    Word(&'static [&'static str]),
    Other,
}

impl de::Error for Refusal {
    fn custom<T: fmt::Display>(_: T) -> Refusal {
        Refusal::Other
    }

    fn unknown_field(_: &str, known: &'static [&'static str]) -> Refusal {
        Refusal::Key(known)
    }

    fn unknown_variant(_: &str, known: &'static [&'static str]) -> Refusal {
        Refusal::Word(known)
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl Error for Refusal {}
