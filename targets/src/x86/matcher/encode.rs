//! The bytes of a matched instruction, as GNU as writes them.

use std::fmt;
use std::ops::Range;

use asmlens_mc::{self as mc, Context, Flavor};
use iced_x86::{CodeSize, Encoder, EncodingKind, OpKind};

use super::{Matched, find, prefix_byte};
use crate::effects::{Linear, Unmatched};

/// The machine code of one x86 instruction.
///
/// It displays as `[0xe8,A,A,A,A]`, where letters stand for bytes that layout or the linker fills.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Encoding {
    /// The bytes, with zeros in the `unresolved` ranges.
    pub bytes: Vec<u8>,
    /// The fields that depend on a symbol's address.
    pub unresolved: Vec<Range<usize>>,
    /// Whether layout may let the assembler choose a shorter form, as for a jump to a label.
    pub may_shrink: bool,
}

impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[")?;
        for (index, byte) in self.bytes.iter().enumerate() {
            f.write_str(if index == 0 { "" } else { "," })?;
            match self.unresolved.iter().zip('A'..).find(|(field, _)| field.contains(&index)) {
                Some((_, letter)) => write!(f, "{letter}")?,
                None => write!(f, "{byte:#04x}")?,
            }
        }
        f.write_str("]")
    }
}

/// Encodes an x86 instruction as GNU as would, or says why it cannot.
pub fn encode(instruction: &mc::Instruction, context: &Context) -> Result<Encoding, Unmatched> {
    if let Some(last) =
        prefix_byte(&instruction.mnemonic).filter(|_| instruction.operands.is_empty())
    {
        let before = instruction.prefixes.iter().filter_map(|name| prefix_byte(name));
        return Ok(Encoding { bytes: before.chain([last]).collect(), ..Encoding::default() });
    }
    let matched = find(instruction, context)?;
    let mut encoding = matched.encode()?;
    // LLVM shortens an immediate that later turns out to be small.
    let is_call = matched.instruction.is_call_near();
    encoding.may_shrink |=
        context.flavor() == Flavor::Llvm && matched.immediate.is_some() && !is_call;
    Ok(encoding)
}

/// The size of an instruction that was read some time ago, if layout cannot change it.
pub(crate) fn measure(instruction: &mc::Instruction, context: &Context) -> Option<u8> {
    // GNU as chose a form before such a value was known, and LLVM will choose after.
    let is_known_late = |expr: &mc::Expr| {
        expr.as_constant().is_none() && Linear::of(expr, context).as_constant().is_some()
    };
    if instruction.operands.iter().filter_map(mc::Operand::expr).any(is_known_late) {
        return None;
    }
    let encoding = encode(instruction, context).ok().filter(|it| !it.may_shrink)?;
    encoding.bytes.len().try_into().ok()
}

impl Matched {
    pub(crate) fn bits(&self) -> u8 {
        match self.instruction.code_size() {
            CodeSize::Code16 => 16,
            CodeSize::Code32 => 32,
            _ => 64,
        }
    }

    pub(crate) fn encode(&self) -> Result<Encoding, Unmatched> {
        let refused = |error| {
            Unmatched::Unknown(format!("an instruction that iced-x86 cannot encode ({error})"))
        };
        let mut encoder = Encoder::try_new(self.bits().into()).map_err(refused)?;
        encoder.set_prevent_vex2(self.prefixes.long_vex);
        encoder.encode(&self.instruction, 0).map_err(refused)?;
        let offsets = encoder.get_constant_offsets();
        let plain = encoder.take_buffer();

        let mut prefixes = self.prefixes;
        let mut body = &plain[..];
        if let [0x9b, rest @ ..] = body
            && !rest.is_empty()
        {
            prefixes.add_name("wait", self.bits());
            body = rest;
        }
        while let [first, rest @ ..] = body
            && prefixes.add_byte(*first, self.bits())
        {
            body = rest;
        }
        // iced leaves out the REX prefix of a 3DNow! instruction.
        if self.instruction.encoding() == EncodingKind::D3NOW {
            let address = [self.instruction.memory_base(), self.instruction.memory_index()];
            for (_, bit) in
                address.iter().zip([1, 2]).filter(|(it, _)| it.is_gpr() && it.number() >= 8)
            {
                prefixes.add_byte(0x40 | bit, self.bits());
            }
        }
        let bytes: Vec<_> = prefixes.bytes().chain(body.iter().copied()).collect();
        let length = bytes.len();
        let field = |offset: usize, size: usize| {
            let start = length - (plain.len() - offset);
            start..start + size
        };

        let mut encoding = Encoding { bytes, ..Encoding::default() };
        if let Some(displacement) = self.displacement {
            let field = field(offsets.displacement_offset(), offsets.displacement_size());
            encoding.fill(field, displacement.as_constant());
            encoding.may_shrink |= displacement.inexact;
        }
        if let Some(value) = self.immediate {
            let field = field(offsets.immediate_offset(), offsets.immediate_size());
            let distance = self.distance(value, length);
            encoding.fill(field, distance);
            let code = self.instruction.code();
            let relaxes =
                (code.is_jcc_near() || code.is_jmp_near()) && prefixes.displacement != Some(4);
            encoding.may_shrink |= value.inexact || relaxes && distance.is_none();
        }
        Ok(encoding)
    }

    /// How far a branch to `. + offset` goes from its end.
    fn distance(&self, target: Linear, length: usize) -> Option<i64> {
        use OpKind::{NearBranch16, NearBranch32, NearBranch64};
        let is_branch =
            matches!(self.instruction.op0_kind(), NearBranch16 | NearBranch32 | NearBranch64);
        (is_branch && target.from_here && !target.inexact)
            .then(|| target.offset.wrapping_sub(length as i64))
    }
}

impl Encoding {
    fn fill(&mut self, field: Range<usize>, value: Option<i64>) {
        self.bytes[field.clone()].copy_from_slice(&value.unwrap_or(0).to_le_bytes()[..field.len()]);
        if value.is_none() {
            self.unresolved.push(field);
        }
    }
}
