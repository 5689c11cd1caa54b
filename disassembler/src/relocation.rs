//! Applies relocations as a linker would, and remembers what each refers to.

use object::{
    Architecture, Object, ObjectSection, RelocationFlags, RelocationTarget, SymbolIndex, elf,
    macho, pe,
};
use rustc_hash::FxHashMap;

use crate::Error;
use crate::image::{Image, Role, number};

/// A field that refers to a symbol.
#[derive(Clone, Copy)]
pub(crate) struct Relocation {
    /// By index in the image. Mach-O may name only a section.
    pub(crate) symbol: Option<usize>,
    /// The address that the field leads to, if it ends its instruction.
    pub(crate) target: u64,
    pub(crate) kind: Kind,
}

/// What a type of relocation does. A reference to a GOT slot is resolved to the symbol itself.
#[derive(Clone, Copy)]
pub(crate) struct Kind {
    /// Of the field, in bytes.
    pub(crate) size: usize,
    pub(crate) is_relative: bool,
    /// What follows `@` in assembly; empty for a plain reference.
    pub(crate) modifier: &'static str,
}

const fn absolute(size: usize, modifier: &'static str) -> Kind {
    Kind { size, is_relative: false, modifier }
}

const fn relative(size: usize, modifier: &'static str) -> Kind {
    Kind { size, is_relative: true, modifier }
}

/// `None` for a type that changes no field, or none that matters.
fn kind(flags: RelocationFlags, is_32_bit: bool) -> Option<Kind> {
    Some(match flags {
        RelocationFlags::Elf { r_type } if is_32_bit => match r_type {
            elf::R_386_32 => absolute(4, ""),
            elf::R_386_16 => absolute(2, ""),
            elf::R_386_8 => absolute(1, ""),
            elf::R_386_PC32 | elf::R_386_GOTPC => relative(4, ""),
            elf::R_386_PC16 => relative(2, ""),
            elf::R_386_PC8 => relative(1, ""),
            elf::R_386_PLT32 => relative(4, "plt"),
            elf::R_386_GOT32 | elf::R_386_GOT32X => absolute(4, "got"),
            elf::R_386_GOTOFF => absolute(4, "gotoff"),
            elf::R_386_TLS_GD => absolute(4, "tlsgd"),
            elf::R_386_TLS_LDM => absolute(4, "tlsldm"),
            elf::R_386_TLS_LDO_32 => absolute(4, "dtpoff"),
            elf::R_386_TLS_IE => absolute(4, "indntpoff"),
            elf::R_386_TLS_GOTIE => absolute(4, "gotntpoff"),
            elf::R_386_TLS_LE => absolute(4, "ntpoff"),
            elf::R_386_TLS_GOTDESC => absolute(4, "tlsdesc"),
            elf::R_386_SIZE32 => absolute(4, "size"),
            _ => return None,
        },
        RelocationFlags::Elf { r_type } => match r_type {
            elf::R_X86_64_64 => absolute(8, ""),
            elf::R_X86_64_32 | elf::R_X86_64_32S => absolute(4, ""),
            elf::R_X86_64_16 => absolute(2, ""),
            elf::R_X86_64_8 => absolute(1, ""),
            elf::R_X86_64_PC64 | elf::R_X86_64_GOTPC64 => relative(8, ""),
            elf::R_X86_64_PC32 | elf::R_X86_64_GOTPC32 => relative(4, ""),
            elf::R_X86_64_PC16 => relative(2, ""),
            elf::R_X86_64_PC8 => relative(1, ""),
            elf::R_X86_64_PLT32 => relative(4, "plt"),
            elf::R_X86_64_GOTPCREL | elf::R_X86_64_GOTPCRELX | elf::R_X86_64_REX_GOTPCRELX => {
                relative(4, "gotpcrel")
            }
            elf::R_X86_64_GOT32 => absolute(4, "got"),
            elf::R_X86_64_GOT64 => absolute(8, "got"),
            elf::R_X86_64_GOTOFF64 => absolute(8, "gotoff"),
            elf::R_X86_64_PLTOFF64 => absolute(8, "pltoff"),
            elf::R_X86_64_TLSGD => relative(4, "tlsgd"),
            elf::R_X86_64_TLSLD => relative(4, "tlsld"),
            elf::R_X86_64_GOTTPOFF => relative(4, "gottpoff"),
            elf::R_X86_64_GOTPC32_TLSDESC => relative(4, "tlsdesc"),
            elf::R_X86_64_DTPOFF32 => absolute(4, "dtpoff"),
            elf::R_X86_64_TPOFF32 => absolute(4, "tpoff"),
            elf::R_X86_64_SIZE32 => absolute(4, "size"),
            elf::R_X86_64_SIZE64 => absolute(8, "size"),
            _ => return None,
        },
        RelocationFlags::Coff { typ } if is_32_bit => match typ {
            pe::IMAGE_REL_I386_DIR32 => absolute(4, ""),
            pe::IMAGE_REL_I386_DIR32NB => absolute(4, "imgrel"),
            pe::IMAGE_REL_I386_SECREL => absolute(4, "secrel32"),
            pe::IMAGE_REL_I386_REL32 => relative(4, ""),
            _ => return None,
        },
        RelocationFlags::Coff { typ } => match typ {
            pe::IMAGE_REL_AMD64_ADDR64 => absolute(8, ""),
            pe::IMAGE_REL_AMD64_ADDR32 => absolute(4, ""),
            pe::IMAGE_REL_AMD64_ADDR32NB => absolute(4, "imgrel"),
            pe::IMAGE_REL_AMD64_SECREL => absolute(4, "secrel32"),
            pe::IMAGE_REL_AMD64_REL32..=pe::IMAGE_REL_AMD64_REL32_5 => relative(4, ""),
            _ => return None,
        },
        RelocationFlags::MachO { r_type, r_pcrel, r_length } => {
            let modifier = match (is_32_bit, r_type) {
                (false, macho::X86_64_RELOC_GOT | macho::X86_64_RELOC_GOT_LOAD) => "gotpcrel",
                (false, macho::X86_64_RELOC_TLV) | (true, macho::GENERIC_RELOC_TLV) => "tlvp",
                _ => "",
            };
            Kind { size: 1 << r_length, is_relative: r_pcrel, modifier }
        }
        _ => return None,
    })
}

