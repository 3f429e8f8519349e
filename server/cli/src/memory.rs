//! The allocator, and when it may use huge pages.
//!
//! Page faults are a quarter of a large run, and huge pages spare nearly all of them. But each is cleared whole, which
//! would slow a small run down, and a server would hold on to them all day.

use std::sync::atomic::{AtomicBool, Ordering};

/// Parsing allocates every node, and glibc's allocator is slow at that on any thread but the first.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// From this many files on, huge pages save more time than they cost.
const MANY_FILES: usize = 300;

static WANTS_HUGE_PAGES: AtomicBool = AtomicBool::new(false);

/// Call before anything is allocated. Says whether the process was started with huge pages allowed.
pub(crate) fn start_with_small_pages() -> bool {
    allow_huge_pages(false)
}

/// Lets [`prepare_for`] go over to huge pages.
pub(crate) fn use_huge_pages_if_large() {
    WANTS_HUGE_PAGES.store(true, Ordering::Relaxed);
}

pub(crate) fn prepare_for(files: usize) {
    if files >= MANY_FILES && WANTS_HUGE_PAGES.swap(false, Ordering::Relaxed) {
        allow_huge_pages(true);
    }
}

/// Says whether they were allowed.
#[cfg(target_os = "linux")]
fn allow_huge_pages(is_allowed: bool) -> bool {
    let were_allowed = rustix::thread::transparent_huge_pages_are_disabled() == Ok(false);
    _ = rustix::thread::disable_transparent_huge_pages(!is_allowed);
    were_allowed
}

#[cfg(not(target_os = "linux"))]
fn allow_huge_pages(_: bool) -> bool {
    false
}
