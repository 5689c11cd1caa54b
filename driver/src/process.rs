//! The child processes and temporary folders that a signal must not leave behind.
//!
//! Signals belong to the whole process, so the list of these does too. This module installs no
//! handler: a program that has one calls [`shut_down`] from it.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fs, thread};

struct Live {
    /// Each leads a process group, which its own children are in.
    children: Vec<u32>,
    folders: Vec<PathBuf>,
}

static LIVE: Mutex<Live> = Mutex::new(Live { children: Vec::new(), folders: Vec::new() });

fn live() -> MutexGuard<'static, Live> {
    LIVE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A temporary folder, which is removed when it is dropped and by [`shut_down`].
#[derive(Debug)]
pub struct Scratch(PathBuf);

impl Scratch {
    /// Makes one in `$TMPDIR`.
    pub fn new() -> io::Result<Self> {
        let (mut live, parent) = (live(), std::path::absolute(std::env::temp_dir())?);
        let folder = tempfile::Builder::new().prefix("asmlens-").tempdir_in(&parent);
        let path = folder.map(tempfile::TempDir::keep).map_err(|error| {
            let (parent, cause) = (parent.display(), error.kind());
            io::Error::other(format!("cannot make a temporary folder in {parent}: {cause}"))
        })?;
        live.folders.push(path.clone());
        Ok(Self(path))
    }

    /// Its absolute path.
    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
        live().folders.retain(|folder| *folder != self.0);
    }
}

/// Runs `command` to its end with `input` as its standard input, and collects what it prints.
/// [`shut_down`] ends it, and the processes that it has started.
pub fn output(command: &mut Command, input: &[u8]) -> io::Result<Output> {
    let stdin = if input.is_empty() { Stdio::null() } else { Stdio::piped() };
    command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = spawn(command)?;
    let (id, stdin) = (child.id(), child.stdin.take());
    let output = thread::scope(|scope| {
        if let Some(mut stdin) = stdin {
            // A program that stops reading has failed, and its status will say so.
            scope.spawn(move || stdin.write_all(input));
        }
        child.wait_with_output()
    });
    live().children.retain(|child| *child != id);
    output
}

fn spawn(command: &mut Command) -> io::Result<Child> {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    let mut live = live();
    command.spawn().inspect(|child| live.children.push(child.id()))
}

/// Kills every child of [`output`], removes every [`Scratch`], and calls `exit`. Until that
/// returns, no thread can start another child or see that its own has ended.
pub fn shut_down<T>(exit: impl FnOnce() -> T) -> T {
    let live = live();
    #[cfg(unix)]
    for pid in live.children.iter().filter_map(|id| rustix::process::Pid::from_raw(*id as i32)) {
        // It fails only if the group has just ended.
        let _ = rustix::process::kill_process_group(pid, rustix::process::Signal::KILL);
    }
    for folder in &live.folders {
        // A dying child or another thread may add a file during the first try.
        let _ = fs::remove_dir_all(folder).or_else(|_| fs::remove_dir_all(folder));
    }
    exit()
}
