//! The evaluator's state: an arena of values and thunks that is dropped whole, and the budget of the run.

use std::{
    cell::{Cell, OnceCell, RefCell},
    rc::Rc,
    sync::Arc,
};

use bumpalo::Bump;
use elsa::FrozenVec;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Attrs, Cause, Env, Failure, Kind, List, Res, Stop, Unknown, Value,
    marks::{Marking, Marks},
};
use crate::{
    Fault, FileId, Files, Problem, Source, Span,
    limits::{self, Budget, Cancel, Limit},
    modules::Journal,
    syntax::ir::{Expr, Pattern},
};

/// Owns all that one run builds. Nothing in `bump` has a destructor, so cycles cannot leak.
pub struct Heap {
    bump: Bump,
    sources: FrozenVec<Arc<Source>>,
    problems: FrozenVec<Box<Problem>>,
}

/// Growing up to this would leave a chunk in each of the allocator's size classes. Only what is used takes memory.
const FIRST_CHUNK_BYTES: usize = 1 << 20;

impl Default for Heap {
    fn default() -> Heap {
        let (sources, problems) = Default::default();
        Heap { bump: Bump::with_capacity(FIRST_CHUNK_BYTES), sources, problems }
    }
}

impl Heap {
    /// Moves `value` here. Its destructor never runs, so it must not need one.
    pub fn alloc<T>(&self, value: T) -> &T {
        const { assert!(!std::mem::needs_drop::<T>()) };
        self.bump.alloc(value)
    }

    /// Like [`alloc`](Self::alloc), for about `count` items.
    #[inline]
    pub fn alloc_counted<T>(&self, count: usize, items: impl Iterator<Item = T>) -> &mut [T] {
        const { assert!(!std::mem::needs_drop::<T>()) };
        let mut all = bumpalo::collections::Vec::with_capacity_in(count, &self.bump);
        items.for_each(|item| all.push(item));
        all.into_bump_slice_mut()
    }

    /// The memory that its values take.
    pub fn bytes(&self) -> usize {
        // Chunks double, so the newest may be large and mostly untouched.
        self.bump.allocated_bytes() - self.bump.chunk_capacity()
    }
}

pub struct Eval<'a> {
    heap: &'a Heap,
    pub files: &'a dyn Files,
    /// Set from another thread to end the run early.
    pub cancel: Cancel,
    /// The place that an editor asks about. Conditions give way so that evaluation reaches it.
    pub probe: Option<Span>,
    /// Keeps conditions from giving way to the probe, so that values are the real ones.
    pub only_watches: bool,
    /// The function whose argument holds the probe, and that argument.
    pub probed_call: Cell<Option<(&'a Pattern, Attrs<'a>)>>,
    /// Whether a path such as `a.b`, alone in a string's `${…}`, belongs to another program, and is no package's.
    pub is_foreign: Cell<fn(&[&str]) -> bool>,
    /// Gives a time, in seconds since 1970, that the nixpkgs in use is no newer than.
    pub nixpkgs_date: Cell<Option<Thunk<'a>>>,
    /// What the module system has found so far.
    pub journal: Journal<'a>,
    pub(super) imports: RefCell<FxHashMap<&'a str, (&'a Source, Thunk<'a>)>>,
    /// Every file that was imported, in order.
    pub(super) imported: RefCell<Vec<&'a Source>>,
    /// The files that were imported for their value, rather than loaded as modules.
    pub(super) used_as_values: RefCell<FxHashSet<FileId>>,
    /// The latest unknown value that was forced and presumed not to fail, which `tryEval` may not presume.
    pub(super) presumed: Cell<Option<&'a Unknown<'a>>>,
    pub(super) builtins: OnceCell<Value<'a>>,
    pub(super) lib: OnceCell<Thunk<'a>>,
    pub(super) real_lib: Cell<Option<Thunk<'a>>>,
    pub(super) regexes: RefCell<FxHashMap<(&'a str, super::builtins::Search), Rc<super::builtins::Matcher>>>,
    pub(super) marking: Marking,
    null: Thunk<'a>,
    depth: Cell<u32>,
    steps: Cell<u64>,
    /// The step count at which the limits are next looked at.
    next_poll: Cell<u64>,
    /// The size of the heap at which the budget is spent.
    heap_allowed: Cell<usize>,
}

