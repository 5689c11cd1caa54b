//! Mach-O's directives.

use asmlens_mc::{Attribute, Section, SectionChange, SectionFlags as Flags, Visibility};

use super::symbol::{attribute, attributes, references, reserve, storage};
use super::{List, ignore, ignore_values};
use crate::{Cursor, Result, Token};

const HIDDEN: Attribute = Attribute::Visibility(Visibility::Hidden);

pub(super) const DIRECTIVES: List = &[
    ("section", |it| section(it, SectionChange::Switch)),
    ("pushsection", |it| section(it, SectionChange::Push)),
    ("data", |it| short(it, "__DATA,__data", "")),
    ("bss", |it| short(it, "__DATA,__bss", "zerofill")),
    ("const", |it| short(it, "__TEXT,__const", "")),
    ("const_data", |it| short(it, "__DATA,__const", "")),
    ("static_const", |it| short(it, "__TEXT,__static_const", "")),
    ("static_data", |it| short(it, "__DATA,__static_data", "")),
    ("cstring", |it| short(it, "__TEXT,__cstring", "cstring_literals")),
    ("literal4", |it| short(it, "__TEXT,__literal4", "")),
    ("literal8", |it| short(it, "__TEXT,__literal8", "")),
    ("literal16", |it| short(it, "__TEXT,__literal16", "")),
    ("constructor", |it| short(it, "__TEXT,__constructor", "")),
    ("destructor", |it| short(it, "__TEXT,__destructor", "")),
    ("symbol_stub", |it| short(it, "__TEXT,__symbol_stub", "pure_instructions")),
    ("picsymbol_stub", |it| short(it, "__TEXT,__picsymbol_stub", "pure_instructions")),
    ("dyld", |it| short(it, "__DATA,__dyld", "")),
    ("lazy_symbol_pointer", |it| short(it, "__DATA,__la_symbol_ptr", "")),
    ("non_lazy_symbol_pointer", |it| short(it, "__DATA,__nl_symbol_ptr", "")),
    ("mod_init_func", |it| short(it, "__DATA,__mod_init_func", "")),
    ("mod_term_func", |it| short(it, "__DATA,__mod_term_func", "")),
    ("tdata", |it| short(it, "__DATA,__thread_data", "thread_local_regular")),
    ("tlv", |it| short(it, "__DATA,__thread_vars", "thread_local_variables")),
    ("thread_init_func", |it| short(it, "__DATA,__thread_init", "")),
    ("thread_local_variable_pointer", |it| short(it, "__DATA,__thread_ptr", "")),
    ("objc_class", |it| short(it, "__OBJC,__class", "no_dead_strip")),
    ("objc_meta_class", |it| short(it, "__OBJC,__meta_class", "no_dead_strip")),
    ("objc_category", |it| short(it, "__OBJC,__category", "no_dead_strip")),
    ("objc_protocol", |it| short(it, "__OBJC,__protocol", "no_dead_strip")),
    ("objc_cls_meth", |it| short(it, "__OBJC,__cls_meth", "no_dead_strip")),
    ("objc_inst_meth", |it| short(it, "__OBJC,__inst_meth", "no_dead_strip")),
    ("objc_cat_cls_meth", |it| short(it, "__OBJC,__cat_cls_meth", "no_dead_strip")),
    ("objc_cat_inst_meth", |it| short(it, "__OBJC,__cat_inst_meth", "no_dead_strip")),
    ("objc_cls_refs", |it| short(it, "__OBJC,__cls_refs", "no_dead_strip")),
    ("objc_message_refs", |it| short(it, "__OBJC,__message_refs", "no_dead_strip")),
    ("objc_class_vars", |it| short(it, "__OBJC,__class_vars", "no_dead_strip")),
    ("objc_instance_vars", |it| short(it, "__OBJC,__instance_vars", "no_dead_strip")),
    ("objc_module_info", |it| short(it, "__OBJC,__module_info", "no_dead_strip")),
    ("objc_symbols", |it| short(it, "__OBJC,__symbols", "no_dead_strip")),
    ("objc_string_object", |it| short(it, "__OBJC,__string_object", "no_dead_strip")),
    ("objc_selector_strs", |it| short(it, "__OBJC,__selector_strs", "cstring_literals")),
    ("objc_class_names", |it| short(it, "__TEXT,__cstring", "cstring_literals")),
    ("objc_meth_var_names", |it| short(it, "__TEXT,__cstring", "cstring_literals")),
    ("objc_meth_var_types", |it| short(it, "__TEXT,__cstring", "cstring_literals")),
    ("zerofill", zero_fill),
    ("tbss", thread_local_zero_fill),
    ("private_extern", |it| attributes(it, &[Attribute::Global, HIDDEN])),
    ("weak_definition", |it| attribute(it, Attribute::Weak)),
    ("weak_reference", |it| attribute(it, Attribute::Weak)),
    ("weak_def_can_be_hidden", |it| attribute(it, Attribute::Weak)),
    ("no_dead_strip", |it| attribute(it, Attribute::NoDeadStrip)),
    ("alt_entry", |it| attribute(it, Attribute::Other)),
    ("cold", |it| attribute(it, Attribute::Other)),
    ("symbol_resolver", |it| attribute(it, Attribute::Other)),
    ("reference", references),
    ("lazy_reference", references),
    ("indirect_symbol", references),
    ("desc", description),
    ("subsections_via_symbols", ignore),
    ("build_version", ignore),
    ("macosx_version_min", ignore),
    ("ios_version_min", ignore),
    ("tvos_version_min", ignore),
    ("watchos_version_min", ignore),
    ("data_region", ignore),
    ("end_data_region", ignore),
    ("linker_option", ignore),
    ("loh", ignore_values),
    ("dump", ignore),
    ("load", ignore),
    ("secure_log_unique", ignore),
    ("secure_log_reset", ignore),
];

