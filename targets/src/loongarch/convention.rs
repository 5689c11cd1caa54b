//! The calling convention of LoongArch.

use crate::convention::{CodeRules, Conventions, Passing};
use crate::effects::{Bank, Reg};

pub(super) const CONVENTIONS: Conventions = Conventions {
    passing: |target, _| match target.as_str().ends_with("softfloat") {
        true => Passing { float_bank: None, float_result: None, ..HARD_FLOAT },
        false => HARD_FLOAT,
    },
    platform_red_zone: |_| 0,
    code: CodeRules { absolute_operators: &["abs_hi20"], ..CodeRules::PLAIN },
};

const HARD_FLOAT: Passing = Passing {
    integer_arguments: &[4, 5, 6, 7, 8, 9, 10, 11],
    // The static chain.
    hidden_arguments: &[20],
    integer_results: &[4, 5],
    float_bank: Some(Bank::Vector),
    float_arguments: 8,
    float_result: Some(Reg::new(Bank::Vector, 0)),
    float_results: 2,
    extends_integers: true,
    ..Passing::PLAIN
};
