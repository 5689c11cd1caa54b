//! Intel operands, which are expressions with registers, brackets and sizes among their terms.

use asmlens_asmparser::{Cursor, Result, Token, name_length};
use asmlens_mc::{
    BinaryOp, Cause, Diagnostic, Expr, Flavor, Memory, Operand, OperandKind, Register, Span,
    UnaryOp,
};

use super::names::no_index;
use crate::x86::register::{NO_INDEX, is_segment, is_vector};

/// This parser recurses, so its limit is far lower than that of other expressions.
const MAX_NESTING: usize = 100;

/// The precedence of `+`.
const SUM: u8 = 4;

const SIZES: [(&str, u8); 13] = [
    ("byte", 1),
    ("word", 2),
    ("dword", 4),
    ("fword", 6),
    ("qword", 8),
    ("mmword", 8),
    ("tbyte", 10),
    ("xword", 10),
    ("oword", 16),
    ("xmmword", 16),
    ("ymmword", 32),
    ("zmmword", 64),
    ("far", 0),
];

pub(super) const OPERATORS: &[(&str, BinaryOp)] = &[
    ("mod", BinaryOp::Remainder),
    ("shl", BinaryOp::ShiftLeft),
    ("shr", BinaryOp::ShiftRight),
    ("and", BinaryOp::And),
    ("or", BinaryOp::Or),
    ("xor", BinaryOp::Xor),
    ("eq", BinaryOp::Equal),
    ("ne", BinaryOp::NotEqual),
    ("lt", BinaryOp::Less),
    ("le", BinaryOp::LessOrEqual),
    ("gt", BinaryOp::Greater),
    ("ge", BinaryOp::GreaterOrEqual),
];

/// Part of an operand: a value, plus up to two registers, each perhaps scaled.
#[derive(Default)]
struct Terms {
    value: Option<Expr>,
    registers: [Option<(Register, Option<i64>)>; 2],
}

impl Terms {
    fn value(value: Expr) -> Self {
        Self { value: Some(value), ..Self::default() }
    }

    fn has_registers(&self) -> bool {
        self.registers[0].is_some()
    }
}

/// Reads one operand, and notes what applies to all of it.
struct Reader<'a, 'b> {
    cursor: &'a mut Cursor<'b>,
    start: Span,
    memory: Memory,
    /// Whether `eiz` is a register inside brackets.
    allows_no_index: bool,
    has_brackets: bool,
    is_offset: bool,
    is_broadcast: bool,
    nesting: usize,
    operators: usize,
}

#[inline(never)]
pub(super) fn operand(
    cursor: &mut Cursor<'_>,
    is_branch: bool,
    allows_no_index: bool,
    operands: &mut Vec<Operand>,
) -> Result<()> {
    let mut reader = Reader {
        start: cursor.span(),
        allows_no_index: allows_no_index || cursor.context().flavor() == Flavor::Llvm,
        cursor,
        memory: Memory::default(),
        has_brackets: false,
        is_offset: false,
        is_broadcast: false,
        nesting: 0,
        operators: 0,
    };
    let terms = reader.terms(0)?;
    // `jmp 0x10:target`
    if is_branch && !terms.has_registers() && reader.cursor.token() == Token::Colon {
        let selector = OperandKind::Immediate(terms.value.unwrap_or(Expr::Constant(0)));
        operands.push(Operand::new(selector, reader.span()));
        cursor.advance();
        let start = cursor.span();
        let offset = OperandKind::Immediate(cursor.expression()?);
        operands.push(Operand::new(offset, cursor.span_from(start)));
        return Ok(());
    }
    let (span, is_broadcast) = (reader.span(), reader.is_broadcast);
    let mut operand = Operand::new(reader.classify(terms, is_branch)?, span);
    operand.broadcast = is_broadcast.then_some(0);
    operands.push(operand);
    Ok(())
}

/// Takes what only Intel syntax allows in any expression: `$`, `not value`, `offset value`, or
/// in GNU as a size, which stands for a number.
pub(super) fn special_operand(cursor: &mut Cursor<'_>) -> Option<Result<Expr>> {
    if name_length(cursor.rest()) == 1 && cursor.eat(Token::Dollar) {
        return Some(Ok(Expr::Here));
    }
    let is = |word: &str| cursor.text().eq_ignore_ascii_case(word.as_bytes());
    if cursor.context().flavor() == Flavor::Gnu {
        // `near` and `far` have the numbers that MASM gives them.
        let bits = i64::from(cursor.context().mode().bits);
        let size = match SIZES.iter().find(|it| is(it.0)) {
            Some((_, 0)) => Some(if bits == 16 { 0xff05 } else { 0xff06 }),
            Some(&(_, size)) => Some(size.into()),
            None => is("near").then_some(0xff00 + bits / 8),
        };
        if let Some(size) = size {
            cursor.advance();
            return Some(Ok(Expr::Constant(size)));
        }
    }
    let is_not = is("not");
    if !(is_not || is("offset")) || !matches!(cursor.peek(), Token::Identifier | Token::Number) {
        return None;
    }
    cursor.advance();
    Some(cursor.operand().map(|it| if is_not { Expr::unary(UnaryOp::Complement, it) } else { it }))
}

