//! Directives that choose the instruction set, and mark symbols and code.

use asmlens_asmparser::{Cursor, Result, Token};
use asmlens_mc::{Attribute, Data, ObjectFormat, SymbolType};

use super::ArmParser;
use crate::arm::register::NamedRegister;
use crate::arm_family::syntax;

const FUNCTION: Attribute = Attribute::Type(SymbolType::Function);

impl ArmParser {
    pub(super) fn general_directive(
        &mut self,
        name: &str,
        cursor: &mut Cursor<'_>,
    ) -> Option<Result<()>> {
        match name {
            ".arm" => set_thumb(cursor, false),
            ".thumb" | ".force_thumb" => set_thumb(cursor, true),
            ".ltorg" | ".pool" => cursor.skip_unknown_bytes(),
            ".even" => syntax::align(cursor, 2),
            _ => return self.directive_with_operands(name, cursor),
        }
        Some(Ok(()))
    }

    fn directive_with_operands(
        &mut self,
        name: &str,
        cursor: &mut Cursor<'_>,
    ) -> Option<Result<()>> {
        Some(match name {
            ".arch" | ".arch_extension" | ".cpu" | ".fpu" | ".object_arch" | ".float16_format" => {
                syntax::setting(cursor)
            }
            ".eabi_attribute" => syntax::attribute(cursor),
            ".code" => code(cursor),
            ".inst" | ".inst.n" | ".inst.w" => encodings(name, cursor),
            ".rel31" => relative_word(cursor),
            ".syntax" => choose_syntax(cursor),
            ".thumb_func" => thumb_function(cursor),
            ".thumb_set" => thumb_alias(cursor),
            ".tlsdescseq" => syntax::mention(cursor),
            ".unreq" => self.aliases.remove(cursor, |name| NamedRegister::parse(name).is_some()),
            _ => return syntax::unwind_code(name, cursor),
        })
    }
}

fn set_thumb(cursor: &mut Cursor<'_>, thumb: bool) {
    let mut mode = cursor.context().mode();
    if mode.thumb && !thumb {
        // The assembler pads to a whole word.
        cursor.skip_unknown_bytes();
    }
    mode.thumb = thumb;
    cursor.set_mode(mode);
}

/// `.code 16` or `.code 32`
fn code(cursor: &mut Cursor<'_>) -> Result<()> {
    let start = cursor.span();
    let bits @ (16 | 32) = cursor.constant()? else {
        return Err(cursor.error(cursor.span_from(start), "`.code` takes 16 or 32"));
    };
    set_thumb(cursor, bits == 16);
    Ok(())
}

/// `.syntax unified` or `.syntax divided`
fn choose_syntax(cursor: &mut Cursor<'_>) -> Result<()> {
    let mut mode = cursor.context().mode();
    mode.unified_syntax = cursor.eat_word("unified");
    if !mode.unified_syntax && !cursor.eat_word("divided") {
        return Err(cursor.expected("`unified` or `divided`"));
    }
    cursor.set_mode(mode);
    Ok(())
}

/// `.inst encoding, ...`; in Thumb, `.inst.n` and `.inst.w` state the width.
fn encodings(name: &str, cursor: &mut Cursor<'_>) -> Result<()> {
    let thumb = cursor.context().mode().thumb;
    if !thumb && name != ".inst" {
        let message = format!("`{name}` states a width, which only Thumb code can");
        return Err(cursor.error(cursor.statement_span(), message));
    }
    syntax::encodings(cursor, |value| match name {
        ".inst.n" => Some(2),
        ".inst" if thumb => value.map(|value| if (0..=0xffff).contains(&value) { 2 } else { 4 }),
        _ => Some(4),
    })
}

/// `.rel31 top_bit, place`
fn relative_word(cursor: &mut Cursor<'_>) -> Result<()> {
    cursor.constant()?;
    cursor.expect(Token::Comma)?;
    let value = asmlens_mc::Expr::Target("prel31", Box::new(cursor.expression()?));
    cursor.emit_data(&Data::Integer { size: 4, value }, cursor.statement_span());
    Ok(())
}

/// `.thumb_func`, which is about the next label; on Apple's systems, `.thumb_func symbol`.
fn thumb_function(cursor: &mut Cursor<'_>) -> Result<()> {
    if cursor.context().format() == ObjectFormat::MachO && !cursor.at_end() {
        let (symbol, span) = cursor.symbol()?;
        cursor.emit_attribute(symbol, FUNCTION, span);
    } else {
        set_thumb(cursor, true);
        cursor.mark_next_label(FUNCTION);
    }
    Ok(())
}

/// `.thumb_set symbol, value`
fn thumb_alias(cursor: &mut Cursor<'_>) -> Result<()> {
    let (symbol, span) = cursor.symbol()?;
    cursor.expect(Token::Comma)?;
    let value = cursor.expression()?;
    cursor.expect_end()?;
    cursor.assign(symbol, value, span)?;
    cursor.emit_attribute(symbol, FUNCTION, span);
    Ok(())
}
