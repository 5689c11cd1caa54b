//! The transfers of vector instructions that only move bytes.

use super::Analysis;
use crate::effects::Source;
use crate::effects::permutation::Permutation::{self, *};

impl Analysis<'_> {
    /// Adds nothing if the instruction is no such shuffle.
    pub(super) fn shuffle(&mut self, sources: &[Option<Source>]) -> Option<()> {
        let element = usize::from(self.element_bits().filter(|_| self.name.starts_with('v'))? / 8);
        let sources: Vec<Source> = sources.iter().copied().collect::<Option<_>>()?;
        let number = self.immediate(self.count() - 1).and_then(|it| u8::try_from(it).ok());
        let bytes = number.filter(|bits| bits % 8 == 0).map(|bits| isize::from(bits / 8));
        let is_unsigned = self.instruction.mnemonic.contains(".u");
        let both = |make: &dyn Fn(bool) -> Permutation| vec![make(false), make(true)];
        // With two elements in a register, these are all transpositions.
        let is_pair = usize::from(self.slice(0).ok()??.bits / 8) == 2 * element;
        let permutations = match self.name {
            "vzip" if !is_pair => both(&|upper| Interleave { element, upper }),
            "vuzp" if !is_pair => both(&|odd| Deinterleave { element, odd }),
            "vzip" | "vuzp" | "vtrn" => both(&|odd| Transpose { element, odd }),
            "vext" => vec![Extract(element * usize::from(number?))],
            "vdup" => vec![Broadcast { element }],
            "vrev16" => vec![Reverse { element, group: 2 }],
            "vrev32" => vec![Reverse { element, group: 4 }],
            "vrev64" => vec![Reverse { element, group: 8 }],
            "vshl" => vec![Shift { element, by: bytes? }],
            "vshr" if is_unsigned => vec![Shift { element, by: -bytes? }],
            "vmovl" if is_unsigned => vec![Resize { from: element, to: 2 * element }],
            "vmovn" if element > 1 => vec![Resize { from: element, to: element / 2 }],
            _ => return None,
        };
        for (index, permutation) in permutations.into_iter().enumerate() {
            let to = self.slice(index).ok()??;
            self.effects.transfers.extend(permutation.transfers(to, &sources));
        }
        Some(())
    }
}
