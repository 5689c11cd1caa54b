//! What instructions do, in terms that no CPU owns.
//!
//! A [`Machine`] describes one target: its registers, constraints and calling conventions. It
//! turns each parsed or encoded instruction into [`Effects`]: what is read, what is written, where
//! control goes, and, where that is simple, how each result is computed ([`Transfer`]).
//!
//! The lists of reads and writes are complete, but for [`Effects::may_spill_into`]. Transfers only add precision: they let a
//! client see that `push`, `pop` or a second `bswap` puts a register back.

pub(crate) mod extensions;
mod flags;
mod linear;
mod machine;
pub(crate) mod permutation;
mod register;
mod rename;
mod system_calls;
mod target_machine;
mod transfer;

use asmlens_mc::Symbol;
use smallvec::SmallVec;

pub use flags::Flags;
pub(crate) use linear::Linear;
pub(crate) use machine::is_c_abi;
pub use machine::{
    Abi, Clobber, Constraint, Decoded, Machine, RegisterClass, Spelling, Substitute, Unmatched,
};
pub use register::{Bank, Reg, RegSet, Slice};
pub(crate) use system_calls::Convention;
pub use system_calls::SystemCalls;
pub(crate) use target_machine::InstructionSet;
pub use target_machine::{InstructionKey, TargetMachine};
pub use transfer::{Operation, Place, Source, Transfer};

use crate::Triple;

/// The description of `target`, if its instructions' effects are known. Cheap to make.
pub fn machine(target: &Triple) -> Option<Box<dyn Machine>> {
    (!target.is_generic()).then(|| Box::new(TargetMachine::new(target)) as _)
}

/// Everything that one instruction does. The default is a no-op.
///
/// Every read and address sees the registers as they were before the instruction.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Effects {
    /// The registers whose values matter, address registers included. `xor r, r`, `sbb r, r` and a
    /// long `nop` read none; a register that always reads as zero is left out.
    pub reads: SmallVec<[Access; 4]>,
    /// The bits that change, zeroed upper bits included: `mov eax, 1` writes all of `rax`. Bits
    /// that merely keep their value (`sqrtsd`, `movlpd`, `movk`) are neither read nor written.
    pub writes: SmallVec<[Access; 2]>,
    /// The registers that a result also fills if it is a group, where RISC-V's vector type was set
    /// by other code and so is unknown. `writes` has only the least that the result takes.
    pub may_spill_into: Option<RegSet>,
    /// Whether a register that it writes must differ from those that it reads: the status of
    /// `stxr`, the destination of a gather.
    pub writes_early: bool,
    /// A mask of the general registers that it names where register 0 would mean the number zero,
    /// as in a base on PowerPC and s390x.
    pub nonzero_registers: u32,
    /// The flags whose values matter.
    pub flags_read: Flags,
    /// The flags that change, those left undefined included.
    pub flags_written: Flags,
    /// Those of `flags_written` that may keep their value, as after a shift by `cl`.
    pub flags_maybe_kept: Flags,
    /// Those of `flags_written` that the manual leaves undefined.
    pub flags_undefined: Flags,
    /// Those of `flags_written` that end up clear.
    pub flags_cleared: Flags,
    /// Those of `flags_written` that end up set.
    pub flags_set: Flags,
    /// The memory that is read or written, the stack included. `lea`, `nop` and prefetches have none.
    pub memory: SmallVec<[MemoryAccess; 1]>,
    /// How results are computed, all at once. Every change of the stack pointer by a known amount
    /// must have one.
    pub transfers: SmallVec<[Transfer; 2]>,
    /// Where control goes.
    pub flow: Flow,
    /// Whether the next instruction runs before control goes there, as on MIPS.
    pub delay_slot: Option<DelaySlot>,
    /// The label of an instruction that runs in this one's place, perhaps with another length:
    /// s390x's `exrl`. Its effects are not among these.
    pub executes: Option<Symbol>,
    /// Whether the whole instruction may be skipped, and on what: Arm's `addeq`. The flags are in
    /// `flags_read`. Conditional branches use [`Flow::Branch`] instead.
    pub predicate: Option<Predicate>,
    /// What a conditional branch, move, select or set decides by, or a predicated instruction.
    pub test: Option<Test>,
    /// What it does beyond registers and memory.
    pub side_effect: Option<SideEffect>,
    /// Which change to the machine's state it makes, where a checker tells them apart.
    pub action: Option<Action>,
    /// How many values it pushes on the x87 stack: after its reads, before its writes.
    pub x87_pushes: u8,
    /// How many values it pops off the x87 stack, after its writes.
    pub x87_pops: u8,
    /// The extensions that it needs, in its CPU's own numbering, where its text does not tell.
    pub(crate) extensions: SmallVec<[u8; 4]>,
}

/// A read or write of a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Access {
    /// The bits.
    pub slice: Slice,
    /// Whether the text does not name the register: `rdx` in `mul`, `rsp` in `push`, and all the
    /// registers of a decoded instruction.
    pub implicit: bool,
    /// When it happens.
    pub when: When,
}

impl Access {
    /// An access to a register that an operand names.
    pub fn named(slice: Slice) -> Self {
        Self { slice, implicit: false, when: When::Always }
    }

    /// An access to a register that no operand names.
    pub fn implicit(slice: Slice) -> Self {
        Self { slice, implicit: true, when: When::Always }
    }

    /// The same access, made only `when`.
    #[must_use]
    pub(crate) fn only(self, when: When) -> Self {
        Self { when, ..self }
    }
}

