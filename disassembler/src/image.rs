//! An object as if it were linked alone: each section and symbol has an address of its own.

use std::collections::BTreeMap;
use std::ops::Range;

use asmlens_targets::Triple;
use object::{
    Architecture, BinaryFormat, CompressionFormat, Object, ObjectKind, ObjectSection, ObjectSymbol,
    SectionFlags, SectionIndex, SectionKind, SymbolIndex, SymbolKind, macho,
};
use rustc_hash::FxHashMap;

use crate::Error;
use crate::relocation::{self, Relocation};

/// Addresses stay below this, so that any two are within reach of a 32-bit displacement.
const ADDRESS_LIMIT: u64 = 1 << 30;
/// The space between sections, so that the end of one is not the start of the next.
const GAP: u64 = 256;
/// The most bytes that a compressed section of debug info is expanded to.
const MAX_EXPANDED: usize = 256 << 20;

pub(crate) struct Image {
    pub(crate) format: BinaryFormat,
    pub(crate) target: Triple,
    /// 32 or 64.
    pub(crate) bits: u32,
    pub(crate) is_compiled: bool,
    /// By address. Debug info comes first, and is all at address 0.
    pub(crate) sections: Vec<Section>,
    pub(crate) symbols: Vec<Symbol>,
    /// The symbols that are defined at each address, by index.
    pub(crate) defined_at: BTreeMap<u64, Vec<usize>>,
    /// By the address of their field, which already holds the final value.
    pub(crate) relocations: BTreeMap<u64, Relocation>,
}

pub(crate) struct Section {
    pub(crate) index: SectionIndex,
    pub(crate) name: String,
    pub(crate) addresses: Range<u64>,
    /// Empty if it is all zeros.
    pub(crate) bytes: Vec<u8>,
    pub(crate) role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    Debug,
    Code,
    Data,
}

pub(crate) struct Symbol {
    /// Empty for that of a section.
    pub(crate) name: String,
    pub(crate) address: u64,
    pub(crate) size: u64,
    pub(crate) is_defined: bool,
    pub(crate) is_global: bool,
    pub(crate) is_weak: bool,
    pub(crate) is_hidden: bool,
    pub(crate) is_function: bool,
    pub(crate) is_object: bool,
}

impl Image {
    /// `None` if the object has no code.
    pub(crate) fn load(bytes: &[u8]) -> Result<Option<Self>, Error> {
        let file = object::File::parse(bytes)?;
        if file.kind() != ObjectKind::Relocatable {
            return Err(Error::Linked);
        }
        if !file.sections().any(|it| role(&it) == Some(Role::Code) && it.size() > 0) {
            return Ok(None);
        }
        let (cpu, bits) = match file.architecture() {
            Architecture::I386 => ("i686", 32),
            Architecture::X86_64 | Architecture::X86_64_X32 => ("x86_64", 64),
            Architecture::Unknown => return Err(Error::OtherCpu("an unknown CPU".into())),
            other => return Err(Error::OtherCpu(format!("{other:?}").to_lowercase())),
        };
        let system = match file.format() {
            BinaryFormat::Coff => "windows-gnu",
            BinaryFormat::MachO => "apple-darwin",
            _ if file.architecture() == Architecture::X86_64_X32 => "linux-gnux32",
            _ => "linux-gnu",
        };
        let target = format!("{cpu}-{system}").parse().map_err(|_| Error::OtherCpu(cpu.into()))?;
        let sections = lay_out(&file, bytes.len())?;
        let (symbols, defined_at, relocations) = Default::default();
        let (format, is_compiled) =
            (file.format(), file.sections().any(|it| is_mark_of_compiler(&it)));
        let mut image =
            Self { format, target, bits, is_compiled, sections, symbols, defined_at, relocations };
        let indices = image.add_symbols(&file)?;
        relocation::apply_all(&mut image, &file, &indices)?;
        Ok(Some(image))
    }

    /// Returns where each of the file's symbols is among ours.
    fn add_symbols(
        &mut self,
        file: &object::File<'_>,
    ) -> Result<FxHashMap<SymbolIndex, usize>, Error> {
        let homes: FxHashMap<_, _> = self.sections.iter().map(|it| (it.index, it)).collect();
        let mut free = self.sections.iter().map(|it| it.addresses.end).max().unwrap_or(0) + GAP;
        let (is_elf, mut indices) = (self.format == BinaryFormat::Elf, FxHashMap::default());
        for symbol in file.symbols() {
            let (kind, home) = (symbol.kind(), symbol.section_index());
            let name = match kind {
                SymbolKind::Section | SymbolKind::File => String::new(),
                _ => String::from_utf8_lossy(symbol.name_bytes()?).into_owned(),
            };
            let home = home.and_then(|index| homes.get(&index));
            let address = match home {
                Some(_) if self.format == BinaryFormat::MachO => symbol.address(),
                Some(home) => home.addresses.start.wrapping_add(symbol.address()),
                // With these at 0, an offset from either is an address.
                None if name == "_GLOBAL_OFFSET_TABLE_" || name.ends_with("__ImageBase") => 0,
                None => {
                    free += 16;
                    free
                }
            };
            let home = home.filter(|it| it.role != Role::Debug);
            if let Some(home) = home.filter(|it| it.role == Role::Code)
                && !(home.addresses.start..=home.addresses.end).contains(&address)
            {
                return Err(Error::Corrupt(format!("`{name}` lies outside `{}`", home.name)));
            }
            if home.is_some() && !name.is_empty() {
                self.defined_at.entry(address).or_default().push(self.symbols.len());
            }
            // With `-g`, NASM makes an object of any label before `db`, which may spell an instruction.
            let may_be_code = home.is_some_and(|it| it.role == Role::Code) && symbol.size() <= 8;
            indices.insert(symbol.index(), self.symbols.len());
            self.symbols.push(Symbol {
                name,
                address,
                size: if is_elf { symbol.size() } else { 0 },
                is_defined: home.is_some(),
                is_global: symbol.is_global(),
                is_weak: symbol.is_weak(),
                is_hidden: is_elf && symbol.scope() == object::SymbolScope::Linkage,
                is_function: kind == SymbolKind::Text && self.format != BinaryFormat::MachO,
                is_object: kind == SymbolKind::Data && is_elf && !may_be_code,
            });
        }
        Ok(indices)
    }