impl Reader<'_, '_> {
    fn span(&self) -> Span {
        self.cursor.span_from(self.start)
    }

    fn error<T>(&self, message: &str) -> Result<T> {
        Err(self.cursor.error(self.span(), message))
    }

    fn classify(mut self, terms: Terms, is_branch: bool) -> Result<OperandKind> {
        let is_memory = self.has_brackets || self.memory.segment.is_some();
        let Terms { value, registers } = terms;
        let (base, index) = match (registers, value) {
            ([Some((register, None)), None], None) if !is_memory => {
                return Ok(OperandKind::Register(register));
            }
            ([Some(_), _], _) if !is_memory => {
                return self.error("registers can be added only inside brackets");
            }
            ([None, _], Some(value))
                if self.is_offset || !is_memory && !self.is_loaded(&value, is_branch) =>
            {
                return Ok(if is_branch {
                    OperandKind::Address(value)
                } else {
                    OperandKind::Immediate(value)
                });
            }
            ([first, second], value) => {
                self.memory.displacement = value;
                let is_index = |(register, scale): (Register, Option<i64>)| {
                    scale.is_some() || is_vector(register) || register == NO_INDEX
                };
                if first.is_some_and(is_index) { (second, first) } else { (first, second) }
            }
        };
        self.memory.base = match base {
            Some((base, None | Some(1))) => Some(base),
            Some(_) => return self.error("only one register can be scaled"),
            None => None,
        };
        self.memory.index = index.map(|it| it.0).filter(|&index| index != NO_INDEX);
        self.memory.scale = match index.and_then(|it| it.1) {
            Some(scale @ (1 | 2 | 4 | 8)) => Some(scale as u8),
            Some(_) => return self.error("the scale must be 1, 2, 4 or 8"),
            None => None,
        };
        Ok(OperandKind::Memory(self.memory))
    }

    /// Whether a value without brackets still means what is stored there, as a symbol does.
    fn is_loaded(&self, value: &Expr, is_branch: bool) -> bool {
        let is_distance = matches!(value, Expr::Binary(BinaryOp::Subtract, sides) if sides[1].as_constant().is_none());
        match is_branch {
            true => self.memory.size.is_some(),
            false => !is_distance && self.cursor.evaluate(value).is_none(),
        }
    }

    /// Operands joined by operators that bind more tightly than `floor`.
    fn terms(&mut self, floor: u8) -> Result<Terms> {
        let mut left = self.prefixed()?;
        loop {
            let (op, precedence, length) = match self.cursor.binary_operator() {
                Some(operator) => (operator.op, operator.precedence, operator.length),
                None if self.cursor.token() == Token::LeftBracket => (BinaryOp::Add, SUM, 0),
                None => return Ok(left),
            };
            if precedence <= floor {
                return Ok(left);
            }
            if length > 0 {
                self.cursor.advance_bytes(length);
            }
            self.operators += 1;
            self.cursor.check_depth(self.operators)?;
            let right = self.terms(precedence)?;
            left = self.combine(op, left, right)?;
        }
    }

    fn combine(&self, op: BinaryOp, mut left: Terms, mut right: Terms) -> Result<Terms> {
        if op == BinaryOp::Multiply && right.has_registers() {
            std::mem::swap(&mut left, &mut right);
        }
        if op == BinaryOp::Add {
            for register in right.registers.into_iter().flatten() {
                let Some(free) = left.registers.iter_mut().find(|slot| slot.is_none()) else {
                    return self.error("an address can have only two registers");
                };
                *free = Some(register);
            }
        } else if right.has_registers()
            || left.has_registers() && !matches!(op, BinaryOp::Subtract | BinaryOp::Multiply)
        {
            return self.error("a register can only be added or scaled");
        } else if op == BinaryOp::Multiply && left.has_registers() {
            let Some(factor) = right.value.as_ref().and_then(|it| self.cursor.evaluate(it)) else {
                return self.error("a register can be scaled only by a number");
            };
            for (_, scale) in left.registers.iter_mut().flatten() {
                *scale = Some(scale.unwrap_or(1).wrapping_mul(factor));
            }
        }
        left.value = match (left.value, right.value) {
            (Some(left), Some(right)) => Some(Expr::binary(op, left, right)),
            (None, Some(right)) if op == BinaryOp::Subtract => {
                Some(Expr::unary(UnaryOp::Negate, right))
            }
            (None, right) if op == BinaryOp::Add => right,
            (left, _) => left,
        };
        Ok(left)
    }

