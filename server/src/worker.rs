//! A thread that does jobs in turn, and outlives their panics.

use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc::{self, Sender};
use std::{io, thread};

use asmlens_project::{Failure, Result};

/// The main thread's stack on Linux, which the parsers' limits on nesting assume.
const STACK_BYTES: usize = 8 << 20;

type Job<S> = Box<dyn FnOnce(&mut S) + Send>;

/// Its jobs share an `S`. It ends when it is dropped and has done them.
pub(crate) struct Worker<S>(Sender<Job<S>>);

impl<S: Default + 'static> Worker<S> {
    pub(crate) fn start(name: &str) -> io::Result<Self> {
        let (sender, jobs) = mpsc::channel::<Job<S>>();
        thread::Builder::new().name(name.into()).stack_size(STACK_BYTES).spawn(move || {
            let mut state = S::default();
            jobs.into_iter().for_each(|job| job(&mut state));
        })?;
        Ok(Self(sender))
    }

    /// Gives `finish` what `work` gives. A panic is a failure, and resets the state.
    pub(crate) fn run<T>(
        &self,
        work: impl FnOnce(&mut S) -> Result<T> + Send + 'static,
        finish: impl FnOnce(Result<T>) + Send + 'static,
    ) {
        let job = |state: &mut S| {
            finish(panic::catch_unwind(AssertUnwindSafe(|| work(state))).unwrap_or_else(|_| {
                *state = S::default();
                Err(Failure::new("asmlens crashed").with_help("that is a bug: please report it"))
            }));
        };
        // The thread listens for as long as there is a sender.
        let _ = self.0.send(Box::new(job));
    }
}

/// Does `work` on a thread that ends with it. Spelling a fix lexes Rust, and proc-macro2 keeps that
/// text for as long as its thread lives.
pub(crate) fn on_own_thread<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    thread::scope(|scope| {
        let thread = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        thread.map_err(Failure::new)?.join().unwrap_or_else(|it| panic::resume_unwind(it))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_costs_one_job() {
        let (worker, (sender, results)) = (Worker::<u8>::start("test").unwrap(), mpsc::channel());
        for panics in [false, false, true, false] {
            let sender = sender.clone();
            let count = move |count: &mut u8| {
                *count += 1;
                assert!(!panics);
                Ok(*count)
            };
            worker.run(count, move |it| sender.send(it.map_err(|it| it.to_string())).unwrap());
        }
        let results = Vec::from_iter(results.iter().take(4));
        assert_eq!(results, [Ok(1), Ok(2), Err("asmlens crashed".into()), Ok(1)]);
    }
}
