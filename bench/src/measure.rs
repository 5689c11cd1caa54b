//! What one run of a program costs.

use std::fmt;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use wait4::Wait4;

#[derive(Clone, Copy)]
pub(crate) struct Cost {
    /// User and system time together, so that threads do not flatter.
    pub(crate) time: Duration,
    pub(crate) peak_bytes: u64,
}

impl fmt::Display for Cost {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:.1} ms, {} MB", self.time.as_secs_f64() * 1e3, self.peak_bytes / 1_000_000)
    }
}

/// Whether the command did its job. A linter says with status 1 that it found faults.
fn finished(command: &Command, status: ExitStatus) -> bool {
    let lints = command.get_args().next().is_some_and(|it| it == "lint" || it == "--check");
    status.success() || (lints && status.code() == Some(1))
}

/// `None` if the program is not installed, or fails.
fn once(command: &mut Command) -> Option<Cost> {
    let quiet = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let outcome = quiet.spawn().ok()?.wait4().ok().filter(|it| finished(command, it.status))?;
    let usage = outcome.rusage;
    Some(Cost { time: usage.utime + usage.stime, peak_bytes: usage.maxrss })
}

/// The best cost of each command. They take turns, so that a busy spell slows all alike.
pub(crate) fn best_of(runs: u32, commands: &mut [Command]) -> Vec<Option<Cost>> {
    let mut best: Vec<_> = commands.iter_mut().map(once).collect();
    for _ in 1..runs {
        for (best, command) in best.iter_mut().zip(&mut *commands) {
            *best = best.and_then(|old| {
                once(command).map(|new| if new.time < old.time { new } else { old })
            });
        }
    }
    best
}
