//! Running one compile of a build, without touching the build.

mod describe;
mod overlay;
mod sandbox;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{fs, io};

pub use self::describe::Description;
use self::overlay::{Overlay, SourceCopy};
use crate::flags::{self, table};
use crate::process::{Scratch, Supervisor};

const DEPENDENCY_FILE: &str = "dependencies";

/// How a build compiles one file.
///
/// Whatever the flags say, a run links nothing and writes only in a temporary folder. On Linux the
/// kernel enforces that, so an unknown option that writes a file makes the run fail instead.
#[derive(Clone, Debug, Default, Hash)]
pub struct Compilation {
    /// The compiler, without launchers.
    pub program: PathBuf,
    /// Words that must come first, such as the `cc` of `zig cc`.
    pub subcommand: Vec<String>,
    /// The build's flags, with response files expanded and without input files.
    pub flags: Vec<String>,
    /// Where the compiler runs. Empty for the current folder.
    pub folder: PathBuf,
    /// The file, as the command names it.
    pub source: PathBuf,
    /// The argument of `-x`.
    pub language: String,
    /// What may end its runs early.
    pub supervisor: Option<Supervisor>,
}

impl Compilation {
    /// Runs `-E`, with `extra` after the build's flags. If `text` is given it is read, as standard
    /// input, in place of the source file.
    pub fn preprocess(&self, extra: &[&str], text: Option<&[u8]>) -> io::Result<Output> {
        Ok(self.preprocess_and_list(extra, text)?.0)
    }

    /// The same, and the absolute path of each file that was read. A `#line` adds none.
    pub fn preprocess_and_list(
        &self,
        extra: &[&str],
        text: Option<&[u8]>,
    ) -> io::Result<(Output, Vec<PathBuf>)> {
        let source = if text.is_some() { Path::new("-") } else { &self.source };
        let (scratch, extra) = (Scratch::new()?, [&["-w"], extra].concat());
        let mut command = self.command("-E", &self.harmless_flags(), &extra, &scratch);
        let output = self.run(command.arg(operand(source)), &scratch, text.unwrap_or_default())?;
        Ok((output, self.dependencies(&scratch)?))
    }

    /// Runs `-E` with other text for the files in `texts`. Line markers name the real files.
    ///
    /// It takes one run of the compiler, and a second if a replaced file turns out to be included.
    pub fn preprocess_with(&self, texts: &[(&Path, &[u8])], extra: &[&str]) -> io::Result<Output> {
        let (texts, extra) = (canonical(texts), [&["-w"], extra].concat());
        let source = self.absolute_folder()?.join(&self.source);
        let real_source = overlay::canonical(&source);
        let own = texts.iter().find(|(path, _)| *path == real_source);

        let (scratch, mut flags) = (Scratch::new()?, self.harmless_flags());
        let copy = own.map(|(_, text)| SourceCopy::new(&mirror_in(&scratch), &source, text));
        let copy = copy.transpose()?;
        let is_exact = copy.as_ref().is_none_or(|copy| copy.is_exact);
        if !is_exact {
            flags.extend(["-iquote".into(), source.with_file_name("").display().to_string()]);
        }
        let input = copy.as_ref().map_or(&self.source, |copy| &copy.path);
        let output = self.preprocess_mirrored(&flags, input, &extra, &scratch)?;

        let mut files = self.dependencies(&scratch)?;
        files.retain(|file| !file.starts_with(scratch.path()));
        let has_others = texts.len() > usize::from(own.is_some());
        if has_others && !output.status.success() {
            // A run that fails lists no files, and saved text may be why it failed.
            files.extend(texts.iter().map(|(path, _)| path.clone()));
        }
        let is_replaced = |file: &PathBuf| {
            (has_others || file.file_name() == source.file_name())
                && file.canonicalize().is_ok_and(|real| texts.iter().any(|it| it.0 == real))
        };
        if is_exact && !files.iter().any(is_replaced) {
            return Ok(output);
        }
        let (scratch, mut flags) = (Scratch::new()?, self.harmless_flags());
        let source = self.redirect(&mut flags, files, &texts, &scratch)?;
        self.preprocess_mirrored(&flags, &source, &extra, &scratch)
    }

