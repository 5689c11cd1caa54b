//! Running the user's own C preprocessor.
//!
//! [`compiler`] picks a compiler for the target, and [`headers`] stands in for a C library that the
//! target lacks. `asmlens_driver` runs the compiler, and keeps it from writing anything.

mod compiler;
mod headers;

use std::io;
use std::path::Path;
use std::process::Output;
use std::sync::Arc;

use asmlens_driver::{Compilation, flags};

pub use self::compiler::Preprocessor;
use self::compiler::{Choice, Compiler};
use crate::cache::{Cache, Provenance};
use crate::input::{Input, Kind, real_path};
use crate::{At, Failure, Monitor, Result, Source};

/// How much of a failed compiler's message is shown.
const MAX_MESSAGE_LINES: usize = 30;
const MAX_MESSAGE_COLUMNS: usize = 500;

/// What the preprocessor is to read its input as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Language {
    C,
    Cxx,
    Assembly,
}

impl Language {
    /// The language that a compiler would take `input` for. A `.h` file is told by its contents.
    pub(crate) fn of(input: &Input) -> Self {
        let is_either = input.path.extension().is_some_and(|end| end == "h" || end == "inl");
        if is_either && looks_like_cxx(&input.bytes) {
            Self::Cxx
        } else {
            Self::of_path(&input.path)
        }
    }

    fn of_path(path: &Path) -> Self {
        match (path.extension().and_then(|end| end.to_str()), Kind::from_extension(path)) {
            (Some("c" | "h" | "i" | "inl" | "m"), _) => Self::C,
            (_, Some(Kind::C)) => Self::Cxx,
            _ => Self::Assembly,
        }
    }

    /// The argument of `-x`.
    fn name(self) -> &'static str {
        match self {
            Self::C => "c",
            Self::Cxx => "c++",
            Self::Assembly => "assembler-with-cpp",
        }
    }
}

fn looks_like_cxx(header: &[u8]) -> bool {
    let text = String::from_utf8_lossy(header);
    let starts = ["template <", "template<", "namespace ", "class ", "using namespace "];
    let is_cxx = |line: &str| {
        let standard_header = line.strip_prefix("#include <").and_then(|rest| rest.split_once('>'));
        starts.iter().any(|start| line.starts_with(start))
            || standard_header.is_some_and(|(name, _)| !name.contains('.'))
    };
    !text.contains("#ifdef __cplusplus") && text.lines().any(is_cxx)
}

/// One run of the preprocessor.
pub(crate) struct Job<'a> {
    pub(crate) input: &'a Input,
    pub(crate) language: Language,
    /// The program and its leading arguments. If empty: `$CC` or `$CXX`, else one on `PATH`.
    pub(crate) compiler: &'a [String],
    /// Compiler flags. Those that would write a file are left out.
    pub(crate) flags: &'a [String],
    /// A triple in any spelling; without one, the compiler's own target.
    pub(crate) target: Option<&'a str>,
    /// Where to run, and how to name the input there.
    pub(crate) directory: Option<(&'a Path, &'a Path)>,
    /// Whether to keep `#define` lines, so that expansions can be traced back.
    pub(crate) keep_definitions: bool,
    /// The files whose text is not that on the disk.
    pub(crate) overlaid: &'a [Arc<Source>],
    pub(crate) cache: Option<&'a Cache>,
    pub(crate) monitor: Option<&'a Monitor>,
}

/// A preprocessor's output.
pub struct Preprocessed {
    /// With line markers.
    pub text: Vec<u8>,
    /// The triple that was asked for, else the compiler's own. `-m32` and its like are not in it.
    pub target: String,
    /// The fall-backs that were needed, for the user to know of.
    pub notes: Vec<String>,
    /// The command that worked, with any stand-ins.
    pub(crate) compilation: Compilation,
    pub(crate) is_by_clang: bool,
    /// Whether the compiler is another than the build's.
    pub(crate) is_by_stand_in: bool,
    /// What `compilation` needs on disk.
    headers: Option<headers::Headers>,
    /// What determined the text, if that is known.
    pub(crate) provenance: Option<Provenance>,
}

