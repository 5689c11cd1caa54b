//! Finds and reads the files that a command names.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use asmlens_driver::response::Nesting;
use rustc_hash::FxHashMap;

use super::command::{Command, Family, InputFlags, InputKind, Linker, Tool};
use super::host::{self, Host};
use super::inputs::{Entry, File, Inputs, LoadedArchive, LoadedScript, Object, ObjectId};
use super::script::Script;
use super::search::LibraryPath;
use super::unit::{Unit, UnitSource};
use super::{Settings, Warning, search, sources};
use crate::archive;
use crate::budget::Budget;
use crate::file::{self, FileKind};

/// Builds [`Inputs`].
pub(super) struct Loader<'a> {
    command: &'a Command,
    host: &'a dyn Host,
    search: LibraryPath<'a>,
    /// `None` for a file that is of no use, and has had its warning.
    known: FxHashMap<PathBuf, Option<File>>,
    scripts: Nesting,
    budget: Budget,
    runs_gcc_plugin: OnceCell<bool>,
    pub(super) inputs: Inputs<'a>,
}

impl<'a> Loader<'a> {
    pub(super) fn new(command: &'a Command, host: &'a dyn Host) -> Self {
        Self {
            command,
            host,
            search: LibraryPath::new(command, host),
            known: FxHashMap::default(),
            scripts: Nesting::default(),
            budget: Budget::default(),
            runs_gcc_plugin: OnceCell::new(),
            inputs: Inputs::default(),
        }
    }