    /// Runs `-E`, and names each file of the mirror in `scratch` after its original.
    fn preprocess_mirrored(
        &self,
        flags: &[String],
        source: &Path,
        extra: &[&str],
        scratch: &Scratch,
    ) -> io::Result<Output> {
        let mut command = self.command("-E", flags, extra, scratch);
        let mut output = self.run(command.arg(operand(source)), scratch, &[])?;
        let mirror = mirror_in(scratch).into_os_string().into_encoded_bytes();
        for text in [&mut output.stdout, &mut output.stderr] {
            *text = bstr::ByteSlice::replace(&text[..], &mirror, "");
        }
        Ok(output)
    }

    /// Compiles to machine code, with `extra` after the build's flags and with other text for the
    /// files in `texts`: the source, or any header. On success, `stdout` holds the object file.
    ///
    /// LTO is turned off, since it would leave the asm unassembled.
    ///
    /// # Errors
    ///
    /// If the compiler cannot be run, or reads one of the files by a path that cannot be redirected,
    /// as with `#include "/absolute/path.h"`. A compile that fails is no error: see its status.
    pub fn compile(&self, texts: &[(&Path, &[u8])], extra: &[&str]) -> io::Result<Output> {
        self.generate("-c", texts, extra, u64::MAX)
    }

    /// The same with `-S`: `stdout` holds the assembly. It is an error if that is longer than `limit`.
    pub fn compile_to_assembly(
        &self,
        texts: &[(&Path, &[u8])],
        extra: &[&str],
        limit: u64,
    ) -> io::Result<Output> {
        self.generate("-S", texts, extra, limit)
    }

    /// Compiles so that `stdout` holds clang's bitcode from before any optimisation, with line tables.
    pub fn compile_to_bitcode(&self, limit: u64) -> io::Result<Output> {
        let extra = ["-emit-llvm", "-gline-tables-only", "-Xclang", "-disable-llvm-passes"];
        self.generate("-c", &[], &extra, limit)
    }

    /// Whether the build puts off code generation until the link.
    pub fn uses_lto(&self) -> bool {
        let options = flags::options(&self.flags).map(|option| &option[0]);
        options.fold(false, |is_on, flag| match flag.split('=').next() {
            Some("-flto") => true,
            Some("-fno-lto") => false,
            _ => is_on,
        })
    }

    /// The words of a command that prints what [`compile_to_assembly`](Self::compile_to_assembly) gives.
    pub fn assembly_command(&self) -> Vec<String> {
        let program =
            [self.program.display().to_string()].into_iter().chain(self.subcommand.clone());
        let rest = ["-S".into(), operand(&self.source).display().to_string()];
        program.chain(self.flags_without_lto()).chain(rest).collect()
    }

    fn flags_without_lto(&self) -> Vec<String> {
        let harmless = self.harmless_flags();
        let options = flags::options(&harmless);
        let kept = options.filter(|option| !flags::has_prefix(table::LTO_PREFIXES, &option[0]));
        kept.flatten().cloned().collect()
    }

    fn generate(
        &self,
        action: &str,
        texts: &[(&Path, &[u8])],
        extra: &[&str],
        limit: u64,
    ) -> io::Result<Output> {
        let scratch = Scratch::new()?;
        let texts = canonical(texts);
        let (mut flags, mut source) = (self.flags_without_lto(), self.source.clone());
        if !texts.is_empty() {
            let mut command = self.command("-E", &flags, extra, &scratch);
            self.run(command.arg(operand(&source)), &scratch, &[])?;
            source = self.redirect(&mut flags, self.dependencies(&scratch)?, &texts, &scratch)?;
        }

        let object = scratch.path().join("output.o");
        let mut command = self.command(action, &flags, extra, &scratch);
        command.arg(operand(&source)).arg("-o").arg(&object);
        let mut output = self.run(&mut command, &scratch, &[])?;
        if output.status.success() {
            let read = self.dependencies(&scratch)?.into_iter().flat_map(fs::canonicalize);
            if let Some(old) = { read }.find(|file| texts.iter().any(|(path, _)| path == file)) {
                let old = old.display();
                return Err(io::Error::other(format!("{old} is included by an absolute path")));
            }
            if fs::metadata(&object)?.len() > limit {
                let limit = limit >> 20;
                return Err(io::Error::other(format!(
                    "its output passes the limit of {limit} MiB"
                )));
            }
            output.stdout = fs::read(object)?;
        }
        Ok(output)
    }

