//! What a kernel does with the registers at a system call.

use super::{Access, Effects, Flags, Reg, Slice, When};

/// A platform's convention for system calls.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SystemCalls {
    /// Where the call's number is.
    pub number: Option<Slice>,
    /// The registers that may carry arguments, in order. How many do depends on the call.
    pub arguments: Vec<Reg>,
    /// Where the result comes back.
    pub results: Vec<Slice>,
    /// What else the kernel does not put back.
    pub clobbered: Vec<Slice>,
    /// The flags that it changes: the BSDs report failure in the carry.
    pub flags: Flags,
}

/// A [`SystemCalls`] in a CPU's facts. Each list has names with spaces between.
#[derive(Debug)]
pub(crate) struct Convention {
    pub(crate) number: &'static str,
    pub(crate) arguments: &'static str,
    pub(crate) results: &'static str,
    pub(crate) clobbered: &'static str,
    pub(crate) flags: Flags,
    /// Whether the kernel discards the vector registers and their configuration.
    pub(crate) discards_vectors: bool,
}

impl SystemCalls {
    /// Adds the convention to the effects of the instruction that enters the kernel.
    pub(super) fn apply(&self, effects: &mut Effects) {
        let access = |slice: &Slice| Access::implicit(*slice).only(When::ByConvention);
        effects.reads.extend(self.number.iter().map(access));
        effects.writes.extend(self.results.iter().chain(&self.clobbered).map(access));
        effects.flags_written |= self.flags;
    }
}
