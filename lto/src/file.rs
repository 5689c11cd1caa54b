//! Binary inputs: what kind a file is, an archive's members, and the bitcode inside an object.

use std::path::{Path, PathBuf};

use object::read::archive::ArchiveFile;
use object::{Object, ObjectKind, ObjectSection};
use rustc_hash::FxHashMap;

use crate::{Error, gcc};

/// What a binary input is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FileKind {
    /// LLVM bitcode, raw or behind Darwin's wrapper header.
    Bitcode,
    /// An object with GCC's intermediate code, slim or fat.
    GccLto,
    /// A relocatable ELF, Mach-O or COFF object. It may hold [`embedded_bitcode`] too.
    Object,
    /// A shared library.
    SharedLibrary,
    /// A linked program.
    Executable,
    /// A member of a Windows import library.
    Import,
    /// Mach-O files for several CPUs in one: see [`universal_slices`].
    Universal,
    /// An `ar` archive, thin or not; an rlib is one.
    Archive,
}

impl FileKind {
    /// Tells the kind by content. A corrupt object counts as [`FileKind::Object`], so that reading
    /// it gives the cause.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        use object::FileKind as Magic;
        match bytes {
            [b'B', b'C', 0xc0, 0xde, ..] | [0xde, 0xc0, 0x17, 0x0b, ..] => {
                return Some(Self::Bitcode);
            }
            _ if bytes.starts_with(b"!<arch>\n") || bytes.starts_with(b"!<thin>\n") => {
                return Some(Self::Archive);
            }
            _ => {}
        }
        match Magic::parse(bytes) {
            Ok(Magic::CoffImport) => return Some(Self::Import),
            Ok(Magic::MachOFat32 | Magic::MachOFat64) => return Some(Self::Universal),
            Ok(Magic::DyldCache) => return None,
            // Two bytes make a COFF header's magic, and text may well start with them.
            Ok(Magic::Coff) if !bytes.iter().take(20).any(|&byte| byte == 0) => return None,
            Ok(_) => {}
            Err(_) => return bytes.starts_with(b"\x7fELF").then_some(Self::Object),
        }
        let Ok(file) = object::File::parse(bytes) else { return Some(Self::Object) };
        Some(match file.kind() {
            ObjectKind::Dynamic => Self::SharedLibrary,
            ObjectKind::Executable => Self::Executable,
            _ if gcc::has_lto_sections(&file) => Self::GccLto,
            _ => Self::Object,
        })
    }
}

/// Bitcode that lies in a section of a machine-code object.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct EmbeddedBitcode<'a> {
    /// The section's contents.
    pub bytes: &'a [u8],
    /// Whether the section is `.llvm.lto`, from `-ffat-lto-objects`, which a linker may optimise in
    /// place of the machine code. Linkers ignore `.llvmbc`; rustc reads it.
    pub fat_lto: bool,
}

/// The bitcode in an object's `.llvm.lto`, `.llvmbc` or `__LLVM,__bitcode` section.
pub fn embedded_bitcode(object: &[u8]) -> Option<EmbeddedBitcode<'_>> {
    let file = object::File::parse(object).ok()?;
    [".llvm.lto", ".llvmbc", "__bitcode"].into_iter().find_map(|name| {
        let section = file.sections().find(|section| section.name_bytes() == Ok(name.as_bytes()));
        let bytes = section?.data().ok()?;
        // `-fembed-bitcode=marker` leaves a section of one byte.
        (FileKind::of(bytes) == Some(FileKind::Bitcode))
            .then_some(EmbeddedBitcode { bytes, fat_lto: name == ".llvm.lto" })
    })
}

