//! What LoongArch's syntax keeps of MIPS's: `$` before a register, and `%` before a relocation.

use asmlens_asmparser::{Cursor, Result, Token};
use asmlens_mc::{Expr, Register};

/// Takes `$name`, if it comes next and `lookup` knows the name.
#[inline(always)]
pub(crate) fn register(
    cursor: &mut Cursor<'_>,
    lookup: impl FnOnce(&[u8]) -> Option<Register>,
) -> Option<Register> {
    let [b'$', rest @ ..] = cursor.rest() else { return None };
    let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$');
    let length = rest.iter().take_while(is_part).count();
    let register = lookup(&rest[..length])?;
    cursor.advance_bytes(1 + length);
    Some(register)
}

/// Splits a name such as `fcc3` into its stem and its number.
#[inline(always)]
pub(crate) fn numbered(name: &[u8]) -> Option<(&[u8], u16)> {
    let digit = |byte: &u8| u16::from(byte - b'0');
    match name {
        [stem @ .., tens @ b'1'..=b'3', ones @ b'0'..=b'9'] => {
            Some((stem, 10 * digit(tens) + digit(ones)))
        }
        [stem @ .., ones @ b'0'..=b'9'] => Some((stem, digit(ones))),
        _ => None,
    }
}

/// Takes `%hi(value)` or its like, if a `%` comes next.
pub(crate) fn relocation(cursor: &mut Cursor<'_>, names: &[&'static str]) -> Option<Result<Expr>> {
    if !cursor.eat(Token::Percent) {
        return None;
    }
    let Some(name) = names.iter().find(|name| cursor.eat_word(name)) else {
        let what = format!("a relocation such as `{}` or `{}` after `%`", names[0], names[1]);
        return Some(Err(cursor.expected(&what)));
    };
    Some(cursor.expression().map(|value| Expr::Target(name, Box::new(value))))
}
