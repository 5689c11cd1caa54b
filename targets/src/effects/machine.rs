//! What a compiler and an assembler know about one target.

use asmlens_mc::{Context, Instruction, Symbol};

use super::{Bank, Effects, Flags, Reg, RegSet, Slice};

/// One target's registers, constraints, conventions and instructions.
///
/// Instructions are given in the order of the text, so a machine may remember a prefix that stands
/// alone (`lock;`, `.byte 0x66`): it answers with a no-op, and applies it to what comes next.
pub trait Machine {
    /// What a parsed instruction does.
    fn effects(
        &mut self,
        instruction: &Instruction,
        context: &Context,
    ) -> Result<Effects, Unmatched>;

    /// Says that the next instruction has this label.
    fn label(&mut self, _symbol: Symbol, _context: &Context) {}

    /// The first instruction in `bytes`, which come in memory order from `.byte`, `.inst` and the
    /// like. `mode` is that of the instructions around them, if there are any.
    fn decode(&mut self, _bytes: &[u8], _mode: Option<u8>) -> Result<Decoded, Unmatched> {
        Err(Unmatched::Unknown("an instruction written as data".into()))
    }

    /// The stack pointer, at its full width.
    fn stack_pointer(&self) -> Slice;

    /// The register in which a call leaves its return address, unless that goes on the stack.
    fn link_register(&self) -> Option<Reg> {
        None
    }

    /// How many bits the registers of `bank` have, at the most.
    fn width(&self, bank: Bank) -> u16;

    /// The bits that a name stands for: any name that the assembler, a clobber list, a register
    /// variable, Rust or LLVM allows, in lower case and without `%`.
    fn register(&self, name: &str) -> Option<Slice>;

    /// The name, without `%`, of the smallest register that covers `slice`.
    fn name(&self, slice: Slice) -> String;

    /// What an entry of a clobber list, or Rust's `out("name") _`, gives up; not `memory` or `cc`.
    /// On Arm, `d0` gives up only its half of `q0`.
    fn clobber(&self, name: &str) -> Option<Clobber> {
        let reg = self.register(name)?.reg;
        Some(Clobber::Register(reg.low(self.width(reg.bank))))
    }

    /// How GCC, clang and rustc all accept `slice` as a clobber: `rdx`, `xmm1`, `v8`.
    fn clobber_name(&self, slice: Slice) -> String;

    /// The feature without which a compiler neither uses `reg` nor accepts it as a clobber:
    /// `avx512f` for `k1` and `xmm16`.
    fn required_feature(&self, _reg: Reg) -> Option<&'static str> {
        None
    }

    /// The name of one flag: `CF`, `Z`.
    fn flag_name(&self, flag: Flags) -> &'static str;

    /// The flags that every C asm statement is taken to change: on x86, all but the direction flag.
    fn implied_flag_clobbers(&self) -> Flags {
        Flags::NONE
    }

    /// The GCC constraint at the start of `text`, and its length: `r`, `Yk`, `Ump`, `@ccz`. The
    /// caller handles modifiers, digits, and `m o V < > i n s E F g X p` if this does not.
    fn constraint(&self, text: &str) -> Option<(Constraint, usize)>;

    /// A register class of Rust: `reg`, `xmm_reg`, `vreg_low16`.
    fn register_class(&self, name: &str) -> Option<RegisterClass>;

    /// What the compiler prints for an operand, or why it refuses to: an unknown modifier is
    /// [`Unmatched::Unknown`].
    fn spell(&self, operand: Substitute<'_>, spelling: Spelling<'_>) -> Result<String, Unmatched>;

    /// Whether a memory operand has to be spelled with a base register. x86 takes a bare symbol.
    fn memory_needs_base(&self) -> bool {
        true
    }

    /// A calling convention, by its name in Rust. `"C"` is the target's own.
    fn abi(&self, name: &str) -> Option<Abi>;

    /// The register that has this number in `.cfi_*` directives.
    fn dwarf_register(&self, number: u32) -> Option<Reg>;
}

/// Why an instruction or operand has no answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unmatched {
    /// It is beyond our tables, and may well be right. The text names it: "instruction `foo`".
    Unknown(String),
    /// The assembler is sure to refuse it. The text says why, as a clause.
    Invalid(String),
}