/// When an [`Access`] happens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum When {
    /// Each time.
    Always,
    /// Depending on data: the write of `cmov`, or of `cmpxchg` to `rax`. The old value that may
    /// survive is not also a read. `bsf` and `rep movs` count as always writing.
    Sometimes,
    /// By the usual convention of system calls, not by the CPU: the number read, the result written.
    ByConvention,
    /// If `selector` holds one of `values`: `cpuid` reads `ecx` for some leaves only.
    Selected {
        /// The register that decides.
        selector: Slice,
        /// The values that cause the access.
        values: &'static [u32],
    },
    /// A write that zeroes or reloads a whole bank: `vzeroupper`, `fxrstor`.
    Wholesale,
}

/// The condition of a predicated instruction. Opposite conditions differ in the lowest bit only.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Predicate(pub u8);

/// What a conditional instruction decides by. Equal tests of unchanged inputs come out the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Test {
    /// The condition, in the CPU's own numbering.
    pub condition: Predicate,
    /// The two values that it compares; `None` if it tests the flags in [`Effects::flags_read`].
    pub operands: Option<[Source; 2]>,
}

impl Test {
    pub(crate) fn of_flags(condition: u8) -> Self {
        Self { condition: Predicate(condition), operands: None }
    }

    pub(crate) fn of_values(condition: u8, first: Source, second: Source) -> Self {
        Self { condition: Predicate(condition), operands: Some([first, second]) }
    }
}

/// A read or write of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct MemoryAccess {
    /// Its lowest byte: for `push`, the stack pointer less 8.
    pub address: Address,
    /// How many bytes; `None` if that varies, as under `rep`, or for `bts` by a register.
    pub size: Option<u32>,
    /// Whether it reads.
    pub reads: bool,
    /// Whether it writes, or may.
    pub writes: bool,
}

/// `base + index * scale + symbol + offset`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Address {
    /// The base register; never the program counter.
    pub base: Option<Slice>,
    /// The index register, and its scale (negative if it is subtracted).
    pub index: Option<(Slice, i16)>,
    /// The symbol in the displacement.
    pub symbol: Option<Symbol>,
    /// The constant part of the displacement.
    pub offset: i64,
    /// Whether the displacement has a further part that is not known, such as `a - b`.
    pub inexact: bool,
    /// Whether it is relative to the thread pointer: `fs:` and `gs:`.
    pub thread_relative: bool,
    /// Whether it is in a table that never changes: a GOT slot, or a literal pool.
    pub constant_pool: bool,
}

impl Address {
    /// `base + offset`.
    pub fn based(base: Slice, offset: i64) -> Self {
        Self { base: Some(base), offset, ..Self::default() }
    }
}

/// Where control goes after an instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Flow {
    /// To the next one. Also after `hlt`, `int3` and a system call.
    #[default]
    Next,
    /// To the destination.
    Jump(Destination),
    /// To the destination, or to the next one.
    Branch(Destination),
    /// To the destination, and back. The effects hold the saving of the return address, and
    /// nothing that the callee does.
    Call(Destination),
    /// To the caller. The effects hold the fetching of the return address.
    Return,
    /// Into another context: `iret`, `sysret`, `eret`, `mret`, a far jump or return.
    Switch,
    /// Nowhere: `ud2`, `udf`, `brk`, `unimp`.
    Trap,
}

/// When the instruction after a branch runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DelaySlot {
    /// Whether or not the branch is taken.
    Always,
    /// Only if it is taken: MIPS's `beql`.
    IfTaken,
}

/// Where a jump or call goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Destination {
    /// To a symbol, plus an offset.
    Symbol(Symbol, i64),
    /// So many bytes from the start of this instruction.
    Relative(i64),
    /// To the address in a register or in memory.
    Indirect(Place),
    /// To an absolute address, or one that is computed.
    Unknown,
}

/// What an instruction does that its registers and memory do not show.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SideEffect {
    /// It reads state that seldom or never changes, or only when the program changes it: `cpuid`,
    /// `xgetbv`, `stmxcsr`, the thread pointer, control and identification registers.
    ReadsEnvironment,
    /// Its result differs from one run to the next: clocks, counters, random numbers.
    Varies,
    /// It changes the machine's state or the world: port I/O, a write to a system register,
    /// `cli`, `hlt`, cache maintenance.
    ChangesState,
    /// It enters the kernel or a hypervisor, which may read and write memory.
    SystemCall,
    /// It orders memory accesses: `mfence`, `dmb`, `fence`. Not `lfence`, `isb` or `pause`.
    Barrier,
    /// It empties the x87 stack: `emms`, `fninit`.
    ResetsX87,
}

/// A change to the machine's state that a checker tells apart from the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Action {
    /// It masks interrupts: `cli`, `cpsid`, `msr daifset`, `csrci mstatus, 8`.
    MasksInterrupts,
    /// It unmasks them: `sti`, `cpsie`, `msr daifclr`, `csrsi mstatus, 8`.
    UnmasksInterrupts,
    /// It does either, by a register's value: `msr daif`, `msr primask`, `csrw mstatus`.
    SetsInterruptMask,
    /// It sets the thread pointer: `wrfsbase`, `msr tpidr_el0`, a write to RISC-V's `tp`.
    SetsThreadPointer,
    /// It sleeps until an interrupt or an event, and then goes on: `hlt`, `wfi`, `wfe`.
    Waits,
    /// It calls the operating system, and not a hypervisor or a debugger: see [`SystemCalls`].
    EntersKernel,
    /// It writes to an I/O port.
    WritesPort,
}
