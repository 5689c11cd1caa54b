//! How a run ends: its exit status, or the reason why the job could not be done.

use std::fmt::{self, Display};
use std::io;
use std::path::Path;
use std::process::ExitCode;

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

/// Why a job could not be done.
#[derive(Debug)]
pub(crate) struct Failure {
    message: String,
    help: Option<String>,
}

pub(crate) type Result<T, E = Failure> = std::result::Result<T, E>;

impl Failure {
    pub(crate) fn new(message: impl Display) -> Self {
        Self { message: message.to_string(), help: None }
    }

    /// A failure that reads `PATH: CAUSE`.
    pub(crate) fn at(path: impl AsRef<Path>, cause: impl Display) -> Self {
        let cause = cause.to_string();
        // The number that `io::Error` appends says nothing that its words do not.
        let cause = cause.rsplit_once(" (os error ").map_or(&*cause, |(words, _)| words);
        Self::new(format!("{}: {cause}", path.as_ref().display()))
    }

    /// Adds a line that says what to do about it.
    pub(crate) fn with_help(self, help: impl Display) -> Self {
        Self { help: Some(help.to_string()), ..self }
    }

    /// Prints the failure, and gives the status that it earns.
    pub(crate) fn report(&self) -> Status {
        terminal::error(&self.message);
        if let Some(help) = &self.help {
            terminal::help(help);
        }
        Status::Failed
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// For `?` on writes to standard output. An error about a file names it: see [`At`].
impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::at("cannot write the output", error)
    }
}

impl From<asmlens_driver::response::Error> for Failure {
    fn from((path, cause): asmlens_driver::response::Error) -> Self {
        Self::at(path, cause)
    }
}

/// Turns any error into a [`Failure`] that names the file: `fs::read(path).at(path)?`.
pub(crate) trait At<T> {
    fn at(self, path: impl AsRef<Path>) -> Result<T>;
}

impl<T, E: Display> At<T> for Result<T, E> {
    fn at(self, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|cause| Failure::at(path, cause))
    }
}
