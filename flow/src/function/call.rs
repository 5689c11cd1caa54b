//! What a call does: by the callee's summary if it is in the text, else by its convention.

use std::rc::Rc;

use asmlens_targets::convention::Routine;
use asmlens_targets::effects::{Destination, Flow, SideEffect};
use asmlens_targets::mc::Symbol;
use asmlens_targets::mc::module_info::CfaRule;

use super::facts::{AlignmentNeed, Modes};
use super::layout::MAX_LOOKAHEAD;
use super::program::{Callee, Summary};
use super::state::{Origin, State};
use super::walk::{Doubt, Onward, Walk};
use crate::frame::{Cells, Held, Move, Slot, cells_in};
use crate::{NodeId, NodeKind};

/// The function that a call or a tail call leads to.
pub(super) struct Target {
    pub callee: Rc<Callee>,
    pub summary: Option<Rc<Summary>>,
    /// Whether it is held to its convention itself, so that its callers may count on that.
    pub is_bound: bool,
    /// Whether it may be a helper with a convention of its own, for all that is known.
    pub is_private: bool,
}

impl Walk<'_, '_> {
    pub(super) fn resolve(&mut self, symbol: Option<Symbol>, label: Option<NodeId>) -> Target {
        let program = &mut *self.program;
        let callee =
            if symbol.is_some() { program.callee(symbol) } else { program.unknown_callee.clone() };
        let is_global =
            label.is_none_or(|it| program.blocks.entries.get(&it).is_some_and(|it| it.is_global));
        let is_bound =
            is_global && callee.declaration.convention.is_some() && callee.routine.is_none();
        let is_private = label.is_some() || callee.declaration.convention.is_none();
        if self.is_recording {
            self.function.callees.extend(symbol);
        }
        Target { summary: label.and_then(|it| program.summary(it)), callee, is_bound, is_private }
    }

    /// Follows a call, and gives the state after it, if it comes back.
    pub(super) fn call(
        &mut self,
        id: NodeId,
        mut state: State,
        onward: &mut Onward,
    ) -> Option<State> {
        let (code, stack) = (self.program.code, self.layout.stack);
        let (pointer, frame) = (self.target_of(id, &state), state.values.registers[stack]);
        let (symbol, label) = match (code[id].destination(), pointer, code.destinations(id)) {
            (Some(Destination::Symbol(symbol, _)), ..) => (Some(symbol), code.target(id)),
            (Some(Destination::Relative(_)), ..) => (None, code.target(id)),
            (_, Held::Label(label), _) => (None, Some(label)),
            (.., &[only]) => (Some(only), code.label(only)),
            _ => (self.called_through_table(id), None),
        };
        let label = label.filter(|&it| !code[it].is_data());
        self.execute(id, &mut state);
        let link = self.layout.link_of(&code[id].effects);
        link.into_iter().for_each(|it| state.values.registers.set(it, Held::Link));

        // `call 1f; 1: pop` only fetches the program counter.
        let after = code[id].next.and_then(|it| self.program.blocks.first_emitted(it));
        let is_next = label.is_some_and(|it| {
            self.program.blocks.first_emitted(it) == after
                && !self.program.blocks.entries.contains_key(&it)
        });
        let mut target = self.resolve(symbol.filter(|_| !is_next), label.filter(|_| !is_next));
        let is_part =
            target.summary.as_ref().is_some_and(|it| it.returns_for_caller && it.exit.is_none());
        if let Some(label) = label.filter(|_| is_next || is_part) {
            self.go(id, label, state, None, onward);
            return None;
        }
        state.values.registers.set(stack, frame);
        target.is_private |=
            symbol.is_none() && label.is_none() && self.may_point_to_helper(id, pointer);
        if link != self.layout.link && target.summary.is_none() {
            state.values.set_stack_pointer(Held::Other, Move::Switched, &self.layout);
        }
        let is_returning = self.enter(id, &target, frame, &mut state);
        if target.summary.is_none() && self.program.machine.registers().callee_may_pop {
            let popped = target.callee.declaration.popped.or_else(|| self.popped_by_directives(id));
            self.function.facts.has_unknown_cleanup |= popped.is_none();
            state
                .values
                .registers
                .set(stack, state.values.registers[stack].plus(popped.unwrap_or(0)));
        }
        self.observe_stack_pointer(id, &state);
        (is_returning && self.expects_return(id)).then_some(state)
    }

