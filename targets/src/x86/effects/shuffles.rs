//! The transfers of vector instructions that only move bytes.

use iced_x86::{EncodingKind, Mnemonic, OpKind};

use super::{EffectsBuilder, traits};
use crate::effects::permutation::{Byte, Permutation, gather};
use crate::effects::{Bank, Place, Slice, Source, Transfer};

/// The bytes of a 128-bit lane. Most shuffles do the same within each.
const LANE: usize = 16;

impl EffectsBuilder<'_> {
    /// `None`, with nothing added, if the instruction is no such shuffle.
    pub(super) fn add_shuffle(&mut self) -> Option<()> {
        let instruction = self.instruction;
        let is_place =
            |&it: &u32| matches!(instruction.op_kind(it), OpKind::Register | OpKind::Memory);
        let last =
            (0..instruction.op_count()).rfind(is_place).filter(|_| !instruction.is_broadcast())?;
        if self.is(traits::EXTRACTS) {
            return self.add_extraction();
        }
        let to = self.operand(0).filter(|to| matches!(to.reg.bank, Bank::Vector | Bank::Mmx))?;
        // The last place is source 0, and the one before it source 1.
        let sources = [last, last.saturating_sub(1)].map(|it| self.place(it).map(Source::Place));
        let sources = [sources[0]?, sources[1]?];
        let width = usize::from(to.bits / 8);
        let origin = self.origins(width, self.constant(last + 1).map(|it| it as usize & 0xff))?;
        let is_written = |transfer: &Transfer| {
            // A legacy encoding leaves alone what it does not replace.
            let Place::Register(part) = transfer.to else { return false };
            let covers = |whole: Slice| {
                whole.reg == part.reg
                    && whole.start <= part.start
                    && part.start + part.bits <= whole.start + whole.bits
            };
            self.effects.writes.iter().any(|write| covers(write.slice))
        };
        let mut transfers: Vec<_> =
            gather(to, &sources, origin).into_iter().filter(is_written).collect();
        if instruction.encoding() != EncodingKind::Legacy && to.bits < 512 {
            transfers.push(Transfer::copy(to.reg.slice(to.bits, 512 - to.bits), 0));
        }
        self.effects.transfers.extend(transfers);
        Some(())
    }

    /// `pextrd`, `extractps`, `vextracti128` and their like.
    fn add_extraction(&mut self) -> Option<()> {
        let from = self.operand(1)?;
        let bits = 8 * self.extracted_size() as u16;
        let index = self.constant(2)? as u16 % (from.bits / bits).max(1);
        let copy = Transfer::copy(self.destination(0)?, from.reg.slice(index * bits, bits));
        self.effects.transfers.push(copy);
        Some(())
    }

    /// For each byte of a result of `width` bytes, where it comes from.
    fn origins(&self, width: usize, selector: Option<usize>) -> Option<Box<dyn Fn(usize) -> Byte>> {
        use Mnemonic::*;
        let (mnemonic, size) = (self.instruction.mnemonic(), self.instruction.memory_size().size());
        let lane = width.min(LANE);
        let in_lanes = move |permutation: Permutation, swaps: bool| -> Box<dyn Fn(usize) -> Byte> {
            Box::new(move |at| match permutation.byte(at % lane, lane) {
                Byte::Of(source, byte) => {
                    Byte::Of(source ^ usize::from(swaps), at - at % lane + byte)
                }
                Byte::Zero => Byte::Zero,
            })
        };
        let whole = move |permutation: Permutation| -> Box<dyn Fn(usize) -> Byte> {
            Box::new(move |at| permutation.byte(at, width))
        };
        let shift = |element: usize, bits: isize| {
            (bits % 8 == 0).then(|| whole(Permutation::Shift { element, by: bits / 8 }))
        };
        let resize = |from, to| whole(Permutation::Resize { from, to });
        // `pick` gives the source and the element for each element of the result.
        fn by_element(
            size: usize,
            pick: impl Fn(usize) -> (usize, usize) + 'static,
        ) -> Box<dyn Fn(usize) -> Byte> {
            Box::new(move |at| {
                let (source, element) = pick(at / size);
                Byte::Of(source, element * size + at % size)
            })
        }
        let unpack = |element| {
            in_lanes(Permutation::Interleave { element, upper: self.is(traits::HIGH_HALVES) }, true)
        };
        let blend = |size, mask: usize| by_element(size, move |it| (!mask >> (it % 8) & 1, it));
        let is_merging_move = self.operand(1).is_some() && self.instruction.op_count() == 3;
        Some(match (mnemonic, selector) {
            (Punpcklbw | Vpunpcklbw | Punpckhbw | Vpunpckhbw, _) => unpack(1),
            (Punpcklwd | Vpunpcklwd | Punpckhwd | Vpunpckhwd, _) => unpack(2),
            (
                Punpckldq | Vpunpckldq | Punpckhdq | Vpunpckhdq | Unpcklps | Vunpcklps | Unpckhps
                | Vunpckhps,
                _,
            ) => unpack(4),
            _ if self.is(traits::LOW_HALVES | traits::HIGH_HALVES) => unpack(8),
            (Movlhps | Vmovlhps | Movhps | Vmovhps | Movhpd | Vmovhpd, _) => unpack(8),
            (Movhlps | Vmovhlps, _) => by_element(8, |it| (it, 1)),
            (Vmovlps | Vmovlpd | Vmovsd, _) if is_merging_move => blend(8, 1),
            (Vmovss, _) if is_merging_move => blend(4, 1),
            (Movddup | Vmovddup, _) => by_element(8, |it| (0, it & !1)),
            (Movsldup | Vmovsldup, _) => by_element(4, |it| (0, it & !1)),
            (Movshdup | Vmovshdup, _) => by_element(4, |it| (0, it | 1)),
            (Vpbroadcastb, _) => whole(Permutation::Broadcast { element: 1 }),
            (Vpbroadcastw, _) => whole(Permutation::Broadcast { element: 2 }),
            (Vpbroadcastd | Vbroadcastss, _) => whole(Permutation::Broadcast { element: 4 }),
            (Vpbroadcastq | Vbroadcastsd | Vbroadcasti32x2 | Vbroadcastf32x2, _) => {
                whole(Permutation::Broadcast { element: 8 })
            }
            (
                Vbroadcasti128 | Vbroadcastf128 | Vbroadcasti32x4 | Vbroadcastf32x4
                | Vbroadcasti64x2 | Vbroadcastf64x2 | Vbroadcasti32x8 | Vbroadcastf32x8
                | Vbroadcasti64x4 | Vbroadcastf64x4,
                _,
            ) => whole(Permutation::Broadcast { element: size }),
            (Pmovzxbw | Vpmovzxbw, _) => resize(1, 2),
            (Pmovzxbd | Vpmovzxbd, _) => resize(1, 4),
            (Pmovzxbq | Vpmovzxbq, _) => resize(1, 8),
            (Pmovzxwd | Vpmovzxwd, _) => resize(2, 4),
            (Pmovzxwq | Vpmovzxwq, _) => resize(2, 8),
            (Pmovzxdq | Vpmovzxdq, _) => resize(4, 8),
            (_, None) => return None,
            (_, Some(index)) if self.is(traits::INSERTS) => {
                let index = index % (width / size).max(1);
                by_element(size, move |it| if it == index { (0, 0) } else { (1, it) })
            }
            (Insertps | Vinsertps, Some(fields)) => {
                let from = if self.effects.memory.is_empty() { fields >> 6 } else { 0 };
                Box::new(move |at| match at / 4 {
                    element if fields >> element & 1 != 0 => Byte::Zero,
                    element if element == fields >> 4 & 3 => Byte::Of(0, 4 * from + at % 4),
                    _ => Byte::Of(1, at),
                })
            }
            (Pshufd | Vpshufd | Vpermilps, Some(fields)) => {
                by_element(4, move |it| (0, it & !3 | field(fields, it)))
            }
            (Vpermq | Vpermpd, Some(fields)) => {
                by_element(8, move |it| (0, it & !3 | field(fields, it)))
            }
            (Pshufw | Pshuflw | Vpshuflw | Pshufhw | Vpshufhw, Some(fields)) => {
                let half = if matches!(mnemonic, Pshufhw | Vpshufhw) { 4 } else { 0 };
                by_element(2, move |it| {
                    (0, if it & 4 == half { it & !3 | field(fields, it) } else { it })
                })
            }
            (Shufps | Vshufps, Some(fields)) => {
                by_element(4, move |it| (!it >> 1 & 1, it & !3 | field(fields, it)))
            }
            (Shufpd | Vshufpd, Some(bits)) => {
                by_element(8, move |it| (!it & 1, it & !1 | bits >> it & 1))
            }
            (Vpermilpd, Some(bits)) => by_element(8, move |it| (0, it & !1 | bits >> it & 1)),
            (Vperm2i128 | Vperm2f128, Some(fields)) => {
                Box::new(move |at| match fields >> (at / LANE * 4) {
                    choice if choice & 8 != 0 => Byte::Zero,
                    choice => Byte::Of(!choice >> 1 & 1, (choice & 1) * LANE + at % LANE),
                })
            }
            (Vshufi32x4 | Vshuff32x4 | Vshufi64x2 | Vshuff64x2, Some(fields)) => {
                by_element(LANE, move |it| match width {
                    32 => (!it & 1, fields >> it & 1),
                    _ => (!it >> 1 & 1, field(fields, it)),
                })
            }
            (Pblendw | Vpblendw, Some(mask)) => blend(2, mask),
            (Blendps | Vblendps | Vpblendd, Some(mask)) => blend(4, mask),
            (Blendpd | Vblendpd, Some(mask)) => blend(8, mask),
            (Palignr | Vpalignr, Some(start)) => in_lanes(Permutation::Extract(start), false),
            (Valignd, Some(start)) => whole(Permutation::Extract(4 * start % width)),
            (Valignq, Some(start)) => whole(Permutation::Extract(8 * start % width)),
            (Pslldq | Vpslldq, Some(bytes)) => shift(LANE, 8 * bytes as isize)?,
            (Psrldq | Vpsrldq, Some(bytes)) => shift(LANE, -8 * bytes as isize)?,
            (Psllw | Vpsllw, Some(bits)) => shift(2, bits as isize)?,
            (Pslld | Vpslld, Some(bits)) => shift(4, bits as isize)?,
            (Psllq | Vpsllq, Some(bits)) => shift(8, bits as isize)?,
            (Psrlw | Vpsrlw, Some(bits)) => shift(2, -(bits as isize))?,
            (Psrld | Vpsrld, Some(bits)) => shift(4, -(bits as isize))?,
            (Psrlq | Vpsrlq, Some(bits)) => shift(8, -(bits as isize))?,
            _ => return None,
        })
    }
}

/// The two bits of `fields` that choose for element `index` within its group of four.
fn field(fields: usize, index: usize) -> usize {
    fields >> (index % 4 * 2) & 3
}
