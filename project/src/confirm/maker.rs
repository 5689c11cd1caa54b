//! The compiler that makes a unit's code.

use std::process::Output;
use std::sync::Arc;

use aho_corasick::AhoCorasick;
use asmlens_driver::flags;
use asmlens_inline::block::{Settings, Unit};
use asmlens_lint::confirm::{Answer, Compiled, MAX_BYTES};
use asmlens_lint::{InBuild, Status};
use asmlens_targets::Triple;

use super::cargo::CargoBuild;
use super::emitted::{Emitted, lacks_type};
use super::trial::Trial;
use crate::Session;
use crate::discovery::{Standing, Task};
use crate::fix::Build;

/// The attributes that give a function other registers to keep, or to take its arguments in.
const CONVENTIONS: &str = "ms_abi sysv_abi preserve_most preserve_all preserve_none regcall \
    no_caller_saved_registers vector_pcs sve_pcs vector_cc intel_ocl_bicc swiftcall";

/// The prefixes of the options that do.
const CONVENTION_OPTIONS: &str = "-fcall-saved- -fcall-used- -mabi=ms -mabi=sysv";

/// The prefixes of the options that change the code, and cannot be followed outside the build.
const UNREPEATABLE: &str = "-fplugin --coverage -coverage -fprofile-use -fbranch-probabilities";

/// How a unit is built, with what only its front end knows.
pub(crate) struct Maker {
    /// An error says why its code cannot be had.
    pub(super) compiler: Result<Compiler, String>,
    /// The templates of the statements that were not checked.
    pub(super) unseen: Vec<String>,
    pub(super) has_other_conventions: bool,
}

pub(super) enum Compiler {
    C(Arc<Build>),
    Cargo(CargoBuild),
}

/// Whether a function of this preprocessed text may follow a convention that is not the target's.
pub(crate) fn names_convention(text: &[u8], flags: &[String]) -> bool {
    let is_code =
        |at: usize| text[memchr::memrchr(b'\n', &text[..at]).map_or(0, |it| it + 1)] != b'#';
    let words = AhoCorasick::new(CONVENTIONS.split_whitespace());
    flags.iter().any(|flag| flags::has_prefix(CONVENTION_OPTIONS, flag))
        || words.is_ok_and(|words| words.find_iter(text).take(1000).any(|it| is_code(it.start())))
}

impl Maker {
    /// `build` is `None` if the file came preprocessed.
    pub(crate) fn of_c(
        session: &Session<'_>,
        task: &Task,
        build: Option<&Arc<Build>>,
        unseen: Vec<String>,
        has_other_conventions: bool,
    ) -> Self {
        let is_named = !task.compiler.is_empty()
            || session.preprocessor.assembler_of(&[], task.folder(), &task.path).is_some();
        let compiler = match build {
            None => Err("the file is preprocessed already, and its command is not known"),
            Some(_) if task.standing == Standing::Presumed => {
                Err("the file's command is not known")
            }
            Some(_) if !task.path.is_file() || task.path.as_os_str() == "-" => {
                Err("it is not in a file that can be compiled")
            }
            Some(_) if flags::is_header(&task.path) => {
                Err("a header has no code of its own; check the files that include it")
            }
            Some(it)
                if it.compilation().flags.iter().any(|it| flags::has_prefix(UNREPEATABLE, it)) =>
            {
                Err("its code depends on a plugin or on profiling, which is not repeated")
            }
            Some(it) if it.preprocessed.lacks_library() => {
                Err("the target's C library is not installed")
            }
            Some(it)
                if it.preprocessed.is_by_stand_in && (is_named || !it.preprocessed.is_by_clang) =>
            {
                Err("the build's own compiler is not installed")
            }
            Some(it) => Ok(Compiler::C(it.clone())),
        };
        Self { compiler: compiler.map_err(String::from), unseen, has_other_conventions }
    }

    /// Fills in the types that the source does not show, from clang's bitcode.
    pub(crate) fn settle_types(&self, unit: &mut Unit) {
        if let Ok(Compiler::C(build)) = &self.compiler
            && build.preprocessed.is_by_clang
            && unit.blocks.iter().any(|it| lacks_type(&it.asm))
            && let Ok(output) = build.compilation().compile_to_bitcode(MAX_BYTES as u64)
        {
            Emitted::new([&output.stdout[..]]).settle_types(unit);
        }
    }
}

impl Compiler {
    pub(super) fn builds_for(&self, target: &Triple) -> bool {
        match self {
            Self::C(_) => true,
            Self::Cargo(build) => !asmlens_inline::rust::is_other_port(target, &build.target),
        }
    }

