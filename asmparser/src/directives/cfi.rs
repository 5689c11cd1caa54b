//! The `.cfi_*` directives.

use std::collections::BTreeMap;

use asmlens_mc::{Cause, Cfi, Diagnostic, Expr, SectionId, Span};

use super::{List, ignore, list};
use crate::{Cursor, Result, TargetParser, Token};

/// Reads a directive's operands, and announces what they say.
pub(crate) type Read = fn(&mut CfiReader<'_, '_>) -> Result<()>;

pub(super) const DIRECTIVES: List<Read> = &[
    ("cfi_startproc", start),
    ("cfi_endproc", end),
    ("cfi_def_cfa", |it| it.saved(Cfi::DefineCfa)),
    ("cfi_def_cfa_register", |it| it.registers(Cfi::CfaRegister)),
    ("cfi_def_cfa_offset", |it| it.offset(Cfi::CfaOffset)),
    ("cfi_adjust_cfa_offset", |it| it.offset(Cfi::AdjustCfaOffset)),
    ("cfi_offset", |it| it.saved(Cfi::Offset)),
    ("cfi_rel_offset", |it| it.saved(Cfi::RelativeOffset)),
    ("cfi_val_offset", |it| it.saved(Cfi::ValueOffset)),
    ("cfi_register", held),
    ("cfi_restore", |it| it.registers(Cfi::Restore)),
    ("cfi_undefined", |it| it.registers(Cfi::Undefined)),
    ("cfi_same_value", |it| it.registers(Cfi::SameValue)),
    ("cfi_return_column", |it| it.registers(Cfi::ReturnColumn)),
    ("cfi_remember_state", |it| it.emit(&Cfi::RememberState)),
    ("cfi_restore_state", |it| it.emit(&Cfi::RestoreState)),
    ("cfi_signal_frame", |it| it.emit(&Cfi::SignalFrame)),
    ("cfi_window_save", |it| it.emit(&Cfi::NegateReturnAddressState)),
    ("cfi_negate_ra_state", |it| it.emit(&Cfi::NegateReturnAddressState)),
    ("cfi_negate_ra_state_with_pc", |it| it.emit(&Cfi::NegateReturnAddressState)),
    ("cfi_escape", escape),
    ("cfi_personality", |it| it.pointer(Cfi::Personality)),
    ("cfi_lsda", |it| it.pointer(Cfi::Lsda)),
    ("cfi_val_encoded_addr", encoded_address),
    ("cfi_label", label),
    ("cfi_sections", |it| ignore(it.cursor)),
    ("cfi_b_key_frame", |it| ignore(it.cursor)),
    ("cfi_mte_tagged_frame", |it| ignore(it.cursor)),
    ("cfi_personality_id", |it| ignore(it.cursor)),
    ("cfi_fde_data", |it| ignore(it.cursor)),
    ("cfi_inline_lsda", |it| ignore(it.cursor)),
];

/// The frames that are open. GNU as allows one in each subsection.
#[derive(Default)]
pub(crate) struct Frames {
    open: BTreeMap<(SectionId, u32), Span>,
}

impl Frames {
    pub(crate) fn unterminated(&mut self) -> Vec<Diagnostic> {
        let message = "unterminated frame: its `.cfi_endproc` never comes";
        let error = |(_, span)| *Diagnostic::error(Cause::Unterminated, span, message);
        std::mem::take(&mut self.open).into_iter().map(error).collect()
    }
}

pub(crate) struct CfiReader<'a, 'b> {
    cursor: &'a mut Cursor<'b>,
    /// [`TargetParser::dwarf_register`].
    register: &'a mut dyn FnMut(&mut Cursor<'_>) -> Option<u32>,
}

pub(crate) fn frame(
    cursor: &mut Cursor<'_>,
    read: Read,
    target: &mut (impl TargetParser + ?Sized),
) -> Result<()> {
    read(&mut CfiReader { cursor, register: &mut |cursor| target.dwarf_register(cursor) })
}

impl CfiReader<'_, '_> {
    fn place(&self) -> (SectionId, u32) {
        (self.cursor.context().current_section(), self.cursor.context().current_subsection())
    }

    fn emit(&mut self, cfi: &Cfi) -> Result<()> {
        let cursor = &mut *self.cursor;
        let span = cursor.statement_span();
        if cursor.state.frames.open.is_empty() && !cursor.state.is_in_function {
            return Err(
                cursor.error(span, "this must come between `.cfi_startproc` and `.cfi_endproc`")
            );
        }
        cursor.out.cfi(&cursor.state.context, cfi, span);
        Ok(())
    }

