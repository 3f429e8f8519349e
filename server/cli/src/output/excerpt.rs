//! Cuts the text around a location down to one short line that is safe to print.

use std::ops::Range;

use analysis::Location;

use crate::terminal::printable;

/// How many characters are kept of the marked text, and on each side of it.
const REACH: usize = 80;
const CUT: &str = "...";

pub(super) struct Excerpt {
    pub(super) text: String,
    pub(super) marked: Range<usize>,
}

impl Excerpt {
    /// Takes the same time however long the line is.
    pub(super) fn of(Location { source, range, is_private }: &Location) -> Excerpt {
        if *is_private {
            let marked = shown(&within_reach(source.text[range.clone()].chars()).0);
            return match marked.len() {
                0 => Excerpt { text: CUT.to_owned(), marked: 0..CUT.len() },
                length => Excerpt {
                    text: format!("{CUT} {marked} {CUT}"),
                    marked: CUT.len() + 1..CUT.len() + 1 + length,
                },
            };
        }
        let (before, cut_before) = within_reach(source.text[..range.start].chars().rev());
        let (marked, cut_marked) = within_reach(source.text[range.clone()].chars());
        let (after, cut_after) = within_reach(source.text[range.start + marked.len()..].chars());

        let mut text = String::from(cut_before);
        text += &shown(&before.chars().rev().collect::<String>());
        let start = text.len();
        text += &shown(&marked);
        text += cut_marked;
        let end = text.len();
        if cut_marked.is_empty() {
            text += &shown(&after);
            text += cut_after;
        }
        Excerpt { text, marked: start..end }
    }
}

/// The characters up to the line's edge, and a mark if there were too many.
fn within_reach(characters: impl Iterator<Item = char>) -> (String, &'static str) {
    let mut line = characters.take_while(|character| !matches!(character, '\n' | '\r'));
    let kept = line.by_ref().take(REACH).collect::<String>();
    let is_cut = kept.chars().count() == REACH && line.next().is_some();
    (kept, if is_cut { CUT } else { "" })
}

fn shown(text: &str) -> String {
    printable(&text.replace('\t', "    "))
}
