//! Where iced's account of the CPU is not what a checker of asm needs.

use iced_x86::{Code, ConditionCode, Mnemonic, OpKind, Register};

use super::{EffectsBuilder, traits};
use crate::effects::{Address, Bank, Flags, MemoryAccess, Reg, RegSet, When};

/// The leaves of `cpuid` that have sub-leaves.
const LEAVES_WITH_SUBLEAVES: &[u32] = &[
    0x4,
    0x7,
    0xb,
    0xd,
    0xf,
    0x10,
    0x12,
    0x14,
    0x17,
    0x18,
    0x1b,
    0x1d,
    0x1e,
    0x1f,
    0x20,
    0x23,
    0x24,
    0x8000_001d,
    0x8000_0020,
    0x8000_0026,
];

impl EffectsBuilder<'_> {
    pub(super) fn correct(&mut self) {
        self.drop_idle_reads();
        self.correct_conditions();
        self.correct_flags();
        self.correct_memory();
        self.correct_banks();
        self.correct_x87();
        // A gather faults if its destination is also its index or its mask.
        self.effects.writes_early = self.instruction.is_vsib();
    }

    /// Whether the last two operands are the same register.
    pub(super) fn has_equal_sources(&self) -> bool {
        let Some(first) = self.instruction.op_count().checked_sub(2) else { return false };
        self.operand(first).is_some() && self.operand(first) == self.operand(first + 1)
    }

    /// The result of `and $0` or `or $-1`.
    pub(super) fn forced_result(&self) -> Option<i64> {
        let bits = self
            .operand(0)
            .map_or(8 * self.instruction.memory_size().size() as u32, |to| to.bits.into());
        match (self.instruction.mnemonic(), self.constant(1)?) {
            (Mnemonic::And, 0) => Some(0),
            (Mnemonic::Or, mask) if mask.trailing_ones() >= bits => Some(-1),
            _ => None,
        }
    }

    /// Whether it moves a register onto itself and changes nothing, as padding and markers do.
    pub(super) fn is_idle_move(&self) -> bool {
        matches!(self.instruction.mnemonic(), Mnemonic::Xchg | Mnemonic::Mov)
            && self.has_equal_sources()
            && self.effects.writes.iter().all(|write| Some(write.slice) == self.operand(0))
    }

    /// Drops the reads on which the result does not depend, as in a zeroing idiom.
    fn drop_idle_reads(&mut self) {
        use Mnemonic::*;
        let count = self.instruction.op_count();
        // A bit for each operand.
        let idle: u32 = match (self.instruction.mnemonic(), self.constant(3)) {
            _ if self.is_idle_move() => {
                self.effects.writes.clear();
                0b11
            }
            _ if self.is(traits::CANCELS) && self.has_equal_sources() => 0b11 << (count - 2),
            _ if self.forced_result().is_some() => {
                self.effects.memory.iter_mut().for_each(|access| access.reads = false);
                0b1
            }
            (Vpternlogd | Vpternlogq, Some(table)) => {
                let ignores =
                    |shift: i64, mask: i64| u32::from((table >> shift ^ table) & mask == 0);
                ignores(4, 0x0f) | ignores(2, 0x33) << 1 | ignores(1, 0x55) << 2
            }
            // Always true, or always false.
            (Vcmpps | Vcmppd, Some(predicate)) if predicate & 0b1011 == 0b1011 => 0b110,
            _ => return,
        };
        let merges = self.instruction.has_op_mask() && self.instruction.merging_masking();
        let is_idle = |operand: u32| idle >> operand & 1 != 0 && !(operand == 0 && merges);
        for operand in (0..count).filter(|&operand| is_idle(operand)) {
            let Some(bits) = self.operand(operand) else { continue };
            let is_read = |other| other != 0 || self.info.op0_access() != iced_x86::OpAccess::Write;
            if !(0..count)
                .any(|other| !is_idle(other) && is_read(other) && self.operand(other) == Some(bits))
            {
                self.effects.reads.retain(|read| read.slice.reg != bits.reg);
            }
        }
    }

    /// Which accesses count as conditional.
    fn correct_conditions(&mut self) {
        use Mnemonic::*;
        let instruction = self.instruction;
        let is_move =
            instruction.condition_code() != ConditionCode::None && instruction.op_count() == 2;
        let accumulator = self.general(Register::RAX);
        match instruction.mnemonic() {
            // Correct code has made sure that these do write.
            Bsf | Bsr | Lar | Lsl => {
                self.effects.writes.iter_mut().for_each(|it| it.when = When::Always);
                // iced has the destination read, since the old value may survive.
                let address =
                    [instruction.memory_base(), instruction.memory_index()].map(super::slice);
                let mut sources = address.into_iter().chain([self.operand(1)]).flatten();
                if let Some(to) = self.operand(0).filter(|to| sources.all(|it| it.reg != to.reg)) {
                    self.effects.reads.retain(|read| read.slice.reg != to.reg);
                }
            }
            _ if instruction.is_string_instruction() || instruction.has_op_mask() => {
                let accesses = self.effects.reads.iter_mut().chain(&mut self.effects.writes);
                accesses.for_each(|access| access.when = When::Always);
            }
            Cmpxchg8b | Cmpxchg16b => {
                self.effects.reads.iter_mut().for_each(|it| it.when = When::Always)
            }
            Cpuid => {
                let when = When::Selected {
                    selector: accumulator.reg.low(32),
                    values: LEAVES_WITH_SUBLEAVES,
                };
                self.effects
                    .reads
                    .iter_mut()
                    .filter(|it| it.when == When::Sometimes)
                    .for_each(|it| it.when = when);
            }
            // iced has it write `ah` alone, and a transfer needs the whole result.
            Cbw => {
                self.effects.writes.clear();
                self.write(accumulator.reg.low(16), When::Always);
            }
            // Only the bytes that the mask reaches are looked at.
            Test if let (Some(tested), Some(mask @ 1..)) = (self.operand(0), self.constant(1)) => {
                let bits = tested.bits.min((mask.ilog2() as u16 + 1).next_multiple_of(8));
                let reads = self.effects.reads.iter_mut().filter(|it| it.slice == tested);
                reads.for_each(|it| it.slice.bits = bits);
            }
            // The write is made where `xbegin` sends control.
            Xabort => self.effects.writes.clear(),
            Syscall | Sysenter | Int if self.is_system_call() => {
                self.effects.reads.clear();
                if instruction.mnemonic() != Syscall {
                    self.effects.writes.clear();
                }
            }
            Vmcall | Vmmcall => self.write(accumulator, When::ByConvention),
            // Even when nothing is moved, the upper half is cleared.
            _ if is_move && self.matched.bits() == 64 => {
                let Some(to) = self.operand(0).filter(|to| to.bits == 32) else { return };
                let address =
                    [instruction.memory_base(), instruction.memory_index()].map(super::slice);
                if self.operand(1) != Some(to) && !address.contains(&Some(to)) {
                    self.effects.reads.retain(|read| read.slice != to);
                }
                self.effects.writes.clear();
                self.write(to, When::Sometimes);
                self.write(to.reg.slice(32, 32), When::Always);
            }
            _ => {}
        }
    }

    fn correct_flags(&mut self) {
        use Mnemonic::*;
        let instruction = self.instruction;
        let by_count = instruction.op_count() > 1
            && instruction.op_register(instruction.op_count() - 1) == Register::CL;
        let effects = &mut self.effects;
        match instruction.mnemonic() {
            Shl | Sal | Shr | Sar | Rol | Ror | Rcl | Rcr | Shld | Shrd if by_count => {
                effects.flags_maybe_kept = effects.flags_written;
            }
            // The manual leaves the flags undefined after a move to or from a control or debug
            // register, but every CPU keeps them. A kernel puts them back after a system call.
            Mov | Syscall | Sysenter | Int | Int1 | Int3 | Vmcall | Vmmcall => {
                effects.flags_read = Flags::NONE;
                effects.flags_written = Flags::NONE;
                effects.flags_undefined = Flags::NONE;
                effects.flags_cleared = Flags::NONE;
                effects.flags_set = Flags::NONE;
            }
            Fxrstor | Fxrstor64 | Xrstor | Xrstor64 | Xrstors | Xrstors64 => {
                effects.flags_written |= Flags::FLOAT_EXCEPTIONS | Flags::FLOAT_CONDITION;
            }
            Ldmxcsr | Vldmxcsr => effects.flags_written |= Flags::FLOAT_EXCEPTIONS,
            // These leave the condition codes undefined in name only, or save them unexamined.
            Fldcw | Fnstcw | Fstcw | Fnstsw | Fstsw | Fnstenv | Fstenv | Wait | Fnop => {
                effects.flags_written = Flags::NONE;
                if !matches!(instruction.mnemonic(), Fnstsw | Fstsw) {
                    effects.flags_read = Flags::NONE;
                }
            }
            Fnsave | Fsave => effects.flags_read = Flags::NONE,
            _ => {}
        }
    }

    fn correct_memory(&mut self) {
        use Mnemonic::*;
        let instruction = self.instruction;
        let pointer = self.general(Register::RAX);
        let memory = &mut self.effects.memory;
        let somewhere = Address { inexact: true, ..Address::default() };
        let access = |address, reads, writes| MemoryAccess { address, size: None, reads, writes };
        match instruction.mnemonic() {
            // It zeroes the whole cache line that `rax` points into.
            Clzero => {
                memory.clear();
                memory.push(access(Address { base: Some(pointer), ..somewhere }, false, true));
            }
            // It marks the descriptor as busy, in the table that `lgdt` named.
            Ltr => memory.push(access(somewhere, true, true)),
            Lldt => memory.push(access(somewhere, true, false)),
            // These name their control block by its physical address.
            Vmload | Vmptrld | Skinit => memory.push(access(somewhere, true, false)),
            Vmsave | Vmclear => memory.push(access(somewhere, false, true)),
            // The guest may read and write anything.
            Vmrun | Vmlaunch | Vmresume => memory.push(access(somewhere, true, true)),
            // These name a cache line, and no value in it.
            Clflush | Clflushopt | Clwb | Cldemote | Monitor | Monitorx | Umonitor => {
                memory.clear()
            }
            Bt | Bts | Btr | Btc if instruction.op1_kind() == OpKind::Register => {
                memory.iter_mut().for_each(|access| access.size = None);
            }
            // Only the header is read, to be updated.
            Xsave | Xsave64 | Xsaveopt | Xsaveopt64 | Xsaves | Xsaves64 => {
                memory.iter_mut().for_each(|access| access.reads = false);
            }
            // A mask is how code stays within a shorter buffer.
            Vmaskmovps | Vmaskmovpd | Vpmaskmovd | Vpmaskmovq | Maskmovq | Maskmovdqu
            | Vmaskmovdqu => {
                memory.iter_mut().for_each(|access| access.size = None);
            }
            _ if instruction.has_op_mask() && !instruction.is_broadcast() => {
                memory.iter_mut().for_each(|access| access.size = None);
            }
            _ => {}
        }
    }

    /// Instructions on a whole bank, and the width of masks.
    fn correct_banks(&mut self) {
        use Mnemonic::*;
        let mnemonic = self.instruction.mnemonic();
        let is_long = self.matched.bits() == 64;
        let first = |bank, count: u32| RegSet::new(bank, u32::MAX >> (32 - count));
        let vectors = |count| first(Bank::Vector, if is_long { count } else { 8 });
        let x87 = [(first(Bank::X87, 8), 0, 80), (first(Bank::Mmx, 8), 0, 64)];
        let banks: &[(RegSet, u16, u16)] = match mnemonic {
            Vzeroupper => &[(vectors(16), 128, 384)],
            Vzeroall => &[(vectors(16), 0, 512)],
            Frstor => &x87,
            Fxrstor | Fxrstor64 => &[x87[0], x87[1], (vectors(16), 0, 128)],
            Xrstor | Xrstor64 | Xrstors | Xrstors64 => {
                &[x87[0], x87[1], (vectors(32), 0, 512), (first(Bank::Mask, 8), 0, 64)]
            }
            Ldtilecfg | Tilerelease => &[(first(Bank::Tile, 8), 0, 512)],
            _ => &[],
        };
        let is_save = matches!(mnemonic, Fnsave | Fsave | Emms | Femms);
        if !banks.is_empty() || is_save {
            self.effects.reads.retain(|read| read.slice.reg.bank == Bank::General);
            self.effects.writes.clear();
        }
        for &(registers, start, bits) in banks {
            registers.iter().for_each(|reg| self.write(reg.slice(start, bits), When::Wholesale));
        }
        // How much of a mask matters depends on the element count. Masks are written whole, so
        // the lowest byte stands for the rest.
        if !matches!(mnemonic, Kmovb | Kmovw | Kmovd | Kmovq) {
            let masks = self.effects.reads.iter_mut().filter(|it| it.slice.reg.bank == Bank::Mask);
            masks.for_each(|read| read.slice.bits = 8);
        }
    }

    /// iced lists no write for what is pushed.
    fn correct_x87(&mut self) {
        let top = |number| Reg::new(Bank::X87, number).low(80);
        let increment = self.instruction.fpu_stack_increment_info().increment();
        if increment < 0 {
            self.effects.x87_pushes = 1;
            if !std::mem::take(&mut self.effects.writes).is_empty() {
                self.write(top(1), When::Always);
            }
            self.write(top(0), When::Always);
        } else {
            self.effects.x87_pops = increment as u8;
        }
        // `fstp %st(0)` only drops a value.
        if self.instruction.code() == Code::Fstp_sti && self.operand(0) == Some(top(0)) {
            self.effects.reads.clear();
            self.effects.writes.clear();
        }
    }
}
