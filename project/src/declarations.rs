//! The functions that a run's C and Rust files declare, for the asm in its other files.

use std::sync::{Mutex, MutexGuard, PoisonError};

use asmlens_inline::block::{Signature, Signatures};
use asmlens_targets::{Arch, Os, Triple};
use memchr::memmem;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::coverage::is_assembly;
use crate::discovery::{Recipe, Task};
use crate::input::{self, Kind};
use crate::sources::Source;
use crate::{Results, Session};

/// Options that change how every function is called, which no declaration shows.
const CHANGES_CONVENTION: [&str; 4] = ["-mregparm=", "-mrtd", "-mabi=ms", "-msseregparm"];

/// The signatures for each CPU and system.
#[derive(Default)]
pub(crate) struct Declarations(Mutex<State>);

#[derive(Default)]
struct State {
    /// Whether any file of the run may ask.
    are_wanted: bool,
    /// Those of the files of the current stage.
    gathered: FxHashMap<(Arch, Os), Signatures>,
    /// Those of the earlier stages. So no check depends on which thread came first.
    published: FxHashMap<(Arch, Os), Signatures>,
}

/// When a task runs: what may define functions in asm comes after what may declare them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    C,
    Rust,
    CWithFunctionsInAsm,
    Assembly,
}

impl Declarations {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn are_wanted(&self) -> bool {
        self.state().are_wanted
    }

    /// Adds those of a file that is compiled with `flags`.
    pub(crate) fn add(&self, target: &Triple, flags: &[String], signatures: Signatures) {
        if !flags.iter().any(|flag| CHANGES_CONVENTION.iter().any(|it| flag.starts_with(it))) {
            self.state()
                .gathered
                .entry((target.arch(), target.os()))
                .or_default()
                .merge(signatures);
        }
    }

    fn publish(&self) {
        let State { gathered, published, .. } = &mut *self.state();
        gathered.drain().for_each(|(key, new)| published.entry(key).or_default().merge(new));
    }

    pub(crate) fn get(&self, target: &Triple, name: &str) -> Option<Signature> {
        // 32-bit Windows adds the size of the arguments to a `stdcall` function's name.
        let name = name.split('@').next()?;
        self.state().published.get(&(target.arch(), target.os()))?.get(name).cloned()
    }
}

impl Session<'_> {
    /// Calls `run` with the tasks of each stage in turn; with all at once, if no asm needs that.
    pub(crate) fn in_stages(&self, tasks: &[Task], mut run: impl FnMut(&[Task])) {
        let mut staged: Vec<_> =
            tasks.iter().map(|task| (self.stage(task), task.clone())).collect();
        let may_ask = |file: &Source| is_assembly(&file.path) || defines_functions(file);
        let are_wanted = self.declarations.are_wanted()
            || staged.iter().any(|(stage, _)| *stage > Stage::Rust)
            || self.coverage.own_files().iter().any(|file| may_ask(file));
        if !are_wanted || self.observer.is_some() {
            return run(tasks);
        }
        self.declarations.state().are_wanted = true;
        staged.sort_by_key(|(stage, _)| *stage);
        for group in staged.chunk_by(|a, b| a.0 == b.0) {
            let tasks: Vec<_> = group.iter().map(|(_, task)| task.clone()).collect();
            if group[0].0 == Stage::Assembly {
                self.read_unused_headers(&tasks);
            }
            run(&tasks);
            self.declarations.publish();
        }
    }

    fn stage(&self, task: &Task) -> Stage {
        match Kind::from_extension(&task.path).map(|kind| task.kind(kind)) {
            _ if matches!(task.recipe, Recipe::Crates(_)) => Stage::Rust,
            Some(Kind::C) if defines_functions(&self.sources.get(&task.path)) => {
                Stage::CWithFunctionsInAsm
            }
            Some(Kind::C) => Stage::C,
            _ => Stage::Assembly,
        }
    }

    /// A library in assembly has headers that none of its own files includes. Reads those that may
    /// declare a function of `tasks`, each as the assembly file is compiled.
    fn read_unused_headers(&self, tasks: &[Task]) {
        let mut headers = self.coverage.own_files();
        headers.retain(|file| input::is_header(&file.path) && !self.coverage.has_read(file));
        let mut definers = FxHashMap::<Vec<u8>, Vec<&Task>>::default();
        for task in tasks.iter().filter(|task| !headers.is_empty() && is_assembly(&task.path)) {
            let text = self.sources.get(&task.path).peek().unwrap_or_default();
            let lines = text.split(|&byte| byte == b'\n').filter(|line| may_start_function(line));
            for name in lines.flat_map(words).collect::<FxHashSet<_>>() {
                definers.entry(name.into()).or_default().push(task);
            }
        }
        let mut readings = Vec::new();
        for header in headers.iter().filter(|_| !definers.is_empty()) {
            let (text, mut targets) = (header.peek().unwrap_or_default(), FxHashSet::default());
            let called = text.split(|&byte| byte == b'(').filter_map(|it| words(it).next_back());
            let users = called.filter_map(|name| definers.get(name)).flatten();
            for &task in users.filter(|task| targets.insert(&task.target)) {
                readings.push(task.for_file(&header.path));
            }
        }
        // Their faults are reported when their own turn comes.
        self.workers.run("reading", &readings, |task| {
            _ = self.read(task).and_then(|(_, it)| self.analyse(task, it, &mut Results::default()));
        });
        self.declarations.publish();
    }
}

/// Whether the asm in a C or Rust file exports a symbol.
fn defines_functions(file: &Source) -> bool {
    !input::is_preprocessed(&file.path)
        && !file.survey().occurrences.is_empty()
        && file.peek().is_ok_and(|text| memmem::find(&text, b".glob").is_some())
}

/// Whether it has `.globl`, or a macro such as `ENTRY` or `SYM_FUNC_START`.
fn may_start_function(line: &[u8]) -> bool {
    let line = line.trim_ascii_start().to_ascii_lowercase();
    let first = words(&line).next().unwrap_or_default();
    [&b"glob"[..], b"func", b"entry"].iter().any(|word| memmem::find(first, word).is_some())
}

fn words(text: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    text.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_')
        .filter(|word| !word.is_empty())
}
