//! ELF's directives.

use asmlens_mc::{
    Attribute, Section, SectionChange, SectionFlags as Flags, SymbolType, Version, VersionAction,
    Visibility,
};

use super::section::{named, subsection};
use super::symbol::{attribute, common, weak_reference};
use super::{List, ignore, ignore_values, optional};
use crate::cursor::Quoted;
use crate::{Cursor, Result, Token};

pub(super) const DIRECTIVES: List = &[
    ("section", |it| section(it, SectionChange::Switch)),
    ("section.s", |it| section(it, SectionChange::Switch)),
    ("sect", |it| section(it, SectionChange::Switch)),
    ("sect.s", |it| section(it, SectionChange::Switch)),
    ("pushsection", |it| section(it, SectionChange::Push)),
    ("subsection", subsection),
    ("rodata", |it| named(it, ".rodata", flags_by_name(b".rodata"))),
    ("tdata", |it| named(it, ".tdata", flags_by_name(b".tdata"))),
    ("tbss", |it| named(it, ".tbss", flags_by_name(b".tbss"))),
    ("weak", |it| attribute(it, Attribute::Weak)),
    ("local", |it| attribute(it, Attribute::Local)),
    ("hidden", |it| attribute(it, Attribute::Visibility(Visibility::Hidden))),
    ("internal", |it| attribute(it, Attribute::Visibility(Visibility::Internal))),
    ("protected", |it| attribute(it, Attribute::Visibility(Visibility::Protected))),
    ("memtag", |it| attribute(it, Attribute::Other)),
    ("type", symbol_type),
    ("size", size),
    ("symver", version),
    ("weakref", weak_reference),
    ("tls_common", thread_local_common),
    ("largecomm", common),
    ("version", ignore),
    ("attach_to_group", ignore_values),
    ("gnu_attribute", ignore_values),
    ("vtable_entry", virtual_table_entry),
    ("vtable_inherit", virtual_table_parent),
    ("linkonce", |it| {
        it.skip_to_end();
        it.object(it.statement_span(), "`.linkonce` does nothing in ELF")
    }),
];

/// `.vtable_entry table, offset`
fn virtual_table_entry(cursor: &mut Cursor<'_>) -> Result<()> {
    let (table, span) = cursor.symbol()?;
    cursor.emit_reference(table, span);
    cursor.expect(Token::Comma)?;
    cursor.constant().map(drop)
}

/// `.vtable_inherit child, parent`, where no parent is 0.
fn virtual_table_parent(cursor: &mut Cursor<'_>) -> Result<()> {
    cursor.mention()?;
    cursor.expect(Token::Comma)?;
    cursor.expression().map(|parent| cursor.emit_references(&parent))
}

/// What a versioned name costs a streamer that keeps it, against the limit on expanded text.
const VERSION_COST: usize = 512;

/// The flags that a section has by its name alone.
fn flags_by_name(name: &[u8]) -> Flags {
    let family = match name.iter().skip(1).position(|&byte| byte == b'.') {
        Some(dot) => &name[..=dot],
        None => name,
    };
    match family {
        b".text" => Flags::CODE,
        b".init" | b".fini" | b".plt" if family == name => Flags::CODE,
        b".data" | b".data1" | b".ldata" | b".persistent" => Flags::DATA,
        b".init_array" | b".fini_array" | b".preinit_array" => Flags::DATA,
        b".got" if family == name => Flags::DATA,
        b".rodata" | b".rodata1" | b".lrodata" => Flags::ALLOCATED,
        b".bss" | b".lbss" | b".noinit" => Flags::DATA | Flags::ZEROED,
        _ if name.starts_with(b".gnu.linkonce.b.") => Flags::DATA | Flags::ZEROED,
        b".tdata" => Flags::DATA | Flags::THREAD_LOCAL,
        b".tbss" => Flags::DATA | Flags::THREAD_LOCAL | Flags::ZEROED,
        _ => Flags::NONE,
    }
}

/// What a section's flag letters say.
#[derive(Default)]
struct FlagLetters {
    flags: Flags,
    has_group: bool,
    has_link: bool,
    keeps_group: bool,
}

