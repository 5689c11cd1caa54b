//! The calling conventions of 32-bit Arm.

use crate::convention::{CodeRules, Conventions, Passing};
use crate::effects::{Bank, Reg};
use crate::{Os, Triple};

pub(super) const CONVENTIONS: Conventions = Conventions {
    passing,
    platform_red_zone: |target| if target.os() == Os::Windows { 8 } else { 0 },
    code: CodeRules {
        needs_function_type: true,
        absolute_operators: &["lower16", "upper16"],
        ..CodeRules::PLAIN
    },
};

/// AAPCS, "The Base Procedure Call Standard". In the VFP variant, up to four vectors come back.
const AAPCS: Passing = Passing {
    stack_alignment: 8,
    integer_arguments: &[0, 1, 2, 3],
    integer_results: &[0, 1],
    float_results: 4,
    aligns_pairs: true,
    extends_integers: true,
    ..Passing::PLAIN
};

fn passing(target: &Triple, name: &str) -> Passing {
    match target.os() {
        Os::Darwin => Passing { stack_alignment: 4, ..AAPCS },
        os if name != "aapcs" && (os == Os::Windows || target.as_str().ends_with("hf")) => {
            Passing {
                float_bank: Some(Bank::Vector),
                float_arguments: 16,
                float_result: Some(Reg::new(Bank::Vector, 0)),
                ..AAPCS
            }
        }
        _ => AAPCS,
    }
}
