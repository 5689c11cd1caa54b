//! Doing tasks side by side, with a line of progress on a terminal.

use std::io::{self, IsTerminal};
use std::num::NonZero;
use std::panic::{self, AssertUnwindSafe};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use crate::terminal;

/// The main thread's stack on Linux, which the parsers' limits on nesting assume.
const STACK_BYTES: usize = 8 << 20;
const CLEAR_LINE: &str = "\r\x1b[K";

/// What `work` gives for each task, in the tasks' order; `None` where it panicked.
pub(super) fn run<T: Sync, R: Send + Sync>(
    activity: &str,
    tasks: &[T],
    jobs: Option<NonZero<usize>>,
    work: impl Fn(&T) -> R + Sync,
) -> Vec<Option<R>> {
    let results: Vec<_> = tasks.iter().map(|_| OnceLock::new()).collect();
    let (next, done) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let shows_progress = tasks.len() > 1
        && io::stderr().is_terminal()
        && std::env::var_os("TERM").is_none_or(|name| name != "dumb");
    let worker = || {
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(task) = tasks.get(index) else { break };
            if let Ok(result) = panic::catch_unwind(AssertUnwindSafe(|| work(task))) {
                results[index].get_or_init(|| result);
            }
            let done = done.fetch_add(1, Ordering::Relaxed) + 1;
            if shows_progress {
                let line = format!("{CLEAR_LINE}{activity}: {done} of {} files", tasks.len());
                terminal::write_stderr(line.as_bytes());
            }
        }
    };
    let available = || (tasks.len() > 1).then(thread::available_parallelism)?.ok();
    let jobs = jobs.or_else(available).map_or(1, NonZero::get);
    thread::scope(|scope| {
        for _ in 1..jobs.min(tasks.len()) {
            // With fewer threads, the work only takes longer.
            let _ = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, worker);
        }
        worker();
    });
    if shows_progress {
        terminal::write_stderr(CLEAR_LINE.as_bytes());
    }
    results.into_iter().map(OnceLock::into_inner).collect()
}
