//! Running the user's own C preprocessor.
//!
//! [`compiler`] picks a compiler for the target, [`flags`] keeps a build's command from writing
//! anything, and [`headers`] stands in for a C library that the target lacks.

mod compiler;
pub(crate) mod flags;
mod headers;
pub(crate) mod response;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use self::compiler::Compiler;
use crate::input::{Input, Kind};
use crate::status::{At, Failure, Result};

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
        match (input.path.extension().and_then(|e| e.to_str()), Kind::from_extension(&input.path)) {
            (Some("h"), _) if looks_like_cxx(&input.bytes) => Self::Cxx,
            (Some("c" | "h" | "i"), _) => Self::C,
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
}

/// What a [`Job`] gives.
pub(crate) struct Preprocessed {
    /// With line markers.
    pub(crate) text: Vec<u8>,
    /// The triple that was asked for, else the compiler's own. `-m32` and its like are not in it.
    pub(crate) target: String,
    /// The fall-backs that were needed, for the user to know of.
    pub(crate) notes: Vec<String>,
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
        }
    }

    /// Preprocesses the input. A failure carries the compiler's message.
    pub(crate) fn run(&self) -> Result<Preprocessed> {
        let mut flags = flags::without_outputs(self.flags);
        let own_target = flags::target(&flags);
        let wanted = self.target.or(own_target.as_deref());
        let choice = compiler::choose(self.compiler, self.folder(), self.language, wanted)
            .map_err(|cause| {
                Failure::at(&self.input.name, cause)
                    .with_help("install gcc or clang, or name a compiler in $CC")
            })?;
        if choice.is_stand_in {
            flags = flags::portable(&flags);
        }
        flags.extend(choice.flags);
        let mut notes = Vec::from_iter(choice.note);

        let mut output = self.attempt(&choice.compiler, &flags, &[])?;
        let is_cross = choice.is_cross || flags.iter().any(|flag| flags::changes_word_size(flag));
        if is_cross && !flags.iter().any(|flag| flag == "-nostdinc") {
            for stand_in in headers::StandIn::IN_ORDER {
                if !lacks_header(&output) {
                    break;
                }
                let headers =
                    stand_in.prepare(self.language).at("cannot make temporary headers")?;
                output = self.attempt(&choice.compiler, &flags, &headers.flags)?;
                if !lacks_header(&output) {
                    notes.push(format!("the target's C library was not found; using {stand_in}"));
                }
            }
        }
        if !output.status.success() {
            return Err(self.failure(&choice.compiler, &output));
        }
        Ok(Preprocessed { text: output.stdout, target: choice.target, notes })
    }

    fn folder(&self) -> Option<&Path> {
        self.directory.map(|(folder, _)| folder)
    }

    fn attempt(&self, compiler: &Compiler, flags: &[String], more: &[String]) -> Result<Output> {
        let mut command = compiler.command(self.folder());
        command.args(flags).args(more).args(["-E", "-w"]);
        if self.keep_definitions {
            command.arg("-dD");
            if !compiler.is_clang {
                // Faster, and keeps each expansion on one line.
                command.arg("-ftrack-macro-expansion=0");
            }
        }
        command.args(["-x", self.language.name()]);
        let path = self.directory.map_or(&*self.input.path, |(_, path)| path);
        // A pipe has been drained by now.
        let output = if self.input.path.is_file() && path != "-" {
            command.arg(unlike_an_option(path)).stdin(Stdio::null()).output()
        } else {
            run_with_input(command.arg("-"), &self.input.bytes)
        };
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

/// Compilers have no `--`, and read `@name` as a file of arguments.
fn unlike_an_option(path: &Path) -> PathBuf {
    match path.as_os_str().as_encoded_bytes().first() {
        Some(b'-' | b'@') => Path::new(".").join(path),
        _ => path.to_owned(),
    }
}

fn run_with_input(command: &mut Command, input: &[u8]) -> std::io::Result<Output> {
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let stdin = child.stdin.take();
    std::thread::scope(|scope| {
        // A compiler that stops reading has failed, and its status will say so.
        scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(input)));
        child.wait_with_output()
    })
}
