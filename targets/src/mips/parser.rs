//! Reads MIPS instructions, those of microMIPS and MIPS16 included.

mod directives;
mod options;
mod size;

use asmlens_asmparser::{Cursor, Dialect, Result, Token};
use asmlens_mc::{Expr, Instruction, Memory, Operand, OperandKind, Register, RegisterList};

use self::options::Options;
#[cfg(feature = "effects")]
pub(super) use self::options::is_release_6;
use super::Abi;
use super::register::{FIRST_CONDITION, FIRST_FLOAT, register};
use crate::dispatch::Syntax;
use crate::{Triple, mips_family};

/// The operators such as `%hi`, the commonest first.
#[rustfmt::skip]
const OPERATORS: &[&str] = &[
    "lo", "hi", "got", "call16", "got_page", "got_ofst", "got_disp", "neg", "gp_rel", "gprel",
    "call_hi", "call_lo", "got_hi", "got_lo", "half", "higher", "highest", "pcrel_hi", "pcrel_lo",
    "tlsgd", "tlsldm", "dtprel_hi", "dtprel_lo", "tprel_hi", "tprel_lo", "gottprel",
];

/// The [`Syntax`] of MIPS.
#[derive(Debug)]
pub(crate) struct MipsParser {
    abi: Abi,
    instruction: Instruction,
    options: Options,
    /// Where `.cpsetup` has kept `$gp`.
    saved_gp: Option<Operand>,
}

impl MipsParser {
    pub(crate) fn new(target: &Triple) -> Self {
        let (abi, instruction) = (Abi::of(target), Instruction::default());
        Self { abi, instruction, options: Options::new(abi), saved_gp: None }
    }

    /// Takes the operands, up to the end of the statement.
    #[inline(always)]
    fn operands(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        self.instruction.operands.clear();
        let mut more = !cursor.at_end();
        while more {
            let start = cursor.span();
            let kind = match take_register(cursor, self.abi) {
                Some(register) if matches!(cursor.token(), Token::Comma | Token::End) => {
                    OperandKind::Register(register)
                }
                Some(register) => self.after_register(cursor, register)?,
                None => self.value(cursor)?,
            };
            self.instruction.operands.push(Operand::new(kind, cursor.span_from(start)));
            if cursor.token() == Token::LeftBracket {
                self.element(cursor)?;
            }
            more = cursor.eat(Token::Comma);
        }
        Ok(())
    }

    /// A value, or an address: `value(base)`.
    #[inline]
    fn value(&mut self, cursor: &mut Cursor<'_>) -> Result<OperandKind> {
        let mnemonic = self.instruction.mnemonic.as_bytes();
        match cursor.token() {
            Token::LeftParen => {
                if let Some(base) = base(cursor, self.abi) {
                    return Ok(memory(base, None, None));
                }
            }
            _ if matches!(mnemonic, b"li.s" | b"li.d") && !self.instruction.operands.is_empty() => {
                return cursor.float().map(OperandKind::Float);
            }
            _ => {}
        }
        let is_branch = matches!(mnemonic, [b'b' | b'j', ..]);
        Ok(match cursor.expression()? {
            Expr::Register(register) => return self.after_register(cursor, register),
            // Loongson has an index beside the base.
            value if cursor.eat(Token::LeftParen) => {
                let base = expect_register(cursor, self.abi)?;
                let index = cursor.eat(Token::Comma).then(|| expect_register(cursor, self.abi));
                cursor.expect(Token::RightParen)?;
                memory(base, index.transpose()?, Some(value))
            }
            value @ Expr::Constant(_) => OperandKind::Immediate(value),
            value if is_branch && cursor.at_end() => OperandKind::Address(value),
            value => OperandKind::Immediate(value),
        })
    }

    /// The rest of `index(base)`, or of a range such as `$16-$23`.
    #[cold]
    fn after_register(&self, cursor: &mut Cursor<'_>, first: Register) -> Result<OperandKind> {
        if cursor.token() == Token::LeftParen {
            return Ok(memory(expect_base(cursor, self.abi)?, Some(first), None));
        }
        if !cursor.eat(Token::Minus) {
            return Ok(OperandKind::Register(first));
        }
        let last = expect_register(cursor, self.abi)?;
        let mut list = RegisterList::default();
        if last < first || !(first.0..=last.0).all(|it| list.push(Register(it))) {
            return Err(cursor.error(cursor.statement_span(), "this is no range of registers"));
        }
        Ok(OperandKind::RegisterList(list))
    }

