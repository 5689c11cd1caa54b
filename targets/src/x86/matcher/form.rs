//! One way to write an instruction: the record that the build script writes and the matcher reads.
//!
//! This file is compiled into both, so that they cannot disagree about the layout.

use iced_x86::{Code, OpKind, Register};

/// The longest mnemonic that the table can hold.
pub(crate) const NAME_SIZE: usize = 20;
/// A mnemonic padded with zeros, then the number of its first form and the count of its forms.
pub(crate) const ENTRY_SIZE: usize = NAME_SIZE + 4;
/// The most slots in a form.
pub(crate) const MAX_SLOTS: usize = 5;
/// The size of a [`Form`] in the table.
pub(crate) const FORM_SIZE: usize = 12 + 2 * MAX_SLOTS;

/// A set of registers that an operand may name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Bank {
    Gpr8,
    Gpr16,
    Gpr32,
    Gpr64,
    Segment,
    Control,
    Debug,
    Test,
    X87,
    Mmx,
    Xmm,
    Ymm,
    Zmm,
    Mask,
    Bound,
    Tile,
}

/// What may stand in one position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Register(Bank),
    RegisterOrMemory(Bank),
    /// This very register.
    Fixed(Register),
    Memory,
    /// An address without registers, as wide as a pointer.
    Absolute,
    /// An address whose index is a vector register.
    Gather(Bank),
    /// The operand at `si` of a string instruction.
    Source,
    /// The operand at `es:di` of a string instruction.
    Destination,
    /// The operand at `di` of `maskmovq`.
    MaskedDestination,
    /// The operand at `bx + al` of `xlat`.
    Translation,
    /// A value as wide as the operation, or sign-extended to it.
    Immediate(OpKind),
    /// A count, selector or port of this many bits, which the assembler refuses to shorten.
    Control(u8, OpKind),
    /// This very number.
    Constant(u8),
    Branch(OpKind),
    FarSelector,
    FarOffset(OpKind),
}

/// One operand of a form, and where it goes in iced's instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Slot {
    pub(crate) kind: Kind,
    /// A bit for each of iced's operands that it fills: none for `%xmm0` in `pblendvb`, two for
    /// the register in `imul $3, %eax`.
    pub(crate) fills: u8,
    /// Whether it appears in the text.
    pub(crate) written: bool,
    /// The size in bytes at which a general register is encoded, however it is spelled; or 0.
    pub(crate) resize: u8,
}

/// The bits of [`Form::flags`].
pub(crate) mod flag {
    pub(crate) const ATT: u32 = 1 << 0;
    pub(crate) const INTEL: u32 = 1 << 1;
    pub(crate) const MODE16: u32 = 1 << 2;
    pub(crate) const MODE32: u32 = 1 << 3;
    pub(crate) const MODE64: u32 = 1 << 4;
    /// In 64-bit mode the operand size is 64 bits unless said otherwise.
    pub(crate) const DEFAULT64: u32 = 1 << 5;
    /// Even Intel syntax need not give the size of the memory operand.
    pub(crate) const SIZE_OPTIONAL: u32 = 1 << 6;
    pub(crate) const MASK: u32 = 1 << 7;
    pub(crate) const NEEDS_MASK: u32 = 1 << 8;
    pub(crate) const ZEROING: u32 = 1 << 9;
    pub(crate) const ROUNDING: u32 = 1 << 10;
    pub(crate) const SAE: u32 = 1 << 11;
    pub(crate) const LOCK: u32 = 1 << 12;
    /// AT&T syntax keeps Intel's operand order.
    pub(crate) const UNREVERSED: u32 = 1 << 13;
    /// The mnemonic ends in a size suffix.
    pub(crate) const SUFFIXED: u32 = 1 << 14;
    /// A far jump or call spelled as a near one, so the operand must say that it is far.
    pub(crate) const FAR: u32 = 1 << 15;
}

/// One spelling of one encoding.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Form {
    pub(crate) code: Code,
    pub(crate) flags: u32,
    /// The size of the memory operand in bytes, or 0 if any size keyword will do.
    pub(crate) memory_size: u8,
    /// The size of a broadcast element in bytes, or 0 if there is no broadcast.
    pub(crate) element_size: u8,
    /// The operand size in bits, or 0 if the encoding has none.
    pub(crate) operand_size: u8,
    /// The address size in bits, or 0 if the encoding takes any.
    pub(crate) address_size: u8,
    pub(crate) slot_count: u8,
    /// Indices into the table of distinct slots, in Intel's order.
    pub(crate) slots: [u16; MAX_SLOTS],
}

impl Form {
    #[allow(dead_code, reason = "only the build script writes")]
    pub(crate) fn write(&self, out: &mut Vec<u8>) {
        out.extend((self.code as u16).to_le_bytes());
        out.extend(self.flags.to_le_bytes());
        out.extend([self.memory_size, self.element_size, self.operand_size, self.address_size]);
        out.extend([self.slot_count, 0]);
        out.extend(self.slots.iter().flat_map(|slot| slot.to_le_bytes()));
    }

    #[allow(dead_code, reason = "only the matcher reads")]
    pub(crate) fn read(bytes: &[u8; FORM_SIZE]) -> Self {
        let word = |at: usize| u16::from_le_bytes([bytes[at], bytes[at + 1]]);
        Self {
            code: Code::try_from(usize::from(word(0))).unwrap_or_default(),
            flags: u32::from(word(2)) | u32::from(word(4)) << 16,
            memory_size: bytes[6],
            element_size: bytes[7],
            operand_size: bytes[8],
            address_size: bytes[9],
            slot_count: bytes[10],
            slots: [word(12), word(14), word(16), word(18), word(20)],
        }
    }
}
