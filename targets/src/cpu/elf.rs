//! How ELF files name a CPU.

use asmlens_mc::ByteOrder;

use crate::{Arch, Triple};

/// Whether a module's `target-abi` is this one.
type HasAbi<'a> = &'a dyn Fn(&str) -> bool;

/// What a CPU's ABI says about ELF.
#[derive(Debug)]
pub struct Elf {
    /// The header's `e_machine`.
    pub machine: fn(&Triple) -> u16,
    /// The first part of the triple for a file, supposing that its `e_machine` is this CPU's.
    pub(crate) name: fn(&ElfHeader) -> Option<&'static str>,
    /// The `e_flags` of what LLVM makes of a module, given a test of its `target-abi`.
    pub flags: fn(&Triple, HasAbi<'_>) -> u32,
    /// What starts the name of a temporary label.
    pub(crate) private_prefix: fn(&Triple) -> &'static str,
    /// Whether local symbols such as `$d` tell a disassembler code from data.
    pub has_mapping_symbols: bool,
    /// The GNU property of which a linker's output has only the bits that all its inputs have.
    pub feature_property: Option<u32>,
}

/// The fields of an ELF header that say which CPU the file is for.
#[derive(Clone, Copy, Debug)]
pub struct ElfHeader {
    /// `e_machine`.
    pub machine: u16,
    /// Whether the class is `ELFCLASS64`.
    pub is_64: bool,
    /// The byte order of data.
    pub byte_order: ByteOrder,
    /// `e_flags`.
    pub flags: u32,
}

impl ElfHeader {
    /// The first part of a triple for the file, if its CPU is known.
    pub fn cpu_name(&self) -> Option<&'static str> {
        let fits = |name: &&str| {
            name.parse().is_ok_and(|it: Triple| (it.cpu().elf.machine)(&it) == self.machine)
        };
        Arch::VARIANTS.iter().filter_map(|arch| (arch.cpu().elf.name)(self)).find(fits)
    }

    /// The one of two names that fits the byte order.
    pub(crate) fn by_order(&self, little: &'static str, big: &'static str) -> &'static str {
        if self.byte_order == ByteOrder::Big { big } else { little }
    }
}
