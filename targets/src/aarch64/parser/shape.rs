//! Where an instruction has labels and keywords. Only their position tells them apart: `b eq`
//! goes to a symbol, and `cset x0, eq` tests a condition.

use crate::arm_family::Condition;

/// What the names among an instruction's operands mean, other than registers and shifts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum OperandRoles {
    /// They are constants.
    Plain,
    /// The operand of this index is a label, even if it is spelled like a register.
    Label(u8),
    /// The second operand is a label, if it is not in brackets.
    Load,
    /// The first operand says what to fetch for, and the second is as for a load.
    Prefetch,
    /// The operand of this index is a condition, option or system register.
    Keyword(u8),
    /// All are keywords: the patterns of SVE.
    Keywords,
    /// `sys`, whose `c0` to `c15` are keywords.
    System,
    /// `cmp` and `cmn`, where an extension may come one place earlier than usual.
    Comparison,
}

impl OperandRoles {
    /// The shape for a mnemonic, less any suffix.
    #[inline]
    #[rustfmt::skip]
    pub(super) fn of(stem: &[u8]) -> Self {
        match stem {
            b"b" | b"bc" | b"bl" | b"autiasppc" | b"autibsppc" | b"retaasppc" | b"retabsppc" => {
                Self::Label(0)
            }
            b"adr" | b"adrp" | b"cbz" | b"cbnz" => Self::Label(1),
            b"tbz" | b"tbnz" | [b'c', b'b', ..] => Self::Label(2),
            b"ldr" | b"ldrsw" => Self::Load,
            b"cmp" | b"cmn" => Self::Comparison,
            b"cset" | b"csetm" | b"mrs" | b"gicr" => Self::Keyword(1),
            b"cinc" | b"cinv" | b"cneg" | b"mrrs" => Self::Keyword(2),
            b"csel" | b"csinc" | b"csinv" | b"csneg" | b"fcsel" | b"ccmp" | b"ccmn" | b"fccmp"
            | b"fccmpe" => Self::Keyword(3),
            b"prfm" => Self::Prefetch,
            [b'p', b'r', b'f', ..] | b"rprfm" | b"msr" | b"msrr" | b"dmb" | b"dsb" | b"isb" | b"bti"
            | b"dc" | b"ic" | b"at" | b"tlbi" | b"tlbip" | b"cfp" | b"cpp" | b"dvp" | b"cosp"
            | b"brb" | b"psb" | b"tsb" | b"gcsb" | b"gsb" | b"gic" | b"plbi" | b"mlbi" | b"shuh"
            | b"stshh" | b"smstart" | b"smstop" => Self::Keyword(0),
            b"sys" | b"sysl" | b"sysp" => Self::System,
            [b'c', b'n', b't', _] | [b'i', b'n', b'c', _] | [b'd', b'e', b'c', _]
            | [b's' | b'u', b'q', b'i', b'n', b'c', _] | [b's' | b'u', b'q', b'd', b'e', b'c', _]
            | [b'w', b'h', b'i', b'l', b'e', ..] | b"ptrue" | b"ptrues" => Self::Keywords,
            [b'b', rest @ ..] if Condition::named_in_aarch64(rest).is_some() => Self::Label(0),
            _ => Self::Plain,
        }
    }

    /// Whether operand `index` is a label, unless it is in brackets.
    #[inline]
    pub(super) fn has_label(self, index: usize) -> bool {
        match self {
            Self::Label(at) => index == usize::from(at),
            Self::Load | Self::Prefetch => index == 1,
            _ => false,
        }
    }

    /// Whether `name`, which is all of operand `index`, is a keyword.
    pub(super) fn has_keyword(self, index: usize, name: &[u8]) -> bool {
        match self {
            Self::Keyword(at) => index == usize::from(at),
            Self::Prefetch => index == 0,
            Self::Keywords => true,
            Self::System => {
                matches!(name, [b'c' | b'C', b'0'..=b'9'] | [b'c' | b'C', b'1', b'0'..=b'5'])
            }
            _ => false,
        }
    }
}
