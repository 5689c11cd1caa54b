//! Where an instruction has labels and keywords. Only their position tells them apart: `b eq`
//! goes to a symbol, and `it eq` tests a condition.

use crate::arm::mnemonic;
use crate::arm_family::{Condition, register_number};

/// What the names among an instruction's operands mean, other than registers and shifts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum OperandRoles {
    /// They are constants.
    Plain,
    /// The operand of this index is a label, even if it is spelled like a register.
    Label(u8),
    /// The last operand is a label, if it is not in brackets. The first may be a system register.
    Access,
    /// They are labels, unless they are core registers: `blx`, and the loops of M-profile.
    Branch,
    /// The operand of this index is a condition, option or system register.
    Keyword(u8),
    /// All are keywords.
    Keywords,
    /// `p15`, `c7` and `APSR_nzcv` are keywords. So they are for `ldc`, which may end in a label.
    Coprocessor { accesses: bool },
}

impl OperandRoles {
    /// The shape for a mnemonic, which may have a condition, but no dot.
    #[inline]
    pub(super) fn of(stem: &[u8]) -> Self {
        // The commonest instructions, and every form of them, are known by how they start.
        match stem {
            [b'l', b'd', b'r', ..] | [b's', b't', b'r', ..] => Self::Access,
            [b'a', b'd' | b'n', b'd', ..] | [b'e' | b'o' | b'r' | b'u', ..] | [b'm', b'o', ..] => {
                Self::Plain
            }
            _ => mnemonic::split(stem, Self::listed).map_or(Self::Plain, |(shape, _)| shape),
        }
    }

    #[inline]
    #[rustfmt::skip]
    fn listed(name: &[u8]) -> Option<Self> {
        Some(match name {
            b"b" | b"bl" => Self::Label(0),
            b"adr" | b"adrl" | b"cbz" | b"cbnz" => Self::Label(1),
            b"blx" | b"le" | b"letp" | b"wls" | b"wlstp" | b"bf" | b"bfx" | b"bfl" | b"bflx" => {
                Self::Branch
            }
            b"vldr" | b"vstr" | b"flds" | b"fldd" | b"fsts" | b"fstd" | b"pld" | b"pldw" | b"pli" => {
                Self::Access
            }
            b"msr" | b"vmsr" | b"fmxr" | b"dmb" | b"dsb" | b"isb" | b"tsb" | b"cpsid" | b"cpsie"
            | b"setend" | b"vcmp" | [b'v', b'p', b't', ..] => Self::Keyword(0),
            [b'i', b't', rest @ ..] if rest.iter().all(|letter| b"te".contains(letter)) => {
                Self::Keyword(0)
            }
            b"mrs" | b"cset" | b"csetm" => Self::Keyword(1),
            b"cinc" | b"cinv" | b"cneg" => Self::Keyword(2),
            b"csel" | b"csinc" | b"csinv" | b"csneg" | b"bfcsel" => Self::Keyword(3),
            b"vmrs" | b"fmrx" => Self::Keywords,
            b"mcr" | b"mrc" | b"mcr2" | b"mrc2" | b"mcrr" | b"mrrc" | b"mcrr2" | b"mrrc2" | b"cdp"
            | b"cdp2" | [b'c', b'x', ..] | [b'v', b'c', b'x', ..] => {
                Self::Coprocessor { accesses: false }
            }
            [b'l', b'd', b'c', ..] | [b's', b't', b'c', ..] => Self::Coprocessor { accesses: true },
            _ => return None,
        })
    }

    /// Whether `name`, which is all of operand `index` and no register, is a keyword.
    pub(super) fn has_keyword(self, stem: &[u8], index: usize, name: &[u8]) -> bool {
        let numbered = |prefix: &&str| is_numbered(name, prefix);
        match self {
            // M-profile has a name for zero.
            _ if matches!(stem, [b'v' | b'c', ..]) && name.eq_ignore_ascii_case(b"zr") => true,
            // Only MVE's `vcmp` starts with a condition.
            Self::Keyword(0) if stem.starts_with(b"vc") => {
                Condition::named(&name.to_ascii_lowercase()).is_some()
            }
            Self::Keyword(at) => index == usize::from(at),
            Self::Keywords => true,
            Self::Access => index == 0 && stem.starts_with(b"v"),
            Self::Coprocessor { .. } => {
                is_coprocessors(name) || name.eq_ignore_ascii_case(b"apsr_nzcv")
            }
            // The registers of XScale's extensions, of Maverick, and of the FPA.
            _ => match stem {
                _ if is_numbered(name, "f") => {
                    FPA.split(' ').any(|it| stem.starts_with(it.as_bytes()))
                }
                [b'w' | b't', ..] => {
                    let controls = ["wcid", "wcon", "wcssf", "wcasf"];
                    ["wr", "wcgr"].iter().any(numbered)
                        || controls.iter().any(|it| it.as_bytes().eq_ignore_ascii_case(name))
                }
                [b'c', b'f', ..] => {
                    ["mvf", "mvd", "mvfx", "mvdx", "mvax"].iter().any(numbered)
                        || name.eq_ignore_ascii_case(b"dspsc")
                }
                [b'm', ..] => name.eq_ignore_ascii_case(b"acc0"),
                _ => false,
            },
        }
    }
}

/// How the FPA's mnemonics start.
const FPA: &str = "abs acs adf asn atn cmf cnf cos dvf exp fdv fix flt fml frd ldf lfm lgn log mnf muf \
    mvf nrm pol pow rdf rmf rnd rpw rsf sfm sin sqt stf suf tan urd";

/// Whether `name` is a coprocessor or one of its registers.
pub(super) fn is_coprocessors(name: &[u8]) -> bool {
    ["p", "c", "cr"].iter().any(|prefix| is_numbered(name, prefix))
}

/// Whether `name` is `prefix` and a register's number.
pub(super) fn is_numbered(name: &[u8], prefix: &str) -> bool {
    name.split_at_checked(prefix.len()).is_some_and(|(start, digits)| {
        start.eq_ignore_ascii_case(prefix.as_bytes()) && register_number(digits).is_some()
    })
}
