//! Reads LoongArch instructions and directives.
//!
//! Every operand is a register or a value: an address is two operands, as in `ld.d $a0, $sp, 8`.

use asmlens_asmparser::{Cursor, Dialect, Result, Token};
use asmlens_mc::{Expr, Instruction, Mode, Operand, OperandKind};

use super::register::{FIRST_CONDITION, FIRST_FLOAT, register};
use crate::dispatch::Syntax;
use crate::{Triple, mips_family};

/// The operators such as `%pc_hi20`, the commonest first.
#[rustfmt::skip]
const OPERATORS: &[&str] = &[
    "pc_hi20", "pc_lo12", "call36", "plt", "got_pc_hi20", "got_pc_lo12", "pc64_lo20", "pc64_hi12",
    "b16", "b21", "b26", "call30", "pcrel_20", "pcadd_hi20", "pcadd_lo12",
    "abs_hi20", "abs_lo12", "abs64_lo20", "abs64_hi12",
    "got64_pc_lo20", "got64_pc_hi12", "got_hi20", "got_lo12", "got64_lo20", "got64_hi12",
    "got_pcadd_hi20", "got_pcadd_lo12",
    "le_hi20", "le_lo12", "le64_lo20", "le64_hi12", "le_hi20_r", "le_add_r", "le_lo12_r",
    "ie_pc_hi20", "ie_pc_lo12", "ie64_pc_lo20", "ie64_pc_hi12",
    "ie_hi20", "ie_lo12", "ie64_lo20", "ie64_hi12", "ie_pcadd_hi20", "ie_pcadd_lo12",
    "ld_pc_hi20", "ld_hi20", "ld_pcrel_20", "ld_pcadd_hi20", "ld_pcadd_lo12",
    "gd_pc_hi20", "gd_hi20", "gd_pcrel_20", "gd_pcadd_hi20", "gd_pcadd_lo12",
    "desc_pc_hi20", "desc_pc_lo12", "desc64_pc_lo20", "desc64_pc_hi12",
    "desc_hi20", "desc_lo12", "desc64_lo20", "desc64_hi12",
    "desc_ld", "desc_call", "desc_pcrel_20", "desc_pcadd_hi20", "desc_pcadd_lo12", "dtprel",
];

/// The [`Syntax`] of LoongArch.
#[derive(Debug)]
pub(crate) struct LoongArchParser {
    instruction: Instruction,
    /// What each `.option push` saved.
    saved: Vec<Mode>,
}

impl LoongArchParser {
    pub(crate) fn new(_: &Triple) -> Self {
        Self { instruction: Instruction::default(), saved: Vec::new() }
    }

    /// `.option name`
    fn option(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        let (span, mut mode) = (cursor.span(), cursor.context().mode());
        match cursor.identifier()? {
            b"push" => self.saved.push(mode),
            b"pop" => {
                let unmatched = || cursor.error(span, "`.option pop` has no `.option push`");
                mode = self.saved.pop().ok_or_else(unmatched)?;
            }
            b"relax" => mode.no_relaxation = false,
            b"norelax" => mode.no_relaxation = true,
            _ => {
                cursor.skip_to_end();
                cursor.warn(span, "unknown option");
            }
        }
        cursor.expect_end()?;
        mode.saved_options = self.saved.len().try_into().unwrap_or(u16::MAX);
        cursor.set_mode(mode);
        Ok(())
    }
}

impl Syntax for LoongArchParser {
    fn dialect(&self) -> Dialect {
        let mut dialect = Dialect::default();
        dialect.comment = Some(b'#');
        dialect.mode.bits = 64;
        dialect.operand = Some(|cursor| match mips_family::register(cursor, register) {
            Some(register) => Some(Ok(Expr::Register(register))),
            None => mips_family::relocation(cursor, OPERATORS),
        });
        dialect
    }

    fn statement(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        let Instruction { mnemonic, operands, size, .. } = &mut self.instruction;
        *mnemonic = cursor.mnemonic()?;
        operands.clear();
        let mut more = !cursor.at_end();
        while more {
            let start = cursor.span();
            let kind = match mips_family::register(cursor, register) {
                Some(register) => OperandKind::Register(register),
                None => value(cursor, mnemonic.as_bytes())?,
            };
            operands.push(Operand::new(kind, cursor.span_from(start)));
            more = cursor.eat(Token::Comma);
        }
        *size = size_of(mnemonic.as_bytes(), operands);
        cursor.emit_instruction(&mut self.instruction)
    }

    fn directive(&mut self, name: &str, cursor: &mut Cursor<'_>) -> Option<Result<()>> {
        Some(match name {
            ".option" => self.option(cursor),
            ".half" => cursor.integers(2),
            ".dtprelword" => cursor.integers(4),
            ".dword" | ".dtpreldword" => cursor.integers(8),
            _ => return None,
        })
    }

    fn dwarf_register(&mut self, cursor: &mut Cursor<'_>) -> Option<u32> {
        let has_number = |name: &[u8]| register(name).filter(|it| it.0 < FIRST_CONDITION);
        let number = mips_family::register(cursor, has_number)?.0;
        Some(if number < FIRST_FLOAT { number } else { FIRST_FLOAT + number % 32 }.into())
    }
}

/// An operand that does not start with a register's name.
#[inline]
fn value(cursor: &mut Cursor<'_>, mnemonic: &[u8]) -> Result<OperandKind> {
    if cursor.token() == Token::Dollar {
        let start = cursor.span();
        cursor.symbol()?;
        let span = cursor.span_from(start);
        let name = String::from_utf8_lossy(cursor.context().sources().text(span)).into_owned();
        return Err(cursor.error(span, format!("`{name}` is not a register")));
    }
    let names_place = matches!(
        mnemonic,
        [b'b', ..] | [b'l', b'a', ..] | b"call36" | b"tail36" | b"call" | b"tail"
    );
    Ok(match cursor.expression()? {
        value @ Expr::Constant(_) => OperandKind::Immediate(value),
        Expr::Register(register) => OperandKind::Register(register),
        value if names_place => OperandKind::Address(value),
        value => OperandKind::Immediate(value),
    })
}

/// Four bytes, but for the macros.
#[inline]
fn size_of(mnemonic: &[u8], operands: &[Operand]) -> Option<u8> {
    match mnemonic {
        b"li.w" | b"li.d" => {
            matches!(operands.last()?.expr()?, Expr::Constant(-2048..4096)).then_some(4)
        }
        b"call36" | b"tail36" | b"call" | b"tail" | [b'l', b'a', ..] => None,
        _ => Some(4),
    }
}
