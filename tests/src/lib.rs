//! What the tests across crates share: the program under test, outside tools and scratch folders.

mod fixture;
mod instructions;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

pub use fixture::Fixture;
pub use instructions::{InstructionSet, accepted_by, alternatives};

/// The `asmlens` program: `$ASMLENS`, else the one that Cargo built beside this test.
pub fn asmlens_path() -> PathBuf {
    if let Some(path) = std::env::var_os("ASMLENS") {
        return path.into();
    }
    let test = std::env::current_exe().expect("the test's own path");
    let path = test.ancestors().nth(2).expect("Cargo's profile folder").join("asmlens");
    assert!(path.exists(), "no asmlens program: run `cargo build`, or `cargo test` at the top");
    path
}

/// A command that runs `asmlens`.
pub fn asmlens() -> Command {
    with_own_cache(Command::new(asmlens_path()))
}

/// Keeps the tests out of the user's cache folder.
fn with_own_cache(mut command: Command) -> Command {
    command.env("XDG_CACHE_HOME", repository("target/tmp/cache"));
    command
}

/// A path relative to the top of the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("the workspace").join(path)
}

/// Whether all these programs are on `PATH`. If not, says so aloud; under `CI=true`, fails.
pub fn have_tools(names: &[&str]) -> bool {
    let folders: Vec<_> =
        std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
    let installed = |name: &&str| folders.iter().any(|folder| folder.join(name).is_file());
    let Some(missing) = names.iter().find(|name| !installed(name)) else { return true };
    assert!(std::env::var("CI").as_deref() != Ok("true"), "`{missing}` is not installed");
    let thread = std::thread::current();
    // `eprintln!` would be swallowed by the test harness.
    let test = thread.name().unwrap_or("a test");
    let _ = writeln!(std::io::stderr(), "SKIPPED {test}: `{missing}` is not installed");
    false
}

/// Ends the test early unless all these programs are installed. See [`have_tools`].
#[macro_export]
macro_rules! require {
    ($($tool:expr),+ $(,)?) => {
        if !$crate::have_tools(&[$($tool),+]) {
            return;
        }
    };
}

/// What a finished command printed, and its exit status.
#[derive(Debug)]
pub struct Outcome {
    /// The exit status, or -1 after a signal.
    pub status: i32,
    /// Standard output.
    pub stdout: String,
    /// Standard error.
    pub stderr: String,
}

impl Outcome {
    /// Runs `command` to its end.
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        Self {
            status: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    /// Standard output, after checking that the command succeeded.
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.status, 0, "{}{}", self.stdout, self.stderr);
        self.stdout
    }
}

/// A temporary folder in which to write files and run commands.
#[derive(Debug)]
pub struct Scratch(tempfile::TempDir);

impl Default for Scratch {
    fn default() -> Self {
        Self(tempfile::tempdir().expect("a temporary folder"))
    }
}

impl Scratch {
    /// The path of `name` in the folder.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    /// Writes a file, and the folders above it.
    pub fn write(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().expect("a folder")).expect("a writable folder");
        std::fs::write(&path, contents).expect("a writable file");
        path
    }

    /// Reads a file.
    pub fn read(&self, name: impl AsRef<Path>) -> Vec<u8> {
        let path = self.path(name);
        std::fs::read(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
    }

    /// Runs `asmlens` in the folder.
    pub fn asmlens(&self, arguments: &[&str]) -> Outcome {
        Outcome::of(asmlens().args(arguments).current_dir(self.0.path()))
    }

    /// Runs a shell command in the folder, with `$ASMLENS` set.
    pub fn shell(&self, line: &str) -> Outcome {
        let mut shell = with_own_cache(Command::new("sh"));
        Outcome::of(
            shell.args(["-c", line]).env("ASMLENS", asmlens_path()).current_dir(self.0.path()),
        )
    }
}
