//! The registers that the compiler gave to the operands of one copy.
//!
//! The block was analysed with a stand-in for each operand. Its instructions are paired with the
//! copy's, and each stand-in gets the real register. That must explain all that the copy writes.

use asmlens_flow::compiled::Compiled;
use asmlens_flow::{ByteMask, NodeId, NodeKind, mask_of};
use asmlens_inline::block::Language;
use asmlens_targets::effects::{
    Access, Address, Bank, Effects, Machine, Operation, Reg, Slice, Spelling, Substitute,
};
use rustc_hash::FxHashMap;

use super::template::Pattern;
use crate::analysis::Analysis;
use crate::operands::Home;

/// Where a register of the analysis is in the copy.
#[derive(Clone, Copy, PartialEq)]
enum Placement {
    /// In this register, so many bytes up.
    Register(Reg, u16),
    /// In memory, or a constant.
    Elsewhere,
}

pub(super) struct Allocation {
    /// Each instruction of the block, with that of the copy.
    pub pairs: Vec<(NodeId, NodeId)>,
    /// The registers that address the memory operands of each instruction.
    pub addresses: FxHashMap<NodeId, Vec<Reg>>,
    /// `None` for a stand-in that no instruction shows.
    stand_ins: FxHashMap<Reg, Option<Placement>>,
    inputs: Vec<Reg>,
}

impl Allocation {
    /// `None` if the region is not a copy of the block, or its operands cannot be told.
    pub(super) fn find(block: &Analysis<'_>, output: &Compiled, region: usize) -> Option<Self> {
        let (own, real) =
            (block.code.instructions().map(|it| it.0), output.instructions_in(region)?);
        let (start, end) = output.regions[region].bounds?;
        let is_opaque = |id: NodeId| output.code[id].is_unknown_instruction();
        let mut on_path = output.code.following(start).take_while(|&id| id != end);
        let own: Vec<_> = own.collect();
        if own.len() != real.len() || on_path.any(is_opaque) {
            return None;
        }
        let registers = block.slots().flat_map(|(_, slot)| match slot.home {
            Home::Memory(base) => Vec::from_iter(base),
            _ => slot.registers().iter().map(|part| part.reg).collect(),
        });
        let stand_ins =
            registers.filter(|&reg| block.declared.is_stand_in(reg)).map(|reg| (reg, None));
        let mut this = Self {
            pairs: own.into_iter().zip(real).collect(),
            addresses: FxHashMap::default(),
            stand_ins: stand_ins.collect(),
            inputs: Vec::new(),
        };
        if block.asm.language == Language::C {
            this.read_operands(block, output, region)?;
        }
        // Writes are never folded away, so they come first.
        for side in [|it: &Effects| it.writes.to_vec(), |it: &Effects| it.reads.to_vec()] {
            for (own, real) in this.pairs.clone() {
                this.pair_up(&side(&block.code[own].effects), &side(&output.code[real].effects));
            }
        }
        for (own, real) in this.pairs.clone() {
            this.complete(&block.code[own].effects, &output.code[real].effects);
        }
        for (own, real) in this.pairs.clone() {
            let is_data = block.code[own].kind == NodeKind::Encoded;
            (is_data == (output.code[real].kind == NodeKind::Encoded)
                || block.asm.language != Language::C)
                .then_some(())?;
            let addresses =
                this.verify(block, &block.code[own].effects, &output.code[real].effects)?;
            this.addresses.insert(own, addresses);
        }
        let inputs = block.slots().filter(|(_, it)| it.is_input).flat_map(|(_, it)| it.registers());
        this.inputs = inputs.filter_map(|part| Some(this.place(part.reg, 1)?.0)).collect();
        Some(this)
    }

