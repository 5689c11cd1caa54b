//! The symbol tables of machine-code files: ELF, Mach-O and COFF.

use asmlens_targets::Triple;
use asmlens_targets::cpu::ElfHeader;
use asmlens_targets::mc::{ByteOrder, ObjectFormat};
use object::{
    Architecture, BinaryFormat, File, Object, ObjectComdat, ObjectKind, ObjectSection,
    ObjectSymbol, SectionFlags, SectionIndex, SectionKind, SymbolFlags, SymbolKind, SymbolScope,
    SymbolSection, elf, macho, pe,
};
use rustc_hash::FxHashSet;

use crate::symbol::MAX_NAME_BYTES;
use crate::{Attributes, Definition, Error, Origin, Permissions, Scope, Symbol};

/// What a machine-code file defines and needs.
#[derive(Clone, Debug)]
pub(crate) struct NativeObject {
    /// A triple with the file's CPU and format. An ELF file does not name its system.
    pub(crate) triple: String,
    /// The file's format.
    pub(crate) format: ObjectFormat,
    /// The symbols, without those for files and sections. For a shared library, the dynamic ones.
    pub(crate) symbols: Vec<Symbol>,
}

impl NativeObject {
    /// Reads an object, a shared library, a program, or a member of an import library.
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, Error> {
        if object::FileKind::parse(bytes) == Ok(object::FileKind::CoffImport) {
            return import(bytes).map_err(Error::object);
        }
        let file = File::parse(bytes).map_err(Error::object)?;
        let grouped: FxHashSet<_> = file.comdats().flat_map(|comdat| comdat.sections()).collect();
        let dynamic = file.format() == BinaryFormat::Elf
            && (file.kind() == ObjectKind::Dynamic || file.symbol_table().is_none());
        let rows = if dynamic { file.dynamic_symbols() } else { file.symbols() };
        let symbols = rows.filter_map(|row| symbol(&file, &row, &grouped).transpose());
        let mut room = MAX_NAME_BYTES + bytes.len();
        let symbols = symbols.map(|symbol| symbol.map_err(Error::object)?.within(&mut room));
        Ok(Self {
            symbols: symbols.collect::<Result<_, _>>()?,
            triple: triple(&file),
            format: format(&file),
        })
    }
}

pub(crate) fn format(file: &File<'_>) -> ObjectFormat {
    match file.format() {
        BinaryFormat::MachO => ObjectFormat::MachO,
        BinaryFormat::Coff | BinaryFormat::Pe => ObjectFormat::Coff,
        _ => ObjectFormat::Elf,
    }
}

pub(crate) fn triple(file: &File<'_>) -> String {
    let system = match format(file) {
        ObjectFormat::MachO => "apple-darwin",
        ObjectFormat::Coff => "windows-gnu",
        _ if file.architecture() == Architecture::X86_64_X32 => "linux-gnux32",
        _ => "unknown-elf",
    };
    let name = match elf_header(file) {
        Some(header) => header.cpu_name().unwrap_or("unknown"),
        None => cpu(file.architecture()),
    };
    format!("{name}-{system}")
}

pub(crate) fn elf_header(file: &File<'_>) -> Option<ElfHeader> {
    use object::read::elf::FileHeader;
    let (machine, flags) = match file {
        File::Elf32(it) => {
            (it.elf_header().e_machine(it.endian()), it.elf_header().e_flags(it.endian()))
        }
        File::Elf64(it) => {
            (it.elf_header().e_machine(it.endian()), it.elf_header().e_flags(it.endian()))
        }
        _ => return None,
    };
    let byte_order = if file.is_little_endian() { ByteOrder::Little } else { ByteOrder::Big };
    Some(ElfHeader { machine, is_64: file.is_64(), byte_order, flags })
}

/// The CPUs of Mach-O and COFF files. Each CPU's facts say how ELF names it.
const CPUS: [(Architecture, &str); 7] = [
    (Architecture::X86_64, "x86_64"),
    (Architecture::I386, "i686"),
    (Architecture::Aarch64, "aarch64"),
    (Architecture::Aarch64_Ilp32, "aarch64_32"),
    (Architecture::Arm, "arm"),
    (Architecture::PowerPc, "powerpc"),
    (Architecture::PowerPc64, "powerpc64"),
];

/// The first part of the triple for a Mach-O or COFF file.
pub(crate) fn cpu(architecture: Architecture) -> &'static str {
    CPUS.iter().find(|it| it.0 == architecture).map_or("unknown", |it| it.1)
}

