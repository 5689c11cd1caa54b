//! A function runs off its end, or returns though it is declared not to.

use asmlens_flow::NodeId;
use asmlens_flow::function::facts::{Beyond, ExitKind, Overrun};
use asmlens_targets::effects::{Operation, Transfer};

use crate::Doubt;
use crate::draft::Draft;
use crate::function::{Container, Reporter, Subject, Text, Violation};
use crate::rules::falls_through::may_halt;

impl Violation for Overrun {
    fn describe(&self, text: &Text<'_>, function: &Subject<'_>) -> Draft {
        let fault = match self.into {
            Beyond::Function(next) => {
                format!("runs off its end, into `{}`", text.context.name(next))
            }
            Beyond::Data => "runs into data".into(),
            Beyond::Nothing => "runs off its end".into(),
        };
        let place = if self.last == function.function.entry {
            text.start_of(function)
        } else {
            text.at(self.last)
        };
        Draft::new(["end"], format!("{function} {fault}"))
            .label(place, "control goes on after this")
            .consequence("Control runs into whatever comes next.")
            .repair("end it with a return, a jump or a trap")
    }
}

struct Returns(NodeId);

impl Violation for Returns {
    fn describe(&self, text: &Text<'_>, function: &Subject<'_>) -> Draft {
        Draft::new(["return"], format!("{function} returns, though it is declared not to"))
            .label(text.at(self.0), "returns here")
            .labels(text.declaration_of(function))
            .consequence("The compiler puts nothing after a call of it, so control runs into whatever comes next.")
            .repair("end it with a loop, a jump or a trap, or mend the declaration")
    }
}

pub(crate) fn check(text: &Text<'_>, report: &mut Reporter<'_>) {
    for function in text.functions.iter().filter(|_| !text.is_compiled()) {
        let judge = |overrun: &Overrun| {
            let halts = may_halt(&text.code[overrun.last].effects)?;
            // `hlt` or `int3` after a call or a system call says that it does not come back.
            let mut before =
                text.code.preceding(overrun.last).take(1).map(|it| &text.code[it].effects);
            if text.code[overrun.last].effects.side_effect.is_some()
                && before.any(|it| may_halt(it).is_none())
            {
                return None;
            }
            // Only a machine with no system beneath it is stopped by a store.
            let is_raw = text.machine.target().is_bare_metal()
                || function.never_returns
                || function.function.symbol.is_none();
            let doubt = match (overrun.into, text.container) {
                (Beyond::Nothing, Container::FileScope { may_continue: true }) => {
                    Some(Doubt::Continued)
                }
                (Beyond::Function(_), _) if is_prefix(text, function) => Some(Doubt::Continued),
                _ => Doubt::MayHalt.when(
                    halts && (is_raw || text.code[overrun.last].effects.side_effect.is_some()),
                ),
            };
            Some((doubt, *overrun))
        };
        let overruns =
            function.facts.overruns.iter().filter(|_| {
                !function.function.nodes.is_empty() || function.function.symbol.is_none()
            });
        if let Some((doubt, overrun)) = overruns.filter_map(judge).min_by_key(|it| it.0.is_some()) {
            report.add(function, overrun).doubt(doubt);
        }
        // Code that has set another return address goes elsewhere.
        let mut returns = function
            .balanced_exits()
            .filter(|it| it.kind == ExitKind::Return && it.lost_return_address.is_none());
        if let Some(exit) = returns.next().filter(|_| function.never_returns) {
            report.add(function, Returns(exit.node));
        }
    }
}

/// Whether a function only checks its arguments or fetches another, as one does that leads into the
/// next.
fn is_prefix(text: &Text<'_>, function: &Subject<'_>) -> bool {
    let nodes = &function.function.nodes;
    let is_simple = |&id: &NodeId| {
        let effects = &text.code[id].effects;
        let is_move =
            |it: &Transfer| matches!(it.operation, Operation::Copy(_) | Operation::Address(..));
        let loops = text.code.target(id).is_some_and(|it| nodes.first() <= Some(&it) && it < id);
        effects.memory.iter().all(|it| !it.writes)
            && !loops
            && (effects.writes.is_empty() || effects.transfers.iter().any(is_move))
    };
    let last = nodes.iter().rev().find_map(|&it| text.code[it].effects.writes.first());
    let arguments = function.convention.as_ref().map(|it| it.passing.integer_arguments);
    function.facts.exits.iter().all(|it| it.kind != ExitKind::Return)
        && nodes.iter().all(is_simple)
        && last.zip(arguments).is_none_or(|(write, all)| all.contains(&write.slice.reg.number))
}