    /// `[2]` or `[$4]`, after a vector register. The index becomes an operand of its own.
    #[cold]
    fn element(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        cursor.advance();
        let start = cursor.span();
        let kind = match cursor.expression()? {
            Expr::Register(register) => OperandKind::Register(register),
            value => OperandKind::Immediate(value),
        };
        self.instruction.operands.push(Operand::new(kind, cursor.span_from(start)));
        cursor.expect(Token::RightBracket)
    }
}

impl Syntax for MipsParser {
    fn dialect(&self) -> Dialect {
        let mut dialect = Dialect::default();
        dialect.comment = Some(b'#');
        dialect.pointer_size = self.abi.pointer_size();
        dialect.private_prefix = (self.abi == Abi::O32).then_some("$");
        dialect.overrides = Some(&directives::OVERRIDES);
        dialect.mode = self.options.initial;
        dialect.operand = Some(match self.abi {
            Abi::O32 => |cursor| term(cursor, Abi::O32),
            Abi::N32 | Abi::N64 => |cursor| term(cursor, Abi::N64),
        });
        dialect
    }

    fn statement(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        self.instruction.mnemonic = cursor.mnemonic()?;
        self.operands(cursor)?;
        self.instruction.size = size::of(&self.instruction, cursor.context().mode());
        cursor.emit_instruction(&mut self.instruction)
    }

    fn directive(&mut self, name: &str, cursor: &mut Cursor<'_>) -> Option<Result<()>> {
        self.own_directive(name, cursor)
    }

    fn dwarf_register(&mut self, cursor: &mut Cursor<'_>) -> Option<u32> {
        let has_number = |name: &[u8]| register(name, self.abi).filter(|it| it.0 < FIRST_CONDITION);
        let number = mips_family::register(cursor, has_number)?.0;
        Some(if number < FIRST_FLOAT { number } else { FIRST_FLOAT + number % 32 }.into())
    }
}

/// A register or a relocation, inside an expression.
fn term(cursor: &mut Cursor<'_>, abi: Abi) -> Option<Result<Expr>> {
    if let Some(register) = take_register(cursor, abi) {
        return Some(Ok(Expr::Register(register)));
    }
    if let [b'$', b'0'..=b'9', ..] = cursor.rest() {
        return Some(Err(cursor.error(cursor.span(), "the registers are `$0` to `$31`")));
    }
    mips_family::relocation(cursor, OPERATORS)
}

#[inline(always)]
fn take_register(cursor: &mut Cursor<'_>, abi: Abi) -> Option<Register> {
    mips_family::register(cursor, |name| register(name, abi))
}

/// Takes a register, or a symbol that has been set to one.
#[inline]
fn any_register(cursor: &mut Cursor<'_>, abi: Abi) -> Option<Register> {
    take_register(cursor, abi).or_else(|| {
        let name = &cursor.rest()[..asmlens_asmparser::name_length(cursor.rest())];
        let start = cursor.span().start;
        let span = asmlens_mc::Span { start, end: start + name.len() as u32 };
        let register = cursor.assigned_register(name, span)?;
        cursor.advance_bytes(name.len());
        Some(register)
    })
}

fn expect_register(cursor: &mut Cursor<'_>, abi: Abi) -> Result<Register> {
    any_register(cursor, abi).ok_or_else(|| cursor.expected("a register"))
}

/// Takes `(register)`, if that comes next.
fn base(cursor: &mut Cursor<'_>, abi: Abi) -> Option<Register> {
    let start = cursor.checkpoint();
    cursor.advance();
    let base = any_register(cursor, abi).filter(|_| cursor.eat(Token::RightParen));
    if base.is_none() {
        cursor.rewind(start);
    }
    base
}

#[inline]
fn expect_base(cursor: &mut Cursor<'_>, abi: Abi) -> Result<Register> {
    cursor.advance();
    let base = expect_register(cursor, abi)?;
    cursor.expect(Token::RightParen).map(|()| base)
}

#[inline]
fn memory(base: Register, index: Option<Register>, displacement: Option<Expr>) -> OperandKind {
    let mut memory = Memory::default();
    (memory.base, memory.index, memory.displacement) = (Some(base), index, displacement);
    OperandKind::Memory(memory)
}
