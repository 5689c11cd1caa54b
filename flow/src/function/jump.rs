//! Where jumps lead: to a block of the function, through a table, or out of it.

use std::rc::Rc;

use asmlens_targets::effects::{Bank, Destination, Effects, Flow, Place};

use super::facts::ExitKind;
use super::state::State;
use super::walk::{Doubt, Onward, Walk};
use crate::frame::Held;
use crate::{NodeId, NodeKind};

/// How many functions are followed into one body before the rest make do with its summary.
const MAX_SHARERS: usize = 16;

/// The most instructions in a loop that probes the stack.
const MAX_PROBE_LOOP: usize = 12;

impl Walk<'_, '_> {
    pub(super) fn is_balanced(&self, state: &State) -> bool {
        state.values.registers[self.layout.stack] == Held::Frame(self.layout.entry_depth())
    }

    /// Passes control from one node to another of the same text.
    pub(super) fn go(
        &mut self,
        from: NodeId,
        to: NodeId,
        state: State,
        doubt: Option<Doubt>,
        onward: &mut Onward,
    ) {
        self.unpaid_edges += 1;
        let (blocks, is_compiled) = (&self.program.blocks, self.program.code.outline().is_compiled);
        if let Some(entry) =
            blocks.entries.get(&to).filter(|_| blocks.first_emitted(to) != self.first)
        {
            // A local function may be a part that several share, unless a compiler made it.
            let is_apart = entry.is_global || is_compiled;
            let has_link =
                self.link.is_none_or(|it| state.values.registers[it] == Held::Caller(it as u8, 0));
            if is_apart && self.is_balanced(&state) && has_link && doubt.is_none() {
                return self.tail_call(
                    from,
                    entry.symbol,
                    Some(to),
                    ExitKind::TailCall,
                    state,
                    onward,
                );
            }
            if self.is_recording && !self.is_balanced(&state) {
                self.program.inner_labels.insert(to);
            }
        }
        if self.extent.contains(&from)
            && !self.extent.contains(&to)
            && self.function.is_global
            && self.is_balanced(&state)
            && doubt.is_none()
        {
            if self.program.sharers.get(&to).is_some_and(|&it| it >= MAX_SHARERS)
                && !self.shared.contains(&to)
            {
                return self.tail_call(from, None, Some(to), ExitKind::TailCall, state, onward);
            }
            if self.shared.insert(to) {
                *self.program.sharers.entry(to).or_default() += 1;
            }
        }
        if let Some(doubt) = doubt {
            match self.decided.get(&(from, to)) {
                Some(true) => {}
                Some(false) => return,
                None => {
                    let known =
                        self.doubtful.entry((from, to)).or_insert_with(|| (state.clone(), doubt));
                    known.0.join(&state, &self.layout);
                    return;
                }
            }
        }
        if self.is_recording {
            self.predecessors.entry(to).or_default().push(from);
        } else {
            onward.push((to, state));
        }
    }

    /// Follows a jump, a return or a branch that is taken.
    pub(super) fn jump(&mut self, id: NodeId, mut state: State, onward: &mut Onward) {
        let code = self.program.code;
        let is_branch = matches!(code[id].effects.flow, Flow::Branch(_));
        let (Some(Destination::Indirect(_) | Destination::Unknown) | None) = code[id].destination()
        else {
            if !is_branch {
                self.execute(id, &mut state);
            }
            return match (code.target(id), code[id].destination()) {
                (Some(to), _) if !code[to].is_data() => self.go(id, to, state, None, onward),
                (_, Some(Destination::Symbol(symbol, _))) if code.label(symbol).is_none() => {
                    // Compilers apart, a branch to another file is mostly to a handler of errors.
                    let is_plain = !is_branch && code[id].effects.predicate.is_none();
                    let is_sure = (is_plain || code.outline().is_compiled)
                        && !self.program.context.is_temporary(symbol);
                    let kind = if is_sure { ExitKind::TailCall } else { ExitKind::Jump };
                    self.tail_call(id, Some(symbol), None, kind, state, onward)
                }
                _ => self.give_up(id, "it jumps by a distance that is not known".into()),
            };
        };
        let target = self.target_of(id, &state);
        let before = state.values.registers[self.layout.stack];
        if !is_branch {
            self.execute(id, &mut state);
        }
        if code[id].effects.flow == Flow::Return && !matches!(target, Held::Label(_))
            || self.is_return_address(target)
        {
            return self.return_through(id, target, before, state, onward);
        }
        self.jump_indirectly(id, target, state, onward);
    }

