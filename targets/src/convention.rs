//! What each ABI asks of a whole function: its calling conventions, and its rules for code.

mod calls;
mod code;

pub use self::code::{CodeRules, LandingPads, Role, Routine};
use crate::effects::{Abi, Bank, Machine, Reg, TargetMachine};

/// A calling convention in full. Numbers are those of general registers.
#[derive(Clone, Debug)]
pub struct CallingConvention {
    /// The registers that are preserved, and those that are not.
    pub abi: Abi,
    /// How values are passed, and how the stack is laid out.
    pub passing: Passing,
    /// Whether the user has made it up, so that only `abi` says anything of it.
    pub is_private: bool,
}

/// How a convention passes values, and lays out the stack.
#[derive(Clone, Copy, Debug)]
pub struct Passing {
    /// What the stack pointer is a multiple of before a call.
    pub stack_alignment: u32,
    /// How many bytes above the return address the caller sets aside for the callee.
    pub shadow_space: u32,
    /// Where integers and pointers go, in order.
    pub integer_arguments: &'static [u8],
    /// The registers that may carry something that no parameter names: the address of the result,
    /// a static chain, or the number of vector arguments.
    pub hidden_arguments: &'static [u8],
    /// Where the first integers go under `-mregparm`.
    pub regparm_arguments: &'static [u8],
    /// Where an integer result goes, the low word first.
    pub integer_results: &'static [u8],
    /// The bank that floating-point values go in. `None` if they go where integers do.
    pub float_bank: Option<Bank>,
    /// How many of its registers carry arguments.
    pub float_arguments: u8,
    /// Where a floating-point result goes, unless that is among the integers or on the x87 stack.
    pub float_result: Option<Reg>,
    /// How many registers from that on may hold a result.
    pub float_results: u8,
    /// Whether each argument uses up a register of both kinds.
    pub is_positional: bool,
    /// Whether a value of two words starts in an even register.
    pub aligns_pairs: bool,
    /// Whether a narrow integer comes extended to the whole register.
    pub extends_integers: bool,
    /// What the callee removes from the stack.
    pub cleanup: Cleanup,
}

/// What a callee removes from the stack, besides its return address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cleanup {
    /// Nothing.
    Nothing,
    /// The address of a result that goes in memory.
    ResultAddress,
    /// All its arguments.
    Arguments,
}

impl CallingConvention {
    /// The convention that has this name in Rust. `"C"` is the target's own.
    pub fn new(machine: &TargetMachine, name: &str) -> Option<Self> {
        let name = name.strip_suffix("-unwind").unwrap_or(name);
        let (mut abi, target) = (machine.abi(name)?, machine.target());
        // Nobody saves a reserved register, because nobody may change it.
        let reserved = (machine.registers().reserved)(target);
        abi.preserved
            .retain(|it| it.reg.bank != Bank::General || !reserved.contains(&it.reg.number));
        abi.red_zone = abi.red_zone.max(calls::platform_red_zone(target));
        Some(Self { abi, passing: calls::passing(target, name), is_private: false })
    }
}
