//! Chooses a real register to stand in for each operand.
//!
//! The template may compare an operand with register names (`.ifc %0, %rax`), so a made-up name
//! will not do. Each operand gets a register of its own that the block does not otherwise use; the
//! rules then reason about the sharing that the constraints allow.

use std::cell::LazyCell;
use std::sync::Arc;

use asmlens_inline::block::{Asm, Constant, Operand, PieceKind, TypeKind};
use asmlens_targets::effects::{Bank, Constraint, Machine, Reg, RegSet, Slice, TargetMachine};
use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};

use super::{Declarations, Home, Slot};
use crate::assemble::Provider;

/// What the source leaves open about one operand, settled by trial.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Choice {
    /// The likeliest reading.
    #[default]
    Usual,
    /// A constant goes in a register, though the constraint takes some constants.
    InRegister,
    /// It goes in memory, though the constraint takes a register.
    InMemory,
    /// It is a constant, though the constraint takes a register.
    AsConstant,
    /// It is in memory at some distance from its base register.
    AtOffset,
    /// It goes in one of the first registers, which every form of an instruction can name.
    InLowRegister,
    /// A type of unknown size has so many bytes.
    Size(u64),
    /// A type of unknown size takes two registers.
    Pair,
    /// A constant of unknown value is this number.
    Number(i64),
    /// A constant of unknown value is an address.
    Symbol,
}

impl Choice {
    /// Whether this is a reading that the source allows for an operand, and not the present one.
    pub(crate) fn is_open(self, operand: &Operand, slot: &Slot) -> bool {
        let is_constant = slot.home == Home::Constant;
        match self {
            Self::Usual | Self::AsConstant | Self::AtOffset => false,
            Self::InRegister => is_constant && slot.allows.registers.is_some(),
            Self::InLowRegister => slot.is_flexible() && !slot.registers().is_empty(),
            Self::InMemory => slot.allows.memory && !slot.is_memory(),
            Self::Size(_) => !is_constant && slot.size.is_none() && slot.is_sized_by_type,
            Self::Pair => {
                slot.size.is_none() && slot.is_sized_by_type && slot.registers().len() == 1
            }
            Self::Number(_) | Self::Symbol => is_constant && operand.value.constant.is_none(),
        }
    }
}

/// The decisions behind one attempt to assemble a block.
#[derive(Clone, Debug, Default)]
pub(crate) struct Choices {
    /// One for each operand.
    pub operands: Vec<Choice>,
    /// The registers that the block is known to use for itself.
    pub in_use: FxHashSet<Reg>,
}

impl Choices {
    pub(crate) fn new(asm: &Asm) -> Self {
        Self { operands: vec![Choice::Usual; asm.operands.len()], in_use: FxHashSet::default() }
    }
}

/// The registers whose names are words of the template, with those inside a range: `{r4-r7}`.
fn named_in(asm: &Asm, machine: &TargetMachine) -> FxHashSet<Reg> {
    let mut named = FxHashSet::default();
    let texts = asm.template.pieces.iter().filter(|piece| piece.kind == PieceKind::Text);
    for text in texts.filter_map(|piece| asm.template.text.get(piece.range.clone())) {
        let (mut last, mut in_range) = (None::<Reg>, false);
        let (text, mut start) = (text.to_ascii_lowercase(), 0);
        let bytes = text.bytes().chain([b' ']).enumerate();
        for (end, after) in bytes.filter(|(_, byte)| !byte.is_ascii_alphanumeric()) {
            let word = std::mem::replace(&mut start, end + 1)..end;
            let may_be_register =
                (1..=5).contains(&word.len()) && text.as_bytes()[word.start].is_ascii_alphabetic();
            if let Some(slice) = may_be_register.then(|| machine.register(&text[word])).flatten() {
                let first = last.filter(|_| in_range).map_or(slice.reg.number, |reg| reg.number);
                named.extend((first..slice.reg.number).map(|n| Reg::new(slice.reg.bank, n)));
                named.insert(slice.reg);
                (last, in_range) = (Some(slice.reg), false);
            }
            in_range |= after == b'-';
            in_range &= !matches!(after, b',' | b'\n');
        }
    }
    named
}

