//! Reads what an `env = true` template renders to: lines of `KEY=value`.
//!
//! The text depends on which branches run, so the reader follows all of them at once. A character is at fault only
//! if it is wrong on every way that leads to it.

use std::ops::Range;

use nix::{eval::HOLE, syntax::line_start};

use super::template::Piece;
use crate::job::model::{Hole, Text};

/// White space that runs on for longer than this is taken to end its line.
const LOOKAHEAD: usize = 200;

#[derive(Default)]
pub(crate) struct EnvFile {
    pub(crate) keys: Vec<Key>,
    /// Whether some key is computed, and so may be anything.
    pub(crate) is_open: bool,
    /// The first line that cannot be read.
    pub(crate) fault: Option<(Range<usize>, Fault)>,
    /// Where a value silently loses some of what is written.
    pub(crate) losses: Vec<(Range<usize>, Loss)>,
    /// The actions that write into a value at a place where their own quotes would be removed.
    pub(crate) unprotected: Vec<Range<usize>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Loss {
    /// A `#` in the middle of a word starts a comment.
    Cut,
    /// The quotes in a JSON object or list are removed.
    Quotes,
}

pub(crate) struct Key {
    pub(crate) range: Range<usize>,
    /// Whether an action takes part in the value.
    pub(crate) is_computed: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fault {
    NoEquals,
    BadKey(char),
    OpenQuote,
    BadEscape(char),
    Control,
}

/// The variables of a rendered file, in order. A client drops those with an empty value. Lines that it could not read,
/// such as one that is only a placeholder, are left out.
pub(crate) fn parse(rendered: &Text) -> Vec<(Text, Text)> {
    let mut holes = &rendered.holes[..];
    let pair = |line: &str| {
        let own = holes.split_off(..line.matches(HOLE).count())?;
        let (key, value) = line.split_once('=')?;
        let key = key.trim();
        let key = key.strip_prefix("export ").unwrap_or(key);
        let is_key = key.starts_with(|c: char| c.is_ascii_alphabetic() || "_\0".contains(c))
            && key.chars().all(|c| c.is_ascii_alphanumeric() || "_./\0".contains(c));
        let (in_key, in_value) = own.split_at_checked(key.matches(HOLE).count())?;
        let value = unquote(value.trim(), in_value).filter(|value| is_key && !value.text.is_empty())?;
        Some((Text { text: key.to_owned(), holes: in_key.to_vec() }, value))
    };
    rendered.text.lines().filter_map(pair).collect()
}

fn unquote(written: &str, holes: &[Hole]) -> Option<Text> {
    let (mut value, mut holes, mut rest) = (Text::default(), holes.iter(), written);
    // A comment takes the spaces before it along, unless they are quoted.
    let (mut quote, mut kept) = (None, 0);
    while let Some(c) = rest.chars().next() {
        let mut length = c.len_utf8();
        match (quote, c) {
            (_, HOLE) => value.push_hole(holes.next()?.clone()),
            (_, ..' ') => return None,
            (None, '#') => {
                value.text.truncate(kept);
                break;
            }
            (None, '"' | '\'') => quote = Some(c),
            (Some(open), _) if c == open => quote = None,
            (Some('"'), '\\') => {
                // JSON's escapes, of which the longest is a pair of surrogates.
                let decode =
                    |length| serde_json::from_str::<String>(&format!("\"{}\"", rest.get(..length)?)).ok();
                let decoded;
                (length, decoded) =
                    [2, 6, 12].into_iter().find_map(|length| Some((length, decode(length)?)))?;
                value.push(&decoded.into());
            }
            _ => value.text.push(c),
        }
        if c != ' ' || quote.is_some() {
            kept = value.text.len();
        }
        rest = &rest[length..];
    }
    quote.is_none().then_some(value)
}

pub(crate) fn read(text: &str, pieces: &[Piece]) -> EnvFile {
    let mut reader = Reader { text, states: vec![State::Start], previous: '\n', ..Reader::default() };
    // For each open block: the states before it, and those after its finished branches.
    let mut blocks: Vec<(Vec<State>, Vec<State>)> = Vec::new();
    for piece in pieces {
        let is_unprotected =
            |state: &State| matches!(state, State::BeforeValue | State::Value | State::Quoted('"'));
        match piece {
            Piece::Output(range) if reader.states.iter().all(is_unprotected) => {
                reader.file.unprotected.push(range.clone())
            }
            _ => {}
        }
        if !matches!(piece, Piece::Text(_)) {
            reader.interrupt(matches!(piece, Piece::Output(_)));
        }
        match piece {
            Piece::Text(range) => reader.text(range.clone()),
            Piece::Output(_) => {}
            Piece::Lines => reader.file.is_open = true,
            Piece::Open { repeats } => {
                blocks.push((reader.states.clone(), Vec::new()));
                // A later round starts wherever the one before it ended.
                reader.join(repeats.then_some(State::Opaque));
            }
            Piece::Else => {
                if let Some((before, after)) = blocks.last_mut() {
                    after.append(&mut reader.states);
                    reader.states.clone_from(before);
                }
            }
            Piece::End { is_exhaustive } => {
                let (before, after) = blocks.pop().unwrap_or_default();
                reader.join(after.into_iter().chain(before.into_iter().filter(|_| !is_exhaustive)));
            }
        }
    }
    let end = text.trim_end().len();
    reader.feed(end..end, '\n', "");
    reader.file
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum State {
    Start,
    /// In the key that starts there.
    Key(usize),
    /// In white space after that key.
    AfterKey(usize, usize),
    BeforeValue,
    Value,
    Quoted(char),
    Escape,
    /// In a comment, or in a line of which too little is known.
    Opaque,
}

#[derive(Default)]
struct Reader<'t> {
    text: &'t str,
    file: EnvFile,
    states: Vec<State>,
    /// The last character that was written, with a [`HOLE`] for an action's output.
    previous: char,
    /// Whether the current value opens as a JSON object or list does, and has had no quote yet.
    is_json: bool,
    /// Whether an action has written into the current value, which has had no quote.
    is_bare: bool,
}

impl Reader<'_> {
    fn join(&mut self, states: impl IntoIterator<Item = State>) {
        for state in states {
            if !self.states.contains(&state) {
                self.states.push(state);
            }
        }
    }