    /// The section of code or data that holds `address`.
    pub(crate) fn section_at(&self, address: u64) -> Option<&Section> {
        let after = self.sections.partition_point(|it| it.addresses.start <= address);
        let section = self.sections[..after].last()?;
        (section.role != Role::Debug && address < section.addresses.end).then_some(section)
    }

    pub(crate) fn section_named(&self, names: &[&str]) -> Option<&Section> {
        self.sections.iter().find(|section| names.contains(&&*section.name))
    }

    pub(crate) fn is_code(&self, address: u64) -> bool {
        self.section_at(address).is_some_and(|section| section.role == Role::Code)
    }

    /// The bytes from `address` to the end of its section.
    pub(crate) fn bytes_from(&self, address: u64) -> &[u8] {
        let section = self.section_at(address);
        let rest = section.and_then(|it| it.bytes.get((address - it.addresses.start) as usize..));
        rest.unwrap_or_default()
    }

    pub(crate) fn symbols_at(&self, address: u64) -> impl Iterator<Item = &Symbol> {
        self.defined_at.get(&address).into_iter().flatten().map(|&index| &self.symbols[index])
    }
}

/// The little-endian number in the first `size` bytes, which must be 1 to 8.
pub(crate) fn number(bytes: &[u8], size: usize, is_signed: bool) -> Option<u64> {
    let value =
        bytes.get(..size)?.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte));
    let spare = 64 - 8 * size;
    Some(if is_signed { ((value << spare) as i64 >> spare) as u64 } else { value })
}

/// `None` for a section that says nothing of the code.
fn role(section: &object::Section<'_, '_>) -> Option<Role> {
    let name = section.name().unwrap_or_default();
    let has_instructions = matches!(section.flags(), SectionFlags::MachO { flags }
        if flags & (macho::S_ATTR_SOME_INSTRUCTIONS | macho::S_ATTR_PURE_INSTRUCTIONS) != 0);
    match section.kind() {
        _ if name.starts_with(".debug") || name.starts_with("__debug") => Some(Role::Debug),
        SectionKind::Text => Some(Role::Code),
        _ if has_instructions => Some(Role::Code),
        SectionKind::Metadata | SectionKind::Linker | SectionKind::Debug => None,
        _ => Some(Role::Data),
    }
}

/// Whether compilers write such a section, and assemblers do not.
fn is_mark_of_compiler(section: &object::Section<'_, '_>) -> bool {
    match section.name().unwrap_or_default() {
        ".comment" | ".rdata$zzz" => {
            let text = String::from_utf8_lossy(section.data().unwrap_or_default());
            ["GCC:", "clang", "rustc"].iter().any(|name| text.contains(name))
        }
        name => name.ends_with("llvm_addrsig"),
    }
}

fn lay_out(file: &object::File<'_>, file_size: usize) -> Result<Vec<Section>, Error> {
    let (mut sections, mut free, mut stored) = (Vec::new(), 0, 0);
    let mut expansion_left = MAX_EXPANDED;
    for section in file.sections() {
        let Some(role) = role(&section) else { continue };
        let name = String::from_utf8_lossy(section.name_bytes()?).into_owned();
        let corrupt = |what| Error::Corrupt(format!("section `{name}` {what}"));
        let data = section.compressed_data().map_err(|_| corrupt("lies outside the file"))?;
        stored += data.data.len();
        if stored > file_size {
            return Err(corrupt("overlaps another"));
        }
        let bytes = match data.format {
            CompressionFormat::None => data.data.to_vec(),
            CompressionFormat::Zlib if role == Role::Debug => {
                let expanded = miniz_oxide::inflate::decompress_to_vec_zlib_with_limit(
                    data.data,
                    expansion_left,
                );
                let expanded = expanded.map_err(|_| corrupt("does not decompress"))?;
                expansion_left -= expanded.len();
                expanded
            }
            _ => continue,
        };
        // Mach-O has addresses already, and leaves out the relocations that they make needless.
        let (start, size) = match file.format() {
            _ if role == Role::Debug => (0, 0),
            BinaryFormat::MachO if bytes.is_empty() => (section.address(), section.size()),
            BinaryFormat::MachO => (section.address(), bytes.len() as u64),
            _ if bytes.is_empty() => (free + GAP, section.size().min(1 << 20)),
            _ => (free + GAP, bytes.len() as u64),
        };
        let end = start.checked_add(size).filter(|&end| end < ADDRESS_LIMIT);
        let end = end.ok_or_else(|| corrupt("ends beyond the limit of 1 GiB"))?;
        free = free.max(end.next_multiple_of(GAP));
        sections.push(Section { index: section.index(), name, addresses: start..end, bytes, role });
    }
    sections.sort_by_key(|it| (it.addresses.start, it.addresses.end, it.role));
    match sections.windows(2).find(|pair| pair[0].addresses.end > pair[1].addresses.start) {
        Some(pair) => Err(Error::Corrupt(format!("section `{}` overlaps another", pair[1].name))),
        None => Ok(sections),
    }
}
