//! Finding the work: which files to check, and how each is compiled.

mod crates;
mod database;
mod port;
mod walk;

use std::collections::{HashMap, HashSet, hash_map};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use self::crates::Crates;
use asmlens_driver::flags;

use self::database::{Database, Entry};
use self::port::Port;
use super::results::Outcome;
use super::sources::real_path;
use super::{Config, Options};
use crate::cargo;
use crate::input::{Input, Kind, is_preprocessed};
use crate::preprocess::{self, Language};
use crate::status::{Failure, Result};

/// One input, to be checked for one target.
pub(crate) struct Task {
    pub(crate) path: PathBuf,
    pub(crate) recipe: Recipe,
    /// If `None`: the input's or its compiler's own, else this machine's.
    pub(crate) target: Option<String>,
    /// For the C compiler: the build's, then the configuration's, then the command line's.
    pub(crate) flags: Vec<String>,
    /// If empty, the default one.
    compiler: Vec<String>,
}

/// What is known of how an input is built.
#[derive(Clone)]
pub(crate) enum Recipe {
    /// Nothing.
    File,
    /// Nothing, and its target is a guess. It is left out if it cannot be checked.
    OtherPort,
    /// A header that a walk came across. It is checked by itself only if no file includes it, and
    /// is left out if it cannot be.
    LoneHeader,
    /// Its entry in a compilation database.
    Compile(Arc<Entry>),
    /// It stands for Rust crates.
    Crates(Arc<Crates>),
}

impl Task {
    /// Where its compiler runs.
    pub(crate) fn folder(&self) -> &Path {
        match &self.recipe {
            Recipe::Compile(entry) => &entry.folder,
            _ => Path::new(""),
        }
    }

    /// What the input is, given what it looks like and any `-x`.
    pub(super) fn kind(&self, apparent: Kind) -> Kind {
        let named = flags::language(&self.flags).and_then(kind_of_language);
        named.filter(|_| !matches!(apparent, Kind::Binary | Kind::Rust)).unwrap_or(apparent)
    }

    /// The run of the preprocessor that `input` needs.
    pub(crate) fn preprocessing<'a>(&'a self, input: &'a Input) -> preprocess::Job<'a> {
        let mut job = preprocess::Job::new(input, self.target.as_deref(), &self.flags);
        job.compiler = &self.compiler;
        if let Recipe::Compile(entry) = &self.recipe {
            job.directory = Some((&entry.folder, &entry.file));
        }
        let is_cxx_driver = self.compiler.last().is_some_and(|program| program.contains("++"));
        job.language = match flags::language(&self.flags) {
            Some(name) if name.contains("c++") => Language::Cxx,
            Some(name) if kind_of_language(name) == Some(Kind::C) => Language::C,
            Some("assembler-with-cpp") => Language::Assembly,
            _ if is_cxx_driver && job.language == Language::C => Language::Cxx,
            _ => job.language,
        };
        job
    }
}

/// What the argument of a compiler's `-x` stands for.
pub(super) fn kind_of_language(name: &str) -> Option<Kind> {
    match name {
        "c" | "c-header" | "cpp-output" | "c++" | "c++-header" | "c++-cpp-output" => Some(Kind::C),
        "assembler" => Some(Kind::Assembly),
        "assembler-with-cpp" => Some(Kind::AssemblyWithCpp),
        _ => None,
    }
}

/// The tasks that `options` ask for. What is amiss without stopping the run goes to `outcome`.
pub(super) fn find(options: &Options, config: &Config, outcome: &mut Outcome) -> Result<Vec<Task>> {
    let mut finder = Finder {
        options,
        config,
        outcome,
        tasks: Vec::new(),
        seen: HashSet::new(),
        databases: HashMap::new(),
    };
    let workspace = options.cargo.requested_folder()?;
    let is_whole_project = options.paths.is_empty() && workspace.is_none();
    if let Some(path) = &config.database {
        finder.database(path, Path::new("."))?;
    }
    if is_whole_project {
        finder.folder(Path::new("."), true)?;
    }
    if let Some(folder) = workspace.filter(|_| options.paths.is_empty()) {
        finder.workspace(&folder)?;
    }
    for path in &options.paths {
        if path.is_dir() {
            finder.folder(path, false)?;
        } else if let Some(folder) = cargo::folder_of_manifest(path) {
            finder.workspace(folder)?;
        } else {
            finder.file(path)?;
        }
    }
    finder.gather_rust_files();
    Ok(finder.tasks)
}

fn is_header(path: &Path) -> bool {
    path.extension().is_some_and(|end| end.to_string_lossy().starts_with(['h', 'H']))
}

/// Whether a database, which may be huge, is worth reading for `path`.
fn may_be_compiled(path: &Path) -> bool {
    Kind::from_extension(path).is_some_and(|kind| kind != Kind::Rust && !is_preprocessed(path))
}

struct Finder<'a> {
    options: &'a Options,
    config: &'a Config,
    outcome: &'a mut Outcome,
    tasks: Vec<Task>,
    databases: HashMap<PathBuf, Arc<Database>>,
    seen: HashSet<(PathBuf, Option<String>, Vec<String>)>,
}