/// The inverse of [`cpu`].
pub(crate) fn architecture(triple: &Triple) -> Option<Architecture> {
    let key = |it: &Triple| (it.arch(), it.pointer_size());
    CPUS.iter().find(|it| it.1.parse().is_ok_and(|it| key(&it) == key(triple))).map(|it| it.0)
}

fn import(bytes: &[u8]) -> object::Result<NativeObject> {
    use object::read::coff::{ImportFile, ImportType};
    let file = ImportFile::parse(bytes)?;
    let (letter, permissions) = match file.import_type() {
        ImportType::Code => ('T', Permissions::Code),
        ImportType::Data => ('D', Permissions::Data),
        ImportType::Const => ('R', Permissions::ReadOnly),
    };
    let mut attributes = Attributes::new(Definition::Regular, Scope::Default);
    attributes.permissions = Some(permissions);
    let pointer = [b"__imp_", file.symbol()].concat();
    let thunk = (file.import_type() != ImportType::Data).then(|| file.symbol().to_vec());
    let symbol = |name: Vec<u8>| Symbol::new(name.into(), attributes, letter, Origin::Object);
    Ok(NativeObject {
        triple: format!("{}-windows-gnu", cpu(file.architecture())),
        format: ObjectFormat::Coff,
        symbols: [pointer].into_iter().chain(thunk).map(symbol).collect(),
    })
}

fn symbol(
    file: &File<'_>,
    row: &object::Symbol<'_, '_>,
    grouped: &FxHashSet<SectionIndex>,
) -> object::Result<Option<Symbol>> {
    let name = row.name_bytes()?;
    if name.is_empty()
        || matches!(row.kind(), SymbolKind::File | SymbolKind::Section)
        || (row.is_local() && is_mapping_symbol(file, name))
    {
        return Ok(None);
    }
    let section = row.section_index().map(|index| file.section_by_index(index)).transpose()?;
    let definition = definition(file, row);
    let mut attributes = Attributes::new(definition, scope(row));
    let mut letter = if row.section() == SymbolSection::Absolute { 'a' } else { '?' };
    if let Some(section) = &section {
        letter = section_letter(section)?;
        attributes.permissions = Some(permissions(section));
        attributes.comdat = grouped.contains(&section.index());
    }
    let mut symbol = Symbol::new(name.into(), attributes, letter, Origin::Object);
    symbol.letter = symbol_letter(file, row, definition, letter);
    symbol.section = section.map(|section| section.name_bytes()).transpose()?.map(Into::into);
    if definition == Definition::Tentative {
        symbol.attributes.permissions = Some(Permissions::Data);
        // Mach-O keeps the size where the others keep the address.
        let macho = file.format() == BinaryFormat::MachO;
        symbol.set_common_size(if macho { row.address() } else { row.size() });
    }
    Ok(Some(symbol))
}

/// Marks that tell a disassembler code from data, and that no linker resolves.
fn is_mapping_symbol(file: &File<'_>, name: &[u8]) -> bool {
    matches!(name, [b'$', b'a' | b'd' | b't' | b'x', ..] | b".L0 ")
        && file.format() == BinaryFormat::Elf
        && triple(file).parse().is_ok_and(|it: Triple| it.cpu().elf.has_mapping_symbols)
}

fn definition(file: &File<'_>, row: &object::Symbol<'_, '_>) -> Definition {
    let macho_common =
        file.format() == BinaryFormat::MachO && row.is_undefined() && row.address() != 0;
    // A COFF weak external has no section of its own.
    let undefined =
        row.is_undefined() || (row.is_weak() && row.section() == SymbolSection::Unknown);
    match (undefined, row.is_weak()) {
        _ if row.is_common() || macho_common => Definition::Tentative,
        (true, true) if coff_weak_default_is_defined(file, row) => Definition::Weak,
        (true, true) => Definition::WeakUndefined,
        (true, false) => Definition::Undefined,
        (false, true) => Definition::Weak,
        (false, false) => Definition::Regular,
    }
}

fn coff_weak_external<'a>(
    file: &File<'a>,
    row: &object::Symbol<'_, '_>,
) -> Option<&'a pe::ImageAuxSymbolWeak> {
    match file {
        File::Coff(file) => file.coff_symbol_table().aux_weak_external(row.index()).ok(),
        File::CoffBig(file) => file.coff_symbol_table().aux_weak_external(row.index()).ok(),
        _ => None,
    }
}

