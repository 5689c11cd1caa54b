//! Directives that steer the assembler itself.

use asmlens_mc::{Cause, Diagnostic};

use super::{List, ignore, ignore_values};
use crate::{Cursor, Result, macros};

pub(super) const DIRECTIVES: List = &[
    ("macro", macros::define),
    ("purgem", macros::purge),
    ("exitm", macros::exit),
    ("mexit", macros::exit),
    ("endm", |it| stray(it, "`.endm` has no `.macro`")),
    ("endmacro", |it| stray(it, "`.endmacro` has no `.macro`")),
    ("altmacro", |it| alternate(it, true)),
    ("noaltmacro", |it| alternate(it, false)),
    ("rept", macros::repeat),
    ("rep", macros::repeat),
    ("irp", macros::for_each_value),
    ("irep", macros::for_each_value),
    ("irpc", macros::for_each_character),
    ("irepc", macros::for_each_character),
    ("endr", |it| stray(it, "`.endr` has no `.rept`, `.irp` or `.irpc`")),
    ("include", macros::include),
    ("end", end),
];

/// Messages, listings and hints to the linker.
pub(super) const MESSAGES: List = &[
    ("error", |it| request(it, true)),
    ("err", |it| request(it, true)),
    ("warning", |it| request(it, false)),
    ("print", |it| request(it, false)),
    ("fail", fail),
    ("abort", abort),
    ("mri", |it| match it.constant()? {
        0 => Ok(()),
        _ => Err(it.error(it.statement_span(), "MRI mode is not supported")),
    }),
    ("list", ignore),
    ("nolist", ignore),
    ("title", ignore),
    ("sbttl", ignore),
    ("psize", ignore_values),
    ("eject", ignore),
    ("lflags", ignore),
    ("name", ignore),
    ("spc", ignore),
    ("page", ignore),
    ("nopage", ignore),
    ("plen", ignore),
    ("ttl", ignore),
    ("llen", ignore),
    ("noformat", ignore),
    ("format", ignore),
    ("debug", ignore),
    ("line", ignore_values),
    ("appline", ignore),
    ("appfile", ignore),
    ("linefile", ignore),
    ("func", ignore_values),
    ("endfunc", ignore),
    ("ident", ignore),
    ("bundle_align_mode", ignore_values),
    ("bundle_lock", ignore),
    ("bundle_unlock", ignore),
    ("addrsig", ignore),
    ("lto_discard", ignore_values),
    ("pseudoprobe", ignore),
    ("macros_on", ignore),
    ("macros_off", ignore),
];

/// A closing directive with nothing to close, which GNU as forgives.
fn stray(cursor: &mut Cursor<'_>, message: &str) -> Result<()> {
    cursor.object(cursor.statement_span(), message)
}

fn alternate(cursor: &mut Cursor<'_>, is_on: bool) -> Result<()> {
    cursor.state.macros.alternate = is_on;
    Ok(())
}

/// `.end`
fn end(cursor: &mut Cursor<'_>) -> Result<()> {
    cursor.skip_to_end();
    cursor.out.end(&cursor.state.context, cursor.statement_span());
    cursor.state.stopped = true;
    Ok(())
}

/// `.error ["message"]` and its like.
fn request(cursor: &mut Cursor<'_>, is_error: bool) -> Result<()> {
    let message = match cursor.at_end() {
        true if is_error => "the input asks for an error here".into(),
        true => "the input asks for a warning here".into(),
        false => String::from_utf8_lossy(&cursor.string()?).into_owned(),
    };
    if is_error {
        return Err(Diagnostic::error(Cause::Requested, cursor.statement_span(), message));
    }
    cursor.state.report(*Diagnostic::warning(Cause::Requested, cursor.statement_span(), message));
    Ok(())
}

/// `.fail number`: a warning from 500 up, and an error below.
fn fail(cursor: &mut Cursor<'_>) -> Result<()> {
    let number = cursor.constant()?;
    let report = if number >= 500 { Diagnostic::warning } else { Diagnostic::error };
    cursor.state.report(*report(
        Cause::Requested,
        cursor.statement_span(),
        format!("`.fail {number}` was reached"),
    ));
    Ok(())
}

/// `.abort`
fn abort(cursor: &mut Cursor<'_>) -> Result<()> {
    let span = cursor.statement_span();
    Err(cursor.state.fatal(Cause::Requested, span, "`.abort` was reached".into()))
}
