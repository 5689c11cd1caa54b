//! Tells code from data by following control from each function's symbol.
//!
//! What that does not reach is tried afterwards, and counts as code if it reads as code.

mod registers;
mod table;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use iced_x86::{
    Code, ConstantOffsets, Decoder, DecoderOptions, FlowControl, Instruction,
    InstructionInfoFactory, Mnemonic, OpKind,
};
use rustc_hash::{FxHashMap, FxHashSet};

use self::registers::{Registers, Value};
use crate::image::{Image, Role};
use crate::unwind::Unwind;

/// How many paths with different jump tables in their registers are followed through one instruction.
const MAX_VISITS: u8 = 6;
/// So many instructions in a row that make sense are code.
const CONVINCING_RUN: usize = 64;

/// The code that was found.
#[derive(Default)]
pub(crate) struct Program {
    /// By address. They do not overlap.
    pub(crate) instructions: BTreeMap<u64, Decoded>,
    /// Where control reaches bytes that are no known instruction.
    pub(crate) undecodable: FxHashSet<u64>,
    /// Where each indirect jump or call goes, if that was worked out.
    pub(crate) destinations: BTreeMap<u64, BTreeSet<u64>>,
    /// The addresses that calls go to.
    pub(crate) called: FxHashSet<u64>,
}

#[derive(Clone, Copy)]
pub(crate) struct Decoded {
    pub(crate) instruction: Instruction,
    pub(crate) fields: ConstantOffsets,
}

impl Program {
    /// The instruction that `address` is a byte of.
    pub(crate) fn covering(&self, address: u64) -> Option<&Instruction> {
        let (_, Decoded { instruction, .. }) = self.instructions.range(..=address).next_back()?;
        (address < instruction.next_ip()).then_some(instruction)
    }
}

struct Explorer<'a> {
    image: &'a Image,
    program: Program,
    info: InstructionInfoFactory,
    pending: Vec<(u64, Registers)>,
    /// Indirect jumps and calls. Tables are read late, when more of their neighbours are known.
    dispatches: Vec<(Instruction, Value, Registers)>,
    /// For each instruction, how often it was visited, and a hash of the registers on the last visit.
    visits: FxHashMap<u64, (u8, u64)>,
    /// The addresses that code refers to. One of them ends the table before it.
    referenced: BTreeSet<u64>,
    /// The addresses that code loads from or stores to.
    accessed: FxHashSet<u64>,
    /// How many more entries of tables may be read.
    entries_left: usize,
}

pub(crate) fn explore(image: &Image, unwind: &Unwind) -> Program {
    let in_code = image.relocations.iter().filter(|(field, _)| image.is_code(**field));
    let mut explorer = Explorer {
        image,
        program: Program::default(),
        info: InstructionInfoFactory::new(),
        pending: Vec::new(),
        dispatches: Vec::new(),
        visits: FxHashMap::default(),
        referenced: in_code.map(|(_, relocation)| relocation.target).collect(),
        accessed: FxHashSet::default(),
        entries_left: 100_000 + image.sections.iter().map(|it| 8 * it.bytes.len()).sum::<usize>(),
    };
    let symbols = image.symbols.iter().filter(|it| it.is_defined && image.is_code(it.address));
    let typed = symbols.clone().filter(|it| it.is_function).map(|it| it.address);
    let mut entries: BTreeSet<u64> = typed.chain(unwind.frames.keys().copied()).collect();
    entries.iter().for_each(|&entry| explorer.follow(entry));
    for symbol in symbols.filter(|it| it.is_global && !it.is_object) {
        let is_table = explorer.referenced.contains(&symbol.address)
            && !explorer.reads_as_code(symbol.address);
        if !is_table && !explorer.accessed.contains(&symbol.address) {
            explorer.follow(symbol.address);
            entries.insert(symbol.address);
        }
    }
    let mut orphans = BTreeSet::new();
    for section in image.sections.iter().filter(|it| it.role == Role::Code) {
        explorer.sweep(section.addresses.clone(), &mut orphans);
        entries.insert(section.addresses.start);
    }
    explorer.adopt(&orphans, &entries, unwind);
    explorer.program
}

fn decode(image: &Image, address: u64) -> Option<Decoded> {
    let bytes = image.bytes_from(address);
    let mut decoder = Decoder::with_ip(image.bits, bytes, address, DecoderOptions::NONE);
    let instruction = Some(decoder.decode()).filter(|it| !it.is_invalid())?;
    Some(Decoded { instruction, fields: decoder.get_constant_offsets(&instruction) })
}

