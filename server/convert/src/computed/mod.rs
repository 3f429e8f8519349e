//! The results of HCL functions that Nix cannot compute for all arguments. Each is `None` where Nomad fails.

pub(crate) mod decimal;
mod ipv6;
mod yaml;

use serde_json::Value as Json;
use sha1::{Digest, Sha1};
use unicode_segmentation::UnicodeSegmentation;

/// `arguments` have the types of the function's parameters.
pub(crate) fn call(name: &str, arguments: &[Json]) -> Option<Json> {
    let text = |index: usize| arguments.get(index)?.as_str();
    let int = |index: usize| arguments.get(index)?.as_i64();
    let float = |index: usize| arguments.get(index)?.as_f64();
    Some(match name {
        "upper" => text(0)?.chars().map(upper).collect::<String>().into(),
        "lower" => text(0)?.chars().filter_map(|c| c.to_lowercase().next()).collect::<String>().into(),
        "title" => title(text(0)?).into(),
        "trimspace" => text(0)?.trim().into(),
        "strlen" => text(0)?.graphemes(true).count().into(),
        "strrev" | "reverse" => text(0)?.graphemes(true).rev().collect::<String>().into(),
        "substr" => substr(text(0)?, int(1)?, int(2)?).into(),
        "log" => number(float(0)?.ln() / float(1)?.ln())?,
        "pow" => number(float(0)?.powf(float(1)?))?,
        "uuidv5" => uuidv5(text(0)?, text(1)?)?.into(),
        "yamldecode" => yaml::decode(text(0)?)?,
        "cidrnetmask" => ipv6::Network::parse(text(0)?)?.mask().into(),
        "cidrhost" => ipv6::Network::parse(text(0)?)?.host(int(1)?)?.into(),
        "cidrsubnet" => ipv6::Network::parse(text(0)?)?.subnet(int(1)?, int(2)?.try_into().ok()?)?.into(),
        "cidrsubnets" => {
            let lengths: Option<Vec<_>> = arguments.get(1)?.as_array()?.iter().map(Json::as_i64).collect();
            ipv6::Network::parse(text(0)?)?.subnets(&lengths?)?.into()
        }
        _ => return None,
    })
}

/// HCL has one type of number, so `2.0` is whole.
pub(crate) fn number(value: f64) -> Option<Json> {
    let is_whole = value.fract() == 0.0 && value.abs() < 2f64.powi(53);
    value.is_finite().then(|| if is_whole { (value as i64).into() } else { value.into() })
}

/// Go changes the case of one character only to one other, so `ß` stays.
fn upper(c: char) -> char {
    let mut upper = c.to_uppercase();
    if upper.len() == 1 { upper.next().unwrap_or(c) } else { c }
}

fn title(text: &str) -> String {
    let separates =
        |c: char| if c.is_ascii() { !c.is_ascii_alphanumeric() && c != '_' } else { c.is_whitespace() };
    let before = std::iter::once(' ').chain(text.chars());
    text.chars().zip(before).map(|(c, before)| if separates(before) { upper(c) } else { c }).collect()
}

fn substr(text: &str, offset: i64, length: i64) -> String {
    let distance = usize::try_from(offset.unsigned_abs()).unwrap_or(usize::MAX);
    let start = if offset < 0 { text.graphemes(true).count().saturating_sub(distance) } else { distance };
    let length = usize::try_from(length).ok().filter(|&length| length > 0 || offset >= 0);
    text.graphemes(true).skip(start).take(length.unwrap_or(usize::MAX)).collect()
}

/// RFC 9562, section 5.5.
fn uuidv5(namespace: &str, name: &str) -> Option<String> {
    let namespace = match namespace {
        "dns" => 0x6ba7b810_9dad_11d1_80b4_00c04fd430c8,
        "url" => 0x6ba7b811_9dad_11d1_80b4_00c04fd430c8,
        "oid" => 0x6ba7b812_9dad_11d1_80b4_00c04fd430c8,
        "x500" => 0x6ba7b814_9dad_11d1_80b4_00c04fd430c8,
        uuid => {
            let digits = uuid.trim_start_matches("urn:uuid:").replace(['-', '{', '}'], "");
            u128::from_str_radix(&digits, 16).ok().filter(|_| digits.len() == 32)?
        }
    };
    let mut bytes = Sha1::new().chain_update(namespace.to_be_bytes()).chain_update(name).finalize();
    (bytes[6], bytes[8]) = (bytes[6] & 0x0f | 0x50, bytes[8] & 0x3f | 0x80);
    let hex = format!("{bytes:x}");
    Some([0..8, 8..12, 12..16, 16..20, 20..32].map(|group| &hex[group]).join("-"))
}
