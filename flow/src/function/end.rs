//! Where a function ends, and control that runs past there.

use super::facts::{Beyond, Overrun};
use super::layout::MAX_LOOKAHEAD;
use super::walk::Walk;
use crate::{NodeId, NodeKind};

impl Walk<'_, '_> {
    /// Lets control run from `id` into what follows it, and gives that node if it is in the block.
    pub(super) fn advance(&mut self, id: NodeId) -> Option<NodeId> {
        let (code, blocks) = (self.program.code, &self.program.blocks);
        let is_own = |symbol: &Option<_>| symbol.is_none() || *symbol == self.function.symbol;
        let ends = code.outline().ends.get(&id).is_some_and(|it| it.iter().any(is_own));
        let next = code[id].next.filter(|&it| code[it].kind != NodeKind::End);
        let into = match next {
            None => Beyond::Nothing,
            Some(next) if blocks.is_data(next) => Beyond::Data,
            Some(next) if ends => {
                let mut between = code
                    .following(next)
                    .take(MAX_LOOKAHEAD)
                    .take_while(|&it| !code[it].is_instruction());
                let entry = between.find_map(|it| blocks.entries.get(&it)?.symbol);
                let is_sized = code.outline().ends[&id].iter().any(|it| it.is_some() && is_own(it));
                match (entry, blocks.first_emitted(next).map(|it| &code[it].kind)) {
                    (Some(symbol), _) => Beyond::Function(symbol),
                    // Unwind information may end before the function does.
                    (_, Some(NodeKind::Instruction)) if !is_sized => return Some(next),
                    (_, Some(NodeKind::Instruction) | None) => Beyond::Nothing,
                    _ => Beyond::Data,
                }
            }
            Some(next) => return Some(next),
        };
        self.overrun(id, into);
        None
    }

    /// Nothing may mark a function's end but the padding before the next one. To run into that from
    /// a loop, a store or an epilogue is to have lost a return.
    pub(super) fn notice_overrun(&mut self, id: NodeId, next: NodeId) {
        let (code, blocks) = (self.program.code, &self.program.blocks);
        let Some(symbol) = blocks
            .entries
            .get(&next)
            .filter(|it| self.is_recording && it.is_global)
            .and_then(|it| it.symbol)
        else {
            return;
        };
        let (Some(last), Some(own)) = (blocks.last_instruction(id), self.function.symbol) else {
            return;
        };
        let is_described = self.program.unwind.row_at(last).is_some()
            || code.outline().prologues.at(last).is_some();
        let is_padded = code
            .preceding(next)
            .take_while(|&it| it > last)
            .any(|it| code[it].kind == NodeKind::Padding);
        let effects = &code[last].effects;
        let is_final = code.target(last).is_some_and(|it| it < last)
            || effects.memory.iter().any(|it| it.writes)
            || effects
                .writes
                .iter()
                .any(|it| self.layout.cells(it.slice).contains(&self.layout.stack));
        if is_padded && is_final && !is_described && !code.outline().symbol(own).is_sized {
            self.overrun(id, Beyond::Function(symbol));
        }
    }

    fn overrun(&mut self, id: NodeId, into: Beyond) {
        if self.is_recording {
            let last = self.program.blocks.last_instruction(id).unwrap_or(self.function.entry);
            self.function.facts.overruns.push(Overrun { last, into });
            self.summary.is_opaque |= matches!(into, Beyond::Function(_));
        }
    }

    /// Stops at data, or at an instruction that is not known.
    pub(super) fn stop(&mut self, id: NodeId, what: &str) {
        let code = self.program.code;
        let mut before = code
            .preceding(id)
            .take(MAX_LOOKAHEAD)
            .take_while(|&it| code[it].kind != NodeKind::Instruction);
        let is_apart = before.any(|it| {
            code[it].kind == NodeKind::Padding
                || matches!(code[it].kind, NodeKind::Label(_)) && !self.program.blocks.is_leader[it]
        });
        if !code[id].is_unknown_instruction() && (is_apart || what.starts_with("data")) {
            let last = code
                .preceding(id)
                .take(MAX_LOOKAHEAD)
                .find(|&it| code[it].kind == NodeKind::Instruction);
            self.overrun(last.unwrap_or(id), Beyond::Data);
        } else {
            self.give_up(id, format!("it reaches {what}"));
        }
    }
}
