//! A command line, read as the compiler driver or the linker will read it.

mod coff;
mod darwin;
mod driver;
mod gnu;
mod tool;

use std::ffi::OsString;
use std::ops::Range;
use std::path::{Path, PathBuf};

use asmlens_driver::flags;
use asmlens_driver::response::{self, Nesting};

pub(super) use self::tool::{Family, Linker, Tool};
use super::Warning;
use super::host::{self, Host};
use crate::Name;

/// A command that may or may not link.
#[derive(Clone, Debug)]
pub struct Command {
    /// The tool, after any launchers such as `ccache`.
    pub(super) program: Vec<OsString>,
    /// The arguments as they were given.
    pub(super) given: Vec<OsString>,
    pub(super) tool: Tool,
    /// The arguments with response files and `-Wl,` lists opened up.
    pub(super) words: Vec<Word>,
    pub(super) inputs: Vec<Input>,
    pub(super) options: Options,
    pub(super) links: bool,
    pub(super) warnings: Vec<Warning>,
    /// The response files and lists that have been read.
    lists: Nesting,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Word {
    pub(super) text: Vec<u8>,
    pub(super) role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// An option of the tool itself, or the value of one.
    Option,
    /// An input, the output, or an option that the driver knows to be the linker's.
    Link,
    /// `-x` or its value.
    Language,
    /// It came through `-Wl,` or `-Xlinker`.
    Forwarded,
}

/// Something that the linker will load.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Input {
    pub(super) source: InputKind,
    /// The words that name it.
    pub(super) words: Range<usize>,
    pub(super) state: InputFlags,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum InputKind {
    File(PathBuf),
    /// `-lNAME`
    Library(Vec<u8>),
    /// `-framework NAME`
    Framework(Vec<u8>),
    /// `-T FILE`
    Script(PathBuf),
    /// A file that the driver compiles first, and the `-x` that applies to it.
    Code(PathBuf, Option<Vec<u8>>),
}

/// The options that hold from one place on the line to another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct InputFlags {
    pub(super) whole_archive: bool,
    pub(super) only_static: bool,
    /// Between `--start-lib` and `--end-lib`, objects act as the members of an archive.
    pub(super) lazy: bool,
    pub(super) group: Option<usize>,
    /// After `-b binary`, a file is mere bytes.
    pub(super) raw_data: bool,
    /// Darwin's `-load_hidden` and `-hidden-l`.
    pub(super) unexported: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum OutputKind {
    #[default]
    Program,
    Shared,
    Relocatable,
}

/// The options that hold for the whole link.
#[derive(Clone, Debug, Default)]
pub(super) struct Options {
    pub(super) linker: Linker,
    pub(super) output: OutputKind,
    /// Whether a program is position-independent, if the command says.
    pub(super) pie: Option<bool>,
    pub(super) library_folders: Vec<PathBuf>,
    pub(super) framework_folders: Vec<PathBuf>,
    pub(super) include_folders: Vec<PathBuf>,
    /// Those of them that `-Wa,` and `-Xassembler` give.
    pub(super) assembler_folders: Vec<PathBuf>,
    pub(super) sysroot: Option<PathBuf>,
    pub(super) target: Option<String>,
    /// Darwin's `-arch`.
    pub(super) cpu: Option<String>,
    /// The file that `-o` names.
    pub(super) output_path: Option<PathBuf>,
    /// The maps and dependency files that the linker writes.
    pub(super) listings: Vec<PathBuf>,
    /// Patterns for the symbols that the command itself asks for, as with `-u` and `-e`.
    pub(super) roots: Vec<Vec<u8>>,
    /// The operands of `--defsym`.
    pub(super) assignments: Vec<Vec<u8>>,
    pub(super) wrapped: Vec<Vec<u8>>,
    /// `-nostdlib` or `-nostartfiles`.
    pub(super) is_freestanding: bool,
    /// `--export-dynamic`.
    pub(super) export_all: bool,
    /// Whether a list or a pattern may export some symbols, or hide them.
    pub(super) selects_exports: bool,
    pub(super) version_scripts: Vec<PathBuf>,
    /// The archives whose symbols are not exported, or `ALL`.
    pub(super) excluded_libraries: Vec<Vec<u8>>,
    /// Whether the code that LTO generates is cached from one link to the next.
    pub(super) has_cache: bool,
    pub(super) allows_undefined_versions: bool,
    pub(super) load_all: bool,
    /// The last of `-flto` and `-fno-lto`.
    pub(super) lto: Option<bool>,
    pub(super) fat_objects: bool,
    pub(super) plugin: Option<PathBuf>,
    pub(super) partitioning: Partitioning,
    /// GCC's `--param lto-min-partition`.
    pub(super) smallest_partition: Option<usize>,
    /// ThinLTO's `-import-instr-limit`.
    pub(super) import_limit: Option<u64>,
}

/// Into how many assembly files a merged program is split.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Partitioning {
    /// GCC goes by size, and LLVM makes one.
    #[default]
    Default,
    One,
    Many,
}