    /// Takes what it can from the text of the operands.
    fn read_operands(
        &mut self,
        block: &Analysis<'_>,
        output: &Compiled,
        region: usize,
    ) -> Option<()> {
        for (index, _, text) in
            Pattern::new(&block.asm.template).matches(&output.regions[region].text)?
        {
            let slot = block.declared.slots.get(index)?;
            let &[part] = slot.registers() else { continue };
            if self
                .stand_ins
                .get(&part.reg)
                .is_none_or(|it| matches!(it, Some(Placement::Register(..))))
            {
                continue;
            }
            let is_there = |slice: &Slice| {
                self.pairs.iter().all(|&(own, real)| {
                    !mentions(&block.code[own].effects, part.reg)
                        || mentions(&output.code[real].effects, slice.reg)
                        || is_no_op(&output.code[real].effects)
                })
            };
            let may_be_elsewhere =
                slot.allows.memory || slot.allows.any_constant || slot.allows.immediate.is_some();
            let placement = match register_in(text, part.reg, block).filter(is_there) {
                // A modifier picks the part of a general register.
                Some(slice) if slice.reg.bank == Bank::General => Placement::Register(slice.reg, 0),
                Some(slice) => Placement::Register(
                    slice.reg,
                    slice.start / 8 / (part.bits / 8).max(1) * (part.bits / 8),
                ),
                None if may_be_elsewhere => Placement::Elsewhere,
                None => continue,
            };
            self.stand_ins.insert(part.reg, Some(placement));
        }
        Some(())
    }

    /// Places the stand-ins that are at the same position in two lists.
    fn pair_up(&mut self, own: &[Access], real: &[Access]) {
        let fits = |(own, real): (&Access, &Access)| match self.place(own.slice.reg, 1) {
            Some((reg, _)) => reg == real.slice.reg,
            None => own.slice.reg.bank == real.slice.reg.bank,
        };
        if own.len() == real.len() && own.iter().zip(real).all(fits) {
            for (own, real) in own.iter().map(|it| it.slice).zip(real.iter().map(|it| it.slice)) {
                if let Some(open @ None) = self.stand_ins.get_mut(&own.reg) {
                    *open = Some(Placement::Register(
                        real.reg,
                        real.start.saturating_sub(own.start) / 8,
                    ));
                }
            }
        }
    }

    /// Places a stand-in of an instruction that has only one register of its bank, as `sub r, r` has.
    fn complete(&mut self, own: &Effects, real: &Effects) {
        let all = || own.reads.iter().chain(&own.writes).map(|it| it.slice.reg);
        let known = all().find_map(|it| self.place(it, 1)).filter(|_| is_no_op(real));
        for (reg, (place, _)) in all().zip(std::iter::repeat(known).map_while(|it| it)) {
            self.stand_ins
                .entry(reg)
                .and_modify(|it| _ = it.get_or_insert(Placement::Register(place, 0)));
        }
        for reg in own.reads.iter().map(|it| it.slice.reg) {
            let mut choices = real
                .reads
                .iter()
                .chain(&real.writes)
                .map(|it| it.slice.reg)
                .filter(|it| it.bank == reg.bank);
            if let Some(open @ None) = self.stand_ins.get_mut(&reg)
                && let Some(only) = choices.next().filter(|&first| choices.all(|it| it == first))
            {
                *open = Some(Placement::Register(only, 0));
            }
        }
    }

