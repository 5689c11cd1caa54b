//! Register names, without their `$`. The general registers are numbers 0 to 31; the others follow.
//!
//! A coprocessor's register is written as a bare `$12`, so it reads as a general one here, and its
//! place in the instruction tells what it is.

use asmlens_mc::Register;

use super::Abi;
use crate::mips_family::numbered;

pub(super) const FIRST_FLOAT: u16 = 32;
/// MSA's `w0`, which lies over `f0`.
pub(super) const FIRST_VECTOR: u16 = 64;
pub(super) const FIRST_CONDITION: u16 = 96;
/// The DSP's accumulators, of which the first is `hi` and `lo`.
pub(super) const FIRST_ACCUMULATOR: u16 = 104;
/// MIPS16's `$pc`, and the registers of units whose effects are not known.
const OTHER: u16 = 108;

/// The register with this name. Only `t0` to `t7` and their like differ between the ABIs.
#[inline(always)]
pub(super) fn register(name: &[u8], abi: Abi) -> Option<Register> {
    match numbered(name) {
        Some((b"", number @ ..32)) => Some(Register(number)),
        parts => named(name, parts, abi).map(Register),
    }
}

fn named(name: &[u8], parts: Option<(&[u8], u16)>, abi: Abi) -> Option<u16> {
    let is_old = abi == Abi::O32;
    let Some((stem, number)) = parts else {
        return Some(match name {
            b"zero" => 0,
            b"at" | b"AT" => 1,
            b"gp" => 28,
            b"sp" => 29,
            b"fp" => 30,
            b"ra" => 31,
            b"pc" => OTHER,
            // LLVM's names for what `rdhwr` and `cfcmsa` read.
            b"hwr_cpunum" | b"msair" => 0,
            b"hwr_synci_step" | b"msacsr" => 1,
            b"hwr_cc" | b"msaaccess" => 2,
            b"hwr_ccres" | b"msasave" => 3,
            b"msamodify" => 4,
            b"msarequest" => 5,
            b"msamap" => 6,
            b"msaunmap" => 7,
            b"hwr_ulr" => 29,
            _ => return None,
        });
    };
    Some(match (stem, number) {
        (b"f", ..32) => FIRST_FLOAT + number,
        (b"v", ..2) => 2 + number,
        (b"a", ..4) => 4 + number,
        (b"a", ..8) if !is_old => 4 + number,
        (b"t", ..8) if is_old => 8 + number,
        // In the new ABIs GNU as has no `t4` to `t7`, and LLVM takes them for `t0` to `t3`.
        (b"t", ..8) => 12 + number % 4,
        (b"t", ..10) => 16 + number,
        (b"ta", ..4) => number + if is_old { 12 } else { 8 },
        (b"s", ..8) => 16 + number,
        (b"s", 8) => 30,
        (b"k" | b"kt", ..2) => 26 + number,
        (b"w", ..32) => FIRST_VECTOR + number,
        (b"fcc" | b"cc", ..8) => FIRST_CONDITION + number,
        (b"ac", ..4) => FIRST_ACCUMULATOR + number,
        (b"v" | b"vi", ..32) => OTHER,
        _ => return None,
    })
}

/// The name that is the same in every ABI, which for a general register is its number.
pub(super) fn name(register: Register) -> Option<String> {
    let (stem, first) = match register.0 {
        ..FIRST_FLOAT => ("", 0),
        FIRST_FLOAT..FIRST_VECTOR => ("f", FIRST_FLOAT),
        FIRST_VECTOR..FIRST_CONDITION => ("w", FIRST_VECTOR),
        FIRST_CONDITION..FIRST_ACCUMULATOR => ("fcc", FIRST_CONDITION),
        FIRST_ACCUMULATOR..OTHER => ("ac", FIRST_ACCUMULATOR),
        _ => return None,
    };
    Some(format!("{stem}{}", register.0 - first))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_temporaries_depend_on_the_abi() {
        let number = |name: &str, abi| register(name.as_bytes(), abi).map(|it| it.0);
        assert_eq!((number("t0", Abi::O32), number("t0", Abi::N64)), (Some(8), Some(12)));
        assert_eq!((number("a4", Abi::O32), number("a4", Abi::N32)), (None, Some(8)));
        assert_eq!((number("t9", Abi::O32), number("t9", Abi::N64)), (Some(25), Some(25)));
    }

    #[test]
    fn near_misses_are_not_registers() {
        for name in ["32", "04", "f32", "L3", "s9", "t10", "fcc8", "SP", ""] {
            assert_eq!(register(name.as_bytes(), Abi::O32), None, "{name}");
        }
    }
}
