//! The calling conventions of MIPS.

use super::Abi;
use crate::convention::{CodeRules, Conventions, Passing};
use crate::effects::{Bank, Reg};

pub(super) const CONVENTIONS: Conventions = Conventions {
    passing: |target, _| if Abi::of(target) == Abi::O32 { O32 } else { N64 },
    platform_red_zone: |_| 0,
    code: CodeRules::PLAIN,
};

const N64: Passing = Passing {
    integer_arguments: &[4, 5, 6, 7, 8, 9, 10, 11],
    // The static chain, and the function's own address.
    hidden_arguments: &[15, 25],
    integer_results: &[2, 3],
    float_bank: Some(Bank::Float),
    float_arguments: 8,
    float_result: Some(Reg::new(Bank::Float, 0)),
    float_results: 3,
    is_positional: true,
    extends_integers: true,
    ..Passing::PLAIN
};

const O32: Passing = Passing {
    stack_alignment: 8,
    // The homes of the four arguments in registers.
    linkage_area: 16,
    integer_arguments: &[4, 5, 6, 7],
    // Where a floating-point argument goes depends on all those before it.
    float_arguments: 0,
    aligns_pairs: true,
    ..N64
};
