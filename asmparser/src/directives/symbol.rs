//! Directives about symbols that all object formats share.

use asmlens_mc::{Attribute, Common, Definition, ObjectFormat, SectionId, Span, Symbol};

use super::data::alignment;
use super::{List, ignore_values, list, optional};
use crate::cursor::Assignment;
use crate::{Cursor, Result, Token};

pub(super) const DIRECTIVES: List = &[
    ("set", |it| assignment(it, Assignment::Set)),
    ("equ", |it| assignment(it, Assignment::Set)),
    ("equiv", |it| assignment(it, Assignment::Once)),
    ("eqv", |it| assignment(it, Assignment::Lazy)),
    ("lto_set_conditional", conditional_assignment),
    ("globl", |it| attribute(it, Attribute::Global)),
    ("global", |it| attribute(it, Attribute::Global)),
    ("xdef", |it| attribute(it, Attribute::Global)),
    ("extern", ignore_values),
    ("xref", ignore_values),
    ("addrsig_sym", |it| it.mention()),
    ("comm", common),
    ("common", common),
    ("common.s", common),
    ("lcomm", local_common),
    ("cg_profile", call_graph_edge),
];

/// `.set symbol, value`
fn assignment(cursor: &mut Cursor<'_>, kind: Assignment) -> Result<()> {
    if cursor.text() == b"." {
        cursor.advance();
        cursor.expect(Token::Comma)?;
        return super::origin(cursor);
    }
    let (symbol, span) = cursor.symbol()?;
    cursor.expect(Token::Comma)?;
    cursor.read_assignment(symbol, span, kind)
}

/// `.lto_set_conditional alias, symbol`, which is no use of the symbol.
fn conditional_assignment(cursor: &mut Cursor<'_>) -> Result<()> {
    let (alias, span) = cursor.symbol()?;
    cursor.expect(Token::Comma)?;
    let (symbol, symbol_span) = cursor.symbol()?;
    cursor.out.mention(&cursor.state.context, cursor.state.context.name(symbol).0, symbol_span);
    let value = asmlens_mc::Expr::symbol(symbol, symbol_span);
    if alias != symbol && cursor.context().definition(alias) == Definition::Undefined {
        cursor.state.context.define_value(alias, value.clone(), span);
        cursor.out.assignment(&cursor.state.context, alias, &value, span);
    }
    Ok(())
}

/// `.globl symbol[, symbol]...` and its like.
pub(super) fn attribute(cursor: &mut Cursor<'_>, attribute: Attribute) -> Result<()> {
    attributes(cursor, &[attribute])
}

pub(super) fn attributes(cursor: &mut Cursor<'_>, attributes: &[Attribute]) -> Result<()> {
    loop {
        let (symbol, span) = cursor.symbol()?;
        for &attribute in attributes {
            if attribute == Attribute::Local {
                cursor.state.local_symbols.insert(symbol);
            }
            cursor.emit_attribute(symbol, attribute, span);
        }
        if !cursor.eat(Token::Comma) || cursor.at_end() {
            return Ok(());
        }
    }
}

/// `symbol[, symbol]...`, each of which is used.
pub(super) fn references(cursor: &mut Cursor<'_>) -> Result<()> {
    list(cursor, |cursor| {
        let (symbol, span) = cursor.symbol()?;
        cursor.emit_reference(symbol, span);
        Ok(())
    })
}

/// `symbol, size[, alignment]`
pub(super) fn storage(cursor: &mut Cursor<'_>, is_power: bool) -> Result<(Symbol, Span, Common)> {
    let (symbol, span) = cursor.symbol()?;
    cursor.eat(Token::Comma);
    let mut storage = Common::default();
    storage.size = cursor.constant_as("the size")?;
    storage.alignment = optional(cursor, |cursor| match is_power || !cursor.is_gnu() {
        true => alignment(cursor, is_power),
        false => cursor.constant_as("the alignment"),
    })?;
    cursor.expect_end()?;
    Ok((symbol, span, storage))
}

/// `.comm symbol, size[, alignment]`
pub(super) fn common(cursor: &mut Cursor<'_>) -> Result<()> {
    let (symbol, span, storage) = storage(cursor, cursor.context().format() != ObjectFormat::Elf)?;
    if cursor.state.local_symbols.contains(&symbol) {
        let section = cursor.zeroed_section();
        return reserve(cursor, section, (symbol, span, storage));
    }
    if let Definition::Label(_) = cursor.context().definition(symbol) {
        return Err(cursor.redefinition(symbol, span));
    }
    cursor.state.context.define_common(symbol, span);
    cursor.out.common(&cursor.state.context, symbol, storage, span);
    Ok(())
}

/// `.lcomm symbol, size[, alignment]`
fn local_common(cursor: &mut Cursor<'_>) -> Result<()> {
    let storage = storage(cursor, cursor.context().format() == ObjectFormat::MachO)?;
    let section = cursor.zeroed_section();
    reserve(cursor, section, storage)
}

/// Defines a symbol as zeroed storage in `section`.
pub(super) fn reserve(
    cursor: &mut Cursor<'_>,
    section: SectionId,
    (symbol, span, mut storage): (Symbol, Span, Common),
) -> Result<()> {
    if let Definition::Label(_) | Definition::Common = cursor.context().definition(symbol) {
        return Err(cursor.redefinition(symbol, span));
    }
    let position = cursor.state.layout.new_fragment(section);
    storage.section = Some(section);
    cursor.state.context.define_label(symbol, position, span);
    cursor.out.common(&cursor.state.context, symbol, storage, span);
    Ok(())
}

/// `.weakref alias, target`
pub(super) fn weak_reference(cursor: &mut Cursor<'_>) -> Result<()> {
    let (alias, alias_span) = cursor.symbol()?;
    cursor.expect(Token::Comma)?;
    let (target, span) = cursor.symbol()?;
    cursor.expect_end()?;
    if alias == target {
        return Err(cursor.error(span, "a symbol cannot be a weak reference to itself"));
    }
    if let Definition::Label(_) | Definition::Common = cursor.context().definition(alias) {
        return Err(cursor.redefinition(alias, alias_span));
    }
    cursor.out.mention(&cursor.state.context, cursor.state.context.name(alias).0, alias_span);
    cursor.out.weak_reference(&cursor.state.context, alias, target, span);
    Ok(())
}

/// `.cg_profile caller, callee, count`
fn call_graph_edge(cursor: &mut Cursor<'_>) -> Result<()> {
    for _ in 0..2 {
        let (symbol, span) = cursor.symbol()?;
        cursor.emit_reference(symbol, span);
        cursor.expect(Token::Comma)?;
    }
    cursor.constant().map(drop)
}
