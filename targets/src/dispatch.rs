//! What each CPU's parser provides.

use asmlens_asmparser::{Cursor, Dialect, Result};

/// One CPU's syntax. All but `dialect` are as in [`asmlens_asmparser::TargetParser`].
pub(crate) trait Syntax {
    fn dialect(&self) -> Dialect;
    fn statement(&mut self, cursor: &mut Cursor<'_>) -> Result<()>;
    fn directive(&mut self, name: &str, cursor: &mut Cursor<'_>) -> Option<Result<()>>;
    fn dwarf_register(&mut self, cursor: &mut Cursor<'_>) -> Option<u32>;
}