impl Command {
    /// Reads a program's name and its arguments. The only files read are response files and lists.
    pub fn parse(words: &[OsString], host: &dyn Host) -> Self {
        let (length, tool) = Tool::find(words);
        let (program, given) = words.split_at(length);
        let mut command = Self {
            program: program.to_vec(),
            given: given.to_vec(),
            tool,
            words: Vec::new(),
            inputs: Vec::new(),
            options: Options::default(),
            links: true,
            warnings: Vec::new(),
            lists: Nesting::default(),
        };
        let quoting = if tool == Tool::Rustc { response::lines } else { response::split };
        let mut arguments = Vec::with_capacity(given.len());
        for word in given {
            command.expand(host::bytes(word).to_vec(), quoting, host, &mut arguments);
        }
        let plain = |role| arguments.iter().map(move |text| Word { text: text.clone(), role });
        match tool {
            Tool::Other => command.links = false,
            Tool::Rustc => {
                command.words = plain(Role::Option).collect();
                let rustc = super::rustc::Invocation::of(&command);
                (command.links, command.options.output_path) =
                    (rustc.optimises_across_crates(), Some(rustc.output()));
            }
            Tool::Driver(_) => Parser::new(&mut command, host).driver(arguments),
            Tool::Linker(linker) => {
                command.words = plain(Role::Link).collect();
                command.options.linker = linker;
                Parser::new(&mut command, host).linker();
            }
            Tool::Unsupported => {
                command.links = !arguments.iter().any(|word| word == b"/c" || word == b"-c");
                let name = command.tool_word().to_string_lossy().into_owned();
                command.warnings.push(Warning::new(name, "its command line is not understood"));
            }
        }
        command
    }

    /// Whether there is a link to look at. If not, the command should just be run.
    pub fn links(&self) -> bool {
        self.links
    }

    /// Whether a source is compiled from standard input, which [`Host::run`] must then give to
    /// helpers as well as to the command.
    pub fn reads_standard_input(&self) -> bool {
        let is_stdin = |path: &PathBuf| matches!(host::bytes(path), b"-" | b"/dev/stdin");
        self.inputs
            .iter()
            .any(|input| matches!(&input.source, InputKind::Code(p, _) if is_stdin(p)))
    }

    /// Adds `argument` to `words`, or for `@FILE` the arguments in the file.
    fn expand(
        &mut self,
        argument: Vec<u8>,
        split: fn(&[u8]) -> Vec<Vec<u8>>,
        host: &dyn Host,
        words: &mut Vec<Vec<u8>>,
    ) {
        if self.lists.has_failed() && argument.starts_with(b"@") {
            return;
        }
        let read = |path: &Path| Ok((host::identity(host, path), host.read(path)?.to_vec()));
        if let Err((path, error)) = self.lists.expand(argument, split, &read, words) {
            self.warnings.push(Warning::io(&path, &error));
        }
    }

    pub(super) fn is_driver(&self) -> bool {
        matches!(self.tool, Tool::Driver(_))
    }

    /// Whether the driver is clang, under any name.
    pub(super) fn is_clang(&self, host: &dyn Host) -> bool {
        let real_path = || host.canonical(&host::locate(host, self.tool_word())?);
        let names_clang = |path: PathBuf| path.to_string_lossy().contains("clang");
        self.tool == Tool::Driver(Family::Clang)
            || self.tool == Tool::Driver(Family::Unknown) && real_path().is_some_and(names_clang)
    }

    /// Whether one of the tool's own options starts with an item of a list that spaces separate.
    pub(super) fn has_option(&self, prefixes: &str) -> bool {
        self.own_options().any(|option| flags::has_prefix(prefixes, &option[0].text))
    }

    /// The file that the link writes. A driver for Windows may add `.exe` to it.
    pub fn output(&self) -> &Path {
        self.options.output_path.as_deref().unwrap_or("a.out".as_ref())
    }

    pub(super) fn is_wrapped(&self, name: &[u8]) -> bool {
        self.options.wrapped.iter().any(|it| it == name)
    }

    pub(super) fn is_position_dependent(&self) -> bool {
        let options = &self.options;
        (options.output, options.pie) == (OutputKind::Program, Some(false))
            && options.linker != Linker::Darwin
    }

    /// The symbol that a reference to `name` is bound to, after `--wrap`.
    pub(super) fn wrapped_name(&self, name: &Name) -> Name {
        match name.strip_prefix(b"__real_") {
            Some(real) if self.is_wrapped(real) => real.into(),
            _ if self.is_wrapped(name) => [b"__wrap_", &name[..]].concat().into(),
            _ => name.clone(),
        }
    }

