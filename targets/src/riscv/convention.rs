//! The calling conventions of RISC-V.

use crate::convention::{CodeRules, Conventions, Passing};
use crate::effects::{Bank, Reg};
use crate::{Os, Triple};

pub(super) const CONVENTIONS: Conventions = Conventions {
    passing,
    platform_red_zone: |_| 0,
    code: CodeRules { absolute_operators: &["hi"], ..CodeRules::PLAIN },
};

/// The RISC-V psABI, "Integer Calling Convention" and "Hardware Floating-point Calling Convention".
const HARD_FLOAT: Passing = Passing {
    integer_arguments: &[10, 11, 12, 13, 14, 15, 16, 17],
    hidden_arguments: &[7],
    integer_results: &[10, 11],
    float_bank: Some(Bank::Float),
    float_arguments: 8,
    float_result: Some(Reg::new(Bank::Float, 10)),
    float_results: 2,
    extends_integers: true,
    ..Passing::PLAIN
};

fn passing(target: &Triple, _: &str) -> Passing {
    let soft_float = Passing { float_bank: None, float_result: None, ..HARD_FLOAT };
    match target.os() {
        // ILP32E.
        _ if target.cpu_name().starts_with("riscv32e") => Passing {
            stack_alignment: 4,
            integer_arguments: &[10, 11, 12, 13, 14, 15],
            ..soft_float
        },
        Os::Linux => HARD_FLOAT,
        // Without a system, the triple does not say whether floats go in registers.
        _ => soft_float,
    }
}
