//! What a block declares, resolved against its target: where each operand may live, which
//! register stands in for it, and the text that the assembler then sees.

mod assign;
mod constraint;
mod substitute;

use asmlens_flow::{ByteMask, mask_of};
use asmlens_inline::block::{Asm, Language, OperandKind, RegisterSpec};
use asmlens_targets::effects::{
    Abi, Bank, Clobber, Flags, Machine, Reg, RegSet, Slice, TargetMachine,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(crate) use assign::{Choice, Choices, assign};
pub(crate) use constraint::alternatives;
pub(crate) use substitute::{
    Substituted, UNIQUE_NUMBER, operand_of_symbol, substitute, symbol_of_operand,
};

/// One operand, under one alternative of the constraints.
#[derive(Clone, Debug, Default)]
pub(crate) struct Slot {
    pub is_input: bool,
    pub is_output: bool,
    /// Whether it is an output that shares its register with no input.
    pub early: bool,
    /// Whether it is an output that the program never reads.
    pub discarded: bool,
    /// For an input, the output whose place it shares.
    pub tied_to: Option<usize>,
    pub allows: Allowed,
    /// The size of its type, in bytes; for an input and output, the input's.
    pub size: Option<u64>,
    pub output_size: Option<u64>,
    /// Whether its type, and not its class, decides how wide its register is printed.
    pub is_sized_by_type: bool,
    /// Where it is for this analysis.
    pub home: Home,
}

/// Where the compiler may put an operand.
#[derive(Clone, Debug, Default)]
pub(crate) struct Allowed {
    pub registers: Option<RegSet>,
    /// The bits of its one register that it owns, if it names the register.
    pub named: Option<Slice>,
    pub pair: Option<(Reg, Reg)>,
    pub memory: bool,
    /// Whether memory may have any addressing mode, as under `m`, and not just a base register.
    pub any_address: bool,
    /// Whether memory is at the sum of two registers.
    pub is_indexed: bool,
    pub address: bool,
    /// Whether any constant will do, as under `i`.
    pub any_constant: bool,
    /// A constant that the constraint takes.
    pub immediate: Option<i64>,
    pub flags: Option<Flags>,
}

/// What stands in for an operand.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Home {
    /// One register, or two with the low half first.
    Registers(SmallVec<[Slice; 2]>),
    /// Memory, reached through this register if the target needs one.
    Memory(Option<Reg>),
    Flags(Flags),
    /// A number, symbol or label.
    #[default]
    Constant,
}

impl Slot {
    /// The registers that hold its value.
    pub(crate) fn registers(&self) -> &[Slice] {
        match &self.home {
            Home::Registers(parts) => parts,
            _ => &[],
        }
    }

    /// Whether the compiler has a choice of registers for it.
    pub(crate) fn is_flexible(&self) -> bool {
        let choice = self.allows.registers.map_or(0, |set| set.mask.count_ones());
        choice as usize > self.registers().len()
    }

    pub(crate) fn is_memory(&self) -> bool {
        matches!(self.home, Home::Memory(_))
    }

    /// The bytes of each register that a value of `size` bytes fills; with no size, `unknown`.
    pub(crate) fn filled(
        &self,
        size: Option<u64>,
        unknown: u64,
    ) -> impl Iterator<Item = (Reg, ByteMask)> {
        let mut left = size.unwrap_or(unknown).min(128) as u16 * 8;
        self.registers().iter().map(move |part| {
            let bits = part.bits.min(left);
            left -= bits;
            (part.reg, mask_of(Slice { bits, ..*part }))
        })
    }
}

/// Everything that a block tells the compiler.
#[derive(Clone, Debug)]
pub(crate) struct Declarations {
    pub slots: Vec<Slot>,
    pub clobbered: FxHashMap<Reg, ByteMask>,
    /// What `clobber_abi` gives up. Unlike a clobber, such a register may hold an input.
    pub abi_clobbered: FxHashMap<Reg, ByteMask>,
    pub clobbered_flags: Flags,
    pub clobbers_memory: bool,
    /// The registers that compiler flags keep out of the compiler's hands.
    pub reserved: Vec<Reg>,
    /// The convention of whatever the block calls.
    pub callee: Abi,
}

impl Declarations {
    /// Reads one alternative of the constraints. An error says why the block must be skipped.
    pub(crate) fn read(
        asm: &Asm,
        machine: &TargetMachine,
        alternative: usize,
    ) -> Result<Self, String> {
        let register = |name: &String| Some(machine.register(&plain_name(name))?.reg);
        let mut declarations = Self {
            slots: constraint::slots(asm, machine, alternative)?,
            clobbered: FxHashMap::default(),
            abi_clobbered: FxHashMap::default(),
            clobbered_flags: Flags::NONE,
            clobbers_memory: false,
            reserved: asm.settings.fixed_registers.iter().filter_map(register).collect(),
            callee: machine.abi("C").unwrap_or_default(),
        };
        if asm.language == Language::C {
            declarations.clobbered_flags = machine.implied_flag_clobbers();
        }
        for name in &asm.clobbers {
            declarations.add_clobber(machine, &plain_name(name))?;
        }
        for name in &asm.clobber_abis {
            let abi = machine.abi(name).ok_or_else(|| format!("unknown ABI `{name}`"))?;
            for &slice in &abi.clobbered {
                // rustc gives up the whole of a register that the ABI preserves in part.
                declarations.abi_clobbered.insert(slice.reg, ByteMask::MAX);
            }
            declarations.callee = abi;
            if let Some(name) = machine.registers().quirks.flags_register {
                declarations.add_clobber(machine, name)?;
            }
        }
        let quirks = &machine.registers().quirks;
        declarations.clobbered.extend(quirks.assembler_temporary.map(|it| (Reg::general(it), !0)));
        if asm.language == Language::Rust {
            for operand in &asm.operands {
                if let OperandKind::Register { register: RegisterSpec::Explicit(name), .. } =
                    &operand.kind
                    && let Some(Clobber::Flags(_) | Clobber::Conditions) =
                        machine.clobber(&plain_name(name))
                {
                    declarations.add_clobber(machine, &plain_name(name))?;
                }
            }
            // `flags-clobbered` answers for these.
            if quirks.conditions_are_flags {
                declarations.clobber_conditions();
            }
        }
        Ok(declarations)
    }

