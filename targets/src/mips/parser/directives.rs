//! MIPS's own directives, and the common ones that it varies.

use asmlens_asmparser::{Cursor, Overrides, Result, Token};
use asmlens_mc::{
    Attribute, BinaryOp, Data, Expr, Operand, OperandKind, Section, SectionFlags, SymbolType, Word,
};

use super::{Abi, MipsParser, expect_register};

pub(super) static OVERRIDES: Overrides = Overrides::new(&[
    ".set", ".end", ".extern", ".globl", ".global", ".section", ".short", ".hword", ".word",
    ".int", ".long", ".quad", ".float", ".single", ".double",
]);

impl MipsParser {
    pub(super) fn own_directive(
        &mut self,
        name: &str,
        cursor: &mut Cursor<'_>,
    ) -> Option<Result<()>> {
        Some(match name {
            ".set" => return self.options.set(cursor),
            ".short" | ".hword" => return align(cursor, 2),
            ".word" | ".int" | ".long" | ".float" | ".single" => return align(cursor, 4),
            ".quad" | ".double" => return align(cursor, 8),
            ".globl" | ".global" => return global_in_section(cursor),
            ".section" => return numbered_section(cursor),
            ".extern" => external(cursor),
            ".module" => self.options.module(cursor),
            ".ent" | ".aent" => entry(cursor),
            ".end" => end(cursor),
            ".half" => integers(cursor, 2),
            ".dword" => integers(cursor, 8),
            ".gpword" | ".ehword" | ".dtprelword" | ".tprelword" => integers(cursor, 4),
            ".gpdword" | ".dtpreldword" | ".tpreldword" => integers(cursor, 8),
            ".asciiz" => strings(cursor),
            ".rdata" => section(cursor, ".rodata", SectionFlags::ALLOCATED),
            ".sdata" => section(cursor, name, SectionFlags::DATA),
            ".sbss" => section(cursor, name, SectionFlags::DATA | SectionFlags::ZEROED),
            ".weakext" => weak_alias(cursor),
            ".cpload" | ".cprestore" | ".cpsetup" | ".cpreturn" | ".cpadd" => {
                self.global_pointer(name, cursor)
            }
            ".cplocal" => expect_register(cursor, self.abi).map(drop),
            ".abicalls" | ".insn" => Ok(()),
            ".frame" | ".mask" | ".fmask" | ".option" | ".nan" | ".gpvalue" | ".livereg"
            | ".bgnb" | ".endb" | ".verstamp" => {
                cursor.skip_constants();
                Ok(())
            }
            _ => return None,
        })
    }

    /// `.cpload` and its like, which are macro instructions that look after `$gp`. Each ABI ignores
    /// those of the others.
    fn global_pointer(&mut self, name: &str, cursor: &mut Cursor<'_>) -> Result<()> {
        let is_old = matches!(name, ".cpload" | ".cprestore");
        if name != ".cpadd" && is_old != (self.abi == Abi::O32) {
            cursor.skip_constants();
            return Ok(());
        }
        self.instruction.mnemonic = Word::new(name).unwrap_or_default();
        self.operands(cursor)?;
        let operands = &mut self.instruction.operands;
        match name {
            ".cpsetup" => self.saved_gp = operands.get(1).cloned(),
            ".cpreturn" => {
                let Some(saved) = &self.saved_gp else { return Ok(()) };
                let kind = match &saved.kind {
                    OperandKind::Immediate(offset) => OperandKind::Immediate(
                        cursor.evaluate(offset).map_or(Expr::Here, Expr::Constant),
                    ),
                    kind => kind.clone(),
                };
                operands.push(Operand::new(kind, cursor.statement_span()));
            }
            _ => {}
        }
        cursor.emit_instruction(&mut self.instruction)
    }
}

/// Allows for the padding that aligns data, and leaves the data to the common directive.
#[inline]
fn align(cursor: &mut Cursor<'_>, size: u8) -> Option<Result<()>> {
    if !cursor.context().position().offset.is_multiple_of(size.into()) {
        cursor.skip_unknown_bytes();
    }
    None
}

fn integers(cursor: &mut Cursor<'_>, size: u8) -> Result<()> {
    align(cursor, size);
    cursor.integers(size)
}

/// `.asciiz "text"[, "text"]...`
fn strings(cursor: &mut Cursor<'_>) -> Result<()> {
    loop {
        let start = cursor.span();
        let bytes = [&cursor.string()?[..], b"\0"].concat();
        cursor.emit_data(&Data::Bytes(bytes.into()), cursor.span_from(start));
        if !cursor.eat(Token::Comma) {
            return Ok(());
        }
    }
}

