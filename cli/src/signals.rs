//! What a signal does: it ends the helpers and removes the temporary files, then ends the program.
//!
//! A command that runs on the user's behalf gets the signal instead, and may answer it as it likes.

use std::io;
use std::process::{Command, ExitStatus, Output};
use std::sync::Once;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use asmlens_driver::process;

/// The process id of the user's command, or 0.
static FOREGROUND: AtomicU32 = AtomicU32::new(0);

static WAS_FORWARDED: AtomicBool = AtomicBool::new(false);

/// Whether the user's command has been sent a signal.
pub(crate) fn was_forwarded() -> bool {
    WAS_FORWARDED.load(Ordering::SeqCst)
}

/// Starts to handle signals. Call it before making a temporary file or starting a helper.
pub(crate) fn watch() {
    static STARTED: Once = Once::new();
    // Without handlers a signal still ends the program.
    STARTED.call_once(|| _ = system::watch());
}

/// Makes it exit status 2, and not a crash, if another program truncates a file that is mapped.
pub(crate) fn fail_on_truncated_mapping() {
    #[cfg(unix)]
    {
        use signal_hook::{consts::SIGBUS, flag::register_conditional_shutdown};
        static REGISTERED: Once = Once::new();
        let always = || std::sync::Arc::new(true.into());
        REGISTERED.call_once(|| _ = register_conditional_shutdown(SIGBUS, 2, always()));
    }
}

/// Runs the user's command to its end.
pub(crate) fn run_in_foreground(command: &mut Command) -> io::Result<Output> {
    watch();
    let child = command.spawn()?;
    FOREGROUND.store(child.id(), Ordering::SeqCst);
    let output = child.wait_with_output();
    FOREGROUND.store(0, Ordering::SeqCst);
    output
}

/// Cleans up, and gives the command's exit status or dies of the signal that it died of.
pub(crate) fn end_like(status: ExitStatus) -> u8 {
    process::shut_down(|| system::exit_code(status))
}

/// Cleans up, and lets `command` take this process's place.
pub(crate) fn replace_process(command: &mut Command) -> io::Result<u8> {
    process::shut_down(|| system::exec(command))
}

#[cfg(unix)]
mod system {
    use std::os::unix::process::{CommandExt, ExitStatusExt};

    use rustix::process::{Pid, Signal, kill_process};
    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

    use super::{Command, ExitStatus, FOREGROUND, Ordering, io, process};

    pub(super) fn watch() -> io::Result<()> {
        // A signal that is ignored, as under `nohup`, must stay so for the children.
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
        let ignored = mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok()).unwrap_or(0);
        let all = [SIGHUP, SIGINT, SIGQUIT, SIGTERM].into_iter();
        let handled = all.filter(|signal| ignored >> (signal - 1) & 1 == 0);
        let mut signals = signal_hook::iterator::Signals::new(handled)?;
        let handle = move || {
            for signal in signals.forever() {
                let child = Pid::from_raw(FOREGROUND.load(Ordering::SeqCst).cast_signed());
                match child.zip(Signal::from_named_raw(signal)) {
                    Some((child, signal)) => {
                        super::WAS_FORWARDED.store(true, Ordering::SeqCst);
                        // It fails only if the child has just ended.
                        let _ = kill_process(child, signal);
                    }
                    None => process::shut_down(|| std::process::exit(raise(signal).into())),
                }
            }
        };
        std::thread::Builder::new().spawn(handle).map(drop)
    }

    /// If the process outlives the signal, gives the status that a shell would.
    fn raise(signal: i32) -> u8 {
        let _ = signal_hook::low_level::emulate_default_handler(signal);
        (128 + signal) as u8
    }

    pub(super) fn exit_code(status: ExitStatus) -> u8 {
        status.signal().map_or(status.code().unwrap_or(1) as u8, raise)
    }

    pub(super) fn exec(command: &mut Command) -> io::Result<u8> {
        Err(command.exec())
    }
}

#[cfg(not(unix))]
mod system {
    use super::{Command, ExitStatus, io};

    pub(super) fn watch() -> io::Result<()> {
        Ok(())
    }

    pub(super) fn exit_code(status: ExitStatus) -> u8 {
        status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1)
    }

    pub(super) fn exec(command: &mut Command) -> io::Result<u8> {
        command.status().map(exit_code)
    }
}
