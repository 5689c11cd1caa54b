//! GCC's LTO objects, slim or fat: their symbol table and their asm.
//!
//! The sections are named `.gnu.lto_NAME.ID`, where the id tells apart the translation units that
//! `ld -r` has put into one file. Most of their content is a tree format that changes with every
//! release. This reads only the parts that stay put: the linker plugin's symbol table, the list of
//! file-scope asm, and the string table that ends each section.

mod compression;
mod dump;
mod stream;
mod symtab;

use std::ops::RangeInclusive;

use asmlens_targets::mc::ObjectFormat;
use object::{Object, ObjectSection, ObjectSymbol};
use rustc_hash::FxHashMap;

pub(crate) use self::dump::{
    AsmStatement, Node, Usage, asm_statements, defined_nodes, functions, nodes,
};
pub use self::stream::AsmCandidate;
use self::stream::Stream;
use crate::budget::Budget;
use crate::{Error, Reader, Symbol, native};

/// The major releases of GCC whose objects are read.
pub(crate) const VERSIONS: RangeInclusive<u16> = 10..=16;

const PREFIX: &[u8] = b".gnu.lto_";

/// What is wrong with a section.
type Fault = &'static str;

/// An object that holds GCC's intermediate code.
#[derive(Debug)]
#[non_exhaustive]
pub struct GccObject<'a> {
    /// A triple with the file's CPU and format.
    pub triple: String,
    /// The file's format.
    pub format: ObjectFormat,
    /// The options that it was compiled with, as far as GCC keeps them.
    pub options: Vec<String>,
    /// Its translation units: one, unless it is the output of `ld -r`.
    pub units: Vec<Unit<'a>>,
}

/// A translation unit in a [`GccObject`].
#[derive(Debug, Default)]
pub struct Unit<'a> {
    version: Option<u16>,
    /// The sections that every unit has, by names such as `.symtab`.
    tables: Vec<Body<'a>>,
    bodies: Vec<Body<'a>>,
}

/// The section that holds one function, or one variable's large initial value.
#[derive(Clone, Debug)]
pub struct Body<'a> {
    name: &'a [u8],
    section: &'a [u8],
    bytes: &'a [u8],
    budget: Budget,
}

/// What a [`Body`] holds.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BodyContents {
    /// Whether it is a function, not a variable.
    pub(crate) is_function: bool,
    /// The size of a function's intermediate code, in bytes; for a variable, 0.
    pub(crate) size: usize,
    /// A hash of the strings that may be constraints or clobbers, if there are candidates.
    pub(crate) constraints: u64,
    /// The strings that look like the templates of asm statements.
    pub candidates: Vec<AsmCandidate>,
}

pub(crate) fn has_lto_sections(file: &object::File<'_>) -> bool {
    file.sections().any(|section| section.name_bytes().is_ok_and(|name| name.starts_with(PREFIX)))
}

/// Whether an object has no machine code. This holds for any release of GCC.
pub(crate) fn is_slim(bytes: &[u8]) -> bool {
    let Ok(file) = object::File::parse(bytes) else { return false };
    let is_marker = |name: &[u8]| name.ends_with(b"__gnu_lto_slim");
    file.symbols().any(|symbol| symbol.name_bytes().is_ok_and(is_marker))
}

impl Reader<'_> {
    /// Finds the sections of a GCC LTO object, and checks its version. Nothing is decompressed yet.
    pub fn gcc_object<'a>(&self, bytes: &'a [u8]) -> Result<GccObject<'a>, Error> {
        GccObject::parse(bytes, &self.budget)
    }
}

impl<'a> GccObject<'a> {
    pub(crate) fn parse(bytes: &'a [u8], budget: &Budget) -> Result<Self, Error> {
        let file = object::File::parse(bytes).map_err(Error::object)?;
        let mut options = Vec::new();
        let mut units = Vec::new();
        let mut positions = FxHashMap::default();
        let mut room = bytes.len();
        for section in file.sections() {
            let full_name = section.name_bytes().map_err(Error::object)?;
            let Some(name) = full_name.strip_prefix(PREFIX) else { continue };
            let bytes = section.data().map_err(Error::object)?;
            room = room
                .checked_sub(bytes.len())
                .ok_or_else(|| Error::Object("its sections overlap".into()))?;
            if name == b".opts" {
                options = split_options(bytes);
                continue;
            }
            let (name, id) = split_id(name);
            let position = *positions.entry(id).or_insert_with(|| {
                units.push(Unit::default());
                units.len() - 1
            });
            units[position].add(Body { name, section: full_name, bytes, budget: budget.clone() });
        }
        for unit in &units {
            if !unit.version.is_some_and(|major| VERSIONS.contains(&major)) {
                return Err(Error::GccVersion(unit.version));
            }
        }
        let (triple, format) = (native::triple(&file), native::format(&file));
        Ok(Self { triple, format, options, units })
    }

