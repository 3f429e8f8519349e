//! Text that is being edited: a rope, editor positions in it, and a tree that follows the edits.

use ropey::Rope;
use rowan::{TextRange, TextSize};

use super::Parse;

/// What an editor's columns count.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Encoding {
    Utf8,
    #[default]
    Utf16,
    /// Characters.
    Utf32,
}

/// A line and a column, both from 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

#[derive(Debug, Clone)]
pub struct Document {
    rope: Rope,
    /// The last text that parsed without an error, its tree, and how much of that text's two ends is still as it was.
    parsed: Option<Parsed>,
}

#[derive(Debug, Clone)]
struct Parsed {
    parse: Parse,
    length: usize,
    same_prefix: usize,
    same_suffix: usize,
}

impl Document {
    pub fn new(text: &str) -> Document {
        Document { rope: Rope::from_str(text), parsed: None }
    }

    pub fn rope(&self) -> &Rope {
        &self.rope
    }

    /// Replaces a range. Positions outside the text are moved to its nearest end.
    pub fn edit(&mut self, start: Position, end: Position, encoding: Encoding, text: &str) {
        let [start, end] = [start.min(end), start.max(end)].map(|at| offset_of(&self.rope, at, encoding));
        if let Some(parsed) = &mut self.parsed {
            parsed.same_prefix = parsed.same_prefix.min(start);
            parsed.same_suffix = parsed.same_suffix.min(self.rope.len_bytes() - end);
        }
        let chars = self.rope.byte_to_char(start)..self.rope.byte_to_char(end);
        self.rope.remove(chars.clone());
        self.rope.insert(chars.start, text);
    }

    /// The current text and its tree. All edits since the text last parsed cost one reparse together.
    pub fn snapshot(&mut self) -> (String, Parse) {
        let text = self.rope.to_string();
        let length = text.len();
        let parse = match &self.parsed {
            Some(old) if old.same_prefix + old.same_suffix >= old.length + length && length == old.length => {
                old.parse.clone()
            }
            Some(old) => {
                let size = |bytes: usize| TextSize::new(bytes as u32);
                let deleted = TextRange::new(size(old.same_prefix), size(old.length - old.same_suffix));
                let inserted = size(length - old.same_suffix - old.same_prefix);
                old.parse.reparse_block(&text, deleted, inserted).unwrap_or_else(|| Parse::new(&text))
            }
            None => Parse::new(&text),
        };
        if parse.error().is_none() {
            self.parsed =
                Some(Parsed { parse: parse.clone(), length, same_prefix: length, same_suffix: length });
        }
        (text, parse)
    }
}

/// The offset just after the last LF before `offset`. Unlike in a [`Position`], a lone CR ends no line here.
pub fn line_start(text: &str, offset: usize) -> usize {
    text[..offset].rfind('\n').map_or(0, |end| end + 1)
}

/// The byte offset of `position`. A column past its line's end means that end.
pub fn offset_of(rope: &Rope, position: Position, encoding: Encoding) -> usize {
    let Some(line) = rope.get_line(position.line as usize) else { return rope.len_bytes() };
    let line_break =
        line.chars_at(line.len_chars()).reversed().take_while(|c| matches!(c, '\n' | '\r')).count();
    let line = line.slice(..line.len_chars() - line_break);
    let column = position.column as usize;
    let chars = match encoding {
        Encoding::Utf8 => line.byte_to_char(column.min(line.len_bytes())),
        Encoding::Utf16 => line.utf16_cu_to_char(column.min(line.len_utf16_cu())),
        Encoding::Utf32 => column.min(line.len_chars()),
    };
    rope.line_to_byte(position.line as usize) + line.char_to_byte(chars)
}

/// The position of the byte at `offset`, or of the text's end.
pub fn position_of(rope: &Rope, offset: usize, encoding: Encoding) -> Position {
    let at = rope.byte_to_char(offset.min(rope.len_bytes()));
    let line = rope.char_to_line(at);
    let before = rope.slice(rope.line_to_char(line)..at);
    let column = match encoding {
        Encoding::Utf8 => before.len_bytes(),
        Encoding::Utf16 => before.len_utf16_cu(),
        Encoding::Utf32 => before.len_chars(),
    };
    Position { line: line as u32, column: column as u32 }
}
