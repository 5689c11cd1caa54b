//! The temporary folder and the running child, and what a signal does to both.
//!
//! While a child runs, a signal is passed on to it. Otherwise the folder is removed, and the signal
//! then does what it would have done.

use std::io;
use std::path::Path;
use std::process::{Command, ExitStatus, Output};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tempfile::TempDir;

#[derive(Default)]
pub(super) struct Session(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    folder: Option<TempDir>,
    child: Option<u32>,
    /// The signal that was passed on to the child.
    signal: Option<i32>,
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Session {
    /// Does something in the temporary folder, which no signal removes meanwhile.
    pub(super) fn with_folder<T>(
        &self,
        work: impl FnOnce(&Path) -> io::Result<T>,
    ) -> io::Result<T> {
        let mut state = lock(&self.0);
        if let Some(signal) = state.signal {
            system::die(&mut state, signal);
        }
        let folder = match state.folder.take() {
            Some(folder) => folder,
            None => {
                system::watch_signals(Arc::clone(&self.0))?;
                let parent = std::path::absolute(std::env::temp_dir())?;
                tempfile::Builder::new().prefix("asmlens-").tempdir_in(parent)?
            }
        };
        work(state.folder.insert(folder).path())
    }

    pub(super) fn run(&self, command: &mut Command) -> io::Result<Output> {
        let mut state = lock(&self.0);
        if let Some(signal) = state.signal {
            system::die(&mut state, signal);
        }
        let child = command.spawn()?;
        state.child = Some(child.id());
        drop(state);
        let output = child.wait_with_output();
        let mut state = lock(&self.0);
        state.child = None;
        // The link may answer a signal as it likes. A helper, whose output is ours, ends the run.
        if let Some(signal) = state.signal.filter(|_| output.as_ref().is_ok_and(system::was_killed))
        {
            system::die(&mut state, signal);
        }
        output
    }

    pub(super) fn clean_up(&self) {
        lock(&self.0).folder = None;
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.clean_up();
    }
}

pub(super) use system::{end_like, replace_process};

#[cfg(unix)]
mod system {
    use std::os::unix::process::{CommandExt, ExitStatusExt};

    use rustix::process::{Pid, Signal, kill_process};
    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

    use super::{Arc, Command, ExitStatus, Mutex, Output, State, io, lock};

    pub(super) fn watch_signals(state: Arc<Mutex<State>>) -> io::Result<()> {
        // A signal that is ignored, as under `nohup`, must stay so for the child.
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
        let ignored = mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok()).unwrap_or(0);
        let heeded = [SIGHUP, SIGINT, SIGQUIT, SIGTERM]
            .into_iter()
            .filter(|it| ignored >> (it - 1) & 1 == 0);
        let mut signals = signal_hook::iterator::Signals::new(heeded)?;
        std::thread::Builder::new().spawn(move || {
            for signal in signals.forever() {
                let mut state = lock(&state);
                let child = state.child.and_then(|id| Pid::from_raw(id.cast_signed()));
                match child.zip(Signal::from_named_raw(signal)) {
                    Some((child, named)) => {
                        state.signal = Some(signal);
                        // It fails only if the child has just ended.
                        let _ = kill_process(child, named);
                    }
                    None => die(&mut state, signal),
                }
            }
        })?;
        Ok(())
    }

    pub(super) fn was_killed(output: &Output) -> bool {
        output.status.signal().is_some()
    }

    pub(super) fn die(state: &mut State, signal: i32) -> ! {
        state.folder = None;
        std::process::exit(raise(signal).into())
    }

    /// If the process outlives the signal, gives the status that a shell would.
    fn raise(signal: i32) -> u8 {
        let _ = signal_hook::low_level::emulate_default_handler(signal);
        (128 + signal) as u8
    }

    pub(crate) fn end_like(status: ExitStatus) -> u8 {
        status.signal().map_or(status.code().unwrap_or(1) as u8, raise)
    }

    pub(crate) fn replace_process(command: &mut Command) -> io::Result<u8> {
        Err(command.exec())
    }
}

#[cfg(not(unix))]
mod system {
    use super::{Arc, Command, ExitStatus, Mutex, Output, State, io};

    pub(super) fn watch_signals(_: Arc<Mutex<State>>) -> io::Result<()> {
        Ok(())
    }

    pub(super) fn was_killed(_: &Output) -> bool {
        false
    }

    pub(super) fn die(state: &mut State, signal: i32) -> ! {
        state.folder = None;
        std::process::exit(128 + signal)
    }

    pub(crate) fn end_like(status: ExitStatus) -> u8 {
        status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1)
    }

    pub(crate) fn replace_process(command: &mut Command) -> io::Result<u8> {
        command.status().map(end_like)
    }
}