impl Preprocessed {
    /// Whether other headers stand in for the target's C library.
    pub(crate) fn lacks_library(&self) -> bool {
        self.headers.is_some()
    }
}

impl Preprocessor {
    /// Preprocesses `input` with the default compiler. `target` is a triple in any spelling.
    pub fn run(
        &self,
        input: &Input,
        target: Option<&str>,
        flags: &[String],
    ) -> Result<Preprocessed> {
        Job::new(input, target, flags).run(self)
    }
}

impl<'a> Job<'a> {
    /// A job with the default compiler, in the current folder.
    pub(crate) fn new(input: &'a Input, target: Option<&'a str>, flags: &'a [String]) -> Self {
        Self {
            input,
            language: Language::of(input),
            compiler: &[],
            flags,
            target,
            directory: None,
            keep_definitions: false,
            overlaid: &[],
            cache: None,
            monitor: None,
        }
    }

    /// The first command that [`run`](Self::run) tries, and the target that it gives.
    pub(crate) fn command(&self, preprocessor: &Preprocessor) -> Result<(Compilation, String)> {
        self.choose(preprocessor).map(|(choice, compilation)| (compilation, choice.target))
    }

    fn choose(&self, preprocessor: &Preprocessor) -> Result<(Choice, Compilation)> {
        if flags::is_cl_style(self.compiler, self.flags) {
            let cause = "its command has the options of Microsoft's `cl`, which are not read";
            return Err(Failure::at(&self.input.name, cause)
                .with_help("describe the build with gcc or clang, or give the flags after `--`"));
        }
        let mut flags = self.flags.to_vec();
        let own_target = flags::target(&flags);
        let wanted = self.target.or(own_target.as_deref());
        let choice = preprocessor
            .choose(self.compiler, self.folder(), self.language, wanted)
            .map_err(|cause| {
                Failure::at(&self.input.name, cause)
                    .with_help("install gcc or clang, or name a compiler in $CC")
            })?;
        if choice.is_stand_in {
            flags = flags::portable(&flags);
        }
        flags.extend_from_slice(&choice.flags);
        let (folder, source) = self.directory.unwrap_or((Path::new(""), &self.input.path));
        let compilation = Compilation {
            flags,
            folder: folder.into(),
            source: source.into(),
            supervisor: self.monitor.map(Monitor::supervisor),
            ..choice.compiler.compilation(self.language)
        };
        Ok((choice, compilation))
    }

    /// Preprocesses the input. A failure carries the compiler's message.
    pub(crate) fn run(&self, preprocessor: &Preprocessor) -> Result<Preprocessed> {
        let (choice, mut compilation) = self.choose(preprocessor)?;
        let (flags, mut notes) = (compilation.flags.clone(), Vec::from_iter(choice.note));
        let (mut output, mut provenance) = self.attempt(&choice.compiler, &compilation)?;
        let mut headers = None;
        let changes_word_size = |flag| flags::listed("-m16 -m32 -mx32 -m64", flag);
        let is_cross = choice.is_cross || flags.iter().any(changes_word_size);
        if is_cross && !flags.iter().any(|flag| flag == "-nostdinc") {
            for stand_in in headers::StandIn::IN_ORDER {
                if !lacks_header(&output) {
                    break;
                }
                let made = stand_in
                    .prepare(preprocessor, self.language)
                    .at("cannot make temporary headers")?;
                compilation.flags = [&flags[..], &headers.insert(made).flags].concat();
                // No later run will have the same temporary folder in its command.
                let cache =
                    self.cache.filter(|_| headers.as_ref().is_some_and(|it| it.shims.is_none()));
                (output, provenance) =
                    Job { cache, ..*self }.attempt(&choice.compiler, &compilation)?;
                if !lacks_header(&output) {
                    notes.push(format!("the target's C library was not found; using {stand_in}"));
                }
            }
        }
        if !output.status.success() {
            return Err(self.failure(&choice.compiler, &output));
        }
        let (text, target) = (output.stdout, choice.target);
        let (is_by_clang, is_by_stand_in) = (choice.compiler.is_clang, choice.is_stand_in);
        Ok(Preprocessed {
            text,
            target,
            notes,
            compilation,
            is_by_clang,
            is_by_stand_in,
            headers,
            provenance,
        })
    }