/// A section, given its type and attributes.
fn describe<'a>(name: &[u8], words: impl IntoIterator<Item = &'a [u8]>) -> Section {
    let by_segment = match name {
        _ if name.starts_with(b"__TEXT,") => Flags::ALLOCATED,
        _ if name.starts_with(b"__DWARF,") => Flags::NONE,
        _ => Flags::DATA,
    };
    let flag = |word: &[u8]| match word {
        b"pure_instructions" | b"some_instructions" => Flags::EXECUTABLE,
        b"zerofill" | b"gb_zerofill" => Flags::ZEROED,
        b"thread_local_zerofill" => Flags::ZEROED | Flags::THREAD_LOCAL,
        b"thread_local_regular" | b"thread_local_variables" => Flags::THREAD_LOCAL,
        b"cstring_literals" => Flags::MERGEABLE | Flags::STRINGS,
        b"no_dead_strip" => Flags::RETAINED,
        _ => Flags::NONE,
    };
    Section::new(name, words.into_iter().fold(by_segment, |flags, word| flags | flag(word)))
}

/// `.cstring` and the other directives that each name one section.
fn short(cursor: &mut Cursor<'_>, name: &str, word: &str) -> Result<()> {
    cursor.switch_section(describe(name.as_bytes(), [word.as_bytes()]))
}

/// `segment, section`
fn name(cursor: &mut Cursor<'_>) -> Result<Vec<u8>> {
    let span = cursor.span();
    let segment = cursor.word_or_string("a segment's name")?;
    if !cursor.eat(Token::Comma) || segment.starts_with(b".") && cursor.token() == Token::String {
        let message = "a Mach-O section is named by its segment and itself, as in `__TEXT,__text`";
        return Err(cursor
            .error(cursor.span_from(span), message)
            .with_help("if the file is for ELF or COFF, name its own target with `--target`"));
    }
    Ok([&segment[..], b",", &cursor.word_or_string("a section's name")?].concat())
}

/// `.section segment, section[, type[, attribute[+attribute]...[, stub size]]]`
fn section(cursor: &mut Cursor<'_>, change: SectionChange) -> Result<()> {
    let name = name(cursor)?;
    let words = if cursor.eat(Token::Comma) { cursor.skip_to_end() } else { &[] };
    let section = describe(&name, words.split(|byte| b",+".contains(byte)).map(<[u8]>::trim_ascii));
    let section = cursor.state.context.intern_section(section);
    cursor.switch_to((section, 0), change)
}

/// `.zerofill segment, section[, symbol, size[, alignment]]`
fn zero_fill(cursor: &mut Cursor<'_>) -> Result<()> {
    let section = describe(&name(cursor)?, [&b"zerofill"[..]]);
    let section = cursor.state.context.intern_section(section);
    if !cursor.eat(Token::Comma) {
        return Ok(());
    }
    let storage = storage(cursor, true)?;
    reserve(cursor, section, storage)
}

/// `.tbss symbol, size[, alignment]`
fn thread_local_zero_fill(cursor: &mut Cursor<'_>) -> Result<()> {
    let storage = storage(cursor, true)?;
    let section = describe(b"__DATA,__thread_bss", [&b"thread_local_zerofill"[..]]);
    let section = cursor.state.context.intern_section(section);
    reserve(cursor, section, storage)
}

/// `.desc symbol, value`
fn description(cursor: &mut Cursor<'_>) -> Result<()> {
    let (symbol, span) = cursor.symbol()?;
    cursor.emit_attribute(symbol, Attribute::Other, span);
    cursor.expect(Token::Comma)?;
    cursor.constant().map(drop)
}
