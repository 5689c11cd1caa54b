//! Debug info: the line table, and stabs.

use asmlens_mc::{Definition, Expr, FileEntry, LineEntry};

use super::{List, ignore, ignore_values, list};
use crate::{Cursor, Result, Token};

pub(super) const DIRECTIVES: List = &[
    ("file", file),
    ("loc", location),
    ("loc_mark_labels", ignore),
    ("loc_label", ignore_values),
    ("stabs", stab),
    ("stabn", stab),
    ("stabd", stab),
];

/// `.file "name"` or `.file number ["directory"] "name" [md5 checksum] [source "text"]`
fn file(cursor: &mut Cursor<'_>) -> Result<()> {
    let mut entry = FileEntry::default();
    if cursor.token() != Token::String {
        entry.number = Some(cursor.constant_as("the file's number")?);
    }
    entry.name = cursor.string()?.into_owned();
    if cursor.token() == Token::String {
        entry.directory = Some(std::mem::replace(&mut entry.name, cursor.string()?.into_owned()));
    }
    while cursor.eat_word("md5") || cursor.eat_word("source") {
        cursor.advance();
    }
    cursor.expect_end()?;
    cursor.out.file(&cursor.state.context, &entry, cursor.statement_span());
    Ok(())
}

/// `.cv_file number "name" ["checksum" kind]`
pub(super) fn codeview_file(cursor: &mut Cursor<'_>) -> Result<()> {
    let mut entry = FileEntry::default();
    entry.number = Some(cursor.constant_as("the file's number")?);
    entry.name = cursor.string()?.into_owned();
    ignore(cursor)?;
    cursor.out.file(&cursor.state.context, &entry, cursor.statement_span());
    Ok(())
}

/// `.cv_loc function file line [column] [option]...`
pub(super) fn codeview_location(cursor: &mut Cursor<'_>) -> Result<()> {
    cursor.constant()?;
    location(cursor)
}

/// `.loc file line [column] [option]...`
fn location(cursor: &mut Cursor<'_>) -> Result<()> {
    let mut entry = LineEntry::default();
    entry.file = cursor.constant_as("the file's number")?;
    if !cursor.at_end() {
        entry.line = cursor.constant_as("the line")?;
    }
    if cursor.token() == Token::Number {
        entry.column = Some(cursor.constant_as("the column")?);
    }
    while cursor.token() == Token::Identifier {
        let (option, start) = (cursor.text(), cursor.checkpoint());
        cursor.advance();
        match option {
            b"view" => {
                entry.has_view = true;
                view(cursor)?;
            }
            b"is_stmt" => entry.is_statement = Some(cursor.constant()? != 0),
            b"discriminator" => entry.discriminator = cursor.constant_as("the discriminator")?,
            b"prologue_end" => entry.prologue_end = true,
            b"epilogue_begin" => entry.epilogue_begin = true,
            b"basic_block" => entry.basic_block = true,
            b"isa" => _ = cursor.constant()?,
            _ => {
                cursor.rewind(start);
                return Err(cursor.expected("an option of `.loc`"));
            }
        }
    }
    cursor.expect_end()?;
    cursor.out.line(&cursor.state.context, &entry, cursor.statement_span());
    Ok(())
}

/// `view symbol` defines the symbol as a number that only layout gives; `view 0` checks one.
fn view(cursor: &mut Cursor<'_>) -> Result<()> {
    if !cursor.at_symbol() {
        return cursor.constant().map(drop);
    }
    let (symbol, span) = cursor.symbol()?;
    if let Definition::Label(_) | Definition::Common = cursor.context().definition(symbol) {
        return Err(cursor.redefinition(symbol, span));
    }
    cursor.state.context.define_view(symbol, span);
    cursor.out.assignment(&cursor.state.context, symbol, &Expr::View, span);
    Ok(())
}

/// `.stabs "text", type, other, description, value` and its shorter forms.
fn stab(cursor: &mut Cursor<'_>) -> Result<()> {
    if cursor.eat(Token::String) {
        cursor.expect(Token::Comma)?;
    }
    list(cursor, |cursor| cursor.expression().map(|value| cursor.emit_references(&value)))
}