    /// The target that [`run`](Self::run) would give, if there is a compiler.
    pub(crate) fn target(&self, preprocessor: &Preprocessor) -> Option<String> {
        let own = flags::target(self.flags);
        let wanted = self.target.or(own.as_deref());
        Some(preprocessor.choose(self.compiler, self.folder(), self.language, wanted).ok()?.target)
    }

    fn folder(&self) -> Option<&Path> {
        self.directory.map(|(folder, _)| folder)
    }

    fn attempt(
        &self,
        compiler: &Compiler,
        compilation: &Compilation,
    ) -> Result<(Output, Option<Provenance>)> {
        let extra: &[_] = match (self.keep_definitions, compiler.is_clang) {
            (false, _) => &[],
            (true, true) => &["-dD"],
            // Faster, and keeps each expansion on one line.
            (true, false) => &["-dD", "-ftrack-macro-expansion=0"],
        };
        // A pipe has been drained by now.
        let texts = self.overlaid.iter().filter_map(|file| Some((&*file.path, file.bytes()?)));
        let texts: Vec<_> = texts.collect();
        let is_overlaid = || texts.iter().any(|(path, _)| *path == real_path(&self.input.path));
        let is_file = (self.input.path.is_file() || is_overlaid())
            && ![&self.input.path, &compilation.source].iter().any(|path| *path == "-");
        let uncached = |output: io::Result<Output>| output.map(|it| (it, None));
        let output = match self.cache {
            _ if !is_file => uncached(compilation.preprocess(extra, Some(&self.input.bytes))),
            _ if !texts.is_empty() => uncached(compilation.preprocess_with(&texts, extra)),
            Some(cache) => cache.preprocess(compilation, extra),
            None => uncached(compilation.preprocess(extra, None)),
        };
        if let (Some(monitor), Ok((output, _))) = (self.monitor, &output) {
            monitor.depend_on_included(compilation, &output.stdout);
        }
        output.at(format!("cannot run `{}`", compiler.name()))
    }

    fn failure(&self, compiler: &Compiler, output: &Output) -> Failure {
        let message = abridged(&String::from_utf8_lossy(&output.stderr));
        let (name, status) = (compiler.name(), output.status);
        let cause = format!("`{name} -E` failed ({status})\n{message}");
        let failure = Failure::at(&self.input.name, cause);
        if lacks_header(output) && self.directory.is_none() {
            return failure.with_help("name the folder of a missing header with `-I`");
        }
        failure
    }
}

/// A compiler's message, without the middle of a long chain of `#include`s, and not endless.
fn abridged(message: &str) -> String {
    let is_link =
        |line: &str| line.starts_with("In file included") || line.trim_start().starts_with("from ");
    let all: Vec<_> = message.lines().collect();
    let groups = all.chunk_by(|a, b| is_link(a) && is_link(b));
    let mut lines: Vec<_> = groups
        .flat_map(|group| match group {
            [first, second, _, _, .., last] => vec![*first, second, "...", last],
            _ => group.to_vec(),
        })
        .map(|line| &line[..line.floor_char_boundary(MAX_MESSAGE_COLUMNS)])
        .take(MAX_MESSAGE_LINES + 1)
        .collect();
    if let Some(one_too_many) = lines.get_mut(MAX_MESSAGE_LINES) {
        *one_too_many = "...";
    }
    lines.join("\n")
}

fn lacks_header(output: &Output) -> bool {
    let message = String::from_utf8_lossy(&output.stderr);
    !output.status.success()
        && (message.contains("file not found") || message.contains("No such file or directory"))
}