    /// Points `flags` at an overlay that has `texts`, and gives the source to compile there.
    /// `files` are those that the compile reads.
    fn redirect(
        &self,
        flags: &mut Vec<String>,
        mut files: Vec<PathBuf>,
        texts: &[(PathBuf, &[u8])],
        scratch: &Scratch,
    ) -> io::Result<PathBuf> {
        let folder = self.absolute_folder()?;
        files.push(folder.join(&self.source));
        let overlay = Overlay::new(mirror_in(scratch), files, texts)?;
        let redirect = |path: &Path| overlay.redirect(&folder.join(path));
        *flags = flags::replace_header_paths(flags, |path| redirect(path.as_ref()));
        Ok(redirect(&self.source).map_or(self.source.clone(), PathBuf::from))
    }

    fn run(&self, command: &mut Command, scratch: &Scratch, input: &[u8]) -> io::Result<Output> {
        sandbox::run(command, scratch.path(), input, self.supervisor.as_ref())
    }

    fn absolute_folder(&self) -> io::Result<PathBuf> {
        std::path::absolute(Path::new(".").join(&self.folder))
    }

    /// The canonical path of each file that the preprocessor reads.
    pub fn files(&self) -> io::Result<Vec<PathBuf>> {
        Ok(self.preprocess_and_list(&[], None)?.1.into_iter().flat_map(fs::canonicalize).collect())
    }

    /// The files that the last run in `scratch` read. There is no list for preprocessed input.
    fn dependencies(&self, scratch: &Scratch) -> io::Result<Vec<PathBuf>> {
        let rule = fs::read(scratch.path().join(DEPENDENCY_FILE)).unwrap_or_default();
        let folder = self.absolute_folder()?;
        Ok(overlay::prerequisites(&rule).iter().map(|file| folder.join(file)).collect())
    }

    fn harmless_flags(&self) -> Vec<String> {
        let mut flags = flags::without_outputs(&self.flags);
        // CMake passes the same headers as text too, and its precompiled form may not be built yet.
        let is_cmakes = |words: &[String]| {
            words[..3] == ["-Xclang", "-include-pch", "-Xclang"] && words[3].contains("cmake_pch")
        };
        if let Some(at) = flags.windows(4).position(is_cmakes) {
            flags.drain(at..at + 4);
        }
        flags
    }

    /// The command, up to its input. `action` comes first, where no unknown flag can take it for a
    /// value.
    fn command(
        &self,
        action: &str,
        flags: &[String],
        extra: &[&str],
        scratch: &Scratch,
    ) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.subcommand).arg(action).args(flags).args(extra);
        if !self.language.ends_with("cpp-output") && self.language != "assembler" {
            // This also overrides a dependency file that a specs or configuration file asks for.
            command.args(["-MD", "-MT", "x", "-MF"]).arg(scratch.path().join(DEPENDENCY_FILE));
        }
        command.args(["-x", &self.language]);
        if self.folder != Path::new("") {
            command.current_dir(&self.folder);
        }
        command
    }
}

fn canonical<'a>(texts: &[(&Path, &'a [u8])]) -> Vec<(PathBuf, &'a [u8])> {
    texts.iter().map(|&(path, text)| (overlay::canonical(path), text)).collect()
}

fn mirror_in(scratch: &Scratch) -> PathBuf {
    scratch.path().join("overlay")
}

/// GCC has no `--`, and reads `@name` as a response file.
fn operand(path: &Path) -> OsString {
    match path.as_os_str().as_encoded_bytes() {
        [b'-', _, ..] | [b'@', ..] => Path::new(".").join(path).into(),
        _ => path.into(),
    }
}
