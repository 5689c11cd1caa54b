//! Which registers and flags hold a value that may yet be read.

use std::cmp::Reverse;
use std::convert::Infallible;

use asmlens_targets::effects::{Flags, Reg, When};
use rustc_hash::FxHashMap;

use crate::{ByteMask, Code, ControlFlowGraph, Domain, NodeId, NodeMap, Solver, mask_of};

/// More than there are banks of registers.
const BANKS: usize = 12;

/// A set of registers and flags.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Live {
    /// A mask for each bank.
    registers: [u32; BANKS],
    /// The flags.
    pub flags: Flags,
}

impl Live {
    /// Nothing.
    pub const NONE: Self = Self { registers: [0; BANKS], flags: Flags::NONE };
    /// Everything.
    pub const ALL: Self = Self { registers: [u32::MAX; BANKS], flags: Flags::ALL };

    /// Whether `reg` is in the set.
    pub fn contains(&self, reg: Reg) -> bool {
        self.registers[reg.bank as usize] >> reg.number & 1 != 0
    }

    /// Adds `other`, and says whether that changed the set.
    fn add(&mut self, other: &Self) -> bool {
        let before = *self;
        self.registers.iter_mut().zip(other.registers).for_each(|(own, other)| *own |= other);
        self.flags |= other.flags;
        *self != before
    }
}

impl FromIterator<Reg> for Live {
    fn from_iter<I: IntoIterator<Item = Reg>>(registers: I) -> Self {
        let mut set = Self::NONE;
        registers.into_iter().for_each(|reg| set.registers[reg.bank as usize] |= 1 << reg.number);
        set
    }
}

/// What is live after each node.
#[derive(Debug)]
pub struct Liveness(NodeMap<Live>);

impl Liveness {
    /// Solves liveness over `graph`. `used_by` says what code outside it reads at a node, after
    /// the node's own instruction: a callee its arguments, or a caller the result.
    pub fn new(code: &Code, graph: &ControlFlowGraph, used_by: impl Fn(NodeId) -> Live) -> Self {
        let mut read_bytes = FxHashMap::<Reg, ByteMask>::default();
        for read in code.instructions().flat_map(|(_, node)| &node.effects.reads) {
            *read_bytes.entry(read.slice.reg).or_default() |= mask_of(read.slice);
        }
        let mut domain = Backward { code, graph, read_bytes };
        let mut solver = Solver::default();
        code.nodes().for_each(|(id, _)| solver.add(&mut domain, Reverse(id), used_by(id)));
        let Ok(()) = solver.solve(&mut domain);
        let mut after = NodeMap::new(code, Live::NONE);
        solver.into_states().for_each(|(id, live)| after[id.0] = live);
        Self(after)
    }

    /// What is live after `id`.
    pub fn after(&self, id: NodeId) -> &Live {
        &self.0[id]
    }
}

struct Backward<'a> {
    code: &'a Code,
    graph: &'a ControlFlowGraph,
    /// The bytes of each register that any instruction reads. A write that covers them kills it.
    read_bytes: FxHashMap<Reg, ByteMask>,
}

impl Domain for Backward<'_> {
    type Point = Reverse<NodeId>;
    type State = Live;
    type Error = Infallible;

    fn transfer(
        &mut self,
        Reverse(id): Self::Point,
        mut live: Live,
        onward: &mut Vec<(Self::Point, Live)>,
    ) -> Result<(), Infallible> {
        let effects = &self.code[id].effects;
        if effects.predicate.is_none() {
            for write in effects.writes.iter().filter(|write| write.when == When::Always) {
                let reg = write.slice.reg;
                if self.read_bytes.get(&reg).unwrap_or(&1) & !mask_of(write.slice) == 0 {
                    live.registers[reg.bank as usize] &= !(1 << reg.number);
                }
            }
            live.flags = live.flags - (effects.flags_written - effects.flags_maybe_kept);
        }
        live.add(&Live {
            flags: effects.flags_read,
            ..effects.reads.iter().map(|it| it.slice.reg).collect()
        });
        onward.extend(self.graph.predecessors(id).map(|before| (Reverse(before), live)));
        Ok(())
    }

    fn join(&mut self, live: &mut Live, other: &Live) -> bool {
        live.add(other)
    }
}

#[cfg(test)]
mod tests {
    use asmlens_targets::effects::Bank;

    use super::*;
    use crate::code_of;

    /// Checks, for each instruction, whether register 1 is live after it.
    #[track_caller]
    fn check(target: &str, text: &str, expected: &[bool]) {
        let code = code_of(target, text);
        let liveness = Liveness::new(&code, &ControlFlowGraph::new(&code), |_| Live::NONE);
        let is_live = |(id, _)| liveness.after(id).contains(Reg::new(Bank::General, 1));
        assert_eq!(code.instructions().map(is_live).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn a_write_kills_and_a_back_edge_revives() {
        check("aarch64-linux", "nop; mov x1, #1; str x1, [x0]", &[false, true, false]);
        check("aarch64-linux", "1: str x1, [x0]; cbz x2, 1b; nop", &[true, true, false]);
    }

    #[test]
    fn a_partial_or_predicated_write_does_not_kill() {
        check("x86_64-linux", "nop; movb $1, %cl; pushq %rcx", &[true, true, false]);
        check("x86_64-linux", "nop; movb $1, %cl; shlq %cl, %rax", &[false, true, false]);
        check("armv7-linux", "nop; moveq r1, #1; str r1, [r0]", &[true, true, false]);
    }
}
