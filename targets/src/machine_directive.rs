//! `.machine`, which PowerPC and s390x share.

use asmlens_asmparser::{Cursor, Result};

/// `.machine name`, `.machine push` or `.machine pop`. Only the depth of the stack is followed.
pub(crate) fn machine(cursor: &mut Cursor<'_>) -> Result<()> {
    let (span, mut mode) = (cursor.span(), cursor.context().mode());
    let text = cursor.skip_to_end().to_ascii_lowercase();
    mode.saved_options = match &text[..] {
        b"" => return Err(cursor.expected("the name of a CPU")),
        b"push" | b"\"push\"" => mode.saved_options.saturating_add(1),
        b"pop" | b"\"pop\"" => {
            let unmatched = || cursor.error(span, "`.machine pop` has no `.machine push`");
            mode.saved_options.checked_sub(1).ok_or_else(unmatched)?
        }
        _ => return Ok(()),
    };
    cursor.set_mode(mode);
    Ok(())
}