/// `"awx"`, in which a number stands for ELF's own bits.
fn letters(cursor: &mut Cursor<'_>) -> Result<FlagLetters> {
    let span = cursor.span();
    let text = cursor.string()?;
    let (mut letters, mut rest) = (FlagLetters::default(), &text[..]);
    while let Some(&letter) = rest.first() {
        let is_number = letter.is_ascii_digit();
        let is_digit = |byte: &&u8| {
            byte.is_ascii_digit()
                || rest.starts_with(b"0x") && (byte.is_ascii_hexdigit() || **byte == b'x')
        };
        let length = if is_number { rest.iter().take_while(is_digit).count() } else { 1 };
        let bits = if is_number { crate::cursor::integer(&rest[..length]).unwrap_or(0) } else { 0 };
        let has = |own: u8, bit: u32| letter == own || bits >> bit & 1 == 1;
        let meanings = [
            (has(b'w', 0), Flags::WRITABLE),
            (has(b'a', 1), Flags::ALLOCATED),
            (has(b'x', 2), Flags::EXECUTABLE),
            (has(b'M', 4), Flags::MERGEABLE),
            (has(b'S', 5), Flags::STRINGS),
            (has(b'T', 10), Flags::THREAD_LOCAL),
            (has(b'R', 21), Flags::RETAINED),
            (has(b'e', 31), Flags::EXCLUDED),
        ];
        for (_, flag) in meanings.into_iter().filter(|(is_set, _)| *is_set) {
            letters.flags = letters.flags | flag;
        }
        letters.has_link |= has(b'o', 7);
        letters.has_group |= has(b'G', 9);
        letters.keeps_group |= letter == b'?';
        if !is_number && !b"waxMSTReoG?dlycs".contains(&letter) {
            return Err(cursor.error(span, format!("unknown section flag {}", Quoted(&[letter]))));
        }
        rest = &rest[length..];
    }
    Ok(letters)
}

/// `#alloc, #write`
fn solaris_flags(cursor: &mut Cursor<'_>) -> Result<Flags> {
    let mut flags = Flags::NONE;
    while cursor.eat(Token::Hash) {
        flags = flags
            | match cursor.text() {
                b"alloc" => Flags::ALLOCATED,
                b"write" => Flags::WRITABLE,
                b"execinstr" => Flags::EXECUTABLE,
                b"exclude" => Flags::EXCLUDED,
                b"tls" => Flags::THREAD_LOCAL,
                _ => return Err(cursor.expected("a section flag")),
            };
        cursor.advance();
        cursor.eat(Token::Comma);
    }
    Ok(flags)
}

/// `.section name[, "flags"[, @type[, entry size][, linked symbol][, group[, comdat]][, unique, n]]]`
///
/// `.pushsection` may have a subsection after the name.
fn section(cursor: &mut Cursor<'_>, change: SectionChange) -> Result<()> {
    let name_span = cursor.span();
    let name = cursor.word_or_string("a section's name")?;
    let by_name = flags_by_name(&name);
    let mut section = Section::new(name, by_name);
    let mut subsection = 0;
    let mut has_more = cursor.eat(Token::Comma);
    if has_more && change == SectionChange::Push && cursor.token() == Token::Number {
        subsection = cursor.constant_as("the subsection")?;
        has_more = cursor.eat(Token::Comma);
    }
    if has_more && cursor.token() == Token::Hash {
        section.flags = by_name | solaris_flags(cursor)?;
    } else if has_more && cursor.text().starts_with(b"__") {
        let help = "name the file's own target, as in `--target ARCH-apple-darwin`";
        let message = "this names a Mach-O segment and section, but the target uses ELF";
        return Err(cursor.error(name_span.to(cursor.span()), message).with_help(help));
    } else if has_more {
        describe(cursor, &mut section)?;
    }
    // GNU as makes these before it reads anything, so what is said of them later changes nothing.
    if cursor.is_gnu() && matches!(&section.name[..], b".data" | b".bss") && section.group.is_none()
    {
        section.flags = by_name;
    }
    let section = cursor.state.context.intern_section(section);
    cursor.switch_to((section, subsection), change)
}

/// All that follows a section's name.
fn describe(cursor: &mut Cursor<'_>, section: &mut Section) -> Result<()> {
    let FlagLetters { flags, has_group, has_link, keeps_group } = letters(cursor)?;
    let by_name = section.flags;
    // GNU as drops what the name implies if the letters ask for more than that.
    let extra = flags
        .without(by_name | Flags::MERGEABLE | Flags::STRINGS | Flags::RETAINED | Flags::EXCLUDED);
    let overrides = cursor.is_gnu() && extra != Flags::NONE;
    let zeroed = if by_name.contains(Flags::ZEROED) { Flags::ZEROED } else { Flags::NONE };
    section.flags = flags | if overrides { zeroed } else { by_name };
    let start = cursor.checkpoint();
    if cursor.eat(Token::Comma)
        && matches!(cursor.token(), Token::At | Token::Percent | Token::String)
    {
        _ = cursor.eat(Token::At) || cursor.eat(Token::Percent);
        section.flags = match &*cursor.word_or_string("a section's type")? {
            b"nobits" | b"8" => section.flags | Flags::ZEROED,
            _ => section.flags.without(Flags::ZEROED),
        };
    } else {
        cursor.rewind(start);
    }
    if flags.contains(Flags::MERGEABLE) {
        optional(cursor, Cursor::constant)?;
    }
    if has_link && cursor.eat(Token::Comma) && !cursor.eat(Token::Number) {
        cursor.mention()?;
    }
    if has_group && cursor.eat(Token::Comma) {
        let span = cursor.span();
        let name = cursor.word_or_string("the group's name")?;
        cursor.emit_mention(&name, cursor.span_from(span));
        section.group = Some(cursor.intern(&name, cursor.span_from(span)));
    } else if keeps_group {
        section.group = cursor.context().section(cursor.context().current_section()).group;
    }
    while cursor.eat(Token::Comma) && !cursor.at_end() {
        if cursor.eat_word("comdat") {
            section.flags = section.flags | Flags::COMDAT;
        } else if cursor.eat_word("unique") {
            cursor.expect(Token::Comma)?;
            section.unique = Some(cursor.constant_as("the section's number")?);
        } else if !cursor.eat(Token::Number) {
            return Err(cursor.expected("`comdat` or `unique`"));
        }
    }
    Ok(())
}