    fn add_clobber(&mut self, machine: &TargetMachine, name: &str) -> Result<(), String> {
        match (name, machine.clobber(name)) {
            ("memory", _) => self.clobbers_memory = true,
            ("cc", _) => {
                self.clobbered_flags |= Flags::STATUS | Flags::SATURATION | Flags::GREATER_EQUAL;
            }
            ("" | "redzone" | "unwind", _) => {}
            (_, Some(Clobber::Register(slice))) => {
                *self.clobbered.entry(slice.reg).or_default() |= mask_of(slice);
            }
            (_, Some(Clobber::Flags(flags))) => self.clobbered_flags |= flags,
            (_, Some(Clobber::Conditions)) => {
                self.clobbered_flags |= Flags::STATUS;
                self.clobber_conditions();
            }
            _ => return Err(format!("unknown clobber `{name}`")),
        }
        Ok(())
    }

    fn clobber_conditions(&mut self) {
        self.clobbered.extend(RegSet::new(Bank::Condition, 0xff).iter().map(|it| (it, !0)));
    }

    /// The operands that live in `reg`.
    pub(crate) fn living_in(&self, reg: Reg) -> impl Iterator<Item = (usize, &Slot)> {
        let holds = move |slot: &Slot| slot.registers().iter().any(|part| part.reg == reg);
        self.slots.iter().enumerate().filter(move |(_, slot)| holds(slot))
    }

    /// The bytes of `reg` that belong to the operands that pass `test`.
    pub(crate) fn owned(&self, reg: Reg, test: impl Fn(&Slot) -> bool) -> ByteMask {
        let parts = self.slots.iter().filter(|slot| test(slot)).flat_map(Slot::registers);
        parts.filter(|part| part.reg == reg).fold(0, |mask, part| mask | mask_of(*part))
    }

    /// The bytes of `reg` that the block may leave changed.
    pub(crate) fn writable(&self, reg: Reg) -> ByteMask {
        let listed = |list: &FxHashMap<Reg, ByteMask>| list.get(&reg).copied().unwrap_or(0);
        // The compiler need not choose a clobbered register for a stand-in's operand.
        let by_abi = if self.is_stand_in(reg) { 0 } else { listed(&self.abi_clobbered) };
        let owned = self.owned(reg, |slot| slot.is_output);
        // With `al` or `ah` given up, nothing wider can live in the register.
        let upper =
            if matches!(owned, 0b01..=0b11) && reg.bank == Bank::General { !0b11 } else { 0 };
        listed(&self.clobbered) | by_abi | owned | upper
    }

    /// Whether `reg` is only our choice for an operand that could be elsewhere.
    pub(crate) fn is_stand_in(&self, reg: Reg) -> bool {
        self.living_in(reg).any(|(_, slot)| slot.is_flexible()) || self.addressed_by(reg).is_some()
    }

    /// The memory operand that `reg` points to.
    pub(crate) fn addressed_by(&self, reg: Reg) -> Option<usize> {
        self.slots.iter().position(|slot| slot.home == Home::Memory(Some(reg)))
    }

    /// The input that gives an output its first value: itself, or one in the same place.
    pub(crate) fn input_of(&self, output: usize) -> Option<usize> {
        let slot = &self.slots[output];
        let feeds = |other: &Slot| {
            let overlap =
                |part: &Slice| self.owned(part.reg, |s| std::ptr::eq(s, slot)) & mask_of(*part);
            other.tied_to == Some(output) || other.registers().iter().any(|p| overlap(p) != 0)
        };
        match slot.is_input {
            true => Some(output),
            false => self.slots.iter().position(|other| other.is_input && feeds(other)),
        }
    }
}

/// A register's name without GCC's optional `%` or `#`, in lower case.
fn plain_name(name: &str) -> String {
    name.trim().trim_start_matches(['%', '#']).to_ascii_lowercase()
}

/// How a message names an operand: `%1`, `%[name]`, `{name}` or `"rax"`.
pub(crate) fn operand_name(asm: &Asm, index: usize) -> String {
    let operand = &asm.operands[index];
    match (&operand.kind, &operand.name, asm.language) {
        (OperandKind::Register { register: RegisterSpec::Explicit(name), .. }, ..) => name.clone(),
        (_, Some(name), Language::Rust) => format!("{{{name}}}"),
        (_, None, Language::Rust) => format!("{{{index}}}"),
        (_, Some(name), _) => format!("%[{name}]"),
        (_, None, _) => format!("%{index}"),
    }
}
