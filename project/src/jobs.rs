//! Doing tasks side by side.

use std::num::NonZero;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::thread;

/// The main thread's stack on Linux, which the parsers' limits on nesting assume.
const STACK_BYTES: usize = 8 << 20;

type Progress = dyn Fn(&str, usize, usize) + Send + Sync;

/// A budget of threads. A task may share out its own work, to those that others leave idle.
pub(crate) struct Workers {
    count: OnceLock<usize>,
    busy: AtomicUsize,
    pub(crate) progress: Box<Progress>,
}

impl Workers {
    pub(crate) fn new(count: Option<NonZero<usize>>) -> Self {
        let count = count.map_or_else(OnceLock::new, |it| it.get().into());
        Self { count, busy: AtomicUsize::new(1), progress: Box::new(|_, _, _| {}) }
    }

    /// What `work` gives for each task, in the tasks' order; `None` where it panicked.
    pub(crate) fn run<T: Sync, R: Send + Sync>(
        &self,
        activity: &str,
        tasks: &[T],
        work: impl Fn(&T) -> R + Sync,
    ) -> Vec<Option<R>> {
        let done = Mutex::new(0);
        let tracked = |task: &T| {
            let result = panic::catch_unwind(AssertUnwindSafe(|| work(task))).ok();
            let mut done = done.lock().unwrap_or_else(PoisonError::into_inner);
            *done += 1;
            (self.progress)(activity, *done, tasks.len());
            result
        };
        // While this thread only waits, the last task may use its place.
        let results = self.share(tasks, tracked, || _ = self.busy.fetch_sub(1, Ordering::Relaxed));
        self.busy.fetch_add(1, Ordering::Relaxed);
        results
    }

    /// What `work` gives for each item, in their order.
    pub(crate) fn map<T: Sync, R: Send + Sync>(
        &self,
        items: &[T],
        work: impl Fn(&T) -> R + Sync,
    ) -> Vec<R> {
        self.share(items, work, || ())
    }

    fn share<T: Sync, R: Send + Sync>(
        &self,
        items: &[T],
        work: impl Fn(&T) -> R + Sync,
        before_waiting: impl FnOnce(),
    ) -> Vec<R> {
        let results: Vec<_> = items.iter().map(|_| OnceLock::new()).collect();
        let next = AtomicUsize::new(0);
        let step = || {
            let index = next.fetch_add(1, Ordering::Relaxed);
            items.get(index).map(|item| results[index].get_or_init(|| work(item))).is_some()
        };
        thread::scope(|scope| {
            loop {
                let mut left = items.len().saturating_sub(next.load(Ordering::Relaxed));
                while left > 1
                    && let Some(place) = self.take_place()
                {
                    left -= 1;
                    // With fewer threads, the work only takes longer.
                    let _ =
                        thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || {
                            let _place = place;
                            while step() {}
                        });
                }
                if !step() {
                    break before_waiting();
                }
            }
        });
        results.into_iter().filter_map(OnceLock::into_inner).collect()
    }

    /// Whether a thread is idle.
    pub(crate) fn has_room(&self) -> bool {
        self.busy.load(Ordering::Relaxed) < self.count()
    }

    fn count(&self) -> usize {
        *self.count.get_or_init(|| thread::available_parallelism().map_or(1, NonZero::get))
    }

    fn take_place(&self) -> Option<Place<'_>> {
        let one_more = |busy| (busy < self.count()).then_some(busy + 1);
        self.busy.fetch_update(Ordering::Relaxed, Ordering::Relaxed, one_more).ok()?;
        Some(Place(&self.busy))
    }
}

/// The right to run one thread.
struct Place<'a>(&'a AtomicUsize);

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn a_lone_task_gets_the_idle_threads() {
        let (workers, all_three) = (Workers::new(NonZero::new(3)), Barrier::new(3));
        let sums = workers.run("", &[10], |base| {
            workers.map(&[1, 2, 3], |it| {
                all_three.wait();
                base + it
            })
        });
        assert_eq!(sums, [Some(vec![11, 12, 13])]);
    }

    #[test]
    fn nested_work_keeps_to_the_budget() {
        let workers = Workers::new(NonZero::new(2));
        let (now, most) = (AtomicUsize::new(0), AtomicUsize::new(0));
        workers.map(&[(); 8], |()| {
            workers.map(&[(); 8], |()| {
                most.fetch_max(now.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
                thread::yield_now();
                now.fetch_sub(1, Ordering::SeqCst);
            })
        });
        assert!(most.into_inner() <= 2);
    }
}
