//! An instruction set of which nothing is known.

use asmlens_mc::{Context, Instruction};

use crate::Triple;
use crate::effects::{
    Abi, Bank, Clobber, Constraint, Decoded, Effects, InstructionSet, RegisterClass, Slice,
    Spelling, Substitute, Unmatched,
};

/// The [`InstructionSet`] that has no answer to anything.
pub(crate) struct GenericMachine(Unmatched);

impl GenericMachine {
    pub(crate) fn new(target: &Triple) -> Self {
        Self(Unmatched::Unknown(format!("the instructions of `{}`", target.cpu_name())))
    }
}

impl InstructionSet for GenericMachine {
    fn effects(&mut self, _: &Instruction, _: &Context) -> Result<Effects, Unmatched> {
        Err(self.0.clone())
    }

    fn decode(&mut self, _: &[u8], _: Option<u8>) -> Result<Decoded, Unmatched> {
        Err(self.0.clone())
    }

    fn width(&self, _: Bank) -> u16 {
        32
    }

    fn register(&self, _: &str) -> Option<Slice> {
        None
    }

    fn name(&self, slice: Slice) -> String {
        slice.reg.number.to_string()
    }

    fn clobber(&self, _: &str) -> Option<Clobber> {
        None
    }

    fn constraint(&self, _: &str) -> Option<(Constraint, usize)> {
        None
    }

    fn register_class(&self, _: &str) -> Option<RegisterClass> {
        None
    }

    fn spell(&self, _: Substitute<'_>, _: Spelling<'_>) -> Result<String, Unmatched> {
        Err(self.0.clone())
    }

    fn abi(&self, _: &str) -> Option<Abi> {
        None
    }

    fn extensions(&self, _: &str, _: &str, _: &Effects) -> Vec<String> {
        Vec::new()
    }
}
