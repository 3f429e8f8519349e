//! A thunk for things other than values.

use std::cell::Cell;

use crate::{
    Fault, Span,
    eval::{Eval, Marks, Res, Stop},
};

pub(super) struct Memo<'a, T>(Cell<State<'a, T>>, Cell<Marks>);

#[derive(Clone, Copy)]
enum State<'a, T> {
    Pending,
    Running,
    Done(Res<'a, T>),
}

impl<'a, T: Copy> Memo<'a, T> {
    pub(super) fn new() -> Memo<'a, T> {
        Memo(Cell::new(State::Pending), Cell::default())
    }

    pub(super) fn is_running(&self) -> bool {
        matches!(self.0.get(), State::Running)
    }

    /// `cycle` explains the recursion if `compute` comes back here.
    pub(super) fn get(&self, ev: &Eval<'a>, cycle: &str, compute: impl FnOnce() -> Res<'a, T>) -> Res<'a, T> {
        ev.add_marks(self.1.get());
        match self.0.get() {
            State::Done(result) => return result,
            State::Running => {
                return Err(ev.error(
                    Fault::InfiniteRecursion,
                    Span::NONE,
                    format!("infinite recursion: {cycle}"),
                ));
            }
            State::Pending => self.0.set(State::Running),
        }
        let (result, marks) = ev.apart(|| ev.nested(Span::NONE, compute));
        self.1.set(marks);
        ev.add_marks(marks);
        self.0.set(if matches!(result, Err(Stop::Limit(..))) { State::Pending } else { State::Done(result) });
        result
    }
}