    /// Whether an indirect call may lead to code with a convention of its own. Helpers hand one
    /// another pointers to helpers, and the system keeps its own behind the thread pointer.
    fn may_point_to_helper(&self, id: NodeId, pointer: Held) -> bool {
        let code = self.program.code;
        !self.is_bound
            || matches!(pointer, Held::Near(_) | Held::Unknown)
            || !code.destinations(id).is_empty()
            || code[id].effects.memory.iter().any(|it| it.address.thread_relative)
            || self.fetches_thread_local(id)
    }

    /// The function whose slot in the global offset table or the import table a call reads.
    fn called_through_table(&self, id: NodeId) -> Option<Symbol> {
        let address = self.program.code[id].effects.memory.first()?.address;
        address.symbol.filter(|_| address.constant_pool && !self.fetches_thread_local(id))
    }

    /// Whether a call is the end of a sequence that finds a thread-local variable by a descriptor.
    fn fetches_thread_local(&self, id: NodeId) -> bool {
        let (code, sources) = (self.program.code, self.program.context.sources());
        let mut nodes = std::iter::once(id).chain(code.preceding(id)).take(3);
        nodes.any(|it| {
            code.outline().mentions.contains_key(&it) && {
                let text =
                    String::from_utf8_lossy(sources.text(code[it].span)).to_ascii_lowercase();
                ["tlsdesc", "tlscall", "@tlvp"].iter().any(|it| text.contains(it))
            }
        })
    }

    /// Does what `target` does, whose frame address is `frame`. Says whether it may return.
    pub(super) fn enter(
        &mut self,
        id: NodeId,
        target: &Target,
        frame: Held,
        state: &mut State,
    ) -> bool {
        let callee = &target.callee;
        match (&target.summary, callee.routine) {
            (Some(summary), _) if !summary.is_opaque => {
                self.pass_inputs(id, target, summary, frame, state);
                self.use_stack_below(id, frame, summary.reach, state);
                let Some(exit) = &summary.exit else { return false };
                self.apply_summary(exit, target, frame, state);
                return true;
            }
            (_, Some(Routine::Transparent)) => {
                state.origins.fill(Origin::Defined);
                self.use_stack_below(id, frame, self.layout.word, state);
                return true;
            }
            (_, Some(Routine::Irregular)) => {
                state.values.set_stack_pointer(Held::Other, Move::Switched, &self.layout);
            }
            _ => {}
        }
        let is_usual =
            !target.is_private && callee.routine.is_none_or(|it| it == Routine::WideResult);
        if is_usual && self.is_recording {
            self.observe_call(id, callee, frame, state);
        }
        self.use_stack_below(id, frame, i32::MAX, state);
        for cell in cells_in(callee.scratch) {
            let is_result = callee.results >> cell & 1 != 0;
            let held = match () {
                () if Some(cell) == self.layout.link => Held::Link,
                () if is_result => Held::Other,
                () if is_usual => Held::Clobbered(id),
                () => Held::Unknown,
            };
            state.values.registers.set(cell, held);
            if let Some(origin) = state.origins.get_mut(cell) {
                *origin = if is_usual && !is_result { Origin::Callee } else { Origin::Defined };
            }
        }
        if !is_usual {
            state.origins.fill(Origin::Defined);
        }
        state.modes = Modes { upper_halves_used: None, mmx_used: None, ..state.modes };
        callee.declaration.returns != Some(false)
    }

    /// A callee may write the `reach` bytes below its frame address.
    fn use_stack_below(&mut self, id: NodeId, frame: Held, reach: i32, state: &mut State) {
        let Held::Frame(top) = frame else { return self.summary.reach = i32::MAX };
        self.summary.reach = self.summary.reach.max(reach.saturating_sub(top));
        let bottom = top.saturating_sub(reach);
        let is_call = matches!(self.program.code[id].effects.flow, Flow::Call(_));
        for exposed in state
            .exposed
            .iter_mut()
            .filter(|it| is_call && it.start < top && it.end > bottom && !it.is_lost)
        {
            (exposed.is_lost, exposed.exposure.call) = (true, Some(id));
        }
    }

