//! An object that only lists symbols as undefined, so that LTO keeps them.
//!
//! Unlike `-u`, it works with every linker, keeps no dead code alive, and can be weak. It must say
//! nothing else: the linker combines the flags and notes of all its inputs.

use asmlens_targets::Triple;
use asmlens_targets::mc::{ByteOrder, ObjectFormat};
use bstr::ByteSlice;
use object::write::{Mangling, Object, Symbol, SymbolSection};
use object::{
    Architecture, BinaryFormat, Endianness, FileFlags, Object as _, SectionKind, SymbolFlags,
    SymbolKind, SymbolScope, elf,
};

use super::inputs::{Inputs, ObjectId};
use crate::{Name, native};

/// A reference that asm makes, and that the linker does not see.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Reference {
    pub(super) name: Name,
    pub(super) is_weak: bool,
    /// Whether it also keeps the symbol from being exported.
    pub(super) is_hidden: bool,
    pub(super) is_thread_local: bool,
}

impl Reference {
    pub(super) fn to(name: &Name) -> Self {
        Self { name: name.clone(), is_weak: false, is_hidden: false, is_thread_local: false }
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.is_weak &= other.is_weak;
        self.is_hidden |= other.is_hidden;
        self.is_thread_local |= other.is_thread_local;
    }
}

/// An object like the one that `model` will become. `None` if its CPU is not known.
pub(super) fn object(
    inputs: &Inputs<'_>,
    model: ObjectId,
    references: &[Reference],
) -> Option<Vec<u8>> {
    let model = &inputs.objects[model];
    let (mut object, has_stack_note) = match object::File::parse(model.bytes) {
        Ok(file) => {
            let mut object = Object::new(file.format(), file.architecture(), file.endianness());
            if file.format() == BinaryFormat::Elf {
                object.flags = file.flags();
            }
            (object, file.section_by_name(".note.GNU-stack").is_some())
        }
        Err(_) => (
            like_bitcode(&inputs.units[model.units.start].triple().parse().ok()?, model.bytes)?,
            true,
        ),
    };
    object.set_mangling(Mangling::None);
    match (object.format(), object.architecture()) {
        (BinaryFormat::Elf, cpu) => {
            if has_stack_note {
                object.add_section(Vec::new(), ".note.GNU-stack".into(), SectionKind::Other);
            }
            // The output has CET or BTI only if every input does.
            let features = match cpu {
                Architecture::Aarch64 => Some(elf::GNU_PROPERTY_AARCH64_FEATURE_1_AND),
                Architecture::I386 | Architecture::X86_64 => {
                    Some(elf::GNU_PROPERTY_X86_FEATURE_1_AND)
                }
                _ => None,
            };
            features.inspect(|&property| object.add_elf_gnu_property_u32(property, u32::MAX));
        }
        // And it has safe exception handlers only if every input says so.
        (BinaryFormat::Coff, Architecture::I386) => {
            let (value, section, scope) = (1, SymbolSection::Absolute, SymbolScope::Compilation);
            let marker = symbol(&Reference::to(&"@feat.00".into()), BinaryFormat::Coff);
            object.add_symbol(Symbol { value, section, scope, ..marker });
        }
        _ => {}
    }
    for reference in references {
        object.add_symbol(symbol(reference, object.format()));
    }
    object.write().ok()
}

fn symbol(reference: &Reference, format: BinaryFormat) -> Symbol {
    let binding = if reference.is_weak { elf::STB_WEAK } else { elf::STB_GLOBAL };
    let kind = if reference.is_thread_local { elf::STT_TLS } else { elf::STT_NOTYPE };
    let st_other = if reference.is_hidden { elf::STV_HIDDEN } else { elf::STV_DEFAULT };
    Symbol {
        name: reference.name.to_vec(),
        value: 0,
        size: 0,
        kind: SymbolKind::Data,
        scope: SymbolScope::Dynamic,
        // A weak external of COFF would be a definition.
        weak: reference.is_weak && format == BinaryFormat::MachO,
        section: SymbolSection::Undefined,
        flags: match format {
            BinaryFormat::Elf => SymbolFlags::Elf { st_info: binding << 4 | kind, st_other },
            _ => SymbolFlags::None,
        },
    }
}

fn like_bitcode(triple: &Triple, bitcode: &[u8]) -> Option<Object<'static>> {
    let format = match triple.format() {
        ObjectFormat::MachO => BinaryFormat::MachO,
        ObjectFormat::Coff => BinaryFormat::Coff,
        _ => BinaryFormat::Elf,
    };
    let order =
        if triple.byte_order() == ByteOrder::Big { Endianness::Big } else { Endianness::Little };
    let mut object = Object::new(format, native::architecture(triple)?, order);
    // The module flag `target-abi` is a string, which bitcode stores as plain bytes.
    let has_abi = |suffix: &str| {
        ["ilp32", "lp64"].iter().any(|abi| bitcode.contains_str(format!("target-abi{abi}{suffix}")))
    };
    let e_flags = match object.architecture() {
        Architecture::Arm => elf::EF_ARM_EABI_VER5,
        Architecture::Riscv32 | Architecture::Riscv64 => {
            let abis = [
                ("d", elf::EF_RISCV_FLOAT_ABI_DOUBLE),
                ("f", elf::EF_RISCV_FLOAT_ABI_SINGLE),
                ("e", elf::EF_RISCV_RVE),
            ];
            abis.into_iter().find(|(suffix, _)| has_abi(suffix)).map_or(0, |(_, flags)| flags)
        }
        _ => 0,
    };
    if format == BinaryFormat::Elf {
        object.flags = FileFlags::Elf { os_abi: elf::ELFOSABI_NONE, abi_version: 0, e_flags };
    }
    Some(object)
}
