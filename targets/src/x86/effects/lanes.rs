//! Narrows reads and writes to the bytes that matter.
//!
//! iced has `sqrtsd` read and write all of its destination, and `pextrd` read all of its source.
//! Code that fills a vector piece by piece, or keeps one number in it, would seem to read garbage.

use iced_x86::{EncodingKind, Mnemonic, OpAccess, OpKind};

use super::{EffectsBuilder, traits};
use crate::effects::{Bank, Slice, When};

/// A set of a register's bytes.
type Bytes = u64;

const ALL: Bytes = Bytes::MAX;
/// The low half of each 128-bit lane.
const LOW_HALVES: Bytes = 0x00ff_00ff_00ff_00ff;

fn low(count: usize) -> Bytes {
    if count >= 64 { ALL } else { (1 << count) - 1 }
}

/// Element number `index` of `size` bytes each.
fn element(index: usize, size: usize) -> Bytes {
    low(size) << (index * size % 64)
}

/// The bytes that matter of the last two register or memory operands, and of the destination.
struct Lanes {
    first: Bytes,
    second: Bytes,
    /// What a legacy encoding writes. VEX and EVEX write everything.
    written: Bytes,
}

impl EffectsBuilder<'_> {
    pub(super) fn narrow_lanes(&mut self) {
        let instruction = self.instruction;
        let is_place = |&operand: &u32| {
            matches!(instruction.op_kind(operand), OpKind::Register | OpKind::Memory)
        };
        let Some(last) = (0..instruction.op_count()).rfind(is_place) else { return };
        let Some(lanes) = self.lanes(last) else { return };
        let operands = (0..=last).filter_map(|operand| Some((operand, self.operand(operand)?)));
        let operands: smallvec::SmallVec<[_; 4]> = operands.collect();
        let address = [instruction.memory_base(), instruction.memory_index()].map(super::slice);
        self.effects.reads.retain(|read| {
            address.contains(&Some(read.slice)) || !operands.iter().any(|(_, it)| *it == read.slice)
        });
        let merges = instruction.has_op_mask() && instruction.merging_masking();
        for &(operand, bits) in &operands {
            let bytes = match last - operand {
                _ if matches!(self.info.op_access(operand), OpAccess::Write | OpAccess::None) => 0,
                _ if operand == 0 && merges => ALL,
                0 => lanes.second,
                1 => lanes.first,
                // The accumulator of a fused multiply-add.
                _ if self.is(traits::SCALAR) => lanes.first,
                _ => ALL,
            };
            runs(bits, bytes).for_each(|run| self.read(run, When::Always));
        }
        if lanes.written != ALL
            && instruction.encoding() == EncodingKind::Legacy
            && let Some(to) = self.operand(0).filter(|to| to.reg.bank != Bank::General)
            && matches!(self.info.op0_access(), OpAccess::ReadWrite)
        {
            self.effects.writes.retain(|write| write.slice.reg != to.reg);
            runs(to, lanes.written).for_each(|run| self.write(run, When::Always));
        }
    }

    /// How many bytes an extraction takes. The oldest `pextrw` has no memory form to say so.
    pub(super) fn extracted_size(&self) -> usize {
        let is_word = matches!(self.instruction.mnemonic(), Mnemonic::Pextrw | Mnemonic::Vpextrw);
        self.instruction.memory_size().size().max(1 + usize::from(is_word))
    }

    fn lanes(&self, last: u32) -> Option<Lanes> {
        use Mnemonic::*;
        let instruction = self.instruction;
        let is_legacy = instruction.encoding() == EncodingKind::Legacy;
        let size = instruction.memory_size().size();
        let selector = self.constant(last + 1).map(|number| number as usize & 0xff);
        let width = |operand| self.operand(operand).map_or(16, |it| usize::from(it.bits / 8));
        let reads = |first, second| Lanes { first, second, written: ALL };
        // The destination keeps what is not written: in a legacy encoding, by not touching it.
        let merges = |written: Bytes, second| Lanes {
            first: if is_legacy { 0 } else { !written },
            second,
            written,
        };
        let stores = instruction.op0_kind() == OpKind::Memory;
        Some(match instruction.mnemonic() {
            _ if instruction.is_string_instruction() => return None,
            Movss | Vmovss => merges(low(4), low(4)),
            Movsd | Vmovsd | Movlps | Movlpd | Vmovlps | Vmovlpd => merges(low(8), low(8)),
            Movhps | Movhpd | Vmovhps | Vmovhpd if stores => reads(ALL, element(1, 8)),
            Movhps | Movhpd | Vmovhps | Vmovhpd | Movlhps | Vmovlhps => {
                merges(element(1, 8), low(8))
            }
            Movhlps | Vmovhlps => merges(low(8), element(1, 8)),
            Cvtpi2ps => merges(low(8), ALL),
            Movd | Vmovd => reads(ALL, low(4)),
            Movq | Vmovq | Movdq2q => reads(ALL, low(8)),
            Insertps | Vinsertps => {
                let selector = selector?;
                let zeroed = (0..4).filter(|lane| selector >> lane & 1 != 0);
                let written =
                    zeroed.fold(element(selector >> 4 & 3, 4), |all, lane| all | element(lane, 4));
                merges(written, element(selector >> 6, 4))
            }
            Pshufd | Vpshufd => reads(ALL, picked(selector?, 4)),
            Shufps | Vshufps => reads(picked(selector?, 2), picked(selector? >> 4, 2)),
            Shufpd => reads(element(selector? & 1, 8), element(selector? >> 1 & 1, 8)),
            Pclmulqdq => reads(element(selector? & 1, 8), element(selector? >> 4 & 1, 8)),
            Shlx | Shrx | Sarx | Bzhi | Vpbroadcastb => reads(ALL, low(1)),
            Bextr if selector.is_none() => reads(ALL, low(2)),
            Vpbroadcastw => reads(ALL, low(2)),
            Bt | Bts | Btr | Btc if !stores && last == 1 => reads(ALL, low(1)),
            Kmovb => reads(ALL, low(1)),
            Kmovw => reads(ALL, low(2)),
            Kmovd => reads(ALL, low(4)),
            _ if self.is(traits::LOW_HALVES) && width(0) == 8 => reads(low(4), low(4)),
            _ if self.is(traits::LOW_HALVES) => reads(LOW_HALVES, LOW_HALVES),
            _ if self.is(traits::HIGH_HALVES) && width(0) == 8 => reads(!low(4), !low(4)),
            _ if self.is(traits::HIGH_HALVES) => reads(!LOW_HALVES, !LOW_HALVES),
            _ if self.is(traits::EXTRACTS) => {
                let size = self.extracted_size();
                reads(ALL, element(selector? % (width(last) / size).max(1), size))
            }
            _ if self.is(traits::INSERTS) => {
                merges(element(selector? % (width(0) / size).max(1), size), low(size))
            }
            _ if self.is(traits::SCALAR) => {
                let result = match instruction.mnemonic() {
                    Cvtsi2ss | Cvtsd2ss => 4,
                    Cvtsi2sd | Cvtss2sd => 8,
                    _ => size,
                };
                // The upper elements only pass through, and scalar code never looks at them.
                let first = if self.is(traits::UNARY) { 0 } else { low(size) };
                Lanes { first, second: low(size), written: low(result) }
            }
            _ if self.is(traits::NARROW_SOURCE)
                && self.operand(last).is_some()
                && size < width(last) =>
            {
                reads(ALL, low(size))
            }
            _ => return None,
        })
    }
}

/// The doublewords that `count` two-bit fields of `selector` pick, in each 128-bit lane.
fn picked(selector: usize, count: usize) -> Bytes {
    let lane = (0..count).fold(0, |all, field| all | element(selector >> (2 * field) & 3, 4));
    lane * 0x0001_0001_0001_0001
}

/// The runs of `bytes` within `whole`.
fn runs(whole: Slice, bytes: Bytes) -> impl Iterator<Item = Slice> {
    let mut rest = bytes & low(usize::from(whole.bits / 8));
    std::iter::from_fn(move || {
        let start = (rest != 0).then(|| rest.trailing_zeros())?;
        let length = (rest >> start).trailing_ones();
        rest &= !low((start + length) as usize);
        Some(whole.reg.slice(whole.start + 8 * start as u16, 8 * length as u16))
    })
}