    /// Passes an action or an unknown part, which `writes` text or only steers.
    fn interrupt(&mut self, writes: bool) {
        self.previous = if writes { HOLE } else { self.previous };
        let is_unquoted = self.states.iter().all(|state| matches!(state, State::BeforeValue | State::Value));
        // Branches may differ in their quotes.
        self.is_bare = writes && (self.is_bare || is_unquoted);
        for state in std::mem::take(&mut self.states) {
            let is_in_key = matches!(state, State::Key(_) | State::AfterKey(..));
            self.file.is_open |= is_in_key || writes && state == State::Start;
            let is_in_value = matches!(state, State::BeforeValue | State::Value | State::Quoted(_));
            if let Some(key) = self.file.keys.last_mut().filter(|_| writes && is_in_value) {
                key.is_computed = true;
            }
            self.join([if writes || is_in_key { State::Opaque } else { state }]);
        }
    }

    fn text(&mut self, range: Range<usize>) {
        for (offset, c) in self.text[range.clone()].char_indices() {
            let at = range.start + offset..range.start + offset + c.len_utf8();
            match c {
                HOLE => self.interrupt(true),
                _ => self.feed(at.clone(), c, &self.text[at.end..range.end]),
            }
        }
    }

    fn note_loss(&mut self, at: &Range<usize>, c: char, rest: &str) {
        let all = |wanted: &[State]| self.states.iter().all(|state| wanted.contains(state));
        let loss = match c {
            '{' | '[' if self.states == [State::BeforeValue] => {
                self.is_json = true;
                None
            }
            '"' if self.is_json && all(&[State::Value]) => Some(Loss::Quotes),
            // Double quotes around JSON end at its first string.
            '"' if "{[".contains(self.previous) && all(&[State::Quoted('"')]) => {
                rest.starts_with(char::is_alphanumeric).then_some(Loss::Quotes)
            }
            // After a space or a closing quote, or before a space, it is meant as a comment.
            '#' if (self.is_bare || all(&[State::BeforeValue, State::Value])) && !rest.starts_with(' ') => {
                (!self.previous.is_whitespace() && !"\"'".contains(self.previous)).then_some(Loss::Cut)
            }
            _ => None,
        };
        self.is_json &= c != '"' && c != '\n';
        self.file.losses.extend(loss.map(|loss| (at.clone(), loss)));
    }

    fn feed(&mut self, at: Range<usize>, c: char, rest: &str) {
        if matches!(c, '{' | '[' | '"' | '#' | '\n') {
            self.note_loss(&at, c, rest);
        }
        self.previous = c;
        self.is_bare &= !matches!(c, '"' | '\'' | '#' | '\n');
        let (mut fault, mut is_certain) = (None, true);
        for index in 0..self.states.len() {
            let next = self.step(self.states[index], at.start, c, rest);
            is_certain &= next.is_err();
            fault = fault.or(next.err());
            self.states[index] = next.unwrap_or(if c == '\n' { State::Start } else { State::Opaque });
        }
        self.states.dedup();
        if let Some(fault) = fault.filter(|_| is_certain && self.file.fault.is_none()) {
            let start = line_start(self.text, at.start);
            let line = self.text[start..].lines().next().unwrap_or_default();
            let indent = line.len() - line.trim_start().len();
            self.file.fault = Some((start + indent..start + indent + line.trim().len(), fault));
        }
    }