impl Finder<'_> {
    /// The database at `path`, which is read once.
    fn database(&mut self, path: &Path, root: &Path) -> Result<Arc<Database>> {
        Ok(match self.databases.entry(real_path(path)) {
            hash_map::Entry::Occupied(known) => known.get().clone(),
            hash_map::Entry::Vacant(new) => {
                new.insert(Arc::new(Database::read(path, root)?)).clone()
            }
        })
    }

    /// The database that was named, else the one here, else the nearest above `path` or above here.
    fn database_for(&mut self, path: &Path) -> Result<Option<Arc<Database>>> {
        let (real, here) = (real_path(path), real_path(Path::new(".")));
        let mut roots = [Path::new("")].into_iter().chain(real.ancestors()).chain(here.ancestors());
        let found = match &self.config.database {
            Some(named) => Some((named.clone(), &*here)),
            None => roots.find_map(|root| Some((Database::place_in(root)?, root))),
        };
        found.map(|(place, root)| self.database(&place, &here.join(root))).transpose()
    }

    /// A whole project takes every entry of its own database, wherever the file is.
    fn folder(&mut self, folder: &Path, is_project: bool) -> Result<()> {
        let (real, is_named) = (real_path(folder), self.config.database.is_some());
        let may_have_own = !is_named && real != real_path(".".as_ref());
        let own = Database::place_in(folder).filter(|_| may_have_own);
        let is_whole =
            own.is_some() || is_project && (is_named || Database::place_in(folder).is_some());
        let database = match own {
            Some(place) => Some(self.database(&place, folder)?),
            None => self.database_for(folder)?,
        };
        let mut is_built = is_whole;
        if let Some(database) = &database {
            for entry in database.entries.iter().filter(|it| is_whole || it.path.starts_with(&real))
            {
                is_built = true;
                if self.config.dependencies || !entry.is_dependency(&real) {
                    self.entry(database, entry);
                }
            }
        }
        if cargo::has_manifest(folder) {
            self.workspace(folder)?;
        } else if !is_built {
            self.walk(folder);
        }
        Ok(())
    }

    fn walk(&mut self, folder: &Path) {
        let (config, flags) = (self.config, walk::guessed_flags(folder));
        for path in walk::files(folder, config, self.outcome) {
            let configured = config.targets(&real_path(&path));
            let recipe = |other| if is_header(&path) { Recipe::LoneHeader } else { other };
            match port::of(folder, &path, configured) {
                _ if Kind::from_extension(&path) == Some(Kind::Rust) => {
                    self.add(&path, Recipe::File)
                }
                Port::AsConfigured(targets) => {
                    self.add_for(&targets, &path, recipe(Recipe::File), &flags)
                }
                Port::Guessed(target) => {
                    self.add_for(&[target], &path, recipe(Recipe::OtherPort), &flags)
                }
                Port::Other(cpu) => {
                    let cause = format!("its path names another CPU, `{cpu}`");
                    self.outcome.left_out.push(Failure::at(&path, cause));
                }
            }
        }
    }

    fn file(&mut self, path: &Path) -> Result<()> {
        let database = if may_be_compiled(path) { self.database_for(path)? } else { None };
        let entries =
            database.map(|database| database.entries_for(&real_path(path))).unwrap_or_default();
        if entries.is_empty() {
            self.add(path, Recipe::File);
        }
        for entry in entries {
            self.add(path, Recipe::Compile(entry));
        }
        Ok(())
    }

    fn entry(&mut self, database: &Database, entry: &Arc<Entry>) {
        if entry.path.exists() {
            self.add(&entry.path, Recipe::Compile(entry.clone()));
        } else if !self.config.excludes(&entry.path) {
            let (database, file) = (database.path.display(), entry.path.display());
            self.outcome
                .warnings
                .push(format!("{database}: has an entry for `{file}`, which is gone"));
        }
    }

    /// Adds a task for each target of `path`.
    fn add(&mut self, path: &Path, recipe: Recipe) {
        let targets = match recipe {
            Recipe::Compile(_) => &self.options.targets,
            _ => self.config.targets(&real_path(path)),
        };
        self.add_for(targets, path, recipe, &[]);
    }

    fn add_for(&mut self, targets: &[String], path: &Path, recipe: Recipe, last_flags: &[String]) {
        let (config, real) = (self.config, real_path(path));
        if config.excludes(&real) {
            return;
        }
        let (compiler, own_flags) = match &recipe {
            Recipe::Compile(entry) => (&*entry.compiler, &*entry.flags),
            _ => (config.compiler(&real), &[][..]),
        };
        let flags: Vec<_> =
            own_flags.iter().chain(config.flags(&real)).chain(last_flags).cloned().collect();
        for target in targets.iter().cloned().map(Some).chain(targets.is_empty().then_some(None)) {
            // A build often compiles a file twice alike, for a static and a shared library.
            let command = [compiler, &flags::without_outputs(&flags)].concat();
            if self.seen.insert((real.clone(), target.clone(), command)) {
                let (recipe, flags, compiler) = (recipe.clone(), flags.clone(), compiler.to_vec());
                self.tasks.push(Task { path: path.into(), recipe, target, flags, compiler });
            }
        }
    }
}
