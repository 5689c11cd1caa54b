//! A function changes a callee-saved register, or loses its return address.

use asmlens_flow::NodeId;
use asmlens_flow::function::facts::Exit;
use asmlens_targets::effects::{Flow, Machine, Operation, Place, Reg, SideEffect, Slice, Source};

use super::{doubt_about, leaves};
use crate::Doubt;
use crate::draft::{Draft, list};
use crate::function::{Reporter, Subject, Text, Violation};

/// The most instructions that one finding points at.
const MAX_LABELS: usize = 4;

struct NotPreserved<'a> {
    lost: Vec<(Slice, NodeId)>,
    exit: &'a Exit,
}

impl Violation for NotPreserved<'_> {
    fn describe(&self, text: &Text<'_>, function: &Subject<'_>) -> Draft {
        let names = |lost: &[(Slice, NodeId)]| {
            Vec::from_iter(lost.iter().map(|it| text.register_name(it.0.reg)))
        };
        let mut by_node = self.lost.clone();
        by_node.sort_by_key(|it| it.1);
        let labels = by_node.chunk_by(|a, b| a.1 == b.1).take(MAX_LABELS).map(|lost| {
            let effects = &text.code[lost[0].1].effects;
            let verb = match effects.flow {
                Flow::Call(_) => "the callee changes",
                _ if effects.memory.iter().any(|it| it.reads) => "loads another value into",
                _ => "writes",
            };
            (text.at(lost[0].1), format!("{verb} {}", list(names(lost))))
        });
        let (shown, (verb, it)) = (
            list(names(&self.lost)),
            if self.lost.len() == 1 { ("is", "it") } else { ("are", "them") },
        );
        Draft::new(
            names(&self.lost),
            format!("{shown} {verb} overwritten, but {function} must preserve {it}"),
        )
        .labels(labels)
        .label(text.at(self.exit.node), format!("{} without restoring {it}", leaves(self.exit)))
        .consequence("The caller may be keeping a value there, which is then lost.")
        .repair(format!("save and restore {shown} in full, or use scratch registers"))
    }
}

struct LostReturnAddress<'a> {
    written_at: NodeId,
    exit: &'a Exit,
}

impl Violation for LostReturnAddress<'_> {
    fn describe(&self, text: &Text<'_>, function: &Subject<'_>) -> Draft {
        let name = text
            .machine
            .link_register()
            .map_or("return address".into(), |it| text.register_name(it));
        Draft::new([&name], format!("{function} overwrites its return address"))
            .label(text.at(self.written_at), "it is lost by here")
            .labels(
                (self.written_at != self.exit.node).then(|| {
                    (text.at(self.exit.node), format!("{} without it", leaves(self.exit)))
                }),
            )
            .consequence("Control does not go back to the caller.")
            .repair("keep the return address in a safe place, and put it back on every path")
    }
}

pub(crate) fn check(text: &Text<'_>, report: &mut Reporter<'_>) {
    for function in
        text.functions.iter().filter(|it| it.convention.is_some() || !text.is_compiled())
    {
        let mut exits: Vec<_> =
            function.balanced_exits().filter(|_| !function.never_returns).collect();
        exits.sort_by_key(|it| doubt_about(it).is_some());
        // A handler that sets up another context loads its registers on purpose.
        let effects = || function.function.nodes.iter().map(|&it| &text.code[it].effects);
        let is_handler = || {
            text.machine.target().is_bare_metal()
                && effects().any(|it| it.side_effect == Some(SideEffect::ChangesState))
        };
        let is_loaded = |node: NodeId| {
            text.code[node]
                .effects
                .memory
                .iter()
                .any(|it| it.reads && it.address.base != Some(text.machine.stack_pointer()))
        };
        let mut reported = Vec::new();
        for &exit in &exits {
            let lost = Vec::from_iter(
                exit.lost.iter().copied().filter(|it| !reported.contains(&it.0.reg)),
            );
            if !lost.is_empty() {
                reported.extend(lost.iter().map(|it| it.0.reg));
                let is_switch = lost.iter().all(|it| is_loaded(it.1)) && is_handler();
                let is_guarded =
                    lost.iter().all(|it| is_saved_by_repeated_test(text, function, it.0.reg));
                report
                    .add(function, NotPreserved { lost, exit })
                    .doubt(doubt_about(exit))
                    .doubt(Doubt::ContextSwitch.when(is_switch))
                    .doubt(Doubt::PathCondition.when(is_guarded));
            }
        }
        if let Some((exit, written_at)) =
            exits.iter().find_map(|&it| Some((it, it.lost_return_address?)))
        {
            let is_call = matches!(text.code[written_at].effects.flow, Flow::Call(_));
            let is_switch =
                !is_call && (is_handler() || is_loaded(written_at) && !exit.lost.is_empty());
            report
                .add(function, LostReturnAddress { written_at, exit })
                .doubt(doubt_about(exit))
                .doubt(Doubt::ContextSwitch.when(is_switch));
        }
    }
}

/// Whether one branch skips the save of `reg`, and another its reload, by the same test of values
/// that the function never changes. A path that takes only one of them cannot happen.
fn is_saved_by_repeated_test(text: &Text<'_>, function: &Subject<'_>, reg: Reg) -> bool {
    let (code, nodes) = (text.code, &function.function.nodes);
    let is_own = |place| matches!(place, Place::Register(it) if it.reg == reg);
    let copies = |wanted: &dyn Fn(Place, Place) -> bool, id: NodeId| {
        let mut transfers = code[id].effects.transfers.iter();
        transfers.any(|it| matches!(it.operation, Operation::Copy(Source::Place(from)) if wanted(from, it.to)))
    };
    let save = nodes
        .iter()
        .position(|&id| copies(&|from, to| is_own(from) && matches!(to, Place::Memory(_)), id));
    let reload = nodes
        .iter()
        .rposition(|&id| copies(&|from, to| is_own(to) && matches!(from, Place::Memory(_)), id));
    // The test of the last branch before an instruction, if that branch leads past it.
    let guard = |index: usize| {
        let at = nodes[..index]
            .iter()
            .rposition(|&it| matches!(code[it].effects.flow, Flow::Branch(_)))?;
        let test =
            code[nodes[at]].effects.test.filter(|_| code.target(nodes[at]) > Some(nodes[index]))?;
        let compare = if test.operands.is_some() { nodes[at] } else { nodes[at.checked_sub(1)?] };
        let is_written = |reg| {
            nodes.iter().flat_map(|&it| &code[it].effects.writes).any(|it| it.slice.reg == reg)
        };
        let is_steady = !code[compare].effects.reads.iter().any(|it| is_written(it.slice.reg));
        let spelling =
            test.operands.is_none().then(|| text.context.sources().text(code[compare].span));
        is_steady.then_some((at, (test, spelling)))
    };
    matches!((save.and_then(guard), reload.and_then(guard)), (Some(first), Some(second)) if first.0 < second.0 && first.1 == second.1)
}
