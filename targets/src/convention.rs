//! What each ABI asks of a whole function: its calling conventions, and its rules for code.

mod code;

pub use self::code::{CodeRules, LandingPads, Role, Routine};
use crate::Triple;
use crate::effects::{Abi, Bank, Machine, Reg, TargetMachine};

/// What a CPU's ABIs ask of a whole function.
#[derive(Debug)]
pub(crate) struct Conventions {
    /// How the convention with this name in Rust passes values. The target has one of that name.
    pub(crate) passing: fn(&Triple, &str) -> Passing,
    /// The bytes below the stack pointer that the system leaves alone, whatever the convention.
    pub(crate) platform_red_zone: fn(&Triple) -> u32,
    /// The rules for code.
    pub(crate) code: CodeRules,
}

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
    /// How many bytes there the ABI lays out for saving registers, and for chaining frames.
    pub linkage_area: u32,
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

impl Passing {
    /// A convention with everything on a stack aligned to 16 bytes, for others to start from.
    pub(crate) const PLAIN: Self = Self {
        stack_alignment: 16,
        shadow_space: 0,
        linkage_area: 0,
        integer_arguments: &[],
        hidden_arguments: &[],
        regparm_arguments: &[],
        integer_results: &[],
        float_bank: None,
        float_arguments: 0,
        float_result: None,
        float_results: 0,
        is_positional: false,
        aligns_pairs: false,
        extends_integers: false,
        cleanup: Cleanup::Nothing,
    };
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
        let conventions = &target.cpu().conventions;
        abi.red_zone = abi.red_zone.max((conventions.platform_red_zone)(target));
        Some(Self { abi, passing: (conventions.passing)(target, name), is_private: false })
    }
}