    /// What an indirect jump, call or return takes its address from.
    pub(super) fn target_of(&self, id: NodeId, state: &State) -> Held {
        let (evaluator, node) = (self.evaluator(id, state), &self.program.code[id]);
        let mut reads = node.effects.reads.iter().map(|it| it.slice);
        let place = match (node.destination(), node.effects.memory.len()) {
            (Some(Destination::Indirect(place)), _) => Some(place),
            (Some(_), _) => None,
            (None, 0) => reads
                .find(|it| self.layout.cell(it.reg) != Some(self.layout.stack))
                .map(Place::Register),
            (None, count) => Some(Place::Memory(count as u8 - 1)),
        };
        match place {
            Some(Place::Memory(index)) if let Some(&held) = evaluator.loaded(index).first() => held,
            Some(place @ Place::Register(_)) => evaluator.word(place.into()),
            _ => evaluator.unfollowed(Bank::General),
        }
    }

    pub(super) fn is_return_address(&self, held: Held) -> bool {
        held == self
            .link
            .map_or(Held::Stacked(self.layout.entry_depth()), |it| Held::Caller(it as u8, 0))
    }

    fn jump_indirectly(&mut self, id: NodeId, target: Held, state: State, onward: &mut Onward) {
        let (code, blocks) = (self.program.code, &self.program.blocks);
        let listed = Vec::from_iter(code.destinations(id).iter().filter_map(|&it| code.label(it)));
        if !listed.is_empty() {
            // A table may have entries that an earlier test has ruled out.
            let doubt = |to| (!blocks.entries.contains_key(&to)).then_some(Doubt::OtherFrame);
            let edges = Vec::from_iter(listed.into_iter().map(|to| (to, doubt(to))));
            return edges
                .into_iter()
                .for_each(|(to, it)| self.go(id, to, state.clone(), it, onward));
        }
        let targets = self.known_targets(id, target);
        if !targets.is_empty() {
            return targets.into_iter().for_each(|to| self.go(id, to, state.clone(), None, onward));
        }
        // Going back through a register that carries no argument is a convention of its own.
        if let (Held::Caller(cell @ ..32, 0), Some(convention)) =
            (target, &self.own.declaration.convention)
        {
            let reg = self.layout.slice(cell.into()).reg;
            let is_scratch =
                self.own.scratch >> cell & 1 != 0 && !convention.abi.arguments.contains(&reg);
            self.is_bound &= !is_scratch || convention.passing.regparm_arguments.contains(&cell);
        }
        let is_given = matches!(target, Held::Caller(..) | Held::Stacked(_));
        let mut candidates = if is_given { Rc::default() } else { self.candidates(id) };
        if candidates.is_empty() && !is_given && !self.is_balanced(&state) {
            // Code may reach its table through a literal pool, or from the start of the section.
            let blocks = &self.program.blocks;
            let listed = blocks.listed.range(blocks.extent(id)).copied();
            candidates = listed.filter(|it| !blocks.entries.contains_key(it)).collect();
        }
        for &to in &*candidates {
            self.go(id, to, state.clone(), Some(Doubt::OtherFrame), onward);
        }
        // A value that was lost may as well be the return address.
        if candidates.is_empty() && target == Held::Unknown && self.is_balanced(&state) {
            return self.return_through(id, target, Held::Unknown, state, onward);
        }
        if candidates.is_empty() || self.is_balanced(&state) {
            // A threaded interpreter jumps from table to table with its frame in place.
            let is_indexed = code[id].effects.memory.iter().any(|it| it.address.index.is_some());
            let may_stay = !code.outline().is_compiled
                && (is_indexed || target == Held::Other || !self.program.blocks.tables.is_empty());
            let is_sure = is_given || candidates.is_empty() && !may_stay;
            let kind = if is_sure { ExitKind::TailCall } else { ExitKind::Jump };
            self.tail_call(id, None, None, kind, state, onward);
        }
    }

