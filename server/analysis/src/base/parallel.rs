//! Spreads work over the cores, on threads whose stacks evaluation fits in.

use std::{hint, num::NonZero, sync::Mutex, thread};

/// With fewer files or jobs than this for each, a thread costs more than it saves.
const LEAST_SHARE: usize = 24;

/// Each thread loads all of a configuration's modules for itself, so more would only take memory.
const MOST_THREADS: usize = 8;

/// One thread's part of the work.
#[derive(Clone, Copy)]
pub(crate) struct Shard {
    index: usize,
    count: usize,
}

impl Shard {
    pub(crate) fn has(self, position: usize) -> bool {
        position % self.count == self.index
    }
}

/// Runs `work` once for each shard of `size` pieces of work. The first runs on this thread.
pub(crate) fn shards<T: Send>(size: usize, work: impl Fn(Shard) -> T + Sync) -> Vec<T> {
    let wanted = (size / LEAST_SHARE).min(MOST_THREADS);
    let count =
        if wanted < 2 { 1 } else { thread::available_parallelism().map_or(1, NonZero::get).min(wanted) };
    let count = (2..=count).rfind(|&count| has_room_for(count)).unwrap_or(1);
    let work = |index| work(Shard { index, count });
    thread::scope(|scope| {
        let others: Vec<_> =
            (1..count).map(|index| nix::limits::thread().spawn_scoped(scope, move || work(index))).collect();
        let mut results = vec![work(0)];
        for (index, other) in (1..).zip(others) {
            results.push(match other {
                Ok(other) => other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
                // The system has no room for another thread.
                Err(_) => work(index),
            });
        }
        results
    })
}

/// Under a cap on address space, the stacks would take what the values need.
fn has_room_for(threads: usize) -> bool {
    #[cfg(unix)]
    if rustix::process::getrlimit(rustix::process::Resource::As).current.is_none() {
        return true;
    }
    let mut probe = Vec::<u8>::new();
    let has_room = probe
        .try_reserve_exact(threads.saturating_mul(nix::limits::STACK_BYTES + nix::limits::HEAP_BYTES))
        .is_ok();
    hint::black_box(probe);
    has_room
}

pub(crate) fn for_each<T: Send>(items: &mut [T], work: impl Fn(&mut T) + Sync) {
    let size = items.len();
    let batches = Mutex::new(items.chunks_mut(8));
    let next = || batches.lock().ok()?.next();
    shards(size, |_| std::iter::from_fn(next).flatten().for_each(&work));
}