pub(crate) fn apply_all(
    image: &mut Image,
    file: &object::File<'_>,
    symbols: &FxHashMap<SymbolIndex, usize>,
) -> Result<(), Error> {
    let is_32_bit = file.architecture() == Architecture::I386;
    for section in &mut image.sections {
        let corrupt = |offset: u64, what| {
            Error::Corrupt(format!("the relocation at `{}+{offset:#x}` {what}", section.name))
        };
        for (offset, entry) in file.section_by_index(section.index)?.relocations() {
            let Some(kind) = kind(entry.flags(), is_32_bit) else { continue };
            let field =
                section.bytes.get_mut(offset as usize..).and_then(|it| it.get_mut(..kind.size));
            let field = field.ok_or_else(|| corrupt(offset, "lies outside its section"))?;
            let symbol = match entry.target() {
                RelocationTarget::Symbol(index) => {
                    Some(*symbols.get(&index).ok_or_else(|| corrupt(offset, "names no symbol"))?)
                }
                _ => None,
            };
            let place = section.addresses.start + offset;
            let address = symbol.map_or(0, |index| image.symbols[index].address);
            let stored = number(field, kind.size, true).filter(|_| entry.has_implicit_addend());
            let stored = stored.unwrap_or(0);
            let from = |end: u64| if kind.is_relative { end } else { 0 };
            let value = match entry.flags() {
                RelocationFlags::MachO { r_type: macho::X86_64_RELOC_SUBTRACTOR, .. }
                    if !is_32_bit =>
                {
                    stored.wrapping_sub(address)
                }
                // These fields hold all but the symbol's address.
                RelocationFlags::MachO { .. } if is_32_bit || symbol.is_none() => {
                    stored.wrapping_add(address)
                }
                RelocationFlags::MachO { .. } => {
                    stored.wrapping_add(address).wrapping_sub(from(place + 4))
                }
                _ => {
                    let sum = stored.wrapping_add(address).wrapping_add_signed(entry.addend());
                    sum.wrapping_sub(from(place))
                }
            };
            field.copy_from_slice(&value.to_le_bytes()[..kind.size]);
            if section.role != Role::Debug {
                let target = value.wrapping_add(from(place + kind.size as u64));
                image.relocations.insert(place, Relocation { symbol, target, kind });
            }
        }
    }
    Ok(())
}