    /// The assembly that it gives, with the changes of `trial` and with line tables if asked.
    pub(super) fn compile(
        &self,
        settings: &Settings,
        trial: Option<&Trial>,
        with_lines: bool,
    ) -> Result<Vec<Compiled>, String> {
        let texts = trial.map(Trial::texts).unwrap_or_default();
        let texts = Vec::from_iter(texts.iter().map(|(path, text)| (*path, &text[..])));
        let (outputs, target) = match self {
            Self::C(build) => {
                // Otherwise clang prints the asm in its own words.
                let for_clang = ["-fno-integrated-as", "-gline-tables-only"];
                let extra = &for_clang
                    [..usize::from(build.preprocessed.is_by_clang) * (1 + usize::from(with_lines))];
                let output = build.compilation().compile_to_assembly(
                    &texts,
                    &[&["-w"], extra].concat(),
                    MAX_BYTES as u64,
                );
                (vec![succeeded(build, output)?.stdout], &settings.target)
            }
            Self::Cargo(build) => (build.assembly(&texts)?, &build.target),
        };
        let read = |text: Vec<u8>| Compiled::read(&text, target, settings.assembler);
        let read: Result<Vec<_>, _> = outputs.into_iter().map(read).collect();
        let mut outputs =
            read.map_err(|why| format!("the compiler's output cannot be read: {why}"))?;
        if let Some(restore) = trial.map(Trial::line_restorer) {
            outputs
                .iter_mut()
                .flat_map(|it| &mut it.regions)
                .flat_map(|it| &mut it.line)
                .for_each(restore);
        }
        Ok(outputs)
    }

    /// The answer, less what the output that was examined cannot show.
    pub(super) fn qualify(&self, Answer { mut in_build, is_absent, .. }: Answer) -> InBuild {
        let (command, uses_lto, is_library) = match self {
            Self::C(build) => {
                (build.compilation().assembly_command(), build.compilation().uses_lto(), false)
            }
            Self::Cargo(build) => (build.command.clone(), build.uses_lto, !build.has_program),
        };
        let quote = |word: &String| match word
            .contains(|it: char| !it.is_alphanumeric() && !"-_=+,./:@%".contains(it))
        {
            true => format!("'{}'", word.replace('\'', r"'\''")),
            false => word.clone(),
        };
        if let Some(evidence) = &mut in_build.evidence {
            evidence.command = Vec::from_iter(command.iter().map(quote)).join(" ");
            if let Self::C(build) = self
                && let Some(folder) =
                    build.compilation().folder.to_str().filter(|it| !it.is_empty())
            {
                evidence.command.insert_str(0, &format!("cd {} && ", quote(&folder.into())));
            }
        }
        match in_build.status {
            Status::Latent if uses_lto => {
                InBuild::unknown("under link-time optimisation, the final code is not there to see")
            }
            Status::Latent if is_library && is_absent => {
                InBuild::unknown("the library has no copy of the block, but its users may")
            }
            Status::Live if uses_lto => {
                in_build.reason += " (link-time optimisation may change that)";
                in_build
            }
            _ => in_build,
        }
    }
}

/// Fails if the assembler refuses the file, which `-S` does not show.
pub(super) fn assemble(build: &Build) -> Result<(), String> {
    succeeded(build, build.compilation().compile(&[], &["-w"])).map(drop)
}

fn succeeded(build: &Build, output: std::io::Result<Output>) -> Result<Output, String> {
    let cause = match output {
        Ok(output) if output.status.success() => return Ok(output),
        Ok(output) => first_error(&output),
        Err(error) => error.to_string(),
    };
    Err(format!("{} does not compile: {cause}", build.name))
}

/// The first line of a compiler's message that reports an error.
pub(super) fn first_error(output: &Output) -> String {
    let message = String::from_utf8_lossy(&output.stderr);
    let is_error =
        |line: &&str| ["error: ", "Error: ", "error["].iter().any(|it| line.contains(it));
    let line =
        message.lines().find(is_error).map_or_else(|| output.status.to_string(), String::from);
    // The compiler may have read a copy in a temporary folder.
    let line = line.split_once("/overlay/").map_or(line.clone(), |(_, rest)| format!("/{rest}"));
    // So may the assembler, and then the place means nothing.
    let line = line
        .find("Error: ")
        .filter(|_| line.contains("/asmlens-"))
        .map_or(&*line, |at| &line[at..]);
    line[..line.floor_char_boundary(500)].trim().into()
}
