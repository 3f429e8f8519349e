//! Finds where text would overflow rnix's stack or take it quadratic time, before rnix parses it.

use std::ops::Range;

use rnix::SyntaxKind::{self, *};

use super::{
    SyntaxError,
    tokens::{Token, closer_of, ends_value, tokens},
};
use crate::limits::{CHAIN, NESTING};

/// The longest unbroken run of path characters. rnix's lexer rescans such a run from each of its tokens.
const PATH_LIKE_RUN: usize = 1_024;

/// The weight of tokens that the stack can take even if every one of them nests.
const CHECKPOINT_WEIGHT: usize = 200_000;
const MOST_CHECKPOINTS: usize = 32;

/// Past a syntax error, rnix may skip closers and nest without end where the brackets look balanced. So a huge
/// text is parsed up to each checkpoint in turn, and no further once that shows an error.
pub(super) struct Checkpoint {
    pub(super) offset: usize,
    /// The insides of the outermost sets that had ended by the checkpoint before.
    checked: Vec<Range<usize>>,
}

impl Checkpoint {
    /// The text up to here, with those sets empty, so that no part of it is parsed again and again.
    pub(super) fn unchecked(&self, text: &str) -> String {
        let starts = [0].into_iter().chain(self.checked.iter().map(|set| set.end));
        let ends = self.checked.iter().map(|set| set.start).chain([self.offset]);
        starts.zip(ends).map(|(start, end)| &text[start..end]).collect()
    }
}

pub(super) fn check(text: &str, checkpoints: &mut Vec<Checkpoint>) -> Result<(), SyntaxError> {
    if is_plainly_small(text) {
        return Ok(());
    }
    let mut scan = Scan { level: Level::default(), outer: Vec::new(), previous: TOKEN_WHITESPACE };
    let (mut run_end, mut weight) = (0, 0);
    let (mut openers, mut ended, mut checked) = (Vec::new(), Vec::<Range<usize>>::new(), Vec::new());
    for Token { kind, range } in tokens(text) {
        if kind.is_trivia() || kind == TOKEN_STRING_CONTENT {
            continue;
        }
        let refuse = |message| Err(SyntaxError { past_limit: true, ..SyntaxError::new(range, message) });
        let start = usize::from(range.start());
        if start >= run_end {
            let is_path_like = |byte: &u8| byte.is_ascii_alphanumeric() || b"/_.+-<".contains(byte);
            let run = text[start..].bytes().take_while(is_path_like).count();
            if run > PATH_LIKE_RUN.max(range.len().into()) {
                return refuse(format!(
                    "code goes past the limit of {PATH_LIKE_RUN} characters without a space"
                ));
            }
            run_end = start + run;
        }
        weight += weight_of(kind);
        if weight > CHECKPOINT_WEIGHT {
            if checkpoints.len() == MOST_CHECKPOINTS {
                return refuse("the file has too much code to analyse; split it".to_owned());
            }
            checkpoints
                .push(Checkpoint { offset: start, checked: std::mem::replace(&mut checked, ended.clone()) });
            weight = 0;
        }
        scan.advance(kind);
        if scan.outer.len() > openers.len() {
            openers.push((kind, usize::from(range.end())));
        } else if scan.outer.len() < openers.len()
            && let Some((TOKEN_L_BRACE, inside)) = openers.pop()
        {
            ended.truncate(ended.partition_point(|set| set.start < inside));
            ended.push(inside..start);
        }
        if scan.outer.len() > NESTING {
            return refuse(format!("brackets nest deeper than the limit of {NESTING} levels"));
        }
        if scan.level.depth() > CHAIN {
            return refuse(format!(
                "this expression goes past the limit of {CHAIN} operators and operands in a row"
            ));
        }
    }
    Ok(())
}

/// The tokens on which rnix's parser calls itself without a limit take far more stack than the rest.
fn weight_of(kind: SyntaxKind) -> usize {
    match kind {
        TOKEN_L_BRACK | TOKEN_OR | TOKEN_SUB | TOKEN_INVERT => 20,
        TOKEN_UPDATE | TOKEN_CONCAT | TOKEN_IMPLICATION | TOKEN_PIPE_LEFT => 20,
        _ => 1,
    }
}

/// An upper estimate of how deep the tree is at a token.
struct Scan {
    level: Level,
    outer: Vec<Level>,
    previous: SyntaxKind,
}

/// The inside of one pair of brackets. Its items, such as bindings or list elements, stand side by side.
#[derive(Default)]
struct Level {
    closer: Option<SyntaxKind>,
    /// Whether a value that follows a value is a new item rather than an argument.
    is_flat: bool,
    /// The chains that the enclosing brackets interrupt.
    above: usize,
    /// The tokens of the current item so far.
    chain: usize,
    /// The height of the tallest brackets in the current item.
    below: usize,
    tallest_item: usize,
}

impl Level {
    fn depth(&self) -> usize {
        self.above + self.chain + self.below
    }

    fn end_item(&mut self) {
        self.tallest_item = self.tallest_item.max(self.chain + self.below);
        (self.chain, self.below) = (0, 0);
    }
}

impl Scan {
    fn advance(&mut self, kind: SyntaxKind) {
        let previous = std::mem::replace(&mut self.previous, kind);
        let after_value = ends_value(previous);
        // In the middle of an expression, rnix's recovery skips a closer or a `;` and goes on nesting.
        let may_end = after_value
            || closer_of(previous).is_some()
            || matches!(previous, TOKEN_SEMICOLON | TOKEN_COMMA | TOKEN_ELLIPSIS | TOKEN_INHERIT | TOKEN_OR);
        let level = &mut self.level;
        if may_end && level.closer == Some(kind) {
            level.end_item();
            let height = level.tallest_item;
            *level = self.outer.pop().unwrap_or_default();
            level.below = level.below.max(height);
            return;
        }
        let starts_value = closer_of(kind).is_some() || ends_value(kind) || kind == TOKEN_REC;
        match kind {
            TOKEN_SEMICOLON | TOKEN_COMMA if may_end => {
                level.is_flat &= kind == TOKEN_COMMA;
                level.end_item();
            }
            TOKEN_INHERIT => level.is_flat = true,
            TOKEN_COLON => level.is_flat = false,
            _ if level.is_flat && after_value && starts_value => level.end_item(),
            _ => {}
        }
        level.chain += 1;
        if let Some(closer) = closer_of(kind) {
            let is_flat = matches!(kind, TOKEN_L_BRACK | TOKEN_STRING_START);
            let above = level.above + level.chain;
            let inner = Level { closer: Some(closer), is_flat, above, ..Level::default() };
            self.outer.push(std::mem::replace(level, inner));
        }
    }
}

/// A token takes a byte, and a level of nesting an opener, so a file with one job needs no closer look.
fn is_plainly_small(text: &str) -> bool {
    text.len() <= 4 * CHAIN
        && count(text, |byte| !byte.is_ascii_whitespace()) <= CHAIN
        && count(text, |byte| matches!(byte, b'(' | b'[' | b'{' | b'"' | b'\'')) <= NESTING
        && text.as_bytes().chunks_exact(PATH_LIKE_RUN / 2).all(|chunk| chunk.contains(&b'\n'))
}

/// Sums that fit in a byte let the compiler test many bytes at once.
fn count(text: &str, test: impl Fn(u8) -> bool) -> usize {
    let in_chunk = |chunk: &[u8]| chunk.iter().map(|&byte| u8::from(test(byte))).sum::<u8>();
    text.as_bytes().chunks(128).map(in_chunk).map(usize::from).sum()
}
