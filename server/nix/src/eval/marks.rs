//! Which of the helpers' bindings a value was computed from, so that an edit of one need not concern every job.
//!
//! The thunk of each outer binding of a helper has a mark. Whatever is computed once and then kept also keeps the marks
//! of all that it forced, and hands them on to each later reader.

use std::{
    cell::{Cell, RefCell},
    ops::{BitOr, BitOrAssign},
};

use rustc_hash::FxHashMap;

use super::Eval;
use crate::{
    Source,
    syntax::ir::{Binding, Bindings, Bound, Expr, ExprKind},
};

/// A set of bindings. Several share each mark, so it may seem to have one that it lacks, but never the reverse.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Marks(u64);

impl Marks {
    fn at(position: usize) -> Marks {
        Marks(1 << (position % 64))
    }

    pub fn meets(self, other: Marks) -> bool {
        self.0 & other.0 != 0
    }

    /// The outer bindings of a helper, each with its mark, and each before those inside it.
    pub fn of_bindings(helper: &Source) -> Vec<(&Binding, Marks)> {
        let marked = |(set, first)| Bindings::marked(set, first);
        outer_sets(helper).into_iter().flat_map(marked).collect()
    }
}

impl Bindings {
    fn marked(&self, first: usize) -> impl Iterator<Item = (&Binding, Marks)> {
        self.named.iter().zip((first..).map(Marks::at))
    }
}

impl BitOr for Marks {
    type Output = Marks;

    fn bitor(self, other: Marks) -> Marks {
        Marks(self.0 | other.0)
    }
}

impl BitOrAssign for Marks {
    fn bitor_assign(&mut self, other: Marks) {
        self.0 |= other.0;
    }
}

/// The sets and `let`s that make up the file's value, each with the position of its first mark.
fn outer_sets(source: &Source) -> Vec<(&Bindings, usize)> {
    // Small helpers get marks of their own.
    let (mut sets, mut next) = (Vec::new(), source.id.index() * 11);
    let mut pending: Vec<&Expr> = source.lowered().root.iter().collect();
    while let Some(expr) = pending.pop() {
        let bindings = match &expr.kind {
            ExprKind::Lambda(lambda) => {
                pending.push(&lambda.body);
                continue;
            }
            ExprKind::With(parts) | ExprKind::Apply(parts) | ExprKind::Assert(parts) => {
                pending.push(&parts[1]);
                continue;
            }
            ExprKind::Let(bindings, body) => {
                pending.push(body);
                bindings
            }
            ExprKind::Set(bindings) => bindings,
            _ => continue,
        };
        sets.push((&**bindings, next));
        next += bindings.named.len();
        pending.extend(bindings.named.iter().filter_map(|binding| match &binding.value {
            Bound::Expr(set @ Expr { kind: ExprKind::Set(_), .. }) => Some(set),
            _ => None,
        }));
    }
    sets
}

type SourceTest = fn(&Source) -> bool;

#[derive(Default)]
pub(super) struct Marking {
    is_helper: Cell<Option<SourceTest>>,
    /// The position of the first mark of each outer set.
    firsts: RefCell<FxHashMap<*const Bindings, usize>>,
    /// Those of all that has been forced.
    read: Cell<Marks>,
}

impl Eval<'_> {
    /// Marks the bindings of the files that are imported from now on, if they are helpers.
    pub fn mark_helpers(&self, is_helper: fn(&Source) -> bool) {
        self.marking.is_helper.set(Some(is_helper));
    }

    pub(super) fn mark(&self, source: &Source) {
        if self.marking.is_helper.get().is_some_and(|is_helper| is_helper(source)) {
            let sets = outer_sets(source).into_iter();
            self.marking
                .firsts
                .borrow_mut()
                .extend(sets.map(|(set, first)| (std::ptr::from_ref(set), first)));
        }
    }

    /// The mark of each of the named `bindings`, in order.
    #[inline]
    pub(super) fn marks_of(&self, bindings: &Bindings) -> impl Fn(usize) -> Marks + use<> {
        let first = self.marking.firsts.borrow().get(&std::ptr::from_ref(bindings)).copied();
        move |index| first.map_or(Marks::default(), |first| Marks::at(first + index))
    }

    /// The marks of all that has been forced, other than [`apart`](Self::apart).
    pub fn marks(&self) -> Marks {
        self.marking.read.get()
    }

    #[inline]
    pub fn add_marks(&self, marks: Marks) {
        self.marking.read.set(self.marking.read.get() | marks);
    }

    /// Gives the marks of what `work` forces, and keeps them apart from the others.
    #[inline]
    pub fn apart<T>(&self, work: impl FnOnce() -> T) -> (T, Marks) {
        let outer = self.marking.read.take();
        let result = work();
        (result, self.marking.read.replace(outer))
    }
}
