//! Refuses text that would overflow rnix's stack or take it quadratic time, before rnix parses it.

use rnix::SyntaxKind::{self, *};
use rowan::{TextRange, TextSize};

use super::SyntaxError;
use crate::limits::{CHAIN, NESTING};

/// The longest unbroken run of path characters. rnix's lexer rescans such a run from each of its tokens.
const PATH_LIKE_RUN: usize = 4_096;

pub(super) fn check(text: &str) -> Result<(), SyntaxError> {
    let openers = text.bytes().filter(|byte| matches!(byte, b'(' | b'[' | b'{' | b'"' | b'\'')).count();
    // A token takes a byte, and a level of nesting an opener, so most job files need no closer look.
    if text.len() <= CHAIN && openers <= NESTING {
        return Ok(());
    }
    scan(text).map(drop)
}

/// How deep brackets and strings nest in `text`.
pub(super) fn nesting(text: &str) -> usize {
    scan(text).unwrap_or(NESTING)
}

struct Level {
    closer: SyntaxKind,
    /// The length of the chain that this bracket interrupts.
    chain: usize,
}

fn scan(text: &str) -> Result<usize, SyntaxError> {
    let mut levels: Vec<Level> = Vec::new();
    let (mut deepest, mut chain, mut run, mut end) = (0, 0, 0, TextSize::new(0));
    // `with a; with b; …` and `let a = let b = …` nest across semicolons, but rnix bounds those itself.
    for (kind, token) in rnix::tokenize(text) {
        let range = TextRange::at(end, TextSize::of(token));
        end = range.end();
        let refuse = |message| Err(SyntaxError { past_limit: true, ..SyntaxError::new(range, message) });
        let path_like =
            matches!(kind, TOKEN_IDENT | TOKEN_INTEGER | TOKEN_FLOAT | TOKEN_DOT | TOKEN_ADD | TOKEN_SUB);
        run = if path_like { run + token.len().min(16) } else { 0 };
        let enclosing = levels.last().map(|level| level.closer);
        if enclosing == Some(kind) {
            chain = levels.pop().map_or(0, |level| level.chain);
            continue;
        }
        match kind {
            TOKEN_WHITESPACE | TOKEN_COMMENT | TOKEN_STRING_CONTENT => continue,
            TOKEN_SEMICOLON | TOKEN_COMMA => chain = 0,
            // The elements of a list and the parts of a string stand side by side.
            TOKEN_OR => chain += 1,
            _ if matches!(enclosing, Some(TOKEN_R_BRACK | TOKEN_STRING_END)) => {}
            _ => chain += 1,
        }
        if chain > CHAIN || run > PATH_LIKE_RUN {
            return refuse(format!(
                "this expression goes past the limit of {CHAIN} operators and operands in a row"
            ));
        }
        if let Some(closer) = closer_of(kind) {
            levels.push(Level { closer, chain: std::mem::take(&mut chain) });
            deepest = deepest.max(levels.len());
            if deepest > NESTING {
                return refuse(format!("brackets nest deeper than the limit of {NESTING} levels"));
            }
        }
    }
    Ok(deepest)
}

pub(super) fn closer_of(opener: SyntaxKind) -> Option<SyntaxKind> {
    Some(match opener {
        TOKEN_L_BRACE => TOKEN_R_BRACE,
        TOKEN_L_BRACK => TOKEN_R_BRACK,
        TOKEN_L_PAREN => TOKEN_R_PAREN,
        TOKEN_INTERPOL_START => TOKEN_INTERPOL_END,
        TOKEN_STRING_START => TOKEN_STRING_END,
        _ => return None,
    })
}