    fn register(&mut self) -> Result<u32> {
        match (self.register)(self.cursor) {
            Some(number) => Ok(number),
            None => self.cursor.constant_as("a register's number"),
        }
    }

    /// `register[, register]...`
    fn registers(&mut self, cfi: fn(u32) -> Cfi) -> Result<()> {
        loop {
            let register = self.register()?;
            self.emit(&cfi(register))?;
            if !self.cursor.eat(Token::Comma) {
                return Ok(());
            }
        }
    }

    /// `offset`
    fn offset(&mut self, cfi: fn(i64) -> Cfi) -> Result<()> {
        let offset = self.number()?;
        self.emit(&cfi(offset))
    }

    /// `register, offset`
    fn saved(&mut self, cfi: fn(u32, i64) -> Cfi) -> Result<()> {
        let register = self.register()?;
        self.cursor.expect(Token::Comma)?;
        let offset = self.number()?;
        self.emit(&cfi(register, offset))
    }

    fn number(&mut self) -> Result<i64> {
        self.cursor.eat(Token::Hash);
        self.cursor.constant()
    }

    /// `encoding[, pointer]`
    fn pointer(&mut self, cfi: fn(u8, Option<Expr>) -> Cfi) -> Result<()> {
        const OMITTED: u8 = 0xff;
        let encoding = self.cursor.constant_as("the encoding")?;
        let mut pointer = None;
        if encoding != OMITTED {
            self.cursor.expect(Token::Comma)?;
            self.cursor
                .expression()
                .map(|expr| self.cursor.emit_references(pointer.insert(expr)))?;
        }
        self.emit(&cfi(encoding, pointer))
    }
}

/// `.cfi_startproc [simple]`
fn start(reader: &mut CfiReader<'_, '_>) -> Result<()> {
    let (simple, place) = (reader.cursor.eat_word("simple"), reader.place());
    let span = reader.cursor.statement_span();
    if let Some(earlier) = reader.cursor.state.frames.open.insert(place, span) {
        let error = reader.cursor.error(span, "the frame before this one has no `.cfi_endproc`");
        reader.cursor.state.report(*error.with_related(earlier, "it starts here"));
    }
    reader.emit(&Cfi::Start { simple })
}

/// `.cfi_endproc`
fn end(reader: &mut CfiReader<'_, '_>) -> Result<()> {
    reader.emit(&Cfi::End)?;
    let place = reader.place();
    let open = &mut reader.cursor.state.frames.open;
    if open.remove(&place).is_none() {
        open.pop_last();
    }
    Ok(())
}

/// `.cfi_register register, holder`
fn held(reader: &mut CfiReader<'_, '_>) -> Result<()> {
    let register = reader.register()?;
    reader.cursor.expect(Token::Comma)?;
    let holder = reader.register()?;
    reader.emit(&Cfi::Register(register, holder))
}

/// `.cfi_escape byte[, byte]...`
fn escape(reader: &mut CfiReader<'_, '_>) -> Result<()> {
    let mut bytes = Vec::new();
    list(reader.cursor, |cursor| cursor.expression().map(|byte| bytes.push(byte)))?;
    bytes.iter().for_each(|byte| reader.cursor.emit_references(byte));
    reader.emit(&Cfi::Escape(bytes))
}

/// `.cfi_val_encoded_addr register, encoding, address`
fn encoded_address(reader: &mut CfiReader<'_, '_>) -> Result<()> {
    reader.register()?;
    reader.cursor.expect(Token::Comma)?;
    list(reader.cursor, |cursor| cursor.expression().map(|value| cursor.emit_references(&value)))
}

/// `.cfi_label symbol`, which names a place in the frame's own data.
fn label(reader: &mut CfiReader<'_, '_>) -> Result<()> {
    let cursor = &mut *reader.cursor;
    let (symbol, span) = cursor.symbol()?;
    let frames = asmlens_mc::Section::new(".eh_frame", asmlens_mc::SectionFlags::ALLOCATED);
    let frames = cursor.state.context.intern_section(frames);
    let position = cursor.state.layout.new_fragment(frames);
    cursor.state.context.define_label(symbol, position, span);
    cursor.out.label(&cursor.state.context, symbol, span);
    Ok(())
}
