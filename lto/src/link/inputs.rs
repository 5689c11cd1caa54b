//! The files that a link loads: objects, archives' members, libraries, and what scripts add.

use std::cell::{OnceCell, RefCell};
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::Warning;
use super::command::InputFlags;
use super::resolve::Declaration;
use super::script::Script;
use super::unit::Unit;
use crate::archive;

pub(super) type ObjectId = usize;

/// Everything that the command names.
#[derive(Default)]
pub(super) struct Inputs<'a> {
    /// In the order in which the linker meets them.
    pub(super) entries: Vec<Entry>,
    pub(super) objects: Vec<Object<'a>>,
    pub(super) archives: Vec<LoadedArchive<'a>>,
    pub(super) units: Vec<Unit<'a>>,
    /// The linker scripts. One that is included comes before the one that includes it.
    pub(super) scripts: Vec<LoadedScript<'a>>,
    /// Whether a source did not compile, so that the command will fail for a reason of its own.
    pub(super) has_broken_source: bool,
    /// What the compiler printed, if the command's sources were compiled.
    pub(super) compiler_messages: Option<Vec<u8>>,
    pub(super) warnings: RefCell<Vec<Warning>>,
}

pub(super) struct LoadedScript<'a> {
    pub(super) path: PathBuf,
    pub(super) text: &'a [u8],
    pub(super) script: Script,
    /// Which of the command's inputs it is, unless a script names it.
    pub(super) input: Option<usize>,
    /// Each input that it names, and where that was found.
    pub(super) files: Vec<(Vec<u8>, PathBuf)>,
}

impl Inputs<'_> {
    /// The first mention of an object, or of its archive.
    pub(super) fn entry_of(&self, id: ObjectId) -> Option<&Entry> {
        let file = self.objects[id].archive.map_or(File::Object(id), File::Archive);
        self.entries.iter().find(|entry| entry.file == file)
    }

    /// The file's name, as the linker knows it.
    pub(super) fn path(&self, file: File) -> &Path {
        match file {
            File::Object(id) => &self.objects[id].name,
            File::Archive(number) => &self.archives[number].path,
        }
    }
}

/// One mention of a file.
#[derive(Clone, Copy, Debug)]
pub(super) struct Entry {
    pub(super) file: File,
    /// Which of the command's inputs it is, or comes from.
    pub(super) input: usize,
    pub(super) through_script: bool,
    pub(super) state: InputFlags,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum File {
    Object(ObjectId),
    Archive(usize),
}

/// An object, a member or a shared library.
pub(super) struct Object<'a> {
    /// What messages call it, such as `libpart.a(first.o)`.
    pub(super) label: String,
    /// Its name as a member, or its path.
    pub(super) name: PathBuf,
    pub(super) archive: Option<usize>,
    pub(super) bytes: &'a [u8],
    /// Its bytes, or the part of them that is bitcode for this link to optimise.
    pub(super) bitcode: Option<&'a [u8]>,
    pub(super) shared: bool,
    /// Its LTO code. Machine code has none.
    pub(super) units: Range<usize>,
    /// See [`Inputs::declarations`].
    pub(super) declarations: OnceCell<Vec<Declaration>>,
}

pub(super) struct LoadedArchive<'a> {
    pub(super) path: PathBuf,
    pub(super) members: Range<ObjectId>,
    pub(super) unexported: bool,
    pub(super) file: archive::Archive<'a>,
}

impl<'a> LoadedArchive<'a> {
    /// The index, if there is a sound one.
    pub(super) fn index(&self) -> Option<Vec<(&'a [u8], ObjectId)>> {
        let entries = self.file.index().ok()??.into_iter();
        Some(entries.map(|entry| (entry.symbol, self.members.start + entry.member)).collect())
    }
}