    /// Where an indirect jump leads, if its operand or a table right after it tells.
    fn known_targets(&self, id: NodeId, target: Held) -> Vec<NodeId> {
        let (node, blocks) = (&self.program.code[id], &self.program.blocks);
        // As `tbb [pc, r0]` and `add pc, pc, r0` are.
        let is_computed =
            node.destination() == Some(Destination::Unknown) && !node.effects.reads.is_empty();
        let is_loaded = node.effects.predicate.is_none() && !node.effects.memory.is_empty();
        match target {
            Held::Label(label) => vec![label],
            Held::Near(at) if let Some(table) = blocks.tables.get(&at) => table.clone(),
            Held::Near(at) if blocks.is_data(at) => Vec::new(),
            Held::Near(at) => self.run_of_jumps(at, true),
            _ if let Some(at) = blocks.table_at(id).filter(|_| is_computed || is_loaded) => {
                blocks.tables[&at].clone()
            }
            _ if let Some(next) = node.next.filter(|_| is_computed) => {
                self.run_of_jumps(next, false)
            }
            _ => Vec::new(),
        }
    }

    /// The jumps that follow one another from `first` on, as the entries of a table do.
    fn run_of_jumps(&self, first: NodeId, is_target: bool) -> Vec<NodeId> {
        let code = self.program.code;
        let nodes =
            code.following(first).skip_while(|&it| matches!(code[it].kind, NodeKind::Label(_)));
        let nodes =
            nodes.filter(|&it| code[it].size != Some(2) || code[it].mnemonic.as_str() != "nop");
        let jumps = nodes
            .take_while(|&it| matches!(code[it].effects.flow, Flow::Jump(Destination::Symbol(..))));
        jumps.filter_map(|it| code.target(it)).chain(is_target.then_some(first)).collect()
    }

    /// The labels that the function around `id` takes the address of, or lists in its tables.
    fn candidates(&mut self, id: NodeId) -> Rc<[NodeId]> {
        let blocks = &self.program.blocks;
        let extent = blocks.extent(id);
        let find = || {
            let mut all = Vec::from_iter(
                blocks
                    .tables
                    .range(extent.clone())
                    .filter(|it| !self.program.code[*it.0].is_data())
                    .flat_map(|it| it.1)
                    .copied(),
            );
            for named in self.program.code.between(extent.clone()).flat_map(|it| &blocks.named[it])
            {
                match named {
                    Held::Near(table) => all.extend(blocks.tables.get(table).into_iter().flatten()),
                    Held::Label(label) => all.push(*label),
                    _ => {}
                }
            }
            all.retain(|it| extent.contains(it) && !blocks.entries.contains_key(it));
            all.sort_unstable();
            all.dedup();
            all.into()
        };
        self.candidates.entry(extent.start).or_insert_with(find).clone()
    }

    /// A short loop that moves the stack pointer and compares it with another register ends when
    /// the two are equal.
    pub(super) fn leave_probe_loop(&self, branch: NodeId, state: &mut State) {
        let (code, stack) = (self.program.code, self.layout.stack);
        let Some(head) = code
            .target(branch)
            .filter(|&it| it < branch && branch.distance_from(it) <= MAX_PROBE_LOOP)
        else {
            return;
        };
        let body =
            || code.following(head).take_while(|&it| it <= branch).map(|it| &code[it].effects);
        let is_written = |cell| {
            body().flat_map(|it| &it.writes).any(|it| self.layout.cells(it.slice).contains(&cell))
        };
        let only_compares = |it: &&Effects| {
            it.memory.is_empty() && it.writes.iter().all(|it| it.slice.reg.bank == Bank::Condition)
        };
        for effects in body().map(|it| &**it).filter(only_compares) {
            let [first, second] = effects.reads[..] else { continue };
            let cells = [first, second].map(|it| usize::from(it.slice.reg.number));
            let Some(&bound) =
                cells.iter().find(|&&it| it != stack).filter(|_| cells.contains(&stack))
            else {
                continue;
            };
            if let held @ Held::Frame(_) = state.values.registers[bound]
                && is_written(stack)
                && !is_written(bound)
            {
                state.values.registers.set(stack, held);
            }
        }
    }
}
