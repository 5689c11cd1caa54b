//! Instructions and their operands, in a form that every CPU shares.

use crate::{Expr, Span, SymbolRef, Word};

/// A register, in its CPU's own numbering. `asmlens-targets` gives the names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Register(pub u16);

/// The assembler state that decides how an instruction is read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Mode {
    /// The width of the code: 16, 32 or 64.
    pub bits: u8,
    /// `.intel_syntax`: the destination comes first.
    pub intel_syntax: bool,
    /// `noprefix`: register names need no `%`.
    pub bare_registers: bool,
    /// `.code16gcc`: 16-bit code whose stack operations are 32 bits wide.
    pub wide_stack: bool,
    /// `.thumb`
    pub thumb: bool,
    /// `.syntax unified`
    pub unified_syntax: bool,
    /// `.option rvc`, if the input has said either way.
    pub compressed: Option<bool>,
    /// `.option norelax`
    pub no_relaxation: bool,
    /// How many `.option push` directives await their `.option pop`.
    pub saved_options: u16,
    /// `.set noreorder`: the text fills each branch's delay slot, and the assembler does not.
    pub no_reorder: bool,
    /// The register that macro instructions may use: `.set at=$2`. None after `.set noat`.
    pub temporary: Option<u8>,
    /// `.set fp=64`: every floating-point register holds a double, where the ABI pairs them.
    pub wide_floats: bool,
    /// `.set mips2`: the level of the instruction set, in the CPU's numbering. 0 is the build's own.
    pub isa_level: u8,
    /// `.arch i286`: a mask of the features that have been taken away, in the CPU's numbering.
    pub absent_features: u8,
}

/// One instruction as written: aliases and pseudo-instructions are not rewritten.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Instruction {
    /// The mnemonic in lower case, with any suffixes: `movl`, `b.eq`, `vadd.i32`.
    pub mnemonic: Word,
    /// Prefixes in the same statement: `lock`, `rep`, `{vex}`. One that stands alone is a mnemonic.
    pub prefixes: Vec<Word>,
    /// The operands, in the order written.
    pub operands: Vec<Operand>,
    /// The state that it was read in.
    pub mode: Mode,
    /// Its size in bytes, where the syntax alone makes that certain.
    pub size: Option<u8>,
    /// The whole statement, without labels.
    pub span: Span,
}

impl Instruction {
    /// Calls `visit` for each symbol in the operands.
    #[inline]
    pub fn for_each_symbol(&self, visit: &mut impl FnMut(&SymbolRef)) {
        for expr in self.operands.iter().filter_map(Operand::expr) {
            expr.for_each_symbol(visit);
        }
    }
}

/// An operand with its decorations. Those that a CPU lacks keep their defaults.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Operand {
    /// What it is.
    pub kind: OperandKind,
    /// Its text.
    pub span: Span,
    /// `*%rax`: a jump or call goes to the address that the operand holds.
    pub indirect: bool,
    /// `{%k1}`: the mask register.
    pub mask: Option<Register>,
    /// `{z}` or `/z`: masked-off elements become zero.
    pub zeroing: bool,
    /// `/m`: masked-off elements are kept.
    pub merging: bool,
    /// `{1to8}`: the number of copies. 0 for Intel syntax's `bcst`, which leaves it unsaid.
    pub broadcast: Option<u8>,
    /// `.4s`: the size of a vector's elements, in bits.
    pub element_bits: Option<u8>,
    /// `.4s`: how many elements there are.
    pub elements: Option<u8>,
    /// `[1]`: the one element that is meant.
    pub lane: Option<u8>,
    /// `za0h.s[w12, 1]`: the register that picks a slice or an element, with `lane` added to it.
    pub selector: Option<Register>,
    /// `[]`: every element.
    pub all_lanes: bool,
    /// `r0!`: the register is updated.
    pub write_back: bool,
    /// `{r0, pc}^`: the user mode's registers, or a return from an exception.
    pub user_mode: bool,
}

