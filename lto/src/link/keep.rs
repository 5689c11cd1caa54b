//! An object that only lists symbols as undefined, so that LTO keeps them.
//!
//! Unlike `-u`, it works with every linker, keeps no dead code alive, and can be weak. It must say
//! nothing else: the linker combines the flags and notes of all its inputs.

use asmlens_targets::Triple;
use asmlens_targets::cpu::ElfHeader;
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
    let Ok(file) = object::File::parse(model.bytes) else {
        let triple = inputs.units[model.units.start].triple().parse().ok()?;
        return like_bitcode(&triple, model.bytes, references);
    };
    match (native::elf_header(&file), file.flags()) {
        (Some(header), flags) => {
            let has_stack_note = file.section_by_name(".note.GNU-stack").is_some();
            elf_object(&header, flags, has_stack_note, references)
        }
        (None, _) => {
            write(Object::new(file.format(), file.architecture(), file.endianness()), references)
        }
    }
}

fn elf_object(
    header: &ElfHeader,
    flags: FileFlags,
    has_stack_note: bool,
    references: &[Reference],
) -> Option<Vec<u8>> {
    /// Where the header has `e_machine`.
    const MACHINE: usize = 18;
    // Without relocations, only that field depends on the CPU, so the writer need not know it.
    let class = if header.is_64 { Architecture::X86_64 } else { Architecture::I386 };
    let mut object = Object::new(BinaryFormat::Elf, class, endianness(header.byte_order));
    object.flags = flags;
    if has_stack_note {
        object.add_section(Vec::new(), ".note.GNU-stack".into(), SectionKind::Other);
    }
    // The output has CET or BTI only if every input does.
    let triple = header.cpu_name().and_then(|name| name.parse::<Triple>().ok());
    if let Some(property) = triple.and_then(|it| it.cpu().elf.feature_property) {
        object.add_elf_gnu_property_u32(property, u32::MAX);
    }
    let mut bytes = write(object, references)?;
    bytes.splice(MACHINE..MACHINE + 2, header.byte_order.bytes(header.machine.into(), 2));
    Some(bytes)
}

fn write(mut object: Object<'_>, references: &[Reference]) -> Option<Vec<u8>> {
    object.set_mangling(Mangling::None);
    // The output has safe exception handlers only if every input says so.
    if (object.format(), object.architecture()) == (BinaryFormat::Coff, Architecture::I386) {
        let (value, section, scope) = (1, SymbolSection::Absolute, SymbolScope::Compilation);
        let marker = symbol(&Reference::to(&"@feat.00".into()), BinaryFormat::Coff);
        object.add_symbol(Symbol { value, section, scope, ..marker });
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

fn like_bitcode(triple: &Triple, bitcode: &[u8], references: &[Reference]) -> Option<Vec<u8>> {
    let byte_order = triple.byte_order();
    let format = match triple.format() {
        ObjectFormat::MachO => BinaryFormat::MachO,
        ObjectFormat::Coff => BinaryFormat::Coff,
        _ => {
            // The module flag `target-abi` is a string, which bitcode stores as plain bytes.
            let has_abi = |name: &str| bitcode.contains_str(format!("target-abi{name}"));
            let facts = &triple.cpu().elf;
            let (machine, e_flags) = ((facts.machine)(triple), (facts.flags)(triple, &has_abi));
            let is_64 = triple.pointer_size() == 8;
            let header = ElfHeader { machine, is_64, byte_order, flags: e_flags };
            let flags = FileFlags::Elf { os_abi: elf::ELFOSABI_NONE, abi_version: 0, e_flags };
            return elf_object(&header, flags, true, references);
        }
    };
    write(Object::new(format, native::architecture(triple)?, endianness(byte_order)), references)
}

fn endianness(order: ByteOrder) -> Endianness {
    if order == ByteOrder::Big { Endianness::Big } else { Endianness::Little }
}
