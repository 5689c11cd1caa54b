//! Whole functions: where they are, and what each does to the stack and to its caller's registers.
//!
//! Each function is followed from its entry with the frame domain, through whatever code it shares
//! with others. A callee in the same text is followed once, and its summary is applied at each call.
//!
//! | Step | Modules |
//! | --- | --- |
//! | Find the entries, the basic blocks and the jump tables | `layout` |
//! | Take the functions in order, callees first | `program` |
//! | Follow one to a fixpoint, and then record what it does | `walk`, `jump`, `call`, `exit`, `end` |
//! | Watch its instructions for what the rules ask about | `observe`, `unwind` |

mod call;
mod end;
mod exit;
#[doc(hidden)]
pub mod facts;
mod jump;
mod layout;
mod observe;
mod program;
mod state;
mod unwind;
mod walk;

use asmlens_targets::Triple;
use asmlens_targets::effects::{Reg, TargetMachine};
use asmlens_targets::mc::{Context, Symbol};

use self::facts::{Declaration, Facts};
use self::program::Program;
pub(crate) use self::program::never_returns;
use crate::frame::UnwindTable;
use crate::{Code, NodeId};

/// A function, with all the code that it reaches other than by calling it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Function {
    /// Its name; `None` for the body of a naked function.
    pub symbol: Option<Symbol>,
    /// Its label.
    pub entry: NodeId,
    /// Whether other files can call it.
    pub is_global: bool,
    /// Its instructions, in the order of the text.
    pub nodes: Vec<NodeId>,
    /// The most bytes of stack that it takes, with its return address and without its callees;
    /// `None` if that varies.
    pub stack_use: Option<u64>,
    /// The registers that it, or a callee, may leave changed.
    pub changed: Vec<Reg>,
    /// What it calls by name, tail calls included.
    pub callees: Vec<Symbol>,
    /// What the linter asks of it.
    #[doc(hidden)]
    pub facts: Facts,
}

/// The functions of some [`Code`].
#[derive(Debug)]
pub struct Functions(Vec<Function>);

impl Functions {
    /// Finds and follows the functions in `code`, all of which are taken to follow the C convention.
    pub fn analyse(code: &Code, target: &Triple, context: &Context) -> Self {
        let (machine, table) =
            (TargetMachine::new(target), UnwindTable::new(code, target.frame_convention()));
        let usual = Declaration::usual(&machine);
        Self::with_declarations(&table, &machine, context, usual.clone(), &|_| usual.clone())
    }

    /// The same, given what holds of a callee that has no name, and of each symbol.
    /// `None` asks about the code after a
    /// [`Start`](crate::NodeKind::Start), which is a function if it is known whether it returns.
    #[doc(hidden)]
    pub fn with_declarations(
        table: &UnwindTable<'_>,
        machine: &TargetMachine,
        context: &Context,
        usual: Declaration,
        declared: &dyn Fn(Option<Symbol>) -> Declaration,
    ) -> Self {
        Self(Program::new(table, machine, context, usual, declared).analyse())
    }

    /// The functions, in the order of the text.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Function> {
        self.0.iter()
    }
}