    fn prefixed(&mut self) -> Result<Terms> {
        self.nesting += 1;
        if self.nesting > MAX_NESTING {
            let message = format!("this operand is nested deeper than the limit of {MAX_NESTING}");
            return Err(Diagnostic::error(Cause::Limit, self.cursor.span(), message));
        }
        let terms = match self.cursor.token() {
            Token::LeftBracket => {
                self.has_brackets = true;
                self.group(Token::RightBracket)
            }
            Token::LeftParen => self.group(Token::RightParen),
            Token::Plus => self.skip_one(),
            Token::Minus => self.unary(UnaryOp::Negate),
            Token::Tilde => self.unary(UnaryOp::Complement),
            Token::Bang => self.unary(UnaryOp::Not),
            Token::Identifier if self.cursor.text().len() > 2 => self.word(),
            _ => self.plain(),
        };
        self.nesting -= 1;
        terms
    }

    fn group(&mut self, closer: Token) -> Result<Terms> {
        self.cursor.advance();
        let terms = self.terms(0)?;
        self.cursor.expect(closer).map(|()| terms)
    }

    fn skip_one(&mut self) -> Result<Terms> {
        self.cursor.advance();
        self.prefixed()
    }

    fn unary(&mut self, op: UnaryOp) -> Result<Terms> {
        match self.skip_one()? {
            Terms { value: Some(value), registers: [None, _] } => {
                Ok(Terms::value(Expr::unary(op, value)))
            }
            _ => self.error("a register can only be added or scaled"),
        }
    }

    /// A name that may be one of the syntax's own words.
    fn word(&mut self) -> Result<Terms> {
        let text = self.cursor.text();
        let is = |word: &str| word.as_bytes().eq_ignore_ascii_case(text);
        let size = SIZES.iter().find(|it| is(it.0)).map(|it| it.1);
        let is_prefix = ["offset", "short", "near", "not", "flat"].into_iter().any(is);
        if size.is_none() && !is_prefix {
            return self.plain();
        }
        let start = self.cursor.checkpoint();
        self.cursor.advance();
        let is_gnu = self.cursor.context().flavor() == Flavor::Gnu;
        let has_operand = match self.cursor.token() {
            Token::End | Token::Comma | Token::RightBracket | Token::At | Token::Star => false,
            Token::Plus => is_gnu && is("not"),
            _ => true,
        };
        self.is_broadcast |= self.cursor.eat_word("bcst");
        if self.is_broadcast || self.cursor.eat_word("ptr") {
            let is_wide = self.cursor.context().mode().bits != 16;
            let far = |size| {
                if size > 0 {
                    size
                } else if is_wide {
                    6
                } else {
                    4
                }
            };
            self.memory.size = self.memory.size.or(size.map(far));
            return self.prefixed();
        }
        if is("flat") && self.cursor.eat(Token::Colon) {
            return self.prefixed();
        }
        match size {
            // To GNU as a size alone is a number, so `qword [rax]` is `[rax + 8]`.
            Some(size @ 1..) if is_gnu => Ok(Terms::value(Expr::Constant(size.into()))),
            None if has_operand && is("not") => {
                self.cursor.rewind(start);
                self.unary(UnaryOp::Complement)
            }
            None if has_operand && !is("flat") => {
                self.is_offset |= is("offset");
                self.prefixed()
            }
            _ => {
                self.cursor.rewind(start);
                self.plain()
            }
        }
    }

    fn plain(&mut self) -> Result<Terms> {
        let index =
            (self.allows_no_index && self.has_brackets).then(|| no_index(self.cursor)).flatten();
        match index.map_or_else(|| self.cursor.operand(), |it| Ok(Expr::Register(it)))? {
            Expr::Register(segment) if is_segment(segment) && self.cursor.eat(Token::Colon) => {
                self.memory.segment = Some(segment);
                self.prefixed()
            }
            Expr::Register(register) => {
                Ok(Terms { value: None, registers: [Some((register, None)), None] })
            }
            value => Ok(Terms::value(value)),
        }
    }
}