/// `.rdata` and its like. A subsection after it changes no symbol.
fn section(cursor: &mut Cursor<'_>, name: &str, flags: SectionFlags) -> Result<()> {
    if !cursor.at_end() {
        cursor.constant()?;
    }
    cursor.switch_section(Section::new(name, flags))
}

/// `.section name, type, flags, entry size, alignment`, as IRIX has it. Declines the usual form.
fn numbered_section(cursor: &mut Cursor<'_>) -> Option<Result<()>> {
    let (start, name) = (cursor.checkpoint(), cursor.text());
    // The assembler knows these two by name, as it does `.data`.
    if matches!(name, b".sdata" | b".sbss") && cursor.peek() == Token::End {
        let zeroed = if name == b".sbss" { SectionFlags::ZEROED } else { SectionFlags::NONE };
        cursor.advance();
        return Some(cursor.switch_section(Section::new(name, SectionFlags::DATA | zeroed)));
    }
    if !(cursor.eat(Token::Identifier)
        && cursor.eat(Token::Comma)
        && cursor.token() == Token::Number)
    {
        cursor.rewind(start);
        return None;
    }
    let mut read = || {
        let mut numbers = vec![cursor.constant()?];
        while cursor.eat(Token::Comma) {
            numbers.push(cursor.constant()?);
        }
        let bits = numbers.get(1).copied().unwrap_or(0);
        let meanings = [
            (bits & 1 != 0, SectionFlags::WRITABLE),
            (bits & 2 != 0, SectionFlags::ALLOCATED),
            (bits & 4 != 0, SectionFlags::EXECUTABLE),
            (numbers[0] == 8, SectionFlags::ZEROED),
        ];
        let flags =
            meanings.iter().filter(|it| it.0).fold(SectionFlags::NONE, |all, it| all | it.1);
        cursor.switch_section(Section::new(name, flags))
    };
    Some(read())
}

/// `.globl symbol section[, symbol [section]]...`. Declines a list that starts in the usual way.
fn global_in_section(cursor: &mut Cursor<'_>) -> Option<Result<()>> {
    (cursor.token() == Token::Identifier && cursor.peek() == Token::Identifier).then(|| {
        while !cursor.at_end() {
            let (symbol, span) = cursor.symbol()?;
            cursor.emit_attribute(symbol, Attribute::Global, span);
            if cursor.token() == Token::Identifier && cursor.identifier()?.starts_with(b".text") {
                cursor.emit_attribute(symbol, Attribute::Type(SymbolType::Function), span);
            }
            if !cursor.eat(Token::Comma) {
                break;
            }
        }
        Ok(())
    })
}

/// `.extern symbol[, size]`, which puts the name in the symbol table.
fn external(cursor: &mut Cursor<'_>) -> Result<()> {
    let (symbol, span) = cursor.symbol()?;
    if cursor.eat(Token::Comma) || !cursor.at_end() {
        cursor.constant()?;
    }
    cursor.emit_attribute(symbol, Attribute::Global, span);
    Ok(())
}

/// `.ent function[, level]`
fn entry(cursor: &mut Cursor<'_>) -> Result<()> {
    let (symbol, span) = cursor.symbol()?;
    cursor.eat(Token::Comma);
    if !cursor.at_end() {
        cursor.constant()?;
    }
    cursor.emit_attribute(symbol, Attribute::Type(SymbolType::Function), span);
    Ok(())
}

/// `.end [function]`, which gives a function its size, and does not end the input.
fn end(cursor: &mut Cursor<'_>) -> Result<()> {
    if !cursor.at_end() {
        let (symbol, span) = cursor.symbol()?;
        let size = Expr::binary(BinaryOp::Subtract, Expr::Here, Expr::symbol(symbol, span));
        cursor.emit_size(symbol, &size, span);
    }
    Ok(())
}

/// `.weakext symbol[[,] target]`
fn weak_alias(cursor: &mut Cursor<'_>) -> Result<()> {
    let (symbol, span) = cursor.symbol()?;
    cursor.emit_attribute(symbol, Attribute::Weak, span);
    if cursor.at_end() {
        return Ok(());
    }
    cursor.eat(Token::Comma);
    let value = cursor.expression()?;
    cursor.assign(symbol, value, span)
}
