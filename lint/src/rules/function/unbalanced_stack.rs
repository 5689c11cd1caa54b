//! A function leaves the stack pointer elsewhere than its caller expects.

use asmlens_flow::function::facts::{Depth, Exit, ExitKind};
use asmlens_targets::Os;

use super::{doubt_about, leaves};
use crate::Doubt;
use crate::draft::Draft;
use crate::function::{Reporter, Subject, Text, Violation};

struct Unbalanced<'a>(&'a Exit);

impl Violation for Unbalanced<'_> {
    fn describe(&self, text: &Text<'_>, function: &Subject<'_>) -> Draft {
        let by = |depth: i32| {
            format!(
                "{} bytes {} than it began",
                depth.unsigned_abs(),
                if depth < 0 { "lower" } else { "higher" }
            )
        };
        let fault = match self.0.depth {
            Depth::Exact(depth) => by(depth),
            Depth::Between(i32::MIN, _) | Depth::Between(_, i32::MAX) => {
                "at a depth that depends on the path".into()
            }
            Depth::Between(low, high) => by(if low != 0 { low } else { high }) + ", on some path",
            Depth::Lowered => "still aligned or lowered".into(),
            Depth::Lost => "perhaps not where it began".into(),
        };
        Draft::new(
            ["stack"],
            format!("{function} {} with the stack pointer {fault}", leaves(self.0)),
        )
        .label(text.at(self.0.node), format!("{} here", leaves(self.0)))
        .labels(function.facts.first_move.map(|it| (text.at(it), "first moved here".into())))
        .consequence(
            "The return address, or the caller's variables, are looked for in the wrong place.",
        )
        .repair("undo each push and each change of the stack pointer, on every path")
    }
}

/// A return removes other arguments than the convention says.
struct WrongCleanup<'a> {
    exit: &'a Exit,
    expected: i32,
}

impl Violation for WrongCleanup<'_> {
    fn describe(&self, text: &Text<'_>, function: &Subject<'_>) -> Draft {
        let Self { exit, expected } = self;
        Draft::new(
            ["arguments"],
            format!(
                "{function} pops {} bytes of arguments, and its caller expects {expected}",
                exit.popped
            ),
        )
        .label(text.at(exit.node), "returns here")
        .labels(text.declaration_of(function))
        .consequence(
            "The caller looks for its variables and its return address in the wrong place.",
        )
        .repair(format!("pop {expected} bytes, or declare the convention that the body follows"))
    }
}

pub(crate) fn check(text: &Text<'_>, report: &mut Reporter<'_>) {
    for function in text.functions.iter().filter(|it| !it.never_returns) {
        // A helper may move the stack pointer for its caller, if it can still return.
        let is_faulty = |exit: &&Exit| {
            let loses_return = exit.kind == ExitKind::Return
                && exit.lost_return_address.is_some()
                && exit.depth != Depth::Lost;
            exit.depth != Depth::Exact(0)
                && (function.convention.is_some() || loses_return && !text.is_compiled())
        };
        let judged =
            function.facts.exits.iter().filter(is_faulty).map(|it| (doubt(text, function, it), it));
        // Where a compiler's code cannot be followed, the compiler is right.
        let judged = judged.filter(|it| it.0.is_none() || !text.is_compiled());
        if let Some((doubt, exit)) = judged.min_by_key(|it| it.0.is_some()) {
            report.add(function, Unbalanced(exit)).doubt(doubt);
        }
    }
    for (function, _) in text.bound() {
        let expected = function.facts.declared_cleanup.or((!text
            .machine
            .registers()
            .callee_may_pop)
            .then_some(0));
        let mut returns = function.balanced_exits().filter(|it| it.kind == ExitKind::Return);
        if let Some((exit, expected)) =
            expected.and_then(|size| Some((returns.find(|it| it.popped != size)?, size)))
        {
            report.add(function, WrongCleanup { exit, expected });
        }
    }
}

fn doubt(text: &Text<'_>, function: &Subject<'_>, exit: &Exit) -> Option<Doubt> {
    // On Windows any callee may pop its arguments; elsewhere, only the address of a struct.
    let pops_any = text.machine.target().os() == Os::Windows;
    let is_explained = match exit.depth {
        Depth::Exact(depth) => depth < 0 && (pops_any || text.is_compiled() && depth % 16 != 0),
        _ => pops_any || text.is_compiled(),
    };
    doubt_about(exit)
        .or(Doubt::LostValue.when(exit.depth == Depth::Lost))
        .or(Doubt::CalleeConvention.when(function.facts.has_unknown_cleanup && is_explained))
        // A push and a pop under the same condition look like this, and so does a counted loop.
        .or(Doubt::PathCondition.when(matches!(exit.depth, Depth::Between(..0, 1..))))
}