    /// The word that names the tool.
    pub(super) fn tool_word(&self) -> &std::ffi::OsStr {
        tool::name_in(&self.program)
    }

    /// The tool's own options, each with its value.
    pub(super) fn own_options(&self) -> impl Iterator<Item = &[Word]> {
        let mut rest = &self.words[..];
        std::iter::from_fn(move || {
            let start = rest.iter().position(|word| word.role == Role::Option)?;
            let length = 1 + driver::value_count(&rest[start].text);
            let option;
            (option, rest) = rest[start..].split_at(length.min(rest.len() - start));
            Some(option)
        })
    }

    /// The arguments that give these words to the tool.
    pub(super) fn spell(&self, words: &[Word]) -> Vec<OsString> {
        let mut arguments = Vec::with_capacity(words.len());
        for Word { text, role } in words {
            if *role != Role::Forwarded || !self.is_driver() {
                arguments.push(host::word(text));
            } else if text.contains(&b',') || text.is_empty() {
                arguments.extend(["-Xlinker".into(), host::word(text)]);
            } else {
                arguments.push(host::word(&[b"-Wl,", &text[..]].concat()));
            }
        }
        arguments
    }
}

impl Word {
    pub(super) fn new(text: impl Into<Vec<u8>>, role: Role) -> Self {
        Self { text: text.into(), role }
    }
}

/// Goes through a command's words once, and fills in its inputs and options.
struct Parser<'a> {
    command: &'a mut Command,
    host: &'a dyn Host,
    /// The word being read, and the first one after it that has not been taken as a value.
    start: usize,
    next: usize,
    state: InputFlags,
    saved_states: Vec<InputFlags>,
    /// Whether an option makes the command do something other than link.
    only_prints: bool,
}

impl<'a> Parser<'a> {
    fn new(command: &'a mut Command, host: &'a dyn Host) -> Self {
        let (state, saved_states) = Default::default();
        Self { command, host, start: 0, next: 0, state, saved_states, only_prints: false }
    }

    fn linker(&mut self) {
        while let Some(word) = self.advance() {
            self.linker_word(&word);
        }
        self.command.links = !self.only_prints && !self.command.inputs.is_empty();
    }

    fn linker_word(&mut self, word: &[u8]) {
        let is_drivers =
            self.command.is_driver() && self.command.words[self.start].role == Role::Link;
        if self.command.options.linker == Linker::Coff && !is_drivers {
            self.coff_word(word);
        } else if !word.starts_with(b"-") {
            self.input(InputKind::File(host::path(word)));
        } else if self.command.options.linker == Linker::Darwin {
            self.darwin_option(word);
        } else {
            self.gnu_option(word);
        }
    }

    fn advance(&mut self) -> Option<Vec<u8>> {
        self.start = self.next;
        self.next += 1;
        self.command.words.get(self.start).map(|word| word.text.clone())
    }

    /// Takes the next word as an option's value.
    fn value(&mut self) -> Vec<u8> {
        let role = self.command.words[self.start].role;
        let Some(word) = self.command.words.get_mut(self.next) else { return Vec::new() };
        if word.role == Role::Option {
            word.role = role;
        }
        self.next += 1;
        word.text.clone()
    }

    /// `joined`, or the next word if that is empty.
    fn joined_or_next(&mut self, joined: &[u8]) -> Vec<u8> {
        if joined.is_empty() { self.value() } else { joined.to_vec() }
    }

    fn input(&mut self, source: InputKind) {
        if !self.state.raw_data {
            let input = Input { source, words: self.start..self.next, state: self.state };
            self.command.inputs.push(input);
        }
    }

    fn options(&mut self) -> &mut Options {
        &mut self.command.options
    }

    fn input_with(&mut self, source: InputKind, state: InputFlags) {
        let outer = std::mem::replace(&mut self.state, state);
        self.input(source);
        self.state = outer;
    }

    /// An option that a linker passes on to its code generator.
    fn code_generator_option(&mut self, option: &[u8]) {
        let option = String::from_utf8_lossy(option);
        match option.trim_start_matches('-').split_once('=') {
            Some(("import-instr-limit", limit)) => self.options().import_limit = limit.parse().ok(),
            Some(("lto-partitions", "1") | ("flto-partition", "one" | "none")) => {
                self.options().partitioning = Partitioning::One;
            }
            Some(("flto-partition", "balanced" | "default")) => {
                self.options().partitioning = Partitioning::Default;
            }
            Some(("lto-partitions" | "flto-partition", _)) => {
                self.options().partitioning = Partitioning::Many;
            }
            Some(("cache-dir" | "flto-incremental", _)) => self.options().has_cache = true,
            Some(("lto-min-partition", size)) => {
                self.options().smallest_partition = size.parse().ok();
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests;
