//! COFF's directives, with Windows' unwind and debug info.

use asmlens_mc::{
    Attribute, Data, Expr, Flavor, Section, SectionChange, SectionFlags as Flags, Span, Symbol,
    SymbolType,
};

use super::symbol::{attribute, references, weak_reference};
use super::{List, ignore, ignore_values, line, list};
use crate::cursor::Quoted;
use crate::{Cursor, Result, Token};

pub(super) const DIRECTIVES: List = &[
    ("section", |it| section(it, SectionChange::Switch)),
    ("pushsection", |it| section(it, SectionChange::Push)),
    ("linkonce", link_once),
    ("weak", |it| attribute(it, Attribute::Weak)),
    ("weak_anti_dep", |it| attribute(it, Attribute::Weak)),
    ("weakref", weak_reference),
    ("def", begin_description),
    ("scl", storage_class),
    ("type", symbol_type),
    ("endef", end_description),
    ("secrel32", |it| offsets(it, "secrel32", 4)),
    ("rva", |it| offsets(it, "imgrel", 4)),
    ("secidx", |it| offsets(it, "secidx", 2)),
    ("secnum", |it| offsets(it, "secnum", 4)),
    ("secoffset", |it| offsets(it, "secoffset", 4)),
    ("symidx", |it| offsets(it, "symidx", 4)),
    ("safeseh", references),
    ("seh_handler", handler),
    ("seh_handlerdata", handler_data),
    ("cv_file", line::codeview_file),
    ("cv_loc", line::codeview_location),
    ("cv_linetable", tables),
    ("cv_inline_linetable", tables),
    ("cv_def_range", tables),
    ("cv_stringtable", tables),
    ("cv_string", tables),
    ("cv_filechecksums", tables),
    ("cv_filechecksumoffset", tables),
    ("cv_fpo_data", tables),
    ("val", ignore_values),
    ("dim", ignore_values),
    ("tag", ignore_values),
    ("size", ignore_values),
    ("ln", ignore_values),
    ("cv_func_id", ignore),
    ("cv_inline_site_id", ignore),
    ("cv_fpo_proc", ignore_values),
    ("cv_fpo_setframe", ignore),
    ("cv_fpo_pushreg", ignore),
    ("cv_fpo_stackalloc", ignore_values),
    ("cv_fpo_stackalign", ignore_values),
    ("cv_fpo_endprologue", ignore),
    ("cv_fpo_endproc", ignore),
    ("seh_proc", ignore_values),
    ("seh_endproc", ignore),
    ("seh_endfunclet", ignore),
    ("seh_endprologue", ignore),
    ("seh_startepilogue", ignore),
    ("seh_endepilogue", ignore),
    ("seh_startchained", ignore),
    ("seh_endchained", ignore),
    ("seh_splitchained", ignore),
    ("seh_unwindv2start", ignore),
    ("seh_unwindversion", ignore),
    ("seh_code", ignore),
    ("seh_stackalloc", ignore_values),
    ("seh_pushreg", ignore),
    ("seh_pushframe", ignore),
    ("seh_setframe", ignore_values),
    ("seh_savereg", ignore_values),
    ("seh_savexmm", ignore_values),
];

/// `.section name[, "flags"[, selection, symbol][, unique, number]]`
fn section(cursor: &mut Cursor<'_>, change: SectionChange) -> Result<()> {
    let name = cursor.word_or_string("a section's name")?;
    let by_name = match name.split(|&byte| byte == b'$').next().unwrap_or_default() {
        b".text" => Flags::CODE,
        b".bss" => Flags::DATA | Flags::ZEROED,
        b".rdata" | b".xdata" | b".pdata" => Flags::ALLOCATED,
        _ => Flags::DATA,
    };
    let mut section = Section::new(name, by_name);
    if cursor.eat(Token::Comma) {
        section.flags = letters(cursor)?;
    }
    if section.name.starts_with(b".debug") {
        section.flags = section.flags.without(Flags::ALLOCATED);
    } else if section.name.starts_with(b".tls") {
        section.flags = section.flags | Flags::THREAD_LOCAL;
    }
    while cursor.eat(Token::Comma) {
        if cursor.token() == Token::At {
            return Err(cursor
                .error(cursor.span(), "a section's type is ELF's, but the target uses COFF")
                .with_help("name the file's own target, as in `--target ARCH-linux-gnu`"));
        }
        let is_unique = cursor.identifier()? == b"unique";
        cursor.expect(Token::Comma)?;
        if is_unique {
            section.unique = Some(cursor.constant_as("the section's number")?);
        } else {
            section.group = Some(mentioned(cursor)?.0);
            section.flags = section.flags | Flags::COMDAT;
        }
    }
    let section = cursor.state.context.intern_section(section);
    cursor.switch_to((section, 0), change)
}

