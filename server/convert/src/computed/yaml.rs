//! `yamldecode`, which reads scalars by rules between those of YAML 1.1 and 1.2.

use std::{collections::BTreeMap, sync::LazyLock};

use regex::Regex;
use saphyr_parser::{Event, Parser, ScalarStyle, StrInput};
use serde_json::{Map, Value as Json};

const MOST_DEPTH: usize = 100;
/// Counts each use of an alias at its full size.
const MOST_WEIGHT: usize = crate::MOST_BYTES;

struct Reader<'t> {
    events: Parser<'t, StrInput<'t>>,
    /// Each value with its weight and depth, at most.
    anchors: BTreeMap<usize, (Json, usize, usize)>,
    weight: usize,
    deepest: usize,
}

pub(super) fn decode(text: &str) -> Option<Json> {
    let mut reader =
        Reader { events: Parser::new_from_str(text), anchors: BTreeMap::new(), weight: 0, deepest: 0 };
    let (Event::StreamStart, Event::DocumentStart(_)) = (reader.next()?, reader.next()?) else { return None };
    let first = reader.next()?;
    let value = reader.node(first, 0)?;
    matches!((reader.next()?, reader.next()?), (Event::DocumentEnd, Event::StreamEnd)).then_some(value)
}

impl<'t> Reader<'t> {
    fn next(&mut self) -> Option<Event<'t>> {
        Some(self.events.next()?.ok()?.0)
    }

    fn node(&mut self, event: Event<'t>, depth: usize) -> Option<Json> {
        let (before, deepest) = (self.weight, std::mem::replace(&mut self.deepest, depth));
        self.weight += 8;
        if depth > MOST_DEPTH || self.weight > MOST_WEIGHT {
            return None;
        }
        let (value, anchor) = match event {
            Event::Alias(anchor) => {
                let (value, weight, height) = self.anchors.get(&anchor)?;
                (self.weight, self.deepest) = (self.weight + weight, depth + height);
                (Some(value).filter(|_| self.deepest <= MOST_DEPTH)?.clone(), 0)
            }
            Event::Scalar(text, style, anchor, tag) => {
                self.weight += text.len();
                let is_text = style != ScalarStyle::Plain;
                let value = match tag.as_ref().map(|tag| (tag.is_yaml_core_schema(), &*tag.suffix)) {
                    Some((true, "str" | "binary")) => text.into(),
                    None if is_text => text.into(),
                    Some((true, "null")) if !is_text => Json::Null,
                    Some((true, "int" | "float" | "bool" | "timestamp")) if !is_text => {
                        plain(&text.replace('_', ""))?
                    }
                    None => plain(&text)?,
                    Some(_) => return None,
                };
                (value, anchor)
            }
            Event::SequenceStart(anchor, _) => {
                let mut items = Vec::new();
                while let Some(event) = Some(self.next()?).filter(|event| *event != Event::SequenceEnd) {
                    items.push(self.node(event, depth + 1)?);
                }
                (items.into(), anchor)
            }
            Event::MappingStart(anchor, _) => (self.mapping(depth + 1)?.into(), anchor),
            _ => return None,
        };
        if anchor != 0 {
            self.anchors.insert(anchor, (value.clone(), self.weight - before, self.deepest - depth));
        }
        self.deepest = self.deepest.max(deepest);
        Some(value)
    }

    fn mapping(&mut self, depth: usize) -> Option<Map<String, Json>> {
        let mut members = Map::new();
        while let Some(event) = Some(self.next()?).filter(|event| *event != Event::MappingEnd) {
            let key = self.node(event, depth)?;
            let event = self.next()?;
            match (key, self.node(event, depth)?) {
                (Json::String(key), Json::Object(merged)) if key == "<<" => members.extend(merged),
                (Json::String(key), value) if key != "<<" => drop(members.insert(key, value)),
                (key @ (Json::Bool(_) | Json::Number(_)), value) => {
                    drop(members.insert(key.to_string(), value))
                }
                _ => return None,
            }
        }
        Some(members)
    }
}

fn plain(text: &str) -> Option<Json> {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?$").expect("the pattern is valid")
    });
    let in_base = |prefix, base| {
        let digits = text.strip_prefix(prefix).filter(|digits| !digits.starts_with(['+', '-']))?;
        i64::from_str_radix(digits, base).ok()
    };
    Some(match text {
        "" | "~" | "null" | "Null" | "NULL" => Json::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => true.into(),
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => false.into(),
        _ if matches!(text.trim_start_matches(['+', '-']), ".inf" | ".Inf" | ".INF") => return None,
        ".nan" | ".NaN" | ".NAN" => return None,
        _ => match text.parse().ok().or_else(|| in_base("0x", 16)).or_else(|| in_base("0o", 8)) {
            Some(whole) => whole.into(),
            None if NUMBER.is_match(text) => super::number(text.parse().ok()?)?,
            None => timestamp(text).unwrap_or_else(|| text.to_owned()).into(),
        },
    })
}

/// A date, with or without a time, in RFC 3339's spelling.
fn timestamp(text: &str) -> Option<String> {
    static TIMESTAMP: LazyLock<Regex> = LazyLock::new(|| {
        let pattern =
            r"(?-u)^(\d{4})-(\d\d?)-(\d\d?)(?:([Tt ])(\d\d?):(\d\d?):(\d\d?)(?:\.\d+)?(Z|[-+]\d\d:\d\d)?)?$";
        Regex::new(pattern).expect("the pattern is valid")
    });
    let found = TIMESTAMP.captures(text)?;
    let part = |index| found.get(index).map_or("", |part| part.as_str());
    let [year, month, day, hour, minute, second] =
        [1, 2, 3, 5, 6, 7].map(|index| part(index).parse().unwrap_or(0u32));
    let days = match month {
        2 if year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) => 29,
        2 => 28,
        4 | 6 | 9 | 11 => 30,
        1..=12 => 31,
        _ => 0,
    };
    let needs_zone = matches!(part(4), "T" | "t");
    let is_valid =
        (1..=days).contains(&day) && hour < 24 && minute.max(second) < 60 && needs_zone != part(8).is_empty();
    let zone = if matches!(part(8), "" | "+00:00" | "-00:00") { "Z" } else { part(8) };
    is_valid.then(|| format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}{zone}"))
}
