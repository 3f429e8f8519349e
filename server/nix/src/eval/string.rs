//! Strings that may have unknown parts, and that know where each of their bytes was written.

use std::ops::Range;

use super::{Cause, Eval, Kind, Res, Stop, Unknown, Value};
use crate::{
    Span,
    limits::{self, Limit},
    syntax::ir::Run,
};

/// Stands in a string's text for an unknown part. No Nix string can hold this character.
pub const HOLE: char = '\0';

#[derive(Clone, Copy)]
pub struct Str<'a> {
    /// An unknown part is a [`HOLE`]. A file that Nix would copy to its store keeps its own path, so that it can
    /// still be read.
    pub text: &'a str,
    /// Why `text` is not what Nix would have.
    pub unknown: Option<&'a Unknown<'a>>,
    /// Sorted by offset. Empty when nothing finer than the value's span is known.
    pub runs: &'a [Run],
}

impl<'a> Str<'a> {
    /// The text, for work that needs all of it.
    pub fn exact(&self) -> Res<'a, &'a str> {
        self.unknown.map_or(Ok(self.text), |why| Err(Stop::Unknown(why.derived())))
    }

    /// Where the bytes of `range` are written, or as many of the first ones as are written together.
    pub fn source_of(&self, range: Range<usize>) -> Option<Span> {
        let byte = |offset: usize| {
            let run = self.runs[..self.runs.partition_point(|run| run.at as usize <= offset)].last()?;
            let start = (run.source.start + offset as u32 - run.at).min(run.source.end);
            let exact = Span { start, end: (start + 1).min(run.source.end), ..run.source };
            Some(if run.verbatim { exact } else { run.source }).filter(|span| span.is_written())
        };
        let first = byte(range.start)?;
        let last = byte(range.end.saturating_sub(1).max(range.start)).unwrap_or(first);
        // Escapes and indentation make the source longer, but not without bound.
        let together = last.file == first.file
            && last.end >= first.end
            && (last.end - first.start) as usize <= 4 * range.len() + 80;
        Some(if together { Span { end: last.end, ..first } } else { first })
    }
}

/// Joins strings, keeping their origins and unknown parts.
#[derive(Default)]
pub struct StrBuilder<'a> {
    text: String,
    unknown: Option<&'a Unknown<'a>>,
    runs: Vec<Run>,
}

impl<'a> StrBuilder<'a> {
    /// Adds text that the expression at `span` computed.
    pub(crate) fn push_text(&mut self, text: &str, span: Span) -> Res<'a, ()> {
        self.push_parts(text, &[], span)
    }

    /// Adds `string`, which the expression at `span` gave.
    pub fn push(&mut self, string: &Str<'a>, span: Span) -> Res<'a, ()> {
        self.note_unknown(string);
        self.push_parts(string.text, string.runs, span)
    }

    /// Adds the bytes of `string` in `range`. Half a character cannot be held, so it becomes a hole.
    pub(crate) fn push_range(&mut self, string: &Str<'a>, range: Range<usize>, span: Span) -> Res<'a, ()> {
        if range.is_empty() {
            return Ok(());
        }
        let Some(text) = string.text.get(range.clone()) else {
            return self.push_hole(
                &Unknown { cause: Cause::Outside("a part of a character"), span: Span::NONE, absent: &[] },
                span,
            );
        };
        let (start, end) = (range.start as u32, range.end as u32);
        let first = string.runs.partition_point(|run| run.at <= start).saturating_sub(1);
        let cut = |run: &Run| {
            let skipped = if run.verbatim { start.saturating_sub(run.at) } else { 0 };
            let source = Span { start: (run.source.start + skipped).min(run.source.end), ..run.source };
            Run { at: run.at.saturating_sub(start), source, ..*run }
        };
        let runs: Vec<_> = string.runs[first..].iter().take_while(|run| run.at < end).map(cut).collect();
        self.note_unknown(string);
        self.push_parts(text, &runs, span)
    }

    /// Keeps the first cause, unless a later one may be a mistake that has to be pointed out. That a text is generated
    /// says least, since it is taken to be right in content.
    fn note_unknown(&mut self, string: &Str<'a>) {
        let is_foreign = |why: &&Unknown<'a>| matches!(why.cause, Cause::ForeignName);
        let causes = || self.unknown.into_iter().chain(string.unknown);
        let hides_content = |why: &&Unknown<'a>| !matches!(why.cause, Cause::Generated(_));
        self.unknown = causes().find(is_foreign).or(causes().find(hides_content)).or(causes().next());
    }

    pub(super) fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    pub(crate) fn push_hole(&mut self, why: &'a Unknown<'a>, span: Span) -> Res<'a, ()> {
        self.push(&Str { text: "\0", unknown: Some(why), runs: &[] }, span)
    }

    pub(super) fn push_parts(&mut self, text: &str, runs: &[Run], span: Span) -> Res<'a, ()> {
        /// A string of more pieces than this is generated, and nobody looks for places in it.
        const MOST_RUNS: usize = 20_000;
        if self.text.len() + text.len() > limits::STRING_BYTES {
            return Err(Stop::Limit(Limit::StringBytes, span));
        }
        let at = self.text.len() as u32;
        if !runs.is_empty() && self.runs.len() + runs.len() < MOST_RUNS {
            self.runs.extend(runs.iter().map(|run| Run { at: at + run.at, ..*run }));
        } else if !text.is_empty() && self.runs.len() < MOST_RUNS {
            self.runs.push(Run { at, source: span, verbatim: false });
        }
        self.text += text;
        Ok(())
    }

    pub fn finish(self, ev: &Eval<'a>) -> Value<'a> {
        let string =
            Str { text: ev.alloc_str(&self.text), unknown: self.unknown, runs: ev.alloc_slice(self.runs) };
        Kind::Str(ev.alloc(string)).into()
    }
}

impl<'a> Eval<'a> {
    /// A computed string.
    pub fn new_string(&self, text: &str) -> Value<'a> {
        self.borrowed_string(self.alloc_str(text))
    }

    pub fn borrowed_string(&self, text: &'a str) -> Value<'a> {
        Kind::Str(self.alloc(Str { text, unknown: None, runs: &[] })).into()
    }

    /// A string of which nothing is known.
    pub fn unknown_string(&self, why: &'a Unknown<'a>) -> Value<'a> {
        Kind::Str(self.alloc(Str { text: "\0", unknown: Some(why), runs: &[] })).into()
    }
}
