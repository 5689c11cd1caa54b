//! Mending bitcode itself: protecting what asm names, restricting scope, and stripping.

mod index;
mod scope;

use asmlens_bitcode::{self as ir, BitcodeFile, Edits, StripMode};
use rustc_hash::FxHashSet;

use self::index::Index;
use crate::{Error, Module, Name, ReadError, Reader};

/// Why a [`ModuleSet`] could not be changed or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RestrictError {
    /// A file is corrupt, or has something that cannot be read or renumbered.
    #[error(transparent)]
    File(#[from] ReadError),
    /// What this module's asm names is not known. See [`ModuleSet::modules`] for the diagnostics.
    #[error("{0}: its asm has errors, so what it names is not known")]
    Asm(String),
}

/// Bitcode modules that will be linked together, and the changes to make to them.
///
/// Add every module and must-preserve symbol, then apply changes, then write. The modules are never
/// merged: each file that goes in comes out.
///
/// ```no_run
/// use asmlens_lto::{ModuleSet, Reader};
///
/// let (main, library) = (std::fs::read("main.bc")?, std::fs::read("library.bc")?);
/// let mut set = ModuleSet::new(Reader::default());
/// set.add("main.bc", &main)?;
/// set.add("library.bc", &library)?;
/// set.must_preserve("main");
/// set.internalize()?;
/// for (name, bytes) in ["main.bc", "library.bc"].iter().zip(set.write()?) {
///     std::fs::write(name, bytes)?;
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct ModuleSet<'a> {
    reader: Reader<'a>,
    files: Vec<(String, BitcodeFile<'a>)>,
    /// One for each module of each file, as far as they have been read.
    modules: Vec<Module>,
    /// One for each module of each file.
    edits: Vec<Edits>,
    must_preserve: FxHashSet<Name>,
}

impl<'a> ModuleSet<'a> {
    /// An empty set, whose asm will be read by `reader`.
    pub fn new(reader: Reader<'a>) -> Self {
        let (files, modules, edits, must_preserve) = Default::default();
        Self { reader, files, modules, edits, must_preserve }
    }

    /// Adds the modules of a bitcode file. `name` is for messages.
    pub fn add(&mut self, name: &str, bytes: &'a [u8]) -> Result<(), RestrictError> {
        let file = BitcodeFile::parse(bytes).map_err(|cause| in_file(name, cause))?;
        self.edits.extend(file.modules.iter().map(|_| Edits::default()));
        self.files.push((name.into(), file));
        Ok(())
    }

    /// Keeps a symbol visible to the linker. The name is the linker's: `_main` on Darwin.
    pub fn must_preserve(&mut self, symbol: impl Into<Name>) {
        self.must_preserve.insert(symbol.into());
    }

    /// Each module, as it was added.
    pub fn bitcode(&self) -> impl Iterator<Item = &ir::Module<'a>> {
        units(&self.files).map(|(_, module)| module)
    }

    /// Each module's symbols and asm, with the diagnostics about that asm.
    pub fn modules(&mut self) -> Result<&[Module], RestrictError> {
        for (name, module) in units(&self.files).skip(self.modules.len()) {
            let module = self.reader.bitcode(name, module);
            self.modules.push(module.map_err(|cause| in_file(name, cause))?);
        }
        Ok(&self.modules)
    }

    /// Adds each definition that any module's asm names to its own module's `llvm.compiler.used`.
    pub fn protect(&mut self) -> Result<(), RestrictError> {
        self.plan(|index, edits| {
            for named in index.named_by_asm() {
                edits[named.module].protect(named.global);
            }
            // Even if the static is in the list already, LLVM overlooks `asm goto`.
            for (unit, edits) in index.units.iter().zip(edits) {
                for function in unit.functions_tied_by_asm() {
                    edits.forbid_import(function);
                }
            }
            Ok(())
        })
    }

    /// Protects, and makes internal each definition that nothing outside its module needs.
    pub fn internalize(&mut self) -> Result<(), RestrictError> {
        self.protect()?;
        let must_preserve = self.must_preserve.clone();
        self.plan(|index, edits| scope::restrict(index, &must_preserve, edits))
    }

    /// Strips every module. A name that asm mentions survives; only then is the asm read at all.
    pub fn strip(&mut self, mode: StripMode) -> Result<(), RestrictError> {
        if mode.strips_names() {
            self.plan(|index, edits| {
                for named in index.named_by_asm() {
                    edits[named.module].keep_name(named.global);
                }
                Ok(())
            })?;
        }
        for edits in &mut self.edits {
            edits.strip(mode);
        }
        Ok(())
    }

    /// The statics that asm names, and that full LTO may rename because another module has the same
    /// name: each with its module's name. Protection cannot prevent that.
    pub fn clashing_statics(&mut self) -> Result<Vec<(String, Name)>, RestrictError> {
        self.plan(|index, _| Ok(index.clashing_statics()))
    }

    /// The changed files, in the order in which they were added.
    pub fn write(&self) -> Result<Vec<Vec<u8>>, RestrictError> {
        let mut edits = self.edits.as_slice();
        let write = |(name, file): &(String, BitcodeFile<'_>)| {
            let own = edits.split_off(..file.modules.len()).unwrap_or_default();
            file.write(own).map_err(|cause| in_file(name, cause))
        };
        self.files.iter().map(write).collect()
    }

    /// Lets `decide` add edits, once it is known what all the asm names.
    fn plan<T>(
        &mut self,
        decide: impl FnOnce(&Index<'_, '_>, &mut [Edits]) -> Result<T, RestrictError>,
    ) -> Result<T, RestrictError> {
        if let Some(faulty) = self.modules()?.iter().find(|module| !module.is_complete()) {
            return Err(RestrictError::Asm(faulty.name.clone()));
        }
        let index = Index::new(units(&self.files).map(|(_, ir)| ir), &self.modules)?;
        decide(&index, &mut self.edits)
    }
}

/// Each module, with its file's name.
fn units<'f, 'a>(
    files: &'f [(String, BitcodeFile<'a>)],
) -> impl Iterator<Item = (&'f str, &'f ir::Module<'a>)> {
    files.iter().flat_map(|(name, file)| file.modules.iter().map(|ir| (name.as_str(), ir)))
}

fn in_file(name: &str, cause: impl Into<Error>) -> RestrictError {
    ReadError { name: name.into(), cause: cause.into() }.into()
}
