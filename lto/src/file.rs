//! Binary inputs: what kind a file is, and the bitcode inside an object.

use object::{Object, ObjectKind, ObjectSection};

use crate::{Error, gcc};

/// What a binary input is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FileKind {
    /// LLVM bitcode, raw or behind Darwin's wrapper header.
    Bitcode,
    /// An object with GCC's intermediate code, slim or fat.
    GccLto,
    /// A relocatable ELF, Mach-O or COFF object. It may hold [`bitcode`] too.
    Object,
    /// A shared library.
    SharedLibrary,
    /// A linked program.
    Executable,
    /// A member of a Windows import library.
    Import,
    /// Mach-O files for several CPUs in one.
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
pub(crate) struct EmbeddedBitcode<'a> {
    /// The section's contents.
    pub(crate) bytes: &'a [u8],
    /// Whether the section is `.llvm.lto`, from `-ffat-lto-objects`, which a linker may optimise in
    /// place of the machine code. Linkers ignore `.llvmbc`; rustc reads it.
    pub(crate) fat_lto: bool,
}

/// The bitcode in a file: all of it, or an object's `.llvm.lto`, `.llvmbc` or `__LLVM,__bitcode`
/// section.
pub fn bitcode(bytes: &[u8]) -> Option<&[u8]> {
    match FileKind::of(bytes)? {
        FileKind::Bitcode => Some(bytes),
        _ => embedded_bitcode(bytes).map(|embedded| embedded.bytes),
    }
}

pub(crate) fn embedded_bitcode(object: &[u8]) -> Option<EmbeddedBitcode<'_>> {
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
pub(crate) fn universal_slices(bytes: &[u8]) -> Result<Vec<(&'static str, &[u8])>, Error> {
    use object::read::macho::{FatArch, MachOFatFile};

    fn slices<Header: FatArch>(bytes: &[u8]) -> object::Result<Vec<(&'static str, &[u8])>> {
        let file = MachOFatFile::<Header>::parse(bytes)?;
        let slice =
            |arch: &Header| Ok((crate::native::cpu(arch.architecture()), arch.data(bytes)?));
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