impl Unmatched {
    pub(crate) fn modifier(letter: Option<char>) -> Self {
        Self::Unknown(format!("operand modifier `{}`", letter.unwrap_or(' ')))
    }
}

impl std::fmt::Display for Unmatched {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Unknown(what) => write!(f, "cannot analyse {what}"),
            Self::Invalid(why) => f.write_str(why),
        }
    }
}

impl std::error::Error for Unmatched {}

/// An instruction that was written as data.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Decoded {
    /// How many bytes it takes.
    pub length: usize,
    /// Its mnemonic, for messages.
    pub mnemonic: String,
    /// What it does.
    pub effects: Effects,
}

/// What a clobber gives up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Clobber {
    /// These bits.
    Register(Slice),
    /// These flags: `flags`, `fpsr`, `dirflag`, `vl`. Empty for a name that means nothing to us.
    Flags(Flags),
    /// The condition flags and every condition register: PowerPC's `cr`.
    Conditions,
}

/// What one GCC constraint allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Constraint {
    /// Any of these registers; the frame pointer is among them, the stack pointer is not.
    Registers(RegSet),
    /// x86's `A`: both, low half first, for a value of two words; otherwise either.
    Pair(Reg, Reg),
    /// Memory.
    Memory,
    /// Memory at the sum of two registers: LoongArch's `k`.
    IndexedMemory,
    /// An address, as for `p`.
    Address,
    /// A constant, such as this one.
    Immediate(i64),
    /// A condition of these flags: `@ccz`.
    Flags(Flags),
}

/// A register class of Rust.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RegisterClass {
    /// The registers that the compiler may choose: LLVM's, so with `rbx` and the like.
    pub registers: RegSet,
    /// How many of their bits the class holds.
    pub bits: u16,
}

/// What stands in for an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Substitute<'a> {
    /// A register. On Arm, an `s` or `d` operand is the lowest one in this `q` register.
    Register(Reg),
    /// Two consecutive registers for a value of two words, the low half first and even.
    Pair(Reg, Reg),
    /// The memory at a register, plus [`Spelling::offset`]: `[x9]`, `0(t3)`.
    MemoryAt(Reg),
    /// The memory at a symbol, if not [`Machine::memory_needs_base`]. In AT&T syntax just the name,
    /// so that `4+%0` and `%%gs:%0` work; in Intel syntax `DWORD PTR [name]`.
    MemoryNamed(&'a str),
    /// A number. Rust's `const`, `sym` and `label` are printed bare, and do not come here.
    Integer(i64),
    /// The address of a symbol, as a constant.
    Symbol(&'a str),
}

/// How an operand is to be printed. Start from the default and fill in the fields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Spelling<'a> {
    /// The operand's register class, if Rust's modifiers and default widths apply, not GCC's.
    pub rust_class: Option<&'a str>,
    /// The modifier letter.
    pub modifier: Option<char>,
    /// The size of the operand's type in bytes, if it is known.
    pub size: Option<u64>,
    /// Whether the type is a floating-point one.
    pub float: bool,
    /// What is added to the register of a [`Substitute::MemoryAt`], where memory needs a base.
    pub offset: i64,
    /// Whether the memory is that of [`Constraint::IndexedMemory`].
    pub is_indexed: bool,
    /// Whether x86 operands are printed in Intel syntax.
    pub intel_syntax: bool,
}

/// A calling convention.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Abi {
    /// What a callee may change, the link register included: on AArch64, only the upper half of `v8`.
    pub clobbered: Vec<Slice>,
    /// What a callee must put back, the stack pointer aside.
    pub preserved: Vec<Slice>,
    /// The registers that may carry arguments.
    pub arguments: Vec<Reg>,
    /// How many bytes below the stack pointer a function may use without moving it.
    pub red_zone: u32,
}

/// Whether `name`, in Rust, is the C convention of a CPU that has no other.
pub(crate) fn is_c_abi(name: &str) -> bool {
    matches!(name.strip_suffix("-unwind").unwrap_or(name), "C" | "system" | "efiapi")
}
