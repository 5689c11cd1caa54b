//! Holds unwind directives to what only a function's own entry shows: the first rule of `.cfi_*`,
//! the slots of vector registers, and the frames of `.seh_*` and of `.save` and `.pad`.

use asmlens_targets::effects::{Bank, Flow, Machine, Slice};
use asmlens_targets::mc::Span;
use asmlens_targets::mc::module_info::{CfaRule, RegisterRule};

use super::facts::{UnwindFault, UnwindMismatch};
use super::state::State;
use super::walk::Walk;
use crate::NodeId;
use crate::frame::{Held, cells_in};

impl Walk<'_, '_> {
    /// Checks the directives that are in force before an instruction.
    pub(super) fn check_unwind_directives(&mut self, node: NodeId, state: &State) {
        if self.function.facts.unwind_mismatch.is_none() {
            let found = self.check_rules(node, state).or_else(|| self.check_prologue(node, state));
            self.function.facts.unwind_mismatch =
                found.map(|(directive, kind)| UnwindMismatch { node, directive, kind });
        }
    }

    fn check_rules(&self, id: NodeId, state: &State) -> Option<(Span, UnwindFault)> {
        let (unwind, machine) = (self.program.unwind, self.program.machine);
        let (row, bias) = (unwind.row_at(id)?, unwind.convention.cfa_bias);
        let real = i64::from(self.layout.entry_depth()) - bias;
        if let CfaRule::Register { register, offset } = row.rules.cfa
            && Some(id) == self.first
            && self.is_bound
            && register == unwind.convention.stack_pointer
            && row.rules.register(unwind.convention.return_address)
                != Some(&RegisterRule::Undefined)
            && -offset != real
        {
            let register = machine.stack_pointer().reg;
            return Some((row.cfa_span, UnwindFault::Frame { register, real, stated: -offset }));
        }
        let is_new = !row.saves.is_empty() && unwind.starts_row(id);
        row.saves.iter().filter(|_| is_new).find_map(|&(dwarf, span)| {
            let register = machine.register(&machine.target().dwarf_register_name(dwarf)?)?;
            let &RegisterRule::Offset(stated) = row.rules.register(dwarf)? else { return None };
            match self.check_slot(register, stated.wrapping_add(bias), state)? {
                UnwindFault::Slot { register: saved, real: Some(real), .. }
                    if register.reg.bank != Bank::General =>
                {
                    Some((
                        span,
                        UnwindFault::Slot { register: saved, real: Some(real - bias), stated },
                    ))
                }
                _ => None,
            }
        })
    }

    /// What is wrong with saying that `register` is saved at `stated`, if something surely is.
    fn check_slot(&self, register: Slice, stated: i64, state: &State) -> Option<UnwindFault> {
        let cell =
            self.layout.cells(register).next().filter(|it| self.layout.precious >> it & 1 != 0)?;
        let first = Held::Caller(cell as u8, 0);
        let is_right = state.values.spill(stated as i32) == Some(first);
        let real = state.values.spills().find(|it| it.1 == first).map(|it| it.0.into());
        let is_followed = matches!(state.values.registers[self.layout.stack], Held::Frame(_))
            && state.values.escaped >> cell & 1 == 0;
        (!is_right && (real.is_some() || is_followed)).then_some(UnwindFault::Slot {
            register,
            real,
            stated,
        })
    }

    fn check_prologue(&self, id: NodeId, state: &State) -> Option<(Span, UnwindFault)> {
        let (code, values) = (self.program.code, &state.values);
        let frame = code.outline().prologues.at(id).filter(|it| it.is_understood)?;
        let is_call =
            matches!(code[id].effects.flow, Flow::Call(_)) && frame.body.is_none_or(|it| id >= it);
        let is_first = frame.body.is_some_and(|body| {
            id >= body
                && code
                    .preceding(id)
                    .take_while(|&it| it >= body)
                    .all(|it| !code[it].is_instruction())
        });
        // Only a callee that is not a helper can start to unwind.
        if !self.first.is_some_and(|it| frame.nodes.contains(&it))
            || !(is_first || is_call && code.target(id).is_none())
        {
            return None;
        }
        let (register, stated) =
            frame.frame_pointer.unwrap_or((self.layout.slice(self.layout.stack).reg, frame.depth));
        match values.registers[usize::from(register.number)] {
            Held::Frame(real) if i64::from(real) != stated => {
                return Some((
                    frame.span,
                    UnwindFault::Frame { register, real: real.into(), stated },
                ));
            }
            Held::Frame(_) => {}
            _ => return None,
        }
        let wrong = frame
            .saves
            .iter()
            .find_map(|&(register, at, span)| Some((span, self.check_slot(register, at, state)?)));
        let described = self.layout.set_of(frame.saves.iter().map(|it| &it.0));
        let undescribed = cells_in(self.layout.precious & !described)
            .filter(|_| frame.lists_saves)
            .find(|&cell| {
                let first = Held::Caller(cell as u8, 0);
                (values.registers[cell] != first || is_first || Some(cell) == self.layout.link)
                    && values.spills().any(|it| it.1 == first)
            });
        wrong.or(undescribed
            .map(|it| (frame.span, UnwindFault::Undescribed { register: self.layout.slice(it) })))
    }
}
