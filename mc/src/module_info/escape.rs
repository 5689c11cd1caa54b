//! The raw DWARF instructions of `.cfi_escape`.

use std::sync::Arc;

use super::{CfaRule, RegisterRule};
use crate::Cfi;

pub(super) enum Escaped {
    /// What a directive could have said.
    Directive(Cfi),
    Cfa(CfaRule),
    Register(u32, RegisterRule),
    Nothing,
}

/// Takes one `DW_CFA_*` instruction from `bytes`. Offsets are scaled by `factor`.
pub(super) fn next(bytes: &mut &[u8], factor: i64) -> Option<Escaped> {
    let code = *bytes.split_off_first()?;
    let scaled = |bytes: &mut &[u8], signed| Some(number(bytes, signed)?.wrapping_mul(factor));
    Some(Escaped::Directive(match code {
        0x00 => return Some(Escaped::Nothing),
        0x05 | 0x11 => Cfi::Offset(register(bytes)?, scaled(bytes, code == 0x11)?),
        0x06 => Cfi::Restore(register(bytes)?),
        0x07 => Cfi::Undefined(register(bytes)?),
        0x08 => Cfi::SameValue(register(bytes)?),
        0x09 => Cfi::Register(register(bytes)?, register(bytes)?),
        0x0a => Cfi::RememberState,
        0x0b => Cfi::RestoreState,
        0x0c => Cfi::DefineCfa(register(bytes)?, number(bytes, false)?),
        0x0d => Cfi::CfaRegister(register(bytes)?),
        0x0e => Cfi::CfaOffset(number(bytes, false)?),
        0x0f => return Some(Escaped::Cfa(CfaRule::Expression(block(bytes)?))),
        0x10 | 0x16 => {
            let rule =
                if code == 0x10 { RegisterRule::Expression } else { RegisterRule::ValueExpression };
            return Some(Escaped::Register(register(bytes)?, rule(block(bytes)?)));
        }
        0x12 => Cfi::DefineCfa(register(bytes)?, scaled(bytes, true)?),
        0x13 => Cfi::CfaOffset(scaled(bytes, true)?),
        0x14 | 0x15 => Cfi::ValueOffset(register(bytes)?, scaled(bytes, code == 0x15)?),
        0x2d => Cfi::NegateReturnAddressState,
        // `DW_CFA_GNU_args_size` matters to landing pads only.
        0x2e => return number(bytes, false).map(|_| Escaped::Nothing),
        0x80..=0xbf => Cfi::Offset(u32::from(code & 0x3f), scaled(bytes, false)?),
        0xc0.. => Cfi::Restore(u32::from(code & 0x3f)),
        _ => return None,
    }))
}

fn number(bytes: &mut &[u8], signed: bool) -> Option<i64> {
    super::table::read_leb128(|| bytes.split_off_first().copied(), signed)
}

fn register(bytes: &mut &[u8]) -> Option<u32> {
    number(bytes, false)?.try_into().ok()
}

fn block(bytes: &mut &[u8]) -> Option<Arc<[u8]>> {
    let length = number(bytes, false)?.try_into().ok()?;
    bytes.split_off(..length).map(Into::into)
}