/// Where a direct jump, branch or call goes.
pub(crate) fn branch_target(instruction: &Instruction) -> Option<u64> {
    use OpKind::{NearBranch16, NearBranch32, NearBranch64};
    let is_direct = matches!(instruction.op0_kind(), NearBranch16 | NearBranch32 | NearBranch64);
    is_direct.then(|| instruction.near_branch_target())
}

fn falls_through(instruction: &Instruction) -> bool {
    use FlowControl::{Exception, IndirectBranch, Return, UnconditionalBranch};
    !matches!(instruction.flow_control(), UnconditionalBranch | IndirectBranch | Return | Exception)
}

/// Whether it is one of the no-ops that assemblers align code with.
pub(crate) fn is_padding(instruction: &Instruction, bits: u32) -> bool {
    let is_own_address = instruction.memory_base() == instruction.op0_register()
        && instruction.memory_index() == iced_x86::Register::None
        && instruction.memory_displacement64() == 0;
    instruction.mnemonic() == Mnemonic::Nop
        || bits == 32 && instruction.code() == Code::Lea_r32_m && is_own_address
}

impl Explorer<'_> {
    /// Decodes all that can be reached from `entry`.
    fn follow(&mut self, entry: u64) {
        self.pending.push((entry, Registers::default()));
        loop {
            if let Some((address, registers)) = self.pending.pop() {
                self.walk(address, registers);
            } else if let Some((instruction, value, registers)) = self.dispatches.pop() {
                for target in self.destinations(value) {
                    self.program.destinations.entry(instruction.ip()).or_default().insert(target);
                    self.program
                        .called
                        .extend(instruction.is_call_near_indirect().then_some(target));
                    self.pending.push((target, registers));
                }
            } else {
                return;
            }
        }
    }

    /// Decodes from `address` to the next unconditional jump or return.
    fn walk(&mut self, mut address: u64, mut registers: Registers) {
        while self.is_worth_visiting(address, &registers) {
            let Some(decoded) = self.claim(address) else { return };
            let instruction = decoded.instruction;
            if instruction.is_ip_rel_memory_operand() {
                let target = instruction.ip_rel_memory_address();
                self.referenced.insert(target);
                self.accessed.extend((instruction.mnemonic() != Mnemonic::Lea).then_some(target));
            }
            if let Some(target) = branch_target(&instruction) {
                let is_call = instruction.is_call_near() && target != instruction.next_ip();
                self.program.called.extend(is_call.then_some(target));
                if target != instruction.next_ip() {
                    self.pending.push((target, registers.on_taking(&instruction)));
                }
            } else if instruction.is_jmp_near_indirect() || instruction.is_call_near_indirect() {
                let value = registers.operand(self.image, &decoded, 0);
                self.dispatches.push((instruction, value, registers));
            }
            registers.execute(self.image, &decoded, self.info.info(&instruction));
            address = instruction.next_ip();
            // A call that does not return may end its section.
            let is_last = self.image.bytes_from(instruction.ip()).len() == instruction.len();
            if !falls_through(&instruction) || is_last {
                return;
            }
        }
    }

    fn is_worth_visiting(&mut self, address: u64, registers: &Registers) -> bool {
        if !self.image.is_code(address) || self.image.symbols_at(address).any(|it| it.is_object) {
            return false;
        }
        let (count, last) = self.visits.entry(address).or_default();
        let hash = registers.hash();
        let is_new = *count == 0 || *count < MAX_VISITS && *last != hash;
        if is_new {
            (*count, *last) = (*count + 1, hash);
        }
        is_new
    }

    /// The instruction at `address`, unless there is none or it overlaps another.
    fn claim(&mut self, address: u64) -> Option<Decoded> {
        if let Some(known) = self.program.instructions.get(&address) {
            return Some(*known);
        }
        let Some(decoded) = decode(self.image, address).filter(|it| self.fits(it)) else {
            self.program.undecodable.insert(address);
            return None;
        };
        self.program.instructions.insert(address, decoded);
        Some(decoded)
    }

    /// Whether no other instruction or function starts within it, and its relocations lie in its fields.
    fn fits(&self, Decoded { instruction, fields }: &Decoded) -> bool {
        let (start, end) = (instruction.ip(), instruction.next_ip());
        let is_field = |offset: usize| {
            fields.has_displacement() && offset == fields.displacement_offset()
                || fields.has_immediate() && offset == fields.immediate_offset()
        };
        let mut inner = self.image.defined_at.range(start + 1..end).flat_map(|(_, it)| it);
        self.program.covering(start).is_none()
            && self.program.instructions.range(start..end).next().is_none()
            && inner
                .all(|&it| !self.image.symbols[it].is_global && !self.image.symbols[it].is_function)
            && self
                .image
                .relocations
                .range(start..end)
                .all(|(at, _)| is_field((at - start) as usize))
    }

    /// Whether a run of sensible instructions starts at `address`, and ends as code does.
    fn reads_as_code(&self, mut address: u64) -> bool {
        for _ in 0..CONVINCING_RUN {
            if self.program.instructions.contains_key(&address) {
                return true;
            }
            let decoded = decode(self.image, address).filter(|it| self.fits(it));
            let Some(Decoded { instruction, .. }) = decoded else { return false };
            let is_relocated =
                || self.image.relocations.range(address..instruction.next_ip()).next().is_some();
            let is_wild = |target| {
                let is_inside = self.program.covering(target).is_some_and(|it| it.ip() != target);
                is_inside || !self.image.is_code(target) && !is_relocated()
            };
            let is_rare = instruction.is_privileged()
                || self.image.bytes_from(address).starts_with(&[0, 0])
                || instruction.flow_control() == FlowControl::Return
                    && instruction.len() > 2
                    && self.image.bits == 64
                || matches!(
                    instruction.mnemonic(),
                    Mnemonic::Retf | Mnemonic::Iretd | Mnemonic::Int1
                );
            if !self.image.is_code(address)
                || is_rare
                || branch_target(&instruction).is_some_and(is_wild)
            {
                return false;
            }
            if !falls_through(&instruction) || instruction.is_call_near() && is_relocated() {
                return true;
            }
            address = instruction.next_ip();
        }
        true
    }

    /// Tries the gaps in a section. `orphans` gets the start of each that turns out to be code.
    fn sweep(&mut self, section: Range<u64>, orphans: &mut BTreeSet<u64>) {
        let mut address = section.start;
        while address < section.end {
            if let Some(known) = self.program.covering(address) {
                address = known.next_ip();
                continue;
            }
            let is_data = self.accessed.contains(&address)
                || self.image.symbols_at(address).any(|it| it.is_object);
            let is_filler =
                |it: &Instruction| is_padding(it, self.image.bits) || it.code() == Code::Int3;
            let first = decode(self.image, address).map(|it| it.instruction);
            if let Some(filler) = first.filter(|it| is_filler(it) && !is_data) {
                address = filler.next_ip();
                continue;
            }
            if !is_data && self.reads_as_code(address) {
                orphans.insert(address);
                self.follow(address);
            }
            if self.program.covering(address).is_none() {
                let after = address + 1..;
                let symbol = self.image.defined_at.range(after.clone()).next().map(|it| *it.0);
                let code = self.program.instructions.range(after.clone()).next().map(|it| *it.0);
                let used = self.referenced.range(after).next().copied();
                address = [symbol, code, used].into_iter().flatten().min().unwrap_or(section.end);
            }
        }
    }

    /// Gives the blocks that nothing reaches to the jumps of their function whose table was not found.
    fn adopt(&mut self, orphans: &BTreeSet<u64>, entries: &BTreeSet<u64>, unwind: &Unwind) {
        let Program { instructions, destinations, called, .. } = &mut self.program;
        for (&jump, _) in
            instructions.iter().filter(|(_, it)| it.instruction.is_jmp_near_indirect())
        {
            let start = entries.range(..=jump).next_back().copied().unwrap_or(0);
            let end = entries.range(jump + 1..).next().copied().unwrap_or(u64::MAX);
            // Those of a function with an exception table may be its landing pads.
            if destinations.contains_key(&jump)
                || unwind.frames.get(&start).is_some_and(|it| it.has_handlers)
            {
                continue;
            }
            let own = orphans.range(start..end).copied().take(self.entries_left);
            let own: BTreeSet<_> = own.filter(|it| !called.contains(it)).collect();
            self.entries_left -= own.len();
            destinations.extend((!own.is_empty()).then_some((jump, own)));
        }
    }
}