    fn step(&mut self, state: State, at: usize, c: char, rest: &str) -> Result<State, Fault> {
        let starts_key = c.is_ascii_alphabetic() || c == '_';
        Ok(match (state, c) {
            (State::Key(_) | State::AfterKey(..), '\n') => return Err(Fault::NoEquals),
            (State::Quoted(_) | State::Escape, '\n') => return Err(Fault::OpenQuote),
            (_, '\n') => State::Start,
            (State::Opaque, _) | (State::Start | State::BeforeValue | State::Value, '#') => State::Opaque,
            (State::Start | State::AfterKey(..) | State::BeforeValue, _) if c.is_whitespace() => state,
            (State::Start, _) if starts_key => State::Key(at),
            (State::Key(start), '=') => self.define(start..at),
            (State::AfterKey(start, end), '=') => self.define(start..end),
            (State::Key(_), _) if c.is_ascii_alphanumeric() || "_./".contains(c) => state,
            (State::Key(start), _) if c.is_whitespace() => State::AfterKey(start, at),
            (State::AfterKey(start, _), _) if starts_key && &self.text[start..at] == "export " => {
                State::Key(at)
            }
            (State::Start | State::Key(_) | State::AfterKey(..), _) => {
                let has_equals = c == '=' || rest.lines().next().is_some_and(|line| line.contains('='));
                let culprit = if matches!(state, State::AfterKey(..)) { ' ' } else { c };
                return Err(if has_equals { Fault::BadKey(culprit) } else { Fault::NoEquals });
            }
            // White space at the end of a line is dropped first.
            (_, ..' ')
                if rest
                    .chars()
                    .take(LOOKAHEAD)
                    .find(|&c| c == '\n' || !c.is_whitespace())
                    .is_none_or(|c| "\n\0".contains(c)) =>
            {
                state
            }
            (_, ..' ') => return Err(Fault::Control),
            (State::BeforeValue | State::Value, '"' | '\'') => State::Quoted(c),
            (State::BeforeValue | State::Value, _) => State::Value,
            (State::Quoted('"'), '\\') => State::Escape,
            (State::Quoted(quote), _) if c == quote => State::Value,
            (State::Quoted(_), _) => state,
            (State::Escape, _) if "\"\\/bfnrtu".contains(c) => State::Quoted('"'),
            (State::Escape, _) => return Err(Fault::BadEscape(c)),
        })
    }

    fn define(&mut self, range: Range<usize>) -> State {
        self.file.keys.push(Key { range, is_computed: false });
        State::BeforeValue
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::job::runtime::template;

    fn summary(text: &str) -> String {
        let file = read(text, &template::parse(text, "{{", "}}").pieces);
        let keys = file.keys.into_iter().map(|key| text[key.range].to_owned());
        let fault = file.fault.map(|(_, fault)| format!("{fault:?}"));
        keys.chain(file.is_open.then(|| "*".to_owned())).chain(fault).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn rendered_values_lose_their_quotes_and_comments() {
        let lines = "# A=1\nexport B = a b # c\nC=\"\\u00e9\\n#\"'\\n'\nD=\nE={\"a\":1}\nF='\n";
        let hole = Text::placeholder;
        let rendered =
            Text::concat([lines.into(), hole("if"), "\nG=".into(), hole("g"), "#".into(), hole("h")]);
        let pairs = parse(&rendered);
        let texts: Vec<_> = pairs.iter().map(|(key, value)| (&*key.text, &*value.text)).collect();
        assert_eq!(texts, [("B", "a b"), ("C", "é\n#\\n"), ("E", "{a:1}"), ("G", "\0")]);
        assert_eq!(Vec::from_iter(pairs[3].1.holes.iter().map(|hole| &*hole.cause)), ["g"]);
    }

    #[test]
    fn lines_are_followed_through_branches() {
        for (text, wanted) in [
            ("# a\n\n export A = 'x' # it's\r\nb.c=\"\\n\"\t\r\nD=", "A b.c D"),
            ("{{ with x }}\nA={{ .a }}\n{{ else }}B=\0{{ end }}", "A B"),
            ("{{ range x }}{{ .Key }}={{ .Value }}\n{{ end }}", "*"),
            ("\0\nA=1", "A *"),
            ("A={{ print (join \"\\n\" x) }}", "A *"),
            ("{{ if x }}A={{ else }}B={{ end }}1 2", "A B"),
            ("{{ range $i, $_ := x }}{{ if $i }},{{ else }}A={{ end }}{{ end }}", "A"),
            ("{{ define \"a\" }}no pair{{ end }}A=1", "A"),
            ("A=1\n{{- /* c */ -}}\nB=2", "A"),
            ("A: {{ x }}", "NoEquals"),
            ("{{ if x }}\nword\n{{ end }}", "NoEquals"),
            ("A-B=1", "BadKey('-')"),
            ("A=it's", "A OpenQuote"),
            ("A=\"\\d\"", "A BadEscape('d')"),
            ("A=a\tb", "A Control"),
        ] {
            assert_eq!(summary(text), wanted, "{text}");
        }
    }
}
