//! The operators that ask for part of an address, or for its entry in a table.

use asmlens_asmparser::{Cursor, Result, Token};
use asmlens_mc::Expr;

use crate::arm_family::syntax;

/// As in `symbol@PAGE`.
#[rustfmt::skip]
pub(super) static MODIFIERS: &[&str] = &[
    "page", "pageoff", "gotpage", "gotpageoff", "tlvppage", "tlvppageoff", "got", "gotpcrel", "tlvp",
    "plt", "imgrel", "secrel32", "auth",
];

/// As in `:lo12:symbol`, the commonest first.
#[rustfmt::skip]
static OPERATORS: &[&str] = &[
    "lo12", "got", "got_lo12", "pg_hi21", "pg_hi21_nc", "gotpage_lo15", "gotpage_lo14",
    "gotoff_g0_nc", "gotoff_g1", "gotoff_lo15", "got_auth", "got_auth_lo12",
    "abs_g0", "abs_g0_s", "abs_g0_nc", "abs_g1", "abs_g1_s", "abs_g1_nc", "abs_g2", "abs_g2_s",
    "abs_g2_nc", "abs_g3",
    "prel_g0", "prel_g0_nc", "prel_g1", "prel_g1_nc", "prel_g2", "prel_g2_nc", "prel_g3",
    "tlsdesc", "tlsdesc_lo12", "tlsdesc_off_g0_nc", "tlsdesc_off_g1", "tlsdesc_auth",
    "tlsdesc_auth_lo12", "tlsgd", "tlsgd_lo12", "tlsgd_g0_nc", "tlsgd_g1", "tlsldm",
    "tlsldm_lo12_nc", "gottprel", "gottprel_lo12", "gottprel_g0_nc", "gottprel_g1",
    "tprel", "tprel_lo12", "tprel_lo12_nc", "tprel_hi12", "tprel_g0", "tprel_g0_nc", "tprel_g1",
    "tprel_g1_nc", "tprel_g2",
    "dtprel_lo12", "dtprel_lo12_nc", "dtprel_hi12", "dtprel_g0", "dtprel_g0_nc", "dtprel_g1",
    "dtprel_g1_nc", "dtprel_g2",
    "secrel_lo12", "secrel_hi12",
];

/// As in `%pltpcrel(symbol)`, which LLVM takes in data.
static FUNCTIONS: &[&str] = &["pltpcrel", "gotpcrel", "funcinit", "dtprel"];

/// Takes an operator and its expression, if one comes next.
pub(super) fn operand(cursor: &mut Cursor<'_>) -> Option<Result<Expr>> {
    if cursor.token() != Token::Percent {
        return syntax::relocation(cursor, OPERATORS);
    }
    let start = cursor.checkpoint();
    cursor.advance();
    let Some(name) = syntax::find(FUNCTIONS, cursor.text()) else {
        cursor.rewind(start);
        return None;
    };
    cursor.advance();
    Some(cursor.expect(Token::LeftParen).and_then(|()| {
        let value = cursor.expression()?;
        cursor.expect(Token::RightParen).map(|()| Expr::Target(name, Box::new(value)))
    }))
}
