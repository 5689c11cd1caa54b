//! The transfers of vector instructions that only move bytes.

use super::Analysis;
use crate::effects::permutation::Permutation;
use crate::effects::{Bank, Slice, Source, Transfer};

impl Analysis<'_> {
    /// `None`, with nothing added, if the instruction is no such shuffle.
    pub(super) fn shuffle(&mut self) -> Option<()> {
        let result = self.operands.first().filter(|it| it.lane.is_none())?;
        let mut to = self.slice(0).ok()?.filter(|to| to.reg.bank == Bank::Vector)?;
        let element = usize::from(result.element_bits.map_or(to.bits, u16::from) / 8);
        let source =
            |index| Some(self.slice(index).ok()?.map_or(Source::Constant(0), Source::from));
        let mut sources: Vec<Source> = (1..self.count()).map_while(source).collect();
        let bytes = || self.immediate(2).filter(|bits| bits % 8 == 0).map(|bits| bits as isize / 8);
        let is_second = self.name.ends_with('2');
        let permutation = match self.name {
            "zip1" | "zip2" => Permutation::Interleave { element, upper: is_second },
            "uzp1" | "uzp2" => Permutation::Deinterleave { element, odd: is_second },
            "trn1" | "trn2" => Permutation::Transpose { element, odd: is_second },
            "ext" => Permutation::Extract(u8::try_from(self.immediate(3)?).ok()?.into()),
            "dup" => Permutation::Broadcast { element },
            "rev16" => Permutation::Reverse { element, group: 2 },
            "rev32" => Permutation::Reverse { element, group: 4 },
            "rev64" => Permutation::Reverse { element, group: 8 },
            "shl" => Permutation::Shift { element, by: bytes()? },
            "ushr" => Permutation::Shift { element, by: -bytes()? },
            "xtn" | "xtn2" => {
                to = to.reg.slice(64 * u16::from(is_second), 64);
                Permutation::Resize { from: 2 * element, to: element }
            }
            "uxtl" | "uxtl2" | "ushll" | "ushll2" if self.immediate(2).unwrap_or(0) == 0 => {
                sources =
                    vec![self.slice(1).ok()??.reg.slice(64 * u16::from(is_second), 64).into()];
                Permutation::Resize { from: element / 2, to: element }
            }
            _ => return None,
        };
        self.permute(to, permutation, &sources);
        Some(())
    }

    /// Fills `to`, and clears the rest of its register above it.
    pub(super) fn permute(&mut self, to: Slice, permutation: Permutation, sources: &[Source]) {
        self.effects.transfers.extend(permutation.transfers(to, sources));
        let end = to.start + to.bits;
        if end < 128 {
            self.effects.transfers.push(Transfer::copy(to.reg.slice(end, 128 - end), 0));
        }
    }
}
