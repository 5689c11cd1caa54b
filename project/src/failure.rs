//! Why a job could not be done.

use std::fmt::{self, Display};
use std::io;
use std::path::Path;

/// Why a job could not be done.
#[derive(Debug)]
pub struct Failure {
    message: String,
    /// What to do about it.
    pub help: Option<String>,
}

/// The result of anything that may fail.
pub type Result<T, E = Failure> = std::result::Result<T, E>;

impl Failure {
    /// A failure that concerns no one file.
    pub fn new(message: impl Display) -> Self {
        Self { message: message.to_string(), help: None }
    }

    /// A failure that reads `PATH: CAUSE`.
    pub fn at(path: impl AsRef<Path>, cause: impl Display) -> Self {
        let cause = cause.to_string();
        // The number that `io::Error` appends says nothing that its words do not.
        let cause = cause.rsplit_once(" (os error ").map_or(&*cause, |(words, _)| words);
        Self::new(format!("{}: {cause}", path.as_ref().display()))
    }

    pub(crate) fn cancelled() -> Self {
        Self::new("the run was cancelled")
    }

    /// Its cause in one line, without the `name` of its file.
    pub(crate) fn in_brief(&self, name: &str) -> String {
        let cause = self.message.strip_prefix(&format!("{name}: ")).unwrap_or(&self.message);
        // A compiler's message follows the first line.
        let mut lines = cause.lines();
        let first = lines.next().unwrap_or_default();
        let error = lines.find_map(|line| Some(line.split_once("error: ")?.1));
        error.map_or(first.into(), |error| format!("it does not preprocess: {error}"))
    }

    /// Adds a line that says what to do about it.
    pub fn with_help(self, help: impl Display) -> Self {
        Self { help: Some(help.to_string()), ..self }
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}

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
pub trait At<T> {
    /// The same result, with `path` before its error.
    fn at(self, path: impl AsRef<Path>) -> Result<T>;
}

impl<T, E: Display> At<T> for Result<T, E> {
    fn at(self, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|cause| Failure::at(path, cause))
    }
}
