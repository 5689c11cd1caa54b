//! What the analysis is told of a function, and what it tells the linter.

use std::rc::Rc;

use asmlens_targets::convention::CallingConvention;
use asmlens_targets::effects::{Reg, Slice, TargetMachine};
use asmlens_targets::mc::{Span, Symbol};

use crate::NodeId;

/// What the program or its configuration says of a function.
#[derive(Clone, Debug, Default)]
pub struct Declaration {
    /// `None` if it follows none.
    pub convention: Option<Rc<CallingConvention>>,
    /// Whether it is known to return, or not to.
    pub returns: Option<bool>,
    /// How many bytes of arguments it removes from the stack, if that is known.
    pub popped: Option<i32>,
    /// Its name in the source, if that is not its symbol's.
    pub name: Option<String>,
}

impl Declaration {
    /// A function of which nothing is said.
    pub fn usual(machine: &TargetMachine) -> Self {
        Self { convention: CallingConvention::new(machine, "C").map(Rc::new), ..Self::default() }
    }
}

#[derive(Debug, Default)]
pub struct Facts {
    /// Whether it owes its callers a convention.
    pub is_bound: bool,
    /// Whether something in the text calls it.
    pub is_called: bool,
    /// Whether another function of the text jumps or runs into it.
    pub is_tail_called: bool,
    /// How many bytes of arguments its declaration or its name has it pop.
    pub declared_cleanup: Option<i32>,
    pub exits: Vec<Exit>,
    /// Where control runs off its end.
    pub overruns: Vec<Overrun>,
    /// The first use of each value that it was called with.
    pub inputs: Vec<Input>,
    /// The load that reaches furthest into the caller's stack, and the offset of its end.
    pub stack_input: Option<(NodeId, i32)>,
    pub stale_reads: Vec<StaleRead>,
    pub alignment_needs: Vec<AlignmentNeed>,
    /// The calls at which the callee's shadow space holds something of the caller's.
    pub missing_shadow_space: Vec<NodeId>,
    /// Loads of what lay below the stack pointer, each with the store and any call between.
    pub exposed_loads: Vec<(NodeId, Exposure)>,
    /// Calls that are made with the direction flag set, each with the instruction that set it.
    pub backward_calls: Vec<(NodeId, NodeId)>,
    /// Where a return address that may not be signed is authenticated.
    pub unsigned_authentications: Vec<NodeId>,
    pub unwind_mismatch: Option<UnwindMismatch>,
    /// The first instruction that moves the stack pointer.
    pub first_move: Option<NodeId>,
    /// Whether it calls something that may have popped its arguments, for all that is known.
    pub has_unknown_cleanup: bool,
    /// Where it could not be followed, and why.
    pub obstacle: Option<(NodeId, String)>,
}

/// A place where control goes back to the caller, or on to a function that will.
#[derive(Debug)]
pub struct Exit {
    pub node: NodeId,
    pub kind: ExitKind,
    pub depth: Depth,
    /// How many bytes of arguments the return removes.
    pub popped: i32,
    /// The preserved registers that are changed, each with the instruction to blame.
    pub lost: Vec<(Slice, NodeId)>,
    /// What overwrote the return address, if something did.
    pub lost_return_address: Option<NodeId>,
    /// For each general register, the one whose first value it may hold.
    pub origins: [Option<u8>; 32],
    /// A mask of the general registers of which only a byte or two may have been written.
    pub partly_written: u32,
    /// Whether the register for floating-point results is as the caller left it.
    pub keeps_float_result: bool,
    pub modes: Modes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExitKind {
    Return,
    TailCall,
    /// A jump that may as well stay within the function, or lead to code that never returns.
    Jump,
}

/// Where the stack pointer is at an exit, from where it began.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    Exact(i32),
    /// It depends on the path, within these bounds.
    Between(i32, i32),
    /// It has been aligned, or lowered by a variable amount.
    Lowered,
    /// It could not be followed.
    Lost,
}

/// The instructions that may have left the CPU in a state that a caller does not expect.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Modes {
    pub direction_set: Option<NodeId>,
    pub upper_halves_used: Option<NodeId>,
    pub mmx_used: Option<NodeId>,
    pub signed: Option<NodeId>,
    /// Whether the return address is signed on every path.
    pub is_surely_signed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Overrun {
    /// The last instruction.
    pub last: NodeId,
    pub into: Beyond,
}

/// What lies after a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Beyond {
    Function(Symbol),
    Data,
    Nothing,
}

/// A use of what a general register held on entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Input {
    pub register: u8,
    pub node: NodeId,
    /// Whether more than its low 32 bits matter.
    pub is_wide: bool,
    /// Whether it is only stored, as it would be to save it.
    pub is_stored: bool,
}

/// A use of a register that a callee was free to change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StaleRead {
    pub reg: Reg,
    pub node: NodeId,
    pub call: Option<NodeId>,
}

/// An address on the stack that must be a multiple of `alignment`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AlignmentNeed {
    /// The call or the access.
    pub node: NodeId,
    /// The call of a helper through which the function reaches it.
    pub through: Option<NodeId>,
    pub alignment: u32,
    /// From the stack pointer before the function was called, unless it has been realigned.
    pub offset: i32,
    /// What the stack has been realigned to.
    pub realigned: Option<u32>,
}

/// A store below the stack pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exposure {
    pub store: Option<NodeId>,
    /// The call that has since used that part of the stack.
    pub call: Option<NodeId>,
}

/// The unwind directives say otherwise than the instructions.
#[derive(Clone, Copy, Debug)]
pub struct UnwindMismatch {
    pub node: NodeId,
    pub directive: Span,
    pub kind: UnwindFault,
}

/// Offsets count from the stack pointer's value before the call.
#[derive(Clone, Copy, Debug)]
pub enum UnwindFault {
    Frame { register: Reg, real: i64, stated: i64 },
    Slot { register: Slice, real: Option<i64>, stated: i64 },
    Undescribed { register: Slice },
}
