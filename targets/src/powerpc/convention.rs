//! The calling conventions of PowerPC: System V for 32 bits, and ELFv1 and ELFv2 for 64.

use asmlens_mc::ByteOrder;

use crate::convention::{CodeRules, Conventions, Passing};
use crate::effects::{Bank, Reg};
use crate::{Arch, Triple};

pub(super) const CONVENTIONS: Conventions =
    Conventions { passing, platform_red_zone: |_| 0, code: CodeRules::PLAIN };

const ELF_V2: Passing = Passing {
    integer_arguments: &[3, 4, 5, 6, 7, 8, 9, 10],
    // The static chain, and the function's own address.
    hidden_arguments: &[11, 12],
    integer_results: &[3, 4],
    float_bank: Some(Bank::Float),
    float_arguments: 13,
    float_result: Some(Reg::new(Bank::Float, 1)),
    float_results: 8,
    // A floating-point argument uses up a general register.
    is_positional: true,
    extends_integers: true,
    linkage_area: 32,
    ..Passing::PLAIN
};

fn passing(target: &Triple, _: &str) -> Passing {
    let is_v2 = target.byte_order() == ByteOrder::Little
        || ["musl", "freebsd", "openbsd"].iter().any(|it| target.mentions(it))
        || target.as_str().ends_with("elfv2");
    match target.arch() {
        Arch::PowerPc => Passing {
            hidden_arguments: &[11],
            float_arguments: 8,
            float_results: 2,
            is_positional: false,
            aligns_pairs: true,
            linkage_area: 8,
            ..ELF_V2
        },
        // The caller of a function with few arguments need not set room aside for them.
        _ if is_v2 => ELF_V2,
        _ => Passing { linkage_area: 112, ..ELF_V2 },
    }
}
