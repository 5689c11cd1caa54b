//! The rules for blocks, as they apply to whole functions.

pub(super) mod direction_flag;
pub(super) mod falls_through;
pub(super) mod missing_clobber;
pub(super) mod red_zone;
pub(super) mod unbalanced_stack;
pub(super) mod undeclared_input;
pub(super) mod unwritten_output;

use asmlens_flow::function::facts::{Exit, ExitKind};

use crate::Doubt;

/// Why the caller may never see what holds at an exit.
fn doubt_about(exit: &Exit) -> Option<Doubt> {
    Doubt::MayNotReturn.when(exit.kind == ExitKind::Jump)
}

/// What an exit does, as a label says it.
fn leaves(exit: &Exit) -> &'static str {
    if exit.kind == ExitKind::Return { "returns" } else { "leaves" }
}
