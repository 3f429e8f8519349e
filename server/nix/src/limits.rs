//! The bounds that keep any input from exhausting time, memory or the stack.

use std::{
    fmt,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

/// The largest file that is read, in bytes.
pub const FILE_BYTES: usize = 16 << 20;
/// How deep brackets and strings may nest in a file.
pub const NESTING: usize = 200;
/// How many operators, arguments or attribute names may follow each other in one expression.
pub const CHAIN: usize = 2_000;
/// How deep evaluation may recurse. One Nix function call takes two to four levels.
pub const DEPTH: u32 = 30_000;
/// How many steps one job may take.
pub const STEPS: u64 = 10_000_000;
/// The longest string that evaluation may build, in bytes.
pub const STRING_BYTES: usize = 32 << 20;
/// The longest list that evaluation may build.
pub const LIST_LENGTH: usize = 1 << 20;
/// How much memory one job's values may take, in bytes.
pub const HEAP_BYTES: usize = 256 << 20;
/// How much memory the values of all jobs on one thread may take, in bytes.
pub const TOTAL_HEAP_BYTES: usize = 1 << 30;
/// How many jobs may go past a limit before the later ones get a [`Budget::REDUCED`].
pub const JOBS_PAST_LIMIT: u32 = 2;
/// How many values the rules may look at in one job.
pub const READS: usize = 10_000_000;
/// How many findings one job may have.
pub const FINDINGS: usize = 10_000;
/// How many of a job's findings get a fix that takes a search of the file.
pub const FIXES: usize = 200;
/// The stack that parsing and evaluation need in order to reach the other limits first.
pub const STACK_BYTES: usize = 256 << 20;

/// What one job may use.
#[derive(Clone, Copy)]
pub struct Budget {
    pub depth: u32,
    pub steps: u64,
    pub heap_bytes: usize,
}

impl Budget {
    pub const FULL: Budget = Budget { depth: DEPTH, steps: STEPS, heap_bytes: HEAP_BYTES };
    /// Enough for an ordinary job, and cheap to use up a thousand times.
    pub const REDUCED: Budget = Budget { depth: 2_000, steps: 100_000, heap_bytes: 1 << 20 };
}

/// A bound that evaluation or the rules ran into.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(usize)]
pub enum Limit {
    Depth,
    Steps,
    StringBytes,
    ListLength,
    HeapBytes,
    TotalHeapBytes,
    /// Any bound of a job that only has a [`Budget::REDUCED`].
    ReducedBudget,
    Reads,
    Findings,
    /// Not a bound: the caller no longer wants the result.
    Cancelled,
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Limit::Depth => write!(f, "recursion goes past the limit of {DEPTH} levels"),
            Limit::Steps => write!(f, "evaluation goes past the limit of {STEPS} steps"),
            Limit::StringBytes => write!(f, "a string grows past the limit of {} MiB", STRING_BYTES >> 20),
            Limit::ListLength => write!(f, "a list grows past the limit of {LIST_LENGTH} elements"),
            Limit::HeapBytes => write!(f, "values grow past the limit of {} MiB", HEAP_BYTES >> 20),
            Limit::TotalHeapBytes => {
                write!(f, "the values of all jobs grow past the limit of {} MiB", TOTAL_HEAP_BYTES >> 20)
            }
            Limit::ReducedBudget => {
                write!(
                    f,
                    "evaluation goes past the lower limit that holds once {JOBS_PAST_LIMIT} jobs have passed a limit"
                )
            }
            Limit::Reads => write!(f, "the rules go past the limit of {READS} reads of this job's values"),
            Limit::Findings => write!(f, "this job goes past the limit of {FINDINGS} findings"),
            Limit::Cancelled => f.write_str("evaluation was cancelled"),
        }
    }
}

/// Lets one thread end another's evaluation. Its clones share their state.
#[derive(Debug, Clone, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    pub fn set(&self, is_cancelled: bool) {
        self.0.store(is_cancelled, Ordering::SeqCst);
    }

    pub fn is_set(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }
}

/// A builder for threads that may parse or evaluate.
pub fn thread() -> std::thread::Builder {
    std::thread::Builder::new().stack_size(STACK_BYTES)
}

/// Runs `work` on a stack of [`STACK_BYTES`] and waits for it.
pub fn with_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| {
        let worker = thread().spawn_scoped(scope, work).expect("the system refused to start a thread");
        worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