/// Gives every operand a home.
pub(crate) fn assign(
    asm: &Asm,
    providers: &[Arc<Provider>],
    machine: &TargetMachine,
    declarations: &mut Declarations,
    choices: &Choices,
) -> Result<(), String> {
    let mut taken: FxHashSet<Reg> = declarations.clobbered.keys().copied().collect();
    taken.extend(&declarations.reserved);
    let blocks = || providers.iter().map(|provider| &*provider.asm).chain([asm]);
    let named = LazyCell::new(|| blocks().flat_map(|block| named_in(block, machine)).collect());
    let is_named = &|reg| FxHashSet::contains(&named, &reg);
    let preserved = &declarations.callee.preserved;
    let mut pool = Pool { machine, choices, taken, is_named, preserved };
    let slots = &mut declarations.slots;
    let mut order: Vec<usize> = (0..slots.len()).filter(|&i| slots[i].tied_to.is_none()).collect();
    // The fussiest go first, and those that can do without a register last.
    order.sort_by_key(|&index| {
        let allows = &slots[index].allows;
        (allows.memory, allows.registers.map_or(u32::MAX, |set| set.mask.count_ones()))
    });
    for index in order {
        let home = pool.home(asm, index, &slots[index]).or_else(|| share(slots, index));
        slots[index].home = home.ok_or("it has more operands than the target has registers")?;
    }
    for index in 0..slots.len() {
        if let Some(output) = slots[index].tied_to {
            slots[index].home = slots[output].home.clone();
        }
    }
    Ok(())
}

/// With no register left, pairs a late output with an input, as the compiler must.
fn share(slots: &[Slot], index: usize) -> Option<Home> {
    let is_tied = |output| slots.iter().any(|slot| slot.tied_to == Some(output));
    let one_way =
        |i: usize| slots[i].is_input != slots[i].is_output && !slots[i].early && !is_tied(i);
    let allowed = slots[index].allows.registers.filter(|_| one_way(index))?;
    let partner = (0..slots.len()).map(|i| (i, &slots[i])).find(|&(other, slot)| {
        one_way(other)
            && slot.is_input != slots[index].is_input
            && matches!(slot.registers(), [part] if allowed.contains(part.reg))
            && slots.iter().filter(|third| third.home == slot.home).count() == 1
    });
    partner.map(|(_, slot)| slot.home.clone())
}

struct Pool<'a> {
    machine: &'a TargetMachine,
    choices: &'a Choices,
    taken: FxHashSet<Reg>,
    /// Whether the text seems to name a register.
    is_named: &'a dyn Fn(Reg) -> bool,
    preserved: &'a [Slice],
}

