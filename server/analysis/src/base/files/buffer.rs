//! An editor's text for a file.

use std::sync::Arc;

use nix::{
    Source,
    syntax::{SyntaxKind, line_start, tokenize},
};

use crate::base::change::Change;

#[derive(Clone)]
pub(crate) struct Buffer {
    pub(super) current: Arc<Source>,
    /// The last text that parsed, while the current one does not or [ends in a dot](ends_in_new_dot). Evaluation
    /// uses it, so that findings hold still while a line is half typed.
    pub(super) held_back: Option<Arc<Source>>,
}

impl Buffer {
    /// `before` is the text that evaluation has used so far.
    pub(super) fn new(current: Arc<Source>, before: Option<Arc<Source>>) -> Buffer {
        let is_half_typed = |before: &Source| {
            current.parse().error().is_some() || ends_in_new_dot(&before.text, &current.text)
        };
        let held_back = before.filter(|before| {
            current.path.ends_with(".nix") && is_half_typed(before) && before.parse().error().is_none()
        });
        Buffer { current, held_back }
    }
}

/// Whether all that `new` changes is one line, which now ends in a dot. Nix joins it to the name on the next line,
/// so `resources.` above `driver = …;` parses, and takes the task's driver away.
fn ends_in_new_dot(old: &str, new: &str) -> bool {
    let start = line_start(new, Change::between(old, new).deleted.start);
    if !new[start..].lines().take(3).any(|line| line.trim_end().ends_with('.')) {
        return false;
    }
    let same = |(old, new): &(&str, &str)| old.trim() == new.trim();
    let above = old.split('\n').zip(new.split('\n')).take_while(same).count();
    let below = old.rsplit('\n').zip(new.rsplit('\n')).take_while(same).count();
    let changed = new.split('\n').take(new.split('\n').count() - below).skip(above);
    let [line] = changed.filter(|line| !line.trim().is_empty()).collect::<Vec<_>>()[..] else { return false };
    let end = line.as_ptr() as usize - new.as_ptr() as usize + line.trim_end().len();
    line.trim_end().ends_with('.')
        && tokenize(&new[..end]).last().is_some_and(|(kind, _)| kind == SyntaxKind::TOKEN_DOT)
}