/// `"dr"`: each letter changes what those before it said.
fn letters(cursor: &mut Cursor<'_>) -> Result<Flags> {
    let span = cursor.span();
    let (mut flags, mut asks_to_write) = (Flags::DATA, false);
    for &letter in cursor.raw_string()? {
        flags = match letter {
            b'b' => flags | Flags::ZEROED,
            b'd' | b's' | b'w' => flags | Flags::WRITABLE,
            b'r' | b'y' => flags.without(Flags::WRITABLE),
            b'x' if asks_to_write => flags | Flags::EXECUTABLE,
            b'x' => flags.without(Flags::WRITABLE) | Flags::EXECUTABLE,
            b'n' | b'e' => flags | Flags::EXCLUDED,
            b'i' => flags.without(Flags::ALLOCATED),
            b'a' | b'D' | b'0'..=b'9' => flags,
            _ => {
                return Err(
                    cursor.error(span, format!("unknown section flag {}", Quoted(&[letter])))
                );
            }
        };
        asks_to_write = letter == b'w' || asks_to_write && letter != b'r';
    }
    Ok(flags)
}

/// `.linkonce [selection]`
fn link_once(cursor: &mut Cursor<'_>) -> Result<()> {
    cursor.eat(Token::Identifier);
    let context = &mut cursor.state.context;
    context.add_section_flags(context.current_section(), Flags::COMDAT);
    Ok(())
}

/// `.def symbol`
fn begin_description(cursor: &mut Cursor<'_>) -> Result<()> {
    cursor.state.described_symbol = Some(mentioned(cursor)?);
    Ok(())
}

fn mentioned(cursor: &mut Cursor<'_>) -> Result<(Symbol, Span)> {
    let (symbol, span) = cursor.symbol()?;
    cursor.out.mention(&cursor.state.context, cursor.state.context.name(symbol).0, span);
    Ok((symbol, span))
}

/// Reads the number of `.scl` or `.type`, and gives the described symbol what that means.
fn describe(cursor: &mut Cursor<'_>, meaning: fn(i64) -> Attribute) -> Result<()> {
    let Some((symbol, span)) = cursor.state.described_symbol else {
        return Err(cursor
            .error(cursor.statement_span(), "on COFF this belongs between `.def` and `.endef`")
            .with_help(
                "if the file is for ELF, name its own target, as in `--target ARCH-linux-gnu`",
            ));
    };
    let attribute = meaning(cursor.constant()?);
    cursor.emit_attribute(symbol, attribute, span);
    Ok(())
}

/// `.scl class`
fn storage_class(cursor: &mut Cursor<'_>) -> Result<()> {
    const EXTERNAL: i64 = 2;
    describe(cursor, |class| if class == EXTERNAL { Attribute::Global } else { Attribute::Other })
}

/// `.type number`
fn symbol_type(cursor: &mut Cursor<'_>) -> Result<()> {
    describe(cursor, |number| match number >> 4 & 3 {
        2 => Attribute::Type(SymbolType::Function),
        _ => Attribute::Other,
    })
}

/// `.endef`
fn end_description(cursor: &mut Cursor<'_>) -> Result<()> {
    // LLVM lets the name be repeated.
    if cursor.context().flavor() == Flavor::Llvm {
        cursor.skip_to_end();
    }
    let open = cursor.state.described_symbol.take();
    open.map(drop).ok_or_else(|| cursor.error(cursor.statement_span(), "`.endef` has no `.def`"))
}

/// `.secrel32 value[, value]...` and its like.
fn offsets(cursor: &mut Cursor<'_>, operator: &'static str, size: u8) -> Result<()> {
    list(cursor, |cursor| {
        let start = cursor.span();
        let value = Expr::Target(operator, Box::new(cursor.expression()?));
        cursor.emit_data(&Data::Integer { size, value }, cursor.span_from(start));
        Ok(())
    })
}

/// `.seh_handler symbol[, @unwind][, @except]`
fn handler(cursor: &mut Cursor<'_>) -> Result<()> {
    let (symbol, span) = cursor.symbol()?;
    cursor.emit_reference(symbol, span);
    ignore(cursor)
}

/// `.seh_handlerdata`, after which data follows the function's unwind info.
fn handler_data(cursor: &mut Cursor<'_>) -> Result<()> {
    cursor.switch_section(Section::new(".xdata", Flags::ALLOCATED))?;
    cursor.skip_unknown_bytes();
    Ok(())
}

/// The `.cv_*` directives at which the assembler writes a table of its own.
fn tables(cursor: &mut Cursor<'_>) -> Result<()> {
    cursor.skip_unknown_bytes();
    cursor.skip_values()
}