    /// Checks that the placements explain an instruction, and gives the registers that they leave
    /// for the addresses of its operands.
    fn verify(&self, block: &Analysis<'_>, own: &Effects, real: &Effects) -> Option<Vec<Reg>> {
        let placed = |accesses: &[Access]| {
            let regs = accesses.iter().map(|it| it.slice.reg);
            let is_known = regs.clone().all(|it| self.stand_ins.get(&it) != Some(&None));
            is_known.then(|| Vec::from_iter(regs.filter_map(|it| Some(self.place(it, 1)?.0))))
        };
        let (reads, writes) = (placed(&own.reads)?, placed(&own.writes)?);
        if is_no_op(real) && own.memory.is_empty() && own.flags_written.is_empty() {
            return reads.iter().chain(&writes).all(|it| Some(it) == writes.first()).then(Vec::new);
        }
        let is_alike = std::mem::discriminant(&own.flow) == std::mem::discriminant(&real.flow)
            && own.side_effect == real.side_effect
            && real.writes.iter().all(|it| writes.contains(&it.slice.reg))
            && writes.iter().all(|&reg| real.writes.iter().any(|it| it.slice.reg == reg))
            && reads.iter().all(|&reg| mentions(real, reg));
        is_alike.then_some(())?;

        let mut found = Vec::from_iter(
            real.reads.iter().map(|it| it.slice.reg).filter(|it| !reads.contains(it)),
        );
        let own_addresses = Vec::from_iter(addresses(own));
        for (index, address) in addresses(real).enumerate() {
            let known =
                own_addresses.get(index).filter(|_| own_addresses.len() == addresses(real).count());
            let is_operands =
                own_addresses.is_empty() && !real.memory.is_empty() || known.is_some();
            let is_new = |part: fn(&Address) -> Option<Slice>| {
                part(&address).filter(|_| is_operands && known.is_none_or(|it| part(it).is_none()))
            };
            found.extend(
                [is_new(|it| it.base), is_new(|it| Some(it.index?.0))]
                    .into_iter()
                    .flatten()
                    .map(|it| it.reg),
            );
        }
        let has_free_operand = block.slots().any(|(_, it)| {
            it.allows.memory
                || it.allows.address
                || it.home == Home::Constant && it.allows.registers.is_some()
        });
        found.retain(|&it| it != block.machine.stack_pointer().reg);
        // Two operands in one register may make an idiom of an instruction, or unmake one.
        (has_free_operand || found.iter().all(|it| writes.contains(it))).then_some(())?;
        Some(if has_free_operand { found } else { Vec::new() })
    }

    /// The real register, and bytes, for these of the analysis.
    pub(super) fn place(&self, reg: Reg, bytes: ByteMask) -> Option<(Reg, ByteMask)> {
        match self.stand_ins.get(&reg) {
            None => Some((reg, bytes)),
            Some(&Some(Placement::Register(real, shift))) => Some((real, bytes << (shift % 64))),
            _ => None,
        }
    }

    pub(super) fn place_slice(&self, slice: Slice) -> Option<(Reg, ByteMask)> {
        self.place(slice.reg, mask_of(slice))
    }

    pub(super) fn has_input_in(&self, reg: Reg) -> bool {
        self.inputs.contains(&reg)
    }
}

/// A move of a register to itself is one.
fn is_no_op(effects: &Effects) -> bool {
    *effects == Effects::default()
}

fn mentions(effects: &Effects, reg: Reg) -> bool {
    effects.reads.iter().chain(&effects.writes).any(|it| it.slice.reg == reg)
}

/// The addresses that an instruction uses, or computes.
fn addresses(effects: &Effects) -> impl Iterator<Item = Address> {
    let computed = effects.transfers.iter().filter_map(|it| match it.operation {
        Operation::Address(address, _) => Some(address),
        _ => None,
    });
    effects.memory.iter().map(|it| it.address).chain(computed)
}

/// The register that an operand's text names, if it is spelled as its stand-in would be.
fn register_in(text: &str, stand_in: Reg, block: &Analysis<'_>) -> Option<Slice> {
    let mut spelling = Spelling::default();
    spelling.intel_syntax = block.asm.settings.intel_syntax;
    let model = block.machine.spell(Substitute::Register(stand_in), spelling).ok()?;
    let prefix = &model[..model.find(char::is_alphanumeric)?];
    let name = text.strip_prefix(prefix)?;
    let slice = match name.parse::<u8>() {
        Ok(number @ ..32) if !model.contains(char::is_alphabetic) => {
            Reg::new(stand_in.bank, number).low(8)
        }
        Ok(_) if prefix.is_empty() => return None,
        _ => block.machine.register(name).or_else(|| block.machine.register(text))?,
    };
    (slice.reg.bank == stand_in.bank).then_some(slice)
}
