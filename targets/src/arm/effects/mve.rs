//! MVE, the vector extension of microcontrollers.
//!
//! Its predicate register is not followed. An instruction with a `t` or an `e` may keep any part of
//! its result. One in a tail-predicated loop counts as writing it all, as the code means it to.

use std::sync::LazyLock;

use asmlens_mc::{Context, Indexing, Instruction, Operand, OperandKind};

use self::Class::*;
use super::Analysis;
use crate::arm::machine::ArmMachine;
use crate::arm::mve::is_on_quads;
use crate::arm_family::analysis::{Direction, Index, RegisterFile, Result, Row, index};
use crate::effects::{Access, Address, Bank, Effects, Flags, Operation, Slice, Transfer, When};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Class {
    /// Computes its first so many operands from the others.
    Compute(usize),
    /// Reads those results too.
    Accumulate(usize),
    /// With only two operands, the first is also a source.
    Shortens,
    /// Counts in its second operand, and fills the first with the steps.
    Count,
    Move(Direction),
    /// One of the two or four stages that move a list of registers.
    Stage(Direction),
}

static INSTRUCTIONS: LazyLock<Index<Class>> = LazyLock::new(|| index(ROWS));

#[rustfmt::skip]
static ROWS: &[Row<Class>] = &[
    (Compute(0), 3..=3, "vcmp vpt vpt{t,e} vpt{t,e}{t,e} vpt{t,e}{t,e}{t,e}"),
    (Compute(1), 2..=4, "vmov vmvn vdup v{,q}{abs,neg} vcls vclz vrev{16,32,64} vmovl{b,t} vshll{b,t}
        vcvt{,a,m,n,p,t,b} vrint{a,m,n,p,x,z} v{,r}mulh vmull{b,t} vqdmull{b,t} v{,h}cadd vcmul vbrsr vpsel
        v{adc,sbc}{,i} vaddv vmlav vml{a,s}dav{,x}"),
    (Shortens, 2..=3, "vadd vsub vmul vabd vh{add,sub} vrhadd vq{add,sub} vq{,r}dmulh v{max,min}{,nm}
        vand vbic veor vorn vorr v{,q,r,qr}shl vqshlu v{,r}shr"),
    (Compute(2), 3..=4, "vaddlv vmlalv vrmlalvh vml{a,s}ldav{,x} vrml{a,s}ldavh{,x}"),
    (Accumulate(1), 2..=4, "vmla vmlas vfm{a,as,s} vcmla vq{,r}dmla{,s}h vq{,r}dml{a,s}dh{,x} vsli vsri
        v{max,min}{,nm}{a,v,av} v{,q}movn{b,t} vqmovun{b,t} v{,q}{,r}shrn{b,t} vq{,r}shrun{b,t}
        vabav vaddva vmlava vml{a,s}dava{,x}"),
    (Accumulate(2), 3..=4, "vshlc vaddlva vmlalva vrmlalvha vml{a,s}ldava{,x} vrml{a,s}ldavha{,x}"),
    (Count, 3..=4, "v{i,d}{,w}dup"),
    (Move(Direction::Load), 2..=2, "vldr{b,h,w,d}"),
    (Move(Direction::Store), 2..=2, "vstr{b,h,w,d}"),
    (Stage(Direction::Load), 2..=2, "vld2{0,1} vld4{0,1,2,3}"),
    (Stage(Direction::Store), 2..=2, "vst2{0,1} vst4{0,1,2,3}"),
];

fn slices(operand: &Operand) -> Vec<Slice> {
    match &operand.kind {
        OperandKind::RegisterList(list) => list.iter().filter_map(ArmMachine::slice).collect(),
        _ => operand.register().and_then(ArmMachine::slice).into_iter().collect(),
    }
}

/// `None` unless the instruction may be MVE's.
pub(super) fn effects(
    machine: &ArmMachine,
    instruction: &Instruction,
    context: &Context,
) -> Option<Result<Effects>> {
    // A move to or from a lane is like NEON's.
    if !is_on_quads(instruction) || instruction.operands.iter().any(|it| it.lane.is_some()) {
        return None;
    }
    let (stem, types) = instruction.mnemonic.split_once('.').unwrap_or((&instruction.mnemonic, ""));
    // Between other types than these, `vcvtt` is `vcvt` in a `vpt` block.
    let is_whole = |_: &_| stem != "vcvtt" || matches!(types, "f16.f32" | "f32.f16");
    let find = |name| Some((name, INSTRUCTIONS.get(str::as_bytes(name))?));
    let (name, (class, count, _)) =
        find(stem).filter(is_whole).or_else(|| find(stem.strip_suffix(['t', 'e'])?))?;
    let mut analysis = Analysis::new(machine, name, instruction, context);
    let outcome =
        analysis.expect_count(count).and_then(|()| analysis.mve(*class, name != stem, types));
    Some(outcome.map(|()| analysis.effects))
}

impl Analysis<'_> {
    fn mve(&mut self, class: Class, is_predicated: bool, types: &str) -> Result {
        let is_half_kept = matches!(self.name, "vcvtb" | "vcvtt") && types.starts_with("f16");
        let (results, first_source) = match class {
            Move(direction) => return self.move_vector(direction, is_predicated),
            Stage(direction) => return self.move_stage(direction),
            Compute(results) if !is_half_kept => (results, results),
            Compute(results) | Accumulate(results) => (results, 0),
            Shortens => (1, usize::from(self.count() > 2)),
            Count => (2, 1),
        };
        let same =
            matches!(&self.operands[first_source..], [left, right] if left.kind == right.kind);
        let zeroes = same && matches!(self.name, "veor" | "vbic");
        let sources = self.operands[first_source..].iter().flat_map(slices).collect::<Vec<_>>();
        sources.iter().filter(|_| !zeroes).for_each(|&slice| self.read(slice));
        for index in 0..results {
            let Some(result) = self.write_operand(index)? else { continue };
            match (self.name, &sources[..]) {
                _ if is_predicated && result.reg.bank == Bank::Vector => {
                    self.effects.reads.push(Access::named(result).only(When::Sometimes));
                }
                _ if zeroes => self.transfer(result, Operation::Copy(0.into())),
                ("vmov", &[from]) => self.effects.transfers.push(Transfer::copy(result, from)),
                ("vorr", &[from, _]) if same => {
                    self.effects.transfers.push(Transfer::copy(result, from));
                }
                _ => {}
            }
        }
        if matches!(self.name, "vadc" | "vsbc" | "vadci" | "vsbci") {
            // Their carry is that of the floating-point status.
            self.effects.flags_written = Flags::FLOAT_CONDITION;
            if !self.name.ends_with('i') || is_predicated {
                self.effects.flags_read = Flags::FLOAT_CONDITION;
            }
        }
        let is_exact = matches!(self.name, "vmov" | "vdup" | "vabs" | "vneg");
        if types.contains('f') && !is_exact || self.name.starts_with("vq") {
            self.may_set(Flags::FLOAT_EXCEPTIONS);
        }
        Ok(())
    }

    /// A load or a store of one vector, which may widen, narrow, gather or scatter.
    fn move_vector(&mut self, direction: Direction, is_predicated: bool) -> Result {
        let is_vector = |slice: &Slice| slice.reg.bank == Bank::Vector;
        let mut address = self.address(1)?;
        let vector_base = address.base.take_if(|it| is_vector(it));
        let is_scattered = vector_base.or(address.index.take().map(|it| it.0)).is_some();
        if is_scattered {
            address = Address { base: address.base, inexact: true, ..Address::default() };
            self.effects.transfers.clear();
        }
        let stored = 1 << "bhwd".find(&self.name[4..]).unwrap_or(0);
        let size = (128 / u32::from(self.element_bits().unwrap_or(8)) * stored).min(16);
        let size = (!is_scattered && !is_predicated).then_some(size);
        let place = self.access(address, size, direction);
        let Some(vector) = self.slice(0)? else { return Err(self.expected(0, "a `q` register")) };
        let transfer = if direction == Direction::Load {
            self.write(vector);
            Transfer::copy(vector, place)
        } else {
            self.read(vector);
            Transfer::copy(place, vector)
        };
        self.effects.transfers.extend((size == Some(16)).then_some(transfer));
        Ok(())
    }

    /// The stages come in order, so the first load counts as writing all that the others fill in.
    fn move_stage(&mut self, direction: Direction) -> Result {
        let (vectors, address) = (slices(&self.operands[0]), self.address(1)?);
        let size = 16 * vectors.len() as u32;
        self.access(address, Some(size), direction);
        for vector in vectors {
            if direction == Direction::Store || !self.name.ends_with('0') {
                self.read(vector);
            }
            if direction == Direction::Load {
                self.write(vector);
            }
        }
        if let (Indexing::Pre, Some(base)) = (self.memory(1)?.indexing, address.base) {
            self.effects.transfers.clear();
            self.effects.transfers.push(Transfer::advance(base, size.into()));
        }
        Ok(())
    }
}
