//! A bound on what is kept. A few lines of macros can describe rows without end.

use crate::{Cause, Context, Diagnostic, Span};

/// The entries that any input may have: rows, registers' rules, and bytes of exception tables.
const FREE_ENTRIES: usize = 1_000_000;
/// It may have one more for so many of its own bytes.
const BYTES_PER_ENTRY: usize = 2;

#[derive(Debug, Default)]
pub(super) struct Budget {
    spent: usize,
    last: Span,
}

impl Budget {
    pub(super) fn lasts(&self, context: &Context) -> bool {
        self.spent <= limit(context)
    }

    pub(super) fn spend(&mut self, entries: usize, span: Span) {
        (self.spent, self.last) = (self.spent.saturating_add(entries), span);
    }

    pub(super) fn error(&self, context: &Context) -> Option<Diagnostic> {
        let limit = limit(context);
        let message =
            format!("lines, frames and exception tables pass the limit of {limit} entries");
        (!self.lasts(context)).then(|| *Diagnostic::error(Cause::Limit, self.last, message))
    }
}

fn limit(context: &Context) -> usize {
    FREE_ENTRIES + context.sources().own_bytes() / BYTES_PER_ENTRY
}
