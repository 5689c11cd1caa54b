//! The common ways to get an instruction refused. What passes here may still be wrong.

use asmlens_mc::{Indexing, OperandKind};

use super::{Analysis, width};
use crate::aarch64::register::{NamedRegister, RegisterKind, STACK};
use crate::arm_family::analysis::Result;
use crate::effects::Unmatched;

impl Analysis<'_> {
    /// `uniform` says that the general registers must agree in width.
    pub(super) fn validate_computation(&self, uniform: bool) -> Result {
        for (index, operand) in self.operands.iter().enumerate() {
            let vector = self.named(index).is_ok_and(|register| register.kind == RegisterKind::V);
            if vector && operand.element_bits.is_none() && operand.lane.is_none() {
                return Err(self.expected(index, "a vector with an arrangement, or a scalar name"));
            }
        }
        let Some(first) = self.general(0).ok().filter(|_| uniform) else { return Ok(()) };
        let extends = matches!(self.name, "add" | "adds" | "sub" | "subs" | "cmp" | "cmn");
        for index in 1..self.count() {
            let Ok(register) = self.named(index) else { continue };
            // GNU as takes `add x0, x1, w2` to mean `uxtw`, and looks past the width before `uxtb`.
            let extended = extends && index + 1 == self.count() && register.is_general();
            if register.kind != first.kind && !extended && self.operands[index].lane.is_none() {
                let wanted = if first.kind == RegisterKind::X { "an `x`" } else { "a `w`" };
                return Err(self.expected(index, &format!("{wanted} register, like the first")));
            }
        }
        self.validate_immediate(first)
    }

    fn validate_immediate(&self, first: NamedRegister) -> Result {
        let (last, bits) = (self.count() - 1, width(first));
        let Some(value) = self.immediate(last) else { return Ok(()) };
        let fits_in = |value: u64, bits: u32, step: usize, reach: u32| {
            (0..reach).step_by(step).any(|shift| value & !(((1 << bits) - 1) << shift) == 0)
        };
        let mask = u64::MAX >> (64 - bits);
        let movable = |value: i64| fits_in(value as u64 & mask, 16, 16, 64);
        let wanted = match self.name {
            "add" | "adds" | "sub" | "subs" | "cmp" | "cmn" => {
                let value = if bits == 32 { (value as i32).into() } else { value };
                (!fits_in(value.unsigned_abs(), 12, 12, 24))
                    .then_some("12 bits, perhaps shifted by 12")
            }
            "and" | "ands" | "orr" | "eor" | "tst" | "bic" | "bics" | "orn" | "eon" => {
                (!is_bitmask(value as u64, bits)).then_some("a repeating run of ones")
            }
            "mov" => (!movable(value) && !movable(!value) && !is_bitmask(value as u64, bits))
                .then_some("a value that one instruction can make: `ldr =` takes any"),
            "lsl" | "lsr" | "asr" | "ror" => {
                (!(0..bits.into()).contains(&value)).then_some("less than the register's width")
            }
            "mul" | "mneg" | "sdiv" | "udiv" | "smulh" | "umulh" | "madd" | "msub" | "adc"
            | "adcs" | "sbc" | "sbcs" | "neg" | "mvn" => Some("a register"),
            _ => None,
        };
        wanted.map_or(Ok(()), |wanted| Err(self.expected(last, wanted)))
    }

    /// Checks the address at `index`, through which items of `size` bytes are moved.
    pub(super) fn validate_address(&self, index: usize, size: u32) -> Result {
        let Some(OperandKind::Memory(memory)) = self.kind(index) else { return Ok(()) };
        let base = memory.base.map(NamedRegister::from);
        if !base.is_some_and(|base| base.kind == RegisterKind::X && base.number <= STACK) {
            return Err(Unmatched::Invalid(
                "the base of an address is an `x` register or `sp`".into(),
            ));
        }
        let offset = memory.displacement.as_ref().and_then(|offset| self.constant(offset));
        let (offset, size) = (offset.unwrap_or(0), i64::from(size));
        let scaled =
            |range: std::ops::Range<i64>| offset % size == 0 && range.contains(&(offset / size));
        let fits = match self.name {
            "ldp" | "stp" | "ldnp" | "stnp" | "ldpsw" => scaled(-64..64) && memory.index.is_none(),
            "ldr" | "ldrb" | "ldrh" | "ldrsb" | "ldrsh" | "ldrsw" | "str" | "strb" | "strh" => {
                (-256..256).contains(&offset)
                    || memory.indexing == Indexing::Offset && scaled(0..4096)
            }
            name if name.contains("xr") || name.contains("xp") || name.starts_with("cas") => {
                offset == 0 && memory.index.is_none()
            }
            _ => true,
        };
        if fits {
            return Ok(());
        }
        Err(Unmatched::Invalid(format!("`{}` cannot encode this offset", self.name)))
    }
}

/// Whether `value` is one run of ones, rotated, and repeated to fill `bits` bits.
fn is_bitmask(value: u64, bits: u16) -> bool {
    let value = if bits == 32 { (value & 0xffff_ffff) * 0x1_0000_0001 } else { value };
    let edges = (value ^ value.rotate_left(1)).count_ones();
    [2, 4, 8, 16, 32, 64]
        .iter()
        .any(|&size| value.rotate_left(size) == value && edges == 128 / size)
}