    /// Loads what a driver or a linker is given.
    pub(super) fn load(mut self, settings: &Settings) -> Inputs<'a> {
        let command = self.command;
        let mut sources = Vec::new();
        for (number, input) in command.inputs.iter().enumerate() {
            let state = InputFlags {
                whole_archive: input.state.whole_archive || command.options.load_all,
                ..input.state
            };
            match &input.source {
                InputKind::File(path) => self.file(path, number, state),
                InputKind::Library(name) => _ = self.library(name, number, state),
                InputKind::Framework(name) => {
                    self.search.framework(name).inspect(|path| self.file(path, number, state));
                }
                InputKind::Script(path) => {
                    self.file(&self.search.file(path, None).unwrap_or(path.clone()), number, state);
                }
                InputKind::Code(..) => sources.push(number),
            }
        }
        let may_have_asm = |&number: &usize| sources::may_have_asm(command, self.host, number);
        let has_asm = |unit: &Unit<'_>| unit.asm().is_some();
        let is_asked = settings.reads_every_source || !settings.native.is_empty();
        let keeps_sections = self.inputs.scripts.iter().any(|it| !it.script.kept.is_empty());
        let is_firmware = keeps_sections || command.options.is_freestanding;
        let is_lto = command.options.lto == Some(true);
        if !sources.is_empty()
            && (self.inputs.units.iter().any(has_asm)
                || is_lto && (is_asked || is_firmware || sources.iter().any(may_have_asm)))
        {
            self.compile(&sources, settings);
        }
        self.inputs
    }

    fn compile(&mut self, sources: &[usize], settings: &Settings) {
        let mut messages = Vec::new();
        for &number in sources {
            let input = &self.command.inputs[number];
            let InputKind::Code(path, _) = &input.source else { continue };
            match sources::compile(self.command, self.host, number, settings.will_run) {
                Ok((object, said)) => {
                    messages.extend(said);
                    self.compiled(&object, path, number, input.state);
                }
                Err(error) => self.broken_source(path, error),
            }
        }
        self.inputs.compiler_messages = Some(messages);
        self.inputs.entries.sort_by_key(|entry| entry.input);
    }

    /// Loads one of the libraries that the driver adds, and nothing else.
    pub(super) fn load_library(mut self, file: &str) -> Inputs<'a> {
        let asked = || file.ends_with(".a").then(|| self.search.drivers_library(file))?;
        if let Some(path) = self.search.usual_library(file).or_else(asked) {
            self.file(&path, 0, InputFlags::default());
        }
        self.inputs
    }

    /// Loads the object that a helper has made of `source`.
    pub(super) fn compiled(
        &mut self,
        object: &Path,
        source: &Path,
        input: usize,
        state: InputFlags,
    ) {
        let Some(bytes) = self.read(object) else { return };
        let id = self.object(
            source.display().to_string(),
            None,
            source.into(),
            bytes,
            FileKind::of(bytes),
        );
        self.inputs.entries.push(Entry {
            file: File::Object(id),
            input,
            through_script: false,
            state,
        });
    }

    pub(super) fn broken_source(&mut self, path: &Path, error: std::io::Error) {
        // Without a temporary folder, the fault is not the source's.
        let fails_anyway = self.host.temporary_folder().is_ok();
        self.inputs.has_broken_source = true;
        self.warn(Warning { fails_anyway, ..Warning::new(path.display(), error) });
    }

    pub(super) fn warn(&self, warning: Warning) {
        self.inputs.warnings.borrow_mut().push(warning);
    }

    fn library(&mut self, name: &[u8], input: usize, state: InputFlags) -> Option<PathBuf> {
        let path = self.search.library(name, state.only_static);
        match &path {
            Some(path) => self.file(path, input, state),
            None if LibraryPath::is_runtime(name) => {}
            None => {
                let name = format!("-l{}", String::from_utf8_lossy(name));
                self.warn(Warning::new(name, "the library was not found"));
            }
        }
        path
    }

    pub(super) fn file(&mut self, path: &Path, input: usize, state: InputFlags) {
        let file = match self.known.get(path) {
            Some(&file) => file,
            None => {
                let file = match self.read(path).map(|bytes| self.slice(bytes)) {
                    Some(bytes) if let Some(kind) = FileKind::of(bytes) => {
                        self.binary(path, bytes, kind, state)
                    }
                    Some(text) if !is_text_stub(text) => {
                        match self.script(path, text, input, state) {
                            true => return,
                            false => None,
                        }
                    }
                    _ => None,
                };
                *self.known.entry(path.into()).or_insert(file)
            }
        };
        let through_script = self.scripts.is_inside();
        self.inputs.entries.extend(file.map(|file| Entry { file, input, through_script, state }));
    }

    fn binary(
        &mut self,
        path: &Path,
        bytes: &'a [u8],
        kind: FileKind,
        state: InputFlags,
    ) -> Option<File> {
        if kind == FileKind::Archive {
            return self.archive(path, bytes, state);
        }
        self.search.machine = self.search.machine.or_else(|| search::machine(bytes));
        let label = path.display().to_string();
        Some(File::Object(self.object(label, Some(path), path.into(), bytes, Some(kind))))
    }

    fn read(&self, path: &Path) -> Option<&'a [u8]> {
        let warn = |error: &_| self.warn(Warning::io(path, error));
        self.host.read(path).inspect_err(warn).ok()
    }

    /// The part of a universal binary that `-arch` selects. Any other file is itself.
    fn slice(&self, bytes: &'a [u8]) -> &'a [u8] {
        let cpu = match self.command.options.cpu.as_deref() {
            Some("arm64" | "arm64e") => "aarch64",
            Some("i386") => "i686",
            cpu => cpu.unwrap_or(std::env::consts::ARCH),
        };
        let slices = bytes.starts_with(b"\xca\xfe\xba").then(|| file::universal_slices(bytes));
        let mut slices = slices.into_iter().flatten().flatten();
        slices.find(|slice| slice.0 == cpu).map_or(bytes, |slice| slice.1)
    }

    /// Loads what a linker script names. False if it cannot be followed.
    fn script(&mut self, path: &Path, text: &'a [u8], input: usize, state: InputFlags) -> bool {
        let cause = "not bitcode, an object file, an archive or a linker script";
        let script = host::refuse_wide_text(text)
            .map_err(|error| Warning::io(path, &error))
            .and_then(|()| Script::parse(text).ok_or_else(|| Warning::new(path.display(), cause)));
        let entered = script.and_then(|script| {
            let entered = self.scripts.enter(host::identity(self.host, path), text.len());
            entered.map(|()| script).map_err(|error| Warning::io(path, &error))
        });
        let Ok(script) = entered.map_err(|warning| self.warn(warning)) else { return false };
        script.library_folders.iter().for_each(|folder| self.search.add_folder(folder));
        let mut files = Vec::new();
        for (name, grouped) in script.inputs.iter().cloned() {
            if self.scripts.has_failed() {
                break;
            }
            let own_group =
                self.command.inputs.get(input).filter(|_| grouped).map(|it| it.words.start);
            let state = InputFlags { group: state.group.or(own_group), ..state };
            let found = if let Some(library) = name.strip_prefix(b"-l") {
                self.library(library, input, state)
            } else {
                let name = host::path(&name);
                let found = self.search.file(&name, Some(path)).unwrap_or(name);
                self.file(&found, input, state);
                Some(found)
            };
            files.extend(found.map(|found| (name, found)));
        }
        self.scripts.leave();
        let input = Some(input).filter(|_| !self.scripts.is_inside());
        self.inputs.scripts.push(LoadedScript { path: path.into(), text, script, input, files });
        true
    }

    fn archive(&mut self, path: &Path, bytes: &'a [u8], state: InputFlags) -> Option<File> {
        let warn = |error: &_| self.warn(Warning::new(path.display(), error));
        let file = archive::Archive::parse(bytes).inspect_err(warn).ok()?;
        let (number, first) = (self.inputs.archives.len(), self.inputs.objects.len());
        for member in file.members() {
            let name = host::path(member.name);
            let label = format!("{}({})", path.display(), name.display());
            let own_path = member.bytes.is_none().then(|| member.thin_path(path));
            let own_path = own_path.as_deref().unwrap_or(path);
            let bytes = member.bytes.or_else(|| self.read(own_path)).unwrap_or_default();
            let object = self.object(label, Some(own_path), name, bytes, FileKind::of(bytes));
            self.inputs.objects[object].archive = Some(number);
        }
        let members = first..self.inputs.objects.len();
        self.inputs.archives.push(LoadedArchive {
            path: path.into(),
            members,
            unexported: state.unexported,
            file,
        });
        Some(File::Archive(number))
    }

    fn object(
        &mut self,
        label: String,
        path: Option<&Path>,
        name: PathBuf,
        bytes: &'a [u8],
        kind: Option<FileKind>,
    ) -> ObjectId {
        let (id, first) = (self.inputs.objects.len(), self.inputs.units.len());
        let (command, host) = (self.command, self.host);
        let origin = UnitSource {
            command,
            host,
            budget: &self.budget,
            object: id,
            label: &label,
            path: path.map(Into::into),
        };
        let bitcode = match kind {
            Some(FileKind::Bitcode) => Some(bytes),
            Some(FileKind::Object) => self.embedded_bitcode(bytes),
            _ => None,
        };
        let units = match (bitcode, kind) {
            (Some(bitcode), _) => origin.bitcode(bitcode),
            (_, Some(FileKind::GccLto)) if self.runs_gcc_plugin() => origin.gcc(bytes),
            (_, Some(FileKind::Object)) => {
                object::File::parse(bytes).map(|_| Vec::new()).map_err(crate::Error::object)
            }
            _ => Ok(Vec::new()),
        };
        match units {
            Ok(units) => self.inputs.units.extend(units),
            Err(cause) => self.warn(Warning::new(&label, cause)),
        }
        self.inputs.objects.push(Object {
            label,
            name,
            archive: None,
            bytes,
            bitcode,
            shared: matches!(kind, Some(FileKind::SharedLibrary | FileKind::Executable)),
            units: first..self.inputs.units.len(),
            declarations: OnceCell::new(),
        });
        id
    }

    /// The bitcode that this link optimises in place of an object's machine code.
    fn embedded_bitcode(&self, bytes: &'a [u8]) -> Option<&'a [u8]> {
        let (options, is_rustc) = (&self.command.options, self.command.tool == Tool::Rustc);
        let through_plugin = options.plugin.is_some()
            || (self.command.tool == Tool::Driver(Family::Clang)
                && options.lto == Some(true)
                && options.linker == Linker::Gnu);
        let embedded = (is_rustc || options.fat_objects || through_plugin)
            .then(|| file::embedded_bitcode(bytes))??;
        (embedded.fat_lto != is_rustc).then_some(embedded.bytes)
    }

    /// If not, the linker takes the machine code of GCC's fat objects.
    fn runs_gcc_plugin(&self) -> bool {
        *self.runs_gcc_plugin.get_or_init(|| {
            let options = &self.command.options;
            let loads_it = match self.command.tool {
                Tool::Driver(_) => !self.command.is_clang(self.host),
                Tool::Linker(_) => options.plugin.is_some(),
                _ => false,
            };
            loads_it && options.linker != Linker::Lld && options.lto != Some(false)
        })
    }
}

/// Whether this is a `.tbd` file, which stands for a shared library on Darwin.
fn is_text_stub(bytes: &[u8]) -> bool {
    bytes.starts_with(b"---") || memchr::memmem::find(bytes, b"\"tapi_tbd_version\"").is_some()
}
