//! Finding the work: which files to check, and how each is compiled.

mod crates;
mod database;
mod foreign;
mod includes;
mod port;
mod stale;
mod task;
mod tree;
mod walk;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use asmlens_driver::flags;
use asmlens_lint::Severity;

pub(crate) use self::crates::Crates;
pub(crate) use self::database::Databases;
use self::database::{Database, Entry};
pub(crate) use self::port::cpus_in_name;
pub(crate) use self::task::kind_of_language;
pub(crate) use self::task::{Recipe, Standing, Task};
use self::tree::{BuildSystem, Tree};
pub(crate) use self::walk::is_dependency;
use crate::coverage::is_assembly;
use crate::input::{Kind, is_preprocessed, real_path};
use crate::results::Results;
use crate::{Failure, Result, Session, cargo, trust};

/// Whether the extension of `path` promises the syntax of NASM or MASM.
pub(crate) fn is_foreign_assembly(path: &Path) -> bool {
    let is_any = |end: &std::ffi::OsStr| {
        ["asm", "nasm", "masm"].iter().any(|it| end.eq_ignore_ascii_case(it))
    };
    path.extension().is_some_and(is_any)
}

/// Whether a database, which may be huge, is worth reading for `path`.
fn may_be_compiled(path: &Path) -> bool {
    is_foreign_assembly(path)
        || Kind::from_extension(path)
            .is_some_and(|kind| kind != Kind::Rust && !is_preprocessed(path))
}

/// A target and a command.
type Invocation = (Option<String>, Vec<String>);

/// Finds the tasks of a run in rounds, since what is left to check depends on what the earlier
/// rounds have included.
pub(crate) struct Planner<'a> {
    session: &'a Session<'a>,
    /// What is amiss without stopping the run.
    pub(crate) results: Results,
    /// Those of the current round.
    tasks: Vec<Task>,
    trees: Vec<Tree>,
    databases: HashMap<PathBuf, Arc<Database>>,
    /// The files that have a task, each with the targets and commands of its tasks.
    planned: HashMap<PathBuf, HashSet<Invocation>>,
}

impl<'a> Planner<'a> {
    pub(crate) fn new(session: &'a Session<'a>) -> Self {
        let (results, tasks, trees, databases, planned) = Default::default();
        Self { session, results, tasks, trees, databases, planned }
    }

    /// The first round: what is named, what a build lists, and the files of folders without one.
    pub(crate) fn built(&mut self) -> Result<Vec<Task>> {
        let options = self.session.options;
        let workspace = options.cargo.requested_folder()?;
        if self.session.config.database.is_some() {
            self.database_for(options.paths.first().map_or(Path::new("."), PathBuf::as_path))?;
        }
        match workspace {
            Some(folder) if options.paths.is_empty() => {
                self.workspace(&folder, BuildSystem::Cargo)?
            }
            None if options.paths.is_empty() => self.folder(Path::new("."), true)?,
            _ => {}
        }
        for path in &options.paths {
            if path.is_dir() {
                self.folder(path, false)?;
            } else if let Some(folder) = cargo::folder_of_manifest(path) {
                self.workspace(folder, BuildSystem::Cargo)?;
            } else {
                self.file(path)?;
            }
        }
        Ok(self.end_round())
    }

    fn end_round(&mut self) -> Vec<Task> {
        self.gather_rust_files();
        std::mem::take(&mut self.tasks)
    }

    /// The database at `path`, which is read once. `root` is the folder that it should describe.
    fn database(&mut self, path: &Path, root: &Path) -> Result<Arc<Database>> {
        let key = real_path(path);
        if !self.databases.contains_key(&key) {
            self.databases.insert(key.clone(), self.session.databases.get(path, root)?);
        }
        Ok(self.databases[&key].clone())
    }

    /// The database in `folder` or in its `build`, unless it is a stranger's.
    fn database_in(&mut self, folder: &Path, checked: &Path) -> Option<PathBuf> {
        let mut names = Database::usual_names().filter(|name| folder.join(name).is_file());
        let is_trusted = |name: &PathBuf| {
            let verdict = trust::check(folder, name, &[checked.into()]);
            verdict.map_err(|warning| self.results.warnings.push(warning)).is_ok()
        };
        names.find(is_trusted).map(|name| folder.join(name))
    }

    /// The database that was named, else the one here, else the nearest above `path` or above here.
    fn database_for(&mut self, path: &Path) -> Result<Option<Arc<Database>>> {
        let (real, here) = (real_path(path), real_path(Path::new(".")));
        let mut roots = [Path::new("")].into_iter().chain(real.ancestors()).chain(here.ancestors());
        let found = match &self.session.config.database {
            Some(named) if real.starts_with(&here) => Some((named.clone(), &*here)),
            Some(named) => real.ancestors().find(|it| it.is_dir()).map(|it| (named.clone(), it)),
            None => roots.find_map(|root| Some((self.database_in(root, path)?, root))),
        };
        found.map(|(place, root)| self.database(&place, &here.join(root))).transpose()
    }

