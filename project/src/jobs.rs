//! Doing tasks side by side.

use std::num::NonZero;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::thread;

/// The main thread's stack on Linux, which the parsers' limits on nesting assume.
const STACK_BYTES: usize = 8 << 20;

type Progress = dyn Fn(&str, usize, usize) + Send + Sync;

pub(crate) struct Workers {
    count: Option<NonZero<usize>>,
    pub(crate) progress: Box<Progress>,
}

impl Workers {
    pub(crate) fn new(count: Option<NonZero<usize>>) -> Self {
        Self { count, progress: Box::new(|_, _, _| {}) }
    }

    /// What `work` gives for each task, in the tasks' order; `None` where it panicked.
    pub(crate) fn run<T: Sync, R: Send + Sync>(
        &self,
        activity: &str,
        tasks: &[T],
        work: impl Fn(&T) -> R + Sync,
    ) -> Vec<Option<R>> {
        let results: Vec<_> = tasks.iter().map(|_| OnceLock::new()).collect();
        let (next, done) = (AtomicUsize::new(0), Mutex::new(0));
        let worker = || {
            while let index = next.fetch_add(1, Ordering::Relaxed)
                && let Some(task) = tasks.get(index)
            {
                if let Ok(result) = panic::catch_unwind(AssertUnwindSafe(|| work(task))) {
                    results[index].get_or_init(|| result);
                }
                let mut done = done.lock().unwrap_or_else(PoisonError::into_inner);
                *done += 1;
                (self.progress)(activity, *done, tasks.len());
            }
        };
        let available = || (tasks.len() > 1).then(thread::available_parallelism)?.ok();
        thread::scope(|scope| {
            for _ in 1..self.count.or_else(available).map_or(1, NonZero::get).min(tasks.len()) {
                // With fewer threads, the work only takes longer.
                let _ = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, worker);
            }
            worker();
        });
        results.into_iter().map(OnceLock::into_inner).collect()
    }
}
