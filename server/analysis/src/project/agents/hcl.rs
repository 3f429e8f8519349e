//! Reads an agent's file. Unlike a job it is HCL 1, which has no expressions, may quote names, and takes JSON too.

use std::ops::Range;

use nix::{Span, eval::HOLE};

use crate::job::client::{Data, Setting};

const MOST_DEPTH: usize = 64;

/// It quotes nothing of the text, which may hold secrets.
#[derive(Debug)]
pub(super) struct SyntaxError {
    pub(super) offset: usize,
    pub(super) message: &'static str,
}

type Parsed<T> = Result<T, SyntaxError>;

/// `locate` says where a range of `text` is written. A string with a [`HOLE`] is unknown.
pub(super) fn parse(text: &str, locate: &dyn Fn(Range<usize>) -> Span) -> Parsed<Setting> {
    let mut parser = Parser { text, rest: text.trim_start_matches('\u{feff}'), locate, is_json: false };
    parser.is_json = parser.eat('{')?;
    let data = parser.block(parser.is_json, 0)?;
    match parser.peek()? {
        None => Ok(Setting { at: Span::NONE, data }),
        Some(_) => Err(parser.error("the file goes on after its last `}`")),
    }
}

struct Parser<'t> {
    text: &'t str,
    rest: &'t str,
    locate: &'t dyn Fn(Range<usize>) -> Span,
    is_json: bool,
}

impl<'t> Parser<'t> {
    fn offset(&self) -> usize {
        self.text.len() - self.rest.len()
    }

    fn error(&self, message: &'static str) -> SyntaxError {
        SyntaxError { offset: self.offset(), message }
    }

    /// Skips blanks and comments.
    fn peek(&mut self) -> Parsed<Option<char>> {
        loop {
            self.rest = self.rest.trim_start();
            if self.rest.starts_with('#') || self.rest.starts_with("//") {
                self.line();
            } else if let Some(comment) = self.rest.strip_prefix("/*") {
                self.rest = comment.split_once("*/").ok_or(self.error("a comment is not closed"))?.1;
            } else {
                return Ok(self.rest.chars().next());
            }
        }
    }

    fn eat(&mut self, wanted: char) -> Parsed<bool> {
        let is_next = self.peek()? == Some(wanted);
        self.rest = self.rest.strip_prefix(wanted).unwrap_or(self.rest);
        Ok(is_next)
    }

    fn line(&mut self) -> &'t str {
        let line;
        (line, self.rest) = self.rest.split_once('\n').unwrap_or((self.rest, ""));
        line
    }

    /// The entries up to the closing brace, or else to the end.
    fn block(&mut self, has_braces: bool, depth: usize) -> Parsed<Data> {
        let unclosed = self.error("a `{` is not closed");
        let (mut entries, mut is_open) = (Vec::new(), false);
        while !(has_braces && self.eat('}')?) {
            match self.peek()? {
                None if has_braces => return Err(unclosed),
                None => break,
                Some(_) => is_open |= !self.entry(&mut entries, depth)?,
            }
            self.eat(',')?;
        }
        Ok(Data::Block { entries, is_open })
    }

    /// Adds `name = value`, or a block with its labels as further levels. Says whether the name is known.
    fn entry(&mut self, entries: &mut Vec<(String, Setting)>, depth: usize) -> Parsed<bool> {
        let start = self.offset();
        let name = self.scalar("a name is expected")?;
        let at = (self.locate)(start..self.offset());
        let data = if self.eat('=')? || self.eat(':')? || self.peek()? == Some('{') {
            self.value(depth + 1)?
        } else if self.peek()?.is_some_and(|next| next == '"' || is_in_word(next)) && depth < MOST_DEPTH {
            let mut labelled = Vec::new();
            let is_open = !self.entry(&mut labelled, depth + 1)?;
            Some(Data::Block { entries: labelled, is_open })
        } else {
            return Err(self.error("`=` or `{` is expected after a name"));
        };
        let is_known = !name.contains(HOLE);
        entries.extend(data.filter(|_| is_known).map(|data| Setting::entry(&name, at, data)));
        Ok(is_known)
    }

    /// `None` for JSON's `null`.
    fn value(&mut self, depth: usize) -> Parsed<Option<Data>> {
        if depth > MOST_DEPTH {
            return Err(self.error("blocks and lists are nested more than 64 deep"));
        }
        if self.eat('{')? {
            return self.block(true, depth).map(Some);
        }
        if self.eat('[')? {
            return self.list(depth).map(Some);
        }
        if self.rest.starts_with("<<") {
            return self.heredoc().map(|()| Some(Data::Unknown));
        }
        let (is_quoted, not_quoted) = (self.rest.starts_with('"'), self.error("a string needs quotes"));
        let text = self.scalar("a value is expected")?;
        let is_number = text.starts_with(|first: char| first.is_ascii_digit() || matches!(first, '-' | '.'));
        match &*text {
            // sops encrypts the values of a JSON file one by one.
            _ if text.contains(HOLE) || text.starts_with("ENC[") => Ok(Some(Data::Unknown)),
            "null" if !is_quoted => Ok(None),
            word if is_quoted || is_number || matches!(word, "true" | "false") => Ok(Some(Data::Text(text))),
            _ => Err(not_quoted),
        }
    }

    fn list(&mut self, depth: usize) -> Parsed<Data> {
        let mut items = Vec::new();
        while !self.eat(']')? {
            items.extend(self.value(depth + 1)?.map(|data| Setting { at: Span::NONE, data }));
            if !self.eat(',')? && self.peek()? != Some(']') {
                return Err(self.error("`,` or `]` is expected"));
            }
        }
        Ok(Data::List(items))
    }

    /// Skips it: no setting that a rule reads is written so.
    fn heredoc(&mut self) -> Parsed<()> {
        let unclosed = self.error("a heredoc is not closed");
        let marker = self.line().trim_start_matches(['<', '-']).trim();
        while !self.rest.is_empty() {
            if self.line().trim() == marker {
                return Ok(());
            }
        }
        Err(unclosed)
    }

    /// A string or a bare word.
    fn scalar(&mut self, if_missing: &'static str) -> Parsed<String> {
        if self.rest.starts_with('"') {
            return self.string();
        }
        let word;
        (word, self.rest) = self.rest.split_at(self.rest.find(|c| !is_in_word(c)).unwrap_or(self.rest.len()));
        if word.is_empty() { Err(self.error(if_missing)) } else { Ok(word.to_owned()) }
    }

    fn string(&mut self) -> Parsed<String> {
        // Inside `${…}`, which is kept as it is, a quote ends nothing.
        let (mut braces, mut previous) = (0_usize, '"');
        let mut chars = self.rest.char_indices().skip(1);
        while let Some((index, c)) = chars.next() {
            match c {
                '"' if braces == 0 => {
                    let quoted;
                    (quoted, self.rest) = self.rest.split_at(index + 1);
                    // An escape that JSON lacks is left unknown.
                    let unescaped = || serde_json::from_str(quoted).unwrap_or_else(|_| HOLE.to_string());
                    return Ok(if quoted.contains('\\') { unescaped() } else { quoted[1..index].to_owned() });
                }
                '\n' if braces == 0 => break,
                '\\' => _ = chars.next(),
                '{' if (braces > 0 || previous == '$') && !self.is_json => braces += 1,
                '}' => braces = braces.saturating_sub(1),
                _ => {}
            }
            previous = c;
        }
        Err(self.error("a string is not closed"))
    }
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '-' | '.' | '+')
}