/// A COFF weak external points at its default: a real definition, or the number 0.
fn coff_weak_default_is_defined(file: &File<'_>, row: &object::Symbol<'_, '_>) -> bool {
    coff_weak_external(file, row)
        .and_then(|weak| file.symbol_by_index(weak.default_symbol()).ok())
        .is_some_and(|default| default.section_index().is_some())
}

fn scope(row: &object::Symbol<'_, '_>) -> Scope {
    match row.flags() {
        _ if row.is_local() && !row.is_undefined() => Scope::Internal,
        SymbolFlags::Elf { st_other, .. } => match st_other & 3 {
            elf::STV_HIDDEN | elf::STV_INTERNAL => Scope::Hidden,
            elf::STV_PROTECTED => Scope::Protected,
            _ => Scope::Default,
        },
        SymbolFlags::MachO { .. } if row.scope() == SymbolScope::Linkage => Scope::Hidden,
        _ => Scope::Default,
    }
}

fn permissions(section: &object::Section<'_, '_>) -> Permissions {
    let (code, writable) = match section.flags() {
        SectionFlags::Elf { sh_flags } => {
            (sh_flags as u32 & elf::SHF_EXECINSTR != 0, sh_flags as u32 & elf::SHF_WRITE != 0)
        }
        SectionFlags::Coff { characteristics: flags } => {
            (flags & pe::IMAGE_SCN_MEM_EXECUTE != 0, flags & pe::IMAGE_SCN_MEM_WRITE != 0)
        }
        SectionFlags::MachO { flags } => (
            flags & (macho::S_ATTR_PURE_INSTRUCTIONS | macho::S_ATTR_SOME_INSTRUCTIONS) != 0,
            section.segment_name_bytes() != Ok(Some(b"__TEXT")),
        ),
        _ => (false, true),
    };
    match (code, writable) {
        (true, _) => Permissions::Code,
        (false, true) => Permissions::Data,
        (false, false) => Permissions::ReadOnly,
    }
}

/// The letter of a local symbol in `section`, by `llvm-nm`'s rules.
fn section_letter(section: &object::Section<'_, '_>) -> object::Result<char> {
    let name = section.name_bytes()?;
    let writable = permissions(section) == Permissions::Data;
    let zeroed =
        matches!(section.kind(), SectionKind::UninitializedData | SectionKind::UninitializedTls);
    Ok(match section.flags() {
        SectionFlags::MachO { .. } => match (section.segment_name_bytes()?, name) {
            (Some(b"__TEXT"), b"__text") => 't',
            (Some(b"__DATA"), b"__data") => 'd',
            (Some(b"__DATA"), b"__bss") => 'b',
            _ => 's',
        },
        _ if name.starts_with(b".debug") => 'N',
        SectionFlags::Coff { .. } if name.starts_with(b".idata") => 'i',
        _ if permissions(section) == Permissions::Code => 't',
        _ if zeroed => 'b',
        SectionFlags::Elf { sh_flags } if sh_flags as u32 & elf::SHF_ALLOC == 0 => {
            if writable {
                '?'
            } else {
                'n'
            }
        }
        _ if writable => 'd',
        _ => 'r',
    })
}

fn symbol_letter(
    file: &File<'_>,
    row: &object::Symbol<'_, '_>,
    definition: Definition,
    section_letter: char,
) -> char {
    let (kind, binding) = match row.flags() {
        SymbolFlags::Elf { st_info, .. } => (st_info & 0xf, st_info >> 4),
        _ => (elf::STT_NOTYPE, elf::STB_GLOBAL),
    };
    let shows_weak = file.format() != BinaryFormat::MachO;
    let weak = if kind == elf::STT_OBJECT { 'v' } else { 'w' };
    let is_alias = |weak: &pe::ImageAuxSymbolWeak| {
        weak.weak_search_type.get(object::LittleEndian) == pe::IMAGE_WEAK_EXTERN_SEARCH_ALIAS
    };
    match definition {
        Definition::WeakUndefined if coff_weak_external(file, row).is_some_and(is_alias) => 'W',
        Definition::WeakUndefined if shows_weak => weak,
        Definition::Undefined | Definition::WeakUndefined => 'U',
        _ if kind == elf::STT_GNU_IFUNC => 'i',
        Definition::Weak if shows_weak => weak.to_ascii_uppercase(),
        Definition::Tentative => 'C',
        _ if binding == elf::STB_GNU_UNIQUE => 'u',
        _ if row.is_local() => section_letter,
        _ => section_letter.to_ascii_uppercase(),
    }
}