/// `.type symbol[,] @kind`, in any of its spellings.
fn symbol_type(cursor: &mut Cursor<'_>) -> Result<()> {
    let (symbol, span) = cursor.symbol()?;
    cursor.eat(Token::Comma);
    _ = cursor.eat(Token::At) || cursor.eat(Token::Percent) || cursor.eat(Token::Hash);
    let kind_span = cursor.span();
    let kind = match &*cursor.word_or_string("the symbol's type")? {
        b"function" | b"STT_FUNC" | b"2" => SymbolType::Function,
        b"object" | b"STT_OBJECT" | b"1" | b"common" | b"STT_COMMON" | b"5" => SymbolType::Object,
        b"notype" | b"STT_NOTYPE" | b"0" => SymbolType::None,
        b"tls_object" | b"STT_TLS" | b"6" => SymbolType::ThreadLocal,
        b"gnu_indirect_function" | b"STT_GNU_IFUNC" | b"10" => SymbolType::IndirectFunction,
        b"gnu_unique_object" => SymbolType::UniqueObject,
        other => {
            return Err(cursor.error(kind_span, format!("unknown symbol type {}", Quoted(other))));
        }
    };
    cursor.expect_end()?;
    cursor.emit_attribute(symbol, Attribute::Type(kind), span);
    Ok(())
}

/// `.size symbol, size`
fn size(cursor: &mut Cursor<'_>) -> Result<()> {
    let (symbol, span) = cursor.symbol()?;
    cursor.expect(Token::Comma)?;
    // Left unevaluated: the usual `. - f` has no value until layout.
    let size = cursor.expression()?;
    cursor.expect_end()?;
    cursor.emit_resolved_references(&size);
    cursor.out.symbol_size(&cursor.state.context, symbol, &size, span);
    Ok(())
}

/// `.symver symbol, name@VERSION[, local|hidden|remove]`
fn version(cursor: &mut Cursor<'_>) -> Result<()> {
    let (symbol, span) = cursor.symbol()?;
    cursor.expect(Token::Comma)?;
    let (name_span, mut version) = (cursor.span(), Version::default());
    if cursor.token() == Token::String {
        version.name = cursor.string()?.into_owned();
    } else {
        // Read as bytes, because on Arm `@` would start a comment.
        let is_part = |byte: &&u8| crate::bytes::is_name_part(**byte) || b"@ \t".contains(byte);
        let text = cursor.rest();
        let text = text[..text.iter().take_while(is_part).count()].trim_ascii_end();
        let words = text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
        let mut length = 0;
        for word in words {
            if version.name.contains(&b'@') && !version.name.ends_with(b"@") {
                break;
            }
            version.name.extend_from_slice(word);
            length += memchr::memmem::find(&text[length..], word).unwrap_or(0) + word.len();
        }
        cursor.advance_bytes(length);
    }
    if !version.name.contains(&b'@') {
        return Err(cursor.error(name_span, "expected a versioned name, as in `name@VERSION`"));
    }
    if cursor.eat(Token::Comma) {
        version.action = match cursor.text() {
            b"local" => VersionAction::Local,
            b"hidden" => VersionAction::Hidden,
            b"remove" => VersionAction::Remove,
            _ => return Err(cursor.expected("`local`, `hidden` or `remove`")),
        };
        cursor.advance();
    }
    cursor.expect_end()?;
    cursor.state.keep(VERSION_COST, span)?;
    cursor.emit_reference(symbol, span);
    cursor.out.version(&cursor.state.context, symbol, &version, span);
    Ok(())
}

/// `.tls_common symbol, size[, alignment]`
fn thread_local_common(cursor: &mut Cursor<'_>) -> Result<()> {
    let start = cursor.checkpoint();
    let (symbol, span) = cursor.symbol()?;
    cursor.rewind(start);
    common(cursor)?;
    cursor.emit_attribute(symbol, Attribute::Type(SymbolType::ThreadLocal), span);
    Ok(())
}
