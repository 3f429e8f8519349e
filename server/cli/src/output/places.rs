//! Turns byte ranges into the paths, lines and columns that people read.

use std::{collections::HashMap, fmt, sync::Arc};

use analysis::Location;
use nix::syntax::{Encoding, position_of};
use ropey::Rope;
use serde::Serialize;

use crate::paths::WorkingFolder;

pub(crate) struct Places<'a> {
    here: &'a WorkingFolder,
    ropes: HashMap<Arc<str>, Rope>,
}

/// Lines and columns start at 1, columns count characters, and the end is exclusive.
#[derive(Serialize)]
pub(super) struct Place {
    pub(super) file: String,
    pub(super) line: usize,
    pub(super) column: usize,
    pub(super) end_line: usize,
    pub(super) end_column: usize,
}

impl<'a> Places<'a> {
    pub(crate) fn new(here: &'a WorkingFolder) -> Places<'a> {
        Places { here, ropes: HashMap::new() }
    }

    pub(super) fn of(&mut self, Location { source, range, .. }: &Location) -> Place {
        let rope = self.ropes.entry(source.path.clone()).or_insert_with(|| Rope::from_str(&source.text));
        let [(line, column), (end_line, end_column)] = [range.start, range.end].map(|offset| {
            let position = position_of(rope, offset, Encoding::Utf32);
            (position.line as usize + 1, position.column as usize + 1)
        });
        Place { file: self.here.relative(&source.path), line, column, end_line, end_column }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}
