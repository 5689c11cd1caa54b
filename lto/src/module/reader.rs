//! From the bytes of any input to its modules.

use std::path::{Path, PathBuf};

use asmlens_bitcode::BitcodeFile;
use asmlens_targets::Triple;

use super::{Module, ModuleKind};
use crate::archive::Archive;
use crate::budget::Budget;
use crate::file::{self, FileKind};
use crate::native::NativeObject;
use crate::{Error, Host};

/// How deep archives may lie in one another.
const MAX_ARCHIVE_DEPTH: usize = 8;

/// An input, or a member of one, that could not be read.
#[derive(Debug, thiserror::Error)]
#[error("{name}: {cause}")]
#[non_exhaustive]
pub struct ReadError {
    /// The file, or `ARCHIVE(MEMBER)`.
    pub name: String,
    /// What is wrong with it.
    pub cause: Error,
}

/// Reads assembly, bitcode, objects and archives into [`Module`]s.
///
/// Some limits on hostile input hold across all that one reader and its clones read.
#[derive(Clone)]
pub struct Reader<'a> {
    pub(super) host: &'a dyn Host,
    pub(super) target: Option<&'a Triple>,
    machine_code: bool,
    /// Whether to ask `lto-dump` only about asm that may define a global symbol.
    pub(crate) confirms_little: bool,
    pub(crate) budget: Budget,
    /// Where `.include` looks, if not beside the module.
    pub(crate) folders: Option<Vec<PathBuf>>,
}

impl Default for Reader<'_> {
    fn default() -> Self {
        Self::new(&())
    }
}

impl<'a> Reader<'a> {
    /// A reader that gets files from `host`.
    pub fn new(host: &'a dyn Host) -> Self {
        Self {
            host,
            target: None,
            machine_code: false,
            confirms_little: false,
            budget: Budget::default(),
            folders: None,
        }
    }

    /// Reads asm for this target, whatever a module's own is.
    #[must_use]
    pub fn with_target(self, target: Option<&'a Triple>) -> Self {
        Self { target, ..self }
    }

    /// Of an object that has both, reads the machine code and not the intermediate code.
    #[must_use]
    pub fn prefer_machine_code(self, machine_code: bool) -> Self {
        Self { machine_code, ..self }
    }

    /// Reads bitcode or an object. Most hold one module.
    pub fn object(&self, name: &str, bytes: &[u8]) -> Result<Vec<Module>, Error> {
        let bitcode = match FileKind::of(bytes).ok_or(Error::UnknownFormat)? {
            FileKind::Bitcode => Some(bytes),
            FileKind::GccLto if !self.machine_code || crate::gcc::is_slim(bytes) => {
                return self.gcc(name, bytes);
            }
            FileKind::Object if !self.machine_code => {
                file::embedded_bitcode(bytes).map(|embedded| embedded.bytes)
            }
            _ => None,
        };
        if let Some(bitcode) = bitcode {
            let file = BitcodeFile::parse(bitcode)?;
            return file.modules.iter().map(|ir| self.bitcode(name, ir)).collect();
        }
        let NativeObject { triple, format, symbols } = NativeObject::parse(bytes)?;
        let module = Module::new(name, ModuleKind::Object, triple, format);
        Ok(vec![Module { symbols, ..module }.sorted()])
    }

    /// Reads any binary input, and hands over each module in turn. One bad member of an archive
    /// costs only itself.
    pub fn each_module(
        &self,
        path: &Path,
        bytes: &[u8],
        visit: &mut dyn FnMut(Result<Module, ReadError>),
    ) {
        self.each_object(path, bytes, &mut |name, bytes| match bytes
            .and_then(|bytes| self.object(name, bytes))
        {
            Ok(modules) => modules.into_iter().for_each(|module| visit(Ok(module))),
            Err(cause) => visit(Err(ReadError { name: name.into(), cause })),
        });
    }

    /// Opens archives and universal binaries, and hands over the name and contents of each file in
    /// them; any other input, as it is. A member that is no object is passed over, as linkers do.
    pub fn each_object(
        &self,
        path: &Path,
        bytes: &[u8],
        visit: &mut impl FnMut(&str, Result<&[u8], Error>),
    ) {
        Walk { host: self.host, visit, depth: 0 }.file(&path.display().to_string(), path, bytes);
    }
}

struct Walk<'a, V> {
    host: &'a dyn Host,
    visit: V,
    /// How many archives are open.
    depth: usize,
}

impl<V: FnMut(&str, Result<&[u8], Error>)> Walk<'_, V> {
    fn file(&mut self, name: &str, path: &Path, bytes: &[u8]) {
        let outcome = match FileKind::of(bytes) {
            None if self.depth > 0 => Ok(()),
            Some(FileKind::Archive | FileKind::Universal) if self.depth >= MAX_ARCHIVE_DEPTH => {
                Err(Error::Archive(format!("archives nest past the limit of {MAX_ARCHIVE_DEPTH}")))
            }
            // `ar` flattens thin archives, so this one is damaged, and may name the one around it.
            Some(FileKind::Archive) if self.depth > 0 && bytes.starts_with(b"!<thin>\n") => {
                Err(Error::Archive("a thin archive lies inside another".into()))
            }
            Some(kind @ (FileKind::Archive | FileKind::Universal)) => {
                self.depth += 1;
                let outcome = match kind {
                    FileKind::Archive => self.archive(name, path, bytes),
                    _ => self.universal(name, path, bytes),
                };
                self.depth -= 1;
                outcome
            }
            _ => return (self.visit)(name, Ok(bytes)),
        };
        if let Err(cause) = outcome {
            (self.visit)(name, Err(cause));
        }
    }

    fn archive(&mut self, name: &str, path: &Path, bytes: &[u8]) -> Result<(), Error> {
        for member in Archive::parse(bytes)?.members() {
            let name = format!("{name}({})", String::from_utf8_lossy(member.name));
            if let Some(bytes) = member.bytes {
                self.file(&name, path, bytes);
                continue;
            }
            let path = member.thin_path(path);
            match self.host.read(&path) {
                Ok(bytes) => self.file(&name, &path, bytes),
                Err(cause) => (self.visit)(&name, Err(cause.into())),
            }
        }
        Ok(())
    }

    fn universal(&mut self, name: &str, path: &Path, bytes: &[u8]) -> Result<(), Error> {
        for (cpu, slice) in file::universal_slices(bytes)? {
            self.file(&format!("{name}({cpu})"), path, slice);
        }
        Ok(())
    }
}
