//! The calling convention of AArch64.

use crate::Os;
use crate::convention::{CodeRules, Conventions, LandingPads, Passing, Role};
use crate::effects::{Bank, Reg};

pub(super) const CONVENTIONS: Conventions = Conventions {
    passing: |_, _| AAPCS64,
    platform_red_zone: |target| if target.os() == Os::Windows { 16 } else { 0 },
    code: CodeRules {
        checks_stack_pointer: true,
        absolute_operators: &["abs_g"],
        landing_pads: Some(LandingPads {
            feature: "BTI",
            instruction: "hint #34 /* bti c */",
            property: 0xc000_0000,
        }),
        role,
        ..CodeRules::PLAIN
    },
};

/// AAPCS64, "The Base Procedure Call Standard". Apple's and Microsoft's variants reserve `x18`.
const AAPCS64: Passing = Passing {
    integer_arguments: &[0, 1, 2, 3, 4, 5, 6, 7],
    hidden_arguments: &[8, 18],
    integer_results: &[0, 1],
    float_bank: Some(Bank::Vector),
    float_arguments: 8,
    float_result: Some(Reg::new(Bank::Vector, 0)),
    float_results: 4,
    aligns_pairs: true,
    ..Passing::PLAIN
};

fn role(mnemonic: &str, operand: Option<&str>) -> Option<Role> {
    Some(match (mnemonic, operand) {
        ("bti", Some("c" | "jc") | None) | ("hint", Some("34" | "38")) => Role::LandingPad,
        ("paciasp" | "pacibsp" | "paciaz" | "pacibz", _)
        | ("hint", Some("24" | "25" | "26" | "27")) => Role::Signs,
        ("autiasp" | "autibsp" | "autiaz" | "autibz" | "retaa" | "retab", _)
        | ("hint", Some("28" | "29" | "30" | "31")) => Role::Authenticates,
        ("xpaclri" | "xpaci" | "pacia" | "pacib" | "autia" | "autib", _) | ("hint", Some("7")) => {
            Role::KeepsPointer
        }
        ("hint", None) => Role::Unknown,
        _ => return None,
    })
}