    /// Whether the asm is in Intel syntax, by `-masm=intel`.
    pub(crate) fn is_intel_syntax(&self) -> bool {
        let last = self.options.iter().rfind(|option| option.starts_with("-masm="));
        last.is_some_and(|option| option == "-masm=intel")
    }
}

impl<'a> Unit<'a> {
    fn add(&mut self, mut section: Body<'a>) {
        if section.name == b".lto" {
            self.version = section.bytes.first_chunk().map(|bytes| match *bytes {
                // GCC 10 calls its format 9. GCC 9 itself has no such section.
                [0, 9] | [9, 0] => 10,
                // The compiler wrote it in its own byte order, and no release is past 255.
                [0, major] | [major, _] => major.into(),
            });
        } else if section.name.starts_with(b".") {
            self.tables.push(section);
        } else {
            // `NAME.ORDER`
            section.name = split_last_dot(section.name).map_or(section.name, |(name, _)| name);
            self.bodies.push(section);
        }
    }

    fn table(&self, name: &str) -> Option<&Body<'a>> {
        self.tables.iter().find(|table| table.name == name.as_bytes())
    }

    /// The major release of GCC that wrote it.
    pub fn version(&self) -> u16 {
        self.version.unwrap_or_default()
    }

    /// The symbols as the linker plugin sees them: no static ones, and none from asm.
    pub(crate) fn symbols(&self) -> Result<Vec<Symbol>, Error> {
        let table = self.table(".symtab").ok_or_else(|| Error::GccSection {
            section: ".gnu.lto_.symtab".into(),
            cause: "it is missing".into(),
        })?;
        let extension = self.table(".ext_symtab").map_or(&[][..], |table| table.bytes);
        symtab::parse(table.bytes, extension).map_err(|fault| table.error(fault))
    }

    /// The text of each file-scope `asm`, in source order.
    pub fn file_scope_asm(&self) -> Result<Vec<Vec<u8>>, Error> {
        let Some(table) = self.table(".asm") else { return Ok(Vec::new()) };
        table.read(|stream| {
            let (budget, stored) = (&table.budget, table.bytes.len());
            let mut room = budget.room_for(stored);
            let texts = stream.file_scope_asm(self.version(), &mut room);
            budget.spend(stored, budget.room_for(stored) - room)?;
            texts
        })
    }

    /// Hands over the strings of the declarations: the names of all functions and variables, static
    /// ones too, unmarked among those of types, fields and files.
    pub(crate) fn each_declaration_string(
        &self,
        mut visit: impl FnMut(&[u8]),
    ) -> Result<(), Error> {
        let Some(table) = self.table(".decls") else { return Ok(()) };
        table.read(|stream| stream.each_string(|_, string| visit(string)))
    }

    /// The sections of the functions, static ones too, and of some variables.
    pub fn bodies(&self) -> &[Body<'a>] {
        &self.bodies
    }
}

impl<'a> Body<'a> {
    /// The function's or variable's assembler name, without the platform's leading underscore.
    pub fn name(&self) -> &'a [u8] {
        self.name
    }

    /// Decompresses the section and looks for asm in it.
    pub fn contents(&self) -> Result<BodyContents, Error> {
        let read = || {
            let function = Stream::of_function(self.bytes, &self.budget)?;
            let candidates = function.as_ref().map_or(Ok(Vec::new()), Stream::asm_candidates)?;
            let with_asm = function.as_ref().filter(|_| !candidates.is_empty());
            Ok(BodyContents {
                constraints: with_asm.map_or(Ok(0), Stream::hash_of_constraints)?,
                is_function: function.is_some(),
                size: function.as_ref().map_or(0, Stream::len),
                candidates,
            })
        };
        read().map_err(|fault| self.error(fault))
    }

    fn read<T>(&self, read: impl FnOnce(&Stream) -> Result<T, Fault>) -> Result<T, Error> {
        Stream::decompress(self.bytes, &self.budget)
            .and_then(|s| read(&s))
            .map_err(|fault| self.error(fault))
    }

    fn error(&self, cause: Fault) -> Error {
        Error::GccSection { section: self.section.escape_ascii().to_string(), cause: cause.into() }
    }
}

fn split_last_dot(name: &[u8]) -> Option<(&[u8], &[u8])> {
    let dot = memchr::memrchr(b'.', name).filter(|&dot| dot > 0)?;
    Some((&name[..dot], &name[dot + 1..]))
}

/// `NAME.ID`. The output of an incremental LTO link has no id.
fn split_id(name: &[u8]) -> (&[u8], &[u8]) {
    match split_last_dot(name) {
        Some((stem, id)) if stem.starts_with(b".") || stem.contains(&b'.') => (stem, id),
        _ => (name, &[]),
    }
}

/// `'-O2' '-flto'`, with a quote inside an option written `'\''`.
fn split_options(bytes: &[u8]) -> Vec<String> {
    let first = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
    let text = String::from_utf8_lossy(first);
    let inner = text.strip_prefix('\'').and_then(|text| text.strip_suffix('\''));
    inner.map_or(Vec::new(), |text| text.split("' '").map(|o| o.replace(r"'\''", "'")).collect())
}