/// The files in a Mach-O universal binary, each with the name of its CPU.
pub fn universal_slices(bytes: &[u8]) -> Result<Vec<(&'static str, &[u8])>, Error> {
    use object::read::macho::{FatArch, MachOFatFile};

    fn slices<Arch: FatArch>(bytes: &[u8]) -> object::Result<Vec<(&'static str, &[u8])>> {
        let file = MachOFatFile::<Arch>::parse(bytes)?;
        let slice = |arch: &Arch| Ok((crate::native::cpu(arch.architecture()), arch.data(bytes)?));
        file.arches().iter().map(slice).collect()
    }
    let slices = match object::FileKind::parse(bytes) {
        Ok(object::FileKind::MachOFat64) => slices::<object::macho::FatArch64>(bytes),
        _ => slices::<object::macho::FatArch32>(bytes),
    };
    let slices = slices.map_err(Error::object)?;
    if slices.iter().map(|(_, slice)| slice.len()).sum::<usize>() >= bytes.len() {
        return Err(Error::Object("the parts of this universal binary overlap".into()));
    }
    Ok(slices)
}

/// An `ar` archive in the GNU, BSD or Windows layout.
#[derive(Debug)]
pub struct Archive<'a> {
    bytes: &'a [u8],
    file: ArchiveFile<'a>,
    members: Vec<Member<'a>>,
}

/// A file in an [`Archive`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Member<'a> {
    /// Its name, which need not be unique.
    pub name: &'a [u8],
    /// Its contents. In a thin archive they are `None`, and lie at [`Member::thin_path`].
    pub bytes: Option<&'a [u8]>,
}

impl Member<'_> {
    /// Where the contents are, if the archive at `archive` is thin.
    pub fn thin_path(&self, archive: &Path) -> PathBuf {
        #[cfg(unix)]
        let name = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(self.name);
        #[cfg(not(unix))]
        let name = &*String::from_utf8_lossy(self.name);
        archive.with_file_name(name)
    }
}

/// A row of an archive's index.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct IndexEntry<'a> {
    /// The symbol's name.
    pub symbol: &'a [u8],
    /// The position in [`Archive::members`] of the member that defines it.
    pub member: usize,
}

impl<'a> Archive<'a> {
    /// Reads the members' headers.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        let file = ArchiveFile::parse(bytes).map_err(Error::archive)?;
        let members = file.members().map(|member| {
            let member = member.map_err(Error::archive)?;
            let contents = (!member.is_thin()).then(|| member.data(bytes)).transpose();
            let bytes = contents.map_err(|_| {
                Error::Archive(format!("member `{}` is cut short", member.name().escape_ascii()))
            })?;
            Ok(Member { name: member.name(), bytes })
        });
        Ok(Self { bytes, file, members: members.collect::<Result<_, Error>>()? })
    }

    /// The members in order, without the index and the table of long names.
    pub fn members(&self) -> &[Member<'a>] {
        &self.members
    }

    /// The index that linkers search, or `None` if the archive has none.
    pub fn index(&self) -> Result<Option<Vec<IndexEntry<'a>>>, Error> {
        let Some(symbols) = self.file.symbols().map_err(Error::archive)? else { return Ok(None) };
        // The index gives the offset of a member's header. A thin member has no data to tell it by.
        let offset = |member: object::read::archive::ArchiveMember<'_>| {
            let header = std::ptr::from_ref(member.header()?);
            Some((header.addr() - self.bytes.as_ptr().addr()) as u64)
        };
        let offsets = self.file.members().flatten().map(offset).enumerate();
        let positions: FxHashMap<_, _> = offsets.filter_map(|(i, at)| Some((at?, i))).collect();
        let entries = symbols.map(|symbol| {
            let symbol = symbol.map_err(Error::archive)?;
            let member = *positions.get(&symbol.offset().0).ok_or_else(|| {
                let name = symbol.name().escape_ascii();
                Error::Archive(format!("the index entry for `{name}` points at no member"))
            })?;
            Ok(IndexEntry { symbol: symbol.name(), member })
        });
        entries.collect::<Result<_, _>>().map(Some)
    }
}