    /// A whole project takes every entry of its own database, wherever the file is.
    fn folder(&mut self, folder: &Path, is_project: bool) -> Result<()> {
        let config = self.session.config;
        let (real, is_named) = (real_path(folder), config.database.is_some());
        let may_have_own = !is_named && (is_project || real != real_path(".".as_ref()));
        let own = may_have_own.then(|| self.database_in(folder, folder)).flatten();
        let is_whole = own.is_some() || is_project && is_named;
        let database = match own {
            Some(place) => Some(self.database(place.strip_prefix(".").unwrap_or(&place), folder)?),
            None => self.database_for(folder)?,
        };
        let is_taken = |entry: &&Arc<Entry>| is_whole || entry.path.starts_with(&real);
        let database = database.filter(|it| is_whole || it.entries.iter().any(|it| is_taken(&it)));
        if let Some(database) = &database {
            for entry in database.entries.iter().filter(is_taken) {
                if config.dependencies || !entry.is_dependency(&real) {
                    self.entry(database, entry);
                }
            }
        }
        match database {
            _ if cargo::has_manifest(folder) => {
                self.workspace(folder, database.map_or(BuildSystem::Cargo, BuildSystem::Database))?;
            }
            Some(database) if !database.entries.iter().any(|entry| entry.path.exists()) => {
                let cause =
                    "nothing to check: it has no entry for a C, C++ or assembly file that exists";
                return Err(Failure::at(&database.path, cause));
            }
            // `-p` may be given from anywhere, even from `/`.
            Some(database) if is_project && is_named => match database.common_folder() {
                top if real.starts_with(&top) => self.tree(folder, BuildSystem::Database(database)),
                top if top.starts_with(&real) => self.tree(&top, BuildSystem::Database(database)),
                _ => {}
            },
            Some(database) => self.tree(folder, BuildSystem::Database(database)),
            None => self.tree(folder, BuildSystem::None),
        }
        Ok(())
    }

    fn file(&mut self, path: &Path) -> Result<()> {
        let database = if may_be_compiled(path) { self.database_for(path)? } else { None };
        let entries = database.map(|it| it.entries_for(&real_path(path))).unwrap_or_default();
        if entries.is_empty() {
            self.add(Task::new(path, Recipe::File, Standing::Built));
        }
        for entry in entries {
            match &entry.object {
                Some(object) => self.foreign_entry(&entry, object),
                None => self.add(Task::new(path, Recipe::Compile(entry), Standing::Built)),
            }
        }
        let file = self.session.sources.get(path);
        if !is_preprocessed(path) && !file.survey().occurrences.is_empty() {
            self.session.coverage.account_for([file]);
        }
        Ok(())
    }

    fn entry(&mut self, database: &Database, entry: &Arc<Entry>) {
        let path = &entry.path;
        if self.session.config.excludes(path) {
            return;
        }
        if let Some(object) = &entry.object {
            self.foreign_entry(entry, object);
        } else if path.exists() {
            self.add(Task::new(path, Recipe::Compile(entry.clone()), Standing::Built));
        } else if is_assembly(path) {
            self.omit(path, "it is gone, or the build has yet to generate it", Severity::Warning);
        } else {
            let (database, file) = (database.path.display(), path.display());
            let warning = format!("{database}: has an entry for `{file}`, which is gone");
            self.results.warnings.push(warning);
        }
    }

    fn omit(&mut self, path: &Path, cause: &str, severity: Severity) {
        let file = self.session.sources.get(path);
        self.planned.entry(file.path.clone()).or_default();
        self.results.leave_out(&file, Failure::at(&file.name, cause), severity);
    }

    /// Adds `task` once for each target of its file.
    fn add(&mut self, task: Task) {
        let targets = match task.recipe {
            Recipe::Compile(_) => &self.session.options.targets,
            _ => self.session.config.targets(&real_path(&task.path)),
        };
        self.add_for(targets, task);
    }

    /// The flags that `task` has so far come last.
    fn add_for(&mut self, targets: &[String], task: Task) {
        let (config, real) = (self.session.config, real_path(&task.path));
        if config.excludes(&real) {
            return;
        }
        let (compiler, own_flags) = match &task.recipe {
            Recipe::Compile(entry) => (&*entry.compiler, &*entry.flags),
            _ => (config.compiler(&real), &[][..]),
        };
        let flags: Vec<_> =
            own_flags.iter().chain(config.flags(&real)).chain(&task.flags).cloned().collect();
        // A build often compiles a file twice alike, for a static and a shared library.
        let command = [compiler, &flags::without_outputs(&flags)].concat();
        let planned = self.planned.entry(real).or_default();
        for target in targets.iter().cloned().map(Some).chain(targets.is_empty().then_some(None)) {
            if planned.insert((target.clone(), command.clone())) {
                let (flags, compiler) = (flags.clone(), compiler.to_vec());
                let target_count = targets.len();
                self.tasks.push(Task { target, target_count, flags, compiler, ..task.clone() });
            }
        }
    }
}
