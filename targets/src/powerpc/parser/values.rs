//! What PowerPC adds to expressions: registers' names, conditions, and the parts of a value.

use asmlens_asmparser::{Cursor, Result, Token};
use asmlens_mc::{Context, Definition, Expr, Instruction, OperandKind, Register, SymbolRef};

use crate::isa_table::Kind;
use crate::powerpc::register::{FIRST_ACCUMULATOR, FIRST_FIELD, condition, register};
use crate::powerpc::table::TABLE;

/// The words that may follow `@`, the commonest first.
#[rustfmt::skip]
pub(super) const MODIFIERS: &[&str] = &[
    "toc", "ha", "l", "h", "got", "plt", "local", "notoc", "pcrel", "tocbase",
    "high", "higha", "higher", "highera", "highest", "highesta",
    "tls", "tlsgd", "tlsld", "tprel", "dtprel", "dtpmod", "pltgot", "sectoff", "localentry",
    "higher34", "highera34", "highest34", "highesta34", "lo34", "hi30", "ha30",
    "brtaken", "brntaken", "copy", "globdat", "fixup", "local24pc", "pltrel", "pltrel24", "sdarel",
    "sda21", "sda2rel", "sdai16", "sda2i16", "naddr", "naddr16", "mrkref", "relsect", "relsda",
    "bitfld", "xgot",
];

/// `%r3`, or `$` for the current place.
pub(super) fn term(cursor: &mut Cursor<'_>) -> Option<Result<Expr>> {
    if cursor.token() == Token::Dollar && asmlens_asmparser::name_length(cursor.rest()) == 1 {
        cursor.advance();
        return Some(Ok(Expr::Here));
    }
    if !cursor.eat(Token::Percent) {
        return None;
    }
    let Some(register) = register(cursor.text()) else {
        return Some(Err(cursor.expected("a register's name after `%`")));
    };
    cursor.advance();
    // In arithmetic, as in `4*%cr1+2`, it is only its number.
    let is_alone = matches!(cursor.token(), Token::Comma | Token::End | Token::RightParen);
    Some(Ok(if is_alone { Expr::Register(register) } else { number_of(register) }))
}

fn number_of(register: Register) -> Expr {
    Expr::Constant((register.0 % 64).into())
}

/// The name of a symbol that has no value.
fn undefined<'a>(mention: &SymbolRef, context: &'a Context) -> Option<&'a [u8]> {
    let is_undefined = context.definition(mention.symbol) == Definition::Undefined;
    (is_undefined && mention.modifier.is_none()).then(|| context.name(mention.symbol).as_bytes())
}

/// The register that the inside of `d(base)` stands for.
pub(super) fn general_register(value: &Expr, cursor: &Cursor<'_>) -> Option<Register> {
    let number =
        arithmetic(value, &|it| register(it).map(|it| (it.0 % 64).into()), cursor.context());
    number.filter(|it| (0..32).contains(it)).map(|it| Register(it as u16))
}

/// The value of `expr`, where registers count as their numbers and `meaning` knows the other names.
fn arithmetic(
    expr: &Expr,
    meaning: &dyn Fn(&[u8]) -> Option<i64>,
    context: &Context,
) -> Option<i64> {
    let inner = |expr| arithmetic(expr, meaning, context);
    match expr {
        Expr::Constant(number) => Some(*number),
        Expr::Register(register) => number_of(*register).as_constant(),
        Expr::Symbol(mention) => meaning(undefined(mention, context)?),
        Expr::Unary(op, operand) => Some(op.apply(inner(operand)?)),
        Expr::Binary(op, sides) => op.apply(inner(&sides[0])?, inner(&sides[1])?),
        _ => None,
    }
}

/// Gives their numbers to the names that need no `%`: `cr7` and `eq` where a condition belongs, and
/// `r3`, as under `-mregnames`, where another register does.
pub(super) fn resolve_names(instruction: &mut Instruction, context: &Context) {
    let mut fields = TABLE.fields(&instruction.mnemonic, instruction.operands.len());
    let last = instruction.operands.len() - 1;
    for (index, operand) in instruction.operands.iter_mut().enumerate() {
        let kind = fields.as_mut().and_then(Iterator::next).map(|it| it.kind);
        let OperandKind::Immediate(value) = &mut operand.kind else { continue };
        let any_register = |name: &[u8]| register(name).map(|it| (it.0 % 64).into());
        let number = match kind {
            Some(Kind::Register(class))
                if (FIRST_FIELD..FIRST_ACCUMULATOR).contains(&class.first) =>
            {
                arithmetic(value, &condition, context)
            }
            Some(Kind::Register(_)) => arithmetic(value, &any_register, context),
            Some(_) => arithmetic(value, &|_| None, context),
            // Without a row, only a branch's last operand is sure to be a place.
            None if index == last && instruction.mnemonic.starts_with('b') => None,
            None => arithmetic(value, &|it| condition(it).or(any_register(it)), context),
        };
        if let Some(number) = number {
            *value = Expr::Constant(number);
        }
    }
}

/// Works out `value@l` and its like, if the value is a number. The modifier applies to all that
/// stands before it, though it was read with the last operand.
pub(super) fn fold_part(value: Expr, mnemonic: &str, cursor: &Cursor<'_>) -> Expr {
    fn without_modifier(expr: &Expr) -> Option<(Expr, &'static str)> {
        match expr {
            Expr::Target(name, inner) => Some(((**inner).clone(), name)),
            Expr::Symbol(it) => Some((Expr::symbol(it.symbol, it.span), it.modifier?)),
            Expr::Unary(op, it) => without_modifier(it).map(|it| (Expr::unary(*op, it.0), it.1)),
            Expr::Binary(op, sides) => {
                let (right, name) = without_modifier(&sides[1])?;
                Some((Expr::binary(*op, sides[0].clone(), right), name))
            }
            _ => None,
        }
    }
    let Some((whole, name)) = without_modifier(&value) else { return value };
    let (shift, rounding) = match name {
        "l" => (0, 0),
        "h" | "high" => (16, 0),
        "ha" | "higha" => (16, 0x8000),
        "higher" => (32, 0),
        "highera" => (32, 0x8000),
        "highest" => (48, 0),
        "highesta" => (48, 0x8000),
        _ => return value,
    };
    let Some(number) = cursor.evaluate(&whole) else { return value };
    // The symbols of a distance are still used.
    let is_plain = whole.as_constant().is_some() || whole.as_symbol().is_some();
    let part = number.wrapping_add(rounding) >> shift;
    let is_unsigned = ["or", "xor", "and", "cmpl"].iter().any(|it| mnemonic.starts_with(it));
    match (is_plain, is_unsigned) {
        (false, _) => value,
        (_, true) => Expr::Constant((part as u16).into()),
        (_, false) => Expr::Constant((part as i16).into()),
    }
}
