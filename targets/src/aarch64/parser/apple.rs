//! Apple's vector syntax, which writes `add.4s v0, v1, v2` for `add v0.4s, v1.4s, v2.4s`.

use asmlens_mc::{Operand, OperandKind};

use crate::aarch64::register::{NamedRegister, RegisterKind};
use crate::aarch64::vector::arrangement;

/// Gives each bare vector the arrangement that `suffix` implies for it.
pub(super) fn spread_arrangement(stem: &[u8], suffix: &[u8], operands: &mut [Operand]) {
    let Some(stated) = arrangement(suffix) else { return };
    for (index, operand) in operands.iter_mut().enumerate() {
        let is_vector = match operand.kind {
            OperandKind::Register(register) => {
                NamedRegister::from(register).kind == RegisterKind::V
            }
            OperandKind::RegisterList(_) => true,
            _ => false,
        };
        if is_vector && operand.element_bits.is_none() {
            let (count, bits) = if index == 0 { stated } else { of_source(stem, index, stated) };
            operand.elements = count.filter(|_| operand.lane.is_none());
            operand.element_bits = Some(bits);
        }
    }
}

/// The arrangement of source `index`, given that of the result.
fn of_source(stem: &[u8], index: usize, (count, bits): (Option<u8>, u8)) -> (Option<u8>, u8) {
    let upper = stem.ends_with(b"2");
    let base = stem.strip_suffix(b"2").unwrap_or(stem);
    let ends = |endings: &[&str]| endings.iter().any(|end| base.ends_with(end.as_bytes()));
    let filling = |total: u8, bits: u8| (Some(total / bits), bits);
    let long = ["addl", "subl", "abdl", "abal", "mull", "mlal", "mlsl", "shll", "xtl"];
    match bits {
        _ if index == 1 && ends(&["tbl", "tbx"]) => filling(128, 8),
        ..=32 if ends(&["xtn", "xtun", "hrn", "hrun", "hn"]) => filling(128, bits * 2),
        16.. if ends(&long) || index == 2 && ends(&["addw", "subw"]) => {
            filling(if upper { 128 } else { 64 }, bits / 2)
        }
        16.. if ends(&["lp"]) => (count.map(|count| count * 2), bits / 2),
        _ => (count, bits),
    }
}
