//! What compilers print for an operand under each modifier.

use super::{X86Machine, names};
use crate::effects::{Bank, Reg, Spelling, Substitute, Unmatched};

impl X86Machine {
    pub(super) fn print(
        &self,
        operand: Substitute<'_>,
        spelling: Spelling<'_>,
    ) -> Result<String, Unmatched> {
        let Spelling { modifier, intel_syntax, .. } = spelling;
        let unknown =
            || Unmatched::Unknown(format!("operand modifier `{}`", modifier.unwrap_or(' ')));
        if spelling.rust_class.is_none() {
            if let Some(suffix) = modifier.and_then(|letter| size_suffix(letter, spelling)) {
                return Ok(if intel_syntax { "" } else { suffix? }.into());
            }
            if modifier == Some('A') {
                let plain = self.print(operand, Spelling { modifier: None, ..spelling })?;
                return Ok(if intel_syntax { plain } else { format!("*{plain}") });
            }
        }
        let prefix = if intel_syntax { "" } else { "%" };
        let pointer = |reg: Reg| format!("{prefix}{}", names::covering(reg.low(self.bits.into())));
        let is_plain = modifier.is_none_or(|letter| "bhwkqxtg".contains(letter));
        let is_bare = modifier.is_some_and(|letter| "cPpXla".contains(letter));
        Ok(match operand {
            Substitute::Register(reg) | Substitute::Pair(reg, _)
                if matches!(modifier, Some('a' | 'E')) =>
            {
                if intel_syntax {
                    format!("[{}]", pointer(reg))
                } else {
                    format!("({})", pointer(reg))
                }
            }
            Substitute::Register(reg) | Substitute::Pair(reg, _) => {
                let name = self.register_operand(reg, spelling).ok_or_else(unknown)??;
                format!("{}{name}", if modifier == Some('V') { "" } else { prefix })
            }
            Substitute::Integer(number) if modifier == Some('n') => {
                number.wrapping_neg().to_string()
            }
            Substitute::Integer(number) if is_bare || is_plain && intel_syntax => {
                number.to_string()
            }
            Substitute::Integer(number) if is_plain => format!("${number}"),
            Substitute::Symbol(name) if is_bare => name.into(),
            Substitute::Symbol(name) if is_plain && intel_syntax => format!("OFFSET {name}"),
            Substitute::Symbol(name) if is_plain => format!("${name}"),
            _ if !is_plain && !is_bare && modifier != Some('H') => return Err(unknown()),
            Substitute::MemoryAt(reg) if !intel_syntax => {
                format!("{}({})", if modifier == Some('H') { "8" } else { "" }, pointer(reg))
            }
            Substitute::MemoryAt(reg) => memory(&pointer(reg), spelling),
            Substitute::MemoryNamed(name) => memory(name, spelling),
            _ => return Err(unknown()),
        })
    }

    /// A register's name at the width asked for; `None` for a modifier that is not known.
    fn register_operand(
        &self,
        reg: Reg,
        spelling: Spelling<'_>,
    ) -> Option<Result<String, Unmatched>> {
        let word = u16::from(self.bits);
        let typed = spelling.size.map(|size| 8 * size.min(64) as u16).filter(|&bits| bits != 0);
        let bits = match (reg.bank, spelling.rust_class, spelling.modifier) {
            (Bank::General, _, Some('h')) if reg.number < 4 => {
                return Some(Ok(names::covering(reg.slice(8, 8))));
            }
            (Bank::General, _, Some('h')) => {
                let name = names::covering(reg.low(word));
                return Some(Err(Unmatched::Unknown(format!("the high byte of `{name}`"))));
            }
            (_, Some(class), None) => self.rust_class(class)?.bits,
            (Bank::General, Some(_), Some('l')) | (Bank::General, None, Some('b')) => 8,
            (Bank::General, Some(_), Some('x')) | (Bank::General, None, Some('w')) => 16,
            (Bank::General, Some(_), Some('e')) | (Bank::General, None, Some('k')) => 32,
            (Bank::General, Some(_), Some('r')) | (Bank::General, None, Some('q' | 'V')) => word,
            (Bank::Vector, _, Some('x')) | (Bank::Vector, None, Some('b' | 'w' | 'k' | 'q')) => 128,
            (Bank::Vector, Some(_), Some('y')) | (Bank::Vector, None, Some('t')) => 256,
            (Bank::Vector, Some(_), Some('z')) | (Bank::Vector, None, Some('g')) => 512,
            (Bank::General, None, None | Some('P' | 'p' | 'X' | 'c')) => {
                typed.unwrap_or(word).min(word)
            }
            (Bank::X87, None, Some('y')) => return Some(Ok(format!("st({})", reg.number))),
            (_, None, None | Some('P' | 'p' | 'X' | 'V' | 'k' | 'q')) => typed.unwrap_or(128),
            _ => return None,
        };
        Some(Ok(names::covering(reg.low(bits))))
    }
}

/// The text of a modifier that prints a mnemonic's suffix, and not the operand.
fn size_suffix(letter: char, spelling: Spelling<'_>) -> Option<Result<&'static str, Unmatched>> {
    Some(Ok(match (letter, spelling.size, spelling.float) {
        ('B', ..) | ('z', Some(1), false) => "b",
        ('W', ..) | ('z', Some(2), false) => "w",
        ('L', ..) | ('z' | 'Z', Some(4), false) | ('z' | 'Z', Some(8), true) => "l",
        ('Q', ..) | ('z' | 'Z', Some(8), false) => "q",
        ('S', ..) | ('Z', Some(2), false) | ('z' | 'Z', Some(4), true) => "s",
        ('T', ..) | ('z' | 'Z', Some(10..), true) => "t",
        ('z' | 'Z', ..) => {
            return Some(Err(Unmatched::Unknown(format!(
                "`%{letter}` of an operand of unknown size"
            ))));
        }
        _ => return None,
    }))
}

/// The memory at `address`, which in Intel syntax carries its size.
fn memory(address: &str, spelling: Spelling<'_>) -> String {
    let offset = if spelling.modifier == Some('H') { "+8" } else { "" };
    if !spelling.intel_syntax {
        return format!("{address}{offset}");
    }
    let size = match spelling.modifier {
        Some('b') => Some(1),
        Some('w') => Some(2),
        Some('k') => Some(4),
        Some('q' | 'H') => Some(8),
        Some('x') => Some(16),
        Some('t') => Some(32),
        Some('g') => Some(64),
        Some(_) => None,
        None => spelling.size,
    };
    let keyword = match size {
        Some(1) => "BYTE PTR ",
        Some(2) => "WORD PTR ",
        Some(4) => "DWORD PTR ",
        Some(8) => "QWORD PTR ",
        Some(10 | 12 | 16) if spelling.float => "TBYTE PTR ",
        Some(16) => "XMMWORD PTR ",
        Some(32) => "YMMWORD PTR ",
        Some(64) => "ZMMWORD PTR ",
        _ => "",
    };
    format!("{keyword}[{address}{offset}]")
}
