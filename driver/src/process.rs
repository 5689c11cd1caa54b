//! The child processes and temporary folders that a signal must not leave behind.
//!
//! Signals belong to the whole process, so the list of these does too. This module installs no
//! handler: a program that has one calls [`shut_down`] from it.

use std::hash::{Hash, Hasher};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{fs, thread};

/// The most that a supervised child may print on either stream. A file that includes itself twice
/// would never stop.
const MAX_SUPERVISED_OUTPUT: usize = 64 << 20;

struct Live {
    /// Each leads a process group, which its own children are in.
    children: Vec<(u32, Option<Supervisor>)>,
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

/// Lets a long-lived program end some of its children early, and limits what those may print.
/// Clones share their state.
#[derive(Clone, Debug, Default)]
pub struct Supervisor(Arc<AtomicBool>);

impl Supervisor {
    /// Kills the children that run under it, and lets no more start.
    pub fn cancel(&self) {
        let live = live();
        self.0.store(true, Ordering::Relaxed);
        for (id, supervisor) in &live.children {
            if supervisor.as_ref().is_some_and(|it| Arc::ptr_eq(&it.0, &self.0)) {
                kill_group(*id);
            }
        }
    }

    /// Whether [`cancel`](Self::cancel) has been called.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// It has no bearing on what a command gives.
impl Hash for Supervisor {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

/// Runs `command` to its end with `input` as its standard input, and collects what it prints.
/// [`shut_down`] ends it, and the processes that it has started.
pub fn output(command: &mut Command, input: &[u8]) -> io::Result<Output> {
    output_under(None, command, input)
}

pub(crate) fn output_under(
    supervisor: Option<&Supervisor>,
    command: &mut Command,
    input: &[u8],
) -> io::Result<Output> {
    let stdin = if input.is_empty() { Stdio::null() } else { Stdio::piped() };
    command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = spawn(command, supervisor)?;
    let (id, stdin) = (child.id(), child.stdin.take());
    let output = thread::scope(|scope| {
        if let Some(mut stdin) = stdin {
            // A program that stops reading has failed, and its status will say so.
            scope.spawn(move || stdin.write_all(input));
        }
        if supervisor.is_none() {
            return child.wait_with_output();
        }
        let stderr = child.stderr.take();
        let stderr = scope.spawn(move || read_within_limit(stderr, id));
        let stdout = read_within_limit(child.stdout.take(), id);
        let stderr = stderr.join().unwrap_or_else(|payload| std::panic::resume_unwind(payload));
        Ok(Output { status: child.wait()?, stdout: stdout?, stderr: stderr? })
    });
    live().children.retain(|(child, _)| *child != id);
    output
}

fn read_within_limit(pipe: Option<impl Read>, child: u32) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe
        && pipe.take(MAX_SUPERVISED_OUTPUT as u64).read_to_end(&mut bytes)? == MAX_SUPERVISED_OUTPUT
    {
        kill_group(child);
        let limit = MAX_SUPERVISED_OUTPUT >> 20;
        return Err(io::Error::other(format!("it prints more than the limit of {limit} MiB")));
    }
    Ok(bytes)
}

fn spawn(command: &mut Command, supervisor: Option<&Supervisor>) -> io::Result<Child> {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    let mut live = live();
    if supervisor.is_some_and(Supervisor::is_cancelled) {
        return Err(io::Error::other("the run was cancelled"));
    }
    command.spawn().inspect(|child| live.children.push((child.id(), supervisor.cloned())))
}

#[cfg_attr(not(unix), allow(unused_variables))]
fn kill_group(leader: u32) {
    #[cfg(unix)]
    if let Some(pid) = rustix::process::Pid::from_raw(leader.cast_signed()) {
        // It fails only if the group has just ended.
        let _ = rustix::process::kill_process_group(pid, rustix::process::Signal::KILL);
    }
}

/// Kills every child of [`output`], removes every [`Scratch`], and calls `exit`. Until that
/// returns, no thread can start another child or see that its own has ended.
pub fn shut_down<T>(exit: impl FnOnce() -> T) -> T {
    let live = live();
    live.children.iter().for_each(|(id, _)| kill_group(*id));
    for folder in &live.folders {
        // A dying child or another thread may add a file during the first try.
        let _ = fs::remove_dir_all(folder).or_else(|_| fs::remove_dir_all(folder));
    }
    exit()
}
