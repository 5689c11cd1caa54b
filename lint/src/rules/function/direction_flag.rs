//! A function returns, or calls another, with the direction flag set.

use asmlens_flow::NodeId;

use super::doubt_about;
use crate::draft::Draft;
use crate::function::{Reporter, Subject, Text, Violation};

struct DirectionLeftSet {
    set_at: NodeId,
    left_at: NodeId,
    action: &'static str,
}

impl Violation for DirectionLeftSet {
    fn describe(&self, text: &Text<'_>, function: &Subject<'_>) -> Draft {
        Draft::new(
            ["direction"],
            format!("the direction flag may still be set when {function} {}", self.action),
        )
        .label(text.at(self.set_at), "set here")
        .label(text.at(self.left_at), "not cleared by here")
        .consequence("String instructions in the code that follows, as in `memcpy`, run backwards.")
        .repair("clear it with `cld` on every path")
    }
}

pub(crate) fn check(text: &Text<'_>, report: &mut Reporter<'_>) {
    for function in &text.functions {
        for exit in function.facts.exits.iter().filter(|_| function.convention.is_some()) {
            if let Some(set_at) = exit.modes.direction_set {
                report
                    .add(
                        function,
                        DirectionLeftSet { set_at, left_at: exit.node, action: "returns" },
                    )
                    .doubt(doubt_about(exit));
            }
        }
        for &(left_at, set_at) in &function.facts.backward_calls {
            report.add(function, DirectionLeftSet { set_at, left_at, action: "makes a call" });
        }
    }
}
