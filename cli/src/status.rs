//! How a run ends: its exit status, or the reason why the job could not be done.

use std::process::ExitCode;

pub(crate) use asmlens_project::{At, Failure, Result};

use crate::terminal;

/// The exit status. Over several inputs, the greatest counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Status {
    /// 0: nothing is wrong.
    Clean,
    /// 1: there are findings, or errors in the input.
    Findings,
    /// 2: the job could not be done.
    Failed,
    /// The status of a command that was run on the user's behalf.
    Child(u8),
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        Self::from(match status {
            Status::Clean => 0,
            Status::Findings => 1,
            Status::Failed => 2,
            Status::Child(code) => code,
        })
    }
}

/// Prints `failure`, and gives the status that it earns.
pub(crate) fn report(failure: &Failure) -> Status {
    terminal::error(failure);
    failure.help.iter().for_each(terminal::help);
    Status::Failed
}
