//! Guessing what a misspelt name meant, and writing names and strings as Nix source and in messages.

use std::borrow::Cow;

const KEYWORDS: [&str; 9] = ["assert", "else", "if", "in", "inherit", "let", "rec", "then", "with"];

/// The candidate that differs least from `name`, if it is close enough to be a typo.
#[cold]
pub fn closest<'c>(name: &str, candidates: impl IntoIterator<Item = &'c str>) -> Option<&'c str> {
    if name.len() > 100 {
        return None;
    }
    let folded = fold(name);
    let (allowed, own_letters) = ((folded.len() / 3).min(3), letters(name));
    candidates
        .into_iter()
        .filter(|candidate| *candidate != name && candidate.len().abs_diff(name.len()) <= allowed + 4)
        // Each letter that the candidate lacks takes an edit.
        .filter(|candidate| (own_letters & !letters(candidate)).count_ones() as usize <= allowed)
        .map(|candidate| (strsim::osa_distance(&folded, &fold(candidate)), candidate))
        .filter(|&(distance, _)| distance <= allowed)
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, candidate)| candidate)
}

/// A bit for each ASCII letter in `name`, whatever its case.
fn letters(name: &str) -> u32 {
    let bit = |byte: u8| if byte.is_ascii_alphabetic() { 1 << (byte.to_ascii_lowercase() - b'a') } else { 0 };
    name.bytes().fold(0, |all, byte| all | bit(byte))
}

/// `name` without case and separators, so that `kill_timeout` equals `killTimeout`.
pub fn fold(name: &str) -> String {
    name.chars().filter(|c| !matches!(c, '_' | '-')).map(|c| c.to_ascii_lowercase()).collect()
}

pub fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '\''))
        && !KEYWORDS.contains(&name)
}

/// `name` as an attribute name, in quotes if it needs them.
pub fn attribute(name: &str) -> Cow<'_, str> {
    if is_identifier(name) { name.into() } else { quote(name).into() }
}

/// `text` as a double-quoted Nix string.
pub fn quote(text: &str) -> String {
    format!("\"{}\"", escape(text))
}

/// Like [`quote`], without the quotes around it.
pub fn escape(text: &str) -> String {
    let escaped = text.replace('\\', "\\\\").replace('"', "\\\"").replace("${", "\\${");
    escaped.replace('\n', "\\n").replace('\r', "\\r").replace('\t', "\\t")
}

/// Like [`quote`], but cut short to fit in a message.
#[cold]
pub fn quote_short(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => quote(&format!("{}…", &text[..end])),
        None => quote(text),
    }
}

/// "a, b or c", for the `conjunction` "or".
pub fn list(items: &[String], conjunction: &str) -> String {
    match items {
        [others @ .., last] if !others.is_empty() => format!("{} {conjunction} {last}", others.join(", ")),
        _ => items.concat(),
    }
}