/// A value that is computed on first use.
#[derive(Clone, Copy)]
pub struct Thunk<'a>(&'a Suspension<'a>);

struct Suspension<'a> {
    code: Code<'a>,
    state: Cell<State<'a>>,
    /// Its own, and once it is computed those of all that it forced.
    marks: Cell<Marks>,
}

#[derive(Clone, Copy)]
enum Code<'a> {
    None,
    Expr(&'a Expr, &'a Env<'a>),
    Native(&'a (dyn Fn(&Eval<'a>) -> Res<'a> + 'a)),
    Merge(&'a Merge<MergeFn<'a>>),
}

type MergeFn<'a> = dyn Fn(&Eval<'a>, &'a Cell<Span>) -> Res<'a> + 'a;

struct Merge<F: ?Sized> {
    /// The key of the definition that it found to count.
    key: Cell<Span>,
    compute: F,
}

#[derive(Clone, Copy)]
enum State<'a> {
    Pending,
    Running,
    Done(Res<'a>),
}

impl<'a> Thunk<'a> {
    /// The result, if it has been computed.
    #[inline]
    pub fn peek(self) -> Option<Res<'a>> {
        if let State::Done(result) = self.0.state.get() { Some(result) } else { None }
    }

    /// The expression that is delayed, with its scope.
    pub fn code(self) -> Option<(&'a Expr, &'a Env<'a>)> {
        if let Code::Expr(expr, env) = self.0.code { Some((expr, env)) } else { None }
    }

    /// Where the delayed expression is written.
    #[inline]
    pub fn span(self) -> Span {
        self.code().map_or(Span::NONE, |(expr, _)| expr.span)
    }

    #[inline]
    pub(super) fn winning_key(self) -> Option<Span> {
        if let Code::Merge(merge) = self.0.code { Some(merge.key.get()) } else { None }
    }

    #[inline]
    pub(super) fn marked(self, marks: Marks) -> Thunk<'a> {
        self.0.marks.set(marks);
        self
    }

    #[inline]
    pub fn is_same(self, other: Thunk<'a>) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl<'a> Eval<'a> {
    pub fn new(heap: &'a Heap, files: &'a dyn Files) -> Eval<'a> {
        let null = Suspension {
            code: Code::None,
            state: Cell::new(State::Done(Ok(Value::NULL))),
            marks: Cell::default(),
        };
        Eval {
            heap,
            files,
            cancel: Cancel::default(),
            probe: None,
            only_watches: false,
            is_foreign: Cell::new(|_| false),
            nixpkgs_date: Cell::new(None),
            journal: Journal::default(),
            probed_call: Cell::new(None),
            imports: RefCell::default(),
            imported: RefCell::default(),
            used_as_values: RefCell::default(),
            presumed: Cell::new(None),
            builtins: OnceCell::new(),
            lib: OnceCell::new(),
            real_lib: Cell::new(None),
            regexes: RefCell::default(),
            marking: Marking::default(),
            null: Thunk(heap.bump.alloc(null)),
            depth: Cell::new(0),
            steps: Cell::new(0),
            next_poll: Cell::new(0),
            heap_allowed: Cell::new(limits::HEAP_BYTES),
        }
    }

    #[inline]
    pub fn force(&self, thunk: Thunk<'a>) -> Res<'a> {
        self.force_keeping_branches(thunk).map_err(Stop::without_branches)
    }

    /// Like [`force`](Self::force), but the result of an `if` on an unknown condition still has its branches.
    pub fn force_keeping_branches(&self, thunk: Thunk<'a>) -> Res<'a> {
        self.add_marks(thunk.0.marks.get());
        thunk.peek().unwrap_or_else(|| self.compute(thunk))
    }

    #[inline(never)]
    fn compute(&self, thunk: Thunk<'a>) -> Res<'a> {
        let Suspension { code, state, marks } = thunk.0;
        if let State::Running = state.replace(State::Running) {
            return Err(self.infinite_recursion(thunk));
        }
        let (result, read) = self.apart(|| match *code {
            Code::Expr(expr, env) => self.eval_tail(expr, env),
            Code::Native(compute) => self.nested(Span::NONE, || compute(self)),
            Code::Merge(merge) => self.nested(Span::NONE, || (merge.compute)(self, &merge.key)),
            Code::None => Ok(Value::NULL),
        });
        marks.set(marks.get() | read);
        self.add_marks(read);
        // A limit says nothing about the value, and the next job has a fresh budget.
        state.set(if matches!(result, Err(Stop::Limit(..))) { State::Pending } else { State::Done(result) });
        result
    }

    #[cold]
    fn infinite_recursion(&self, thunk: Thunk<'a>) -> Stop<'a> {
        let message = "infinite recursion: this value is needed in order to compute itself";
        self.error(Fault::InfiniteRecursion, thunk.span(), message)
    }

    /// Runs one level of recursion, within the limits. All code that recurses on a user's data goes through here.
    #[inline]
    pub fn nested<T>(&self, span: Span, work: impl FnOnce() -> Res<'a, T>) -> Res<'a, T> {
        let depth = self.depth.get();
        if depth >= limits::DEPTH {
            return Err(Stop::Limit(Limit::Depth, span));
        }
        self.step(span)?;
        self.depth.set(depth + 1);
        let result = work();
        self.depth.set(depth);
        result
    }

    /// Counts one step of a loop, and stops it if the budget is spent.
    #[inline]
    pub fn step(&self, span: Span) -> Res<'a, ()> {
        self.charge(1);
        if self.steps.get() < self.next_poll.get() { Ok(()) } else { self.poll(span) }
    }

    /// Counts work that is done in one go. The next [`step`](Self::step) acts on it.
    #[inline]
    pub fn charge(&self, steps: usize) {
        self.steps.set(self.steps.get() + steps as u64);
    }

    #[cold]
    fn poll(&self, span: Span) -> Res<'a, ()> {
        let limit = if self.cancel.is_set() {
            Limit::Cancelled
        } else if self.steps.get() > limits::STEPS {
            Limit::Steps
        } else if self.heap.bytes() > self.heap_allowed.get() {
            Limit::HeapBytes
        } else if self.heap.bytes() > limits::TOTAL_HEAP_BYTES {
            Limit::TotalHeapBytes
        } else {
            self.next_poll.set(self.steps.get() + 4096);
            return Ok(());
        };
        Err(Stop::Limit(limit, span))
    }

    /// Starts a fresh budget, so that a job that uses up its own does not starve the next.
    pub fn reset_budget(&self) {
        self.set_budget(Budget::FULL);
    }

    pub fn set_budget(&self, budget: Budget) {
        self.depth.set(limits::DEPTH - budget.depth);
        self.steps.set(limits::STEPS - budget.steps);
        self.next_poll.set(0);
        self.heap_allowed.set(self.heap.bytes() + budget.heap_bytes);
    }

    pub fn budget_left(&self) -> Budget {
        Budget {
            depth: limits::DEPTH - self.depth.get(),
            steps: limits::STEPS.saturating_sub(self.steps.get()),
            heap_bytes: self.heap_allowed.get().saturating_sub(self.heap.bytes()),
        }
    }

    pub(crate) fn bump(&self) -> &'a Bump {
        &self.heap.bump
    }

    pub fn heap(&self) -> &'a Heap {
        self.heap
    }

    /// See [`Heap::alloc`].
    pub fn alloc<T>(&self, value: T) -> &'a T {
        self.heap.alloc(value)
    }

    pub fn alloc_str(&self, text: &str) -> &'a str {
        self.charge(text.len() / 64);
        self.heap.bump.alloc_str(text)
    }

    pub fn alloc_slice<T: Copy>(&self, items: impl IntoIterator<Item = T>) -> &'a [T] {
        let items = self.alloc_all(items);
        self.charge(items.len() / 8);
        items
    }

    /// Like [`alloc_slice`](Self::alloc_slice), for things that hold cells.
    pub fn alloc_all<T>(&self, items: impl IntoIterator<Item = T>) -> &'a [T] {
        let items = items.into_iter();
        self.heap.alloc_counted(items.size_hint().0, items)
    }

    /// Keeps `source` alive for as long as values may point into it.
    pub fn keep(&self, source: Arc<Source>) -> &'a Source {
        self.heap.sources.push_get(source)
    }

    fn suspend(&self, code: Code<'a>, state: State<'a>) -> Thunk<'a> {
        Thunk(self.heap.bump.alloc(Suspension { code, state: Cell::new(state), marks: Cell::default() }))
    }

    pub fn delay(&self, expr: &'a Expr, env: &'a Env<'a>) -> Thunk<'a> {
        self.suspend(Code::Expr(expr, env), State::Pending)
    }

    pub fn lazy(&self, compute: impl Fn(&Eval<'a>) -> Res<'a> + Copy + 'a) -> Thunk<'a> {
        self.suspend(Code::Native(self.alloc(compute)), State::Pending)
    }

    /// Like [`lazy`](Self::lazy), for a merge that may correct `key` once it knows which definitions count.
    pub(crate) fn lazy_merge(
        &self,
        key: Span,
        merge: impl Fn(&Eval<'a>, &'a Cell<Span>) -> Res<'a> + Copy + 'a,
    ) -> Thunk<'a> {
        self.suspend(Code::Merge(self.alloc(Merge { key: Cell::new(key), compute: merge })), State::Pending)
    }

    pub fn ready(&self, value: impl Into<Value<'a>>) -> Thunk<'a> {
        self.suspend(Code::None, State::Done(Ok(value.into())))
    }

    pub fn stopped(&self, stop: Stop<'a>) -> Thunk<'a> {
        self.suspend(Code::None, State::Done(Err(stop)))
    }

    pub fn null(&self) -> Thunk<'a> {
        self.null
    }

    pub fn new_list(
        &self,
        items: impl IntoIterator<Item = Thunk<'a>>,
        open: Option<&'a Unknown<'a>>,
    ) -> Value<'a> {
        Kind::List(self.alloc(List { items: self.alloc_slice(items), open })).into()
    }

    /// Refuses a list of `length` elements before it is built, if that is too many.
    pub(crate) fn allow_list(&self, length: usize, span: Span) -> Res<'a, ()> {
        if length > limits::LIST_LENGTH { Err(Stop::Limit(Limit::ListLength, span)) } else { Ok(()) }
    }

    #[cold]
    pub fn unknown(&self, cause: Cause<'a>, span: Span) -> &'a Unknown<'a> {
        self.alloc(Unknown { cause, span, absent: &[] })
    }

    /// An unknown value that comes from `what`, a phrase such as "the flake input `nixpkgs`".
    pub fn outside(&self, what: &str, span: Span) -> Stop<'a> {
        Stop::Unknown(self.unknown(Cause::Outside(self.alloc_str(what)), span))
    }

    #[cold]
    pub fn fail(&self, problem: Problem) -> Stop<'a> {
        // Problems live outside the arena, so their memory is bounded through the steps.
        self.charge(20 + problem.message.len() / 16);
        Stop::Failed(Failure { span: problem.span, problem: self.heap.problems.push_get(Box::new(problem)) })
    }

    #[cold]
    pub fn error(&self, fault: Fault, span: Span, message: impl Into<String>) -> Stop<'a> {
        self.fail(Problem::new(fault, span, message))
    }
}
