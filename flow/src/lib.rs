//! Control-flow graphs and dataflow analyses of assembly, for any CPU that has effects.
//!
//! A [`CodeBuilder`] is a streamer that turns what the assembler reads into [`Code`]: instructions
//! with their effects, in order. A [`ControlFlowGraph`] holds the edges between them, and a
//! [`Solver`] runs any [`Domain`] over them to a fixpoint. [`Liveness`] is one such analysis.
//!
//! ```
//! use asmlens_flow::{CodeBuilder, ControlFlowGraph, Live, Liveness};
//! use asmlens_targets::Assembler;
//! use asmlens_targets::effects::{Bank, Reg};
//!
//! let target = "aarch64-linux-gnu".parse()?;
//! let mut builder = CodeBuilder::new(&target);
//! Assembler::new(&target).feed("f.s", "mov x1, #1; mov x2, #2; str x1, [x0]", &mut builder);
//! let code = builder.finish();
//!
//! let liveness = Liveness::new(&code, &ControlFlowGraph::new(&code), |_| Live::NONE);
//! let (second, _) = code.instructions().nth(1).unwrap();
//! assert!(liveness.after(second).contains(Reg::new(Bank::General, 1)));
//! assert!(!liveness.after(second).contains(Reg::new(Bank::General, 2)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod code;
// These serve the linter, and change with its rules.
#[doc(hidden)]
pub mod compiled;
#[doc(hidden)]
pub mod frame;
#[doc(hidden)]
pub mod function;
mod graph;
mod liveness;
mod solver;
#[doc(hidden)]
pub mod values;

use asmlens_targets::effects::Slice;

#[doc(hidden)]
pub use self::code::TableEdge;
pub use self::code::{Code, CodeBuilder, Node, NodeId, NodeKind, NodeMap};
pub use self::function::{Function, Functions};
pub use self::graph::ControlFlowGraph;
pub use self::liveness::{Live, Liveness};
pub use self::solver::{Domain, Solver};

/// Some bytes of a register: bit `n` stands for byte `n`.
pub type ByteMask = u64;

/// The bytes that `slice` touches.
pub fn mask_of(slice: Slice) -> ByteMask {
    let bytes = u32::from(slice.bits.div_ceil(8)).min(64);
    let low = u64::MAX.checked_shr(64 - bytes).unwrap_or(0);
    low.checked_shl(u32::from(slice.start / 8)).unwrap_or(0)
}

/// The code of `text`, between a start and an end.
#[cfg(test)]
fn code_of(target: &str, text: &str) -> Code {
    let target = target.parse().unwrap();
    let mut assembler = asmlens_targets::Assembler::new(&target);
    let mut builder = CodeBuilder::new(&target);
    builder.start(assembler.context());
    assembler.feed("", text, &mut builder);
    assembler.finish();
    assembler.check().unwrap();
    builder.finish()
}
