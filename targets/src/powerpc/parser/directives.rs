//! PowerPC's own directives.

use asmlens_asmparser::{Cursor, Result, Token};
use asmlens_mc::{Attribute, Section, SectionFlags};

use crate::machine_directive::machine;

pub(super) fn read(name: &str, word: u8, cursor: &mut Cursor<'_>) -> Option<Result<()>> {
    Some(match name {
        ".machine" => machine(cursor),
        ".abiversion" => cursor.constant().map(drop),
        ".localentry" => local_entry(cursor),
        ".llong" => cursor.integers(8),
        ".tc" => toc_entry(cursor, word),
        ".rdata" | ".rodata" => {
            cursor.switch_section(Section::new(".rodata", SectionFlags::ALLOCATED))
        }
        _ => return None,
    })
}

/// `.localentry function, offset`
fn local_entry(cursor: &mut Cursor<'_>) -> Result<()> {
    let (symbol, span) = cursor.symbol()?;
    cursor.expect(Token::Comma)?;
    cursor.expression()?;
    cursor.emit_attribute(symbol, Attribute::Other, span);
    Ok(())
}

/// `.tc name[TC], value...`, whose name means nothing in ELF.
fn toc_entry(cursor: &mut Cursor<'_>, word: u8) -> Result<()> {
    while !cursor.at_end() && !cursor.eat(Token::Comma) {
        cursor.advance();
    }
    cursor.integers(word)
}