    /// What a callee in the text needs, its caller needs too.
    fn pass_inputs(
        &mut self,
        id: NodeId,
        target: &Target,
        summary: &Summary,
        frame: Held,
        state: &State,
    ) {
        if !self.is_recording {
            return;
        }
        // A global function answers for what it reads, and may not need every argument.
        for input in summary.inputs.iter().filter(|it| !target.is_bound && !it.is_stored) {
            self.use_register(input.node, input.register.into(), input.is_wide, false, state);
        }
        for need in summary.alignment_needs.iter().filter(|it| it.realigned.is_none()) {
            let given = target
                .callee
                .declaration
                .convention
                .as_ref()
                .map_or(1, |it| it.passing.stack_alignment);
            if !target.is_bound
                || need.alignment <= given && need.offset % need.alignment as i32 == 0
            {
                self.need_alignment(
                    AlignmentNeed { through: Some(id), ..*need },
                    frame.plus(need.offset),
                    state,
                );
            }
        }
    }

    fn apply_summary(&self, exit: &State, target: &Target, frame: Held, state: &mut State) {
        let (layout, before) = (&self.layout, state.clone());
        let slot_at = |offset| match frame.plus(offset) {
            Held::Frame(at) => Some(Slot::Frame(at)),
            Held::Dynamic(at) => Some(Slot::Dynamic(at)),
            _ => None,
        };
        let translate = |held| match held {
            Held::Caller(cell, by) => before.values.registers[usize::from(cell)].plus(by),
            Held::Stacked(at) => {
                slot_at(at).map_or(Held::Unknown, |it| before.values.load(it, layout))
            }
            Held::Flipped(..) => Held::Other,
            Held::Frame(at) => frame.plus(at),
            Held::Uneven(..) if let Held::Frame(at) = frame => held.plus(at),
            Held::Uneven(..) | Held::Dynamic(_) => Held::OnStack(1),
            _ => held,
        };
        // A function that breaks its convention is at fault, and its callers are not.
        let trusted: Cells = if target.is_bound { target.callee.preserved } else { 0 };
        for (cell, held) in exit.values.registers.iter().filter(|it| it.0 != layout.stack) {
            let is_excused = trusted >> cell & 1 != 0 && held != Held::Caller(cell as u8, 0);
            let is_garbage = target.is_bound
                && matches!(held, Held::Clobbered(_))
                && target.callee.results >> cell & 1 != 0;
            let given = if is_excused || is_garbage { Held::Unknown } else { translate(held) };
            state.values.registers.set(cell, given);
            if let Some(&origin) = exit.origins.get(cell) {
                state.origins[cell] = match origin {
                    _ if target.is_bound
                        && (trusted | target.callee.results) >> cell & 1 != 0
                        && held != Held::Caller(cell as u8, 0) =>
                    {
                        Origin::Defined
                    }
                    Origin::Entry(from) => before.origins[usize::from(from)],
                    _ => origin,
                };
            }
        }
        cells_in(exit.values.escaped)
            .for_each(|cell| state.values.escape(before.values.registers[cell]));
        let end = exit.values.registers[layout.stack];
        for (at, held) in
            exit.values.spills().filter(|it| matches!(end, Held::Frame(end) if it.0 >= end))
        {
            slot_at(at)
                .into_iter()
                .for_each(|slot| state.values.store(slot, translate(held), layout));
        }
        state.values.set_stack_pointer(translate(end), exit.values.last_move, layout);
        if let Some(link) = layout.link.filter(|_| target.is_bound) {
            state.values.registers.set(link, before.values.registers[link]);
        }
        let Modes { direction_set, upper_halves_used, mmx_used, .. } = exit.modes;
        let own = if target.is_bound { Modes::default() } else { exit.modes };
        // The callee may have cleared what it did not set.
        let kept = |before: Option<NodeId>, after: Option<NodeId>, own| before.and(after).or(own);
        state.modes.direction_set =
            kept(before.modes.direction_set, direction_set, own.direction_set);
        state.modes.upper_halves_used =
            kept(before.modes.upper_halves_used, upper_halves_used, own.upper_halves_used);
        state.modes.mmx_used = kept(before.modes.mmx_used, mmx_used, own.mmx_used);
    }

