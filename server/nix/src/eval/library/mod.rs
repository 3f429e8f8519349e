//! The parts of nixpkgs' `lib` that jobs use.

use super::{Eval, Thunk};

impl<'a> Eval<'a> {
    pub fn lib(&self) -> Thunk<'a> {
        *self.lib.get_or_init(|| self.ready(self.record([])))
    }
}
