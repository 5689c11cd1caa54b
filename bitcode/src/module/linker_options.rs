//! The options that a module asks its linker for.

use super::Module;
use crate::error::Result;

impl Module<'_> {
    /// The words of `llvm.linker.options`, from `#pragma comment` and from imported modules.
    pub fn linker_options(&self) -> Result<Vec<String>> {
        let metadata = &self.metadata()?;
        let words = metadata.named(b"llvm.linker.options").flat_map(|option| {
            (0..option.operands.len()).map(move |position| metadata.string(option, position))
        });
        Ok(words.collect())
    }
}