impl Operand {
    /// An operand with no decorations.
    #[inline]
    pub fn new(kind: OperandKind, span: Span) -> Self {
        Self {
            kind,
            span,
            indirect: false,
            mask: None,
            zeroing: false,
            merging: false,
            broadcast: None,
            element_bits: None,
            elements: None,
            lane: None,
            selector: None,
            all_lanes: false,
            write_back: false,
            user_mode: false,
        }
    }

    /// The register, if the operand is one.
    pub fn register(&self) -> Option<Register> {
        match self.kind {
            OperandKind::Register(register) => Some(register),
            _ => None,
        }
    }

    /// The operand's value, address or displacement.
    #[inline]
    pub fn expr(&self) -> Option<&Expr> {
        match &self.kind {
            OperandKind::Immediate(expr)
            | OperandKind::Address(expr)
            | OperandKind::Literal(expr) => Some(expr),
            OperandKind::Memory(memory) => memory.displacement.as_ref(),
            _ => None,
        }
    }
}

/// The kinds of operand.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
// An explicit tag is quicker to test than a niche.
#[repr(u8)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub enum OperandKind {
    /// A register.
    Register(Register),
    /// A value in the instruction itself.
    Immediate(Expr),
    /// A floating-point value in the instruction itself.
    Float(f64),
    /// A place named directly: a branch target, or the label of a PC-relative load.
    Address(Expr),
    /// `=value`, which the assembler puts in a literal pool.
    Literal(Expr),
    /// A memory reference.
    Memory(Memory),
    /// `{r4-r7, lr}`
    RegisterList(RegisterList),
    /// `lsl #2` or `sxtw`, applied to the operand before it.
    Shift(Shift),
    /// A condition, barrier option, rounding mode, system register or other fixed name.
    Keyword(Word),
    /// An operand of a CPU whose instructions are not known. Its span has the text.
    Uninterpreted,
}

/// A memory reference: `segment:[base + index * scale + displacement]`.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Memory {
    /// The segment override.
    pub segment: Option<Register>,
    /// The base register.
    pub base: Option<Register>,
    /// The index register.
    pub index: Option<Register>,
    /// What the index is multiplied by, if stated as a factor.
    pub scale: Option<u8>,
    /// How the index is shifted or extended, or `mul vl` on the displacement.
    pub shift: Option<Shift>,
    /// `[r0, -r1]`: the index is subtracted.
    pub subtract_index: bool,
    /// The displacement.
    pub displacement: Option<Expr>,
    /// Whether the base is updated, and when.
    pub indexing: Indexing,
    /// `dword ptr`: the size of the access in bytes.
    pub size: Option<u8>,
    /// `[r0:128]`: the promised alignment in bits.
    pub alignment: Option<u16>,
    /// `0(16,%r1)`: the length in bytes, where the operand has one and it is a number.
    pub length: Option<u16>,
}

/// How a memory reference uses its offset.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub enum Indexing {
    /// It is added for the access alone.
    #[default]
    Offset,
    /// `[x0, #8]!`: it is added to the base before the access.
    Pre,
    /// `[x0], #8`: it is added to the base after the access.
    Post,
}

/// A shift or extension.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Shift {
    /// The operation in lower case: `lsl`, `sxtw`, `mul vl`.
    pub op: &'static str,
    /// The amount, if it is a number.
    pub amount: Option<u8>,
    /// The amount, if it is in a register.
    pub register: Option<Register>,
}

/// Up to 32 registers with numbers near one another, in the order that they are transferred.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegisterList {
    first: u16,
    len: u8,
    offsets: [i8; 32],
}

impl RegisterList {
    /// Appends a register. False if the list is full, or the register is far from its first.
    #[must_use]
    pub fn push(&mut self, register: Register) -> bool {
        if self.len == 0 {
            self.first = register.0;
        }
        let offset = i8::try_from(i32::from(register.0) - i32::from(self.first));
        let (Some(slot), Ok(offset)) = (self.offsets.get_mut(usize::from(self.len)), offset) else {
            return false;
        };
        *slot = offset;
        self.len += 1;
        true
    }

    /// The registers.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Register> + ExactSizeIterator + Clone {
        let offsets = self.offsets[..usize::from(self.len)].iter();
        offsets.map(|&offset| Register(self.first.wrapping_add_signed(offset.into())))
    }
}
