//! Notices calls of `fork`, after which two processes share the memory that holds code.

use std::sync::Once;
use std::sync::atomic::{AtomicU64, Ordering};

static BEGUN: AtomicU64 = AtomicU64::new(0);
static ENDED: AtomicU64 = AtomicU64::new(0);
/// How many ancestors this process has.
static GENERATION: AtomicU64 = AtomicU64::new(0);

extern "C" fn before() {
    BEGUN.fetch_add(1, Ordering::SeqCst);
}

extern "C" fn in_parent() {
    ENDED.fetch_add(1, Ordering::SeqCst);
}

extern "C" fn in_child() {
    ENDED.store(BEGUN.load(Ordering::SeqCst), Ordering::SeqCst);
    GENERATION.fetch_add(1, Ordering::SeqCst);
}

/// A point in the history of this process and its ancestors.
#[derive(Clone, Copy)]
pub(super) struct Moment {
    forks: u64,
    generation: u64,
}

impl Moment {
    pub fn now() -> Self {
        static WATCHING: Once = Once::new();
        // SAFETY: the handlers only count.
        WATCHING.call_once(|| _ = unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) });
        Self { forks: ENDED.load(Ordering::SeqCst), generation: GENERATION.load(Ordering::SeqCst) }
    }

    /// Whether it was in this process, and not in an ancestor.
    pub fn is_ours(self) -> bool {
        self.generation == GENERATION.load(Ordering::SeqCst)
    }

    /// Whether no other process can have a copy of what was made since.
    pub fn is_after_every_fork(self) -> bool {
        self.forks == BEGUN.load(Ordering::SeqCst)
    }
}
