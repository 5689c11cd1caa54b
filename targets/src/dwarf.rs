//! How a frame starts out, and how registers are numbered.

use asmlens_mc::module_info::FrameConvention;

use crate::Triple;

impl Triple {
    /// The rules in force at the start of a function.
    pub fn frame_convention(&self) -> FrameConvention {
        let mut convention = (self.cpu().dwarf.frame)(self);
        convention.pointer_size = self.pointer_size();
        convention
    }

    /// The name of the register with this DWARF number, if the ABI gives it one.
    pub fn dwarf_register_name(&self, number: u32) -> Option<String> {
        (self.cpu().dwarf.numbering)(self).iter().find_map(|run| match *run {
            Listed(first, names) => {
                names.split(' ').nth(number.checked_sub(first)? as usize).map(String::from)
            }
            Counted(first, prefix, low, high) => {
                let index = number.checked_sub(first)?.checked_add(low)?;
                (index <= high).then(|| format!("{prefix}{index}"))
            }
        })
    }
}

/// Registers with consecutive numbers, from the first field on.
#[derive(Debug)]
pub(crate) enum Run {
    /// Names with spaces between.
    Listed(u32, &'static str),
    /// A prefix, with the lowest and highest index that follows it.
    Counted(u32, &'static str, u32, u32),
}
use Run::{Counted, Listed};