    /// The stack pointer's distance from the frame address, by the directives at `id`.
    fn stated_depth(&self, id: NodeId) -> Option<i64> {
        let unwind = self.program.unwind;
        match unwind.row_at(id)?.rules.cfa {
            CfaRule::Register { register, offset }
                if register == unwind.convention.stack_pointer =>
            {
                Some(offset)
            }
            _ => None,
        }
    }

    /// How many bytes of arguments a callee pops, if the text after the call tells.
    fn popped_by_directives(&self, call: NodeId) -> Option<i32> {
        let (code, blocks) = (self.program.code, &self.program.blocks);
        let next = blocks.first_emitted(code[call].next?)?;
        i32::try_from(self.stated_depth(call)? - self.stated_depth(next)?)
            .ok()
            .filter(|&it| it >= 0)
    }

    /// Whether what follows a call is meant to be returned to: it is not the function's end, data,
    /// or a block for which the directives describe another frame.
    fn expects_return(&self, call: NodeId) -> bool {
        let (code, blocks) = (self.program.code, &self.program.blocks);
        let mut is_labelled = false;
        for id in code.following(call).take(MAX_LOOKAHEAD) {
            match code[id].kind {
                _ if id == call => {}
                NodeKind::Label(_) if blocks.entries.contains_key(&id) => {
                    return !code.outline().is_compiled && self.returns_into(id);
                }
                NodeKind::Label(_) | NodeKind::Padding => is_labelled = true,
                NodeKind::Instruction => return !is_labelled || self.is_same_frame(call, id),
                NodeKind::Encoded => return !is_labelled,
                NodeKind::Opaque(_) => return code[id].is_unknown_instruction(),
                NodeKind::End => return false,
                _ => {}
            }
            if code.outline().ends.contains_key(&id) || code[id].next.is_none() {
                return false;
            }
        }
        true
    }

    /// Whether the directives at `next` describe the frame that `call` comes back to.
    fn is_same_frame(&self, call: NodeId, next: NodeId) -> bool {
        let (code, unwind) = (self.program.code, self.program.unwind);
        let cfa = |id| unwind.row_at(id).map(|it| &it.rules.cfa);
        // A smaller frame is the callee's doing, unless the block is one that others jump to.
        let label = code.preceding(next).find(|&it| !matches!(code[it].kind, NodeKind::Cfi(_)));
        let has_popped = self.program.machine.registers().callee_may_pop
            && self.popped_by_directives(call) > Some(0)
            && label.is_none_or(|it| !self.program.blocks.is_leader[it]);
        cfa(call) == cfa(next) || has_popped
    }

    /// Whether a label after a call may be a place inside the caller, and not the next function.
    fn returns_into(&self, label: NodeId) -> bool {
        let entry = self.program.blocks.entries[&label];
        !entry.is_typed
            && self.program.blocks.entries.get(&self.function.entry).is_some_and(|it| it.is_typed)
    }

    /// Why control may never run from an instruction into the block after it.
    pub(super) fn doubt_about_return(&mut self, call: NodeId) -> Option<Doubt> {
        let code = self.program.code;
        match (code[call].effects.flow, code[call].effects.side_effect) {
            _ if code[call].effects.predicate.is_some() => return None,
            (Flow::Call(_), _) => {}
            (_, Some(SideEffect::SystemCall | SideEffect::ChangesState)) => {
                return Some(Doubt::OtherFrame);
            }
            _ => return None,
        }
        let callee = match code[call].destination() {
            Some(Destination::Symbol(symbol, _)) => self.program.callee(Some(symbol)),
            _ => self.program.unknown_callee.clone(),
        };
        let is_described = self.program.unwind.row_at(call).is_some()
            || code.outline().prologues.at(call).is_some();
        match () {
            () if code.outline().is_compiled => Some(Doubt::OtherFrame),
            () if code.target(call).is_some() || callee.declaration.returns.is_some() => None,
            () if callee.seems_fatal => Some(Doubt::OtherPath),
            () => is_described.then_some(Doubt::OtherFrame),
        }
    }
}
