//! One input, and how it is to be checked.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use asmlens_driver::flags;
use asmlens_inline::block::Settings;
use asmlens_inline::c;
use asmlens_targets::Triple;
use asmlens_targets::mc::Flavor;

use super::Crates;
use super::database::Entry;
use crate::Session;
use crate::input::{Input, Kind};
use crate::preprocess::{self, Language};

/// One input, to be checked for one target.
#[derive(Clone)]
pub(crate) struct Task {
    pub(crate) path: PathBuf,
    pub(crate) recipe: Recipe,
    pub(crate) standing: Standing,
    /// Whether it may be meant for another CPU, or another context, than it is checked in. If it
    /// does not assemble, that is then no fault of its own.
    pub(crate) may_not_fit: bool,
    /// If `None`: the input's or its compiler's own, else this machine's.
    pub(crate) target: Option<String>,
    /// How many targets the input is checked for, if any are named.
    pub(crate) target_count: usize,
    /// For the C compiler: the build's, then the configuration's, then the command line's.
    pub(crate) flags: Vec<String>,
    /// The options that set it apart, if a search for a configuration has made it.
    pub(crate) configuration: Option<String>,
    /// If empty, the default one.
    pub(crate) compiler: Vec<String>,
}

/// What is known of how an input is built.
#[derive(Clone)]
pub(crate) enum Recipe {
    /// Nothing.
    File,
    /// Its entry in a compilation database, or one that it borrows.
    Compile(Arc<Entry>),
    /// It stands for Rust crates.
    Crates(Arc<Crates>),
}

/// How an input relates to the build that was asked for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standing {
    /// It is a part of it. If it cannot be read, the run fails.
    Built,
    /// It is presumably a part of it, with flags that we do not know, as a Cargo package's C is.
    Presumed,
    /// It is for the same target, but nothing includes it, and it may not compile alone.
    Fragment,
    /// It belongs to another port or configuration.
    Outside,
}

impl Task {
    pub(crate) fn new(path: &Path, recipe: Recipe, standing: Standing) -> Self {
        let (may_not_fit, target, flags, configuration, compiler) = Default::default();
        Self {
            path: path.into(),
            recipe,
            standing,
            may_not_fit,
            target,
            target_count: 0,
            flags,
            configuration,
            compiler,
        }
    }

    /// The same command, for another file.
    pub(crate) fn for_file(&self, path: &Path) -> Self {
        let recipe = match &self.recipe {
            Recipe::Compile(entry) => {
                let (path, file) = (path.into(), path.into());
                Recipe::Compile(Arc::new(Entry { path, file, ..Entry::clone(entry) }))
            }
            _ => Recipe::File,
        };
        Self { path: path.into(), recipe, ..self.clone() }
    }

    /// If the input is the object of a NASM or MASM file, that file.
    pub(crate) fn source_of_object(&self) -> Option<&Path> {
        match &self.recipe {
            Recipe::Compile(entry) if entry.object.is_some() => Some(&entry.path),
            _ => None,
        }
    }

    /// Where its compiler runs.
    pub(crate) fn folder(&self) -> &Path {
        match &self.recipe {
            Recipe::Compile(entry) => &entry.folder,
            _ => Path::new(""),
        }
    }

    /// What the input is, given what it looks like and any `-x`.
    pub(crate) fn kind(&self, apparent: Kind) -> Kind {
        let named = flags::language(&self.flags).and_then(kind_of_language);
        named.filter(|_| !matches!(apparent, Kind::Binary | Kind::Rust)).unwrap_or(apparent)
    }

    /// What its compiler, its flags and the configuration make of `target`.
    pub(crate) fn settings(&self, session: &Session<'_>, target: Triple) -> Settings {
        let option = |assembler| match assembler {
            Flavor::Gnu => "-fno-integrated-as".to_owned(),
            _ => "-fintegrated-as".to_owned(),
        };
        let own = session.preprocessor.assembler_of(&self.compiler, self.folder(), &self.path);
        let flags = own.map(option).into_iter().chain(self.flags.iter().cloned());
        let flags: Vec<_> = flags.chain(session.options.assembler.map(option)).collect();
        let mut settings = c::settings(target, &flags, self.folder());
        session.config.state_conventions(&session.sources.get(&self.path).path, &mut settings);
        settings
    }

    /// The run of the preprocessor that `input` needs.
    pub(crate) fn preprocessing<'a>(
        &'a self,
        session: &'a Session<'_>,
        input: &'a Input,
    ) -> preprocess::Job<'a> {
        let mut job = preprocess::Job::new(input, self.target.as_deref(), &self.flags);
        (job.compiler, job.overlaid) = (&self.compiler, &session.sources.overlaid);
        job.cache = session.cache.as_ref();
        job.monitor = session.options.monitor.as_ref();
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
pub(crate) fn kind_of_language(name: &str) -> Option<Kind> {
    match name {
        "c" | "c-header" | "cpp-output" | "c++" | "c++-header" | "c++-cpp-output" => Some(Kind::C),
        "assembler" => Some(Kind::Assembly),
        "assembler-with-cpp" => Some(Kind::AssemblyWithCpp),
        _ => None,
    }
}