impl Pool<'_> {
    fn home(&mut self, asm: &Asm, index: usize, slot: &Slot) -> Option<Home> {
        let (allows, value) = (&slot.allows, &asm.operands[index].value);
        let choice = self.choices.operands[index];
        if let Some(flags) = allows.flags {
            return Some(Home::Flags(flags));
        }
        let printed_as_constant = || {
            asm.template.pieces.iter().any(|piece| {
                matches!(piece.kind, PieceKind::Operand { index: i, modifier: Some('c' | 'n' | 'P' | 'p') } if i == index)
            })
        };
        let is_constant =
            value.constant.is_some() || choice == Choice::AsConstant || printed_as_constant();
        let only_constant = allows.registers.is_none() && !allows.memory && !allows.address;
        // A constraint whose example is zero takes nothing else.
        let is_refused =
            allows.immediate == Some(0) && value.constant != Some(Constant::Integer(0));
        let may_be_constant = allows.immediate.is_some() && !slot.is_output && !is_refused;
        if only_constant || may_be_constant && is_constant && choice != Choice::InRegister {
            return Some(Home::Constant);
        }
        let word = u64::from(self.machine.width(Bank::General) / 8);
        let is_bulky =
            value.ty.kind == TypeKind::Aggregate && slot.size.is_none_or(|size| size > word);
        let prefers_memory = allows.memory && (is_bulky || choice == Choice::InMemory);
        if let Some(mut set) = allows.registers.filter(|_| !prefers_memory) {
            if choice == Choice::InLowRegister {
                let general = self.machine.registers().low_registers;
                let low = set.mask & if set.bank == Bank::General { general } else { 0xff };
                set.mask = if low.count_ones() > 1 { low } else { set.mask };
            }
            let size = slot.size.max(slot.output_size.filter(|_| slot.is_output));
            // An array that is passed in a register has decayed to a pointer.
            let is_wide = set.bank == Bank::General && size == Some(2 * word) && !is_bulky
                || choice == Choice::Pair
                || allows.pair.is_some() && size.is_none() && word == 4;
            if let Some(home) = self.registers(slot, set, is_wide) {
                return Some(home);
            }
        }
        if !allows.memory && !allows.address {
            return None;
        }
        if !self.machine.memory_needs_base() {
            return Some(Home::Memory(None));
        }
        let letter = self.machine.registers().quirks.base_class.map_or("r", |it| it.0);
        let Some((Constraint::Registers(bases), _)) = self.machine.constraint(letter) else {
            return None;
        };
        // An operand that only declares memory can do without a register of its own.
        let mut pieces = asm.template.pieces.iter();
        let is_printed =
            pieces.any(|it| matches!(it.kind, PieceKind::Operand { index: i, .. } if i == index));
        let base = self.take(bases, 1);
        (base.is_some() || !is_printed).then_some(Home::Memory(base))
    }

    fn registers(&mut self, slot: &Slot, set: RegSet, is_wide: bool) -> Option<Home> {
        let width = self.machine.width(set.bank);
        let next = |reg: Reg| Reg::new(reg.bank, (reg.number + 1) % 32);
        let registers: SmallVec<[Reg; 2]> = match (slot.allows.pair, set.mask.count_ones()) {
            (Some((low, high)), _) if is_wide => smallvec![low, high],
            (_, 1) if is_wide => set.iter().flat_map(|reg| [reg, next(reg)]).collect(),
            (_, 1) => set.iter().collect(),
            _ if is_wide => self.take(set, 2).map(|low| smallvec![low, next(low)])?,
            _ => smallvec![self.take(set, 1)?],
        };
        self.taken.extend(&registers);
        Some(Home::Registers(match slot.allows.named {
            Some(slice) if !is_wide => smallvec![slice],
            _ => registers.iter().map(|reg| reg.low(width)).collect(),
        }))
    }

    /// The first of `count` consecutive free registers that the block is least likely to touch.
    fn take(&mut self, set: RegSet, count: u8) -> Option<Reg> {
        let run = |first: Reg| (0..count).map(move |n| Reg::new(set.bank, (first.number + n) % 32));
        let is_free = |reg: Reg| set.contains(reg) && !self.taken.contains(&reg);
        let risk = |reg: Reg| {
            (
                self.choices.in_use.contains(&reg),
                (self.is_named)(reg) || Some(reg) == self.machine.link_register(),
                // An operand is one stand-in, however many registers its type takes.
                self.machine.may_start_group(reg),
                // Few instructions take `xmm16`, and a call would change the others.
                self.machine.required_feature(reg).is_some(),
                !self.preserved.iter().any(|slice| slice.reg == reg),
            )
        };
        let free = set.iter().filter(|&reg| reg.number % count == 0 && run(reg).all(is_free));
        // High numbers are seldom implicit; the x87 stack fills from the top.
        let order = |reg: Reg| if set.bank == Bank::X87 { reg.number } else { 32 - reg.number };
        let first = free.min_by_key(|&reg| (run(reg).map(risk).max(), order(reg)))?;
        self.taken.extend(run(first));
        Some(first)
    }
}
