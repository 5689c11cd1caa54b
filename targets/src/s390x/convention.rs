//! The calling convention of s390x.

use crate::convention::{CodeRules, Conventions, Passing};
use crate::effects::{Bank, Reg};

pub(super) const CONVENTIONS: Conventions =
    Conventions { passing: |_, _| PASSING, platform_red_zone: |_| 0, code: CodeRules::PLAIN };

const PASSING: Passing = Passing {
    stack_alignment: 8,
    linkage_area: 160,
    integer_arguments: &[2, 3, 4, 5, 6],
    // The static chain.
    hidden_arguments: &[0],
    integer_results: &[2],
    float_bank: Some(Bank::Vector),
    float_arguments: 4,
    float_result: Some(Reg::new(Bank::Vector, 0)),
    float_results: 1,
    extends_integers: true,
    ..Passing::PLAIN
};
